"""Turn sources into programs, in one run's temporary folder and sandbox."""

import re
import secrets
import tempfile
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import msgspec

from referee.entries.build import build
from referee.entries.bytecode import with_bytecode
from referee.entries.cache import cache_folder
from referee.entries.launch import make_launch, resolve_command, runtime_settings
from referee.entries.packages.supply import install_packages, with_node_modules
from referee.entries.probing import toolchain_problem, tools_named
from referee.entries.snapshot import Snapshot, take_snapshot
from referee.entries.source import Source
from referee.errors import RefereeError, writing_to
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.runtime.crash_hints import missing_packages_hint
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.sandbox import Sandbox, SandboxUnavailable, open_sandbox
from referee.runtime.supervisor import Supervisor

# A script may call `simulate` a thousand times.
_author_was_told = threading.Event()


class Workspace(msgspec.Struct, frozen=True):
    """A `Workspace` holds a run's folder and sandbox. It is plain data, so that workers can be sent it."""

    folder: Path
    sandbox: Sandbox | None = None
    # Whether new builds go into the cache, where they stay for weeks.
    keeps_builds: bool = True

    def confined(
        self, mode: str, hidden: Sequence[Path], note: Callable[[str], None], own_bots: bool = False
    ) -> "Workspace":
        """Return this workspace with the sandbox that `mode` asks for, and note any missing protection.

        `own_bots` means that an author is running bots of their own choice, and not other people's entries.
        """
        if shortfall := PLATFORM.shortfall:
            note(shortfall)
        if mode == "off":
            return self
        try:
            with writing_to(self.folder):
                sandbox = open_sandbox(self.new_path(), [*hidden, self.folder, cache_folder()])
        except SandboxUnavailable as reason:
            if mode == "required":
                raise RefereeError(f"the sandbox is required but does not work: {reason}") from None
            if own_bots and not PLATFORM.has_sandbox:
                if not _author_was_told.is_set():
                    _author_was_told.set()
                    note(f"{PLATFORM.name} has no sandbox, so bots run like any other program of yours.")
                return self
            note(
                "Warning: bots run with no sandbox. They can read and change your files (the seed, the "
                "results and other bots among them), see your environment and processes, and use the "
                f"network. The sandbox does not work because {reason}"
            )
            return self
        return Workspace(self.folder, sandbox)

    def new_path(self) -> Path:
        return self.folder / secrets.token_hex(6)

    def without_paths(self, text: str) -> str:
        """Return the text without this workspace's temporary folders, which mean nothing to an entrant."""
        return re.sub(rf"{re.escape(str(self.folder))}(/[0-9a-f]{{12}})*/?", "", text)

    def snapshot(self, source: Source, private: Collection[Path]) -> Snapshot:
        with writing_to(self.folder):
            return take_snapshot(source, self.new_path(), private)

    def prepare(
        self, snapshot: Snapshot, memory_mb: int, supervisor: Supervisor, note: Callable[[str], None]
    ) -> Program:
        if snapshot.off_limits is not None:
            # A build can learn where these are, and can write in the first.
            off_limits = [*snapshot.off_limits, str(self.folder), str(cache_folder())]
            snapshot = msgspec.structs.replace(snapshot, off_limits=off_limits)
        with writing_to(self.folder):
            packages = install_packages(snapshot, supervisor, note)
            if packages.missing:
                note(f"{snapshot.name} lacks packages. {missing_packages_hint(packages.missing)}")
            # Beside the snapshot, so that both are removed together.
            beside = Path(snapshot.folder).with_name(self.new_path().name)
            snapshot = with_node_modules(snapshot, packages, beside)
            commands = [*snapshot.recipe.build, snapshot.recipe.command]
            try:
                folder = build(snapshot, packages, self.sandbox, supervisor, note, self.keeps_builds)
                argv, tools = resolve_command(snapshot.recipe.command, folder, snapshot)
            except BrokenBot as error:
                if problem := toolchain_problem(tools_named(commands), self.folder, self.sandbox, supervisor):
                    raise BrokenBot(f"it cannot be built here. {problem}") from None
                raise BrokenBot(f"{error}\n{missing_packages_hint(packages.missing)}".rstrip()) from None
            if self.sandbox and tools:
                argv, folder = with_bytecode(
                    argv, tools[0], folder, snapshot.recipe.cwd, self.sandbox, supervisor
                )
            # A compiled program may need the libraries that came with its compiler.
            mounted = tools or tools_named(commands)
            settings = runtime_settings(memory_mb)
            has_network = bool(snapshot.access and snapshot.access.network)
            sandbox = self.sandbox.with_network() if self.sandbox and has_network else self.sandbox
            launch = make_launch(argv, mounted, folder, packages, sandbox, settings, recipe=snapshot.recipe)
            launch = snapshot.without_keys(launch)
            if snapshot.billing:
                launch.env.update(snapshot.billing.env)
            problem = toolchain_problem(tools[:1], self.folder, self.sandbox, supervisor)
        return Program(
            snapshot.name,
            launch,
            bool(self.sandbox),
            str(self.folder),
            snapshot.missing_file_hint,
            snapshot.recipe.describe(),
            packages.pins_to_keep(snapshot.packages.pins or []),
            packages.missing,
            problem,
            has_network,
        )


def new_workspace(reaper: Reaper) -> Workspace:
    """Return a workspace that has no sandbox yet. Its folder is removed when `reaper` is closed."""
    with writing_to(Path(tempfile.gettempdir())):
        folder = Path(tempfile.mkdtemp(prefix="referee-")).resolve()
    reaper.remove_at_exit(str(folder))
    return Workspace(folder)
