"""Test the clock at move_ms = 50 and bank_ms = 0, with four busy processes a core, for about six minutes."""

import signal
import tempfile
import time
from pathlib import Path

import trio

from tests.benchmarks.measuring import Scorecard
from tests.commands import PROGRAMS, start_referee, write_bot, write_config
from tests.load import EIGHT_THREADS, busy_machine
from tests.matches import play_match

TIGHT = {"move_ms": 50, "bank_ms": 0, "sandbox": "required"}
TRIVIAL = PROGRAMS / "trivial.c"


async def healthy_moves(card, name, bots, wanted):
    moves = forfeits = 0
    while moves <= wanted:
        played = await play_match(*bots, seats=len(bots), deals=3, **TIGHT)
        moves += played.tally.plays + played.tally.asked
        forfeits += played.tally.forfeits()
    card.add(name, f"{forfeits} forfeits in {moves:,} moves", "none", not forfeits)


async def slow_moves(card, name, bot):
    """Time one move in each match, on a new process. A forfeit at a later move would not count."""
    caught = 0
    for _ in range(100):
        played = await play_match(bot, TRIVIAL, seats=2, max_turns=1, **TIGHT)
        caught += played.verdicts == [(0, 0, "timeout")]
    card.add(name, f"{caught} of 100 forfeit", "all", caught == 100)


def ctrl_c(card, folder):
    write_bot(folder / "long.py", "if asked: think(60)")
    config = write_config(
        folder, [{"path": "long.py"}, "honest", "counter"], limits={"move_ms": 100_000}, sandbox="required"
    )
    waits = []
    for _ in range(5):
        with start_referee("tournament", config) as process:
            process.stderr.readline()
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            started = time.monotonic()
            process.communicate()
            waits.append(time.monotonic() - started)
        assert process.returncode == 130
    card.add("Ctrl-C during a long move, slowest of 5", f"{max(waits):.2f} s", "2 s", max(waits) <= 2)


async def measure(card, folder):
    healthy = write_bot(folder / "healthy.py", "if asked: think(0.02)")
    greedy = write_bot(folder / "greedy.py", setup=EIGHT_THREADS)
    await healthy_moves(card, "20 ms of thought", [healthy, TRIVIAL, TRIVIAL, TRIVIAL], 1000)
    await slow_moves(card, "100 ms of thought", write_bot(folder / "thinker.py", "if asked: think(0.1)"))
    await slow_moves(card, "100 ms of sleep", write_bot(folder / "sleeper.py", "if asked: time.sleep(0.1)"))
    await healthy_moves(
        card, "20 ms of thought beside eight threads", [healthy, greedy, TRIVIAL, TRIVIAL], 300
    )


def main():
    card = Scorecard()
    with tempfile.TemporaryDirectory() as name, busy_machine(per_core=4, seconds=1800):
        trio.run(measure, card, Path(name))
        ctrl_c(card, Path(name))
    card.exit()


if __name__ == "__main__":
    main()
