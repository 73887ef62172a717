"""`replay --messages`, `--with` and `export --decisions`, against what bots really read and wrote."""

import json
import re
import shutil

import pytest

from referee.errors import BadInput
from tests.cli.running import command, json_lines
from tests.commands import ROOT, write_bot, write_config
from tests.library import run

pytestmark = pytest.mark.slow

# Each process keeps a diary of its own. "frail" fails in every way, also at hello and as the opener.
DIARIST = """
    name, folder = sys.argv[1], os.environ["DIARIES"]
    life = len([file for file in os.listdir(folder) if file.startswith(name)])
    diary = open(f"{folder}/{name}-{life:03}", "w", buffering=1)
"""
HABITS = """
    if kind == "game_start":
        rules = m["rules"]
    if kind == "challenge":
        reply["call"] = m["last"] or m["id"] % 5 == 0
    if kind == "play" and m["id"] % 3 == 0 and len(m["hand"]) > 1:
        reply |= {"cards": m["hand"][:2], "count": 1}
    if kind == "play" and m["id"] % 7 == 0 and m["rank"] != "K":
        reply["rank"] = "K"
    opens = kind == "play" and m["turns_left"] == rules["max_turns"] - 1
    fails = name == "frail" and (opens or m.get("id") == 17 or (kind == "hello" and life % 3 == 2))
    print(json.dumps([line, None if fails else reply]), file=diary)
    if fails and kind == "play" and life % 2:
        reply["cards"] = []
    elif fails:
        sys.exit(1)
"""
VARIANTS = {
    "standard": (3, {}, {}),
    "two seats": (2, {}, {"show_names": True}),
    "house rules": (4, {"honest_count": False, "notice": 0.5, "play_on": True, "decks": 2}, {}),
}


def timeless(line):
    return re.sub(r'"time_ms":\d+', '"time_ms":3000', line)


@pytest.fixture(scope="module", params=VARIANTS)
def diaries(request, tmp_path_factory):
    """The results, and by bot the lines that each of its processes read, with its replies."""
    folder = tmp_path_factory.mktemp("diaries")
    seats, rules, settings = VARIANTS[request.param]
    (folder / "kept").mkdir()
    write_bot(folder / "bot.py", HABITS, DIARIST)
    names = ["frail", "ann", "bob", "cy"][:seats]
    bots = [{"name": name, "command": ["./bot.py", name]} for name in names]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIARIES", str(folder / "kept"))
        # The second run adds matches that start in the middle of a table's deals.
        for deals in (1, 4) if seats == 2 else (3,):
            rules = rules | {"max_turns": 20}
            run(write_config(folder, bots, rules, sandbox="off", deals=deals, **settings))
    lives = {
        name: [
            [(timeless(line), reply) for line, reply in map(json.loads, file.read_text().splitlines())]
            for file in sorted(folder.glob(f"kept/{name}-*"))
        ]
        for name in names[:2]
    }
    return folder / "t.results", lives


def test_messages_are_the_lines_that_a_bot_read(diaries):
    results, lives = diaries
    games = json_lines("export", results)
    for name, processes in lives.items():
        alone, from_start = [], []
        for life in processes:
            hello, *lines = (line for line, _ in life)
            starts = [index for index, line in enumerate(lines) if '"game_start"' in line]
            for start, stop in zip(starts, [*starts[1:], None], strict=False):
                alone.append("".join([hello, *lines[start:stop]]))
                from_start.append("".join([hello, *lines[:stop]]))
        for flags, expected in (((), alone), (("--from-start",), from_start)):
            printed = [
                command("replay", results, g["game"], "--bot", name, "--messages", *flags) for g in games
            ]
            assert [done.stdout for done in printed if done.stdout != hello] == expected
            unstarted = [done.stderr for done in printed if done.stdout == hello]
            assert all("before it began" in text for text in unstarted)
            assert bool(unstarted) == (name == "frail")


