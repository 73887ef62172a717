"""The code for macOS, run on Linux, and the rule that only referee.platform knows the system."""

import ast
import os
import secrets
import signal
import subprocess
import sys

import pytest

from referee.platform.base import Usage
from referee.platform.names import told_apart, true_name, windows_name
from referee.runtime.clock import Clock
from tests.commands import (
    REFEREE,
    ROOT,
    need_sandbox,
    processes_mentioning,
    standings,
    stored_games,
    wait_until,
    write_bot,
    write_config,
)
from tests.unruly import UNRULY, UNTIDY, assert_only_it_forfeited, write_unruly_config

ONE_SYSTEMS_MODULES = {"fcntl", "termios", "tty", "pty", "pwd", "grp", "resource", "select", "ctypes"}
ONE_SYSTEMS_MODULES |= {"msvcrt", "winreg", "_winapi", "psutil"}
ONE_SYSTEMS_MODULES |= {f"referee.platform.{name}" for name in ("linux", "macos", "posix", "windows")}
QUESTIONS = {"sys.platform", "os.name", "os.uname", "os.sep", "PLATFORM.name ==", "PLATFORM.name in"}
QUESTIONS |= {f"platform.{name}" for name in ("system", "uname", "platform", "machine", "libc_ver")}
# Windows lacks these, or means something else by them. mypy, which checks for each system, finds any others.
POSIX_CALLS = {
    f"os.{name}" for name in ("kill", "killpg", "fork", "waitpid", "pipe", "set_blocking", "symlink")
}
POSIX_CALLS |= {
    f"signal.{name}" for name in ("SIGHUP", "SIGKILL", "SIGSTOP", "SIGCONT", "SIGCHLD", "SIGPIPE")
}
POSIX_CALLS |= {"symlink_to", "start_new_session", "preexec_fn", "pass_fds", "creationflags", "shell"}

# psutil stands in for the calls that it would make on macOS, so it alone is told where /proc has gone.
AS_ON_MACOS = """
import os, sys
if "referee" in " ".join(sys.orig_argv[1:3]):
    import fcntl, psutil
    from referee.platform import PLATFORM
    assert type(PLATFORM).__name__ == "MacOS" and not os.listdir("/proc")
    psutil.PROCFS_PATH = os.environ["MOVED_PROC"]
    PLATFORM.name, PLATFORM.has_sandbox, PLATFORM.shortfall = "macOS", False, None
    # There, the write end of a pipe always says that nothing is unread.
    def ioctl(end, *rest, real=fcntl.ioctl):
        return bytes(4) if fcntl.fcntl(end, fcntl.F_GETFL) & os.O_WRONLY else real(end, *rest)
    fcntl.ioctl = ioctl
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
        elif isinstance(node, ast.Compare):
            names.add(" ".join(ast.unparse(node).replace("!=", "==").split()[:2]))
        elif isinstance(node, ast.Call):
            names |= {getattr(node.func, "attr", None), *(keyword.arg for keyword in node.keywords)}
    return names & (ONE_SYSTEMS_MODULES | QUESTIONS | POSIX_CALLS)


def text_left_to_the_system(source):
    """The lines that open text with no encoding, or write it with the system's own line ends."""
    lines = []
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name, given = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
        words = [word.value for word in call.args if isinstance(word, ast.Constant)]
        modes = [word for word in words if word in ("r", "w", "a", "x", "rb", "wb", "ab", "xb")]
        is_opened = name == "open" or (name.endswith(".open") and (modes or "errors" in given))
        is_text = name.endswith((".read_text", ".write_text")) or (is_opened and "b" not in "".join(modes))
        needed = {"encoding", "newline"} if name.endswith("write_text") or "w" in modes else {"encoding"}
        if is_text and not needed <= given:
            lines.append(call.lineno)
    return lines


def found_outside_the_platform(search, but=()):
    files = set(ROOT.glob("referee/**/*.py")) - set(ROOT.glob("referee/platform/*.py"))
    return {
        file: found for file in files if file.parent.name not in but and (found := search(file.read_bytes()))
    }


@pytest.mark.slow
def test_only_the_platform_package_knows_the_system():
    sample = (
        "import fcntl\nfrom os import name\nos.kill(run(preexec_fn=sys.platform))\nPLATFORM.name != 'Linux'"
    )
    expected = {"fcntl", "os.name", "os.kill", "preexec_fn", "sys.platform", "PLATFORM.name =="}
    assert knowledge_of_the_system(sample) == expected
    assert found_outside_the_platform(knowledge_of_the_system) == {}


def test_no_file_depends_on_the_code_page_or_the_line_ends_of_windows():
    sample = "open(a)\nb.read_text()\nc.write_text(d, encoding=e)\nf.open('w', encoding=g)\nh.open('rb')"
    assert text_left_to_the_system(sample) == [1, 2, 3, 4]
    # The server runs only on Linux.
    assert found_outside_the_platform(text_left_to_the_system, but=("server", "live")) == {}


def test_linux_starts_without_what_the_other_systems_need():
    code = "import sys, referee.cli.tournament, referee.runners.worker; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "referee.platform.linux" in loaded
    assert {"psutil", "referee.platform.macos", "referee.platform.names"}.isdisjoint(loaded)


