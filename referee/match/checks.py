"""Run the steps of `referee check`. Each has a fresh process, so that one fault does not hide the next."""

import contextlib
import functools
import random
import time
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from referee.entries.recipe import how_to_choose
from referee.entries.snapshot import Snapshot
from referee.entries.workspace import Workspace
from referee.match.check_players import CheckedBot, CheckOpponent
from referee.match.player import Player
from referee.match.table import play_game
from referee.match.trial import Trial
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault, BrokenBot, Explanation
from referee.protocol.limits import Limits
from referee.protocol.messages import Hello
from referee.results.job import ALIASES
from referee.rules.cards import DECK, sort_cards
from referee.rules.deal import Deal, deal_cards
from referee.rules.game import Game
from referee.rules.variants import Rules
from referee.runtime.connection import Connection
from referee.runtime.process import BotProcess
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor

_MANY_GAMES = 100
# A slow bot gets shorter games, so that no step takes much longer than this.
_STEP_SECONDS = 4
_EXIT_SECONDS = 3
_FLUSH = "Flush stdout after each reply. In Python: print(line, flush=True); in C: fflush(stdout)."


class CheckResult(msgspec.Struct):
    step: str
    # A note says what was run, and is no step.
    result: Literal["ok", "FAIL", "skip", "note"]
    remark: str = ""
    explanation: Explanation | None = None


def examine(
    workspace: Workspace,
    snapshot: Snapshot,
    rules: Rules,
    seats: int,
    limits: Limits,
    deliver: Callable[[CheckResult | str], None],
    supervisor: Supervisor,
) -> None:
    """Deliver the result of each step, and notes as text. Raise `BrokenBot` if the bot cannot be built."""
    attempt = Trial(workspace, snapshot, limits, deliver, supervisor).outcome(always_start=False)
    deliver(CheckResult("ran" if attempt.program else "tried", "note", attempt.recipe.describe()))
    if passed_over := snapshot.choice.passed_over(attempt.file):
        other = next(rival for rival in snapshot.choice.rivals if rival != attempt.file)
        deliver(CheckResult("passed over", "note", f"{passed_over}. {how_to_choose(other)}"))
    if not attempt.program:
        raise BrokenBot(attempt.problem)
    for finding in BotCheck(attempt.program, rules, seats, limits, supervisor).findings():
        deliver(finding)


class _Failed(Exception):
    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation


