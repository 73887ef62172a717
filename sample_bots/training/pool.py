"""The opponents and rules that the champion trains against."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from sample_bots.training.exploits import VARIANTS, Exploit
from sample_bots.training.styles import (
    LEARNING,
    PAST,
    PLANNER,
    RIVAL,
    Style,
    odd,
    scripted,
    tracker,
    with_trait,
)

# A match with the referee's default settings.
MATCH_GAMES = 24


class Lineup(NamedTuple):
    """`kind` groups lineups in reports. Habits are learnt afresh in each match of `match_games`."""

    kind: str
    styles: list[Style]
    match_games: int = MATCH_GAMES
    decks: int = 1
    play_on: bool = False
    hidden_cards: bool = False
    max_turns: int = 1000
    notice: float = 0.25
    # If set, the last seat goes back and forth between its style and the other, after so many games of each.
    switch_games: int = 0
    other_style: Style = Style()


LEARNER = Style(network=LEARNING)


def network(random: Random) -> Style:
    [number] = random.choices([LEARNING, PAST, RIVAL], [3, 2, 5])
    calls_by_rule = number != LEARNING and random.random() < 0.3
    return (tracker(random) if calls_by_rule else Style())._replace(network=number)


# By kind of table: how common it is, and how often each opponent is scripted, odd, a tracker or a network.
TABLES = {
    "scripted": (0.62, [9, 1, 0, 0]),
    "mixed": (0.25, [3, 1, 2, 2]),
    "strong": (0.13, [0, 0, 1, 3]),
}
# Before those, some tables go to one odd script among learners, and some to plain scripts alone.
ODD_SHARE, PLAIN_SHARE = 0.22, 0.36
KINDS = "odd", "plain", *TABLES
COUNTER, BLUFFER = Style(calls_proof=1, counts_cards=1), Style(calls_proof=1, padding=0.75, greed=0.375)
SKEPTIC = Style(calls_proof=1, calls_doubt=0.5, calls_at_random=0.2)


def exploit_lineup(exploit: Exploit, champion: Style) -> Lineup:
    seats, rules = VARIANTS[exploit.variant]
    styles = [champion] * (seats - 1) + [exploit.style]
    return Lineup("odd", styles, switch_games=exploit.switch_games, other_style=exploit.other_style, **rules)


def odd_lineup(random: Random, exploits: Sequence[Exploit]) -> Lineup:
    """Learners against one script: an exploit that the search has found, a variation of one, or a new one."""
    # Variants with long games would otherwise take most of the time.
    shares = [1 / seats**2.5 / rules.get("decks", 1) ** 0.5 for seats, rules in VARIANTS.values()]
    [variant] = random.choices(list(VARIANTS), shares)
    found = [exploit for exploit in exploits if exploit.variant == variant or random.random() < 0.05]
    exploit = random.choice(found) if found and random.random() < 0.7 else Exploit(variant, odd(random))
    while random.random() < 0.5:
        exploit = exploit._replace(style=with_trait(exploit.style, random))
    return exploit_lineup(exploit._replace(variant=variant), LEARNER)


def plain_lineup(random: Random) -> Lineup:
    """Play like the samples', which is what most entries begin with, in a long match."""
    [seats] = random.choices([3, 4, 6, 10], [22, 62, 11, 5])
    opponents = random.choices([PLANNER, COUNTER, BLUFFER, SKEPTIC, Style()], [10, 6, 3, 1, 1], k=seats - 1)
    if random.random() < 0.55:
        return Lineup("plain", [LEARNER, *opponents[:1] * (seats - 1)], match_games=100)
    variant = random.choice(
        [{}, {"play_on": True}, {"play_on": True}, {"hidden_cards": True}, {"hidden_cards": True}]
    )
    return Lineup("plain", [LEARNER, *opponents], 100, decks=1 + (random.random() < 0.1), **variant)


def draw_lineup(random: Random, exploits: Sequence[Exploit]) -> Lineup:
    if (drawn := random.random()) < ODD_SHARE:
        return odd_lineup(random, exploits)
    if drawn < ODD_SHARE + PLAIN_SHARE:
        return plain_lineup(random)
    [kind] = random.choices(list(TABLES), [share for share, _ in TABLES.values()])
    [seats] = random.choices(range(2, 11), [5, 10, 65, 5, 7, 1.5, 1.5, 1, 4])
    makers = random.choices([scripted, odd, tracker, network], TABLES[kind][1], k=seats - 1)
    opponents = [make(random) for make in makers]
    if random.random() < 0.25:
        opponents = opponents[:1] * (seats - 1)
    return Lineup(
        kind,
        [LEARNER, *opponents],
        match_games=random.choice([6, 24, 24, 24, 100]),
        decks=2 if seats == 2 else random.choices([1, 2, 3, 4], [96, 3, 0.5, 0.5])[0],
        play_on=random.random() < 0.04,
        hidden_cards=random.random() < 0.12,
        max_turns=random.randint(20, 120) if random.random() < 0.03 else 1000,
        notice=random.choice([0.03, 0.1, 0.25, 0.25, 0.25, 0.5, 1]),
    )
