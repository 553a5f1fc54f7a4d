"""What every bound speaks in: constants with their basis, judged premises, and a prediction."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from bounds.formula import Condition, evaluate
from bounds.measures import Measure
from solvers.methods import Method
from solvers.needs import CONSTRAINED, QUADRATIC, unmet
from solvers.problem import Array, InputError, Problem

Basis = Literal["exact", "certified", "estimated", "assumed"]


@dataclass(frozen=True)
class Constant:
    """A number that a theorem reads, with the grounds for it.

    Parameters
    ----------
    value
        The number.
    basis
        "exact" or "certified" if it is proved, "estimated" if it was sampled or searched for, or else "assumed".
    lower, upper
        The ends of its bracket, if it has one. They may be infinite.
    """

    value: float
    basis: Basis
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def between(cls, lower: float, upper: float) -> "Constant":
        """A constant known to lie in a bracket: its certified upper end if it has one, or else its witness."""
        if math.isinf(upper):
            return cls(lower, "estimated", lower, upper)
        return cls(upper, "exact" if lower == upper else "certified", lower, upper)

    @property
    def low(self) -> float:
        """The end most favourable to a bound."""
        return self.value if self.lower is None else self.lower

    @property
    def high(self) -> float:
        """The end least favourable to a bound."""
        return self.value if self.upper is None else self.upper

    @property
    def proved(self) -> bool:
        """Whether `high` is a proved upper bound."""
        return self.basis != "assumed" and (self.basis != "estimated" or self.upper is not None)


Constants = Mapping[str, Constant]


def exact(**values: float) -> dict[str, Constant]:
    """Constants computed from the data to working precision."""
    return {name: Constant(float(value), "exact") for name, value in values.items()}


Status = Literal["certified", "undecided", "refuted"]
STATUSES: tuple[Status, ...] = ("certified", "undecided", "refuted")


@dataclass(frozen=True)
class Premise:
    """One condition with both its sides.

    Parameters
    ----------
    name, statement
        Its key, and the inequality as reports print it.
    status
        "certified" if it is proved, "refuted" if it is proved false, or else "undecided".
    left, right
        The values of its sides.
    """

    name: str
    statement: str
    status: Status
    left: float
    right: float


def below_one(name: str, statement: str, upper: float, lower: float = math.nan, rounding: float = 0.0) -> Premise:
    """That a number with these bounds is below 1. To refute it, `lower` must clear 1 by its `rounding`."""
    status: Status = "certified" if upper < 1 else "refuted" if lower >= 1 + rounding else "undecided"
    return Premise(name, statement, status, lower if status == "refuted" else upper, 1.0)


@dataclass(frozen=True)
class Prediction:
    """The bound r_t² ≤ prefactor · rateᵗ r₀² + floor, or another `curve`. It is a promise only if `applies`.

    Parameters
    ----------
    name, title
        Its key among a result's `bounds`, and what reports call it.
    premises
        All must be certified for it to apply.
    rate, floor, prefactor
        The numbers of the bound.
    terms
        Named parts that reports show.
    remarks
        Premises on which no verdict depends.
    advice
        Why it does not apply, and what would mend that.
    horizon
        The last iteration that it covers, where the network's later steps were not measured.
    untried
        Whether it might apply, but was not tried within its budget. Its `advice` then names the option that tries it.
    curve
        Its envelope from the start's value and the iterations, if that has another shape. The rate may then be NaN.
    measure
        What it bounds, if not r_t².

    Examples
    --------
    >>> Prediction("half", "Halving", (), rate=0.5, floor=1).envelope(8, 2).tolist()
    [9.0, 5.0, 3.0]
    """

    name: str
    title: str
    premises: tuple[Premise, ...]
    rate: float
    floor: float
    terms: Mapping[str, float] = field(default_factory=dict)
    remarks: tuple[Premise, ...] = ()
    prefactor: float = field(default=1.0, kw_only=True)
    advice: tuple[str, ...] = field(default=(), kw_only=True)
    horizon: int | None = field(default=None, kw_only=True)
    untried: bool = field(default=False, kw_only=True)
    curve: Callable[[float, Array], Array] | None = field(default=None, kw_only=True, compare=False, repr=False)
    measure: Measure | None = field(default=None, kw_only=True)

    @property
    def has_envelope(self) -> bool:
        """Whether it says anything: its rate is below 1, or it has a curve and no rate."""
        return self.rate < 1 or (self.curve is not None and math.isnan(self.rate))

    @property
    def status(self) -> Status:
        """That of the weakest premise."""
        return max((premise.status for premise in self.premises), key=STATUSES.index, default="certified")

    @property
    def applies(self) -> bool:
        """Whether every premise is certified and the rate, if it has one, is below 1."""
        return self.status == "certified" and self.has_envelope

    @property
    def proved_floor(self) -> float:
        """The floor as a claim for all time, or NaN: up to a `horizon` it is only a term of the envelope."""
        return self.floor if self.horizon is None else math.nan

    def envelope(self, start: float, iterations: int) -> Array:
        """The bound on r_t² for t = 0, …, iterations, given r₀² = `start`."""
        if self.horizon is not None and iterations > self.horizon:
            raise InputError(f"{self.name} was made for {self.horizon} iterations on this network, not {iterations}")
        return self.at(start, np.arange(iterations + 1.0))

    def at(self, start: float, iterations: Array) -> Array:
        """Its `curve`, or else its rate and floor, at any iterations."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.curve:
                return self.curve(start, iterations)
            return self.prefactor * start * self.rate**iterations + self.floor

    def evidence(self) -> Mapping[str, Any]:
        """What a result stores besides, for a second check."""
        return {}


def lows(constants: Constants) -> dict[str, float]:
    """Each constant at the end of its bracket that favours the bound."""
    return {name: constant.low for name, constant in constants.items()}


def highs(constants: Constants) -> dict[str, float]:
    """Each constant at the safe end of its bracket."""
    return {name: constant.high for name, constant in constants.items()}


def judge(condition: Condition, constants: Constants) -> Premise:
    """Certified if it holds at the safe ends, refuted if it fails even at the favourable ones."""
    values = highs(constants)
    status: Status = "certified"
    if not (condition.holds(values) and all(constants[name].proved for name in condition.constants)):
        values = lows(constants)
        status = "undecided" if condition.holds(values) else "refuted"
    left, right = (float(evaluate(side, values)) for side in (condition.left, condition.right))
    return Premise(condition.name, condition.statement, status, left, right)


@runtime_checkable
class Bound(Protocol):
    """A claim on how the error of a method falls. It is made from the problem alone, and never sees the run.

    It may list its `needs`, from `solvers.needs`. Without that list it is taken to need least squares and a ball.
    """

    @property
    def name(self) -> str:
        """Its key among a result's `bounds`."""

    @property
    def title(self) -> str:
        """What reports call it."""

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """Why it does not cover this method, norm or network, in a sentence. None if it does."""

    def predict(self, problem: Problem, method: Method, step: float) -> Prediction:
        """Its premises and its envelope, in a case that it does not refuse."""


def objection(bound: Bound, problem: Problem, method: Method) -> str | None:
    """Why a bound does not cover a case, from its `needs` or in its own words. None if it does."""
    needs = getattr(bound, "needs", (QUADRATIC, CONSTRAINED))
    return unmet(bound.title.partition(" (")[0], needs, problem, method) or bound.refuses(problem, method)


def lasting(problem: Problem, steps: int) -> Problem:
    """The problem, told how many mixing steps its run takes. That is all that a bound may know of the run."""
    return problem if problem.network.fixed else replace(problem, network=problem.network.lasting(steps))
