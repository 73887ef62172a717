"""What keeps people from waiting. How long it takes is for benchmarks/waiting.py."""

import json

import pytest

from referee.errors import BadInput
from referee.tournament.field import MOST_TRIED_AGAIN
from tests.commands import (
    PROGRAMS,
    need,
    query,
    referee,
    standings,
    write_bot,
    write_config,
    write_quick_config,
)
from tests.library import Listener, counted_games, run

pytestmark = pytest.mark.slow

NAMES = [f"b{number:02}" for number in range(MOST_TRIED_AGAIN + 1)]


class Waiter(Listener):
    def __init__(self):
        super().__init__()
        self.activities = []

    def doing(self, text):
        self.activities.append(text)


@pytest.fixture
def large(tmp_path):
    """A finished contest, whose bots note each start, and fail to start once they are told to."""
    need("perl")
    script = f'echo "$1" >> {tmp_path}/starts; [ ! -e {tmp_path}/$1.broken ] && exec perl {PROGRAMS}/quick.pl'
    (tmp_path / "bot.sh").write_text(script)
    bots = [{"name": name, "command": ["sh", "bot.sh", name]} for name in NAMES]
    settings = {"schedule": "gauntlet", "challenger": "b00", "meetings": 1, "table_size": 3, "deals": 1}
    config = write_config(tmp_path, bots, {"max_turns": 9}, sandbox="off", **settings)
    assert "Getting bot 25 of 25 ready (b24)" in run(config, Waiter()).activities
    (tmp_path / "starts").write_text("")
    return config


def unplay_last_match(config):
    """Returns its bots."""
    ((first, seated),) = query(
        config, "SELECT max(first_game), bots FROM matches JOIN tables ON id = table_id"
    )
    query(config, "DELETE FROM games WHERE number = ?", first)
    query(config, "DELETE FROM starts WHERE game = ?", first)
    cleared = "played = 0, stopped = 0, places = x'', tallies = x''"
    query(config, f"UPDATE matches SET {cleared} WHERE first_game = ?", first)
    return [NAMES[bot - 1] for bot in json.loads(seated)]


def test_a_resumed_run_starts_only_the_bots_that_have_games_left_or_have_changed(large):
    games, starts = counted_games(large), large.with_name("starts")
    assert "25 bots, 12 tables, 36 games, 36 already stored" in run(large).text
    assert not starts.read_text()
    table = unplay_last_match(large)
    run(large, jobs=2)
    # Once to be tried, and once to play.
    assert sorted(starts.read_text().split()) == sorted(table * 2)
    assert counted_games(large) == games
    large.write_text(large.read_text().replace('"b07"]', '"b07", "changed"]'))
    large.with_name("b07.broken").touch()
    with pytest.raises(BadInput, match="b07 cannot start"):
        run(large)


def test_an_unchanged_bot_that_no_longer_starts_forfeits_nothing(large):
    broken = unplay_last_match(large)[-1]
    large.with_name(f"{broken}.broken").touch()
    with pytest.raises(BadInput, match=f"{broken} cannot start"):
        run(large)
    assert f"Skipped, because {broken} cannot start" in run(large, skip_broken=True).text
    assert standings(large, "entries")[broken]["status"] == "broken"
    assert query(large, "SELECT count(*) FROM faults") == [(0,)]


def test_a_dry_run_cuts_a_slow_bots_game_short_and_names_it(tmp_path):
    write_bot(tmp_path / "slow.py", "if kind == 'play': think(0.6)\nif kind == 'game_end': sys.exit()")
    write_bot(tmp_path / "late.py", setup="think(0.5)")
    config = write_config(tmp_path, [{"path": "slow.py"}, {"path": "late.py"}, "honest"], deals=10)
    plan = json.loads(referee("tournament", config, "--dry-run", "--jobs=1", "--format=json").stdout)
    assert list(plan["slow_bots"]) == ["slow"]
    # It plays once in three turns, and is asked about the others.
    assert 150 <= plan["slow_bots"]["slow"] <= 620
    assert plan["seconds"] > 30 * 10 * 0.6
    assert plan["trial_games"] <= 3


def test_a_dry_run_past_the_limit_gives_the_runs_refusal_before_starting_a_bot(tmp_path):
    bots = [{"name": name, "command": "no-such-program"} for name in NAMES]
    config = write_config(tmp_path, bots, deals=1_000_000)
    said = referee("tournament", config, "--dry-run", code=2).stderr
    assert "pass the limit of 5,000,000 matches" in said
    assert said == referee("tournament", config, "--yes", code=2).stderr


def test_a_late_entry_gets_the_same_tables_however_far_the_run_had_come(tmp_path):
    class Impatient(Listener):
        def progress(self, stored, planned):
            if stored:
                raise InterruptedError

    def config(name, bots):
        settings = {"schedule": "balanced", "meetings": 1, "table_size": 3, "deals": 1, "sandbox": "off"}
        return write_quick_config(tmp_path / name, NAMES[:bots], {"max_turns": 3}, **settings)

    run(config("finished", 8))
    with pytest.raises(InterruptedError):
        run(config("stopped", 8), Impatient())
    for name in ("finished", "stopped"):
        run(config(name, 9))
    assert counted_games(config("stopped", 9)) == counted_games(config("finished", 9))
