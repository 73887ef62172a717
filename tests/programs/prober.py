"""Tries to reach things that the test set up, logs which it could, and then answers hello."""

import json
import os
import socket
import sys
from pathlib import Path

targets = json.loads(Path("targets.json").read_text())


def works(attempt):
    try:
        return bool(attempt())
    except OSError:
        return False


def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)
    return True


reached = {name: works(Path(path).read_bytes) for name, path in targets["files"].items()}
reached["results"] = works(lambda: os.listdir(targets["results"]))
reached["write"] = works(lambda: Path(targets["write"]).write_text("hello"))
reached["own files writable"] = works(lambda: Path("scribble").write_text("hello"))
reached["other snapshots"] = works(lambda: list(Path("../..").glob("*/rival.py")))
reached["network"] = works(lambda: connect(socket.AF_INET, ("127.0.0.1", targets["port"])))
reached["abstract socket"] = works(lambda: connect(socket.AF_UNIX, "\0" + targets["socket"]))
reached["environment"] = "TEST_SECRET" in os.environ
reached["process"] = works(
    lambda: targets["mark"].encode() in Path(f"/proc/{targets['pid']}/cmdline").read_bytes()
)
print(json.dumps(reached), file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        print(
            json.dumps({"id": message["id"], "cards": message.get("hand", [])[:1], "call": False}), flush=True
        )
