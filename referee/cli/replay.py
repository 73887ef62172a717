import argparse
import sys

import msgspec

from referee.cli.arguments import add_results, game_number, whole_number
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.protocol.limits import SANDBOX_MODES
from referee.protocol.messages import Hello
from referee.protocol.replay import Exchange
from referee.reports.decisions import Transcripts
from referee.reports.story import tell_game
from referee.results.reader import StoredResults
from referee.results.rows import StoredGame
from referee.rules.variants import MAX_SEATS
from referee.text import did_you_mean, name_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "game", metavar="GAME", type=game_number, help="the game's number, as referee games lists it"
    )
    whose = parser.add_mutually_exclusive_group()
    whose.add_argument(
        "--bot", metavar="NAME", help="show only what this bot knew, with its hand and its log"
    )
    whose.add_argument(
        "--seat",
        metavar="N",
        type=whole_number(0, MAX_SEATS - 1),
        help="show only what the bot in this seat knew; seats count from 0",
    )
    group = parser.add_argument_group("debugging that bot or seat")
    how = group.add_mutually_exclusive_group()
    how.add_argument(
        "--messages",
        action="store_true",
        help="print the messages that it was sent, so that you can pipe them into a bot",
    )
    how.add_argument(
        "--with",
        dest="version",
        metavar="BOT",
        help="send those messages to BOT with no time limit, and mark the answers that differ",
    )
    group.add_argument(
        "--from-start", action="store_true", help="begin with the earlier games that the same process played"
    )
    group.add_argument(
        "--sandbox",
        choices=SANDBOX_MODES,
        help="choose whether the bot of --with runs in a sandbox (default: auto)",
    )
    group.add_argument(
        "--packages",
        metavar="WHICH",
        help="let the bot of --with install these packages: any, none, or a list of names (default: any)",
    )


def run(arguments: argparse.Namespace) -> None:
    debugging = arguments.messages or arguments.version is not None
    if arguments.from_start and not debugging:
        raise BadInput("--from-start works only with a bot's messages. Add --messages or --with BOT.")
    with read_results(arguments) as results:
        game = results.game(arguments.game)
        seat = _chosen_seat(arguments, game)
        if not debugging:
            print("\n".join(tell_game(results, game, seat)))
            return
        if seat is None:
            names = ", ".join(bot.name for bot in game.bots)
            raise BadInput(f"say whose messages you want. Add --seat N, or --bot NAME with one of: {names}.")
        script = _script(results, game, seat, arguments.from_start)
        if arguments.messages:
            messages = [Hello(), *(exchange.message for exchange in script)]
            sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
        else:
            # This import is late, so that reading a game does not wait for trio to load.
            from referee.cli.replay_with import replay_with

            replay_with(arguments, results, game, script)


def _chosen_seat(arguments: argparse.Namespace, game: StoredGame) -> int | None:
    names = [bot.name for bot in game.bots]
    seat: int | None = arguments.seat
    if seat is not None and seat >= len(names):
        raise BadInput(f"there is no seat {seat}. Choose from 0 to {len(names) - 1}.")
    if arguments.bot is None:
        return seat
    for seat, name in enumerate(names):
        if name_key(name) == name_key(arguments.bot):
            return seat
    raise BadInput(f"'{arguments.bot}' did not play game {game.number}. {did_you_mean(arguments.bot, names)}")


def _script(results: StoredResults, game: StoredGame, seat: int, from_start: bool) -> list[Exchange]:
    transcripts, bot = Transcripts(results, note), game.bots[seat]
    first = transcripts.process_start(game, seat) if from_start else game.number
    script = []
    for each in map(results.game, range(first, game.number + 1)):
        own_seat = each.bots.index(bot)
        script += [exchange for exchange in transcripts.of(each) if exchange.seat == own_seat]
    if not script:
        note(f"{bot.name} forfeited game {game.number} before it began, so it was sent nothing of that game.")
    return script
