"""One file, so that one worker runs these in turn and owns Wine's server."""

import json
import os
import secrets
import signal
import zipfile

import pytest

from tests.commands import (
    export,
    printed,
    processes_mentioning,
    query,
    referee,
    stored_games,
    wait_until,
    write_bot,
    write_config,
)
from tests.registries import registry, write_files  # noqa: F401
from tests.serving import club_config, serving
from tests.unruly import UNRULY, UNTIDY, assert_only_it_forfeited, write_unruly_config

pytestmark = pytest.mark.slow

PATIENT = {"startup_ms": 120_000, "move_ms": 60_000}
QUICK = ("--startup-ms", 120_000, "--move-ms", 60_000, "--max-turns", 12)


def games(config):
    """What was dealt and played, without the timings and the logs."""
    timed = ("logs", "seconds", "time_ms", "slowest_ms", "played_at")
    return [{key: value for key, value in game.items() if key not in timed} for game in export(config)]


def digests(config):
    return dict(query(config, "SELECT name, digest FROM bots"))


def test_an_author_makes_checks_plays_and_improves_a_bot(wine):
    assert wine.referee("--version").stdout.startswith("referee 1.")
    wine.referee("new", "bots\\mon bot")
    checked = wine.referee("check", "bots\\mon bot", *QUICK[:4])
    assert "FAIL" not in checked.stdout
    assert checked.stderr.count("no sandbox") == 1
    assert "Warning" not in checked.stderr
    small = (*QUICK, "--seats", 2, "--jobs", 1)
    wine.referee("match", "bots\\mon bot", "sample:honest", *small, "--deals", 1, "--results", "quick")
    assert "mon bot" in wine.referee("replay", "quick", 1).stdout
    compared = wine.referee("compare", "bots/mon bot", "sample:honest", *small, "--max-games", 4)
    assert "mon bot" in compared.stdout
    assert "mon bot" in wine.referee("review", "bots/mon bot", *small, "--max-games", 4).stdout
    assert "Your hand" in wine.referee("play", "sample:honest", *QUICK, "--seats", 2, typed="quit\n").stdout


def test_both_systems_play_the_same_games_and_read_each_others_results(wine):
    with zipfile.ZipFile(wine.folder / "odd.zip", "w") as archive:
        archive.write(write_bot(wine.folder / "plain.py"), "src/main.py")
        for name in ("aux.txt", "why?/notes.", "Zoë.txt"):
            archive.writestr(name, "text")
    bots = ("honest", "counter", "bluffer", {"path": "odd.zip"})
    there, here = (
        write_config(wine.folder, bots, {"max_turns": 40}, PATIENT, file)
        for file in ("there.toml", "here.toml")
    )
    assert "Warning: bots run with no sandbox" in wine.referee("tournament", there.name, "--jobs", 1).stderr
    referee("tournament", here, "--jobs", 1)
    assert digests(there) == digests(here)
    assert len(games(here)) == 8
    assert games(there) == games(here)
    referee("verify", there)
    wine.referee("verify", here.name)
    assert wine.referee("export", here.name).stdout == printed("export", here)
    wine.referee("report", here.name, "--out", "site", "--private", "feedback")
    assert "counter" in (wine.folder / "site/index.html").read_text()
    printed("export", there, "--source", "odd", "--out", wine.folder / "from there")
    assert (wine.folder / "from there/why?/notes.").read_text() == "text"
    wine.referee("export", here.name, "--source", "odd", "--out", "from here")
    assert (wine.folder / "from here/why\uf03f/notes\uf02e").read_text() == "text"
    assert os.listdir(wine.temporary) == []


@pytest.mark.parametrize("name", UNRULY)
def test_an_unruly_bot_forfeits_and_no_child_is_left(wine, name):
    mark = secrets.token_hex(8)
    config = write_unruly_config(wine.folder, name, mark)
    wine.referee("tournament", config.name, "--jobs", 1)
    assert_only_it_forfeited(config, name, mark)


