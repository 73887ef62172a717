"""Sort each bot's decisions into similar situations.

A situation holds the innocent reasons for a decision: the cards, the seats, and what the match has shown of
the opponent so far. It never holds who the opponent is.
"""

import enum
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np
import numpy.typing as npt

from referee.analysis.outcomes import Bools, Ints
from referee.analysis.turns import NOBODY, Turns, turns_of
from referee.cancelling import check_cancelled
from referee.results.reader import StoredResults
from referee.results.rows import Match, StoredGame
from referee.rules.cards import RANKS, SUITS
from referee.rules.variants import Rules

# More games of one pair would cost time and memory, and sharpen nothing: styles are then the only noise.
ENOUGH_GAMES_A_PAIR = 2000
_GAMES_AT_ONCE = 1000

Values: TypeAlias = npt.NDArray[Any]
# `game` indexes the arrays of `Decisions`. `player` is the bot that made the play.
DECISION = np.dtype([("game", "i4"), ("player", "i4"), ("situation", "i4"), ("facts", "u2")])


class Fact(enum.IntFlag):
    # Asked whether it calls.
    ASKED_TRUTH = enum.auto()
    ASKED_LIE = enum.auto()
    PROVABLE = enum.auto()
    LAST = enum.auto()
    NEARLY_OUT = enum.auto()
    CALLED = enum.auto()
    # Its own play.
    PLAYED = enum.auto()
    HAD_RANK = enum.auto()
    LIED = enum.auto()
    LIED_BIG = enum.auto()
    KEPT_BACK = enum.auto()
    WASTED = enum.auto()
    FOULED = enum.auto()
    # Its whole game.
    SAT = enum.auto()
    FORFEITED = enum.auto()


class Decisions(msgspec.Struct):
    """A `Decisions` holds the decisions of every bot. Bots are numbered as in `Outcomes`."""

    # By game: its number, its deal (one value for all the replays of a deal), and the bots by seat.
    numbers: Ints
    deals: Ints
    seated: Ints
    # By bot: parts of one array of `DECISION`.
    parts: dict[int, list[Values]]


def read_decisions(results: StoredResults) -> Decisions:
    number_of = {bot.id: number for number, bot in enumerate([*results.entrants, *results.retired])}
    size = results.setup.table_size
    numbers: list[int] = []
    deals: list[int] = []
    seated: list[list[int]] = []
    deal_numbers: dict[tuple[bytes, int], int] = {}
    parts = defaultdict(list)
    for matches in _batches(results):
        games = [game for match in matches for game in match]
        bots = [[number_of[bot.id] for bot in game.bots] for game in games]
        batch = _DecisionReader(matches, np.array(bots), results.setup.rules)
        for deciders, rows in (batch.calls(), batch.plays(), batch.forfeits()):
            check_cancelled()
            rows["game"] += len(numbers)
            for bot, own_rows in _group_by(deciders, rows):
                parts[bot].append(own_rows)
        numbers += [game.number for game in games]
        deals += [deal_numbers.setdefault((game.key, game.deal), len(deal_numbers)) for game in games]
        seated += bots
    return Decisions(np.array(numbers), np.array(deals), np.array(seated, np.int64).reshape(-1, size), parts)


def _group_by(bots: Ints, rows: Values) -> Iterator[tuple[int, Values]]:
    """Yield each bot with its rows. One sort does it, however many bots there are."""
    counts = np.bincount(bots)
    present = np.flatnonzero(counts)
    groups = np.split(rows[bots.argsort(kind="stable")], counts[present].cumsum())
    return zip(present.tolist(), groups[:-1], strict=True)


def _batches(results: StoredResults) -> Iterator[list[list[StoredGame]]]:
    """Yield batches of whole matches, drawn evenly from all tables until each pair has enough games."""
    rounds: dict[tuple[int, int], list[Match]] = defaultdict(list)
    for match in results.matches():
        rounds[match.first_deal, match.table_id].append(match)
    order = list(rounds)
    random.Random(0).shuffle(order)
    read: Counter[tuple[int, int]] = Counter()
    chosen = []
    for first_deal, table in sorted(order, key=lambda each: each[0]):
        pairs = list(itertools.combinations(sorted(bot.id for bot in results.tables[table].bots), 2))
        if min(read[pair] for pair in pairs) < ENOUGH_GAMES_A_PAIR:
            chosen += rounds[first_deal, table]
            read.update(dict.fromkeys(pairs, sum(match.played for match in rounds[first_deal, table])))
    batch, games = [], 0
    for match in chosen:
        batch.append(results.games_of(match))
        games += match.played
        if games >= _GAMES_AT_ONCE or match is chosen[-1]:
            yield batch
            batch, games = [], 0


