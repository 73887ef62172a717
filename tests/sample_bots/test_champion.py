import itertools
import random
from collections import Counter
from statistics import mean

import pytest

from referee.rules.cards import RANKS
from referee.rules.variants import Rules
from tests.in_process import play, sample
from tests.sample_bots.rivals import Dumper, Unruly


def match(opponents, games, key):
    """Yields each game with the champion's seat, which moves round the table."""
    entries = [("champion", sample("champion")), *((f"rival {n}", bot) for n, bot in enumerate(opponents))]
    for number in range(games):
        seat = number % len(entries)
        names, bots = zip(*entries[-seat:], *entries[:-seat], strict=True)
        yield play(bots, key + b" %d" % number, names=list(names)), seat


class Watched:
    """A champion that lets `inspect(memory, message, reply)` look on after each of its decisions."""

    def __init__(self, inspect):
        self.bot = sample("champion")
        self.inspect = inspect

    def handle(self, message):
        reply = self.bot.handle(message)
        if "id" in message:
            self.inspect(self.bot.memory, message, reply)
        return reply


@pytest.mark.slow
@pytest.mark.parametrize("rival", ["random", "counter", "bluffer", "skeptic", "planner"])
def test_it_wins_most_of_a_short_match_against_three_copies_of_a_sample(rival):
    games = match([sample(rival) for _ in range(3)], 24, b"strength")
    assert sum(game.places()[seat] == 1 for game, seat in games) >= 12


@pytest.mark.slow
@pytest.mark.parametrize("seats", [2, 3, 6, 10])
def test_it_plays_legally_in_every_variant_among_unruly_bots(seats):
    champion = sample("champion")
    variants = itertools.product([1, 4], [False, True], [True, False])
    for number, (decks, play_on, honest_count) in enumerate(variants):
        rules = Rules(decks=decks, play_on=play_on, honest_count=honest_count, max_turns=40)
        rivals = [Unruly(number), Unruly(-number, patience=9), *(sample("bluffer") for _ in range(7))]
        game = play([champion, *rivals[: seats - 1]], b"legal %d" % number, rules)
        assert 0 not in game.forfeited
        assert game.tallies[0].fouls == 0


@pytest.mark.slow
def test_copies_of_it_finish_their_games_and_repeat_them_exactly():
    def games():
        return [game for game, _ in match([sample("champion") for _ in range(3)], 2, b"mirror")]

    first, second = games(), games()
    assert not any(game.stopped for game in first)
    assert [game.turns for game in first] == [game.turns for game in second]


def test_its_play_does_not_depend_on_what_the_aliases_are():
    def turns(names):
        return play(
            [sample(name) for name in ("champion", "planner", "counter")], b"alias", names=names
        ).turns

    assert turns(["champion", "planner", "counter"]) == turns(["x", "random", "y"])


