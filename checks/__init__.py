"""The front door: inputs, commands and verdicts.

The names below load on first use, so that `--help` starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from checks.agents import run_agents
    from checks.inputs.build import load_problem
    from checks.result import Result
    from checks.sweep import run_sweep
    from checks.verdicts.check import check

__all__ = ["Result", "check", "load_problem", "run_agents", "run_sweep"]

_HOMES = {
    "Result": "checks.result",
    "check": "checks.verdicts.check",
    "load_problem": "checks.inputs.build",
    "run_agents": "checks.agents",
    "run_sweep": "checks.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'checks' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
