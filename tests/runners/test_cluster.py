"""A real Dask scheduler and two real workers, on loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.commands import (
    PROGRAMS,
    export,
    need,
    need_sandbox,
    processes_mentioning,
    referee,
    start_referee,
    wait_until,
    write_bot,
    write_config,
)
from tests.serving import club_config, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address, the workers, and a folder that the workers cannot see."""
    need_sandbox()
    folder = tmp_path_factory.mktemp("cluster")
    (private := folder / "referee-only").mkdir()
    with contextlib.ExitStack() as stack:

        def start(name, *words, prefix=()):
            (folder / name).mkdir()
            env = os.environ | {"TMPDIR": str(folder / name), "XDG_CACHE_HOME": str(folder / name)}
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            command = [*prefix, sys.executable, "-m", "dask", *words, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(file))
        address = json.loads(
            wait_until(lambda: file.exists() and file.read_text().endswith("}") and file.read_text())
        )["address"]
        # No shared disk: the referee's folder is covered over for the workers.
        cover = [
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            f'mount -t tmpfs none {private} && exec "$@"',
            "sh",
        ]
        names = ("one", "two")
        workers = [
            start(name, "worker", address, "--nthreads", "1", "--no-nanny", prefix=cover) for name in names
        ]
        wait_until(lambda: all("Registered to" in (folder / f"{name}.log").read_text() for name in names))
        yield address, dict(zip((folder / name for name in names), workers, strict=True)), private


def test_a_bot_that_cannot_start_on_the_cluster_stops_the_run(cluster):
    address, _, private = cluster
    write_bot(private / "broken/b.py", setup="sys.exit(3)")
    config = write_config(private / "broken", [{"path": "b.py"}, "honest", "counter"])
    assert "exited with code 3" in referee("tournament", config, "--cluster", address, code=2).stderr


def test_ctrl_c_stops_the_clusters_bots(cluster):
    address, workers, private = cluster
    mark = f"{private.parent.name}-{os.getpid()}-sleeper"
    write_bot(
        private / "stop/b.py",
        f"if asked: os.execv(sys.executable, ['{mark}', '-c', 'import time; time.sleep(90)'])",
    )
    config = write_config(private / "stop", [{"path": "b.py"}, "honest"], limits={"move_ms": 100_000})
    with start_referee("tournament", config, "--cluster", address) as process:
        wait_until(lambda: processes_mentioning(mark))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    wait_until(lambda: not processes_mentioning(mark), 30)
    wait_until(lambda: not any(list(home.glob("referee-*")) for home in workers), 30)


def test_a_cluster_gives_exactly_the_games_of_a_local_run_though_a_worker_is_killed(cluster):
    need("cc")
    address, workers, private = cluster
    shutil.copy(PROGRAMS / "trivial.c", private)
    write_bot(private / "slow.py", "if kind == 'game_start': time.sleep(0.1)")
    config = write_config(
        private,
        [{"path": "trivial.c"}, {"path": "slow.py"}, "counter", "random"],
        deals=4,
        table_size=3,
        sandbox="required",
    )
    referee("tournament", config, "--results", private / "local")
    home, victim = next(iter(workers.items()))
    env = os.environ | {"TMPDIR": str(private)}
    with start_referee("tournament", config, "--cluster", address, env=env) as process:
        while "48 games" not in (line := process.stderr.readline()):
            assert line
        # Its reaper and three bots: it is in the middle of a match.
        wait_until(lambda: len(children(victim.pid)) >= 4)
        victim.kill()
        said = process.communicate()[1]
    assert process.returncode == 0, said
    assert export(config) == export(private / "local")
    assert len(export(config)) == 48
    wait_until(lambda: not list(home.glob("referee-*")), 30)


def test_a_final_on_a_cluster_is_the_final_of_a_local_run(cluster):
    address, _, private = cluster
    config = write_config(private / "final", table_size=2, rules={"max_turns": 10})
    config.write_text(config.read_text() + "[final]\ntop = 2\nprizes = 1\ndeals = 4\n")
    referee("tournament", config, "--results", private / "final/local")
    referee("tournament", config, "--cluster", address)
    assert export(config) == export(private / "final/local")
    assert [game["stage"] for game in export(config)] == ["main"] * 12 + ["final"] * 8


def children(pid):
    found = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as listing:
            found += listing.read().split()
    return found


def test_a_scheduler_that_is_not_there_is_a_clear_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        said = referee("tournament", write_config(tmp_path), "--cluster", address, code=1).stderr
    assert "dask scheduler" in said


def test_a_server_plays_its_ladder_and_its_tournament_on_the_cluster(cluster, tmp_path):
    config = club_config(tmp_path, ["honest", "counter"])
    with serving(config, "--cluster", cluster[0]) as server:
        ann = server.client(server.invite("ann")["ann"])
        assert verdict(ann, upload(ann, write_bot(tmp_path / "b.py")))["state"] == "accepted"
        rated(ann, "ann")
        config.write_text(f"deadline = {datetime.now(UTC).isoformat()}\n{config.read_text()}")
        assert poll(ann, "/api/me", lambda me: me["phase"] == "finished")["tournament"]["games"] == 3
    for suffix in (".ladder", ".results"):
        referee("verify", config.with_suffix(suffix))
