"""Check everything that any command reads, and deal every stored game again from the seed."""

from collections.abc import Generator, Iterator

from referee.protocol.limits import MIB
from referee.protocol.replay import Mismatch
from referee.results.codecs import Damaged, from_json, opener_offset, pack_tallies
from referee.results.database import check_length, check_pages
from referee.results.files import stored_files
from referee.results.location import RESULTS_FILE
from referee.results.reader import StoredResults
from referee.results.rows import BEATS, LADDER, Match, StoredGame
from referee.rules.record import Tally

# A larger database would take seconds to check at each start; `differences` checks any size.
_CHECKED_BYTES = 64 * MIB


def check_before_writing(results: StoredResults) -> None:
    """Raise `Damaged` if anything that a run builds on is unsound."""
    small = (results.folder / RESULTS_FILE).stat().st_size < _CHECKED_BYTES
    (check_pages if small else check_length)(results.db, results.folder)
    _check_plan(results)


def differences(results: StoredResults) -> Iterator[str]:
    """Yield a line for each stored game that is not what it should be. Other faults raise `Damaged`."""
    check_pages(results.db, results.folder)
    _check_plan(results)
    # Reading it is the check.
    _ = results.marking
    seen = expected = 0
    for match in results.matches(counted_only=False):
        expected += match.played
        seen += yield from _match_differences(results, match)
    if stray := count_games(results) - seen:
        yield f"{stray} stored games belong to no match that was played"
    # A missing game has been reported already, so its notes are not reported as well.
    if seen == expected:
        for name in ("faults", "logs", "notes", "starts"):
            query = f"SELECT count(*) FROM {name} WHERE game NOT IN (SELECT number FROM games)"
            if results.db.execute(query).fetchone()[0]:
                raise Damaged(f"some of its {name} belong to no game")
    if results.db.execute("SELECT 1 FROM starts WHERE typeof(seats) != 'integer'").fetchone():
        raise Damaged("a process's start cannot be read")
    for bot in results.bots.values():
        if results.provenance(bot):
            for _ in stored_files(results, bot):
                pass


def count_games(results: StoredResults) -> int:
    count: int = results.db.execute("SELECT count(*) FROM games").fetchone()[0]
    return count


def _check_plan(results: StoredResults) -> None:
    entrants = {bot.name for bot in results.entrants}
    for _ in results.planned_matches():
        pass
    for (text,) in results.db.execute("SELECT planned FROM plans UNION ALL SELECT counted FROM plans"):
        from_json(text, list[int], "an earlier plan")
    if results.db.execute("SELECT 1 FROM bots WHERE typeof(log_bytes) != 'integer'").fetchone():
        raise Damaged("its bots cannot be read")
    if {entry.name for entry in results.register.entries if entry.status == "playing"} != entrants:
        raise Damaged("its entries are not its bots")
    final, anchor = results.setup.final, results.setup.anchor
    named = {*final.finalists, *final.fillers} if final else set()
    if anchor:
        named.add(anchor)
    if not named <= entrants or not (results.tables or results.setup.schedule in (LADDER, BEATS)):
        raise Damaged("its settings do not fit its bots")


def _match_differences(results: StoredResults, match: Match) -> Generator[str, None, int]:
    """Yield the differences in a match's games and totals, and return how many games it has."""
    size = results.setup.table_size
    expected = range(match.first_game, match.first_game + match.played)
    games = {game.number: game for game in results.stored_games(match, expected.start, expected.stop)}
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
            _check_notes(results, games[number])
        except Mismatch as error:
            yield f"game {number} differs: {error}"
            continue
        stopped += replay.stopped
        sound += 1
    if sound == match.played and (pack_tallies(tallies), stopped) != (match.tallies, match.stopped):
        yield f"games {expected[0]} to {expected[-1]} differ from their totals of plays, calls and faults"
    return len(games)


def _check_notes(results: StoredResults, game: StoredGame) -> None:
    record = game.record()
    if game.data[opener_offset(record)] != record.first:
        raise Mismatch("its record has been rewritten")
    results.logs(game.number)
    results.notes(game.number)
    explained = {seat: why.reason for seat, why in results.explanations(game.number).items()}
    filed = results.db.execute("SELECT seat, bot, reason FROM faults WHERE game = ?", (game.number,))
    forfeits = {(forfeit.seat, game.bots[forfeit.seat].id, forfeit.reason) for forfeit in record.forfeits}
    if set(filed) != forfeits or explained != {seat: reason for seat, _, reason in forfeits}:
        raise Mismatch("its forfeits are not those that are explained")
