"""Runs `python ARGUMENTS` under Wine, after making up for what Wine 8 lacks."""

import runpy
import sys

from trio._core import _io_windows

# Wine does not know SIO_BSP_HANDLE_SELECT, with which trio looks for firewalls that wrap its sockets.
real = _io_windows._get_underlying_socket
_io_windows._get_underlying_socket = lambda socket, which=None: real(socket)

if sys.argv[1] == "-m":
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
else:
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
