"""How often `beats` is wrong, and how long marking takes beside the tournament.

python -m tests.benchmarks.marks errors
python -m tests.benchmarks.marks time [ENTRIES]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from referee.analysis.beats import EDGE_ELO, deals_at_looks, judge_beats
from referee.config.schedule import Schedule
from referee.results.keys import deal_key
from tests.benchmarks.measuring import COMMAND, Scorecard, python_contest, timed
from tests.in_process import play, sample

SEATS, DEALS, RUNS = 4, 400, 5000
STRENGTH = 10 ** (EDGE_ELO / 400)
BETTER_SHARE = STRENGTH / (STRENGTH + SEATS - 1)


def played_wins(entrant, target):
    """Return the entrant's share of the win by deal and seat, against copies of the target."""
    wins = np.zeros((DEALS, SEATS))
    for deal in range(DEALS):
        for seat in range(SEATS):
            bots = [sample(entrant if each == seat else target) for each in range(SEATS)]
            places = play(bots, deal_key(target.encode().ljust(32), deal), salt=str(seat)).places()
            wins[deal, seat] = (places[seat] == 1) / max(1, places.count(1))
    return wins


def verdicts(draw):
    """Return how often the test says `beats`, and its mean number of games."""
    said = games = 0
    for _ in range(RUNS):
        wins = draw(deals_at_looks(SEATS)[-1]).sum(axis=1).cumsum()
        for deals in deals_at_looks(SEATS):
            if (verdict := judge_beats(wins[deals - 1], deals, SEATS)) is not None:
                break
        said, games = said + verdict, games + deals * SEATS
    return said / RUNS, games / RUNS


def errors(card, target):
    chance = np.random.default_rng(0)
    copy = played_wins(target, target)
    rate, games = verdicts(lambda deals: copy[chance.integers(DEALS, size=deals)])
    card.add(f"A copy of {target} beats it", f"{rate:.1%}, in {games:.0f} games", "at most 5%", rate <= 0.05)
    if target == "planner":
        return
    # The better bot plays as planner in just enough of its games, and as the target in the rest.
    strong = played_wins("planner", target)
    mix = (BETTER_SHARE - copy.mean()) / (strong.mean() - copy.mean())
    assert 0 < mix < 1

    def better(deals):
        drawn = chance.integers(DEALS, size=deals)
        return np.where(chance.random((deals, SEATS)) < mix, strong[drawn], copy[drawn])

    rate, games = verdicts(better)
    card.add(
        f"{EDGE_ELO} Elo above {target} beats it",
        f"{rate:.1%}, in {games:.0f} games",
        "at least 95%",
        rate >= 0.95,
    )


def time(card, entries):
    """With fewer than 100 entries, scale the tournament by its tables and the marking by its entries."""
    with tempfile.TemporaryDirectory() as name:
        config = python_contest(Path(name, "class"), entries, deals=6)
        tournament, _ = timed(COMMAND, "tournament", config)
        config.write_text(config.read_text() + "[marks]\nbeats = { honest = 1, counter = 1, planner = 1 }\n")
        marking, _ = timed(COMMAND, "tournament", config)
    card.add(f"{entries} entries", f"the tournament took {tournament:.0f} s, and marking {marking:.0f} s")
    tables = Schedule("balanced").table_count
    ratio = (marking * 100 / entries) / (tournament * tables(100, SEATS) / tables(entries, SEATS))
    card.add(
        "Marking 100 entries, as a share of their tournament's time", f"{ratio:.2f}", "at most 1", ratio <= 1
    )


if __name__ == "__main__":
    scorecard = Scorecard()
    if sys.argv[1:2] == ["time"]:
        time(scorecard, int(sys.argv[2]) if sys.argv[2:] else 100)
    else:
        for name in ("honest", "counter", "bluffer", "planner"):
            errors(scorecard, name)
    scorecard.exit()
