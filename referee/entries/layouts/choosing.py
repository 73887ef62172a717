"""Rank what the layouts find, so that a helper, a test or an old copy is never run in the bot's place."""

import collections
import importlib
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.archive import is_archive
from referee.entries.languages import language_of
from referee.entries.layouts import bot_toml
from referee.entries.layouts.tree import EntryPoint, Mention, Tree, folder_of, is_aside, is_test, stem_of
from referee.entries.layouts.unknown import nothing_to_run, unknown_sources
from referee.entries.recipe import Candidate, Choice, Recipe, ambiguity
from referee.protocol.faults import BrokenBot
from referee.runtime.language_table import LANGUAGES
from referee.text import did_you_mean, printable

_LAYOUTS: list[Callable[[Tree], Iterable[EntryPoint]]] = [
    importlib.import_module(f"referee.entries.layouts.{name}").entry_points
    for name in dict.fromkeys(["bot_toml", *(language.layout for language in LANGUAGES)])
]
# Best first. The bot's own name comes after these, and then the plainer ones.
_MAIN_NAMES = ("__main__", "main", "bot", "index")
_PLAINER_NAMES = ("mybot", "my_bot", "program", "app", "run", "start", "agent", "player")
_UNNAMED = len(_MAIN_NAMES) + 1 + len(_PLAINER_NAMES)
# More files than this with an equal claim are not each tried.
_MAX_TIED = 6
_MANIFESTS = [name for language in LANGUAGES for name in language.manifests]
_CONVERTED = [language.name for language in LANGUAGES if language.convert_sources]
# These have no build, so they are converted before they run.
_CONVERTED_SCRIPTS = [
    language.name for language in LANGUAGES if language.convert_sources and language.interpreter
]

_READS_INPUT, _NAMED_LIKE_A_BOT, _READS_INPUT_BUT_ASIDE, _MERELY_THERE, _NO_BOT = range(5)


class _Rank(NamedTuple):
    """A `_Rank` says how likely a file is to be the bot. The lowest is the likeliest."""

    kind: int
    standing: tuple[int, ...]
    # Its project's folder.
    home: str
    standing_at_home: tuple[int, ...]


def choose(tree: Tree, settings: bot_toml.BotToml | None, usual: Recipe | None, title: str) -> Choice:
    """Return the files to try, or raise `BrokenBot` if there are none.

    `usual` is the recipe for the file that was picked by its name.
    """
    if settings and settings.command:
        return Choice(Candidate("", settings.recipes(tree)))
    entry_points = [point for layout in _LAYOUTS for point in layout(tree)]
    by_file: dict[str, list[EntryPoint]] = collections.defaultdict(list)
    # The way that a manifest runs a file is tried first.
    for point in sorted(entry_points, key=lambda point: -point.mention):
        by_file[point.file].append(point)
    if settings and settings.main:
        if not (chosen := _candidate(tree, settings.main, by_file.get(settings.main, []))).recipes:
            hint = (
                did_you_mean(settings.main[:200], list(by_file)[:500])
                if by_file
                else "Give a 'command' instead."
            )
            raise BrokenBot(f"{title}/bot.toml: no program starts at '{printable(settings.main)}'. {hint}")
        return Choice(chosen)

    ranks = {file: min(_rank(point, tree.bot_name) for point in found) for file, found in by_file.items()}
    ranked = sorted((file for file in ranks if ranks[file].kind != _NO_BOT), key=lambda f: (ranks[f], f))
    if ranked and ranks[ranked[0]].kind != _READS_INPUT and unknown_sources(tree):
        # These only launch or package a bot in a language that referee does not know.
        ranked = [file for file in ranked if language_of(file) != "shell"]
    best = _best(ranked, ranks)
    doubt = ""
    if not best and (not usual or unknown_sources(tree)):
        doubt = nothing_to_run(
            tree, title, sorted(by_file), [file for file in tree.files if is_archive(file)]
        )
    elif len(best) > 1 and (len(best) > _MAX_TIED or ranks[best[0]].kind == _MERELY_THERE):
        best, doubt = [], ambiguity(best)
    try:
        likely = [found for file in best if (found := _candidate(tree, file, by_file[file])).recipes]
    except BrokenBot as error:
        likely, doubt = [], str(error)
    if not (usual or likely):
        raise BrokenBot(doubt or nothing_to_run(tree, title, sorted(by_file), []))
    first = _usual_candidate(tree, usual, by_file) if usual else None
    stems = tuple(stem_of(file).lower() for file in best)
    rivals = [
        file
        for file in ranked
        if ranks[file].kind == _READS_INPUT
        or (stem_of(file).lower().startswith(stems) and not (by_file[file][0].library or is_test(file)))
    ]
    named = [found.file for found in (first, *likely) if found and _is_namesake(found.file, tree.bot_name)]
    return Choice(first, likely, rivals, doubt, next((file for file in named if file in best), None))


