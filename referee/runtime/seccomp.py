"""Filter the system calls that namespaces leave open."""

import errno
import struct

from referee.platform import PLATFORM

# Numbers on x86-64 and on AArch64. The first group holds memory that no process shows as resident;
# keyrings are shared with the host's session; the last group is kernel surface that no bot needs.
_REFUSED = {
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mount": (165, 40),
    "fsopen": (430, 430),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "userfaultfd": (323, 282),
}
# The column above, and the kernel's AUDIT_ARCH value.
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000


def compile_filter() -> bytes | None:
    """Return classic BPF that makes the refused calls look unimplemented, or None on another architecture."""
    if PLATFORM.machine() not in _ARCHITECTURES:
        return None
    column, architecture = _ARCHITECTURES[PLATFORM.machine()]
    tests = [(_JUMP_IF_AT_LEAST, _X32_CALLS)] + [(_JUMP_IF_EQUAL, row[column]) for row in _REFUSED.values()]
    program = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, len(tests) + 2, architecture),
        (_LOAD, 0, 0, 0),
        *((jump, len(tests) - index, 0, value) for index, (jump, value) in enumerate(tests)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
