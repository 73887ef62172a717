"""A class's download becomes one entry a person."""

import io
import json
import os
import tarfile
import zipfile
from datetime import datetime

import pytest

from referee.config.file import load_config
from referee.course.downloads.importing import import_download
from referee.course.downloads.records import read_imported
from referee.errors import BadInput
from referee.lab.submit import hand_in
from tests.commands import PROGRAMS, referee, standings, write_config

BOT = (PROGRAMS / "tiny.sh").read_bytes()
SENT = (2024, 3, 9, 14, 30, 0)
LONG_NAME = "Maria da Conceição " + "Albuquerque " * 6 + "Testeira"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name, SENT), data)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


TWO_FILES = {"main.sh": b". ./helper.sh\n", "helper.sh": BOT}
WRAPPED = {f"hw/{name}": data for name, data in TWO_FILES.items()}
# A person, what they sent, and the files of their entry or the words of the reason that there is none.
HABITS = [
    ("Ada Example", {"bot.sh": BOT}, ["bot.sh"]),
    ("Two Files", TWO_FILES, ["helper.sh", "main.sh"]),
    ("Zip Per", {"hw.zip": zipped(WRAPPED | {"__MACOSX/hw/._main.sh": b"x"})}, ["helper.sh", "main.sh"]),
    ("Tar Ball", {"hw.tar.gz": tarred(WRAPPED)}, ["helper.sh", "main.sh"]),
    ("Zip Twice", {"a.zip": zipped({"a/b.zip": zipped(WRAPPED)})}, ["helper.sh", "main.sh"]),
    ("With Report", {"hw.zip": zipped(WRAPPED), "r.pdf": b"%PDF"}, ["helper.sh", "main.sh", "r.pdf"]),
    ("Saved Model", {"bot.sh": BOT, "model.zip": zipped({"weights": b"1"})}, ["bot.sh", "model.zip"]),
    (
        "Late Fix",
        {"hw.zip": zipped(WRAPPED | {"hw/helper.sh": b"exit"}), "helper.sh": BOT},
        [*sorted(TWO_FILES)],
    ),
    ("Own Library", {"main.sh": b". lib/a.sh", "l.zip": zipped({"lib/a.sh": BOT})}, ["lib/a.sh", "main.sh"]),
    ("With Venv", {"a.zip": zipped({"bot.sh": BOT, "env/pyvenv.cfg": b"", "env/a.py": b""})}, ["bot.sh"]),
    ("李小龍", {"机器人.sh": BOT}, ["机器人.sh"]),
    ("Zoë O'Sample-Ünal", {"bot.sh": BOT}, ["bot.sh"]),
    (LONG_NAME, {"bot.sh": BOT}, ["bot.sh"]),
    ("Wei Sample", {"one.sh": BOT}, ["one.sh"]),
    ("wei sample", {"two.sh": BOT}, ["two.sh"]),
    ("Honest", {"bot.sh": BOT}, ["bot.sh"]),
    ("Only Report", {"report.pdf": b"%PDF"}, "sent no code, only report.pdf"),
    ("Rar User", {"hw.rar": b"Rar!\x1a\x07\0"}, "Hand in a zip"),
    ("Cut Short", {"hw.zip": zipped(WRAPPED)[:90]}, "hw.zip is not a readable archive"),
    ("Climbs Out", {"hw.zip": zipped({"../x.sh": BOT})}, "outside its folder"),
    *((f"Pupil {letter}", {"bot.sh": BOT}, ["bot.sh"]) for letter in "ABCDEFGHIJ"),
]
FORMATS = {
    "moodle": lambda person, n, k, file: f"{person}_{n}_assignsubmission_file_/{file}",
    "moodle 4": lambda person, n, k, file: f"{person}_{n}_assignsubmission_file/{file}",
    "moodle flat": lambda person, n, k, file: f"{person}_{n}_assignsubmission_file_{file}",
    "canvas": lambda person, n, k, file: f"{squeezed(person)}{'_LATE' * (n % 2)}_{n}_{n}{k}_{file}",
    "folders": lambda person, n, k, file: f"class/{person}/{file}",
}


def squeezed(person):
    return "".join(filter(str.isalnum, person.lower()))


def whole_class(form):
    return {
        FORMATS[form](person, 700 + n, k, file): data
        for n, (person, files, _) in enumerate(HABITS)
        for k, (file, data) in enumerate(files.items())
    }


