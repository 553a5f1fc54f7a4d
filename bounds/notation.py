"""Formulas as LaTeX and as plain text, in the paper's notation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from bounds import symbols
from bounds.formula import Condition, as_formula
from bounds.symbols import NOTATION

Notation = tuple[tuple[str, str], ...]
"""The names of further symbols, each with its text."""

_RELATIONS = {"<=": "≤", "<": "<", "=": "="}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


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
class Abbreviation:
    """`name` stands for `value`. It is found by value/factor, since a product may have cancelled `factor`."""

    name: str
    value: sympy.Expr
    factor: sympy.Expr = sympy.S.One


def written(expression: sympy.Expr, abbreviations: Sequence[Abbreviation] = (), notation: Notation = ()) -> str:
    """As in "(1 − α μ/4)/(1 − α ζ)". A space is a product, and a user's symbol stands as its name."""
    expression = as_formula(expression)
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
