"""A contest of prompts on a server."""

import json

import pytest
from playwright.sync_api import expect

from tests.commands import query, wait_until
from tests.provider import KEY, error, mock_provider, section
from tests.reports.web_browser import PHONE, chromium_page, scrolls_sideways
from tests.serving import club_config, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow


def prompts_config(folder, mock, monkeypatch, **prompts):
    monkeypatch.setenv("MOCK_KEY", KEY)
    config = club_config(folder, ["honest"], rules={"max_turns": 3}, extra="deadline = 2999-01-01T00:00:00Z")
    provider = {"url": mock.url, "key_env": "MOCK_KEY", "token_budget": 100_000, "retry_ms": 100}
    prompts = {"provider": "mock", "model": "m", "max_characters": 300} | prompts
    config.write_text(config.read_text() + section("providers.mock", provider) + section("prompts", prompts))
    return config


def tried(client, kind="try", text="Be honest."):
    started = client.post("/api/trials", json={"kind": kind, "files": {"strategy.prompt": text}})
    return poll(client, started.headers["location"], lambda each: each["state"] in ("done", "failed"))


def test_an_allowance_limits_practice_and_never_the_tournament(tmp_path, monkeypatch):
    with mock_provider() as mock:
        config = prompts_config(tmp_path, mock, monkeypatch, allowance=1200)
        with serving(config) as server:
            ann, bo = map(server.client, server.invite("ann", "bo").values())
            assert "the limit is 300" in tried(ann, text="x" * 301)["report"][0]
            first = tried(ann)
            assert (first["state"], first["games"], first["planned_games"]) == ("done", 3, 3)
            assert ann.get("/api/me").json()["tokens"] == {"used": 110 * len(mock.bodies), "allowance": 1200}
            assert "allowance of 1,200 tokens" in tried(ann, "review")["report"][0]
            assert tried(bo)["state"] == "done"

            (tmp_path / "mine.prompt").write_text("Be honest.")
            assert verdict(ann, upload(ann, tmp_path / "mine.prompt"))["state"] == "accepted"
            rated(ann, "ann")
            assert ann.get("/api/me").json()["uploads"][-1]["ladder"]
            assert ann.post("/api/challenges", json={"opponents": []}).status_code == 429
            assert verdict(bo, upload(bo, tmp_path / "mine.prompt"))["state"] == "accepted"

            config.write_text(config.read_text().replace("2999-01-01", "2020-01-01"))
            poll(ann, "/api/me", lambda me: me["phase"] == "finished")
    assert query(config, "SELECT count(*) FROM games") == [(3,)]
    assert query(config, "SELECT count(*) FROM usage") == [(6,)]
    assert query(config, "SELECT count(*) FROM faults") == [(0,)]


def test_the_budget_covers_tries_and_the_host_is_warned_before_it_is_gone(tmp_path, monkeypatch):
    def host_page_with(words):
        return wait_until(lambda: words in (text := host.get("/host").text) and text)

    with mock_provider() as mock:
        config = prompts_config(tmp_path, mock, monkeypatch)
        with serving(config) as server:
            ann, host = server.client(server.invite("ann")["ann"]), server.host()
            assert tried(ann)["state"] == "done"
            assert "may leave too little" not in host.get("/host").text
            config.write_text(config.read_text().replace("100000", "5000"))
            pages = host_page_with("may leave too little")
            assert tried(ann)["state"] == "done"

            mock.interfere = lambda body: error(404, f"no model for {KEY}")
            stopped = tried(ann)
            assert stopped["report"] == [
                "The model cannot be used at the moment. The host has been told why."
            ]
            assert "no model for [hidden]" in server.log.read_text()

            mock.interfere = lambda body: None
            config.write_text(config.read_text().replace("5000", "10"))
            wait_until(lambda: tried(ann)["state"] == "failed")
            assert "token_budget of 10 is used up" in server.log.read_text()
    assert KEY not in pages + json.dumps(stopped) + server.log.read_text()


def test_a_prompt_is_written_tried_and_entered_in_a_browser(tmp_path, monkeypatch):
    expect.set_options(timeout=90_000)
    text = "Always lie. " * 20
    with (
        mock_provider() as mock,
        serving(prompts_config(tmp_path, mock, monkeypatch)) as server,
        chromium_page() as page,
    ):
        page.set_viewport_size(PHONE)
        page.goto(f"{server.address}/enter?token={server.invite('ann')['ann']}")
        page.goto(f"{server.address}/edit")
        expect(page.locator("#files")).to_have_text("strategy.prompt")
        page.fill("#code", text)
        assert not scrolls_sideways(page)
        assert page.locator("#code-box").evaluate("(box) => box.scrollWidth <= box.clientWidth")
        page.click("#try")
        expect(page.locator("#score")).to_contain_text("of 3 games.")
        expect(page.locator("#tokens")).to_contain_text(f"You have used {110 * len(mock.bodies):,} of")
        assert all(body["messages"][0]["content"].endswith(text.strip()) for body in mock.bodies)
        page.locator("#games button").first.click()
        viewer = page.frame_locator("#game-pane iframe").locator("body")
        expect(viewer).to_contain_text("The cards are dealt")
        wait_until(lambda: viewer.press("ArrowRight") or "my reason" in viewer.inner_text())
        page.click("#enter")
        expect(page.locator("#standing")).to_contain_text("This draft is the version that plays.")
