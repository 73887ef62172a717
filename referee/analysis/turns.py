"""Every turn of many games, as arrays.

A full replay is too slow for a whole contest, so this only moves the cards that the records name, in all
games at once. It judges no move, and a test holds it to `replay`.
"""

from collections.abc import Sequence
from typing import TypeAlias

import msgspec
import numpy as np
import numpy.typing as npt

from referee.analysis.outcomes import Ints
from referee.cancelling import check_cancelled
from referee.results.codecs import Damaged
from referee.rules.cards import DECK, RANKS, SUITS
from referee.rules.record import GameRecord
from referee.rules.variants import Rules

Bools: TypeAlias = npt.NDArray[np.bool_]
Small: TypeAlias = npt.NDArray[np.int16]

# A game that goes round in circles says no more after this many, and would outweigh ten that end.
MOST_TURNS = 400
NOBODY = -1
_IMPOSSIBLE = "some games are impossible (referee verify names them)"


class Turns(msgspec.Struct, kw_only=True):
    """By turn, in order of game and then of play."""

    game: Ints
    # Within its game, from 0.
    number: Ints
    player: Ints
    caller: Ints
    # By rank: the cards put down.
    cards: Small
    # As announced.
    count: Ints
    foul: Bools
    lie: Bools
    # The rest are as they stood with the play on the pile.
    pile: Small
    # By seat: its cards, those of the required rank, and those of that rank that it has put on this pile.
    sizes: Small
    held: Small
    buried: Small
    # By seat: it has forfeited.
    absent: Bools


def turns_of(records: Sequence[GameRecord], rules: Rules, seats: int) -> Turns:
    lengths = np.array([min(len(record.turns), MOST_TURNS) for record in records])
    starts = lengths.cumsum() - lengths
    stored = [turn for record in records for turn in record.turns[:MOST_TURNS]]
    callers = [NOBODY if turn.caller is None else turn.caller for turn in stored]
    if any(len(record.hands) != seats or not 0 <= record.first < seats for record in records) or not all(
        NOBODY <= seat < seats for seat in set(callers)
    ):
        raise Damaged(_IMPOSSIBLE)
    game = np.arange(len(records)).repeat(lengths)
    number = np.arange(len(stored)) - starts[game]
    cards = _by_rank([turn.cards for turn in stored])
    size = cards.sum(axis=1)
    count, foul = size.copy(), np.zeros(len(stored), bool)
    for index in [i for i, turn in enumerate(stored) if turn.count is not None or turn.rank]:
        turn = stored[index]
        if turn.rank or rules.honest_count or not 1 <= (turn.count or 0) < len(turn.cards):
            foul[index] = True
        else:
            count[index] = turn.count
    leaves = np.full((len(records), seats), MOST_TURNS)
    for index, record in enumerate(records):
        for forfeit in record.forfeits:
            leaves[index, forfeit.seat] = min(max(forfeit.turns - forfeit.calling, 0), MOST_TURNS)
    turns = Turns(
        game=game,
        number=number,
        player=np.zeros(len(stored), np.int64),
        caller=np.array(callers, np.int64),
        cards=cards,
        count=count,
        foul=foul,
        lie=~foul & ((count != size) | (cards[np.arange(len(stored)), number % len(RANKS)] != size)),
        pile=np.zeros(len(stored), np.int16),
        sizes=np.zeros((len(stored), seats), np.int16),
        held=np.zeros((len(stored), seats), np.int16),
        buried=np.zeros((len(stored), seats), np.int16),
        absent=leaves[game] <= number[:, None],
    )
    drawn = _by_rank([turn.drawn for turn in stored]) if rules.draw_pile else None
    _move_cards(turns, records, lengths, drawn)
    if (turns.held < 0).any() or (turns.sizes < 0).any():
        raise Damaged(_IMPOSSIBLE)
    return turns


def _move_cards(turns: Turns, records: Sequence[GameRecord], lengths: Ints, drawn: Small | None) -> None:
    seats, starts = turns.sizes.shape[1], lengths.cumsum() - lengths
    hands = _by_rank([hand for record in records for hand in record.hands]).reshape(len(records), seats, -1)
    sizes, put_down = hands.sum(axis=2), np.zeros_like(hands)
    pile = np.zeros(len(records), np.int64)
    due = np.array([record.first for record in records])
    size = turns.cards.sum(axis=1)
    guilty = turns.foul | turns.lie
    for number in range(lengths.max()):
        check_cancelled()
        games = np.flatnonzero(lengths > number)
        now, player, rank = starts[games] + number, due[games], number % len(RANKS)
        hands[games, player] -= turns.cards[now]
        put_down[games, player] += turns.cards[now]
        sizes[games, player] -= size[now]
        pile[games] += size[now]
        turns.player[now], turns.pile[now], turns.sizes[now] = player, pile[games], sizes[games]
        turns.held[now], turns.buried[now] = hands[games, :, rank], put_down[games, :, rank]

        ended = turns.foul[now] | (turns.caller[now] != NOBODY)
        cleared, at = games[ended], now[ended]
        taker = np.where(guilty[at], player[ended], turns.caller[at])
        taken = put_down[cleared].sum(axis=1)
        hands[cleared, taker] += taken if drawn is None else np.where(guilty[at, None], drawn[at], taken)
        sizes[cleared, taker] += pile[cleared]
        put_down[cleared], pile[cleared] = 0, 0

        following = (player[:, None] + np.arange(1, seats + 1)) % seats
        due[games] = (player + 1 + (sizes[games[:, None], following] > 0).argmax(axis=1)) % seats


def _by_rank(packs: Sequence[bytes]) -> Small:
    codes = np.frombuffer(b"".join(packs), np.uint8)
    if (codes >= len(DECK)).any():
        raise Damaged(_IMPOSSIBLE)
    owner = np.arange(len(packs)).repeat(np.fromiter(map(len, packs), np.int64, len(packs)))
    counts = np.bincount(owner * len(RANKS) + codes // len(SUITS), minlength=len(packs) * len(RANKS))
    return counts.astype(np.int16).reshape(-1, len(RANKS))
