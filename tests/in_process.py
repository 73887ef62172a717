"""Plays real games between Python bots without subprocesses, for tests and long measurements.

A bot here is any object with `handle(message: dict) -> dict | None`, as each sample's `Bot` class is.
"""

import functools
import importlib
import sys
from pathlib import Path

import msgspec

from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.protocol.messages import TimeLimits
from referee.results.job import ALIASES
from referee.results.keys import bot_seeds
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.variants import Rules

SAMPLES = Path(__file__).parent.parent / "sample_bots"
STANDARD = Rules()


@functools.cache
def load_modules(folder, *names):
    """Modules of the bot in `folder`, kept apart from other bots' modules of the same names."""
    folder = Path(folder)
    sys.path.insert(0, str(folder))
    try:
        return [importlib.import_module(name) for name in names]
    finally:
        sys.path.remove(str(folder))
        for sibling in folder.glob("*.py"):
            sys.modules.pop(sibling.stem, None)


def load_bot_class(folder):
    [main] = load_modules(folder, "main")
    return main.Bot


def sample(name):
    return load_bot_class(SAMPLES / name)()


class InProcess:
    time_ms = 3000

    def __init__(self, bot):
        self.bot = bot
        self.next_id = 1

    def tell(self, message):
        self.bot.handle(msgspec.to_builtins(message))

    def ask(self, request):
        self.next_id += 1
        return msgspec.convert(self.bot.handle(msgspec.to_builtins(request)), request.reply_type)


def play(bots, key, rules=STANDARD, names=None, salt=""):
    """One finished `Game` with `bots` by seat. `key` fixes the deal; `salt` varies the bots' seeds."""
    rules = rules.for_seats(len(bots))
    game = Game(rules, deal_cards(key, len(bots), rules))
    seeds = bot_seeds(key, salt, len(bots))
    names = names or list(ALIASES[: len(bots)])
    play_game(Dealer(game), dict(enumerate(map(InProcess, bots))), names, seeds, TimeLimits(1000, 2000))
    return game
