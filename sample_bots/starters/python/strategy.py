"""Your bot's two decisions: what to play, and whether to call. This is the file to edit.

A card is a rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts.
Stdout is for the referee. Send debugging prints to stderr: print(..., file=sys.stderr)
"""

import sys
from typing import Any

Message = dict[str, Any]


def parameter(name: str, default: float) -> float:
    """The number in the argument name=value, if there is one."""
    given = [word.removeprefix(f"{name}=") for word in sys.argv[1:] if word.startswith(f"{name}=")]
    return float(given[-1]) if given else default


# Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
CALL = parameter("call", 1)  # call if the claim and your own cards come to more than this share of the rank
PAD = int(parameter("pad", 0))  # extra cards to put down when you must lie anyway


class Strategy:
    """One Strategy plays many games in a row. Keep whatever you want to remember on `self`."""

    # A note says why you chose a move. Replays show it, and no opponent gets it.
    note: str | None = None

    def choose_cards(self, turn: Message) -> list[str]:
        """Put down at least one card from your hand. They are all announced as turn["rank"].

        `turn` has seat, rank, hand, hand_sizes (None where hidden), pile, turns_left, time_ms and events.
        """
        hand: list[str] = turn["hand"]
        honest = [card for card in hand if card[0] == turn["rank"]]
        if honest:
            return honest
        # There is no passing, so lie. Idea: give up the card whose rank you will need last.
        return hand[: 1 + PAD]

    def should_call(self, claim: Message) -> bool:
        """Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile.

        `claim` has the fields of a turn, and player, count and last (the play emptied their hand).
        """
        if claim["last"]:
            self.note = "If nobody calls, this play wins."
        # An uncalled last play wins. "noticed" comes only under the house rule that allows hidden cards.
        if claim["last"] or claim.get("noticed"):
            return True
        # Idea: you also know which cards you put on the pile, and who picked them up.
        held = sum(card[0] == claim["rank"] for card in claim["hand"])
        in_game: int = 4 * self.game["rules"]["decks"]
        claimed: int = claim["count"]
        return held + claimed > CALL * in_game

    def start_game(self, game: Message) -> None:
        """`game` has seat, players, first, hand, hand_sizes, seed (for your randomness), rules and limits."""
        self.game = game

    def observe(self, event: Message) -> None:
        """Hears each public event once, in order, before your next decision or the end of the game.

        event["type"] is "played", "called", "foul", "forfeit" or "out". Ignore any other.
        """

    def end_game(self, result: Message) -> None:
        """result["places"] has each seat's place; 1 is the winner."""
