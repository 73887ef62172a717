"""Make a policy into a bot: a function for this process, or a folder that can be submitted."""

import contextlib
import importlib.metadata
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from referee.api import arguments
from referee.api.arguments import AnyPath
from referee.api.notes import note
from referee.api.tables import Settings, SimulatedTable
from referee.env.encoder import DONE, Observation, PolicyBot
from referee.env.from_torch import is_model, network_of
from referee.env.pickling import CARRIED, pickled
from referee.errors import BadInput
from referee.protocol.faults import Explanation
from referee.tournament.reporter import Reporter

_PICKLE = "policy.pickle"
# It is the caller's own code, and `check` judges its speed.
_TRIAL: Settings = {"sandbox": "off", "max_turns": 20, "move_ms": 60_000, "startup_ms": 60_000}


def as_bot(policy: object) -> PolicyBot:
    """Return a bot for `simulate` and `gym_env`, which may take several seats.

    `policy` is as in `export_bot`.
    """
    return PolicyBot(_function(policy))


def export_bot(policy: object, folder: AnyPath) -> Path:
    """Write a bot that needs no referee into `folder`, once it has played a trial game. Return the folder.

    `policy` is a function from an observation to an action, or to a score for each action. Or it is a
    Stable-Baselines3 model or a PyTorch network, which then takes its best allowed action.
    """
    target = arguments.path("folder", folder)
    if os.path.lexists(target) and not _may_be_written_over(target):
        raise BadInput(f"{target} already exists, and holds no exported policy. Choose a new folder.")
    saved = pickled(PolicyBot(_function(policy), owns_process=True))
    with tempfile.TemporaryDirectory(prefix="referee-") as temporary:
        bot = Path(temporary, "policy")
        bot.mkdir()
        (bot / _PICKLE).write_bytes(saved.data)
        shutil.copyfile(Path(__file__).with_name("bot_main.py"), bot / "main.py")
        (bot / "bot.toml").write_bytes(b'main = "main.py"\n')
        for file in CARRIED.values():
            shutil.copyfile(file, bot / file.name)
        # Carried rather than required, because a host may allow no packages.
        if "cloudpickle" in saved.imports:
            only_source = shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(cloudpickle.__file__).parent, bot / "cloudpickle", ignore=only_source)
        _try(bot)
        (bot / "requirements.txt").write_bytes(
            _requirements(saved.imports - {"cloudpickle", "numpy"}).encode()
        )
        shutil.copytree(bot, target, dirs_exist_ok=True)
    if saved.as_bytecode:
        version = ".".join(map(str, sys.version_info[:2]))
        note(
            f"Note: {target} runs only on Python {version}, because some of its code has no source file, as "
            f"under python -c or in a dataclass: {saved.as_bytecode[0]}."
        )
    return target


def _may_be_written_over(folder: Path) -> bool:
    names = set(os.listdir(folder)) if folder.is_dir() else {folder.name}
    return not names or names >= {_PICKLE, *(file.name for file in CARRIED.values())}


def _function(policy: object) -> Callable[[Observation], Any]:
    if isinstance(policy, PolicyBot):
        return policy.policy
    if is_model(policy):
        return network_of(policy)
    if not callable(policy) or isinstance(policy, type):
        arguments.refuse("policy", policy, "a function from an observation to an action, or a trained model")
    return policy


class _Strict(Reporter):
    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        raise BadInput(f"it {explanation.problem}.\n{explanation.details()}")


def _try(bot: Path) -> None:
    """Play the bot in a process of its own, where anything that the pickle lacks will show."""
    table = SimulatedTable([bot, as_bot(lambda observation: DONE)], 2, _TRIAL)
    try:
        with contextlib.ExitStack() as stack:
            table.open(stack, reporter=_Strict()).begin("trial", 0)
    except BadInput as error:
        raise BadInput(f"the policy fails in a process of its own, so nothing was written: {error}") from None


def _requirements(imports: set[str]) -> str:
    """Return the text of the bot's requirements.txt.

    numpy has no version, so that the copy beside referee fits where a host allows no packages.
    """
    owners = importlib.metadata.packages_distributions() if imports else {}
    names = sorted({name for package in imports for name in owners.get(package, ())})
    return "numpy\n" + "".join(f"{name}=={importlib.metadata.version(name)}\n" for name in names)
