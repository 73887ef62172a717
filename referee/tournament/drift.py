"""Find how a config's entries differ from those that its stored results were played with."""

import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from referee.config.model import Config
from referee.config.providers import connected
from referee.entries.snapshot import take_snapshot
from referee.entries.source import Source
from referee.entries.stamp import stamp
from referee.protocol.faults import BrokenBot
from referee.results.reader import StoredResults
from referee.results.rows import Entry
from referee.text import shorten


def describe_drift(config: Config, results: StoredResults) -> str | None:
    """Return the differences, such as "new: ann; changed: bob", or None if there are none."""
    stored = {
        entry.name: entry
        for entry in results.register.entries
        if entry.status != "missing" and not entry.only_uploaded
    }
    sources, private = {source.name: source for source in config.sources}, config.private_paths()
    listed = {*sources, *config.refused}
    out = {name for name, entry in stored.items() if entry.status == "disqualified"}
    sources = {name: source for name, source in sources.items() if name not in out}
    kinds: dict[str, Iterable[str]] = {
        "new": listed - stored.keys(),
        "changed": [
            n for n in sources if n in stored and _has_changed(sources[n], stored[n], config, private)
        ],
        "gone": stored.keys() - listed - out,
        "disqualified": set(filter(config.is_disqualified, stored)) - out,
        "no longer disqualified": [name for name in out if not config.is_disqualified(name)],
    }
    parts = [f"{kind}: {shorten(', '.join(sorted(names)), 200)}" for kind, names in kinds.items() if names]
    return "; ".join(parts) or None


def _has_changed(source: Source, entry: Entry, config: Config, private: Collection[Path]) -> bool:
    # A prompt's revision also changes with the model that plays it.
    if not config.prompts and entry.stamp and entry.stamp == stamp(source):
        return False
    with tempfile.TemporaryDirectory(prefix="referee-") as folder:
        try:
            snapshot = take_snapshot(source, Path(folder, "bot"), private)
            return connected(snapshot, source, config).digest != entry.digest
        except BrokenBot:
            return entry.digest is not None
