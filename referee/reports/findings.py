"""Write an audit in each format. It is for the host alone, and no public page uses it."""

import textwrap
from collections.abc import Iterator

import msgspec

from referee.analysis.audit import Audit, CopyFinding, Finding, where
from referee.reports.formats import as_csv, escape_markdown
from referee.text import counted

_CAUTION = "These are evidence for a person to judge, and no proof. No rating has been changed."
_CSV_COLUMNS = ("kind", "bot", "other_bot", "summary", "chance", "rank", "rank_without", "tokens")


def render_audit(audit: Audit, title: str, style: str) -> str:
    """Return the audit as text in the given style. CSV leaves out the notes."""
    if style == "json":
        return msgspec.json.encode({"name": title, "findings": audit.findings, "notes": audit.notes}).decode()
    if style == "csv":
        rows = [
            [each.kind, *each.bots, *(getattr(each, column, None) for column in _CSV_COLUMNS[3:])]
            for each in audit.findings
        ]
        return as_csv(_CSV_COLUMNS, rows)
    markdown = style == "markdown"

    def heading(text: str) -> str:
        return f"**{escape_markdown(text)}**" if markdown else text

    def paragraph(text: str) -> str:
        return escape_markdown(text) if markdown else textwrap.fill(text, 100, break_on_hyphens=False)

    blocks = [heading(f"{title}: {counted(len(audit.findings), 'finding')}")]
    for number, finding in enumerate(audit.findings, 1):
        blocks += [heading(f"{number}. {_headline(finding)}"), paragraph(finding.summary)]
        if isinstance(finding, CopyFinding) and finding.parts:
            blocks.append(textwrap.indent("\n".join(_matching_parts(finding)), "    "))
    if audit.findings:
        blocks.append(paragraph(_CAUTION))
    return "\n\n".join([*blocks, *map(paragraph, audit.notes)])


def _headline(finding: Finding) -> str:
    words = "{} and {} share code" if finding.kind == "copy" else "{} may be helping {}"
    return f"{finding.kind}: {words.format(*finding.bots)}"


def _matching_parts(finding: CopyFinding) -> Iterator[str]:
    for place in finding.parts[0]:
        yield where(place)
        yield from (f"  | {line}".rstrip() for line in place.excerpt)
    for one, other in finding.parts[1:]:
        yield f"Also {where(one)} and {where(other)}"
