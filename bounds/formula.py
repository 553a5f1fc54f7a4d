"""Theorems as SymPy expressions, and the numbers, thresholds and LaTeX that come from them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, Literal

import numpy as np
import sympy

from bounds import symbols
from solvers.problem import InputError

PREMISE_TOLERANCE = 1e-12
"""Relative rounding forgiven when the two sides of a premise are compared."""

_GRID = 512


@cache
def _compiled(expression: sympy.Expr) -> tuple[tuple[str, ...], Callable[..., Any]]:
    arguments = sorted(sympy.sympify(expression, strict=True).free_symbols, key=str)
    functions: dict[str, Any] = {"sqrt": np.sqrt, "log": np.log, "exp": np.exp}
    functions |= {"max": lambda *terms: reduce(np.maximum, terms), "min": lambda *terms: reduce(np.minimum, terms)}
    return tuple(map(str, arguments)), sympy.lambdify(arguments, expression, [functions, "math"])


def names(*expressions: sympy.Expr) -> set[str]:
    """The constants that the expressions depend on."""
    return {name for expression in expressions for name in _compiled(expression)[0]}


def evaluate(expression: sympy.Expr, values: Mapping[str, Any]) -> Any:
    """The expression at numbers or arrays. Dividing by 0 gives infinity."""
    arguments, function = _compiled(expression)
    if missing := [name for name in arguments if name not in values]:
        raise InputError(f"these constants are missing: {', '.join(missing)}")
    with np.errstate(all="ignore"):
        return function(*(np.float64(values[name]) for name in arguments))


def latex(expression: sympy.Basic) -> str:
    """The expression in the paper's notation."""
    return str(sympy.latex(expression, symbol_names=symbols.LATEX))


@dataclass(frozen=True)
class Condition:
    """left ≤ right, unless `relation` says otherwise."""

    name: str
    statement: str
    left: sympy.Expr
    right: sympy.Expr
    relation: Literal["<=", "<", "="] = "<="

    def __post_init__(self) -> None:
        if self.relation not in ("<=", "<", "="):
            raise InputError(f"the relation of {self.name} must be '<=', '<' or '=', not {self.relation!r}")

    @property
    def constants(self) -> set[str]:
        """The names of the constants in it."""
        return names(self.left, self.right)

    def holds(self, values: Mapping[str, Any], tolerance: float = PREMISE_TOLERANCE) -> Any:
        """Whether it holds at numbers, or at each entry of arrays. NaN fails."""
        left, right = evaluate(self.left, values), evaluate(self.right, values)
        if self.relation == "<":
            return left < right
        below = left <= right * (1 + tolerance)
        return below & (right <= left * (1 + tolerance)) if self.relation == "=" else below


@dataclass(frozen=True)
class Theorem:
    """Under `premises`, `method` obeys r_t² ≤ rateᵗ r₀² + floor."""

    name: str
    title: str
    method: str
    premises: tuple[Condition, ...]
    rate: sympy.Expr
    floor: sympy.Expr
    terms: Mapping[str, sympy.Expr] = field(default_factory=dict)
    """Named parts that reports show."""
    remarks: tuple[Condition, ...] = ()
    """Conditions of the paper that the proof does without. No verdict depends on them."""

    def conditions_on(self, name: str) -> list[Condition]:
        """The premises in which the constant `name` stands."""
        return [condition for condition in self.premises if name in condition.constants]


def largest(name: str, conditions: list[Condition], values: Mapping[str, Any]) -> float:
    """The largest value of `name` that meets conditions which only get harder as it grows; NaN if none."""

    def meets(bits: Any) -> Any:
        trial = {**values, name: np.asarray(bits, dtype=np.int64).view(np.float64)}
        met = np.ones(len(bits), dtype=bool)
        for condition in conditions:
            met &= condition.holds(trial, tolerance=0)
        return met

    # Positive floats are ordered like their bit patterns, so this ends on the last admissible float.
    low, high = 0, int(np.float64(1e150).view(np.int64))
    least, most = meets([low, high])
    if most or not least:
        return math.inf if most else math.nan
    while high - low > 1:
        grid = np.arange(low, high, -((low - high) // _GRID), dtype=np.int64)
        failing = int(np.argmin(np.append(meets(grid)[1:], False))) + 1
        low, high = int(grid[failing - 1]), int(grid[failing]) if failing < len(grid) else high
    return float(np.int64(low).view(np.float64))


ON_BOUNDARY = Condition("radius", "R(θ*) = radius", symbols.reference_norm, symbols.radius, "=")
FEASIBLE_START = Condition("start", "R(θᵢ⁰) ≤ radius", symbols.start_norm, symbols.radius)
