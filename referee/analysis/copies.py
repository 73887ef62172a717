"""Pairs of programs that share more than two people would write alike. docs/audit.md gives the method."""

import bisect
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from referee.analysis.tokens import PHRASE, TokenizedCode
from referee.cancelling import check_cancelled

# Each rule is the fewest tokens that must match, and their least share of the author's own.
# Of both programs, however many others hold the same:
_ALIKE = ((25, 1.0), (80, 0.9))
# Of the shorter, counting only what few others hold:
_BORROWED = ((80, 0.6), (400, 0.3))
_PARTS = 5
_EXCERPT_LINES = 6


class Place(msgspec.Struct):
    bot: str
    file: str
    first_line: int
    last_line: int
    # Its first few lines.
    excerpt: list[str]


class Copy(msgspec.Struct):
    bots: tuple[str, str]
    tokens: int
    # Of each one's own tokens.
    shares: tuple[float, float]
    # The longest stretches that match.
    parts: list[tuple[Place, Place]]


class Copies(msgspec.Struct):
    found: list[Copy] = []
    # For each pair of entries with code of their own that is no copy: the share of the shorter that matches.
    other_shares: list[float] = []
    # Entries with too little code of their own to compare.
    slight: list[str] = []
    # Many entries hold the same code, which may be a template.
    has_common_code: bool = False


class _Work:
    """What a program holds beyond the `given` phrases."""

    def __init__(self, name: str, program: TokenizedCode, given: Collection[int]) -> None:
        self.name, self.program = name, program
        self.phrases = frozenset(phrase for phrase in program.phrases if phrase not in given)
        self.own = self._covered(self.phrases) - self._covered(program.phrases.keys() - self.phrases)

    def matching(self, phrases: Iterable[int]) -> int:
        return len(self._covered(phrases) & self.own)

    def place(self, start: int, stop: int) -> Place:
        file, tokens = self.program.files[self.file_at(start)], self.program.tokens
        first, last = tokens[start].line, tokens[stop - 1].line
        return Place(self.name, file.path, first, last, file.lines[first - 1 : last][:_EXCERPT_LINES])

    def file_at(self, token: int) -> int:
        return bisect.bisect_right(self.program.files, token, key=lambda file: file.start) - 1

    def _covered(self, phrases: Iterable[int]) -> set[int]:
        check_cancelled()
        starts = self.program.phrases
        return {at for phrase in phrases for start in starts[phrase] for at in range(start, start + PHRASE)}


def find_copies(
    entries: Mapping[str, TokenizedCode],
    samples: Mapping[str, TokenizedCode],
    templates: Iterable[TokenizedCode],
) -> Copies:
    given = {phrase for template in templates for phrase in template.phrases}
    works = [_Work(name, program, given) for name, program in entries.items()]
    originals = [_Work(name, program, given) for name, program in samples.items()]
    slight = [work.name for work in works if len(work.own) < _ALIKE[0][0]]
    works = [work for work in works if len(work.own) >= _ALIKE[0][0]]
    # What most samples share is their frame, which anybody may start from.
    frame = _held_by_more_than(2, originals)
    common = _held_by_more_than(max(3, len(works) // 10), works)
    found, other_shares = [], []
    for first, second in itertools.combinations(works, 2):
        share, copy = _compare(first, second, common, frame)
        if copy:
            found.append(copy)
        else:
            other_shares.append(share)
    for work in works:
        copies = [copy for original in originals if (copy := _compare(work, original, frame)[1])]
        found += sorted(copies, key=lambda copy: -copy.tokens)[:1]
    found.sort(key=lambda copy: (-round(max(copy.shares), 2), -copy.tokens))
    return Copies(found, other_shares, slight, len(common) >= _BORROWED[0][0])


def _held_by_more_than(most: int, works: Sequence[_Work]) -> set[int]:
    holders = Counter(phrase for phrases in {work.phrases for work in works} for phrase in phrases)
    return {phrase for phrase, count in holders.items() if count > most}


def _compare(first: _Work, second: _Work, *common: set[int]) -> tuple[float, Copy | None]:
    """Also returns the share of the shorter that matches, without the `common` phrases."""
    pair, shared = (first, second), first.phrases & second.phrases
    rare = shared.difference(*common)
    shorter, longer = sorted(max(len(work.own), 1) for work in pair)
    matching = [work.matching(shared) for work in pair]
    borrowed = min(work.matching(rare) for work in pair)
    if not (
        any(min(matching) >= max(tokens, share * longer) for tokens, share in _ALIKE)
        or any(borrowed >= max(tokens, share * shorter) for tokens, share in _BORROWED)
    ):
        return borrowed / shorter, None
    shares = matching[0] / len(first.own), matching[1] / len(second.own)
    return borrowed / shorter, Copy((first.name, second.name), min(matching), shares, _parts(*pair, shared))


def _parts(first: _Work, second: _Work, shared: Collection[int]) -> list[tuple[Place, Place]]:
    # Each is where it starts in the first, where it stops, and how much later it is in the second.
    stretches: list[tuple[int, int, int]] = []
    starts = sorted((at, phrase) for phrase in shared for at in first.program.phrases[phrase])
    for at, phrase in starts:
        check_cancelled()
        start, stop, shift = stretches[-1] if stretches else (0, 0, 0)
        there = second.program.phrases[phrase]
        nearest = there[min(bisect.bisect_left(there, at + shift), len(there) - 1)]
        ends = ((first, start, at), (second, start + shift, nearest))
        in_step = stretches and nearest == at + shift and at <= stop + PHRASE
        if in_step and all(work.file_at(begin) == work.file_at(end) for work, begin, end in ends):
            stretches[-1] = start, at + PHRASE, shift
        else:
            stretches.append((at, at + PHRASE, nearest - at))
    stretches.sort(key=lambda each: each[0] - each[1])
    return [
        (first.place(start, stop), second.place(start + shift, stop + shift))
        for start, stop, shift in stretches[:_PARTS]
    ]
