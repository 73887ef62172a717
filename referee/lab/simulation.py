"""Play games that are not stored, at a table where Python functions sit beside programs.

Every game is a new deal, because a function cannot be made to forget one. The deals depend on the seed
alone, so the same answers give the same games whoever gives them.
"""

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

from referee.config.model import Config
from referee.lab.function_seat import Function, FunctionSeat
from referee.match.lineup import Lineup
from referee.match.table import DealInPlay
from referee.protocol.messages import Reply
from referee.protocol.replay import Replay, replay
from referee.results.job import MatchJob
from referee.results.keys import table_key
from referee.rules.record import GameRecord
from referee.rules.seating import seating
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
    """Build the config's bots, which can then be started until this context is left."""
    async with open_context(config, reporter.note) as context:
        field = await admit(config, context)
        field.require_all()
        await context.pool.close()
        yield Built({name: bot.program for name, bot in field.bots.items()}, context.reaper)


def line_up(
    stack: contextlib.ExitStack, bots: Built, config: Config, names: list[str], alone: bool
) -> Lineup:
    """Return the lineup of the programs among `names`, which ends when `stack` is closed.

    Unless the bots are `alone`, this thread also runs the user's code, which must keep all its cores.
    This is no generator, because a fork of this process would close that as it exited, and end these bots.
    """

    def dismiss(kind: object, *error: object) -> None:
        if kind is None:
            lineup.finish_game({}, last=True)

    programs = [bots.programs.get(name) for name in names]
    supervisor = stack.enter_context(Supervisor(bots.reaper, adopt_orphans=False, may_pin=alone))
    lineup = stack.enter_context(Lineup(programs, config.limits, supervisor))
    stack.push(dismiss)
    return lineup


class Simulation:
    """A `Simulation` is one table, whose bots go by their position in `names`.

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
        self._in_play: DealInPlay | None = None

    @property
    def positions(self) -> tuple[int, ...]:
        """This says who sits in each seat of the latest game."""
        return self._latest().positions

    def begin(self, seed: str, deal: int, rotate: bool = True) -> int | None:
        """Deal, and play until a guest must answer. Return that guest's position, or None at the end.

        With `rotate`, each bot has each seat once in as many games as there are seats.
        """
        self._abandon()
        config, size, key = self._config, len(self._names), table_key(seed, LABEL)
        positions = seating(size, *divmod(deal, size)) if rotate else tuple(range(size))
        job = MatchJob(0, self._names, key, 0, 0, deal + 1, self._rules, config.limits, config.show_names)
        self._in_play = DealInPlay(job, deal, job.aliases(), self._lineup, self._in_process, None, positions)
        return self._play_on()

    def answer(self, reply: Reply) -> int | None:
        """Take the waiting guest's legal reply, and go on as `begin` does."""
        dealer = self._latest().dealer
        assert dealer.seat is not None
        dealer.answer(dealer.seat, reply)
        return self._play_on()

    def places(self) -> list[int]:
        """Return each seat's place, once the game is over."""
        return self._latest().dealer.game.places()

    def finished(self) -> Finished:
        """Return the whole game, once it is over."""
        in_play = self._latest()
        record, names = in_play.dealer.record(), [self._names[position] for position in in_play.positions]
        return Finished(in_play.number, names, record, replay(record, self._rules, in_play.dealer.game.deal))

    def _latest(self) -> DealInPlay:
        assert self._in_play
        return self._in_play

    def _play_on(self) -> int | None:
        in_play = self._latest()
        in_play.play(waiting_for=self._guests)
        if in_play.dealer.seat is not None:
            position = in_play.positions[in_play.dealer.seat]
            guest = self._in_process[position]
            guest.put(in_play.dealer.request(guest.next_id, guest.time_ms))
            return position
        explanations, _ = in_play.finish(last=False)
        for position, explanation in explanations.items():
            if position in self._in_process:
                self._in_process[position].restart()
            self._reporter.forfeit(self._names[position], in_play.number + 1, explanation)
        return None

    def _abandon(self) -> None:
        """Let stand-ins finish the game for the guests, since bots are promised the end of every game."""
        has_bots = len(self._guests) < len(self._names)
        while has_bots and self._in_play and (seat := self._in_play.dealer.seat) is not None:
            self._in_play.dealer.forfeit(seat, "crash")
            self._play_on()
