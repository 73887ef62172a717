"""Check what `referee report` writes, what it keeps private, and what it leaves alone."""

import contextlib
import re
import sqlite3
import sys

import pytest

from referee.reports.web.folder import MANIFEST
from referee.results.keys import table_key
from referee.results.location import RESULTS_FILE
from referee.results.reader import open_results
from tests.commands import SEED, referee, write_bot, write_config
from tests.reports.web_results import Rascal, files_of, rascals, report, run, store_games

pytestmark = pytest.mark.slow

LEAKY = """
# SECRET-SOURCE
log("SECRET-LOG", os.getcwd())
if kind == "play" and games == 2:
    reply["cards"] = ["SECRET-REPLY"]
"""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contest")
    write_bot(folder / "secret_file.py", LEAKY)
    leaky = {"name": "leaky", "command": [sys.executable, "secret_file.py", "--SECRET-FLAG"]}
    config = write_config(folder, ["honest", "counter", leaky])
    referee("tournament", config, "--jobs", 1)
    return config


@pytest.fixture
def results(tmp_path):
    return store_games(tmp_path / "results", rascals(3), 3)


def everything_in(site):
    return b"".join(files_of(site).values()).decode()


def test_the_default_folder_is_in_the_results_and_every_link_leads_somewhere(config):
    site = config.with_suffix(".results") / "report"
    assert referee("report", config).stdout == f"{site / 'index.html'}\n"
    for path in site.rglob("*.html"):
        html = path.read_text()
        assert "Content-Security-Policy" in html
        for target in re.findall(r'(?:href|src)="([^"#?]+)', html):
            assert (path.parent / target).is_file(), (path, target)
        for number in re.findall(r"\?game=(\d+)", html):
            assert (site / "games" / f"{number}.js").is_file()


def test_nothing_private_is_published(config, tmp_path):
    text = everything_in(report(config, "--out", tmp_path))
    assert "it played a string that is no card" in text
    with open_results(config) as results:
        secrets = [bot.digest for bot in results.entrants]
        secrets += [table_key(SEED, table.label).hex() for table in results.tables.values()]
    for secret in (
        *secrets,
        SEED,
        "SECRET",
        "secret_file",
        str(config.parent),
        str(tmp_path),
        sys.executable,
    ):
        assert secret not in text


def test_logs_appear_only_on_request_and_are_gone_after_the_next_report(config, tmp_path):
    plain = files_of(report(config, "--out", tmp_path))
    assert "may be private" in referee("report", config, "--out", tmp_path, "--logs").stderr
    text = everything_in(tmp_path)
    assert "SECRET-LOG" in text
    assert "SECRET-REPLY" in text
    assert SEED not in text
    assert files_of(report(config, "--out", tmp_path)) == plain


def test_a_new_revision_leaves_no_stale_pages_and_an_old_game_can_be_asked_for(results):
    class Revised(Rascal):
        pass

    before = files_of(report(results, "--logs"))
    store_games(results, rascals(3) | {"bot-00": Revised()}, 3)
    after = files_of(report(results))
    assert before.keys() - after.keys() == {"bots/1.html", "games/1.js", "games/2.js", "games/3.js"}
    assert b"bot-00 (rev 2)" in after["index.html"]
    with_old = files_of(report(results, "--game", 1, "--game", 2))
    assert with_old.keys() - after.keys() == {"games/1.js", "games/2.js"}
    assert "3 replays of 3 games, and 1 more from outside" in run("report", results, "--game", 1)[1]
    assert b"no longer counts" in with_old["games.html"]
    assert b"bots/1.html" not in with_old["games/1.js"]


def test_a_folder_of_other_files_is_refused(results, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "index.html").write_text("mine")
    assert "not from a report" in referee("report", results, "--out", mine, code=2).stderr
    assert "not a folder" in referee("report", results, "--out", mine / "index.html" / "x", code=2).stderr
    assert files_of(mine) == {"index.html": b"mine"}


def test_files_added_to_a_report_are_kept_and_never_overwritten(results, tmp_path):
    site = report(results)
    kept = [site / "CNAME", site / "games" / "4.js", tmp_path / "outside.html"]
    for path in kept:
        path.write_text("mine")
    with (site / MANIFEST).open("a") as manifest:
        manifest.write(f"../../outside.html\n{kept[2]}\n")
    (site / "index.html").unlink()
    (site / "index.html").symlink_to(kept[2])
    before = files_of(report(results))
    store_games(results, rascals(3), 3, deals=2)
    assert "4.js is in the way" in referee("report", results, code=2).stderr
    assert files_of(site) == before
    assert [path.read_text() for path in kept] == ["mine"] * 3


def test_an_unknown_game_writes_nothing(results):
    assert "there is no game 99" in referee("report", results, "--game", 99, code=2).stderr
    assert not (results / "report").exists()


@pytest.mark.parametrize("damage", ["DELETE FROM games", "UPDATE games SET record = x'00'"])
def test_damaged_results_are_explained(results, damage):
    with contextlib.closing(sqlite3.connect(results / RESULTS_FILE)) as database, database:
        database.execute(f"{damage} WHERE number = 2")
    assert "is damaged: game 2" in referee("report", results, code=2).stderr


def test_the_results_of_a_comparison(tmp_path):
    bots = ("sample:counter", "sample:random", "--against", "sample:honest")
    referee("compare", *bots, "--max-games", 20, "--jobs", 1, "--results", tmp_path / "results")
    assert "Versions of a bot" in (report(tmp_path / "results") / "index.html").read_text()
