"""What a theorem may bound, besides the distance from θ*."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np

from solvers.needs import Need
from solvers.problem import Array, InputError, Problem
from solvers.problem.arrays import squared_rows
from solvers.problem.reference import Reference, centralized

_SOLVED = 1e-9
"""The share of ‖θ̂‖ to which the solver finds it."""

_solutions: WeakKeyDictionary[Problem, Reference] = WeakKeyDictionary()


@dataclass(frozen=True)
class Measure:
    """A number that an (m, d) stack of iterates has on a problem."""

    name: str
    words: str
    function: Callable[[Problem, Array], float]
    doubt: Callable[[Problem, float], float] = lambda *_: 0.0
    """How far above the truth a value can be, because θ̂ is itself computed."""
    needs: tuple[Need, ...] = ()

    def __call__(self, problem: Problem, theta: Array) -> float:
        value = self.function(problem, theta.copy())
        if not isinstance(value, Real) or math.isnan(value):
            raise InputError(f"a theorem's measure must give one real number, not {value!r:.60}")
        return float(value)

    def exceeds(self, problem: Problem, theta: Array, value: float, bound: float, rounding: float) -> bool:
        """Whether its `value` at θ is above a bound by more than θ̂'s error and `rounding` in θ's entries explain."""
        if value <= bound:
            return False
        excess = value - self.doubt(problem, value) - bound
        if not math.isfinite(excess):
            return True
        shifts = rounding * np.random.default_rng(0).standard_normal((4, *theta.shape))
        near, far = (sum(abs(self(problem, theta + size * shift) - value) for shift in shifts) for size in (1, 1e3))
        # A count of non-zeros jumps at any shift, however small. Only a change that grows with the shift is rounding.
        return excess > 1e-9 * abs(bound) + (near if 10 * near < far else 0.0)


def solution(problem: Problem) -> Reference:
    """θ̂, which is found once."""
    if problem not in _solutions:
        _solutions[problem] = problem.reference or centralized(problem.X, problem.y, problem.ball)
    return _solutions[problem]


def _gap(problem: Problem, theta: Array) -> float:
    """Expanded around θ̂, since a difference of two losses would lose it beside an offset in y."""
    best = solution(problem).theta
    move = problem.X @ (theta.mean(axis=0) - best)
    return float(move @ (problem.X @ best - problem.y + move / 2)) / problem.rows


def _distance_doubt(problem: Problem, value: float) -> float:
    error = _SOLVED * float(np.linalg.norm(solution(problem).theta))
    return error * (2 * math.sqrt(value) + error)


_SOLUTION = Need(
    "the centralized solution",
    lambda problem, _: solution(problem).solved,
    lambda *_: "its solver stopped at its limit of work",
)

MEASURES = {
    each.name: each
    for each in (
        Measure(
            "solution",
            "the agents' mean squared distance from the centralized solution",
            lambda problem, theta: squared_rows(theta - solution(problem).theta),
            _distance_doubt,
            (_SOLUTION,),
        ),
        Measure(
            "consensus",
            "the agents' mean squared distance from their mean",
            lambda _, theta: squared_rows(theta - theta.mean(axis=0)),
        ),
        # θ̂ is feasible, so the computed gap is never above the true one.
        Measure("gap", "the loss at the agents' mean, less its least value", _gap, needs=(_SOLUTION,)),
    )
}


def as_measure(given: str | Callable[[Problem, Array], float]) -> Measure | None:
    """What a theorem's `measure` stands for. None is "truth", which every run records."""
    if callable(given):
        words = (given.__doc__ or "").strip().partition("\n")[0] if inspect.isfunction(given) else ""
        return Measure("own", words.rstrip(".") or "the theorem's own measure", given)
    if not (isinstance(given, str) and given in ("truth", *MEASURES)):
        raise InputError(f"unknown measure {given!r}: use truth, {', '.join(MEASURES)} or a function (problem, theta)")
    return MEASURES.get(given)
