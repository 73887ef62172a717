"""Check what a server needs of the report: single pages, public names, and a ladder's old versions."""

import json

import jinja2
import pytest

from referee.analysis.standings import Standings
from referee.reports.web.selection import select_replays
from referee.reports.web.site import Site
from referee.results.reader import open_results
from referee.results.rows import LADDER, Entry, Register
from referee.rules.variants import Rules
from tests.reports.web_browser import cells, visit
from tests.reports.web_results import Rascal, rascals, report, run, store_games

pytestmark = pytest.mark.slow


class Improved(Rascal):
    pass


@pytest.fixture(scope="module")
def ladder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladder")
    register = Register(
        [Entry(name, "playing", public_name=name.replace("bot", "alias")) for name in rascals(3)]
    )
    for version in (Rascal(0.2), Improved()):
        bots = rascals(3) | {"bot-00": version}
        store_games(folder, bots, 2, 4, Rules(max_turns=40), register=register, schedule=LADDER)
    return folder


def test_a_replaced_version_informs_the_ratings_but_has_no_row(ladder):
    with open_results(ladder) as results:
        standings = Standings(results)
        selection = select_replays(standings)
    [old] = standings.retired
    assert (old.title, old.games, standings.games, len(standings.rows)) == ("bot-00", 16, 40, 3)
    assert sum(row.elo for row in standings.rows) / 3 == pytest.approx(1500, abs=0.1)
    assert old.elo < min(row.elo for row in standings.rows)
    assert max(row.rank_high for row in standings.rows) == 3
    assert old.bot not in {highlight.bot for highlight in selection.highlights.values()}
    text = run("standings", ladder)[0]
    assert ("practice ladder" in text, "unfinished" in text) == (True, False)


def test_single_pages_can_have_another_frame_and_one_bots_logs(ladder):
    frame = jinja2.DictLoader({"base.html": "<framed>{% block main %}{% endblock %}"})
    with open_results(ladder) as results:
        standings = Standings(results)
        site = Site(standings, select_replays(standings), False, frame)
        files, game = site.files(), results.game(1)
        assert {path: site.page(path) for path in files} == files
        assert (site.page("bots/1.html"), site.page("../results.sqlite")) == (None, None)
        assert files["index.html"].startswith(b"<framed>")
        assert site.replay(game) == files["games/1.js"]
        public = site.standings_json()
        seats = json.loads(site.replay(game, "bot-00")[len("showGame(") : -3])["seats"]
    assert {seat["name"]: "log" in seat for seat in seats} == {"alias-00": True, "alias-01": False}
    assert "alias-02" in public
    assert b"bot-0" not in b"".join([*files.values(), public.encode()])


def test_a_page_whose_content_is_replaced_keeps_its_order_and_its_search(page, ladder):
    site = report(ladder)
    visit(page, site, "games.html")
    page.fill(".filter", "alias 2")
    page.get_by_role("button", name="Calls").click()
    before = cells(page, "games")
    script = """html => {
      const fresh = new DOMParser().parseFromString(html, "text/html");
      document.querySelector("main").replaceWith(fresh.querySelector("main"));
      document.dispatchEvent(new Event("refreshed"));
    }"""
    page.evaluate(script, (site / "games.html").read_text())
    assert (cells(page, "games"), len(before)) == (before, 24)
