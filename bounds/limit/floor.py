"""The error of a fixed point, and its statistical and network parts."""

from dataclasses import dataclass

import numpy as np

from bounds.limit.budget import Budget
from bounds.limit.fixed_point import FixedPoint, fixed_point
from bounds.limit.quadratic import Quadratic
from solvers.methods import Method
from solvers.problem import Problem
from solvers.problem.arrays import squared_rows


@dataclass(frozen=True)
class Floor:
    """Squared distances. `stat` and `net` need not add up to `floor`."""

    floor: float
    """Of the agents from θ*, on average."""
    stat: float
    """Of the centralized solution θ̂ from θ*."""
    net: float
    """Of the agents from θ̂, on average."""
    worst_agent: float
    """Of the farthest agent from θ̂."""


def exact_floor(problem: Problem, method: Method, *, step: float, seconds: float) -> tuple[FixedPoint, Floor]:
    """One fixed point of a method whose M is symmetric, and its figures, within `seconds` of planned work."""
    assert method.scheme
    budget, pooled = Budget(seconds), problem.theta_star
    if not problem.reference:
        pooled = fixed_point(Quadratic.pooled(problem), problem.ball, pooled, budget).theta[0]
    point = fixed_point(Quadratic.of(problem, method.scheme, step), problem.ball, pooled, budget)
    apart = np.sum((point.theta - pooled) ** 2, axis=1)
    floor, stat = (squared_rows(stack - problem.theta_star) for stack in (point.theta, pooled[None]))
    return point, Floor(floor, stat, float(apart.mean()), float(apart.max()))
