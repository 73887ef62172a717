"""Put the rules, and one seat's messages, into words for a model.

A prompt runs from what never changes to what always does, so that a provider can cache its start.
"""

from typing import Any, assert_never

from referee.protocol.messages import Challenge, GameStart, Play
from referee.rules.events import Called, Event, Forfeited, Foul, Out, Played
from referee.rules.variants import Rules

# A longer history loses its older half at once, so that its start seldom changes.
MOST_HISTORY_LINES = 200
_NOTE_CHARACTERS = 400


def statement_of_rules(rules: Rules, seats: int) -> str:
    decks = "one deck" if rules.decks == 1 else f"{rules.decks} decks"
    lines = [
        f"You are playing the card game Bullshit, also called Cheat, with {seats} players and {decks} of 52 "
        "cards. You win by being the first to have no cards left.",
        "A card is a rank from A23456789TJQK and a suit from CDHS, so TH is the ten of hearts.",
        "Seats play in turn. The first turn requires aces, the next twos, and so on, and after kings come "
        "aces again.",
        "On your turn you put one or more of your cards face down on the pile, and they are announced as the "
        "required rank. They may be any cards. You cannot pass.",
        "The others are then asked in turn whether they call. A call turns over the cards of that play. If "
        "any is not of the required rank, the player takes the pile. Otherwise the caller takes it.",
        "A play that empties a hand can be called like any other.",
        f"The game stops after {rules.max_turns} turns, and then the fewest cards win.",
    ]
    if rules.play_on:
        lines.append("The game goes on after the first player is out, to decide the other places.")
    if rules.draw_pile:
        lines.append(
            "Each player is dealt 25 cards, and the rest are a draw pile. A player who is caught lying does "
            "not take the pile. It is discarded, and the player draws as many cards."
        )
    if not rules.honest_count:
        lines.append(
            'You may hide cards, by giving a "count" that is at least 1 and less than the number that you '
            f"put down. Each opponent notices each hidden card with the chance {rules.notice}. A hidden card "
            "makes the play a lie."
        )
    lines.append(
        'Answer with one JSON object and nothing else. To play: {"note": "why", "cards": [...]}, with cards '
        'from your hand. When asked whether you call: {"note": "why", "call": true} or {"note": "why", '
        '"call": false}. Put your reasoning briefly in "note". No other player sees it.'
    )
    return "\n".join(lines)


def opening(start: GameStart) -> str:
    return (
        f"You are seat {start.seat}. Seat {start.first} plays first. You were dealt: {' '.join(start.hand)}."
    )


def event_in_words(event: Event) -> str:
    match event:
        case Played():
            return f"Seat {event.player} announced {event.count} of rank {event.rank}."
        case Called():
            return (
                f"Seat {event.caller} called. The cards were {' '.join(event.cards)}, which was "
                f"{'a lie' if event.lie else 'true'}. Seat {event.taker} took {event.taken}."
            )
        case Foul():
            return f"Seat {event.player} fouled with {' '.join(event.cards)}, and took {event.taken}."
        case Forfeited():
            return f"Seat {event.player} forfeited. A stand-in plays for it, and never calls."
        case Out():
            return f"Seat {event.player} has no cards left."
    assert_never(event)


def question(request: Play | Challenge) -> str:
    sizes = (f"seat {seat} has {size}" for seat, size in enumerate(request.hand_sizes) if size is not None)
    lines = [
        f"Cards held: {', '.join(sizes)}. The pile has {request.pile}. Turns left: {request.turns_left}.",
        f"Your hand: {' '.join(request.hand)}",
    ]
    if isinstance(request, Play):
        lines.append(f"It is your turn, and the required rank is {request.rank}. Which cards do you play?")
        return "\n".join(lines)
    lines.append(f"Seat {request.player} has just announced {request.count} of rank {request.rank}.")
    if request.last:
        lines.append("Those were its last cards.")
    if request.noticed:
        lines.append("You noticed a hidden card.")
    return "\n".join([*lines, "Do you call?"])


def reply_schema(request: Play | Challenge, rules: Rules) -> dict[str, Any]:
    # The note is first, so that a model reasons before it decides.
    fields: dict[str, Any] = {"note": {"type": "string", "maxLength": _NOTE_CHARACTERS}}
    if isinstance(request, Challenge):
        fields["call"] = {"type": "boolean"}
    else:
        card = {"type": "string", "enum": list(dict.fromkeys(request.hand))}
        fields["cards"] = {"type": "array", "items": card, "minItems": 1, "maxItems": len(request.hand)}
        if not rules.honest_count:
            fields["count"] = {"type": ["integer", "null"]}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
