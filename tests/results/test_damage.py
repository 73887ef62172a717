"""Check that damage is called damage, and that no other trouble is."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys

import msgspec
import pytest

from referee.errors import RefereeError
from referee.results.database import explained
from referee.results.reader import open_results
from tests.commands import REFEREE, export, need, need_sandbox, query, referee, write_config
from tests.damage import exit_code, make_results, try_damage

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return make_results(tmp_path_factory.mktemp("damage") / "sound")


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound.parent, tmp_path / "copy") / "t.toml"


def test_flips_and_cuts_give_no_traceback_and_what_verifies_can_be_read(sound, tmp_path):
    verified = [try_damage(sound, tmp_path / str(seed), seed, resume=seed % 5 == 0) for seed in range(30)]
    assert 0 < sum(verified) < 30


def test_verify_notices_a_missing_last_byte_and_export_saves_the_games(copy):
    games = export(copy)
    file = copy.with_suffix(".results") / "results.sqlite"
    file.write_bytes(file.read_bytes()[:-1])
    for command in ("verify", "tournament"):
        said = referee(command, copy, code=2).stderr
        assert "is damaged" in said
        assert f"referee export {file.parent} > games.jsonl" in said
        assert ("--fresh" in said) == (command == "tournament")
    assert [json.loads(line) for line in referee("export", copy, code=2).stdout.splitlines()] == games


def test_a_broken_list_of_tables_is_damage_to_a_salvage_too(copy):
    file = copy.with_suffix(".results") / "results.sqlite"
    data = bytearray(file.read_bytes())
    # One of the first page's pointers to its rows.
    data[128] ^= 0x20
    file.write_bytes(data)
    assert exit_code("export", copy) == 2


def test_export_goes_on_past_a_damaged_game_and_a_damaged_match(copy):
    query(copy, "UPDATE games SET record = x'c1' WHERE number = 7")
    query(copy, "UPDATE matches SET places = 'text' WHERE first_game = 9")
    saved = referee("export", copy, code=2).stdout.splitlines()
    assert [json.loads(line)["game"] for line in saved] == [8, 11, 12]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE faults SET explanation = '{'",
        "UPDATE faults SET bot = 99",
        "DELETE FROM faults",
        "UPDATE logs SET seat = 9",
        "UPDATE contents SET data = x'00'",
        "UPDATE files SET path = CAST('../out' AS BLOB)",
        "UPDATE revisions SET json = '[]'",
        "UPDATE register SET json = '{}'",
    ],
)
def test_verify_checks_more_than_the_games(copy, change):
    query(copy, change)
    assert exit_code("verify", copy) in (1, 2)


def test_an_error_of_the_readers_own_is_not_called_damage(copy):
    with pytest.raises(msgspec.DecodeError), open_results(copy):
        msgspec.json.decode(b"{")


def test_locks_that_do_not_work_are_not_called_damage(tmp_path):
    error = sqlite3.OperationalError("locking protocol")
    error.sqlite_errorcode = sqlite3.SQLITE_PROTOCOL
    with pytest.raises(RefereeError, match="network disk") as caught, explained(tmp_path):
        raise error
    assert "damaged" not in str(caught.value)


def confined(script, *words, folder):
    """Runs `script` and then the command in a mount namespace, with no power over others' files."""
    need_sandbox()
    need("setpriv")
    powerless = "setpriv --bounding-set=-all --inh-caps=-all"
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'{script} && exec {powerless} "$@"',
        "sh",
    ]
    return subprocess.run([*command, *REFEREE, *words], cwd=folder, capture_output=True, text=True)


def test_results_that_are_not_ours_to_read_say_so(copy):
    done = confined("chmod 0 t.results", "standings", "t.toml", folder=copy.parent)
    copy.with_suffix(".results").chmod(0o700)
    assert (done.returncode, "Permission denied" in done.stderr) == (1, True), done.stderr


KILLED_WRITER = """
import os, sqlite3
db = sqlite3.connect("t.results/results.sqlite", isolation_level=None)
db.execute("UPDATE settings SET json = json_set(json, '$.name', 'only in the log')")
os._exit(0)
"""
DISKS = {
    "full": "{ cat /dev/zero > disk/filler 2>/dev/null; true; }",
    "read-only": "mount -o remount,ro disk",
}


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("disk", DISKS)
def test_results_on_a_full_or_read_only_disk_can_be_read(copy, disk, killed):
    if killed:
        subprocess.run([sys.executable, "-c", KILLED_WRITER], cwd=copy.parent, check=True)
        os.remove(copy.parent / "t.results/results.sqlite-shm")
    (copy.parent / "disk").mkdir()
    script = f"mount -t tmpfs -o size=1m none disk && cp t.results/* disk && {DISKS[disk]}"
    done = confined(script, "report", "disk", "--out", "site", folder=copy.parent)
    assert done.returncode == 0, done.stderr
    assert ("only in the log" in (copy.parent / "site/index.html").read_text()) == killed


def test_a_full_temporary_folder_is_named(tmp_path):
    (tmp_path / "small").mkdir()
    write_config(tmp_path, ["champion", "honest"])
    script = "mount -t tmpfs -o size=64k none small && export TMPDIR=$PWD/small"
    done = confined(script, "tournament", "t.toml", folder=tmp_path)
    assert done.returncode == 1
    assert f"no space left for temporary files in {tmp_path}/small" in done.stderr
