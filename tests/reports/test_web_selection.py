"""Check which games get a replay, which moments are picked from them, and the results by seat."""

import collections

import pytest

from referee.analysis.standings import Standings
from referee.reports.web.seats import results_by_seat
from referee.reports.web.selection import Budget, select_replays
from referee.reports.web.site import site_files
from referee.results.reader import open_results
from referee.rules.variants import Rules
from tests.reports.web_results import Rascal, rascals, store_games


@pytest.fixture(scope="module")
def standings(tmp_path_factory):
    bots = rascals(5) | {"fragile": Rascal(0.01)}
    folder = store_games(tmp_path_factory.mktemp("field"), bots, 3, 2, Rules(max_turns=80))
    with open_results(folder) as results:
        yield Standings(results)


def test_small_results_have_every_replay(standings):
    selection = select_replays(standings)
    assert selection.complete
    assert list(selection.replays) == [game.number for game in standings.results.games()]


def test_the_worst_call_is_the_costliest_wrong_one(standings):
    worst = collections.Counter()
    for game in standings.results.games():
        for step in game.replay().steps:
            if step.caller is not None and not step.lie:
                bot = game.bots[step.caller].id
                worst[bot] = max(worst[bot], len(step.taken))
    highlights = select_replays(standings).highlights
    assert {bot: highlights[bot, "worst-call"].moment.score[0] for bot in worst} == worst


def test_every_highlight_is_the_bots_own_doing(standings):
    for (bot, kind), highlight in select_replays(standings).highlights.items():
        game, moment = standings.results.game(highlight.game), highlight.moment
        replay = game.replay()
        step = replay.steps[moment.turn - 1]
        assert game.bots[moment.seat].id == bot
        if kind == "bluff":
            assert (step.player, step.lie, step.caller, step.stand_in) == (moment.seat, True, None, False)
        elif kind == "comeback":
            assert replay.places[moment.seat] == 1
            gone = {f.seat for f in game.record().forfeits if f.turns - f.calling < moment.turn}
            leader = min(len(hand) for seat, hand in enumerate(step.hands) if seat not in gone)
            assert len(step.hands[moment.seat]) - leader == moment.score[0]


def test_large_results_get_a_stated_selection_that_slights_no_bot(standings):
    budget = Budget(searched_games=6)
    selection = select_replays(standings, budget=budget)
    assert (selection.searched, selection.complete) == (6, False)
    assert all(selection.highlights_of(row.bot) for row in standings.rows)
    examples = {game for forfeits in selection.forfeits.values() for game, _ in forfeits}
    assert examples
    losses = set().union(*selection.losses.values())
    assert set(selection.replays) == examples | losses | {each.game for each in selection.highlights.values()}

    other = next(game for game in standings.results.games() if game.number not in selection.replays)
    files = site_files(standings, select_replays(standings, [other], budget), with_logs=False)
    assert f"games/{other.number}.js" in files
    assert f"{len(selection.replays) + 1} replays out of 120 games" in files["games.html"].decode()


def test_long_games_use_up_the_budget_sooner(standings):
    selection = select_replays(standings, budget=Budget(searched_bytes=1, forfeit_bytes=0))
    assert selection.searched == len(selection.replays) == 1
    pages = b"".join(site_files(standings, selection, with_logs=False).values())
    assert b"it exited with code 3" in pages


@pytest.mark.parametrize(("size", "decks"), [(2, 2), (3, 4), (4, 1), (7, 1), (10, 3)])
def test_results_by_seat_equal_those_from_whole_records(tmp_path, size, decks):
    with open_results(store_games(tmp_path, rascals(size), size, 4, Rules(decks, max_turns=8))) as results:
        expected = collections.defaultdict(lambda: [0, 0, 0])
        for game in results.games():
            record = game.record()
            for seat, (bot, place) in enumerate(zip(game.bots, record.places, strict=True)):
                totals = expected[results.entrants.index(bot), (seat - record.first) % size]
                totals[0] += 1
                totals[1] += (place == 1) / record.places.count(1)
                totals[2] += place
        for bot, seats in enumerate(results_by_seat(results, Standings(results).summary)):
            for after, seat in enumerate(seats):
                assert [seat.games, seat.wins, seat.place_sum] == pytest.approx(expected[bot, after])
