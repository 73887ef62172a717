"""`simulate`: functions in process, beside programs."""

import collections
import functools
import json
import os
import re

import numpy as np
import pytest

import referee
from tests.api.players import VARIANTS, Listener, plain, wild, write_program
from tests.commands import ROOT, write_bot, write_config


def nameless(games):
    return [game | {"bots": None} for game in games]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_function_hears_and_plays_what_its_program_does(tmp_path, variant):
    seats, rules = VARIANTS[variant]
    settings = rules | {"games": 5, "seed": 3, "max_turns": 60, "sandbox": "off"}
    program, diary = write_program(tmp_path / "wild.py", wild), tmp_path / "diary"
    listener, others = Listener(wild), [plain] * (seats - 2)
    in_process = referee.simulate([listener, wild, *others], **settings)
    piped = referee.simulate([f"{program} {diary}", program, *others], **settings)
    assert nameless(piped) == nameless(in_process)
    assert any(game["forfeits"] for game in piped)
    # The first line is that of the trial start, before any game.
    _, *lines = re.sub(r'"time_ms":\d+', '"time_ms":3000', diary.read_text()).splitlines()
    assert list(map(json.loads, lines)) == listener.heard
    assert len(listener.of_type("hello")) > 1


def test_every_game_is_a_new_deal_and_seats_go_round():
    listener = Listener()
    games = referee.simulate([listener, plain, plain], games=31, seed="text", max_turns=3)
    assert [game["game"] for game in games] == list(range(1, 32))
    assert len({str(sorted(game["hands"])) for game in games}) == len({game["deal"] for game in games}) == 31
    starts = listener.of_type("game_start")
    assert collections.Counter(start["seat"] for start in starts[:30]) == {0: 10, 1: 10, 2: 10}
    assert [start["hand"] for start in starts] == [g["hands"][g["bots"].index("Listener")] for g in games]
    assert referee.simulate([plain] * 3, games=0) == []


def test_the_seed_decides_the_games():
    play = functools.partial(referee.simulate, [plain] * 3, games=2, max_turns=5)
    assert play(seed=7) == play(seed="7") == play(seed=np.int64(7)) != play(seed=8)
    assert play(seed=0) == play(seed=0)
    assert play() != play()


def test_a_function_that_wrecks_its_messages_and_replies_changes_nothing():
    def wreck(value):
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                wreck(part)
            value.clear()

    replies = []

    def vandal(message):
        wreck(replies)
        replies.append(reply := json.loads(json.dumps(wild(message))))
        wreck(message)
        return reply

    calm, beside_vandals = Listener(), Listener()
    expected = referee.simulate([calm, wild, wild], games=3, seed=1)
    assert nameless(referee.simulate([beside_vandals, vandal, vandal], games=3, seed=1)) == nameless(expected)
    assert beside_vandals.heard == calm.heard


def test_replies_may_be_as_python_makes_them():
    def casual(m):
        if m["type"] == "play":
            return {"cards": np.array(plain(m)["cards"]), "note": "ignored"}
        return (
            {"id": np.int64(m["id"]), "call": np.bool_(m["last"])} if m["type"] == "challenge" else object()
        )

    def picky(m):
        return plain(m) | {"cards": list(np.array(plain(m)["cards"]))} if m["type"] == "play" else plain(m)

    expected = referee.simulate([plain] * 3, games=2, seed=1)
    assert nameless(referee.simulate([casual, casual, picky], games=2, seed=1)) == nameless(expected)


