"""Keep the true state of one game, and make every change to it.

Invariants:
- Each card is in exactly one of: a hand, the pile, the draw pile, the discards.
- Hands are sorted, and `views[seat]` holds only what that seat may know.
- A turn is `play`, then `settle` unless the play was a foul. `forfeit` may come before or between them.
  Any other order raises `OutOfOrder`.
- `IllegalPlay` is the only error that a player can cause, and it changes nothing.
"""

import functools
from collections.abc import Sequence

from referee.rules.cards import CARD_SPELLINGS, RANK_SPELLINGS, RANKS, Card, card_code, pack
from referee.rules.deal import Deal, numbers, shuffled
from referee.rules.events import Called, Forfeited, ForfeitReason, Foul, FoulReason, Out, Played
from referee.rules.record import Forfeit, GameRecord, Tally, Turn
from referee.rules.variants import Rules
from referee.rules.view import Public, View

_NEXT_RANK = dict(zip(RANKS, RANKS[1:] + RANKS[0], strict=True))
_CARDS_OF_RANK = {rank: frozenset(c for c in CARD_SPELLINGS.values() if c[0] == rank) for rank in RANKS}
_PACKED = {card: pack([card]) for card in CARD_SPELLINGS.values()}
# Announced counts are recorded within this bound; anything beyond it is the same foul.
_LARGEST_COUNT = 9999


class IllegalPlay(Exception):
    """An `IllegalPlay` has no cards, a string that is no card, or cards that the player does not hold."""


class OutOfOrder(Exception):
    """An `OutOfOrder` is the caller's mistake: it took a step that is not due. Nothing changes."""


