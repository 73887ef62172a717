"""Find out who is asking, and whether another site made their browser ask."""

import collections
import contextlib
import hashlib
import ipaddress
import time

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from referee.live.contest import LiveContest
from referee.live.invitations import new_token
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts, token_hash

HOST = "the host"
MOST_FAILURES = 10
FAILURE_SECONDS = 600
_REMEMBERED_ADDRESSES = 10_000
_COOKIE_SECONDS = 180 * 86400


class Visitor(msgspec.Struct, frozen=True):
    """A `Visitor` is whoever asks. A browser may be signed in both as an entrant and as the host."""

    # As an entrant: the entry's name, and the person's own name and id.
    name: str | None = None
    person: str | None = None
    person_id: int | None = None
    # With the host's rights: the name under which their changes are listed.
    staff: str | None = None

    @property
    def is_host(self) -> bool:
        return self.staff is not None


class Auth:
    def __init__(self, contest: LiveContest) -> None:
        self._contest = contest
        # The host's sign-in lasts as long as the server does, and its link works once.
        self.host_token = new_token()
        self._unused_host_link: str | None = token_hash(self.host_token)
        self._host_session: str | None = None
        # Cookies are shared among the ports of one machine, so each contest needs names of its own.
        tag = hashlib.sha256(bytes(contest.config.ladder or b"")).hexdigest()[:8]
        self._cookies = {"entrant": f"referee-{tag}", "host": f"referee-host-{tag}"}
        self._failures: dict[str, collections.deque[float]] = {}

    async def identify(self, request: Request) -> Visitor:
        """Return who is asking.

        A wrong bearer token is refused. A cookie that has been revoked only makes its holder nobody.
        """
        if header := request.headers.get("authorization"):
            scheme, _, token = header.strip().partition(" ")
            visitor = (
                await self._visitor(token.strip(), token.strip()) if scheme.lower() == "bearer" else Visitor()
            )
            if visitor == Visitor():
                raise self.failure(request, "that token is not valid. Ask the host for a new link.")
            return visitor
        return await self._visitor(*(request.cookies.get(name, "") for name in self._cookies.values()))

    async def sign_in(self, request: Request, token: str, response: Response) -> Visitor:
        if token_hash(token) == self._unused_host_link:
            self._unused_host_link, self._host_session = None, token_hash(session := new_token())
            self._set_cookie(response, "host", session)
            return Visitor(staff=HOST)
        visitor = await self._visitor(token, token)
        if visitor == Visitor():
            raise self.failure(request, "that link has been replaced or used up. Ask the host for a new one.")
        self._set_cookie(response, "host" if visitor.is_host else "entrant", token)
        return visitor

    def sign_out(self, response: Response, visitor: Visitor) -> None:
        response.delete_cookie(self._cookies["entrant" if visitor.name else "host"])

    def refuse_if_guessing(self, request: Request) -> None:
        """Refuse an address that has failed too often.

        Only a join code can be guessed, so a valid token is never refused for a neighbour's failures.
        """
        times = self._failures.get(self._address(request), collections.deque())
        if len(times) >= MOST_FAILURES and time.monotonic() - times[0] < FAILURE_SECONDS:
            raise Refusal(
                "too many",
                f"{MOST_FAILURES} sign-ins from your address have failed. "
                f"Try again in {FAILURE_SECONDS // 60} minutes.",
            )

    def failure(self, request: Request, message: str) -> Refusal:
        self.refuse_if_guessing(request)
        address = self._address(request)
        times = self._failures[address] = self._failures.pop(address, collections.deque(maxlen=MOST_FAILURES))
        times.append(time.monotonic())
        if len(self._failures) > _REMEMBERED_ADDRESSES:
            del self._failures[next(iter(self._failures))]
        return Refusal("unknown", message)

    def refuse_other_sites(self, request: Request) -> None:
        """Refuse a change that another site asked for. No page can make a browser lie about its origin."""
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
        if origin is None:
            ours = "authorization" in request.headers or not request.cookies.keys() & self._cookies.values()
        else:
            ours = origin == self._contest.config.server.public_url or origin.partition("://")[
                2
            ] == request.headers.get("host")
        if not ours or site not in (None, "same-origin", "none"):
            raise Refusal(
                "forbidden",
                "this request did not come from the contest's own pages. "
                "A script sends Authorization: Bearer TOKEN.",
            )

    async def _visitor(self, entrant: str, host: str) -> Visitor:
        def read(accounts: Accounts) -> Visitor:
            holder = accounts.holder(host) if host else None
            staff = holder[0].name if holder and holder[0].is_staff else None
            if host and token_hash(host) == self._host_session:
                staff = HOST
            person, entry = (accounts.holder(entrant) if entrant else None) or (None, None)
            return (
                Visitor(entry.entry, person.name, person.id, staff)
                if person and entry
                else Visitor(staff=staff)
            )

        return await self._contest.reading.do(read) if entrant or host else Visitor()

    def _set_cookie(self, response: Response, role: str, token: str) -> None:
        secure = (self._contest.config.server.public_url or "").startswith("https:")
        response.set_cookie(
            self._cookies[role], token, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax"
        )

    def _address(self, request: Request) -> str:
        peer = ipaddress.ip_address(request.client.host if request.client else "::1")
        # Only the proxy's own word counts, which comes last.
        if self._contest.config.server.public_url and peer.is_loopback:
            with contextlib.suppress(ValueError):
                peer = ipaddress.ip_address(
                    request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
                )
        if isinstance(peer, ipaddress.IPv6Address):
            # One connection comes with a whole network of these.
            return str(peer.ipv4_mapped or int(peer) >> 64)
        return str(peer)
