"""Whole tournaments through the real command."""

import collections
import json
import os
import resource
import signal
import subprocess

import pytest

from tests.commands import (
    REFEREE,
    THREE_SAMPLES,
    export,
    need,
    need_sandbox,
    processes_mentioning,
    query,
    referee,
    standings,
    start_referee,
    stored_games,
    wait_until,
    write_bot,
    write_config,
    write_quick_config,
)

pytestmark = pytest.mark.slow

FOUR = (*THREE_SAMPLES, "random")


def run(config, *flags):
    referee("tournament", config, *flags)
    return export(config)


def content(games):
    return sorted(json.dumps(game | {"game": None}) for game in games)


def test_the_same_seed_gives_the_same_games_whatever_jobs_and_order(tmp_path):
    games = run(write_quick_config(tmp_path / "a", FOUR, table_size=3), "--jobs", 1)
    assert len(games) == 4 * 2 * 3
    assert (
        run(write_quick_config(tmp_path / "b", FOUR[::-1], table_size=3, sandbox="off"), "--jobs", 3) == games
    )
    other = run(write_quick_config(tmp_path / "c", FOUR, table_size=3, seed="another seed"))
    assert not {json.dumps(game["hands"]) for game in games} & {json.dumps(game["hands"]) for game in other}
    replays = collections.defaultdict(list)
    for game in games:
        replays[game["deal"]].append(game)
    assert len(replays) == 8
    for same_deal in replays.values():
        assert all(game["hands"] == same_deal[0]["hands"] for game in same_deal)
        assert all(len({game["bots"][seat] for game in same_deal}) == 3 for seat in range(3))


@pytest.mark.parametrize("show_names", [False, True])
def test_a_process_never_sees_a_deal_twice_and_hears_names_only_if_shown(tmp_path, show_names):
    code = (
        "if kind == 'game_start': log(json.dumps([born, m['players'][m['seat']], m['players'], m['hand']]))"
    )
    write_bot(tmp_path / "spy.py", code, setup="born = os.urandom(8).hex()")
    config = write_quick_config(
        tmp_path, [{"path": "spy.py"}, "honest", "counter"], deals=4, show_names=show_names
    )
    games = run(config)
    heard = {game: json.loads(text) for game, text in query(config, "SELECT game, text FROM logs")}
    by_process = collections.defaultdict(list)
    for game in games:
        process, alias, players, hand = heard[game["game"]]
        assert hand == game["hands"][game["bots"].index("spy")]
        assert players == game["bots"] if show_names else sorted(players) == ["a", "b", "c"]
        by_process[process].append((game["deal"], alias, frozenset(zip(players, game["bots"], strict=True))))
    assert len(by_process) == 3
    for seen in by_process.values():
        assert [len(set(column)) for column in zip(*seen, strict=True)] == [4, 1, 1]


def test_a_match_ends_after_500_deals(tmp_path):
    write_bot(tmp_path / "b.py", "if kind == 'hello': log('new process')")
    config = write_quick_config(tmp_path, [{"path": "b.py"}, "honest"], {"max_turns": 1}, deals=501)
    assert "1,002 games stopped at max_turns" in referee("tournament", config).stdout
    assert [game for (game,) in query(config, "SELECT game FROM logs ORDER BY game")] == [
        1,
        501,
        1001,
        1002,
    ]


def test_bots_in_three_languages_by_path_command_and_sample(tmp_path):
    need("node", "cc")
    referee("new", tmp_path / "js", "--lang", "javascript")
    referee("new", tmp_path / "in c", "--lang", "c")
    bots = [{"name": "js", "command": "node js/main.js", "files": ["js"]}, {"path": "in c"}, "honest"]
    # Neither of these is the program that the config means.
    (tmp_path / "node").write_text("#!/bin/sh\nexit 1")
    (tmp_path / "node").chmod(0o755)
    config = write_config(tmp_path, bots)
    referee("tournament", config.name, cwd=tmp_path, env={"PATH": f".:{os.environ['PATH']}"})
    rows = standings(config)
    assert {bot: (row["games"], any(row["forfeits"].values())) for bot, row in rows.items()} == (
        dict.fromkeys(["js", "in c", "honest"], (6, False))
    )


def test_a_bot_that_cannot_start_stops_the_run_unless_skipped(tmp_path):
    write_bot(tmp_path / "broken.py", setup="import helper")
    (tmp_path / "helper.py").touch()
    config = write_quick_config(tmp_path, [{"command": "python3 broken.py"}, *THREE_SAMPLES])
    said = referee("tournament", config, code=2).stderr
    assert all(
        words in said for words in ("broken cannot start", "No module named", "files = [", "--skip-broken")
    )
    assert not (tmp_path / "t.results").exists()
    assert {len(game["bots"]) for game in run(config, "--skip-broken")} == {3}


