"""Define a request as a route sees it, and the list of routes."""

from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar
from urllib.parse import quote

import msgspec
import trio
from starlette.requests import Request
from starlette.responses import Response

from referee.errors import BadInput
from referee.live.contest import LiveContest
from referee.live.refusal import Refusal
from referee.server.auditing import Auditor
from referee.server.auth import Auth, Visitor
from referee.server.page_cache import PageCache

T = TypeVar("T")

Access: TypeAlias = Literal["anyone", "entrant", "host", "entrant or host"]
_MAX_JSON_BYTES = 64 * 1024
_JSON_SECONDS = 20


class Server(msgspec.Struct):
    """A `Server` holds what all requests share."""

    contest: LiveContest
    auth: Auth
    page_cache: PageCache
    auditor: Auditor
    listening_at: str
    # The entrants whose uploads are on their way.
    uploading: list[str] = []
    # Uploads are unpacked for viewing one at a time.
    unpacking: trio.Lock = msgspec.field(default_factory=trio.Lock)
    # By an entry's name and an upload's id: the digests with which a draft is compared.
    upload_digests: dict[tuple[str, int], tuple[str, str]] = {}

    @property
    def address(self) -> str:
        return self.contest.config.server.public_url or self.listening_at


class WebRequest(msgspec.Struct):
    server: Server
    http: Request
    visitor: Visitor

    @property
    def contest(self) -> LiveContest:
        return self.server.contest

    @property
    def name(self) -> str:
        """This is the name of the entry, on an entrant's route."""
        assert self.visitor.name
        return self.visitor.name

    @property
    def person(self) -> str:
        """This is the name of the person who asks, on an entrant's route."""
        assert self.visitor.person
        return self.visitor.person

    @property
    def person_id(self) -> int:
        assert self.visitor.person_id is not None
        return self.visitor.person_id

    @property
    def staff(self) -> str:
        """This is the name of whoever has the host's rights, on a host's route."""
        assert self.visitor.staff
        return self.visitor.staff

    def number(self, key: str) -> int:
        """Return a number from the path, or else from the query, where it may be left out."""
        text = self.http.path_params.get(key) or self.http.query_params.get(key, "0")
        if not (text.isascii() and text.isdecimal() and len(text) < 16):
            raise Refusal("absent", f"'{key}' must be a whole number.")
        return int(text)

    async def body(self, kind: type[T], most_bytes: int = _MAX_JSON_BYTES) -> T:
        """Return the request's JSON. An empty body counts as {}."""
        data = bytearray()
        with trio.move_on_after(_JSON_SECONDS):
            async for chunk in self.http.stream():
                data += chunk
                if len(data) > most_bytes:
                    raise Refusal("too large", f"the request is over the limit of {most_bytes // 1024} KiB.")
            try:
                return msgspec.json.decode(data or b"{}", type=kind)
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                raise BadInput(f"the request is not the JSON that is expected here: {error}.") from None
        raise BadInput(f"the request did not arrive within {_JSON_SECONDS} s.")


Handler: TypeAlias = Callable[[WebRequest], Awaitable[Response]]


class Route(msgspec.Struct, frozen=True):
    method: str
    path: str
    # There is no default, so that no route is open by mistake.
    access: Access
    handler: Handler


class Routes(list[Route]):
    def add(self, method: str, path: str, access: Access) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, access, handler))
            return handler

        return register


def content_policy(frames: str | None = None, framed_by: str = "'none'") -> str:
    """Return a Content-Security-Policy. The arguments say what the page may frame, and what may frame it."""
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        f"base-uri 'none'; form-action 'none'; frame-ancestors {framed_by}"
    )
    return f"{policy}; frame-src {frames}" if frames else policy


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def as_download(name: str, data: bytes, kind: str) -> Response:
    """Return a file that a browser saves, and never shows as a page."""
    encoded = quote(name, safe="")
    parameter = f'filename="{name}"' if encoded == name else f"filename*=UTF-8''{encoded}"
    return Response(data, headers={"Content-Disposition": f"attachment; {parameter}"}, media_type=kind)
