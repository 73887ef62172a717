"""Finds games by bot, by loss and by forfeit."""

from collections.abc import Iterator

from referee.bots.source import name_key
from referee.errors import BadInput
from referee.reports.formats import Grid
from referee.reports.story import describe_places
from referee.rules.replay import Mismatch
from referee.text import did_you_mean
from referee.tournament.database import Damaged, unpack_tallies
from referee.tournament.results import Bot, Results, StoredGame


def find_games(results: Results, name: str | None, lost: bool, forfeited: bool) -> Iterator[StoredGame]:
    bot = None if name is None else _entrant(results, name)
    size = results.settings.table_size
    for match in results.matches():
        bots = results.tables[match.table_id].bots
        if bot and bot not in bots:
            continue
        positions = [bots.index(bot)] if bot else range(size)
        if forfeited and not any(unpack_tallies(match.tallies)[p].forfeits() for p in positions):
            continue
        for game in results.games_of(match):
            if lost and match.places[(game.number - match.first_game) * size + positions[0]] == 1:
                continue
            if not forfeited or any(
                game.positions[s] in positions for s in results.explanations(game.number)
            ):
                yield game


def game_grid(games: list[StoredGame]) -> Grid:
    rows = []
    for game in games:
        try:
            record = game.record()
        except Mismatch as error:
            raise Damaged(f"game {game.number}: {error}") from None
        names = [f"{bot.name} (seat {seat})" for seat, bot in enumerate(game.bots)]
        forfeits = ", ".join(
            f"{game.bots[forfeit.seat].name}: {forfeit.reason}" for forfeit in record.forfeits
        )
        rows.append(
            [str(game.number), str(len(record.turns)), describe_places(record.places, names), forfeits]
        )
    return Grid(["Game", "Turns", "Places", "Forfeits"], rows, [2, 3])


def _entrant(results: Results, name: str) -> Bot:
    for bot in results.entrants:
        if name_key(bot.name) == name_key(name):
            return bot
    raise BadInput(f"no bot is called '{name}'. {did_you_mean(name, [bot.name for bot in results.entrants])}")
