import argparse
from pathlib import Path

from referee.cli.arguments import add_format, add_jobs, whole_number
from referee.cli.console import note, quoted
from referee.cli.quick_config import BOT_HELP, add_table_arguments, named_bot, quick_config, table_flags
from referee.cli.tournament import play_and_print
from referee.config.model import Config
from referee.entries.samples import with_samples
from referee.results.reader import open_results
from referee.results.rows import MAX_DEALS
from referee.tournament.run import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", metavar="BOT", nargs="+", help=f"{BOT_HELP}; samples fill the empty seats")
    parser.add_argument(
        "--deals",
        metavar="N",
        type=whole_number(1, MAX_DEALS),
        help="play this many deals at each table (default: 24, or 1 with --wire)",
    )
    parser.add_argument("--wire", action="store_true", help="show every line to and from each bot, on stderr")
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the games in this folder (default: a new match-N.results)",
    )
    parser.add_argument("--fresh", action="store_true", help="move any results in DIR aside, and start again")
    parser.add_argument("--yes", action="store_true", help="go ahead even if there are over 2,000 tables")
    add_jobs(parser)
    add_format(parser)
    add_table_arguments(parser, same_if=" for bots of the same names and revisions")


def run(arguments: argparse.Namespace) -> None:
    config = quick_config(arguments, "match")
    config.sources = with_samples(
        [named_bot(bot, arguments.config) for bot in arguments.bots], config.table_size or 0
    )
    config.deals = arguments.deals or (1 if arguments.wire else config.deals)
    # Several tables at once would interleave their lines.
    jobs = 1 if arguments.wire else arguments.jobs
    options = Options(jobs=jobs, fresh=arguments.fresh, confirmed=arguments.yes, trace=arguments.wire)
    play_and_print(config, options, arguments.format)
    note_how_to_replay(config)
    with open_results(config.results) as results:
        seed, is_revised = results.setup.seed, any(bot.revision > 1 for bot in results.entrants)
    words = map(quoted, [arguments.bots[0], *table_flags(arguments)])
    note(f"  Improve it:       referee review {' '.join(words)}")
    note(f"The seed was {quoted(seed)}.")
    # In a new folder every bot would be revision 1, and get other deals.
    if not is_revised:
        flags = [f"--seed={seed}", f"--deals={config.deals}", *table_flags(arguments)]
        if arguments.yes:
            flags.append("--yes")
        note(f"  Play it again:    referee match {' '.join(map(quoted, [*arguments.bots, *flags]))}")


def note_how_to_replay(config: Config) -> None:
    results, bot = quoted(config.results), quoted(config.sources[0].name)
    note(f"\nThe games are kept in {config.results}.")
    note(f"  List its losses:  referee games {results} --lost --bot={bot}")
    note(f"  Read a game:      referee replay {results} 1")
