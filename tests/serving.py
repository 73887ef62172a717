"""A real `referee serve` on loopback, and its visitors."""

import contextlib
import json
import signal
import subprocess
import time
from pathlib import Path

import httpx

from tests.commands import REFEREE, need_sandbox, referee, wait_until, write_config

JOIN_CODE = "open sesame"


def club_config(folder, bots=(), server=None, extra="", **settings):
    """`extra` is TOML for the top of the file."""
    settings = {"submissions": "bots", "table_size": 3, "deals": 1, "rules": {"max_turns": 40}} | settings
    config = write_config(folder, bots, file="club.toml", **settings)
    terms = {"join_code": JOIN_CODE, "ladder_games": 3} | (server or {})
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in terms.items())
    config.write_text(f"# The club's own comment.\n{extra}\n{config.read_text()}[server]\n{lines}")
    return config


class Server:
    def __init__(self, config, *flags, command=None, **options):
        self.config, self.log = config, Path(config.parent, "server.log")
        with self.log.open("a") as log:
            words = command or [*REFEREE, "serve", config, "--port", 0, *flags]
            self.process = subprocess.Popen(
                list(map(str, words)), stdout=subprocess.PIPE, stderr=log, text=True, **options
            )
        self.address, self.host_link = (self.process.stdout.readline().strip() for _ in range(2))
        assert self.address.startswith("http://127.0.0.1:"), self.log.read_text()
        self._clients = []

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._clients.append(
            httpx.Client(base_url=self.address, headers=headers, timeout=120, trust_env=False)
        )
        return self._clients[-1]

    def host(self):
        client = self.client()
        assert client.get(f"/enter?{self.host_link.partition('?')[2]}").headers["location"] == "/host"
        client.headers["Origin"] = self.address
        return client

    def browser(self, token):
        """Return a client that has followed a personal link, and keeps its cookie."""
        client = self.client()
        assert client.get("/enter", params={"token": token}).status_code == 303
        client.headers["Origin"] = self.address
        return client

    def invite(self, *names):
        invites = json.loads(referee("invite", self.config, *names, "--format", "json").stdout)["invites"]
        return {invite["name"]: invite["token"] for invite in invites}

    def stop(self, number=signal.SIGINT):
        for client in self._clients:
            client.close()
        self.process.send_signal(number)
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        return self.process.returncode


@contextlib.contextmanager
def serving(config, *flags, **options):
    need_sandbox()
    server = Server(config, *flags, **options)
    try:
        yield server
    finally:
        if server.process.returncode is None:
            server.stop()
    assert "Traceback" not in server.log.read_text().replace("| Traceback", ""), server.log.read_text()


def upload(client, path, name=None):
    return client.post("/api/entries", files={"file": (name or path.name, path.read_bytes())})


def verdict(client, response):
    assert response.status_code == 202, response.text
    return poll(
        client, response.headers["location"], lambda upload: upload["state"] in ("accepted", "refused")
    )


def poll(client, path, condition, seconds=120):
    def ask():
        time.sleep(0.15)
        answer = client.get(path).json()
        return answer if condition(answer) else None

    return wait_until(ask, seconds)


def rated(client, name):
    """Waits for the bot's first games in the standings."""
    poll(
        client,
        "/api/standings",
        lambda found: any(row["bot"] == name and row["rated"] for row in found["standings"]),
    )


def own_game(client):
    """Return the number of a ladder game that the entrant's first upload has played."""
    me = poll(client, "/api/me", lambda me: (me["uploads"][-1]["ladder"] or {}).get("recent_games"))
    return me["uploads"][-1]["ladder"]["recent_games"][0]["game"]
