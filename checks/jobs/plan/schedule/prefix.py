"""The simulated start of a run, with a bound on how far rounding has carried it from the exact one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from bounds.limit.quadratic import Quadratic
from solvers import Problem
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array

_SPARE = 2
"""The bound on the rounding is taken this many times, so that a second check with another loop has room."""


@dataclass(frozen=True, eq=False)
class Moment:
    """The computed Θᵗ, within `drift` of the exact one. `ahead` is MΘᵗ + b and `following` is Θᵗ⁺¹.

    `rounding` bounds the error of either, in this iteration and in each earlier one.
    """

    time: int
    theta: Array
    drift: float
    ahead: Array
    following: Array
    rounding: float


def moments(problem: Problem, form: Scheme, step: float, carried: Callable[[Moment], float]) -> Iterator[Moment]:
    """Those of t = 0, 1, …, where `carried` gives the drift of the iterate that follows a moment."""
    before, beside, after = form.factors(problem.network)
    sizes = Quadratic(beside, before, problem.shards, step * problem.weight)
    projection = 2 * (problem.dim + 4) * math.sqrt(problem.dim) * EPSILON
    theta, drift, rounding, across = problem.theta0, 0.0, 0.0, math.sqrt(problem.agents) * problem.ball.radius
    for time in count():
        mixed = before @ theta
        ahead = after @ (beside @ mixed - step * problem.gradients(mixed))
        own = sizes.rounding(theta) + projection * (float(np.linalg.norm(ahead)) + across)
        rounding = max(rounding, _SPARE * own)
        yield (moment := Moment(time, theta, drift, ahead, problem.ball.project_rows(ahead), rounding))
        theta, drift = moment.following, carried(moment)
