"""Describe the bots that wait for a provider: language models, and programs that may use the network."""

import hashlib
import json
import unicodedata
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from referee.protocol.faults import BrokenBot
from referee.results.rows import ModelSpec, Prices
from referee.text import decode_text

PROMPT_SUFFIX = ".prompt"
MAX_PROMPT_CHARACTERS = 100_000
_MOST_BYTES_PER_CHARACTER = 4


class Provider(msgspec.Struct, frozen=True, kw_only=True):
    """A `Provider` holds one [providers.NAME] section. It names the key's variable, and never has the key."""

    name: str = ""
    url: str = ""
    key_env: str | None = None
    at_once: Annotated[int, Meta(ge=1, le=128)] = 4
    token_budget: int | None = None
    # How long one request may take, and how long to keep trying while requests fail.
    timeout_ms: Annotated[int, Meta(ge=1, le=3_600_000)] = 120_000
    retry_ms: Annotated[int, Meta(ge=0, le=86_400_000)] = 120_000
    prices: Prices | None = None


class Access(msgspec.Struct, frozen=True):
    """`Access` is what the host has granted to one program, which makes it an agent."""

    network: bool = False
    env: list[str] = []
    # The provider whose limits and prices it shares.
    provider: str | None = None


class Billing(msgspec.Struct, frozen=True):
    """`Billing` says where a bot's requests go, and what they count against."""

    provider: Provider
    # The results folder that keeps the answers and the tokens spent. With None, nothing is kept.
    folder: Path | None
    # For an agent: the variables that it was granted, with their values.
    env: dict[str, str] = {}
    # Set only for practice that an entrant asked for: whose allowance pays, and how many tokens that is.
    entrant: str | None = None
    allowance: int = 0

    def hide(self, text: str) -> str:
        """Return an agent's text without the values of its variables."""
        for value in self.env.values():
            text = without_key(text, value)
        return text


def allowance_used_up(allowance: int) -> str:
    return (
        f"you have used your allowance of {allowance:,} tokens. You can still enter a prompt, and it plays "
        "in the tournament. Ask the host if you need more."
    )


def without_key(text: str, key: str) -> str:
    # A local server's key is often a letter or two, which is no secret, and is in every other text too.
    return text.replace(key, "[hidden]") if len(key) >= 8 else text


def is_prompt_name(name: str) -> bool:
    return name.lower().endswith(PROMPT_SUFFIX)


def read_prompt(file: Path) -> str:
    """Return a prompt's text, which is the same whichever editor saved it."""
    too_long = BrokenBot(f"{file.name} has over {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
    if file.stat().st_size > _MOST_BYTES_PER_CHARACTER * MAX_PROMPT_CHARACTERS:
        raise too_long
    try:
        text, _ = decode_text(file.read_bytes())
    except UnicodeError:
        raise BrokenBot(f"{file.name} is not plain text. Save it as plain text in UTF-8.") from None
    lines = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    text = "\n".join(line.rstrip() for line in lines).strip()
    if not text:
        raise BrokenBot(f"{file.name} is empty. Write in it how the model should play.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise too_long
    return text


def model_digest(spec: ModelSpec) -> str:
    """Return the digest of a revision. The provider is no part of it, so a model can move to another."""
    parts = ["model", spec.model, spec.prompt, spec.params]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
