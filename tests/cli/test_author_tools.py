"""Finding games by several bots, and the estimates of `compare` and `--dry-run`."""

import json
import re
import signal

import pytest

from tests.commands import printed, referee, start_referee, write_bot, write_config
from tests.reports.web_results import rascals, store_games


def test_games_with_several_bots_lists_those_that_all_of_them_played(tmp_path):
    results = store_games(tmp_path / "results", rascals(3), 2)

    def listed(*flags):
        return [line for line in printed("games", results, *flags).splitlines() if re.match(r" +\d", line)]

    both = listed("--bot=bot-00", "--bot=bot-02")
    assert both == [line for line in listed() if "bot-00" in line and "bot-02" in line]
    assert len(both) == 2
    assert listed("--bot=bot-02", "--bot=bot-00", "--lost") == [line for line in both if "2. bot-02" in line]


@pytest.mark.slow
def test_a_comparison_has_an_estimate_before_its_first_round_is_over(tmp_path):
    # Each version plays its first match of 100 games quickly, and then all but stops.
    slow = """
        if kind == 'game_start' and games == 1: stalls = m['seat'] == 1
        if asked and stalls: time.sleep(0.5)
    """
    bots = [write_bot(tmp_path / name, slow) for name in ("new.py", "old.py")]
    flags = ("--seats=2", "--max-turns=2", "--jobs=1", "--sandbox=off")
    with start_referee("compare", *bots, *flags, cwd=tmp_path) as comparison:
        first = next(line for line in comparison.stderr if " games: " in line)
        comparison.send_signal(signal.SIGINT)
        rest = comparison.stderr.read()
    assert int(first.split()[0]) <= 200
    assert re.search(r"So far, after \d+ games: [+-]\d+ Elo", rest)


@pytest.mark.slow
def test_a_dry_run_counts_on_more_jobs_than_cores_for_bots_that_wait(tmp_path):
    sleeper = write_bot(tmp_path / "sleeper.py", "if asked: time.sleep(0.2)")
    bots = [{"name": name, "path": str(sleeper)} for name in "ab"]
    config = write_config(tmp_path, bots, {"max_turns": 2}, deals=50_000, sandbox="off")

    def seconds(jobs):
        return json.loads(referee("tournament", config, "--dry-run", "--jobs", jobs, "--format=json").stdout)[
            "seconds"
        ]

    waiting = 2 * 50_000 * 4 * 0.2
    assert waiting / 30 < seconds(30) < waiting / 6
