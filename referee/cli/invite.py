import argparse
from pathlib import Path

import msgspec

from referee.cli.arguments import add_format
from referee.cli.console import note
from referee.config.file import load_config
from referee.live.invitations import invite
from referee.reports.formats import Grid, as_csv, as_markdown, as_table
from referee.results.accounts import open_accounts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", type=Path, help="the config that referee serve is given")
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: everyone on the roster")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    config = load_config(arguments.config, submissions_may_be_missing=True)
    assert config.ladder
    with open_accounts(config.ladder) as accounts:
        invites = invite(config, accounts, arguments.names)
        is_guess = not (config.server.public_url or accounts.address())
    rows = [[each.name, each.token, each.link] for each in invites]
    if arguments.format == "json":
        print(msgspec.json.encode({"invites": invites}).decode())
    elif arguments.format == "csv":
        print(as_csv(["name", "token", "link"], rows))
    else:
        draw = as_table if arguments.format == "table" else as_markdown
        print(draw(Grid(["Name", "Token", "Link"], rows, [0, 1, 2])))
    note(
        "Send each person their own link. It cannot be shown again, and any earlier one has stopped working."
    )
    if is_guess:
        note(
            "No server has run yet, so the links have the default address. "
            "For another, set public_url under [server]."
        )
