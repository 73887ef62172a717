"""Ask a server for its rules, or send it a bot and wait for the result of its check."""

import io
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import msgspec

from referee.entries.snapshot import take_snapshot
from referee.entries.source import Source
from referee.entries.submission import as_submission
from referee.errors import BadInput, RefereeError
from referee.lab.submit import refuse_arguments
from referee.platform import PLATFORM
from referee.text import printable, shorten

# A server that is restarted takes up its queue again.
_OUTAGE_SECONDS = 120
_MOST_SETTINGS_BYTES = 1_000_000


class UploadStatus(msgspec.Struct):
    id: int
    name: str
    state: str
    report: list[str]


class TableSettings(msgspec.Struct):
    """`TableSettings` are as a server gave them. Their values have not been checked."""

    table_size: int
    rules: dict[str, Any]
    limits: dict[str, Any]
    round: str | None = None


def table_settings(url: str) -> TableSettings:
    """Return the current rules of the server that has the page `url`."""
    address, data = _address(url), bytearray()
    try:
        with httpx.stream("GET", address.join("api/contest"), timeout=20) as response:
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > _MOST_SETTINGS_BYTES:
                    break
        return msgspec.json.decode(data, type=TableSettings)
    except httpx.HTTPError as error:
        raise RefereeError(f"{address} did not answer ({error}). Check the address, and try again.") from None
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise RefereeError(
            f"{address} answered {response.status_code}, and gave no rules. "
            "Copy the address from the contest's welcome page, and try again."
        ) from None


def send_bot(source: Source, url: str, token: str, report: Callable[[str], None]) -> UploadStatus:
    """Upload the bot, and give `report` each line of its check as it comes."""
    if not (token.isascii() and token.isalnum()):
        raise BadInput("that is not a token. Copy it again: it is the part of your link after token=.")
    refuse_arguments(source)
    file_name, data = _packed(source)
    headers = {"Authorization": f"Bearer {token}"}
    address = _address(url)
    with httpx.Client(base_url=address, headers=headers, timeout=60) as client:
        try:
            # A server that refuses a large upload hangs up, and its reason could be lost.
            _answer(client.get("/api/entries/allowed", params={"size": len(data)}))
            verdict = _verdict(client.post("/api/entries", files={"file": (file_name, data)}))
        except httpx.HTTPError as error:
            raise RefereeError(
                f"{address} did not answer ({error}). Check the address, and try again."
            ) from None
        shown: list[str] = []
        heard = time.monotonic()
        while verdict.state in ("queued", "checking"):
            time.sleep(0.3)
            try:
                verdict, heard = _verdict(client.get(f"/api/entries/{verdict.id}")), time.monotonic()
            except (httpx.HTTPError, RefereeError):
                if time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise RefereeError(
                        f"the server has your upload, but has stopped answering. See {address}me"
                    ) from None
            # The report starts again if the check had to.
            known = len(shown) if verdict.report[: len(shown)] == shown else 0
            for line in verdict.report[known:]:
                report(printable(line, keep="\n"))
            shown = verdict.report
    return verdict


def _address(url: str) -> httpx.URL:
    try:
        return httpx.URL(url).copy_with(raw_path=b"/", fragment=None)
    except httpx.InvalidURL as error:
        raise BadInput(f"that is not a server's address ({error}).") from None


def _packed(source: Source) -> tuple[str, bytes]:
    """Return a file as it is, or an archive of just those files of a folder that would play."""
    if source.path and source.path.is_file():
        return PLATFORM.true_name(source.path.name), source.path.read_bytes()
    data = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="referee-") as name:
        folder = as_submission(source, take_snapshot(source, Path(name, "bot"), ()), source.name)
        # Unlike a zip, a tarball keeps links.
        with tarfile.open(fileobj=data, mode="w:gz", compresslevel=6) as archive:
            archive.add(folder, source.name.replace("/", "_"), filter=_with_true_names)
    return f"{source.name}.tar.gz", data.getvalue()


def _with_true_names(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.name = PLATFORM.true_name(member.name)
    member.linkname = PLATFORM.true_name(PLATFORM.with_slashes(member.linkname))
    return member


def _answer(response: httpx.Response) -> Any:
    try:
        answer = response.json()
        if response.is_success:
            return answer
        problem = str(answer["error"])
    except (ValueError, KeyError, TypeError):
        problem = f"it answered {response.status_code}, and not as a referee does. Check the address."
        if response.status_code == 413:
            problem = (
                "the proxy in front of it finds the upload too large. Send a smaller one, or ask the host to "
                "raise the proxy's limit, which nginx calls client_max_body_size."
            )
        elif response.status_code in (502, 503, 504):
            problem = "its proxy answers, but referee is not running behind it. Try again, or tell the host."
    raise RefereeError(f"the server did not take the upload: {shorten(printable(problem), 500)}")


def _verdict(response: httpx.Response) -> UploadStatus:
    try:
        return msgspec.convert(_answer(response), UploadStatus)
    except msgspec.ValidationError:
        raise RefereeError("the server did not answer as a referee does. Check the address.") from None
