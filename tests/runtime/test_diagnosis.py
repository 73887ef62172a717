"""Each failure is put down to its real cause: the bot, the host's toolchain or the machine."""

import contextlib
import fcntl
import os
import shutil
import socket

import pytest

from referee.platform import linux
from referee.platform.base import Launch
from referee.platform.macos import MacOS
from referee.protocol.faults import BrokenBot
from referee.runtime.crash_hints import crash_hint
from referee.runtime.process import BotProcess
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.sandbox_advice import advice
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import find_tool
from tests.commands import PROGRAMS, ROOT, need, need_sandbox, referee, write_bot
from tests.matches import play_match
from tests.registries import run_entry, write_files

PROGRAM = Program("b", Launch([], {}, "/"), True, "", "FILES.", missing_packages={"toolz": "WHY"})


@pytest.mark.parametrize(
    ("log", "hint"),
    [
        (b"ValueError: card not found; cannot find a play", "Its log may name the error."),
        (b"No such file, using defaults\n" + b".\n" * 40 + b"KeyError: 3", "Its log may name the error."),
        (b"", "It logged nothing"),
        (b"ModuleNotFoundError: No module named 'toolz'", "Not installed: toolz, because WHY."),
        (b"FileNotFoundError: [Errno 2] No such file or directory: 'a'", "It seems to miss a file. FILES."),
        (b"./run.sh: 3: julia: not found", "It calls a program"),
        (b"socket.gaierror: Temporary failure in name resolution", "The sandbox has no network."),
        (b"dial tcp 192.0.2.1:80: connect: network is unreachable", "The sandbox has no network."),
        (b"Error: connect ECONNREFUSED 127.0.0.1:11434", "The sandbox has no network."),
    ],
)
def test_a_crash_gets_only_the_advice_that_its_log_supports(log, hint):
    given = crash_hint(PROGRAM, log, 1, starting=False)
    assert given.startswith(hint)
    assert ("toolz" in given) == ("toolz" in hint)
    assert "toolz" in crash_hint(PROGRAM, log, 1, starting=True)


@pytest.mark.parametrize("file", ["notes.log", "data/notes.log"])
async def test_a_bot_that_writes_in_its_own_folder_is_told_where_it_can(tmp_path, file):
    need_sandbox()
    played = await play_match(write_bot(tmp_path / "b.py", setup=f"open({file!r}, 'w')"), max_turns=1)
    assert "folder is read-only. Write files in /tmp" in played.faults[0].explanation.hint


@pytest.fixture
def on_path(monkeypatch):
    """Makes scripts, and puts the folder of the last one first on PATH."""

    def install(scripts):
        for file, text in scripts.items():
            write_files(file.parent, {file.name: f"#!/bin/sh\n{text}\n"})
            file.chmod(0o755)
        monkeypatch.setenv("PATH", f"{file.parent}:{os.environ['PATH']}")
        find_tool.cache_clear()

    need_sandbox()
    yield install
    find_tool.cache_clear()


async def test_a_toolchain_that_fails_a_trivial_program_is_blamed_itself(tmp_path, on_path):
    # They work on the host, but lean on a folder that the sandbox lacks.
    (tmp_path / "needed").touch()
    on_path({tmp_path / "kit/bin" / name: f"cat {tmp_path}/needed" for name in ("cc", "perl")})
    blame = r"not the bot's doing: the host's \S+/kit/bin/{} fails even on a trivial program.*needed"
    with pytest.raises(BrokenBot, match=blame.format("cc")):
        await play_match(PROGRAMS / "trivial.c")
    played = await play_match(PROGRAMS / "tiny.pl", max_turns=1)
    assert f"the host's {tmp_path}/kit/bin/perl fails" in played.faults[0].explanation.hint


@pytest.mark.parametrize(
    ("program", "needs", "sign"),
    [
        ("bin/perl", "x86_64-conda-linux-gnu/sysroot/a", "conda-meta/history"),
        ("Cellar/perl/5/bin/perl", "lib/ld.so", "Cellar/other/1/a"),
        ("Cellar/perl/5/bin/perl", "opt/other/a", "Cellar/other/1/a"),
        ("bin/java", "jre/lib/rt.jar", "release"),
    ],
)
def test_a_toolchain_gets_the_rest_of_its_collection_and_no_more(tmp_path, on_path, program, needs, sign):
    prefix = write_files(tmp_path / "prefix", {needs: "found", sign: "", "notes.txt": "private"})
    on_path({prefix / program: f"cat {prefix / needs} {prefix}/notes.txt 2>/dev/null"})
    entry = write_files(tmp_path / "bot", {"bot.toml": f'command = ["{os.path.basename(program)}"]'})
    assert run_entry(entry).output == "found"


