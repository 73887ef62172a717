"""Fill a table's empty seats with samples."""

import collections
import itertools
from collections.abc import Sequence

import msgspec

from referee.entries.source import MAX_NAME, Source, from_sample, is_parameter, samples_folder
from referee.text import name_key, printable, shorten

# Fixed, because a comparison's deals are keyed on its opponents.
_FILLERS = ("counter", "bluffer", "honest", "skeptic", "planner")


def with_samples(sources: Sequence[Source], count: int) -> list[Source]:
    """Return `sources` and enough samples to make `count` bots, each with a name of its own."""
    taken = {name_key(source.name) for source in sources}
    fillers = itertools.chain((name for name in _FILLERS if name not in taken), itertools.cycle(_FILLERS))
    filled = [*sources, *map(from_sample, itertools.islice(fillers, max(0, count - len(sources))))]
    return with_distinct_names(filled)


def with_distinct_names(sources: Sequence[Source]) -> list[Source]:
    """Rename the bots that share a name, by adding their arguments or else a number."""
    shared = collections.Counter(name_key(source.name) for source in sources)
    taken: set[str] = set()
    renamed = []
    for source in sources:
        own = source.name if shared[name_key(source.name)] == 1 else name_with_arguments(source)
        names = itertools.chain([own], (f"{own[: MAX_NAME - 4]}-{n}" for n in itertools.count(2)))
        name = next(name for name in names if name_key(name) not in taken)
        taken.add(name_key(name))
        renamed.append(msgspec.structs.replace(source, name=name))
    return renamed


def name_with_arguments(source: Source) -> str:
    words = source.arguments or filter(is_parameter, source.command)
    return shorten(printable(" ".join([source.name, *words])), MAX_NAME).strip()


def is_sample(source: Source) -> bool:
    return source.path is not None and source.path.parent == samples_folder()
