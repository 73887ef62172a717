"""`run_tournament` and `open_results`, against the command's JSON."""

import asyncio
import json
import re

import pytest

import referee
from referee.reports.tables import TABLES
from tests.api.players import plain
from tests.commands import export, printed, write_bot, write_quick_config


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Played from a running event loop, as in a notebook."""
    folder, counts = tmp_path_factory.mktemp("api"), []
    config = write_quick_config(folder, ["ann", "bob", "cy"], table_size=2, deals=1, rules={"max_turns": 30})

    async def cell():
        return referee.run_tournament(str(config), jobs=1, progress=lambda *count: counts.append(count))

    assert asyncio.run(cell()).folder == folder / "t.results"
    assert counts[-1] == (6, 6)
    return config


@pytest.mark.parametrize("name", TABLES)
def test_tables_are_the_commands(config, name):
    document = json.loads(printed("standings", config, "--table", name, "--format", "json"))
    key, results = name.replace("-", "_"), referee.open_results(config)
    assert results.table(name) == results.table(key) == document[key] != []


def test_games_and_decisions_are_exports(config):
    with referee.open_results(str(config.with_suffix(".results"))) as results:
        assert results.summary() == json.loads(printed("standings", config, "--format", "json"))
        assert results.standings() == results.summary()["standings"]
        assert results.game(2) == export(config)[1]
        for bot in ([], ["--bot", "BOB"]):
            for rows, flags in ((results.games, []), (results.decisions, ["--decisions"])):
                lines = printed("export", config, *flags, *bot).splitlines()
                assert list(rows(*bot[1:])) == list(map(json.loads, lines)) != []


def test_simulated_games_have_exports_shape(config):
    (simulated,), stored = referee.simulate([plain] * 2, games=1), export(config)[0]
    assert json.loads(json.dumps(simulated)) == simulated
    for ours, theirs in ((simulated, stored), (simulated["turns"][0], stored["turns"][0])):
        assert list(ours) == list(theirs)


def test_a_config_gives_its_anchor_and_notes_a_change_once(config, caplog, monkeypatch):
    text = config.read_text()
    monkeypatch.chdir(config.parent)
    try:
        config.write_text(f'anchor = "bob"\napart = [["ann", "cy"]]\n{text}')
        results = referee.open_results(config.name)
        monkeypatch.chdir("/")
        assert results.summary()["anchor"] == "bob"
    finally:
        config.write_text(text)
    assert len(caplog.messages) == 1 and "'apart' has changed" in caplog.text


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda results: results.table("elo"), 'one of "standings"'),
        (lambda results: results.table("grades", "final"), "list everyone"),
        (lambda results: results.standings("last"), "stage is 'last'"),
        (lambda results: results.game(7), "no game 7"),
        (lambda results: list(results.decisions("bobb")), "Did you mean 'bob'"),
        (lambda results: referee.open_results(results.folder / "nowhere"), "no results in"),
        (lambda results: referee.open_results(None), "a path"),
        (lambda results: referee.run_tournament("nowhere.toml"), "nowhere.toml"),
        (lambda results: referee.run_tournament("t.toml", jobs=0), "jobs is 0"),
    ],
)
def test_bad_arguments_are_refused(config, call, words):
    with pytest.raises(referee.RefereeError, match=re.escape(words)):
        call(referee.open_results(config))


def test_advice_names_keywords_and_no_flag(config, tmp_path):
    changed = write_quick_config(tmp_path, ["ann", "bob", "cy"], table_size=3)
    with pytest.raises(referee.RefereeError, match="start again with fresh=True"):
        referee.run_tournament(changed, results=config.with_suffix(".results"))

    broken = write_bot(tmp_path / "broken.py", setup="sys.exit(3)")
    with pytest.raises(referee.RefereeError, match=r"(?s)broken cannot start.*with skip_broken=True\.$"):
        referee.run_tournament(write_quick_config(tmp_path, ["ann", {"path": str(broken)}]), jobs=1)
    with pytest.raises(referee.RefereeError, match=r"(?s)broken cannot start.*No game was played\.$"):
        referee.simulate([plain, broken])
