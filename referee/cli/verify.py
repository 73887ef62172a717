import argparse

from referee.cli.arguments import add_results
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import RefereeError
from referee.results.verify import count_games, differences
from referee.text import counted, shorten


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments.results) as results:
        found = 0
        for difference in differences(results):
            print(difference, flush=True)
            found += 1
        if found:
            raise RefereeError(
                f"found {counted(found, 'difference')}: these results were changed or damaged."
            )
        if bare := [bot for bot in results.bots.values() if not results.provenance(bot)]:
            names = shorten(", ".join(f"{bot.name} (revision {bot.revision})" for bot in bare), 300)
            note(f"Note: no files were kept for {names}. A run adds those of entries that are unchanged.")
        total, releases = count_games(results), results.games_by_release()
    print(f"Verified {counted(total, 'game')}: each follows from the seed and the rules.")
    if (earlier := total - sum(releases.values())) > 0:
        print(f"A referee older than 1.2.0 played {counted(earlier, 'game')}.")
    for version, games in releases.items():
        print(f"referee {version} played {counted(games, 'game')}.")
