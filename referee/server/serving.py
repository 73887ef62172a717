"""Runs a live contest and answers for it."""

from collections.abc import Callable
from pathlib import Path

import trio

from referee.contest.audience import Audience
from referee.contest.club.club import open_club
from referee.contest.club.invitations import sign_in_link
from referee.contest.tournament import Options
from referee.errors import only_first_error
from referee.runners.pool import open_pool
from referee.server.app import make_app
from referee.server.auditing import Auditor
from referee.server.board import Board
from referee.server.call import Contest
from referee.server.listening import answer_requests, bind
from referee.server.visitors import Gate


async def serve(
    file: Path, host: str, port: int, options: Options, audience: Audience, ready: Callable[[str, str], None]
) -> None:
    """Until it is cancelled. `ready` is given the address that it listens at, and the host's link."""
    listener, address = await trio.to_thread.run_sync(bind, host, port)
    with listener, only_first_error():
        async with (
            open_club(file, options, audience) as club,
            # Apart from the others, which are then spared its imports.
            open_pool(1, str(file), club.home.reaper, audience.note) as pool,
            trio.open_nursery() as nursery,
        ):
            board = Board(club, pool, audience.note)
            contest = Contest(club, Gate(club), board, Auditor(club, board), address)
            await club.accounts.do(lambda accounts: accounts.save_address(address))
            nursery.start_soon(board.run)
            nursery.start_soon(contest.auditor.run, audience.note)
            nursery.start_soon(answer_requests, listener, make_app(contest, audience.note), audience.note)
            ready(address, sign_in_link(contest.address, contest.gate.host_token))
