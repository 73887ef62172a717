"""Installs referee's wheel for Windows under Wine, as the README says to, and runs it there."""

import os
import subprocess
import sys

from tests.commands import ROOT

HOME = ROOT / ".venv/windows"
SHIMS = ROOT / "tests/windows/shims"
# Debian's Wine does not reserve the addresses that Windows needs, so a heap that Linux puts at a random place
# can land on one, and that process dies as it starts. This turns that off, also for every child.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")


def on_z(path):
    """Wine shows all of Linux's files as the drive Z."""
    return f"Z:{path}".replace("/", "\\")


class Wine:
    def __init__(self, folder, prefix=HOME / "wine"):
        self.folder = folder
        self.temporary = folder / "temp"
        self.scripts = folder / "venv/Scripts"
        self.settings = {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            # numpy needs the real C library. A crash must not wait in a debugger.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d;mscoree,mshtml=d",
            "WINEPATH": ";".join(map(on_z, (SHIMS, HOME / "python", HOME / "python/Library/bin"))),
            "NPM_IN_WINE": on_z(HOME / "python/node_modules/npm/bin/npm-cli.js"),
            "TMPDIR_IN_WINE": on_z(self.temporary),
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": on_z(folder / "cache"),
            # Without cached bytecode, every command would take several times as long.
            **dict.fromkeys(("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"), ""),
            "LC_ALL": "C.UTF-8",
        }

    def boot(self):
        """Wine's own services start once, and here, so that they hold no command's pipes open."""
        self._quietly("wineserver", "--persistent=600")
        self._quietly("wine", "wineboot")

    def shut_down(self):
        self._quietly("wineserver", "--kill")

    def install(self):
        """pip makes referee.exe. The dependencies, which set-up has fetched, are only put on the path."""
        self.temporary.mkdir()
        build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", self.folder]
        subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
        self.run(HOME / "python/python.exe", "-m", "venv", "--without-pip", "venv")
        paths = "".join(f"{on_z(path)}\n" for path in (SHIMS, HOME / "site-packages"))
        (self.folder / "venv/Lib/site-packages/tests.pth").write_text(paths)
        wheel = next(self.folder.glob("*.whl")).name
        pip = next(HOME.glob("python/Lib/ensurepip/_bundled/pip-*.whl")) / "pip"
        self.python(on_z(pip), "--isolated", "install", "--no-index", "--no-deps", wheel)

    def start(self, *words, env=None):
        """Python under Wine needs pipes, not files, for all three streams."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = os.environ | self.settings | (env or {})
        command = [*FIXED_ADDRESSES, "wine", *map(str, words)]
        return subprocess.Popen(command, cwd=self.folder, env=env, **pipes)

    def run(self, *words, code=0, env=None, typed=""):
        with self.start(*words, env=env) as process:
            try:
                output = process.communicate(typed.encode(), timeout=300)
            finally:
                process.kill()
        stdout, stderr = (data.decode(errors="backslashreplace") for data in output)
        assert process.returncode == code, f"exit {process.returncode}\n{stdout[-3000:]}\n{stderr[-3000:]}"
        assert "\nTraceback" not in "\n" + stderr, stderr
        return subprocess.CompletedProcess(words, code, stdout, stderr)

    def python(self, *words, **options):
        return self.run(self.scripts / "python.exe", *words, **options)

    def referee(self, *words, **options):
        return self.run(self.scripts / "referee.exe", *words, **options)

    def _quietly(self, *words):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run([*FIXED_ADDRESSES, *words], env=os.environ | self.settings, timeout=200, **quiet)
