"""A whole term on one server, in Chromium."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.commands import referee
from tests.reports.web_browser import DESKTOP, PHONE, chromium_page, scrolls_sideways
from tests.serving import poll, serving, upload, verdict
from tests.term import (
    FOULER,
    SOUND,
    marks,
    moment,
    replace_text,
    set_deadline,
    tables,
    write_entry,
    write_term,
)

pytestmark = pytest.mark.slow

CLASS = "name,id,team\nAnn Quill,1001,Aces\nBob Marsh,1002,Aces\nCy Reed,1003,\nDi Vale,1004,\n"
# It passes the check under the first round's rules, and crashes under the second's.
FRAGILE = SOUND.replace("    srand", '    exit 1 if /"honest_count":false/;\n    srand')


def wait_for_round(client, name):
    poll(client, "/api/contest", lambda contest: (contest["round"], contest["phase"]) == (name, "open"))


def test_a_term_in_a_browser(tmp_path):
    expect.set_options(timeout=60_000)
    (roster := tmp_path / "class.csv").write_text(CLASS)
    (tmp_path / "notice.md").write_text("**Office hours** <script>alert(1)</script> [x](javascript:alert(1))")
    config = write_term(tmp_path, 'notice = "notice.md"', sandbox="required")
    config.write_text(config.read_text() + "[server]\nladder_games = 3\n")
    errors = []
    with chromium_page() as spare:

        def sign_in(server, token, size=PHONE):
            page = spare.context.browser.new_page(viewport=size, timezone_id="UTC", locale="en-GB")
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(f"{server.address}/enter?token={token}")
            return page

        def send(page, code):
            page.set_input_files("#upload input", write_entry(tmp_path / "mine", "bot", code))
            page.click("#upload button")
            expect(page.locator("#versions summary").first).to_contain_text("playing")

        with serving(config) as server:
            tokens = server.invite() | server.invite("--staff", "Tia")
            nobody, cy = server.client(), server.client(tokens["Cy Reed"])
            ann, host = sign_in(server, tokens["Ann Quill"]), sign_in(server, tokens["Tia"], DESKTOP)
            expect(ann.locator("#notice strong")).to_have_text("Office hours")
            assert ann.locator("#notice script, #notice a").count() == 0
            send(ann, SOUND)
            assert (
                verdict(cy, upload(cy, write_entry(tmp_path / "mine", "cy", FRAGILE)))["state"] == "accepted"
            )
            expect(ann.locator("#beats")).to_contain_text("Your version beats weak")

            host.fill("#extend [name=name]", "1004")
            host.fill("#extend [name=deadline]", "2091-06-01T12:00")
            host.dblclick("#extend button")
            expect(host.locator("#extensions")).to_contain_text("1004 has until")
            host.fill("#deadline input", "2020-01-01T12:00")
            host.click("#deadline button")
            wait_for_round(nobody, "two")
            expect(ann.locator(".round")).to_contain_text("Beats weak: 20 of 20")
            assert not scrolls_sideways(ann)
            before = marks(config)
            assert (before["Di Vale"]["one"], before["Ann Quill"]["one"]) == ("", before["Bob Marsh"]["one"])
            assert (
                "exited with code 1" in poll(cy, "/api/me", lambda me: me["failed_check"])["failed_check"][0]
            )

            di = sign_in(server, tokens["Di Vale"])
            expect(di.locator(".extension")).to_contain_text("You have an extension for one")
            send(di, SOUND + "# Di\n")
            expect(di.locator(".round")).to_contain_text("Working: 40 of 40")
            after = marks(config)
            assert {name for name in after if after[name] != before[name]} == {"Di Vale"}
            # The extension has now run out.
            replace_text(config, "2091-06-01T12:00:00Z", moment(seconds=1))
            round_one = tables(config, "one")
            for page in (ann, host, di):
                page.close()

        # The server starts again in the middle of round two. The pair has split, and Fay has joined.
        roster.write_text(CLASS.replace("1002,Aces", "1002,") + "Fay Lowe,1005,\n")
        with serving(config) as server:
            nobody, fay = server.client(), server.client(server.invite("Fay Lowe")["Fay Lowe"])
            bob = sign_in(server, tokens["Bob Marsh"])
            expect(bob.locator(".round")).to_contain_text(
                f"Your mark is {before['Bob Marsh']['one']} out of 100"
            )
            expect(bob.locator("#versions")).to_contain_text("Nothing has been uploaded")
            send(bob, SOUND + "# Bob\n")
            assert (
                verdict(fay, upload(fay, write_entry(tmp_path / "mine", "fay", FOULER)))["state"] == "refused"
            )
            set_deadline(config, "two", moment(seconds=1))
            wait_for_round(nobody, "three")
            assert nobody.get("/api/contest").json()["rules"]["play_on"]
            assert (
                verdict(fay, upload(fay, write_entry(tmp_path / "mine", "fay", SOUND)))["state"] == "accepted"
            )
            set_deadline(config, "three", moment(seconds=2))
            poll(
                nobody,
                "/api/contest",
                lambda contest: contest["phase"] == "finished" and contest["round"] == "three",
            )

            bob.click('nav a[href="/term"]')
            expect(bob.locator("#ranks thead th")).to_have_text(["Bot", "one", "two", "three"])
            expect(bob.locator("#ranks tr", has_text="Fay Lowe").locator("td").first).to_have_text("-")
            assert not scrolls_sideways(bob)
            bob.locator("#rounds a").first.click()
            expect(bob.locator("#leaderboard")).to_contain_text("Aces")
            expect(bob.locator("#leaderboard")).not_to_contain_text("Bob Marsh")
            for path in ("/term", "/api/term", "/api/standings?round=one", "/results/round-one/index.html"):
                text = nobody.get(path).text
                assert not any(words in text for words in ('"mark":', "out_of", "Your mark", "Beats")), path

            host = sign_in(server, tokens["Tia"], DESKTOP)
            with host.expect_download() as download:
                host.click("text=Download the marks")
            term = {
                row["name"]: row for row in csv.DictReader(io.StringIO(download.value.path().read_text()))
            }
    assert errors == []
    assert term == marks(config)
    assert [term["Fay Lowe"][name] for name in ("one", "two", "three")] == ["0", "0", "60"]
    assert [term["Cy Reed"][name] for name in ("two", "three")] == ["0", "60"]
    assert tables(config, "one") == round_one
    for name in ("one", "two", "three"):
        referee("verify", config, "--round", name)
