"""A sound bot with three places for `write_bot` to add misbehaviour."""

import json
import os  # noqa: F401
import sys
import time


def think(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def log(*words):
    print(*words, file=sys.stderr, flush=True)


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


games = 0
# SETUP
for line in sys.stdin:
    m = json.loads(line)
    kind = m["type"]
    games += kind == "game_start"
    reply = {"id": m["id"]} if "id" in m else None
    if kind == "play":
        reply["cards"] = [card for card in m["hand"] if card[0] == m["rank"]] or m["hand"][:1]
    elif kind == "challenge":
        reply["call"] = m["last"]
    asked = kind in ("play", "challenge")
    # MESSAGE
    if reply:
        write(json.dumps(reply).encode() + b"\n")
# EXIT
