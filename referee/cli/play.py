import argparse
import functools
import secrets

import trio

from referee.bots.faults import BrokenBot
from referee.bots.source import from_argument
from referee.bots.supervisor import Supervisor, supervised
from referee.bots.workshop import Workshop
from referee.cli.console import note
from referee.cli.person import Left, Person
from referee.cli.playing import confined_workshop
from referee.cli.quick_config import BOT_HELP, add_table_arguments, quick_config, with_samples
from referee.errors import BadInput
from referee.match.job import ALIASES, bot_seeds
from referee.match.lineup import Lineup
from referee.match.table import Player, play_game
from referee.protocol.messages import TimeLimits
from referee.rules.deal import deal_cards, shuffled
from referee.rules.game import Game
from referee.rules.settings import MAX_SEATS
from referee.tournament.config import Config
from referee.tournament.database import table_key
from referee.tournament.workers import prepare_and_try


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", metavar="BOT", nargs="*", help=f"{BOT_HELP}; samples fill the empty seats")
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = quick_config(arguments, "play")
    seats = arguments.seats or max(config.table_size or 0, len(arguments.bots) + 1)
    if len(arguments.bots) >= min(seats, MAX_SEATS):
        raise BadInput(
            f"{len(arguments.bots)} bots leave you no seat. Name fewer, or raise --seats (at most 10)."
        )
    config.sources = with_samples([from_argument(bot) for bot in arguments.bots], seats - 1)
    with confined_workshop(config, note) as workshop:
        try:
            trio.run(supervised, workshop.reaper, functools.partial(_play, config, workshop))
        except Left:
            print("\nYou left the table.")


def _play(config: Config, workshop: Workshop, supervisor: Supervisor) -> None:
    programs = []
    for source in config.sources:
        try:
            snapshot = workshop.snapshot(source, config.private_paths())
            programs.append(prepare_and_try(workshop, snapshot, config.limits, supervisor))
        except BrokenBot as error:
            raise BadInput(f"{source.name} cannot start: {error}") from None
    size = len(programs) + 1
    key = table_key(config.seed or secrets.token_hex(16), "play")
    rules = config.rules.for_seats(size)
    game = Game(rules, deal_cards(key, size, rules))
    *seats, own_seat = shuffled(range(size), key, "seats")
    names = dict(zip(seats, (program.name for program in programs), strict=True)) | {own_seat: "Human"}
    with Lineup(programs, config.limits, supervisor) as lineup:
        faults = lineup.start_missing()
        players: dict[int, Player] = {own_seat: Person([names[seat] for seat in range(size)])}
        for position, seat in enumerate(seats):
            if position in faults:
                game.forfeit(seat, faults[position].reason)
            else:
                players[seat] = lineup.bots[position]
        seeds = bot_seeds(key, "", size)
        limits = TimeLimits(config.limits.move_ms, config.limits.bank_ms)
        for seat, fault in play_game(game, players, list(ALIASES[:size]), seeds, limits).items():
            faults[seats.index(seat)] = fault
        for position, explanation in lineup.finish_game(faults, last=True)[0].items():
            note(explanation.describe(programs[position].name, 1))
