"""Renders every file of the site. Templates are handed only what may be published."""

from importlib import resources

import jinja2
import msgspec

from referee.analysis import elo
from referee.analysis.standings import Row, Standings
from referee.reports.caveats import caveats
from referee.reports.formats import percent
from referee.reports.web import charts
from referee.reports.web.replay_data import bot_page, replay_script
from referee.reports.web.seats import results_by_seat
from referee.reports.web.selection import Selection
from referee.rules.record import Tally
from referee.text import counted

_PACKAGE = "referee.reports.web"


class ForfeitExample(msgspec.Struct):
    reason: str
    count: int
    game: int
    problem: str
    details: str
    # The seat and the turns played, if the game has a replay.
    moment: tuple[int, int] | None


def site_files(standings: Standings, selection: Selection, with_logs: bool) -> dict[str, bytes]:
    """By path within the site. No path comes from a bot's name."""
    templates = _templates(standings, selection)

    def page(template: str, root: str = "", **values: object) -> bytes:
        return templates.get_template(template).render(root=root, **values).encode(errors="replace")

    rows, results = standings.rows, standings.results
    files = {
        f"static/{file.name}": file.read_bytes()
        for file in (resources.files(_PACKAGE) / "static").iterdir()
        if file.name.endswith((".css", ".js", ".svg"))
    }
    for number, replay in selection.replays.items():
        files[f"games/{number}.js"] = replay_script(results, replay, with_logs)
    by_seat = results_by_seat(results, standings.summary)
    field = msgspec.structs.replace(rows[0], tally=sum((row.tally for row in rows), Tally())).style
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


def _templates(standings: Standings, selection: Selection) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        percent=percent,
        counted=counted,
        shade=charts.shade,
        page=bot_page,
        thousands="{:,}".format,
        whole="{:.0f}".format,
        tenths="{:,.1f}".format,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    settings = standings.results.setup
    templates.globals.update(
        name=settings.name,
        table_size=settings.table_size,
        schedule=settings.schedule,
        rules=settings.rules,
        limits=settings.limits,
        rows=standings.rows,
        games=standings.games,
        stopped=standings.summary.stopped,
        unrated=standings.unrated,
        searched=selection.searched,
        complete=selection.complete,
        replay_count=len(selection.replays),
        caveats=list(caveats(standings)),
        mean_elo=elo.MEAN_ELO,
        shades=charts.SHADES,
    )
    return templates


def _forfeit_examples(row: Row, selection: Selection, with_logs: bool) -> list[ForfeitExample]:
    examples = []
    for game, why in selection.forfeits[row.bot.id]:
        moment = None
        if replay := selection.replays.get(game):
            seat = replay.game.bots.index(row.bot)
            if seat in replay.forfeit_turns:
                moment = seat, replay.forfeit_turns[seat]
        details = why.details() if with_logs else ""
        examples.append(
            ForfeitExample(why.reason, row.forfeits[why.reason], game, why.problem, details, moment)
        )
    return examples