def test_a_killed_tournament_leaves_no_process_and_resumes_as_one_stopped_by_ctrl_c_does(wine):
    mark, hold = secrets.token_hex(8), wine.folder / "hold"
    waits = f"while asked and games > 4 and os.path.exists({f'Z:{hold}'!r}): time.sleep(0.05)"
    # Games are stored when the one after them has taken a while.
    slow = "if kind == 'game_start': time.sleep(0.3)"
    write_bot(wine.folder / "held.py", "\n".join([slow, waits, UNTIDY.format(mark=mark)]))
    bots = ("honest", {"path": "held.py"})
    config = write_config(wine.folder, bots, {"max_turns": 6}, PATIENT, "long.toml", table_size=2, deals=5)
    hold.touch()
    for number, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        before = stored_games(config)
        with wine.start(
            wine.scripts / "python.exe", "-m", "referee", "tournament", config.name, "--jobs", 1
        ) as run:
            try:
                wait_until(lambda: processes_mentioning(mark))
                if not before:
                    wait_until(lambda: stored_games(config))
                    assert "already running" in wine.referee("tournament", config.name, code=1).stderr
                run.send_signal(number)
                run.communicate(timeout=200)
            finally:
                run.kill()
        assert run.returncode == code
        wait_until(lambda: not processes_mentioning(mark) and not os.listdir(wine.temporary))
        assert 0 < stored_games(config) < 10
    hold.unlink()
    wine.referee("tournament", config.name, "--jobs", 1)
    assert stored_games(config) == 10
    printed("verify", config)


def test_a_class_is_imported_under_names_that_windows_can_store(wine):
    wine.referee("init", "class")
    with zipfile.ZipFile(wine.folder / "moodle.zip", "w") as archive:
        for number, person in enumerate(("Con", "Zoë Smith Jr.")):
            archive.write(
                write_bot(wine.folder / "plain.py"), f"{person}_10{number}_assignsubmission_file/b.py"
            )
    said = wine.referee("import", "moodle.zip", "class\\tournament.toml").stdout
    assert "Zoë Smith Jr." in said
    assert {"\uf043on", "Zoë Smith Jr\uf02e"} <= {path.name for path in wine.folder.glob("class/*/*")}
    assert wine.referee("import", "moodle.zip", "class\\tournament.toml").stdout.count("unchanged") >= 1


def test_bots_in_python_and_javascript_get_their_packages(wine, registry):  # noqa: F811
    registry.add_wheel("alpha", "1.0")
    registry.add_npm("beta", "1.0.0")
    write_bot(wine.folder / "py/main.py", setup="import alpha")
    write_files(wine.folder / "py", {"requirements.txt": "alpha\r\n"})
    printed("new", wine.folder / "js", "--lang", "javascript")
    main = next((wine.folder / "js").glob("main.*"))
    main.write_text(main.read_text() + '\nimport("beta");\n')
    manifest = wine.folder / "js/package.json"
    before = json.loads(manifest.read_text()) if manifest.exists() else {}
    manifest.write_text(json.dumps(before | {"dependencies": {"beta": ">=1.0.0 <2"}}))
    config = write_config(
        wine.folder,
        [{"path": "py"}, {"path": "js"}],
        {"max_turns": 6},
        PATIENT,
        "p.toml",
        table_size=2,
        deals=1,
    )
    settings = {name: f"Z:{os.environ[name]}" for name in ("PIP_CONFIG_FILE", "npm_config_userconfig")}
    said = wine.referee("tournament", config.name, "--jobs", 1, env=settings).stderr
    assert said.count("Installed 1 package") == 2, said
    assert "forfeit" not in said


def test_a_bot_is_submitted_to_a_server_on_linux(wine, tmp_path):
    write_bot(wine.folder / "sent/src/main.py")
    with serving(club_config(tmp_path)) as server:
        token = server.invite("Zoë")["Zoë"]
        sent = wine.referee("submit", "sent", server.address, env={"REFEREE_TOKEN": token})
    assert "playing as Zoë" in sent.stdout


def test_the_python_api_and_the_environments_run(wine):
    (wine.folder / "script.py").write_text(
        "import referee, referee.env\n"
        "def mine(m):\n"
        "    return {'cards': m['hand'][:1]} if m['type'] == 'play' else {'call': False}\n"
        "games = referee.simulate([mine, 'sample:honest'], games=2, max_turns=10, startup_ms=120_000)\n"
        "env = referee.env.gym_env(['sample:honest'], max_turns=10, startup_ms=120_000)\n"
        "observation, _ = env.reset(seed=1)\n"
        "env.step(observation['action_mask'].argmax())\n"
        "env.close()\n"
        "print(len(games))\n"
    )
    assert wine.python("script.py").stdout == "2\n"


def test_what_needs_linux_or_a_missing_toolchain_says_so(wine):
    config = write_config(wine.folder, file="strict.toml", sandbox="required")
    assert "sandbox is required" in wine.referee("tournament", config.name, code=1).stderr
    assert "server needs Linux" in wine.referee("serve", config.name, code=1).stderr
    clustered = wine.referee("tournament", config.name, "--cluster", "127.0.0.1:1", code=1)
    assert "cluster needs Linux" in clustered.stderr
    (wine.folder / "bot.go").write_text("package main\nfunc main() {}\n")
    assert "winget install GoLang.Go" in wine.referee("check", "bot.go", code=1).stdout
