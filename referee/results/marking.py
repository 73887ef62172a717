"""Define what is stored for marks and extensions, beside a tournament's own games."""

from datetime import datetime
from pathlib import Path

import msgspec

from referee.results.rows import ClassRow


class Points(msgspec.Struct, frozen=True):
    """`Points` are the keys of a config's [marks] section."""

    working: float = 0.0
    # By the name of the bot to beat.
    beats: dict[str, float] = {}
    rank: float = 0.0


class BeatsResult(msgspec.Struct, frozen=True):
    """A `BeatsResult` says how one version of an entry did against copies of one bot."""

    beats: bool
    games: int
    wins: float


class LateResult(msgspec.Struct, frozen=True, kw_only=True):
    """A `LateResult` is a version that came within an extension, rated against the finished field."""

    digest: str | None
    received: datetime
    # The folder that holds its games, inside `late_folder`.
    folder: str
    # Why it cannot start, or empty. The figures are there only if it can.
    problem: str = ""
    rank: int = 0
    elo: float = 0.0
    elo_low: float = 0.0
    elo_high: float = 0.0
    games: int = 0
    wins: float = 0.0
    fouls: int = 0
    forfeits: int = 0
    # Its people, if they joined the class after the round had finished.
    newcomers: list[ClassRow] = []


class Marking(msgspec.Struct, frozen=True, kw_only=True):
    points: Points | None = None
    # The games were played before the deadline, so no mark is final.
    is_trial: bool = False
    # By an entry's digest, and then by the bot to beat.
    beats: dict[str, dict[str, BeatsResult]] = {}
    # By the bot to beat: the digest of the version that was played against.
    against: dict[str, str] = {}
    # The rest go by the entry's name.
    extensions: dict[str, datetime] = {}
    late: dict[str, LateResult] = {}
    # A sign of the version that was last looked at for each extension.
    seen: dict[str, str] = {}


def beats_folder(results: Path) -> Path:
    return results / "beats"


def late_folder(results: Path) -> Path:
    return results / "late"
