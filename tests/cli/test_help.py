import argparse

import pytest

from referee.cli.main import COMMANDS, parse


@pytest.mark.parametrize("command", [name for group in COMMANDS.values() for name in group])
def test_every_argument_says_what_it_does(command, monkeypatch):
    monkeypatch.setattr(argparse.ArgumentParser, "parse_intermixed_args", lambda parser, words: parser)
    parser = parse([command])
    assert f"referee {command}" in parser.format_help()
    assert [each.dest for each in parser._actions if not each.help or each.help.startswith("default")] == []
