"""Check that standings explain unfinished runs, ties, anchors, finals, and those who did not play."""

import contextlib
import csv
import datetime
import io
import shutil
import sqlite3

import pytest

from referee.analysis.final import judge_final
from referee.errors import BadInput
from referee.results.location import RESULTS_FILE
from referee.results.reader import open_results
from referee.results.rows import Entry, FinalTerms, Register
from referee.rules.variants import Rules
from tests.in_process import sample
from tests.reports.web_browser import DESKTOP, PHONE, cells, scrolls_sideways, visit
from tests.reports.web_results import (
    Rascal,
    document,
    rascals,
    report,
    run,
    standings,
    store_final,
    store_games,
)

KINDS = {"ann": "planner", "bob": "honest", "cy": "bluffer", "dee": "random", "honest": "honest"}
# In the final bob plays well and ann hopelessly, so that its order cannot be the main stage's.
FINAL_KINDS = KINDS | {"ann": "random", "bob": "planner"}
RECEIVED = datetime.datetime(2026, 3, 1, 9, 30, tzinfo=datetime.UTC)
COLUMNS = ["name", "id", "status", "roster_status"]


def samples(kinds):
    return {name: sample(kind) for name, kind in kinds.items()}


def person(name, number):
    return dict(zip(COLUMNS, (name, number, "=1+1", "\x1b[2J"), strict=True))


REGISTER = Register(
    [
        Entry("ann", "playing", digest="Bot", received=RECEIVED, late=True, person=person("Ann Ash", "007")),
        *(Entry(name, "playing", digest="Bot") for name in ("bob", "cy", "dee", "honest")),
        Entry(
            "eve", "broken", "it has no source\nat all", person=person("Eve Elm", "8"), doubt="or Eve Elms?"
        ),
        Entry("Fay Fir", "missing", person=person("Fay Fir", "9")),
    ],
    COLUMNS,
)


@pytest.fixture(scope="module")
def main_stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main")
    return store_games(
        folder, samples(KINDS), 3, 12, Rules(max_turns=150), register=REGISTER, anchor="honest"
    )


def with_final(main_stage, folder, deals, **options):
    shutil.copytree(main_stage, folder, dirs_exist_ok=True)
    terms = FinalTerms(top=2, prizes=1, deals=deals)
    return store_final(folder, samples(FINAL_KINDS), ["ann", "bob"], deals, terms, ["honest"], **options)


@pytest.fixture(scope="module")
def contest(main_stage, tmp_path_factory):
    return with_final(main_stage, tmp_path_factory.mktemp("final"), 24)


def csv_rows(results, *options):
    return list(csv.DictReader(io.StringIO(run("standings", results, "--format", "csv", *options)[0])))


@pytest.mark.slow
def test_an_unfinished_run_says_so_and_a_bot_with_no_games_comes_last(page, tmp_path):
    results = store_games(tmp_path, rascals(3), 2, 12, Rules(max_turns=30), matches=2)
    shown = document(results)
    assert (shown["finished"], shown["games"], shown["planned_games"]) == (False, 24, 72)
    *played, last = shown["standings"]
    assert (last["bot"], last["rank"], last["rated"], last["elo"]) == ("bot-02", 3, False, 1500)
    assert played[1]["elo"] < 1500
    assert all(row["rated"] and row["elo_high"] - row["elo_low"] < 300 for row in played)
    words = "unfinished: 24 of 72 planned games"
    for style in ("table", "markdown"):
        assert all(
            part in run("standings", results, "--format", style)[0] for part in (words, "not yet rated")
        )
    out, err = run("standings", results, "--format", "csv")
    assert (words in err, len(out.splitlines())) == (True, 4)
    assert standings(results, "grades")["bot-02"]["elo"] is None

    visit(page, report(results), "index.html")
    assert words in page.inner_text(".hero")
    assert page.locator(".podium b").all_inner_texts() == [row["bot"] for row in played]
    assert "not yet rated" in cells(page, "leaderboard")[2]

    store_games(tmp_path, rascals(3), 2, 12, Rules(max_turns=30))
    assert (document(results)["finished"], document(results)["planned_games"]) == (True, 72)
    assert run("standings", results, "--format", "csv")[1] == ""


