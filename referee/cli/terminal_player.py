"""Seat the person at the terminal. They are told what a bot would be told, and have no clock."""

import itertools
from collections.abc import Callable

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.protocol.messages import (
    Challenge,
    ChallengeReply,
    GameEnd,
    GameStart,
    Notice,
    Play,
    PlayReply,
    Reply,
)
from referee.reports.story import claim, describe_event, describe_places, plural_rank
from referee.rules.cards import CARD_SPELLINGS, RANK_SPELLINGS, Card
from referee.rules.events import Event
from referee.text import counted, printable, shorten

_HELP = """\
On your turn, type cards, such as 7h 10s, or just ranks, such as 7 7 k. They are announced as the required
rank, true or not. Call a lie and the liar takes the pile; call the truth and you do. The first with no
cards wins. Type help to see this again, or quit to leave."""
_HIDING_HELP = "To hide cards underneath, end with the number to announce: 7 7 k as 2"


class Left(Exception):
    """`Left` is raised when the person quits, or their input ends."""


class _Typo(Exception):
    pass


class TerminalPlayer:
    next_id = 0
    time_ms = 0

    def __init__(self, names: list[str], while_waiting: Callable[[], None]) -> None:
        self._names = names
        self._while_waiting = while_waiting
        self._seat = 0
        self._may_hide = False
        self._typed = b""

    def tell(self, message: Notice) -> None:
        if isinstance(message, GameStart):
            self._seat, self._may_hide = message.seat, not message.rules.honest_count
            print(
                f"You are Human. In turn order: {', '.join(self._names)}. {self._names[message.first]} opens."
            )
            self._help()
        elif isinstance(message, GameEnd):
            self._show_events(message.events)
            print(f"\nGame over. Places: {describe_places(message.places, self._names)}")
            print("You win!" if message.places[self._seat] == 1 else "Better luck next time.")

    def ask(self, request: Play | Challenge) -> Reply:
        print()
        self._show_events(request.events)
        sizes = zip(self._names, request.hand_sizes, strict=True)
        print(
            f"  Pile: {request.pile}. Cards held: "
            + ", ".join(f"{n} {'?' if s is None else s}" for n, s in sizes)
        )
        groups = itertools.groupby(request.hand, key=lambda card: card[0])
        print("  Your hand: " + "  ".join(" ".join(cards) for _, cards in groups))
        while True:
            try:
                return self._play(request) if isinstance(request, Play) else self._call(request)
            except _Typo as typo:
                print(f"  {typo} Try again.")

    def _play(self, request: Play) -> PlayReply:
        words = self._prompt(f"Your turn. Play as {plural_rank(request.rank)}> ").replace(",", " ").split()
        count = None
        if self._may_hide and len(words) > 2 and words[-2] == "as" and words[-1].isdecimal():
            count, words = int(words[-1][:4]), words[:-2]
            if not 1 <= count <= len(words):
                raise _Typo(f"You can announce from 1 to {len(words)}.")
        return PlayReply(request.id, _chosen_cards(words, request.hand), count=count)

    def _call(self, request: Challenge) -> ChallengeReply:
        about = f"{self._names[request.player]}'s {claim(request.count, request.rank)}"
        if request.last:
            about += " (the last of that hand!)"
        if request.noticed:
            about += " (you noticed a hidden card!)"
        answer = self._prompt(f"Call {about}? [y/N]> ")
        if answer not in ("y", "yes", "call", "n", "no", ""):
            raise _Typo("Type y to call, or n to let it pass.")
        return ChallengeReply(request.id, answer in ("y", "yes", "call"))

    def _prompt(self, prompt: str) -> str:
        while True:
            print(prompt, end="", flush=True)
            line = self._read_line().strip().lower()
            # Not "q", which is a queen.
            if line in ("quit", "exit"):
                raise Left
            if line not in ("help", "?"):
                return line
            self._help()

    def _read_line(self) -> str:
        """Read a line. Unlike input(), this can be cancelled."""
        while b"\n" not in self._typed:
            check_cancelled()
            self._while_waiting()
            if (data := PLATFORM.read_typed(0.05)) is not None:
                if not data:
                    raise Left
                self._typed += data
        line, _, self._typed = self._typed.partition(b"\n")
        return line.decode(errors="replace")

    def _help(self) -> None:
        print(_HELP)
        if self._may_hide:
            print(_HIDING_HELP)

    def _show_events(self, events: list[Event]) -> None:
        for event in events:
            print(f"{describe_event(event, self._names)}.")


def _chosen_cards(words: list[str], hand: list[Card]) -> list[Card]:
    if not words:
        raise _Typo("There is no passing: type at least one card.")
    left, cards = list(hand), []
    # Exact cards first, so that a bare rank cannot take one that is named later.
    for word in sorted(words, key=lambda word: word in RANK_SPELLINGS):
        wanted = CARD_SPELLINGS.get(word) or RANK_SPELLINGS.get(word)
        if wanted is None:
            raise _Typo(f"'{shorten(printable(word), 20)}' is not a card, such as 7h, or a rank, such as 7.")
        card = next((card for card in left if card.startswith(wanted)), None)
        if card is None:
            raise _Typo(
                f"You hold {counted(sum(card.startswith(wanted) for card in hand), 'card')} like {wanted}."
            )
        left.remove(card)
        cards.append(card)
    return cards
