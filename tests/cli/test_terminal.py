"""Check the command in a real pseudo-terminal."""

import fcntl
import json
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios
import textwrap
import time

import pytest

from tests.cli.running import command
from tests.commands import (
    REFEREE,
    ROOT,
    SEED,
    processes_mentioning,
    referee,
    wait_until,
    write_bot,
    write_config,
)


class Terminal:
    def __init__(self, *words, cwd=None, program=REFEREE):
        self.screen = ""
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self.process = subprocess.Popen(
            [*program, *map(str, words)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def read(self, until=rb"(\]|s)> $|\(Pdb\) $"):
        """Return what appears up to the next prompt, or up to the end."""
        text = b""
        while not re.search(until, text):
            assert select.select([self._master], [], [], 120)[0], self.screen
            try:
                text += os.read(self._master, 4096)
            except OSError:
                break
        self.screen += text.decode()
        return text.decode()

    def type(self, line):
        os.write(self._master, line.encode() + b"\n")
        return self.read()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--seats", 2), ("--hidden-cards", "--play-on", "--decks", 2)])
def test_a_person_plays_to_the_end_with_typos_and_no_clock(tmp_path, flags):
    with Terminal(
        "play", "--seed", SEED, "--move-ms", 100, "--bank-ms", 0, "--max-turns", 300, *flags, cwd=tmp_path
    ) as terminal:
        shown = terminal.read()
        time.sleep(0.3)
        typos = {"Call ": ["maybe"], "Your turn": ["zz", "", "2 " * 9, "\x7f\x1b[A"]}
        turns = 0
        while "Game over" not in shown:
            hand = re.search(r"Your hand: (.*)", shown)[1].split()
            kind = "Your turn" if "Your turn" in shown else "Call "
            while typos[kind]:
                assert "Try again" in terminal.type(typos[kind].pop())
            if kind == "Call ":
                shown = terminal.type("y" if "last of that hand" in shown else "")
            else:
                hiding = "--hidden-cards" in flags and len(hand) > 1
                shown = terminal.type(f"{hand[0].lower()} {hand[1][0]} as 1" if hiding else hand[0].lower())
                assert "Human claims 1 " in shown
                turns += 1
        assert terminal.process.wait(30) == 0
    assert turns >= 5
    assert re.search(r"Places: .*\d\. Human", shown)
    assert "forfeit" not in terminal.screen
    assert "referee replay play-1.results 1" in shown
    results = tmp_path / "play-1.results"
    story = command("replay", results, 1, "--bot", "Human").stdout
    assert re.findall(r"Human held (.*)", story) == [
        " ".join(hand.split()) for hand in re.findall(r"Your hand: (.*)\nYour turn", terminal.screen)
    ]
    assert re.search(r"Places: .*", story)[0] in shown
    command("verify", results)
    assert json.loads(command("standings", results, "--format", "json").stdout)["finished"]
    rerun = command("replay", results, 1, "--bot", "counter", "--with", "sample:counter").stdout
    assert re.search(r"\n0 of \d\d+ answers differed", rerun)


@pytest.mark.slow
def test_a_seed_seats_a_person_and_deals_as_in_the_first_release(tmp_path):
    shown = referee("play", "sample:random", "sample:bluffer", "--seed", 7, input="", cwd=tmp_path).stdout
    assert "In turn order: random, counter, Human, bluffer. counter opens." in shown
    assert "Your hand: AD  2C  3C  4C  5H  6D 6H  9C 9S  JS  QS  KD KS" in shown


@pytest.mark.slow
def test_the_manuals_breakpoint_stops_a_bot_that_reads_piped_messages(tmp_path):
    manual = (ROOT / "docs/author/lab.md").read_text()
    stop = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    command("new", tmp_path / "v1", "--lang", "python")
    command(
        "match",
        tmp_path / "v1",
        "--seats=2",
        "--deals=1",
        "--jobs=1",
        f"--results={tmp_path}/match-1.results",
    )
    strategy, line = tmp_path / "v1/strategy.py", '        hand: list[str] = turn["hand"]\n'
    stop = textwrap.indent(re.sub(r"== \d+", ">= 3", stop), " " * 8)
    strategy.write_text(strategy.read_text().replace(line, stop + line))
    pipeline = re.search(r"referee (replay \S+) \d+ (.*\| )python3(.*)", manual)
    script = f"{shlex.join(REFEREE)} {pipeline[1]} 1 {pipeline[2]}{shlex.quote(sys.executable)}{pipeline[3]}"
    with Terminal("-c", script, cwd=tmp_path, program=["sh"]) as terminal:
        assert "choose_cards" in terminal.read()
        assert "'play'" in terminal.type("p turn['type']")


@pytest.mark.slow
@pytest.mark.parametrize(("leave", "code"), [("quit", 0), ("\x04", 0), (signal.SIGINT, 130)])
def test_a_person_can_leave(tmp_path, leave, code):
    with Terminal("play", "sample:random", cwd=tmp_path) as terminal:
        assert "random" in terminal.read()
        if isinstance(leave, str):
            assert "You left" in terminal.type(leave)
        else:
            terminal.process.send_signal(leave)
            assert "Traceback" not in terminal.read()
        assert terminal.process.wait(30) == code


@pytest.mark.slow
def test_the_progress_bar_shows_on_a_terminal_only(tmp_path):
    with Terminal("tournament", write_config(tmp_path)) as terminal:
        assert re.search(r"0/6 .*games/s", terminal.read())
    assert "games/s" not in referee("tournament", tmp_path / "t.toml", "--fresh").stderr


def test_help_imports_nothing_slow():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *REFEREE[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"trio", "msgspec", "numpy", "tabulate", "jinja2", "tqdm"}


@pytest.mark.slow
def test_bots_are_watched_while_a_person_thinks(tmp_path):
    started = tmp_path / "thinking"
    setup = f"""
        import threading
        def hoard():
            while not os.path.exists({str(started)!r}): time.sleep(0.01)
            kept = b'x' * (200 << 20)
            time.sleep(60)
        threading.Thread(target=hoard, daemon=True).start()
    """
    bot = write_bot(tmp_path / f"hoarder-{os.getpid()}.py", setup=setup)
    with Terminal("play", bot, "--seats", 3, "--memory-mb", 100, "--sandbox", "off") as terminal:
        terminal.read()
        assert processes_mentioning(f"./{bot.name}")
        started.touch()
        wait_until(lambda: not processes_mentioning(f"./{bot.name}"), 30)


@pytest.mark.slow
def test_a_wait_is_shown_on_a_terminal_only_and_leaves_no_trace(tmp_path):
    release = tmp_path / "release"
    write_bot(tmp_path / "late.py", setup=f"while not os.path.exists({str(release)!r}): time.sleep(0.01)")
    config = write_config(
        tmp_path, ["honest", {"path": "late.py"}], limits={"startup_ms": 100_000}, sandbox="off", deals=1
    )
    with Terminal("tournament", config, "--jobs", 1) as terminal:
        terminal.read(until=rb"Getting bot 2 of 2 ready \(late\)\.\.\. \d+ s")
        release.touch()
        terminal.read()
    lines = []
    for written in terminal.screen.split("\n"):
        line = ""
        for part in written.split("\r"):
            line = part + line[len(part) :]
        lines.append(line.rstrip())
    piped = referee("tournament", config, "--results", tmp_path / "other")
    assert lines[0] == piped.stderr.splitlines()[0]
    assert lines[1:5] == piped.stdout.splitlines()[:4]
