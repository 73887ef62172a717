"""Turn templates and values into pages. Templates are handed only what their reader may see."""

import functools
import hashlib
from collections.abc import Mapping
from importlib import resources

import jinja2

from referee.analysis import elo
from referee.analysis.standings import Standings
from referee.reports.caveats import caveats, scale_notes
from referee.reports.formats import percent
from referee.reports.web import charts
from referee.results.rows import Bot
from referee.text import counted

_PACKAGE = "referee.reports.web"


def bot_page(bot: Bot) -> str:
    return f"bots/{bot.id:d}.html"


@functools.cache
def static_files() -> Mapping[str, bytes]:
    """Return the styles, scripts and icon, by their path within the site."""
    return {
        f"static/{file.name}": file.read_bytes()
        for file in (resources.files(_PACKAGE) / "static").iterdir()
        if file.name.endswith((".css", ".js", ".svg"))
    }


def new_environment(loader: jinja2.BaseLoader | None = None) -> jinja2.Environment:
    """Return an environment that asks `loader` for each template before it tries the report's own."""
    own = jinja2.PackageLoader(_PACKAGE)
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([loader, own]) if loader else own,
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
        static=_static_address,
        thousands="{:,}".format,
        whole="{:.0f}".format,
        tenths="{:,.1f}".format,
    )
    # Only a server brings templates of its own, and its readers cannot run the host's commands.
    templates.globals["served"] = loader is not None
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def environment(
    standings: Standings, loader: jinja2.BaseLoader | None = None, private: bool = False, **shared: object
) -> jinja2.Environment:
    """Return an environment for pages about `standings`, which must have the names to show.

    `private` pages stand alone, with no link to a public report.
    """
    templates = new_environment(loader)
    setup = standings.results.setup
    templates.globals.update(
        shared,
        private=private,
        name=setup.name,
        in_term=setup.round is not None,
        table_size=setup.table_size,
        schedule=setup.schedule,
        rules=setup.rules,
        limits=setup.limits,
        rows=standings.rows,
        games=standings.games,
        stopped=standings.summary.stopped,
        unrated=standings.unrated,
        stage=standings.stage,
        both_stages=bool(standings.final_games and not standings.stage),
        final_terms=setup.final and setup.final.terms,
        anchor=next((row for row in standings.rows if row.number == standings.anchor), None),
        caveats=list(caveats(standings)),
        scale_notes=list(scale_notes(standings)),
        mean_elo=elo.MEAN_ELO,
        shades=charts.SHADES,
    )
    return templates


def render_page(templates: jinja2.Environment, template: str, root: str = "", **values: object) -> bytes:
    """Render one page. `root` is the path from the page's folder to the site's."""
    return templates.get_template(template).render(root=root, **values).encode(errors="replace")


@functools.cache
def _static_address(name: str) -> str:
    """Return an address that changes with the file, so that no browser runs an old script on new games."""
    path = f"static/{name}"
    return f"{path}?{hashlib.sha256(static_files()[path]).hexdigest()[:8]}"
