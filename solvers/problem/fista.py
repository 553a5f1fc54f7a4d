"""Accelerated proximal gradient descent (FISTA). Each caller brings its own step, and its own rule for stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from solvers.problem.arrays import Array


def fista(start: Array, descend: Callable[[Array], Array]) -> Iterator[Array]:
    """The iterates, without end. `descend` takes one proximal gradient step, and returns a new array.

    The momentum restarts whenever a step turns against it, which gives a linear rate where there is one to be had.
    """
    point = ahead = start
    momentum = 1.0
    while True:
        following = descend(ahead)
        change = following - point
        if np.vdot(ahead - following, change) > 0:
            momentum = 1.0
        previous, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
        change *= (previous - 1) / momentum
        point, ahead = following, np.add(change, following, out=change)
        yield point


@dataclass(eq=False)
class Backtracking:
    """A proximal gradient step of length 1/`curvature`, which grows to what the moves see.

    Sparse or low-rank moves see far less than the largest eigenvalue of the Hessian, so the step is far longer.
    """

    gradient: Callable[[Array], Array]
    form: Callable[[Array], float]
    """vᵀHv, for a matrix H that is at least the Hessian everywhere."""
    prox: Callable[[Array, float], Array]
    """Of a point and a step."""
    least: float = 0.0
    """A floor on the curvature."""
    curvature: float = field(default=0.0, init=False)
    """It starts as that along the first gradient."""

    def __call__(self, point: Array) -> Array:
        gradient = self.gradient(point)
        curvature = max(self.curvature or self._along(gradient), self.least) or 1.0
        while True:
            following = self.prox(point - gradient / curvature, 1 / curvature)
            if not (seen := self._along(following - point)) > curvature:
                self.curvature = curvature
                return following
            curvature = max(seen, 1.5 * curvature)

    def _along(self, move: Array) -> float:
        length = float(np.vdot(move, move))
        return self.form(move) / length if length else 0.0
