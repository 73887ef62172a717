"""Find the move in what a model wrote."""

import json
from typing import Any

import msgspec

from referee.protocol.messages import Challenge, ChallengeReply, Play, PlayReply
from referee.rules.cards import CARD_SPELLINGS

# A move comes at the end of an answer, and searching more would let one answer hold up the referee.
_SEARCHED_CHARACTERS = 8000


class BadAnswer(Exception):
    """A `BadAnswer` says why an answer cannot be used, in words that quote none of it."""


def read_move(text: str, reasoning: str, request: Play | Challenge) -> PlayReply | ChallengeReply:
    thoughts, _, answer = text.rpartition("</think>")
    if "<think>" in answer or not answer.strip():
        raise BadAnswer("it ended before it gave a move")
    fields = _last_object_with("cards" if isinstance(request, Play) else "call", answer)
    note = fields.get("note")
    if not (isinstance(note, str) and note.strip()):
        note = reasoning or thoughts.replace("<think>", "")
    # JSON can spell half of a character, which no file can hold.
    note = note.strip().encode(errors="replace").decode() or None
    if isinstance(request, Challenge):
        if not isinstance(fields["call"], bool):
            raise BadAnswer('"call" must be true or false')
        return ChallengeReply(request.id, fields["call"], note)
    try:
        reply = msgspec.convert(fields | {"id": request.id, "note": note}, PlayReply)
    except (msgspec.ValidationError, UnicodeError):
        raise BadAnswer('"cards" must be a list of texts, and any "count" a whole number') from None
    reply.cards = _held(reply.cards, request.hand)
    return reply


def _last_object_with(key: str, answer: str) -> dict[str, Any]:
    decoder = json.JSONDecoder(strict=False)
    last_starts = [at for at in range(len(answer))[-_SEARCHED_CHARACTERS:] if answer[at] == "{"][-50:]
    for start in [*reversed(last_starts), max(0, answer.find("{"))]:
        try:
            found = decoder.raw_decode(answer, start)[0]
        except (ValueError, RecursionError):
            continue
        if isinstance(found, dict) and key in found:
            return found
    raise BadAnswer(f'it has no JSON object with "{key}"')


def _held(named: list[str], hand: list[str]) -> list[str]:
    """Return the named cards, each at most as often as it is held."""
    cards: list[str] = []
    for spelling in named:
        card = CARD_SPELLINGS.get(spelling.strip())
        if card is None or card not in hand:
            raise BadAnswer(f"it names {card or 'something'} that is not in the hand")
        if cards.count(card) < hand.count(card):
            cards.append(card)
    if not cards:
        raise BadAnswer("it names no card, and there is no passing")
    return cards