class _DecisionReader:
    """A `_DecisionReader` reads the decisions in a batch of matches.

    `calls`, `plays` and `forfeits` each return the bots that decided, and their `DECISION` rows.
    """

    def __init__(self, matches: Sequence[Sequence[StoredGame]], bots: Ints, rules: Rules) -> None:
        games = [game for match in matches for game in match]
        self.bots, self.rules, self.seats = bots, rules, bots.shape[1]
        self.records = []
        for game in games:
            check_cancelled()
            self.records.append(game.record())
        self.turns = turns = turns_of(games, self.records)
        self.positions = np.array([game.positions for game in games])
        lengths = np.array([len(match) for match in matches])
        # By game: the first game of its match.
        self.match_start = (lengths.cumsum() - lengths).repeat(lengths)
        # By turn, as are the rest.
        self.each = np.arange(len(turns.game))
        self.size = turns.cards.sum(axis=1)
        self.left = turns.sizes[self.each, turns.player] - self.size

    def calls(self) -> tuple[Ints, Values]:
        turns, copies = self.turns, len(SUITS) * self.rules.decks
        asked = turns.asked & ~turns.stand_in[:, None]
        turn, seat = np.nonzero(asked)
        lie_rate, wins_most, has_called = self._seen_so_far()
        of_play = _situation(
            (turns.lie.astype(int) + (self.size > turns.count), (1, 2)),
            (turns.count, (2, 3)),
            (turns.pile + self.size, (3, 5, 9, 16)),
            (self.left, (1, 3, 6, 12)),
            (self.left <= turns.fewest, (1,)),
            (lie_rate, (0.35, 0.5, 0.65, 0.8)),
            (wins_most, (1,)),
        )
        # Copies of the rank that neither the claim nor the seat's own hand accounts for.
        spare = copies - turns.count[turn] - turns.held[asked]
        situation = _situation(
            (spare, (0, 1, copies // 2)),
            (spare < turns.on_pile[asked], (1,)),
            ((seat - turns.player[turn]) % self.seats, (2,)),
            (turns.sizes[asked], (4,)),
            (has_called[asked], (1,)),
            within=of_play[turn],
        )
        facts = _facts(
            (Fact.ASKED_TRUTH, ~turns.lie),
            (Fact.ASKED_LIE, turns.lie),
            (Fact.LAST, self.left == 0),
            (Fact.NEARLY_OUT, (self.left > 0) & (self.left < 6)),
        )[turn] | _facts((Fact.PROVABLE, spare < 0), (Fact.CALLED, seat == turns.caller[turn]))
        return self._rows(turns.game[turn], seat, turns.player[turn], situation, facts)

    def plays(self) -> tuple[Ints, Values]:
        turns, size, own = self.turns, self.size, ~self.turns.stand_in
        held = turns.held[self.each, turns.player]
        # The player can expect this rank on its next turn, unless somebody goes out first.
        needed_next = turns.cards[self.each, (turns.rank + turns.seats_in_play) % len(RANKS)]
        situation = _situation(
            (held, (1, 2, 3)),
            (self.left + size, (2, 4, 7, 12, 20, 30)),
            (turns.pile, (1, 4, 9, 16)),
            (turns.fewest, (3, 6)),
        )
        facts = _facts(
            (Fact.PLAYED, own),
            (Fact.HAD_RANK, held > 0),
            (Fact.LIED, turns.lie),
            (Fact.LIED_BIG, turns.lie & (size > 2)),
            (Fact.KEPT_BACK, held > turns.cards[self.each, turns.rank]),
            (Fact.WASTED, needed_next > 0),
            (Fact.FOULED, turns.foul),
        )
        return self._rows(turns.game[own], turns.player[own], turns.player[own], situation[own], facts[own])

    def forfeits(self) -> tuple[Ints, Values]:
        forfeited = np.zeros(self.bots.shape, bool)
        for index, record in enumerate(self.records):
            for forfeit in record.forfeits:
                forfeited[index, forfeit.seat] = True
        game, seat = np.divmod(np.arange(forfeited.size), self.seats)
        facts = _facts((Fact.FORFEITED, forfeited.ravel())) | int(Fact.SAT)
        return self._rows(game, seat, seat, np.zeros_like(game), facts)

    def _seen_so_far(self) -> tuple[Values, Bools, Bools]:
        """Return, for each turn, three things that the match's earlier games showed of the player.

        They are how often its plays proved to be lies, whether it has won most, and (by seat) whether it has
        called that seat more than the others have.
        """
        turns: Turns = self.turns
        games, seats = self.bots.shape
        player = self.positions[turns.game, turns.player]
        called = turns.caller != NOBODY
        calls, lies = np.zeros((games, seats, seats)), np.zeros((games, seats))
        caller = self.positions[turns.game[called], turns.caller[called]]
        np.add.at(calls, (turns.game[called], player[called], caller), 1)
        np.add.at(lies, (turns.game[called], player[called]), turns.lie[called])
        wins = np.zeros((games, seats))
        np.put_along_axis(wins, self.positions, np.array([each.places for each in self.records]) == 1, axis=1)
        calls, lies, wins = map(self._before, (calls, lies, wins))
        shown = calls.sum(axis=2)
        keen = calls * (seats - 1) > shown[:, :, None]
        return (
            ((lies + 1) / (shown + 2))[turns.game, player],
            (wins == wins.max(axis=1, keepdims=True))[turns.game, player],
            keen[turns.game[:, None], self.positions[turns.game], player[:, None]],
        )

    def _before(self, by_game: Values) -> Values:
        total = by_game.cumsum(axis=0) - by_game
        earlier: Values = total - total[self.match_start]
        return earlier

    def _rows(
        self, game: Ints, seat: Values, player: Values, situation: Ints, facts: Ints
    ) -> tuple[Ints, Values]:
        rows = np.empty(len(game), DECISION)
        rows["game"], rows["player"] = game, self.bots[game, player]
        rows["situation"], rows["facts"] = situation, facts
        return self.bots[game, seat], rows


def _situation(*features: tuple[Values, Sequence[float]], within: Ints | None = None) -> Ints:
    """Return a number for each row that is equal where all features fall in the same ranges.

    A feature is a pair: its values, and the values at which a new range starts.
    """
    code = np.zeros(len(features[0][0]), np.int64) if within is None else within
    for values, steps in features:
        code = code * (len(steps) + 1)
        for step in steps:
            code += values >= step
    return code


def _facts(*facts: tuple[Fact, Bools]) -> Ints:
    bits: Ints = np.sum([np.where(holds, int(fact), 0) for fact, holds in facts], axis=0)
    return bits