@pytest.mark.slow
def test_equal_ratings_share_a_rank_and_keep_their_own_figures(page, tmp_path):
    bots = {"a": Rascal(1), "b": Rascal(1), "c": Rascal()}
    results = store_games(tmp_path, bots, 3, 6)
    assert [(name, row["rank"]) for name, row in standings(results).items()] == [("c", 1), ("a", 2), ("b", 2)]
    site = report(results)
    visit(page, site, "index.html")
    assert [line[1:] for line in cells(page, "heat")][1:] == [["0%", "", "50%"], ["0%", "50%", ""]]
    visit(page, site, "bots/2.html")
    assert page.inner_text(".hero .links") == "Too close to call with a"


def test_the_csv_only_gains_columns_at_its_end(contest):
    assert ",".join(csv_rows(contest)[0]) == (
        "rank,bot,elo,elo_low,elo_high,games,wins,win_share,fouls,forfeits,timeout,crash,protocol,illegal,"
        "memory,revision,too_close_to_next,rated,rank_low,rank_high,above_anchor,stage,final_elo"
    )


def test_ratings_are_gaps_to_the_anchor(main_stage):
    rows = standings(main_stage)
    assert [rows["honest"][field] for field in ("elo", "elo_low", "elo_high")] == [1500] * 3
    verdicts = {name: rows[name]["above_anchor"] for name in ("ann", "bob", "honest", "dee")}
    assert verdicts == {"ann": "yes", "bob": "unclear", "honest": "no", "dee": "no"}


def test_an_anchor_that_did_not_play_is_reported(tmp_path):
    results = store_games(tmp_path, rascals(2), 2, anchor="gone")
    assert "The anchor has no games" in run("standings", results)[0]
    assert [row["above_anchor"] for row in standings(results).values()] == ["unclear"] * 2


def test_the_final_orders_its_finalists_and_changes_no_rating(contest, main_stage):
    before, rows = standings(main_stage), standings(contest)
    assert next(iter(before)) == "ann"
    assert list(rows) == ["bob", "ann", *(name for name in before if name not in ("ann", "bob"))]
    assert [row["stage"] for row in rows.values()] == ["final"] * 2 + ["main"] * 3
    assert [row["final_elo"] is None for row in rows.values()] == [False] * 2 + [True] * 3
    for name, row in rows.items():
        assert all(row[field] == before[name][field] for field in ("elo", "elo_low", "above_anchor"))
        assert row["rank_low"] <= row["rank"] <= row["rank_high"]
        assert (row["rank_low"] > 2) == (row["stage"] == "main")
    shown = document(contest)
    assert shown["final"] == {
        "finalists": ["ann", "bob"],
        "prizes": 1,
        "games": 72,
        "over": True,
        "clear": True,
    }
    assert (shown["games"], shown["planned_games"], shown["finished"]) == (432, 432, True)
    assert "First place is clear." in run("standings", contest)[0]


def test_a_stage_can_be_shown_alone(contest, main_stage, tmp_path):
    assert standings(contest, "standings", "--stage", "main") == standings(main_stage)
    final = standings(contest, "standings", "--stage", "final")
    assert {name: (row["elo"], row["games"]) for name, row in final.items()} == {
        name: (standings(contest)[name]["final_elo"], 72) for name in ("bob", "ann")
    }
    listed = {stage: run("games", contest, "--stage", stage, "--limit", 0)[0] for stage in ("main", "final")}
    assert [len(text.splitlines()) - 2 for text in listed.values()] == [360, 72]
    site = report(contest, "--stage", "final", "--out", tmp_path)
    assert {path.stem for path in (site / "games").iterdir()} == set(map(str, range(361, 433)))
    assert len(list((site / "bots").iterdir())) == 2
    with pytest.raises(BadInput, match="no final"):
        run("standings", main_stage, "--stage", "final")
    with pytest.raises(BadInput, match="list everyone"):
        run("standings", contest, "--stage", "final", "--table", "grades")


@pytest.mark.slow
def test_a_final_that_ends_in_doubt_says_so(page, main_stage, tmp_path):
    results = with_final(main_stage, tmp_path, 2)
    shown = document(results)
    assert (shown["finished"], shown["final"]["clear"]) == (True, False)
    assert [(row["rank_low"], row["rank_high"]) for row in shown["standings"][:2]] == [(1, 2)] * 2
    assert "The prizes are not clear" in run("standings", results, "--format", "csv")[1]
    visit(page, report(results), "index.html")
    assert "The prizes are not clear" in page.inner_text(".hero")


