"""Calls the use cases in process, which spares a test the command's start-up."""

import trio

from referee.config.file import load_config
from referee.results.reader import open_results
from referee.tournament.reporter import Reporter
from referee.tournament.run import Options, run_tournament


class Listener(Reporter):
    def __init__(self):
        self.notes, self.stored = [], 0

    @property
    def text(self):
        return "\n".join(self.notes)

    def note(self, text):
        self.notes.append(text)

    def progress(self, stored, planned):
        self.stored = stored


def run(config, reporter=None, round=None, **options):
    reporter = reporter or Listener()
    trio.run(run_tournament, load_config(config, round=round), Options(**options), reporter)
    return reporter


def counted_games(results, stage=None):
    """Each as its number and its record."""
    with open_results(results) as opened:
        return [(game.number, game.data) for game in opened.games(stage)]
