"""Check each bot on a ladder under the open round's rules, and find out which of the marks' bots it beats."""

import functools
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.entries.source import Source
from referee.lab.check import check_at, describe_finding
from referee.live.ladder_bots import LadderBot, LadderBots
from referee.live.ladder_setup import ladder_id
from referee.match.checks import CheckResult
from referee.results.accounts import Accounts
from referee.results.job import Batch, MatchJob
from referee.results.keys import table_key
from referee.results.rows import Setup
from referee.runners.runner import Admitted
from referee.text import shorten
from referee.tournament.admission import admit_one
from referee.tournament.async_store import AsyncStore
from referee.tournament.beats import beats_test, bot_to_beat, wins_of_first
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter


class _SoFar(msgspec.Struct):
    deals: int = 0
    wins: float = 0.0


def practice_targets(config: Config) -> list[str]:
    """Return the marks' bots that are not paid for, since one test may take hundreds of games."""
    names = config.marks.beats if config.marks else ()
    return [name for name in names if not config.listed_bot(Source(name))]


class Practice:
    """`Practice` looks at one bot at a time, so that it takes little of the machine from the ladder."""

    def __init__(
        self,
        config: Config,
        setup: Setup,
        bots: LadderBots,
        contexts: tuple[RunContext, RunContext],
        accounts: AsyncStore[Accounts],
        note: Callable[[str], None],
        make_way: Callable[[], Awaitable[None]],
    ) -> None:
        """Prepare to check bots in the first of `contexts`, and to play them in the second."""
        self._config, self._setup, self._bots, self._accounts, self._note = (
            config,
            setup,
            bots,
            accounts,
            note,
        )
        self._checking, self._playing = contexts
        self._make_way = make_way
        self._to_beat = practice_targets(config)
        self._is_later_round = bool(config.rounds) and config.round != config.rounds[0].round

    async def run(self) -> None:
        async with self._playing.with_own_folder() as context:
            targets = await self._admit_targets(context)
            while True:
                entries = [bot for bot in self._bots.entered.values() if bot.source.submitted]
                unchecked = [
                    bot for bot in entries if self._is_later_round and bot.effort.failed_check is None
                ]
                untested = [
                    (bot, name)
                    for bot in entries
                    for name in targets
                    if name not in bot.effort.beats and not bot.is_paid
                ]
                if unchecked:
                    with (bot := unchecked[0]).seated():
                        bot.effort.failed_check = await self._check(bot)
                elif untested:
                    # The newest version goes first, since its author is likely to be watching.
                    bot, name = untested[-1]
                    with bot.seated():
                        wins = functools.partial(self._wins_after, bot, name, targets[name], _SoFar())
                        bot.effort.beats[name] = (await beats_test(self._setup.table_size, wins)).beats
                else:
                    await self._bots.settled.wait()
                    continue
                await self._accounts.do(functools.partial(self._save, bot))

    async def _admit_targets(self, context: RunContext) -> dict[str, Admitted]:
        targets = {}
        for name in self._to_beat:
            private = await in_thread(self._config.private_paths)
            entry, admitted = await admit_one(
                bot_to_beat(self._config, name), self._config, private, context, {}
            )
            if admitted:
                targets[name] = admitted
            else:
                self._note(
                    f"Warning: the marks name '{name}' as a bot to beat, and it cannot start: {entry.reason}"
                )
        return targets

    async def _check(self, bot: LadderBot) -> list[str]:
        """Return the steps that the bot fails. An upload for this round has been checked already."""
        uploads = await self._accounts.do(lambda accounts: accounts.uploads(bot.name))
        if any((each.digest, each.round) == (bot.digest, self._config.round) for each in uploads):
            return []
        results: list[CheckResult] = []
        async with self._checking.with_own_folder() as context:
            await check_at(context, bot.source, self._config, Reporter(), results.append)
        failed = (describe_finding(each) for each in results if each.result == "FAIL")
        return [shorten(text.replace(str(self._checking.workspace.folder), ""), 20_000) for text in failed]

    def _save(self, bot: LadderBot, accounts: Accounts) -> None:
        accounts.save_efforts(ladder_id(self._setup), {(bot.name, bot.digest): bot.effort})

    async def _wins_after(
        self, bot: LadderBot, name: str, target: Admitted, played: _SoFar, deals: int
    ) -> float:
        setup, seats = self._setup, self._setup.table_size
        # The ladder's seed is its own, so these are none of the deals that count for a mark.
        key, names = table_key(setup.seed, f"practice {name}"), [bot.name, *(name for _ in range(1, seats))]
        first = MatchJob(0, names, key, 0, played.deals, deals, setup.rules, setup.limits)

        async def deliver(batch: Batch) -> None:
            played.wins += wins_of_first(bytes(batch.places), seats)

        for shift in range(seats):
            players = [bot.admitted, *(target for _ in range(1, seats))]
            await self._make_way()
            await self._playing.runner.play(replace(first, shift=shift), players, deliver)
        played.deals = deals
        return played.wins
