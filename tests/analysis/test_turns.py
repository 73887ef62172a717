import msgspec
import pytest

from referee.analysis.decisions import Fact, read_decisions
from referee.analysis.outcomes import summarise
from referee.analysis.turns import NOBODY, turns_of
from referee.results.codecs import Damaged
from referee.results.reader import open_results
from referee.rules.cards import RANKS
from referee.rules.record import Turn
from referee.rules.variants import Rules
from tests.reports.web_results import Rascal, rascals, store_games

VARIANTS = [
    (4, Rules(max_turns=150)),
    (5, Rules(max_turns=150, play_on=True, honest_count=False)),
    (3, Rules(max_turns=150, decks=3)),
    (2, Rules(max_turns=150, honest_count=False)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("size", "rules"), VARIANTS)
def test_the_fast_reading_agrees_with_the_replay_and_the_tallies(tmp_path, size, rules):
    bots = rascals(size - 1) | {"fragile": Rascal(0.005 if size > 2 else 0)}
    with open_results(store_games(tmp_path, bots, size, deals=5, rules=rules)) as results:
        games = list(results.games())
        turns = turns_of(games, [game.record() for game in games])
        replays = [game.replay() for game in games]
        steps = [step for replay in replays for step in replay.steps]
        hands_before = [
            hands
            for replay in replays
            for hands in [replay.hands, *(step.hands for step in replay.steps)][:-1]
        ]
        decisions, tallies = read_decisions(results), summarise(results).tallies
    assert len(steps) == len(turns.game)
    for index, step in enumerate(steps):
        got = turns.player[index], turns.foul[index], turns.lie[index], turns.caller[index]
        assert got == (step.player, bool(step.foul), step.lie, NOBODY if step.caller is None else step.caller)
        assert (turns.stand_in[index], RANKS[turns.rank[index]]) == (step.stand_in, step.rank)
        assert turns.pile[index] + len(step.cards) == (step.pile if step.taker is None else len(step.taken))
        for seat, hand in enumerate(hands_before[index]):
            assert turns.sizes[index, seat] == len(hand)
            assert turns.held[index, seat] == sum(card[0] == step.rank for card in hand)
            assert step.stand_in or turns.asked[index, seat] == (seat in step.answered)

    def count(bot, fact):
        return sum(int((part["facts"] & int(fact) > 0).sum()) for part in decisions.parts[bot])

    for bot in range(size):
        assert (count(bot, Fact.LIED), count(bot, Fact.FOULED)) == (
            tallies["lies"][bot],
            tallies["fouls"][bot],
        )
        assert count(bot, Fact.FORFEITED) == tallies["crash"][bot]
    # Only the fragile bot has a stand-in, and calls of a stand-in are left out.
    assert count(size - 1, Fact.CALLED) == tallies["calls"][size - 1]
    assert count(size - 1, Fact.ASKED_LIE | Fact.ASKED_TRUTH) == tallies["asked"][size - 1]


@pytest.mark.parametrize(
    "change",
    [
        {"first": 7},
        {"hands": [b"\xff"] * 3},
        {"hands": [b""] * 3},
        {"hands": []},
        {"turns": [Turn(b"\xff")]},
        {"turns": [Turn(b"\0\0")]},
        {"turns": [Turn(b"\3", caller=9)]},
    ],
)
def test_an_impossible_record_is_damage(tmp_path, change):
    with open_results(store_games(tmp_path, rascals(3), 3)) as results:
        game = results.game(1)
        record = msgspec.structs.replace(game.record(), **change)
    with pytest.raises(Damaged):
        turns_of([game], [record])
