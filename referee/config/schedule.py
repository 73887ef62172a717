"""Describe a schedule, and count the tables that it has."""

import hashlib
import math
from collections.abc import Mapping

import msgspec

from referee.results.rows import Setup

SCHEDULES = ("round-robin", "balanced", "gauntlet")


class Schedule(msgspec.Struct, frozen=True):
    kind: str = "round-robin"
    meetings: int = 6
    challenger: str | None = None

    def population(self, bots: int, size: int) -> int:
        """Return how many tables it may choose from."""
        return math.comb(bots - 1, size - 1) if self.challenger else math.comb(bots, size)

    def table_count(self, bots: int, size: int) -> int:
        """Return how many tables it has for a field that enters all at once."""
        wanted = self.population(bots, size)
        if self.kind == "balanced":
            even = math.ceil(self.meetings * math.comb(bots, 2) / math.comb(size, 2) - 0.5)
            # No fewer than it takes to link the whole field, or to cover every pair of a small one.
            wanted = max(even, math.ceil(bots / (size - 1)), min(3, self.meetings + 1))
        elif self.kind == "gauntlet":
            wanted = math.ceil(self.meetings * (bots - 1) / (size - 1))
        return min(wanted, self.population(bots, size))

    def fingerprint(self, digests: Mapping[str, str], setup: Setup) -> str:
        plan = [self, sorted(digests.items()), setup.table_size, *setup.apart]
        return hashlib.sha256(msgspec.json.encode(plan)).hexdigest()

    def is_exhaustive(self, bots: int, size: int) -> bool:
        return self.table_count(bots, size) == self.population(bots, size)

    def sampled_from(self, bots: int, size: int, tables: int) -> int:
        """Return how many tables the chosen ones are a sample of.

        A schedule that plays every allowed table is no sample, even if `apart` rules some out.
        """
        return tables if self.is_exhaustive(bots, size) else self.population(bots, size)
