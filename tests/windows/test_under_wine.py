"""One file, so that one worker runs these in turn and owns Wine's server."""

import contextlib
import os
import secrets
import signal
import stat
import zipfile
from pathlib import Path

import pytest

from tests.commands import (
    export,
    printed,
    processes_mentioning,
    query,
    referee,
    standings,
    stored_games,
    wait_until,
    write_bot,
    write_config,
)
from tests.provider import KEY, mock_provider, model, model_config
from tests.registries import registry, write_files  # noqa: F401
from tests.serving import club_config, serving
from tests.term import marks, moment
from tests.unruly import UNRULY, UNTIDY, assert_only_it_forfeited, write_unruly_config
from tests.windows.wine import on_z

pytestmark = pytest.mark.slow

PATIENT = {"startup_ms": 120_000, "move_ms": 60_000}
QUICK = ("--startup-ms", 120_000, "--move-ms", 60_000, "--max-turns", 6, "--seats", 2)
# Windows can store none of these but the last, and cannot tell the two before it apart.
ODD_NAMES = ("aux.txt", "why?/notes.", "Data/a.txt", "data/a.txt", "Zoë.txt")


def games(config):
    """What was dealt and played, without the timings and the logs."""
    timed = ("logs", "seconds", "time_ms", "slowest_ms", "played_at")
    return [{key: value for key, value in game.items() if key not in timed} for game in export(config)]


def digests(config):
    return dict(query(config, "SELECT name, digest FROM bots"))


def write_duel(wine, file, bots, **settings):
    settings = {"table_size": 2, "deals": 1} | settings
    return write_config(wine.folder, bots, {"max_turns": 6}, PATIENT, file, **settings)


def write_odd_zip(wine):
    with zipfile.ZipFile(wine.folder / "odd.zip", "w") as archive:
        archive.write(write_bot(wine.folder / "plain.py"), "src/main.py")
        for name in ODD_NAMES:
            archive.writestr(name, name)
        link = zipfile.ZipInfo("a.link")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "aux.txt")


def odd_files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix not in (".py", ".link"))
    return {file.read_text(): str(file.relative_to(folder)) for file in files}


def test_an_author_makes_checks_and_plays_a_bot(wine):
    assert wine.referee("--version").stdout.startswith("referee 1.")
    assert 'referee check "bots\\mon bot"' in wine.referee("new", "bots\\mon bot").stdout
    checked = wine.referee("check", "bots\\mon bot", *QUICK)
    assert "mon bot passed every check" in checked.stdout
    assert checked.stderr.count("no sandbox") == 1
    assert "Warning" not in checked.stderr
    wine.referee("match", "bots\\mon bot", "sample:honest", *QUICK, "--deals", 1, "--results", "quick")
    assert "mon bot" in wine.referee("replay", "quick", 1).stdout
    rerun = wine.referee("replay", "quick", 1, "--bot", "mon bot", "--with", "bots\\mon bot").stdout
    assert "Game 1 ends" in rerun
    assert "Your hand" in wine.referee("play", "sample:honest", *QUICK, typed="quit\r\n").stdout


def test_an_author_improves_a_bot(wine):
    write_bot(wine.folder / "mine.py")
    small = (*QUICK, "--jobs", 1, "--max-games", 20)
    assert "after 20 games" in wine.referee("compare", "mine.py", "sample:honest", *small).stdout
    assert "mine won" in wine.referee("review", "mine.py", *small).stdout
    tuned = wine.referee("tune", "mine.py", "--param", "x=0:1", "--games", 200, *QUICK, "--jobs", 1)
    assert "Best in" in tuned.stdout


def test_both_systems_play_the_same_games_and_read_each_others_results(wine):
    write_odd_zip(wine)
    bots = ("honest", "counter", "bluffer", {"path": "odd.zip"})
    there, here = (
        write_config(wine.folder, bots, {"max_turns": 40}, PATIENT, file, deals=1)
        for file in ("there.toml", "here.toml")
    )
    assert "Warning: bots run with no sandbox" in wine.referee("tournament", there.name).stderr
    referee("tournament", here)
    assert digests(there) == digests(here)
    assert len(games(here)) == 4
    assert games(there) == games(here)
    referee("verify", there)
    wine.referee("verify", here.name)
    for command, *flags in (("export",), ("standings", "--format", "csv"), ("games",), ("audit",)):
        assert wine.referee(command, here.name, *flags).stdout == printed(command, here, *flags)

    wine.referee("report", here.name, "--out", "site there", "--private", "feedback")
    printed("report", here, "--out", wine.folder / "site here")
    sites = [wine.folder / f"site {side}" for side in ("there", "here")]
    pages = [{file.relative_to(site): file.read_bytes() for file in site.rglob("*.html")} for site in sites]
    assert pages[0] == pages[1]
    assert b"counter" in pages[0][Path("index.html")]

    printed("export", there, "--source", "odd", "--out", wine.folder / "from there")
    assert odd_files_in(wine.folder / "from there") == {name: name for name in ODD_NAMES}
    wine.referee("export", here.name, "--source", "odd", "--out", "from here")
    safe = ("\uf061ux.txt", "why\uf03f/notes\uf02e", "\uf044ata/a.txt", "data/a.txt", "Zoë.txt")
    assert odd_files_in(wine.folder / "from here") == dict(zip(ODD_NAMES, safe, strict=True))
    assert (wine.folder / "from here/a.link").read_text() == "aux.txt"
    assert os.listdir(wine.temporary) == []


