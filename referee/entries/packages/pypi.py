"""Fetch Python wheels with uv, from wherever the host's uv or pip would."""

import configparser
import contextlib
import os
import re
import shutil
import sys
from pathlib import Path

import platformdirs
import uv

from referee.entries.packages.cache import PackageCache, Plan
from referee.entries.packages.fetcher import NO_ACCESS, UNREACHABLE, FatalFetchError, Fetcher, Unavailable
from referee.entries.packages.interpreter import Interpreter, fits
from referee.entries.packages.terms import Need, pinned_name
from referee.platform import PLATFORM
from referee.runtime.supervisor import Supervisor
from referee.text import printable, shorten

# uv does not read pip's settings. Each of these has uv's variable, and what separates its values there.
_PIP_SETTINGS = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "client-cert": ("SSL_CLIENT_CERT", " "),
    "proxy": ("ALL_PROXY", " "),
}
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CONFIG_FILE")
# uv's words, which may hold the registry's address, and ours. {} is the package that uv names.
_REASONS = {
    r"Package `(\S+?)` (?:was included as a URL|attempted to resolve via URL)": (
        "it needs {} from a URL, and packages are fetched only by name and version"
    ),
    r"\b40[13] (?:Unauthorized|Forbidden)": NO_ACCESS,
    r"Wheels are required for `(\S+?)`": (
        "{} has no wheel of a fitting version for this Python, and source distributions are never built"
    ),
    r"Because (\S+) was not found in the (?:package registry|provided package locations)": (
        "the registry has no package called {}"
    ),
}
_UNTRUSTED = (
    "the certificate of the host's package index is not trusted. If pip trusts it, the host can set "
    "SSL_CERT_FILE to the system's file of certificates"
)
_OFFLINE = re.compile(r"error sending request|Request failed after|server error|Network connectivity is dis")


class PyPI(Fetcher):
    def __init__(
        self,
        python: Interpreter,
        cache: PackageCache,
        scratch: Path,
        supervisor: Supervisor,
        preferred: list[str],
    ) -> None:
        super().__init__(cache, scratch, supervisor, preferred)
        self._python = python
        self._failures: dict[str, Unavailable] = {}
        self._env, self._flags = _settings_from_pip()

    def plan(self, needs: list[Need]) -> Plan:
        wanted, resolved = self.scratch / "wanted.in", self.scratch / "resolved.txt"
        wanted.write_bytes("".join(f"{need.name}{need.versions}\n" for need in needs).encode())
        # uv keeps the versions that it finds in its output file, where it can.
        preferred = {pinned_name(pin): f"{pin}\n" for pin in reversed(self.preferred)}
        resolved.write_bytes("".join(preferred.values()).encode())
        self._uv(self.scratch, "compile", "--no-header", "--no-annotate", "-o", str(resolved), str(wanted))
        plan = Plan(re.findall(r"^\w[\w.-]*==[\w.!+]+", resolved.read_text(encoding="utf-8"), re.MULTILINE))
        for pin in plan.pins:
            plan.places.append((".", self._fetch(pin).name))
            self.check_size(plan)
        return plan

    def fits(self, pin: str, need: Need) -> bool:
        return fits(pin.partition("==")[2], need)

    def _fetch(self, pin: str) -> Path:
        place = self.cache.place("wheel", self._python.kind, pin)
        with self.cache.locked(place.name):
            if not place.is_dir() and pin not in self._failures:
                try:
                    self._install(pin, place)
                except Unavailable as failure:
                    self._failures[pin] = failure
        if pin in self._failures:
            raise self._failures[pin]
        return place

    def _install(self, pin: str, place: Path) -> None:
        with self.cache.scratch() as scratch:
            target = scratch / "package"
            # Bots cannot write bytecode, and without it each start would compile the packages again.
            flags = ("--no-deps", "--compile-bytecode", "--link-mode", "hardlink")
            self._uv(scratch, "install", *flags, "--target", str(target), pin)
            # PYTHONPATH comes before the standard library, which an old backport such as enum34 would break.
            for path in target.iterdir():
                if path.name.removesuffix(".py") in sys.stdlib_module_names:
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink()
            self.cache.keep(target, place)

    def _uv(self, scratch: Path, command: str, *words: str) -> None:
        flags = [
            "--python",
            self._python.path,
            "--no-python-downloads",
            "--only-binary",
            ":all:",
            *self._flags,
        ]
        flags += ["--cache-dir", str(scratch / "cache"), "--color", "never"]
        argv, env = [uv.find_uv_bin(), "pip", command, *flags, *words], self._env | {"UV_NO_WRAP": "1"}
        code, _, said = self.run(argv, env, scratch)
        if code and "UV_INDEX_STRATEGY" in env and "was not found in the package registry" in said:
            # While it looks in every index, uv takes a 401 or a 403 for an absent package, and says nothing.
            said += self.run(argv, env | {"UV_INDEX_STRATEGY": "first-index"}, scratch)[2]
        if code:
            raise _failure(said)


