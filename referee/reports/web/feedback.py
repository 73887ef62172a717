"""Render a private folder for each entrant, with their own secrets and only public facts about others."""

import itertools
import re
from collections.abc import Iterator, Sequence

import jinja2
import msgspec
import numpy as np

from referee.analysis.sightings import MarkedGame, Sighting, count_habits, stored_marks
from referee.analysis.standings import Row, Standings, style_of
from referee.cancelling import check_cancelled
from referee.course.marks import Mark, Marks
from referee.protocol.faults import Explanation
from referee.protocol.habits import HABITS
from referee.reports.entries import EntryRow, entrants, moment
from referee.reports.tables import forfeits_of
from referee.reports.web import charts
from referee.reports.web.names import Names
from referee.reports.web.rendering import environment, render_page, static_files
from referee.reports.web.replay_data import (
    Disclosure,
    PackedReplay,
    forfeit_address,
    pack_replay,
    replay_script,
)
from referee.reports.web.selection import stored_game
from referee.results.rows import StoredGame
from referee.text import name_key

LOSSES = 10
FORFEITS_OF_A_KIND = 3
WORST_RIVALS = 10
# The most to study for each bot. Turns are limited too, because one game may have 100,000.
STUDIED_GAMES = 100
STUDIED_TURNS = 30_000
# What some file system refuses in a name, or reads as something else.
_UNFIT = re.compile(r'[<>:"/\\|?*]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


class ExplainedForfeit(msgspec.Struct):
    game: int
    why: Explanation
    log: str
    address: str | None


class Study(msgspec.Struct):
    """A `Study` compares a bot with its rivals: the bots above it, or all the others if it came first."""

    rivals: list[Row]
    are_above: bool
    # The games behind `habits`.
    games: int = 0
    habits: list[Sighting] = []
    losses: list[PackedReplay] = []


def feedback_files(standings: Standings, requested: Sequence[StoredGame] = ()) -> dict[str, bytes]:
    """Return the contents of every file by its path, which starts with the entry's folder.

    Each of the `requested` games goes to the entrants who played it.
    """
    names = Names(standings.results)
    standings = names.applied_to(standings)
    templates = environment(standings, private=True, title_of=names.title)
    everyone = entrants(standings)
    marks = Marks(standings) if standings.results.marking.points else None
    files: dict[str, bytes] = {}
    for folder, entrant in zip(folder_names([each.entry.name for each in everyone]), everyone, strict=True):
        mark = marks.of(entrant.entry.name) if marks else None
        own = {**static_files(), **_entrant_files(standings, entrant, mark, names, templates, requested)}
        files |= {f"{folder}/{path}": content for path, content in own.items()}
    return files


def folder_names(names: list[str]) -> list[str]:
    """Return a different folder name for each name, changed only as far as some file system needs."""
    fitted = [_UNFIT.sub("_", name.encode()[:200].decode(errors="ignore")) or "_" for name in names]
    taken: set[str] = set()
    for index in sorted(range(len(names)), key=lambda index: fitted[index] != names[index]):
        plain, count = fitted[index], 1
        while name_key(fitted[index]) in taken:
            count += 1
            fitted[index] = f"{plain} ({count})"
        taken.add(name_key(fitted[index]))
    return fitted


def _entrant_files(
    standings: Standings,
    entrant: EntryRow,
    mark: Mark | None,
    names: Names,
    templates: jinja2.Environment,
    requested: Sequence[StoredGame],
) -> dict[str, bytes]:
    entry, provenance, results = entrant.entry, entrant.provenance, standings.results
    facts = {
        "Public name": entry.public_name,
        "Revision": entrant.bot and entrant.bot.revision,
        "Digest": entry.digest,
        "Received": entry.received and moment(entry.received),
        "Late": entry.late and "yes",
        "Ran": provenance and provenance.ran,
        "Packages": provenance and " ".join(provenance.pins),
    }
    late = None if entry.status == "disqualified" else results.marking.late.get(entry.name)
    if entrant.row is None:
        return {
            "index.html": render_page(
                templates,
                "no_result.html",
                own_name=entry.name,
                status=entry.status,
                reason=entry.reason,
                facts=facts,
                mark=mark,
                late=late,
            )
        }

    row = msgspec.structs.replace(entrant.row, name=entry.name)
    study = _study(standings, row)
    asked_for = [pack_replay(game, game.replay()) for game in requested if row.bot in game.bots]
    replays = {replay.game.number: replay for replay in (*study.losses, *asked_for)}
    for example in (habit.examples[0] for habit in study.habits):
        game = stored_game(results, example.game)
        replays[game.number] = pack_replay(game, game.replay())
    forfeits = list(_forfeits(standings, row, replays))
    rivals = {rival.number for rival in study.rivals}
    met = [each for each in charts.meetings(standings, row) if each.games and each.opponent.number in rivals]
    disclosure = Disclosure(lambda bot: row.title if bot == row.bot else names.title(bot), owner=row.bot.name)
    return {
        "index.html": render_page(
            templates,
            "feedback.html",
            facts=facts,
            mark=mark,
            late=late,
            row=row,
            study=study,
            habits=HABITS,
            field=style_of(study.rivals),
            intervals=standings.style_intervals[row.number],
            meetings=sorted(met, key=lambda meeting: meeting.share or 0)[:WORST_RIVALS],
            forfeits=forfeits,
            asked_for=asked_for,
        ),
        "replay.html": render_page(templates, "replay.html"),
        **{
            f"games/{number}.js": replay_script(results, replay, disclosure)
            for number, replay in replays.items()
        },
    }


def _forfeits(standings: Standings, row: Row, replays: dict[int, PackedReplay]) -> Iterator[ExplainedForfeit]:
    """Yield the bot's first few forfeits of each kind, and add their games to `replays`."""
    for reason in (reason for reason, count in row.forfeits.items() if count):
        for number, why in itertools.islice(forfeits_of(standings, row, reason), FORFEITS_OF_A_KIND):
            game = stored_game(standings.results, number)
            replays[number] = pack_replay(game, game.replay())
            log = standings.results.logs(number).get(game.bots.index(row.bot), "")
            yield ExplainedForfeit(number, why, log, forfeit_address(replays[number], row.bot))


def _study(standings: Standings, row: Row) -> Study:
    above = [other for other in standings.rows if other.rank < row.rank]
    study = Study(above or [other for other in standings.rows if other.index != row.index], bool(above))
    marked, turns = [], 0
    for number in _sample(standings, row, study.rivals):
        check_cancelled()
        game = stored_game(standings.results, number)
        record, seat = game.record(), game.bots.index(row.bot)
        lost, forfeited = record.places[seat] > 1, any(forfeit.seat == seat for forfeit in record.forfeits)
        marked.append(MarkedGame(number, seat, stored_marks(game, seat), lost))
        if lost and not forfeited and len(study.losses) < LOSSES:
            study.losses.append(pack_replay(game, game.replay()))
        turns += len(record.turns)
        if turns > STUDIED_TURNS:
            break
    study.games, study.habits = len(marked), count_habits(marked)
    study.losses.sort(key=lambda replay: replay.game.number)
    return study


def _sample(standings: Standings, row: Row, rivals: list[Row]) -> list[int]:
    """Return a fixed random choice of the bot's games with a rival, or of all its games if it met none."""
    outcomes = standings.summary.outcomes
    own = (outcomes.tables == row.number).any(axis=1)
    shared = own & np.isin(outcomes.tables, [rival.number for rival in rivals]).any(axis=1)
    numbers = standings.summary.numbers[(shared if shared.any() else own)[outcomes.table]]
    sample: list[int] = np.random.default_rng(0).permutation(numbers)[:STUDIED_GAMES].tolist()
    return sample
