"""Word what a bot's own view of a replay adds to each turn: the bot's notes, and the marks of its habits."""

from collections import defaultdict

from referee.protocol.marks import Mark
from referee.protocol.messages import PlayReply
from referee.results.reader import StoredResults
from referee.results.rows import StoredGame
from referee.text import printable

MARKS_CAVEAT = "A marked move is not always a mistake. referee review measures what each habit costs."


def printable_notes(results: StoredResults, game: StoredGame) -> dict[int, dict[int, str]]:
    """Return the notes by seat and turn, as text that is safe to show."""
    return {
        seat: {turn: printable(text.replace("\r\n", "\n"), keep="\n\t") for turn, text in notes.items()}
        for seat, notes in results.notes(game.number).items()
    }


def mark_sentences(marks: list[Mark]) -> dict[int, list[str]]:
    """Return, by turn, what there is to say about these marks."""
    sentences = defaultdict(list)
    for mark in marks:
        text = f"[{mark.habit.id}] It {mark.habit.sign}. Mended, it {_mended_move(mark)}."
        if mark.needed:
            card, turn = mark.needed
            text += f" It will need {card} at turn {turn}."
            sentences[turn].append(
                f"[{mark.habit.id}] It needs {card} now, which it gave up at turn {mark.turn}."
            )
        sentences[mark.turn].append(text)
    return dict(sentences)


def _mended_move(mark: Mark) -> str:
    move = mark.mended
    if not isinstance(move, PlayReply):
        return "calls" if move.call else "passes"
    return f"plays {' '.join(move.cards)}{f' and announces {move.count}' if move.count else ''}"
