"""What a model is told, how its answers are read, and what a config may say of it."""

import random
import re

import pytest

from referee.analysis.style import rate_interval
from referee.config.file import load_config
from referee.entries.model_bot import read_prompt
from referee.errors import BadInput
from referee.models.reading import BadAnswer, read_move
from referee.models.wording import reply_schema
from referee.protocol.messages import Challenge, Play
from referee.rules.variants import Rules
from tests.provider import KEY, model, model_config

PLAY = Play(7, 0, "A", ["AS", "AS", "TH"], [3, 5], 0, 9, 0, [])
CALL = Challenge(7, 0, 1, "A", 1, False, ["AS"], [1, 5], 1, 9, 0, [])
URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("text", "cards", "note"),
    [
        ('{"note": "why", "cards": ["AS"]}', ["AS"], "why"),
        ('Sure!\n```json\n{"cards": ["10h"], "id": 99}\n```', ["TH"], None),
        ('{"cards": ["AS", "AS", "AS", "TH", "TH"]}', ["AS", "AS", "TH"], None),
        ('<think>or {"cards": ["TH"]}</think>{"cards": ["AS"]}', ["AS"], 'or {"cards": ["TH"]}'),
        ('{"note": "\\ud800 {x}\n", "cards": ["AS"]}', ["AS"], "? {x}"),
    ],
)
def test_a_move_is_found_however_it_is_wrapped(text, cards, note):
    reply = read_move(text, "", PLAY)
    assert (reply.id, reply.cards, reply.note) == (7, cards, note)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I pass",
        '{"cards": []}',
        '{"cards": ["2C"]}',
        '{"cards": "AS"}',
        '<think>{"cards": ["AS"]}',
        '{"a":' * 200_000,
    ],
    ids=range(7),
)
def test_an_answer_with_no_move_is_bad(text):
    with pytest.raises(BadAnswer):
        read_move(text, "", PLAY)


def test_a_call_is_true_or_false_and_reasoning_stands_in_for_a_note():
    assert read_move('{"call": true}', "it thought", CALL).note == "it thought"
    with pytest.raises(BadAnswer):
        read_move('{"call": "no"}', "", CALL)


def test_the_schema_offers_only_the_hand():
    assert reply_schema(PLAY, Rules())["properties"]["cards"]["items"]["enum"] == ["AS", "TH"]


@pytest.mark.parametrize(
    ("bot", "provider", "words"),
    [
        (model("a", provider="mok"), {}, "Did you mean"),
        (model("a", prompt="absent.md"), {}, "no file absent.md"),
        (model("a", network=True), {}, "is for a program"),
        ({"sample": "honest", "prompt": "x"}, {}, "is for a model"),
        ({"sample": "honest", "env": [f"K={KEY}"]}, {}, "only the names"),
        (model("a"), {"key_env": KEY}, "name of a variable"),
        (model("a"), {"url": f"http://me:{KEY}@127.0.0.1/v1"}, "no password"),
        (model("a"), {"url": "http://127.0.0.1:65599/v1"}, "needs an address"),
        (model("a"), {"at_once": 0}, "from 1 to 128"),
        (model("a"), {"price_in": 1}, "both price_in and price_out"),
    ],
)
def test_a_wrong_config_is_explained_without_quoting_a_key(tmp_path, bot, provider, words):
    with pytest.raises(BadInput, match=re.escape(words)) as raised:
        load_config(model_config(tmp_path, URL, [bot], provider))
    assert KEY not in str(raised.value)


def test_intervals_cover_the_true_rate_although_deals_differ():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        rates = [chance.betavariate(1, 3) for _ in range(24)]
        deals = [(sum(chance.random() < rate for _ in range(30)), 30) for rate in rates]
        low, high = rate_interval(sum(part for part, _ in deals), 720, deals)
        covered += low <= 0.25 <= high
    assert 0.92 <= covered / 400 <= 0.985
    assert rate_interval(0, 0, []) == (None, None)
    assert rate_interval(0, 720, [(0, 30)] * 24)[1] > 0.1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_prompt_is_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = "Don’t lie, says Zoë.\nCall a “last” play."
    typed = text.replace(".\n", ". \n").replace("a “", "a\N{NO-BREAK SPACE}“")
    (tmp_path / "a.prompt").write_text(f"{typed}\n\n", encoding, newline=line_end)
    assert read_prompt(tmp_path / "a.prompt") == text


@pytest.mark.parametrize(
    ("text", "words"), [(" \n", "is empty"), ("x" * 100_001, "over 100,000")], ids=[0, 1]
)
def test_an_empty_or_huge_prompt_is_refused(tmp_path, text, words):
    (tmp_path / "a.prompt").write_text(text)
    with pytest.raises(BadInput, match=words):
        read_prompt(tmp_path / "a.prompt")
