"""One game as the script that the viewer loads, since a page opened from disk may not fetch data.

static/timeline.js reads this format. Every verdict is made here by the rules; the viewer only moves cards.
"""

from collections.abc import Iterator

import msgspec

from referee.protocol.replay import Replay, Step
from referee.results.reader import Results
from referee.results.rows import Bot, StoredGame
from referee.rules.events import Called, Event, Forfeited, Foul, Out, Played

Move = tuple[object, ...]


class PackedReplay(msgspec.Struct):
    """What the site needs of a replay, in a small part of its memory."""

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
    def finishing_order(self) -> list[tuple[int, str]]:
        return sorted(zip(self.places, (bot.name for bot in self.game.bots), strict=True))


def pack_replay(game: StoredGame, replay: Replay) -> PackedReplay:
    moves = [move for step in replay.steps for move in _moves(step)]
    moves += map(_departure, replay.closing_events)
    return PackedReplay(
        game=game,
        first=replay.first,
        hands=["".join(hand) for hand in replay.hands],
        moves=msgspec.Raw(msgspec.json.encode(moves)),
        places=replay.places,
        stopped=replay.stopped,
        turns=len(replay.steps),
        calls=sum(step.caller is not None for step in replay.steps),
        fouls=sum(step.foul is not None for step in replay.steps),
        forfeit_turns={forfeit.seat: forfeit.turns for forfeit in game.record().forfeits},
    )


def bot_page(bot: Bot) -> str:
    return f"bots/{bot.id:d}.html"


def replay_script(results: Results, replay: PackedReplay, with_logs: bool) -> bytes:
    game = replay.game
    explanations = results.explanations(game.number)
    logs = results.logs(game.number) if with_logs else {}
    seats = []
    for seat, bot in enumerate(game.bots):
        entry = {"name": bot.name if bot.revision == 1 else f"{bot.name} (rev {bot.revision})"}
        if bot.counts:
            entry["page"] = bot_page(bot)
        if seat in explanations:
            entry["problem"] = explanations[seat].problem
            if with_logs:
                entry["details"] = explanations[seat].details()
        if seat in logs:
            entry["log"] = logs[seat]
        seats.append(entry)
    data = {
        "number": game.number,
        "counts": game.table.counts,
        "honestCount": game.rules.honest_count,
        "seats": seats,
        "first": replay.first,
        "hands": replay.hands,
        "moves": replay.moves,
        "places": replay.places,
        "stopped": replay.stopped,
    }
    return b"showGame(%s);\n" % msgspec.json.encode(data)


def _moves(step: Step) -> Iterator[Move]:
    play = (step.player, step.rank, step.count, "".join(step.cards))
    drawn = "".join(step.taken) if step.drew else ""
    for event in step.events:
        if isinstance(event, Played):
            yield ("p", *play, int(step.lie), *step.noticed)
        elif isinstance(event, Called):
            yield ("c", event.caller, event.taker, event.taken, drawn)
        elif isinstance(event, Foul):
            yield ("f", *play, step.announced_rank, event.reason, event.taken, drawn)
        else:
            yield _departure(event)


def _departure(event: Event) -> Move:
    assert isinstance(event, Forfeited | Out)
    return ("x", event.player, event.reason) if isinstance(event, Forfeited) else ("o", event.player)
