"""How the simulator's seats play, and ways to draw such styles at random."""

from random import Random
from typing import NamedTuple

# The networks: the one that learns, an earlier version of it, one from another run, and a finished bot.
LEARNING, PAST, RIVAL, CHAMPION = range(4)
ANY = 999


class Style(NamedTuple):
    """How one seat plays. Most settings are chances. The defaults are the `honest` sample's."""

    # Which network plays the seat, or -1 for the settings below. With `tracks`, it leaves the calls to them.
    network: float = -1
    # Puts down any cards.
    careless: float = 0
    # Lies with the cards that it needs last. Else with any, or with its commonest (1) or rarest (-1) rank.
    foresight: float = 0
    spares: float = 0
    # Adds up to `most_padding` false cards to true ones, while the pile is below `padding_pile`.
    padding: float = 0
    most_padding: float = 2
    padding_pile: float = 10
    # As `padding`, with no true card.
    greed: float = 0
    # If set, padding makes the play up to this many cards.
    fills_to: float = 0
    # Sheds all but the `dump_keeps` ranks that it needs soonest, if that takes at most `most_dumped` false
    # cards. With 0 it keeps an unbroken run of them, and with -1 nothing.
    dumping: float = 0
    dump_keeps: float = 1
    most_dumped: float = ANY
    # The sizes of hand with which it pads and dumps, and the least pile, since few dare to call on a big one.
    cheats_from: float = 0
    cheats_to: float = ANY
    cheats_on_pile: float = 0
    # Where the rules allow, announces only its true cards, or else `most_claimed`.
    hides: float = 1
    most_claimed: float = 1
    # Keeps one true card, or all but one.
    holds_back: float = 0
    dribbles: float = 0
    # Announces a wrong count in place of a forced lie, and so takes a pile of up to `calling_pile`.
    fouls: float = 0
    calls_last: float = 1
    # Calls what its hand disproves, and with `counts_cards` also what the cards that it has seen do.
    calls_proof: float = 0
    counts_cards: float = 0
    # Up to a pile of `calling_pile`, calls any claim, or one of more cards than the hand's size suggests.
    calls_at_random: float = 0
    calls_doubt: float = 0
    calling_pile: float = 8
    # Calls a player with at most `late_cards` left.
    calls_late: float = 0
    late_cards: float = 2
    # Up to `calling_pile`, calls the rival with the fewest cards, claims of at least so many cards, claims of
    # one card, a player who has been caught in this game, and the seat before its own.
    calls_leader: float = 0
    calls_count: float = 0
    calls_single: float = 0
    calls_caught: float = 0
    calls_neighbour: float = 0
    # If set, calls on any pile of at least this size.
    calls_big_pile: float = 0
    # Up to `calling_pile`, calls for the cards: until it holds so many ranks, or those of so many turns.
    hoards: float = 0
    fills_gaps: float = 0
    # Keeps the champion's belief, and weighs its routes with a lie costing `lie_price`.
    tracks: float = 0
    lie_price: float = 1
    # A tracker calls at this chance of a lie, raised by a big pile and lowered by a player nearly out.
    certainty: float = 0.7
    pile_fear: float = 0
    urgency: float = 0


# Traits, each of which would take a line or two in a bot: the values to try for each setting.
CHANCES = 0.15, 0.5, 1, 1
PILES = 2, 4, 8, 16, ANY, ANY
TRAITS: list[dict[str, tuple[float, ...]]] = [
    {"careless": (0.1, 0.5, 1)},
    {"foresight": (0, 1), "spares": (-1, 0, 1)},
    {"padding": CHANCES, "most_padding": (1, 1, 2, 3, 5), "padding_pile": PILES},
    {"greed": CHANCES, "most_padding": (1, 2, 3, 5), "padding_pile": PILES},
    {"padding": CHANCES, "greed": (0, 1), "fills_to": (2, 3, 4, 4, 6, 8, 12, 16), "padding_pile": PILES},
    {"dumping": CHANCES, "dump_keeps": (-1, 0, 1, 1, 2, 4), "padding_pile": PILES},
    {"dumping": (1,), "dump_keeps": (0, 0, 1, 2, 3), "most_dumped": (1, 2, 3, 4, 7), "padding_pile": PILES},
    {"cheats_to": (3, 5, 8, 12, ANY)},
    {"cheats_from": (0, 5, 8, 14)},
    {"cheats_on_pile": (0, 4, 8, 16), "padding_pile": (ANY,), "padding": (0, 1), "most_padding": (1, 2, 3)},
    {"hides": (0, 0.5, 1), "most_claimed": (1, 2, 3, 4, 8)},
    {"holds_back": CHANCES},
    {"dribbles": CHANCES},
    {"fouls": CHANCES, "calling_pile": PILES},
    {"calls_last": (0, 1), "calls_proof": (0, 0, 1), "counts_cards": (0,)},
    {"calls_proof": (1,), "counts_cards": (1,)},
    {"calls_at_random": CHANCES, "calling_pile": PILES},
    {"calls_doubt": CHANCES, "calling_pile": PILES},
    {"calls_late": CHANCES, "late_cards": (1, 2, 3, 5, 8)},
    {"calls_leader": CHANCES, "calling_pile": PILES},
    {"calls_count": (2, 3, 4, 6), "calling_pile": PILES},
    {"calls_single": CHANCES, "calling_pile": PILES},
    {"calls_caught": CHANCES, "calling_pile": PILES},
    {"calls_neighbour": CHANCES, "calling_pile": PILES},
    {"calls_big_pile": (6, 12, 20, 30)},
    {"hoards": (3, 6, 10, 13), "calling_pile": PILES},
    {"fills_gaps": (1, 2, 4, 13), "calling_pile": PILES},
]
PLANNER = Style(foresight=1, calls_proof=1)


def with_trait(style: Style, random: Random) -> Style:
    return style._replace(**{name: random.choice(values) for name, values in random.choice(TRAITS).items()})


def odd(random: Random) -> Style:
    """A planner with a few traits."""
    style = PLANNER
    for _ in range(random.randint(1, 5)):
        style = with_trait(style, random)
    return style


def settings(style: Style) -> dict[str, float]:
    """Those that are not the defaults."""
    return {name: value for name, value in style._asdict().items() if value != Style._field_defaults[name]}


def scripted(random: Random) -> Style:
    """A truster, bluffer, heavy caller, card counter or planner, or any blend of them."""

    def sometimes(chance: float, low: float = 0.0, high: float = 1.0) -> float:
        return random.uniform(low, high) if random.random() < chance else 0

    if random.random() < 0.07:
        calls_last = random.random() < 0.3
        return Style(
            careless=1, calls_last=calls_last, calls_at_random=0.3 * random.random(), calling_pile=ANY
        )
    padding = sometimes(0.3, 0.1)
    proof = random.random() < 0.85
    skeptical = random.random() < 0.25
    return Style(
        foresight=random.choices([0, 1, random.random()], [0.45, 0.5, 0.05])[0],
        padding=padding,
        most_padding=random.choice([1, 2, 2, 3, 5]),
        padding_pile=random.choice([4, 10, 10, ANY]),
        greed=padding * random.random(),
        holds_back=sometimes(0.08, 0, 0.5),
        calls_proof=proof,
        counts_cards=proof and random.random() < 0.35,
        calls_at_random=skeptical * random.random() ** 2 * 0.6,
        calls_doubt=skeptical * sometimes(0.6, 0.2),
        calling_pile=random.choice([4, 8, 8, 16, ANY]),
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
