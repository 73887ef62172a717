"""Arguments, many versions, resuming a comparison, and `tune`. benchmarks/tuning.py does real searches."""

import json
import re
import shlex
import signal

import numpy as np
import pytest

from referee.analysis.search import Parameter, Round, Search
from referee.cli import tune
from referee.entries.snapshot import take_snapshot
from referee.entries.source import from_argument
from referee.errors import BadInput
from referee.lab.tuning import as_arguments
from tests.benchmarks.tuning import DIALS, thrown
from tests.cli.running import command, json_lines
from tests.commands import SEED, need, start_referee, write_bot, write_config

pytestmark = pytest.mark.slow

BEST = f"{DIALS} a=0.2 b=0.75 c=3"
TABLE = ("--seats=2", "--max-turns=6", "--sandbox=off", "--jobs=1", f"--against={BEST}")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    need("cc")
    monkeypatch.chdir(tmp_path)


def test_a_folder_runs_with_arguments_which_make_a_revision(tmp_path):
    command("new", "v1", "--lang", "python")
    table = ("--seats=2", "--deals=4", "--max-turns=30", "--jobs=1", f"--seed={SEED}")
    command("match", "v1 call=0 pad=2", "v1", *table)
    rows = json_lines("export", "match-1.results", "--decisions")
    assert {row["bot"] for row in rows} == {"v1", "v1 call=0 pad=2"}
    assert {row["reply"].get("call") for row in rows if row["bot"] != "v1"} == {True, None}
    assert False in {row["reply"].get("call") for row in rows if row["bot"] == "v1"}
    command("new", "c1", "--lang", "c")
    # Only a lie is padded.
    plays = (row for row in rows if row["bot"] != "v1" and "cards" in row["reply"])
    lied = next(row["game"] for row in plays if row["reply"]["cards"][0][0] != row["request"]["rank"])
    same = ("replay", "match-1.results", lied, "--bot=v1 call=0 pad=2", "--with")
    assert "DIFFERENT" not in command(*same, "c1 call=0 pad=2").stdout
    other = command(*same, "c1 call=0")
    assert "DIFFERENT" in other.stdout
    assert "Built" not in other.stderr
    bots = enumerate(("v1", "v1 pad=1", "v1 pad=2", "v1 pad=2"))
    assert len({take_snapshot(from_argument(bot), tmp_path / str(n), ()).digest for n, bot in bots}) == 3
    with pytest.raises(BadInput, match="runs with no arguments"):
        command("submit", "v1 pad=1", write_config(tmp_path, submissions="bots"))


def test_what_was_a_command_stays_one(tmp_path):
    write_bot(tmp_path / "b.py")
    (tmp_path / "python3").mkdir()
    for words in ("b.py call=1", "python3 b.py"):
        assert from_argument(words).command
    for words in ("python3 call=1", "sample:honest call=1", f"{DIALS} call=1"):
        assert from_argument(words).arguments == ["call=1"]
    for words, advice in (("pyton3 call=1", "Did you mean 'python3'"), ("honest call=1", "sample:honest")):
        with pytest.raises(BadInput, match=advice):
            from_argument(words)


def test_many_versions_are_ranked_on_the_same_deals():
    versions = (f"{DIALS} a=0.9 b=0.75 c=3", f"{DIALS} a=9", BEST)
    (answer,) = json_lines("compare", *versions, *TABLE, f"--seed={SEED}", "--format=json")
    names = ["dials a=0.2 b=0.75 c=3", "dials a=0.9 b=0.75 c=3", "dials a=9"]
    ranking = answer["ranking"]
    assert [(row["bot"], row["against_next"]) for row in ranking] == [
        *zip(names, ("better", "better", None), strict=True)
    ]
    games = json_lines("export", "compare-1.results")
    assert len(games) == answer["games"]
    seen = [
        [(g["deal"], g["hands"], g["bots"].index(name)) for g in games if name in g["bots"]] for name in names
    ]
    assert seen[0] == seen[1] == seen[2]
    text = command("compare", *versions, *TABLE, "--results=compare-1.results").stdout
    assert re.findall(r"^ +\d +(dials.*?)  ", text, re.MULTILINE) == names