def run_import(folder, files, unzipped=False, **settings):
    config = write_config(folder, ["honest"], submissions="bots", table_size=2, deals=1, **settings)
    download = folder / "download.zip"
    download.write_bytes(zipped(files))
    if unzipped:
        with zipfile.ZipFile(download) as archive:
            archive.extractall(download := folder / "download")
    lines = import_download(download, load_config(config, submissions_may_be_missing=True), print)
    return {line.name: line for line in lines}


def files_of(entry):
    return sorted(str(path.relative_to(entry)) for path in entry.rglob("*") if path.is_file())


def outcomes(lines):
    return {name: line.outcome for name, line in lines.items()}


@pytest.mark.parametrize(
    ("form", "unzipped"), [*((form, False) for form in FORMATS), ("canvas", True), ("folders", True)]
)
def test_each_of_thirty_people_has_their_files_or_a_reason(tmp_path, form, unzipped):
    lines = run_import(tmp_path, whole_class(form), unzipped)
    got = sorted(
        (line.record.person, line.record.problem or files_of(tmp_path / "bots" / name))
        for name, line in lines.items()
    )
    wanted = sorted((squeezed(person) if form == "canvas" else person, end) for person, _, end in HABITS)
    assert len(got) == len(wanted) == 30
    for (person, found), (expected_person, expected) in zip(got, wanted, strict=True):
        assert person == expected_person
        assert found == expected if isinstance(expected, list) else expected in found
    config = load_config(tmp_path / "t.toml")
    assert (len(config.sources), config.refused, config.notes) == (27, {}, [])
    assert read_imported(tmp_path / "bots") == {name: line.record for name, line in lines.items()}
    assert {line.outcome for line in run_import(tmp_path, whole_class(form), unzipped).values()} == {
        "unchanged",
        "no entry",
    }


@pytest.mark.slow
def test_the_command_prints_a_line_a_person_and_all_who_have_an_entry_play(tmp_path):
    (tmp_path / "d.zip").write_bytes(zipped(whole_class("canvas")))
    config = write_config(
        tmp_path,
        ["honest"],
        {"max_turns": 6},
        submissions="bots",
        deals=1,
        schedule="gauntlet",
        challenger="honest",
        sandbox="off",
        meetings=1,
        table_size=2,
    )
    printed = referee("import", tmp_path / "d.zip", config).stdout.splitlines()
    assert len(printed) == 30
    assert next(line for line in printed if line.startswith("twofiles ")).split() == [
        "twofiles",
        "new,",
        "late",
    ]
    referee("tournament", config)
    rows = standings(config)
    assert len(rows) == 27
    assert all(row["games"] and not any(row["forfeits"].values()) for row in rows.values())


def test_entries_are_named_for_the_person_alone(tmp_path):
    lines = run_import(tmp_path, whole_class("moodle"))
    shortened = "Maria da Conceição Albuquerque Albuquerque Albuquerque Testeira"
    assert {"Ada Example", "李小龍", "Wei Sample 713", "wei sample 714", "Honest 715", shortened} <= set(
        lines
    )
    record = lines["Ada Example"].record
    assert (record.id, record.late, record.received) == (None, False, datetime(*SENT).astimezone())


@pytest.mark.parametrize(
    ("file", "name", "user_id", "late"),
    [
        ("exampleada_12_345_bot.sh", "exampleada", "12", False),
        ("exampleada_LATE_12_345_6_7_bot.sh", "exampleada", "12", True),
        ("example--ada_late_12_345_bot.sh", "example--ada", "12", True),
        ("team_7up_12_345_bot.sh", "team_7up", "12", False),
        ("LATE_anon_a1B2c_345_bot.sh", "Participant a1B2c", None, True),
        ("anon_a1B2c_345_bot.sh", "Participant a1B2c", None, False),
        ("Participant_88_assignsubmission_file_/bot.sh", "Participant 88", None, False),
        ("..\x1b[2J_88_assignsubmission_file_bot.sh", "\\x1b[2J", None, False),
        ("𠀀" * 90 + "_88_assignsubmission_file_bot.sh", "𠀀" * 60, None, False),
        ("Ada.bak/bot.sh", "Ada.bak 2", None, False),
        ("class/Ada/main.sh", "Ada", None, False),
        ("Ada.sh", "Ada", None, False),
        ("team_2_456_801_bot.sh", "team_2", "456", False),
        ("3_456_801_bot.sh", "3", "456", False),
        ("ada_12_345_2024_bot.sh", "ada", "12", False),
        ("Default group_assignsubmission_file/bot.sh", "Default group", None, False),
        ("Bot 1_a_example_attempt_2024-03-09-14-30-00_bot.sh", "a_example", None, False),
        ("Ada/strategy.sh", "Ada", None, False),
        ("submissions/ada_1_2_bot.sh", "ada", "1", False),
    ],
)
def test_a_file_name_gives_the_person(tmp_path, file, name, user_id, late):
    (line,) = run_import(tmp_path, {file: BOT}).values()
    assert (line.name, line.outcome, line.record.id, line.record.late) == (name, "new", user_id, late)
    assert [source.name for source in load_config(tmp_path / "t.toml").sources] == ["honest", name]


