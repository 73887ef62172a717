"""People keep their links and their entries while the roster changes, and visitors see no private cell."""

import contextlib
import json
import random
import sys
from datetime import UTC, datetime

import pytest

from referee.config.file import load_config
from referee.course.directory import enrol
from referee.course.register import with_people
from referee.errors import BadInput
from referee.live.invitations import invite, join
from referee.reports.formats import as_csv
from referee.results.accounts import Upload, open_accounts
from referee.results.rows import Entry
from tests.commands import referee, wait_until, write_bot, write_config
from tests.course.test_import import BOT, run_import
from tests.serving import club_config, poll, serving, upload, verdict

FIRST_NAMES = ("Quenby", "Zuléika", "Oswin")
SURNAMES = ("Thistlewood", "Marchbanks", "Ødegaard")
TEAMS = ("Wombats", "Narwhals", "Axolotls")
COLUMNS = ("name", "id", "email", "team", "public_name")


class ChangingClass:
    """A `ChangingClass` edits a roster at random, and knows whose each upload should be."""

    def __init__(self, folder, seed):
        self.file, self.random = folder / "class.csv", random.Random(seed)
        self.rows, self.gone, self.teams = [], [], list(TEAMS)
        self.private = {*FIRST_NAMES, *SURNAMES}
        # By team, or by the id of a person alone: the ids of their uploads.
        self.uploads = {}
        for _ in range(5):
            self.add()
        self.file.write_bytes(self.text())

    def text(self):
        lines = [COLUMNS, *([row[column] for column in COLUMNS] for row in self.rows)]
        return "".join(",".join(line) + "\n" for line in lines).encode()

    def owner(self, row):
        return row["team"] or row["id"]

    def edit(self):
        """Make one change, and return the file as it is when partly written."""
        change = self.random.choice(
            [self.add, self.rename, self.reorder, self.move, self.drop, self.put_back]
        )
        change()
        return self.text()[: self.random.randrange(len(self.text()))]

    def add(self):
        number = str(7_654_100 + len(self.rows) + len(self.gone))
        self.private.add(number)
        row = {"name": self._name(), "id": number, "email": f"u{number}@example.org", "team": self._team()}
        self.rows.append(row | {"public_name": self.random.choice(["", "Lynx", "Heron"])})

    def rename(self):
        self.random.choice(self.rows)["name"] = self._name()

    def reorder(self):
        self.random.shuffle(self.rows)

    def move(self):
        self.random.choice(self.rows)["team"] = self._team()

    def drop(self):
        if len(self.rows) > 2:
            self.gone.append(self.rows.pop(self.random.randrange(len(self.rows))))

    def put_back(self):
        if self.gone:
            self.rows.append(self.gone.pop())

    def _name(self):
        return f"{self.random.choice(FIRST_NAMES)} {self.random.choice(SURNAMES)}"

    def _team(self):
        return self.random.choice(["", "", "", *self.teams])

    def assert_hidden(self, text):
        assert [cell for cell in (*self.private, *TEAMS, "@example.org") if cell in text] == []


def listing(config):
    names = [source.name for source in config.sources]
    return with_people(config, enrol(config, save=True), [Entry(name, "playing") for name in names])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_uploads_stay_with_their_owners_while_the_roster_changes(tmp_path, seed):
    people, tokens = ChangingClass(tmp_path, seed), {}
    (tmp_path / "bots").mkdir()
    file = write_config(tmp_path, [], submissions="bots", roster="class.csv", teams="team")
    with open_accounts(load_config(file).ladder) as accounts:
        for _ in range(12):
            if new := [row["id"] for row in people.rows if row["id"] not in tokens]:
                tokens |= {each.id: each.token for each in invite(load_config(file), accounts, new, "host")}
            row = people.random.choice(people.rows)
            entry = accounts.holder(tokens[row["id"]])[1].entry
            sent = Upload(
                name=entry, file_name="a.sh", received=datetime.now(UTC), size=0, sha256="", state="accepted"
            )
            accounts.add_upload(sent, b"")
            (tmp_path / f"bots/{entry}.sh").write_bytes(BOT)
            people.uploads.setdefault(people.owner(row), []).append(sent.id)
            for text in (people.edit(), people.text()):
                people.file.write_bytes(text)
                with contextlib.suppress(BadInput):
                    entries = listing(load_config(file)).register.entries
                    people.assert_hidden(" ".join(each.public_name or each.name for each in entries))
            for row in (row for row in people.rows if row["id"] in tokens):
                person, entrant = accounts.holder(tokens[row["id"]])
                assert person.cells == row
                assert [each.id for each in accounts.uploads(entrant.entry)] == people.uploads.get(
                    people.owner(row), []
                )


