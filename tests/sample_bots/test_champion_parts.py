import itertools
import math
import random
from collections import Counter

import pytest

from tests.in_process import SAMPLES, load_modules

belief, choices, habits, memory, network, plans, table, whereabouts = load_modules(
    SAMPLES / "champion", "belief", "choices", "habits", "memory", "network", "plans", "table", "whereabouts"
)
KING = 12


def four_seats():
    rules = {"decks": 1, "play_on": False, "honest_count": True, "notice": 0, "draw_pile": False}
    return table.Table({"players": "abcd", "first": 0, "hand_sizes": [13] * 4, "rules": rules})


@pytest.mark.parametrize("slots", [4, 8, 12])
def test_the_chance_of_each_count_agrees_with_enumeration(slots):
    chance = random.Random(slots)
    chances = [0.0] * (slots > 8) * 4
    chances += [
        chance.choice([0.0, 1.0, chance.random(), chance.random()]) for _ in range(slots - len(chances))
    ]
    exactly = [0.0] * (slots + 1)
    for present in itertools.product([False, True], repeat=slots):
        exactly[sum(present)] += math.prod(
            p if here else 1 - p for p, here in zip(chances, present, strict=True)
        )
    assert whereabouts.count_chances(chances) == pytest.approx(exactly)


def test_gathering_evidence_keeps_each_places_expected_cards():
    cards = whereabouts.Whereabouts(4, [13, 13, 13, 13, 0, 0], None, [])
    cards.chances[1][48], cards.chances[2][48] = 0.45, 0.05
    exactly = cards.weigh(1, KING, [0, 0, 1, 0, 0])
    before = [cards.expected(place)[KING] for place in range(4)]
    slots = cards.gather(1, KING, exactly, 2)
    assert [cards.chances[1][slot] for slot in slots] == pytest.approx([1, 1])
    assert [cards.expected(place)[KING] for place in range(4)] == pytest.approx(before)


def test_of_two_trusted_players_who_claim_four_of_three_kings_either_may_be_the_liar():
    trusted = habits.Habits()
    for _ in range(30):
        trusted.note_play(1, forced=1, padded=0, held_back=0)
        trusted.note_play(2, forced=0, padded=0, held_back=0)
    seats = four_seats()
    mind = belief.Belief(seats, 0, [1] * 13)
    seats.player, seats.rank = 2, KING
    assert mind.read(2, trusted).lie < 0.05

    seats.player = 1
    mind.let_pass(2, trusted)
    seats.player = 2
    assert mind.read(2, trusted).lie == pytest.approx(0.5, abs=0.1)


def test_a_route_puts_its_padding_on_the_safest_turn():
    # The last card is needed too late, so it goes as a second card on one of the first two turns.
    held = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]
    escapes = [[1, 1, pair, 0.1, 0.1, 0] for pair in (0.6, 0.9, *[0.99] * 11)]
    assert plans.routes(held, escapes)[-1] == plans.Route(turns=3, gaps=0, excess=1, escape=0.9)


def test_a_route_fills_a_gap_with_a_late_card():
    held = [0, 2, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert plans.routes(held, [[1, 0.7, 0.5, 0.3, 0.1, 0]] * 13) == [plans.Route(2, 1, 0, 0.7)]


def test_a_packed_layer_agrees_with_plain_multiplication():
    chance = random.Random(1)
    weights = [[round(chance.uniform(-4, 4), 3) for _ in range(9)] for _ in range(50)]
    inputs = [round(chance.choice([0, chance.uniform(-20, 20)]), 3) for _ in weights]
    biases = [chance.random() for _ in range(9)]
    plain = [
        bias + sum(row[unit] * value for row, value in zip(weights, inputs, strict=True))
        for unit, bias in enumerate(biases)
    ]
    assert network.Layer(weights).added_to(biases, inputs) == pytest.approx(plain)


def test_chance_settles_close_choices_and_never_makes_a_clearly_worse_one():
    luck = choices.Luck(0)
    made = Counter(luck.choose([1.9, 3, -50, 2.5, 1.5]) for _ in range(5000))
    assert made.keys() == {1, 3}
    assert made[1] / made[3] == pytest.approx(math.e, rel=0.1)


def test_features_stay_in_range_after_play_unlike_any_in_training():
    rules = {"decks": 4, "play_on": False, "honest_count": False, "notice": 0, "draw_pile": False}
    hand = [rank + "S" for rank in table.RANKS] * 4
    start = {"seat": 0, "first": 0, "players": "abcd", "hand": hand, "hand_sizes": [], "rules": rules}
    mind = memory.Memory(start, [habits.Habits() for _ in range(4)])
    for _ in range(5):
        mind.habits[1].note_hidden(50)
    mind.put_down([4] * 12 + [0])
    plays = [{"type": "played", "player": seat, "rank": "A2"[seat], "count": 1} for seat in (0, 1)]
    mind.watch(plays, mind.hand)
    features = choices.Features(mind)
    situation, call = features.describe(900), features.describe_call(mind.claim, False)
    assert situation["pile_known"] <= 1
    assert max(map(abs, (situation | call).values())) == 2
