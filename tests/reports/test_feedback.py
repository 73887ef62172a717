"""Check that each entrant's folder has what is theirs, and no secret of anyone else's."""

import os
import re

import pytest

from referee.analysis.sightings import stored_marks
from referee.errors import BadInput
from referee.reports.web.feedback import folder_names
from referee.results.keys import table_key
from referee.results.reader import open_results
from referee.results.rows import Entry, Register
from referee.rules.variants import Rules
from tests.commands import SEED, referee, write_bot, write_config
from tests.in_process import sample
from tests.reports.web_browser import DESKTOP, PHONE, cells, scrolls_sideways, visit
from tests.reports.web_results import Rascal, export, files_of, rascals, report, run, store_games

pytestmark = pytest.mark.slow

# Each forfeits its second game: by a crash whose traceback quotes its source, or by its reply.
PLAYERS = {
    "Ashwell": "raise ValueError(len('source-of-Ashwell'))",
    "Birkett": "reply['cards'] = ['source-of-Birkett']",
    "Corwin": "reply['id'] = 'source-of-Corwin'",
}
EVERYONE = [*PLAYERS, "Dunmore", "Ellery"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Return a real contest's config, report and feedback. Dunmore is broken, and Ellery sent nothing."""
    folder = tmp_path_factory.mktemp("class")
    for name, fault in PLAYERS.items():
        code = f"if kind == 'game_start': log('log-of-{name}')\nif kind == 'play' and games == 2: {fault}"
        write_bot(folder / "bots" / f"{name}.py", code)
    write_bot(folder / "bots" / "Dunmore.py", setup="log('log-of-Dunmore'); 'source-of-Dunmore'.boom")
    rows = [f"{name},Alias {number},row-of-{name}" for number, name in enumerate(EVERYONE)]
    (folder / "class.csv").write_text("\n".join(["name,public_name,note", *rows]))
    config = write_config(folder, [], submissions="bots", roster="class.csv", table_size=3, anchor="Corwin")
    referee("tournament", config, "--skip-broken", "--jobs", 1)
    run("report", config, "--out", folder / "site", "--private", folder / "feedback")
    return config, folder / "site", folder / "feedback"


def text_in(folder):
    return b"".join(files_of(folder).values()).decode()


def test_a_secret_in_a_log_a_source_or_a_roster_row_reaches_nobody_else(written):
    config, site, feedback = written
    assert sorted(path.name for path in feedback.iterdir() if path.is_dir()) == EVERYONE
    with open_results(config) as results:
        keys = [table_key(SEED, table.label).hex() for table in results.tables.values()]
        digests = {entry.name: entry.digest for entry in results.register.entries if entry.digest}
    for reader in (*EVERYONE, None):
        text = text_in(feedback / reader if reader else site)
        # Every secret holds its owner's name, which is itself private beside a public name.
        assert [name for name in EVERYONE if name in text] == ([reader] if reader else [])
        assert {name for name, digest in digests.items() if digest in text} == {reader} & digests.keys()
        assert not any(secret in text for secret in (SEED, *keys, "row-of-", str(config.parent)))
        if reader in digests:
            assert f"log-of-{reader}" in text
            assert f"source-of-{reader}" in text
    assert all(f"Alias {number}" in text_in(site) for number in range(3))
    assert "2 entrants did not play" in text_in(site)


def test_each_folder_stands_alone(written):
    for page in written[2].glob("*/*.html"):
        html = page.read_text()
        for target in re.findall(r'(?:href|src)="([^"#?]+)', html):
            assert not target.startswith(("..", "/"))
            assert (page.parent / target).is_file(), (page, target)
        for number in re.findall(r"\?game=(\d+)", html):
            assert '"page"' not in (page.parent / "games" / f"{number}.js").read_text()


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_feedback_reads_in_a_browser(page, written, size):
    page.set_viewport_size(size)
    for name, words in (
        ("Ellery", "No entry was found"),
        ("Dunmore", "AttributeError"),
        ("Ashwell", "ValueError"),
    ):
        visit(page, written[2], f"{name}/index.html")
        assert (page.inner_text("h1"), words in page.inner_text("main")) == (name, True)
        assert not scrolls_sideways(page)
    page.click("#faults a")
    assert "Ashwell\u2069 forfeits (crash)" in page.wait_for_selector("#caption:visible").inner_text()
    assert page.locator("#logs summary").all_inner_texts() == ["Log of Ashwell"]


class Doubter:
    """Plays honestly, and calls every claim of two cards."""

    def __init__(self):
        self.bot = sample("honest")

    def handle(self, message):
        reply = self.bot.handle(message)
        return reply | {"call": True} if message["type"] == "challenge" and message["count"] == 2 else reply


def test_feedback_counts_a_bots_habits_and_links_to_its_losses(page, tmp_path):
    bots = {"a": sample("planner"), "b": sample("planner"), "doubter": Doubter()}
    results = store_games(tmp_path / "results", bots, 3, 14, Rules(max_turns=100))
    run("report", results, "--private", tmp_path / "feedback")
    assert not (results / "report").exists()
    visit(page, tmp_path / "feedback", "doubter/index.html")
    games = export(results)
    with open_results(results) as stored:
        marks = [
            stored_marks(game, [bot.name for bot in game.bots].index("doubter")) for game in stored.games()
        ]
    hunches = sum(mark.habit.id == "calls-on-a-hunch" for game in marks for mark in game)
    counts = {line[0].split()[-1]: line[1] for line in cells(page, "habit-counts")}
    assert counts["calls-on-a-hunch"] == f"{hunches / len(games):.2f}" != "0.00"
    # It calls every last play, which often costs it the pile, and could not have been avoided.
    assert "lets-last-play-pass" not in counts
    assert {line[1] for line in cells(page, "opponents")} == {"a", "b"}
    lost = [games[int(text.split()[1]) - 1] for text in page.locator("#losses a").all_inner_texts()]
    assert [game["places"][game["bots"].index("doubter")] > 1 for game in lost] == [True] * 10

    page.locator("#habit-counts tr", has_text="calls-on-a-hunch").locator("a").click()
    page.wait_for_selector("#remarks .marked")
    assert "[calls-on-a-hunch] It calls a claim that it cannot prove false" in page.inner_text("#remarks")
    turn = page.inner_text("#link")
    page.select_option("#view", "")
    assert not page.locator("#remarks .marked").count()
    page.click("#next-mark")
    assert page.locator("#remarks .marked").count()
    assert page.inner_text("#link") != turn


def test_any_name_gets_a_folder_of_its_own_inside_the_feedback():
    names = ["a/b", "a_b", "A:B", "..", "../x", "CON", "nul.py", "dot.", "José", "龍" * 90, "龍" * 91, ""]
    folders = folder_names(names)
    assert folders[:9] == ["a_b (2)", "a_b", "A_B (3)", "__", "_._x", "_CON", "_nul.py", "dot_", "José"]
    assert len(set(folders)) == len(names)
    assert all(0 < len(folder.encode()) < 255 for folder in folders)


def test_feedback_replaces_its_own_files_alone_and_stays_out_of_a_public_report(tmp_path):
    def store(bots, *gone):
        register = Register([*(Entry(name, "playing") for name in bots), *gone])
        return store_games(tmp_path / "results", bots, 2, rules=Rules(max_turns=5), register=register)

    feedback = tmp_path / "feedback"
    results = store(rascals(3) | {"../up": Rascal()})
    run("report", results, "--private", feedback)
    assert feedback.stat().st_mode & 0o077 == 0
    (feedback / "bot-01" / "mark.txt").write_text("mine")
    store(rascals(2), Entry("bot-02", "disqualified"))
    run("report", results, "--private", feedback)
    assert sorted(os.listdir(feedback)) == [".referee-feedback", "bot-00", "bot-01", "bot-02"]
    assert sorted(os.listdir(feedback / "bot-02")) == ["index.html", "static"]
    assert "was disqualified" in (feedback / "bot-02" / "index.html").read_text()
    assert (feedback / "bot-01" / "mark.txt").read_text() == "mine"

    site = report(results, "--out", tmp_path / "site")
    for options, words in (
        (["--private", site / "deep" / "er"], "would be published"),
        (["--private", tmp_path / "new" / "x", "--out", tmp_path / "new"], "would be published"),
        (["--private", tmp_path], "not from earlier feedback"),
        (["--out", feedback], "not from a report"),
    ):
        with pytest.raises(BadInput, match=words):
            run("report", results, *options)


def test_a_note_shows_as_text_beside_its_move_and_only_in_views_that_may_see_it(page, tmp_path):
    note = "<img src=x onerror=alert(1)></script>\\x1b" + "w" * 300
    talker = write_bot(tmp_path / "talker.py", f"if asked: reply['note'] = '{note}'")
    flags = ("--seats=2", "--deals=1", "--max-turns=4", "--jobs=1", "--sandbox=off")
    referee("match", talker, "sample:honest", *flags, "--results", tmp_path / "results")
    run("report", tmp_path / "results", "--private", tmp_path / "feedback", "--game=1")
    page.set_viewport_size(PHONE)
    visit(page, tmp_path / "feedback", "talker/replay.html?game=1#turn=1")
    page.wait_for_selector("#remarks .said")
    assert page.inner_text("#remarks .said span") == note
    assert not page.locator("#remarks img").count()
    assert not scrolls_sideways(page)
    page.select_option("#view", label="what honest knew")
    assert not page.locator("#remarks .said").count()
    page.set_viewport_size(DESKTOP)
