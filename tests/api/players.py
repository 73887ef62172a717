"""Bots that are functions here, and the same bots as programs."""

import inspect

VARIANTS = {
    "standard": (4, {}),
    "two seats": (2, {}),
    "house rules": (3, {"decks": 2, "play_on": True, "honest_count": False, "notice": 0.5}),
}


def plain(m):
    if m["type"] == "play":
        return {"id": m["id"], "cards": [card for card in m["hand"] if card[0] == m["rank"]] or m["hand"][:1]}
    if m["type"] == "challenge":
        return {"id": m["id"], "call": m["last"]}
    return {"id": m["id"]} if "id" in m else None


def wild(m):
    """Calls, hides cards, fouls and forfeits, by its ids alone."""
    reply = plain(m)
    if m["type"] == "challenge":
        reply["call"] = m["last"] or m["id"] % 5 == 0
    elif m["type"] == "play" and m["id"] > 100:
        reply["cards"] = []
    elif m["type"] == "play" and m["id"] % 3 == 0:
        reply |= {"cards": m["hand"][:2], "count": 1}
    return reply


def write_program(path, function):
    """With an argument, it adds the lines that it reads to that file."""
    path.write_text(f"""
import json, sys
{inspect.getsource(plain)}
{inspect.getsource(function)}
diary = open(sys.argv[1], "a", buffering=1) if sys.argv[1:] else None
for line in sys.stdin:
    if diary:
        diary.write(line)
    if reply := {function.__name__}(json.loads(line)):
        print(json.dumps(reply), flush=True)
""")
    return path


class Listener:
    def __init__(self, function=plain):
        self.heard, self._function = [], function

    def __call__(self, message):
        self.heard.append(message)
        return self._function(message)

    def of_type(self, kind):
        return [message for message in self.heard if message["type"] == kind]
