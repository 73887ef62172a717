"""Read the providers, the models and the agents of a config, and connect a snapshot to its provider."""

import json
import os
import re
from typing import Any

from msgspec.structs import replace

from referee.config import settings
from referee.config.model import Config, PromptSettings
from referee.entries.model_bot import (
    MAX_PROMPT_CHARACTERS,
    Access,
    Billing,
    Provider,
    model_digest,
    read_prompt,
)
from referee.entries.snapshot import Snapshot
from referee.entries.source import Source, checked_name
from referee.errors import BadInput
from referee.protocol.faults import BrokenBot
from referee.results.rows import ModelSpec, Prices
from referee.text import did_you_mean
from referee.toml_file import Section

PRICE_KEYS = ("price_in", "price_out")
PROVIDER_KEYS = ("url", "key_env", "at_once", "token_budget", "timeout_ms", "retry_ms", *PRICE_KEYS)
PROMPTS_KEYS = ("provider", "model", "params", "max_characters", "allowance")
_MOST_TOKENS = 10**15
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_URL = re.compile(r"https?://([A-Za-z0-9_.-]+|\[[0-9a-fA-F:]+\])(:(?P<port>[0-9]{1,5}))?(/[^\s?#]*)?")


def read_providers(section: Section) -> dict[str, Provider]:
    for name, value in section.values.items():
        if not isinstance(value, dict):
            section.fail(name, "each provider needs a name. Start it with a line such as [providers.local]")
    return {name: _provider(name, section.section(name)) for name in section.values}


def _provider(name: str, section: Section) -> Provider:
    section.allow_only(PROVIDER_KEYS)
    # Neither error quotes the value, which may be a key that was pasted in the wrong place.
    url, key_env = section.values.get("url"), section.values.get("key_env")
    if not (isinstance(url, str) and _is_address(url)):
        example = 'url = "http://127.0.0.1:8080/v1"'
        section.fail("url", f"a provider needs an address with no password or '?' in it, such as {example}")
    if key_env is not None and not (isinstance(key_env, str) and _VARIABLE.fullmatch(key_env)):
        section.fail(
            "key_env", """'key_env' is the name of a variable that holds the key, such as "MY_KEY"."""
        )
    return replace(
        settings.overridden(Provider(), section),
        name=name,
        url=url.rstrip("/").removesuffix("/chat/completions"),
        key_env=key_env,
        token_budget=settings.whole(section, "token_budget", 0, _MOST_TOKENS),
        prices=read_prices(section),
    )


def _is_address(url: str) -> bool:
    found = _URL.fullmatch(url)
    return bool(found and url.isprintable() and int(found["port"] or 0) < 65536)


def read_prices(section: Section) -> Prices | None:
    price_in, price_out = (settings.number(section, key, 0, 1_000_000) for key in PRICE_KEYS)
    if price_in is None and price_out is None:
        return None
    if price_in is None or price_out is None:
        section.fail(None, "give both price_in and price_out, each for a million tokens, or give neither.")
    return Prices(price_in, price_out)


def read_prompts(section: Section, config: Config) -> PromptSettings:
    spec = _model_of(section, config, "")
    limit = settings.whole(section, "max_characters", 1, MAX_PROMPT_CHARACTERS)
    allowance = settings.whole(section, "allowance", 0, _MOST_TOKENS)
    given = {"max_characters": limit, "allowance": allowance}
    return PromptSettings(spec, **{key: value for key, value in given.items() if value is not None})


def model_source(entry: Section, config: Config) -> Source:
    for key in ("files", "network", "env"):
        if key in entry.values:
            entry.fail(key, f"'{key}' is for a program, and this bot is a model. Remove it.")
    file = entry.text("prompt")
    try:
        name = checked_name(entry.text("name") or (entry.text("model") or "").rpartition("/")[2])
        if file and not os.path.isfile(entry.file.parent / file):
            raise BrokenBot(
                f"there is no file {file[:100]}. Put the prompt in a file, and give its path here."
            )
        prompt = read_prompt(entry.file.parent / file) if file else ""
    except BrokenBot as error:
        entry.fail("prompt", str(error))
    return Source(name, model=_model_of(entry, config, prompt), prices=read_prices(entry))


