"""Check the leaderboard, the bots' pages and the list of replays in a real browser."""

import collections
import re

import pytest

from referee.reports.formats import percent
from referee.rules.variants import Rules
from tests.reports.web_browser import DESKTOP, PHONE, cells, scrolls_sideways, visit
from tests.reports.web_results import Rascal, export, rascals, report, standings, store_games

pytestmark = pytest.mark.slow

MARKUP = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)//",
    "\"'><b>{{7*7}}&amp;",
    "../../" + "W" * 58,
]
TITLE = "</title><marquee>Night & day"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    bots = {name: Rascal() for name in MARKUP} | {"fragile": Rascal(0.02)}
    return store_games(tmp_path_factory.mktemp("club"), bots, 4, 2, Rules(max_turns=70), name=TITLE)


@pytest.fixture(scope="module")
def site(results):
    return report(results)


@pytest.fixture(scope="module")
def games(results):
    return export(results)


def open_bot(page, site, name):
    visit(page, site, "index.html")
    visit(page, site, page.locator("#leaderboard").get_by_text(name, exact=True).get_attribute("href"))


def test_the_leaderboard_and_heat_map_equal_the_standings(page, site, results):
    rows = standings(results)
    ranks = [row["rank"] for row in rows.values()]
    assert len(set(ranks)) < len(ranks)
    visit(page, site, "index.html")
    assert cells(page, "leaderboard") == [
        [
            str(row["rank"]),
            name + (f" ≈ #{ranks[index + 1]}" if row["too_close_to_next"] else ""),
            f"{row['elo']:.0f}",
            "",
            f"{row['elo_low']:.0f} to {row['elo_high']:.0f}",
            f"{row['rank_low']} to {row['rank_high']}",
            str(row["games"]),
            f"{row['wins']:.1f}",
            percent(row["wins"] / row["games"]),
            str(row["fouls"]),
            str(sum(row["forfeits"].values())),
        ]
        for index, (name, row) in enumerate(rows.items())
    ]
    shares = {
        (pair["bot"], pair["opponent"]): percent(pair["ahead"] / pair["games"], 0)
        for pair in standings(results, "head-to-head")
    }
    assert [line[1:] for line in cells(page, "heat")] == [
        [shares.get((a, b), "") for b in rows] for a in rows
    ]
    assert page.locator("#style-plot circle").count() == page.locator(".range").count() == len(rows)


def test_a_bots_page_equals_the_standings_and_the_export(page, site, results, games):
    style, faults = standings(results, "style")["fragile"], standings(results, "faults")["fragile"]
    open_bot(page, site, "fragile")
    style["holding"] = style["plays"] - style["lies"] + style["chosen_lies"]
    parts = ["lies plays", "chosen_lies plays", "chosen_lies holding", "caught lies"]
    parts += ["calls asked", "right_calls calls"]
    assert [line[1] for line in cells(page, "style")] == [
        percent(style[part] / style[whole]) for part, whole in map(str.split, parts)
    ]
    assert (
        cells(page, "style")[0][2] == f"{percent(style['lie_rate_low'])} to {percent(style['lie_rate_high'])}"
    )
    assert [(line[1], line[2], line[4]) for line in cells(page, "opponents")] == [
        (pair["opponent"], percent(pair["ahead"] / pair["games"]), str(pair["games"]))
        for pair in standings(results, "head-to-head")
        if pair["bot"] == "fragile"
    ]
    places = collections.defaultdict(list)
    for game in games:
        if "fragile" in game["bots"]:
            seat = game["bots"].index("fragile")
            places[(seat - game["first"]) % 4].append(game["places"][seat])
    assert [line[3] for line in cells(page, "seats")] == [f"{sum(places[n]) / 8:.2f}" for n in range(4)]

    example = faults["examples"][0]
    assert f"{faults['forfeits']['crash']} forfeits: crash" in page.inner_text("#faults")
    assert f"game {example['game']}: it {example['problem']}." in page.inner_text("#faults")
    page.click("#faults a")
    assert (
        "forfeits (crash): it exited with code 3." in page.wait_for_selector("#caption:visible").inner_text()
    )