def _failure(said: str) -> Unavailable:
    text = " ".join(re.sub(r"[×╰├│─▶]", " ", said).split())
    if "No space left" in text:
        return FatalFetchError("the disk that holds referee's cache is full")
    if "invalid peer certificate" in text:
        return FatalFetchError(_UNTRUSTED)
    if _OFFLINE.search(text):
        return FatalFetchError(UNREACHABLE)
    for pattern, reason in _REASONS.items():
        if match := re.search(pattern, text):
            return Unavailable(reason.format(*(shorten(printable(name), 100) for name in match.groups())))
    if conflict := re.search(r"No solution found.*?(Because .*?)(?:,? we can conclude|hint:|$)", text):
        words = re.sub(r"\S*(?:://|/\S+/)\S*", "…", conflict[1]).removeprefix("Because ").rstrip(" .")
        return Unavailable(shorten(printable(words), 300))
    return Unavailable("uv could not install it. The host can see why with: uv pip install --no-build NAME")


def _settings_from_pip() -> tuple[dict[str, str], list[str]]:
    """Return pip's settings as variables and flags for uv, unless uv has an index of its own."""
    shared = [Path(folder) for folder in os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)]
    folders = [*shared, Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))]
    # These two are other folders on Windows and macOS.
    for_all, for_user = platformdirs.site_config_path(), platformdirs.user_config_path(roaming=True)
    for file in (folder / "uv/uv.toml" for folder in (Path("/etc"), *folders, for_all, for_user)):
        with contextlib.suppress(OSError):
            if re.search(rb"(?m)^[^#\n]*index", file.read_bytes()):
                return {}, []
    if any(map(os.environ.get, _UV_INDEX_VARIABLES)):
        return {}, []
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    site = [*(folder / "pip" for folder in (for_all, *shared)), Path("/etc")]
    user = [Path(os.path.expanduser("~/.pip")), folders[-1] / "pip", for_user / "pip"]
    # pip ignores the user's own files when PIP_CONFIG_FILE names one that exists.
    pip_folders = site if os.path.exists(chosen) else site + user
    files = [str(folder / PLATFORM.pip_config_name) for folder in (*pip_folders, Path(sys.prefix))]
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read([] if chosen == os.devnull else [*files, chosen])
    except (configparser.Error, UnicodeError):
        raise FatalFetchError(
            f"the host's {PLATFORM.pip_config_name} cannot be read. Try: pip config list"
        ) from None
    given = [item for part in ("global", "install") if part in parser for item in parser.items(part)]
    given += [(key[4:].lower(), value) for key, value in os.environ.items() if key.startswith("PIP_")]
    settings = {key.replace("_", "-"): value for key, value in given if value}
    env = {
        name: separator.join(settings[key].split())
        for key, (name, separator) in _PIP_SETTINGS.items()
        if key in settings
    }
    # As pip does, look in every index for the best version.
    env["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    no_index = settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
    flags = ["--no-index"] if no_index else []
    return {name: value for name, value in env.items() if name not in os.environ}, flags
