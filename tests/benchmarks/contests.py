"""Contests of many Python entries, for the benchmarks that time a whole run."""

import shutil

from tests.commands import ROOT, write_config

STYLES = ("honest", "counter", "bluffer", "planner", "skeptic", "starters/python")


def python_contest(folder, bots, **settings):
    """A new, sandboxed, balanced contest. Each entry is a sample or the starter, with a mark of its own."""
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(bots):
        entry = folder / f"bots/entry{number:03}"
        source = ROOT / "sample_bots" / STYLES[number % len(STYLES)]
        shutil.copytree(source, entry, ignore=shutil.ignore_patterns("__pycache__"))
        with (entry / "main.py").open("a") as main:
            main.write(f"# entry {number}\n")
    settings = {"submissions": "bots", "sandbox": "required", "schedule": "balanced", "deals": 24} | settings
    return write_config(folder, (), **settings)
