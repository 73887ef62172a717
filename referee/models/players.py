"""Seat a model, an agent, and the programs beside them, so that a stopped game can be taken up again."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, TypeAlias

import msgspec

from referee.cancelling import in_thread_of_its_own
from referee.entries.model_bot import Billing
from referee.errors import ProviderTrouble
from referee.match.lineup import Lineup
from referee.models import wording
from referee.models.chat import CHARACTERS_PER_TOKEN, Answer, Failure, count_of
from referee.models.providers import Providers
from referee.models.reading import BadAnswer, read_move
from referee.protocol.faults import BotFault, Explanation
from referee.protocol.framing import DECODERS, ProtocolError, decode_reply
from referee.protocol.messages import AgentReply, Challenge, GameEnd, GameStart, Notice, Play, Reply
from referee.results.answers import Answers
from referee.results.job import TokenUsage
from referee.results.rows import ModelSpec
from referee.rules.events import Event
from referee.runtime.connection import Connection
from referee.text import printable, shorten

# Runs a job in the event loop, while the table's own thread waits.
Wait: TypeAlias = Callable[[Callable[[], Awaitable[Answer]]], Answer]

_USUAL_ANSWER_TOKENS = 80
_MOST_QUOTED_CHARACTERS = 2000


class SavedGame:
    """A `SavedGame` holds the answers and the programs' moves of one game that is not yet stored."""

    def __init__(self, answers: Answers, key: bytes, wait: Wait, is_estimate: bool = False) -> None:
        self.is_estimate = is_estimate
        self._answers, self._key, self._wait = answers, key, wait
        self._saved = answers.of_game(key)
        self._unsaved: dict[bytes, bytes] = {}

    def answer(self, asked: object, buy: Callable[[], Awaitable[Answer]]) -> Answer:
        """Return the saved answer to `asked`, or else buy one and save it."""
        if saved := self._saved.get(key := _key_of(asked)):
            return msgspec.json.decode(saved, type=Answer)

        async def buy_and_save() -> Answer:
            answer = await buy()
            self._answers.keep(self._key, self._unsaved | {key: msgspec.json.encode(answer)})
            self._unsaved.clear()
            return answer

        return self._wait(buy_and_save)

    def move(self, asked: object, made: bytes) -> bytes:
        """Return the move that a program made here before the stop, or else note the one that it has made."""
        key = _key_of(asked)
        return self._saved.get(key) or self._unsaved.setdefault(key, made)

    def forget(self) -> None:
        self._answers.forget(self._key)


