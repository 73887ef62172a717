"""A contest of prompts on a server."""

import pytest

from tests.commands import wait_until
from tests.provider import KEY, mock_provider, section
from tests.serving import club_config, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow


def test_a_prompt_is_written_tried_and_handed_in_within_an_allowance(tmp_path, monkeypatch):
    def tried(kind, text="Be honest."):
        started = ann.post("/api/trials", json={"kind": kind, "files": {"strategy.prompt": text}})
        return poll(ann, started.headers["location"], lambda each: each["state"] in ("done", "failed"))

    monkeypatch.setenv("MOCK_KEY", KEY)
    with mock_provider() as mock:
        config = club_config(tmp_path, rules={"max_turns": 3}, extra="deadline = 2999-01-01T00:00:00Z")
        provider = section(
            "providers.mock", {"url": mock.url, "key_env": "MOCK_KEY", "token_budget": 100_000}
        )
        prompts = section(
            "prompts", {"provider": "mock", "model": "m", "allowance": 1500, "max_characters": 300}
        )
        config.write_text(config.read_text() + provider + prompts)
        with serving(config) as server:
            ann = server.client(server.invite("ann")["ann"])
            assert list(ann.get("/api/draft/start?starter=prompt").json()["files"]) == ["strategy.prompt"]
            assert "the limit is 300" in tried("try", "x" * 301)["report"][0]
            first = tried("try")
            assert (first["state"], first["games"], first["planned_games"]) == ("done", 4, 4)
            assert "allowance of 1,500 tokens" in tried("review")["report"][0]
            (tmp_path / "mine.prompt").write_text("Be honest.")
            assert verdict(ann, upload(ann, tmp_path / "mine.prompt"))["state"] == "accepted"
            rated(ann, "ann")
            assert ann.get("/api/me").json()["uploads"][-1]["ladder"]
            assert ann.post("/api/challenges", json={"opponents": []}).status_code == 429
            config.write_text(config.read_text().replace("100000", "5000"))
            host = server.host()
            page = wait_until(lambda: "may leave too little" in (text := host.get("/host").text) and text)
            assert KEY not in page + server.log.read_text()