def _rank(point: EntryPoint, bot_name: str) -> _Rank:
    check_cancelled()
    place = point.place or point.file
    name = _name_rank(stem_of(place), bot_name, stem_of(folder_of(place)))
    folders = (point.project if point.mention else folder_of(place)).split("/")
    home = [folder for folder in folders if folder not in (".", "src")]
    # A notebook is more often a script's draft than the other way round, and a program its source's.
    form = 0 if point.mention else {"notebook": 1, "jar": 2, None: 2}.get(language_of(place), 0)
    home_name = _name_rank("".join(home[-1:]), bot_name, "")
    folder_name = _name_rank(posixpath.basename(folder_of(place)), bot_name, "")
    demerits = (is_test(folder_of(place)), point.library, is_test(place))
    standing = (*demerits, -point.evidence, form, len(home), home_name)
    return _Rank(_kind(point, place, name), standing, "/".join(home), (-point.mention, name, folder_name))


def _kind(point: EntryPoint, place: str, name_rank: int) -> int:
    seems_a_helper = point.mention != Mention.RUNS and (point.library or is_aside(place))
    if seems_a_helper or is_aside(point.project):
        if point.evidence:
            return _READS_INPUT_BUT_ASIDE
        return _MERELY_THERE if point.mention else _NO_BOT
    if point.evidence:
        return _READS_INPUT
    return _NAMED_LIKE_A_BOT if point.mention or name_rank <= len(_MAIN_NAMES) else _MERELY_THERE


def _best(ranked: list[str], ranks: dict[str, _Rank]) -> list[str]:
    """Return the files that are tied for the best rank.

    A manifest or a file's name decides within one folder, but not between bots side by side.
    """
    equals = [file for file in ranked if ranks[file][:2] == ranks[ranked[0]][:2]]
    first_in = {ranks[file].home: ranks[file] for file in reversed(equals)}
    return [file for file in equals if ranks[file] == first_in[ranks[file].home]]


def _name_rank(name: str, bot_name: str, folder_name: str) -> int:
    names = (*_MAIN_NAMES, _plain(bot_name), *_PLAINER_NAMES)
    if name.lower() in names:
        return names.index(name.lower())
    return len(_MAIN_NAMES) if name and name.lower() == folder_name.lower() else _UNNAMED


def _plain(bot_name: str) -> str:
    """Return the bot's name without the branch that GitHub adds to the name of a zip."""
    return re.sub(r"-(main|master)$", "", bot_name.lower())


def _is_namesake(file: str, bot_name: str) -> bool:
    names = {stem_of(file).lower(), posixpath.basename(folder_of(file)).lower()}
    return not names.isdisjoint({bot_name.lower(), _plain(bot_name)})


def _candidate(tree: Tree, file: str, points: list[EntryPoint]) -> Candidate:
    converted = {
        other: tree.text(other)
        for other in (*tree.named(*_MANIFESTS), *tree.in_language(*_CONVERTED))
        if points and _needs_converting(tree, other)
    }
    recipes: list[Recipe] = []
    for recipe in (recipe for point in points for recipe in point.recipes()):
        if recipe.build or language_of(file) in _CONVERTED_SCRIPTS:
            recipe = msgspec.structs.replace(recipe, writes=converted | recipe.writes)
        if recipe not in recipes:
            recipes.append(recipe)
    return Candidate(file, recipes)


def _needs_converting(tree: Tree, file: str) -> bool:
    check_cancelled()
    with (tree.folder / file).open("rb") as stream:
        head = stream.read(4096)
    if language_of(file) and b"\n" in head and b"\0" not in head:
        return False
    return b"\r" in head or head[:1] in b"\xef\xfe\xff"


def _usual_candidate(tree: Tree, usual: Recipe, by_file: dict[str, list[EntryPoint]]) -> Candidate:
    assert usual.script
    own = by_file.get(usual.script, [])
    # A layout picks a compiler's sources with more care, but a manifest's flags could change how a bot plays.
    better = [point for point in own if not point.mention] or own
    recipes = _candidate(tree, usual.script, better).recipes if usual.build else []
    is_covered = any((recipe.build, recipe.command) == (usual.build, usual.command) for recipe in recipes)
    return Candidate(usual.script, recipes if is_covered else [*recipes, usual])