@pytest.mark.parametrize(
    ("sent", "restored"),
    [
        ({"main-1.py": b"", "util-2.py": b"", "net-1.json": b""}, ["main.py", "net.json", "util.py"]),
        (
            {"Main (1)-3.java": b"", "Makefile-1": b"", "gson-2.10.jar": b""},
            ["Main.java", "Makefile", "gson-2.10.jar"],
        ),
        ({"main-0a1b2c3d-0000-4000-8000-0123456789ab.py": b""}, ["main.py"]),
        ({"main.py": b"open('net-1.json')", "net-1.json": b""}, ["main.py", "net-1.json"]),
        ({"main.py": b"", "net-1.json": b"", "net-2.json": b""}, ["main.py", "net-1.json", "net-2.json"]),
        ({"main.py": b"", "net-64-1.json": b""}, ["main.py", "net-64.json"]),
        ({"main.py": b"", "net-64.json": b""}, ["main.py", "net-64.json"]),
        ({"main-1-1.py": b"open('net-1.json')", "net-1-2.json": b""}, ["main.py", "net-1.json"]),
        ({"main.py": b"", "net-1-1.json": b"", "net-2-1.json": b""}, ["main.py", "net-1.json", "net-2.json"]),
        ({"main.py": b"", "net-1-1.json": b"", "net-2.json": b""}, ["main.py", "net-1.json", "net-2.json"]),
        ({"hw.tar-1.gz": tarred({"main.py": b""})}, ["main.py"]),
    ],
)
def test_canvas_files_that_were_sent_again_get_their_names_back(tmp_path, sent, restored):
    run_import(tmp_path, {f"ada_1_{k}_{name}": data for k, (name, data) in enumerate(sent.items())})
    assert files_of(tmp_path / "bots/ada") == restored


def test_of_two_versions_of_a_file_the_later_is_taken_and_that_is_said(tmp_path):
    lines = run_import(tmp_path, {"ada_1_10_main-1.py": b"new", "ada_1_9_main.py": b"old"})
    assert (tmp_path / "bots/ada/main.py").read_bytes() == b"new"
    assert lines["ada"].remarks == ["main.py is left out in favour of main-1.py."]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("Bob_2_assignsubmission_onlinetext_/onlinetext.html", "only text or a link"),
        ("Bob_2_assignsubmission_file_/", "no file at all"),
        ("Bob_2_assignsubmission_file_/../../x.sh", "outside its folder"),
        ("Bob_2_assignsubmission_file_" + "x" * 300 + ".sh", "too long a path"),
    ],
)
def test_one_bad_entry_stops_nobody_else(tmp_path, file, words, capsys):
    lines = run_import(tmp_path, {file: b"", "Ada_1_assignsubmission_file_/a.sh": BOT, "grades.csv": b""})
    assert outcomes(lines) == {"Ada": "new", "Bob": "no entry"}
    assert words in read_imported(tmp_path / "bots")["Bob"].problem
    assert "Skipped grades.csv" in capsys.readouterr().out
    assert sorted(os.listdir(tmp_path / "bots")) == [".imported.json", "Ada"]


def test_a_wrapping_folder_may_have_notes_beside_it_and_no_name_leads_out_of_the_folder(tmp_path, capsys):
    assert list(run_import(tmp_path, {"class/Ada/a.sh": BOT, "class/Bob/b.sh": BOT, "marks.csv": b""})) == [
        "Ada",
        "Bob",
    ]
    assert list(run_import(tmp_path, {"Cy/a.sh": BOT, f"{tmp_path}/a.sh": BOT, "../b.sh": BOT})) == ["Cy"]
    assert capsys.readouterr().out.count("Skipped") == 3


