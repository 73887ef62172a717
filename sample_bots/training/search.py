"""Looks for scripts that beat a table of champions, in each variant. Needs a C++ compiler, but no PyTorch."""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from sample_bots.training import weights
from sample_bots.training.exploits import MOST_WINS, VARIANTS, Exploit, keep, known_exploits
from sample_bots.training.pool import MATCH_GAMES, exploit_lineup
from sample_bots.training.simulator import library, play_games
from sample_bots.training.styles import CHAMPION, PLANNER, Style, odd, with_trait

NEWCOMERS = 16
LEADERS = 5
# A script is ranked as if it had also lost so many games, so that one lucky match does not put it first.
HANDICAP = 24


class Search:
    """Each generation tries new scripts and variations of the best, and then plays the best again."""

    def __init__(self, variant: str, champion: np.ndarray, chance: random.Random) -> None:
        self.variant, self.champion, self.random = variant, champion, chance
        self.known = [exploit._replace(variant=variant) for exploit in known_exploits()]
        self.untried = [exploit for exploit in known_exploits() if exploit.variant == variant]
        self.wins: Counter[Exploit] = Counter()
        self.games: Counter[Exploit] = Counter()

    def wins_of(self, exploit: Exploit, games: int) -> float:
        lineup = exploit_lineup(exploit, Style(network=CHAMPION))
        totals = play_games(lineup, self.champion, games, self.random.getrandbits(31))
        return float(totals["wins"][len(lineup.styles) - 1])

    def leaders(self) -> list[Exploit]:
        ranked = sorted(self.games, key=lambda each: -self.wins[each] / (self.games[each] + HANDICAP))
        return ranked[:LEADERS]

    def newcomer(self) -> Exploit:
        random, leaders = self.random, self.leaders()
        if self.untried:
            return self.untried.pop()
        if not leaders or random.random() < 0.35:
            return Exploit(self.variant, odd(random))
        if self.known and random.random() < 0.15:
            return random.choice(self.known)
        parent, mate = random.choices(leaders, k=2)
        if random.random() < 0.15:
            first = random.choice([PLANNER, odd(random), mate.style])
            return Exploit(self.variant, first, random.choice([1, 4, 12]), parent.style)
        half = "other_style" if parent.switch_games and random.random() < 0.5 else "style"
        style = getattr(parent, half)
        if random.random() < 0.25:
            style = Style(*map(random.choice, zip(style, random.choice([mate.style, PLANNER]), strict=True)))
        return parent._replace(**{half: with_trait(style, random)})

    def run(self, seconds: float) -> Exploit:
        deadline = time.process_time() + seconds
        while not self.games or time.process_time() < deadline:
            for exploit in [*(self.newcomer() for _ in range(NEWCOMERS)), *self.leaders()]:
                self.wins[exploit] += self.wins_of(exploit, MATCH_GAMES)
                self.games[exploit] += MATCH_GAMES
                if time.process_time() > deadline:
                    break
        return self.leaders()[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("variants", nargs="*", metavar="VARIANT", help=f"any of {', '.join(VARIANTS)} (default: all)")
    add("--weights", type=Path, default=weights.CHAMPION_FOLDER, metavar="FOLDER", help="a run's or a bot's")
    add("--seconds", type=float, default=30, help="of search in each variant (default: %(default)s)")
    add("--games", type=int, default=1008, help="fresh ones, for the best script (default: %(default)s)")
    add("--keep", action="store_true", help="add each variant's best script to the training pool")
    add("--seed", help="default: random")
    arguments = parser.parse_args()
    if unknown := set(arguments.variants) - set(VARIANTS):
        parser.error(f"no such variant: {', '.join(sorted(unknown))}. Choose from {', '.join(VARIANTS)}")
    if not (arguments.weights / "weights").is_dir():
        parser.error(f"{arguments.weights} has no weights/; name the folder of a run, or of the champion")
    if arguments.games < 1:
        parser.error("--games must be at least 1")

    library()
    champion, missed = weights.in_thousandths(weights.read(arguments.weights)), False
    for variant in arguments.variants or VARIANTS:
        search = Search(variant, champion, random.Random(arguments.seed))
        best = search.run(arguments.seconds)
        share = search.wins_of(best, arguments.games) / arguments.games
        print(f"{share:.1%} for the best of {len(search.games):,} scripts: {best.to_json()}", flush=True)
        missed |= share > MOST_WINS
        if arguments.keep:
            keep(best)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
