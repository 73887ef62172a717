"""One run's temporary folder and sandbox, in which bots go from sources to programs."""

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import msgspec

from referee.bots.build import build, cache_folder
from referee.bots.program import Program, make_launch, resolve_command, runtime_settings
from referee.bots.reaper import Reaper
from referee.bots.sandbox import Sandbox, SandboxUnavailable, open_sandbox
from referee.bots.snapshot import Snapshot, take_snapshot
from referee.bots.source import Source
from referee.bots.supervisor import Supervisor
from referee.bots.usage import MEASURABLE
from referee.errors import RefereeError


class Workshop:
    def __init__(self, note: Callable[[str], None]) -> None:
        self.note = note
        self.reaper = Reaper()
        self.folder = Path(tempfile.mkdtemp(prefix="referee-")).resolve()
        self.reaper.remove_at_exit(str(self.folder))
        self.sandbox: Sandbox | None = None
        self._numbers = itertools.count()

    def confine(self, mode: str, hidden: Sequence[Path]) -> None:
        """Choose the sandbox for all that is prepared afterwards, and say what protection is missing."""
        if not MEASURABLE:
            self.note(
                "This system does not show what a process uses, so bots are charged wall time, and "
                "their memory is not limited. Keep the machine quiet, or use Linux."
            )
        if mode == "off":
            return
        try:
            self.sandbox = open_sandbox(self.new_path(), [*hidden, self.folder, cache_folder()])
        except SandboxUnavailable as reason:
            if mode == "required":
                raise RefereeError(f"the sandbox is required but does not work: {reason}") from None
            self.note(
                "Warning: bots run with no sandbox. They can read and change your files (the seed, the "
                "results and other bots among them), see your environment and processes, and use the "
                f"network. The sandbox does not work because {reason}"
            )

    def new_path(self) -> Path:
        return self.folder / str(next(self._numbers))

    def snapshot(self, source: Source, private: Collection[Path]) -> Snapshot:
        return take_snapshot(source, self.new_path(), private)

    def prepare(self, snapshot: Snapshot, memory_mb: int, supervisor: Supervisor) -> Program:
        if snapshot.off_limits is not None:
            # A build can learn where these are, and can write in the first.
            off_limits = [*snapshot.off_limits, str(self.folder), str(cache_folder())]
            snapshot = msgspec.structs.replace(snapshot, off_limits=off_limits)
        folder = build(snapshot, self.sandbox, supervisor, self.note)
        argv, tools = resolve_command(snapshot.recipe.command, folder, snapshot)
        launch = make_launch(argv, tools, folder, self.sandbox, runtime_settings(memory_mb))
        return Program(
            snapshot.name, launch, bool(self.sandbox), str(self.folder), snapshot.missing_file_hint
        )


@contextlib.contextmanager
def open_workshop(note: Callable[[str], None]) -> Iterator[Workshop]:
    workshop = Workshop(note)
    try:
        yield workshop
    finally:
        workshop.reaper.close()
