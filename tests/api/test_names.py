"""What is public, and what it costs those who do not use it."""

import inspect
import subprocess
import sys

import pytest

import referee
from tests.commands import ROOT


def public(thing):
    return sorted(name for name in dir(thing) if not name.startswith("_"))


def test_the_public_names_are_these_and_the_manual_has_them():
    assert referee.__all__ == ["RefereeError", "Results", "open_results", "run_tournament", "simulate"]
    assert public(referee) == referee.__all__
    assert public(referee.Results) == ["decisions", "game", "games", "standings", "summary", "table"]
    assert referee.env.__all__ == [
        "CALL",
        "DONE",
        "FIELDS",
        "HIDE",
        "PASS",
        "as_bot",
        "env",
        "export_bot",
        "gym_env",
    ]
    manual = (ROOT / "docs/author/python.md").read_text() + (ROOT / "docs/author/environment.md").read_text()
    keywords = inspect.signature(referee.run_tournament).parameters
    for name in [
        *referee.__all__,
        *public(referee.Results),
        *referee.env.__all__,
        *referee.env.FIELDS,
        *keywords,
    ]:
        assert f"`{name}" in manual, name
    assert all(getattr(referee, name).__doc__ for name in referee.__all__)
    assert (ROOT / "referee/py.typed").exists()


def test_other_names_do_not_exist():
    with pytest.raises(AttributeError, match="no attribute 'Dealer'"):
        _ = referee.Dealer


def test_importing_referee_imports_nothing_else_and_a_missing_extra_is_named():
    script = """
import sys
before = set(sys.modules)
import referee
assert set(sys.modules) - before == {"referee"}
sys.modules["pettingzoo"] = None
referee.env
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ModuleNotFoundError: referee.env needs PettingZoo" in done.stderr
    assert "pip install '.[rl]'" in done.stderr
