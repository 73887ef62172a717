"""Write the changes that staff make into the config. Each function returns what it did, in words."""

from datetime import datetime

from msgspec.structs import replace

from referee.config.editing import edit_config
from referee.config.model import Config, Extension
from referee.course.extensions import extensions_of
from referee.errors import BadInput
from referee.live.refusal import Refusal
from referee.results.people import Directory
from referee.text import name_key


def set_deadline(config: Config, deadline: datetime | None) -> str:
    """Set the deadline of the config's round."""
    assert config.file
    edit_config(config.file, ["deadline"], lambda config, old: deadline, config.round)
    return (
        f"set the deadline{_of(config)} to {deadline.isoformat(' ')}" if deadline else "removed the deadline"
    )


def set_disqualified(config: Config, name: str, out: bool, round: str | None) -> str | None:
    """Disqualify or reinstate an entry in the named round, or else in every round."""

    def change(config: Config, listed: list[str] | None) -> list[str] | None:
        entries = {name_key(each): each for each in (*config.refused, *(s.name for s in config.sources))}
        if out and name_key(name) not in entries:
            raise Refusal("absent", f"'{name[:80]}' has no entry to disqualify.")
        for key, needed in (("anchor", config.anchor), ("challenger", config.schedule.challenger)):
            if out and needed and name_key(needed) == name_key(name):
                raise Refusal(
                    "conflict",
                    f"'{needed}' is the {key}, and the tournament cannot be played without it. "
                    f"Change '{key}' in the config first.",
                )
        others = [other for other in listed or [] if name_key(other) != name_key(name)]
        return [*others, entries[name_key(name)]] if out else others or None

    assert config.file
    # Reinstating with no round named also undoes a disqualification from the open round alone.
    places = [round] if round or out or not config.round else [None, config.round]
    changed = [edit_config(config.file, ["disqualified"], change, place) for place in places]
    where = f" in the round '{round}'" if round else ""
    return f"{'disqualified' if out else 'reinstated'} {name}{where}" if any(changed) else None


def set_extension(config: Config, directory: Directory, name: str, deadline: datetime | None) -> str:
    """Give a person, team or entry a later deadline in the config's round, or with None take it away."""
    assert config.file
    if deadline:
        try:
            extensions_of(replace(config, extensions=[Extension(name, deadline, "")]), directory)
        except BadInput as error:
            raise Refusal("absent", str(error).removeprefix(": ")) from None
    elif not any(each.name == name for each in config.extensions):
        raise Refusal("absent", f"'{name[:80]}' has no extension{_of(config)}.")
    is_changed = edit_config(config.file, ["extensions", name], lambda config, old: deadline, config.round)
    if not (deadline or is_changed):
        # It stands at the top of the file.
        edit_config(config.file, ["extensions", name], lambda config, old: None)
    if deadline is None:
        return f"removed the extension of {name}{_of(config)}"
    return f"extended the deadline{_of(config)} to {deadline.isoformat(' ')} for {name}"


def _of(config: Config) -> str:
    return f" of the round '{config.round}'" if config.round else ""