class ModelPlayer:
    """A `ModelPlayer` asks a model for each move of one game. It is given only its seat's messages."""

    next_id = time_ms = 0

    def __init__(self, spec: ModelSpec, billing: Billing, providers: Providers, game: SavedGame) -> None:
        self.usage = TokenUsage()
        self._spec, self._billing, self._providers, self._game = spec, billing, providers, game
        self._history: list[str] = []

    def tell(self, message: Notice) -> None:
        if isinstance(message, GameStart):
            self._rules, self._opening = message.rules, wording.opening(message)
            rules = wording.statement_of_rules(message.rules, len(message.players))
            self._instructions = f"{rules}\n\n{self._spec.prompt}".strip()

    def ask(self, request: Play | Challenge) -> Reply:
        self._history += map(wording.event_in_words, request.events)
        if len(self._history) > wording.MOST_HISTORY_LINES:
            self._history[: -wording.MOST_HISTORY_LINES // 2] = ["(Earlier turns are left out.)"]
        question = wording.question(request)
        messages = [
            {"role": "system", "content": self._instructions},
            {"role": "user", "content": "\n".join([self._opening, *self._history, "", question])},
        ]
        for _ in range(2):
            answer = self._answer(messages, request)
            self.usage.count(answer.tokens_in, answer.tokens_out)
            try:
                if answer.refusal:
                    raise BadAnswer("the provider refused its prompt")
                reply = read_move(answer.text, answer.reasoning, request)
            except BadAnswer as error:
                self.usage.bad_answers += 1
                problem = str(error)
                again = f"That answer cannot be used: {problem}. Answer with one JSON object.\n{question}"
                messages = [
                    *messages,
                    {"role": "assistant", "content": answer.text[-_MOST_QUOTED_CHARACTERS:].strip() or "..."},
                    {"role": "user", "content": again},
                ]
                continue
            if cards := getattr(reply, "cards", None):
                self._history.append(f"You put down {' '.join(cards)}.")
            return reply
        hint = "Let the prompt ask for short answers in JSON. A model that reasons may need more max_tokens."
        raise BotFault(
            "protocol",
            f"gave two answers in a row that could not be used: {problem}",
            "Shorten or reword the prompt." if answer.refusal else hint,
            question.replace("\n", " ").encode(),
            (answer.refusal or answer.text).encode(),
        )

    def _answer(self, messages: list[dict[str, str]], request: Play | Challenge) -> Answer:
        if self._game.is_estimate:
            tokens_in = sum(len(each["content"]) for each in messages) // CHARACTERS_PER_TOKEN
            return Answer(_plain_move(request), "", tokens_in, _USUAL_ANSWER_TOKENS)
        schema = wording.reply_schema(request, self._rules)
        return self._game.answer(
            messages, lambda: self._providers.ask_model(self._billing, self._spec, messages, schema)
        )


class _Seated:
    """A `_Seated` player is the program at one position of a lineup."""

    def __init__(self, lineup: Lineup, position: int, game: SavedGame) -> None:
        self._lineup, self._position, self._game = lineup, position, game

    @property
    def _bot(self) -> Connection:
        return self._lineup.bots[self._position]

    @property
    def next_id(self) -> int:
        return self._bot.next_id

    @property
    def time_ms(self) -> int:
        return self._bot.time_ms

    def tell(self, message: Notice) -> None:
        self._bot.tell(message)


class CannotResume(Exception):
    """`CannotResume` means that a program failed after it was held to a move that it no longer makes."""


class ResumedPlayer(_Seated):
    """A `ResumedPlayer` holds a program to its moves from before a stop, so that the answers still fit."""

    was_overruled = False

    def ask(self, request: Play | Challenge) -> Reply:
        try:
            made = msgspec.json.encode(msgspec.structs.replace(self._bot.ask(request), id=0))
        except BotFault as fault:
            made = msgspec.json.encode([fault.explain()])
            if self._game.move(_without_clock(request), made).startswith(b"[") and not self.was_overruled:
                raise
            raise CannotResume from None
        move = self._game.move(_without_clock(request), made)
        if move.startswith(b"["):
            (why,) = msgspec.json.decode(move, type=list[Explanation])
            raise BotFault(why.reason, why.problem, why.hint, why.sent.encode(), why.received.encode())
        self.was_overruled |= move != made
        return msgspec.json.decode(move, type=request.reply_type)


class _AgentPlay(Play, tag="play"):
    reply_type: ClassVar[type[Reply]] = AgentReply


class _AgentChallenge(Challenge, tag="challenge"):
    reply_type: ClassVar[type[Reply]] = AgentReply


class AgentPlayer(_Seated):
    """An `AgentPlayer` is a program whose replies are paid for, and which may say that it is unavailable."""

    def __init__(
        self, lineup: Lineup, position: int, game: SavedGame, billing: Billing, providers: Providers
    ) -> None:
        super().__init__(lineup, position, game)
        self.usage = TokenUsage()
        self._billing, self._providers = billing, providers
        # It is not asked where its reply is saved, so its next message brings the events of those requests.
        self._unheard: list[Event] = []

    def tell(self, message: Notice) -> None:
        if isinstance(message, GameEnd):
            message = GameEnd(message.places, self._unheard + message.events)
        self._bot.tell(message)

    def ask(self, request: Play | Challenge) -> Reply:
        self._unheard += request.events
        if self._game.is_estimate:
            answer = Answer(_plain_move(request))
        else:
            answer = self._game.answer(_without_clock(request), lambda: self._buy(request))
        self.usage.count(answer.tokens_in, answer.tokens_out)
        try:
            reply: Reply = decode_reply(answer.text.encode(), DECODERS[request.reply_type], 0)
        except ProtocolError as error:
            self.usage.bad_answers += 1
            sent = msgspec.json.encode(request)
            raise BotFault("protocol", error.problem, error.hint, sent, error.line) from None
        return reply

    async def _buy(self, request: Play | Challenge) -> Answer:
        outcome = await self._providers.patiently(
            self._billing, lambda: in_thread_of_its_own(self._ask_once, request)
        )
        if isinstance(outcome, Failure):
            raise ProviderTrouble(
                f"{self._bot.process.program.name} stays unavailable: {outcome.why.rstrip('.')}. No bot is "
                "blamed, and the answers so far are kept. Run it again to go on."
            )
        return outcome

    def _ask_once(self, request: Play | Challenge) -> Answer | Failure:
        bot, kind = self._bot, _AgentPlay if isinstance(request, Play) else _AgentChallenge
        bot.time_ms = self._billing.provider.timeout_ms
        events, self._unheard = self._unheard, []
        own: dict[str, Any] = {"id": bot.next_id, "time_ms": bot.time_ms, "events": events}
        reply = bot.ask(kind(**(msgspec.structs.asdict(request) | own)))
        assert isinstance(reply, AgentReply)
        if isinstance(reply.unavailable, str):
            return Failure("busy", shorten(printable(self._billing.hide(reply.unavailable)), 200))
        usage = reply.usage if isinstance(reply.usage, dict) else {}
        move = msgspec.structs.replace(reply, id=0, usage=None, unavailable=None)
        return Answer(
            self._billing.hide(msgspec.json.encode(move).decode()),
            tokens_in=count_of(usage.get("tokens_in", usage.get("prompt_tokens"))) or 0,
            tokens_out=count_of(usage.get("tokens_out", usage.get("completion_tokens"))) or 0,
        )


def _plain_move(request: Play | Challenge) -> str:
    """Return an ordinary move, to stand in for a paid one in an estimate."""
    held = [card for card in request.hand if card[0] == request.rank]
    if isinstance(request, Play):
        return msgspec.json.encode({"id": 0, "cards": held or request.hand[:1]}).decode()
    return msgspec.json.encode({"id": 0, "call": request.last or len(held) + request.count > 4}).decode()


def _without_clock(request: Play | Challenge) -> Any:
    return msgspec.structs.replace(request, id=0, time_ms=0)


def _key_of(asked: object) -> bytes:
    return hashlib.sha256(msgspec.json.encode(asked)).digest()
