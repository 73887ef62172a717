"""The champion's trainer builds on champion-native's mind, and has its own copy of the rules."""

import ctypes
import random

import numpy as np
import pytest

from referee.rules.cards import RANKS
from referee.rules.variants import Rules
from sample_bots.training import exploits, pool, search, simulator, styles, weights
from tests.commands import need
from tests.in_process import SAMPLES, load_modules, play, sample

pytestmark = pytest.mark.slow

champion, choices = load_modules(SAMPLES / "champion", "main", "choices")


@pytest.fixture(scope="module")
def native():
    need("c++")
    return simulator.library("-O0")


def integers(numbers):
    return (ctypes.c_int * len(numbers))(*numbers)


def counts(cards):
    return integers(champion.count_ranks(cards))


class Twinned(champion.Bot):
    """A champion that tells its C++ twin all that it hears, and notes both descriptions of each decision."""

    def __init__(self, native):
        super().__init__()
        self.native = native
        self.twin = ctypes.c_void_p(native.open_twin())
        self.situation, self.call = (
            np.zeros(native.widths.situation, "f4"),
            np.zeros(native.widths.call, "f4"),
        )
        self.plays = np.zeros((native.widths.options, native.widths.play), "f4")
        self.descriptions = []

    def handle(self, message):
        native, twin = self.native, self.twin
        if message["type"] == "game_start":
            rules, aliases = message["rules"], [ord(alias) - ord("a") for alias in message["players"]]
            settings = rules["decks"], rules["play_on"], not rules["honest_count"], 0, rules["notice"]
            packed = np.array([(len(aliases), *settings)], simulator.RULES)
            seats = message["seat"], message["first"]
            native.twin_start(
                twin, simulator.address(packed), *seats, counts(message["hand"]), integers(aliases)
            )
        for event in message.get("events", []):
            if event["type"] == "played":
                native.twin_see_play(twin, event["player"], RANKS.index(event["rank"]), event["count"])
            elif event["type"] == "called":
                hand = counts(message["hand"]) if "hand" in message else integers(self.memory.hand)
                facts = (event[fact] for fact in ("caller", "taker", "lie", "drew"))
                native.twin_see_call(twin, *facts, counts(event["cards"]), hand)
            else:
                native.twin_see_out(twin, event["player"])
                if event["player"] == self.memory.seat:
                    break
        return super().handle(message)

    def play(self, request):
        rank, rows = RANKS.index(request["rank"]), map(simulator.address, (self.situation, self.plays))
        offered = self.native.twin_describe_plays(self.twin, rank, request["turns_left"], *rows)
        self.memory.begin_turn(self.memory.seat, rank)
        features = choices.Features(self.memory)
        self.note(features.describe(request["turns_left"]), self.situation)
        options = choices.list_options(self.memory.hand, self.memory.table)
        for option, row in zip(options, self.plays[:offered], strict=True):
            self.note(features.describe_play(option), row)
        reply = super().play(request)
        self.native.twin_put_down(self.twin, counts(reply["cards"]))
        return reply

    def calls(self, request):
        rows = map(simulator.address, (self.situation, self.call))
        self.native.twin_describe_call(self.twin, request["last"], request["turns_left"], *rows)
        features = choices.Features(self.memory)
        self.note(features.describe(request["turns_left"]), self.situation)
        self.note(features.describe_call(self.memory.claim, request["last"]), self.call)
        return super().calls(request)

    def note(self, features, row):
        self.descriptions.append((features, dict(zip(features, row.tolist(), strict=True))))