@pytest.mark.parametrize("name", UNRULY)
def test_an_unruly_bot_forfeits_and_no_child_is_left(wine, name):
    mark = secrets.token_hex(8)
    config = write_unruly_config(wine.folder, name, mark)
    wine.referee("tournament", config.name, "--jobs", 1)
    assert_only_it_forfeited(config, name, mark)


def test_a_killed_tournament_leaves_no_process_and_resumes_as_one_stopped_by_ctrl_c_does(wine):
    mark, hold, held = secrets.token_hex(8), wine.folder / "hold", wine.folder / "held"
    waits = f"while asked and games > 2 and os.path.exists({on_z(hold)!r}):"
    waits += f" open({on_z(held)!r}, 'w').close(); time.sleep(0.05)"
    # Games are stored when the one after them has taken a while.
    slow = "if kind == 'game_start': time.sleep(0.3)"
    write_bot(wine.folder / "held.py", "\n".join([slow, waits, UNTIDY.format(mark=mark)]))
    config = write_duel(wine, f"{mark}.toml", ("honest", {"path": "held.py"}), deals=6)
    hold.touch()
    for number in (signal.SIGKILL, signal.SIGINT):
        held.unlink(missing_ok=True)
        with wine.start(wine.scripts / "referee.exe", "tournament", config.name, "--jobs", 1) as run:
            try:
                wait_until(lambda: run.poll() or (held.exists() and stored_games(config)), 200)
                if number == signal.SIGKILL:
                    assert "already running" in wine.referee("tournament", config.name, code=1).stderr
                    # The worker is killed too, so only the job object can end the bot's child.
                    pids = processes_mentioning(config.name)
                else:
                    # A terminal sends Ctrl-C to referee.exe and to both Pythons behind it.
                    pids = processes_mentioning(f"tournament\0{config.name}")
                for pid in reversed(pids):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
                said = run.communicate(timeout=200)[1]
            finally:
                run.kill()
        wait_until(lambda: not processes_mentioning(mark) and not os.listdir(wine.temporary))
        assert 0 < stored_games(config) < 12
    assert (run.returncode, b"referee: stopped." in said) == (130, True), said
    hold.unlink()
    wine.referee("tournament", config.name, "--jobs", 1)
    assert stored_games(config) == 12
    printed("verify", config)


def test_a_class_is_imported_under_names_that_windows_can_store_and_a_round_is_marked(wine):
    wine.referee("init", "class")
    config = wine.folder / "class/tournament.toml"
    assert (wine.folder / "class/bots/my_bot/strategy.py").exists()
    (wine.folder / "class/class.csv").write_bytes("name\r\nCon\r\nZoë Smith Jr.\r\n".encode("cp1252"))
    settings = {"submissions": "work", "roster": "class.csv", "table_size": 2, "deals": 1}
    write_config(config.parent, (), {"max_turns": 6}, PATIENT, config.name, **settings)
    term = f'[marks]\nworking = 40\nrank = 60\n[[rounds]]\nname = "Week 1"\ndeadline = {moment(days=-1)}\n'
    config.write_text(config.read_text() + term, newline="\r\n")
    with zipfile.ZipFile(wine.folder / "moodle.zip", "w") as archive:
        for number, person in enumerate(("Con", "Zoë Smith Jr.")):
            bot = write_bot(wine.folder / "plain.py", setup=f"# {number}")
            archive.write(bot, f"{person}_10{number}_assignsubmission_file/aux (1).py")
    assert "Zoë Smith Jr." in wine.referee("import", "moodle.zip", "class\\tournament.toml").stdout
    stored = {str(path.relative_to(config.parent)) for path in config.parent.glob("work/*/*")}
    assert stored == {"work/\uf043on/\uf061ux.py", "work/Zoë Smith Jr\uf02e/\uf061ux.py"}
    wine.referee("tournament", "class\\tournament.toml", "--jobs", 1)
    given = {name: float(row["Week 1"]) for name, row in marks(config).items()}
    assert set(given) == {"Con", "Zoë Smith Jr."}
    assert min(given.values()) >= 40