@pytest.mark.slow
def test_a_version_manager_s_shims_lead_to_the_real_programs(tmp_path, on_path):
    need("javac")
    jdk, home = os.path.dirname(os.path.realpath(shutil.which("javac"))), tmp_path / ".asdf"
    scripts = {tmp_path / "real/bin/lua": "", home / "bin/asdf": f'echo {tmp_path}/real/bin/"$2"'}
    on_path(scripts | {home / "shims" / name: f'exec {jdk}/{name} "$@"' for name in ("lua", "java", "javac")})
    assert [find_tool(name).path for name in ("javac", "lua")] == [f"{jdk}/javac", f"{tmp_path}/real/bin/lua"]


@pytest.mark.parametrize(
    ("files", "complaint", "words"),
    [
        ({}, "Can't mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
        ({".dockerenv": ""}, "No permissions to create new namespace", "seccomp=unconfined"),
        (
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"},
            "Permission denied",
            "sudo apparmor_parser -r",
        ),
        (
            {"proc/sys/user/max_user_namespaces": "0\n"},
            "No space left",
            "sudo sysctl user.max_user_namespaces=",
        ),
        (
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "0\n"},
            "not permitted",
            "user namespaces;",
        ),
        ({".dockerenv": ""}, "Unknown option --args", "0.6 or newer"),
    ],
)
def test_a_sandbox_that_fails_comes_with_the_lines_to_type(tmp_path, files, complaint, words):
    assert words in advice("/usr/bin/bwrap", complaint, write_files(tmp_path, files))


def test_threads_that_gvisor_lists_as_children_are_counted_once(monkeypatch):
    def read(path):
        is_parent = path.startswith("/proc/10/")
        if path.endswith("children"):
            return b"12 11 13 " if is_parent else b""
        return b"0 (b) S" + b" 0" * 16 + b" " + (b"1" if is_parent else b"3") + b" 0 0 0 5"

    monkeypatch.setattr(linux, "_read", read)
    monkeypatch.setattr(linux, "_cpu_seconds", lambda pid: 1.0)
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", lambda path: ["11", "12", "13"])
        usage = linux.Linux().usage(10)
    assert (usage.pids, usage.threads) == ([10, 11], [10, 11, 12, 13])
    assert usage.resident == 10 * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize(("given", "missing"), [("strategy.py", "main.py"), ("main.py", "strategy.py")])
def test_half_a_starter_is_told_which_file_is_missing(given, missing):
    done = referee("check", ROOT / "sample_bots/starters/python" / given, code=1)
    assert f"but {missing} is missing" in done.stdout
    assert "Keep reading" not in done.stdout


def test_a_main_file_of_its_authors_own_is_not_taken_for_a_starter(tmp_path):
    assert "starter" not in referee("check", write_bot(tmp_path / "main.py", setup="1 / 0"), code=1).stdout


async def test_a_bot_that_opens_a_connection_is_told_that_there_is_no_network(tmp_path):
    need_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        played = await play_match(write_bot(tmp_path / "b.py", setup=code), max_turns=1)
    assert "The sandbox has no network" in played.faults[0].explanation.hint


def test_unread_input_is_seen_where_a_pipes_write_end_cannot_tell(tmp_path, monkeypatch):
    real = fcntl.ioctl

    def as_on_macos(descriptor, request, argument):
        writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
        return bytes(4) if writes else real(descriptor, request, argument)

    monkeypatch.setattr(fcntl, "ioctl", as_on_macos)
    monkeypatch.setattr("referee.runtime.process.PLATFORM", MacOS())
    program = Program("b", Launch([shutil.which("sleep"), "30"], {}, "/"), False, str(tmp_path), "")
    with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
        process = BotProcess(program, 100, supervisor)
        os.write(process.stdin, b"hello")
        unread = process.unread_input()
        process.end()
    assert unread == 5