@pytest.mark.parametrize(
    ("reply", "reason", "words"),
    [
        (None, "protocol", "got `null`"),
        ({"id": -1, "cards": ["AS"]}, "protocol", "wrong id"),
        ({"cards": "AS"}, "protocol", "$.cards"),
        ({"cards": [object()]}, "protocol", "JSON has no object"),
        ({"cards": ["XX"]}, "illegal", "no card"),
        ({"cards": [np.str_("XX")]}, "illegal", "no card"),
        ({"cards": ["\ud800"]}, "protocol", "surrogate"),
    ],
)
def test_a_bad_reply_forfeits_and_is_explained_once(caplog, reply, reason, words):
    bots = {"faulty": lambda m: reply if m["type"] == "play" else plain(m), "a": plain, "b": plain}
    for game in referee.simulate(bots, games=3, seed=1):
        seat = game["bots"].index("faulty")
        assert [(each["seat"], each["reason"]) for each in game["forfeits"]] == [(seat, reason)]
        assert game["places"][seat] == 3
    (explanation,) = caplog.messages
    assert explanation.startswith(f"faulty forfeited game 1 ({reason})") and words in explanation


def test_an_exception_reaches_the_caller_with_its_message():
    def clumsy(m):
        return m["oops"] if m["type"] == "play" else plain(m)

    with pytest.raises(KeyError, match="oops") as caught:
        referee.simulate([clumsy, plain, plain], games=1)
    assert caught.value.__notes__[0].startswith("The bot clumsy was sent: {'type': 'play'")


def test_bots_are_named_and_samples_fill_the_table_and_functions_keep_their_cores(tmp_path):
    cores = []
    bots = [lambda m: cores.append(os.sched_getaffinity(0)) or plain(m), plain, functools.partial(plain)]
    config = write_config(tmp_path, table_size=5, rules={"max_turns": 4, "decks": 3})
    (game,) = referee.simulate([*bots, "sample:honest"], games=1, config=config, decks=2)
    assert sorted(game["bots"]) == ["counter", "honest", "lambda", "plain", "plain-2"]
    assert (len(game["turns"]), sum(map(len, game["hands"])), game["forfeits"]) == (4, 104, [])
    assert all(each == os.sched_getaffinity(0) for each in cores)


def test_a_program_that_crashes_is_started_again_and_its_log_is_shown(tmp_path, caplog):
    program = write_bot(tmp_path / "brittle.py", 'assert kind != "play", "cannot play"')
    games = referee.simulate([plain, program, plain], games=2, seed=1, sandbox="off")
    assert [[each["reason"] for each in game["forfeits"]] for game in games] == [["crash"]] * 2
    assert "AssertionError: cannot play" in caplog.text


@pytest.mark.parametrize(
    ("bots", "keywords", "words"),
    [
        ([], {}, "there are 0 bots"),
        ([plain] * 11, {}, "1 to 10"),
        ([plain, 3], {}, "a bot is 3"),
        ([Listener, plain], {}, "rather than the class"),
        ([plain, "sample:honst"], {}, "Did you mean 'honest'"),
        ([plain, "no-such-bot"], {}, "no such file"),
        ([plain] * 3, {"seats": 2}, "seats is 2"),
        ([plain] * 2, {"decks": 3}, "two decks"),
        ([plain] * 3, {"games": -1}, "games is -1"),
        ([plain] * 3, {"seed": 1.5}, "seed is 1.5"),
        ([plain] * 3, {"decks": 5}, "from 1 to 4"),
        ([plain] * 3, {"notice": float("nan")}, "from 0 to 1"),
        ([plain] * 3, {"play_on": "yes"}, "true or false"),
        ([plain] * 3, {"max_turn": 5}, "Did you mean 'max_turns'"),
        ([plain] * 3, {"packages": "numpy"}, "a list of names"),
        ([plain] * 3, {"config": "no-such.toml"}, "no-such.toml"),
    ],
)
def test_bad_arguments_are_refused_by_name(bots, keywords, words):
    with pytest.raises(referee.RefereeError, match=re.escape(words)):
        referee.simulate(bots, **keywords)


def test_the_manuals_example_runs():
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/author/python.md").read_text(), re.DOTALL)[1]
    exec(example.replace("games=300", "games=3"), names := {})
    assert len(names["games"]) == 3 and not any(game["forfeits"] for game in names["games"])
