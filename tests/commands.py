"""Runs the real `referee` command, and writes the configs and bots that tests give it."""

import contextlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from referee.cli.main import parse

ROOT = Path(__file__).parent.parent
PROGRAMS = ROOT / "tests" / "programs"
REFEREE = [sys.executable, "-m", "referee"]
SEED = "a long seed that nobody guesses 7Qx"
THREE_SAMPLES = ("honest", "counter", "bluffer")


def referee(*words, code=0, cwd=None, env=None, **options):
    """`env` adds to the environment. Asserts the exit code, and that there was no traceback of ours."""
    done = subprocess.run(
        [*REFEREE, *map(str, words)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=300,
        **options,
    )
    assert done.returncode == code, f"exit {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    assert "\nTraceback" not in "\n" + done.stderr, done.stderr
    return done


def start_referee(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*REFEREE, *map(str, words)], **pipes | options)


def write_config(folder, bots=THREE_SAMPLES, rules=None, limits=None, file="t.toml", **settings):
    """`bots` holds samples' names and entries as dicts. A setting of None is left out."""

    def lines(values):
        return [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items() if v is not None]

    text = lines({"seed": SEED, "deals": 2} | settings)
    text += ["[rules]", *lines(rules or {}), "[limits]", *lines(limits or {})]
    for bot in bots:
        text += ["[[bots]]", *lines({"sample": bot} if isinstance(bot, str) else bot)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = Path(folder, file)
    path.write_text("\n".join(text) + "\n", encoding="utf-8")
    return path


def write_quick_config(folder, bots=THREE_SAMPLES, *others, **settings):
    """For a test of the run itself: a cheap bot plays under each sample's name."""
    need("perl")
    quick = {"path": str(PROGRAMS / "quick.pl")}
    bots = [quick | {"name": bot} if isinstance(bot, str) else bot for bot in bots]
    return write_config(folder, bots, *others, **settings)


def printed(*words):
    """The stdout of a command that only reads, run in this process, which spares it the start-up."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(io.StringIO()):
        arguments = parse(list(map(str, words)))
        assert not arguments.run(arguments)
    return output.buffer.getvalue().decode()


def write_bot(path, on_message="pass", setup="", at_exit=""):
    """A Python bot that plays soundly, after `on_message` has had its way with `m` and `reply`."""
    source = (PROGRAMS / "template.py").read_text()
    for marker, code, indent in (
        ("SETUP", setup, ""),
        ("MESSAGE", on_message, "    "),
        ("EXIT", at_exit, ""),
    ):
        source = source.replace(f"{indent}# {marker}", textwrap.indent(textwrap.dedent(code).strip(), indent))
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    return path


def standings(results, table="standings"):
    document = json.loads(printed("standings", results, "--table", table, "--format", "json"))
    rows = document[table.replace("-", "_")]
    return rows if table == "head-to-head" else {row["bot"]: row for row in rows}


def export(results):
    return [json.loads(line) for line in printed("export", results).splitlines()]


def query(config, statement, *values, suffix=".results"):
    """Runs SQL on the results of `config`."""
    address = f"{config.with_suffix(suffix).as_uri()}/results.sqlite?mode=rw"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def stored_games(config):
    try:
        return int(query(config, "SELECT total(played) FROM matches")[0][0])
    except sqlite3.OperationalError:
        return 0


def need(*programs):
    """Skip by name where a program is missing, except in CI, which installs them all."""
    for program in programs:
        if not shutil.which(program):
            unavailable(f"{program} is not installed")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_sandbox():
    need("bwrap")
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if subprocess.run(trial, capture_output=True).returncode:
        unavailable("bubblewrap may not make namespaces here")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def processes_mentioning(text):
    """The ids of live processes with `text` in their command line."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
        except OSError:
            continue
    return found
