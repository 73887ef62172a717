"""Give each person in a download an entry's name, which they keep in later downloads."""

import collections
import itertools
from collections.abc import Iterator

from referee.config.submissions import is_stray_name
from referee.course.downloads.formats import Sender
from referee.course.downloads.records import Imported
from referee.entries.source import MAX_NAME
from referee.text import name_key

_MAX_NAME_BYTES = 240


def known_names(senders: list[Sender], records: dict[str, Imported]) -> dict[str, str]:
    """Return the entries' names of those who were in an earlier download, by sender's key."""
    by_key = {record.key: name for name, record in records.items()}
    if known := {sender.key: by_key[sender.key] for sender in senders if sender.key in by_key}:
        return known
    # Moodle numbers a class afresh for each assignment. But one familiar name could be a namesake's.
    by_person = collections.defaultdict(list)
    for name, record in records.items():
        by_person[name_key(record.person)].append(name)
    counts = collections.Counter(name_key(sender.person) for sender in senders)
    known = {
        sender.key: by_person[person][0]
        for sender in senders
        if sender.site != "Canvas"
        and counts[person := name_key(sender.person)] == len(by_person[person]) == 1
    }
    return known if len(known) > 1 else {}


def name_choices(senders: list[Sender]) -> dict[str, Iterator[str]]:
    """Return an endless supply of names for each sender's key, with the best first."""
    counts = collections.Counter(name_key(_fitted(sender.person)) for sender in senders)

    def choices(sender: Sender) -> Iterator[str]:
        is_shared = sender.number and counts[name_key(_fitted(sender.person))] > 1
        best = [sender.number[:20]] if is_shared else ["", sender.number[:20]]
        endings = itertools.chain(best, map(str, itertools.count(2)))
        return itertools.filterfalse(is_stray_name, (_fitted(sender.person, ending) for ending in endings))

    return {sender.key: choices(sender) for sender in senders}


def is_entry_name(name: str) -> bool:
    """Tell whether a folder of this name in the submissions folder would be an entry of this name."""
    return name == _fitted(name) and "/" not in name and not is_stray_name(name)


def _fitted(person: str, ending: str = "") -> str:
    """Shorten a name to fit, dropping middle names first, and then letters from the end."""
    words = person.lstrip(".# ").split() or ["unnamed"]
    ending = ending and f" {ending}"
    room = MAX_NAME - len(ending)
    while len(words) > 2 and len(" ".join(words)) > room:
        del words[-2]
    start = " ".join(words)[:room].encode()[: _MAX_NAME_BYTES - len(ending)].decode(errors="ignore")
    return start.rstrip() + ending
