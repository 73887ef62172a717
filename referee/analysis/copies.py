"""Find pairs of programs that share more than two people would write alike. The manual gives the method."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import msgspec

from referee.analysis.tokens import PHRASE, TokenizedCode
from referee.cancelling import check_cancelled

# Each rule is the fewest tokens that must match, and their least share of the author's own.
# Of both programs, however many others hold the same:
_ALIKE = ((25, 1.0), (80, 0.9))
# Of the shorter, counting only what few others hold:
_BORROWED = ((80, 0.6), (400, 0.3))
_LEAST_SHARE_ALIKE = min(share for _, share in _ALIKE)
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
    """A `_Work` is what a program holds beyond the phrases that everyone was `given`."""

    def __init__(self, name: str, program: TokenizedCode, given: Collection[int]) -> None:
        self.name, self.program = name, program
        self.phrases = frozenset(phrase for phrase in program.phrases if phrase not in given)
        self.own = self._covered(self.phrases) - self._covered(program.phrases.keys() - self.phrases)

    def matching(self, phrases: Iterable[int]) -> int:
        return len(self._covered(phrases) & self.own)

    def essential_phrases(self, holders: Mapping[int, list[int]]) -> list[int]:
        """Return its rarest phrases, so many that a program with none of them cannot be alike."""
        phrases = sorted(self.phrases, key=lambda phrase: len(holders[phrase]))
        matched: set[int] = set()
        while True:
            matched |= self._covered(phrases[-1:]) & self.own
            if len(matched) >= _LEAST_SHARE_ALIKE * len(self.own):
                return phrases
            phrases.pop()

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
    # Anybody may start from the code that most samples share, such as their main loop.
    frame = _held_by_more_than(2, originals)
    common = _held_by_more_than(max(3, len(works) // 10), works)
    found, other_shares = [], []
    for first, second, rare, may_be_alike in _pairs_to_compare(works, common | frame):
        share, copy = _compare(first, second, rare, may_be_alike)
        if copy:
            found.append(copy)
        else:
            other_shares.append(share)
    # The pairs that were not compared share no rare phrase.
    other_shares += [0.0] * (math.comb(len(works), 2) - len(found) - len(other_shares))
    for work in works:
        compared = (_compare(work, each, (work.phrases & each.phrases) - frame) for each in originals)
        copies = [copy for _, copy in compared if copy]
        found += sorted(copies, key=lambda copy: -copy.tokens)[:1]
    found.sort(key=lambda copy: (-round(max(copy.shares), 2), -copy.tokens))
    return Copies(found, other_shares, slight, len(common) >= _BORROWED[0][0])


def _held_by_more_than(most: int, works: Sequence[_Work]) -> set[int]:
    holders = Counter(phrase for phrases in {work.phrases for work in works} for phrase in phrases)
    return {phrase for phrase, count in holders.items() if count > most}


def _pairs_to_compare(
    works: Sequence[_Work], common: set[int]
) -> Iterator[tuple[_Work, _Work, list[int], bool]]:
    """Yield each pair that could be a copy, with the rare phrases that it shares and whether it may be alike.

    Looking up who holds each phrase is much quicker than comparing every pair in a large class.
    """
    holders = defaultdict(list)
    for index, work in enumerate(works):
        for phrase in work.phrases:
            holders[phrase].append(index)
    for index, work in enumerate(works):
        rare = defaultdict(list)
        for phrase in work.phrases - common:
            for other in holders[phrase]:
                rare[other].append(phrase)
        alike = {other for phrase in work.essential_phrases(holders) for other in holders[phrase]}
        for other in sorted(rare.keys() | alike):
            if other > index:
                yield work, works[other], rare[other], other in alike


def _compare(
    first: _Work, second: _Work, rare: Collection[int], may_be_alike: bool = True
) -> tuple[float, Copy | None]:
    """Return the share of the shorter program that the `rare` phrases match, and the copy if it is one."""
    pair = first, second
    shorter, longer = sorted(max(len(work.own), 1) for work in pair)
    borrowed = min(work.matching(rare) for work in pair)
    is_borrowed = any(borrowed >= max(tokens, share * shorter) for tokens, share in _BORROWED)
    if not (is_borrowed or (may_be_alike and shorter >= _LEAST_SHARE_ALIKE * longer)):
        return borrowed / shorter, None
    shared = first.phrases & second.phrases
    matching = [work.matching(shared) for work in pair]
    if not (is_borrowed or any(min(matching) >= max(tokens, share * longer) for tokens, share in _ALIKE)):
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
