"""Run matches on a Dask cluster. Workers get bots' files and table keys, and never store results."""

import contextlib
import functools
import io
import logging
import secrets
import tarfile
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from referee.entries.snapshot import Snapshot
from referee.errors import BadInput, RefereeError
from referee.protocol.limits import Limits
from referee.results.job import MatchJob
from referee.runners import remote
from referee.runners.runner import Admitted, Deliver

if TYPE_CHECKING:
    from distributed import Client, Future

_CONNECT_SECONDS = 10
_ATTEMPTS = 5


class ClusterRunner:
    def __init__(
        self, client: "Client", sandbox: str, hidden: list[str], note: Callable[[str], None]
    ) -> None:
        self.parallel = max(1, sum(client.nthreads().values()))
        # Enough to keep every thread fed, and workers that join later.
        self.slots = max(16, 2 * self.parallel)
        self._client = client
        self._run = remote.Run(secrets.token_hex(8), sandbox, hidden)
        self._note = functools.cache(note)
        # By the snapshot's folder.
        self._packed: dict[str, Future[remote.PackedBot]] = {}

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        packed = self._packed[snapshot.folder] = await _in_thread(lambda: self._send(snapshot))
        program = (await self._call(remote.admit, limits, packed)).program
        assert program
        return Admitted(snapshot, program)

    async def play(self, job: MatchJob, bots: Sequence[Admitted], deliver: Deliver) -> None:
        packed_bots = [self._packed[bot.snapshot.folder] for bot in bots]
        answer = await self._call(remote.play, job, [bot.program.pins for bot in bots], *packed_bots)
        for batch in answer.batches:
            await deliver(batch)

    def forget(self, folder: Path) -> None:
        self._packed = {key: packed for key, packed in self._packed.items() if Path(key).parent != folder}

    def _send(self, snapshot: Snapshot) -> "Future[remote.PackedBot]":
        files = io.BytesIO()
        with tarfile.open(fileobj=files, mode="w") as archive:
            archive.add(snapshot.folder, ".")
        # A task rather than scattered data: the scheduler can make it again when its worker is lost.
        packed: Future[remote.PackedBot] = self._client.submit(
            remote.PackedBot, snapshot, files.getvalue(), pure=False
        )
        return packed

    def clean_up(self) -> None:
        with contextlib.suppress(Exception):
            self._client.cancel(list(self._packed.values()))
            self._client.run(remote.finish, self._run.id, on_error="ignore", callback_timeout=1)

    async def _call(self, task: Callable[..., remote.Answer], *arguments: Any) -> remote.Answer:
        from distributed import KilledWorker

        for _ in range(_ATTEMPTS):
            try:
                future = self._client.submit(task, self._run, *arguments, pure=False)
                answer: remote.Answer = await self._result(future)
            except KilledWorker:
                continue
            except Exception as error:
                raise RefereeError(
                    f"the cluster failed: {type(error).__name__}: {error}. Check that the scheduler is up, "
                    "and that it and its workers have this version of referee, then run it again."
                ) from None
            for note in answer.notes:
                self._note(note)
            if answer.error:
                raise answer.error
            return answer
        raise RefereeError("the cluster keeps losing its workers. See their logs, then try again.")

    async def _result(self, future: "Future[Any]") -> Any:
        token, done = trio.lowlevel.current_trio_token(), trio.Event()

        def wake(_: object) -> None:
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        future.add_done_callback(wake)
        while not future.done():
            with trio.move_on_after(5):
                await done.wait()
            done = trio.Event()
            if not future.done() and not await _in_thread(self._client.nthreads):
                self._note("The cluster has no workers. Waiting for one: dask worker ADDRESS")
        return await _in_thread(future.result)


async def _in_thread(call: Callable[[], Any]) -> Any:
    return await trio.to_thread.run_sync(call, abandon_on_cancel=True)


@contextlib.asynccontextmanager
async def open_cluster(
    address: str, sandbox: str, hidden: list[str], note: Callable[[str], None]
) -> AsyncIterator[ClusterRunner]:
    client = await _in_thread(lambda: _connect(address))
    runner = None
    try:
        runner = await _in_thread(lambda: ClusterRunner(client, sandbox, hidden, note))
        yield runner
    finally:
        with trio.CancelScope(shield=True), contextlib.suppress(Exception):
            if runner:
                await _in_thread(runner.clean_up)
            await _in_thread(lambda: client.close(timeout=1))


def _connect(address: str) -> "Client":
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise BadInput('a cluster needs Dask. In referee\'s folder, run: pip install ".[cluster]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"})
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise RefereeError(
            f"no Dask scheduler answers at '{address}' ({error}). Start one with: dask scheduler, and give "
            "the address that it prints."
        ) from None
