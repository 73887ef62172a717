"""What runs on a Dask worker: it unpacks, builds, confines and plays the bots that it is sent."""

import functools
import io
import socket
import tarfile
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec
import trio

from referee.bots.faults import BrokenBot
from referee.bots.limits import Limits
from referee.bots.program import Program
from referee.bots.snapshot import Snapshot
from referee.bots.supervisor import Supervisor, check_cancelled, supervised
from referee.bots.workshop import Workshop
from referee.errors import RefereeError
from referee.match.job import Batch, MatchJob
from referee.match.run import run_match
from referee.tournament.workers import prepare_and_try


class Run(msgspec.Struct, frozen=True):
    id: str
    sandbox: str
    hidden: list[str]


class Parcel(msgspec.Struct, frozen=True):
    snapshot: Snapshot
    # The snapshot's folder, as a tar file.
    files: bytes


class Answer(msgspec.Struct):
    batches: list[Batch] = []
    notes: list[str] = []
    error: RefereeError | None = None


class _Bench:
    """This worker's bots for one run, shared by its threads."""

    def __init__(self, run: Run) -> None:
        self.notes: list[str] = []
        self.workshop = Workshop(lambda text: self.notes.append(f"On {socket.gethostname()}: {text}"))
        self._programs: dict[str, Program] = {}
        self._lock = threading.Lock()
        try:
            self.workshop.confine(run.sandbox, [Path(path) for path in run.hidden])
        except BaseException:
            self.workshop.reaper.close()
            raise

    def program(self, parcel: Parcel, limits: Limits, supervisor: Supervisor) -> Program:
        while not self._lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            name = parcel.snapshot.name
            if name not in self._programs:
                folder = self.workshop.new_path()
                with tarfile.open(fileobj=io.BytesIO(parcel.files)) as archive:
                    # Made by the referee from a checked snapshot, over a cluster that is trusted anyway.
                    archive.extraction_filter = lambda member, path: member
                    archive.extractall(folder)
                snapshot = msgspec.structs.replace(parcel.snapshot, folder=str(folder))
                self._programs[name] = prepare_and_try(self.workshop, snapshot, limits, supervisor)
            return self._programs[name]
        finally:
            self._lock.release()


_benches: dict[str, _Bench] = {}
_benches_lock = threading.Lock()


def admit(run: Run, limits: Limits, parcel: Parcel) -> Answer:
    def job(bench: _Bench, answer: Answer, supervisor: Supervisor) -> None:
        bench.program(parcel, limits, supervisor)

    return _answer(run, job)


def play(run: Run, match: MatchJob, *parcels: Parcel) -> Answer:
    def job(bench: _Bench, answer: Answer, supervisor: Supervisor) -> None:
        programs = []
        for parcel in parcels:
            try:
                programs.append(bench.program(parcel, match.limits, supervisor))
            except BrokenBot as error:
                # It started on another worker, so this machine is at fault and not the bot.
                raise RefereeError(
                    f"{parcel.snapshot.name} cannot start here: {error}\nGive all workers its toolchain."
                ) from None
        run_match(match, programs, answer.batches.append, supervisor)

    return _answer(run, job)


def finish(run_id: str) -> None:
    with _benches_lock:
        bench = _benches.pop(run_id, None)
    if bench:
        bench.workshop.reaper.close()


def _answer(run: Run, job: Callable[[_Bench, Answer, Supervisor], None]) -> Answer:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    answer = Answer()

    async def work(bench: _Bench, scope: trio.CancelScope) -> None:
        try:
            await supervised(bench.workshop.reaper, functools.partial(job, bench, answer))
        except (RefereeError, OSError) as error:
            answer.error = _placed(error)
        scope.cancel()

    async def work_while_wanted(bench: _Bench) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(work, bench, nursery.cancel_scope)
            # Dask cannot stop a running task, but marks one whose referee has gone.
            while task.state != "cancelled":
                await trio.sleep(0.1)
            answer.error = RefereeError("a match was cancelled on the cluster. Run the command again.")
            nursery.cancel_scope.cancel()

    try:
        with _benches_lock:
            bench = _benches[run.id] = _benches.get(run.id) or _Bench(run)
    except (RefereeError, OSError) as error:
        return Answer(error=_placed(error))
    trio.run(work_while_wanted, bench)
    answer.notes = bench.notes
    return answer


def _placed(error: Exception) -> RefereeError:
    kind = BrokenBot if isinstance(error, BrokenBot) else RefereeError
    return kind(f"on the worker {socket.gethostname()}: {error}")