@pytest.mark.slow
def test_a_real_server_keeps_uploads_with_their_owners_and_shows_visitors_nothing_private(tmp_path):
    people, tokens = ChangingClass(tmp_path, 3), {}
    config = club_config(tmp_path, ["honest"], roster="class.csv", teams="team", table_size=2)
    with serving(config) as server, open_accounts(load_config(config).ladder) as accounts:
        visitor = server.client()
        for step in range(3):
            if new := [row["id"] for row in people.rows if row["id"] not in tokens]:
                tokens |= {each.id: each.token for each in invite(load_config(config), accounts, new, "host")}
            row = people.random.choice(people.rows)
            client = server.client(tokens[row["id"]])
            sent = verdict(
                client, upload(client, write_bot(tmp_path / "sent/bot.py", setup=f"step = {step}"))
            )
            assert sent["state"] == "accepted"
            people.uploads.setdefault(people.owner(row), []).append(sent["id"])
            poll(visitor, "/api/standings", lambda found: len(found["standings"]) > len(people.uploads))
            people.move()
            people.rename()
            people.edit()
            for rows in (people.rows[:2], people.rows):
                whole = people.text().splitlines(keepends=True)
                people.file.write_bytes(b"".join(whole[: len(rows) + 1]))
                wait_until(lambda rows=rows: [each.cells for each in accounts.directory().listed()] == rows)
                for path in ("/", "/standings", "/api/standings", "/api/contest"):
                    page = visitor.get(path, follow_redirects=True)
                    assert page.status_code == 200
                    people.assert_hidden(page.text)
            for row in (row for row in people.rows if row["id"] in tokens):
                listed = server.client(tokens[row["id"]]).get("/api/me").json()["uploads"]
                assert sorted(each["id"] for each in listed) == people.uploads.get(people.owner(row), [])


def class_config(folder, roster, **settings):
    (folder / "class.csv").write_text(roster)
    (folder / "bots").mkdir(exist_ok=True)
    server = {"join_code": "x"}
    return load_config(club_config(folder, [], server, roster="class.csv", **settings))


def test_an_invitation_without_accents_replaces_the_person_s_own_link(tmp_path):
    config = class_config(tmp_path, "name,id\nJosé Núñez,1001\n")
    with open_accounts(config.ladder) as accounts:
        (old,), (new,) = (invite(config, accounts, names, "host") for names in ([], ["Jose Nunez"]))
        assert accounts.holder(old.token) is None
        assert list(accounts.directory().people.values()) == [accounts.holder(new.token)[0]]


def test_a_team_whose_members_all_get_a_new_team_name_keeps_its_entry(tmp_path):
    roster = "name,team\nAda Example,{}\nBo Sample,{}\n"
    class_config(tmp_path, roster.format("Aces", "Aces"), teams="team")
    (tmp_path / "bots/Aces.sh").write_bytes(BOT)
    for teams, entries in (
        ("Aces Aces", "Aces Aces"),
        ("Kings Kings", "Aces Aces"),
        ("Kings Twos", "Aces Twos"),
    ):
        config = class_config(tmp_path, roster.format(*teams.split()), teams="team")
        assert [row.entry for row in listing(config).register.people] == entries.split()


@pytest.mark.parametrize(
    ("name", "words"), [("\u3164", "cannot be seen"), ("🂡" * 64, "too long to be stored")]
)
def test_a_name_that_cannot_be_used_is_refused_for_the_true_reason(tmp_path, name, words):
    config = class_config(tmp_path, "name\n")
    with open_accounts(config.ladder) as accounts, pytest.raises(BadInput, match=words):
        join(config, accounts, name)


