"""Measure how many times as fast as `champion` the real referee plays `champion-native`.

python -m tests.benchmarks.native_speed
"""

import secrets
import tempfile

from tests.benchmarks.measuring import COMMAND, Scorecard, timed
from tests.commands import write_config

SEATS = 4
# Each is about half a minute's work.
DEALS = {"champion": 24, "champion-native": 500}


def games_a_second(folder, sample, deals):
    """Time a table of four copies, in the sandbox, from the command to the standings."""
    bots = [{"sample": sample, "name": f"copy-{number}"} for number in range(SEATS)]
    settings = {"deals": deals, "seed": secrets.token_hex(16), "sandbox": "required"}
    config = write_config(folder, bots, file=f"{sample}-{deals}.toml", **settings)
    seconds, _ = timed(COMMAND, "tournament", config, "--jobs", 1)
    return SEATS * deals / seconds


def main():
    card, rates = Scorecard(), {}
    with tempfile.TemporaryDirectory() as folder:
        # Leaves the build in the cache.
        games_a_second(folder, "champion-native", 1)
        for sample, deals in DEALS.items():
            rates[sample] = games_a_second(folder, sample, deals)
            card.add(sample, f"{rates[sample]:.1f} games a second")
    ratio = rates["champion-native"] / rates["champion"]
    card.add("champion-native against champion", f"{ratio:.1f} times", "at least 20", ratio >= 20)
    card.exit()


if __name__ == "__main__":
    main()
