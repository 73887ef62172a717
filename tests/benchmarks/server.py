"""Measure a live contest of 30 entrants: waiting times, a rush at the deadline, kills, and memory.

Takes about 45 minutes on a quiet machine, of which `memory` takes 30.
"""

import argparse
import contextlib
import itertools
import os
import random
import signal
import socket
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import trio

from tests.benchmarks.measuring import Scorecard
from tests.benchmarks.soak import footprint
from tests.commands import ROOT, processes_mentioning, query, referee, wait_until
from tests.serving import Server, club_config, poll, serving, verdict

ENTRANTS = [f"entrant {number}" for number in range(30)]
SAMPLES = ("honest", "counter", "bluffer", "planner", "skeptic")
VIEWERS = 200
# As often as live.js asks.
VIEW_SECONDS = 2.5
KILLS = 20
versions = itertools.count()


def new_club(folder, deals=1, **terms):
    """Write a contest that already has a bot from every entrant, and a ladder that never rests."""
    terms = {"ladder_games": 100_000, "uploads_per_hour": 10_000} | terms
    config = club_config(
        folder, server=terms, table_size=4, rules={}, schedule="balanced", meetings=1, deals=deals
    )
    (folder / "bots").mkdir()
    for name in ENTRANTS:
        (folder / f"bots/{name}.py").write_bytes(new_version())
    return config


def new_version():
    number = next(versions)
    return (ROOT / f"sample_bots/{SAMPLES[number % 5]}/main.py").read_bytes() + b"# version %d\n" % number


def send(client, data):
    return client.post("/api/entries", files={"file": ("bot.py", data)})


def landed(config, name):
    return (config.parent / f"bots/{name}/bot.py").read_bytes()


def set_deadline(config, seconds):
    deadline = datetime.now(UTC) + timedelta(seconds=seconds)
    config.write_text(f"deadline = {deadline.isoformat()}\n{config.read_text()}")
    return deadline


def all_rated(server):
    poll(
        server.client(), "/api/standings", lambda found: sum(row["rated"] for row in found["standings"]) >= 30
    )


