"""A whole contest in Chromium: an entrant on a phone, and the host at a desk."""

import codecs
import re

import pytest
from playwright.sync_api import expect

from tests.commands import referee, write_bot
from tests.reports.web_browser import DESKTOP, PHONE, chromium_page, scrolls_sideways
from tests.serving import JOIN_CODE, club_config, serving

pytestmark = pytest.mark.slow

NAME = "<i>Ann & co"


def visitor(browser, problems, size, zone):
    page = browser.new_page(viewport=size, timezone_id=zone, locale="en-GB", reduced_motion="reduce")
    page.set_default_timeout(90_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def upload(page, file, state):
    page.set_input_files("#upload input", file)
    page.click("#upload button")
    expect(page.locator("#versions details").first.locator("summary")).to_contain_text(
        re.compile(f"{state}.*{file.name}", re.S)
    )


def play_a_game(page):
    page.click('nav a[href="/play"]')
    page.locator("#sit select").first.select_option(label="my own bot")
    page.click("#sit button")
    page.wait_for_selector("#table:visible")
    turns = 0
    while True:
        page.wait_for_selector("#put-down:visible, #pass:visible, #lobby:visible")
        if page.is_visible("#put-down"):
            page.locator("#hand button").first.click()
            assert not scrolls_sideways(page)
            page.click("#put-down")
            turns += 1
        elif page.is_visible("#pass"):
            page.click("#pass")
        else:
            return turns


def test_a_contest_from_joining_to_the_result(tmp_path):
    expect.set_options(timeout=90_000)
    extra = "deadline = 2099-06-01T12:00:00Z  # moved by the host"
    config = club_config(tmp_path, ["honest", "counter"], extra=extra, rules={"max_turns": 12})
    problems = []
    with serving(config) as server, chromium_page() as spare:
        page, watcher = (visitor(spare.context.browser, problems, PHONE, "Asia/Tokyo") for _ in range(2))
        watcher.goto(f"{server.address}/standings")
        page.goto(server.address)
        expect(page.locator("#phase")).to_contain_text("21:00")
        assert not scrolls_sideways(page)
        page.fill("#join [name=name]", NAME)
        page.fill("#join [name=code]", JOIN_CODE)
        page.click("#join button")
        expect(page.locator("h1")).to_have_text(NAME)
        expect(page.locator("#new-link")).to_contain_text(f"{server.address}/enter?token=")

        upload(page, write_bot(tmp_path / "broken.py", setup="raise ValueError('<b>oops')"), "refused")
        expect(page.locator("#versions")).to_contain_text("ValueError: <b>oops")
        upload(page, write_bot(tmp_path / "good.py", "if kind == 'game_start': log('<u>my log')"), "playing")
        expect(watcher.locator("#leaderboard")).to_contain_text(NAME)
        expect(page.locator("#summary")).to_contain_text("Elo")
        assert not scrolls_sideways(page)

        page.locator("#challenge select").first.select_option("planner")
        page.click("#challenge button")
        expect(page.locator("#challenges")).to_contain_text("6 of 6 games played")
        page.locator("#challenges a").first.click()
        page.wait_for_selector("#viewer:visible")
        expect(page.locator("#viewer")).to_contain_text("<u>my log")

        assert play_a_game(page) == 4
        expect(page.locator("#question")).to_have_text(re.compile("You win|You came"))
        page.reload()
        expect(page.locator("#question")).to_have_text(re.compile("You win|You came"))

        host = visitor(spare.context.browser, problems, DESKTOP, "Europe/Oslo")
        host.goto(server.host_link)
        expect(host.locator("#entrants")).to_contain_text(NAME)
        host.fill("#invite textarea", "Bob")
        host.click("#invite button")
        expect(host.locator("#links")).to_contain_text("/enter?token=")
        host.locator("#entrants tr", has_text="counter").get_by_role("button").dblclick(delay=100)
        expect(host.locator("#changes")).to_contain_text("the host disqualified counter")
        expect(host.locator("#changes")).not_to_contain_text("reinstated")
        host.get_by_role("button", name="Reinstate").click()
        expect(host.locator("#entrants")).not_to_contain_text("Reinstate")
        host.fill("#deadline input", "2020-01-01T13:00")
        host.click("#deadline button")
        expect(host.locator("#summary")).to_contain_text("The tournament is over")
        with host.expect_download() as download:
            host.click("text=Download the grades")
        assert NAME in download.value.path().read_text()
        assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
        watcher.wait_for_url("**/results/tournament/index.html")
        page.click("nav >> text=My entry")
        expect(page.locator("#result")).to_contain_text("In the tournament")
        assert page.locator("#upload").count() == 0
        host.fill("#deadline input", "2099-01-01T13:00")
        host.click("#deadline button")
        watcher.wait_for_url("**/results/ladder/index.html")
        host.fill("#deadline input", "2020-01-01T13:00")
        host.click("#deadline button")
        expect(host.locator("#summary")).to_contain_text("The tournament is over")
        for each in (page, watcher, host):
            each.close()
    assert problems == []
    text = config.read_text()
    assert "# The club's own comment." in text
    assert "deadline = 2020-01-01T13:00:00+01:00  # moved by the host" in text
    assert "Verified 3 games" in referee("verify", config).stdout
    referee("verify", config.with_suffix(".ladder"))
