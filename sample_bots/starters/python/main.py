"""Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.py."""

import json
import sys

from strategy import Message, Strategy


class Bot:
    def __init__(self) -> None:
        self.strategy = Strategy()

    def handle(self, message: Message) -> Message | None:
        """The reply to `message`. Exactly the messages with an id get one, whatever their type."""
        kind = message.get("type")
        if kind in ("play", "challenge", "game_end"):
            for event in message["events"]:
                self.strategy.observe(event)

        answer: Message = {}
        if kind == "game_start":
            self.strategy.start_game(message)
        elif kind == "play":
            answer["cards"] = self.strategy.choose_cards(message)
        elif kind == "challenge":
            answer["call"] = self.strategy.should_call(message)
        elif kind == "game_end":
            self.strategy.end_game(message)
        if answer and getattr(self.strategy, "note", None):
            answer["note"], self.strategy.note = self.strategy.note, None
        return {"id": message["id"], **answer} if "id" in message else None


def main() -> None:
    bot = Bot()
    # Bytes, because the protocol is UTF-8 whatever this computer's own encoding is.
    for line in sys.stdin.buffer:
        if line.strip() and (reply := bot.handle(json.loads(line))) is not None:
            # Without the flush the reply would wait in a buffer until the bot timed out.
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