def test_bots_in_python_and_javascript_get_their_packages(wine, registry):  # noqa: F811
    registry.add_wheel("alpha", "1.0")
    registry.add_npm("beta", "1.0.0")
    # A package that was zipped from inside, for which Linux makes a link.
    write_bot(wine.folder / "py/main.py", setup="import alpha\nfrom . import TOP\nfrom .part import PART")
    files = {"requirements.txt": "alpha\r\n", "__init__.py": "TOP = 1", "part.py": "PART = 2"}
    write_files(wine.folder / "py", files)
    printed("new", wine.folder / "js", "--lang", "javascript")
    main = wine.folder / "js/main.js"
    main.write_text(main.read_text() + '\nrequire("beta");\n')
    write_files(wine.folder / "js", {"package.json": {"dependencies": {"beta": ">=1.0.0 <2"}}})
    config = write_duel(wine, "p.toml", [{"path": "py"}, {"path": "js"}], packages="any")
    settings = {name: on_z(os.environ[name]) for name in ("PIP_CONFIG_FILE", "npm_config_userconfig")}
    said = wine.referee("tournament", config.name, "--jobs", 1, env=settings).stderr
    assert said.count("Installed 1 package") == 2, said
    assert [any(row["forfeits"].values()) for row in standings(config).values()] == [False, False]


def test_a_model_plays_and_a_run_starts_afresh(wine):
    with mock_provider() as mock:
        bots, provider = [model("candid"), "honest"], {"key_env": "MOCK_KEY"}
        config = model_config(wine.folder, mock.url, bots, provider, file="m.toml", limits=PATIENT)
        for flags in ((), ("--fresh",)):
            wine.referee("tournament", config.name, "--yes", *flags, env={"MOCK_KEY": KEY})
    assert mock.keys == {f"Bearer {KEY}"}
    assert stored_games(config) == 2
    assert not any(standings(config)["candid"]["forfeits"].values())
    assert (wine.folder / "m.results/old-1/results.sqlite").exists()


def test_a_bot_is_submitted_to_a_server_on_linux(wine, tmp_path):
    write_bot(wine.folder / "sent/src/main.py")
    (wine.folder / "sent/\uf061ux.txt").touch()
    with serving(club_config(tmp_path)) as server:
        token = server.invite("Zoë")["Zoë"]
        sent = wine.referee("submit", "sent", server.address, env={"REFEREE_TOKEN": token})
    assert "playing as Zoë" in sent.stdout
    assert list(tmp_path.glob("*/Zoë/aux.txt"))


def test_the_python_api_and_the_environments_run(wine):
    config = write_duel(wine, "api.toml", ("honest", "counter"))
    (wine.folder / "script.py").write_text(
        "import referee, referee.env\n"
        "def mine(m):\n"
        "    return {'cards': m['hand'][:1]} if m['type'] == 'play' else {'call': False}\n"
        "table = {'max_turns': 10, 'startup_ms': 120_000, 'move_ms': 60_000}\n"
        "games = referee.simulate([mine, 'sample:honest'], games=2, **table)\n"
        "env = referee.env.gym_env(['sample:honest'], **table)\n"
        "observation, _ = env.reset(seed=1)\n"
        "env.step(observation['action_mask'].argmax())\n"
        "env.close()\n"
        "referee.env.export_bot(lambda seen: seen['action_mask'].argmax(), 'policy')\n"
        "referee.run_tournament('api.toml', jobs=1)\n"
        "print(len(games))\n"
    )
    done = wine.python("script.py")
    assert (int(done.stdout), stored_games(config)) == (2, 2)
    assert done.stderr.count("like any other program") == 1
    assert (wine.folder / "policy/bot.toml").read_bytes() == b'main = "main.py"\n'


def test_what_needs_linux_or_a_missing_toolchain_says_so(wine):
    config = write_config(wine.folder, file="strict.toml", sandbox="required")
    assert "sandbox is required" in wine.referee("tournament", config.name, code=1).stderr
    assert "server needs Linux" in wine.referee("serve", config.name, code=1).stderr
    clustered = wine.referee("tournament", config.name, "--cluster", "127.0.0.1:1", code=1)
    assert "cluster needs Linux" in clustered.stderr
    (wine.folder / "bot.go").write_text("package main\nfunc main() {}\n")
    assert "winget install GoLang.Go" in wine.referee("check", "bot.go", code=1).stdout


def test_open_files_long_paths_stand_ins_and_batch_files(wine):
    assert wine.python(on_z(Path(__file__).with_name("inside.py"))).stdout == "all passed\r\n"
