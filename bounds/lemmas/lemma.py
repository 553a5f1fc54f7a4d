"""An inequality with its premises, its two sides on an instance, and a proof as a weighted sum of inequalities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
import sympy

from bounds.formula import Condition, evaluate, names
from bounds.lemmas import quantities as q
from bounds.lemmas.instance import JITTER, Instance
from bounds.measures import Measure, as_measure
from bounds.prediction import Constants
from bounds.statement import Statement
from solvers.methods import Method
from solvers.needs import NONNEGATIVE_W, Need
from solvers.problem import Array, InputError, Problem

Side: TypeAlias = sympy.Expr | float | Callable[[Instance], Any]

_TOLERANCE = 1e-9
"""The share of the two sides that is forgiven, beside what a disturbance of the instance can move."""

_CANCELLATION = 1e-13
"""The share of a side's terms that is forgiven. Terms that cancel leave rounding which no disturbance moves."""


@cache
def _magnitude(side: sympy.Expr) -> sympy.Expr:
    """The side with every term counted as positive."""
    return side.func(*map(_magnitude, side.args)) if side.is_Add or side.is_Mul else sympy.Abs(side, evaluate=False)


def _terms(side: sympy.Expr, instance: Instance) -> Any:
    """The size of a side's terms. One that cancels within, as an inner product can, shows its size when disturbed."""
    size = evaluate(_magnitude(side), instance)
    for term in side.args if side.is_Add else ():
        own, *others = (evaluate(term, each) for each in (instance, *instance.disturbed))
        size = size + sum(np.abs(other - own) for other in others) / JITTER
    return size


def _is_function(side: Side) -> TypeGuard[Callable[[Instance], Any]]:
    return callable(side) and not isinstance(side, sympy.Basic)


@dataclass(frozen=True)
class Comparison:
    """The two sides at the pair of points, and the agent, where they come nearest to failing."""

    left: float
    right: float
    margin: float
    """(left − right)/(|left| + |right|), less rounding: from −1 to 1, and above 0 for a violation."""
    iteration: int
    """That of the pair's second point."""
    undefined: str | None = None
    """Which side is first NaN, and where. The other fields are of the places where both are numbers, if any."""

    @property
    def defined(self) -> bool:
        """Whether both sides were numbers everywhere."""
        return self.undefined is None

    @property
    def holds(self) -> bool:
        """Whether left ≤ right throughout, up to rounding."""
        return self.defined and self.margin <= 0

    @property
    def ratio(self) -> float:
        """left/right. It is NaN where the sides are no more than rounding, or the right one is not above 0."""
        telling = self.right > 0 and (self.margin > -1 or self.left <= 0)
        return self.left / self.right if telling else np.nan


