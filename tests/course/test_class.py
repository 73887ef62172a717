"""A class's contest: the roster, freezing, disputes and the final."""

import json
import shutil

import pytest

from referee.config.file import load_config
from referee.errors import BadInput
from referee.results.reader import open_results
from tests.commands import PROGRAMS, export, need, query, referee, write_bot, write_config
from tests.damage import exit_code
from tests.library import Listener, counted_games, run

QUICK = {"deals": 1, "sandbox": "off", "submissions": "bots", "rules": {"max_turns": 6}}


def entries(config):
    with open_results(config) as results:
        return {entry.name: entry for entry in results.register.entries}


@pytest.mark.slow
def test_everybody_is_accounted_for(tmp_path):
    for name in ("quill_zoe", "marsh", "stranger", "cheat"):
        write_bot(tmp_path / f"bots/{name}.py")
    write_bot(tmp_path / "bots/IdaThorn.py", setup="1 / 0")
    roster = "name,public_name\nZoë Quill,Zed\nJosé Marsh,\nIda Thorn,\nSam Reed,\nSam Reed,\n"
    (tmp_path / "class.csv").write_text(roster)
    config = write_config(tmp_path, ["honest"], roster="class.csv", disqualified=["Cheat"], **QUICK)
    said = run(config, skip_broken=True).text
    assert "marsh was not matched to the roster: it may belong to José Marsh" in said
    assert "Not on the roster: cheat, stranger." in said
    found = entries(config)
    assert [(name, entry.status, bool(entry.person)) for name, entry in found.items()] == [
        ("quill_zoe", "playing", True),
        ("José Marsh", "missing", True),
        ("IdaThorn", "broken", True),
        ("Sam Reed", "missing", True),
        ("Sam Reed (2)", "missing", True),
        ("cheat", "disqualified", False),
        ("honest", "playing", False),
        ("marsh", "playing", False),
        ("stranger", "playing", False),
    ]
    assert "ZeroDivisionError" in found["IdaThorn"].reason
    assert found["quill_zoe"].public_name == "Zed"
    assert found["quill_zoe"].received.timestamp() == int((tmp_path / "bots/quill_zoe.py").stat().st_mtime)

    (tmp_path / "class.csv").write_text("name,entry\nJosé Marsh,marsh\n")
    grades = json.loads(referee("standings", config, "--table", "grades", "--format", "json").stdout)[
        "grades"
    ]
    assert (grades[0]["name"], grades[0]["status"]) == ("José Marsh", "playing")


def test_the_roster_is_no_bots_file(tmp_path):
    (tmp_path / "class.csv").write_text("name\n")
    config = write_config(tmp_path, [{"command": "x", "files": ["class.csv"]}], roster="class.csv")
    with pytest.raises(BadInput, match="private"):
        load_config(config)


@pytest.mark.slow
def test_disqualifying_takes_a_bots_games_out_and_can_be_undone(tmp_path):
    for name in ("ann", "bob", "cy"):
        write_bot(tmp_path / f"bots/{name}.py")
    run(config := write_config(tmp_path, [], table_size=2, **QUICK))
    games = counted_games(config)
    with pytest.raises(BadInput, match="Did you mean 'bob'"):
        run(write_config(tmp_path, [], table_size=2, disqualified=["bobb"], **QUICK))
    write_config(tmp_path, [], table_size=2, disqualified=["bob"], frozen=True, **QUICK)
    assert "disqualified: bob" in referee("standings", config).stderr
    run(config)
    assert {bot for game in export(config) for bot in game["bots"]} == {"ann", "cy"}
    shutil.rmtree(tmp_path / "bots")
    run(write_config(tmp_path, [], table_size=2, frozen=True, **QUICK))
    assert counted_games(config) == games


@pytest.mark.slow
def test_a_frozen_contest_plays_the_stored_revisions_and_gives_back_their_files(tmp_path):
    original = write_bot(tmp_path / "bots/ann/main.py").read_text()
    (tmp_path / "bots/ann/data/empty").mkdir(parents=True)
    (tmp_path / "bots/ann/alias.py").symlink_to("main.py")
    write_bot(tmp_path / "bots/bob.py")
    write_bot(tmp_path / "bots/broken.py", setup="1 / 0")
    write_bot(tmp_path / "host.py")
    bots = [{"command": "python3 host.py --bold"}, "honest"]
    run(config := write_config(tmp_path, bots, **QUICK), skip_broken=True)
    write_bot(tmp_path / "bots/ann/main.py", setup="second = True")
    run(config, skip_broken=True)
    before, games = entries(config), counted_games(config)

    (tmp_path / "bots/ann/README.md").write_text("after the deadline")
    (tmp_path / "bots/bob.py").unlink()
    for name in ("late", "broken"):
        write_bot(tmp_path / f"bots/{name}.py")
    said = run(write_config(tmp_path, bots, frozen=True, **QUICK | {"deals": 2})).text
    assert "(new: late; changed: ann, broken; gone: bob)" in said
    assert entries(config) == before
    assert counted_games(config)[:4] == games
    assert [(game["revisions"].count(2), game["forfeits"]) for game in export(config)] == [(1, [])] * 8
    assert "frozen" in referee("submit", tmp_path / "host.py", config, code=2).stderr

    assert "revision 2" in referee("export", config, "--source", "Ann", "--out", tmp_path / "new").stdout
    assert sorted(path.name for path in (tmp_path / "new").rglob("*")) == [
        "alias.py",
        "data",
        "empty",
        "main.py",
    ]
    assert "second = True" in (tmp_path / "new/alias.py").read_text()
    referee("export", config, "--source", "ann", "--revision", 1, "--out", tmp_path / "old")
    assert (tmp_path / "old/main.py").read_text() == original
    for flags in (("ann", "old"), ("broken", "x"), ("nobody", "x")):
        assert exit_code("export", config, "--source", flags[0], "--out", str(tmp_path / flags[1])) == 2
    assert not (tmp_path / "x").exists()


