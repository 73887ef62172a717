"""Look for copied entries and for help at the table, and say what was seen. The audit changes nothing."""

import functools
import os
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

from referee.analysis.collusion import Help, Reach, find_help
from referee.analysis.copies import Copies, Copy, Place, find_copies
from referee.analysis.favours import FEWEST_DEALS, FEWEST_OTHERS
from referee.analysis.tokens import TokenizedCode, read_program
from referee.cancelling import check_cancelled
from referee.entries.source import sample_names, samples_folder
from referee.errors import BadInput
from referee.protocol.limits import MAX_BOT_BYTES, MIB
from referee.results.files import stored_files
from referee.results.reader import StoredResults
from referee.results.rows import Bot
from referee.text import counted, name_key, printable, shorten

# Nothing rarer is stated, since the tail of a model is not to be trusted.
_RAREST = 1e-6


class Evidence(msgspec.Struct):
    """An `Evidence` is one thing that the helper did at `rate`, and at `usual_rate` in similar situations."""

    way: str
    what: str
    occasions: int
    rate: float
    usual_rate: float


class Finding(msgspec.Struct, kw_only=True):
    kind: Literal["collusion", "copy"]
    bots: list[str]
    summary: str


class CollusionFinding(Finding):
    """A `CollusionFinding` names a helper. The figures from `win_share` on are the helped bot's."""

    chance: float
    games: list[int]
    evidence: list[Evidence]
    shared_games: int
    helper_win_share: float
    helper_expected_win_share: float
    win_share: float
    expected_win_share: float
    rank: int
    rank_without: int
    elo_gain: float


class CopyFinding(Finding):
    tokens: int
    shares: list[float]
    parts: list[tuple[Place, Place]]


class Audit(msgspec.Struct):
    # Strongest first.
    findings: list[Finding]
    # What could not be examined.
    notes: list[str]


def audit(
    results: StoredResults,
    base: Sequence[Path] = (),
    disqualified: Sequence[str] = (),
    ladder: StoredResults | None = None,
) -> Audit:
    """Audit the results. `base` names folders or files of code that the host gave to everybody.

    A disqualified entry's code is still compared, if the results or the `ladder` hold it.
    """
    barred = [
        *disqualified,
        *(each.name for each in results.register.entries if each.status == "disqualified"),
    ]
    holders = [results, ladder] if ladder else [results]
    copies, notes = _audit_source(_bots_to_compare(holders, barred), base)
    helps, reach = find_help(results)
    findings: list[CopyFinding | CollusionFinding] = [*copies, *map(_collusion_finding, helps)]
    findings.sort(key=_doubt)
    return Audit([*findings], [*_reach_notes(reach), *notes])


def _doubt(finding: CopyFinding | CollusionFinding) -> float:
    """Return a key that sorts whole copies first, then clear help, and then partial copies."""
    if isinstance(finding, CollusionFinding):
        return finding.chance
    return (1 - round(max(finding.shares), 2)) / 10


def _collusion_finding(found: Help) -> CollusionFinding:
    helper, helped, worth, cost = found.helper.name, found.helped.name, found.to_helped, found.to_helper
    evidence = [
        Evidence(
            each.sign.way,
            each.sign.words.format(helped),
            each.occasions,
            round(each.rate, 4),
            round(each.usual_rate, 4),
        )
        for each in found.favours
    ]
    chance, games = max(found.chance, _RAREST), found.favours[0].games
    seen = [
        f"{helper} {each.what} on {each.rate:.0%} of {each.occasions:,} occasions, against "
        f"{each.usual_rate:.0%} in like situations with other opponents."
        for each in evidence[:2]
    ]
    odds = f"{'about' if chance > _RAREST else 'under'} 1 contest in {float(f'{1 / chance:.1g}'):,.0f}"
    sentences = [
        *seen,
        f"Chance would give so clear a difference, in any pair, in {odds}.",
        f"In their {counted(found.shared_games, 'game')} together {helped} won {worth.win_share:.0%}, "
        f"where its other games suggest {worth.expected_win_share:.0%}, and {helper} won "
        f"{cost.win_share:.0%}, where its others suggest {cost.expected_win_share:.0%}.",
        f"By rating {helped} has rank {worth.rank}; without those tables it has rank {worth.rank_without} "
        f"({-worth.elo_gain:+.0f} Elo).",
        f"Look at games {', '.join(map(str, games))}.",
    ]
    return CollusionFinding(
        kind="collusion",
        bots=[helper, helped],
        summary=" ".join(sentences),
        chance=float(f"{chance:.2g}"),
        games=games,
        evidence=evidence,
        shared_games=found.shared_games,
        helper_win_share=round(cost.win_share, 4),
        helper_expected_win_share=round(cost.expected_win_share, 4),
        win_share=round(worth.win_share, 4),
        expected_win_share=round(worth.expected_win_share, 4),
        rank=worth.rank,
        rank_without=worth.rank_without,
        elo_gain=round(worth.elo_gain, 1),
    )


def _reach_notes(reach: Reach) -> Iterator[str]:
    def pairs(count: int) -> str:
        return (
            "any pair" if count == reach.pairs else f"{count:,} of the {reach.pairs:,} ordered pairs that met"
        )

    if not reach.pairs:
        yield "Too few games to tell whether any bot helps another: no two entrants have met yet."
    if reach.few_deals:
        yield (
            f"Too few games to tell whether there is help in {pairs(reach.few_deals)}: a pair must share "
            f"{FEWEST_DEALS} deals or more."
        )
    if reach.few_others:
        yield (
            f"Too few games against other opponents to tell whether there is help in "
            f"{pairs(reach.few_others)}: a bot must meet {FEWEST_OTHERS} others or more at tables without "
            "its partner."
        )
    if reach.games_read < reach.games:
        yield f"Decisions were read from {reach.games_read:,} of the {reach.games:,} games, spread evenly."


