"""Pickle a policy with its author's code and data, for a process that has neither them nor referee."""

import contextlib
import dis
import functools
import importlib.util
import io
import marshal
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import cloudpickle

from referee.env import encoder, loading, network
from referee.env.from_torch import is_agent, network_of
from referee.env.source_finding import source_of
from referee.errors import BadInput

# These lie beside the pickle, as modules of their last names.
CARRIED = {module.__name__: Path(str(module.__file__)) for module in (encoder, loading, network)}
_TORCH = ("torch", "stable_baselines3", "sb3_contrib")
_CACHED_FUNCTION = type(functools.cache(len))


class Pickled(NamedTuple):
    data: bytes
    # The installed packages that it imports, by their import names.
    imports: set[str]
    # Its functions whose source could not be found.
    as_bytecode: list[str]


def pickled(value: object) -> Pickled:
    file = io.BytesIO()
    with contextlib.ExitStack() as afterwards:
        pickler = _Pickler(file, afterwards)
        try:
            pickler.dump(value)
        except BadInput:
            raise
        except Exception as error:
            raise BadInput(
                f"the policy cannot be saved: {error}. Let it hold only data and code, and no open file, "
                "lock or session. Make such a thing at its first call."
            ) from error
    return Pickled(file.getvalue(), pickler.imports, pickler.as_bytecode)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, afterwards: contextlib.ExitStack) -> None:
        # With a later protocol, one numpy may not read another's arrays.
        super().__init__(file, protocol=4)
        self.imports: set[str] = set()
        self.as_bytecode: list[str] = []
        self._afterwards = afterwards

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return self._code(value)
        if isinstance(value, _CACHED_FUNCTION):
            # It would be saved by its name, in a module that the bot lacks.
            return loading.cached, (value.__wrapped__, value.cache_parameters())
        if is_agent(value):
            copy = network_of(value)
            return network.Network, (copy.inputs, copy.layers), vars(copy)
        if isinstance(value, ModuleType):
            if value.__name__ == "referee":
                return SimpleNamespace, (), {"env": encoder}
            if value.__name__ in (*CARRIED, "referee.env"):
                return importlib.import_module, (CARRIED.get(value.__name__, Path("encoder")).stem,)
            if value.__name__.startswith("referee."):
                # cloudpickle brings along any submodule that shares its name with something in a function.
                return SimpleNamespace, ()
            self._need(value.__name__, value.__name__)
        elif isinstance(value, type | FunctionType | BuiltinFunctionType) and value.__module__:
            if value.__module__ in CARRIED:
                return getattr, (sys.modules[value.__module__], value.__name__)
            self._need(value.__module__, f"{value.__module__}.{value.__name__}")
        return super().reducer_override(value)

    def _code(self, code: CodeType) -> Any:
        for name in _imported_by(code):
            if not name or name.partition(".")[0] == "referee" or _is_own(name.partition(".")[0]):
                raise BadInput(
                    f"{code.co_qualname} imports {name or 'a module of its package'} when it is called, "
                    "and a bot will not have that. Move the import to the top of its file."
                )
            self._need(name, name)
        if source := source_of(code):
            return loading.from_source, (source, os.path.basename(code.co_filename))
        self.as_bytecode.append(code.co_qualname)
        return loading.from_bytecode, (sys.version_info[:2], marshal.dumps(code))

    def _need(self, module: str, what: str) -> None:
        package = module.partition(".")[0]
        if package == "referee":
            raise BadInput(
                f"the policy uses {what}, and a bot will not have referee. Let it use only its observation, "
                "its own data, and the constants of referee.env."
            )
        if package in _TORCH:
            raise BadInput(
                f"the policy uses {what}, and PyTorch is too large for a bot. Export the network or the "
                "Stable-Baselines3 model itself, which is then run by numpy."
            )
        if package == "__main__" or package in sys.stdlib_module_names:
            return
        if not _is_own(package):
            self.imports.add(package)
        elif module in sys.modules and module not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[module])
            self._afterwards.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])


def _imported_by(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _imported_by(step.argval)


def _is_own(package: str) -> bool:
    """Return whether the package is the author's, and neither Python's nor an installed one."""
    if package in sys.stdlib_module_names:
        return False
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:
        return True
    if spec is None:
        return False
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    return not {"site-packages", "dist-packages"}.intersection(Path(place).parts)
