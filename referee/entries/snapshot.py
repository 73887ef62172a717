"""Copy an entry's files so that they cannot change, and work out what to run and which revision it is."""

import errno
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.entries import fingerprint
from referee.entries.archive import REMADE, Unpacked, is_archive, unpack, unwrapped
from referee.entries.copier import Copier, OverLimit
from referee.entries.languages import is_runnable, language_of
from referee.entries.model_bot import (
    PROMPT_SUFFIX,
    Access,
    Billing,
    is_prompt_name,
    model_digest,
    read_prompt,
)
from referee.entries.packages.terms import PackageTerms
from referee.entries.recipe import Candidate, Choice, Recipe
from referee.entries.source import Source
from referee.platform import PLATFORM
from referee.platform.base import Launch
from referee.protocol.faults import BrokenBot
from referee.results.rows import ModelSpec
from referee.runtime.language_table import BY_SUFFIX

NOT_THE_BOTS_DOING = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EFBIG)
_MAX_ARCHIVES_IN_ARCHIVES = 3


class Snapshot(msgspec.Struct, frozen=True):
    """A `Snapshot` is a private copy of an entry's files, with its digest and the ways to run it."""

    name: str
    folder: str
    # The one to build and run: at first, the first that `choice` offers.
    recipe: Recipe
    digest: str
    # What to tell the author if the bot then misses a file.
    missing_file_hint: str
    # Where no program that the bot's author names may lie; None if the host wrote the command.
    off_limits: list[str] | None
    submitted: bool
    choice: Choice
    packages: PackageTerms = PackageTerms()
    # Set if the bot has arguments: its digest without them, which is all that a build depends on.
    bare_digest: str | None = None
    # Set for a language model, which has no program. An entrant's prompt gets its model from the config.
    model: ModelSpec | None = None
    # Set for an agent.
    access: Access | None = None
    # Set for both.
    billing: Billing | None = None
    # The host's variables that hold keys. Without a sandbox, a bot would inherit them.
    withheld: list[str] = []

    def without_keys(self, launch: Launch) -> Launch:
        # Windows spells every variable's name in capitals.
        withheld = {*self.withheld, *map(str.upper, self.withheld)}
        env = {name: value for name, value in launch.env.items() if name not in withheld}
        return msgspec.structs.replace(launch, env=env)

    def pinned(self, pins: list[str]) -> "Snapshot":
        return msgspec.structs.replace(self, packages=msgspec.structs.replace(self.packages, pins=pins))


def take_snapshot(source: Source, folder: Path, private: Collection[Path]) -> Snapshot:
    """Copy `source` to the new `folder`. Paths in `private` are left out of any folder that is copied."""
    try:
        if source.model:
            folder.mkdir()
            (folder / f"model{PROMPT_SUFFIX}").write_bytes(source.model.prompt.encode())
            return _of_model(source, folder, source.model)
        if source.path is None:
            copier = Copier(folder, private)
            for place, path in sorted(source.files.items()):
                copier.copy(path, place)
            words = (word.removeprefix("./") for word in source.command)
            script = next((word for word in words if word in copier.digests and language_of(word)), None)
            recipe = Recipe(source.command, script=script)
            choice, digest = Choice(Candidate("", [recipe])), fingerprint.digest(recipe, copier.digests, {})
            hint = (
                "Only the files that the command names are copied. List all that it needs in files = [...]."
            )
        elif source.path.is_dir() or is_archive(source.path):
            digests, garbled = _copy_project(source.path, folder, private)
            if len(digests) == 1 and is_prompt_name(only := next(iter(digests))):
                return _of_prompt(source, folder, only)
            choice, digest = _examine(source, folder, digests, garbled)
            hint = "A bot has only the files in its own folder, less any that are another entry's."
        else:
            copier = Copier(folder, private)
            copier.copy(source.path, source.path.name)
            if is_prompt_name(source.path.name):
                return _of_prompt(source, folder, source.path.name)
            if not is_runnable(folder / source.path.name):
                raise BrokenBot(
                    f"referee cannot tell how to run {source.path.name}. Give it one of the extensions "
                    f"{' '.join(BY_SUFFIX)}, or a #! line, or put it in a folder with a bot.toml."
                )
            choice, digest = _examine(source, folder, copier.digests, {})
            hint = (
                "A single file runs alone. Enter its whole folder, or use a command entry with files = [...]."
            )
    except OSError as error:
        if error.errno in NOT_THE_BOTS_DOING:
            raise
        fix = PLATFORM.fix_for(error) or "Check that file"
        raise BrokenBot(f"{error.filename} cannot be copied ({error.strerror}). {fix}.") from None
    off_limits = [str(path) for path in (*private, source.path)] if source.path else None
    bare = digest if source.arguments else None
    if source.arguments:
        choice, digest = _with_arguments(choice, source.arguments), digest_with(digest, source.arguments)
    recipe = choice.first_recipe()
    return Snapshot(
        source.name, str(folder), recipe, digest, hint, off_limits, source.submitted, choice, bare_digest=bare
    )


