"""Estimate how uncertain the fitted strengths are, given that games come in related groups.

This is a sandwich estimate for a two-stage sample: tables, then deals at each table. The replays of a deal
are always one observation. Tables are one observation to the extent that they are a sample.
"""

import math

import numpy as np

from referee.analysis.outcomes import Floats, Ints, Outcomes
from referee.rules.seating import order_cycle

# The estimate shrinks to nothing when a bot always or never wins. Mixing in this many imaginary decisive
# results that follow the model prevents that, and fades as real ones come in.
_IMAGINARY_RESULTS = 2.0
_NORMAL_QUANTILE = 1.959964


def covariance(outcomes: Outcomes, surprises: Floats, curvature: Floats) -> tuple[Floats, Floats]:
    """Return the covariance of the strengths about their mean, and each bot's degrees of freedom."""
    count = outcomes.bots
    scatter, freedom = _scatter(outcomes, surprises)
    # With next to no independent observations of a bot, only the model can speak for it.
    unseen = (freedom < 3).astype(np.float64)
    if unseen.any():
        seen = 1 - unseen
        scatter = scatter * np.outer(seen, seen) + curvature * np.outer(unseen, unseen)
    centre = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(curvature)
    inverse = centre @ (vectors / np.sqrt(values * (values + _IMAGINARY_RESULTS))) @ vectors.T
    spread = inverse @ (scatter + _IMAGINARY_RESULTS * np.eye(count)) @ inverse.T
    return spread, np.where(unseen, np.inf, freedom)


def t_quantile(freedom: Floats) -> Floats:
    """Return Student's 97.5% point. Its Cornish-Fisher series is within 1% from 3 degrees of freedom up."""
    z = _NORMAL_QUANTILE
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    quantile: Floats = z + terms[0] / freedom + terms[1] / freedom**2 + terms[2] / freedom**3
    return quantile


def normal_deviate(t: Floats, freedom: Floats) -> Floats:
    """Return the normal deviate that is as rare as Student's `t`, by Wallace's formula."""
    freedom = np.clip(freedom, 1, 1e9)
    deviate: Floats = (8 * freedom + 1) / (8 * freedom + 3) * np.sqrt(freedom * np.log1p(t**2 / freedom))
    return deviate


def _scatter(outcomes: Outcomes, surprises: Floats) -> tuple[Floats, Floats]:
    tables, size = outcomes.tables, outcomes.tables.shape[1]
    if not len(tables):
        return np.zeros((outcomes.bots, outcomes.bots)), np.zeros(outcomes.bots)
    span = int(outcomes.deal.max()) + 1
    deals, deal_of_game = np.unique(outcomes.table * span + outcomes.deal, return_inverse=True)
    by_deal = _sum_rows(deal_of_game, surprises, len(deals))
    within, within_freedom = _among_deals(outcomes, by_deal, *np.divmod(deals, span))

    coverage = min(1.0, len(tables) / outcomes.population) if outcomes.population else 1.0
    # The fit itself absorbs some of the differences between tables.
    spare = 1 - (np.count_nonzero(np.bincount(tables.ravel())) - 1) / (len(tables) * (size - 1))
    if coverage == 1 or spare < 0.5:
        return within, within_freedom
    between = _outer_sum(tables, _sum_rows(deals // span, by_deal, len(tables)), outcomes.bots) / spare
    between_freedom = np.maximum(np.bincount(tables.ravel(), minlength=outcomes.bots) * spare, 1e-9)
    # Satterthwaite's rule for the freedom of a mix of two estimates.
    freedom = 1 / ((1 - coverage) ** 2 / between_freedom + coverage**2 / np.maximum(within_freedom, 1e-9))
    return (1 - coverage) * between + coverage * within, freedom


def _among_deals(outcomes: Outcomes, by_deal: Floats, table: Ints, deal: Ints) -> tuple[Floats, Floats]:
    """Return the scatter among the deals of each table, and each bot's degrees of freedom.

    The schedule fixes the tables and their seating orders, so only the scatter within them is chance.
    """
    tables = outcomes.tables
    cycle = len(order_cycle(tables.shape[1]))
    enough = np.bincount(table)[table] >= 2 * cycle
    stratum = table * cycle + np.where(enough, deal % cycle, 0)
    members = np.bincount(stratum)
    peers = members[stratum][:, None]
    means = _sum_rows(stratum, by_deal, len(members))[stratum] / peers
    centred = by_deal - np.where(peers > 1, means, 0)
    centred *= np.sqrt(peers / np.maximum(peers - 1, 1))
    per_table = np.bincount(table, (np.maximum(peers - 1, 1) / peers)[:, 0], len(tables))
    freedom = np.bincount(tables.ravel(), per_table.repeat(tables.shape[1]), outcomes.bots)
    return _outer_sum(tables[table], centred, outcomes.bots), freedom.astype(np.float64)


def _sum_rows(group: Ints, rows: Floats, groups: int) -> Floats:
    return np.stack([np.bincount(group, column, groups) for column in rows.T], axis=1).astype(np.float64)


def _outer_sum(bots: Ints, values: Floats, count: int) -> Floats:
    """Return the sum of each row's outer product with itself, spread over the row's bots."""
    total = np.zeros(count * count)
    for first, weights in zip(bots.T, values.T, strict=True):
        total += np.bincount(
            (first[:, None] * count + bots).ravel(), (weights[:, None] * values).ravel(), count**2
        )
    return total.reshape(count, count)


def wilson(share: float, occasions: float, quantile: float = _NORMAL_QUANTILE) -> tuple[float, float]:
    """Return Wilson's interval for a share of independent occasions. By default it is the 95% one."""
    weight = quantile**2 / occasions
    middle = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding must not take an end past 0, 1 or the share itself.
    return max(0.0, min(share, middle - margin)), min(1.0, max(share, middle + margin))
