"""Follows one game's events, keeping the table, both beliefs and everybody's habits up to date."""

from typing import Any, NamedTuple

from belief import Belief, Reading
from habits import Cues, Habits, Sight, magnitude
from table import RANKS, Table, count_ranks, without
from whereabouts import PILE, at_least, count_chances

# Below this `notice`, only calls keep a player from hiding most of a hand.
BLIND_NOTICE = 0.1


class Claim(NamedTuple):
    """The play that is open to a call, as it looks to an onlooker and to us."""

    cards: int
    onlooker: Reading
    own: Reading
    # The chance that it hides cards, if we notice none.
    hidden: float

    @property
    def lie(self) -> float:
        return self.own.lie + (1 - self.own.lie) * self.hidden


class Memory:
    def __init__(self, game_start: dict[str, Any], habits: list[Habits]) -> None:
        """`habits` are by seat, and outlive the game."""
        self.seat: int = game_start["seat"]
        self.hand = count_ranks(game_start["hand"])
        self.habits = habits
        self.table = Table(game_start)
        # Calling every play of a hider is ruinous, unless the others share the cost.
        blind = self.table.hidden_cards and self.table.notice < BLIND_NOTICE
        self.table.policed = blind and len(habits) > 2 and not any(each.lenient for each in habits)
        self.own = Belief(self.table, self.seat, self.hand)
        # What a card-tracking opponent can know, above all about our own hand.
        self.onlooker = Belief(self.table)
        self.claim: Claim | None = None
        self.own_play = [0] * 13
        # By seat and rank: how many cards it has probably put on the present pile, and so knows to be there.
        self.laid = [[0.0] * 13 for _ in habits]

    def put_down(self, cards: list[int]) -> None:
        self.own_play = cards
        self.hand = without(self.hand, cards)

    def watch(self, events: list[dict[str, Any]], hand: list[int]) -> None:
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
                    for belief in self.onlooker, self.own:
                        belief.turn_over(count_ranks(event["cards"]), self.habits[event["player"]])
                    self._take_pile(event, event["taker"], hand)
                case "foul":
                    self.begin_turn(event["player"], (self.table.rank + 1) % 13)
                    for belief in self.onlooker, self.own:
                        belief.lay_down(count_ranks(event["cards"]))
                    self._take_pile(event, event["player"], hand)
                case "forfeit":
                    self.table.forfeited.add(event["player"])
                case "out":
                    self._let_pass()
                    # Cards that we thought it still had must have gone down hidden.
                    if (missing := self.table.sizes[event["player"]]) > 1:
                        self.habits[event["player"]].note_hidden(missing)
                    self.table.playing.remove(event["player"])
                    self.table.sizes[event["player"]] = 0
        self.hand = hand

    def begin_turn(self, player: int, rank: int) -> None:
        self._let_pass()
        self.table.player, self.table.rank = player, rank

    def sight(self, caller: int, count: int, cards_left: int, suspicion: float, too_few: float) -> Sight:
        """How a claim of `count` cards looks to `caller`. `too_few` is as in `Reading`, or 1 if we claim."""
        table = self.table
        chances = self.own.of_rank(caller, table.rank)
        held, enough = count_chances(chances), table.copies - count + 1
        counted = self.laid[caller][table.rank]
        for seat in table.playing:
            if seat != caller and seat != table.player:
                counted += sum([chance > 0.99 for chance in self.onlooker.of_rank(seat, table.rank)])
        whole = int(counted)
        part = counted - whole
        by_counting = (1 - part) * at_least(held, enough - whole) + part * at_least(held, enough - whole - 1)
        hand_proof = min(1.0, at_least(held, enough) / (too_few + 1e-6))
        cues = Cues(
            suspicion=suspicion,
            strong_suspicion=suspicion**4,
            share_of_rank_held=sum(chances) / table.copies,
            several_cards=count > 1,
            share_of_rank_claimed=min(1, count / table.copies),
            impossible_count=count > table.copies,
            pile=magnitude(table.pile + count),
            nearly_out=1 / (1 + cards_left),
            last=cards_left == 0,
        )
        return Sight(cues, hand_proof, min(1.0, by_counting / (too_few + 1e-6)) - hand_proof)

    def _open_claim(self, count: int) -> None:
        table = self.table
        table.sizes[table.player] = max(table.sizes[table.player], count)
        habits = self.habits[table.player]
        if table.player == self.seat:
            true_cards = self.own_play[table.rank]
            padded = 0 < true_cards < sum(self.own_play)
            own = Reading(true_cards == 0, padded, held_back=0, expected=0, too_few=1)
        else:
            own = self.own.read(count, habits)
        hidden = habits.hides_unnoticed(table.notice) if table.hidden_cards else 0
        self.claim = Claim(count, self.onlooker.read(count, habits), own, hidden)

    def _close_claim(self, claim: Claim, caller: int | None, lie: float) -> None:
        """Learn from everybody who was asked: those before `caller` let the claim pass."""
        table = self.table
        self.claim = None
        cards_left = table.sizes[table.player] - claim.cards
        by_hider = self.habits[table.player].caught_hiding and table.player not in table.forfeited
        for seat in table.callers():
            habits, called = self.habits[seat], seat == caller
            habits.lenient |= by_hider and not called
            habits.calling.add(called)
            habits.guessing.add(called and not lie and cards_left > 0)
            if seat != self.seat:
                sight = self.sight(seat, claim.cards, cards_left, claim.onlooker.lie, claim.own.too_few)
                odds_of_proof = habits.call_model.learn(sight, lie, called)
                if odds_of_proof != 1:
                    self.own.note_reaction(seat, claim.cards, odds_of_proof)
            if called:
                break

    def _let_pass(self) -> None:
        if (claim := self.claim) is None:
            return
        self._close_claim(claim, None, claim.own.lie)
        table = self.table
        habits = self.habits[table.player]
        self.onlooker.let_pass(claim.cards, habits)
        if table.player == self.seat:
            self.own.lay_down(self.own_play)
        else:
            before = self.own.expected(PILE)
            self.own.let_pass(claim.cards, habits)
            laid = [max(0.0, now - then) for now, then in zip(self.own.expected(PILE), before, strict=True)]
            laid[table.rank] = claim.cards * (1 - claim.own.forced) - claim.own.padded
            for rank, cards in enumerate(laid):
                self.laid[table.player][rank] += cards
        self._shrink_hand(claim.cards)
        table.pile += claim.cards
        self.onlooker.balance(1)
        self.own.balance(2)
        if table.player not in table.forfeited:
            if table.hidden_cards:
                habits.note_nothing_noticed(table.notice)
            reading = self._outside_reading(claim)
            habits.note_play(claim.cards, reading.forced, reading.padded, reading.held_back)

    def _outside_reading(self, claim: Claim) -> Reading:
        """Our own habits are kept as others would see them."""
        return claim.onlooker if self.table.player == self.seat else claim.own

    def _learn_from_call(self, event: dict[str, Any]) -> None:
        if (claim := self.claim) is None:
            return
        table, lie, shown = self.table, event["lie"], count_ranks(event["cards"])
        self._close_claim(claim, event["caller"], lie)
        self.habits[event["caller"]].calling_rightly.add(lie)
        if table.player in table.forfeited:
            return
        habits = self.habits[table.player]
        if table.hidden_cards:
            habits.note_hidden(sum(shown) - claim.cards)
        habits.lying.add(lie)
        habits.surprise.add(lie - claim.own.lie)
        if event["caller"] == self.seat:
            habits.surprise_when_we_call.add(lie - claim.own.lie)

        true_cards, reading = shown[table.rank], self._outside_reading(claim)
        held_back = 0 if lie else reading.held_back / (1 + 1e-6 - reading.lie)
        habits.note_play(claim.cards, true_cards == 0, lie and true_cards > 0, held_back)
        belief = self.onlooker if table.player == self.seat else self.own
        planned, blind = belief.false_card_chances(sum(shown) - true_cards)
        for rank, count in enumerate(shown):
            if count and rank != table.rank:
                habits.note_false_card(planned[rank], blind)

    def _take_pile(self, event: dict[str, Any], taker: int, hand: list[int]) -> None:
        table, shown = self.table, len(event["cards"])
        taken = table.pile + shown
        table.sizes[taker] += taken
        self._shrink_hand(shown)
        table.pile = 0
        for belief in self.onlooker, self.own:
            belief.take_pile(taker, taken, event["drew"], without(hand, self.hand))
            belief.balance(4)
        self.laid = [[0.0] * 13 for _ in self.habits]

    def _shrink_hand(self, cards: int) -> None:
        # An estimated size must not reach nothing while the seat is still playing.
        table = self.table
        table.sizes[table.player] = max(int(table.hidden_cards), table.sizes[table.player] - cards)
