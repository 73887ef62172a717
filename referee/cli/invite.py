import argparse
from pathlib import Path

import msgspec

from referee.cli.arguments import add_format
from referee.cli.console import note
from referee.config.file import load_config
from referee.config.model import Config
from referee.errors import BadInput
from referee.live.invitations import Invite, invite, invite_staff, remove_person
from referee.reports.formats import Grid, as_csv, as_markdown, as_table
from referee.results.accounts import Accounts, open_accounts
from referee.text import did_you_mean, name_key

_BY = "the host, at the terminal"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", type=Path, help="the config that referee serve is given")
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="a person's name, id or email address, or a team's name (default: everyone on the roster)",
    )
    parser.add_argument(
        "--staff",
        metavar="NAME",
        action="append",
        default=[],
        help="give this person a lasting link with the host's rights",
    )
    parser.add_argument("--remove-staff", metavar="NAME", help="take away this person's staff link for good")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    if sum(map(bool, (arguments.names, arguments.staff, arguments.remove_staff))) > 1:
        raise BadInput("give entrants' names, --staff or --remove-staff, but only one of them at a time.")
    config = load_config(arguments.config, submissions_may_be_missing=True)
    assert config.ladder
    with open_accounts(config.ladder) as accounts:
        if arguments.remove_staff:
            _remove_staff(config, accounts, arguments.remove_staff)
            return
        if arguments.staff:
            invites = invite_staff(config, accounts, arguments.staff, _BY)
        else:
            invites = invite(config, accounts, arguments.names, _BY)
        is_guess = not (config.server.public_url or accounts.address())
    _print(invites, arguments.format)
    note(
        "Send each person their own link. It cannot be shown again, and any earlier one has stopped working."
    )
    if is_guess:
        note(
            "No server has run yet, so the links have the default address. "
            "For another, set public_url under [server]."
        )


def _remove_staff(config: Config, accounts: Accounts, name: str) -> None:
    staff = [person for person in accounts.directory().people.values() if person.is_staff]
    person = next((each for each in staff if name_key(each.name) == name_key(name)), None)
    if person is None:
        advice = did_you_mean(name, [each.name for each in staff]) if staff else "Nobody has a staff link."
        raise BadInput(f"no member of staff is called '{name}'. {advice}")
    remove_person(config, accounts, person.id, _BY)
    note(f"The staff link of {person.name} has stopped working.")


def _print(invites: list[Invite], style: str) -> None:
    columns = list(Invite.__struct_fields__)
    if style == "json":
        print(msgspec.json.encode({"invites": invites}).decode())
    elif style == "csv":
        print(as_csv(columns, [msgspec.structs.astuple(each) for each in invites]))
    else:
        shown = [column for column in columns if any(getattr(each, column) for each in invites)]
        rows = [[getattr(each, column) for column in shown] for each in invites]
        draw = as_table if style == "table" else as_markdown
        print(draw(Grid([column.capitalize() for column in shown], rows, range(len(shown)))))
