"""Define the values that results hold."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Meta

from referee.protocol.limits import Limits
from referee.protocol.replay import Exchange, MessageDetails, Mismatch, Replay, exchanges, replay
from referee.results.codecs import Damaged, decode_record, unpack_tallies
from referee.results.job import MATCH_DEALS
from referee.results.keys import BY_HAND, deal_key, table_label
from referee.rules.deal import Deal, deal_cards
from referee.rules.record import GameRecord, Tally
from referee.rules.seating import seating
from referee.rules.variants import MAX_SEATS, MIN_SEATS, Rules

MAX_DEALS = 10_000_000
# The name of a ladder's schedule, and the start of the label of each challenge on it.
LADDER, CHALLENGE = "ladder", "challenge"
# A seat that a person took has this in place of a digest.
PERSON_DIGEST = "person"
# The schedule of the games against the bots that the marks name.
BEATS = "beats"
Stage: TypeAlias = Literal["main", "final"]
Status: TypeAlias = Literal["playing", "broken", "missing", "disqualified"]
_InMatch: TypeAlias = Annotated[int, Meta(ge=0, le=MATCH_DEALS)]


class FinalTerms(msgspec.Struct, frozen=True):
    """A `FinalTerms` holds the host's settings for a final."""

    top: Annotated[int, Meta(ge=2, le=64)] = 8
    prizes: Annotated[int, Meta(ge=1, le=64)] = 3
    # The most deals that each table plays.
    deals: Annotated[int, Meta(ge=1, le=MAX_DEALS)] = 480


class Final(msgspec.Struct, frozen=True):
    """A `Final` says who plays in the final, and whether it is over."""

    terms: FinalTerms
    # In the main stage's order. Empty until that stage has been played.
    finalists: list[str] = []
    # Bots that sit in the final only to fill its tables.
    fillers: list[str] = []
    # How many tables the final's are a sample of; 0 if they are no sample.
    population: int = 0
    # No more deals will be played: the prizes are clear, or `terms.deals` has been reached.
    over: bool = False


class Setup(msgspec.Struct, frozen=True):
    """A `Setup` holds the settings that a tournament is played under."""

    name: str
    seed: str
    table_size: Annotated[int, Meta(ge=MIN_SEATS, le=MAX_SEATS)]
    rules: Rules
    limits: Limits
    show_names: bool
    schedule: str = "round-robin"
    # Identifies the schedule and field that the planned tables were chosen for.
    plan: str = ""
    # How many tables those are a sample of; 0 if they are no sample.
    population: Annotated[int, Meta(ge=0)] = 0
    # Deals for each table of the main stage; None where all that were ever planned are wanted.
    deals: Annotated[int, Meta(ge=1, le=MAX_DEALS)] | None = None
    anchor: str | None = None
    final: Final | None = None
    # Pairs of bots that must not share a table. Games in which they did do not count.
    apart: list[tuple[str, str]] = []
    # The schedule's own settings.
    meetings: int = 6
    challenger: str | None = None
    # Whether the latest run began before the deadline, or with none. Formats 1 and 2 did not note it.
    trial: bool | None = None
    # When the run began that played the last game after the deadline. It is None until then.
    closed: Annotated[datetime, Meta(tz=True)] | None = None
    round: str | None = None

    def may_share(self, names: Collection[str]) -> bool:
        return not any(first in names and second in names for first, second in self.apart)

    def deals_of(self, stage: Stage) -> int:
        """Return the most deals that a table of `stage` plays, even if more were once planned."""
        deals = self.final.terms.deals if stage == "final" and self.final else self.deals
        return deals or MAX_DEALS


class Bot(msgspec.Struct, frozen=True):
    """A `Bot` is one revision of a bot."""

    id: int
    name: str
    revision: int
    digest: str
    # False for an old revision and for a bot that was removed.
    counts: bool


class ModelSpec(msgspec.Struct, frozen=True):
    """A `ModelSpec` is a bot that is a language model. `provider` is a name in the config."""

    provider: str
    model: str
    prompt: str = ""
    params: dict[str, Any] = {}


class Prices(msgspec.Struct, frozen=True):
    """`Prices` are for a million tokens, in whatever currency the host chose."""

    tokens_in: float
    tokens_out: float

    def cost(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.tokens_in + tokens_out * self.tokens_out) / 1e6


class Provenance(msgspec.Struct, frozen=True):
    """A `Provenance` says when a revision's files were first seen, and how they were run."""

    # None for a revision from format 1, which did not note it.
    first_seen: datetime | None
    # What was built and run, in words.
    ran: str = ""
    # The exact versions of its packages.
    pins: list[str] = []
    # How to enter the files again: with this command, as this one file, or else as a folder.
    command: list[str] = []
    single_file: str | None = None
    submitted: bool = False
    sample: bool = False
    model: ModelSpec | None = None
    prices: Prices | None = None


