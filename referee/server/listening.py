"""Accept connections for Hypercorn, and bound how many there are and how long they may idle.

Hypercorn's own loop has no limit on connections, and on the way out waits for ever on one that has stopped
reading. Owning the sockets cures both.
"""

import contextlib
import socket
from collections.abc import Callable
from typing import Any

import trio
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.utils import wrap_app
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from referee.errors import RefereeError
from referee.platform.linux_only import give_up_when_stalled

MAX_CONNECTIONS = 700
# Between two requests, or until a request's headers are whole.
IDLE_SECONDS = 10
# With nothing sent, or nothing read, in the middle of a request.
STALL_SECONDS = 30
_LINGER_SECONDS = 2
_FULL = b'{"error":"the server has too many connections. Try again in a moment."}'
_FULL_REPLY = (
    b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nRetry-After: 5\r\n"
    b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(_FULL), _FULL)
)


class _Connection(TCPServer):
    _kept_open: trio.socket.SocketType | None = None

    async def run(self) -> None:
        try:
            await super().run()
            if self._kept_open:
                await _hear_out(self._kept_open)
        finally:
            if self._kept_open:
                self._kept_open.close()

    async def _read_data(self) -> None:
        await super()._read_data()
        # The client has gone. Hypercorn would keep its place until the idle timer ran out.
        await self.idle_task.stop()

    async def _close(self) -> None:
        with contextlib.suppress(OSError):
            self._kept_open = self._kept_open or self.stream.socket.dup()
        await super()._close()


async def _hear_out(connection: trio.socket.SocketType) -> None:
    """Read what the client still sends. Closing now would reset the connection, and lose a refusal."""
    with trio.move_on_after(_LINGER_SECONDS), contextlib.suppress(OSError):
        while await connection.recv(65536):
            pass


def _discarding_unread(app: ASGIApp) -> ASGIApp:
    """Discard the body of a refused upload.

    Hypercorn never ends a request whose body has filled its queue.
    """

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def discard() -> None:
            while True:
                await receive()

        async def send_while_discarding(message: Message) -> None:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(discard)
                await send(message)
                nursery.cancel_scope.cancel()

        names = {name for name, _ in scope["headers"]}
        has_body = scope["http_version"] == "2" or names & {b"content-length", b"transfer-encoding"}
        await app(scope, receive, send_while_discarding if has_body else send)

    return wrapped


def bind(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket, and the address that reaches it."""
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(place, family=family, backlog=MAX_CONNECTIONS)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RefereeError(
            f"cannot listen on {host}, port {port}: {cause}.", {"port": "Choose another with {}."}
        ) from None
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


async def answer_requests(listener: socket.socket, app: ASGIApp, note: Callable[[str], None]) -> None:
    """Answer requests until it is cancelled."""
    config = Config()
    config.keep_alive_timeout, config.read_timeout = IDLE_SECONDS, STALL_SECONDS
    config.include_server_header = False
    config.h2_max_concurrent_streams = 1
    # There is no access log either: an address may hold a token.
    config.errorlog = None
    wrapped: Any = wrap_app(_discarding_unread(app), 0, "asgi")  # type: ignore[arg-type]
    context = WorkerContext(None)
    connections: set[Any] = set()

    async def converse(stream: trio.SocketStream) -> None:
        if len(connections) >= MAX_CONNECTIONS:
            with trio.move_on_after(1), contextlib.suppress(trio.BrokenResourceError):
                await stream.send_all(_FULL_REPLY)
                await stream.send_eof()
                await _hear_out(stream.socket)
            return
        connections.add(stream)
        try:
            give_up_when_stalled(stream.socket, STALL_SECONDS)
            await _Connection(wrapped, config, context, {}, stream).run()  # type: ignore[arg-type]
        except Exception as error:
            # Whatever a stranger sends must not end the other connections.
            note(f"A connection was dropped: {type(error).__name__}.")
        finally:
            connections.remove(stream)

    async with trio.open_nursery() as nursery:
        listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
        nursery.start_soon(trio.serve_listeners, converse, listeners)
        try:
            await trio.sleep_forever()
        finally:
            for stream in connections:
                stream.socket.close()