def start_without_proc(folder, *words, as_on_macos=True):
    need_sandbox()
    for name in ("proc", "site"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "site/sitecustomize.py").write_text(AS_ON_MACOS if as_on_macos else "")
    mounts = ["--dev-bind", "/", "/", "--bind", "/proc", folder / "proc", "--tmpfs", "/proc"]
    env = os.environ | {"PYTHONPATH": f"{folder / 'site'}:{ROOT}", "MOVED_PROC": str(folder / "proc")}
    command = ["bwrap", "--die-with-parent", *mounts, *REFEREE, *map(str, words)]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def without_proc(folder, *words, as_on_macos=True, code=0):
    with start_without_proc(folder, *words, as_on_macos=as_on_macos) as run:
        said = run.communicate()[0]
    assert run.returncode == code, said
    assert "sitecustomize" not in said
    return said


@pytest.mark.slow
@pytest.mark.parametrize("name", UNRULY)
def test_as_on_macos_an_unruly_bot_forfeits_and_no_child_is_left(tmp_path, name):
    mark = secrets.token_hex(8)
    config = write_unruly_config(tmp_path, name, mark)
    said = without_proc(tmp_path, "tournament", config)
    assert said.count("Warning: bots run with no sandbox") == 1
    assert_only_it_forfeited(config, name, mark)


@pytest.mark.slow
def test_as_on_macos_a_bot_that_stops_reading_is_told_so(tmp_path):
    write_bot(tmp_path / "deaf.py", "if kind == 'hello': write(b'{\"id\":0}\\n'); time.sleep(200)")
    limits = {"move_ms": 500, "bank_ms": 0, "startup_ms": 120_000}
    config = write_config(tmp_path, ("honest", {"path": "deaf.py"}), {"max_turns": 2}, limits, deals=1)
    assert "It is not reading stdin" in without_proc(tmp_path, "tournament", config)


@pytest.mark.slow
def test_as_on_macos_a_stopped_run_leaves_no_process_and_resumes(tmp_path):
    mark, hold = secrets.token_hex(8), tmp_path / "hold"
    waits = f"while asked and os.path.exists({str(hold)!r}):"
    waits += f" open({f'{hold}ing'!r}, 'w').close(); time.sleep(0.05)"
    write_bot(tmp_path / "held.py", f"{waits}\n{UNTIDY.format(mark=mark)}")
    limits = {"move_ms": 120_000, "startup_ms": 120_000}
    config = write_config(tmp_path, ("honest", {"path": "held.py"}), {"max_turns": 4}, limits, f"{mark}.toml")
    hold.touch()
    for number, code in ((signal.SIGKILL, 137), (signal.SIGINT, 130)):
        (tmp_path / "holding").unlink(missing_ok=True)
        with start_without_proc(tmp_path, "tournament", config) as run:
            try:
                wait_until((tmp_path / "holding").exists)
                (pid,) = set(processes_mentioning(f"tournament\0{config}")) - {run.pid}
                os.kill(pid, number)
                run.communicate(timeout=60)
            finally:
                run.kill()
        assert run.returncode == code
        wait_until(lambda: not processes_mentioning(mark))
    hold.unlink()
    without_proc(tmp_path, "tournament", config)
    assert stored_games(config) == 4


@pytest.mark.slow
def test_as_on_macos_an_author_is_told_once_and_a_required_sandbox_refuses(tmp_path):
    table = ("--seats", 2, "--deals", 1, "--max-turns", 4, "--results", tmp_path / "quick")
    said = without_proc(tmp_path, "match", "sample:honest", "sample:counter", *table)
    assert (said.count("macOS has no sandbox"), "Warning" in said) == (1, False)
    config = write_config(tmp_path, sandbox="required")
    assert "sandbox is required" in without_proc(tmp_path, "tournament", config, code=1)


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


def test_one_coarse_step_of_processor_time_is_not_charged():
    def charged(steps):
        clock = Clock(0.01, 0.0, Usage(runnable=None, cpu_step=1 / 64), 0.0)
        clock.sample(0.008, Usage(cpu=steps / 64, runnable=None), 0.0, False)
        return clock.charged

    assert (charged(1), charged(3)) == (0, 2 / 64)


@pytest.mark.parametrize(
    "name", ["CON", "aux.tar.gz", "a/nul/b", "Sam Jr.", "a ", 'a<>:"|?*', "..\\x", "C:x"]
)
def test_a_name_that_windows_cannot_store_is_changed_and_can_be_changed_back(name):
    assert windows_name(name) != name
    assert windows_name(windows_name(name)) == windows_name(name)
    assert true_name(windows_name(name)) == name


def test_names_that_differ_only_in_capitals_are_told_apart():
    paths = ["notes.txt", "Notes.txt", "NOTES.txt", "Src", "Src/a", "src/a", "src/A", "Alone/Notes.txt"]
    apart = told_apart(paths)
    assert len({name.lower() for name in apart.values()}) == len(paths)
    assert [true_name(apart[path]) for path in paths] == paths
    assert [path for path in paths if apart[path] == path] == ["notes.txt", "src/a", "Alone/Notes.txt"]


def test_other_names_stay():
    for name in ("console.py", "../a/./Zoë 2.txt", ".hidden", "com10"):
        assert windows_name(name) == name
