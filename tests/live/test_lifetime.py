"""Starting, being killed, the deadline, and a full disk."""

import contextlib
import os
import shutil
import signal
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from referee.config.file import load_config
from referee.live.readiness import obstacles
from tests.commands import REFEREE, export, need_sandbox, processes_mentioning, referee, wait_until, write_bot
from tests.serving import Server, club_config, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"seed": 42}, "can be guessed"),
        ({"sandbox": "off"}, "needs the sandbox"),
        ({"extra": "deadline = 2030-01-01T12:00:00"}, "offset"),
    ],
)
def test_an_unsafe_config_is_refused(tmp_path, settings, words):
    config = club_config(tmp_path, **settings)
    assert words in referee("serve", config, "--port", 0, code=2).stderr
    assert list(tmp_path.iterdir()) == [config]


def test_it_does_not_start_without_a_sandbox(tmp_path):
    done = referee("serve", club_config(tmp_path), "--port", 0, env={"PATH": str(tmp_path)}, code=1)
    assert (done.stdout, "bubblewrap" in done.stderr) == ("", True)


def test_what_would_stop_the_tournament_is_known_beforehand(tmp_path):
    config = load_config(
        club_config(tmp_path, ["honest", "counter"], table_size=4), submissions_may_be_missing=True
    )
    few, many = obstacles(config, [f"entrant {n}" for n in range(30)], [])
    assert ("too few bots" in few, 'schedule = "balanced"' in many) == (True, True)


def test_an_upload_made_in_time_counts_though_the_server_is_killed_until_after_the_deadline(tmp_path):
    config = club_config(tmp_path, ["honest", "counter"])
    (scratch := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(scratch)}
    with serving(config, env=env) as server:
        token = server.invite("ann")["ann"]
        for version in ("first", "last"):
            assert (
                upload(server.client(token), write_bot(tmp_path / "b.py", setup=f"# {version}")).status_code
                == 202
            )
        server.stop(signal.SIGKILL)
    config.write_text(f"deadline = {datetime.now(UTC).isoformat()}\n{config.read_text()}")
    wait_until(lambda: not processes_mentioning(str(tmp_path)) and not os.listdir(scratch), 30)
    assert "deadline" in referee("submit", tmp_path / "b.py", config, code=2).stderr

    with serving(config, env=env) as server:
        ann = server.client(token)
        late = upload(ann, tmp_path / "b.py")
        assert (late.status_code, "deadline" in late.json()["error"]) == (403, True)
        assert poll(ann, "/api/me", lambda me: me["phase"] == "finished")["tournament"]["games"] == 3
        assert ann.get("/api/standings").json()["finished"]
        assert "\nplaying," in server.host().get("/api/host/grades").text
        # This one asks for much and reads nothing.
        with socket.socket() as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            stalled.connect(("127.0.0.1", ann.base_url.port))
            stalled.sendall(b"GET /protocol.md HTTP/1.1\r\nHost: x\r\n\r\n" * 1000)
            ann.get("/")
            assert server.stop() == 130
    assert "# last" in (tmp_path / "bots/ann/b.py").read_text()
    assert (
        referee("standings", config, "--table", "entries", "--format", "json").stdout.count('"late":true')
        == 0
    )
    referee("tournament", config, "--results", tmp_path / "again")
    assert export(config) == export(tmp_path / "again")
    assert not processes_mentioning(str(tmp_path)) + os.listdir(scratch)


def test_a_full_disk_and_a_full_quota_refuse_uploads_and_harm_nothing(tmp_path):
    need_sandbox()
    source = club_config(tmp_path, server={"disk_mb": 1})
    (disk := tmp_path / "disk").mkdir()
    script = (
        f'mount -t tmpfs -o size=80m none {disk} && cp {source} {disk} && exec "$@" {disk}/club.toml --port 0'
    )
    server = Server(
        source, command=["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *REFEREE, "serve"]
    )
    try:
        inside = Path(f"/proc/{server.process.pid}/root{disk}")
        ann = server.client(
            server.host().post("/api/host/invites", json={"names": ["ann"]}).json()["invites"][0]["token"]
        )
        bot = write_bot(tmp_path / "b.py")
        with pytest.raises(OSError, match="No space"):
            (inside / "filler").write_bytes(bytes(90 << 20))
        assert (upload(ann, bot).status_code, ann.get("/api/me").json()["uploads"]) == (507, [])
        (inside / "filler").unlink()
        assert verdict(ann, upload(ann, bot))["state"] == "accepted"
        large = upload(ann, write_bot(tmp_path / "large.py", setup="#" * (1 << 20)))
        assert (large.status_code, "1 MiB of disk" in large.json()["error"]) == (413, True)
    finally:
        assert server.stop() == 130


def test_a_challenge_plays_the_newest_version_and_outlasts_it(tmp_path):
    def version(number):
        return write_bot(tmp_path / f"v{number}.py", f"if kind == 'game_start': log('version {number}')")

    config = club_config(tmp_path)
    with serving(config) as server:
        ann = server.client(server.invite("ann")["ann"])
        verdict(ann, upload(ann, version(1)))
        rated(ann, "ann")
        verdict(ann, upload(ann, version(2)))
        planned = ann.post("/api/challenges", json={"opponents": ["honest"]}).json()["planned_games"]
        shutil.rmtree(tmp_path / "bots" / "ann")
        me = poll(ann, "/api/me", lambda me: len(me["challenges"][0]["games"]) == planned)
    last = me["challenges"][0]["games"][-1]["game"]
    assert "version 2" in referee("replay", tmp_path / "club.ladder", last, "--bot", "ann").stdout


def test_ctrl_c_in_the_middle_of_a_request_stops_the_server(tmp_path):
    program = """if True:
        import signal, sys
        from hypercorn.protocol.http_stream import HTTPStream
        from referee.cli.main import main

        async def interrupted(stream, message, send=HTTPStream.app_send):
            if message and message["type"] == "http.response.start":
                signal.raise_signal(signal.SIGINT)
            await send(stream, message)

        HTTPStream.app_send = interrupted
        sys.exit(main())"""
    config = club_config(tmp_path)
    with serving(config, command=[sys.executable, "-c", program, "serve", config, "--port", 0]) as server:
        with contextlib.suppress(httpx.TransportError):
            server.client().get("/api/contest")
        server.process.communicate(timeout=30)
        assert server.process.returncode == 130
        server.stop()
