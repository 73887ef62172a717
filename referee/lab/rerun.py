"""Feed the messages of a stored game to any version of a bot, with no clock."""

import time
from collections.abc import Sequence

import msgspec

from referee.bounds import bounds
from referee.cancelling import check_cancelled, in_thread
from referee.config.model import Config
from referee.config.providers import connected
from referee.entries.packages.terms import PackageTerms
from referee.match.trial import Trial
from referee.protocol.faults import BotFault, BrokenBot, Explanation
from referee.protocol.limits import NOTE_CHARACTERS, Limits
from referee.protocol.messages import Challenge, ChallengeReply, Play, PlayReply, Reply
from referee.protocol.replay import Exchange
from referee.rules.cards import RANK_SPELLINGS
from referee.rules.game import IllegalPlay, take_cards
from referee.runtime.connection import Connection
from referee.runtime.process import BotProcess
from referee.runtime.supervisor import Supervisor
from referee.text import printable
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter

_LONG_SILENCE = 5
_EXIT_PATIENCE = 1


class RerunReporter(Reporter):
    """A `RerunReporter` is told how the bot takes each message, as it happens."""

    def sending(self, exchange: Exchange) -> None:
        """Report the message that is sent next."""

    def logged(self, text: str) -> None:
        """Report what the bot wrote to its log."""

    def answered(self, exchange: Exchange, reply: Reply, illegal: str) -> None:
        """Report a reply.

        `reply` equals the exchange's own if it is the same move. `illegal` says why it is no move.
        """


async def rerun(config: Config, script: Sequence[Exchange], reporter: RerunReporter) -> Explanation | None:
    """Feed `script` to the config's only bot. Return why it failed before the end, if it did."""
    async with open_context(config, reporter.note) as context:
        return await in_thread(_rerun, context, config, script, reporter)


def _rerun(
    context: RunContext, config: Config, script: Sequence[Exchange], reporter: RerunReporter
) -> Explanation | None:
    (source,) = config.sources
    with Supervisor(context.reaper) as supervisor:
        try:
            snapshot = context.workspace.snapshot(source, config.private_paths())
            if (snapshot := connected(snapshot, source, config)).billing:
                raise BrokenBot("a stored game can be fed only to a program that needs no provider.")
            snapshot = msgspec.structs.replace(snapshot, packages=PackageTerms(config.packages))
            trial = Trial(context.workspace, snapshot, config.limits, reporter.note, supervisor)
            attempt = trial.outcome(always_start=False)
            if attempt.program is None:
                raise BrokenBot(attempt.problem)
            process = BotProcess(attempt.program, config.limits.memory_mb, supervisor)
        except (BrokenBot, BotFault) as error:
            raise BrokenBot(f"{source.name} cannot start: {error}") from None
        feeder = _Feeder(process, reporter)
        try:
            feeder.feed(script)
        except BotFault as fault:
            return fault.explain()
        finally:
            process.end()
            feeder.pass_on_log()
    return None


class _Feeder:
    def __init__(self, process: BotProcess, reporter: RerunReporter) -> None:
        self._process = process
        self._reporter = reporter
        longest = bounds(Limits, "move_ms")[1]
        self._bot = Connection(process, Limits(longest, longest), lambda asked, clock: self._wait())
        self._asked_at: float | None = time.monotonic()

    def feed(self, script: Sequence[Exchange]) -> None:
        bot = self._bot
        bot.greet()
        for exchange in script:
            self.pass_on_log()
            self._reporter.sending(exchange)
            message = exchange.message
            if not isinstance(message, Play | Challenge):
                bot.tell(message)
                # Gives it the time to log what it makes of the notice.
                bot.flush(_EXIT_PATIENCE)
                continue
            bot.next_id, self._asked_at = message.id, time.monotonic()
            reply = bot.ask(message)
            self._process.read_stderr()
            self.pass_on_log()
            if isinstance(reply, PlayReply | ChallengeReply) and reply.note:
                self._reporter.logged(f"note: {printable(reply.note[:NOTE_CHARACTERS])}\n")
            try:
                self._reporter.answered(exchange, _as_recorded(reply, message), "")
            except IllegalPlay as error:
                self._reporter.answered(exchange, reply, str(error))
        bot.hang_up()
        bot.await_exit(time.monotonic() + _EXIT_PATIENCE)

    def pass_on_log(self) -> None:
        if text := self._process.log.take():
            self._reporter.logged(text)

    def _wait(self) -> None:
        check_cancelled()
        if self._asked_at is None or time.monotonic() > self._asked_at + _LONG_SILENCE:
            self.pass_on_log()
            if self._asked_at is not None:
                self._reporter.note("No reply yet. There is no clock, so this waits until it is stopped.")
            self._asked_at = None


def _as_recorded(reply: Reply, request: Play | Challenge) -> Reply:
    """Return the reply as a record would keep it: the move, and not how it was spelt."""
    if isinstance(reply, ChallengeReply):
        return ChallengeReply(reply.id, reply.call)
    assert isinstance(reply, PlayReply)
    cards = take_cards(request.hand.copy(), reply.cards)
    rank = request.rank if reply.rank is None else RANK_SPELLINGS.get(reply.rank, "?")
    count = None if reply.count == len(cards) else reply.count
    return PlayReply(reply.id, cards, None if rank == request.rank else rank, count)
