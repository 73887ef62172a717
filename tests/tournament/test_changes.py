"""What counts after the entries have changed between runs, and what the reading commands say of that."""

import subprocess
import sys

import pytest

from referee.config.file import load_config
from referee.errors import BadInput
from tests.commands import (
    PROGRAMS,
    REFEREE,
    export,
    need,
    query,
    referee,
    standings,
    write_bot,
    write_quick_config,
)
from tests.library import counted_games, run

pytestmark = pytest.mark.slow


def test_a_restored_file_is_its_old_revision_and_nothing_is_played(tmp_path):
    bot = write_bot(tmp_path / "mine.py")
    config, original = write_quick_config(tmp_path, [{"path": "mine.py"}, "honest"], deals=1), bot.read_text()
    run(config)
    first = counted_games(config)
    bot.write_text(original + "# edited")
    run(config)
    bot.write_text(original)
    assert "mine is revision 1 again" in run(config).text
    assert counted_games(config) == first
    assert query(config, "SELECT count(*) FROM games") == [(4,)]
    bot.write_text(original + "# edited again")
    assert "revision 3" in run(config).text


def test_a_bot_that_returns_to_a_balanced_run_brings_back_just_the_games_that_counted(tmp_path):
    need("perl")
    (tmp_path / "b.pl").write_bytes((PROGRAMS / "tiny.pl").read_bytes())

    def play(names):
        bots = [{"path": "b.pl", "name": name} for name in names]
        settings = {"schedule": "balanced", "meetings": 1, "table_size": 3, "deals": 1, "sandbox": "off"}
        config = write_quick_config(tmp_path, bots, {"max_turns": 4}, **settings)
        run(config)
        return counted_games(config), query(config, "SELECT count(*) FROM games")[0][0]

    whole, _ = play("abcdef")
    without, stored = play("abcde")
    assert set(without) - set(whole)
    assert play("abcdef") == (whole, stored)
    assert play("abcde") == (without, stored)
    play("abcdef")
    later, stored = play("abcdefg")
    assert set(whole) < set(later)
    assert play("abcdef") == (whole, stored)
    referee("verify", tmp_path / "t.toml")


def test_the_table_size_may_change_while_no_game_is_stored(tmp_path):
    config = write_quick_config(tmp_path, deals=1)
    run(config)
    for table in ("games", "starts"):
        query(config, f"DELETE FROM {table}")
    query(config, "UPDATE matches SET played = 0, stopped = 0, places = x'', tallies = x''")
    run(write_quick_config(tmp_path, deals=1, table_size=2))
    assert [len(game["bots"]) for game in export(config)] == [2] * 6


def test_clashing_submissions_are_skipped_by_name_and_the_rest_play(tmp_path):
    for file in ("x.py", "X/main.py", "honest.py", "ann.py"):
        write_bot(tmp_path / "bots" / file)
    config = write_quick_config(tmp_path, ["honest"], submissions="bots", deals=1)
    said = referee("tournament", config, code=2).stderr
    assert "x.py cannot start: X/ has the same name" in said
    assert "honest.py cannot start: a bot in the config has the same name" in said
    assert "--skip-broken" in said
    assert "name =" not in said
    assert referee("tournament", config, "--skip-broken").stderr.count("Skipped, because") == 3
    assert set(standings(config)) == {"ann", "honest"}
    assert referee("standings", config).stderr == ""


def test_the_reading_commands_say_how_the_config_has_moved_on(tmp_path):
    for name in ("ann", "bob", "cy"):
        write_bot(tmp_path / f"bots/{name}.py")
    config = write_quick_config(tmp_path, [], {"max_turns": 5}, submissions="bots", deals=1)
    run(config)
    (tmp_path / "bots/ann.py").touch()
    assert referee("standings", config).stderr == ""
    write_bot(tmp_path / "bots/ann.py", setup="better = True")
    (tmp_path / "bots/cy.py").rename(tmp_path / "bots/di.py")
    for words in (["standings"], ["export"], ["games"], ["verify"], ["report"], ["replay", 1]):
        assert "(new: di; changed: ann; gone: cy)" in referee(words[0], config, *words[1:]).stderr
    assert referee("standings", tmp_path / "t.results").stderr == ""

    traced = [sys.executable, "-X", "importtime", *REFEREE[1:], "standings", config]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(traced, capture_output=True, text=True).stderr.splitlines()
    }
    assert "referee.tournament.drift" in imported
    assert not imported & {"trio", "referee.runtime.sandbox", "referee.runtime.seccomp"}

    config.write_text("not a config")
    assert "could not be compared" in referee("standings", config).stderr


def test_reading_a_config_changes_nothing_on_disk(tmp_path):
    config = write_quick_config(tmp_path, submissions="bots")
    with pytest.raises(BadInput, match="no folder"):
        load_config(config)
    assert len(load_config(config, submissions_may_be_missing=True).sources) == 3
    assert list(tmp_path.iterdir()) == [config]


def test_an_entrant_can_use_the_hosts_config_without_its_bots(tmp_path):
    config = write_quick_config(
        tmp_path, [{"path": "theirs.py"}], {"max_turns": 1}, submissions="bots", table_size=2
    )
    done = referee("match", "sample:honest", "--config", config, "--deals", 1, cwd=tmp_path)
    assert "2 games stopped at max_turns (1)" in done.stdout