@pytest.mark.parametrize(("seats", "decks"), [(2, 2), (4, 1), (5, 2)])
def test_its_belief_keeps_its_own_hand_exact_and_every_card_in_one_place(seats, decks):
    def inspect(memory, message, reply):
        chances = memory.own.chances
        assert [sum(card) for card in zip(*chances, strict=True)] == pytest.approx([1] * 52 * decks)
        believed = [RANKS[slot // (4 * decks)] for slot, chance in enumerate(chances[0]) if chance]
        assert believed == [card[0] for card in message["hand"]]
        sizes = memory.table.sizes.copy()
        if message["type"] == "challenge":
            sizes[message["player"]] -= message["count"]
        assert sizes == message["hand_sizes"]

    rivals = [sample("skeptic"), Unruly(1), sample("bluffer"), sample("planner")]
    play([Watched(inspect), *rivals[: seats - 1]], b"belief", Rules(decks=decks, max_turns=80))


@pytest.mark.slow
def test_its_chance_of_a_lie_tells_lies_from_true_plays():
    chances, guesses = {True: [], False: []}, {}

    def inspect(memory, message, reply):
        if message["type"] == "challenge":
            guesses[999 - message["turns_left"]] = memory.claim.own.lie

    bots = [Watched(inspect), *map(sample, ["planner", "counter", "bluffer"])]
    for number in range(30):
        guesses.clear()
        game = play(bots, b"read %d" % number)
        for turn, guess in guesses.items():
            chances[any(code // 4 != turn % 13 for code in game.turns[turn].cards)].append(guess)
    assert mean(chances[True]) > 2.4 * mean(chances[False])
    assert sum(chances[True] + chances[False]) == pytest.approx(len(chances[True]), rel=0.25)


@pytest.mark.slow
def test_it_learns_habits_by_alias_as_the_seats_change():
    champion = sample("champion")
    entries = [("me", champion), ("x", sample("bluffer")), ("y", sample("skeptic")), ("z", sample("planner"))]
    for number in range(12):
        random.Random(number).shuffle(entries)
        play([bot for _, bot in entries], b"habits %d" % number, names=[name for name, _ in entries])
    bluffer, skeptic, planner = (champion.habits[alias] for alias in "xyz")
    assert bluffer.padding.value > 2 * planner.padding.value
    assert skeptic.calling.value > 2 * planner.calling.value
    assert planner.foresight.value > skeptic.foresight.value + 0.2


def test_it_never_calls_a_stand_in():
    for number in range(4):
        game = play([sample("champion"), Unruly(0, patience=1), sample("honest")], b"stand-in %d" % number)
        calls = [event for event in game.public.events if getattr(event, "caller", None) == 0]
        assert game.forfeited == {1}
        assert all(call.player != 1 for call in calls)


@pytest.mark.slow
@pytest.mark.parametrize("notice", [0.25, 0])
def test_hiding_most_of_a_hand_seldom_beats_three_of_it(notice):
    champions, rules = (
        [sample("champion") for _ in range(3)],
        Rules(honest_count=False, notice=notice, max_turns=24),
    )
    games = [play([Dumper(), *champions], b"dumper %d" % number, rules) for number in range(8)]
    assert sum(0 in game.out for game in games) <= 2
    assert all(champion.habits["a"].hiding.value > 0.5 for champion in champions)


def after_being_caught_hiding(others):
    """For a champion at a blind table: whether it hid cards, and whether it called each play of a's."""
    hid, calls = [], []

    def inspect(memory, message, reply):
        if message["type"] == "play":
            hid.append(reply.get("count", len(reply["cards"])) < len(reply["cards"]))
        elif memory.table.player == 0:
            calls.append(reply["call"])

    dumper, champion, rules = Dumper(), Watched(inspect), Rules(honest_count=False, notice=0, max_turns=24)
    # It sits last in these games, so it sees how the others answer.
    for number in range(3):
        play([dumper, *others, champion], b"caught %d" % number, rules, names=list("acdb"))
    hid.clear()
    calls.clear()
    for number in range(4):
        play([sample("planner"), champion, *others], b"reformed %d" % number, rules, names=list("abcd"))
    assert len(calls) > 8
    return any(hid), all(calls)


@pytest.mark.slow
def test_at_a_blind_table_it_calls_a_known_hider_for_as_long_as_the_others_do():
    assert after_being_caught_hiding([sample("champion"), sample("champion")]) == (False, True)
    assert after_being_caught_hiding([sample("honest"), sample("honest")]) == (True, False)


def test_it_never_passes_a_noticed_lie_a_disproved_handful_or_a_winning_play():
    met = Counter()

    def inspect(memory, message, reply):
        if message["type"] == "challenge":
            held = sum(card[0] == message["rank"] for card in message["hand"])
            reasons = {
                "noticed": message.get("noticed"),
                "proof": message["count"] > 1 and held + message["count"] > 4,
                "winning": message["last"] and len(memory.table.playing) == 4,
            }
            met.update(reason for reason, holds in reasons.items() if holds)
            assert reply["call"] or not any(reasons.values())

    for number in range(8):
        rules = Rules(honest_count=number % 2 == 0, play_on=True, max_turns=50)
        play([Watched(inspect), sample("honest"), Dumper(), Unruly(number)], b"sure %d" % number, rules)
    assert len(met) == 3
