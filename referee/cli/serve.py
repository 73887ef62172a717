import argparse
import gc
from pathlib import Path

import trio

from referee.cli import waiting
from referee.cli.arguments import add_jobs, whole_number
from referee.cli.console import Console, note
from referee.platform import require_linux
from referee.tournament.run import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", type=Path, help="a config with a submissions folder")
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default: %(default)s)")
    parser.add_argument(
        "--port",
        type=whole_number(0, 65535),
        default=8000,
        help="the port to listen on, or 0 for any free one (default: %(default)s)",
    )
    add_jobs(parser)
    parser.add_argument("--cluster", metavar="ADDRESS", help="play on the workers of this Dask scheduler")


def run(arguments: argparse.Namespace) -> None:
    require_linux("a server")
    from referee.server.serving import serve

    def ready(address: str, host_link: str) -> None:
        waiting.fall_silent()
        print(f"{address}\n{host_link}", flush=True)
        note("The second link signs you in as the host. Ctrl-C stops the server, and loses nothing.")

    # Requests leave cycles behind, so a server collects as often as Python would.
    gc.set_threshold(700)
    options = Options(jobs=arguments.jobs, cluster=arguments.cluster)
    given = arguments.config, arguments.host, arguments.port, options, Console(show_bar=False), ready
    # Hypercorn would swallow a Ctrl-C that was raised in the middle of a request.
    trio.run(serve, *given, restrict_keyboard_interrupt_to_checkpoints=True)
