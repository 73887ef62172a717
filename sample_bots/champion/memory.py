"""Follows one game's events, keeping the table, both beliefs and everybody's habits up to date."""

from collections import Counter
from typing import Any, NamedTuple

from belief import PILE, Belief, Reading, count_chances
from habits import Cues, Habits, magnitude
from table import RANKS, Table, rank_of


class Claim(NamedTuple):
    """The play that is open to a call, as it looks to an onlooker and to us."""

    cards: int
    public: Reading
    private: Reading


class Memory:
    def __init__(self, game_start: dict[str, Any], habits: list[Habits]) -> None:
        """`habits` are by seat, and outlive the game."""
        self.seat: int = game_start["seat"]
        self.hand: list[str] = game_start["hand"].copy()
        self.habits = habits
        self.table = Table(game_start)
        self.private = Belief(self.table, self.seat, self.hand)
        # What a card-tracking opponent can know, above all about our own hand.
        self.public = Belief(self.table)
        self.claim: Claim | None = None
        self.own_play: list[str] = []

    def put_down(self, cards: list[str]) -> None:
        self.own_play = cards
        for card in cards:
            self.hand.remove(card)

    def watch(self, events: list[dict[str, Any]], hand: list[str]) -> None:
        """`hand` is ours after the events. Between two messages we can have taken at most one pile."""
        for event in events:
            if self.seat not in self.table.playing:
                break
            match event.get("type"):
                case "played":
                    self.begin_turn(event["player"], RANKS.index(event["rank"]))
                    self._open_claim(event["count"])
                case "called":
                    self._learn_from_call(event)
                    self._take_pile(event, event["taker"], hand)
                case "foul":
                    self._let_pass()
                    self.table.player = event["player"]
                    self._take_pile(event, event["player"], hand)
                case "forfeit":
                    self.table.forfeited.add(event["player"])
                case "out":
                    self._let_pass()
                    self.table.playing.remove(event["player"])
                    self.table.sizes[event["player"]] = 0
        self.hand = hand.copy()

    def begin_turn(self, player: int, rank: int) -> None:
        self._let_pass()
        self.table.player, self.table.rank = player, rank

    def cues(self, caller: int, count: int, cards_left: int, suspicion: float, lie: float) -> Cues:
        """How a claim of `count` cards by the player looks to `caller`."""
        table = self.table
        chances = self.private.of_rank(caller, table.rank)
        return Cues(
            constant=1,
            suspicion=suspicion,
            strong_suspicion=suspicion**4,
            holds_proof=sum(count_chances(chances)[max(0, table.copies - count + 1) :]),
            share_of_rank_held=sum(chances) / table.copies,
            several_cards=count > 1,
            share_of_rank_claimed=min(1, count / table.copies),
            impossible_count=count > table.copies,
            pile=magnitude(table.pile + count),
            nearly_out=1 / (1 + cards_left),
            last=cards_left == 0,
            lie=lie,
        )

    def _open_claim(self, count: int) -> None:
        table = self.table
        table.sizes[table.player] = max(table.sizes[table.player], count)
        habits = self.habits[table.player]
        public = self.public.read(count, habits)
        if table.player == self.seat:
            true_cards = sum(rank_of(card) == table.rank for card in self.own_play)
            private = Reading(true_cards == 0, 0 < true_cards < len(self.own_play), true_cards)
        else:
            private = self.private.read(count, habits)
        self.claim = Claim(count, public, private)

    def _close_claim(self, claim: Claim, caller: int | None, lie: bool = False) -> None:
        """Learn from everybody who was asked: those before `caller` let the claim pass."""
        table = self.table
        self.claim = None
        cards_left = table.sizes[table.player] - claim.cards
        for seat in table.callers():
            habits = self.habits[seat]
            habits.calling.add(seat == caller)
            habits.guessing.add(seat == caller and not lie and cards_left > 0)
            if seat != self.seat:
                cues = self.cues(seat, claim.cards, cards_left, claim.public.lie, claim.private.lie)
                habits.call_model.learn(cues, seat == caller)
            if seat == caller:
                break

    def _let_pass(self) -> None:
        if (claim := self.claim) is None:
            return
        self._close_claim(claim, None)
        table = self.table
        habits = self.habits[table.player]
        self.public.let_pass(claim.cards, habits)
        if table.player == self.seat:
            self.private.move(self.own_play, self.seat, PILE)
        else:
            self.private.let_pass(claim.cards, habits)
        self._shrink_hand(claim.cards)
        table.pile += claim.cards
        self.public.balance(1)
        self.private.balance(1)
        if table.player not in table.forfeited:
            habits.note_play(claim.cards, claim.public.forced, claim.public.padded)

    def _learn_from_call(self, event: dict[str, Any]) -> None:
        if (claim := self.claim) is None:
            return
        table, lie = self.table, event["lie"]
        self._close_claim(claim, event["caller"], lie)
        self.habits[event["caller"]].calling_rightly.add(lie)
        # Anybody calls a last play.
        if claim.cards < table.sizes[table.player]:
            self.public.note_call(event["caller"], claim.cards)
            self.private.note_call(event["caller"], claim.cards)
        if table.player in table.forfeited:
            return
        habits = self.habits[table.player]
        habits.lying.add(lie)
        habits.surprise.add(lie - claim.private.lie)
        if event["caller"] == self.seat:
            habits.surprise_when_we_call.add(lie - claim.private.lie)

        false_ranks = [rank for rank in map(rank_of, event["cards"]) if rank != table.rank]
        forced = len(false_ranks) == len(event["cards"])
        habits.note_play(claim.cards, forced, lie and not forced)
        if false_ranks:
            planned, blind = self.public.false_card_chances(len(false_ranks))
            foresight = habits.foresight.value
            for rank in false_ranks:
                by_plan = foresight * planned[rank]
                habits.foresight.add(by_plan / (by_plan + (1 - foresight) * blind[rank]))

    def _take_pile(self, event: dict[str, Any], taker: int, hand: list[str]) -> None:
        table, shown = self.table, event["cards"]
        taken = table.pile + len(shown)
        gained = list((Counter(hand) - Counter(self.hand)).elements())
        table.sizes[taker] += taken
        self._shrink_hand(len(shown))
        table.pile = 0
        for belief in self.public, self.private:
            belief.move(shown, table.player, PILE)
            if event["type"] == "called":
                belief.infer_lacking(shown, self.habits[table.player])
            belief.take_pile(taker, taken, event["drew"], gained)
            belief.balance(4)

    def _shrink_hand(self, cards: int) -> None:
        # An estimated size must not reach nothing while the seat is still playing.
        table = self.table
        table.sizes[table.player] = max(int(table.hidden_cards), table.sizes[table.player] - cards)
