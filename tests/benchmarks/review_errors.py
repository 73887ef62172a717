"""Measure how often a review finds a planted habit, holds its true gain, and gives advice that is worthless.

For each habit, a pool of deals is really played in this process: by the bot with the habit, by that bot with
each of its habits mended, and by the bot with its code fixed. Each run of the review's own rounds and
statistics then draws its deals from the pool, with replacement.
"""

import argparse
import statistics

import numpy as np
import trio

from referee.analysis.gains import judge_gain
from referee.lab.review import DEFAULT_GAMES, measure
from tests.in_process import sample
from tests.planted import InProcessGames, Planted

FORGETS, NEVER_PADS = "forgets-seen-cards", "never-pads"


class Dumper:
    """It fills every play up to `size` cards, and calls at most a last play."""

    def __init__(self, size, calls_last=True):
        self.size, self.calls_last = size, calls_last

    def handle(self, message):
        if message["type"] == "play":
            hand = sorted(message["hand"], key=lambda card: card[0] != message["rank"])
            true = sum(card[0] == message["rank"] for card in hand)
            padded = min(self.size, len(hand) - 1) if self.calls_last else self.size
            return {"id": message["id"], "cards": hand[: max(true, padded, 1)]}
        return {"id": message.get("id"), "call": self.calls_last and message.get("last")}


def usual():
    return [sample(name) for name in ("counter", "bluffer", "honest")]


# For each habit: the opponents at whose table it costs something, and the bot's other habits.
TABLES = {
    "discards-needed-card": (usual, [FORGETS]),
    NEVER_PADS: (lambda: [Planted("misses-provable-lie", FORGETS, NEVER_PADS) for _ in range(3)], [FORGETS]),
    "holds-back-true-cards": (usual, [FORGETS]),
    "lies-too-big": (usual, [FORGETS]),
    "misses-provable-lie": (lambda: [Dumper(4) for _ in range(3)], [FORGETS]),
    FORGETS: (lambda: [Dumper(3) for _ in range(3)], []),
    "calls-on-a-hunch": (usual, [FORGETS]),
    "lets-last-play-pass": (
        lambda: [Dumper(1, calls_last=False) for _ in range(3)],
        [FORGETS],
    ),
}


class DrawnGames:
    """These games are drawn from a pool. With `shuffle`, no mended habit gains or loses anything."""

    seats = 4

    def __init__(self, pool, sightings, seed, shuffle=False):
        chance = np.random.default_rng(seed)
        arms = np.array(list(pool.values()))
        drawn = arms[:, chance.integers(arms.shape[1], size=DEFAULT_GAMES // self.seats)]
        if shuffle:
            order = chance.random(drawn.shape[:2]).argsort(axis=0)
            drawn = np.take_along_axis(drawn, order[:, :, None], axis=0)
        self.arms, self.seen = dict(zip(pool, drawn, strict=True)), sightings

    async def play(self, habit, start, stop):
        return self.arms[habit][start:stop]

    async def sightings(self):
        return self.seen

    async def mishaps(self):
        return []


async def play_pool(bots, deals):
    games = InProcessGames(bots)
    pool = {None: await games.play(None, 0, deals)}
    sightings = await games.sightings()
    for sighting in sightings:
        pool[sighting.habit] = await games.play(sighting.habit, 0, deals)
    return pool, sightings


async def reviews(pool, sightings, runs, shuffle=False):
    drawn = (DrawnGames(pool, sightings, seed, shuffle) for seed in range(runs))
    return [await measure(games, DEFAULT_GAMES, lambda answer: None) for games in drawn]


async def main(deals, runs, wanted):
    print("habit | habits seen | gain of the real fix | put first | interval holds it | median games")
    for habit in (habit for habit in TABLES if not wanted or habit in wanted):
        opponents, others = TABLES[habit]
        pool, sightings = await play_pool([Planted(habit, *others), *opponents()], deals)
        fixed = await InProcessGames([Planted(*others), *opponents()]).play(None, 0, deals)
        truth = judge_gain(fixed, pool[None], 1).verdict.gap
        answers = await reviews(pool, sightings, runs)
        first = np.mean(
            [[each.sighting.habit for each in answer.advice[:1]] == [habit] for answer in answers]
        )
        verdicts = [
            each.gain.verdict for answer in answers for each in answer.habits if each.sighting.habit == habit
        ]
        held = sum(verdict.low <= truth <= verdict.high for verdict in verdicts) / runs
        games = statistics.median(answer.games for answer in answers)
        print(
            f"{habit} | {len(sightings)} | {truth:+.0f} | {first:.1%} | {held:.1%} | {games:,.0f}", flush=True
        )
    if not wanted or "none" in wanted:
        careless = Planted(
            "discards-needed-card", NEVER_PADS, FORGETS, "misses-provable-lie", "calls-on-a-hunch"
        )
        pool, sightings = await play_pool([careless, *usual()], deals // 2)
        advised = np.mean(
            [bool(answer.advice) for answer in await reviews(pool, sightings, 2 * runs, shuffle=True)]
        )
        print(
            f"Advice for a bot whose {len(sightings)} habits cost nothing: {advised:.1%} of {2 * runs} runs"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=250, help="the size of each pool")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "habits", nargs="*", help="only these habits; 'none' is the bot whose habits cost nothing"
    )
    arguments = parser.parse_args()
    trio.run(main, arguments.deals, arguments.runs, arguments.habits)
