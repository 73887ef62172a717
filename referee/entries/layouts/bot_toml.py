"""Read bot.toml, in which an author says what to run."""

import functools
from collections.abc import Iterator
from pathlib import Path

import msgspec

from referee.entries.languages import language_of
from referee.entries.layouts.tree import EVERY_SIGN, EntryPoint, Mention, Tree, folder_of, joined
from referee.entries.recipe import Recipe
from referee.errors import BadInput
from referee.protocol.faults import BrokenBot
from referee.toml_file import read_toml


class BotToml(msgspec.Struct, frozen=True):
    folder: str
    # From the top of the snapshot.
    main: str | None
    command: list[str]
    build: list[str]

    def recipes(self, tree: Tree) -> list[Recipe]:
        named = (joined(self.folder, word) for word in self.command)
        script = next((file for file in named if file in tree.all_files and language_of(file)), None)
        build = [self.build] if self.build else []
        return [Recipe(self.command, build, self.folder, script, self.folder)]


def read_settings(snapshot: Path, file: str, shown_as: str) -> BotToml:
    try:
        table = read_toml(snapshot / file)
        table.allow_only(("name", "main", "command", "build"))
        table.text("name")
        main, command, build = table.text("main"), table.command("command"), table.command("build")
        if build and not command:
            table.fail("build", "'build' needs a 'command' that runs what it builds. Add one.")
        if main and command:
            table.fail("main", "'main' and 'command' both say what to run. Keep one of them.")
    except BadInput as error:
        raise BrokenBot(str(error).replace(str(snapshot / file), shown_as)) from None
    folder = folder_of(file)
    return BotToml(
        folder, joined(folder, main.replace("\\", "/")) if main else None, command or [], build or []
    )


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    """Yield what each bot.toml in the tree runs. It counts like a file that plainly speaks the protocol."""
    for file in tree.named("bot.toml"):
        try:
            settings = read_settings(tree.folder, file, file)
        except BrokenBot as error:
            yield EntryPoint(
                file, functools.partial(_refuse, error), EVERY_SIGN, Mention.RUNS, folder_of(file)
            )
            continue
        if settings.command:
            yield EntryPoint(
                file, functools.partial(settings.recipes, tree), EVERY_SIGN, Mention.RUNS, settings.folder
            )
        elif settings.main in tree.all_files:
            # The file's own layout knows how to run it.
            yield EntryPoint(settings.main, list, EVERY_SIGN, Mention.RUNS, settings.folder)


def _refuse(error: BrokenBot) -> list[Recipe]:
    raise error
