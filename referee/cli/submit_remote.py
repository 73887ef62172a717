"""Send a bot to a contest's server, for `referee submit BOT URL`."""

import argparse
import os

from referee.entries.source import from_argument
from referee.errors import BadInput, RefereeError
from referee.server.client import send_bot
from referee.text import printable


def submit_remote(arguments: argparse.Namespace) -> int:
    # The token is no flag, because a flag would show in the list of processes and in the shell's history.
    token = os.environ.get("REFEREE_TOKEN", "").strip().rpartition("=")[2]
    if not token:
        raise BadInput("set REFEREE_TOKEN to your token, which is the part of your link after token=.")
    if arguments.name:
        raise BadInput("a server enters the bot under your own name. Leave out --name.")
    verdict = send_bot(
        from_argument(arguments.bot), arguments.config, token, lambda line: print(line, flush=True)
    )
    if verdict.state != "accepted":
        raise RefereeError(
            "the upload was refused. Fix what failed above. Any earlier version of your bot goes on playing."
        )
    print(f"\nAccepted: it is now playing as {printable(verdict.name)}.")
    return 0
