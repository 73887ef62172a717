"""Play a tournament from its config."""

import contextlib
from collections.abc import AsyncIterator, Callable

from referee.api import arguments
from referee.api.arguments import AnyPath
from referee.api.background import entered
from referee.api.notes import LoggingReporter, advising, note
from referee.api.results import Results
from referee.config.file import load_config
from referee.errors import Option
from referee.runtime.cores import cores
from referee.tournament import run

_MAX_JOBS = 1024
_KEYWORDS: dict[Option, str] = {
    "confirmed": "confirmed=True",
    "fresh": "fresh=True",
    "jobs": "the argument jobs",
    "results": "the argument results",
    "skip_broken": "skip_broken=True",
}


def run_tournament(
    config: AnyPath,
    *,
    round: str | None = None,
    results: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    skip_broken: bool = False,
    confirmed: bool = False,
    cluster: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Play whatever is missing from the tournament in the TOML file `config`, as `referee tournament` does.

    `progress` is called from another thread, with the games stored and the games planned.
    After Ctrl-C the finished games are stored, and the same call goes on from there.
    """
    file = arguments.path("config", config).absolute()
    folder = None if results is None else arguments.path("results", results).absolute()
    options = run.Options(
        jobs=cores() if jobs is None else arguments.whole("jobs", jobs, 1, _MAX_JOBS),
        cluster=cluster,
        fresh=fresh,
        skip_broken=skip_broken,
        confirmed=confirmed,
    )

    @contextlib.asynccontextmanager
    async def played() -> AsyncIterator[None]:
        await run.run_tournament(loaded, options, LoggingReporter(progress))
        yield

    with advising(_KEYWORDS):
        loaded = load_config(file, folder, round=arguments.round_name(round))
        if loaded.round and round is None:
            note(f"This is the round '{loaded.round}'.")
        for text in loaded.notes:
            note(text)
        with entered(played()):
            return Results(loaded.results)
