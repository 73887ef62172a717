"""Work out what one seat knows for certain, from its own messages and its own moves."""

from collections import Counter
from collections.abc import Iterable

from referee.protocol.messages import Challenge, GameStart, Play, PlayReply
from referee.rules.cards import RANK_SPELLINGS, RANKS, SUITS, Card, card_code
from referee.rules.events import Called, Event, Forfeited, Foul, Out, Played


class Knowledge:
    """A `Knowledge` follows one game from one seat. It must be told the events, and the seat's plays."""

    def __init__(self, start: GameStart) -> None:
        self.copies = len(SUITS) * start.rules.decks
        self._seat = start.seat
        self._honest_count = start.rules.honest_count
        self._seats_in_play = len(start.players)
        self._forfeited: set[int] = set()
        self._is_won = False
        # By seat: the ranks that it certainly holds, or has put on the present pile.
        self._known: list[Counter[str]] = [Counter() for _ in start.players]
        # By seat: how many cards it has announced on the present pile.
        self._announced: Counter[int] = Counter()
        self._own_on_pile: Counter[str] = Counter()

    def hear(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Played():
                    self._announced[event.player] += event.count
                case Called():
                    self._announced[event.player] -= len(event.cards)
                    self._move_pile(event, event.taker)
                case Foul():
                    self._move_pile(event, event.player)
                case Forfeited():
                    self._forfeited.add(event.player)
                case Out():
                    self._seats_in_play -= 1
                    self._is_won |= event.player not in self._forfeited

    def put_down(self, cards: Iterable[Card]) -> None:
        self._own_on_pile.update(card[0] for card in cards)

    def turns_until(self, card: Card, rank: str) -> int:
        """Return how many of its own turns after this one, which requires `rank`, the seat needs `card`."""
        # Thirteen is prime, so at any table size a seat meets every rank once in thirteen turns.
        steps = RANKS.index(card[0]) - RANKS.index(rank)
        return steps * pow(self._seats_in_play, -1, len(RANKS)) % len(RANKS)

    def needed_last(self, cards: Iterable[Card], rank: str) -> list[Card]:
        """Return those of `cards` that are not of `rank`, starting with the one that is needed last."""
        false = (card for card in cards if card[0] != rank)
        return sorted(false, key=lambda card: (-self.turns_until(card, rank), card_code(card)))

    def is_foul(self, turn: Play, play: PlayReply) -> bool:
        if play.rank is not None and RANK_SPELLINGS.get(play.rank) != turn.rank:
            return True
        fewest = len(play.cards) if self._honest_count else 1
        return play.count is not None and not fewest <= play.count <= len(play.cards)

    def would_win(self, claim: Challenge) -> bool:
        return claim.last and not self._is_won and claim.player not in self._forfeited

    def hand_disproves(self, claim: Challenge) -> bool:
        return bool(claim.noticed) or self._spare_copies(claim) < 0

    def memory_disproves(self, claim: Challenge) -> bool:
        """Return whether its hand and the cards that it has seen, taken together, prove a lie."""
        elsewhere = self._own_on_pile[claim.rank] + sum(
            known[claim.rank]
            for seat, known in enumerate(self._known)
            if seat not in (self._seat, claim.player)
        )
        return bool(claim.noticed) or self._spare_copies(claim) < elsewhere

    def _spare_copies(self, claim: Challenge) -> int:
        return self.copies - claim.count - sum(card[0] == claim.rank for card in claim.hand)

    def _move_pile(self, event: Called | Foul, taker: int) -> None:
        shown = Counter(card[0] for card in event.cards)
        self._known[event.player] -= shown
        for seat, announced in self._announced.items():
            if seat != taker or event.drew:
                # Any of its face-down cards may have been a known one, and hidden cards have no bound.
                lost = announced if self._honest_count else self.copies
                self._known[seat] -= Counter(dict.fromkeys(self._known[seat], lost))
        if not event.drew:
            self._known[taker] += self._own_on_pile
            if event.player != self._seat:
                self._known[taker] += shown
        self._announced.clear()
        self._own_on_pile.clear()
