"""The language records agree with the layouts, the starters and the names that digests rest on."""

import importlib

from referee.entries.source import samples_folder
from referee.runtime.language_table import BY_SUFFIX, LANGUAGES, TOOLS
from referee.runtime.toolchains import TOOL_NAME


def test_each_record_names_things_that_exist():
    for language in LANGUAGES:
        assert importlib.import_module(f"referee.entries.layouts.{language.layout}").entry_points
        assert all(BY_SUFFIX[suffix] is language for suffix in language.suffixes)
    assert {name for spec in TOOLS.values() for name in spec.calls + spec.compilers} <= TOOLS.keys()
    starters = {folder.name for folder in (samples_folder() / "starters").iterdir() if folder.is_dir()}
    assert starters == {language.name for language in LANGUAGES if language.has_starter}


def test_released_commands_still_name_installed_tools():
    """A word that is no tool's name may be copied as one of the bot's files, which changes its digest."""
    released = (
        "python python3.12 pypy3 ruby3.1 perl5 lua5.4 php8 node nodejs deno bun java javac rustc cargo go cc "
        "c++ gcc g++ clang make env bash dash zsh sh luajit npm npx tsc esbuild cmake dotnet mvn"
    )
    assert [name for name in released.split() if not TOOL_NAME.fullmatch(name)] == []
    assert not any(map(TOOL_NAME.fullmatch, ["bot", "node18", "ccc", "nice", "timeout"]))
