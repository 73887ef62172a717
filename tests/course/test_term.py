"""A whole term from downloads, with no server."""

import zipfile

import pytest

import referee as api
from referee.errors import BadInput
from tests.commands import export, printed, referee
from tests.library import run
from tests.term import (
    FOULER,
    SOUND,
    grades,
    marks,
    moment,
    replace_text,
    set_deadline,
    tables,
    write_entry,
    write_term,
)

pytestmark = pytest.mark.slow

CLASS = (
    "name,id,team\nAnn Quill,1001,Aces\nBob Marsh,1002,Aces\nCy Reed,1003,\nDi Vale,1004,\nEd Thorn,1005,\n"
)


def import_work(config, work, *flags):
    with zipfile.ZipFile(download := config.parent / "download.zip", "w") as archive:
        for name, code in work.items():
            archive.writestr(f"{name}/main.pl", code)
    return referee("import", download, config, *flags)


def test_a_term_from_downloads(tmp_path):
    (roster := tmp_path / "class.csv").write_text(CLASS)
    config = write_term(tmp_path)
    said = import_work(config, {"Aces": SOUND, "Cy Reed": FOULER, "Di Vale": SOUND + "# Di\n"}).stderr
    assert "round 'one'" in said

    assert "This was a trial" in referee("tournament", config).stderr
    assert {row["one"] for row in marks(config).values()} == {""}

    set_deadline(config, "one", moment(days=-21))
    replace_text(
        config,
        '\n[[rounds]]\nname = "two"',
        f'[rounds.extensions]\n1005 = {moment(days=1)}\n\n[[rounds]]\nname = "two"',
    )
    assert "they were a trial" in run(config).text
    first = marks(config)
    assert list(first["Ann Quill"]) == ["name", "id", "one", "two", "three"]
    assert first["Ann Quill"]["one"] == first["Bob Marsh"]["one"]
    assert (first["Cy Reed"]["one"], first["Ed Thorn"]["one"], first["Cy Reed"]["two"]) == ("40", "", "")
    assert max(float(first[name]["one"]) for name in ("Ann Quill", "Di Vale")) == 100

    # Ed's work comes late, in a download in which Cy's has changed too.
    before, games = grades(config), export(config)
    done = import_work(config, {"Ed Thorn": SOUND + "# Ed\n", "Cy Reed": SOUND}, "--round", "one")
    assert "has no extension" in done.stdout
    assert "late version" in referee("standings", config).stderr
    referee("tournament", config, "--round", "one")
    after = grades(config)
    late = after.pop("Ed Thorn")
    assert (late["status"], late["mark_working"], late["mark_beats"], late["late"]) == (
        "playing",
        40,
        20,
        False,
    )
    assert late["rank"] < after["Cy Reed"]["rank"]
    assert late["mark_rank"] > 0
    assert after == {name: row for name, row in before.items() if name != "Ed Thorn"}
    assert export(config) == games
    round_one = tables(config, "one")

    # The pair splits, Di's surname changes, and Fay joins.
    roster.write_text(CLASS.replace("1002,Aces", "1002,").replace("Di Vale", "Di Ford") + "Fay Lowe,1006,\n")
    import_work(config, {"Bob Marsh": SOUND + "# Bob\n", "Cy Reed": SOUND + "# Cy\n", "Fay Lowe": FOULER})
    set_deadline(config, "two", moment(days=-14))
    assert "round 'two'" in referee("tournament", config).stderr
    assert {len(game["bots"]) for game in export(config)} == {2}
    replace_text(config, "deals = 2", "deals = 3")
    replace_text(config, "max_turns = 30", "max_turns = 31")
    set_deadline(config, "three", moment(days=-7))
    assert api.run_tournament(config, jobs=2).summary()["finished"]

    run(config, round="one")
    assert tables(config, "one") == round_one
    term = marks(config)
    assert list(term) == ["Ann Quill", "Bob Marsh", "Cy Reed", "Di Ford", "Ed Thorn", "Fay Lowe"]
    assert (term["Di Ford"]["one"], term["Bob Marsh"]["one"]) == (
        first["Di Vale"]["one"],
        first["Ann Quill"]["one"],
    )
    assert [term["Fay Lowe"][name] for name in ("one", "two", "three")] == ["0", "40", "40"]
    assert float(term["Ed Thorn"]["one"]) == late["mark"]
    assert api.open_results(config, round="one").table("marks")[2] == {
        "name": "Cy Reed",
        "id": "1003",
        "one": 40,
    }
    assert [grades(config, "--round", name)["Bob Marsh"]["bot"] for name in ("one", "two")] == [
        "Aces",
        "Bob Marsh",
    ]
    for name in ("one", "two", "three"):
        assert "more games for marks" in printed("verify", config, "--round", name)

    printed("export", config, "--round", "one", "--source", "--out", tmp_path / "code")
    assert (tmp_path / "code/Cy Reed/main.pl").read_text() == FOULER
    assert (tmp_path / "code/Ed Thorn (late)/main.pl").read_text().endswith("# Ed\n")
    printed("report", config, "--round", "one", "--private", tmp_path / "feedback")
    assert "not clearly more than a fair share" in (tmp_path / "feedback/Cy Reed/index.html").read_text()
    assert "within your extension" in (tmp_path / "feedback/Ed Thorn/index.html").read_text()


