"""Load the server's templates and static files. Its base.html takes the place of the report's."""

import functools
from importlib import resources

import jinja2

from referee.reports.web.rendering import new_environment, static_files


def loader() -> jinja2.BaseLoader:
    return jinja2.PackageLoader("referee.server")


@functools.cache
def templates() -> jinja2.Environment:
    environment = new_environment(loader())
    environment.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
    return environment


@functools.cache
def all_static_files() -> dict[str, bytes]:
    """Return the static files by name."""
    own = {file.name: file.read_bytes() for file in (resources.files("referee.server") / "static").iterdir()}
    return {path.removeprefix("static/"): data for path, data in static_files().items()} | own
