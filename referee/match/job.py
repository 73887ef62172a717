"""What a worker is asked to play, and what it sends back."""

import msgspec

from referee.bots.faults import Explanation
from referee.bots.limits import Limits
from referee.rules.deal import numbers, shuffled, subkey
from referee.rules.record import Tally
from referee.rules.settings import Rules

# No match crosses a multiple of this.
MATCH_DEALS = 500
ALIASES = "abcdefghij"


class MatchJob(msgspec.Struct, frozen=True):
    """One table and one shift, for the deals from `start` up to `stop`. Lists go by table position."""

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

    def aliases(self) -> list[str]:
        if self.show_names:
            return self.bots
        return shuffled(
            ALIASES[: len(self.bots)], self.key, f"aliases {self.shift} {self.start // MATCH_DEALS}"
        )

    def seeds(self, deal: int) -> list[int]:
        return bot_seeds(self.key, f"{deal} {self.shift}", len(self.bots))


def bot_seeds(key: bytes, game: str, seats: int) -> list[int]:
    """Below 2^31, so that they fit every language's int."""
    return [number >> 33 for number in numbers(key, f"seeds {game}", seats)]


def deal_key(table_key: bytes, deal: int) -> bytes:
    return subkey(table_key, f"deal {deal}")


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


class Batch(msgspec.Struct):
    """Consecutive finished games of one match, from the deal `start` on."""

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