@pytest.fixture
def finished(tmp_path):
    (tmp_path / "class.csv").write_text(CLASS)
    config = write_term(tmp_path)
    replace_text(config, "beats = { weak = 20 }\n", "")
    for name, code in (("Aces", SOUND), ("Cy Reed", FOULER), ("thorn", SOUND)):
        write_entry(tmp_path / "bots", name, code)
    set_deadline(config, "one", moment(days=-1))
    run(config)
    return config


def test_the_host_can_still_disqualify_change_the_points_and_play_again(finished):
    config, games = finished, export(finished)
    write_entry(config.parent / "bots", "Cy Reed", SOUND)
    replace_text(config, "working = 40", "working = 10.5")
    assert marks(config)["Cy Reed"]["one"] == "10.5"

    replace_text(config, "# one\n", '# one\ndisqualified = ["Aces"]\n')
    run(config, round="one")
    assert [marks(config)[name]["one"] for name in ("Ann Quill", "Cy Reed")] == ["0", "50.5"]
    replace_text(config, 'disqualified = ["Aces"]\n', "")
    run(config, round="one")
    assert export(config) == games

    replace_text(config, "max_turns = 30", "max_turns = 20")
    run(config, round="one", fresh=True)
    again = export(config)
    assert max(len(game["turns"]) for game in again) == 20
    assert grades(config)["Cy Reed"]["wins"] == 0


def test_the_roster_can_still_settle_a_doubt_of_a_finished_round(finished):
    assert grades(finished)["Ed Thorn"]["status"] == "missing"
    rows = CLASS.replace("team\n", "team,entry\n").replace("1005,", "1005,,thorn")
    (finished.parent / "class.csv").write_text(rows)
    assert (grades(finished)["Ed Thorn"]["bot"], grades(finished)["Ed Thorn"]["mark_working"]) == (
        "thorn",
        40,
    )


def test_submit_takes_a_late_version_only_within_an_extension(finished, tmp_path):
    late = write_entry(tmp_path / "mine", "Cy Reed")
    words = ("submit", late, finished, "--round", "one", "--replace")
    assert "has passed" in referee(*words, code=2).stderr
    finished.write_text(finished.read_text() + f'[extensions]\n"Cy Reed" = {moment(hours=1)}\n')
    assert "--round one" in referee(*words).stderr
    others = grades(finished)["Ann Quill"]
    run(finished, round="one")
    assert (grades(finished)["Cy Reed"]["wins"] > 0, grades(finished)["Ann Quill"]) == (True, others)

    # The late version stays marked after work for the next round has replaced it, and after playing again.
    marked = grades(finished)["Cy Reed"]
    replace_text(finished, finished.read_text().splitlines()[-1], f'"Cy Reed" = {moment(hours=-1)}')
    write_entry(tmp_path / "bots", "Cy Reed", FOULER, "for round two")
    run(finished, round="one", fresh=True)
    assert grades(finished)["Cy Reed"] == marked


def test_an_extension_for_nobody_is_refused_with_its_line(finished):
    finished.write_text(text := finished.read_text() + f'[extensions]\n"Cy Red" = {moment(hours=1)}\n')
    with pytest.raises(BadInput, match=rf"line {text.count(chr(10))}: .*Did you mean 'Cy Reed'"):
        run(finished, round="one")
