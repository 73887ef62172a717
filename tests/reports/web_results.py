"""Store real games without starting any process, and read them as the commands do."""

import contextlib
import io
import itertools
import json
import random
from pathlib import Path

import msgspec

from referee.cli.main import parse
from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault
from referee.protocol.limits import Limits
from referee.protocol.messages import TimeLimits
from referee.reports.export import export_game
from referee.results.job import Batch, SeatFault, SeatLog
from referee.results.keys import deal_key
from referee.results.location import lock_results
from referee.results.reader import open_results
from referee.results.rows import Final, Setup
from referee.results.store import open_store
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.record import Tally
from referee.rules.seating import seating
from tests.commands import SEED
from tests.in_process import STANDARD, InProcess


class Rascal:
    """A `Rascal` is mostly honest, but may lie, call, foul, hide a card, or (if `fragile`) crash."""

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


def store_games(
    folder,
    bots,
    size,
    deals=1,
    rules=STANDARD,
    tables=None,
    name="Test night",
    register=None,
    matches=None,
    **more,
):
    """Play and store games of `bots`, by name. `more` goes to `Setup`, and `matches` limits the run."""
    setup = Setup(name, SEED, size, rules.for_seats(size), Limits(), show_names=False, deals=deals, **more)
    with lock_results(folder), open_store(folder) as store:
        digests = {name: type(bot).__name__ for name, bot in bots.items()}
        store.plan(
            setup, digests, tables or list(itertools.combinations(sorted(bots), size)), register=register
        )
        _play_missing(store, bots, "main", matches)
    return folder


def store_final(folder, bots, finalists, deals, terms, fillers=(), matches=None):
    """Add a final to stored games. It is over unless `matches` stops it."""
    with lock_results(folder), open_store(folder) as store:
        final = Final(terms, list(finalists), list(fillers), over=matches is None)
        setup = msgspec.structs.replace(store.read().setup, final=final)
        tables = list(itertools.combinations(sorted([*finalists, *fillers]), setup.table_size))
        store.plan_final(setup, tables, "final", deals)
        _play_missing(store, bots, "final", matches)
    return folder


def _play_missing(store, bots, stage, matches):
    for job, table in itertools.islice(store.missing(stage), matches):
        batch = Batch(job.match, job.start, [Tally() for _ in job.bots])
        for deal in range(job.start, job.stop):
            play_deal(job, deal, bots, batch)
        store.add(batch, table)


def play_deal(job, deal, bots, batch):
    size = len(job.bots)
    positions = seating(size, deal, job.shift)
    cards = deal_cards(deal_key(job.key, deal), size, job.rules)
    game = Game(job.rules, cards, [batch.tallies[position] for position in positions])
    players = {seat: _Player(bots[job.bots[position]]) for seat, position in enumerate(positions)}
    aliases = job.aliases()
    names = [aliases[position] for position in positions]
    faults = play_game(Dealer(game), players, names, job.seeds(deal), TimeLimits(1000, 2000))
    batch.faults += [SeatFault(deal, seat, positions[seat], why.explain()) for seat, why in faults.items()]
    for seat, player in players.items():
        diary = getattr(player.bot, "diary", f"<i>diary of seat {seat}</i>")
        batch.logs.append(SeatLog(deal, seat, positions[seat], diary))
    batch.add(game.record(), positions)


def run(*words):
    """Run a command that only reads, without starting a process, and return its stdout and stderr."""
    arguments, out, err = parse(list(map(str, words))), io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        arguments.run(arguments)
    return out.getvalue(), err.getvalue()


def document(results, *options):
    return json.loads(run("standings", results, "--format", "json", *options)[0])


def standings(results, table="standings", *options):
    rows = document(results, "--table", table, *options)[table.replace("-", "_")]
    return rows if table == "head-to-head" else {row["bot"]: row for row in rows}


def export(results):
    with open_results(results) as stored:
        return json.loads(msgspec.json.encode(list(map(export_game, stored.games()))))


def report(results, *options):
    """Write the report, and return its folder."""
    return Path(run("report", results, *options)[0].splitlines()[0]).parent


def files_of(site):
    return {str(path.relative_to(site)): path.read_bytes() for path in site.rglob("*") if path.is_file()}