def test_editing_a_bot_during_a_run_changes_nothing(tmp_path):
    bot = write_bot(tmp_path / "b.py", setup="time.sleep(0.2)")
    config = write_quick_config(tmp_path, [{"path": "b.py"}, "honest", "counter"], sandbox="off")
    with start_referee("tournament", config, "--jobs", 1) as process:
        wait_until((tmp_path / "t.results").exists)
        bot.write_text("raise SystemExit")
        process.communicate()
    assert standings(config)["b"]["forfeits"]["crash"] == 0
    assert standings(config)["b"]["games"] == 6


def test_running_again_plays_only_what_is_missing(tmp_path):
    write_bot(tmp_path / "mine.py")
    bots = [{"path": "mine.py"}, "honest", "counter"]
    first = run(write_quick_config(tmp_path, bots))
    assert "6 games, 6 already stored" in referee("tournament", tmp_path / "t.toml").stderr

    more_deals = run(write_quick_config(tmp_path, bots, deals=3))
    assert (more_deals[:6], len(more_deals)) == (first, 9)

    # The table size stays 3, as stored, though four bots would now default to 4.
    config = write_quick_config(tmp_path, [*bots, "bluffer"], deals=3)
    late_entry = run(config)
    assert late_entry[:9] == more_deals
    at_once = write_quick_config(tmp_path, [*bots, "bluffer"], deals=3, table_size=3, file="at_once.toml")
    assert content(late_entry) == content(run(at_once))

    write_bot(tmp_path / "mine.py", setup="version = 2")
    assert "mine (rev 2)" in referee("tournament", config).stdout
    revised = export(config)
    assert revised[:9] == [game for game in late_entry if "mine" not in game["bots"]]
    assert (len(revised), min(game["game"] for game in revised[9:])) == (36, 37)
    assert not {str(game["hands"]) for game in revised[9:]} & {str(game["hands"]) for game in late_entry}
    assert "no longer counts" in referee("replay", config, 1).stdout

    assert run(write_quick_config(tmp_path, THREE_SAMPLES, deals=3)) == revised[:9]
    assert "mine" not in standings(config)
    assert "Verified 63 games" in referee("verify", config).stdout


def test_a_random_seed_has_128_bits_and_is_kept_and_a_short_one_gets_a_note(tmp_path):
    first = run(write_quick_config(tmp_path, seed=None, deals=1))
    done = referee("tournament", write_quick_config(tmp_path, seed=None))
    assert "guessable" not in done.stderr
    assert export(tmp_path / "t.toml")[:3] == first
    referee("verify", tmp_path / "t.toml")
    assert (
        len(bytes.fromhex(json.loads(query(tmp_path / "t.toml", "SELECT json FROM settings")[0][0])["seed"]))
        == 16
    )
    assert (
        "guessable" in referee("tournament", write_quick_config(tmp_path, seed=42, file="weak.toml")).stderr
    )


def test_incomparable_changes_are_refused_and_fresh_deletes_nothing(tmp_path):
    games = run(write_quick_config(tmp_path))
    for change, words in (
        ({"rules": {"max_turns": 9}}, "max_turns was 1000 and is now 9"),
        ({"limits": {"move_ms": 9}}, "move_ms was 1000 and is now 9"),
        ({"table_size": 2}, "table_size was 3 and is now 2"),
        ({"seed": "other"}, "the seed has changed"),
    ):
        said = referee("tournament", write_quick_config(tmp_path, **change), code=2).stderr
        assert words in said
        assert "--fresh" in said
    assert run(tmp_path / "t.toml", "--fresh") != games
    assert export(tmp_path / "t.results/old-1") == games


def test_killed_runs_end_with_the_games_of_an_unbroken_one_and_readers_work_meanwhile(tmp_path):
    write_bot(
        tmp_path / "b.py", "if kind == 'game_start': time.sleep(0.02 * os.path.exists(os.environ['SLOW']))"
    )
    slow = tmp_path / "slow"
    bots = [{"path": "b.py"}, "honest", "random"]
    env = {"SLOW": str(slow)}
    whole = write_quick_config(tmp_path, bots, deals=150, sandbox="off", file="whole.toml")
    referee("tournament", whole, env=env)
    slow.touch()
    config = write_quick_config(tmp_path, bots, deals=150, sandbox="off")
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        before = stored_games(config)
        with start_referee("tournament", config, "--jobs", 1, env=os.environ | env) as process:
            wait_until(lambda before=before: stored_games(config) > before)
            if number == signal.SIGKILL:
                # Stopped, so that it cannot finish however slow this machine is.
                process.send_signal(signal.SIGSTOP)
                assert 0 < standings(config)["b"]["games"] < 450
            process.send_signal(number)
            process.communicate()
    assert stored_games(config) < 450
    slow.unlink()
    referee("tournament", config, env=env)
    assert export(config) == export(whole)
    referee("verify", config)


