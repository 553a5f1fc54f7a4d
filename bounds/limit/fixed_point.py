"""A minimizer of F and its error, by solvers that are not the method: FISTA, and Newton steps on ℓ1 faces."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bounds.limit.budget import OPERATIONS_PER_SECOND, Budget
from bounds.limit.quadratic import Quadratic
from solvers.methods import Method
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.arrays import squared_rows
from solvers.problem.fista import Backtracking, fista
from solvers.problem.regularizers import Ball

FACE_SIZE = 2500
"""The most entries, over all agents, of a face on which Newton steps are taken."""

_FEWEST_COLUMNS = 40
_MOST_ITERATIONS = 20_000
_PATIENCE = 500
_RIDGE = 1e-13


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """`theta` is the exact fixed point of the method once b is moved by at most `residual`. `normal` is c."""

    theta: Array
    normal: Array
    residual: float


def iteration_seconds(quadratic: Quadratic, ball: Ball) -> float:
    """The planned cost of one step of FISTA on all the columns."""
    agents, dim = len(quadratic.shards), quadratic.dim
    products = 20 * sum(X.size for X, _ in quadratic.shards) + 6 * agents * agents * dim
    return (
        1e-4 + (products + 100 * agents * dim * (1 if ball.entrywise else math.sqrt(dim) / 2)) / OPERATIONS_PER_SECOND
    )


def fixed_point(quadratic: Quadratic, ball: Ball, start: Array, budget: Budget) -> FixedPoint:
    """The best point that is found within the budget, from a start that is only a hint."""
    theta = ball.project_rows(np.array(np.broadcast_to(start, (len(quadratic.shards), quadratic.dim))))
    if ball.entrywise and quadratic.dense:
        return _settled(quadratic, ball, _by_columns(quadratic, ball, theta, budget))
    count = min(int(budget.seconds / 3 / iteration_seconds(quadratic, ball)), _MOST_ITERATIONS)
    return _settled(quadratic, ball, _fista(quadratic.shortened(), ball, theta, count, budget))


def _settled(quadratic: Quadratic, ball: Ball, rough: Array) -> FixedPoint:
    """The projection of Θ − ∇F, with a normal vector of the ball at it and what is left over."""
    gradient = quadratic.gradient(rough)
    theta = ball.project_rows(rough - gradient)
    normal = (rough - theta) - gradient
    if ball.entrywise:
        # These are exactly a normal vector at θ once θ is scaled on to the boundary, which is charged below.
        outside = ball.norm(rough - gradient) > ball.radius
        support = theta != 0
        level = np.maximum((normal * np.sign(theta)).sum(axis=1) / np.maximum(support.sum(axis=1), 1), 0)
        level = (level * (outside & support.any(axis=1)))[:, None]
        normal = np.where(support, level * np.sign(theta), np.clip(normal, -level, level))
        excess = np.array([math.fsum([*np.abs(row[row != 0]), -ball.radius]) for row in theta])
        moved = float(np.linalg.norm(np.where(level[:, 0] > 0, excess, np.maximum(excess, 0))))
    else:
        # An SVD is exact for a matrix this near. A second check starts from θ, and may go `rough` − θ astray again.
        moved = 8 * math.sqrt(quadratic.dim) * EPSILON * float(np.linalg.norm(rough - gradient))
        moved += float(np.linalg.norm(rough - theta)) / 2
    left = float(np.linalg.norm(quadratic.gradient(theta) + normal))
    return FixedPoint(
        theta, normal, (left + 4 * moved + quadratic.mixing_rounding(theta)) * (1 + 1e-9) + quadratic.rounding(theta)
    )


def _residual(quadratic: Quadratic, ball: Ball, theta: Array) -> float:
    return float(np.linalg.norm(ball.project_rows(theta - quadratic.gradient(theta)) - theta))


def _enough(quadratic: Quadratic, theta: Array) -> float:
    """A residual that adds little to the bound on the rounding."""
    return quadratic.rounding(theta) / 4


def _fista(quadratic: Quadratic, ball: Ball, theta: Array, count: int, budget: Budget) -> Array:
    steps = fista(
        theta, Backtracking(quadratic.gradient, quadratic.curvature, ball.prox, 1e-6 * min(quadratic.stiffness, 1))
    )
    mark, marked, cost = math.inf, 0, iteration_seconds(quadratic, ball)
    for iteration in range(count):
        if iteration % 10 == 0:
            if (residual := _residual(quadratic, ball, theta)) < mark / 2:
                mark, marked = residual, iteration
            if budget.spent or residual <= _enough(quadratic, theta) or iteration > 2 * marked + _PATIENCE:
                break
        theta, budget.used = next(steps), budget.used + cost
    return theta


def _by_columns(quadratic: Quadratic, ball: Ball, theta: Array, budget: Budget) -> Array:
    """Solve on a growing set of columns, so that wide data costs few passes over X."""
    chosen, solved = np.asarray(theta.any(axis=0)), False
    while not budget.spent:
        budget.used += iteration_seconds(quadratic, ball)
        slopes = np.abs(quadratic.gradient(theta))
        level = (slopes * (theta != 0)).max(axis=1) * (ball.norm(theta) >= ball.radius * (1 - 1e-9))
        gain = np.where(chosen, -np.inf, (slopes - level[:, None]).max(axis=0))
        if solved and gain.max() <= _enough(quadratic, theta) / math.sqrt(theta.size):
            break
        chosen[np.argsort(-gain)[: max(_FEWEST_COLUMNS, np.count_nonzero(theta.any(axis=0)))]] = True
        columns, solved = np.flatnonzero(chosen), True
        theta[:, columns] = _on_faces(quadratic.on(columns), ball, theta[:, columns], budget)
    return theta


def _on_faces(quadratic: Quadratic, ball: Ball, theta: Array, budget: Budget) -> Array:
    """FISTA lets entries in, and Newton steps do what it would be slow at."""
    best, least, count, faces = theta, math.inf, 10, Counter[bytes]()
    for _ in range(60):
        theta = _fista(quadratic, ball, theta, count, budget)
        while not budget.spent and (stepped := _newton(quadratic, ball, theta)):
            budget.used += 1e-3 + int(np.count_nonzero(theta)) ** 3 / 10 / OPERATIONS_PER_SECOND
            theta, blocked = stepped
            if not blocked:
                break
        if (residual := _residual(quadratic, ball, theta)) < least:
            best, least = theta, residual
        faces[face := np.sign(theta).astype(np.int8).tobytes()] += 1
        if budget.spent or least <= _enough(quadratic, theta) or faces[face] > 4:
            break
        count = min(count + count // 2, _MOST_ITERATIONS // 40)
    return best


def _newton(quadratic: Quadratic, ball: Ball, theta: Array) -> tuple[Array, bool] | None:
    """A step towards the minimum on θ's face, and whether it ended on a smaller face."""
    agent, column = np.nonzero(theta)
    if not 0 < len(agent) <= FACE_SIZE:
        return None
    signs, room = np.sign(theta[agent, column]), ball.radius - ball.norm(theta)
    held = room <= 1e-13 * ball.radius
    normals = (agent == np.arange(len(theta))[:, None]) * signs
    units = normals[held] / np.linalg.norm(normals[held], axis=1, keepdims=True)
    hessian, gradient = quadratic.hessian_on(agent, column), quadratic.gradient(theta)
    size = float(hessian.diagonal().max()) or 1.0
    hessian -= units.T @ (units @ hessian)
    hessian -= (hessian @ units.T - size * units.T) @ units
    # On a singular face the ridge turns the step into a long one along the flat directions, up to the next face.
    hessian[np.diag_indices(len(agent))] += _RIDGE * size
    along = (units @ gradient[agent, column]) @ units - gradient[agent, column]
    step = scipy.linalg.lu_solve(scipy.linalg.lu_factor(hessian, overwrite_a=True, check_finite=False), along)
    step -= (units @ step) @ units
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        to_zero = np.where(step * signs < 0, -theta[agent, column] / step, np.inf)
        growth = normals @ step
        reach = min(float(to_zero.min()), float(np.where(~held & (growth > 0), room / growth, np.inf).min()))

    def moved(length: float) -> Array:
        """Entries that reach 0 stay there, and the others make up the norm."""
        found = np.zeros_like(theta)
        found[agent, column] = np.where(to_zero <= length, 0, theta[agent, column] + length * step)
        norms = ball.norm(found)
        scaled = (held | (norms > ball.radius)) & (norms > 0)
        found[scaled] *= (ball.radius / norms[scaled])[:, None]
        return found

    def change(found: Array) -> float:
        return quadratic.curvature(found - theta) / 2 + float(np.vdot(gradient, found - theta))

    if reach >= 1:
        return moved(1.0), False
    return min((moved(length) for length in np.geomspace(max(reach, 1e-300), 1, 6) * (1 + 1e-14)), key=change), True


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
