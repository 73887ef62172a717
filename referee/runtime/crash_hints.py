"""Give advice for a bot that has ended, from the signs of a cause in what it logged last."""

import re
from collections.abc import Iterable

from referee.protocol.limits import MIB, SCRATCH_BYTES
from referee.runtime.language_table import LANGUAGES
from referee.runtime.program import Program


def _any_of(patterns: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile("|".join(pattern for pattern in patterns if pattern).encode())


# A runtime that is told the memory limit stops itself just short of it.
OUT_OF_MEMORY = _any_of(language.out_of_memory for language in LANGUAGES)
_MISSING_MODULE = _any_of(language.missing_module for language in LANGUAGES)
_MISSING_FILE = _any_of(language.missing_file for language in LANGUAGES)
_DISK_FULL = re.compile(rb"No space left on device|File too large")
_MISSING_PROGRAM = re.compile(rb": command not found$|^\S+: \d+: .+: not found$", re.MULTILINE)
# The system's own words, which most languages pass on. Not even this machine's own ports can be reached.
_NO_NETWORK = (
    "(?i:network is unreachable|connection refused|failure in name resolution|name or service not known)"
)
_READ_ONLY = "Its own folder is read-only. Write files in /tmp instead."
_SANDBOX_SIGNS = {
    re.compile(rb"[Rr]ead-only file system"): _READ_ONLY,
    _DISK_FULL: f"It may keep {SCRATCH_BYTES // MIB} MiB in /tmp.",
}
_CANNOT_CONNECT = _any_of([_NO_NETWORK, *(language.no_network for language in LANGUAGES)])


def crash_hint(program: Program, log_tail: bytes, exit_code: int | None, starting: bool) -> str:
    # An earlier line may be about an error that it survived.
    log = b"\n".join(log_tail.rstrip().split(b"\n")[-30:])
    if starting and program.toolchain_problem:
        return program.toolchain_problem
    lacks_module = _MISSING_MODULE.search(log)
    if lacks_module and program.missing_packages:
        return missing_packages_hint(program.missing_packages, log)
    if lacks_module:
        hint = (
            "It imports something that is neither among its files nor installed. A package must be listed "
            f"in requirements.txt or package.json, and be allowed by the host. {program.missing_file_hint}"
        )
    elif known := [hint for sign, hint in _SANDBOX_SIGNS.items() if program.sandboxed and sign.search(log)]:
        hint = known[0]
    elif program.sandboxed and not program.has_network and _CANNOT_CONNECT.search(log):
        hint = "The sandbox has no network. Put what it would download among its files."
    elif _MISSING_FILE.search(log):
        writing = f" Or did it mean to write one? {_READ_ONLY}" if program.sandboxed else ""
        hint = f"It seems to miss a file. {program.missing_file_hint}{writing}"
    elif _MISSING_PROGRAM.search(log):
        hint = "It calls a program that is not installed here."
    elif exit_code in (0, None) and starting:
        hint = (
            "It ended without answering hello. A bot must read messages from stdin, and answer each request."
        )
    elif exit_code in (0, None):
        hint = "Keep reading and answering until the end of input: one process plays many games."
    else:
        hint = "Its log may name the error." if log else "It logged nothing: print errors to stderr."
    if starting:
        hint += f" {missing_packages_hint(program.missing_packages, log)}"
    return hint.rstrip()


def missing_packages_hint(missing: dict[str, str], log: bytes = b"") -> str:
    """Say why each package is missing. Those that `log` names come first, since the list may be long."""
    words = log.decode(errors="replace").lower().replace("_", "-")
    by_reason: dict[str, list[str]] = {}
    for name in sorted(missing, key=lambda name: f"'{name}" not in words):
        by_reason.setdefault(missing[name], []).append(name)
    sentences = []
    for reason, names in list(by_reason.items())[:5]:
        listed = ", ".join(names[:8])
        if len(names) > 8:
            listed += f" and {len(names) - 8} more"
        sentences.append(f"Not installed: {listed}, because {reason}.")
    if len(by_reason) > 5:
        sentences.append("Some others are missing too.")
    return " ".join(sentences)
