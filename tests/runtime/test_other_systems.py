"""The code for macOS, run on Linux, and the rule that only referee.platform knows the system."""

import ast
import os
import secrets
import subprocess

import pytest

from referee.platform.base import Usage
from referee.platform.names import true_name, windows_name
from referee.runtime.clock import Clock
from tests.commands import REFEREE, ROOT, need_sandbox, standings
from tests.unruly import UNRULY, assert_only_it_forfeited, write_unruly_config

ONE_SYSTEMS_MODULES = {"fcntl", "termios", "tty", "pty", "pwd", "grp", "resource", "select", "ctypes"}
ONE_SYSTEMS_MODULES |= {"msvcrt", "winreg", "_winapi", "psutil"}
ONE_SYSTEMS_MODULES |= {f"referee.platform.{name}" for name in ("linux", "macos", "posix", "windows")}
# Functions that some system lacks are found by mypy, which checks for each system.
QUESTIONS = {"sys.platform", "os.name", "os.uname", "platform.system", "platform.uname"}

# psutil stands in for the calls that it would make on macOS, so it alone is told where /proc has gone.
AS_ON_MACOS = """
import os, sys
if "referee" in " ".join(sys.orig_argv[1:3]):
    import psutil
    from referee.platform import PLATFORM
    assert type(PLATFORM).__name__ == "MacOS" and not os.listdir("/proc")
    psutil.PROCFS_PATH = os.environ["MOVED_PROC"]
    PLATFORM.name, PLATFORM.is_linux, PLATFORM.shortfall = "macOS", False, None
"""


def knowledge_of_the_system(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add(f"{node.value.id}.{node.attr}")
    return names & (ONE_SYSTEMS_MODULES | QUESTIONS)


def test_only_the_platform_package_knows_the_system():
    assert knowledge_of_the_system("import fcntl\nfrom os import name\nsys.platform") == {
        "fcntl",
        "os.name",
        "sys.platform",
    }
    files = set(ROOT.glob("referee/**/*.py")) - set(ROOT.glob("referee/platform/*.py"))
    assert {file: found for file in files if (found := knowledge_of_the_system(file.read_bytes()))} == {}


def without_proc(folder, *words, as_on_macos=True):
    need_sandbox()
    (folder / "proc").mkdir()
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(AS_ON_MACOS if as_on_macos else "")
    mounts = ["--dev-bind", "/", "/", "--bind", "/proc", folder / "proc", "--tmpfs", "/proc"]
    env = os.environ | {"PYTHONPATH": str(folder / "site"), "MOVED_PROC": str(folder / "proc")}
    done = subprocess.run(["bwrap", *mounts, *REFEREE, *words], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "sitecustomize" not in done.stderr
    return done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", UNRULY)
def test_as_on_macos_an_unruly_bot_forfeits_and_no_child_is_left(tmp_path, name):
    mark = secrets.token_hex(8)
    config = write_unruly_config(tmp_path, name, mark)
    said = without_proc(tmp_path, "tournament", config)
    assert said.count("Warning: bots run with no sandbox") == 1
    assert_only_it_forfeited(config, name, mark)


@pytest.mark.slow
def test_where_nothing_can_be_measured_the_clock_is_wall_time_and_says_so_once(tmp_path):
    config = write_unruly_config(tmp_path, "sleeps", secrets.token_hex(8), sandbox="off")
    assert without_proc(tmp_path, "tournament", config, as_on_macos=False).count("charged wall time") == 1
    assert standings(config)["sleeps"]["forfeits"]["timeout"]


@pytest.mark.parametrize(("pause", "charged"), [(20, 0.0), (60, 0.6)])
def test_where_sleep_cannot_be_seen_only_a_long_pause_is_charged(pause, charged):
    clock = Clock(1.0, 0.0, Usage(runnable=None), 0.0)
    for step in range(1, pause + 1):
        clock.sample(step / 100, Usage(runnable=None), 0.0, False)
    clock.sample(pause / 100 + 0.01, Usage(cpu=0.016, runnable=None), 0.0, False)
    assert (clock.sleeping, clock.thinking) == pytest.approx((charged, 0.016))


@pytest.mark.parametrize(
    "name", ["CON", "aux.tar.gz", "a/nul/b", "Sam Jr.", "a ", 'a<>:"|?*', "..\\x", "C:x"]
)
def test_a_name_that_windows_cannot_store_is_changed_and_can_be_changed_back(name):
    assert windows_name(name) != name
    assert windows_name(windows_name(name)) == windows_name(name)
    assert true_name(windows_name(name)) == name


def test_other_names_stay():
    for name in ("console.py", "../a/./Zoë 2.txt", ".hidden", "com10"):
        assert windows_name(name) == name
