"""Makes up for what Wine 8 lacks. Every Python in the tests' virtual environment runs this first."""

import _winapi
import importlib.machinery
import os
import sys

# shutil manages without the first, and platform without the second.
del _winapi.CopyFile2
sys.modules["_wmi"] = None

# Wine's own server reads TMPDIR, so the tests cannot give it a path in Windows' form.
if folder := os.environ.pop("TMPDIR_IN_WINE", None):
    os.environ["TMPDIR"] = folder


def mend_trio(module):
    """Wine does not know SIO_BSP_HANDLE_SELECT, with which trio looks for firewalls that wrap its sockets."""
    real = module._get_underlying_socket
    module._get_underlying_socket = lambda socket, which=None: real(socket)


def mend_psutil(module):
    """Asked for a process's processor time, Wine gives the asker's own. Its times of threads are right."""
    import ctypes

    real, kernel, first_threads = module.Process.cpu_times, ctypes.WinDLL("kernel32"), {}

    def cpu_times(process):
        # Listing threads is slow, and the tests' bots think in their first.
        if (key := (process.pid, process.create_time())) not in first_threads:
            threads = process.threads()
            first_threads[key] = kernel.OpenThread(0x40, False, threads[0].id) if threads else 0
        began, ended, system, user = (ctypes.c_int64() for _ in range(4))
        kernel.GetThreadTimes(first_threads[key], *map(ctypes.byref, (began, ended, system, user)))
        return real(process)._replace(user=user.value / 1e7, system=system.value / 1e7)

    module.Process.cpu_times = cpu_times


MENDS = {"trio._core._io_windows": mend_trio, "psutil._pswindows": mend_psutil}


class Mender:
    """Mends a module when it is imported, so that a bot need not import it at all."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name not in MENDS:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_mend(module):
            load(module)
            MENDS[name](module)

        spec.loader.exec_module = load_and_mend
        return spec


sys.meta_path.insert(0, Mender)
