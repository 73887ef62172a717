"""Deals every stored game again from the seed and replays it through the rules."""

from collections.abc import Generator, Iterator

from referee.rules.record import Tally
from referee.rules.replay import Mismatch
from referee.tournament.database import pack_tallies
from referee.tournament.results import Match, Results
from referee.tournament.store import check_integrity


def differences(results: Results) -> Iterator[str]:
    """A line for each game that is not what it should be, counted or not."""
    check_integrity(results.connection)
    seen = 0
    for match in results.matches(counted_only=False):
        seen += yield from _match_differences(results, match)
    if stray := stored_games(results) - seen:
        yield f"{stray} stored games belong to no match that was played"


def stored_games(results: Results) -> int:
    count: int = results.connection.execute("SELECT count(*) FROM games").fetchone()[0]
    return count


def _match_differences(results: Results, match: Match) -> Generator[str, None, int]:
    """Also checks the match's totals, which the standings are made from. Returns its number of games."""
    size = results.settings.table_size
    games = {game.number: game for game in results.games_of(match)}
    expected = range(match.first_game, match.first_game + match.played)
    tallies = [Tally() for _ in range(size)]
    stopped = sound = 0
    for index, number in enumerate(expected):
        try:
            if number not in games:
                raise Mismatch("it is missing")
            positions = games[number].positions
            replay = games[number].checked_replay([tallies[position] for position in positions])
            if replay.places != [match.places[index * size + position] for position in positions]:
                raise Mismatch("the standings count other places than it has")
        except Mismatch as error:
            yield f"game {number} differs: {error}"
            continue
        stopped += replay.stopped
        sound += 1
    if sound == match.played and (pack_tallies(tallies), stopped) != (match.tallies, match.stopped):
        yield f"games {expected[0]} to {expected[-1]} differ from their totals of plays, calls and faults"
    return sum(number in games for number in expected)
