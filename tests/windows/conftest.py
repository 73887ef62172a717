import os
import subprocess
import sys
import zipfile

import pytest

from tests.commands import ROOT, need, unavailable

HOME = ROOT / ".venv/windows"
HERE = ROOT / "tests/windows"


class Wine:
    """Runs Python for Windows in a folder with spaces and accents, with referee from its built wheel."""

    def __init__(self, folder):
        self.folder = folder
        self.temporary = folder / "temp"
        self.temporary.mkdir()
        path = (HERE / "shims", folder / "installed", HOME / "packages")
        self._settings = {
            "WINEPREFIX": str(HOME / "wine"),
            "WINEDEBUG": "-all",
            # numpy needs the real C library. A crash must not wait in a debugger.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d;mscoree,mshtml=d",
            "WINEPATH": f"Z:{HOME}/python;Z:{HOME}/python/Library/bin",
            "PYTHONPATH": ";".join(f"Z:{place}" for place in path),
            "TMPDIR": f"Z:{self.temporary}",
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": f"Z:{folder}/cache",
            "LC_ALL": "C.UTF-8",
        }

    def start(self, *words, env=None):
        """Python under Wine needs pipes, not files, for all three streams."""
        command = ["wine", HOME / "python/python.exe", HERE / "under_wine.py", *words]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = os.environ | self._settings | (env or {})
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=env, encoding="utf-8", **pipes)

    def python(self, *words, code=0, env=None, typed=""):
        with self.start(*words, env=env) as process:
            try:
                stdout, stderr = process.communicate(typed, timeout=400)
            finally:
                process.kill()
        assert process.returncode == code, f"exit {process.returncode}\n{stdout[-3000:]}\n{stderr[-3000:]}"
        assert "\nTraceback" not in "\n" + stderr, stderr
        return subprocess.CompletedProcess(words, code, stdout, stderr)

    def referee(self, *words, **options):
        return self.python("-m", "referee", *words, **options)

    def program(self, *words):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(words, env=os.environ | self._settings, timeout=200, **quiet)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    need("wine", "wineserver")
    if not (HOME / "ready").exists():
        unavailable("Python for Windows is not installed: run tests/windows/set-up")
    folder = tmp_path_factory.mktemp("wine") / "Zoë's première partie"
    folder.mkdir()
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    wine = Wine(folder)
    # Wine's own services start once, and here, so that they hold no command's pipes open.
    wine.program("wineserver", "--persistent=600")
    wine.program("wine", "wineboot")
    yield wine
    wine.program("wineserver", "--kill")
