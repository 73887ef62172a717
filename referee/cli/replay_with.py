"""Show how another version of a bot answers a stored game's messages, for `replay --with`."""

import argparse
import textwrap
from collections.abc import Sequence

import trio

from referee.cli import waiting
from referee.cli.console import note
from referee.cli.quick_config import allowed_packages
from referee.config.model import Config
from referee.entries.source import from_argument
from referee.lab.rerun import RerunReporter, rerun
from referee.protocol.messages import GameEnd, GameStart, Reply
from referee.protocol.replay import Exchange
from referee.reports.story import describe_places, describe_reply, describe_request
from referee.results.reader import StoredResults
from referee.results.rows import StoredGame
from referee.text import counted

_INDENT = " " * 6


class _Commentary(RerunReporter):
    """A `_Commentary` prints each answer in the last game, and counts the differences in earlier games."""

    def __init__(self, game: StoredGame, earlier_games: int) -> None:
        self.game = game.number - earlier_games - 1
        self.earlier_differences = 0
        self.differing_turns: list[int] = []
        self.answers = 0
        self._names = [bot.name for bot in game.bots]
        self._last_game = game.number
        self._is_shown = True

    def note(self, text: str) -> None:
        note(text)

    def sending(self, exchange: Exchange) -> None:
        message = exchange.message
        if isinstance(message, GameStart):
            self.game += 1
        self._is_shown = self.game == self._last_game
        if isinstance(message, GameStart):
            self._show(f"Game {self.game} starts.")
        elif isinstance(message, GameEnd):
            self._show(f"Game {self.game} ends. Places: {describe_places(message.places, self._names)}")
        else:
            self._show(describe_request(exchange, self._names))

    def logged(self, text: str) -> None:
        self._show(textwrap.indent(text.rstrip("\n"), f"{_INDENT}| ", lambda line: True))

    def answered(self, exchange: Exchange, reply: Reply, illegal: str) -> None:
        differs = bool(illegal) or reply != exchange.reply
        if not self._is_shown:
            if differs:
                self.earlier_differences += 1
            return
        self.answers += 1
        line = _INDENT + describe_reply(reply)
        if illegal:
            line += f" (illegal: it {illegal})"
        if differs:
            self.differing_turns.append(exchange.turn)
            then = describe_reply(exchange.reply) if exchange.reply else f"forfeits ({exchange.forfeit})"
            line += f"  [DIFFERENT] in the stored game it {then}"
        self._show(line)

    def _show(self, text: str) -> None:
        if self._is_shown:
            # From here on, a debugger may be using the terminal.
            waiting.fall_silent()
            print(text, flush=True)


def replay_with(
    arguments: argparse.Namespace, results: StoredResults, game: StoredGame, script: Sequence[Exchange]
) -> None:
    source = from_argument(arguments.version)
    config = Config(
        name="replay",
        results=results.folder,
        sources=[source],
        limits=results.setup.limits,
        sandbox=arguments.sandbox or "auto",
        packages=allowed_packages(arguments.packages or "any"),
    )
    starts = sum(isinstance(exchange.message, GameStart) for exchange in script)
    earlier_games = max(0, starts - 1)
    commentary = _Commentary(game, earlier_games)
    failure = trio.run(rerun, config, script, commentary)
    if failure:
        print(f"\n{failure.describe(source.name, max(commentary.game, game.number - earlier_games))}")
    turns = commentary.differing_turns
    first = f", first at turn {turns[0]}" if turns else ""
    print(f"\n{len(turns):,} of {counted(commentary.answers, 'answer')} differed{first}.")
    if earlier_games:
        print(f"In the {counted(earlier_games, 'game')} before it, {commentary.earlier_differences:,} did.")
