"""Tournaments of really played games, in process, as the arrays that the ratings take."""

import random

import numpy as np

from referee.analysis.outcomes import Outcomes
from referee.rules.seating import seating
from tests.in_process import STANDARD, play, sample


def play_table(makers, label, deals, rules=STANDARD):
    """By deal, shift and position: the place. `makers` make the bots, afresh for each shift."""
    size = len(makers)
    places = np.zeros((deals, size, size), np.uint8)
    for shift in range(size):
        bots = [make() for make in makers]
        for deal in range(deals):
            positions = seating(size, deal, shift)
            names = ["abcdefghij"[position] for position in positions]
            game = play([bots[p] for p in positions], f"{label} {deal}".encode(), rules, names, salt=shift)
            places[deal, shift, positions] = game.places()
    return places


def outcomes_of(bots, tables, places, play_on=False, population=0):
    """`places` has one array from `play_table` for each of `tables`."""
    size = len(tables[0])
    return Outcomes(
        bots=bots,
        tables=np.array(tables),
        table=np.concatenate([np.full(len(each) * size, row) for row, each in enumerate(places)]),
        deal=np.concatenate([np.arange(len(each)).repeat(size) for each in places]),
        places=np.concatenate(places).reshape(-1, size),
        play_on=play_on,
        population=population,
    )


class Careless:
    """A sample that plays one random card in a share of its turns. `salt` makes its luck its own."""

    def __init__(self, name, slips, salt=""):
        self.bot, self.slips, self.salt = sample(name), slips, salt

    def handle(self, message):
        if message["type"] == "game_start":
            self.chance = random.Random(f"{self.salt} {message['seed']}")
        reply = self.bot.handle(message)
        if message["type"] == "play" and self.chance.random() < self.slips:
            reply["cards"] = [self.chance.choice(message["hand"])]
        return reply
