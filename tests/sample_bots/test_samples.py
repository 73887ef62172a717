import ast
import itertools
import json
import subprocess
import sys

import pytest

from referee.rules.events import Called, Out
from referee.rules.variants import Rules
from tests.in_process import SAMPLES, play, sample

SIMPLE = ["random", "honest", "counter", "bluffer", "skeptic", "planner"]
EVERY_SAMPLE = [*SIMPLE, "champion"]
VARIANTS = [
    Rules(decks=decks, play_on=play_on, honest_count=honest_count, max_turns=150)
    for decks, play_on, honest_count in itertools.product([1, 3], [False, True], [True, False])
]
HAND = ["AC", "2C", "2D", "2H", "6S", "7D", "TH"]


def game_start(hand=HAND, seed=1):
    return {
        "type": "game_start", "seat": 0, "players": list("abcd"), "first": 0, "hand": hand,
        "hand_sizes": [len(hand), 15, 15, 22 - len(hand)], "seed": seed,
        "rules": {
            "decks": 1, "max_turns": 1000, "play_on": False, "honest_count": True, "notice": 0.25,
            "draw_pile": False,
        },
    }  # fmt: skip


def request(kind, rank, hand=HAND, **fields):
    return {
        "type": kind, "id": 1, "seat": 0, "rank": rank, "hand": hand, "hand_sizes": [len(hand), 15, 15, 15],
        "pile": 0, "turns_left": 900, "time_ms": 3000, "events": [], **fields,
    }  # fmt: skip


def played(player, rank, count):
    return {"type": "played", "player": player, "rank": rank, "count": count}


def called(player, caller, cards, lie):
    taker = player if lie else caller
    return {
        "type": "called", "player": player, "caller": caller, "cards": cards, "lie": lie, "taker": taker,
        "taken": len(cards), "drew": False,
    }  # fmt: skip


def challenge(rank, count, last=False, earlier=(), **fields):
    events = [*earlier, played(1, rank, count)]
    return request("challenge", rank, player=1, count=count, last=last, pile=count, events=events, **fields)


def started(name, seed=1):
    bot = sample(name)
    bot.handle(game_start(seed=seed))
    return bot


class Fouler:
    """Plays as the bluffer does, but announces a wrong rank on every fifth play."""

    def __init__(self):
        self.bluffer = sample("bluffer")
        self.plays = itertools.count(1)

    def handle(self, message):
        reply = self.bluffer.handle(message)
        if message["type"] == "play" and next(self.plays) % 5 == 0:
            reply["rank"] = "?"
        return reply


