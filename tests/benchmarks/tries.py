"""Time tries on a server whose ladder is playing: one entrant alone, and then a class at once.

It takes about two minutes on two quiet cores. Each try has other text, so that none reuses a build.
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=30)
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
            alone = []
            for _ in range(TRIES_ALONE):
                alone.append(timed_try(clients[0], 0.1))
                time.sleep(1)
            for label, index, target in (("Alone: first game", 0, 2), ("Alone: 100 games", 1, 6)):
                times = [each[index] for each in alone]
                shown = f"median {statistics.median(times):.1f} s, slowest of {len(times)} {max(times):.1f} s"
                card.add(label, shown, f"{target} s", max(times) <= target)

            # The server tests its compilers once, at the first visit, which a class would not be.
            poll(reader, "/api/draft", lambda found: found["all_languages_known"], 600)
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
            forfeits = sum(bool(game["forfeit"]) for each in attempts for game in each["results"])
            forfeits += sum(sum(row["forfeits"].values()) for row in ladder_rows(reader))
            card.add("Forfeits of drafts and on the ladder", str(forfeits), "0", not forfeits)
    card.exit()


if __name__ == "__main__":
    main()
