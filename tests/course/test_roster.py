"""Class lists as people save them, and whose entry is whose."""

import random

import pytest

from referee.course.matching import Claim, match_entries
from referee.course.roster import read_roster
from referee.errors import BadInput

PLAIN = 'name,id,group\nZoë Quill,1001,a\n"Marsh, José",1002,b\n'


def read(tmp_path, data):
    (tmp_path / "class.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_roster(tmp_path / "class.csv")


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "name;id;group\nZoë Quill;1001;a\nMarsh, José;1002;b",
        "name\tid\tgroup\nZoë Quill\t1001\ta\nMarsh, José\t1002\tb".encode("utf-16"),
        "sep=,\nClass 7b, autumn\n\n,,\n" + PLAIN.replace("a\n", "a\n\n , ,\n") + ",,\n",
        ',name, id ,group,\n,Zoe\u0308\u00a0 Quill ,1001,a,\n, "Marsh, José",1002,b,\n',
        PLAIN + "name,id,group\n-,-,-\nTotal,2003,\n",
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(tmp_path, saved):
    roster = read(tmp_path, saved)
    assert roster.columns == ["name", "id", "group"]
    assert [list(person.cells.values()) for person in roster.people] == [
        ["Zoë Quill", "1001", "a"],
        ["Marsh, José", "1002", "b"],
    ]


@pytest.mark.parametrize(
    ("letters", "encodings"),
    [
        ("姜栗疚跨李明", ["utf-8", "utf-8-sig", "utf-16"]),
        ("АБЖЯабжя", ["utf-8", "utf-8-sig", "utf-16"]),
        ("àéîñöøüÿ", ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ],
    ids=["Chinese", "Cyrillic", "Western"],
)
def test_how_a_name_looks_never_decides_the_encoding(tmp_path, letters, encodings):
    draw = random.Random(1)
    for _ in range(50):
        names = ["".join(draw.choices(letters, k=draw.randint(1, 12))), "Marsh José", "Ann Müller"]
        for encoding in encodings:
            roster = read(tmp_path, "\n".join(["name", *names]).encode(encoding))
            assert [person.name for person in roster.people] == names


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("李明", "gbk"), ("Иван Петров", "cp1251"), ("Łukasz Wójcik", "cp1250"), ("Zoë Quill", "cp1252")],
)
def test_an_assumed_encoding_is_noted_with_its_cure(tmp_path, name, encoding):
    text = f"name,id\n{name},1\n"
    (note,) = read(tmp_path, text.encode(encoding)).notes
    assert "Windows-1252" in note
    assert "CSV UTF-8" in note
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        roster = read(tmp_path, text.encode(unicode))
        assert (roster.people[0].name, roster.notes) == (name, [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("", "José"),
        ("", "Zoë"),
        ("", "Ann +AOQ-b ~{x~}"),
        ("BM101 class list\n", "Zoë Quill"),
        ("ID3 class list\n", "Zoë Quill"),
        ("# coding: cp1252\n", "Zoë Quill"),
        ("# coding: utf-8\n", "Zoë Quill"),
        (("x" * 100_000 + "\n") * 3, "Zoë Quill"),
    ],
    ids=range(8),
)
def test_nothing_around_a_name_misleads_about_the_encoding(tmp_path, start, name, encoding):
    roster = read(tmp_path, f"{start}name\n{name}".encode(encoding))
    assert [person.name for person in roster.people] == [name]
    assert bool(roster.notes) == (encoding == "cp1252" and not name.isascii())


def test_moodles_and_canvass_exports(tmp_path):
    moodle = read(
        tmp_path, '"First name",Surname,"ID number","Email address"\n李,明,7,ming@example.invalid\n'
    )
    assert [(person.name, person.ids) for person in moodle.people] == [
        ("李 明", ["7", "ming@example.invalid", "ming"])
    ]
    rows = [
        "Student,ID,SIS User ID,Essay (12)",
        "  Points Possible,,,10",
        '"Quill, Zoë",41,s9,',
        '"Student, Test",99,,',
    ]
    canvas = read(tmp_path, "\n".join(rows))
    assert [(person.name, person.ids) for person in canvas.people] == [("Quill, Zoë", ["41", "s9"])]


def test_a_list_of_names_alone_may_hold_commas(tmp_path):
    assert [person.name for person in read(tmp_path, "Name\nQuill, Zoë\n").people] == ["Quill, Zoë"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("who,id\nZoë,1\n", "no header row has a column 'name'"),
        ("name,id\nQuill, Zoë,1\n", "line 2: there are more cells"),
        ('name,id\n"Quill,1\nMarsh,2\n', "unclosed quote"),
        (b"PK\x03\x04\x14\0\0\0\x81", "CSV UTF-8"),
        ("name\n" + "a\n" * 10_001, "10,000 rows"),
        ("name\n山田\u3000太郎\n".encode("shift_jis"), "CSV UTF-8"),
        ("", "no header row"),
    ],
    ids=range(7),
)
def test_a_roster_that_cannot_be_read_says_why(tmp_path, data, words):
    with pytest.raises(BadInput, match=words):
        read(tmp_path, data)


CLASS = """name,id,entry
Zoë van Quill,1001,
Łukasz Marsh,001002,
Sam Reed,1003,
Sam Reed,1004,
Ida Thorn,1005,rocket
Jürgen Vale,1006,
"""


def outcome(tmp_path, *claims):
    claims = [Claim(claim, [claim]) if isinstance(claim, str) else claim for claim in claims]
    matching = match_entries(claims, read(tmp_path, CLASS).people)
    return [matching.owners.get(claim.entry, matching.doubts.get(claim.entry)) for claim in claims]


@pytest.mark.parametrize(
    ("claim", "owner"),
    [
        ("zoe van quill", 0),
        ("Van-Quill,  ZOË", 0),
        ("vanquillzoe", 0),
        ("marsh_lukasz", 1),
        ("1002", 1),
        ("sam_reed_1004", 3),
        (Claim("reedsam", ["reedsam"], "1003"), 2),
        ("Rocket", 4),
    ],
)
def test_an_entry_finds_its_person_by_name_or_id(tmp_path, claim, owner):
    assert outcome(tmp_path, claim) == [owner]


@pytest.mark.parametrize(
    ("claims", "doubts"),
    [
        (["sam reed"], [[2, 3]]),
        (["zoe"], [[0]]),
        (["juergen_vale"], [[5]]),
        (["lukaszmarch"], [[1]]),
        (["zoe van quill", "1001"], [[0], [0]]),
        ([Claim("x", ["Łukasz Marsh"], "1001")], [[0, 1]]),
        (["thunderbolt", "ida thorn"], [None, None]),
    ],
)
def test_a_doubtful_match_is_never_guessed(tmp_path, claims, doubts):
    assert outcome(tmp_path, *claims) == doubts
