"""Marks, and the file that gradebooks take."""

import csv
import io
import json
import re

import pytest

from referee.analysis.beats import deals_at_looks, judge_beats
from referee.results.reader import open_results
from tests.commands import export, printed, write_config
from tests.library import run
from tests.term import FLAKY, FOULER, SOUND, grades, moment, write_entry

QUICK = {"deals": 4, "sandbox": "off", "submissions": "bots", "rules": {"max_turns": 30}, "table_size": 2}
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Integration ID,Section,Quiz (81),Current Score
    Points Possible,,,,,,10.00,(read only)
"Quill, Zoë",451,001001,zquill,,Games 101,9.00,90.00
"Marsh, Bo",452,001002,bmarsh,,Games 101,,
"Student, Test",499,,4f1c2a9be0,,Games 101,,
"""
MOODLE = """"First name","Last name","ID number",Department,"Email address","Quiz (Real)"
Zoë,Quill,001001,,zoe@example.org,9.00
Bo,Marsh,-,,bo@example.org,-
"""


def with_marks(folder, marks, bots=(), **settings):
    config = write_config(folder, bots, **QUICK | settings)
    config.write_text(f"{config.read_text()}[marks]\n{marks}\n")
    return config


@pytest.mark.slow
def test_each_part_of_a_mark(tmp_path):
    for name, code in (("ann", SOUND), ("copy", SOUND), ("fouler", FOULER), ("flaky", FLAKY)):
        write_entry(tmp_path / "bots", name, code)
    hosts = [
        {"path": str(write_entry(tmp_path, name, code))}
        for name, code in (("weak", FOULER), ("equal", SOUND))
    ]
    config = with_marks(tmp_path, "working = 40\nbeats = { weak = 15, equal = 25 }\nrank = 20", hosts)
    run(config, jobs=2)
    found = grades(config)
    parts = {
        name: [row[f"mark_{part}"] for part in ("working", "beats", "rank")] for name, row in found.items()
    }
    assert parts["fouler"] == [40, 0, 0]
    assert parts["flaky"][::2] == [0, 0]
    assert sorted([parts["ann"], parts["copy"]]) in ([[40, 15, 10], [40, 15, 20]], [[40, 15, 20]] * 2)
    assert (found["fouler"]["mark"], found["weak"]["mark"]) == (40, None)

    with open_results(config) as results:
        tested = {bot.name: results.marking.beats.get(bot.digest) for bot in results.entrants}
    assert tested["ann"] == tested["copy"]
    hands = {}
    for game in export(tmp_path / "t.results/beats"):
        entrant = next(bot for bot in game["bots"] if "/" not in bot)
        if "weak/1" in game["bots"]:
            hands.setdefault((game["deal"], game["bots"].index(entrant)), set()).add(
                json.dumps(game["hands"])
            )
    assert {len(dealt) for dealt in hands.values()} == {1}

    # A classmate who comes later changes nobody's `beats`, and their games are not played again.
    played = len(export(tmp_path / "t.results/beats"))
    write_entry(tmp_path / "bots", "ann", SOUND)
    run(config)
    assert len(export(tmp_path / "t.results/beats")) == played

    # The host makes a bot to beat stronger, so it is played against again.
    write_entry(tmp_path, "weak", SOUND)
    run(config)
    assert grades(config)["ann"]["mark_beats"] == 0


def test_grades_have_no_mark_without_the_section(tmp_path):
    for name in ("ann", "bob"):
        write_entry(tmp_path / "bots", name)
    (tmp_path / "class.csv").write_text("name,mark\nann,7\nbob,8\n")
    run(config := write_config(tmp_path, [], roster="class.csv", **QUICK))
    assert [key for key in grades(config)["ann"] if "mark" in key] == ["mark"]
    assert grades(config)["ann"]["mark"] == "7"
    with_marks(tmp_path, "working = 5", roster="class.csv")
    assert (grades(config)["ann"]["mark"], grades(config)["ann"]["roster_mark"]) == (5, "7")


def gradebook(folder, roster, extra=""):
    write_entry(folder / "bots", "Zoë Quill")
    (folder / "class.csv").write_text(roster, encoding="utf-8")
    config = with_marks(
        folder, "working = 12.5", [{"path": str(write_entry(folder, "host"))}], roster="class.csv"
    )
    config.write_text(config.read_text() + extra)
    run(config)
    return list(csv.reader(io.StringIO(printed("standings", config, "--table", "marks", "--format", "csv"))))


def test_canvass_importer_takes_the_file(tmp_path):
    rounds = f'[[rounds]]\nname = "Week 3"\ndeadline = {moment(days=-1)}\n'
    header, *rows = gradebook(
        tmp_path, CANVAS, f'{rounds}[[rounds]]\nname = "Week 9"\ndeadline = {moment(days=1)}'
    )
    # It wants the name and the id first, then the SIS columns in their order, and then Section.
    assert header[:6] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Section"]
    # Every other column is an assignment, unless it is named like a total. A number in brackets is an id.
    assert header[6:] == ["Week 3", "Week 9"]
    assert not any(
        re.search(r"(Current|Final|Override) (Score|Points|Grade)|\(\d+\)", name) for name in header
    )
    assert rows == [
        ["Quill, Zoë", "451", "001001", "zquill", "", "Games 101", "12.5", ""],
        ["Marsh, Bo", "452", "001002", "bmarsh", "", "Games 101", "0", ""],
    ]


def test_moodles_importer_takes_the_file(tmp_path):
    header, *rows = gradebook(tmp_path, MOODLE)
    assert header == ["First name", "Last name", "ID number", "Email address", "mark"]
    # It finds people by an id or an email address, and stops at a mark that is not a number, empty or "-".
    assert [row[2:4] for row in rows] == [["001001", "zoe@example.org"], ["-", "bo@example.org"]]
    assert [row[4] for row in rows] == ["12.5", "0"]


@pytest.mark.parametrize("seats", [2, 4, 10])
def test_a_fair_share_never_beats_and_a_large_one_soon_does(seats):
    looks = deals_at_looks(seats)
    assert True not in [judge_beats(deals, deals, seats) for deals in looks]
    assert judge_beats(looks[-1], looks[-1], seats) is False
    assert judge_beats(looks[0] * seats * 0.9, looks[0], seats) is True
    assert judge_beats(looks[0] + 1, looks[0], seats) is None