def _bots_to_compare(holders: list[StoredResults], barred: Sequence[str]) -> list[tuple[Bot, StoredResults]]:
    """Return the first holder's entrants and each barred name's last revision, with their holders."""
    bots = {name_key(bot.name): (bot, holders[0]) for bot in holders[0].entrants}
    wanted = set(map(name_key, barred))
    for holder in holders:
        for bot in reversed(holder.bots.values()):
            if name_key(bot.name) in wanted and holder.provenance(bot):
                bots.setdefault(name_key(bot.name), (bot, holder))
    return list(bots.values())


def _audit_source(
    bots: list[tuple[Bot, StoredResults]], base: Sequence[Path]
) -> tuple[list[CopyFinding], list[str]]:
    templates = list(map(_host_template, base))
    entries, not_kept = {}, []
    for bot, results in bots:
        provenance = results.provenance(bot)
        if provenance is None:
            not_kept.append(bot.name)
        elif not provenance.sample:
            files = {file.path: file.data for file in stored_files(results, bot) if file.data}
            entries[bot.name] = read_program(files)
    copies = find_copies(entries, _samples(), [*templates, *_our_templates()]) if entries else Copies()
    sourceless = [bot for bot, _ in bots if bot.name in entries and not entries[bot.name].tokens]
    findings = [_copy_finding(copy, copies.other_shares) for copy in copies.found]
    first_with: dict[str, str] = {}
    for bot in sourceless:
        if (first := first_with.setdefault(bot.digest, bot.name)) != bot.name:
            summary = f"{first} and {bot.name} handed in the same files, with no source to show."
            findings.append(
                CopyFinding(
                    kind="copy", bots=[first, bot.name], summary=summary, tokens=0, shares=[1, 1], parts=[]
                )
            )
    left_out = {
        "their files were not kept (a run with the entries unchanged adds them)": not_kept,
        "they hold no source that can be read": [bot.name for bot in sourceless],
        "they add next to nothing to a starter or template": [
            name for name in copies.slight if entries[name].tokens
        ],
        "these files are too large": [
            f"{printable(path)} of {name}" for name, program in entries.items() for path in program.unread
        ],
    }
    notes = [
        f"Not compared for copying, since {why}: {shorten(', '.join(names), 600)}."
        for why, names in left_out.items()
        if names
    ]
    if copies.has_common_code:
        notes.append(
            "Many entries share some code, which counts only where two are almost wholly alike. If you "
            "handed it out, name it as a base and audit again."
        )
    return findings, notes


def _copy_finding(copy: Copy, other_shares: list[float]) -> CopyFinding:
    first, second = copy.bots
    for place in (place for part in copy.parts for place in part):
        place.file = printable(place.file)
        place.excerpt = [printable(shorten(line.expandtabs(4).rstrip(), 200)) for line in place.excerpt]
    sentences = [
        f"{copy.shares[0]:.0%} of {first}'s own code matches {copy.shares[1]:.0%} of {second}'s "
        f"({counted(copy.tokens, 'token')}), apart from names, comments and order."
    ]
    if other_shares:
        sentences.append(
            f"For what chance gives: in the {counted(len(other_shares), 'pair')} of entries not listed, "
            f"the median match is {statistics.median(other_shares):.0%} and the closest "
            f"{max(other_shares):.0%}."
        )
    one, other = copy.parts[0]
    sentences.append(f"Compare {where(one)} with {where(other)}.")
    shares = [round(share, 4) for share in copy.shares]
    return CopyFinding(
        kind="copy",
        bots=[first, second],
        summary=" ".join(sentences),
        tokens=copy.tokens,
        shares=shares,
        parts=copy.parts,
    )


def where(place: Place) -> str:
    return f"{place.bot}'s {place.file}:{place.first_line}-{place.last_line}"


@functools.cache
def _samples() -> dict[str, TokenizedCode]:
    return {f"sample:{name}": read_program(_files_in(samples_folder() / name)) for name in sample_names()}


@functools.cache
def _our_templates() -> list[TokenizedCode]:
    files = _files_in(samples_folder() / "starters")
    protocol = (samples_folder().parent / "protocol.md").read_bytes()
    files[PurePosixPath("example.py")] = b"".join(re.findall(rb"```python\n(.*?)```", protocol, re.DOTALL))
    return [read_program(files, whole=True)]


def _host_template(path: Path) -> TokenizedCode:
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder. Name the code that you gave to every entrant.")
    files = _files_in(path) if path.is_dir() else {PurePosixPath(path.name): path.read_bytes()}
    template = read_program(files, whole=True)
    if not template.tokens:
        raise BadInput(f"{path} holds no source. Name the code that you gave to every entrant, unpacked.")
    return template


def _files_in(folder: Path) -> dict[PurePosixPath, bytes]:
    files, size = {}, 0
    for parent, folders, names in os.walk(folder):
        check_cancelled()
        folders[:] = [
            name for name in folders if name[0] != "." and name not in ("node_modules", "site-packages")
        ]
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            size += path.stat().st_size
            if size > MAX_BOT_BYTES:
                raise BadInput(
                    f"{folder} holds over {MAX_BOT_BYTES // MIB} MiB. Name the template's own folder."
                )
            files[PurePosixPath(path.relative_to(folder))] = path.read_bytes()
    return files
