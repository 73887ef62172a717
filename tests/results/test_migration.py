"""Check that old formats are read without being changed, and are migrated whole or not at all."""

import json
import shutil
import subprocess
import sys

import pytest

from referee.results.files import stored_files
from referee.results.reader import open_results
from referee.results.schema import FORMAT_VERSION
from referee.results.store import open_store
from tests.commands import ROOT, export, query, referee
from tests.damage import READERS, exit_code
from tests.library import counted_games, run


@pytest.fixture
def config(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-1/standard", tmp_path / "old") / "t.toml"


@pytest.mark.slow
def test_readers_leave_format_1_untouched_and_say_that_it_has_no_files(config):
    file = config.with_suffix(".results") / "results.sqlite"
    before = file.read_bytes()
    assert {exit_code(command, config, *flags) for command, *flags in READERS if "--source" not in flags} == {
        0
    }
    assert (
        "were not kept"
        in referee("export", config, "--source", "frail", "--out", config.parent / "x", code=2).stderr
    )
    assert "no files were kept for frail (revision 1)" in referee("verify", config).stderr
    assert "whose files were not kept" in referee("replay", config, 1, "--seat", 0).stdout
    assert file.read_bytes() == before


def test_a_run_adds_the_files_of_unchanged_revisions_only(config):
    config.write_text(config.read_text().replace('"bot.sh", "plain"', '"bot.sh", "plainer"'))
    run(config)
    with open_results(config) as results:
        kept = {(bot.name, bot.revision): results.provenance(bot) for bot in results.bots.values()}
        assert [file.data for file in stored_files(results, results.entrant("frail"))] == [
            (config.parent / "bot.sh").read_bytes()
        ]
    assert kept["plain", 1] is None
    assert (kept["frail", 1].first_seen, kept["frail", 1].ran) == (None, "bash bot.sh frail")
    assert kept["plain", 2].first_seen.tzinfo


def test_a_format_1_run_that_was_stopped_finishes_with_the_games_of_an_unbroken_one(config):
    expected = json.loads((config.parent / "expected.json").read_text())["export"]
    for table, column in (("games", "number"), ("faults", "game"), ("logs", "game")):
        query(config, f"DELETE FROM {table} WHERE {column} > 2")
    query(
        config, "UPDATE matches SET played = 0, stopped = 0, places = x'', tallies = x'' WHERE first_game > 2"
    )
    with open_results(config) as results:
        assert (results.finished, results.games_to_play) == (False, 4)
    run(config)
    assert [{key: game[key] for key in expected[0]} for game in export(config)] == expected


DIES_AT_STATEMENT = """
import os, shutil, sqlite3, sys
from pathlib import Path
from referee.results.store import open_store

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    if "rwc" in arguments[0]:
        db.set_trace_callback(lambda _: next(statements, None) is None and os.kill(os.getpid(), 9))
    return db

sqlite3.connect = connect
for count in range(1000):
    statements, folder = iter(range(count)), shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{count}")
    if not os.fork():
        with open_store(Path(folder)):
            os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.slow
@pytest.mark.parametrize(("version", "statements"), [(1, 12), (2, 5)])
def test_a_kill_at_any_statement_of_the_migration_loses_nothing(tmp_path, version, statements):
    config = shutil.copytree(ROOT / f"tests/fixtures/format-{version}/standard", tmp_path / "old") / "t.toml"
    games = counted_games(config)
    subprocess.run(
        [sys.executable, "-c", DIES_AT_STATEMENT, config.with_suffix(".results"), tmp_path / "kills"],
        check=True,
    )
    versions = []
    for folder in sorted((tmp_path / "kills").iterdir(), key=lambda folder: int(folder.name)):
        assert counted_games(folder) == games
        with open_results(folder) as results:
            versions.append(results.db.execute("PRAGMA user_version").fetchone()[0])
        with open_store(folder):
            assert exit_code("verify", folder) == 0
    assert len(versions) > statements
    assert versions == [version] * (len(versions) - 1) + [FORMAT_VERSION]


def test_each_game_knows_when_its_processes_started(config):
    config.write_text(config.read_text().replace("deals = 2", "deals = 4"))
    run(config, fresh=True)
    with open_results(config) as results:
        games = list(results.games())[:4]
        starts = {
            name: [results.process_start(game, game.bots.index(results.entrant(name))) for game in games]
            for name in ("plain", "frail")
        }
        crashes = [game.number for game in games if game.record().forfeits]
    assert crashes == [2, 4]
    assert starts == {"plain": [1, 1, 1, 1], "frail": [1, 1, 3, 3]}