def test_a_link_or_a_pipe_in_an_unzipped_download_is_not_followed(tmp_path):
    for person in ("Ada", "Bob", "Cy"):
        (tmp_path / "class" / person).mkdir(parents=True)
        (tmp_path / "class" / person / "main.sh").write_bytes(BOT)
    (tmp_path / "class/Bob/stolen.sh").symlink_to("../Ada/main.sh")
    os.mkfifo(tmp_path / "class/Cy/pipe")
    config = load_config(write_config(tmp_path, submissions="bots"), submissions_may_be_missing=True)
    lines = import_download(tmp_path / "class", config, print)
    assert [line.outcome for line in lines] == ["new", "no entry", "no entry"]


def test_a_later_download_replaces_only_what_changed_and_keeps_the_old(tmp_path):
    bots = tmp_path / "bots"
    first = {f"{name}_{n}_1_bot.sh": b"old" for n, name in enumerate(("ada", "bob", "cy", "di"))}
    run_import(tmp_path, first | {"ed_4_link.html": b""})
    untouched = (bots / "ada/bot.sh").stat()
    later = {"ada_0_7_bot-1.sh": b"old", "bobrenamed_LATE_1_8_bot-1.sh": b"new", "cy_2_9_a.pdf": b""}
    lines = run_import(tmp_path, later | {"ed_4_5_bot.sh": b"", "di_5_6_bot.sh": b""})
    assert outcomes(lines) == {
        "ada": "unchanged",
        "bob": "replaced",
        "cy": "kept",
        "ed": "new",
        "di 5": "new",
    }
    assert (bots / "ada/bot.sh").stat().st_ctime_ns == untouched.st_ctime_ns
    texts = [(bots / entry / "bot.sh").read_text() for entry in ("bob", ".replaced/1/bob", "cy", "di")]
    assert texts == ["new", "old", "old", "old"]
    records = read_imported(bots)
    assert {name: record.late for name, record in records.items() if not record.problem} == (
        dict.fromkeys(("ada", "cy", "di", "di 5", "ed"), False) | {"bob": True}
    )


def test_moodle_s_next_assignment_finds_the_same_people_under_new_numbers(tmp_path):
    for start, outcome in ((1, "new"), (50, "replaced")):
        files = {f"{p}_{start + n}_assignsubmission_file/a.sh": bytes([start]) for n, p in enumerate("AB")}
        assert outcomes(run_import(tmp_path, files)) == {"A": outcome, "B": outcome}
    assert outcomes(run_import(tmp_path, {"A_99_assignsubmission_file/a.sh": b""})) == {"A 99": "new"}


def test_a_record_stops_applying_to_an_entry_that_is_replaced_by_other_means(tmp_path):
    files = {"ada_LATE_1_1_bot.sh": b"exit", "bob_2_2_a.pdf": b"", "cy_3_3_bot.sh": BOT}
    run_import(tmp_path, files)
    hand_in(load_config(tmp_path / "t.toml"), "ada", PROGRAMS / "tiny.sh", replace=True)
    (tmp_path / "bots/bob.sh").write_bytes(BOT)
    assert list(read_imported((tmp_path / "bots").rename(tmp_path / "moved"))) == ["cy"]
    (tmp_path / "moved").rename(tmp_path / "bots")
    assert outcomes(run_import(tmp_path, files)) == {"ada": "kept", "bob": "kept", "cy": "unchanged"}
    assert list(read_imported(tmp_path / "bots")) == ["cy"]


def test_an_entry_that_was_there_before_is_never_taken_for_somebody_else_s(tmp_path):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/ada.sh").write_bytes(b"mine")
    files = {"ada_1_1_bot.sh": BOT, "bob_2_2_bot.sh": BOT}
    assert outcomes(run_import(tmp_path, files)) == {"ada 1": "new", "bob": "new"}
    (tmp_path / "bots/.imported.json").write_text(json.dumps({"bob": 1}))
    with pytest.raises(BadInput, match=r"imported\.json is damaged"):
        run_import(tmp_path, files)
    (tmp_path / "bots/.imported.json").unlink()
    assert outcomes(run_import(tmp_path, files)) == {"ada 1": "unchanged", "bob": "unchanged"}


@pytest.mark.parametrize(
    ("download", "words"),
    [
        ("nothing", "no such file"),
        (".", "overlap"),
        ("t.toml", "not a readable archive"),
        ("empty", "nobody"),
    ],
)
def test_what_is_no_download_is_refused(tmp_path, download, words):
    (tmp_path / "empty").mkdir()
    config = load_config(write_config(tmp_path, submissions="bots"), submissions_may_be_missing=True)
    with pytest.raises(BadInput, match=words):
        import_download(tmp_path / download, config, print)
    assert not (tmp_path / "bots").exists()


