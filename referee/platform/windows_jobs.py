"""Hold a process and all that it starts in a job object, which Windows ends when its owner has gone."""

import ctypes
import sys
import time
from ctypes import byref, c_int64, c_size_t, c_void_p, sizeof
from ctypes.wintypes import DWORD, HANDLE

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_ntdll = ctypes.WinDLL("ntdll")
for _function in (_kernel.CreateJobObjectW, _kernel.OpenProcess, _kernel.CreateIoCompletionPort):
    _function.restype = HANDLE

# The kinds of information about a job.
_ACCOUNTING, _PROCESS_LIST, _COMPLETION_PORT, _EXTENDED_LIMITS = 1, 3, 7, 9
_LIMIT_JOB_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x200, 0x400, 0x2000
_MESSAGE_JOB_MEMORY_LIMIT = 10
_PROCESS_TERMINATE, _PROCESS_SET_QUOTA, _PROCESS_SUSPEND_RESUME = 0x1, 0x100, 0x800
_TICKS_A_SECOND = 10_000_000
_MOST_PROCESSES = 2048


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 2),
        ("flags", DWORD),
        ("working_set", c_size_t * 2),
        ("processes", DWORD),
        ("affinity", c_size_t),
        ("priority_and_scheduling", DWORD * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (
        ("basic", _BasicLimits),
        ("io_counters", c_int64 * 6),
        ("process_memory", c_size_t),
        ("job_memory", c_size_t),
        ("peaks", c_size_t * 2),
    )


class _Accounting(ctypes.Structure):
    _fields_ = (("user", c_int64), ("kernel", c_int64), ("this_period", c_int64 * 2), ("counts", DWORD * 4))


class _ProcessList(ctypes.Structure):
    _fields_ = (("assigned", DWORD), ("listed", DWORD), ("pids", c_size_t * _MOST_PROCESSES))


class _Port(ctypes.Structure):
    _fields_ = (("key", c_void_p), ("port", HANDLE))


class Job:
    """A `Job` is a job object. No process can leave it."""

    def __init__(self, memory: int | None) -> None:
        """Make an empty job, whose processes may together commit `memory` bytes."""
        self._handle = HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        self._port = HANDLE(_checked(_kernel.CreateIoCompletionPort(HANDLE(-1), None, None, 1)))
        limits = _Limits()
        # Without the second, a crash would wait for somebody to close a dialog.
        limits.basic.flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
        if memory:
            limits.basic.flags |= _LIMIT_JOB_MEMORY
            limits.job_memory = memory
        for kind, value in ((_EXTENDED_LIMITS, limits), (_COMPLETION_PORT, _Port(None, self._port))):
            _checked(_kernel.SetInformationJobObject(self._handle, kind, byref(value), sizeof(value)))

    def take(self, pid: int) -> None:
        """Put a suspended process in the job, and let it run."""
        rights = _PROCESS_TERMINATE | _PROCESS_SET_QUOTA | _PROCESS_SUSPEND_RESUME
        process = HANDLE(_checked(_kernel.OpenProcess(rights, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            if status := _ntdll.NtResumeProcess(process):
                raise ctypes.WinError(_ntdll.RtlNtStatusToDosError(status))
        finally:
            _kernel.CloseHandle(process)

    def pids(self) -> list[int]:
        found = _ProcessList()
        self._query(_PROCESS_LIST, found)
        return list(found.pids[: found.listed])

    def cpu_seconds(self) -> float:
        """Return the processor time of all its processes, including those that have ended."""
        totals = _Accounting()
        self._query(_ACCOUNTING, totals)
        return float(totals.user + totals.kernel) / _TICKS_A_SECOND

    def was_refused_memory(self) -> bool:
        message, key, detail = DWORD(), c_size_t(), c_void_p()
        while _kernel.GetQueuedCompletionStatus(self._port, byref(message), byref(key), byref(detail), 0):
            if message.value == _MESSAGE_JOB_MEMORY_LIMIT:
                return True
        return False

    def end(self) -> None:
        _kernel.TerminateJobObject(self._handle, 1)
        # Their files cannot be removed until they have gone. A stuck one must not hang the referee.
        deadline = time.monotonic() + 1
        while self.pids() and time.monotonic() < deadline:
            time.sleep(0.001)
        _kernel.CloseHandle(self._handle)
        _kernel.CloseHandle(self._port)

    def _query(self, kind: int, answer: ctypes.Structure) -> None:
        # This fails for a list that is too long, but still gives its start.
        _kernel.QueryInformationJobObject(self._handle, kind, byref(answer), sizeof(answer), None)


def has_console() -> bool:
    return bool(_kernel.GetConsoleCP())


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