@pytest.mark.parametrize("matches", [0, 2])
def test_a_final_in_mid_play_is_never_clear(main_stage, tmp_path, matches):
    results = with_final(main_stage, tmp_path, 24, matches=matches)
    shown = document(results)
    assert (shown["finished"], shown["planned_games"], shown["final"]["clear"]) == (False, 432, False)
    assert shown["standings"][0]["bot"] == ("bob" if matches else "ann")
    assert document(results, "--stage", "main")["planned_games"] == 360
    assert "the final is still going on" in run("standings", results, "--stage", "final")[0]
    with open_results(results) as stored:
        assert not judge_final(stored).clear


@pytest.mark.slow
def test_the_report_shows_stages_ranges_and_the_anchor_at_both_sizes(page, contest, tmp_path):
    site, rows = report(contest, "--out", tmp_path), standings(contest)
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        visit(page, site, "index.html")
        assert not scrolls_sideways(page)
        assert [(line[2], line[6], line[7]) for line in cells(page, "leaderboard")] == [
            (
                f"{row['final_elo']:.0f}" if row["final_elo"] else "-",
                " to ".join(map(str, sorted({row["rank_low"], row["rank_high"]}))),
                "anchor" if name == "honest" else row["above_anchor"],
            )
            for name, row in rows.items()
        ]
    assert "2 entrants did not play." in page.inner_text(".hero")
    assert page.locator(".podium b").all_inner_texts() == ["bob", "ann"]
    visit(page, site, "games.html?find=final")
    assert len(cells(page, "games")) == 72


def test_everybody_has_a_row_among_the_entries(contest):
    rows = standings(contest, "entries")
    assert list(rows) == [entry.name for entry in REGISTER.entries]
    fields = ["status", "reason", "revision", "digest", "received", "late"]
    assert [rows["ann"][field] for field in fields] == ["playing", "", 1, "Bot", RECEIVED.isoformat(), True]
    assert [rows["eve"][field] for field in fields] == [
        "broken",
        "it has no source\nat all",
        *[None] * 3,
        False,
    ]
    assert "eve: or Eve Elms?" in run("standings", contest, "--table", "entries")[0]
    assert document(contest)["not_playing"] == 2
    assert "eve" not in run("standings", contest)[0].split()


def test_grades_carry_the_roster_and_are_on_the_main_stages_scale(contest, main_stage):
    rows = {row["bot"]: row for row in csv_rows(contest, "--table", "grades")}
    ann, main = rows["ann"], standings(main_stage)["ann"]
    assert list(ann)[:7] == ["name", "id", "roster_roster_status", "roster_status", "status", "rank", "elo"]
    assert list(ann.values())[:7] == ["Ann Ash", "007", "'=1+1", "\\x1b[2J", "playing", "2", str(main["elo"])]
    assert (ann["main_rank"], ann["games"], ann["late"]) == ("1", str(main["games"]), "true")
    assert [rows["Fay Fir"][field] for field in ("id", "status", "rank", "elo")] == ["9", "missing", "", ""]
    assert (len(rows), rows["bob"]["name"], rows["eve"]["doubt"]) == (7, "", "or Eve Elms?")
    for style in ("table", "markdown"):
        assert "\x1b" not in run("standings", contest, "--table", "grades", "--format", style)[0]


@pytest.mark.parametrize(
    "damage",
    [
        'UPDATE settings SET json = json_set(json, \'$.final.finalists\', json(\'["ann", "ann", "x"]\'))',
        "UPDATE settings SET json = json_set(json, '$.final.finalists', json('[\"cy\", \"dee\"]'))",
        "UPDATE settings SET json = json_set(json, '$.final', NULL)",
        "INSERT OR IGNORE INTO finals SELECT id FROM tables",
        "UPDATE register SET json = json_set(json, '$.entries[0].name', 'bob')",
    ],
)
def test_results_that_disagree_with_themselves_give_no_traceback(contest, tmp_path, damage):
    results = shutil.copytree(contest, tmp_path / "results")
    with contextlib.closing(sqlite3.connect(results / RESULTS_FILE)) as database, database:
        database.execute(damage)
    assert sorted(standings(results)) == sorted(KINDS)
    assert set(standings(results, "grades")) > set(KINDS)
