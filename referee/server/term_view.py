"""Describe a term's rounds: to everybody without marks, and to each entrant with their own."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from referee.live.contest import results_key
from referee.results.people import Person
from referee.server.routing import WebRequest

_LATE_FIELDS = ("received", "problem", "rank", "elo", "elo_low", "elo_high", "games", "wins")


def describe_rounds(request: WebRequest) -> list[dict[str, Any]]:
    """Return each round with its state: "finished", "coming", or else the contest's phase."""
    contest, page_cache = request.contest, request.server.page_cache
    rounds = []
    for config in contest.config.rounds:
        has_results = page_cache.of(results_key(config)) is not None
        if config.round == contest.config.round:
            state = page_cache.phase
        else:
            state = "finished" if config.round in contest.term.finished else "coming"
        results = results_key(config) if has_results else None
        rounds.append({"name": config.round, "deadline": config.deadline, "state": state, "results": results})
    return rounds


def describe_term(request: WebRequest) -> dict[str, Any]:
    """Return the rounds, and each entry's rank in each finished one, under its public name."""
    rounds = describe_rounds(request)
    ranks: dict[str, dict[str, int | None]] = {}
    for each in rounds:
        published = request.server.page_cache.of(each["results"] or "")
        if published and each["state"] == "finished":
            for name, version in published.current.items():
                ranks.setdefault(published.public_names[name], {})[each["name"]] = version.rank
    latest = [each["name"] for each in reversed(rounds)]
    order = sorted(ranks, key=lambda bot: [ranks[bot].get(name) or float("inf") for name in latest])
    return {"rounds": rounds, "ranks": [{"bot": bot, "ranks": ranks[bot]} for bot in order]}


def describe_own_rounds(request: WebRequest, name: str, people: Sequence[Person]) -> list[dict[str, Any]]:
    """Return what `people`, who hand in the entry `name` today, got in each round that has been played.

    Somebody who was in another team then sees that team's rank and mark, but none of its games.
    """
    contest, described = request.contest, []
    for key, config in contest.shown_rounds().items():
        published = request.server.page_cache.of(key)
        if published is None or not published.is_finished:
            continue
        theirs = [published.entries_by_person.get(person.id, name) for person in people]
        for entry in dict.fromkeys(theirs or [name]):
            version, late = published.current.get(entry), published.late.get(entry)
            described.append(
                {
                    "round": config.round,
                    "results": key,
                    "entry": entry or None,
                    "rank": version and version.rank,
                    "tournament": version if entry == name else None,
                    "late": late and {field: getattr(late, field) for field in _LATE_FIELDS},
                    "mark": published.marks.get(entry, published.marks.get("")),
                }
            )
    return described


def describe_extensions(request: WebRequest, name: str) -> list[dict[str, Any]]:
    """Return the entry's extensions that have not run out."""
    contest, now = request.contest, datetime.now(UTC)
    own = ((config, contest.term.deadline_of(config, name)) for config in contest.config.each_round())
    return [
        {"round": config.round, "deadline": deadline}
        for config, deadline in own
        if deadline and deadline != config.deadline and deadline > now
    ]
