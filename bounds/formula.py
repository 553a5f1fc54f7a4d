"""Formulas as SymPy expressions, and the numbers and thresholds that come from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
import sympy
from sympy.printing.numpy import SciPyPrinter

from bounds import symbols
from solvers.problem import InputError

PREMISE_TOLERANCE = 1e-12
"""Relative rounding forgiven when the two sides of a premise are compared."""

_GRID = 512


def as_formula(given: Any) -> sympy.Expr:
    """A number or a SymPy expression. Text is not parsed, since SymPy would run it as code."""
    try:
        return sympy.sympify(given, strict=True)
    except sympy.SympifyError as error:
        raise InputError(
            f"{given!r} is no formula: build one from bounds.symbols, such as r0 / t, with no quotes"
        ) from error


@cache
def _compiled(expression: sympy.Expr) -> tuple[tuple[str, ...], Callable[..., Any]]:
    arguments = sorted(as_formula(expression).free_symbols, key=str)
    used = {str(symbol): sympy.Symbol(f"x{place}") for place, symbol in enumerate(arguments)}
    printer = SciPyPrinter({"strict": True})
    try:
        code = printer.doprint(sympy.sympify(expression).xreplace({each: used[str(each)] for each in arguments}))
    except NotImplementedError as error:
        raise InputError(f"NumPy cannot evaluate {expression}: {str(error).splitlines()[0]}") from error
    # lambdify would import all of NumPy and SciPy, which takes longer than a small check.
    modules = {name.split(".")[0]: __import__(name) for name in printer.module_imports}
    return tuple(used), eval(f"lambda {', '.join(map(str, used.values()))}: {code}", modules)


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


@dataclass(frozen=True)
class Condition:
    """A premise: left ≤ right, unless `relation` says otherwise.

    Parameters
    ----------
    name, statement
        Its key, and the inequality as reports print it.
    left, right
        SymPy expressions in `bounds.symbols` and in the theorem's own symbols.
    relation
        "<=", "<" or "=".
    meaning
        What it asks in plain words, for reports.

    Examples
    --------
    >>> from bounds.symbols import L, alpha
    >>> bool(Condition("step", "α ≤ 1/L", alpha, 1 / L).holds({"step": 0.5, "L": 4}))
    False
    """

    name: str
    statement: str
    left: sympy.Expr
    right: sympy.Expr
    relation: Literal["<=", "<", "="] = "<="
    meaning: str = field(default="", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        if self.relation not in ("<=", "<", "="):
            raise InputError(f"the relation of {self.name} must be '<=', '<' or '=', not {self.relation!r}")

    @property
    def constants(self) -> set[str]:
        """The names of the constants in it."""
        return names(self.left, self.right)

    def holds(self, values: Mapping[str, Any], tolerance: float = PREMISE_TOLERANCE) -> Any:
        """Whether it holds at numbers, or at each entry of arrays. NaN fails.

        Rounding must not decide a strict inequality, so that one always needs a margin.
        """
        left, right = evaluate(self.left, values), evaluate(self.right, values)
        if self.relation == "<":
            return left < right * (1 - PREMISE_TOLERANCE * np.sign(right))
        below = left <= right * (1 + tolerance * np.sign(right))
        return below & (right <= left * (1 + tolerance * np.sign(left))) if self.relation == "=" else below


def largest(name: str, conditions: Sequence[Condition], values: Mapping[str, Any]) -> float:
    """Where the first range of `name` that meets the conditions ends: infinity if none ends it, NaN if there is none.

    A condition that only gets easier as `name` grows, such as 0 < α, sets no limit.
    """

    def meets(condition: Condition, bits: Any) -> Any:
        return np.broadcast_to(condition.holds({**values, name: bits.view(np.float64)}, tolerance=0), bits.shape)

    # Positive floats are ordered like their bit patterns, so this ends on the last admissible float.
    grid = np.linspace(0, np.float64(1e150).view(np.int64), _GRID).astype(np.int64)
    found = [(condition, meets(condition, grid)) for condition in conditions]
    limiting = [(each, met) for each, met in found if not (met.any() and met[met.argmax() :].all())]
    if not limiting:
        return math.inf
    met = np.all([met for _, met in limiting], axis=0)
    if not met.any():
        return math.nan
    while (end := int(met.argmax() + met[met.argmax() :].argmin())) > met.argmax():
        low, high = int(grid[end - 1]), int(grid[end])
        if high - low == 1:
            return float(np.int64(low).view(np.float64))
        grid = np.append(np.arange(low, high, -((low - high) // _GRID), dtype=np.int64), high)
        met = np.all([meets(condition, grid) for condition, _ in limiting], axis=0)
    return math.inf


ON_BOUNDARY = Condition(
    "radius",
    "R(θ*) = radius",
    symbols.reference_norm,
    symbols.radius,
    "=",
    meaning="the target lies on the constraint's boundary",
)
FEASIBLE_START = Condition(
    "start", "R(θᵢ⁰) ≤ radius", symbols.start_norm, symbols.radius, meaning="every agent starts inside the constraint"
)
GRADIENT_STEP = Condition(
    "step",
    "α ≤ 1/(L + γ_g2 σ₁)",
    symbols.alpha,
    1 / (symbols.L + symbols.gamma_g2 * symbols.sigma1),
    meaning="the step is short enough",
)