def test_a_stopped_comparison_gives_its_estimate_and_goes_on(tmp_path):
    words = ("compare", BEST, f"{DIALS} a=0.21 b=0.75 c=3", *TABLE, "--margin=1", "--format=json")
    with start_referee(*words) as process:
        next(line for line in process.stderr if " games: " in line)
        process.send_signal(signal.SIGINT)
        stopped = process.stderr.read()
    assert re.search(r"So far, after [\d,]+ games: .* Elo .* --results compare-1.results", stopped)
    before = json_lines("export", "compare-1.results")
    again = ("--results=compare-1.results", f"--max-games={len(before) + 400}")
    assert "Going on" in command(*words, *again).stderr
    after = json_lines("export", "compare-1.results")
    assert after[: len(before)] == before != after
    assert not (tmp_path / "compare-1.results/old-1").exists()
    assert "old-1" in command(*words, again[0], "--max-games=20", "--play-on").stderr


def test_compare_counts_forfeits_and_gives_a_command_that_lists_them(tmp_path):
    write_bot(tmp_path / "frail.py", "if asked and games == 3: sys.exit(1)")
    done = command("compare", "frail.py", BEST, *TABLE, "--max-games=20", "--format=json")
    assert json.loads(done.stdout)["forfeits"] == 2
    assert "crash" in command(*shlex.split(re.search("See: referee (.*)", done.stderr)[1])).stdout


def test_the_search_finds_a_known_best_through_noise():
    parameters = [Parameter("a", 0, 1), Parameter("b", 0, 1), Parameter("c", 0, 4, whole=True)]
    chance = np.random.default_rng(1)
    for seed in range(2):
        search = Search(parameters, seed * 100)
        for _ in range(12):
            points = search.ask()
            shares = [max(0, 1 - thrown(**search.values(point))) / 4 for point in points]
            search.tell(Round(points, (chance.binomial(78, shares) / 78).tolist()))
        assert thrown(**search.best()) < thrown() / 10


def test_tune_resumes_to_the_same_answer_and_tests_it_fairly(monkeypatch):
    words = ("tune", f"{DIALS} b=0.75", "--param=a=0:1", "--param=c=0:4:int", *TABLE, "--games=400")
    words += (f"--seed={SEED}", "--format=json")
    (whole,) = json_lines(*words)
    assert [type(value) for value in whole["best"].values()] == [float, int]
    assert whole["search_games"] + whole["comparison"]["games"] <= 400
    assert len(json_lines("export", "tune-1.results")) == whole["comparison"]["games"]
    tuned = " ".join([words[1], *as_arguments(whole["best"])])
    rerun = command("replay", "tune-1.results", 50, "--bot=dials (tuned)", "--with", tuned).stdout
    assert "DIFFERENT" not in rerun

    def stop_after_round_1(console, text):
        if text.startswith("Round 1"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tune.Console, "note", stop_after_round_1)
        command(*words)
    resumed = command(*words, "--results=tune-2.results")
    assert re.findall(r"Round (\d)", resumed.stderr) == ["2"]
    assert json.loads(resumed.stdout) == whole
    with pytest.raises(BadInput, match="parameters have changed"):
        command(*words, "--results=tune-2.results", "--param=x=0:1")


def test_tune_reports_no_gain_for_parameters_that_do_nothing():
    done = command("tune", DIALS, "--param=x=0:1", *TABLE, "--games=200")
    assert "No gain" in done.stdout
    assert "Gap: +0 Elo" in done.stdout
    assert "Does the bot read these names?" in done.stderr


@pytest.mark.parametrize(
    "text", ["a", "a=1", "a=1:0", "a=0:inf", "a=0:nan", "=0:1", "a=0:1.5:int", "a b=0:1"]
)
def test_a_bad_range_is_refused(text):
    with pytest.raises(SystemExit, match="2"):
        command("tune", DIALS, "--param", text)