class Game:
    def __init__(self, rules: Rules, deal: Deal, tallies: Sequence[Tally] | None = None) -> None:
        """Start a game, which adds to each seat's tally in `tallies` as it goes."""
        seats = range(len(deal.hands))
        self.rules = rules
        self.deal = deal
        self.hands = [hand.copy() for hand in deal.hands]
        self.pile: list[Card] = []
        self.draw_pile = deal.draw_pile.copy()
        self.discards: list[Card] = []
        self.turns: list[Turn] = []
        self.forfeits: list[Forfeit] = []
        self.forfeited: set[int] = set()
        self.out: list[int] = []
        self.over = False
        self.stopped = False
        self.tallies = list(tallies or (Tally() for _ in seats))
        self.public = Public(deal.first, RANKS[0], rules.max_turns - 1)
        # With an honest count all views share one list of sizes.
        sizes: list[int | None] = [len(hand) for hand in self.hands]
        self.views = [
            View(seat, self.hands[seat], sizes, self.public)
            if rules.honest_count
            else View(seat, self.hands[seat], [sizes[s] if s == seat else None for s in seats], self.public)
            for seat in seats
        ]
        # The cards of the play that is open to a call, and whether it is a lie.
        self.open_play: list[Card] = []
        self.lie = False
        self._reseat()

    def play(self, cards: Sequence[str], rank: str | None = None, count: int | None = None) -> bool:
        """Put cards down. Return False for a foul, which also ends the turn."""
        if self.open_play or self.over:
            raise OutOfOrder("the game is over" if self.over else "the last play is still open to a call")
        public = self.public
        player, required = public.player, public.rank
        hand = self.hands[player]
        of_rank = _CARDS_OF_RANK[required]
        played = take_cards(hand, cards)
        size = len(played)
        turn = Turn(_PACKED[played[0]] if size == 1 else pack(played))
        self.turns.append(turn)
        self.pile += played
        self.views[player].hand_sizes[player] = len(hand)

        if count is None:
            count = size
        elif count != size:
            turn.count = max(-_LARGEST_COUNT, min(count, _LARGEST_COUNT))
        if rank is not None and rank != required and RANK_SPELLINGS.get(rank) != required:
            turn.rank = RANK_SPELLINGS.get(rank, "?")
            return self._foul("rank", played)
        if count != size and (self.rules.honest_count or not 1 <= count < size):
            return self._foul("count", played)

        self.open_play = played
        self.lie = lie = count != size or not of_rank.issuperset(played)
        if player not in self.forfeited:
            tally = self.tallies[player]
            tally.plays += 1
            if lie:
                tally.lies += 1
                if not (of_rank.isdisjoint(hand) and of_rank.isdisjoint(played)):
                    tally.chosen_lies += 1
        public.pile += count
        public.count = count
        public.last = not hand
        public.events.append(Played(player, required, count))
        if not self.rules.honest_count:
            self._notice(size - count)
        return True

    def settle(self, caller: int | None) -> None:
        """End the turn. `caller` is the first of `callers[player]` who called, if any did."""
        if self.over or not self.open_play:
            raise OutOfOrder("the game is over" if self.over else "there is no play to call")
        player = self.public.player
        if caller is not None and caller not in self.callers[player]:
            raise OutOfOrder(f"seat {caller} may not call seat {player}")
        tallies = self.tallies
        for seat in self.callers[player]:
            tallies[seat].asked += 1
            if seat == caller:
                self._turn_over(player, seat)
                break
        self.open_play = []
        if not self.hands[player]:
            self._go_out(player)
        self._next_turn()

    def forfeit(self, seat: int, reason: ForfeitReason) -> None:
        if seat in self.out or seat in self.forfeited:
            return
        self.forfeited.add(seat)
        self.forfeits.append(Forfeit(seat, reason, len(self.turns), bool(self.open_play)))
        tally = self.tallies[seat]
        setattr(tally, reason, getattr(tally, reason) + 1)
        self.public.events.append(Forfeited(seat, reason))
        self._reseat()

    def stop(self) -> None:
        """End the game between two turns, as `max_turns` would."""
        if not self.over:
            self.over = self.stopped = True

    def places(self) -> list[int]:
        places = [len(self.hands)] * len(self.hands)
        finishers = [seat for seat in self.out if seat not in self.forfeited]
        for place, seat in enumerate(finishers, start=1):
            places[seat] = place
        sizes = sorted(len(self.hands[seat]) for seat in self._contenders)
        for seat in self._contenders:
            places[seat] = len(finishers) + 1 + sizes.index(len(self.hands[seat]))
        return places

    def record(self) -> GameRecord:
        hands = [pack(hand) for hand in self.deal.hands]
        return GameRecord(hands, self.deal.first, self.turns, self.places(), self.forfeits, self.stopped)

    def _foul(self, reason: FoulReason, played: list[Card]) -> bool:
        player = self.public.player
        self.tallies[player].fouls += 1
        drew = self.rules.draw_pile
        self.public.events.append(Foul(player, reason, played, self.public.pile + len(played), drew))
        self._take_pile(player, drew)
        self._next_turn()
        return False

    def _turn_over(self, player: int, caller: int) -> None:
        self.turns[-1].caller = caller
        self.tallies[caller].calls += 1
        if self.lie:
            self.tallies[caller].right_calls += 1
            if player not in self.forfeited:
                self.tallies[player].caught += 1
        taker = player if self.lie else caller
        drew = self.lie and self.rules.draw_pile
        public = self.public
        public.events.append(Called(player, caller, self.open_play, self.lie, taker, public.pile, drew))
        self._take_pile(taker, drew)

    def _take_pile(self, seat: int, draw_instead: bool) -> None:
        hand = self.hands[seat]
        if draw_instead:
            self.discards += self.pile
            drawn = [self._draw() for _ in self.pile]
            self.turns[-1].drawn = pack(drawn)
            hand += drawn
        else:
            hand += self.pile
        hand.sort(key=card_code)
        self.views[seat].hand_sizes[seat] = len(hand)
        self.pile = []
        self.public.pile = 0

    def _draw(self) -> Card:
        if not self.draw_pile:
            self.draw_pile = shuffled(self.discards, self.deal.key, f"refill {len(self.turns)}")
            self.discards = []
        return self.draw_pile.pop(0)

    def _notice(self, hidden: int) -> None:
        threshold = self.rules.notice * 2**64
        for seat in self.callers[self.public.player]:
            glances = numbers(self.deal.key, f"notice {len(self.turns)} {seat}", hidden) if hidden else ()
            self.views[seat].noticed = any(glance < threshold for glance in glances)

    def _go_out(self, player: int) -> None:
        self.out.append(player)
        self.public.events.append(Out(player))
        self._reseat()
        if player not in self.forfeited and not self.rules.play_on:
            self.over = True

    def _next_turn(self) -> None:
        public = self.public
        if self.over:
            return
        if not public.turns_left:
            self.over = self.stopped = True
            return
        public.turns_left -= 1
        public.rank = _NEXT_RANK[public.rank]
        public.player = self._next_seat[public.player]

    def _reseat(self) -> None:
        """Work out who follows whom and who may call whom, after a seat has left the contest."""
        # `callers` has, by player, the seats to ask, nearest first.
        self._contenders, self._next_seat, self.callers = _order(
            len(self.hands), frozenset(self.out), frozenset(self.forfeited)
        )
        if len(self._contenders) <= 1:
            self.over = True


@functools.lru_cache(maxsize=1024)
def _order(
    count: int, out: frozenset[int], forfeited: frozenset[int]
) -> tuple[Sequence[int], Sequence[int], Sequence[Sequence[int]]]:
    """Return the seats that can still win, and for each seat, the next one and those that may call it."""
    playing = [seat for seat in range(count) if seat not in out]
    after = [[s for s in playing if s > seat] + [s for s in playing if s < seat] for seat in range(count)]
    return (
        [seat for seat in playing if seat not in forfeited],
        [seats[0] if seats else 0 for seats in after],
        [[s for s in seats if s not in forfeited] for seats in after],
    )


def take_cards(hand: list[Card], spellings: Sequence[str]) -> list[Card]:
    """Remove the cards from `hand`, and return them sorted."""
    played: list[Card] = []
    for spelling in spellings:
        try:
            card = CARD_SPELLINGS[spelling]
            hand.remove(card)
        except (KeyError, ValueError):
            hand += played
            hand.sort(key=card_code)
            raise IllegalPlay(_why_illegal(spelling, played)) from None
        played.append(card)
    if len(played) > 1:
        played.sort(key=card_code)
    elif not played:
        raise IllegalPlay("played no cards")
    return played


def _why_illegal(spelling: str, played: list[Card]) -> str:
    card = CARD_SPELLINGS.get(spelling)
    if card is None:
        return "played a string that is no card"
    if card in played:
        return f"played {card} more often than it holds it"
    return f"played {card}, which it does not hold"
