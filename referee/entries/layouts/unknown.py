"""Explain what to do with an entry in which no layout finds a bot."""

import posixpath

import msgspec

from referee.entries.layouts.tree import Tree, is_aside, stem_of
from referee.entries.recipe import how_to_choose
from referee.runtime.language_table import LANGUAGES
from referee.text import printable, shorten

# Languages that need a bot.toml: the usual build, if any, and command. {} stands for the main file.
_BY_HAND = {
    ".php": ("", "php {}"),
    ".jl": ("", "julia {}"),
    ".r": ("", "Rscript {}"),
    ".exs": ("", "elixir {}"),
    ".clj": ("", "clojure {}"),
    ".dart": ("", "dart {}"),
    ".tcl": ("", "tclsh {}"),
    ".scala": ("", "scala {}"),
    ".kt": ("kotlinc . -include-runtime -d bot.jar", "java -jar bot.jar"),
    ".hs": ("ghc -O -o bot {}", "./bot"),
    ".ml": ("ocamlopt -o bot {}", "./bot"),
    ".d": ("ldc2 -O -i -of=bot {}", "./bot"),
    ".nim": ("nim c -d:release -o:bot {}", "./bot"),
    ".zig": ("zig build-exe --name bot {}", "./bot"),
    ".swift": ("swiftc -O -o bot {}", "./bot"),
    ".f90": ("gfortran -O2 -o bot {}", "./bot"),
    ".pas": ("fpc -obot {}", "./bot"),
}


def unknown_sources(tree: Tree) -> list[str]:
    return [file for file in tree.in_language(None) if _suffix(file) in _BY_HAND and not is_aside(file)]


def nothing_to_run(tree: Tree, title: str, helpers: list[str], archives: list[str]) -> str:
    start = f"referee cannot tell what to run in {title}."
    if sources := unknown_sources(tree):
        main = min(sources, key=lambda file: (stem_of(file).lower() not in ("main", "bot", "mybot"), file))
        commands = zip(("build", "command"), _BY_HAND[_suffix(main)], strict=True)
        words = {
            key: [word.format(printable(main)) for word in line.split()] for key, line in commands if line
        }
        lines = [f"{key} = {msgspec.json.encode(command).decode()}" for key, command in words.items()]
        return (
            f"{start} It does not know the language of {printable(main)}. If the host has its tools, put a "
            "bot.toml at the top of the bot's folder, with lines such as:\n" + "\n".join(lines)
        )
    if helpers:
        found = f"It found only what seem to be helpers or tests: {_some(helpers)}."
        return f"{start} {found} {how_to_choose(helpers[0])}"
    if len(archives) > 1:
        return f"{start} It holds several archives: {_some(archives)}. Hand in only one."
    if compiled := tree.in_language(
        *(language.name for language in LANGUAGES if language.needs_main_function)
    ):
        return f"{start} None of {_some(compiled)} has a main function. Add the file that does."
    found = f"It holds no source file, only {_some(tree.files)}" if tree.files else "It holds no source file"
    return (
        f"{start} {found}. Hand in the bot's source, or add a bot.toml with a line such as "
        'command = ["php", "bot.php"].'
    )


def _suffix(file: str) -> str:
    return posixpath.splitext(file)[1].lower()


def _some(files: list[str]) -> str:
    return shorten(printable(", ".join(files[:50])), 300)
