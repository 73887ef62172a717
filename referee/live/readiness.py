"""Check that a server can start, and find what would stop its tournament when nobody is watching."""

from collections.abc import Iterable

from referee.config.model import MAX_NOTICE_BYTES, Config
from referee.course.directory import roster_of
from referee.errors import BadInput, RefereeError
from referee.results.reader import results_if_any
from referee.results.rows import Register
from referee.text import decode_text, name_key
from referee.tournament.closing import results_that_count
from referee.tournament.field import check_names
from referee.tournament.schedule import check_scale, choose_tables
from referee.tournament.setup import is_guessable, setup_for


def check_servable(config: Config) -> None:
    config.require_submissions()
    if config.sandbox == "off":
        raise BadInput(
            f"{config.file}: a server runs the code of strangers, so it needs the sandbox. "
            'Make it sandbox = "required".'
        )
    if config.seed and is_guessable(config.seed):
        raise BadInput(
            f"{config.file}: the seed can be guessed, and a bot that guesses it knows every hand. "
            "Remove 'seed'."
        )
    with results_if_any(config.results) as stored:
        if stored and not config.seed and is_guessable(stored.setup.seed):
            raise BadInput(
                f"the seed kept in {config.results} can be guessed. Move that folder away, to start afresh."
            )
    roster_of(config)


def notice_problems(config: Config) -> list[str]:
    if config.notice is None:
        return []
    start = f"The notice {config.notice.name} cannot be shown"
    if not config.notice.is_file():
        return [f"{start}, because there is no such file."]
    if config.notice.stat().st_size > MAX_NOTICE_BYTES:
        return [f"{start}, because it is larger than {MAX_NOTICE_BYTES // 1024} KiB. Shorten it."]
    try:
        decode_text(config.notice.read_bytes())
    except (OSError, UnicodeError):
        return [f"{start}, because it cannot be read as text. Check its permissions, and save it as UTF-8."]
    return []


def obstacles(config: Config, accounts: Iterable[str], broken: Iterable[str]) -> list[str]:
    """Say what would stop the tournament, both now and if everybody with an account entered."""
    present = [source.name for source in config.sources if not config.is_disqualified(source.name)]
    playing = [name for name in present if name not in set(broken)]
    everybody = {name_key(name): name for name in (*accounts, *present) if not config.is_disqualified(name)}
    found: list[str] = []
    for names, when in (
        (playing, "With the entries as they are"),
        (list(everybody.values()), "If everybody enters"),
    ):
        try:
            with results_that_count(config) as stored:
                check_names(config, stored.register if stored else Register())
                setup = setup_for(config, names, stored)
            check_scale(config.schedule, len(names), setup.table_size, config.deals, confirmed=False)
            # In a larger field than this, a few pairs cannot get in the way, and planning takes long.
            if setup.apart and len(names) < 40:
                choose_tables(config.schedule, dict.fromkeys(names, ""), setup, None, lambda note: None)
        except RefereeError as error:
            if not any(str(error) in warning for warning in found):
                found.append(f"{when}, the tournament will not start: {error}")
    return found
