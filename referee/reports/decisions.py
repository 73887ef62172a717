"""Work out what each seat of a stored game was sent, and what it answered."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from referee.cancelling import check_cancelled
from referee.protocol.replay import Exchange, MessageDetails
from referee.results.job import MatchJob
from referee.results.reader import StoredResults
from referee.results.rows import StoredGame

_INFERRED = (
    "Note: these games were stored without the starts of their bots' processes, which are inferred from "
    "matches and forfeits. If a run was stopped and resumed, ids in the match that it cut may be too high."
)


class _Outline(NamedTuple):
    """An `_Outline` holds what a game means for the later games of its processes. Bots go by position."""

    requests: list[int]
    forfeited: set[int]


class Transcripts:
    """A `Transcripts` gives the messages of stored games.

    Ids run on through all of a process's games, so it remembers the match that it last worked on.
    """

    def __init__(self, results: StoredResults, note: Callable[[str], None] = lambda text: None) -> None:
        self._results = results
        self._note = note
        self._has_inferred = False
        self._match: tuple[int, int, int] | None = None
        # By game number. None for a number outside the match.
        self._outlines: dict[int, _Outline | None] = {}

    def of(self, game: StoredGame) -> list[Exchange]:
        """Return all the game's messages, in order."""
        self._turn_to(game)
        first_ids = [1] * len(game.table.bots)
        for seat, position in enumerate(game.positions):
            earlier = map(self._outline, range(self.process_start(game, seat), game.number))
            first_ids[seat] += sum(outline.requests[position] for outline in earlier if outline)
        return self._exchanges(game, first_ids)

    def process_start(self, game: StoredGame, seat: int) -> int:
        """Return the first game of the seat's process, or this game if the seat had no process."""
        if start := self._results.process_start(game, seat):
            return start
        self._turn_to(game)
        start, position = game.number, game.positions[seat]
        while (before := self._outline(start - 1)) and position not in before.forfeited:
            start -= 1
        if start < game.number and not self._has_inferred:
            self._has_inferred = True
            self._note(_INFERRED)
        return start

    def _turn_to(self, game: StoredGame) -> None:
        if self._match != _match_of(game):
            self._match, self._outlines = _match_of(game), {}

    def _outline(self, number: int) -> _Outline | None:
        if number not in self._outlines:
            game = self._results.game(number) if self._results.has_game(number) else None
            if game and _match_of(game) == self._match:
                self._exchanges(game, [1] * len(game.table.bots))
            else:
                self._outlines[number] = None
        return self._outlines[number]

    def _exchanges(self, game: StoredGame, first_ids: list[int]) -> list[Exchange]:
        check_cancelled()
        setup, positions, record = self._results.setup, game.positions, game.record()
        bots, deal = [bot.name for bot in game.table.bots], game.deal
        job = MatchJob(
            0, bots, game.key, game.shift, deal, deal + 1, game.rules, setup.limits, setup.show_names
        )
        job = msgspec.structs.replace(job, by_hand=game.table.is_by_hand)
        aliases = job.aliases()
        opener_left = any(forfeit.seat == record.first and not forfeit.turns for forfeit in record.forfeits)
        details = MessageDetails(
            [aliases[position] for position in positions],
            job.seeds(deal),
            setup.limits.for_games(),
            first_ids,
            opener_started=not opener_left or self._was_asked_to_open(game, record.first),
        )
        sent = game.exchanges(details)
        outline = _Outline([0] * len(bots), {positions[forfeit.seat] for forfeit in record.forfeits})
        for exchange in sent:
            if exchange.turn:
                outline.requests[positions[exchange.seat]] += 1
        self._outlines[game.number] = outline
        return sent

    def _was_asked_to_open(self, game: StoredGame, seat: int) -> bool:
        why = self._results.explanations(game.number).get(seat)
        if why and why.sent:
            return why.sent.startswith('{"type":"play"')
        # Past the cap on logs, a forfeit is kept without the message that was sent.
        start = self._results.process_start(game, seat)
        return bool(why and why.reason == "illegal") or start not in (None, game.number)


def _match_of(game: StoredGame) -> tuple[int, int, int]:
    """Return a key that the games of one match share, since their numbers and deals go up together."""
    return game.table.id, game.shift, game.number - game.deal


def decisions(
    results: StoredResults, game: StoredGame, bot: str | None = None, transcripts: Transcripts | None = None
) -> Iterator[dict[str, Any]]:
    """Yield each request of the game, or only those to the bot of that name, as plain JSON values.

    To go through many games, take them in order and share one `transcripts`. Otherwise each costs as much as
    all the earlier games of its match.
    """
    names, places = [each.name for each in game.bots], game.record().places
    notes = results.notes(game.number)
    for exchange in (transcripts or Transcripts(results)).of(game):
        if exchange.turn and bot in (None, names[exchange.seat]):
            yield {
                "game": game.number,
                "bot": names[exchange.seat],
                "seat": exchange.seat,
                "request": msgspec.to_builtins(exchange.message),
                "reply": msgspec.to_builtins(exchange.reply),
                "place": places[exchange.seat],
                "turn": exchange.turn,
                "forfeit": exchange.forfeit,
                "note": notes.get(exchange.seat, {}).get(exchange.turn),
            }
