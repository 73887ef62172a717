"""Seeded fuzzers: a few rounds run in the tests, and many in benchmarks/fuzz.py."""

import contextlib
import json
import random

from referee.config.file import load_config
from referee.errors import BadInput
from referee.protocol.framing import (
    CHALLENGE_REPLY,
    MAX_LINE,
    PLAY_REPLY,
    Framer,
    ProtocolError,
    decode_reply,
)
from referee.rules.deal import deal_cards
from referee.rules.game import Game, IllegalPlay
from referee.rules.variants import Rules

REPLIES = [
    b'{"id":1,"cards":["2C","10h"],"rank":"A","count":2}\n',
    b'\xef\xbb\xbf {"id":1,"call":true,"extra":[{"a":null}]}\r\n',
    b"a banner\n\n",
]
CONFIG = b"""name = "Club night"
seed = 12345
table_size = 3
deals = 24
schedule = "gauntlet"
meetings = 2
challenger = "honest"
submissions = "bots"
sandbox = "auto"
show_names = false
[rules]
max_turns = 1000
notice = 0.25
[limits]
move_ms = 50
[[bots]]
sample = "honest"
[[bots]]
name = "b"
command = "python3 'bot.py' --fast"
files = ["bot.py"]
[[bots]]
path = "bot.py"
"""
PIECES = [
    *(bytes([byte]) for byte in b"{}[]\"'\\\n\r\t ,.:=#-/\0\x1b\xff"),
    *(
        b"null",
        b"true",
        b"inf",
        b"nan",
        b"1e999",
        b"-1",
        b"0x" + b"f" * 5000,
        b"9" * 5000,
        b"1979-05-27",
        b'""',
    ),
    *(
        b"\\ud800",
        b"\\u0000",
        b"\\n",
        b"\xef\xbb\xbf",
        "“龍".encode(),
        b"[" * 3000,
        b"a." * 3000,
        b'"""',
        b"x" * 70_000,
    ),
    *(
        b"[[bots]]\n",
        b"[rules]\n",
        b"[bots]\n",
        b"[]",
        b"{}",
        b"[[]]",
        b'["", 1]',
        b'"."',
        b'"/"',
        b'"a/' + b"b" * 300 + b'"',
    ),
]


def mutated(data, chance):
    for _ in range(chance.choice((1, 1, 2, 4))):
        at = chance.randint(0, len(data))
        kind = chance.randrange(5)
        if kind == 0:
            data = data[:at] + data[at + chance.randint(1, 12) :]
        elif kind == 1:
            data = data[:at] + chance.randbytes(1) + data[at + 1 :]
        elif kind == 2:
            data = data[:at] + chance.choice(PIECES) + data[at:]
        elif kind == 3:
            data = data[:at] + chance.choice(data.splitlines(keepends=True) or [b""]) + data[at:]
        elif (start := data.find(b"= ", at)) > 0 and (end := data.find(b"\n", start)) > 0:
            data = data[: start + 2] + chance.choice(PIECES) + data[end:]
    return data


def _frame(chunks, decoder):
    """All that comes of a stream: replies, chatter, and the problem that ends it."""
    seen = []
    framer = Framer(seen.append)
    try:
        for chunk in chunks:
            framer.feed(chunk)
            while line := framer.next_reply():
                seen.append(decode_reply(line, decoder, 1))
            assert len(framer.buffer) <= MAX_LINE + 1
    except ProtocolError as error:
        seen.append(error.problem)
    return seen


def fuzz_framing(seed):
    """However a stream is cut, it gives the same replies, and the rules can take any of them."""
    chance = random.Random(seed)
    data = mutated(b"".join(chance.choices(REPLIES, k=2)), chance)
    decoder = chance.choice([PLAY_REPLY, CHALLENGE_REPLY])
    cuts = sorted(chance.choices(range(len(data) + 1), k=6))
    whole = _frame([data], decoder)
    assert whole == _frame([data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)], decoder)
    for reply in whole:
        if hasattr(reply, "cards"):
            game = Game(Rules(), deal_cards(b"key", 3, Rules()))
            game.hands[game.public.player][:] = ["2C", "TH"]
            with contextlib.suppress(IllegalPlay):
                game.play(reply.cards, reply.rank, reply.count)
            json.dumps([turn.count for turn in game.turns])
    return any(hasattr(reply, "id") for reply in whole)


def fuzz_config(seed, folder):
    """A config either loads or gets an error that names its file. Returns whether it loaded."""
    (folder / "bots").mkdir(exist_ok=True)
    (folder / "bot.py").touch()
    file = folder / "fuzz.toml"
    file.write_bytes(mutated(CONFIG, random.Random(seed)))
    try:
        load_config(file)
    except BadInput as error:
        assert str(folder) in str(error), error
        return False
    return True
