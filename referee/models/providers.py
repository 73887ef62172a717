"""Buy answers within each provider's limits, and tell a provider's trouble from a prompt's."""

import collections
import contextlib
import math
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeAlias

import httpx
import trio

from referee.entries.model_bot import Billing, allowance_used_up
from referee.errors import AllowanceSpent, ProviderTrouble
from referee.models.chat import Answer, Failure, send, trouble
from referee.results.answers import Answers
from referee.results.rows import ModelSpec

Messages: TypeAlias = list[dict[str, str]]
Attempt: TypeAlias = Callable[[], Awaitable[Answer | Failure]]

# A refusal is believed only when it repeats, since a provider in trouble sends all kinds of nonsense.
_REPEATS = 3
_LONGEST_PAUSE_SECONDS = 60
_LANDING_SECONDS = 60
# Trouble that passes sooner than this is not worth a note.
_QUIET_SECONDS = 3
_WAIT = "Wait until it is back."
# No entrant has a say in this request, so a provider that refuses it is itself at fault.
_PLAIN_MESSAGES = [
    {"role": "system", "content": "Answer in JSON."},
    {"role": "user", "content": 'Answer with {"note": "", "cards": ["2C"]} and nothing else.'},
]


class Providers:
    """`Providers` are shared by all that runs in one event loop, so that `at_once` holds for all of it."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note, self._users = note, 0
        self._clients: dict[str, httpx.AsyncClient] = {}
        self._answers: dict[Path | None, Answers] = {}
        # These four go by the provider's name.
        self._in_flight: dict[str, trio.CapacityLimiter] = {}
        self._quiet_until = collections.defaultdict[str, float](lambda: -math.inf)
        self._last_answer = collections.defaultdict[str, float](lambda: -math.inf)
        self._said_to_be_failing: set[str] = set()
        # The addresses and models that refuse a JSON schema.
        self._schemaless: set[tuple[str, str]] = set()
        self._stopping = 0

    @contextlib.asynccontextmanager
    async def in_use(self) -> AsyncIterator["Providers"]:
        self._users += 1
        try:
            yield self
        except ProviderTrouble:
            await self._let_requests_land()
            raise
        finally:
            self._users -= 1
            if not self._users:
                clients, self._clients = self._clients, {}
                while self._answers:
                    self._answers.popitem()[1].close()
                with trio.CancelScope(shield=True):
                    for client in clients.values():
                        await client.aclose()

    def answers(self, billing: Billing) -> Answers:
        if billing.folder not in self._answers:
            self._answers[billing.folder] = Answers(billing.folder)
        return self._answers[billing.folder]

    async def ask_model(
        self, billing: Billing, spec: ModelSpec, messages: Messages, schema: dict[str, Any]
    ) -> Answer:
        """Return the model's answer, or its provider's refusal of this prompt. Raise `ProviderTrouble`."""
        provider, model = billing.provider, (billing.provider.url, spec.model)

        def request(messages: Messages, with_schema: bool) -> Attempt:
            shape = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            }
            body: dict[str, Any] = {"model": spec.model, "messages": messages}
            body |= ({"response_format": shape} if with_schema else {}) | spec.params
            return lambda: send(self._client(provider.url), provider, body)

        while True:
            with_schema = model not in self._schemaless
            plain = request(_PLAIN_MESSAGES, with_schema)
            outcome = await self._answer_or_refusal(billing, request(messages, with_schema), plain)
            if isinstance(outcome, Answer):
                return outcome
            # Even the plain request fails, so the cause is either the schema or the provider.
            bare = request(_PLAIN_MESSAGES, with_schema=False)
            if not with_schema or isinstance(await self.patiently(billing, bare, after=outcome), Failure):
                fix = "Check its url and key, and the bot's model and params."
                raise trouble(provider, outcome.why, fix if outcome.kind == "refused" else _WAIT)
            if isinstance(await self._once(billing, plain), Failure):
                self._schemaless.add(model)

    async def _answer_or_refusal(self, billing: Billing, own: Attempt, plain: Attempt) -> Answer | Failure:
        """Return what `own` brings, or else the failure of `plain`.

        A prompt is blamed only if it keeps failing while the plain request keeps working.
        """
        outcome, repeats = await self.patiently(billing, own), 0
        while isinstance(outcome, Failure):
            if outcome.kind == "busy":
                raise trouble(billing.provider, outcome.why, "Check its url, or wait until it is back.")
            if repeats == _REPEATS:
                return Answer(refusal=outcome.why)
            if isinstance(control := await self.patiently(billing, plain, after=outcome), Failure):
                return control
            outcome, repeats = await self._once(billing, own), repeats + 1
            if isinstance(outcome, Failure) and outcome.kind == "busy":
                outcome = await self.patiently(billing, own)
        return outcome

    async def patiently(
        self, billing: Billing, attempt: Attempt, after: Failure | None = None
    ) -> Answer | Failure:
        """Try until there is an answer, a refusal has repeated, or `retry_ms` has passed.

        `after` is a failure that has had that time already, so that only a refusal earns it again.
        """
        provider = billing.provider
        patience = provider.retry_ms / 1000 if after is None or after.kind == "refused" else 0.0
        pause, refusals, failing_since = min(1.0, patience / 200), 0, math.inf
        while isinstance(outcome := await self._once(billing, attempt), Failure):
            now = trio.current_time()
            failing_since = min(failing_since, now)
            if outcome.kind == "busy":
                # Under a rate limit, one request may be unlucky for long while the others get through.
                failing_since = max(failing_since, self._last_answer[provider.name])
            give_up = failing_since + patience
            refusals = refusals + 1 if outcome.kind == "refused" else 0
            if refusals == _REPEATS or now + outcome.retry_after >= give_up:
                break
            quiet_until = max(self._quiet_until[provider.name], now + outcome.retry_after)
            self._quiet_until[provider.name] = quiet_until
            is_lasting = now + outcome.retry_after - failing_since > _QUIET_SECONDS
            if is_lasting and provider.name not in self._said_to_be_failing:
                self._said_to_be_failing.add(provider.name)
                who = f"the provider '{provider.name}'" if provider.name else "an agent"
                self._note(f"Waiting for {who}, for up to {patience:,.0f} s: {outcome.why}")
            await trio.sleep(min(pause * random.uniform(0.5, 1.5), give_up - now))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS, patience / 10)
        return outcome

    async def _once(self, billing: Billing, attempt: Attempt) -> Answer | Failure:
        provider, answers = billing.provider, self.answers(billing)
        in_flight = self._in_flight.setdefault(provider.name, trio.CapacityLimiter(provider.at_once))
        in_flight.total_tokens = provider.at_once
        while True:
            await trio.sleep_until(self._quiet_until[provider.name])
            async with in_flight:
                # Either may have changed during the wait for a place.
                if not self._stopping and trio.current_time() >= self._quiet_until[provider.name]:
                    _refuse_past_limits(billing, answers)
                    outcome = await attempt()
                    if isinstance(outcome, Answer):
                        self._last_answer[provider.name] = trio.current_time()
                        self._said_to_be_failing.discard(provider.name)
                        answers.spend(provider.name, billing.entrant, outcome.tokens_in + outcome.tokens_out)
                    return outcome
            await trio.sleep(0.1)

    async def _let_requests_land(self) -> None:
        """Start no request, and wait for those in flight, since the caller's error will cancel them."""
        self._stopping += 1
        try:
            with trio.move_on_after(_LANDING_SECONDS):
                while any(each.borrowed_tokens for each in self._in_flight.values()):
                    await trio.sleep(0.02)
        finally:
            self._stopping -= 1

    def _client(self, url: str) -> httpx.AsyncClient:
        if url not in self._clients:
            # A proxy that the environment names cannot reach this machine's own ports.
            is_local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
            self._clients[url] = httpx.AsyncClient(timeout=None, limits=limits, trust_env=not is_local)
        return self._clients[url]


def _refuse_past_limits(billing: Billing, answers: Answers) -> None:
    if billing.entrant and answers.spent(entrant=billing.entrant) >= billing.allowance:
        raise AllowanceSpent(f"The games were stopped, because {allowance_used_up(billing.allowance)}")
    name, budget = billing.provider.name, billing.provider.token_budget
    if budget is not None and (spent := answers.spent(provider=name)) >= budget:
        why = f"its token_budget of {budget:,} is used up ({spent:,} tokens so far)"
        raise trouble(billing.provider, why, "Raise token_budget.")


_SHARED = trio.lowlevel.RunVar[Providers]("providers")


def shared_providers(note: Callable[[str], None]) -> contextlib.AbstractAsyncContextManager[Providers]:
    try:
        providers = _SHARED.get()
    except LookupError:
        _SHARED.set(providers := Providers(note))
    return providers.in_use()
