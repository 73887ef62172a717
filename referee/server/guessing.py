"""Limit how often a join code can be guessed, by each visitor's address and by everybody together."""

import collections
import contextlib
import ipaddress
import time
from collections.abc import Callable

from starlette.requests import Request

from referee.live.contest import LiveContest
from referee.live.refusal import Refusal

MOST_FAILURES = 10
# A proxy that passes on a visitor's own X-Forwarded-For lets them claim any number of addresses.
MOST_FAILURES_IN_ALL = 200
FAILURE_SECONDS = 600
_REMEMBERED_ADDRESSES = 10_000
_NO_HEADER = (
    "A request came from this machine with no X-Forwarded-For header. If it came through your proxy, all "
    f"visitors share one address, and {MOST_FAILURES} wrong join codes stop everyone from joining. In nginx, "
    "add: proxy_set_header X-Forwarded-For $remote_addr;"
)


class GuessLimit:
    def __init__(self, contest: LiveContest, note: Callable[[str], None]) -> None:
        self._contest, self._note = contest, note
        self._by_address: dict[str, collections.deque[float]] = {}
        self._in_all: collections.deque[float] = collections.deque(maxlen=MOST_FAILURES_IN_ALL)
        self._header_missed: float | None = None

    def check_proxy(self, request: Request) -> None:
        if self._is_from_proxy(request) and "x-forwarded-for" not in request.headers:
            if self._header_missed is None:
                self._note(f"Warning: {_NO_HEADER}")
            self._header_missed = time.monotonic()

    def warnings(self) -> list[str]:
        return [_NO_HEADER] if self._header_missed and _is_recent(self._header_missed) else []

    def refuse_if_guessing(self, request: Request) -> None:
        """Refuse a guess after too many failures.

        Only a join code can be guessed, so a valid token is never refused for a neighbour's failures.
        """
        for times, whose in (
            (self._by_address.get(self._address(request)), "your address"),
            (self._in_all, "many addresses"),
        ):
            if times and len(times) == times.maxlen and _is_recent(times[0]):
                raise Refusal(
                    "too many",
                    f"{len(times)} sign-ins from {whose} have failed. "
                    f"Try again in {FAILURE_SECONDS // 60} minutes, or ask the host for a link.",
                )

    def failure(self, request: Request, message: str) -> Refusal:
        self.refuse_if_guessing(request)
        address = self._address(request)
        times = self._by_address.pop(address, collections.deque(maxlen=MOST_FAILURES))
        self._by_address[address] = times
        times.append(time.monotonic())
        self._in_all.append(time.monotonic())
        if len(self._by_address) > _REMEMBERED_ADDRESSES:
            del self._by_address[next(iter(self._by_address))]
        return Refusal("unknown", message)

    def _is_from_proxy(self, request: Request) -> bool:
        return bool(self._contest.config.server.public_url) and _peer(request).is_loopback

    def _address(self, request: Request) -> str:
        peer = _peer(request)
        if self._is_from_proxy(request):
            # Only the proxy's own word counts, which comes last.
            last = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2]
            with contextlib.suppress(ValueError):
                peer = ipaddress.ip_address(last.strip())
        if isinstance(peer, ipaddress.IPv6Address):
            # One connection comes with a whole network of these.
            return str(peer.ipv4_mapped or int(peer) >> 64)
        return str(peer)


def _peer(request: Request) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    return ipaddress.ip_address(request.client.host if request.client else "::1")


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < FAILURE_SECONDS
