"""One game in which the caller has a seat, against bots."""

import secrets
from collections.abc import Callable, Sequence
from typing import TypeAlias

from referee.cancelling import in_thread
from referee.contest.admission import admit
from referee.contest.audience import Audience
from referee.contest.config import Config
from referee.contest.venue import Venue, open_venue
from referee.match.lineup import Lineup
from referee.match.table import Player, play_game
from referee.protocol.dealer import Dealer
from referee.results.job import ALIASES
from referee.results.keys import bot_seeds, table_key
from referee.rules.deal import deal_cards, shuffled
from referee.rules.game import Game
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor

# Given the names by seat, and a function to call several times a second while it keeps the table waiting.
TakeSeat: TypeAlias = Callable[[list[str], Callable[[], None]], Player]


async def play_by_hand(config: Config, take_seat: TakeSeat, audience: Audience) -> None:
    """The caller's player is asked from another thread, and has no clock."""
    async with open_venue(config, audience.note) as venue:
        await play_at(venue, config, take_seat, audience)


async def play_at(venue: Venue, config: Config, take_seat: TakeSeat, audience: Audience) -> None:
    field = await admit(config, venue)
    field.require_all()
    programs = [field.bots[source.name].program for source in config.sources]
    await in_thread(_play, config, programs, take_seat, audience, venue.reaper)


def _play(
    config: Config, programs: Sequence[Program], take_seat: TakeSeat, audience: Audience, reaper: Reaper
) -> None:
    size = len(programs) + 1
    key = table_key(config.seed or secrets.token_hex(16), "play")
    rules = config.rules.for_seats(size)
    *seats, own_seat = shuffled(range(size), key, "seats")
    names = dict(zip(seats, (program.name for program in programs), strict=True)) | {own_seat: "Human"}
    with Supervisor(reaper) as supervisor, Lineup(programs, config.limits, supervisor) as lineup:
        faults = lineup.start_missing()
        absent = [(seats[position], fault.reason) for position, fault in sorted(faults.items())]
        dealer = Dealer(Game(rules, deal_cards(key, size, rules)), absent)
        players: dict[int, Player] = {seats[position]: bot for position, bot in lineup.bots.items()}
        players[own_seat] = take_seat([names[seat] for seat in range(size)], lineup.watch)
        seeds, limits = bot_seeds(key, "", size), config.limits.for_games()
        for seat, fault in play_game(dealer, players, list(ALIASES[:size]), seeds, limits).items():
            faults[seats.index(seat)] = fault
        for position, explanation in lineup.finish_game(faults, last=True)[0].items():
            audience.forfeit(programs[position].name, 1, explanation)
