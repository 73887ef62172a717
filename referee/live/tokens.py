"""Charge an entrant's practice to their allowance, and see that a budget leaves enough for the tournament."""

import collections
from collections.abc import Iterable
from statistics import fmean

from msgspec.structs import replace

from referee.config.model import Config
from referee.entries.model_bot import allowance_used_up
from referee.live.refusal import Refusal
from referee.results.answers import tokens_spent
from referee.results.reader import results_if_any
from referee.runners.runner import Admitted
from referee.text import name_key

# Taken until a model has played on the ladder. It is asked about once in each turn.
_USUAL_TURNS, _USUAL_REQUEST_TOKENS = 60, 1200
# The warning comes while this many times the estimate is left, so that the host has time to act.
_MARGIN = 2


def charged_to(entry: str, config: Config, bot: Admitted) -> Admitted:
    """Return the bot, with any requests that it makes counted against this entry's allowance."""
    if not (config.prompts and bot.snapshot.billing):
        return bot
    billing = replace(bot.snapshot.billing, entrant=entry, allowance=config.prompts.allowance)
    return replace(bot, snapshot=replace(bot.snapshot, billing=billing))


def allowance_of(entry: str, config: Config) -> dict[str, int] | None:
    if config.prompts is None:
        return None
    return {"used": tokens_spent(config.results, entrant=entry), "allowance": config.prompts.allowance}


def refuse_past_allowance(entry: str, config: Config) -> None:
    if config.prompts and tokens_spent(config.results, entrant=entry) >= config.prompts.allowance:
        raise Refusal("too many", allowance_used_up(config.prompts.allowance))


def budget_warnings(config: Config, invited: Iterable[str], seats: int) -> list[str]:
    """Return a warning for each provider whose budget may not last. Everybody is taken to enter a prompt."""
    listed = [each for each in config.sources if not each.submitted and not config.is_disqualified(each.name)]
    entrants = {
        name_key(name) for name in (*invited, *(each.name for each in config.sources if each.submitted))
    }
    users = collections.Counter(
        paid.provider for each in listed if (paid := each.model or each.access) and paid.provider
    )
    if config.prompts:
        users[config.prompts.model.provider] += max(1, len(entrants))
    bots = max(seats, len(listed) + len(entrants))
    games_each = config.schedule.table_count(bots, seats) * seats * config.deals * seats / bots
    warnings = []
    for name, count in users.items():
        budget = config.providers[name].token_budget
        if budget is None:
            warnings.append(
                f"Nothing limits what the ladder spends at the provider '{name}'. Set its token_budget."
            )
            continue
        needed = round(count * games_each * _tokens_per_game(config))
        if budget - tokens_spent(config.results, provider=name) < _MARGIN * needed:
            # Rounded, since each new wording is noted in the host's terminal.
            rough = int(float(f"{needed:.0e}"))
            warnings.append(
                f"The ladder, tries and reviews may leave too little for the tournament. It needs roughly "
                f"{rough:,} tokens at the provider '{name}', and less than twice that is left. Raise "
                "token_budget, or lower ladder_games, allowance or deals."
            )
    return warnings


def _tokens_per_game(config: Config) -> float:
    assert config.ladder
    with results_if_any(config.ladder) as ladder:
        seen = [used.tokens_in + used.tokens_out for _, _, used in ladder.usage()] if ladder else []
    return fmean(seen) if seen else min(config.rules.max_turns, _USUAL_TURNS) * _USUAL_REQUEST_TOKENS
