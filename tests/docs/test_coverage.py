"""The manual names every config key, flag and API route that the code has."""

import argparse
import re
import tomllib

import pytest

from referee.cli.main import COMMANDS, parse
from referee.config.file import KEYS
from referee.server.app import ROUTES
from tests.commands import ROOT
from tests.manual import read_page, sections

# For each section of a config: the page and the headings under which its keys belong.
KEY_HOMES = {
    "": ("host/config.md", ["Settings"]),
    "rules": ("host/config.md", ["Rules"]),
    "limits": ("host/config.md", ["Limits"]),
    "bots": ("host/config.md", ["Bots"]),
    "final": ("host/config.md", ["The final and the server"]),
    "rounds": ("host/term.md", ["What a round can set"]),
    "marks": ("host/term.md", ["How marks are worked out"]),
    "providers": ("host/models.md", ["Providers"]),
    "prompts": ("host/models.md", ["A contest of prompts"]),
    "server": ("host/server.md", ["Let people in", "Limits", "A public address"]),
}


@pytest.fixture
def flags_of(monkeypatch):
    """Return a function that gives the flags of the parser that really reads a command line."""

    class ParserReached(Exception):
        pass

    def stop(parser, *_):
        raise ParserReached(parser)

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", stop)
    monkeypatch.setattr(argparse.ArgumentParser, "parse_intermixed_args", stop)

    def flags(*words):
        with pytest.raises(ParserReached) as reached:
            parse(list(words))
        return flags_in(reached.value.args[0].format_help().partition("options:")[2], r"^ +(?:-\w, )?")

    return flags


def flags_in(text, before=""):
    return set(re.findall(before + r"(--[a-z][a-z-]*)", text, re.MULTILINE))


@pytest.mark.parametrize("command", [name for group in COMMANDS.values() for name in group])
def test_each_command_has_a_section_with_all_its_flags(flags_of, command):
    page = sections(read_page("commands.md"))
    text = page[command]
    if "(#flags-for-rules-and-limits)" in text:
        text += page["Flags for rules and limits"]
    # The page explains --round once, at its top.
    shared = flags_in(read_page("commands.md").partition("\n## ")[0]) & {"--round"}
    assert flags_of(command) - flags_in(text) - shared == {"--help"}


def test_the_flags_of_referee_itself_are_documented(flags_of):
    assert {"--version"} <= flags_of() <= flags_in(read_page("commands.md").partition("\n## ")[0])


@pytest.mark.parametrize("section", KEYS)
def test_every_config_key_is_documented_with_its_section(section):
    name, headings = KEY_HOMES[section]
    page = sections(read_page(name))
    named = re.findall(r"`(?:\[\w+\.)?(\w+)[` \]]", "".join(page[heading] for heading in headings))
    assert set(KEYS[section]) - set(KEYS) - set(named) == set()


def test_the_api_page_has_exactly_the_servers_routes():
    documented = re.findall(r"`([A-Z]+) (/api/[^`?]*)", read_page("developer/server-api.md"))
    served = [(route.method, route.path) for route in ROUTES if route.path.startswith("/api/")]
    assert {(method, re.sub("[A-Z]+", "*", path)) for method, path in documented} == {
        (method, re.sub("{.*?}", "*", path)) for method, path in served
    }


def test_the_layout_lists_every_package_in_the_order_of_its_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    listed = re.findall(r"^\| `(\w+)/` \|", read_page("developer/development.md"), re.MULTILINE)
    assert listed == [layer for layer in layers if (ROOT / "referee" / layer).is_dir()]


def test_the_modules_that_developers_are_sent_to_exist():
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", read_page("developer/development.md"))
    assert paths
    assert [
        path for path in paths if not (ROOT / path).exists() and not (ROOT / "referee" / path).exists()
    ] == []
