"""Hold what a try or a review has found so far."""

import secrets
from datetime import UTC, datetime
from typing import Literal

import msgspec
import trio

from referee.lab.review import Review
from referee.live.try_games import GAME_CHARACTERS, PrintedBatch, shift_of
from referee.protocol.faults import Explanation
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.results.rows import Bot, StoredGame, Table
from referee.rules.variants import Rules

GAMES = 100


class TryGame(msgspec.Struct):
    """A `TryGame` is one game, with what the draft said in it. The draft has position 0."""

    stored: StoredGame
    # By position.
    places: bytes
    # These two go by turn.
    prints: dict[int, str]
    notes: dict[int, str]
    # What it printed outside its moves.
    log: str
    # By seat.
    explanations: dict[int, Explanation]

    @property
    def seat(self) -> int:
        return self.stored.positions.index(0)

    @property
    def forfeit(self) -> Explanation | None:
        return self.explanations.get(self.seat)

    @property
    def win(self) -> float:
        """This is the draft's share of the win."""
        return 1 / self.places.count(1) if self.places[0] == 1 else 0.0

    @property
    def size(self) -> int:
        texts = [*self.prints.values(), *self.notes.values(), self.log]
        texts += [why.details() for why in self.explanations.values()]
        return len(self.stored.data) + sum(100 + len(text) for text in texts)


class Score(msgspec.Struct):
    games: int
    wins: float


class Try(msgspec.Struct, kw_only=True, eq=False):
    """A `Try` is one press of the button Try or Review. It is kept only in memory."""

    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    # The entry's.
    name: str
    kind: Literal["try", "review"]
    asked: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    # The draft's, for finding its errors.
    paths: list[str]
    # As they are shown, with the samples that fill the table.
    opponents: list[str]
    rules: Rules
    limits: Limits
    state: Literal["queued", "playing", "done", "failed"] = "queued"
    # For a try. It is known once the draft has been built.
    planned_games: int = GAMES
    report: list[str] = []
    # By number. A review keeps only the games that it points to.
    games: dict[int, TryGame] = {}
    size: int = 0
    review: Review | None = None
    # The entry's last finished try at the same table.
    previous: Score | None = None
    scope: trio.CancelScope = msgspec.field(default_factory=trio.CancelScope)

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "failed")

    @property
    def score(self) -> Score:
        if self.review:
            return Score(self.review.own_games, self.review.win_share * self.review.own_games)
        return Score(len(self.games), sum(game.win for game in self.games.values()))

    def is_like(self, other: "Try") -> bool:
        mine, theirs = (
            (each.kind, sorted(each.opponents), each.rules, each.limits) for each in (self, other)
        )
        return mine == theirs

    def begin(self) -> None:
        if not self.is_over:
            self.state = "playing"

    def end(self, state: Literal["done", "failed"], *report: str) -> None:
        if not self.is_over:
            self.state = state
            self.report += report
            self.scope.cancel()

    def add(self, game: TryGame) -> None:
        room, notes = GAME_CHARACTERS, {}
        for turn, note in game.notes.items():
            if room > 0:
                notes[turn], room = note, room - len(note)
        game.notes = notes
        self.games[game.stored.number] = game
        self.size += game.size


def played_game(job: MatchJob, batch: Batch) -> TryGame:
    bots = [Bot(position, name, 1, "", False) for position, name in enumerate(job.bots)]
    table, shift = Table(0, bots, "try", planned=True, counts=True), shift_of(batch.start, len(bots))
    return TryGame(
        StoredGame(batch.start + 1, table, batch.start, shift, job.rules, job.key, batch.records[0]),
        bytes(batch.places),
        batch.prints if isinstance(batch, PrintedBatch) else {},
        next((each.by_turn for each in batch.notes if each.position == 0), {}),
        next((each.text for each in batch.logs if each.position == 0), ""),
        {fault.seat: fault.explanation for fault in batch.faults},
    )
