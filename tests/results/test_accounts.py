"""Check that a server's folder with accounts in format 1 opens whole, and is migrated whole or not at all."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys

import pytest

from referee.config.file import load_config
from referee.course.directory import enrol
from referee.entries.source import sample_names
from referee.results import account_schema
from referee.results.accounts import ACCOUNTS_FILE, open_accounts
from referee.server.publishing import publish
from tests.commands import ROOT, query, referee
from tests.results.test_formats import holds
from tests.serving import poll, serving

FIXTURE = ROOT / "tests/fixtures/server-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())

DIES_AT_STATEMENT = """
import os, shutil, sqlite3, sys
from pathlib import Path
from referee.results.accounts import open_accounts

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    db.set_trace_callback(lambda _: next(statements, None) is None and os.kill(os.getpid(), 9))
    return db

sqlite3.connect = connect
for count in range(1000):
    statements, folder = iter(range(count)), shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{count}")
    if not os.fork():
        with open_accounts(Path(folder)):
            os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.fixture
def config(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "club") / "club.toml"


def grades(config):
    return referee("standings", config, "--table", "grades", "--format", "csv").stdout


def games(config):
    return [query(config, "SELECT * FROM games", suffix=suffix) for suffix in (".results", ".ladder")]


@pytest.mark.slow
def test_a_released_server_s_folder_opens_whole_and_plays_no_new_game(config):
    played = games(config)
    assert grades(config) == EXPECTED["grades"]
    with serving(config) as server:
        poll(server.client(), "/api/contest", lambda contest: contest["phase"] == "finished")
        for name, token in EXPECTED["tokens"].items():
            client, before = server.client(), EXPECTED["me"][name]
            assert client.get(f"/enter?token={token}").headers["location"] == "/me"
            me = poll(
                client, "/api/me", lambda me, before=before: holds(me["challenges"], before["challenges"]), 30
            )
            assert me["name"] == name
            assert holds(me["uploads"], before["uploads"])
        assert server.host().get("/api/host/grades").text == EXPECTED["served_grades"]
    assert games(config) == played
    assert grades(config) == EXPECTED["grades"]


def test_a_kill_at_any_statement_of_the_migration_loses_nothing(config, tmp_path):
    def contents(folder):
        with open_accounts(folder) as accounts:
            entries = [accounts.holder(token)[1].entry for token in EXPECTED["tokens"].values()]
            uploads = {each.id: accounts.content(each) for name in entries for each in accounts.uploads(name)}
            histories = [(accounts.challenges(name, 9), accounts.efforts("", name)) for name in entries]
            return entries, uploads, histories, accounts.directory()

    ladder = config.with_suffix(".ladder")
    subprocess.run([sys.executable, "-c", DIES_AT_STATEMENT, ladder, tmp_path / "kills"], check=True)
    whole = contents(ladder)
    assert (whole[0], sorted(whole[1])) == (list(EXPECTED["tokens"]), [1, 2, 3, 4, 5])
    versions = []
    for folder in sorted((tmp_path / "kills").iterdir(), key=lambda folder: int(folder.name)):
        with contextlib.closing(sqlite3.connect(folder / ACCOUNTS_FILE)) as db:
            versions.append(account_schema.version_of(db))
        assert contents(folder) == whole
    assert len(versions) > 15
    assert versions == [1] * (len(versions) - 1) + [account_schema.VERSION]


@pytest.mark.slow
def test_visitors_see_no_id_of_a_namesake_and_no_real_name_once_there_are_public_names(config):
    def served(roster):
        (config.parent / "class.csv").write_text(roster)
        enrol(loaded := load_config(config), save=True)
        published = [publish(folder, loaded, print, None) for folder in (loaded.results, loaded.ladder)]
        names = {name for each in published for name in each.public_names.values()}
        return names, b"".join(
            page for each in published for page in (each.standings_json, *each.pages.values())
        )

    roster = (config.parent / "class.csv").read_text()
    assert served(roster)[0] - set(sample_names()) == {"José Núñez", "Sam Lee", "Sam Lee (2)", "Visitor"}
    roster = roster.replace("team\n", "team,public_name\n").replace(
        "a1@example.org,Aces", "a1@example.org,Aces,Lynx"
    )
    names, _ = served(roster)
    assert "Lynx" in names
    for text in (
        roster,
        roster[: roster.index("Jos")],
        roster[: roster.index(",team")],
        roster[: roster.index("Sam") + 3],
    ):
        shown, pages = served(text)
        assert shown == names
        assert [cell for cell in ("Núñez", "Sam Lee", "example.org") if cell.encode() in pages] == []


def test_a_source_that_was_uploaded_says_when_it_was_received(config, tmp_path):
    said = referee("export", config, "--source", "José Núñez", "--out", tmp_path / "out").stdout
    assert f"Received:   {EXPECTED['me']['José Núñez']['uploads'][0]['received'][:19]}" in said
