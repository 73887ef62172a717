"""The pages in Chromium, for people who double-click, share a browser, come late or lose the server."""

import re

import pytest
from playwright.sync_api import expect

from tests.commands import write_bot
from tests.reports.web_browser import DESKTOP, PHONE, chromium_page, scrolls_sideways
from tests.serving import JOIN_CODE, club_config, serving, upload, verdict

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    expect.set_options(timeout=60_000)
    folder = tmp_path_factory.mktemp("hurried")
    (folder / "class.csv").write_text("name\nAnn\nBob\nCy\n")
    config = club_config(
        folder, ["honest", "counter"], roster="class.csv", rules={"decks": 2, "max_turns": 40}
    )
    with serving(config) as server, chromium_page() as spare:
        server.chromium, server.tokens = spare.context.browser, server.invite()
        server.staff_token = server.invite("--staff", "Tia")["Tia"]
        yield server


@pytest.fixture
def phone(club):
    context = club.chromium.new_context(viewport=PHONE, timezone_id="Asia/Tokyo", locale="en-GB")
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert errors == []


def enter(club, page, token):
    page.goto(f"{club.address}/enter?token={token}")


def changes(club):
    return [each["what"] for each in club.client(club.staff_token).get("/api/host").json()["changes"]]


def test_the_hosts_link_can_be_pasted_and_what_cannot_be_undone_asks_first(club, phone):
    phone.set_viewport_size(DESKTOP)
    phone.goto(f"{club.address}/me")
    phone.fill("#sign-in input", club.host_link)
    phone.click("#sign-in button")
    phone.wait_for_url("**/host")
    before, questions = changes(club), []

    def answer(dialog):
        questions.append(dialog.message)
        if "these people" in dialog.message:
            dialog.accept()
        else:
            dialog.dismiss()

    phone.on("dialog", answer)
    phone.fill("#invite textarea", "Dee")
    phone.dblclick("#invite button", delay=100)
    expect(phone.locator("#links")).to_contain_text("Dee")
    phone.click("#invite button")
    phone.fill("#deadline input", "2020-01-01T13:00")
    phone.click("#deadline button")
    phone.locator("#entrants tr", has_text="Dee").get_by_role("button", name="Remove").click()
    assert re.fullmatch(
        ".*these people.*everyone on the roster.*has passed.*account of Dee.*", "".join(questions)
    )
    assert (len(questions), changes(club)) == (4, ["made new links for Dee", *before])


def test_staff_find_an_entrant_on_a_phone_and_read_their_traceback_and_code(club, phone, tmp_path):
    cy = club.client(club.tokens["Cy"])
    verdict(cy, upload(cy, write_bot(tmp_path / "broken.py", setup="import no_such_module")))
    enter(club, phone, club.staff_token)
    phone.fill("#entrants input", "failed")
    expect(phone.locator("#entrants tbody tr:visible")).to_have_count(1)
    phone.click("#entrants summary")
    assert phone.locator("#entrants pre").bounding_box()["width"] > 0.8 * PHONE["width"]
    assert not scrolls_sideways(phone)
    phone.click("#entrants tbody tr:visible a")
    expect(phone.locator("#versions")).to_contain_text("no_such_module")
    phone.click("text=Read its code")
    expect(phone.locator("code")).to_contain_text("import no_such_module")
    assert not scrolls_sideways(phone)


def test_two_people_who_share_a_browser_never_get_each_others_link_or_entry(club, phone, tmp_path):
    phone.goto(club.address)
    phone.fill("#join [name=name]", "Eve")
    phone.fill("#join [name=code]", JOIN_CODE)
    phone.click("#join button")
    expect(phone.locator("#new-link")).to_be_visible()
    # Until this is lifted, Eve's tab cannot notice that Bob has signed in.
    phone.route("**/me", lambda route: route.abort())
    enter(club, phone.context.new_page(), club.tokens["Bob"])
    phone.set_input_files("#upload input", write_bot(tmp_path / "eve.py"))
    phone.click("#upload button")
    expect(phone.locator("#upload-alert")).to_contain_text("signed in to another entry")
    assert club.client(club.tokens["Bob"]).get("/api/me").json()["uploads"] == []
    phone.unroute("**/me")
    expect(phone.locator("h1")).to_have_text("Bob")
    phone.wait_for_load_state()
    expect(phone.locator("#new-link")).to_be_hidden()

    phone.click("#sign-out button")
    phone.wait_for_url(f"{club.address}/")
    phone.go_back()
    expect(phone.locator("main")).to_contain_text("You are not signed in")


def test_a_proxys_refusal_is_explained_and_a_replaced_link_leaves_the_page(club, phone, tmp_path):
    phone.goto(club.address)
    phone.fill("#join [name=name]", "Fay")
    phone.fill("#join [name=code]", JOIN_CODE)
    phone.click("#join button")
    expect(phone.locator("#new-link")).to_be_visible()
    phone.route("**/api/entries", lambda route: route.fulfill(status=413, body="<h1>413</h1>"))
    phone.set_input_files("#upload input", write_bot(tmp_path / "fay.py"))
    phone.click("#upload button")
    expect(phone.locator("#upload-alert")).to_contain_text(
        "proxy in front of the server finds this upload too"
    )
    made = club.client(club.staff_token).post("/api/host/invites", json={"names": ["Fay"]}).json()
    expect(phone.locator("main")).to_contain_text("your link has been replaced")
    enter(club, phone, made["invites"][0]["token"])
    expect(phone.locator("h1")).to_have_text("Fay")
    expect(phone.locator("#new-link")).to_be_hidden()


def test_a_double_click_at_the_table_is_one_move_and_a_large_hand_hides_no_button(club, phone):
    replies = []
    phone.on("request", lambda request: request.url.endswith("/reply") and replies.append(request))
    enter(club, phone, club.tokens["Bob"])
    phone.goto(f"{club.address}/play")
    phone.click("#sit button")
    for moves in range(1, 5):
        button = phone.locator("#put-down:visible, #call:visible:enabled")
        button.wait_for()
        assert moves > 1 or phone.locator("#hand .card").count() >= 30
        if phone.is_visible("#put-down"):
            phone.locator("#hand button").first.click()
        expect(button).to_be_in_viewport(ratio=1)
        button.dblclick(delay=100)
        assert len(replies) == moves
    expect(phone.locator("#outcome")).to_contain_text("Last call")
    expect(phone.locator("#outcome")).to_be_in_viewport(ratio=1)


def test_an_upload_that_crosses_the_deadline_is_told_which_version_plays(club, phone, tmp_path):
    ann = club.client(club.tokens["Ann"])
    verdict(ann, upload(ann, write_bot(tmp_path / "in_time.py")))
    enter(club, phone, club.tokens["Ann"])

    def arrive_late(route):
        club.client(club.staff_token).post("/api/host/deadline", json={"deadline": "2020-01-01T12:00:00Z"})
        route.continue_()

    phone.route("**/api/entries", arrive_late)
    phone.set_input_files("#upload input", write_bot(tmp_path / "late.py"))
    phone.click("#upload button")
    expect(phone.locator("#uploading")).to_contain_text(re.compile("Uploads are closed.*in_time.py", re.S))
    expect(phone.locator("#upload-alert")).to_contain_text(
        re.compile("1 Jan 2020, 21:00.*plays is in_time.py")
    )


def test_an_open_page_says_that_the_server_has_stopped(club, phone):
    enter(club, phone, club.tokens["Ann"])
    expect(phone.locator("#offline")).to_be_hidden()
    club.stop()
    expect(phone.locator("#offline")).to_be_visible()
