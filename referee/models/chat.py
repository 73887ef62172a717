"""Send one request to an OpenAI-compatible chat endpoint, and say what kind of response came back."""

import email.utils
import os
import re
import time
from typing import Any, Literal

import httpx
import msgspec
import trio

from referee.entries.model_bot import Provider, without_key
from referee.errors import ProviderTrouble
from referee.protocol.framing import DECODE_ERRORS
from referee.protocol.limits import MIB
from referee.text import printable, shorten

# Taken where a provider does not count, and for estimates.
CHARACTERS_PER_TOKEN = 3
_MOST_BYTES = 4 * MIB
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|credit|balance|funds)|credit balance|out of credit", re.I)


class Answer(msgspec.Struct, omit_defaults=True):
    """An `Answer` is what one request brought. It is stored as it arrives."""

    text: str = ""
    reasoning: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    # Why the provider will not answer this prompt, although it answers others.
    refusal: str = ""


class Failure(msgspec.Struct):
    """A `Failure` is a request that brought no answer. It is "busy" where the prompt cannot be the cause."""

    kind: Literal["busy", "failed", "refused"]
    why: str
    retry_after: float = 0.0


async def send(client: httpx.AsyncClient, provider: Provider, body: dict[str, Any]) -> Answer | Failure:
    """Make one request. Raise `ProviderTrouble` if the key or the credit is bad."""
    key, sent, received = _key_of(provider), msgspec.json.encode(body), bytearray()
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    url = f"{provider.url}/chat/completions"
    try:
        with trio.fail_after(provider.timeout_ms / 1000):
            async with client.stream("POST", url, content=sent, headers=headers) as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > _MOST_BYTES:
                        return Failure("failed", f"it sent over {_MOST_BYTES // MIB} MiB")
    except trio.TooSlowError:
        return Failure("failed", f"it did not answer within timeout_ms ({provider.timeout_ms:,})")
    except httpx.HTTPError as error:
        return Failure("busy", _quoted(f"the connection failed ({type(error).__name__}) {error}", key))
    text = received.decode(errors="replace")
    try:
        document = msgspec.json.decode(text)
    except DECODE_ERRORS:
        document = None
    if response.is_success and (answer := _answer_in(document, body, key)):
        return answer
    error_code = _at(document, "error", "code")
    status = error_code if response.is_success and isinstance(error_code, int) else response.status_code
    why = _quoted(f"it answered {status}: {_at(document, 'error', 'message') or text}", key)
    if status == 401:
        # Its own words are left out, since some providers quote a part of the key.
        fix = f"Check the key in {provider.key_env}." if key else "Add key_env to its section."
        raise trouble(provider, "it refused the key (401)", fix)
    if status == 402 or _NO_CREDIT.search(str(_at(document, "error") or "")[:2000]):
        raise trouble(provider, why, "Add credit.")
    if 300 <= status < 500 and status not in (408, 409, 425, 429):
        return Failure("refused", why)
    wait = _seconds_to_wait(response.headers.get("Retry-After", ""))
    return Failure("busy" if status in (429, 503) else "failed", why, wait)


def trouble(provider: Provider, why: str, fix: str) -> ProviderTrouble:
    return ProviderTrouble(
        f"the provider '{provider.name}' cannot be used: {why.rstrip('.')}. {fix} No bot is blamed, and the "
        "answers so far are kept. Run it again to go on."
    )


def count_of(value: object) -> int | None:
    """Return a number of tokens, or None for anything that cannot be one."""
    return value if type(value) is int and 0 <= value < 10**9 else None


def _key_of(provider: Provider) -> str:
    if provider.key_env is None:
        return ""
    key = os.environ.get(provider.key_env, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise trouble(provider, f"the variable {provider.key_env} holds no key", "Set it.")
    return key


def _answer_in(document: object, body: dict[str, Any], key: str) -> Answer | None:
    choice = _at(document, "choices", 0)
    message = _at(choice, "message")
    if not isinstance(message, dict) or _at(document, "error") or _at(choice, "finish_reason") == "error":
        return None
    text = _text_of(message.get("content"))
    reasoning = _text_of(message.get("reasoning_content") or message.get("reasoning"))
    asked = sum(len(each["content"]) for each in body["messages"])
    return Answer(
        without_key(text, key),
        without_key(reasoning, key),
        count_of(_at(document, "usage", "prompt_tokens")) or asked // CHARACTERS_PER_TOKEN,
        count_of(_at(document, "usage", "completion_tokens"))
        or len(text + reasoning) // CHARACTERS_PER_TOKEN,
    )


def _text_of(content: object) -> str:
    parts = [_at(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _quoted(text: str, key: str) -> str:
    return shorten(printable(" ".join(without_key(text, key)[:1000].split())), 200)


def _seconds_to_wait(retry_after: str) -> float:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0