def test_highlights_lead_to_their_moment(page, site):
    visit(page, site, "index.html")
    script = "items => items.map(item => [item.dataset.kind, item.querySelector('a').getAttribute('href')])"
    links = dict(page.eval_on_selector_all(".highlights li", script))
    assert list(links) == ["bluff", "best-call", "worst-call", "comeback"]
    for kind, verdict in (("bluff", "Lie"), ("best-call", "Lie"), ("worst-call", "True")):
        visit(page, site, links[kind])
        assert verdict in page.inner_text(".played")
        assert ("calls Bullshit" in page.inner_text("#caption")) == (kind != "bluff")


def test_a_comeback_opens_at_the_moment_that_it_quotes(page, tmp_path):
    site = report(store_games(tmp_path, rascals(3) | {"fragile": Rascal(0.05)}, 4, 4))
    for number in (1, 2, 3):
        visit(page, site, f"bots/{number}.html")
        held, gap = map(int, re.findall(r"held (\d+) cards, (\d+) more", page.inner_text("main"))[0])
        page.click("[data-kind=comeback] a")
        page.wait_for_selector(".seat")
        script = "all => all.map(size => [size.previousSibling.title, parseInt(size.textContent)])"
        sizes = dict(page.eval_on_selector_all(".seat:not(:has(.tag)) .size", script))
        assert (sizes[f"bot-0{number - 1}"], min(sizes.values())) == (held, held - gap)


def test_every_page_shows_markup_as_text_and_fits_a_phone(page, site):
    page.set_viewport_size(PHONE)
    bot_pages = [f"bots/{path.name}" for path in (site / "bots").iterdir()]
    for address in ("index.html", "games.html", "replay.html?game=1#turn=9", *bot_pages):
        visit(page, site, address)
        assert page.title().endswith(TITLE)
        assert all(name in page.text_content("main") for name in MARKUP), address
        assert page.locator("img, marquee, body script, [onerror]").count() == 0
        assert not scrolls_sideways(page), address


def test_columns_sort_by_mouse_and_keyboard(page, site):
    visit(page, site, "index.html")
    page.get_by_role("button", name="Fouls").click()
    fouls = [int(line[9]) for line in cells(page, "leaderboard")]
    assert fouls == sorted(fouls, reverse=True) != sorted(fouls)
    page.keyboard.press("Enter")
    assert [int(line[9]) for line in cells(page, "leaderboard")] == sorted(fouls)
    assert page.inner_text("[aria-sort=ascending]") == "Fouls"


def test_replays_can_be_found_by_bot(page, site, games):
    visit(page, site, "games.html")
    assert len(cells(page, "games")) == len(games)
    page.fill(".filter", "FRAGILE")
    found = [int(line[0].split()[1]) for line in cells(page, "games")]
    assert found == [game["game"] for game in games if "fragile" in game["bots"]]


def test_colours_follow_the_system_until_the_reader_chooses(page, site):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 60

    visit(page, site, "index.html")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.click("#theme")
    assert not is_dark()
    visit(page, site, "games.html")
    assert not is_dark()


def test_a_large_field_gets_a_picture_of_every_pair(page, tmp_path):
    bots = rascals(40)
    tables = [list(bots)[start : start + 3] for start in range(37)]
    results = store_games(tmp_path, bots, 3, rules=Rules(max_turns=12), tables=tables)
    visit(page, report(results), "index.html")
    assert (len(cells(page, "leaderboard")), len(cells(page, "heat"))) == (40, 16)
    rows, pair = standings(results), standings(results, "head-to-head")[0]
    cell = page.locator("#overview").bounding_box()["width"] / 40
    x, y = ((list(rows).index(pair[key]) + 0.5) * cell for key in ("opponent", "bot"))
    page.hover("#overview", position={"x": x, "y": y})
    assert f"{pair['opponent']} in {pair['share']:.0%}" in page.inner_text("#overview-readout")
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        assert not scrolls_sideways(page)


