"""Find a bot in JavaScript or TypeScript, as bare files or through its package.json."""

import collections
import functools
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from referee.entries.languages import language_of
from referee.entries.layouts.imports import Imports
from referee.entries.layouts.scripts import project_of, script_recipes
from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    is_output,
    joined,
    relative,
    stem_of,
    within,
)
from referee.entries.recipe import Recipe

_ENDINGS = ("", ".js", ".ts", "/index.js", "/index.ts")
_VENDORED_TOOLS = 'PATH="$PWD/node_modules/.bin:$PATH"'
_NEEDS_MODULES = re.compile(r"import\.meta|^(?:for |(?:const|let) [\w ,{}]*+= )?await\b", re.MULTILINE)
# tsc would leave such an import as it is, pointing at nothing.
_IMPORTS_BY_EXTENSION = re.compile(r"""\.ts["']""")
_ALIASES = re.compile(r'(?<!// )(?<!//)"(?:paths|baseUrl)"')
_REQUIRE_IN_MODULES = (
    "--banner:js=import {createRequire as _cr} from 'module'; const require = _cr(import.meta.url), "
    "__filename = process.argv[1], __dirname = require('path').dirname(__filename);"
)


class _Start(msgspec.Struct, frozen=True):
    """A `_Start` is what a package.json runs. `target` may be missing until the build has made it."""

    project: str
    target: str
    source: str
    options: list[str]
    arguments: list[str]
    # Lines for the shell.
    builds: list[str]
    line: str


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    files = [file for file in tree.in_language("javascript", "typescript") if not file.endswith(".d.ts")]
    imports = Imports(tree, files)
    by_stem = collections.defaultdict(list)
    for file in files:
        by_stem[stem_of(file)].append(file)
        if language_of(file) == "typescript":
            recipes = functools.partial(_typescript, tree, file, project_of(tree, file), [])
        elif tree.has(".", f"{posixpath.splitext(file)[0]}.ts"):
            continue
        else:
            recipes = functools.partial(script_recipes, tree, file)
        yield EntryPoint(file, recipes, imports.signs(file), library=imports.is_library(file))
    for manifest in tree.named("package.json"):
        for start in _starts(tree, folder_of(manifest), by_stem):
            recipes = functools.partial(_declared, tree, start)
            # `npm init` fills in "main" with any file at hand, so only a start script is believed outright.
            library = not start.line and imports.is_library(start.source)
            signs = imports.signs(start.source)
            mention = Mention.RUNS if start.line else Mention.BUILDS
            yield EntryPoint(start.source, recipes, signs, mention, start.project, library)


def _package(tree: Tree, project: str) -> dict[str, Any]:
    try:
        package = msgspec.json.decode(tree.text(joined(project, "package.json")))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def _texts(value: object) -> dict[str, str]:
    table = value if isinstance(value, dict) else {"": value}
    return {key: text for key, text in table.items() if isinstance(text, str) and "\0" not in text}


def _starts(tree: Tree, project: str, by_stem: dict[str, list[str]]) -> Iterator[_Start]:
    package = _package(tree, project)
    scripts, main = _texts(package.get("scripts")), _texts(package.get("main")).get("", "index.js")
    builds = [scripts[name] for name in ("prebuild", "build", "postbuild") if name in scripts]
    *before, line = scripts.get("start", "")[:2000].split("&&")
    if (other := re.fullmatch(r"(?:npm|yarn|pnpm) (?:run )?([\w:-]+)", line.strip())) and other[1] in scripts:
        *more, line = scripts[other[1]][:2000].split("&&")
        before += more
    before = [step.strip() for step in (scripts.get("prestart", ""), *before) if step.strip()]
    builds += [step for step in before if not re.fullmatch(r"(?:npm|yarn|pnpm) (?:run )?build", step)]
    try:
        words = shlex.split(line)
    except ValueError:
        words = []
    for at, word in enumerate(words[1:], 1):
        if found := _locate(tree, project, main if word in (".", "./") else word, by_stem):
            is_plain = words[0] == "node" and all(word.startswith("--") for word in words[1:at])
            options = [word for word in words[1:at] if is_plain and not word.startswith("--watch")]
            yield _Start(project, *found, options, words[at + 1 :], builds, line.strip())
            break
    for word in (main, *list(_texts(package.get("bin")).values())[:10]):
        if found := _locate(tree, project, word, by_stem):
            yield _Start(project, *found, [], [], builds, "")


def _locate(tree: Tree, project: str, word: str, by_stem: dict[str, list[str]]) -> tuple[str, str] | None:
    """Return the file that `word` stands for, and the source file that it is or is built from."""
    if word.startswith(("-", "/")) or ".." in word.split("/"):
        return None
    targets = [joined(project, word + ending) for ending in _ENDINGS]
    targets = [target for target in targets if language_of(target) in ("javascript", "typescript")]
    for target in sorted(targets, key=lambda target: target not in tree.all_files):
        if source := _source_of(tree, project, target, by_stem):
            return target, source
    return None


