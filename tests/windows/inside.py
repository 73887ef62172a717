"""Checks what Wine shows of Windows' own ways. test_under_wine.py runs this there, in an empty folder."""

import contextlib
import ctypes
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from referee.entries.source import from_command
from referee.platform import PLATFORM
from referee.platform.base import Launch
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import find_tool


def failure_of(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return error
    raise AssertionError(f"{function} did not fail")


def run(*argv):
    with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
        return supervisor.run(Launch(list(argv), dict(os.environ), os.getcwd()), 60)


def a_move_waits_for_a_scanner_and_names_a_program_that_stays():
    old, new = Path("old"), Path("new")
    old.write_bytes(b"kept")
    with old.open("rb") as held:
        assert "Close any program" in PLATFORM.fix_for(failure_of(PLATFORM.move, old, new))
        threading.Timer(0.2, held.close).start()
        PLATFORM.move(old, new)
    assert new.read_bytes() == b"kept"


def a_long_path_is_named_as_the_cause():
    assert "too long" in PLATFORM.fix_for(failure_of(open, "\\".join(["folder"] * 40)))
    assert PLATFORM.fix_for(failure_of(open, "missing")) is None


def only_a_closed_pipe_is_taken_for_one():
    reader, writer = os.pipe()
    os.close(reader)
    assert PLATFORM.is_broken_pipe(failure_of(os.write, writer, b"x"))
    assert not PLATFORM.is_broken_pipe(ctypes.WinError(87))


def the_stand_ins_for_python_and_bash_are_passed_over():
    for name in ("WindowsApps/python3.exe", "System32/bash.exe", "Git/bin/bash.exe", "Git/cmd/git.exe"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    before = os.environ["PATH"]
    os.environ["PATH"] = ";".join(map(os.path.abspath, ("WindowsApps", "System32", "Git/cmd")))
    assert find_tool("python3").path == sys.executable
    assert find_tool("bash").path == os.path.abspath("Git/bin/bash.exe")
    os.environ["PATH"] = before


def a_python_that_a_command_names_is_not_copied_with_the_bot():
    Path("bot.py").touch()
    assert list(from_command([sys.executable, "bot.py"], Path.cwd()).files) == ["bot.py"]


def a_batch_file_gets_its_words_as_text():
    Path("show.js").write_text("console.log(process.argv.slice(2).join('|'))")
    PLATFORM.link_script(Path("show"), "show.js")
    assert run("./show", "a & b", ">=1 <2").stdout == b"a & b|>=1 <2\n"
    assert "cannot be given" in failure_of(run, "./show", "%PATH%").strerror


def a_paused_bot_does_nothing():
    code = "import time\nwhile True: open('ticks', 'a').write('.'); time.sleep(0.01)"
    ticks, nothing = Path("ticks"), subprocess.DEVNULL

    def await_ticks(more_than):
        while ticks.stat().st_size <= more_than:
            time.sleep(0.01)

    ticks.touch()
    with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
        launch = Launch([sys.executable, "-c", code], dict(os.environ), os.getcwd())
        child = supervisor.spawn(launch, nothing, nothing, nothing)
        await_ticks(0)
        pids = supervisor.usage(child).pids
        PLATFORM.pause(pids, True)
        before = ticks.stat().st_size
        time.sleep(0.3)
        assert ticks.stat().st_size <= before + 1
        PLATFORM.pause(pids, False)
        await_ticks(before + 1)


os.mkdir("inside")
os.chdir("inside")
for check in (
    a_move_waits_for_a_scanner_and_names_a_program_that_stays,
    a_long_path_is_named_as_the_cause,
    only_a_closed_pipe_is_taken_for_one,
    the_stand_ins_for_python_and_bash_are_passed_over,
    a_python_that_a_command_names_is_not_copied_with_the_bot,
    a_batch_file_gets_its_words_as_text,
    a_paused_bot_does_nothing,
):
    check()
print("all passed")
