"""Run tournaments for bots that play Bullshit.

The names in `__all__`, and `referee.env`, are the Python API.
Every other module is private. The names are imported on first use, so that the command and its workers,
which all pass through this file, stay quick to start.
"""

TYPE_CHECKING = False

__all__ = ["RefereeError", "Results", "open_results", "run_tournament", "simulate"]

if TYPE_CHECKING:
    from referee import env as env
    from referee.api.results import Results, open_results
    from referee.api.simulation import simulate
    from referee.api.tournament import run_tournament
    from referee.errors import RefereeError
else:
    _HOMES = {
        "RefereeError": "referee.errors",
        "Results": "referee.api.results",
        "open_results": "referee.api.results",
        "run_tournament": "referee.api.tournament",
        "simulate": "referee.api.simulation",
    }

    def __getattr__(name: str) -> object:
        import importlib

        if name == "env":
            return importlib.import_module("referee.env")
        if name not in _HOMES:
            raise AttributeError(f"module 'referee' has no attribute '{name}'")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
