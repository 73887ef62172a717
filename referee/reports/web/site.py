"""Renders every file of the public report."""

import msgspec

from referee.analysis.standings import Row, Standings, style_of
from referee.reports.web import charts
from referee.reports.web.names import Names
from referee.reports.web.rendering import bot_page, page_maker, static_files
from referee.reports.web.replay_data import Disclosure, forfeit_address, replay_script
from referee.reports.web.seats import results_by_seat
from referee.reports.web.selection import Selection


class ForfeitExample(msgspec.Struct):
    reason: str
    count: int
    game: int
    problem: str
    details: str
    # None if the game has no replay.
    address: str | None


def site_files(standings: Standings, selection: Selection, with_logs: bool) -> dict[str, bytes]:
    """By path within the site. No path comes from a bot's name."""
    results = standings.results
    names = Names(results)
    standings = names.applied_to(standings)
    rows = standings.rows
    page = page_maker(
        standings,
        title_of=names.title,
        searched=selection.searched,
        complete=selection.complete,
        replay_count=len(selection.replays) - selection.extra,
        extra_count=selection.extra,
    )
    files = dict(static_files())
    disclosure = Disclosure(names.title, {row.bot: bot_page(row.bot) for row in rows}, logs=with_logs)
    for number, replay in selection.replays.items():
        files[f"games/{number}.js"] = replay_script(results, replay, disclosure)
    by_seat = results_by_seat(results, standings.summary)
    field = style_of(rows)
    for row in rows:
        opponents, unlisted = charts.opponents_met(standings, row)
        files[bot_page(row.bot)] = page(
            "bot.html",
            root="../",
            row=row,
            field=field,
            seats=by_seat[row.number],
            opponents=opponents,
            unlisted=unlisted,
            highlights=selection.highlights_of(row.bot),
            forfeits=_forfeit_examples(row, selection, with_logs),
            losses=[selection.replays[number] for number in selection.losses.get(row.bot.id, [])],
        )
    files["replay.html"] = page("replay.html")
    files["games.html"] = page("games.html", replays=selection.replays.values())
    top = rows[: charts.HEAT_TABLE_BOTS]
    files["index.html"] = page(
        "index.html",
        elo_axis=charts.elo_axis(rows),
        lie_axis=charts.share_axis(row.style.lie_rate for row in rows),
        call_axis=charts.share_axis(row.style.right_call_rate for row in rows),
        heat_table=[(row, charts.meetings(standings, row, len(top))) for row in top],
        heat_picture=charts.heat_picture(standings) if len(rows) > len(top) else None,
        highlights=selection.best_highlights(),
    )
    return files


def _forfeit_examples(row: Row, selection: Selection, with_logs: bool) -> list[ForfeitExample]:
    return [
        ForfeitExample(
            why.reason,
            row.forfeits[why.reason],
            game,
            why.problem,
            why.details() if with_logs else "",
            forfeit_address(selection.replays.get(game), row.bot),
        )
        for game, why in selection.forfeits[row.bot.id]
    ]