def test_team_names_that_are_nearly_the_same_get_a_note(tmp_path):
    config = class_config(tmp_path, "name,team\nAda,Team 1\nBo,TEAM 1\nCy,Team1\nDi,Team 2\n", teams="team")
    (note,) = enrol(config).notes
    assert "'Team 1' and 'Team1' are different teams" in note


def test_moodle_s_dash_stays_a_dash_in_csv_and_a_formula_does_not():
    assert as_csv(["a", "b"], [["-", "-1+1"]]) == "a,b\n-,'-1+1"


@pytest.mark.slow
def test_the_work_of_reading_a_roster_grows_in_proportion(tmp_path):
    def calls(size):
        (folder := tmp_path / str(size)).mkdir()
        count = 0

        def tally(*_):
            nonlocal count
            count += 1

        for team in ("Team", "Renamed"):
            rows = "".join(f"Pupil N{n // 2},{10_000 + n},{team} {n // 2}\n" for n in range(size))
            config = class_config(folder, f"name,id,team\n{rows}", teams="team")
            sys.setprofile(tally)
            try:
                listing(config)
            finally:
                sys.setprofile(None)
        return count

    assert calls(400) < 4.2 * calls(100)


@pytest.mark.slow
def test_each_member_of_a_team_has_its_grade_and_the_team_has_one_folder_of_feedback(tmp_path):
    (tmp_path / "class.csv").write_text(
        "name,id,team,entry\nAda Example,451,Aces,\nBo Sample,452,Aces,\n"
        "Cy Specimen,453,,pair\nDi Token,454,,pair\nEd Dummy,455,Twos,\nFlo Mock,456,Twos,\n"
    )
    settings = {"roster": "class.csv", "teams": "team", "sandbox": "off", "rules": {"max_turns": 6}}
    run_import(tmp_path, {"aces_452_1_bot.sh": BOT, "tokendi_454_2_bot.sh": BOT}, **settings)
    referee("tournament", config := tmp_path / "t.toml")
    rows = grades(config)
    assert [(row["id"], row["bot"], row["status"]) for row in rows] == [
        *((number, "Aces", "playing") for number in ("451", "452")),
        *((number, "pair", "playing") for number in ("453", "454")),
        *((number, "Twos", "missing") for number in ("455", "456")),
    ]
    assert rows[0]["elo"] == rows[1]["elo"] is not None
    referee("report", config, "--private", tmp_path / "feedback")
    pages = {page.parent.name: page.read_text() for page in tmp_path.glob("feedback/*/index.html")}
    assert sorted(pages.keys() - {"honest"}) == ["Aces", "Twos", "pair"]
    assert [name for name, page in pages.items() if "No entry was found" in page] == ["Twos"]


@pytest.mark.slow
def test_an_upload_that_was_refused_in_time_is_graded_broken_with_its_reason_and_its_time(tmp_path):
    write_bot(tmp_path / "bots/Bo Sample.py")
    (tmp_path / "class.csv").write_text("name,id\nAda Example,1001\nBo Sample,1002\n")
    config = club_config(tmp_path, ["honest"], roster="class.csv", table_size=2)
    with serving(config) as server:
        client = server.client(server.invite()["Ada Example"])
        sent = verdict(client, upload(client, write_bot(tmp_path / "sent/bot.py", setup="1 / 0")))
        config.write_text(f"deadline = {datetime.now(UTC).isoformat()}\n{config.read_text()}")
        poll(client, "/api/contest", lambda contest: contest["phase"] == "finished")
    row, received = grades(config)[0], datetime.fromisoformat(sent["received"]).replace(microsecond=0)
    assert (row["status"], row["late"], datetime.fromisoformat(row["received"])) == (
        "broken",
        False,
        received,
    )
    referee("report", config, "--private", tmp_path / "feedback")
    page = (tmp_path / "feedback/Ada Example/index.html").read_text()
    assert "ZeroDivisionError" in row["reason"]
    assert "ZeroDivisionError" in page
    assert f"{received:%Y-%m-%d %H:%M}" in page


def grades(config):
    return json.loads(referee("standings", config, "--table", "grades", "--format", "json").stdout)["grades"]