def test_every_sample_is_tested():
    assert sorted(path.parent.name for path in SAMPLES.glob("*/main.py")) == sorted(EVERY_SAMPLE)


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_a_sample_says_how_it_plays_and_needs_only_the_standard_library(name):
    files = list((SAMPLES / name).glob("*.py"))
    assert ast.get_docstring(ast.parse((SAMPLES / name / "main.py").read_text())).split("\n")[0].endswith(".")
    imported = set()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {module.split(".")[0] for module in imported} <= sys.stdlib_module_names | {f.stem for f in files}


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_a_sample_answers_over_pipes_and_ignores_what_it_does_not_know(name, tmp_path):
    command = [sys.executable, "-B", "-E", SAMPLES / name / "main.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(*messages):
            process.stdin.write("".join(json.dumps({**m, "mood": 1}) + "\n" for m in messages).encode())
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        assert ask({"type": "hello", "id": 0, "protocol": 1}) == {"id": 0}
        reply = ask(game_start(), {"type": "gossip"}, request("play", "A", events=[{"type": "sneeze"}]))
        assert reply["id"] == 1
        assert reply["cards"]
        assert set(reply["cards"]) <= set(HAND)
        assert ask({"type": "riddle", "id": 2}) == {"id": 2}
        process.stdin.close()
        assert process.stdout.read() == b""
    assert process.returncode == 0


@pytest.mark.parametrize("seats", range(2, 11))
def test_no_sample_fouls_or_forfeits_in_any_variant(seats):
    names = itertools.cycle(SIMPLE)
    for number, rules in enumerate(VARIANTS):
        game = play([sample(next(names)) for _ in range(seats)], b"legal %d" % number, rules)
        assert not game.forfeits
        assert not any(tally.fouls for tally in game.tallies)


@pytest.mark.parametrize("name", SIMPLE)
def test_the_seed_fixes_a_samples_play(name):
    def turns(salt):
        return play([sample(name) for _ in range(6)], b"seeded", salt=salt).turns

    assert turns("one") == turns("one") != turns("two")


@pytest.mark.parametrize("name", SIMPLE)
@pytest.mark.parametrize("seats", [3, 4])
def test_copies_of_a_sample_finish_their_games(name, seats):
    for number in range(4):
        assert not play([sample(name) for _ in range(seats)], b"ends %d" % number).stopped


@pytest.mark.parametrize("name", [name for name in EVERY_SAMPLE if name != "random"])
def test_a_last_play_is_called(name):
    assert started(name).handle(challenge("K", 1, last=True))["call"] is True


def test_the_samples_differ_in_style():
    totals = {}
    for number in range(30):
        game = play([sample(name) for name in SIMPLE], b"style %d" % number)
        for name, tally in zip(SIMPLE, game.tallies, strict=True):
            totals[name] = totals[name] + tally if name in totals else tally
    for name in "honest", "counter", "skeptic", "planner":
        assert totals[name].chosen_lies == 0 < totals[name].lies
    assert totals["bluffer"].chosen_lies > totals["bluffer"].plays / 5
    assert totals["random"].lies > totals["random"].plays * 0.9
    call_rates = {name: tally.calls / tally.asked for name, tally in totals.items()}
    assert call_rates["honest"] < call_rates["counter"] < call_rates["skeptic"] == max(call_rates.values())


def test_planner_lies_with_the_card_that_it_needs_last():
    # At four seats, after a three come 7 J 2 6 T A.
    assert started("planner").handle(request("play", "3"))["cards"] == ["AC"]


def test_planner_replans_when_a_seat_goes_out():
    # At three seats, after a three come 6 9 Q 2 5 8 J A 4 7 T.
    reply = started("planner").handle(request("play", "3", events=[{"type": "out", "player": 2}]))
    assert reply["cards"] == ["TH"]


def test_counter_proves_a_lie_from_its_hand():
    assert started("counter").handle(challenge("2", 2))["call"]
    assert not started("counter").handle(challenge("2", 1))["call"]


def test_counter_proves_a_lie_from_its_cards_on_the_pile():
    bot = started("counter")
    bot.handle(request("play", "2"))
    hand = [card for card in HAND if card[0] != "2"]
    assert bot.handle(challenge("2", 2, earlier=[played(0, "2", 3)], hand=hand))["call"]


def test_counter_proves_a_lie_from_cards_that_another_seat_picked_up():
    kings_to_seat_3 = [played(2, "K", 3), called(2, 3, ["KC", "KD", "KH"], lie=False)]
    assert started("counter").handle(challenge("K", 2, earlier=kings_to_seat_3))["call"]

    pile_to_seat_1 = [played(3, "A", 1), played(1, "3", 1), called(1, 2, ["9C"], lie=True)]
    assert not started("counter").handle(challenge("K", 2, earlier=kings_to_seat_3 + pile_to_seat_1))["call"]


@pytest.mark.parametrize("seats", [2, 3, 5])
def test_counter_is_never_wrong_except_on_a_last_play(seats):
    proofs = 0
    for number, rules in enumerate(VARIANTS * 5):
        rivals = [Fouler(), sample("skeptic"), sample("random"), sample("bluffer")]
        bots = [sample("counter"), *(rivals * 2)[number % 4 :][: seats - 1]]
        events = play(bots, b"sound %d" % number, rules).public.events
        for event, following in itertools.pairwise([*events, None]):
            if isinstance(event, Called) and event.caller == 0:
                assert event.lie or following == Out(event.player)
                proofs += event.lie
    assert proofs >= 5
