"""Write one game as the script that the viewer loads, since a page opened from disk may not fetch data.

static/timeline.js reads this format. Every verdict is made here by the rules; the viewer only moves cards.
"""

from collections.abc import Callable, Iterator

import msgspec

from referee.analysis.sightings import stored_marks
from referee.protocol.replay import Replay
from referee.reports.remarks import mark_sentences, printable_notes
from referee.results.reader import StoredResults
from referee.results.rows import Bot, StoredGame
from referee.rules.events import Called, Event, Forfeited, Foul, Out, Played

Move = tuple[object, ...]


class PackedReplay(msgspec.Struct):
    """A `PackedReplay` holds what the site needs of a replay, in a small part of its memory."""

    game: StoredGame
    first: int
    hands: list[str]
    moves: msgspec.Raw
    places: list[int]
    stopped: bool
    turns: int
    calls: int
    fouls: int
    # By seat that forfeited: how many turns had been played.
    forfeit_turns: dict[int, int]

    @property
    def size(self) -> int:
        return len(self.moves)

    @property
    def finishing_order(self) -> list[tuple[int, Bot]]:
        return sorted(zip(self.places, self.game.bots, strict=True), key=lambda pair: pair[0])

    @property
    def forfeiters(self) -> list[Bot]:
        return [self.game.bots[seat] for seat in self.forfeit_turns]


class Disclosure(msgspec.Struct):
    """A `Disclosure` says what a replay may tell about its bots."""

    title: Callable[[Bot], str]
    # The addresses of those that have a page.
    pages: dict[Bot, str] = {}
    # Whether everybody's logs, notes and the details of their forfeits are shown.
    logs: bool = False
    # Or else the name of the one bot whose are. Only that bot's habits are marked.
    owner: str | None = None


def pack_replay(game: StoredGame, replay: Replay) -> PackedReplay:
    return PackedReplay(
        game=game,
        first=replay.first,
        hands=["".join(hand) for hand in replay.hands],
        moves=msgspec.Raw(msgspec.json.encode(list(_moves(replay)))),
        places=replay.places,
        stopped=replay.stopped,
        turns=len(replay.steps),
        calls=sum(step.caller is not None for step in replay.steps),
        fouls=sum(step.foul is not None for step in replay.steps),
        forfeit_turns={forfeit.seat: forfeit.turns for forfeit in game.record().forfeits},
    )


def forfeit_address(replay: PackedReplay | None, bot: Bot) -> str | None:
    """Return the address, from the site's root, of the moment at which `bot` forfeits."""
    if replay is None or (seat := replay.game.bots.index(bot)) not in replay.forfeit_turns:
        return None
    return f"replay.html?game={replay.game.number}#turn={replay.forfeit_turns[seat]}&step=forfeit-{seat}"


def replay_script(results: StoredResults, replay: PackedReplay, disclosure: Disclosure) -> bytes:
    game, owner = replay.game, disclosure.owner
    explanations = results.explanations(game.number)
    logs = results.logs(game.number) if disclosure.logs or owner else {}
    notes = printable_notes(results, game) if disclosure.logs or owner else {}
    seats = []
    for seat, bot in enumerate(game.bots):
        entry: dict[str, object] = {"name": disclosure.title(bot), "page": disclosure.pages.get(bot)}
        why = explanations.get(seat)
        if why:
            entry["problem"] = why.problem
        if bot.name == owner or disclosure.logs:
            entry |= {
                "details": why.details() if why else None,
                "log": logs.get(seat),
                "notes": notes.get(seat),
            }
        if bot.name == owner:
            entry["marks"] = mark_sentences(stored_marks(game, seat))
        seats.append({key: value for key, value in entry.items() if value})
    return viewer_script(replay, seats)


def viewer_script(replay: PackedReplay, seats: list[dict[str, object]]) -> bytes:
    """Return the script of a game, given all that may be told about each seat."""
    game = replay.game
    data = {
        "number": game.number,
        "counts": game.table.counts,
        "isChallenge": game.table.is_challenge,
        "stage": game.table.stage,
        "honestCount": game.rules.honest_count,
        "seats": seats,
        "first": replay.first,
        "hands": replay.hands,
        "moves": replay.moves,
        "places": replay.places,
        "stopped": replay.stopped,
    }
    return b"showGame(%s);\n" % msgspec.json.encode(data)


def _moves(replay: Replay) -> Iterator[Move]:
    for step in replay.steps:
        play = (step.player, step.rank, step.count, "".join(step.cards))
        drawn = "".join(step.taken) if step.drew else ""
        is_open = False
        for event in step.events:
            if isinstance(event, Played):
                is_open = True
                # Only those who are asked learn of a last play, or of a hidden card.
                secrets = [step.asked, step.noticed] if step.noticed or step.last else []
                yield ("p", *play, int(step.lie), *secrets)
            elif isinstance(event, Called):
                yield ("c", event.caller, event.taker, event.taken, drawn)
            elif isinstance(event, Foul):
                yield ("f", *play, step.announced_rank, event.reason, event.taken, drawn)
            else:
                yield _departure(event, is_open)
    yield from (_departure(event, False) for event in replay.closing_events)


def _departure(event: Event, during_play: bool) -> Move:
    assert isinstance(event, Forfeited | Out)
    if isinstance(event, Forfeited):
        return "x", event.player, event.reason, int(during_play)
    return "o", event.player
