"""Render the public report, whole or a file at a time."""

import functools
from collections.abc import Callable

import jinja2
import msgspec

from referee.analysis.standings import Row, Standings, style_of
from referee.reports.tables import render
from referee.reports.web import charts
from referee.reports.web.names import Names
from referee.reports.web.rendering import bot_page, environment, render_page, static_files
from referee.reports.web.replay_data import (
    Disclosure,
    PackedReplay,
    forfeit_address,
    pack_replay,
    replay_script,
)
from referee.reports.web.seats import SeatResult, results_by_seat
from referee.reports.web.selection import Selection
from referee.results.rows import StoredGame


class ForfeitExample(msgspec.Struct):
    reason: str
    count: int
    game: int
    problem: str
    details: str
    # None if the game has no replay.
    address: str | None


class Site:
    """A `Site` renders the report, with the bots' public names. The results must be open while it is used."""

    def __init__(
        self,
        standings: Standings,
        selection: Selection,
        with_logs: bool,
        loader: jinja2.BaseLoader | None = None,
    ) -> None:
        """Prepare the pages. `loader` is asked for each template before the report's own are tried."""
        names = Names(standings.results)
        self.standings = names.applied_to(standings)
        self._selection = selection
        self._field = style_of(standings.rows)
        pages = {row.bot: bot_page(row.bot) for row in standings.rows}
        self._disclosure = Disclosure(names.title, pages, logs=with_logs)
        self.environment = environment(
            self.standings,
            loader,
            title_of=names.title,
            searched=selection.searched,
            complete=selection.complete,
            replay_count=len(selection.replays) - selection.extra,
            extra_count=selection.extra,
        )
        # By path within the site. No path comes from a bot's name.
        self._makers: dict[str, Callable[[], bytes]] = {
            "index.html": self._index,
            "games.html": lambda: render_page(
                self.environment, "games.html", replays=selection.replays.values()
            ),
            "replay.html": lambda: render_page(self.environment, "replay.html"),
        }
        for row in self.standings.rows:
            self._makers[pages[row.bot]] = functools.partial(self._bot, row)
        for number, replay in selection.replays.items():
            self._makers[f"games/{number}.js"] = functools.partial(self._script, replay)

    def page(self, path: str) -> bytes | None:
        """Return any file of the site, or None if it has no such path."""
        return self._makers[path]() if path in self._makers else static_files().get(path)

    def files(self) -> dict[str, bytes]:
        return {**static_files(), **{path: make() for path, make in self._makers.items()}}

    def replay(self, game: StoredGame, owner: str | None = None) -> bytes:
        """Return `games/N.js` for any game, with the logs of the bot whose own name is `owner`."""
        return self._script(pack_replay(game, game.replay()), owner)

    def standings_json(self) -> str:
        return render(self.standings, "standings", "json")

    def _script(self, replay: PackedReplay, owner: str | None = None) -> bytes:
        return replay_script(
            self.standings.results, replay, msgspec.structs.replace(self._disclosure, owner=owner)
        )

    def _index(self) -> bytes:
        standings, rows = self.standings, self.standings.rows
        top = rows[: charts.HEAT_TABLE_BOTS]
        return render_page(
            self.environment,
            "index.html",
            elo_axis=charts.elo_axis(rows),
            lie_axis=charts.share_axis(row.style.lie_rate for row in rows),
            call_axis=charts.share_axis(row.style.right_call_rate for row in rows),
            heat_table=[(row, charts.meetings(standings, row, len(top))) for row in top],
            heat_picture=charts.heat_picture(standings) if len(rows) > len(top) else None,
            highlights=self._selection.best_highlights(),
        )

    def _bot(self, row: Row) -> bytes:
        selection = self._selection
        opponents, unlisted = charts.opponents_met(self.standings, row)
        forfeits = [
            ForfeitExample(
                why.reason,
                row.forfeits[why.reason],
                game,
                why.problem,
                why.details() if self._disclosure.logs else "",
                forfeit_address(selection.replays.get(game), row.bot),
            )
            for game, why in selection.forfeits.get(row.bot.id, [])
        ]
        return render_page(
            self.environment,
            "bot.html",
            root="../",
            row=row,
            intervals=self.standings.style_intervals[row.number],
            field=self._field,
            seats=self._by_seat[row.number],
            opponents=opponents,
            unlisted=unlisted,
            highlights=selection.highlights_of(row.bot),
            forfeits=forfeits,
            losses=[selection.replays[number] for number in selection.losses.get(row.bot.id, [])],
        )

    @functools.cached_property
    def _by_seat(self) -> list[list[SeatResult]]:
        return results_by_seat(self.standings.results, self.standings.summary)


def site_files(standings: Standings, selection: Selection, with_logs: bool) -> dict[str, bytes]:
    return Site(standings, selection, with_logs).files()
