"""Find out who is asking, and whether another site made their browser ask."""

import collections
import hashlib
from collections.abc import Callable

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from referee.live.contest import LiveContest
from referee.live.invitations import new_token
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts, token_hash
from referee.server.guessing import GuessLimit

HOST = "the host"
_MOST_HOST_SESSIONS = 1000
_COOKIE_SECONDS = 180 * 86400
_ADVICE = "Check that you copied all of it. If you did, it has been replaced, so ask the host for a new link."


class Visitor(msgspec.Struct, frozen=True):
    """A `Visitor` is whoever asks. A browser may be signed in both as an entrant and as the host."""

    # As an entrant: the entry's name, and the person's own name and id.
    name: str | None = None
    person: str | None = None
    person_id: int | None = None
    # With the host's rights: the name under which their changes are listed.
    staff: str | None = None
    # It changes with the entrant's link and entry, so that a page can tell that it is no longer theirs.
    tag: str = ""

    @property
    def is_host(self) -> bool:
        return self.staff is not None


class Auth:
    def __init__(self, contest: LiveContest, note: Callable[[str], None]) -> None:
        self._contest = contest
        self.guesses = GuessLimit(contest, note)
        # The host's sign-in lasts as long as the server does.
        self.host_token = new_token()
        self._unused_host_link: str | None = token_hash(self.host_token)
        self._host_sessions: collections.deque[str] = collections.deque(maxlen=_MOST_HOST_SESSIONS)
        # Cookies are shared among the ports of one machine, so each contest needs names of its own.
        tag = hashlib.sha256(bytes(contest.config.ladder or b"")).hexdigest()[:8]
        self._cookies = {"entrant": f"referee-{tag}", "host": f"referee-host-{tag}"}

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
                raise self.guesses.failure(request, f"that token is not valid. {_ADVICE}")
            return visitor
        return await self._visitor(*(request.cookies.get(name, "") for name in self._cookies.values()))

    async def sign_in(self, request: Request, token: str, response: Response) -> Visitor:
        if token_hash(token) == self._unused_host_link:
            self._host_sessions.append(token_hash(session := new_token()))
            self._set_cookie(response, "host", session)
            return Visitor(staff=HOST)
        if token_hash(token) == token_hash(self.host_token):
            raise Refusal(
                "unknown",
                "the host's link has been used up. Start the server again for a new one, or make a lasting "
                "link with: referee invite CONFIG --staff NAME",
            )
        visitor = await self._visitor(token, token)
        if visitor == Visitor():
            raise self.guesses.failure(request, f"that link is not valid. {_ADVICE}")
        self._set_cookie(response, "host" if visitor.is_host else "entrant", token)
        return visitor

    def spend_host_link(self, request: Request) -> None:
        """End the host's link, and every sign-in that it gave except this request's.

        Call it when the host changes something, which a chat program's preview of the link never does.
        """
        bearer = request.headers.get("authorization", "").strip().partition(" ")[2].strip()
        session = token_hash(bearer or request.cookies.get(self._cookies["host"], ""))
        if session in self._host_sessions:
            self._unused_host_link, self._host_sessions = None, collections.deque([session])

    def sign_out(self, response: Response, as_host: bool) -> None:
        response.delete_cookie(self._cookies["host" if as_host else "entrant"])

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
            if host and token_hash(host) in self._host_sessions:
                staff = HOST
            person, entry = (accounts.holder(entrant) if entrant else None) or (None, None)
            if not (person and entry):
                return Visitor(staff=staff)
            tag = token_hash(f"{person.token_hash} {entry.id}")[:16]
            return Visitor(entry.entry, person.name, person.id, staff, tag)

        return await self._contest.reading.do(read) if entrant or host else Visitor()

    def _set_cookie(self, response: Response, role: str, token: str) -> None:
        secure = (self._contest.config.server.public_url or "").startswith("https:")
        response.set_cookie(
            self._cookies[role], token, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax"
        )
