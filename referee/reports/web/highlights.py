"""Find the moments of a game that are worth watching."""

from collections.abc import Iterator

import msgspec

from referee.protocol.replay import Replay, Step
from referee.reports.story import claim
from referee.rules.cards import Card
from referee.rules.events import Forfeited
from referee.text import counted

TITLES = {
    "bluff": "Best bluff",
    "best-call": "Best call",
    "worst-call": "Worst call",
    "comeback": "Biggest comeback",
    "foul": "Costliest foul",
}


class Moment(msgspec.Struct):
    """A `Moment` is a turn worth watching. Of two of a kind, the one with the higher `score` is shown."""

    kind: str
    seat: int
    score: tuple[int, ...]
    # Counted from 1; 0 is the deal.
    turn: int
    # Follows the bot's name.
    story: str
    cards: list[Card] = []
    # The part of the turn to open at, as the viewer's address names it, if that is not the play.
    step: str = ""

    @property
    def title(self) -> str:
        return TITLES[self.kind]


def best_moments(replay: Replay) -> Iterator[Moment]:
    """Yield each seat's best moment of each kind. A stand-in's moves do not count."""
    best: dict[tuple[str, int], tuple[tuple[int, ...], int]] = {}
    for turn, step in enumerate(replay.steps, start=1):
        if found := _scored(step):
            kind, seat, score = found
            if (kind, seat) not in best or score > best[kind, seat][0]:
                best[kind, seat] = score, turn
    for (kind, seat), (score, turn) in best.items():
        step = replay.steps[turn - 1]
        yield Moment(
            kind, seat, score, turn, _story(kind, step), step.cards, "call" if "call" in kind else ""
        )
    yield from _comeback(replay)


def _scored(step: Step) -> tuple[str, int, tuple[int, ...]] | None:
    if step.foul:
        return "foul", step.player, (len(step.taken),)
    if step.caller is not None:
        return "best-call" if step.lie else "worst-call", step.caller, (len(step.taken),)
    if step.lie and not step.stand_in:
        false_cards = max(sum(card[0] != step.rank for card in step.cards), len(step.cards) - step.count)
        return "bluff", step.player, (not step.hands[step.player], false_cards, step.pile)
    return None


def _story(kind: str, step: Step) -> str:
    cost = counted(len(step.taken), "card")
    if kind == "foul":
        return f"announced the wrong {step.foul}, which cost it {cost}."
    claimed = claim(step.count, step.rank)
    if kind == "best-call":
        return f"saw through a claim of {claimed}, which cost the liar {cost}."
    if kind == "worst-call":
        return f"doubted a true claim of {claimed} and picked up {cost}."
    if not step.hands[step.player]:
        return f"got rid of its last cards by claiming {claimed}, and nobody called."
    return f"claimed {claimed} with {counted(step.pile, 'card')} at stake, and nobody called."


def _comeback(replay: Replay) -> Iterator[Moment]:
    """Yield the moment when the winner was furthest behind, if it went on to get rid of its cards."""
    if not replay.steps or 1 not in replay.places:
        return
    winner = replay.places.index(1)
    if replay.steps[-1].hands[winner]:
        return
    # A stand-in cannot win, so it is no leader.
    can_win, gaps = set(range(len(replay.places))), []
    for step in replay.steps:
        can_win -= {event.player for event in step.events if isinstance(event, Forfeited)}
        gaps.append(len(step.hands[winner]) - min(len(step.hands[seat]) for seat in can_win))
    if (gap := max(gaps)) > 0:
        turn = gaps.index(gap) + 1
        step = replay.steps[turn - 1]
        story = f"held {counted(len(step.hands[winner]), 'card')}, {gap} more than the leader, and won."
        yield Moment("comeback", winner, (gap,), turn, story, step="" if step.caller is None else "reveal")
