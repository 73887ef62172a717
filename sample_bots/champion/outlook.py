"""The race ahead: how soon each rival may go out, and how safe a lie will be on each of our turns."""

from itertools import accumulate
from math import prod
from operator import add

from habits import Cues
from memory import Memory
from plans import Route, routes
from threats import Holding, Threat
from whereabouts import OFFSET, PILE, STEPS, count_chances

# Asking the call models about these shows how watchful a table is.
TYPICAL_LIES = {
    "plain_lie": Cues(),
    "false_pair": Cues(suspicion=0.6, strong_suspicion=0.13, several_cards=1, share_of_rank_claimed=0.5),
    "evident_lie": Cues(suspicion=1, strong_suspicion=1),
    "late_lie": Cues(suspicion=0.6, strong_suspicion=0.13, nearly_out=0.5),
}


class Outlook:
    """The game at one of our decisions. An open claim is taken to pass."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.table = table = memory.table
        self.claimed = memory.claim.cards if memory.claim else 0
        self.coming = table.coming_ranks(memory.seat)
        self.rivals = table.rivals(memory.seat)
        models = [memory.habits[seat].call_model for seat in self.rivals]
        # The chance that anybody calls each typical lie on a hunch.
        self.watchfulness = {
            name: 1 - prod(1 - model.hunch(cues, True) for model in models)
            for name, cues in TYPICAL_LIES.items()
        }

        seen = [count_chances(memory.onlooker.of_rank(memory.seat, rank)) for rank in self.coming]
        # These three are by our coming turn. The chance, to an onlooker, that we lack its rank.
        self.seen_lacking = [exactly[0] for exactly in seen]
        # The chance that a lie gets through, by its count, up to one more than there are of a rank.
        self.escapes = list(map(self._escapes_hunches, seen))
        # The chance that no rival has gone out yet.
        self.race_open = [1.0] * 13

        belief = memory.own
        if self.claimed:
            belief = belief.copy()
            belief.let_pass(self.claimed, memory.habits[table.player])
        self.threats: dict[int, Threat] = {}
        for seat in self.rivals:
            holdings = list(map(Holding, belief.by_rank(seat)))
            size = table.sizes[seat] - self.claimed * (seat == table.player)
            self.threats[seat] = Threat(holdings, size, table.coming_ranks(seat))
            self._allow_for_rival(seat, holdings)
        self.leaders = sorted(self.rivals, key=lambda seat: int(self.threats[seat].cost * STEPS + OFFSET))

    def by_turn(self, hand: list[int]) -> list[int]:
        return [hand[rank] for rank in self.coming]

    def routes(self, hand: list[int]) -> list[Route]:
        return routes(self.by_turn(hand), self.escapes)

    def wins_race(self, route: Route) -> float:
        return route.escape * self.race_open[route.turns - 1] if route.turns else 1

    def plays_before_us(self, seat: int) -> bool:
        return self.table.wait(seat) < self.table.wait(self.memory.seat)

    def threat_if_caught(self) -> Threat:
        """The player's prospects with the pile in its hand."""
        table, own = self.table, self.memory.own
        holdings = [
            Holding(
                on_pile if rank == table.rank else list(map(add, on_pile, own.of_rank(table.player, rank)))
            )
            for rank, on_pile in enumerate(own.by_rank(PILE))
        ]
        return Threat(holdings, table.sizes[table.player] + table.pile, table.coming_ranks(table.player))

    def _escapes_hunches(self, seen: list[float]) -> list[float]:
        """The more an onlooker thinks that we hold too few, the nearer a lie comes to an evident one."""
        evident, escapes = self.watchfulness["evident_lie"], [1.0]
        for count, too_few in enumerate(accumulate(seen), start=1):
            usual = self.watchfulness["false_pair" if count > 1 else "plain_lie"]
            escapes.append(1 - usual - (evident - usual) * too_few**3)
        return escapes

    def _allow_for_rival(self, seat: int, holdings: list[Holding]) -> None:
        threat, model = self.threats[seat], self.memory.habits[seat].call_model
        head_start, copies = self.plays_before_us(seat), self.table.copies
        for turn, (rank, escapes) in enumerate(zip(self.coming, self.escapes, strict=True)):
            turns_before = turn + head_start
            if turns_before and threat.size:
                self.race_open[turn] *= 1 - threat.out_by[turns_before - 1]
            # Cards that it has played by then are proof only if it counts them.
            played = threat.coming.index(rank) < turns_before
            calls = (model.on_counted_proof if played else model.on_hand_proof).value
            proof, exactly = 0.0, holdings[rank].exactly
            for count in range(1, copies + 1):
                proof += exactly[copies + 1 - count]
                escapes[count] *= 1 - proof * calls
            escapes[-1] *= 1 - model.on_hand_proof.value
