"""Unpack, build, confine and play the bots that a Dask worker is sent."""

import io
import socket
import tarfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

import msgspec

from referee.cancelling import Cancelled, cancelled_by, check_cancelled
from referee.entries.snapshot import Snapshot
from referee.entries.workspace import new_workspace
from referee.errors import Bug, RefereeError
from referee.match.series import run_match
from referee.match.trial import prepare_and_try
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor


class Run(msgspec.Struct, frozen=True):
    id: str
    sandbox: str
    hidden: list[str]


class PackedBot(msgspec.Struct, frozen=True):
    snapshot: Snapshot
    # The snapshot's folder, as a tar file.
    files: bytes


class Answer(msgspec.Struct):
    program: Program | None = None
    batches: list[Batch] = []
    notes: list[str] = []
    error: RefereeError | None = None


class _WorkerBots:
    """A `_WorkerBots` holds this worker's bots for one run, and is shared by its threads."""

    def __init__(self, run: Run) -> None:
        self.notes: list[str] = []
        self.reaper = Reaper()
        self._programs: dict[str, Program] = {}
        self._lock = threading.Lock()
        try:
            hidden = [Path(path) for path in run.hidden]
            self._workspace = new_workspace(self.reaper).confined(run.sandbox, hidden, self.note)
        except BaseException:
            self.reaper.close()
            raise

    def note(self, text: str) -> None:
        self.notes.append(f"On {socket.gethostname()}: {text}")

    def program(self, packed: PackedBot, limits: Limits, supervisor: Supervisor) -> Program:
        while not self._lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            key = packed.snapshot.folder
            if key not in self._programs:
                folder = self._workspace.new_path()
                with tarfile.open(fileobj=io.BytesIO(packed.files)) as archive:
                    # Made by the referee from a checked snapshot, over a cluster that is trusted anyway.
                    archive.extraction_filter = lambda member, path: member
                    archive.extractall(folder)
                snapshot = msgspec.structs.replace(packed.snapshot, folder=str(folder))
                self._programs[key] = prepare_and_try(
                    self._workspace, snapshot, limits, self.note, supervisor
                )
            return self._programs[key]
        finally:
            self._lock.release()


_bots_by_run: dict[str, _WorkerBots] = {}
_bots_by_run_lock = threading.Lock()


def admit(run: Run, limits: Limits, packed: PackedBot) -> Answer:
    def job(bots: _WorkerBots, answer: Answer, supervisor: Supervisor) -> None:
        answer.program = bots.program(packed, limits, supervisor)

    return _answer(run, job)


def play(run: Run, match: MatchJob, pins: list[list[str]], *packed_bots: PackedBot) -> Answer:
    """Play a match. `pins` has each bot's package versions, as the worker that admitted it chose them."""

    def job(bots: _WorkerBots, answer: Answer, supervisor: Supervisor) -> None:
        def take(item: Batch | str) -> None:
            if isinstance(item, str):
                bots.note(item)
            else:
                answer.batches.append(item)

        programs = []
        for packed, versions in zip(packed_bots, pins, strict=True):
            try:
                pinned = PackedBot(packed.snapshot.pinned(versions), packed.files)
                programs.append(bots.program(pinned, match.limits, supervisor))
            except BrokenBot as error:
                # It started on another worker, so this machine is at fault and not the bot.
                raise RefereeError(
                    f"{packed.snapshot.name} cannot start here: {error}\nInstall its tools on every worker."
                ) from None
        run_match(match, programs, take, supervisor)

    return _answer(run, job)


def finish(run_id: str) -> None:
    with _bots_by_run_lock:
        bots = _bots_by_run.pop(run_id, None)
    if bots:
        bots.reaper.close()


def _answer(run: Run, job: Callable[[_WorkerBots, Answer, Supervisor], None]) -> Answer:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def check() -> None:
        # Dask cannot stop a running task, but marks one whose referee has gone.
        if task.state == "cancelled":
            raise Cancelled

    answer = Answer()
    try:
        with _bots_by_run_lock:
            bots = _bots_by_run[run.id] = _bots_by_run.get(run.id) or _WorkerBots(run)
        answer.notes = bots.notes
        with cancelled_by(check), Supervisor(bots.reaper) as supervisor:
            job(bots, answer, supervisor)
    except Cancelled:
        answer.error = RefereeError("a match was cancelled on the cluster. Try again.")
    except (RefereeError, OSError) as error:
        kind = BrokenBot if isinstance(error, BrokenBot) else RefereeError
        answer.error = kind(f"on the worker {socket.gethostname()}: {error}")
    except Exception:
        answer.error = Bug(traceback.format_exc().rstrip())
    return answer
