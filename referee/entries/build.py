"""Build a bot, confined like the bot itself, and cache the result by its content."""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from referee.entries.build_step import BUILD_DISK, BuildClock, run_step
from referee.entries.cache import CACHE_DAYS, cache_folder
from referee.entries.go_cache import with_standard_library
from referee.entries.launch import make_launch, resolve_command
from referee.entries.packages.terms import Installed
from referee.entries.products import link_product
from referee.entries.recipe import Recipe
from referee.entries.snapshot import NOT_THE_BOTS_DOING, Snapshot
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.runtime.language_table import LANGUAGES
from referee.runtime.sandbox import Sandbox
from referee.runtime.supervisor import Supervisor
from referee.text import shorten

BUILD_SECONDS = 300
_SETTINGS = {name: value for language in LANGUAGES for name, value in language.build_env.items()}


def build(
    snapshot: Snapshot,
    packages: Installed,
    sandbox: Sandbox | None,
    supervisor: Supervisor,
    note: Callable[[str], None],
    keep: bool,
) -> Path:
    """Build the bot, and return the folder to run it in. With `keep`, a new build goes into the cache.

    The snapshot itself stays as it was taken.
    """
    recipe, original = snapshot.recipe, Path(snapshot.folder)
    if sandbox and not (recipe.build or recipe.writes):
        return original
    # The folder is new each time, since a worker may have been lost halfway through this build.
    folder = Path(tempfile.mkdtemp(prefix="built-", dir=original.parent), "bot")
    if not recipe.build:
        _copy(original, folder, recipe)
        return folder
    steps = [resolve_command(command, original, snapshot) for command in recipe.build]
    versions = [(tool.path, os.stat(tool.path).st_mtime_ns) for _, tools in steps for tool in tools]
    # An unconfined build may have read private files, so it never stands in for a confined one.
    machine = [versions, sandbox is not None, PLATFORM.machine()]
    digest = snapshot.bare_digest or snapshot.digest
    key = ascii([digest, recipe.cwd, recipe.build, recipe.writes, recipe.products, packages.pins, machine])
    cached = cache_folder() / hashlib.sha256(key.encode()).hexdigest()
    if cached.is_dir():
        with contextlib.suppress(OSError):
            cached.touch()
        shutil.copytree(cached, folder, symlinks=True)
        return folder
    _copy(original, folder, recipe)
    clock = BuildClock(BUILD_SECONDS)
    for command, (argv, tools) in zip(recipe.build, steps, strict=True):
        mounts: dict[str, str] = {}
        go = next((tool for tool in tools if os.path.basename(tool.path) == "go"), None)
        if go and sandbox and command[1:2] != ["mod"]:
            argv, mounts = with_standard_library(argv, go, original, _SETTINGS, sandbox, supervisor)
        given = msgspec.structs.replace(packages, mounts=packages.mounts | mounts)
        launch = make_launch(
            argv, tools, folder, given, sandbox, _SETTINGS, BUILD_DISK, writable=True, recipe=recipe
        )
        problem, output = run_step(snapshot.without_keys(launch), folder, clock, supervisor)
        if problem:
            advice = "".join(f"\n{text}" for sign, text in recipe.advice.items() if re.search(sign, output))
            line = shorten(shlex.join(command), 500)
            raise BrokenBot(f"its build {problem}. Mend what it reports:\n$ {line}\n{output}{advice}")
    if recipe.products:
        link_product(recipe, folder, original)
    note(f"Built {snapshot.name} in {clock.used():.1f} s.")
    if keep:
        # A cache that cannot be written costs only time.
        with contextlib.suppress(OSError):
            _store(folder, cached)
    return folder


def _copy(original: Path, folder: Path, recipe: Recipe) -> None:
    shutil.copytree(original, folder, symlinks=True)
    for place, text in recipe.writes.items():
        file = folder / place
        in_the_way = BrokenBot(
            f"referee needs to write {place} for the build. Remove or rename what is there."
        )
        # A link could lead on into the packages, which other bots share.
        if not Path(os.path.realpath(file)).is_relative_to(folder):
            raise in_the_way
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
        except OSError as error:
            if error.errno in NOT_THE_BOTS_DOING:
                raise
            raise in_the_way from None


def _store(folder: Path, cached: Path) -> None:
    cached.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=cached.parent) as staging:
        # Renamed into place, so that no other referee sees half a build.
        shutil.copytree(folder, Path(staging, "build"), symlinks=True)
        Path(staging, "build").touch()
        PLATFORM.move(Path(staging, "build"), cached)
    for entry in cached.parent.iterdir():
        if entry.stat().st_mtime < time.time() - CACHE_DAYS * 86400:
            shutil.rmtree(entry, ignore_errors=True)