def _of_prompt(source: Source, folder: Path, file: str) -> Snapshot:
    if source.arguments or not (folder / file).resolve().is_relative_to(folder.resolve()):
        raise BrokenBot("a prompt is one plain file, and takes no arguments.")
    return _of_model(source, folder, ModelSpec("", "", read_prompt(folder / file)))


def _of_model(source: Source, folder: Path, spec: ModelSpec) -> Snapshot:
    digest = model_digest(spec)
    return Snapshot(
        source.name, str(folder), Recipe([]), digest, "", None, source.submitted, Choice(), model=spec
    )


def digest_with(digest: str, arguments: list[str]) -> str:
    """Return the digest of a bot that is run with `arguments`, which make it another revision."""
    return fingerprint.digest(Recipe([digest, *arguments]), {}, {})


def _with_arguments(choice: Choice, arguments: list[str]) -> Choice:
    replace = msgspec.structs.replace

    def extended(candidate: Candidate) -> Candidate:
        recipes = [replace(recipe, command=[*recipe.command, *arguments]) for recipe in candidate.recipes]
        return replace(candidate, recipes=recipes)

    return replace(
        choice,
        usual=choice.usual and extended(choice.usual),
        likely=[extended(each) for each in choice.likely],
    )


def _copy_project(
    path: Path, folder: Path, private: Collection[Path], nesting: int = 0
) -> tuple[dict[str, str], dict[str, str]]:
    """Copy a folder or an archive. Return its files' digests, and the garbled form of each mended name."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root, unpacked = path, Unpacked({}, {})
        if not path.is_dir():
            unpacked = unpack(path, Path(scratch, "unpacked"))
            root = unwrapped(Path(scratch, "unpacked"))
        try:
            copier = Copier(folder, private, stand_ins=unpacked.stand_ins)
            copier.copy(root, ".")
        except OverLimit:
            shutil.rmtree(folder)
            copier = Copier(folder, private, REMADE, unpacked.stand_ins)
            copier.copy(root, ".")
        files = [file for file in copier.digests if (folder / file).is_file()]
        archives = [file for file in files if is_archive(file)]
        has_code = any(Path(file).name == "bot.toml" or is_runnable(folder / file) for file in files)
        if len(archives) != 1 or has_code or nesting == _MAX_ARCHIVES_IN_ARCHIVES:
            return copier.digests, unpacked.garbled
        PLATFORM.move(folder, Path(scratch, "outer"))
        return _copy_project(Path(scratch, "outer", archives[0]), folder, private, nesting + 1)


def _examine(
    source: Source, folder: Path, digests: dict[str, str], garbled: dict[str, str]
) -> tuple[Choice, str]:
    # Imported only now: workers, and commands that only read results, have no use for them.
    from referee.entries.layouts.bot_toml import read_settings
    from referee.entries.layouts.choosing import choose
    from referee.entries.layouts.tree import Tree

    files = sorted(digests)
    # A name that had to be changed to be stored here counts as the name that it has on other systems.
    true_names = {part: PLATFORM.true_name(part) for file in files for part in file.split("/")}
    garbled = garbled | {part: garbled.get(name, name) for part, name in true_names.items() if name != part}
    settings = read_settings(folder, "bot.toml", f"{source.path}/bot.toml") if "bot.toml" in digests else None
    main = fingerprint.usual_file(folder, files, source.name)
    usual = fingerprint.usual_recipe(folder, main, files, {}) if main else None
    choice = choose(Tree(folder, files, source.name), settings, usual, str(source.path))
    if settings and settings.command:
        usual = choice.first_recipe()
    elif main and garbled:
        usual = fingerprint.usual_recipe(folder, main, files, garbled)
    return choice, fingerprint.digest(usual, digests, garbled)
