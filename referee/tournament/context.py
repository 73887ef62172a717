"""Set up what a run needs: a temporary folder, a sandbox and workers."""

import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import msgspec
import trio

from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.entries.workspace import Workspace, new_workspace
from referee.errors import BadInput, writing_to
from referee.platform import require_linux
from referee.runners.local import LocalRunner
from referee.runners.pool import Pool, open_pool
from referee.runners.runner import Runner
from referee.runtime.reaper import Reaper


class RunContext(msgspec.Struct, frozen=True):
    workspace: Workspace
    runner: Runner
    # For work that stays on this machine even where matches go to a cluster.
    pool: Pool
    reaper: Reaper

    @contextlib.asynccontextmanager
    async def with_own_folder(self) -> AsyncIterator["RunContext"]:
        """Give the same context a folder that is removed on leaving, so that the disk does not fill."""
        folder = self.workspace.new_path()
        with writing_to(self.workspace.folder):
            await trio.Path(folder).mkdir()
        try:
            yield msgspec.structs.replace(
                self, workspace=msgspec.structs.replace(self.workspace, folder=folder)
            )
        finally:
            self.runner.forget(folder)
            # If this is cut short, the reaper removes the rest.
            await trio.to_thread.run_sync(
                lambda: shutil.rmtree(folder, ignore_errors=True), abandon_on_cancel=True
            )


@contextlib.asynccontextmanager
async def open_context(
    config: Config,
    note: Callable[[str], None],
    jobs: int = 1,
    cluster: str | None = None,
    own_bots: bool = False,
) -> AsyncIterator[RunContext]:
    """Open a context. On leaving it, every process and temporary file is gone.

    `own_bots` says that none of the entries of the config's file will be run.
    """
    if cluster is not None:
        require_linux("a cluster")
        if config.has_models:
            raise BadInput("models and agents cannot play on a cluster. Play this config on one machine.")
    own_bots = own_bots or config.file is None
    title = str(config.file or config.results)
    async with entered_in_thread(_reaper()) as reaper, open_pool(jobs, title, reaper, note) as pool:
        workspace = await in_thread(new_workspace, reaper)
        hidden = await in_thread(hidden_paths, config)
        if cluster is None:
            workspace = await in_thread(workspace.confined, config.sandbox, hidden, note, own_bots)
            yield RunContext(workspace, LocalRunner(pool, workspace, jobs, note), pool, reaper)
            return
        from referee.runners.cluster import open_cluster

        async with open_cluster(cluster, config.sandbox, list(map(str, hidden)), note) as runner:
            yield RunContext(workspace, runner, pool, reaper)


def hidden_paths(config: Config) -> list[Path]:
    """Return what the sandbox must cover even where it lies inside a toolchain's folder."""
    hidden = config.private_paths()
    # The config's folder may hold backups of it, but /usr/local and its like cannot be spared.
    if config.file and len((folder := Path(os.path.realpath(config.file)).parent).parts) > 3:
        hidden.add(folder)
    return sorted(hidden)


@contextlib.contextmanager
def _reaper() -> Iterator[Reaper]:
    with contextlib.closing(Reaper()) as reaper:
        yield reaper
