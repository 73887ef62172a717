"""Find games by bot, loss, forfeit and stage."""

from collections.abc import Iterator, Sequence

from referee.reports.formats import Grid
from referee.reports.story import describe_places
from referee.results.reader import StoredResults
from referee.results.rows import Stage, StoredGame


def find_games(
    results: StoredResults, names: Sequence[str], lost: bool, forfeited: bool, stage: Stage | None = None
) -> Iterator[StoredGame]:
    """Yield the games in which all of `names` played. `lost` keeps those that the first of them lost."""
    wanted = [results.entrant(name) for name in names]
    size = results.setup.table_size
    for match in results.matches(stage=stage):
        bots = results.tables[match.table_id].bots
        if not all(bot in bots for bot in wanted):
            continue
        positions = [bots.index(bot) for bot in wanted] or range(size)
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
