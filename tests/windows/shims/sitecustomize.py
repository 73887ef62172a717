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


class TrioMender:
    """Wine does not know SIO_BSP_HANDLE_SELECT, with which trio looks for firewalls that wrap its sockets."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "trio._core._io_windows":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_mend(module):
            load(module)
            real = module._get_underlying_socket
            module._get_underlying_socket = lambda socket, which=None: real(socket)

        spec.loader.exec_module = load_and_mend
        return spec


sys.meta_path.insert(0, TrioMender)