LINGERER = """
import signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def linger(name, detach):
    subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(90)', name], start_new_session=detach)
"""


@pytest.mark.parametrize("sandbox", ["required", "off"])
@pytest.mark.parametrize("ending", ["exit", "SIGINT", "SIGTERM", "SIGKILL", "SIGKILL of workers too"])
def test_nothing_is_left_behind(tmp_path, sandbox, ending):
    if sandbox == "required":
        need_sandbox()
    mark = f"child-of-{tmp_path.name}-{os.getpid()}"
    code = f"""
        if kind == 'play' and games == 1:
            linger({mark!r}, False), linger({mark!r}, {sandbox == "required"})
            time.sleep({0 if ending == "exit" else 90})
    """
    write_bot(tmp_path / "b.py", code, LINGERER, at_exit="time.sleep(90)")
    bots = [{"path": "b.py"}, "honest", "counter"]
    config = write_quick_config(tmp_path, bots, {"max_turns": 3}, {"move_ms": 100_000}, sandbox=sandbox)
    (scratch := tmp_path / "scratch").mkdir()
    with start_referee("tournament", config, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        if ending != "exit":
            wait_until(lambda: len(processes_mentioning(mark)) >= 2)
            if "workers" in ending:
                for pid in processes_mentioning(str(config)):
                    os.kill(pid, signal.SIGKILL)
            process.send_signal(getattr(signal, ending.split()[0]))
        said = process.communicate(timeout=60)[1]
    assert process.returncode == {"exit": 0, "SIGINT": 130, "SIGTERM": 143}.get(ending, -9)
    wait_until(lambda: not processes_mentioning(mark) + processes_mentioning(str(tmp_path)), 20)
    wait_until(lambda: not os.listdir(scratch), 20)
    if ending == "SIGINT":
        assert "run the same command again" in said
        assert "Traceback" not in said
        assert export(config) == []


def test_a_second_writer_is_refused(tmp_path):
    write_bot(tmp_path / "b.py", "if asked: time.sleep(90)")
    config = write_quick_config(
        tmp_path, [{"path": "b.py"}, "honest", "counter"], limits={"move_ms": 100_000}
    )
    with start_referee("tournament", config, "--jobs", 1) as process:
        assert "6 games" in process.stderr.readline()
        for flags in ((), ("--fresh",)):
            assert "already running" in referee("tournament", config, *flags, code=1).stderr
        assert {row["elo"] for row in standings(config).values()} == {1500}
        process.terminate()
        process.communicate()


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_make_a_normal_run(tmp_path, closed):
    config = write_quick_config(tmp_path)
    done = subprocess.run(
        ["sh", "-c", f'"$@" {closed}', "sh", *REFEREE, "tournament", config], capture_output=True
    )
    assert (done.returncode, b"Traceback" in done.stderr, stored_games(config)) == (0, False, 6)
    assert (b"honest" in done.stdout) == (closed == "2>&-")


def test_a_python_without_lzma_works(tmp_path):
    (tmp_path / "_lzma.py").write_text("raise ImportError('no lzma here')")
    config = write_quick_config(tmp_path / "contest")
    assert "6 games" in referee("tournament", config, env={"PYTHONPATH": str(tmp_path)}).stdout


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_running_out_of_descriptors_blames_no_bot(tmp_path):
    config = write_quick_config(tmp_path, list("abcdefgh"), table_size=8, deals=1)
    said = referee(
        "tournament", config, "--jobs", 1, code=1, preexec_fn=limited(resource.RLIMIT_NOFILE, 28)
    ).stderr
    assert "ulimit -n" in said
    assert [game["forfeits"] for game in run(config)] == [[]] * 8


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path):
    config = write_quick_config(tmp_path, deals=200, sandbox="off")
    said = referee("tournament", config, code=1, preexec_fn=limited(resource.RLIMIT_FSIZE, 150_000)).stderr
    assert "disk may be full" in said
    games = run(config)
    assert len(games) == 600
    assert not any(game["forfeits"] for game in games)
    referee("verify", config)


def test_a_broken_off_match_remembers_three_timeouts(tmp_path):
    write_bot(tmp_path / "mute.py", "if asked: time.sleep(20)")
    limits = {"move_ms": 30, "bank_ms": 0}
    config = write_quick_config(tmp_path, [{"path": "mute.py"}, "honest"], limits=limits, deals=5)
    games = run(config)
    query(config, "DELETE FROM games WHERE number = 5")
    query(config, "DELETE FROM faults WHERE game = 5")
    query(config, "UPDATE matches SET played = 4, places = substr(places, 1, 8) WHERE first_game = 1")
    assert run(config) == games
    assert "three timeouts" in referee("replay", config, 5).stdout
