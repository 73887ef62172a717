"""Check the commands of a bot's author: new, match, games, replay, compare and submit."""

import json
import re
import shlex
import shutil
import zipfile

import pytest

from tests.cli.running import command, json_lines
from tests.commands import ROOT, SEED, export, referee, standings, write_bot, write_config, write_quick_config

pytestmark = pytest.mark.slow

CARD = r"\b[A2-9TJQK][CDHS]\b"


def test_new_and_init_never_overwrite(tmp_path):
    referee("init", tmp_path)
    mine = tmp_path / "bots/my_bot/strategy.py"
    mine.write_text("my work")
    for words in (
        ("init", tmp_path),
        ("new", mine.parent, "--lang", "python"),
        ("new", mine),
        ("init", mine),
    ):
        assert "nothing was written" in referee(*words, code=2).stderr
    assert mine.read_text() == "my work"


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    folder = tmp_path_factory.mktemp("match")
    code = """
        if kind == 'game_start': log('I hold', *m['hand'])
        if kind == 'play' and games == 3: log('\\x1b[31mouch'); sys.exit(1)
    """
    write_bot(folder / "my bot.py", code)
    done = referee("match", "my bot.py", "sample:honest", "--deals", 3, "--seed", SEED, cwd=folder)
    return folder / "match-1.results", done


def test_match_fills_the_seats_keeps_its_results_and_says_how_to_replay(match):
    results, done = match
    assert set(standings(results)) == {"my bot", "honest", "counter", "bluffer"}
    assert "\x1b" not in done.stderr
    assert done.stderr.count("forfeited game") == 1
    assert "referee replay match-1.results 1" in done.stderr
    assert "referee games match-1.results --lost --bot='my bot'" in done.stderr


def test_match_prints_the_command_that_repeats_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ("--deals", 1, "--seats", 2, "--hidden-cards", "--max-turns", 9, "--jobs", 1)
    again = re.search("again: +referee (.*)", command("match", "sample:random", *flags).stderr)[1]
    command(*shlex.split(again))
    assert json_lines("export", "match-1.results") == json_lines("export", "match-2.results")


def test_games_are_listed_by_bot_by_loss_and_by_forfeit(match):
    results, _ = match
    games = export(results)

    def listed(*flags):
        return [
            int(n) for n in re.findall(r"^ +(\d+) ", referee("games", results, *flags).stdout, re.MULTILINE)
        ]

    assert listed("--bot", "honest", "--limit", 5) == [1, 2, 3, 4, 5]
    lost = [game["game"] for game in games if game["places"][game["bots"].index("counter")] > 1]
    assert listed("--bot", "Counter", "--lost") == lost
    assert listed("--forfeits") == [game["game"] for game in games if game["forfeits"]] == [3, 6, 9, 12]
    assert listed("--forfeits", "--bot", "honest") == []
    assert "Did you mean 'honest'" in referee("games", results, "--bot", "honset", code=2).stderr


def test_replay_tells_every_turn_and_marks_the_lies(match):
    results, _ = match
    game = export(results)[2]
    story = referee("replay", results, 3).stdout
    claims = re.findall(r"claims .* with (.*)", story)
    assert [(re.findall(CARD, line), "[LIE]" in line) for line in claims] == [
        (turn["cards"], turn["lie"]) for turn in game["turns"]
    ]
    assert "my bot forfeited game 3 (crash)" in story
    assert "\\x1b[31mouch" in story
    assert "no game 99" in referee("replay", results, 99, code=2).stderr
    assert "no seat 4" in referee("replay", results, 1, "--seat", 4, code=2).stderr


def test_replay_of_one_seat_shows_only_what_it_knew_and_its_log(match):
    results, _ = match
    game = export(results)[0]
    seat = game["bots"].index("my bot")
    story = referee("replay", results, 1, "--seat", seat).stdout
    assert "| I hold " + " ".join(game["hands"][seat]) in story
    before, *turns = re.split(r"^ +\d+\. ", story.split("\nPlaces:")[0], flags=re.MULTILINE)
    assert re.findall(CARD, before) == game["hands"][seat]
    assert story == referee("replay", results, 1, "--bot", "My Bot").stdout
    for text, turn in zip(turns, game["turns"], strict=True):
        # test_debugging.py checks these against the hands that the bot was sent.
        text = re.sub(r"my bot .*, holding .*", "", text)
        if turn["player"] != seat and turn["taker"] != seat:
            assert re.findall(CARD, text) == (turn["cards"] if turn["caller"] is not None else [])
            assert "LIE" not in text


def test_wire_shows_every_line_and_two_bots_of_one_name_are_told_apart(tmp_path):
    write_bot(tmp_path / "b.py", setup="write(b'banner\\n')")
    done = referee("match", "b.py", "python3 b.py", "--seats", 2, "--max-turns", 2, "--wire", cwd=tmp_path)
    own = [line.removeprefix("b-2 ") for line in done.stderr.splitlines() if line.startswith("b-2 ")]
    assert own[:3] == ['> {"type":"hello","id":0,"protocol":1}', "< banner", '< {"id": 0}']
    assert "".join(line[0] for line in own) == "><<>><><>" * 2


