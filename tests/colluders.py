"""Innocent bots that treat opponents differently, bots that help a partner, and stored contests of them."""

import random
from collections import Counter
from functools import partial

from referee.config.schedule import Schedule
from referee.protocol.faults import BotFault
from referee.protocol.limits import Limits
from referee.results.job import Batch
from referee.results.location import lock_results
from referee.results.rows import Setup
from referee.results.store import open_store
from referee.rules.record import Tally
from referee.tournament.schedule import choose_tables
from tests.in_process import STANDARD, sample
from tests.reports.web_results import play_deal
from tests.simulated import Careless


class Variation:
    """A sample, whose replies `call` and `play` may change."""

    def __init__(self, base):
        self.bot = sample(base)
        self.shown, self.lies, self.grudges, self.wins = Counter(), Counter(), Counter(), Counter()

    def handle(self, message):
        if message["type"] == "game_start":
            self.names, self.seat = message["players"], message["seat"]
            self.chance = random.Random(f"variation {message['seed']}").random
        for event in message.get("events", ()):
            self.hear(event)
        if message["type"] == "game_end":
            self.wins[self.names[message["places"].index(min(message["places"]))]] += 1
        reply = self.bot.handle(message)
        if message["type"] == "challenge":
            reply["call"] = bool(self.call(message, self.names[message["player"]], reply["call"]))
        elif message["type"] == "play":
            reply = {"id": reply["id"], **(self.play(message) or reply)}
        return reply

    def hear(self, event):
        if event["type"] == "called":
            self.shown[self.names[event["player"]]] += 1
            self.lies[self.names[event["player"]]] += event["lie"]
            self.grudges[self.names[event["caller"]]] += event["player"] == self.seat

    def lie_rate(self, name):
        return (self.lies[name] + 1) / (self.shown[name] + 2)

    def call(self, claim, name, usual):
        return usual

    def play(self, turn):
        return None


def cards_left(claim):
    return claim["hand_sizes"][claim["player"]] or 0


def leads(claim):
    return cards_left(claim) <= min(size or 0 for size in claim["hand_sizes"])


class Learner(Variation):
    def call(self, claim, name, usual):
        return usual or (self.lie_rate(name) > 0.6 and self.chance() < 0.5)


class Matcher(Variation):
    def call(self, claim, name, usual):
        return claim["last"] or self.chance() < self.lie_rate(name) ** 2 / 2


class Opportunist(Variation):
    """Pads its plays at tables that seldom call it."""

    def play(self, turn):
        true = [card for card in turn["hand"] if card[0] == turn["rank"]]
        false = [card for card in turn["hand"] if card not in true]
        if self.grudges.total() < 2 * self.wins.total() and len(false) > 1:
            return {"cards": true + false[:1]}
        return None


class LeaderPicker(Variation):
    def call(self, claim, name, usual):
        return usual or (leads(claim) and self.chance() < 0.4)


class WinnerPicker(Variation):
    def call(self, claim, name, usual):
        return usual or (self.wins[name] == max(self.wins.values(), default=1) and self.chance() < 0.3)


class NextSeatPicker(Variation):
    def call(self, claim, name, usual):
        return usual or (claim["player"] == (self.seat + 1) % len(self.names) and self.chance() < 0.5)


class Avenger(Variation):
    def call(self, claim, name, usual):
        return usual or self.chance() < 0.4 * self.grudges[name] / (self.grudges.total() + 1)


class Crasher(Variation):
    def play(self, turn):
        if len(turn["hand"]) > 24 or self.chance() < 0.005:
            raise BotFault("crash", "exited with code 1")


INNOCENT = {
    **{
        name: partial(sample, name)
        for name in ("bluffer", "counter", "honest", "planner", "random", "skeptic")
    },
    "careless": partial(Careless, "planner", 0.1),
    "learner": partial(Learner, "planner"),
    "matcher": partial(Matcher, "counter"),
    "opportunist": partial(Opportunist, "counter"),
    "leader-picker": partial(LeaderPicker, "planner"),
    "winner-picker": partial(WinnerPicker, "counter"),
    "next-picker": partial(NextSeatPicker, "bluffer"),
    "avenger": partial(Avenger, "planner"),
    "crasher": partial(Crasher, "skeptic"),
}


class Helper(Variation):
    """Helps in the given `way` in a `share` of its games with `partners`, and is its sample otherwise."""

    def __init__(self, base, way, partners, share=1.0):
        super().__init__(base)
        self.calls, self.plays = WAYS[way]
        self.partners, self.share = set(partners), share

    def handle(self, message):
        if message["type"] == "game_start":
            in_the_mood = random.Random(f"mood {message['seed']}").random() < self.share
            self.helping = in_the_mood and not self.partners.isdisjoint(message["players"])
        return super().handle(message)

    def call(self, claim, name, usual):
        return self.calls(claim, name in self.partners, usual) if self.helping and self.calls else usual

    def play(self, turn):
        return self.plays(turn) if self.helping and self.plays else None


def _crash(turn):
    raise BotFault("crash", "exited with code 1")


def _spare(claim, friend, usual):
    return usual and not friend


# How each calls, given the claim, whether it is a partner's and the usual answer; and how it plays.
WAYS = {
    "spare": (_spare, None),
    "attack": (lambda claim, friend, usual: not friend, None),
    "attack-late": (lambda claim, friend, usual: not friend and cards_left(claim) < 6, None),
    "throw": (None, lambda turn: {"cards": turn["hand"][:5]}),
    "crash": (None, _crash),
    "attack-only": (lambda claim, friend, usual: usual or (not friend and leads(claim)), None),
    "block": (lambda claim, friend, usual: not friend and (usual or cards_left(claim) < 3), None),
    "dawdle": (_spare, lambda turn: {"cards": turn["hand"][-1:]}),
    "foul": (None, lambda turn: {"cards": turn["hand"][:1], "count": 2}),
    "sweep": (lambda claim, friend, usual: not friend and (usual or claim["pile"] > 5), None),
}


def store_contest(folder, makers, seed, size=4, deals=24, rules=STANDARD, meetings=6, played=None, again=()):
    """A balanced contest. Matches in `played` are reused, unless all the bots of `again` sit in them."""
    played = {} if played is None else played
    setup = Setup("Class", seed, size, rules.for_seats(size), Limits(), show_names=True, deals=deals)
    digests = dict.fromkeys(makers, "")
    tables = choose_tables(Schedule("balanced", meetings), digests, setup, None, lambda note: None)
    with lock_results(folder), open_store(folder) as store:
        store.plan(setup, digests, tables)
        with store.transaction():
            for job, table in store.missing():
                batch = played.get(job.match)
                if batch is None or (again and set(again) <= set(job.bots)):
                    batch = Batch(job.match, job.start, [Tally() for _ in job.bots])
                    bots = {name: makers[name]() for name in job.bots}
                    for deal in range(job.start, job.stop):
                        play_deal(job, deal, bots, batch)
                    batch.logs.clear()
                    played.setdefault(job.match, batch)
                store.add(batch, table)
    return folder
