"""Imported work lands in the entry of the person or the team who sent it."""

import shutil

import pytest

from referee.config.file import load_config
from referee.course.directory import enrol
from referee.course.downloads.importing import import_download
from tests.commands import ROOT
from tests.course.test_import import BOT, files_of, outcomes, run_import, zipped

TEAMS = """name,id,team
Ada Example,451,Team Rocket
Bo Sample,452,Team Rocket
Cy Specimen,453,Team_2
Di Token,454,Team_2
Ed Dummy,455,3
Flo Mock,456,
"""


def imported(folder, roster, files, **settings):
    (folder / "class.csv").write_text(roster)
    return outcomes(run_import(folder, files, roster="class.csv", **settings))


def entries_by_id(folder):
    directory = enrol(load_config(folder / "t.toml")).directory
    return {
        person.cells["id"]: entry
        for person in directory.listed()
        if (folder / "bots" / (entry := directory.entrant_of(person).entry)).exists()
    }


@pytest.mark.parametrize(
    "starts",
    [
        ["teamrocket_452_8_", "team_2_453_9_", "3_455_10_"],
        ["teamrocket_LATE_452_8_", "team_2_LATE_453_9_", "3_LATE_455_10_"],
        [f"{group}_assignsubmission_file/" for group in ("Team Rocket_456", "Team 2_13", "3_14")],
        [
            f"{member}_assignsubmission_file_/"
            for member in (
                "Team Rocket-Ada Example_1",
                "Team Rocket-Bo Sample_2",
                "Team 2-Di Token_3",
                "3-Ed Dummy_4",
            )
        ],
    ],
)
def test_a_group_s_work_is_the_team_s_entry(tmp_path, starts):
    files = {f"{start}main.sh": BOT for start in starts}
    names = ["3", "Team Rocket", "Team_2"]
    assert imported(tmp_path, TEAMS, files, teams="team") == dict.fromkeys(names, "new")
    assert [files_of(tmp_path / "bots" / name) for name in names] == [["main.sh"]] * 3
    assert list(entries_by_id(tmp_path).values()) == ["Team Rocket", "Team Rocket", "Team_2", "Team_2", "3"]
    assert imported(tmp_path, TEAMS, files, teams="team") == dict.fromkeys(names, "unchanged")


def test_a_team_has_one_entry_whichever_member_sends_and_a_moved_member_leaves_it_behind(tmp_path):
    imported(tmp_path, TEAMS, {"teamrocket_451_1_bot.sh": b"first"}, teams="team")
    files = {"samplebo_452_2_bot.sh": b"old", "exampleada_451_3_bot.sh": b"new", "dummyed_455_4_a.pdf": b""}
    assert imported(tmp_path, TEAMS, files, teams="team") == {"3": "no entry", "Team Rocket": "replaced"}
    moved = TEAMS.replace("451,Team Rocket", "451,Team_2")
    assert imported(tmp_path, moved, {"exampleada_451_5_bot.sh": b"moved"}, teams="team") == {"Team_2": "new"}
    assert (tmp_path / "bots/Team Rocket/bot.sh").read_text() == "new"
    alone = TEAMS.replace("451,Team Rocket", "451,")
    assert imported(tmp_path, alone, {"exampleada_451_6_bot.sh": b""}, teams="team") == {"exampleada": "new"}


def test_rows_that_share_an_entry_get_the_work_of_moodle_s_default_group(tmp_path):
    roster = "name,id,entry\nAda Example,1,Default group\nBo Sample,2,Default group\n"
    imported(tmp_path, roster, {"Default group_assignsubmission_file/main.sh": BOT})
    assert entries_by_id(tmp_path) == {"1": "Default group", "2": "Default group"}


def test_a_known_sender_lands_in_the_entry_that_they_have(tmp_path):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/Ada Example.sh").write_bytes(b"by hand")
    roster = "name,id\nAda Example,451\nBo Sample,452\n"
    assert imported(tmp_path, roster, {"newnameada_451_1_a.pdf": b""}) == {"Ada Example": "kept"}
    files = {"newnameada_451_2_bot.sh": BOT, "samplebo_452_3_bot.sh": BOT}
    assert imported(tmp_path, roster, files) == {"Ada Example": "replaced", "samplebo": "new"}
    assert (tmp_path / "bots/.replaced/1/Ada Example.sh").read_bytes() == b"by hand"
    assert imported(tmp_path, roster, {"Bo Sample/bot.sh": b"other site"}) == {"samplebo": "replaced"}


def test_a_sender_who_has_uploaded_to_the_server_keeps_that_entry(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/server-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "d.zip").write_bytes(zipped({"nunezjose_77_1_bot.sh": BOT, "leesam_1003_2_bot.sh": BOT}))
    lines = import_download(tmp_path / "d.zip", load_config(tmp_path / "club.toml"), print)
    assert [(line.name, line.outcome) for line in lines] == [("1003", "replaced"), ("José Núñez", "replaced")]


def test_a_new_surname_a_late_namesake_and_a_new_order_change_nothing(tmp_path):
    files = {"Sam Lee_1_assignsubmission_file/a.sh": BOT, "Ann Poe_2_assignsubmission_file/a.sh": BOT}
    imported(tmp_path, "name,id\nSam Lee,1001\nAnn Poe,1002\n", files)
    roster = "name,id\nAnn Poe,1004\nSam Lee,1003\nAnn Roe,1002\nSam Lee,1001\n"
    assert imported(tmp_path, roster, files) == {"Ann Poe": "unchanged", "Sam Lee": "unchanged"}
    assert entries_by_id(tmp_path) == {"1001": "Sam Lee", "1002": "Ann Poe"}


def test_a_namesake_who_is_not_on_the_roster_replaces_nobody_s_work(tmp_path):
    imported(tmp_path, "name\nSam Lee\n", {"leesam_451_1_bot.sh": BOT})
    assert imported(tmp_path, "name\nSam Lee\n", {"leesam_999_2_bot.sh": b""}) == {"leesam 999": "new"}


def test_the_roster_s_entry_cannot_lead_out_of_the_submissions_folder(tmp_path):
    assert imported(tmp_path, "name,entry\nAda,../out\n", {"Ada/bot.sh": BOT}) == {"Ada": "new"}


@pytest.mark.parametrize(
    ("roster", "senders", "owned"),
    [
        ("name,id\nAda Example,1005\n", ["Participant_1005"], {}),
        ("name,id\nSam Lee,1005\nSam Lee,1006\n", ["Sam Lee_1005", "Sam Lee_1006"], {}),
        ("Identifier,name,id\nParticipant 1005,Ada Example,7\n", ["Some Group_1005"], {}),
        (
            "Identifier,name,id\nParticipant 9,Ada Example,1005\nParticipant 1005,Bo Sample,7\n",
            ["Participant_1005"],
            {"7": "Participant 1005"},
        ),
        (
            "Identifier,name,id\nParticipant 6,Sam Lee,1\nParticipant 5,Sam Lee,2\n",
            ["Sam Lee_5", "Sam Lee_6"],
            {"1": "Sam Lee 6", "2": "Sam Lee 5"},
        ),
    ],
)
def test_moodle_s_number_matches_only_the_grading_worksheet(tmp_path, roster, senders, owned):
    imported(tmp_path, roster, {f"{sender}_assignsubmission_file/a.sh": BOT for sender in senders})
    assert entries_by_id(tmp_path) == owned
