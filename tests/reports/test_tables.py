"""Check that every table in every format agrees with the exported games, and awkward names stay text."""

import collections
import csv
import io
import itertools
import json
import subprocess

import pytest
from wcwidth import wcswidth

from referee.analysis.standings import Standings
from referee.reports.formats import escape_markdown
from referee.reports.tables import render
from referee.results.reader import open_results
from tests.commands import REFEREE, referee, write_bot, write_config
from tests.reports.web_results import export, standings

NAMES = ["007", "=1+1", "a|b", "Zoë 龍", "<b>*x*</b>", "'); DROP TABLE bots;--"]
TABLES = ["standings", "head-to-head", "style", "faults", "entries", "grades"]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    code = """
        if kind == 'play' and m['id'] % 9 == 0: reply['count'] = 0
        if kind == 'play' and games == 4: log('\\x1b]0;title\\x07 \\x9b2J <script> ```'); sys.exit(1)
    """
    write_bot(folder / "b.py", code)
    samples = ["honest", "counter", "bluffer", "random", "planner"]
    bots = [{"path": "b.py", "name": NAMES[0]}]
    bots += [{"sample": sample, "name": name} for sample, name in zip(samples, NAMES[1:], strict=True)]
    config = write_config(folder, bots, {"max_turns": 45}, table_size=6, deals=8, name="1e3 <i>")
    referee("tournament", config)
    return config


def shown(config, table, style):
    with open_results(config) as results:
        return render(Standings(results), table, style)


def test_the_json_standings_have_the_promised_shape(config):
    document = json.loads(referee("standings", config, "--format", "json").stdout)
    assert (document["name"], document["games"]) == ("1e3 <i>", 48)
    rows = document["standings"]
    assert list(rows[0])[:9] == [
        "rank",
        "bot",
        "elo",
        "elo_low",
        "elo_high",
        "games",
        "wins",
        "fouls",
        "forfeits",
    ]
    assert list(rows[0]["forfeits"]) == ["timeout", "crash", "protocol", "illegal", "memory"]
    assert [row["rank"] for row in rows] == [1 + sum(o["elo"] > row["elo"] for o in rows) for row in rows]
    assert [row["elo"] for row in rows] == sorted((row["elo"] for row in rows), reverse=True)
    assert sum(row["elo"] for row in rows) / 6 == pytest.approx(1500, abs=0.1)
    assert 0 < document["max_turns_games"] == sum(game["max_turns_reached"] for game in export(config))


def test_the_figures_follow_from_the_exported_games(config):
    counts = collections.defaultdict(collections.Counter)
    for game in export(config):
        bots, places, hands, pile = game["bots"], game["places"], game["hands"], []
        for seat, bot in enumerate(bots):
            counts[bot]["wins"] += (places[seat] == 1) / places.count(1)
            for other, name in enumerate(bots):
                counts[bot][name] += (places[seat] < places[other]) + (places[seat] == places[other]) / 2
        for forfeit in game["forfeits"]:
            counts[bots[forfeit["seat"]]][forfeit["reason"]] += 1
        for turn in game["turns"]:
            own, hand = counts[bots[turn["player"]]], hands[turn["player"]]
            if turn["foul"]:
                own["fouls"] += 1
            elif not turn.get("stand_in"):
                lie = any(card[0] != turn["rank"] for card in turn["cards"])
                own.update(plays=1, lies=lie, caught=lie and turn["caller"] is not None)
                own["chosen_lies"] += lie and any(card[0] == turn["rank"] for card in hand)
            if turn["caller"] is not None:
                counts[bots[turn["caller"]]].update(calls=1, right_calls=turn["lie"])
            hand[:] = [card for card in hand if card not in turn["cards"]]
            pile += turn["cards"]
            if turn["taker"] is not None:
                hands[turn["taker"]] += pile
                pile = []
    assert counts["007"]["fouls"] > 0 < counts["007"]["crash"]
    for bot, row in standings(config).items():
        expected = counts[bot]
        assert row["wins"] == pytest.approx(expected["wins"], abs=1e-5)
        assert (row["fouls"], row["forfeits"]["crash"]) == (expected["fouls"], expected["crash"])
    for bot, row in standings(config, "style").items():
        fields = ("plays", "lies", "chosen_lies", "caught", "calls", "right_calls")
        assert [row[field] for field in fields] == [counts[bot][field] for field in fields]
        assert row["lie_rate"] == pytest.approx(row["lies"] / row["plays"], abs=1e-4)
    pairs = standings(config, "head-to-head")
    assert len(pairs) == 30
    assert all(
        (pair["ahead"], pair["games"]) == (counts[pair["bot"]][pair["opponent"]], 48) for pair in pairs
    )


@pytest.mark.parametrize("table", TABLES)
def test_names_stay_text_in_every_format(config, table):
    text = {style: shown(config, table, style) for style in ("table", "markdown", "csv", "json")}
    assert not any(char in output for output in text.values() for char in "\x1b\x07\x9b")

    grid = text["table"].split("\n\n")[1].splitlines()
    assert all(name in text["table"] for name in NAMES)
    # A last column of words is ragged, so there the status shows the alignment.
    aligned = grid[2:] if "Status" in grid[0] else grid
    assert len({wcswidth(line.partition("playing")[0]) for line in aligned}) == 1

    rows = text["markdown"].split("\n\n")[1].splitlines()
    assert len({row.replace("\\|", "").count("|") for row in rows}) == 1
    assert "&lt;b&gt;\\*x\\*&lt;/b&gt;" in text["markdown"]
    assert all(line.startswith("    ") for line in text["markdown"].splitlines() if "<" in line)

    in_csv = {row["bot"] for row in csv.DictReader(io.StringIO(text["csv"]))}
    assert in_csv == {"'=1+1" if name == "=1+1" else name for name in NAMES}
    assert {row["bot"] for row in json.loads(text["json"])[table.replace("-", "_")]} == set(NAMES)


def test_the_faults_table_explains_the_first_forfeit_of_each_kind(config):
    text = shown(config, "faults", "table")
    assert text.count("007 forfeited game 4 (crash)") == 1
    assert all(
        words in text for words in ('sent:      {"type":"play"', "came back:", "to fix:", "\\x1b]0;title")
    )


def test_tournament_names_the_neighbours_that_are_too_close_to_call(config):
    done = referee("tournament", config, "--format", "json")
    rows = json.loads(done.stdout)["standings"]
    close = [f"{a['bot']} and {b['bot']}" for a, b in itertools.pairwise(rows) if a["too_close_to_next"]]
    assert close
    assert f"Too close to call: {'; '.join(close)}." in done.stderr


def test_piped_output_is_utf_8_in_any_locale_and_a_closed_pipe_is_no_error(config):
    assert "Zoë 龍" in referee("standings", config, "--format=json", env={"PYTHONIOENCODING": "ascii"}).stdout
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*REFEREE, "export", config], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("text", "escaped"),
    [("my_bot: 2", "my_bot: 2"), ("_a_ __b__", r"\_a\_ \_\_b\_\_"), ("[a](http://b)", r"\[a\](http\://b)")],
)
def test_markdown_escapes_only_what_would_act(text, escaped):
    assert escape_markdown(text) == escaped
