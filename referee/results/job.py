"""Define what a worker is asked to play, and what it sends back."""

from collections.abc import Sequence

import msgspec

from referee.protocol.faults import Explanation
from referee.protocol.limits import Limits
from referee.results.codecs import encode_record
from referee.results.keys import bot_seeds
from referee.rules.deal import shuffled
from referee.rules.record import GameRecord, Tally
from referee.rules.seating import seating
from referee.rules.variants import Rules

# No match crosses a multiple of this.
MATCH_DEALS = 500
ALIASES = "abcdefghij"


class MatchJob(msgspec.Struct, frozen=True):
    """A `MatchJob` asks for one table and one shift to play the deals from `start` up to `stop`.

    Its lists go by position at the table.
    """

    match: int
    bots: list[str]
    # Secret: the table's deals come from it.
    key: bytes
    shift: int
    start: int
    stop: int
    rules: Rules
    limits: Limits
    show_names: bool = False
    # Games in a row that each bot had lost on time before `start`.
    timeouts: list[int] = []
    trace: bool = False
    # For a trial: about how long to play, even if that cuts a game short.
    seconds: float | None = None
    by_hand: bool = False
    # The id of a habit that is mended for the bot at position 0. Such games must never be stored.
    mend: str | None = None

    def aliases(self) -> list[str]:
        if self.show_names:
            return self.bots
        if self.by_hand:
            positions = seating(len(self.bots), 0, 0)
            return [ALIASES[positions.index(position)] for position in range(len(positions))]
        return shuffled(
            ALIASES[: len(self.bots)], self.key, f"aliases {self.shift} {self.start // MATCH_DEALS}"
        )

    def seeds(self, deal: int) -> list[int]:
        return bot_seeds(self.key, "" if self.by_hand else f"{deal} {self.shift}", len(self.bots))

    def after(self, batch: "Batch") -> "MatchJob":
        """Return what is left of the match once `batch` has been played."""
        late = {(f.deal, f.position) for f in batch.faults if f.explanation.reason == "timeout"}
        timeouts = self.timeouts or [0] * len(self.bots)
        stop = batch.start + len(batch.records)
        for deal in range(batch.start, stop):
            timeouts = [count + 1 if (deal, p) in late else 0 for p, count in enumerate(timeouts)]
        return msgspec.structs.replace(self, start=stop, timeouts=timeouts)


class SeatFault(msgspec.Struct, array_like=True):
    deal: int
    seat: int
    position: int
    explanation: Explanation


class SeatLog(msgspec.Struct, array_like=True):
    deal: int
    seat: int
    position: int
    text: str


class SeatNotes(msgspec.Struct, array_like=True):
    deal: int
    seat: int
    position: int
    by_turn: dict[int, str]


class TokenUsage(msgspec.Struct, array_like=True):
    """A `TokenUsage` counts the answers that a model or an agent gave, and their tokens."""

    requests: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    bad_answers: int = 0

    def count(self, tokens_in: int, tokens_out: int) -> None:
        self.requests += 1
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(*map(int.__add__, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))


class SeatUsage(msgspec.Struct, array_like=True):
    deal: int
    seat: int
    position: int
    usage: TokenUsage


class Batch(msgspec.Struct):
    """A `Batch` holds consecutive finished games of one match, from the deal `start` on."""

    match: int
    start: int
    # By table position.
    tallies: list[Tally]
    records: list[bytes] = []
    # One byte for each game and table position.
    places: bytearray = msgspec.field(default_factory=bytearray)
    stopped: int = 0
    faults: list[SeatFault] = []
    logs: list[SeatLog] = []
    # By deal: the seats whose process was new for that game.
    starts: dict[int, list[int]] = {}
    # By position, and not stored: the seconds that each bot was charged, and its slowest decision's.
    thinking: dict[int, float] = {}
    slowest: dict[int, float] = {}
    # Not stored either: the wall time of its games, without the starting of processes.
    seconds: float = 0.0
    # Measured only in a trial: the part of `seconds` for which the table kept a core busy.
    busy_seconds: float = 0.0
    notes: list[SeatNotes] = []
    usage: list[SeatUsage] = []

    def add(self, record: GameRecord, positions: Sequence[int]) -> None:
        """Add a finished game. `positions` gives the position of the bot in each seat."""
        self.records.append(encode_record(record))
        self.places.extend([record.places[positions.index(position)] for position in range(len(positions))])
        self.stopped += record.stopped
