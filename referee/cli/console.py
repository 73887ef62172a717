"""Print notes and progress on stderr."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Never

from referee.cli import waiting
from referee.platform import PLATFORM
from referee.text import printable
from referee.tournament.reporter import ForfeitReporter

if TYPE_CHECKING:
    from tqdm import tqdm

    from referee.config.model import Config


def note(text: str) -> None:
    # A closed terminal is no reason to stop playing.
    with contextlib.suppress(OSError):
        print(printable(text, keep="\n\t"), file=sys.stderr, flush=True)


def note_round(name: str | None) -> None:
    if name is not None:
        note(f"This is the round '{name}'.")


def tournament_command(config: "Config") -> str:
    """Return the command that plays the config's round."""
    assert config.file
    command = f"referee tournament {quoted(config.file)}"
    return command if config.round is None else f"{command} --round {PLATFORM.quote(config.round)}"


def quoted(path: Path | str) -> str:
    """Return a path or word as it must be typed in a command that the user may paste."""
    return printable(PLATFORM.quote(str(path)))


class Console(ForfeitReporter):
    """A `Console` shows a run: a progress bar on a terminal, and each bot's first forfeit of each kind."""

    def __init__(self, show_bar: bool = True) -> None:
        super().__init__()
        self._show_bar = show_bar and sys.stderr.isatty()
        self._bar: tqdm[Never] | None = None

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            waiting.showing_bar(None)
            self._bar.close()
        waiting.doing("Working")

    def note(self, text: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        note(text)

    def doing(self, text: str) -> None:
        waiting.doing(text)

    def progress(self, stored: int, planned: int) -> None:
        if not self._show_bar:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                total=planned, initial=stored, unit=" games", leave=False, smoothing=0.05, miniters=1
            )
            waiting.showing_bar(self._bar.refresh)
        self._bar.total = planned
        self._bar.update(stored - self._bar.n)
