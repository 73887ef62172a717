"""Step stored games through the rules, and note what the `Game` says at each turn in arrays.

A `Replay` copies every hand at every turn, which is too slow for a whole contest.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import msgspec
import numpy as np
import numpy.typing as npt

from referee.analysis.outcomes import Bools, Ints
from referee.cancelling import check_cancelled
from referee.results.codecs import Damaged
from referee.results.rows import StoredGame
from referee.rules.cards import RANKS, SUITS, pack, unpack
from referee.rules.game import Game, IllegalPlay, OutOfOrder
from referee.rules.record import GameRecord, Tally

Small: TypeAlias = npt.NDArray[np.int16]

# A game that goes round in circles shows nothing new after this many, and would outweigh ten that end.
MOST_TURNS = 400
NOBODY = -1
# More cards than any hand can hold.
_NO_RIVAL = 999


class Turns(msgspec.Struct, kw_only=True):
    """A `Turns` holds arrays with a row for each turn, in order of game and then of play."""

    game: Ints
    player: Small
    caller: Small
    # The required rank, as an index into `RANKS`.
    rank: Small
    # The cards that were put down, counted by rank.
    cards: Small
    # The count that was announced, or 0 for a foul.
    count: Small
    foul: Bools
    lie: Bools
    stand_in: Bools
    # By seat: whether it was asked if it calls.
    asked: Bools
    # The rest describe the table just before the play.
    pile: Small
    seats_in_play: Small
    # The size of the smallest hand among the seats that may call.
    fewest: Small
    # By seat: its cards, those of the required rank, and those of that rank that it has put on this pile.
    sizes: Small
    held: Small
    on_pile: Small


def turns_of(games: Sequence[StoredGame], records: Sequence[GameRecord]) -> Turns:
    """Return the first `MOST_TURNS` turns of each game. `records` are the games' decoded records."""
    rows = []
    for game, record in zip(games, records, strict=True):
        check_cancelled()
        rows.append(_rows_of(game, record))
    seats = len(games[0].table.bots)
    columns = np.concatenate(rows).T
    player, caller, rank, count, foul, lie, stand_in, pile, seats_in_play, fewest = columns[: -4 * seats]
    asked, sizes, held, on_pile = (each.T for each in np.split(columns[-4 * seats :], 4))
    return Turns(
        game=np.arange(len(games)).repeat([len(each) for each in rows]),
        player=player,
        caller=caller,
        rank=rank,
        cards=_count_by_rank([turn.cards for record in records for turn in record.turns[:MOST_TURNS]]),
        count=count,
        foul=foul > 0,
        lie=lie > 0,
        stand_in=stand_in > 0,
        asked=asked > 0,
        pile=pile,
        seats_in_play=seats_in_play,
        fewest=fewest,
        sizes=sizes,
        held=held,
        on_pile=on_pile,
    )


def tallies_of(stored: StoredGame) -> list[Tally]:
    """Return what each seat did in one whole game."""
    record, game = stored.record(), Game(stored.rules, stored.dealt_cards())
    forfeits = defaultdict(list)
    for forfeit in record.forfeits:
        forfeits[forfeit.turns, forfeit.calling].append(forfeit)
    try:
        for number, turn in enumerate(record.turns):
            for forfeit in forfeits.get((number, False), ()):
                game.forfeit(forfeit.seat, forfeit.reason)
            is_open = game.play(unpack(turn.cards), turn.rank, turn.count)
            for forfeit in forfeits.get((number + 1, True), ()):
                game.forfeit(forfeit.seat, forfeit.reason)
            if is_open and not game.over:
                game.settle(turn.caller)
    except (IllegalPlay, OutOfOrder, IndexError):
        raise Damaged(f"game {stored.number} is impossible (referee verify checks them all)") from None
    return list(game.tallies)


def _rows_of(stored: StoredGame, record: GameRecord) -> Small:
    deal = stored.dealt_cards()
    impossible = Damaged(f"game {stored.number} is impossible (referee verify checks them all)")
    if record.first != deal.first or record.hands != [pack(hand) for hand in deal.hands]:
        raise impossible
    try:
        values = _step_through(Game(stored.rules, deal), record)
    except (IllegalPlay, OutOfOrder, IndexError):
        raise impossible from None
    return np.array(values, np.int16).reshape(-1, 10 + 4 * len(deal.hands))


def _step_through(game: Game, record: GameRecord) -> list[int]:
    """Return ten values for each turn and then four for each seat, in the order that `turns_of` reads."""
    public, hands, tallies = game.public, game.hands, game.tallies
    forfeits = defaultdict(list)
    for forfeit in record.forfeits:
        forfeits[forfeit.turns, forfeit.calling].append(forfeit)
    values: list[int] = []
    for number, turn in enumerate(record.turns[:MOST_TURNS]):
        for forfeit in forfeits.get((number, False), ()):
            game.forfeit(forfeit.seat, forfeit.reason)
        player, rank, pile = public.player, public.rank, len(game.pile)
        seats_in_play = len(hands) - len(game.out)
        if not pile:
            put_down = [""] * len(hands)
        sizes = list(map(len, hands))
        # No suit has the letter of a rank, so counting that letter counts the cards.
        of_rank = [names.count(rank) for names in (*map("".join, hands), *put_down)]

        cards = unpack(turn.cards)
        foul = not game.play(cards, turn.rank, turn.count)
        put_down[player] += "".join(cards)
        for forfeit in forfeits.get((number + 1, True), ()):
            game.forfeit(forfeit.seat, forfeit.reason)
        fewest = min(map(sizes.__getitem__, game.callers[player]), default=_NO_RIVAL)
        count, lie = (0, False) if foul else (public.count, game.lie)
        if not (foul or game.over):
            game.settle(turn.caller)

        caller = game.turns[-1].caller
        values += (player, NOBODY if caller is None else caller, RANKS.index(rank), count, foul, lie)
        values += (player in game.forfeited, pile, seats_in_play, fewest)
        for tally in tallies:
            values.append(tally.asked)
            tally.asked = 0
        values += sizes
        values += of_rank
    return values


def _count_by_rank(plays: Sequence[bytes]) -> Small:
    codes = np.frombuffer(b"".join(plays), np.uint8)
    play = np.arange(len(plays)).repeat(np.fromiter(map(len, plays), np.int64, len(plays)))
    counts = np.bincount(play * len(RANKS) + codes // len(SUITS), minlength=len(plays) * len(RANKS))
    return counts.astype(np.int16).reshape(-1, len(RANKS))
