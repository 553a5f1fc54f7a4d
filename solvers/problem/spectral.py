"""The projection on the nuclear ball for a run, whose matrices are close to each other and to the last ones."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solvers.problem.arrays import Array, Indices
from solvers.problem.instance import Problem
from solvers.problem.regularizers import Ball
from solvers.problem.subspace import LEAST_ENTRIES, TOLERANCE, Warm

_BOX_TOLERANCE = 1e-13
"""A result on the box is exact once V and the box are moved by this share of ‖V‖_F. That bounds no distance."""

_PATIENCE = 60
"""The steps within which the misfit must halve."""

_LONGEST = 1e4


class _Multiplier(NamedTuple):
    """The box's Λ where it is not zero, and the length of the last step."""

    places: Indices
    values: Array
    length: float


def projection_error(problem: Problem, step: float) -> float:
    """How far a row of one DGD iteration may be from the exact one: the tolerance, times a bound on what is projected.

    It is 0 where the projection is exact up to rounding. Nothing is proved where a box binds, so nothing is allowed.
    """
    if problem.penalty or problem.norm_name != "nuclear" or problem.dim < LEAST_ENTRIES:
        return 0.0
    # Negative weights can lengthen a row, by at most this factor in each mixing step.
    gain = 1.0 if problem.network.nonnegative else 1 + problem.network.omega
    size = gain * max(problem.ball.radius, float(np.linalg.norm(problem.theta0, axis=1).max()))
    gradient = 0.0
    for X, y in problem.shards:
        # ‖X‖₂ is at most ‖X‖_F. With one entry in each row, it is the largest norm of a column.
        norm = math.sqrt((X * X).sum(axis=0).max()) if problem.sparse else float(np.linalg.norm(X))
        gradient = max(gradient, problem.weight * norm * (norm * size + float(np.linalg.norm(y))))
    return TOLERANCE * gain * (size + step * gradient)


class Projection:
    """`ball.project_rows` for a built-in nuclear ball, with or without a box. Each call starts from the last one."""

    def __init__(self, ball: Ball) -> None:
        self._ball, self._box = ball, getattr(ball, "box", math.inf)
        self._stacks: dict[tuple[int, ...], Warm] = defaultdict(lambda: Warm(ball.radius))
        self._boxed: dict[int, tuple[Warm, _Multiplier]] = {}

    def __call__(self, stack: Array) -> Array:
        if len(stack) > 1 and stack.shape[1] >= LEAST_ENTRIES and all(_same(row, stack[0]) for row in stack[1:]):
            return np.repeat(self(stack[:1]), len(stack), axis=0)
        matrices = stack.reshape(len(stack), *self._ball.sides(stack.shape[1]))
        out = np.empty(matrices.shape)
        self._stacks[stack.shape](matrices, out)
        if self._box < math.inf:
            # The nearest point of the ball is the nearest of ball and box only if it lies in the box.
            binding = np.maximum(out.max(axis=(1, 2)), -out.min(axis=(1, 2))) > self._box
            self._boxed = {row: state for row, state in self._boxed.items() if row < len(out) and binding[row]}
            for row in np.flatnonzero(binding).tolist():
                out[row] = self._onto_both(row, matrices[row])
        return out.reshape(stack.shape)

    def _onto_both(self, row: int, matrix: Array) -> Array:
        warm, start = self._boxed.pop(row, None) or (Warm(self._ball.radius), None)
        radius = self._ball.radius
        found = _intersect(matrix, radius, self._box, lambda point, out: warm(point[None], out[None]), start)
        if found is None:
            return self._ball.project_rows(matrix.reshape(1, -1)).reshape(matrix.shape)
        self._boxed[row] = warm, found[1]
        return found[0]


def _same(point: Array, other: Array) -> bool:
    """Whether two points differ by rounding, as on a perfect network. Their projections then differ by no more."""
    parts = slice(None, None, len(point) // 61 + 1), slice(None)
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = ((np.linalg.norm(point[part] - other[part]), np.linalg.norm(point[part])) for part in parts)
        return all(apart <= 1e-14 * size and size < 1e100 for apart, size in sizes) and np.abs(other).max() > 1e-100


def _intersect(
    point: Array, radius: float, box: float, onto_ball: Callable[[Array, Array], None], start: _Multiplier | None
) -> tuple[Array, _Multiplier] | None:
    """The projection and its multiplier, or None if the steps stall. `onto_ball` writes into its second argument.

    For a multiplier Λ, let P be the projection of V − Λ on the ball. P is the answer if it lies in the box, and on
    the box's face wherever Λ is not zero. Λ is sparse, and P answers to it only weakly. So Dykstra's steps, which have
    length 1, are far too short, and these take their length from the last two, by Barzilai and Borwein's rule.
    """
    tolerance = _BOX_TOLERANCE * np.linalg.norm(point)
    multiplier, in_ball, length = np.zeros(point.shape), np.empty(point.shape), 1.0
    if start:
        multiplier.flat[start.places], length = start.values, start.length
    places, move, earlier = np.empty(0, np.intp), np.empty(0), np.empty(0)
    best, waited = np.inf, 0
    while waited < _PATIENCE:
        onto_ball(point - multiplier, in_ball)
        answer = earlier - in_ball.take(places)
        if (along := move @ answer) > 0:
            length = min(max(float(along / (answer @ answer)), 1.0), _LONGEST)
        elif len(move):
            length = min(2 * length, _LONGEST)
        places = np.flatnonzero((multiplier != 0) | (np.abs(in_ball) > box))
        values, earlier = multiplier.take(places), in_ball.take(places)
        in_box = np.clip(values + earlier, -box, box)
        misfit = float(np.linalg.norm(earlier - in_box))
        if misfit <= tolerance:
            # Clipping raises the nuclear norm by at most the sum of what it cuts off.
            cut = np.maximum(np.abs(earlier) - box, 0).sum()
            return np.clip(in_ball, -box, box) * (radius / (radius + cut)), _Multiplier(places, values, length)
        best, waited = (misfit, 0) if misfit < best / 2 else (best, waited + 1)
        ahead = values / length + earlier
        following = length * (ahead - np.clip(ahead, -box, box))
        multiplier.flat[places], move = following, following - values
    return None
