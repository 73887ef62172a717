"""Games that are not stored, at a table where Python functions sit beside programs.

Every game is a new deal, because a function cannot be made to forget one. The deals depend on the seed
alone, so the same answers give the same games whoever gives them.
"""

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

from referee.config.model import Config
from referee.lab.function_seat import Function, FunctionSeat
from referee.match.lineup import Lineup
from referee.match.table import Player, play_turns
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault
from referee.protocol.messages import Reply
from referee.protocol.replay import Replay, replay
from referee.results.job import MatchJob
from referee.results.keys import deal_key, table_key
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.record import GameRecord
from referee.rules.seating import seating
from referee.runtime.linux import Linux
from referee.runtime.platform import Pin, Platform
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor
from referee.tournament.admission import admit
from referee.tournament.context import open_context
from referee.tournament.reporter import Reporter

LABEL = "simulation"


class Built(NamedTuple):
    # By name.
    programs: dict[str, Program]
    reaper: Reaper


class Finished(NamedTuple):
    deal: int
    # By seat.
    names: list[str]
    record: GameRecord
    replay: Replay


@contextlib.asynccontextmanager
async def built(config: Config, reporter: Reporter) -> AsyncIterator[Built]:
    """The config's bots, which can be started until this is left."""
    async with open_context(config, reporter.note) as context:
        field = await admit(config, context)
        field.require_all()
        await context.pool.close()
        yield Built({name: bot.program for name, bot in field.bots.items()}, context.reaper)


class _BorrowedLinux(Linux):
    """The process is the user's, so nothing that lasts may be done to it."""

    def __init__(self, may_pin: bool) -> None:
        self._may_pin = may_pin

    def adopt_orphans(self) -> None:
        """It would go on collecting zombies, also of the user's own programs."""

    def pin(self) -> Pin:
        return super().pin() if self._may_pin else Pin()


def line_up(stack: contextlib.ExitStack, bots: Built, config: Config, alone: bool) -> Lineup:
    """Unless the bots are `alone`, this thread also runs the user's code, which must keep all its cores.

    No generator, because a fork of this process would close that as it exited, and end these bots.
    """

    def dismiss(kind: object, *error: object) -> None:
        if kind is None:
            lineup.finish_game({}, last=True)

    platform = _BorrowedLinux(may_pin=alone) if Linux.is_here() else Platform()
    programs = [bots.programs[source.name] for source in config.sources]
    supervisor = stack.enter_context(Supervisor(bots.reaper, platform))
    lineup = stack.enter_context(Lineup(programs, config.limits, supervisor))
    stack.push(dismiss)
    return lineup


class Simulation:
    """One table, whose bots go by their position in `names`.

    A bot is one of `functions`, or of the config's sources, which `lineup` runs. Or it is one of `guests`:
    those hear their messages like any function, but the game waits for their replies to come to `answer`.
    """

    def __init__(
        self,
        config: Config,
        names: list[str],
        reporter: Reporter,
        functions: Mapping[int, Function],
        lineup: Lineup | None = None,
        guests: Mapping[int, Function] | None = None,
    ) -> None:
        self._config, self._names, self._reporter, self._lineup = config, names, reporter, lineup
        self._rules = config.rules.for_seats(len(names))
        self._in_process = {
            position: FunctionSeat(names[position], function, config.limits.for_games())
            for position, function in {**functions, **(guests or {})}.items()
        }
        self._guests = set(guests or ())
        # By place in the lineup.
        self._program_positions = [names.index(source.name) for source in config.sources]
        self._dealer: Dealer | None = None
        self._deal = 0
        # These go by seat.
        self.positions: tuple[int, ...] = ()
        self._players: dict[int, Player] = {}
        self._bots: dict[int, Player] = {}
        self._faults: dict[int, BotFault] = {}

    def begin(self, seed: str, deal: int, rotate: bool = True) -> int | None:
        """Deal, and play until a guest must answer. Returns that guest's position, or None at the end.

        With `rotate`, each bot has each seat once in as many games as there are seats.
        """
        self._abandon()
        size, key, limits = len(self._names), table_key(seed, LABEL), self._config.limits
        self._deal = deal
        self.positions = seating(size, *divmod(deal, size)) if rotate else tuple(range(size))
        players: dict[int, Player] = dict(self._in_process)
        faults: dict[int, BotFault] = {}
        if self._lineup:
            faults = {self._program_positions[n]: why for n, why in self._lineup.start_missing().items()}
            players |= {self._program_positions[n]: bot for n, bot in self._lineup.bots.items()}
        self._players = {self.positions.index(position): player for position, player in players.items()}
        self._bots = {
            s: player for s, player in self._players.items() if self.positions[s] not in self._guests
        }
        self._faults = {self.positions.index(position): fault for position, fault in sorted(faults.items())}
        game = Game(self._rules, deal_cards(deal_key(key, deal), size, self._rules))
        self._dealer = dealer = Dealer(game, [(seat, fault.reason) for seat, fault in self._faults.items()])
        job = MatchJob(0, self._names, key, 0, 0, deal + 1, self._rules, limits, self._config.show_names)
        aliases, seeds = job.aliases(), job.seeds(deal)
        names = [aliases[position] for position in self.positions]
        for seat in dealer.seated():
            self._players[seat].tell(dealer.opening(seat, names, seeds[seat], limits.for_games()))
        return self._play_on(dealer)

    def answer(self, reply: Reply) -> int | None:
        """The waiting guest's legal reply. Returns as `begin` does."""
        dealer = self._dealer
        assert dealer and dealer.seat is not None
        dealer.answer(dealer.seat, reply)
        return self._play_on(dealer)

    def places(self) -> list[int]:
        """By seat, once the game is over."""
        assert self._dealer
        return self._dealer.game.places()

    def finished(self) -> Finished:
        """Once the game is over."""
        assert self._dealer
        record, names = self._dealer.record(), [self._names[position] for position in self.positions]
        return Finished(self._deal, names, record, replay(record, self._rules, self._dealer.game.deal))

    def _play_on(self, dealer: Dealer) -> int | None:
        if self._bots:
            self._faults |= play_turns(dealer, self._bots)
        if dealer.seat is None:
            self._finish(dealer)
            return None
        position = self.positions[dealer.seat]
        guest = self._in_process[position]
        guest.put(dealer.request(guest.next_id, guest.time_ms))
        return position

    def _abandon(self) -> None:
        """Bots are promised the end of every game that they begin, so stand-ins finish for the guests."""
        while self._bots and self._dealer and (seat := self._dealer.seat) is not None:
            self._dealer.forfeit(seat, "crash")
            self._play_on(self._dealer)

    def _finish(self, dealer: Dealer) -> None:
        for seat in dealer.seated():
            self._players[seat].tell(dealer.closing(seat))
        faults = {self.positions[seat]: fault for seat, fault in self._faults.items()}
        explanations = {position: fault.explain() for position, fault in faults.items()}
        for position in faults.keys() & self._in_process:
            self._in_process[position].restart()
        if self._lineup:
            own = {
                n: faults[position]
                for n, position in enumerate(self._program_positions)
                if position in faults
            }
            with_logs, _ = self._lineup.finish_game(own, last=False)
            explanations |= {self._program_positions[n]: why for n, why in with_logs.items()}
        for position, explanation in explanations.items():
            self._reporter.forfeit(self._names[position], self._deal + 1, explanation)
