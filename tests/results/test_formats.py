"""Check that old formats open, and that tampering and damage are found."""

import collections
import importlib.metadata
import json
import shutil

import msgspec
import pytest

from referee.protocol.limits import Limits
from referee.results.job import Batch
from referee.results.ladder import add_table, enrol_ladder
from referee.results.location import lock_results
from referee.results.rows import LADDER, Setup
from referee.results.store import open_store
from referee.rules.record import GameRecord, Tally
from referee.rules.variants import Rules
from tests.commands import ROOT, SEED, export, printed, query, referee, write_bot, write_quick_config
from tests.provider import mock_provider
from tests.reports.web_results import play_deal, rascals
from tests.serving import poll, serving, verdict

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED_FORMATS = sorted(int(folder.name.removeprefix("format-")) for folder in FIXTURES.glob("format-*"))
VERSION = importlib.metadata.version("referee")


def holds(found, expected):
    """Return whether `found` has all that `expected` has. Later versions may add fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["standard", "variants"])
@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_each_released_format_opens_whole_and_can_be_continued(tmp_path, version, kind):
    folder = shutil.copytree(FIXTURES / f"format-{version}" / kind, tmp_path / kind)
    config = folder / "t.toml"
    expected = json.loads((folder / "expected.json").read_text())
    # The release that wrote format 1 wrongly gave equal ratings different ranks.
    for row in (ranked := expected["tables"]["standings"]["standings"]) if version == 1 else ():
        row["rank"] = 1 + sum(other["elo"] > row["elo"] for other in ranked)
    assert holds(export(config), expected["export"])
    for table, rows in expected["tables"].items():
        assert holds(json.loads(referee("standings", config, "--table", table, "--format=json").stdout), rows)
    replay = referee("replay", config, *expected["replay"]).stdout
    assert expected["log"] in replay
    if version >= 3:
        assert expected["note"] in replay
    config.write_text(config.read_text().replace("deals = 2", "deals = 3"))
    assert "has changed" not in referee("tournament", config).stderr
    games = export(config)
    assert holds(games[: len(expected["export"])], expected["export"])
    assert len(games) == len(expected["export"]) * 3 // 2
    old, added = len(expected["export"]), len(games) - len(expected["export"])
    played = collections.Counter({"referee 1.2.0" if version >= 3 else "A referee older than 1.2.0": old})
    played[f"referee {VERSION}"] += added
    assert referee("verify", config).stdout.splitlines()[1:] == [
        f"{who} played {count} games." for who, count in played.items()
    ]


@pytest.mark.slow
def test_a_released_run_of_models_keeps_its_usage_and_goes_on(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-3/model", tmp_path / "model")
    config, expected = folder / "t.toml", json.loads((folder / "expected.json").read_text())
    usage = json.loads(printed("standings", config, "--table", "usage", "--format=json"))
    assert holds(usage, expected["tables"]["usage"])
    with mock_provider() as mock:
        config.write_text(config.read_text().replace("http://127.0.0.1:8080/v1", mock.url))
        assert f"({expected['tokens']:,} tokens so far)" in referee("tournament", config, code=1).stderr
        config.write_text(config.read_text().replace("token_budget = 3000", ""))
        referee("tournament", config)
    games = {game["game"]: game for game in export(config)}
    assert len(games) == 4
    assert all(holds(games[game["game"]], game) for game in expected["export"])


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_a_released_servers_accounts_and_uploads_still_work(tmp_path, version):
    folder = shutil.copytree(FIXTURES / f"accounts-{version}", tmp_path / "club")
    expected = json.loads((folder / "expected.json").read_bytes())
    with serving(folder / "club.toml") as server:
        client = server.client(expected["token"])
        # Challenges are listed once the ladder's results have been read.
        assert holds(poll(client, "/api/me", lambda me: me["challenges"]), expected["me"])
        if version >= 2:
            assert holds(client.get("/api/draft").json(), expected["draft"])
        restored = verdict(client, client.post("/api/entries/1/restore"))
        assert restored["digest"] == expected["me"]["uploads"][-1]["digest"]
    referee("verify", folder / "club.ladder")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    config = write_quick_config(tmp_path_factory.mktemp("played"), deals=20)
    referee("tournament", config)
    return config.parent


@pytest.fixture
def copy(played, tmp_path):
    return shutil.copytree(played, tmp_path / "copy") / "t.toml"


def test_verify_names_each_game_that_differs(copy):
    record = msgspec.msgpack.decode(
        query(copy, "SELECT record FROM games WHERE number = 7")[0][0], type=GameRecord
    )
    record.places = record.places[1:] + record.places[:1]
    query(copy, "UPDATE games SET record = ? WHERE number = 7", msgspec.msgpack.encode(record))
    query(copy, "UPDATE games SET record = (SELECT record FROM games WHERE number = 1) WHERE number = 9")
    query(copy, "UPDATE games SET record = x'c1' WHERE number = 11")
    query(copy, "DELETE FROM games WHERE number = 30")
    places = query(copy, "SELECT places FROM matches WHERE first_game = 41")[0][0]
    query(copy, "UPDATE matches SET places = ? WHERE first_game = 41", b"\1\1\1" + places[3:])
    lines = referee("verify", copy, code=1).stdout.splitlines()
    assert [line.split(" differs")[0] for line in lines] == [f"game {n}" for n in (7, 9, 11, 30, 41)]
    assert "damaged" in referee("export", copy, code=2).stderr


def test_verify_names_each_version_that_played(copy):
    query(copy, "UPDATE releases SET version = '1.2.0rc1'")
    copy.write_text(copy.read_text().replace("deals = 20", "deals = 21"))
    referee("tournament", copy)
    assert referee("verify", copy).stdout.splitlines()[1:] == [
        "referee 1.2.0rc1 played 60 games.",
        f"referee {VERSION} played 3 games.",
    ]


def test_verify_notices_another_seed_and_changed_totals(copy):
    query(copy, "UPDATE matches SET stopped = 5 WHERE first_game = 21")
    assert referee("verify", copy, code=1).stdout.startswith("games 21 to 40 differ")
    query(copy, "UPDATE settings SET json = replace(json, 'nobody', 'anyone')")
    assert len(referee("verify", copy, code=1).stdout.splitlines()) == 60


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["garbage", "truncated", "foreign", "newer"])
def test_a_damaged_or_newer_database_gets_a_clear_error_and_is_left_alone(copy, damage):
    file = copy.with_suffix(".results") / "results.sqlite"
    if damage in ("garbage", "truncated"):
        file.write_bytes(b"x" * 5000 if damage == "garbage" else file.read_bytes()[:20_000])
    else:
        query(copy, "PRAGMA user_version = 99" if damage == "newer" else "PRAGMA application_id = 1")
    before = file.read_bytes()
    for command in ("standings", "tournament"):
        assert ("Upgrade referee" if damage == "newer" else "damaged") in referee(
            command, copy, code=2
        ).stderr
    referee("tournament", copy, "--fresh")
    assert (file.parent / "old-1" / file.name).read_bytes() == before


def test_missing_results_say_how_to_make_them(tmp_path):
    assert "referee tournament" in referee("standings", write_quick_config(tmp_path), code=2).stderr
    assert not (tmp_path / "t.results").exists()


@pytest.mark.slow
def test_a_bots_logs_are_capped_in_all(tmp_path):
    write_bot(tmp_path / "loud.py", "if kind == 'game_start': log('x' * 16_000)")
    config = write_quick_config(tmp_path, [{"path": "loud.py"}, "honest"], {"max_turns": 1}, deals=1100)
    assert "later logs are not kept" in referee("tournament", config).stderr
    assert 31 << 20 < query(config, "SELECT sum(length(text)) FROM logs")[0][0] <= 32 << 20


def test_a_ladder_records_the_version_that_played(tmp_path):
    bots = rascals(3)
    setup = Setup("Ladder", SEED, 3, Rules(max_turns=20), Limits(), show_names=False, schedule=LADDER)
    with lock_results(tmp_path), open_store(tmp_path) as store:
        enrolled = enrol_ladder(store, setup, dict.fromkeys(bots, "digest"), guests={}, barred=())
        table, (job, *_) = add_table(store, setup, list(enrolled.values()), deals=1, rated=True)
        batch = Batch(job.match, job.start, [Tally() for _ in bots])
        play_deal(job, 0, bots, batch)
        store.add(batch, table)
    assert printed("verify", tmp_path).splitlines()[1:] == [f"referee {VERSION} played 1 game."]
