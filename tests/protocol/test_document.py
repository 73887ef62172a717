"""Check that protocol.md and the schema stay true to the referee."""

import json
import re

import jsonschema
import pytest

from referee.protocol.schema import protocol_schema
from tests.commands import ROOT, referee

DOCUMENT = (ROOT / "protocol.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", DOCUMENT, re.DOTALL)[1]


def wire(folder, *flags):
    """Return the lines of the document's bot in a real match."""
    (folder / "example.py").write_text(block("python"))
    said = referee("match", "example.py", "--wire", *flags, cwd=folder).stderr
    return [
        line.removeprefix("example ")
        for line in said.splitlines()
        if line.startswith(("example <", "example >"))
    ]


def transcript(folder):
    lines = wire(folder, "example.py", "example.py", "--seats", 3, "--max-turns", 3, "--seed", "transcript 3")
    return lines[: next(n for n, line in enumerate(lines) if "game_end" in line) + 1]


@pytest.mark.slow
def test_the_transcript_is_real(tmp_path):
    assert block("text").splitlines() == transcript(tmp_path)


@pytest.mark.slow
def test_the_documents_bot_passes_check(tmp_path):
    (tmp_path / "example.py").write_text(block("python"))
    assert "passed every check" in referee("check", tmp_path / "example.py").stdout


def test_every_message_event_and_field_is_documented():
    for definition in protocol_schema()["$defs"].values():
        for field, schema in definition.get("properties", {}).items():
            assert f"`{schema['enum'][0] if field == 'type' else field}`" in DOCUMENT


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--seats", 2, "--hidden-cards"), ("--play-on", "--decks", 3)])
def test_a_standard_bot_plays_every_variant_and_each_line_fits_the_schema(tmp_path, flags):
    schema = json.loads(referee("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    sides = {">": "RefereeMessage", "<": "BotMessage"}
    validators = {
        mark: jsonschema.Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{name}"})
        for mark, name in sides.items()
    }
    lines = wire(tmp_path, "--max-turns", 30, *flags)
    assert len(lines) > 100
    for line in lines:
        message = json.loads(line[2:])
        validators[line[0]].validate(message)
        assert ("noticed" in message) == (message.get("type") == "challenge" and "--hidden-cards" in flags)
    assert not any(re.search('"type":"(forfeit|foul)"', line) for line in lines)
    assert not validators["<"].is_valid({"id": 1, "call": "yes"})
    assert not validators[">"].is_valid({"type": "play", "id": 1})