def final_config(folder, entrants, final, samples=("honest", "counter"), **settings):
    need("cc")
    (folder / "bots").mkdir(parents=True, exist_ok=True)
    for name in entrants:
        shutil.copy(PROGRAMS / "trivial.c", folder / f"bots/{name}.c")
    settings = {"deals": 4, "table_size": 2, "sandbox": "off", "submissions": "bots"} | settings
    config = write_config(folder, samples, {"max_turns": 30}, **settings)
    config.write_text(config.read_text() + "[final]\n" + "".join(f"{k} = {v}\n" for k, v in final.items()))
    return config


def final_of(config):
    with open_results(config) as results:
        return results.setup.final


class Stop(Exception):
    pass


class StopsInTheFinal(Listener):
    def progress(self, stored, planned):
        if stored and "goes on to" in self.text:
            raise Stop


@pytest.mark.slow
def test_a_final_resumes_repeats_and_is_chosen_again_when_the_field_changes(tmp_path):
    terms = {"top": 3, "prizes": 1, "deals": 60}
    run(whole := final_config(tmp_path / "whole", "abc", terms, ["honest"]), jobs=2)
    assert (sorted(final_of(whole).finalists), final_of(whole).over) == (["a", "b", "c"], True)
    games = export(whole)
    main, final = ([game for game in games if game["stage"] == stage] for stage in ("main", "final"))
    assert (len(main), len(final)) == (6 * 2 * 4, 3 * 2 * 60)
    assert not {str(game["hands"]) for game in main} & {str(game["hands"]) for game in final}
    assert len(referee("export", whole, "--stage", "main").stdout.splitlines()) == len(main)

    config = final_config(tmp_path / "broken", "abc", terms, ["honest"])
    with pytest.raises(Stop):
        run(config, StopsInTheFinal())
    with open_results(config) as results:
        assert not results.finished
    run(config)
    assert counted_games(config) == counted_games(whole)
    stored = query(config, "SELECT count(*) FROM games")
    run(config)
    assert query(config, "SELECT count(*) FROM games") == stored

    run(final_config(tmp_path / "broken", "abc", terms, ["honest"], disqualified=["b"]))
    assert sorted(final_of(config).finalists) == ["a", "c"]
    again = [game for game in export(config) if game["stage"] == "final"]
    assert len(again) == 2 * 60
    assert not {str(game["hands"]) for game in again} & {str(game["hands"]) for game in final}
    referee("verify", config)


@pytest.mark.slow
def test_a_final_stops_once_the_prizes_are_clear_and_samples_only_fill_seats(tmp_path):
    shutil.copytree(PROGRAMS.parent.parent / "sample_bots/planner", tmp_path / "bots/strong")
    write_bot(tmp_path / "bots/weak.py", "if kind == 'play': reply['count'] = 99")
    run(config := final_config(tmp_path, "", {"prizes": 1}, table_size=3, deals=2), jobs=2)
    final = final_of(config)
    assert (final.finalists, len(final.fillers), final.over) == (["strong", "weak"], 1, True)
    assert 0 < len(counted_games(config, "final")) < 3 * final.terms.deals


@pytest.mark.slow
def test_bots_kept_apart_share_no_game_that_counts_in_either_stage(tmp_path):
    def play(**settings):
        run(config := final_config(tmp_path, "abc", {"deals": 2}, table_size=3, deals=1, **settings), jobs=2)
        return [game for game in export(config) if {"a", "b"} <= set(game["bots"])], config

    shared, _ = play()
    none, config = play(apart=[["A", "b"]])
    assert ({game["stage"] for game in shared}, none) == ({"main", "final"}, [])
    assert (sorted(final_of(config).finalists), len(final_of(config).fillers)) == (["a", "b", "c"], 1)
    assert play()[0] == shared
