"""Time /me and /host in a class of 300, where one entrant has 150 versions. It takes about a minute.

The uploads and the ladder's games are written directly. The pages are timed soon after the server starts,
while it is still busy checking that each of the 300 bots can start.
"""

import argparse
import hashlib
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from referee.config.file import load_config
from referee.live.invitations import invite
from referee.live.ladder_setup import choose_ladder
from referee.results.accounts import Upload, open_accounts
from referee.results.job import Batch
from referee.results.ladder import add_table, enrol_ladder
from referee.results.store import open_store
from referee.rules.record import Tally
from tests.benchmarks.measuring import Scorecard
from tests.commands import ROOT
from tests.reports.web_results import Rascal, play_deal
from tests.serving import club_config, poll, serving

TARGET_MS = 500
REQUESTS = 20
REPORT = [f"ok    Step {number} of the check passed, and this line says what it was." for number in range(20)]


def build_class(folder, entrants, versions):
    """Return the config, and the token of the entrant who has many versions."""
    names = [f"Student {number:03}" for number in range(entrants)]
    rows = [f"{name},{number},s{number}@school.example,Bot {number}" for number, name in enumerate(names)]
    (folder / "class.csv").write_text("\n".join(["name,id,email,public_name", *rows]))
    (folder / "bots").mkdir()
    file = club_config(folder, roster="class.csv", schedule="balanced")
    config, source = load_config(file), (ROOT / "sample_bots/honest/main.py").read_bytes()
    config.ladder.mkdir()
    setup, digests = choose_ladder(config, print), {}
    with open_accounts(config.ladder) as accounts, accounts.transaction(), open_store(config.ladder) as store:

        def add_version(name, number):
            data = source + f"# {name}, version {number}\n".encode()
            (folder / f"bots/{name}.py").write_bytes(data)
            digests[name] = digest = hashlib.sha256(data).hexdigest()
            received = datetime.now(UTC) - timedelta(hours=versions - number)
            fields = {"state": "accepted", "report": REPORT, "digest": digest, "sent_by": name}
            upload = Upload(
                name=name, file_name="bot.py", received=received, size=len(data), sha256=digest, **fields
            )
            accounts.add_upload(upload, data)

        def play(bots, seated):
            table, jobs = add_table(store, setup, [bots[name] for name in seated], 2, rated=True)
            for job in jobs:
                batch = Batch(job.match, job.start, [Tally() for _ in seated])
                for deal in range(job.start, job.stop):
                    play_deal(job, deal, {name: Rascal(fragile=0.002) for name in seated}, batch)
                store.add(batch, table)

        with store.transaction():
            token = invite(config, accounts, [], "the host")[0].token
            for name in names[1:]:
                add_version(name, 0)
            for number in range(versions):
                add_version(names[0], number)
                bots = enrol_ladder(store, setup, digests, {}, ())
                play(bots, [names[0], *(names[1 + (2 * number + n) % (entrants - 1)] for n in range(2))])
    return file, token


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=300)
    parser.add_argument("--versions", type=int, default=150)
    arguments, card = parser.parse_args(), Scorecard()
    with tempfile.TemporaryDirectory() as name:
        config, token = build_class(Path(name), arguments.entrants, arguments.versions)
        with serving(config) as server:
            entrant, host = server.client(token), server.host()
            me = poll(entrant, "/api/me", lambda me: all(upload["ladder"] for upload in me["uploads"]))
            assert len(me["uploads"]) == arguments.versions
            assert len(host.get("/api/host").json()["entrants"]) == arguments.entrants
            for client, path in ((entrant, "/me"), (host, "/host")):
                waits = []
                for _ in range(REQUESTS):
                    started = time.perf_counter()
                    client.get(path).raise_for_status()
                    waits.append(1000 * (time.perf_counter() - started))
                shown = f"median {statistics.median(waits):.0f} ms, slowest of {REQUESTS} {max(waits):.0f} ms"
                card.add(path, shown, f"{TARGET_MS} ms", max(waits) <= TARGET_MS)
    card.exit()


if __name__ == "__main__":
    main()
