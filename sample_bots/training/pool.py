"""The opponents and rules that the champion trains against."""

from random import Random
from typing import NamedTuple

# The networks: the one that learns, an earlier version of it, and one from another run.
LEARNING, PAST, RIVAL = range(3)


class Style(NamedTuple):
    """How one seat plays. Most settings are chances. The defaults are the `honest` sample's."""

    # Which network plays the seat, or -1 for the settings below. With `tracks`, it leaves the calls to them.
    network: float = -1
    # Puts down any cards.
    careless: float = 0
    # Lies with the cards that it needs last.
    foresight: float = 0
    # Adds up to `most_padding` false cards to true ones, while the pile is below `padding_pile`.
    padding: float = 0
    most_padding: float = 2
    padding_pile: float = 10
    # As `padding`, with no true card.
    greed: float = 0
    holds_back: float = 0
    calls_last: float = 1
    # Calls what its hand disproves, and with `counts_cards` also what the cards that it has seen do.
    calls_proof: float = 0
    counts_cards: float = 0
    # Up to a pile of `calling_pile`, calls any claim, or one of more cards than the hand's size suggests.
    calls_at_random: float = 0
    calls_doubt: float = 0
    calling_pile: float = 8
    # Calls a player with two cards or fewer left.
    calls_late: float = 0
    # Keeps the champion's belief, and weighs its routes with a lie costing `lie_price`.
    tracks: float = 0
    lie_price: float = 1
    # A tracker calls at this chance of a lie, raised by a big pile and lowered by a player nearly out.
    certainty: float = 0.7
    pile_fear: float = 0
    urgency: float = 0


class Lineup(NamedTuple):
    """`kind` groups lineups in reports. Habits are learnt afresh in each match of `match_games`."""

    kind: str
    styles: list[Style]
    match_games: int = 24
    decks: int = 1
    play_on: bool = False
    hidden_cards: bool = False
    max_turns: int = 1000
    notice: float = 0.25


LEARNER = Style(network=LEARNING)


def scripted(random: Random) -> Style:
    """A truster, bluffer, heavy caller, card counter or planner, or any blend of them."""

    def sometimes(chance: float, low: float = 0.0, high: float = 1.0) -> float:
        return random.uniform(low, high) if random.random() < chance else 0

    if random.random() < 0.07:
        calls_last = random.random() < 0.3
        return Style(
            careless=1, calls_last=calls_last, calls_at_random=0.3 * random.random(), calling_pile=999
        )
    padding = sometimes(0.3, 0.1)
    proof = random.random() < 0.85
    skeptical = random.random() < 0.25
    return Style(
        foresight=random.choices([0, 1, random.random()], [0.45, 0.5, 0.05])[0],
        padding=padding,
        most_padding=random.choice([1, 2, 2, 3, 5]),
        padding_pile=random.choice([4, 10, 10, 999]),
        greed=padding * random.random(),
        holds_back=sometimes(0.08, 0, 0.5),
        calls_proof=proof,
        counts_cards=proof and random.random() < 0.35,
        calls_at_random=skeptical * random.random() ** 2 * 0.6,
        calls_doubt=skeptical * sometimes(0.6, 0.2),
        calling_pile=random.choice([4, 8, 8, 16, 999]),
        calls_late=sometimes(0.12, 0.2),
    )


def tracker(random: Random) -> Style:
    return Style(
        tracks=1,
        foresight=1,
        calls_proof=1,
        lie_price=random.choice([0.5, 1, 2, 5]),
        certainty=random.uniform(0.35, 0.95),
        pile_fear=random.uniform(0, 0.4),
        urgency=random.uniform(0, 0.8),
    )


def network(random: Random) -> Style:
    [number] = random.choices([LEARNING, PAST, RIVAL], [3, 2, 5])
    calls_by_rule = number != LEARNING and random.random() < 0.3
    return (tracker(random) if calls_by_rule else Style())._replace(network=number)


# By kind of table: how common it is, and how often each opponent is scripted, a tracker or a network.
TABLES = {
    "scripted": (0.5, [1, 0, 0]),
    "mixed": (0.3, [2, 1, 1]),
    "strong": (0.2, [0, 1, 3]),
}


def draw_lineup(random: Random) -> Lineup:
    [kind] = random.choices(list(TABLES), [share for share, _ in TABLES.values()])
    [seats] = random.choices(range(2, 11), [2, 9, 70, 6, 6, 1.5, 1.5, 1, 2])
    makers = random.choices([scripted, tracker, network], TABLES[kind][1], k=seats - 1)
    opponents = [make(random) for make in makers]
    if random.random() < 0.15:
        opponents = opponents[:1] * (seats - 1)
    return Lineup(
        kind,
        [LEARNER, *opponents],
        match_games=random.choice([6, 24, 24, 24, 100]),
        decks=2 if seats == 2 else random.choices([1, 2, 3, 4], [96, 3, 0.5, 0.5])[0],
        play_on=random.random() < 0.04,
        hidden_cards=random.random() < 0.05,
        max_turns=random.randint(20, 120) if random.random() < 0.03 else 1000,
        notice=random.choice([0.1, 0.25, 0.25, 0.5]),
    )