def test_a_tarball_enters_unless_the_host_has_unpacked_it_beside_itself(tmp_path):
    (tmp_path / "bots/bob").mkdir(parents=True)
    for name in ("ada.tar.gz", "bob.tar.gz", "cy.rar"):
        (tmp_path / "bots" / name).write_bytes(b"Rar!" if "rar" in name else tarred(WRAPPED))
    (tmp_path / "bots/bob/bot.sh").write_bytes(BOT)
    config = write_config(tmp_path, [], {"max_turns": 6}, submissions="bots", deals=1, table_size=2)
    said = referee("tournament", config, "--skip-broken").stderr
    assert "Hand in a zip" in said
    assert "bob.tar.gz: another file or folder has its name" in said
    assert sorted(standings(config)) == ["ada", "bob"]


def test_those_on_the_roster_who_sent_nothing_get_a_line_and_a_frozen_contest_takes_nothing(tmp_path):
    (tmp_path / "d.zip").write_bytes(zipped({"Ada Example/bot.sh": BOT, "Cy Stranger/bot.sh": BOT}))
    (tmp_path / "class.csv").write_text("name\nAda Example\nBob Sample\n")
    frozen = write_config(tmp_path, submissions="bots", frozen=True)
    assert "frozen" in referee("import", tmp_path / "d.zip", frozen, code=2).stderr
    assert not (tmp_path / "bots").exists()
    done = referee(
        "import", tmp_path / "d.zip", write_config(tmp_path, submissions="bots", roster="class.csv")
    )
    assert done.stdout.splitlines()[-1] == "Bob Sample   no entry  on the roster, and not in the download."
    assert "Not on the roster: Cy Stranger." in done.stderr


def test_blackboard_s_last_attempt_is_each_person_s_entry(tmp_path):
    files = {
        "Bots_ada_attempt_2024-03-09-14-30-00.txt": b"receipt",
        "Bots_ada_attempt_2024-03-09-14-30-00_old.sh": BOT,
        "Bots_ada_attempt_2024-03-10-09-00-00.txt": b"receipt",
        **{f"Bots_ada_attempt_2024-03-10-09-00-00_{name}": data for name, data in TWO_FILES.items()},
        "Bots_bob_attempt_2024-03-09-14-31-00_bot.sh": BOT,
    }
    assert outcomes(run_import(tmp_path, files)) == {"ada": "new", "bob": "new"}
    assert files_of(tmp_path / "bots/ada") == ["helper.sh", "main.sh"]


def test_bare_files_in_one_folder_are_people_if_the_roster_says_so(tmp_path):
    (tmp_path / "class.csv").write_text("name\nAda Example\nBob Sample\n")
    files = {"class/Ada Example.sh": BOT, "class/sample_bob.sh": BOT}
    assert list(run_import(tmp_path, files, roster="class.csv")) == ["Ada Example", "sample_bob"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"class/Ada.sh": BOT, "class/Bob.sh": BOT}, "holds only the folder class, so its files were taken"),
        (TWO_FILES, "was taken for a person, even 'main'"),
    ],
)
def test_a_layout_that_may_be_misread_gets_a_warning(tmp_path, capsys, files, words):
    run_import(tmp_path, files)
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "encoding", "is_unsure"),
    [("Søren", "cp850", True), ("Иван", "cp866", True), ("山田", "cp932", True), ("Иван", "utf-8", False)],
)
def test_a_zip_that_does_not_say_its_encoding_gets_a_note(tmp_path, name, encoding, is_unsure):
    def unmarked(ending, data):
        raw = name.encode(encoding)
        return zipped({"Q" * len(raw) + ending: data}).replace(b"Q" * len(raw), raw)

    (tmp_path / "d.zip").write_bytes(unmarked("/hw.zip", unmarked(".sh", BOT)))
    config = load_config(write_config(tmp_path, submissions="bots"), submissions_may_be_missing=True)
    notes = []
    (line,) = import_download(tmp_path / "d.zip", config, notes.append)
    warned = [text.split()[0] for text in (*notes, *line.remarks) if "code page 437" in text]
    assert (warned, line.name == name) == ((["d.zip", "hw.zip"], False) if is_unsure else ([], True))