def test_results_with_no_games(page, tmp_path):
    site = report(store_games(tmp_path, rascals(3), 3, matches=0))
    for address in ("index.html", "games.html"):
        visit(page, site, address)
        assert "No games have been played yet." in page.inner_text("main")
    open_bot(page, site, "bot-01")
    assert "No fouls and no forfeits." in page.inner_text("main")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    bots = rascals(18) | {"José Núñez": Rascal(), "fragile": Rascal(0.05), "fragile 2": Rascal()}
    tables = [sorted(list(bots)[start : start + 3]) for start in range(19)]
    results = store_games(tmp_path_factory.mktemp("crowd"), bots, 3, rules=Rules(max_turns=12), tables=tables)
    return report(results), export(results)


@pytest.mark.parametrize(
    ("words", "is_meant"),
    [
        ("bot 7", lambda game: "bot-07" in game["bots"]),
        ("BOT_1", lambda game: "bot-01" in game["bots"]),
        ("bot 7 bot-9", lambda game: {"bot-07", "bot-09"} < set(game["bots"])),
        ("game 7", lambda game: game["game"] == 7),
        ("forfeit", lambda game: game["forfeits"]),
        ("nunez forfeit", lambda game: game["forfeits"] and "José Núñez" in game["bots"]),
        ('"fragile 2"', lambda game: "fragile 2" in game["bots"]),
    ],
)
def test_a_search_of_the_replays_finds_what_was_meant(page, crowd, words, is_meant):
    site, games = crowd
    visit(page, site, "games.html")
    page.fill(".filter", words)
    found = [int(line[0].split()[1]) for line in cells(page, "games")]
    assert found == [game["game"] for game in games if is_meant(game)] != []


def test_a_search_says_when_nothing_matches_and_outlasts_going_back(page, crowd):
    visit(page, crowd[0], "index.html")
    page.fill(".filter", "bot 70")
    assert (cells(page, "leaderboard"), page.inner_text(".found")) == ([], "Nothing matches “bot 70”.")
    page.fill(".filter", "jose")
    page.click("#leaderboard tr:not([hidden]) th a")
    page.wait_for_selector("h1:has-text('José Núñez')")
    page.go_back()
    assert (page.input_value(".filter"), len(cells(page, "leaderboard"))) == ("jose", 1)


def test_on_a_phone_a_bots_forfeits_and_losses_are_two_taps_away(page, site, games):
    page.set_viewport_size(PHONE)
    for section in ("faults", "losses"):
        visit(page, site, "index.html")
        page.eval_on_selector("#leaderboard", "table => table.parentElement.scrollTo(9999, 0)")
        name = page.locator("#leaderboard").get_by_text("fragile", exact=True)
        assert name.bounding_box()["x"] > 0
        name.click()
        page.click(f"#{section} li a")
        game = games[int(page.wait_for_selector("#game-title:visible").inner_text().split()[1]) - 1]
        assert game["places"][game["bots"].index("fragile")] > 1
        assert bool(game["forfeits"]) == (section == "faults")
    open_bot(page, site, "fragile")
    page.click("text=All its replays")
    page.wait_for_selector(".found:has-text('32 of 40')")
    notes = page.locator("#games .fault").all_inner_texts()
    assert notes == ["fragile forfeited"] * sum(bool(game["forfeits"]) for game in games)


def test_a_long_name_on_the_podium_ends_in_an_ellipsis(page, tmp_path):
    visit(page, report(store_games(tmp_path, {"W" * 64: Rascal(), "z": Rascal(1)}, 2)), "index.html")
    script = (
        "name => [getComputedStyle(name).webkitLineClamp, name.scrollHeight > name.clientHeight, name.title]"
    )
    assert page.eval_on_selector(".podium b", script) == ["3", True, "W" * 64]
