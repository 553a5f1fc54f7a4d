"""Formulas as SymPy expressions, and the numbers, thresholds, LaTeX and plain text that come from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from bounds import symbols
from bounds.symbols import NOTATION
from solvers.problem import InputError

PREMISE_TOLERANCE = 1e-12
"""Relative rounding forgiven when the two sides of a premise are compared."""

_GRID = 512


@cache
def _compiled(expression: sympy.Expr) -> tuple[tuple[str, ...], Callable[..., Any]]:
    arguments = sorted(sympy.sympify(expression, strict=True).free_symbols, key=str)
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


class _Printer(LatexPrinter):
    def _as_ordered_terms(self, expr: sympy.Expr, order: None = None) -> list[sympy.Expr]:
        """1 − αζ, where SymPy would write −αζ + 1."""
        return sorted(expr.as_ordered_terms(), key=lambda term: (term.could_extract_minus_sign(), not term.is_number))


def latex(expression: sympy.Expr, notation: Mapping[str, str] | None = None) -> str:
    """The expression in the paper's notation, with `notation` for further symbols. Any other stands as its name."""
    known = {**symbols.LATEX, **(notation or {})}
    known |= {name: name for name in sorted({*map(str, expression.free_symbols)} - known.keys())}
    # SymPy orders factors by name, so each is renamed to its place in the table: α first.
    ranked = {name: sympy.Symbol(f"s{place:03}") for place, name in enumerate(known)}
    renamed = expression.xreplace({symbol: ranked[str(symbol)] for symbol in expression.free_symbols})
    return str(_Printer({"symbol_names": {ranked[name]: text for name, text in known.items()}}).doprint(renamed))


@dataclass(frozen=True)
class Condition:
    """left ≤ right, unless `relation` says otherwise. `meaning` says what it asks in plain words, for reports."""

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


Notation = tuple[tuple[str, str], ...]
"""The names of further symbols, each with its text."""

_RELATIONS = {"<=": "≤", "<": "<", "=": "="}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Abbreviation:
    """`name` stands for `value`. It is found by value/factor, since a product may have cancelled `factor`."""

    name: str
    value: sympy.Expr
    factor: sympy.Expr = sympy.S.One


def written(expression: sympy.Expr, abbreviations: Sequence[Abbreviation] = (), notation: Notation = ()) -> str:
    """As in "(1 − α μ/4)/(1 − α ζ)". A space is a product, and a user's symbol stands as its name."""
    expression = sympy.sympify(expression, strict=True)
    for each in abbreviations:
        core = each.value / each.factor
        if core.free_symbols <= expression.free_symbols:
            expression = expression.subs(core, sympy.Symbol(each.name, nonnegative=True) / each.factor)
    return str(_TextPrinter({**NOTATION, **dict(notation)}).doprint(expression))


def written_condition(condition: Condition, abbreviations: Sequence[Abbreviation] = (), notation: Notation = ()) -> str:
    """Both sides, with the sign between them."""
    left, right = (written(side, abbreviations, notation) for side in (condition.left, condition.right))
    return f"{left} {_RELATIONS[condition.relation]} {right}"


def _place(factor: sympy.Expr) -> tuple[bool, bool, int]:
    base = factor.as_base_exp()[0]
    return not base.is_number, base.is_Add, [*NOTATION, str(base)].index(str(base))


class _TextPrinter(StrPrinter):
    def __init__(self, notation: Mapping[str, str]) -> None:
        super().__init__()
        self._notation = notation

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self._notation.get(symbol.name, symbol.name)

    def _print_Max(self, largest: sympy.Expr) -> str:
        return f"max({', '.join(sorted(map(self._print, largest.args), key=len))})"

    def _print_Piecewise(self, cases: sympy.Expr) -> str:
        said = (f"{self._print(value)} if {self._print(test)}" for value, test in cases.args)
        return f"({', else '.join(said).removesuffix(' if True')})"

    def _print_Equality(self, equality: sympy.Eq) -> str:
        return f"{self._print(equality.lhs)} = {self._print(equality.rhs)}"

    def _print_Float(self, number: sympy.Float) -> str:
        return f"{float(number):.15g}"

    def _print_Add(self, total: sympy.Expr, order: None = None) -> str:
        signed = sorted(
            (
                f"− {self._grouped(-term)}" if term.could_extract_minus_sign() else f"+ {self._grouped(term)}"
                for term in total.args
            ),
            key=lambda term: (term[0], len(term), term),
        )
        return " ".join(signed).removeprefix("+ ")

    def _print_Mul(self, product: sympy.Expr) -> str:
        coefficient, rest = product.as_coeff_Mul(rational=True)
        above, below = [sympy.Integer(abs(coefficient.p))], [sympy.Integer(coefficient.q)]
        for factor in sorted(rest.as_ordered_factors(), key=_place):
            if factor.is_Pow and factor.exp.is_number and factor.exp.is_negative:
                below.append(factor.base**-factor.exp)
            else:
                above.append(factor)
        top, bottom = ([self._grouped(each) for each in side if each != 1] for side in (above, below))
        divisor = f"/({' '.join(bottom)})" if len(bottom) > 1 else "".join(f"/{each}" for each in bottom)
        return "−" * bool(coefficient < 0) + (" ".join(top) or "1") + divisor

    def _print_Pow(self, power: sympy.Expr, rational: bool = False) -> str:
        exponent, base = power.exp, self._print(power.base)
        if exponent.is_number and exponent.is_negative:
            return self._print_Mul(power)
        if not (power.base.is_Atom and base.replace("_", "").isalnum() and not base.endswith("²")):
            base = f"({base})"
        if exponent == sympy.S.Half:
            return f"√{base}"
        if exponent.is_Integer:
            return base + str(exponent).translate(_RAISED)
        return (
            f"{base}^{float(exponent)}"
            if exponent.is_Rational and exponent.q == 2
            else f"{base}^({self._print(exponent)})"
        )

    def _grouped(self, part: sympy.Expr) -> str:
        return str(self.parenthesize(part, PRECEDENCE["Add"]))
