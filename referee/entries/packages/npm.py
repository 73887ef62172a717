"""Fetch npm packages, and lay them out as node_modules.

`npm install` would follow any package's git and URL dependencies, and its shrinkwrap file. So npm is asked
only for single tarballs by name, and each one's own dependencies are checked here before it is asked again.
"""

import contextlib
import json
import os
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import nodesemver

from referee.cancelling import check_cancelled
from referee.entries.archive import unpack
from referee.entries.packages.cache import PackageCache, Plan
from referee.entries.packages.fetcher import (
    NO_ACCESS,
    SET_BYTES,
    UNREACHABLE,
    FatalFetchError,
    Fetcher,
    Unavailable,
)
from referee.entries.packages.manifests import MAX_MANIFEST_BYTES, npm_dependencies
from referee.entries.packages.terms import Need, pinned_name
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import find_tool

MAX_PACKAGES = 2000
_MAX_FILES = 100_000
_MAX_NESTING = 12
_BATCH = 40
_PROCESSORS = {"x86_64": "x64", "AMD64": "x64", "aarch64": "arm64", "ARM64": "arm64"}
_THIS_MACHINE = {
    "os": PLATFORM.npm_name,
    "cpu": _PROCESSORS.get(PLATFORM.machine(), PLATFORM.machine()),
    "libc": "glibc" if PLATFORM.c_library()[0] == "glibc" else "musl",
}
# A native package lists one optional build for each kind of machine, and says which in its name.
_MACHINE_WORDS = {
    "aix", "android", "darwin", "freebsd", "linux", "linuxmusl", "netbsd", "openbsd", "openharmony", "sunos",
    "win32", "arm", "arm64", "ia32", "loong64", "mips64el", "ppc64", "riscv64", "s390x", "wasm32", "x64",
    "musl",
} - set(_THIS_MACHINE.values())  # fmt: skip
_OTHER_MACHINE = "it is for another kind of machine"
_REASONS = {
    "E404": "the registry has no package called {}",
    "ETARGET": "the registry has no fitting version of {}",
    "E401": NO_ACCESS,
    "E403": NO_ACCESS,
    "EINTEGRITY": "{} does not match its checksum",
}
_OFFLINE = re.compile(r"ECONN|ENOTFOUND|EAI_|TIMEOUT|TIMEDOUT|UNREACH|ENOTCACHED|SOCKET|CERT|SIGNATURE|^E5")


class _Package(NamedTuple):
    name: str
    version: str
    folder: Path
    manifest: dict[str, Any]


