"""Find games by bot, loss, forfeit and stage."""

from collections.abc import Iterator

from referee.reports.formats import Grid
from referee.reports.story import describe_places
from referee.results.reader import StoredResults
from referee.results.rows import Stage, StoredGame


def find_games(
    results: StoredResults, name: str | None, lost: bool, forfeited: bool, stage: Stage | None = None
) -> Iterator[StoredGame]:
    bot = None if name is None else results.entrant(name)
    size = results.setup.table_size
    for match in results.matches(stage=stage):
        bots = results.tables[match.table_id].bots
        if bot and bot not in bots:
            continue
        positions = [bots.index(bot)] if bot else range(size)
        if forfeited and not any(match.totals()[p].forfeits() for p in positions):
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
        record = game.record()
        names = [f"{bot.name} (seat {seat})" for seat, bot in enumerate(game.bots)]
        forfeits = ", ".join(
            f"{game.bots[forfeit.seat].name}: {forfeit.reason}" for forfeit in record.forfeits
        )
        places = describe_places(record.places, names)
        rows.append([str(game.number), str(len(record.turns)), places, forfeits, game.table.stage])
    width = 5 if any(game.table.stage == "final" for game in games) else 4
    headers = ["Game", "Turns", "Places", "Forfeits", "Stage"]
    return Grid(headers[:width], [row[:width] for row in rows], [2, 3, 4])
