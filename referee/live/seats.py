"""Seat an entrant at a game by hand, against samples or their own bot."""

import queue
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import trio

from referee.cancelling import check_cancelled, in_thread
from referee.config.file import with_current_submissions
from referee.config.model import Config
from referee.entries.samples import with_samples
from referee.entries.source import Source, from_sample
from referee.errors import BadInput, describe
from referee.lab.by_hand import play_at
from referee.live.ladder_setup import table_size
from referee.live.refusal import Refusal
from referee.live.signal import Signal
from referee.protocol.messages import Challenge, Notice, Play, PlayReply, Reply
from referee.rules.game import IllegalPlay, take_cards
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter

IDLE_SECONDS = 600


class HumanSeat:
    """A `HumanSeat` is sent just what a bot in its place would be. The game asks it from another thread."""

    time_ms = IDLE_SECONDS * 1000

    def __init__(self, entry: str) -> None:
        self.entry = entry
        self.id = secrets.token_hex(8)
        self.next_id = 1
        # By seat, once the bots have started.
        self.names: list[str] = []
        self.messages: list[dict[str, Any]] = []
        # Why the table has closed, or empty.
        self.closed = ""
        self.scope = trio.CancelScope(relative_deadline=IDLE_SECONDS)
        self._news = Signal()
        self._asked: Play | Challenge | None = None
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._while_waiting: Callable[[], None] = lambda: None

    @property
    def has_result(self) -> bool:
        return bool(self.messages) and self.messages[-1]["type"] == "game_end"

    def sit(self, names: list[str], while_waiting: Callable[[], None]) -> "HumanSeat":
        self.names, self._while_waiting = names, while_waiting
        return self

    def tell(self, message: Notice) -> None:
        trio.from_thread.run_sync(self._post, msgspec.to_builtins(message), None)

    def ask(self, request: Play | Challenge) -> Reply:
        self.next_id += 1
        trio.from_thread.run_sync(self._post, msgspec.to_builtins(request), request)
        while True:
            check_cancelled()
            self._while_waiting()
            try:
                return self._replies.get(timeout=0.1)
            except queue.Empty:
                continue

    def reply(self, fields: dict[str, Any]) -> None:
        """Take the person's reply. A slip is refused, where a bot's would forfeit."""
        asked = self._asked
        if asked is None or self.closed or fields.get("id") != asked.id:
            raise Refusal("conflict", "that is not the question which the table is waiting for.")
        try:
            # A note of any type is ignored, like any other extra field.
            reply = msgspec.convert(fields | {"note": None}, asked.reply_type)
            if isinstance(reply, PlayReply):
                take_cards(asked.hand.copy(), reply.cards)
        except msgspec.ValidationError as error:
            raise BadInput(f"that is no reply to this question: {error}.") from None
        except IllegalPlay as error:
            raise BadInput(
                f"you {str(error).replace(' it does', ' you do').replace('it holds', 'you hold')}."
            ) from None
        self._asked = None
        self.scope.relative_deadline = IDLE_SECONDS
        self._replies.put(reply)

    async def wait_for_more_than(self, known: int) -> None:
        await self._news.until(lambda: len(self.messages) > known or self.closed)

    def close(self, why: str) -> None:
        self.closed = self.closed or why
        self.scope.cancel()
        self._news.send()

    def _post(self, message: dict[str, Any], asked: Play | Challenge | None) -> None:
        self.messages.append(message)
        self._asked = asked
        self._news.send()


class HumanSeats:
    def __init__(self, context: RunContext, nursery: trio.Nursery, reporter: Reporter) -> None:
        self._context, self._nursery, self._reporter = context, nursery, reporter
        # Each person's latest, open or not, by the person's id.
        self._seats: dict[int, HumanSeat] = {}

    def of(self, person: int, entry: str) -> HumanSeat | None:
        """Return the person's seat. Close one from before a change of team, where that team's bot may sit."""
        if person in self._seats and self._seats[person].entry != entry:
            self._seats.pop(person).close("Your team has changed.")
        return self._seats.get(person)

    async def open(self, config: Config, person: int, name: str, opponents: Sequence[str]) -> HumanSeat:
        """Open a table, and close any earlier one.

        An opponent is `sample:NAME`, or `name`, which is the person's own entry.
        """
        table = await in_thread(_table, config, name, opponents)
        most = config.server.open_tables
        if sum(not seat.closed for other, seat in self._seats.items() if other != person) >= most:
            raise Refusal("too many", f"all {most} tables are taken. Try again in a few minutes.")
        if old := self._seats.get(person):
            old.close("You took a seat at another table.")
        seat = self._seats[person] = HumanSeat(name)
        self._nursery.start_soon(self._play, seat, table)
        return seat

    async def _play(self, seat: HumanSeat, config: Config) -> None:
        why = f"The table closed after {IDLE_SECONDS // 60} minutes with no move."
        try:
            async with self._context.with_own_folder() as context:
                with seat.scope:
                    await play_at(context, config, seat.sit, Reporter())
                    why = "The game is over."
        except BadInput as error:
            why = str(error)
        except Exception as error:
            self._reporter.note(f"A game by hand failed: {describe(error)}")
            why = "The server had trouble of its own. Try again."
        seat.close(why)


def _table(config: Config, name: str, opponents: Sequence[str]) -> Config:
    size = table_size(config)
    if len(opponents) >= size:
        raise Refusal("conflict", f"a table seats {size}, so name at most {size - 1} opponents.")
    own = [
        source
        for source in with_current_submissions(config).sources
        if source.submitted and source.name == name
    ]

    def source_of(opponent: str) -> Source:
        if opponent != name:
            return from_sample(opponent.removeprefix("sample:")[:80])
        if not own:
            raise Refusal("conflict", "you have no bot yet. Upload one, or play against the samples.")
        return own[0]

    sources = with_samples([source_of(opponent) for opponent in opponents], size - 1)
    # With no seed, the deal is a random one that is never played again.
    return msgspec.structs.replace(config, sources=sources, refused={}, disqualified=[], seed=None)
