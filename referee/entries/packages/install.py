"""Get a bot as many of the packages that it declares as are allowed and can be had."""

import contextlib
import functools
import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from referee.entries.packages.cache import PackageCache, Plan
from referee.entries.packages.fetcher import SET_BYTES, FatalFetchError, Fetcher, TooLarge, Unavailable
from referee.entries.packages.interpreter import describe_python
from referee.entries.packages.manifests import node_needs, python_needs
from referee.entries.packages.terms import Declared, Installed, Need, pinned_name
from referee.entries.snapshot import Snapshot
from referee.platform import PLATFORM
from referee.runtime.supervisor import Supervisor
from referee.text import counted

_NOT_ALLOWED = "that is not allowed here. The contest's host can allow it, with the setting 'packages'"


class _Outcome(msgspec.Struct):
    """An `_Outcome` is what came of a list of needs. It is cached, so that a second run needs no network."""

    pins: list[str] = []
    # The set's name in the cache, unless the set is empty.
    folder: str = ""
    missing: dict[str, str] = {}
    # Those of them that are not worth trying again.
    too_large: list[str] = []
    # The snapshot that it was fetched for, which may be prepared more than once.
    fetched_for: str = ""


class Installer(msgspec.Struct):
    snapshot: Snapshot
    supervisor: Supervisor
    note: Callable[[str], None]

    def for_python(self, program: str, folders: list[Path], script: Path | None) -> Installed:
        python = describe_python(program)

        def fetcher(cache: PackageCache, scratch: Path, preferred: list[str]) -> Fetcher:
            from referee.entries.packages.pypi import PyPI

            return PyPI(python, cache, scratch, self.supervisor, preferred)

        declared = python_needs(Path(self.snapshot.folder), folders, script, python.markers)
        pins = [pin for pin in self.snapshot.packages.pins or [] if "==" in pin]
        got, folder = self._install(python.kind, declared, pins, fetcher)
        at_hand = {need.name for need in declared.needs if need.name in got.missing and python.has(need)}
        missing = {name: reason for name, reason in got.missing.items() if name not in at_hand}
        return msgspec.structs.replace(got, env={"PYTHONPATH": folder} if folder else {}, missing=missing)

    def for_node(self, project: Path) -> Installed:
        def fetcher(cache: PackageCache, scratch: Path, preferred: list[str]) -> Fetcher:
            from referee.entries.packages.npm import Npm

            return Npm(cache, scratch, self.supervisor, preferred)

        declared = node_needs(Path(self.snapshot.folder), project, bool(self.snapshot.recipe.build))
        pins = [pin for pin in self.snapshot.packages.pins or [] if "==" not in pin]
        got, folder = self._install(f"npm {PLATFORM.machine()}", declared, pins, fetcher)
        modules = f"{folder}/node_modules"
        return msgspec.structs.replace(got, path=[f"{modules}/.bin"], node_modules=modules) if folder else got

    def _install(
        self,
        kind: str,
        declared: Declared,
        pins: list[str],
        fetcher: Callable[[PackageCache, Path, list[str]], Fetcher],
    ) -> tuple[Installed, str | None]:
        allowed = self.snapshot.packages.allowed
        names = None if allowed is None else set(map(canonicalize_name, allowed))
        needs = [need for need in declared.needs if names is None or canonicalize_name(need.name) in names]
        barred = {
            need.name: _NOT_ALLOWED for need in declared.needs if need not in needs and not need.optional
        }
        if not needs:
            return Installed(missing=declared.refused | barred), None
        cache = PackageCache(Path(self.snapshot.folder).parent)
        key = (kind, SET_BYTES, needs, declared.locked)
        with cache.locked(key):
            file = cache.place("outcome", key)
            outcome = _load(file, cache)
            # Another bot with the same list, or this one when it was first run, may have other versions.
            if pins and (outcome is None or _superseded(outcome.pins, pins)):
                file = cache.place("outcome", key, sorted(pins))
                outcome = _load(file, cache)
            is_final = outcome and outcome.missing.keys() <= set(outcome.too_large)
            if not outcome or not (is_final or outcome.fetched_for == self.snapshot.folder):
                preferred = [*pins, *(outcome.pins if outcome else []), *declared.locked]
                with cache.scratch() as scratch:
                    new_fetcher = functools.partial(fetcher, cache, scratch, preferred)
                    outcome = self._fetch(new_fetcher, needs, pins, outcome or _Outcome())
                    for place in {file, cache.place("outcome", key, sorted(outcome.pins))}:
                        (scratch / "outcome").write_bytes(msgspec.json.encode(outcome))
                        PLATFORM.move(scratch / "outcome", place)
                cache.prune()
        folder = str(cache.folder / outcome.folder) if outcome.folder else None
        missing = outcome.missing | declared.refused | barred
        return Installed(outcome.pins, mounts={folder: folder} if folder else {}, missing=missing), folder

    def _fetch(
        self, new_fetcher: Callable[[], Fetcher], needs: list[Need], pins: list[str], earlier: _Outcome
    ) -> _Outcome:
        """Fetch what can be had. Return `earlier` unless more can be had now than then."""
        if not earlier.fetched_for:
            self.note(f"Fetching {counted(len(needs), 'package')} for {self.snapshot.name}.")
        started = time.monotonic()
        outcome = _Outcome(too_large=earlier.too_large, fetched_for=self.snapshot.folder)
        outcome.missing = dict.fromkeys(outcome.too_large, str(TooLarge()))
        wanted = [need for need in needs if need.name not in outcome.too_large]
        had = [need for need in wanted if need.name not in earlier.missing]
        lots = [had, *([need] for need in wanted if need not in had)]
        got: list[Need] = []
        plan = Plan()
        try:
            fetcher = new_fetcher()
            # Halving finds the few that fail among the many that `pip freeze` lists.
            while lots:
                if not (lot := lots.pop(0)):
                    continue
                try:
                    plan = _plan_as_pinned(fetcher, got + lot, pins)
                    got += lot
                except FatalFetchError:
                    raise
                except Unavailable as failure:
                    if len(lot) > 1:
                        lots[:0] = [lot[: len(lot) // 2], lot[len(lot) // 2 :]]
                        continue
                    outcome.missing[lot[0].name] = str(failure)
                    if isinstance(failure, TooLarge):
                        outcome.too_large.append(lot[0].name)
        except FatalFetchError as failure:
            outcome.missing = {need.name: str(failure) for need in needs if need not in got} | outcome.missing
        if earlier.folder and not outcome.missing.keys() < earlier.missing.keys():
            return msgspec.structs.replace(earlier, fetched_for=outcome.fetched_for)
        if plan.places:
            outcome.pins, outcome.folder = plan.pins, fetcher.cache.assemble(plan).name
            seconds = time.monotonic() - started
            self.note(
                f"Installed {counted(len(plan.pins), 'package')} for {self.snapshot.name} in {seconds:.1f} s."
            )
        return outcome


def _load(file: Path, cache: PackageCache) -> _Outcome | None:
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        outcome = msgspec.json.decode(file.read_bytes(), type=_Outcome)
        os.utime(cache.folder / outcome.folder)
        return outcome
    return None


def _superseded(now: list[str], before: list[str]) -> list[str]:
    """Return the pins of `before` that have another version in `now`."""
    names = {pinned_name(pin) for pin in set(now) - set(before)}
    return [pin for pin in before if pinned_name(pin) in names]


def _plan_as_pinned(fetcher: Fetcher, needs: list[Need], pins: list[str]) -> Plan:
    """Plan the set, or raise `Unavailable` if a pinned version would be lost.

    Only a package that the bot did not have before may change the versions of the others.
    """
    plan = fetcher.plan(needs)
    had_all = all(
        any(pinned_name(pin) == need.name and fetcher.fits(pin, need) for pin in pins) for need in needs
    )
    if had_all and (lost := [pin for pin in _superseded(plan.pins, pins) if pin not in plan.pins]):
        raise Unavailable(f"this revision played with {lost[0]}, which cannot be had here")
    return plan