@dataclass(frozen=True)
class Lemma:
    """Under `premises` and Assumptions 3 and 4, left ≤ right.

    Parameters
    ----------
    name, title
        Its key, and what reports call it.
    left, right
        Each a SymPy expression in `bounds.symbols` and `bounds.lemmas.quantities`, or a function of an `Instance`.
    premises
        Its `Condition`s.
    method
        With one, consecutive points must be its iterates; without, they are any.
    relation
        "<=" or "=".
    measure
        Gives its own symbols on a problem, if it has any.
    domain
        Where its sides have a meaning. Elsewhere it claims nothing.
    needs
        What it covers, as for a `Theorem`.
    derive
        Gives further symbols, such as free parameters, from the constants of a case.
    """

    name: str
    title: str
    left: Side
    right: Side
    premises: tuple[Condition, ...] = ()
    method: str | Method | None = None
    relation: Literal["<=", "="] = "<="
    measure: Callable[[Problem], Constants] | None = None
    domain: tuple[Condition, ...] = ()
    needs: tuple[Need, ...] = (NONNEGATIVE_W,)
    derive: Callable[[Instance], Mapping[str, float]] | None = None

    @classmethod
    def of(cls, theorem: Statement) -> "Lemma":
        """A theorem's conclusion at every iteration."""
        if taken := names(q.t, q.start_error, q.error_next) & set(map(str, theorem.symbols)):
            raise InputError(f"{theorem.name} needs another name for its symbol {min(taken)!r}, which is taken")
        envelope = theorem.prefactor * theorem.rate**q.t * q.start_error + theorem.floor
        if theorem.envelope is not None:
            run = {"t": q.t, "r0": q.start_error}
            envelope = theorem.envelope.xreplace(
                {each: run.get(str(each), each) for each in theorem.envelope.free_symbols}
            )
        measure = as_measure(theorem.measure)
        left, right = _measured_sides(measure, envelope) if measure else (q.error_next, envelope)
        own = theorem.own_constants if theorem.symbols or measure else None
        domain = (Condition("rate-sign", "0 ≤ rate", sympy.S.Zero, theorem.rate),) if theorem.linear else ()
        parts = (theorem.name, theorem.title, left, right, theorem.premises, theorem.method)
        return cls(*parts, measure=own, domain=domain, needs=theorem.needs)

    def __post_init__(self) -> None:
        if self.relation not in ("<=", "="):
            raise InputError(f"the relation of {self.name} must be '<=' or '=', not {self.relation!r}")

    @property
    def slack(self) -> sympy.Expr:
        """right − left, of a lemma written in SymPy."""
        return sympy.Add(self.right, sympy.Mul(-1, self.left))

    @property
    def symbols(self) -> set[str] | None:
        """The names in its two sides, or None if one is a function."""
        return None if _is_function(self.left) or _is_function(self.right) else names(self.left, self.right)

    def unmet(self, instance: Instance) -> list[Condition]:
        """The premises that fail."""
        return [premise for premise in (*self.premises, *self.domain) if not np.all(premise.holds(instance))]

    def sides(self, instance: Instance) -> tuple[Array, Array]:
        """left and right, with one value for each pair of points on the last axis."""
        left, right = (
            np.asarray(side(instance) if _is_function(side) else evaluate(side, instance), dtype=np.float64)
            for side in (self.left, self.right)
        )
        zeros = np.zeros(np.broadcast_shapes(left.shape, right.shape, (len(instance.points) - 1,)))
        return left + zeros, right + zeros

    def compare(self, instance: Instance, *, rounding: bool = True) -> Comparison:
        """The worst case on the instance, whether or not the premises hold. `rounding=False` allows for none."""
        with np.errstate(all="ignore"):
            left, right = self.sides(instance)
            size = np.abs(left) + np.abs(right)
            moved = _TOLERANCE * size
            for other in map(self.sides, instance.disturbed if rounding else ()):
                moved = moved + np.abs(other[0] - left) + np.abs(other[1] - right)
            for side in (self.left, self.right) if rounding else ():
                if isinstance(side, sympy.Expr):
                    moved = moved + _CANCELLATION * _terms(side, instance)
            excess = np.abs(left - right) if self.relation == "=" else left - right
            margin = np.where(np.isinf(excess), np.sign(excess), (excess - moved) / (size + moved))
            # Sides that a disturbance can move as far as their own size say nothing.
            margin = np.where(np.isnan(margin) | (np.isfinite(size) & (moved > size)), -1.0, margin)
        at = np.unravel_index(np.where(np.isnan(size), -2.0, margin).argmax(), margin.shape)
        iteration = instance.elapsed + int(at[-1]) + 1
        undefined = _first_nan(left, right, instance.elapsed) if np.isnan(size).any() else None
        return Comparison(float(left[at]), float(right[at]), float(margin[at]), iteration, undefined)


def _measured_sides(measure: Measure, envelope: sympy.Expr) -> tuple[Side, Side]:
    """The measure at each next point, and the envelope from its value at the start.

    A measure allows for its own rounding, since a disturbance can make one jump. A value within that is the bound's.
    """

    def points(instance: Instance) -> Array:
        return instance.points if instance.undisturbed is None else instance.undisturbed

    def right(instance: Instance) -> Array:
        assert instance.problem
        start = measure(instance.problem, points(instance)[0] if instance.start is None else instance.start)
        return np.zeros(len(instance.points) - 1) + evaluate(envelope, instance.knowing({"start_error": start}))

    def left(instance: Instance) -> list[float]:
        problem, found = instance.problem, []
        assert problem
        for theta, bound in zip(points(instance)[1:], right(instance), strict=True):
            value, rounding = measure(problem, theta), JITTER * max(np.abs(theta).max(), problem.ball.radius)
            found.append(value if measure.exceeds(problem, theta, value, bound, rounding) else min(value, bound))
        return found

    return left, right


proof_step = partial(Lemma, needs=())
"""A lemma of the built-in proofs. None of them asks that WΘ be feasible, so W may have negative entries."""


def _first_nan(left: Array, right: Array, elapsed: int) -> str:
    on_left, on_right = (np.asarray(np.isnan(side).reshape(-1, side.shape[-1]).any(axis=0)) for side in (left, right))
    at = int((on_left | on_right).argmax())
    which = "both sides are" if on_left[at] and on_right[at] else f"its {'left' if on_left[at] else 'right'} side is"
    return f"{which} NaN at iteration {elapsed + at + 1}"


@dataclass(frozen=True)
class Proof:
    """How a theorem's floor comes about.

    The `steps`, each times its weight, add up to `recursion` exactly: r'² ≤ rate·r² + a constant.
    Each of `floors` then raises that recursion's limit, up to the floor of the paper's statement.
    """

    steps: tuple[tuple[Lemma, sympy.Expr], ...]
    recursion: Lemma
    rate: sympy.Expr
    floors: tuple[Lemma, ...]
    asides: tuple[Lemma, ...]
    """Lemmas about the same method that the sum does not need."""

    @property
    def lemmas(self) -> tuple[Lemma, ...]:
        """All of them, in the order of the proof."""
        return (*(lemma for lemma, _ in self.steps), self.recursion, *self.floors, *self.asides)


def premises(theorem: Statement, *wanted: str) -> tuple[Condition, ...]:
    """Some of a theorem's premises, by name."""
    by_name = {premise.name: premise for premise in theorem.premises}
    return tuple(by_name[name] for name in wanted)
