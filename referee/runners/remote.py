"""What runs on a Dask worker: it unpacks, builds, confines and plays the bots that it is sent."""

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
    """This worker's bots for one run, shared by its threads."""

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

    def program(self, parcel: PackedBot, limits: Limits, supervisor: Supervisor) -> Program:
        while not self._lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            key = parcel.snapshot.folder
            if key not in self._programs:
                folder = self._workspace.new_path()
                with tarfile.open(fileobj=io.BytesIO(parcel.files)) as archive:
                    # Made by the referee from a checked snapshot, over a cluster that is trusted anyway.
                    archive.extraction_filter = lambda member, path: member
                    archive.extractall(folder)
                snapshot = msgspec.structs.replace(parcel.snapshot, folder=str(folder))
                self._programs[key] = prepare_and_try(
                    self._workspace, snapshot, limits, self.note, supervisor
                )
            return self._programs[key]
        finally:
            self._lock.release()


_benches: dict[str, _WorkerBots] = {}
_benches_lock = threading.Lock()


def admit(run: Run, limits: Limits, parcel: PackedBot) -> Answer:
    def job(bench: _WorkerBots, answer: Answer, supervisor: Supervisor) -> None:
        answer.program = bench.program(parcel, limits, supervisor)

    return _answer(run, job)


def play(run: Run, match: MatchJob, pins: list[list[str]], *parcels: PackedBot) -> Answer:
    """`pins` are the versions of each bot's packages, as the worker that admitted it resolved them."""

    def job(bench: _WorkerBots, answer: Answer, supervisor: Supervisor) -> None:
        def take(item: Batch | str) -> None:
            bench.note(item) if isinstance(item, str) else answer.batches.append(item)

        programs = []
        for parcel, versions in zip(parcels, pins, strict=True):
            try:
                pinned = PackedBot(parcel.snapshot.pinned(versions), parcel.files)
                programs.append(bench.program(pinned, match.limits, supervisor))
            except BrokenBot as error:
                # It started on another worker, so this machine is at fault and not the bot.
                raise RefereeError(
                    f"{parcel.snapshot.name} cannot start here: {error}\nGive all workers its toolchain."
                ) from None
        run_match(match, programs, take, supervisor)

    return _answer(run, job)


def finish(run_id: str) -> None:
    with _benches_lock:
        bench = _benches.pop(run_id, None)
    if bench:
        bench.reaper.close()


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
        with _benches_lock:
            bench = _benches[run.id] = _benches.get(run.id) or _WorkerBots(run)
        answer.notes = bench.notes
        with cancelled_by(check), Supervisor(bench.reaper) as supervisor:
            job(bench, answer, supervisor)
    except Cancelled:
        answer.error = RefereeError("a match was cancelled on the cluster. Try again.")
    except (RefereeError, OSError) as error:
        kind = BrokenBot if isinstance(error, BrokenBot) else RefereeError
        answer.error = kind(f"on the worker {socket.gethostname()}: {error}")
    except Exception:
        answer.error = Bug(traceback.format_exc().rstrip())
    return answer
