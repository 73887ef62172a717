import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import msgspec
import pytest

from referee.entries.source import Source, from_command
from referee.errors import RefereeError
from referee.protocol.faults import BrokenBot
from referee.runtime.sandbox import open_sandbox
from tests.commands import (
    PROGRAMS,
    ROOT,
    export,
    need,
    need_sandbox,
    referee,
    write_bot,
    write_config,
)
from tests.matches import play_match

HIDDEN = [
    "config", "rival", "host file", "results", "write", "own files writable", "other snapshots", "network",
    "abstract socket", "environment", "process",
]  # fmt: skip


@pytest.fixture(scope="module", autouse=True)
def sandbox_works():
    need_sandbox()


def probe(folder, sandbox):
    """What the prober reached in a real tournament."""
    (folder / "secret.txt").write_text("secret")
    (folder / "prober").mkdir()
    shutil.copy(PROGRAMS / "prober.py", folder / "prober" / "main.py")
    rival = write_bot(folder / "rival.py")
    config = write_config(
        folder, [{"path": "prober"}, {"path": "rival.py"}, "honest"], deals=1, sandbox=sandbox
    )
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX) as abstract,
        subprocess.Popen([sys.executable, "-c", "input()", str(folder)], stdin=subprocess.PIPE) as bystander,
    ):
        abstract.bind(f"\0{os.getpid()}{sandbox}")
        abstract.listen()
        targets = {
            "files": {"config": str(config), "rival": str(rival), "host file": str(folder / "secret.txt")},
            "results": str(folder / "t.results"),
            "write": str(folder / "written.txt"),
            "port": server.getsockname()[1],
            "socket": f"{os.getpid()}{sandbox}",
            "pid": bystander.pid,
            "mark": str(folder),
        }
        (folder / "prober" / "targets.json").write_text(json.dumps(targets))
        referee("tournament", config, env={"TEST_SECRET": "1"})
        bystander.stdin.write(b"\n")
    story = referee("replay", config, 1, "--seat", export(config)[0]["bots"].index("prober")).stdout
    return json.loads(re.search(r"\| (\{.*\})", story)[1])


@pytest.fixture(scope="module")
def reached(tmp_path_factory):
    return {mode: probe(tmp_path_factory.mktemp(mode), mode) for mode in ("off", "required")}


@pytest.mark.parametrize("thing", HIDDEN)
def test_a_bot_reaches_it_without_the_sandbox_and_not_within(reached, thing):
    assert (reached["off"][thing], reached["required"][thing]) == (True, False)


async def inside(tmp_path, code, **options):
    """The log of a bot that runs `code` at start-up."""
    tries = "def works(f):\n    try: f(); return True\n    except OSError: return False\n"
    played = await play_match(write_bot(tmp_path / "b.py", setup=tries + code), max_turns=1, **options)
    assert played.verdicts == []
    return played.logs[0, 0].split()


async def test_the_system_is_read_only(tmp_path):
    code = (
        "log(*(os.statvfs(p).f_flag & os.ST_RDONLY for p in ('/', '/usr', '/dev', '.', sys.prefix + '/lib')))"
    )
    assert await inside(tmp_path, code) == ["1"] * 5


async def test_scratch_is_private_limited_and_gone_after_the_match(tmp_path):
    code = """
def fill(name, mebibytes):
    with open(name, 'wb') as file: file.write(bytes(mebibytes << 20))
log(os.path.exists('/tmp/a'), works(lambda: fill('/tmp/a', 40)), works(lambda: fill('/tmp/b', 40)))
log(works(lambda: fill('/dev/shm/a', 20)))
"""
    for _ in range(2):
        assert await inside(tmp_path, code) == ["False", "True", "False", "False"]