class Entry(msgspec.Struct, frozen=True):
    """An `Entry` is a bot that was entered, or a person on the roster, as the latest run found it."""

    name: str
    status: Status
    # Private to the entrant and the host: it may quote the bot's source or log.
    reason: str = ""
    digest: str | None = None
    received: datetime | None = None
    late: bool = False
    # The person's row of the roster, by column. Private, but for `public_name`.
    person: dict[str, str] | None = None
    public_name: str | None = None
    # For the host alone: whom on the roster, or which entry, this may be.
    doubt: str = ""
    # Equal for as long as the entry's files keep their sizes and times.
    stamp: str = ""
    # It is a refused upload, which never reached the submissions folder.
    only_uploaded: bool = False


class ClassRow(msgspec.Struct, frozen=True):
    """A `ClassRow` is one person of the roster, as a run found them."""

    cells: dict[str, str]
    entry: str


class Register(msgspec.Struct, frozen=True):
    """A `Register` lists every entry, whether it plays or not."""

    entries: list[Entry] = []
    roster_columns: list[str] = []
    # In the roster's order. Format 2 has none, since each of its entries has only its own `person`.
    people: list[ClassRow] = []

    def class_rows(self) -> list[ClassRow]:
        return self.people or [ClassRow(each.person, each.name) for each in self.entries if each.person]


class Table(msgspec.Struct, frozen=True):
    """A `Table` is a group of bots that play each other."""

    id: int
    # A bot's index here is its position.
    bots: list[Bot]
    # Set only where the deals are not keyed on the table's own bots.
    shared_label: str | None
    planned: bool
    counts: bool
    stage: Stage = "main"

    @property
    def label(self) -> str:
        return self.shared_label or table_label([(bot.name, bot.revision) for bot in self.bots])

    @property
    def is_by_hand(self) -> bool:
        return self.shared_label == BY_HAND

    @property
    def is_challenge(self) -> bool:
        """A challenge is a table that an entrant asked for on a ladder. Its games never count."""
        return self.label.startswith(CHALLENGE)


class Match(NamedTuple):
    """A `Match` is a run of deals at one table, played by the same processes.

    It has one game for each deal, numbered from `first_game`. The last three fields sum up those games.
    """

    first_game: Annotated[int, Meta(ge=1, le=2**53)]
    table_id: int
    shift: Annotated[int, Meta(ge=0)]
    first_deal: Annotated[int, Meta(ge=0, le=MAX_DEALS)]
    deals: _InMatch
    played: _InMatch
    stopped: _InMatch
    places: bytes
    tallies: bytes

    def totals(self) -> list[Tally]:
        """Return each bot's tally for the match, by its position at the table."""
        return unpack_tallies(self.tallies)


class StoredGame(msgspec.Struct):
    """A `StoredGame` holds a game's encoded record, and all that is needed to play it again."""

    number: int
    table: Table
    deal: int
    shift: int
    rules: Rules
    # The table's key is as secret as the seed that it comes from.
    key: bytes
    data: bytes

    @property
    def positions(self) -> tuple[int, ...]:
        return seating(len(self.table.bots), self.deal, self.shift)

    @property
    def bots(self) -> list[Bot]:
        """The bots are listed by seat."""
        return [self.table.bots[position] for position in self.positions]

    def record(self) -> GameRecord:
        """Decode the game's record. Only `replay` checks that it follows the rules."""
        try:
            record = decode_record(self.data)
        except Damaged as error:
            raise Damaged(f"game {self.number} is wrong ({error})") from None
        seats = range(len(self.table.bots))
        if len(record.places) != len(seats) or any(forfeit.seat not in seats for forfeit in record.forfeits):
            raise Damaged(f"game {self.number} has the wrong seats")
        return record

    def checked_replay(self, tallies: Sequence[Tally] | None = None) -> Replay:
        """Replay the game, and raise `Mismatch` if its record is not what the seed and the rules give."""
        try:
            record = decode_record(self.data)
        except Damaged as error:
            raise Mismatch(str(error)) from None
        return replay(record, self.rules, self.dealt_cards(), tallies)

    def replay(self) -> Replay:
        try:
            return self.checked_replay()
        except Mismatch as error:
            raise self._wrong(error) from None

    def exchanges(self, details: MessageDetails) -> list[Exchange]:
        try:
            return exchanges(self.record(), self.rules, self.dealt_cards(), details)
        except Mismatch as error:
            raise self._wrong(error) from None

    def dealt_cards(self) -> Deal:
        key = deal_key(self.key, self.deal, self.table.is_by_hand)
        return deal_cards(key, len(self.table.bots), self.rules)

    def _wrong(self, error: Mismatch) -> Damaged:
        return Damaged(f"game {self.number} is wrong ({error}; referee verify checks them all)")
