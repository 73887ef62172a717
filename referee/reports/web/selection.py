"""Choose the games that get a replay, with a bound on the work whatever the size of the results."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from referee.analysis.outcomes import Summary
from referee.analysis.standings import Standings
from referee.errors import BadInput
from referee.protocol.faults import Explanation
from referee.reports.tables import first_forfeits
from referee.reports.web.highlights import TITLES, Moment, best_moments
from referee.reports.web.replay_data import PackedReplay, pack_replay
from referee.results.codecs import Damaged
from referee.results.reader import StoredResults
from referee.results.rows import Bot, StoredGame


class Budget(msgspec.Struct, frozen=True):
    """A `Budget` limits the replays. It counts their bytes too, because a game may have 100,000 turns."""

    searched_games: int = 3000
    searched_bytes: int = 6_000_000
    forfeit_bytes: int = 3_000_000


DEFAULT_BUDGET = Budget()
LOSSES = 5


class Highlight(msgspec.Struct):
    bot: Bot
    game: int
    moment: Moment


class Selection(msgspec.Struct):
    # How many games were searched for highlights, and whether those are all that count.
    searched: int = 0
    complete: bool = True
    replays: dict[int, PackedReplay] = {}
    # How many of those were asked for, and are not among the standings' games.
    extra: int = 0
    # By bot id: a few games that it lost without forfeiting.
    losses: dict[int, list[int]] = {}
    # By bot id and kind.
    highlights: dict[tuple[int, str], Highlight] = {}
    # By bot id: the game and explanation of its first forfeit of each kind.
    forfeits: dict[int, list[tuple[int, Explanation]]] = {}

    def highlights_of(self, bot: Bot) -> list[Highlight]:
        return [self.highlights[bot.id, kind] for kind in TITLES if (bot.id, kind) in self.highlights]

    def best_highlights(self) -> list[Highlight]:
        """Return the best highlight of each kind over all bots, except for fouls."""
        ranked = sorted(self.highlights.values(), key=lambda highlight: highlight.moment.score)
        best = {highlight.moment.kind: highlight for highlight in ranked}
        return [best[kind] for kind in TITLES if kind in best and kind != "foul"]


def select_replays(
    standings: Standings, requested: Sequence[StoredGame] = (), budget: Budget = DEFAULT_BUDGET
) -> Selection:
    selection = Selection()
    searched = _search(standings, selection, budget)
    selection.searched = len(searched)
    selection.complete = len(searched) == standings.games
    shown = {highlight.game for highlight in selection.highlights.values()}
    shown.update(*selection.losses.values())
    selection.replays = searched if selection.complete else {number: searched[number] for number in shown}
    _add_forfeits(standings, selection, budget.forfeit_bytes)
    selection.replays |= {game.number: pack_replay(game, game.replay()) for game in requested}
    selection.replays = dict(sorted(selection.replays.items()))
    selection.extra = sum(not standings.summary.holds(number) for number in selection.replays)
    return selection


def _search(standings: Standings, selection: Selection, budget: Budget) -> dict[int, PackedReplay]:
    searched: dict[int, PackedReplay] = {}
    size, listed = 0, {row.bot for row in standings.rows}
    for number in _fair_order(standings.summary):
        if number in searched:
            continue
        if len(searched) >= budget.searched_games or size >= budget.searched_bytes:
            break
        game = stored_game(standings.results, number)
        replay, bots = game.replay(), game.bots
        searched[number] = pack_replay(game, replay)
        size += searched[number].size
        seats = [seat for seat, bot in enumerate(bots) if bot in listed]
        for seat in seats:
            losses = selection.losses.setdefault(bots[seat].id, [])
            if (
                replay.places[seat] > 1
                and seat not in searched[number].forfeit_turns
                and len(losses) < LOSSES
            ):
                bisect.insort(losses, number)
        for moment in (moment for moment in best_moments(replay) if moment.seat in seats):
            key = bots[moment.seat].id, moment.kind
            if key not in selection.highlights or moment.score > selection.highlights[key].moment.score:
                selection.highlights[key] = Highlight(bots[moment.seat], number, moment)
    return searched


def _fair_order(summary: Summary) -> Iterator[int]:
    """Yield a game of each bot in turn, so that stopping early is fair to all. Numbers may repeat."""
    outcomes = summary.outcomes
    # A fixed shuffle spreads them over tables and deals, and gives the same report each time.
    shuffled = np.random.default_rng(0).permutation(len(summary.numbers))
    owners = outcomes.tables[outcomes.table[shuffled]].ravel().astype(np.min_scalar_type(outcomes.bots))
    numbers = summary.numbers[shuffled][owners.argsort(kind="stable") // outcomes.tables.shape[1]]
    by_bot = np.split(numbers, outcomes.games().cumsum()[:-1])
    for one_each in itertools.zip_longest(*by_bot):
        yield from (int(number) for number in one_each if number is not None)


def _add_forfeits(standings: Standings, selection: Selection, bytes_left: int) -> None:
    for row in standings.rows:
        selection.forfeits[row.bot.id] = first_forfeits(standings, row)
        for number, _ in selection.forfeits[row.bot.id]:
            if number not in selection.replays and bytes_left > 0:
                game = stored_game(standings.results, number)
                selection.replays[number] = pack_replay(game, game.replay())
                bytes_left -= selection.replays[number].size


def stored_game(results: StoredResults, number: int) -> StoredGame:
    """Return a game that the results say they have, and raise `Damaged` if it is missing."""
    try:
        return results.game(number)
    except BadInput:
        raise Damaged(f"game {number} is missing") from None
