"""Who plays next on a ladder."""

import collections
import random

from referee.live.matchmaking import choose_table
from referee.results.accounts import Effort


def run_ladder(costs, efforts, seconds):
    """`costs` are each bot's seconds a game. Returns the seconds of the tables that each sat at."""
    chance, seated = random.Random(0), collections.Counter()
    while seconds > 0 and (pairing := choose_table(efforts, efforts, 4, 400, chance)):
        games = 4 * pairing.deals
        elapsed = games * sum(costs[name] for name in pairing.names)
        seconds -= elapsed
        for name in pairing.names:
            efforts[name].games += games
            efforts[name].thinking += games * costs[name]
            efforts[name].machine += games * costs[name]
            seated[name] += elapsed
    return seated


def test_a_slow_bot_gets_no_more_than_its_share_while_others_want_to_play():
    costs = {f"bot {n}": 0.05 for n in range(9)} | {"slow": 2.0}
    efforts = {name: Effort() for name in costs}
    seated = run_ladder(costs, efforts, 150)
    assert max(effort.games for effort in efforts.values()) < 450
    assert efforts["slow"].games > 0
    assert seated["slow"] < 0.2 * 150


def test_a_newcomer_plays_first_and_the_ladder_rests_once_all_have_played_enough():
    costs = {f"bot {n}": 0.01 for n in range(8)} | {"very slow": 100.0}
    efforts = {name: Effort() for name in costs}
    run_ladder(costs, efforts, 10**6)
    assert choose_table(efforts, efforts, 4, 400, random.Random(0)) is None
    assert min(effort.games for name, effort in efforts.items() if name != "very slow") >= 400
    efforts["bot 0"] = Effort(games=1, machine=0.0)
    efforts["new"] = Effort()
    first = choose_table(efforts, efforts, 4, 400, random.Random(0))
    assert (first.lead, first.deals, "very slow" in first.names) == ("new", 1, False)


def test_bots_kept_apart_never_share_a_table():
    efforts, chance = {name: Effort(games=1) for name in "abcde"}, random.Random(0)
    for lead in "abcde" * 10:
        names = choose_table(
            efforts, [lead], 4, 400, chance, lambda names: not {"a", "b"} <= set(names)
        ).names
        assert (len(names), {"a", "b"} <= set(names)) == (4, False)