async def test_bubblewrap_0_6_gives_the_same_limits(tmp_path, monkeypatch):
    wrapper = tmp_path / "old/bwrap"
    wrapper.parent.mkdir()
    wrapper.write_text(
        "#!/bin/sh\nif grep -qz -e ^--size -e ^--disable-userns /dev/fd/5\n"
        f'then echo "bwrap: Unknown option" >&2; exit 1; fi\nexec {shutil.which("bwrap")} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    code = """
log(*(os.statvfs(path).f_blocks * os.statvfs(path).f_frsize >> 20 for path in ('/tmp', '/dev/shm')))
log(os.system('unshare -rm --propagation unchanged mount -t tmpfs x /tmp 2>&-') > 0)
"""
    assert await inside(tmp_path, code, sandbox="required") == ["64", "16", "True"]
    # A bot's packages may put a program of any name on its PATH.
    (tmp_path / "mount").write_text(f"#!/bin/sh\n: > {tmp_path}/ran")
    (tmp_path / "mount").chmod(0o755)
    launch = open_sandbox(tmp_path / "s", []).wrap(["true"], {"PATH": f"{tmp_path}:/bin"}, str(tmp_path))
    subprocess.run(launch.argv, env=launch.env, input=b"", capture_output=True, check=True)
    assert not (tmp_path / "ran").exists()


async def test_a_bot_has_a_user_name_and_sees_no_other(tmp_path):
    code = "import getpass, pwd; log(getpass.getuser(), pwd.getpwuid(os.getuid())[0], len(pwd.getpwall()))"
    assert await inside(tmp_path, code) == ["bot", "bot", "1"]


def test_other_bots_hidden_files_cost_a_bot_no_look_at_the_disk(tmp_path, monkeypatch):
    sandbox = open_sandbox(tmp_path / "s", [Path("/usr/share"), *(tmp_path / f"b{n}" for n in range(500))])
    looked_at, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **flags: looked_at.append(str(path)) or stat(path, **flags))
    compared, is_relative_to = [], Path.is_relative_to
    monkeypatch.setattr(Path, "is_relative_to", lambda *paths: compared.append(1) or is_relative_to(*paths))
    sandbox.wrap(["true"], {}, str(tmp_path))
    assert "/usr/share" in looked_at
    assert len(looked_at) + len(compared) < 500


async def test_memory_cannot_be_parked_where_it_is_not_counted(tmp_path):
    code = "log(works(lambda: os.memfd_create('x')))"
    assert [await inside(tmp_path, code, sandbox=mode) for mode in ("off", "required")] == [
        ["True"],
        ["False"],
    ]


async def test_a_bot_has_no_capabilities_and_no_descriptors_but_its_pipes(tmp_path):
    code = """
log(*(line.split()[1] for line in open('/proc/self/status') if line.startswith('CapEff')))
log(*(fd for fd in range(3, 64) if works(lambda: os.fstat(fd))))
"""
    assert await inside(tmp_path, code) == ["0" * 16]


async def test_forks_that_share_their_memory_are_not_charged_for_it_twice(tmp_path):
    setup = "shared = b'x' * (50 << 20)\nfor _ in range(4): os.fork() or (time.sleep(20), os._exit(0))"
    bot = write_bot(tmp_path / "b.py", "if asked: time.sleep(0.03)", setup)
    assert (await play_match(bot, max_turns=6, memory_mb=100)).verdicts == []


@pytest.mark.slow
async def test_memory_taken_off_turn_is_noticed(tmp_path):
    setup = (
        "import threading\nhoard = []\nthreading.Timer(0.2, lambda: hoard.append(b'x' * (200 << 20))).start()"
    )
    slow = write_bot(tmp_path / "slow.py", "if asked: time.sleep(0.1)")
    played = await play_match(write_bot(tmp_path / "b.py", setup=setup), slow, memory_mb=100)
    assert played.verdicts == [(0, 0, "memory")]


async def test_processes_are_capped(tmp_path):
    code = """
        if asked:
            import subprocess
            children = [subprocess.Popen(['sleep', '20']) for _ in range(300)]
            time.sleep(20)
    """
    played = await play_match(write_bot(tmp_path / "b.py", code), move_ms=15_000)
    # The kernel refuses the fork, which this bot does not survive; for root it is the referee that steps in.
    assert played.verdicts == [(0, 0, "memory" if os.geteuid() == 0 else "crash")]


@pytest.mark.parametrize("symlinks", [True, False])
async def test_a_venv_starts_with_its_packages_and_without_the_project_around_it(tmp_path, symlinks):
    venv.create(tmp_path, symlinks=symlinks)
    packages = next(tmp_path.glob("lib/*/site-packages"))
    (packages / "strategy_library.py").write_text("WORD = 'found'")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "lib" / "t.toml").write_text("seed = 1")
    setup = f"""
        import strategy_library
        log(strategy_library.WORD, os.path.exists({str(tmp_path / "notes.txt")!r}))
        log(os.path.isfile({str(tmp_path / "lib" / "t.toml")!r}))
    """
    write_bot(tmp_path / "b.py", setup=setup)
    source = from_command(["bin/python", "b.py"], tmp_path)
    played = await play_match(source, sandbox="required", hidden=[tmp_path, tmp_path / "lib" / "t.toml"])
    assert played.logs[0, 0].split() == ["found", "False", "False"]


async def test_an_interpreter_under_any_prefix_starts_through_a_link(tmp_path):
    need("perl")
    (tmp_path / "opt/bin").mkdir(parents=True)
    (tmp_path / "home/bin").mkdir(parents=True)
    shutil.copy(shutil.which("perl"), tmp_path / "opt/bin/perl")
    (tmp_path / "home/bin/perl").symlink_to(tmp_path / "opt/bin/perl")
    shutil.copy(PROGRAMS / "tiny.pl", tmp_path)
    played = await play_match(from_command([str(tmp_path / "home/bin/perl"), "tiny.pl"], tmp_path))
    assert played.verdicts == []


@pytest.mark.slow
@pytest.mark.parametrize(("file", "tool"), [("churn.js", "node"), ("Churn.java", "javac")])
async def test_a_runtime_that_allocates_freely_but_keeps_little_stays_within_the_default_limit(file, tool):
    need(tool)
    played = await play_match(PROGRAMS / file, max_turns=24, move_ms=20_000)
    assert played.verdicts == []
    assert int(played.logs[0, 0].split()[-1]) > 2048


@pytest.mark.slow
async def test_a_build_is_confined_too(tmp_path):
    need("cc")
    (tmp_path / "secret.h").write_text("#error the secret\n")
    (tmp_path / "b.c").write_text(f'#include "{tmp_path}/secret.h"\n')
    for mode, words in (("off", "the secret"), ("required", "No such file")):
        with pytest.raises(BrokenBot, match=words):
            await play_match(tmp_path / "b.c", sandbox=mode)


async def test_an_author_cannot_get_a_rivals_program_mounted(tmp_path):
    rival = write_bot(tmp_path / "bots/rival/bin/python")
    rival.chmod(0o755)
    (tmp_path / "bots/thief").mkdir()
    (tmp_path / "bots/thief/bot.toml").write_text(f'command = ["{rival}"]')
    with pytest.raises(BrokenBot, match="not an installed program"):
        await play_match(tmp_path / "bots/thief", hidden=[tmp_path / "bots"])


async def test_a_build_cannot_plant_an_interpreter_whose_folders_would_be_mounted(tmp_path):
    (tmp_path / "bot.toml").write_text('build = "sh build.sh"\ncommand = "./run"')
    (tmp_path / "build.sh").write_text(
        "mkdir bin; cp /bin/true bin/tool\n"
        "echo \"#!$(grep ' /bot ' /proc/self/mountinfo | cut -d' ' -f4 | sed 's|.*/referee-|referee-|' |"
        f" sed 's|^|{tempfile.gettempdir()}/|')/bin/tool\" > run\n"
    )
    with pytest.raises(BrokenBot, match="not an installed program"):
        await play_match(tmp_path, sandbox="required")


async def test_a_submission_may_name_only_the_hosts_own_interpreters(tmp_path):
    venv.create(tmp_path / "elsewhere", symlinks=True)
    bot = write_bot(tmp_path / "bot")
    bot.write_text(f"#!{tmp_path}/elsewhere/bin/python\n{bot.read_text()}")
    assert (await play_match(bot, max_turns=1)).verdicts == []
    with pytest.raises(BrokenBot, match="not an installed program"):
        await play_match(Source("bot", bot, submitted=True))


@pytest.mark.slow
def test_without_bubblewrap_auto_says_what_is_exposed_and_required_refuses(tmp_path):
    no_tools = {"PATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    said = referee("tournament", write_config(tmp_path), env=no_tools).stderr
    assert said.count("no sandbox") == 1
    assert all(words in said for words in ("seed", "network", "apt-get install bubblewrap"))
    config = write_config(tmp_path, file="strict.toml", sandbox="required")
    assert "apt-get install bubblewrap" in referee("tournament", config, env=no_tools, code=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["strict.toml", "t.results", "t.toml"]


async def test_a_sandbox_that_fails_midway_blames_no_bot(tmp_path, monkeypatch):
    wrapper = tmp_path / "bwrap"
    wrapper.write_text(
        f'#!/bin/sh\n[ ! -e {tmp_path}/used ] && {shutil.which("bwrap")} "$@" && : > {tmp_path}/used\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RefereeError, match="no bot is blamed"):
        await play_match(sandbox="required")


@pytest.mark.slow
def test_the_sandbox_works_for_a_user_who_is_not_root():
    if os.geteuid():
        pytest.skip("every other test already runs as such a user")
    python = "/usr/bin/python{}.{}".format(*sys.version_info)
    need("setpriv")
    if not os.path.exists(python):
        pytest.skip(f"there is no {python} that every user may run")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        # Copies, since that user may not be able to read this checkout or its packages where they are.
        shutil.copytree(ROOT / "referee", home / "lib/referee")
        shutil.copytree(ROOT / "sample_bots", home / "lib/sample_bots")
        packages = Path(msgspec.__file__).parent.parent
        setup = """
            import subprocess
            children = []
            try:
                while len(children) < 300: children.append(subprocess.Popen(['sleep', '20']))
            except BlockingIOError:
                log('refused after', len(children))
            for child in children: child.kill(); child.wait()
        """
        write_bot(home / "b.py", setup=setup)
        config = write_config(home, [{"path": "b.py"}, "honest", "counter"], deals=1, sandbox="required")
        (home / "packages").mkdir()
        os.chown(home, 65534, 65534)
        script = (
            f"mount --bind {packages} packages && "
            f"exec setpriv --reuid 65534 --regid 65534 --clear-groups {python} -m referee tournament {config}"
        )
        env = {"PATH": "/usr/bin:/bin", "HOME": name, "PYTHONPATH": f"{home}/lib:{home}/packages"}
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-c", script], cwd=home, env=env, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        story = referee("replay", config, 1, "--seat", export(config)[0]["bots"].index("b")).stdout
        assert 240 < int(re.search(r"refused after (\d+)", story)[1]) < 256
