"""Play one deal: carry the dealer's messages to whoever sits in each seat, and their answers back."""

import functools
import time
from collections.abc import Collection, Mapping, Sequence

import msgspec

from referee.match.lineup import Lineup
from referee.match.mending import MendedPlayer
from referee.match.player import Player
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault, Explanation
from referee.protocol.habits import HABITS
from referee.protocol.messages import Challenge, Play, Reply, TimeLimits
from referee.results.job import Batch, MatchJob, SeatFault, SeatLog, SeatNotes
from referee.results.keys import deal_key
from referee.rules.deal import deal_cards
from referee.rules.game import Game, IllegalPlay
from referee.rules.record import Tally
from referee.rules.seating import seating


class DealInPlay:
    """A `DealInPlay` is one deal of a match. Making it starts the bots, and tells each player its hand.

    The programs of `lineup` play with the `others`, who go by position. `positions` says who sits in each
    seat, where that is not the match's own seating.
    """

    def __init__(
        self,
        job: MatchJob,
        deal: int,
        aliases: Sequence[str],
        lineup: Lineup | None,
        others: Mapping[int, Player],
        tallies: Sequence[Tally] | None = None,
        positions: tuple[int, ...] | None = None,
    ) -> None:
        size = len(job.bots)
        self.number, self._lineup = deal, lineup
        self.positions = positions = positions or seating(size, deal, job.shift)
        cards = deal_cards(deal_key(job.key, deal, job.by_hand), size, job.rules)
        game = Game(job.rules, cards, [tallies[position] for position in positions] if tallies else None)
        self._faults = lineup.start_missing() if lineup else {}
        self._started = time.monotonic()
        self._busy_at_start = lineup.busy_clock() if lineup and job.seconds else None
        absent = [
            (positions.index(position), fault.reason) for position, fault in sorted(self._faults.items())
        ]
        cut_short = functools.partial(_cut_short, game, self._started, job.seconds) if job.seconds else None
        self.dealer = Dealer(game, absent, cut_short)
        if lineup and job.seconds:
            # A slow start is no sign of slow decisions.
            for position in lineup.new:
                lineup.bots[position].spent = 0.0
        everyone = {**(lineup.bots if lineup else {}), **others}
        if job.mend and 0 in everyone:
            everyone[0] = MendedPlayer(everyone[0], HABITS[job.mend])
        self._players = {seat: everyone[positions[seat]] for seat in self.dealer.seated()}
        names = [aliases[position] for position in positions]
        _tell_openings(self.dealer, self._players, names, job.seeds(deal), job.limits.for_games())

    def play(self, waiting_for: Collection[int] = ()) -> None:
        """Play to the end, or until one of the positions in `waiting_for` must answer."""
        players = {
            seat: each for seat, each in self._players.items() if self.positions[seat] not in waiting_for
        }
        for seat, fault in _play_turns(self.dealer, players).items():
            self._faults[self.positions[seat]] = fault
        if self.dealer.seat is None:
            _tell_closings(self.dealer, self._players)

    def finish(self, last: bool) -> tuple[dict[int, Explanation], dict[int, str]]:
        """Return the forfeits and the logs by position. After the `last` deal, the processes end."""
        if self._lineup:
            return self._lineup.finish_game(self._faults, last)
        return {position: fault.explain() for position, fault in self._faults.items()}, {}

    def finish_into(self, batch: Batch, last: bool) -> None:
        """Finish the deal, and add to `batch` all that is kept of it."""
        assert self._lineup
        seat_of = self.positions.index
        batch.seconds += time.monotonic() - self._started
        if self._busy_at_start is not None:
            # A bot that has ended takes its share of that clock with it.
            batch.busy_seconds += max(0.0, self._lineup.busy_clock() - self._busy_at_start)
        if self._lineup.new:
            batch.starts[self.number] = [seat_of(position) for position in self._lineup.new]
        for position, bot in self._lineup.bots.items():
            if bot.spent:
                batch.thinking[position] = batch.thinking.get(position, 0.0) + bot.spent
                batch.slowest[position] = max(batch.slowest.get(position, 0.0), bot.slowest)
                bot.spent = 0.0
        explanations, logs = self.finish(last)
        for position, explanation in explanations.items():
            batch.faults.append(SeatFault(self.number, seat_of(position), position, explanation))
        for position, text in logs.items():
            batch.logs.append(SeatLog(self.number, seat_of(position), position, text))
        for seat, notes in self.dealer.notes.items():
            batch.notes.append(SeatNotes(self.number, seat, self.positions[seat], notes))
        batch.add(self.dealer.record(), self.positions)


def play_game(
    dealer: Dealer, players: Mapping[int, Player], names: list[str], seeds: Sequence[int], limits: TimeLimits
) -> dict[int, BotFault]:
    """Play a game that belongs to no match, and return its faults by seat."""
    _tell_openings(dealer, players, names, seeds, limits)
    faults = _play_turns(dealer, players)
    _tell_closings(dealer, players)
    return faults


def _tell_openings(
    dealer: Dealer, players: Mapping[int, Player], names: list[str], seeds: Sequence[int], limits: TimeLimits
) -> None:
    for seat in dealer.seated():
        players[seat].tell(dealer.opening(seat, names, seeds[seat], limits))


def _tell_closings(dealer: Dealer, players: Mapping[int, Player]) -> None:
    for seat in dealer.seated():
        players[seat].tell(dealer.closing(seat))


def _play_turns(dealer: Dealer, players: Mapping[int, Player]) -> dict[int, BotFault]:
    """Play until the game is over, or until a seat that is not among `players` must answer."""
    faults: dict[int, BotFault] = {}
    while (asked := dealer.seat) is not None and asked in players:
        player = players[asked]
        request = dealer.request(player.next_id, player.time_ms)
        try:
            reply = player.ask(request)
            dealer.answer(asked, reply)
        except (BotFault, IllegalPlay) as error:
            faults[asked] = error if isinstance(error, BotFault) else _illegal(error, request, reply)
            dealer.forfeit(asked, faults[asked].reason)
    return faults


def _cut_short(game: Game, started: float, seconds: float) -> None:
    """Stop a trial game that has had its time."""
    # A bot may be slow only in its own turn, so a round that has begun gets longer.
    is_mid_round = len(game.turns) % len(game.hands)
    if time.monotonic() - started > (3 * seconds if is_mid_round else seconds):
        game.stop()


def _illegal(error: IllegalPlay, request: Play | Challenge, reply: Reply) -> BotFault:
    hint = 'Play at least one card, taken from "hand" in the request. There is no passing: lie if you must.'
    return BotFault("illegal", str(error), hint, msgspec.json.encode(request), msgspec.json.encode(reply))
