"""Time tries on a server whose ladder is playing: one entrant alone, and then a class at once.

The server has only just started, so it is also still testing its compilers.
"""

import argparse
import concurrent.futures
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from referee.live.drafts import starter_files
from tests.benchmarks.measuring import Scorecard
from tests.commands import ROOT
from tests.serving import club_config, poll, serving

OPPONENTS = ["sample:honest", "sample:counter", "sample:planner"]
PAGES = ("/", "/edit", "/me", "/api/draft", "/api/standings", "/rules")
TRIES_ALONE = 5


def timed_try(client, pause):
    """Return the seconds until the first game and until the end, and the try."""
    files = starter_files("python")
    files["strategy.py"] += f"# {time.time_ns()}\n"
    client.post("/api/draft", json={"files": files}).raise_for_status()
    started, first = time.perf_counter(), None
    location = client.post("/api/trials", json={"files": files, "opponents": OPPONENTS}).headers["location"]
    while True:
        attempt = client.get(location).json()
        if attempt["games"] and first is None:
            first = time.perf_counter() - started
        if attempt["state"] in ("done", "failed"):
            assert attempt["games"] == 100, attempt["report"]
            return first, time.perf_counter() - started, attempt
        time.sleep(pause)


def ladder_rows(client):
    return client.get("/api/standings").json()["standings"]


def ladder_games(client):
    return sum(row["games"] for row in ladder_rows(client))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=30, help="how many try at once (default: 30)")
    entrants, card = parser.parse_args().entrants, Scorecard()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(6):
            shutil.copytree(ROOT / "sample_bots/starters/python", folder / f"bots/bot{number}")
        config = club_config(folder, server={"ladder_games": 100_000}, table_size=4, rules={})
        with serving(config) as server:
            clients = list(
                map(server.client, server.invite(*(f"Student {n}" for n in range(entrants))).values())
            )
            reader = server.client(server.invite("Reader")["Reader"])
            poll(reader, "/api/standings", lambda found: any(row["games"] for row in found["standings"]))
            alone, games_before = [], ladder_games(reader)
            for _ in range(TRIES_ALONE):
                alone.append(timed_try(clients[0], 0.1))
                time.sleep(1)
            for label, index, target in (("Alone: first game", 0, 2), ("Alone: 100 games", 1, 6)):
                times = [each[index] for each in alone]
                shown = f"median {statistics.median(times):.1f} s, slowest of {len(times)} {max(times):.1f} s"
                card.add(label, shown, f"{target} s", max(times) <= target)
            played = ladder_games(reader) - games_before
            card.add("Seats played on the ladder meanwhile", str(played), "some", played > 0)

            waits = []
            with concurrent.futures.ThreadPoolExecutor(entrants) as threads:
                running = [threads.submit(timed_try, client, 0.6) for client in clients]
                while not all(each.done() for each in running):
                    started = time.perf_counter()
                    reader.get(PAGES[len(waits) % len(PAGES)]).raise_for_status()
                    waits.append(1000 * (time.perf_counter() - started))
                    time.sleep(0.1)
            firsts, ends, attempts = zip(*(each.result() for each in running), strict=True)
            shown = f"slowest {max(firsts):.1f} s, and all were done after {max(ends):.0f} s"
            card.add(f"{entrants} at once: first game", shown, "20 s", max(firsts) <= 20)
            slow = statistics.quantiles(waits, n=20)[-1]
            card.add(
                "Pages meanwhile, 95th percentile", f"{slow:.0f} ms of {len(waits)}", "300 ms", slow < 300
            )
            attempts += tuple(each[2] for each in alone)
            # A report names each bot that forfeited, whether it was the draft or an opponent.
            forfeits = sum(len(each["report"]) for each in attempts)
            forfeits += sum(sum(row["forfeits"].values()) for row in ladder_rows(reader))
            card.add("Forfeits in tries and on the ladder", str(forfeits), "0", not forfeits)
    card.exit()


if __name__ == "__main__":
    main()
