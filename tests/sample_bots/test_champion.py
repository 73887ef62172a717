import itertools
import random
from statistics import mean

import pytest

from referee.protocol.faults import BotFault
from referee.rules.cards import RANKS
from referee.rules.variants import Rules
from tests.in_process import play, sample


def match(opponents, games, key):
    """Yields each game with the champion's seat, which moves round the table."""
    entries = [("champion", sample("champion")), *((f"rival {n}", bot) for n, bot in enumerate(opponents))]
    for number in range(games):
        seat = number % len(entries)
        names, bots = zip(*entries[-seat:], *entries[:-seat], strict=True)
        yield play(bots, key + b" %d" % number, names=list(names)), seat


class Watched:
    """A champion that lets `inspect(memory, message)` look on after each of its decisions."""

    def __init__(self, inspect):
        self.bot = sample("champion")
        self.inspect = inspect

    def handle(self, message):
        reply = self.bot.handle(message)
        if "id" in message:
            self.inspect(self.bot.memory, message)
        return reply


class Unruly:
    """Fouls, hides cards and dumps handfuls at random, and crashes after `patience` requests."""

    def __init__(self, seed, patience=None):
        self.random = random.Random(seed)
        self.patience = patience
        self.requests = 0

    def handle(self, message):
        if "id" not in message:
            return None
        self.requests += 1
        if self.requests == self.patience:
            raise BotFault("crash", "gave up", "")
        if message["type"] == "challenge":
            return {"id": message["id"], "call": message["last"] or self.random.random() < 0.2}
        hand = message["hand"]
        cards = self.random.sample(hand, min(len(hand), self.random.choice([1, 1, 2, 3, 30])))
        count = self.random.choice([len(cards), len(cards), 1, 0])
        return {"id": message["id"], "cards": cards, "count": count}


@pytest.mark.parametrize("rival", ["random", "counter", "bluffer", "skeptic", "planner"])
def test_it_wins_most_of_a_short_match_against_three_copies_of_a_sample(rival):
    games = match([sample(rival) for _ in range(3)], 24, b"strength")
    assert sum(game.places()[seat] == 1 for game, seat in games) >= 12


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
    def inspect(memory, message):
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


def test_its_chance_of_a_lie_tells_lies_from_true_plays():
    chances = {True: [], False: []}
    for number in range(30):
        guesses = {}

        def inspect(memory, message, guesses=guesses):
            if message["type"] == "challenge":
                guesses[999 - message["turns_left"]] = memory.claim.own.lie

        game = play([Watched(inspect), *map(sample, ["planner", "counter", "bluffer"])], b"read %d" % number)
        for turn, guess in guesses.items():
            chances[any(code // 4 != turn % 13 for code in game.turns[turn].cards)].append(guess)
    assert mean(chances[True]) > 2 * mean(chances[False])
    assert sum(chances[True] + chances[False]) == pytest.approx(len(chances[True]), rel=0.25)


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