class Npm(Fetcher):
    def __init__(
        self, cache: PackageCache, scratch: Path, supervisor: Supervisor, preferred: list[str]
    ) -> None:
        super().__init__(cache, scratch, supervisor, preferred)
        # By what npm was asked for.
        self._answers: dict[str, _Package | Unavailable] = {}
        self._preferred: dict[str, list[str]] = {}
        for pin in preferred:
            self._preferred.setdefault(pinned_name(pin), []).append(pin.rpartition("@")[2])

    def plan(self, needs: list[Need]) -> Plan:
        plan = Plan()
        placed: dict[PurePosixPath, _Package] = {}
        waiting = [(PurePosixPath(), need) for need in needs]
        while waiting:
            level, waiting = waiting, []
            self._fetch([need for owner, need in level if _place_for(need, owner, placed)])
            for owner, need in level:
                check_cancelled()
                if not (place := _place_for(need, owner, placed)):
                    continue
                try:
                    package = self._package(need)
                    waiting += [(place, further) for further in _dependencies(package)]
                except Unavailable as failure:
                    if need.optional and not isinstance(failure, FatalFetchError):
                        continue
                    raise
                placed[place] = package
                if len(placed) > MAX_PACKAGES or place.parts.count("node_modules") > _MAX_NESTING:
                    raise Unavailable(f"with it, the bot would have over {MAX_PACKAGES:,} packages")
                plan.places.append((str(place), package.folder.name))
                plan.links = _programs(package, place) | plan.links
            self.check_size(plan)
        plan.pins = list(dict.fromkeys(f"{package.name}@{package.version}" for package in placed.values()))
        return plan

    def fits(self, pin: str, need: Need) -> bool:
        return _fits(pin.rpartition("@")[2], need)

    def _spec(self, need: Need) -> str:
        fitting = (version for version in self._preferred.get(need.name, []) if _fits(version, need))
        return f"{need.name}@{next(fitting, need.versions)}"

    def _package(self, need: Need) -> _Package:
        self._fetch([need])
        answer = self._answers.get(self._spec(need)) or Unavailable(_OTHER_MACHINE)
        if isinstance(answer, Unavailable):
            raise answer
        for key, ours in _THIS_MACHINE.items():
            kinds = str(answer.manifest.get(key) or ours)
            if need.optional and (f"!{ours}" in kinds or not ("!" in kinds or ours in kinds)):
                raise Unavailable(_OTHER_MACHINE)
        return answer

    def _fetch(self, needs: list[Need]) -> None:
        # Starting npm costs more than most downloads. But two tarballs in a batch must not share a name.
        batch: dict[str, str] = {}
        for need in needs:
            spec = self._spec(need)
            if spec in self._answers or (need.optional and _MACHINE_WORDS & set(re.split("[/-]", need.name))):
                continue
            if (folder := self.cache.place("npm", spec)).is_dir():
                self._answers[spec] = _read_package(need.name, spec.rpartition("@")[2], folder)
            else:
                batch.setdefault(need.name.lower().lstrip("@").replace("/", "-"), spec)
        specs = list(batch.values())
        for start in range(0, len(specs), _BATCH):
            self._fetch_batch(specs[start : start + _BATCH])

    def _fetch_batch(self, specs: list[str]) -> None:
        with self.cache.scratch() as scratch:
            try:
                tarballs = self._pack(specs, scratch)
            except FatalFetchError:
                raise
            except Unavailable as failure:
                if len(specs) == 1:
                    self._answers[specs[0]] = failure
                    return
                self._fetch_batch(specs[: len(specs) // 2])
                self._fetch_batch(specs[len(specs) // 2 :])
                return
            for spec in specs:
                name = pinned_name(spec)
                try:
                    self._answers[spec] = self._store(name, tarballs[name], scratch)
                except (BrokenBot, KeyError, ValueError):
                    self._answers[spec] = Unavailable(
                        f"the registry's tarball of {name} is damaged or unsafe"
                    )

    def _pack(self, specs: list[str], scratch: Path) -> dict[str, str]:
        """Download the tarballs into `scratch`, and return the version of each by its name."""
        try:
            npm = find_tool("npm")
        except BrokenBot as absent:
            raise FatalFetchError(f"on the host's machine, {str(absent).rstrip('.')}") from None
        flags = ["--json", "--ignore-scripts", "--no-dry-run", "--no-update-notifier", "--loglevel=error"]
        flags += [f"--cache={self.scratch}", f"--pack-destination={scratch}"]
        # Left alone, npm waits for over a minute before it admits to being offline.
        flags += ["--fetch-retry-mintimeout=200", "--fetch-retry-maxtimeout=1000", "--fetch-timeout=60000"]
        code, said, log = self.run([npm.path, "pack", *flags, "--", *specs], {}, self.scratch)
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if not code:
                answer = json.loads(said)
                packed = answer.values() if isinstance(answer, dict) else answer
                return {each["name"]: each["version"] for each in packed}
        # Which stream has the error depends on npm's version.
        error = "".join(re.findall(r'"code": "(\w+)"', said + log)[:1])
        if error == "ENOSPC":
            raise FatalFetchError("the disk that holds referee's cache is full")
        if _OFFLINE.search(error):
            raise FatalFetchError(UNREACHABLE)
        reason = _REASONS.get(error, "npm could not fetch {0}. The host can see why with: npm pack {0}")
        raise Unavailable(reason.format(pinned_name(specs[0])))

    def _store(self, name: str, version: str, scratch: Path) -> _Package:
        if not re.fullmatch(r"[\w.+-]+", version, re.ASCII):
            raise ValueError(version)
        place = self.cache.place("npm", f"{name}@{version}")
        if not place.is_dir():
            tarball = scratch / f"{name.lstrip('@').replace('/', '-')}-{version}.tgz"
            unpack(tarball, scratch / place.name, SET_BYTES, _MAX_FILES)
            (top,) = (scratch / place.name).iterdir()
            if top.is_symlink() or not top.is_dir():
                raise ValueError(top)
            self.cache.keep(top, place)
        return _read_package(name, version, place)


def _read_package(name: str, version: str, folder: Path) -> _Package:
    try:
        with (folder / "package.json").open("rb") as file:
            return _Package(name, version, folder, {**json.loads(file.read(MAX_MANIFEST_BYTES))})
    except (OSError, ValueError, TypeError, RecursionError):
        return _Package(name, version, folder, {})


def _fits(version: str, need: Need) -> bool:
    is_tag = not nodesemver.valid_range(need.versions, True)
    return is_tag or need.versions == "*" or bool(nodesemver.satisfies(version, need.versions, loose=True))


def _place_for(
    need: Need, owner: PurePosixPath, placed: dict[PurePosixPath, _Package]
) -> PurePosixPath | None:
    """Return where the package goes, or None if Node would already find a fitting one.

    It goes at the top if that place is free, and otherwise inside its owner.
    """
    places = [folder / "node_modules" / (need.alias or need.name) for folder in (owner, *owner.parents)]
    found = next((placed[place] for place in places if place in placed), None)
    if found is None:
        return places[-1]
    if places[0] in placed or (found.name == need.name and _fits(found.version, need)):
        return None
    return places[0]


def _dependencies(package: _Package) -> list[Need]:
    try:
        declared = npm_dependencies(package.manifest)
    except (TypeError, AttributeError):
        raise Unavailable(f"the package.json of {package.name} cannot be read") from None

    def is_bundled(name: str) -> bool:
        return os.path.isdir(package.folder / "node_modules" / name)

    for name in declared.refused:
        if not is_bundled(name):
            raise Unavailable(
                f"it needs {name} from a URL or a path, and packages are fetched only by name and version"
            )
    return [need for need in declared.needs if not is_bundled(need.alias or need.name)]


def _programs(package: _Package, place: PurePosixPath) -> dict[str, str]:
    """Return the links that belong in .bin."""
    programs = package.manifest.get("bin")
    programs = {place.name: programs} if isinstance(programs, str) else programs
    if not isinstance(programs, dict) or place.parts.count("node_modules") > 1:
        return {}
    return {
        f"node_modules/.bin/{name}": f"../../{place}{posixpath.normpath(f'/./{file}')}"
        for name, file in programs.items()
        if re.fullmatch(r"\w[\w.-]{0,99}", name) and re.fullmatch(r"[\w@. /-]{1,200}", str(file))
    }
