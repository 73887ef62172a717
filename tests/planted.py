"""A sound bot in which any habit can be planted, and games of it that need no processes."""

import numpy as np

from referee.analysis.sightings import MarkedGame, count_habits
from referee.match.mending import MendedPlayer
from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.protocol.habits import HABITS
from referee.protocol.marks import blank_details, find_marks
from referee.protocol.messages import TimeLimits
from referee.protocol.replay import exchanges
from referee.results.job import ALIASES
from referee.results.keys import bot_seeds
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.seating import seating
from tests.in_process import SAMPLES, STANDARD, InProcess, load_bot_class

RANKS = "A23456789TJQK"


class Planted(load_bot_class(SAMPLES / "counter")):
    """It is written from the review's advice, and shares no code with the mended moves."""

    def __init__(self, *habits):
        super().__init__()
        self.habits = habits

    def handle(self, message):
        kind, habits = message["type"], self.habits
        if kind == "game_start":
            self.playing = len(message["players"])
        self.playing -= sum(event["type"] == "out" for event in message.get("events", ()))
        self.pile = message.get("pile")
        reply = super().handle(message)
        if kind == "challenge" and message["last"]:
            reply["call"] = "lets-last-play-pass" not in habits
        elif kind == "challenge":
            held = sum(card[0] == message["rank"] for card in message["hand"])
            by_hand = message.get("noticed") or held + message["count"] > self.copies
            forgotten = "misses-provable-lie" if by_hand else "forgets-seen-cards"
            hunch = "calls-on-a-hunch" in habits and self.random.random() < 0.1
            reply["call"] = (reply["call"] and forgotten not in habits) or hunch
        return reply

    def choose_cards(self, hand, rank):
        habits = self.habits
        coming = [RANKS[(RANKS.index(rank) + turn * self.playing) % 13] for turn in range(13)]
        true = [card for card in hand if card[0] == rank]
        false = [card for card in hand if card[0] != rank]
        if "discards-needed-card" not in habits:
            false.sort(key=lambda card: -coming.index(card[0]))
        if not true:
            cards = false[: self.copies if "lies-too-big" in habits else 1]
        elif len(true) == 1 and self.pile <= 9 and len(false) > 1 and "never-pads" not in habits:
            cards = true + false[:1]
        else:
            cards = true[:1] if "holds-back-true-cards" in habits else true
        self.own_on_pile.update(card[0] for card in cards)
        return cards


def play_mended(bots, key, habit=None, rules=STANDARD, positions=None):
    """Return a finished game, in which the first of `bots` has `habit` mended."""
    size = len(bots)
    rules = rules.for_seats(size)
    game = Game(rules, deal_cards(key, size, rules))
    players = [InProcess(bot) for bot in bots]
    if habit:
        players[0] = MendedPlayer(players[0], HABITS[habit])
    by_seat = {seat: players[position] for seat, position in enumerate(positions or range(size))}
    play_game(Dealer(game), by_seat, list(ALIASES[:size]), bot_seeds(key, "", size), TimeLimits(1000, 2000))
    return game


def messages_of(game):
    return exchanges(game.record(), game.rules, game.deal, blank_details(len(game.hands)))


def marks_of(game, seat=0):
    return find_marks(messages_of(game), seat)


class InProcessGames:
    """These are the games of a review of the first of `bots`."""

    def __init__(self, bots, seed=""):
        self.bots, self.seed, self.seats, self.marked = bots, seed, len(bots), []

    async def play(self, habit, start, stop):
        shares = np.empty((stop - start, self.seats))
        for deal, shift in np.ndindex(shares.shape):
            positions = seating(self.seats, start + deal, shift)
            game = play_mended(self.bots, f"{self.seed} {start + deal}".encode(), habit, positions=positions)
            seat, places = positions.index(0), game.places()
            shares[deal, shift] = (places[seat] == 1) / places.count(1)
            if not habit and start + deal < 25:
                self.marked.append(MarkedGame(len(self.marked), seat, marks_of(game, seat), places[seat] > 1))
        return shares

    async def sightings(self):
        return count_habits(self.marked)

    async def mishaps(self):
        return []
