"""`referee check` fails a bot that is broken in each way that it looks for."""

import re

import pytest

from tests.commands import referee, write_bot, write_config

pytestmark = pytest.mark.slow

STEPS = [
    "handshake", "flushing", "ids", "forced lies", "a huge hand", "3 seats", "4 seats", "10 seats",
    "many games", "unknown fields and types", "exit at end of input", "time",
]  # fmt: skip
UNKNOWN = "unknown fields and types"
KNOWN_TYPES = "('hello', 'game_start', 'play', 'challenge', 'game_end')"
KNOWN_EVENTS = "('played', 'called', 'foul', 'forfeit', 'out')"
# The first step to fail, words of its advice, and what is wrong with the bot.
BROKEN = {
    "mute": ("handshake", '{"id":0}', "if kind == 'hello': continue"),
    "dies": ("handshake", "ZeroDivisionError", "1 / 0"),
    "never flushes": ("flushing", "Flush stdout", "if reply: print(json.dumps(reply)); continue"),
    "flushes only hello": ("flushing", "flush stdout", "if asked: print(json.dumps(reply)); continue"),
    "counts ids itself": (
        "ids",
        "Do not count",
        "if reply: reply['id'] = count = globals().get('count', -1) + 1",
    ),
    "cannot lie": (
        "forced lies",
        "play any other",
        "if kind == 'play': reply['cards'] = [card for card in m['hand'] if card[0] == m['rank']]",
    ),
    "announces the card's rank": (
        "forced lies",
        "foul",
        "if kind == 'play': reply['rank'] = reply['cards'][0][0]",
    ),
    "small hands only": ("a huge hand", "do not fix its size", "assert len(m.get('hand', [])) < 40"),
    "needs four seats": ("3 seats", "hand_sizes", "if asked: m['hand_sizes'][3]"),
    "six seats at most": (
        "10 seats",
        "hand_sizes",
        "assert len(m.get('hand_sizes', [])) <= 6",
    ),
    "small ids only": ("ordinary play", "AssertionError", "assert m.get('id', 0) < 10**9"),
    "wears out": ("many games", "game_start", "assert games < 22"),
    "strict about fields": (UNKNOWN, "Ignore", "assert kind != 'play' or len(m) == 10"),
    "strict about messages": (UNKNOWN, "Ignore", f"assert kind in {KNOWN_TYPES}"),
    "strict about events": (
        UNKNOWN,
        "Ignore",
        f"assert all(e['type'] in {KNOWN_EVENTS} for e in m.get('events', []))",
    ),
}


def report(bot, *flags, code=1):
    said = referee("check", bot, "--startup-ms", 2000, *flags, code=code).stdout
    return said, re.findall(r"^(ok|FAIL|skip) +([^:\n]+)", said, re.MULTILINE)


def test_a_sound_bot_passes_every_step(tmp_path):
    assert report(write_bot(tmp_path / "b.py"), code=0)[1] == [("ok", step) for step in STEPS]


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_bot_fails_the_right_step_and_is_told_the_fix(tmp_path, case):
    step, advice, code = BROKEN[case]
    said, results = report(write_bot(tmp_path / "b.py", code), "--move-ms", 500, "--bank-ms", 0)
    assert next(name for result, name in results if result == "FAIL") == step
    assert advice in said
    assert "to fix:" in said


def test_a_bot_that_outlives_its_input_fails(tmp_path):
    results = report(write_bot(tmp_path / "b.py", at_exit="time.sleep(30)"))[1]
    assert [name for result, name in results if result != "ok"] == ["exit at end of input"]


def test_a_slow_bot_fails_on_time(tmp_path):
    bot = write_bot(tmp_path / "b.py", "if asked and games == 2: think(0.5)")
    said, results = report(bot, "--move-ms", 100, "--bank-ms", 0)
    assert results[-1] == ("FAIL", "time")
    assert "too slow" in said


def test_variant_flags_catch_a_bot_that_needs_hand_sizes(tmp_path):
    bot = write_bot(tmp_path / "b.py", "if asked: sum(m['hand_sizes'])")
    assert "TypeError" in report(bot, "--hidden-cards")[0]


@pytest.mark.parametrize(
    "code",
    [
        "1 / 0",
        "if kind == 'play': 1 / 0",
        "if any(e['type'] == 'called' for e in m.get('events', [])): 1 / 0",
    ],
)
def test_an_unrelated_error_gets_no_advice_that_it_does_not_support(tmp_path, code):
    said = report(write_bot(tmp_path / "b.py", code))[0]
    assert "ZeroDivisionError" in said
    for advice in (
        "Answer {",
        'hand_sizes".',
        "play any other",
        "fix its size",
        "afresh",
        "Ignore",
        "referee check",
    ):
        assert advice not in said


def test_a_failed_submission_says_how_many_checks_failed(tmp_path):
    bot, config = write_bot(tmp_path / "b.py", "1 / 0"), write_config(tmp_path, submissions="bots")
    assert referee("submit", bot, config, code=1).stdout.endswith("\nb failed 1 check.\n")
