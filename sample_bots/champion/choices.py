"""Makes the two decisions. Rules settle those that must never go wrong, and the network weighs the rest."""

from bisect import bisect_right
from itertools import accumulate
from math import exp

from features import Features
from memory import Claim, Memory
from network import Network
from options import Option, list_options

# Close choices are left to chance, which keeps us hard to read and breaks endless repetitions.
TEMPERATURE = 0.5
# A choice whose score is further than this below the best is never made.
CLOSE = 1.0
# A hand of at most this many cards.
NEARLY_OUT = 4


class Luck:
    """A linear congruential generator, so that champion-native can draw the same numbers."""

    def __init__(self, seed: int) -> None:
        self.state = seed

    def choose(self, scores: list[float]) -> int:
        best = max(scores)
        chances = (exp((score - best) / TEMPERATURE) if score > best - CLOSE else 0 for score in scores)
        *bounds, total = accumulate(chances)
        self.state = (self.state * 6364136223846793005 + 1442695040888963407) % 2**64
        return bisect_right(bounds, (self.state >> 11) / 2**53 * total)


def has_plain_play(memory: Memory, options: list[Option]) -> bool:
    """Whether the first option is the only one, or goes out truthfully."""
    return len(options) == 1 or options[0].true_cards == sum(memory.hand)


def is_disproved(memory: Memory, claim: Claim) -> bool:
    needed: int = claim.cards + memory.hand[memory.table.rank]
    copies: int = memory.table.copies
    return needed > copies


def must_call(memory: Memory, claim: Claim, last: bool, noticed: bool) -> bool:
    table = memory.table
    # There is no telling how much of a hand has gone down hidden.
    if noticed or claim.hidden > 0.5 or (table.policed and memory.habits[table.player].caught_hiding):
        return True
    # One false card from a large hand is another matter: the pile may do the liar more good than harm.
    if is_disproved(memory, claim) and (claim.cards > 1 or table.sizes[table.player] <= NEARLY_OUT):
        return True
    # A last play that passes takes the win, or leaves us the last place.
    return last and (table.first_place_open or len(table.rivals(memory.seat)) == 1)


def choose_play(memory: Memory, turns_left: int, network: Network, luck: Luck) -> Option:
    options = list_options(memory.hand, memory.table)
    if has_plain_play(memory, options):
        return options[0]
    features = Features(memory)
    summary = network.sum_up(features.describe(turns_left))
    return options[luck.choose(network.play.scores(summary, list(map(features.describe_play, options))))]


def choose_call(
    memory: Memory, last: bool, noticed: bool, turns_left: int, network: Network, luck: Luck
) -> bool:
    # The stand-in for a forfeited seat cannot win, so it is not worth a risk.
    if memory.claim is None or memory.table.player in memory.table.forfeited:
        return False
    if must_call(memory, memory.claim, last, noticed):
        return True
    features = Features(memory)
    summary = network.sum_up(features.describe(turns_left))
    [score] = network.call.scores(summary, [features.describe_call(memory.claim, last)])
    return score > 0 if is_disproved(memory, memory.claim) else luck.choose([score, 0]) == 0