def with_access(source: Source, entry: Section, config: Config) -> Source:
    """Return a program's source, with whatever its [[bots]] entry grants it."""
    network, env = settings.flag(entry, "network"), entry.texts("env") or []
    if not all(map(_VARIABLE.fullmatch, env)):
        entry.fail("env", """'env' lists only the names of variables, such as env = ["MY_KEY"].""")
    for key in ("prompt", "params") if network or env else ("prompt", "params", "provider", *PRICE_KEYS):
        if key in entry.values:
            entry.fail(key, f"'{key}' is for a model, and this bot is a program. Remove it.")
    if not (network or env):
        return source
    provider = _provider_named(entry, config) if "provider" in entry.values else None
    return replace(source, access=Access(network, env, provider), prices=read_prices(entry))


def _model_of(section: Section, config: Config, prompt: str) -> ModelSpec:
    model = section.text("model")
    if model is None:
        section.fail(None, 'a model needs its name, as its provider spells it: model = "some/model"')
    return ModelSpec(_provider_named(section, config), model, prompt, _params(section))


def _provider_named(section: Section, config: Config) -> str:
    name = section.text("provider")
    if name is None:
        section.fail(None, 'a model needs a line provider = "NAME", and a [providers.NAME] section.')
    if name not in config.providers:
        fix = did_you_mean(name[:80], list(config.providers)) if config.providers else "Add one, with a url."
        section.fail("provider", f"there is no section [providers.{name[:80]}]. {fix}")
    return name


def _params(section: Section) -> dict[str, Any]:
    params = section.section("params").values
    for key in {"model", "messages", "stream"} & params.keys():
        section.fail("params", f"referee sets '{key}' itself. Remove it from 'params'.")
    try:
        json.dumps(params, allow_nan=False)
    except (TypeError, ValueError):
        section.fail("params", "'params' holds a date or a number that JSON lacks. Put it in quotes.")
    return params


def connected(snapshot: Snapshot, source: Source, config: Config) -> Snapshot:
    """Return the snapshot with the keys that it may not see, and a model or an agent with its provider."""
    snapshot = replace(snapshot, withheld=sorted(config.key_variables()))
    if snapshot.model and not snapshot.model.model:
        spec = _with_prompt(snapshot.model.prompt, config)
        snapshot = replace(snapshot, model=spec, digest=model_digest(spec))
    # A stored revision comes without what the host granted it, which only the config of today can say.
    listed = source if source.access or source.prices else config.listed_bot(source)
    access = None if snapshot.model or not listed else listed.access
    if snapshot.model:
        name: str | None = snapshot.model.provider
    elif access:
        name = access.provider
    else:
        return snapshot
    if name is not None and name not in config.providers:
        raise BadInput(f"{source.name} plays with [providers.{name}], which the config lacks. Put it back.")
    provider = Provider() if name is None else config.providers[name]
    provider = replace(provider, prices=(listed and listed.prices) or provider.prices)
    env = {each: os.environ[each] for each in (access.env if access else ()) if each in os.environ}
    return replace(snapshot, access=access, billing=Billing(provider, config.results, env))


def _with_prompt(prompt: str, config: Config) -> ModelSpec:
    if config.prompts is None:
        raise BrokenBot("it is a prompt, and only a config with a [prompts] section can play one.")
    if len(prompt) > config.prompts.max_characters:
        raise BrokenBot(
            f"its prompt has {len(prompt):,} characters, and the limit is {config.prompts.max_characters:,}. "
            "Shorten it."
        )
    return replace(config.prompts.model, prompt=prompt)
