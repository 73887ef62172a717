"""Tell games in words: public events for a person at the table, and a whole stored game afterwards."""

import textwrap
from collections.abc import Iterator, Sequence

from referee.analysis.sightings import stored_marks
from referee.protocol.messages import Challenge, ChallengeReply, Play, PlayReply, Reply
from referee.protocol.replay import Exchange, Replay, Step
from referee.reports.remarks import MARKS_CAVEAT, mark_sentences, printable_notes
from referee.results.reader import StoredResults
from referee.results.rows import PERSON_DIGEST, StoredGame
from referee.rules.cards import RANKS, Card, sort_cards
from referee.rules.events import Called, Event, Forfeited, Foul, Out, Played
from referee.text import counted, printable, shorten

_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
RANK_WORDS = dict(zip(RANKS, ("ace", *_NUMBER_WORDS, "jack", "queen", "king"), strict=True))


def plural_rank(rank: str) -> str:
    return "sixes" if rank == "6" else f"{RANK_WORDS[rank]}s"


def claim(count: int, rank: str) -> str:
    return counted(count, RANK_WORDS[rank], plural_rank(rank))


def describe_event(event: Event, names: Sequence[str]) -> str:
    player = names[event.player]
    match event:
        case Played():
            return f"{player} claims {claim(event.count, event.rank)}"
        case Called():
            verdict = "a lie" if event.lie else "the truth"
            taking = _taking(names[event.taker], event.taken, event.drew)
            return f"{names[event.caller]} calls: {' '.join(event.cards)} is {verdict}, so {taking}"
        case Foul():
            taking = _taking(player, event.taken, event.drew)
            cards = " ".join(event.cards)
            return f"{player} announces the wrong {event.reason} for {cards}: a foul, so {taking}"
        case Forfeited():
            return f"{player} forfeits ({event.reason}), and a stand-in takes the seat"
        case Out():
            return f"{player} has no cards left"


def describe_places(places: Sequence[int], names: Sequence[str]) -> str:
    return ", ".join(
        f"{places[seat]}. {names[seat]}" for seat in sorted(range(len(names)), key=places.__getitem__)
    )


def describe_request(exchange: Exchange, names: Sequence[str]) -> str:
    request = exchange.message
    assert isinstance(request, Play | Challenge)
    if isinstance(request, Play):
        question = f"Play {plural_rank(request.rank)}"
    else:
        question = f"Call {names[request.player]}'s {claim(request.count, request.rank)}"
    return f"{exchange.turn:>4}. {question}? (id {request.id}) Holding {' '.join(request.hand)}"


def describe_reply(reply: Reply) -> str:
    if isinstance(reply, ChallengeReply):
        return "calls" if reply.call else "passes"
    assert isinstance(reply, PlayReply)
    said = [f"{key} {value}" for key in ("count", "rank") if (value := getattr(reply, key)) is not None]
    words = f"plays {' '.join(reply.cards) or 'nothing'}"
    if said:
        words += f", announcing {' and '.join(said)}"
    return printable(shorten(words, 700))


def tell_game(results: StoredResults, game: StoredGame, seat: int | None) -> Iterator[str]:
    """Yield lines that tell everything about the game, or only what `seat` knew, with its log.

    A seat's own view also has its notes, and the marks of its habits.
    """
    replay = game.replay()
    names = [bot.name for bot in game.bots]
    yield f"Game {game.number} of {results.setup.name}" + (
        "" if seat is None else f", as seat {seat} ({names[seat]}) saw it"
    )
    if not game.table.counts:
        yield "It no longer counts: the bots or the tables have changed since."
    if seat is not None and game.bots[seat].digest != PERSON_DIGEST:
        yield _code_that_played(results, game, seat)
    yield ""
    for number, hand in enumerate(replay.hands):
        shown = " ".join(hand) if seat in (None, number) else counted(len(hand), "card")
        yield f"Seat {number}, {names[number]}{' (opens)' if number == replay.first else ''}: {shown}"
    yield ""
    hands = replay.hands
    marks = {} if seat is None else mark_sentences(stored_marks(game, seat))
    notes = {} if seat is None else printable_notes(results, game).get(seat, {})
    for number, step in enumerate(replay.steps, start=1):
        label = f"{number:>4}."
        remarks = [*_note_lines(notes.pop(number, "")), *marks.get(number, ())]
        for line in _turn_lines(step, hands, names, seat, remarks):
            yield f"{label} {line}"
            label = " " * len(label)
        hands = step.hands
    for event in replay.closing_events:
        yield f"      {describe_event(event, names)}"
        if event.player == seat:
            yield f"      {names[seat]} held {' '.join(hands[seat])}"
    # The note of an illegal play that ended the game belongs to no turn that was played.
    yield from (f"      {line}" for note in notes.values() for line in _note_lines(note))
    yield ""
    if marks:
        yield MARKS_CAVEAT
    yield from _ending(results, game, replay, names, seat)


def _code_that_played(results: StoredResults, game: StoredGame, seat: int) -> str:
    bot, start = game.bots[seat], results.process_start(game, seat)
    kept = "" if results.provenance(bot) else ", whose files were not kept"
    process = f" Its process started at game {start}." if start else ""
    return f"Played by revision {bot.revision} ({printable(bot.digest[:12])}){kept}.{process}"


def _note_lines(note: str) -> list[str]:
    """Start every line alike, so that a note cannot pass for a line of the story."""
    return [f"note: {line}" for line in note.splitlines()]


def _turn_lines(
    step: Step, hands: list[list[Card]], names: list[str], seat: int | None, remarks: list[str]
) -> Iterator[str]:
    """Yield the lines for one turn. `hands` are as they were before it. `remarks` follow the seat's move."""
    held = "" if seat is None else " ".join(hands[seat])
    for event in step.events:
        line = describe_event(event, names)
        if isinstance(event, Played):
            if seat in (None, step.player):
                line += f" with {' '.join(step.cards)}{'  [LIE]' if step.lie else ''}"
            if step.stand_in:
                line += "  (stand-in)"
            if noticed := [names[other] for other in step.noticed if seat in (None, other)]:
                line += f"  (hidden card noticed by {', '.join(noticed)})"
        yield line
        if event.player == seat and isinstance(event, Played | Foul | Forfeited):
            if isinstance(event, Forfeited) or not step.stand_in:
                yield f"{names[seat]} held {held}"
                yield from remarks
        elif isinstance(event, Played) and seat is not None and seat in step.answered:
            yield f"{names[seat]} {'decides to call' if step.caller == seat else 'passes'}, holding {held}"
            yield from remarks
        if isinstance(event, Called | Foul) and seat is not None and seat == step.taker:
            yield f"picked up {' '.join(sort_cards(step.taken))}; now holds {' '.join(step.hands[seat])}"


def _ending(
    results: StoredResults, game: StoredGame, replay: Replay, names: list[str], seat: int | None
) -> Iterator[str]:
    if replay.stopped:
        yield f"Stopped at max_turns ({game.rules.max_turns:,})."
    yield f"Places: {describe_places(replay.places, names)}"
    for number, explanation in results.explanations(game.number).items():
        if seat in (None, number):
            yield "\n" + explanation.describe(names[number], game.number)
    if seat is not None:
        log = results.logs(game.number).get(seat)
        yield (
            f"\nLog of {names[seat]}:\n{textwrap.indent(log.rstrip(), '  | ')}"
            if log
            else "\nNo log was kept."
        )


def _taking(name: str, count: int, drew: bool) -> str:
    return f"{name} {'draws' if drew else 'takes'} {counted(count, 'card')}"