class BotCheck:
    def __init__(
        self, program: Program, rules: Rules, seats: int, limits: Limits, supervisor: Supervisor
    ) -> None:
        self._program = program
        self._rules = rules
        self._seats = seats
        self._limits = limits
        self._supervisor = supervisor
        self._chance = random.Random(0)
        self._last_game = self._chance.getstate(), 0
        self._seconds: list[float] = []
        self._timeout: Explanation | None = None
        self._holds_back_output = False

    def findings(self) -> Iterator[CheckResult]:
        steps: list[tuple[str, Callable[[], str]]] = [
            ("handshake", self._handshake),
            ("flushing", self._flushing),
            ("ids", self._ids),
            ("forced lies", self._forced_lie),
            ("a huge hand", self._huge_hand),
            *(
                (f"{seats} seats", functools.partial(self._table_of, seats))
                for seats in sorted({3, 10, self._seats})
            ),
            ("many games", self._many_games),
            ("unknown fields and types", self._unknowns),
            ("exit at end of input", self._exit),
            ("time", self._time),
        ]
        skip_the_rest = False
        explained: set[str] = set()
        unplaced: Explanation | None = None
        for name, step in steps:
            if skip_the_rest and not (name == "time" and self._timeout):
                yield CheckResult(name, "skip")
                continue
            try:
                yield CheckResult(name, "ok", step())
                continue
            except _Failed as failed:
                why = failed.explanation
            # These two steps have to play, but must not take the blame for faults of play.
            if (name == "flushing" and why.reason != "timeout") or (
                name == "ids" and "wrong id" not in why.problem
            ):
                unplaced = unplaced or why
                yield CheckResult(name, "skip", "another fault got in the way")
                continue
            # Every later step would only wait for the same silence.
            skip_the_rest = skip_the_rest or name in ("handshake", "flushing")
            symptom = why.problem + why.stderr
            if symptom in explained:
                advised = Explanation(why.reason, why.problem, "See the same fault above.")
            else:
                advised = msgspec.structs.replace(why, hint=f"{self._advice(name, why)} {why.hint}".strip())
            explained.add(symptom)
            yield CheckResult(name, "FAIL", f"it {why.problem}", advised)
        if unplaced and not explained:
            yield CheckResult("ordinary play", "FAIL", f"it {unplaced.problem}", unplaced)

    def _advice(self, step: str, why: Explanation) -> str:
        """Return advice on what the step tests, but only if the bot passes a test that leaves that out."""
        if step == "handshake":
            misanswered = why.reason in ("timeout", "protocol")
            return 'Answer {"type":"hello","id":0} with {"id":0}.' if misanswered else ""
        if step == "ids":
            return "Do not count ids yourself."
        if step.endswith(" seats"):
            seats = int(step.split()[0])
            other = 3 if seats == 4 else 4
            # A rare fault of any kind could have struck once.
            if self._passes(self._table_of, other) and not self._passes(self._table_of, seats):
                return f'It plays with {other} seats. The number of seats is the length of "hand_sizes".'
            return ""
        advice, control = {
            "forced lies": ("With no card of the required rank, play any other.", self._honest_opening),
            "a huge hand": ("A hand can hold nearly every card, so do not fix its size.", self._openings),
            "many games": ("Start afresh at each game_start.", self._failed_game_alone),
            "unknown fields and types": (
                "Ignore fields, messages and events that are new.",
                self._failed_game_alone,
            ),
        }.get(step, ("", None))
        return advice if control and self._passes(control) else ""

    def _passes(self, control: Callable[..., object], *arguments: int) -> bool:
        timeout = self._timeout
        try:
            control(*arguments)
        except _Failed:
            self._timeout = timeout
            return False
        return True

    def _honest_opening(self) -> None:
        with self._seated() as bot:
            self._play(bot, turns=1, rig=functools.partial(_dealt_in_order, aces_last=False))

    def _openings(self) -> None:
        with self._seated() as bot:
            for _ in range(5):
                self._play(bot, turns=2 * self._seats)

    def _failed_game_alone(self) -> None:
        """Play the last game again as a fresh process's first, with no unknown fields or messages."""
        state, turns = self._last_game
        self._chance.setstate(state)
        with self._seated() as bot:
            self._play(bot, turns=turns)

    @contextlib.contextmanager
    def _process(self, limits: Limits) -> Iterator[Connection]:
        process = None
        try:
            process = BotProcess(self._program, limits.memory_mb, self._supervisor)
            yield Connection(process, limits)
        except BotFault as fault:
            if process:
                process.end()
            raise _Failed(fault.explain(process.log.tail if process else b"")) from None
        finally:
            if process:
                process.end()

    @contextlib.contextmanager
    def _seated(self) -> Iterator[CheckedBot]:
        try:
            with self._process(self._limits) as bot:
                bot.greet()
                yield CheckedBot(bot, self._seconds, self._rules.honest_count)
        except _Failed as failed:
            if failed.explanation.reason == "timeout":
                self._timeout = self._timeout or failed.explanation
            raise

    def _play(
        self,
        bot: CheckedBot,
        seats: int = 0,
        turns: int = 200,
        rig: Callable[[Deal], Deal] = lambda deal: deal,
        with_forfeit: bool = False,
    ) -> None:
        seats = seats or self._seats
        if self._seconds:
            turns = min(turns, max(2 * seats, int(_STEP_SECONDS * len(self._seconds) / sum(self._seconds))))
        self._last_game = self._chance.getstate(), turns
        rules = msgspec.structs.replace(self._rules.for_seats(seats), max_turns=turns)
        dealt = deal_cards(self._chance.randbytes(32), seats, rules)
        deal = rig(dealt)
        # A rigged deal is made for its opener.
        seat = self._chance.randrange(seats) if deal is dealt else deal.first
        players: dict[int, Player] = {
            other: CheckOpponent(
                self._chance, with_forfeit and other == (seat + 1) % seats, not rules.honest_count
            )
            for other in range(seats)
        }
        players[seat] = bot
        seeds = [self._chance.randrange(2**31) for _ in range(seats)]
        dealer, limits = Dealer(Game(rules, deal)), self._limits.for_games()
        if fault := play_game(dealer, players, list(ALIASES[:seats]), seeds, limits).get(seat):
            raise fault

    def _handshake(self) -> str:
        # A bot that never flushes still answers when its input ends, which tells it from a mute one.
        started = time.monotonic()
        with self._process(self._limits) as bot:
            bot.tell(Hello())
            bot.hang_up()
            answers_at_exit = bot.await_exit(started + _EXIT_SECONDS) and bot.last_words() is not None
        patience = (
            int(3000 * (time.monotonic() - started)) + 2000 if answers_at_exit else self._limits.startup_ms
        )
        started = time.monotonic()
        try:
            limits = msgspec.structs.replace(self._limits, startup_ms=min(patience, self._limits.startup_ms))
            with self._process(limits) as bot:
                bot.greet()
        except _Failed as failed:
            late = (
                patience > self._limits.startup_ms and time.monotonic() - started < (patience - 2000) / 3000
            )
            if late or not (answers_at_exit and failed.explanation.reason == "timeout"):
                raise
            self._holds_back_output = True
            return "answers hello"
        return f"answers hello after {(time.monotonic() - started) * 1000:.0f} ms"

    def _flushing(self) -> str:
        if self._holds_back_output:
            raise _Failed(Explanation("timeout", "answers only once its input has ended", _FLUSH))
        with self._seated() as bot:
            self._play(bot, turns=self._seats)
        return "no reply is held back"

    def _ids(self) -> str:
        with self._seated() as bot:
            for number in (41, 123_456, 2_000_000_000):
                bot.skip_to_id(number)
                self._play(bot, turns=self._seats)
        return "each reply has its request's id"

    def _forced_lie(self) -> str:
        with self._seated() as bot:
            self._play(bot, turns=1, rig=functools.partial(_dealt_in_order, aces_last=True))
        return "plays without holding the required rank"

    def _huge_hand(self) -> str:
        cards = sort_cards(DECK * self._rules.for_seats(self._seats).decks)
        kept = len(cards) - 2 * (self._seats - 1)

        def opener_has_nearly_all(deal: Deal) -> Deal:
            return Deal(
                [cards[:kept], *(cards[i : i + 2] for i in range(kept, len(cards), 2))], 0, [], deal.key
            )

        with self._seated() as bot:
            self._play(bot, turns=2 * self._seats, rig=opener_has_nearly_all)
        return f"copes with {kept} cards"

    def _table_of(self, seats: int) -> str:
        deadline = time.monotonic() + _STEP_SECONDS / 2
        with self._seated() as bot:
            for game in range(2 * seats):
                self._play(bot, seats, with_forfeit=game == 1 and seats > 2)
                if time.monotonic() > deadline:
                    break
        return "plays without a foul or a forfeit"

    def _many_games(self) -> str:
        deadline = time.monotonic() + _STEP_SECONDS
        games = 0
        with self._seated() as bot:
            while games < 3 or (games < _MANY_GAMES and time.monotonic() < deadline):
                # Short games for the second half, so that a slow bot gets through many too.
                has_time = time.monotonic() < deadline - _STEP_SECONDS / 2
                self._play(bot, turns=200 if has_time else self._seats)
                games += 1
        return f"plays {games} games in one process"

    def _unknowns(self) -> str:
        with self._seated() as bot:
            bot.sends_unknowns = True
            for _ in range(2):
                self._play(bot, turns=2 * self._seats)
        return "ignores what later versions may add"

    def _exit(self) -> str:
        with self._seated() as bot:
            self._play(bot, turns=self._seats)
            bot.bot.hang_up()
            if not bot.bot.await_exit(time.monotonic() + _EXIT_SECONDS):
                problem = f"was still running {_EXIT_SECONDS} s after its input ended"
                raise BotFault("protocol", problem, "Exit when reading stdin gives the end of the file.")
        return "exits"

    def _time(self) -> str:
        if self._timeout:
            raise _Failed(self._timeout)
        if not self._seconds:
            return "it made no decision to time"
        mean, slowest = 1000 * sum(self._seconds) / len(self._seconds), 1000 * max(self._seconds)
        limits = self._limits
        used = f"{mean:.2f} ms a decision, {slowest:.0f} ms at most, of {limits.move_ms:,} ms"
        if mean > limits.move_ms:
            hint = f"That empties its bank of {limits.bank_ms:,} ms in a whole game. Think less."
            raise _Failed(Explanation("timeout", f"takes {used}", hint))
        return f"{used} and a bank of {limits.bank_ms:,} ms"


def _dealt_in_order(deal: Deal, aces_last: bool) -> Deal:
    """Return a deal in which seat 0 opens, with no ace or with all of them."""
    cards = sort_cards(card for hand in deal.hands for card in hand)
    hands = [[cards.pop(-1 if aces_last else 0) for _ in hand] for hand in deal.hands]
    return Deal([sort_cards(hand) for hand in hands], 0, deal.draw_pile, deal.key)