def test_decisions_are_the_requests_and_replies(diaries):
    results, lives = diaries
    rows, games = json_lines("export", results, "--decisions"), json_lines("export", results)
    for name, processes in lives.items():
        own = json_lines("export", results, "--decisions", "--bot", name.upper())
        assert own == [row for row in rows if row["bot"] == name]
        logged = [(json.loads(line), reply) for life in processes for line, reply in life]
        assert [(row["request"], row["reply"]) for row in own] == [
            pair for pair in logged if "time_ms" in pair[0]
        ]
    for row in rows:
        game = games[row["game"] - 1]
        assert (row["bot"], row["place"]) == (game["bots"][row["seat"]], game["places"][row["seat"]])
        assert (row["reply"] is None) == (row["forfeit"] is not None)
        if "cards" in (row["reply"] or {}):
            assert game["turns"][row["turn"] - 1]["cards"] == row["reply"]["cards"]
    assert any(row["forfeit"] and row["turn"] == 1 for row in rows)


def test_the_story_shows_the_hand_at_each_decision(diaries):
    results, _ = diaries
    rows = json_lines("export", results, "--decisions", "--bot", "ann")
    for game in {row["game"] for row in rows}:
        story = command("replay", results, game, "--bot", "ann").stdout
        hands = [" ".join(row["request"]["hand"]) for row in rows if row["game"] == game]
        assert re.findall(r"ann (?:held|.*, holding) (.*)", story) == hands


def test_format_1_infers_where_processes_started(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1/standard/t.results", tmp_path / "old")
    done = command("export", tmp_path / "old", "--decisions")
    assert done.stderr.count("inferred") == 1
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    # The fixture's bots call by the id, and one gives up at id 25.
    calls = [row["reply"] for row in rows if "call" in (row["reply"] or {})]
    assert [reply["call"] for reply in calls] == [reply["id"] % 7 == 3 for reply in calls]
    assert {row["request"]["id"] for row in rows if row["forfeit"]} == {25}


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    """It calls everything from its second game on, and crashes in its third."""
    folder = tmp_path_factory.mktemp("learner")
    code = """
        if asked: log("thinking about", m["id"])
        if kind == "challenge": reply["call"] = games > 1
        if kind == "play": reply["cards"] = [card.lower() for card in reversed(reply["cards"])]
        if kind == "play" and games == 3: 1 / 0
    """
    write_bot(folder / "v1.py", code)
    bots = [{"path": "v1.py"}, "honest", "counter"]
    run(write_config(folder, bots, {"max_turns": 12}, {"move_ms": 200, "bank_ms": 0}, table_size=2, deals=3))
    games = json_lines("export", folder / "t.results", "--bot", "v1")
    assert len(games) == 12
    return folder, [game["game"] for game in games]


def test_with_marks_just_the_answers_that_differ(learner):
    folder, games = learner
    words = ("replay", folder / "t.results", games[1], "--bot", "v1", "--with", folder / "v1.py")
    same = command(*words, "--from-start").stdout
    assert "DIFFERENT" not in same
    assert "In the 1 game before it, 0 did." in same
    turns = re.findall(r"\(id (\d+)\) .*\n +\| thinking about (\d+)\n +(?:plays|calls)", same)
    assert f"0 of {len(turns)} answers differed." in same
    assert all(asked == logged for asked, logged in turns)
    forgetful = command(*words).stdout
    assert forgetful.count("passes  [DIFFERENT] in the stored game it calls") == same.count(" Call ") > 0


def test_with_repeats_a_crash_and_shows_a_fix_with_no_clock(learner):
    folder, games = learner
    words = ("replay", folder / "t.results", games[2], "--bot", "v1", "--from-start", "--with")
    crash = command(*words, folder / "v1.py").stdout
    assert "| ZeroDivisionError" in crash
    assert f"v1 forfeited game {games[2]} (crash)" in crash
    slow = write_bot(folder / "v2.py", "if kind == 'play' and games == 3: time.sleep(0.7)")
    assert "[DIFFERENT] in the stored game it forfeits (crash)" in command(*words, slow).stdout


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--messages",), "--bot NAME with one of"),
        (("--bot", "honset"), "Did you mean 'honest'"),
        (("--bot", "honest", "--from-start"), "Add --messages"),
        (("--bot", "honest", "--with", "nope.py"), "no such file"),
    ],
)
def test_replay_says_what_it_lacks(learner, flags, advice):
    with pytest.raises(BadInput, match=advice):
        command("replay", learner[0] / "t.results", 1, *flags)
