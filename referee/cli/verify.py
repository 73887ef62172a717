import argparse
from pathlib import Path

from referee.cli.arguments import add_results
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import RefereeError
from referee.results.marking import beats_folder, late_folder
from referee.results.reader import StoredResults, results_if_any
from referee.results.verify import count_games, differences
from referee.text import counted, shorten


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments) as results:
        _verify(results, "")
        extra = sum(map(_verify_extra, _extra_folders(results.folder)))
        if bare := [bot for bot in results.bots.values() if not results.provenance(bot)]:
            names = shorten(", ".join(f"{bot.name} (revision {bot.revision})" for bot in bare), 300)
            note(f"Note: no files were kept for {names}. A run adds those of entries that are unchanged.")
        total, releases = count_games(results), results.games_by_release()
    print(f"Verified {counted(total, 'game')}: each follows from the seed and the rules.")
    if (earlier := total - sum(releases.values())) > 0:
        print(f"A referee older than 1.2.0 played {counted(earlier, 'game')}.")
    for version, games in releases.items():
        print(f"referee {version} played {counted(games, 'game')}.")
    if extra:
        print(f"Verified {counted(extra, 'more game')} for marks and extensions.")


def _verify(results: StoredResults, prefix: str) -> None:
    found = 0
    for difference in differences(results):
        print(prefix + difference, flush=True)
        found += 1
    if found:
        raise RefereeError(
            f"{prefix}found {counted(found, 'difference')}: these results were changed or damaged."
        )


def _extra_folders(results: Path) -> list[Path]:
    return [beats_folder(results), *sorted(late_folder(results).glob("*"))]


def _verify_extra(folder: Path) -> int:
    with results_if_any(folder) as results:
        if results is None:
            return 0
        _verify(results, f"{folder}: ")
        return count_games(results)
