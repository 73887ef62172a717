import argparse
import sys
from pathlib import Path

import msgspec

from referee.cli.arguments import add_results, whole_number
from referee.cli.console import note, quoted
from referee.cli.reading import apply_config, find_results, read_results
from referee.errors import BadInput
from referee.reports.decisions import Transcripts, decisions
from referee.reports.export import export_game
from referee.reports.source import export_every_source, export_source
from referee.results.reader import open_results
from referee.results.salvage import Salvage
from referee.text import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument("--stage", choices=("main", "final"), help="print only the games of this stage")
    parser.add_argument("--bot", metavar="NAME", help="print only this bot's games or decisions")
    parser.add_argument(
        "--decisions",
        action="store_true",
        help="print a line for each request and its reply, instead of each game",
    )
    files = parser.add_argument_group("writing a bot's files instead of the games")
    files.add_argument(
        "--source",
        metavar="NAME",
        nargs="?",
        const="",
        help="write the files that played as this bot, or with no NAME those of every entry",
    )
    files.add_argument(
        "--out", metavar="DIR", type=Path, help="write the files into this new or empty folder"
    )
    files.add_argument(
        "--revision",
        metavar="N",
        type=whole_number(1, 10**9),
        help="write this revision of the bot (default: the one in the standings)",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.source is not None and (arguments.decisions or arguments.bot is not None):
        raise BadInput("--source writes a bot's files, and prints no games. Leave out --bot and --decisions.")
    if arguments.source == "" and arguments.out is not None:
        _write_every_source(arguments)
    elif arguments.source is not None and arguments.out is not None:
        _write_source(arguments)
    elif (arguments.source, arguments.out, arguments.revision) != (None, None, None):
        raise BadInput(
            "to write a bot's files, give both --source NAME and --out DIR. To save the games, leave "
            "these options out and add: > games.jsonl"
        )
    else:
        _print_games(arguments)


def _write_every_source(arguments: argparse.Namespace) -> None:
    if arguments.revision is not None:
        raise BadInput("--revision is for one bot. Name it after --source, or leave --revision out.")
    with read_results(arguments) as results:
        written, left_out = export_every_source(results, arguments.out)
    print(f"Wrote {counted(written, 'entry', 'entries')} to {quoted(arguments.out)}, one folder each.")
    if left_out:
        note(f"No files are stored for these, which never played: {printable(', '.join(left_out))}.")


def _write_source(arguments: argparse.Namespace) -> None:
    with read_results(arguments) as results:
        bot, provenance, files = export_source(results, arguments.source, arguments.revision, arguments.out)
        entries = (
            each for each in results.register.entries if (each.name, each.digest) == (bot.name, bot.digest)
        )
        received = next((each.received for each in entries), None)
    print(
        f"Wrote {counted(files, 'file')} of {bot.name}, revision {bot.revision}, to {quoted(arguments.out)}."
    )
    first_seen = provenance.first_seen.isoformat() if provenance.first_seen else "not recorded"
    facts = {
        "Digest": bot.digest,
        "Received": received.isoformat() if received else "",
        "First seen": first_seen,
        "Ran": provenance.ran,
        "Packages": " ".join(provenance.pins),
    }
    for title, fact in facts.items():
        if fact:
            print(f"  {title + ':':<12}{printable(fact)}")


def _print_games(arguments: argparse.Namespace) -> None:
    folder, round = find_results(arguments)
    with open_results(folder, salvage=True) as results:
        salvage = Salvage(results)
        with salvage.attempt():
            apply_config(arguments.results, results, round)
        name = None if arguments.bot is None else results.entrant(arguments.bot).name
        transcripts, encode_lines = Transcripts(results, note), msgspec.json.Encoder().encode_lines
        for game in salvage.games(arguments.stage):
            if name is None or any(bot.name == name for bot in game.table.bots):
                with salvage.attempt():
                    rows = decisions(results, game, name, transcripts) if arguments.decisions else None
                    sys.stdout.buffer.write(encode_lines(rows or [export_game(game)]))
        salvage.finish()
