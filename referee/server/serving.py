"""Run a live contest, and answer requests about it."""

from collections.abc import Callable
from pathlib import Path

import trio

from referee.errors import only_first_error
from referee.live.contest import open_contest
from referee.live.invitations import sign_in_link
from referee.runners.pool import open_pool
from referee.server.app import make_app
from referee.server.auditing import Auditor
from referee.server.auth import Auth
from referee.server.listening import answer_requests, bind
from referee.server.page_cache import PageCache
from referee.server.routing import Server
from referee.tournament.reporter import Reporter
from referee.tournament.run import Options


async def serve(
    file: Path, host: str, port: int, options: Options, reporter: Reporter, ready: Callable[[str, str], None]
) -> None:
    """Serve until it is cancelled. `ready` is given the address that it listens at, and the host's link."""
    listener, address = await trio.to_thread.run_sync(bind, host, port)
    with listener, only_first_error():
        async with (
            open_contest(file, options, reporter) as contest,
            # Apart from the others, which are then spared its imports.
            open_pool(1, str(file), contest.context.reaper, reporter.note) as pool,
            trio.open_nursery() as nursery,
        ):
            page_cache = PageCache(contest, pool, reporter.note)
            auth = Auth(contest, reporter.note)
            server = Server(contest, auth, page_cache, Auditor(contest, page_cache), address)
            await contest.accounts.do(lambda accounts: accounts.save_address(address))
            nursery.start_soon(page_cache.run)
            nursery.start_soon(server.auditor.run, reporter.note)
            nursery.start_soon(answer_requests, listener, make_app(server, reporter.note), reporter.note)
            ready(address, sign_in_link(server.address, server.auth.host_token))
