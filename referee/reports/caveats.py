"""Say what a reader must know before trusting the standings, in the same words for tables and web pages."""

from collections.abc import Iterator

from referee.analysis.standings import Standings
from referee.text import counted, shorten


def caveats(standings: Standings) -> Iterator[str]:
    results = standings.results
    if results.is_ladder:
        yield "This is a practice ladder, and decides nothing."
    elif not results.finished:
        yield _unfinished(standings)
    if unrated := [row.title for row in standings.rows if not row.rated]:
        yield f"Not yet rated, for want of games: {shorten(', '.join(unrated), 200)}."
    if standings.final and results.finished and not standings.prizes_clear:
        title = {row.number: row.title for row in standings.rows}
        pairs = "; ".join(f"{title[a]} and {title[b]}" for a, b in standings.final.doubts)
        yield f"The prizes are not clear: the final reached its limit of deals without separating {pairs}."
    if results.setup.anchor is not None and standings.anchor is None and standings.stage != "final":
        yield "The anchor has no games, so ratings are about the field's mean instead."
    if standings.not_playing:
        yield f"{counted(standings.not_playing, 'entrant')} did not play."


def scale_notes(standings: Standings) -> Iterator[str]:
    """Yield notes on how an anchor or a final affects the ratings and the order."""
    for row in standings.rows:
        if row.number == standings.anchor:
            yield f"The anchor, {row.title}, is 1500, and each interval is for the gap to it."
    if standings.stage == "final":
        yield "This is the final alone. Its ratings are about the finalists' mean of 1500."
    elif standings.stage == "main" and standings.results.setup.final:
        yield "This is the main stage alone."
    elif standings.final and standings.final_games:
        yield (
            f"The final's {counted(standings.final_games, 'game')} alone order the first "
            f"{len(standings.final.order)}. Elo is the main stage's. Games, wins and faults count both."
        )
    if standings.final and standings.prizes_clear:
        prizes = standings.final.prizes
        yield "First place is clear." if prizes == 1 else f"The first {prizes} places are clear."


def _unfinished(standings: Standings) -> str:
    final = standings.results.setup.final
    played = f"{standings.games:,} of {counted(standings.planned_games, 'planned game')} played"
    if not final:
        return f"This tournament is unfinished: {played}."
    rest = "the final is still going on" if final.finalists else "the final has not begun"
    return f"This tournament is unfinished: {played}, and {rest}."