@pytest.mark.parametrize(
    ("seats", "rules"),
    [
        (4, {}),
        (2, {}),
        (3, {"decks": 3}),
        (7, {"play_on": True}),
        (4, {"honest_count": False, "notice": 0.1}),
    ],
    ids=str,
)
def test_the_trainer_sees_the_features_that_the_bot_sees(native, seats, rules):
    bot = Twinned(native)
    rivals = map(sample, ["bluffer", "planner", "skeptic", "counter", "random", "honest"])
    entries = list(zip("abcdefg"[:seats], [bot, *rivals], strict=False))
    for number in range(3):
        random.Random(number).shuffle(entries)
        names, bots = zip(*entries, strict=True)
        play(bots, b"twin %d" % number, Rules(max_turns=60, **rules), list(names))
    native.close_twin(bot.twin)
    assert len(bot.descriptions) > 100
    for in_bot, in_trainer in bot.descriptions:
        assert [name for name in in_bot if abs(in_bot[name] - in_trainer[name]) > 1e-3] == []


def simulate(native, lineup, choose, steps):
    """The totals of a lineup whose learner has `choose(hall, step)` decide for it at 16 tables."""
    hall = simulator.Hall([lineup], tables=16, steps=steps, seed=1, native=native)
    for step in hall.round():
        hall.decisions["choice"][step] = choose(hall, step)
    [totals] = hall.take_results()
    return hall, totals


def test_the_simulator_plays_as_the_referee_does(native):
    """A learner that takes its first option, and calls only where it must, plays much as the planner."""
    seats = [pool.LEARNER, pool.Style(), pool.BLUFFER]
    _, simulated = simulate(native, pool.Lineup("plain", seats), lambda hall, step: 0, steps=700)

    bots, wins, turns = [sample("planner"), sample("honest"), sample("bluffer")], np.zeros(3), []
    for number in range(600):
        order = random.Random(number).sample(range(3), 3)
        game = play([bots[entry] for entry in order], b"simulated %d" % number)
        wins[order[game.places().index(1)]] += 1
        turns.append(len(game.turns))
    assert simulated["games"] > 250
    assert simulated["worth"][:3] / simulated["games"] == pytest.approx(wins / 600, abs=0.1)
    assert simulated["turns"] / simulated["games"] == pytest.approx(np.mean(turns), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_each_seats_decisions_in_the_simulator_lead_to_its_games_worth(native, seed):
    chance = random.Random(seed)
    lineup = pool.draw_lineup(chance, exploits.known_exploits())._replace(max_turns=12, play_on=False)

    def choose(hall, step):
        return [chance.randrange(options or 2) for options in hall.decisions["options"][step]]

    hall, totals = simulate(native, lineup, choose, steps=60)
    decisions = hall.decisions.ravel()
    [rows] = np.nonzero(decisions["next"] >= 0)
    later = decisions["next"][rows]
    assert all(later > rows)
    assert all(later % hall.tables == rows % hall.tables)
    assert all(decisions["network"][later] == decisions["network"][rows])
    assert not any(decisions["ended"][rows])
    assert totals["worth"].sum() == pytest.approx(totals["games"])
    networks = [style.network >= 0 for style in lineup.styles]
    assert 0 < decisions["ended"].sum() <= totals["games"] * sum(networks)
    assert decisions["worth"].sum() == pytest.approx(totals["worth"][: len(networks)][networks].sum())
    assert np.isfinite(hall.situations).all() and np.isfinite(hall.secrets).all()


def test_the_search_beats_a_champion_without_weights_but_not_the_real_one(native, monkeypatch):
    monkeypatch.setattr(simulator, "library", lambda: native)
    shipped = weights.in_thousandths(weights.read(weights.CHAMPION_FOLDER))
    blank, real = (search.Search("2-seats", each, random.Random(1)) for each in (shipped * 0, shipped))
    for hunt in blank, real:
        hunt.untried = [exploits.Exploit("2-seats", styles.PLANNER)]
    assert blank.wins[blank.run(seconds=0)] > 12
    assert real.wins[real.run(seconds=0)] < 4


def test_an_exploit_is_kept_once_and_read_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(exploits, "FILE", tmp_path / "exploits.jsonl")
    exploits.FILE.touch()
    chance = random.Random(1)
    found = [exploits.Exploit("hidden", styles.odd(chance), 12, styles.odd(chance))]
    found += [exploits.Exploit("standard", styles.odd(chance))]
    for exploit in found * 2:
        exploits.keep(exploit)
    assert exploits.known_exploits() == found
