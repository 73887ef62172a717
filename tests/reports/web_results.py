"""Stores real games without starting any process, for the web report's tests."""

import itertools
import random
from pathlib import Path

import msgspec

from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault
from referee.protocol.limits import Limits
from referee.protocol.messages import TimeLimits
from referee.results.job import Batch, SeatFault, SeatLog
from referee.results.keys import deal_key
from referee.results.location import lock_results
from referee.results.rows import Setup
from referee.results.store import open_store
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.record import Tally
from referee.rules.seating import seating
from tests.commands import SEED, referee
from tests.in_process import STANDARD, InProcess


class Rascal:
    """Mostly honest, but now and then it lies, calls, fouls, hides a card, or (if `fragile`) crashes."""

    def __init__(self, fragile=0.0):
        self.fragile = fragile

    def handle(self, message):
        if message["type"] == "game_start":
            self.chance = random.Random(message["seed"]).random
        if "id" not in message:
            return None
        if self.chance() < self.fragile:
            raise BotFault("crash", "exited with code 3")
        if message["type"] == "challenge":
            return {"id": message["id"], "call": self.chance() < (0.5 if message["noticed"] else 0.1)}
        hand = message["hand"]
        cards = [card for card in hand if card[0] == message["rank"]] or hand[:2]
        reply = {"id": message["id"], "cards": cards}
        if self.chance() < 0.15 and len(cards) > 1:
            reply["count"] = len(cards) - 1
        elif self.chance() < 0.04:
            reply["rank"] = "<b>"
        return reply


class _Player(InProcess):
    def ask(self, request):
        message = {"noticed": None} | msgspec.to_builtins(request)
        return msgspec.convert(self.bot.handle(message), request.reply_type)


def rascals(count):
    return {f"bot-{number:02}": Rascal() for number in range(count)}


def store_games(folder, bots, size, deals=1, rules=STANDARD, tables=None, name="Test night"):
    """`bots` go by name. Every bot logs one line in every game."""
    settings = Setup(name, SEED, size, rules.for_seats(size), Limits(), show_names=False, deals=deals)
    with lock_results(folder), open_store(folder) as store:
        digests = {name: type(bot).__name__ for name, bot in bots.items()}
        store.plan(settings, digests, tables or list(itertools.combinations(sorted(bots), size)))
        for job, table in store.missing():
            batch = Batch(job.match, job.start, [Tally() for _ in range(size)])
            for deal in range(job.start, job.stop):
                _play(job, deal, bots, batch)
            store.add(batch, table)
    return folder


def _play(job, deal, bots, batch):
    size = len(job.bots)
    positions = seating(size, deal, job.shift)
    cards = deal_cards(deal_key(job.key, deal), size, job.rules)
    game = Game(job.rules, cards, [batch.tallies[position] for position in positions])
    players = {seat: _Player(bots[job.bots[position]]) for seat, position in enumerate(positions)}
    faults = play_game(Dealer(game), players, job.aliases(), job.seeds(deal), TimeLimits(1000, 2000))
    batch.faults += [SeatFault(deal, seat, positions[seat], why.explain()) for seat, why in faults.items()]
    batch.logs += [SeatLog(deal, seat, positions[seat], f"<i>diary of seat {seat}</i>") for seat in players]
    batch.add(game.record(), positions)


def report(results, *options):
    """Runs the command, and returns the site's folder."""
    return Path(referee("report", results, *options).stdout.strip()).parent


def files_of(site):
    return {str(path.relative_to(site)): path.read_bytes() for path in site.rglob("*") if path.is_file()}
