"""Make all that the server shows of one set of results, in a worker, so that no request waits for it."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from referee.analysis.standings import Row, Standings
from referee.config.model import Config
from referee.course.directory import enrol
from referee.course.marks import Mark, Marks, entries_then
from referee.live.ladder_setup import ladder_id
from referee.protocol.faults import Explanation
from referee.reports.entries import mark_notes
from referee.reports.tables import first_forfeits, render
from referee.reports.web.names import Names
from referee.reports.web.rendering import bot_page
from referee.reports.web.replay_data import Disclosure, pack_replay, replay_script
from referee.reports.web.selection import Budget, select_replays
from referee.reports.web.site import Site
from referee.results.marking import LateResult
from referee.results.reader import StoredResults, results_if_any
from referee.results.rows import Bot
from referee.runtime.supervisor import Supervisor
from referee.server.templating import loader
from referee.tournament.viewing import show_as_configured, show_names_of

# Results that are still growing are searched for highlights again and again, so only a little.
_WHILE_PLAYING = Budget(searched_games=60, searched_bytes=200_000, forfeit_bytes=200_000)
_RECENT_GAMES = 12


class Outcome(msgspec.Struct):
    game: int
    place: int


class FirstForfeit(msgspec.Struct):
    game: int
    explanation: Explanation


class Version(msgspec.Struct):
    """A `Version` holds the results of one version of a bot. It is private to its entrant."""

    revision: int
    # None for a version that has been replaced.
    rank: int | None
    elo: float | None
    elo_low: float | None
    elo_high: float | None
    games: int
    wins: float
    fouls: int
    forfeits: dict[str, int]
    forfeit_examples: list[FirstForfeit]
    # Newest first.
    recent_games: list[Outcome]


class Published(msgspec.Struct):
    standings_json: bytes
    grades_csv: bytes
    # By path.
    pages: dict[str, bytes]
    # By a bot's name and digest.
    versions: dict[tuple[str, str], Version]
    revisions: dict[tuple[str, str], int]
    # By name: the version that is in the standings.
    current: dict[str, Version]
    # By name: why an entry did not play.
    reasons: dict[str, str]
    # By a bot's name: what the public sees instead.
    public_names: dict[str, str]
    # By the number of a challenge's game: the challenger's place.
    challenge_places: dict[int, int]
    ladder: str
    is_finished: bool
    # For the host.
    mark_notes: list[str]
    # These three are private. The mark under the empty name is for somebody who had no entry.
    marks: dict[str, Mark | None]
    late: dict[str, LateResult]
    entries_by_person: dict[int, str]


def publish(
    folder: Path, config: Config, deliver: Callable[[object], None], supervisor: Supervisor
) -> Published | None:
    with results_if_any(folder) as results:
        if results is None:
            return None
        if results.is_ladder:
            show_names_of(config, results)
        else:
            show_as_configured(config, results)
        standings, names = Standings(results), Names(results)
        selection = (
            select_replays(standings)
            if results.finished
            else select_replays(standings, budget=_WHILE_PLAYING)
        )
        site = Site(standings, selection, with_logs=False, loader=loader())
        recent, challenge_places = _recent_games(results)
        versions = {
            (row.bot.name, row.bot.digest): _version(standings, row, recent.get(row.bot, []))
            for row in (*standings.retired, *standings.rows)
        }
        return Published(
            standings_json=_with_source(
                site.standings_json(), "ladder" if results.is_ladder else "tournament"
            ),
            grades_csv=(render(standings, "grades", "csv") + "\n").encode(),
            pages={path: page for path, page in site.files().items() if path.endswith(".html")},
            versions=versions,
            revisions={(bot.name, bot.digest): bot.revision for bot in results.bots.values()},
            current={row.bot.name: versions[row.bot.name, row.bot.digest] for row in standings.rows},
            reasons={entry.name: entry.reason for entry in results.register.entries if entry.reason},
            public_names={bot.name: names.of(bot) for bot in results.bots.values()},
            challenge_places=challenge_places,
            ladder=ladder_id(results.setup),
            is_finished=results.finished and config.is_finished(results),
            mark_notes=[f"{config.round or 'Marks'}: {text}" for text in mark_notes(standings)],
            marks=_marks(standings),
            late=results.marking.late,
            entries_by_person={} if results.is_ladder else _entries_by_person(config, results),
        )


def _marks(standings: Standings) -> dict[str, Mark | None]:
    results = standings.results
    if results.marking.points is None:
        return {}
    marks = Marks(standings)
    names = {"", *(entry.name for entry in results.register.entries), *results.marking.extensions}
    return {name: marks.of(name) for name in names}


def _entries_by_person(config: Config, results: StoredResults) -> dict[int, str]:
    directory = enrol(config).directory
    people = [person for person in directory.people.values() if not person.is_staff]
    return entries_then(people, {person.id: directory.entrant_of(person).entry for person in people}, results)


def game_script(folder: Path, config: Config, number: int, viewer: str | None) -> bytes | None:
    """Return the replay of any stored game, with the viewer's own log if their bot played in it."""
    with results_if_any(folder) as results:
        if results is None or not results.has_game(number):
            return None
        show_names_of(config, results)
        game = results.game(number)
        pages = {bot: bot_page(bot) for bot in game.bots if bot.counts}
        disclosure = Disclosure(
            Names(results).title, pages, owner=viewer if viewer in [bot.name for bot in game.bots] else None
        )
        return replay_script(results, pack_replay(game, game.replay()), disclosure)


def _with_source(standings: str, results: str) -> bytes:
    return msgspec.json.encode(msgspec.json.decode(standings) | {"results": results})


def _version(standings: Standings, row: Row, recent: list[Outcome]) -> Version:
    elo, low, high = (row.elo, row.elo_low, row.elo_high) if row.rated else (None, None, None)
    return Version(
        revision=row.bot.revision,
        rank=row.rank if row.bot.counts and row.rated else None,
        elo=elo,
        elo_low=low,
        elo_high=high,
        games=row.games,
        wins=row.wins,
        fouls=row.tally.fouls,
        forfeits=row.forfeits,
        forfeit_examples=[FirstForfeit(*first) for first in first_forfeits(standings, row)],
        recent_games=recent,
    )


def _recent_games(results: StoredResults) -> tuple[dict[Bot, list[Outcome]], dict[int, int]]:
    recent: dict[Bot, list[Outcome]] = {}
    challenge_places: dict[int, int] = {}
    size = results.setup.table_size
    for match in reversed(list(results.matches(counted_only=False))):
        table = results.tables[match.table_id]
        if table.is_challenge:
            challenge_places |= dict(enumerate(match.places[::size], match.first_game))
        for position, bot in enumerate(table.bots if table.counts else ()):
            if (room := _RECENT_GAMES - len(own := recent.setdefault(bot, []))) > 0:
                places = list(enumerate(match.places[position::size], match.first_game))
                own += [Outcome(*each) for each in reversed(places[-room:])]
    return recent, challenge_places
