"""From a policy to a folder that can be submitted."""

import functools
import importlib
import os
import shutil
import threading

import numpy as np
import pytest

import referee
from referee.env import as_bot, env, export_bot
from referee.env.loading import from_bytecode, from_source
from referee.env.source_finding import source_of
from tests.api.players import VARIANTS
from tests.commands import need_sandbox, printed
from tests.env.policies import SIZE, assert_plays_alone_as, play_out, restless

LAYERS = """
import functools
import numpy as np

@functools.cache
def halved(times):
    return halved(times - 1) / 2 if times else 1

def squash(values):
    return np.tanh(values * halved(2))
"""


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    return export_bot(restless, str(tmp_path_factory.mktemp("export") / "new" / "restless"))


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_bot_rebuilds_the_environments_observations_through_pipes(bot, variant):
    seats, rules = VARIANTS[variant]
    expected, _ = play_out(env(seats, max_turns=150, **rules), restless, seed=4)
    bots = [bot, *[as_bot(restless)] * (seats - 1)]
    (game,) = referee.simulate(bots, games=1, seed=4, max_turns=150, packages="none", **rules)
    assert game | {"bots": None} == expected | {"bots": None}
    assert len(game["turns"]) > 20


@pytest.mark.slow
def test_the_bot_passes_check_in_the_sandbox_and_needs_no_referee(bot):
    need_sandbox()
    report = printed("check", bot, "--sandbox=required", "--packages=none")
    assert "passed every check" in report and "passed over" not in report
    assert_plays_alone_as(bot, restless)
    assert (bot / "requirements.txt").read_text() == "numpy\n"
    assert b"from_bytecode" not in (bot / "policy.pickle").read_bytes()


@pytest.mark.slow
def test_an_object_brings_its_weights_its_modules_and_its_requirements(bot, tmp_path, monkeypatch, caplog):
    (tmp_path / "my_layers.py").write_text(LAYERS)
    monkeypatch.syspath_prepend(tmp_path)
    layers, platformdirs = importlib.import_module("my_layers"), importlib.import_module("platformdirs")

    class Base:
        def scores(self, values):
            return layers.squash(self.weights @ values)

    class Policy(Base):
        def __init__(self):
            # "rules" is also the name of a module of referee's.
            self.weights, self.__bias, self.rules = (
                np.random.default_rng(0).normal(0, 0.1, (17, SIZE)),
                0.5,
                1,
            )

        def __call__(self, observation):
            print({platformdirs.__name__: self.rules})
            scores = super().scores(observation["observation"])
            scores[referee.env.PASS] += self.__bias
            return scores

    # Over an earlier export.
    folder = shutil.copytree(bot, tmp_path / "bot")
    assert export_bot(Policy(), folder) == folder
    assert_plays_alone_as(folder, Policy())
    assert (folder / "requirements.txt").read_text() == f"numpy\nplatformdirs=={platformdirs.__version__}\n"
    assert not caplog.messages


def test_a_function_with_no_source_is_tied_to_this_python(tmp_path, caplog):
    policy = eval("lambda observation: int(observation['action_mask'].argmax())", {})
    assert_plays_alone_as(export_bot(policy, tmp_path / "bot"), policy)
    assert "runs only on Python 3." in caplog.text
    with pytest.raises(SystemExit, match=r"bytecode of Python 3\.9\. Export it again"):
        from_bytecode((3, 9), b"")


def test_source_is_found_only_while_it_is_the_functions_own(tmp_path):
    first, second = (lambda x: x + 1), (lambda x: x + 2)
    assert [type(first)(from_source(source_of(f.__code__), ""), {})(0) for f in (first, second)] == [1, 2]
    (file := tmp_path / "edited.py").write_text("def f(x):\n    return x < 1\n")
    exec(compile("def f(x):\n    return x > 1\n", str(file), "exec"), names := {})
    assert source_of(names["f"].__code__) is None


def imports_late(observation):
    from tests.env.policies import restless

    return restless(observation)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (3, "policy is 3"),
        (functools.partial(lambda table, observation: 0, env()), "uses referee.env.all_seats.AllSeats"),
        (functools.partial(lambda lock, observation: 0, threading.Lock()), "cannot be saved"),
        (imports_late, "Move the import"),
        (lambda observation: np.load("pyproject.toml"), "FileNotFoundError"),
        (lambda observation: "call", "'call' is no action"),
    ],
)
def test_a_policy_that_could_not_play_is_refused_and_nothing_is_written(tmp_path, policy, words):
    with pytest.raises(referee.RefereeError, match=words):
        export_bot(policy, tmp_path / "bot")
    assert not os.listdir(tmp_path)


def test_other_peoples_files_are_not_overwritten(tmp_path):
    for name in ("main.py", "policy.pickle"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(referee.RefereeError, match="Choose a new folder"):
        export_bot(restless, tmp_path)
    assert (tmp_path / "main.py").read_text() == "mine"