@contextlib.contextmanager
def viewers(server):
    """Yield the waiting times of viewers, who each keep a connection and fetch the whole page each time."""
    waits, stop = [], threading.Event()

    async def view(path):
        await trio.sleep(random.random() * VIEW_SECONDS)
        async with await trio.open_tcp_stream("127.0.0.1", httpx.URL(server.address).port) as stream:
            while not stop.is_set():
                started = time.perf_counter()
                await stream.send_all(f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
                head, _, body = (await stream.receive_some(1 << 20)).partition(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200"), head
                left = int(head.lower().split(b"content-length: ")[1].split()[0]) - len(body)
                while left:
                    left -= len(await stream.receive_some(left))
                waits.append(time.perf_counter() - started)
                await trio.sleep(VIEW_SECONDS)

    async def crowd():
        paths = itertools.cycle(["/results/ladder/index.html"] * 8 + ["/api/standings", "/"])
        async with trio.open_nursery() as nursery:
            for path in itertools.islice(paths, VIEWERS):
                nursery.start_soon(view, path)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(trio.run, crowd)
        try:
            yield waits
        finally:
            stop.set()
        running.result()


def waiting(folder, card, arguments):
    config = new_club(folder)
    with serving(config) as server:
        clients = {name: server.client(token) for name, token in server.invite(*ENTRANTS).items()}
        all_rated(server)
        with viewers(server) as waits:
            firsts = []
            for name in ENTRANTS[:8]:
                started = time.perf_counter()
                send(clients[name], new_version())
                poll(clients[name], "/api/me", lambda me: (me["uploads"][0]["ladder"] or {}).get("games"))
                firsts.append(time.perf_counter() - started)
        shown = f"median {statistics.median(firsts):.1f} s, slowest of 8 {max(firsts):.1f} s"
        card.add("From an upload to its first rated game", shown, "15 s", max(firsts) <= 15)
        slow = 1000 * statistics.quantiles(waits, n=20)[-1]
        card.add(f"95th percentile of {len(waits):,} pages", f"{slow:.0f} ms", "300 ms", slow <= 300)

        deadline = set_deadline(config, 12)
        last = {name: new_version() for name in ENTRANTS}

        def rush(name):
            time.sleep(max(0, (deadline - datetime.now(UTC)).total_seconds() - random.uniform(0.5, 5)))
            return send(clients[name], last[name]).status_code

        with ThreadPoolExecutor(30) as threads:
            codes = list(threads.map(rush, ENTRANTS))
        poll(server.client(), "/api/contest", lambda contest: contest["phase"] == "finished", 900)
    played = 0
    for name in ENTRANTS:
        referee("export", config, "--source", name, "--out", folder / "played" / name)
        played += (folder / "played" / name / "bot.py").read_bytes() == last[name]
    card.add(
        "Of 30 uploads in the last 5 s, those that played", played, "all", played == codes.count(202) == 30
    )
    games, forfeits = (
        query(config, f"SELECT count(*) FROM {t}", suffix=".ladder")[0][0] for t in ("games", "faults")
    )
    card.add("Forfeits on the ladder", f"{forfeits} in {games:,} games", "none", not forfeits)


def kills(folder, card, arguments):
    config, chance = new_club(folder, deals=24), random.Random(0)
    (scratch := folder / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(scratch)}
    acknowledged, unanswered, tokens, lost_games, phases = {}, {}, None, 0, []

    def keep_uploading(server):
        with contextlib.suppress(httpx.HTTPError, RuntimeError):
            while True:
                name, data = chance.choice(ENTRANTS[:6]), new_version()
                unanswered.setdefault(name, []).append(data)
                if (response := send(server.client(tokens[name]), data)).status_code == 202:
                    acknowledged[response.json()["id"]] = name, data
                time.sleep(chance.random() * 3)

    def games(suffix):
        exists = (config.with_suffix(suffix) / "results.sqlite").exists()
        return query(config, "SELECT count(*) FROM games", suffix=suffix)[0][0] if exists else 0

    for kill in range(KILLS):
        if kill == 12:
            set_deadline(config, 4)
        server = Server(config, env=env)
        tokens = tokens or server.invite(*ENTRANTS)
        sender = threading.Thread(target=keep_uploading, args=[server])
        sender.start()
        if kill >= 15:
            poll(server.client(), "/api/contest", lambda contest: contest["phase"] != "closing", 900)
        time.sleep(chance.uniform(0.2, 14))
        phases.append(server.client().get("/api/contest").json()["phase"])
        before = games(".ladder") + games(".results")
        # Every other kill takes the workers too.
        for pid in processes_mentioning(str(config)) if kill % 2 else [server.process.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        server.process.communicate()
        sender.join()
        wait_until(lambda: not processes_mentioning(str(folder)) and not os.listdir(scratch), 15)
        lost_games += max(0, before - games(".ladder") - games(".results"))
    card.add("Kills that left no process or temporary file", {phase: phases.count(phase) for phase in phases})
    with serving(config, env=env) as server:
        poll(server.client(), "/api/contest", lambda contest: contest["phase"] == "finished", 900)
        states = [
            server.client(tokens[n]).get(f"/api/entries/{i}").json()["state"]
            for i, (n, _) in acknowledged.items()
        ]
        with socket.socket() as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            stalled.connect(("127.0.0.1", httpx.URL(server.address).port))
            stalled.sendall(b"GET /results/tournament/index.html HTTP/1.1\r\nHost: x\r\n\r\n" * 500)
            time.sleep(2)
            started = time.perf_counter()
            server.stop()
            seconds = time.perf_counter() - started
    card.add("Ctrl-C with a stalled viewer", f"{seconds:.2f} s", "3 s", seconds <= 3)
    # An upload whose answer the kill cut off may have been stored too.
    latest = all(
        landed(config, n) in unanswered[n][unanswered[n].index(data) :]
        for n, data in dict(acknowledged.values()).items()
    )
    kept = states.count("accepted")
    card.add(
        "Acknowledged uploads accepted",
        f"{kept} of {len(states)}",
        "all, the latest playing",
        kept == len(states) and latest,
    )
    card.add("Stored games lost", lost_games, "none", not lost_games)
    for suffix in (".ladder", ".results"):
        card.add(f"verify {suffix}", referee("verify", config.with_suffix(suffix)).stdout.strip())


def stored_ladder_games(config):
    return query(config, "SELECT count(*) FROM games", suffix=".ladder")[0][0]


def memory(folder, card, arguments):
    config, samples = new_club(folder), []
    # By upload: the games that the ladder stored from 10 to 20 seconds after it was accepted.
    ladder_games = []
    with serving(config) as server:
        clients = [server.client(token) for token in server.invite(*ENTRANTS).values()]
        all_rated(server)
        end = time.monotonic() + 60 * arguments.minutes
        with viewers(server):
            for client in itertools.cycle(clients):
                if time.monotonic() > end:
                    break
                assert verdict(client, send(client, new_version()))["state"] == "accepted"
                client.post("/api/challenges")
                client.post("/api/table")
                time.sleep(10)
                before = stored_ladder_games(config)
                time.sleep(10)
                ladder_games.append(stored_ladder_games(config) - before)
                client.post("/api/table/leave")
                samples.append(footprint(config)[:2])
    card.add("Fewest ladder games in 10 s", min(ladder_games), "it never rests", min(ladder_games) > 0)
    fifth = len(samples) // 5
    for name, column in zip(("Memory in MB", "Descriptors"), zip(*samples, strict=True), strict=True):
        before, after = statistics.median(column[fifth : 2 * fifth]), statistics.median(column[-fifth:])
        shown = f"{before:.0f} and {after:.0f}, over {len(samples)} uploads"
        card.add(f"{name}, second fifth and last", shown, "flat: within 10%", after <= 1.1 * before)


def main():
    parts = {part.__name__: part for part in (waiting, kills, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--minutes", type=float, default=30, help="for memory")
    arguments, card = parser.parse_args(), Scorecard()
    for part in arguments.only or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name), card, arguments)
    card.exit()


if __name__ == "__main__":
    main()
