"""The server behind a real nginx on loopback, with the manual's config."""

import contextlib
import re
import socket
import ssl
import subprocess

import httpx
import pytest

from referee.server.guessing import MOST_FAILURES, MOST_FAILURES_IN_ALL
from tests.commands import need, referee, wait_until, write_bot
from tests.manual import read_page
from tests.serving import JOIN_CODE, club_config, serving

pytestmark = pytest.mark.slow


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, port, upstream):
    """Run the manual's site with this test's port and certificate, and with logs on, as Debian has them."""
    need("nginx")
    need("openssl")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", "privkey.pem", "-out", "fullchain.pem"]
    subprocess.run(["openssl", *request.split(), *files], cwd=folder, check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", read_page("host/server.md"), re.S)[1]
    for old, new in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/contest.example": str(folder),
        "http://127.0.0.1:8000": upstream,
    }.items():
        assert old in site
        site = site.replace(old, new)
    temporary = "".join(
        f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log error.log; events {}\n"
        f"http {{ access_log access.log; gzip on; {temporary}\n{site} }}"
    )
    process = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        wait_until(lambda: process.poll() is not None or is_listening(port))
        assert process.poll() is None, (folder / "error.log").read_text()
        yield
    finally:
        process.terminate()
        process.wait()


def test_a_contest_behind_the_manuals_nginx(tmp_path):
    (folder := tmp_path / "nginx").mkdir()
    address = f"https://127.0.0.1:{(port := free_port())}"
    config = club_config(tmp_path, ["honest"], {"public_url": address, "upload_mb": 60})
    with serving(config) as server, nginx(folder, port, server.address), contextlib.ExitStack() as stack:

        def visitor(source):
            trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
            transport = httpx.HTTPTransport(verify=trust, local_address=source)
            options = {"headers": {"Origin": address}, "timeout": 60, "trust_env": False}
            return stack.enter_context(httpx.Client(base_url=address, transport=transport, **options))

        def join(client, code, claimed="10.0.0.1"):
            return client.post(
                "/api/join", json={"name": "Ann", "code": code}, headers={"X-Forwarded-For": claimed}
            )

        guesser, ann, host = map(visitor, ("127.0.0.2", "127.0.0.3", "127.0.0.4"))
        codes = [join(guesser, "wrong", f"10.0.0.{n}").status_code for n in range(MOST_FAILURES + 1)]
        assert codes == [401] * MOST_FAILURES + [429]
        token = join(ann, JOIN_CODE).json()["token"]

        tag = ann.get("/").headers["etag"]
        assert (tag[:2], ann.get("/", headers={"If-None-Match": tag}).status_code) == ("W/", 304)

        # nginx by itself takes only 1 MiB.
        assert ann.post("/api/entries", files={"file": ("notes.zip", bytes(2 << 20))}).status_code == 202
        large = write_bot(tmp_path / "large.py", setup="#" * (52 << 20))
        env = {
            "REFEREE_TOKEN": token,
            "SSL_CERT_FILE": str(folder / "fullchain.pem"),
            "NO_PROXY": "127.0.0.1",
        }
        assert "client_max_body_size" in referee("submit", large, address, env=env, code=1).stderr

        assert host.get(server.host_link, follow_redirects=True).url.path == "/host"
        assert "X-Forwarded-For" not in host.get("/api/host").text + server.log.read_text()
        # These two stand for a proxy that sets no header, and so passes on whatever a visitor claims.
        server.client().get("/")
        assert "X-Forwarded-For" in host.get("/api/host").json()["warnings"][-1]
        forger = server.client()
        codes = [join(forger, "wrong", f"10.0.1.{n}").status_code for n in range(MOST_FAILURES_IN_ALL)]
        assert (codes[0], codes[-1], ann.get("/api/me").status_code) == (401, 429, 200)

        server.stop()
        assert ann.get("/enter", params={"token": token}).status_code == 502
    assert not [log for log in folder.glob("*.log") if "token=" in log.read_text()]