def compare(folder, *words):
    return json.loads(referee("compare", *words, "--seed", SEED, "--format", "json", cwd=folder).stdout)


def test_compare_pairs_deals_and_seats_whoever_is_compared(tmp_path):
    answer = compare(tmp_path, "sample:counter", "sample:random", "--seats", 3, "--max-turns", 40)
    assert answer["verdict"] == "better"
    assert 0 < answer["elo_low"] < answer["elo_gap"] < answer["elo_high"]
    games = export(tmp_path / "compare-1.results")
    assert len(games) == answer["games"]

    def seen_by(name, games):
        return [
            (game["deal"], game["hands"], ["" if bot == name else bot for bot in game["bots"]])
            for game in games
            if name in game["bots"]
        ]

    assert seen_by("counter (new)", games) == seen_by("random (old)", games)
    assert (
        compare(tmp_path, "sample:random", "sample:honest", "--seats", 3, "--max-turns", 40)["verdict"]
        == "worse"
    )
    assert seen_by("honest (old)", export(tmp_path / "compare-2.results")) == seen_by("counter (new)", games)
    referee("verify", tmp_path / "compare-1.results")


def test_compare_finds_no_difference_between_twins_or_says_that_it_cannot_tell(tmp_path):
    twins = ("compare", "sample:honest", "sample:honest", "--against", "sample:honest", "--seats", 2)
    done = referee(*twins, "--margin", 30, "--hidden-cards", cwd=tmp_path)
    assert done.stdout.startswith("No difference above 30 Elo")
    assert "referee replay compare-1.results" in done.stderr
    assert referee(*twins, "--max-games", 20, cwd=tmp_path).stdout.startswith("Undecided")


def test_submit_checks_copies_and_guards_names(tmp_path):
    config = write_quick_config(
        tmp_path / "contest", ["honest", "counter"], submissions="bots", table_size=3, deals=1
    )
    bots = tmp_path / "contest/bots"
    bot = write_bot(tmp_path / "ann.py", "1 / 0")
    assert "not submitted" in referee("submit", bot, config, code=1).stderr
    assert list(bots.iterdir()) == []
    first = write_bot(bot).read_text()
    referee("submit", bot, config)
    assert (bots / "ann.py").read_text() == first
    referee("tournament", config)

    with zipfile.ZipFile(tmp_path / "Ann.zip", "w") as archive:
        archive.writestr("v2/main.py", first + "# better")
        archive.writestr("v2/bot.toml", 'name = "honest"')
        archive.writestr("__MACOSX/v2/._main.py", "")
    assert "--replace" in referee("submit", tmp_path / "Ann.zip", config, code=2).stderr
    assert (
        "belongs to an entry"
        in referee("submit", bot, config, "--name", "Honest", "--replace", code=2).stderr
    )
    assert "--name" in referee("submit", bot, config, "--name", "../x", code=2).stderr
    referee("submit", tmp_path / "Ann.zip", config, "--replace")
    assert (bots / ".replaced/1/ann.py").read_text() == first

    referee("submit", "python3 ann.py --bold", config, "--name", "bob", cwd=tmp_path)
    shutil.move(tmp_path / "Ann.zip", bots / "cy.zip")
    (bots / "README.md").touch()
    done = referee("tournament", config)
    assert "ann (rev 2)" in done.stdout
    assert re.findall("Skipped .*/(.*):", done.stderr) == ["README.md"]
    assert set(standings(config)) == {"ann", "bob", "cy", "honest", "counter"}


def test_submit_needs_a_submissions_folder(tmp_path):
    bot = ROOT / "sample_bots" / "honest"
    assert 'submissions = "bots"' in referee("submit", bot, write_config(tmp_path), code=2).stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("check", "honest"), "sample:honest"),
        (("check", "sample:honset"), "Did you mean"),
        (("check", "nope.py"), "no such file"),
        (("check", "python3 'b.py"), "quotes"),
        (("check", ""), "empty"),
        (("match", "sample:honest", "--seats", "11"), "from 2 to 10"),
        (("match", "sample:honest", "--seats", "2", "--decks", "3"), "two decks"),
        (("tournament", "t.toml", "--jobs", "0"), "from 1 to"),
        (("tournament", "."), "not a file"),
        (("standings", "t.toml", "--format", "xml"), "markdown"),
        (("tournamnet",), "tournament"),
    ],
)
def test_bad_arguments_exit_2_with_advice(tmp_path, words, advice):
    assert advice in referee(*words, cwd=tmp_path, code=2).stderr
    assert list(tmp_path.iterdir()) == []