def _source_of(tree: Tree, project: str, target: str, by_stem: dict[str, list[str]]) -> str | None:
    namesakes = within(project, by_stem.get(stem_of(target), ()))
    itself = target if target in namesakes else None
    if language_of(target) == "typescript":
        return itself
    if is_output(relative(target, project)):
        # A bundle may be called anything.
        sources = [*namesakes, *within(project, [*by_stem.get("index", ()), *by_stem.get("main", ())])]
    else:
        # It may be compiled beside its source, or into a folder such as lib/.
        sources = [file for file in namesakes if language_of(file) == "typescript"]
        if itself and not tree.has(project, "tsconfig.json"):
            sources = [file for file in sources if folder_of(file) == folder_of(target)]

    def likeness(source: str) -> tuple[bool, int, int]:
        shared = set(target.split("/")[:-1]) & set(source.split("/")[:-1])
        return stem_of(target) == stem_of(source), len(shared), -source.count("/")

    return max(
        (file for file in sources if not is_output(relative(file, project))), key=likeness, default=itself
    )


def _declared(tree: Tree, start: _Start) -> list[Recipe]:
    project, source = start.project, start.source
    recipe = functools.partial(Recipe, project=project, script=source, cwd=project)
    builds = [["sh", "-c", _with_tools(tree, project, line)] for line in start.builds]
    run = ["node", *start.options, as_word(start.target, project), *start.arguments]
    if start.target == source and language_of(source) == "javascript":
        return [recipe(run), recipe(run, builds)]
    recipes = [recipe(run, builds)] if builds and start.target != source else []
    if language_of(source) == "typescript":
        recipes += _typescript(tree, source, project, start.arguments)
    else:
        recipes.append(recipe(["node", as_word(source, project), *start.arguments]))
    if start.target == source and start.line and not start.line.startswith("node "):
        recipes.append(recipe(["sh", "-c", _with_tools(tree, project, start.line)], spare=True))
    elif start.target != source and start.target in tree.all_files:
        # What its author built may be stale, so it is the last resort.
        recipes.append(recipe(run, spare=language_of(source) == "typescript"))
    return recipes


def _with_tools(tree: Tree, project: str, line: str) -> str:
    is_vendored = (tree.folder / project / "node_modules/.bin").is_dir()
    return f"{_VENDORED_TOOLS}; {line}" if is_vendored else line


def _typescript(tree: Tree, file: str, project: str, arguments: list[str]) -> list[Recipe]:
    """Return a recipe for each tool that can run TypeScript. None of them stops at a mistake in the types."""
    recipe = functools.partial(Recipe, project=project, script=file, cwd=project)
    word = as_word(file, project)
    texts = [tree.text(other) for other in within(project, tree.in_language("typescript"))]
    is_module = (
        _package(tree, project).get("type") == "module"
        or file.endswith(".mts")
        or any(map(_NEEDS_MODULES.search, texts))
    )
    # Beside its source, so that paths relative to that still hold.
    bundle = as_word(joined(folder_of(file), "bot.built.mjs" if is_module else "bot.built.cjs"), project)
    esbuild = ["esbuild", word, "--bundle", "--platform=node", "--target=node18", f"--outfile={bundle}"]
    # With a source map, a crash names a line of the author's own files.
    esbuild += ["--log-level=error", "--sourcemap=inline", "--sources-content=false"]
    if is_module:
        esbuild += ["--format=esm", _REQUIRE_IN_MODULES]
    # An alias for the bot's own folders looks like a package's name.
    if not _ALIASES.search(tree.text(joined(project, "tsconfig.json"))):
        esbuild.append("--packages=external")
    compiled = as_word(f"ts.built/{posixpath.splitext(word[2:])[0]}.js", ".")
    tsc = [
        "tsc",
        word,
        "--outDir",
        "ts.built",
        "--rootDir",
        ".",
        "--module",
        "commonjs",
        "--target",
        "es2020",
    ]
    tsc += ["--esModuleInterop", "--skipLibCheck", "--resolveJsonModule", "--allowJs"]
    emit = _with_tools(tree, project, f"{shlex.join(tsc)}; test -f {shlex.quote(compiled)}")
    as_commonjs = {joined(project, "ts.built/package.json"): "{}"}
    recipes = [
        recipe(["node", "--enable-source-maps", bundle, *arguments], [esbuild]),
        recipe(["node", "--experimental-transform-types", "--no-warnings", word, *arguments], spare=True),
    ]
    if not any(map(_IMPORTS_BY_EXTENSION.search, texts)):
        recipes.append(
            recipe(["node", compiled, *arguments], [["sh", "-c", emit]], writes=as_commonjs, spare=True)
        )
    return recipes
