"""A minimizer of F and its error, by solvers that are not the method: FISTA, and Newton steps on ℓ1 faces."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from bounds.limit.quadratic import Quadratic
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.arrays import squared_rows
from solvers.problem.fista import Backtracking, fista
from solvers.problem.regularizers import L1Ball, L1Penalty, Penalty

FLOPS = 2e10
"""Work is planned at this speed of matrix products. No clock is read, so every machine gets the same bound."""

_FACE_SIZE = 2500
"""The most entries, over all agents, of a face on which Newton steps are taken."""

_QUICK = 0.01
"""Newton steps that cost more seconds than this get only as much work as FISTA has had."""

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
    gaps: Array
    """δ, with ℓ(e) ≥ Σδᵢⱼ|eᵢⱼ|. It is 0 for the nuclear norm."""


@dataclass(frozen=True)
class Floor:
    """Squared distances. `stat` and `net` need not add up to `floor`.

    θ̂ is the computed one, and has no certificate. Where it was not found to working precision, its figures are NaN.
    """

    floor: float
    """Of the agents from θ*, on average."""
    stat: float
    """Of the centralized solution θ̂ from θ*."""
    net: float
    """Of the agents from θ̂, on average."""
    worst_agent: float
    """Of the farthest agent from θ̂."""


def exact_floor(problem: Problem, quadratic: Quadratic, seconds: float) -> tuple[FixedPoint, Floor]:
    """The best fixed point that is found within `seconds` of planned work, and its figures."""
    solver, pooled = _Solver(problem.regularizer, seconds), problem.theta_star
    if problem.reference:
        solved = problem.reference.solved
    else:
        found = solver.solve(whole := Quadratic.pooled(problem), pooled)
        pooled = found.theta[0]
        solved = found.residual <= 1e-9 * float(np.linalg.norm(pooled)) + 100 * whole.rounding(found.theta)
    point = solver.solve(quadratic, pooled)
    pooled = pooled if solved else np.full_like(pooled, math.nan)
    apart, stat = np.sum((point.theta - pooled) ** 2, axis=1), float(np.sum((pooled - problem.theta_star) ** 2))
    return point, Floor(squared_rows(point.theta - problem.theta_star), stat, float(apart.mean()), float(apart.max()))


def least_seconds(problem: Problem, quadratic: Quadratic) -> float:
    """A budget below which `exact_floor` is not worth starting."""
    entrywise = problem.norm_name == "l1"
    return (60 if entrywise and quadratic.dense else 600) * _iteration_seconds(quadratic, entrywise)


def _iteration_seconds(quadratic: Quadratic, entrywise: bool) -> float:
    agents, dim = len(quadratic.shards), quadratic.dim
    products = 30 * sum(X.size for X, _ in quadratic.shards) + 8 * agents * agents * dim
    return 6e-5 + 1e-5 * agents + (products + agents * dim * (600 if entrywise else 300 * math.sqrt(dim))) / FLOPS


@dataclass(frozen=True, eq=False)
class _L1:
    """The ℓ1 ball, which has thresholds of 0, or the ℓ1 penalty, which has an infinite radius."""

    radius: float
    thresholds: Array
    """αλⱼ."""

    def prox(self, stack: Array, step: float = 1.0) -> Array:
        if self.radius < math.inf:
            return L1Ball(self.radius).project_rows(stack)
        return stack - np.clip(stack, -step * self.thresholds, step * self.thresholds)

    def settled(self, ahead: Array) -> tuple[Array, Array, Array, float]:
        """The image θ of a point, c and δ at θ, and how far θ or c must move for c to be exact."""
        theta = self.prox(ahead)
        cut, signs, support = ahead - theta, np.sign(theta), theta != 0
        if self.radius < math.inf:
            bound = (np.abs(ahead).sum(axis=1) > self.radius) / np.maximum(support.sum(axis=1), 1)
            levels = np.maximum((cut * signs).sum(axis=1) * bound, 0)[:, None]
            # c is exactly normal once θ is scaled on to the boundary.
            excess = np.array([math.fsum([*np.abs(row[row != 0]), -self.radius]) for row in theta])
            moved = float(np.linalg.norm(np.where(levels[:, 0] > 0, excess, np.maximum(excess, 0))))
        else:
            levels, moved = self.thresholds, EPSILON * float(np.linalg.norm(cut))
        normal = np.where(support, levels * signs, np.clip(cut, -levels, levels))
        return theta, normal, levels - np.abs(normal), moved


@dataclass(frozen=True, eq=False)
class _Nuclear:
    """The nuclear ball, or the nuclear penalty times `scale`."""

    regularizer: Penalty
    scale: float

    def prox(self, stack: Array, step: float = 1.0) -> Array:
        return self.regularizer.prox(stack, self.scale * step)

    def settled(self, ahead: Array) -> tuple[Array, Array, Array, float]:
        """An SVD is exact for a matrix within rounding."""
        theta, moved = self.prox(ahead), 8 * math.sqrt(ahead.shape[1]) * EPSILON * float(np.linalg.norm(ahead))
        return theta, ahead - theta, np.zeros_like(theta), moved


@dataclass(eq=False)
class _Solver:
    """It counts its work down from `seconds`. Nothing rests on it: a poor point has a large residual."""

    regularizer: Penalty
    seconds: float

    def solve(self, quadratic: Quadratic, start: Array) -> FixedPoint:
        term, short = self._term(quadratic), quadratic.on()
        rough = np.tile(start, (len(quadratic.shards), 1))
        if isinstance(term, _L1) and quadratic.dense:
            rough = self._by_columns(short, term, rough if term.radius == math.inf else term.prox(rough))
        else:
            count = min(int(self.seconds / 3 / _iteration_seconds(short, isinstance(term, _L1))), _MOST_ITERATIONS)
            rough = self._fista(short, term, term.prox(rough), count)
        theta, normal, gaps, moved = term.settled(rough - quadratic.gradient(rough))
        if isinstance(term, _Nuclear):  # A second check starts from θ, and may go as far astray again.
            moved += float(np.linalg.norm(rough - theta)) / 2
        left = float(np.linalg.norm(quadratic.gradient(theta) + normal)) + 4 * moved + quadratic.mixing_rounding(theta)
        return FixedPoint(theta, normal, left * (1 + 1e-9) + quadratic.rounding(theta), gaps)

    def _term(self, quadratic: Quadratic) -> _L1 | _Nuclear:
        if isinstance(regularizer := self.regularizer, L1Ball):
            return _L1(regularizer.radius, np.zeros(quadratic.dim))
        if isinstance(regularizer, L1Penalty):
            return _L1(math.inf, quadratic.step * regularizer.thresholds(quadratic.dim))
        return _Nuclear(regularizer, quadratic.step)

    def _fista(self, quadratic: Quadratic, term: _L1 | _Nuclear, theta: Array, count: int) -> Array:
        descend = Backtracking(quadratic.gradient, quadratic.curvature, term.prox, 1e-6 * min(quadratic.stiffness, 1))
        steps, cost = fista(theta, descend), _iteration_seconds(quadratic, isinstance(term, _L1))
        mark, marked = math.inf, 0
        for iteration in range(count):
            if iteration % 10 == 0:
                if (residual := _residual(quadratic, term, theta)) < mark / 2:
                    mark, marked = residual, iteration
                if self.seconds <= 0 or residual <= _enough(quadratic, theta) or iteration > 2 * marked + _PATIENCE:
                    break
            theta, self.seconds = next(steps), self.seconds - cost
        return theta

    def _by_columns(self, quadratic: Quadratic, term: _L1, theta: Array) -> Array:
        """Solve on a growing set of columns, so that wide data costs few passes over X."""
        chosen, solved = np.asarray(theta.any(axis=0)), False
        while self.seconds > 0:
            self.seconds -= _iteration_seconds(quadratic, True)
            slopes = np.abs(quadratic.gradient(theta)) - term.thresholds
            level = (slopes * (theta != 0)).max(axis=1) * (np.abs(theta).sum(axis=1) >= term.radius * (1 - 1e-9))
            gain = np.where(chosen, -np.inf, (slopes - level[:, None]).max(axis=0))
            if solved and gain.max() <= _enough(quadratic, theta) / math.sqrt(theta.size):
                break
            chosen[np.argsort(-gain)[: max(_FEWEST_COLUMNS, np.count_nonzero(theta.any(axis=0)))]] = True
            columns, solved = np.flatnonzero(chosen), True
            narrow = replace(term, thresholds=term.thresholds[columns])
            theta[:, columns] = self._on_faces(quadratic.on(columns), narrow, theta[:, columns])
        return theta

    def _on_faces(self, quadratic: Quadratic, term: _L1, theta: Array) -> Array:
        """FISTA lets entries in, and Newton steps do what it would be slow at."""
        best, least, count, credit, faces = theta, math.inf, 10, 0.0, Counter[bytes]()
        for _ in range(60):
            credit += self.seconds
            theta = self._fista(quadratic, term, theta, count)
            credit, blocked = credit - self.seconds, True
            while blocked and self.seconds > 0 and 0 < (size := int(np.count_nonzero(theta))) <= _FACE_SIZE:
                if (cost := 1e-3 + size**2 * (size + 2 * quadratic.rank + 1000) / FLOPS) > max(credit, _QUICK):
                    break
                theta, blocked = _newton(quadratic, term, theta)
                credit, self.seconds = max(credit - cost, 0.0), self.seconds - cost
            # A face that Newton's method has finished with, or on which FISTA stalls, is left after a few visits.
            stalled = (residual := _residual(quadratic, term, theta)) > least / 2 and count >= _PATIENCE
            faces[face := np.sign(theta).astype(np.int8).tobytes()] += stalled or not blocked
            best, least = (theta, residual) if residual < least else (best, least)
            if self.seconds <= 0 or least <= _enough(quadratic, theta) or faces[face] > 4:
                break
            count = min(3 * count, _MOST_ITERATIONS) if blocked else min(count + count // 2, _PATIENCE)
        return best


def _residual(quadratic: Quadratic, term: _L1 | _Nuclear, theta: Array) -> float:
    return float(np.linalg.norm(term.prox(theta - quadratic.gradient(theta)) - theta))


def _enough(quadratic: Quadratic, theta: Array) -> float:
    """A residual that adds little to the bound on the rounding."""
    return quadratic.rounding(theta) / 4


def _newton(quadratic: Quadratic, term: _L1, theta: Array) -> tuple[Array, bool]:
    """A step towards the minimum on θ's face, and whether it ended on a smaller face."""
    agent, column = np.nonzero(theta)
    signs, room = np.sign(theta[agent, column]), term.radius - np.abs(theta).sum(axis=1)
    held = room / 1e-13 < term.radius
    normals = (agent == np.arange(len(theta))[:, None]) * signs
    units = normals[held] / np.linalg.norm(normals[held], axis=1, keepdims=True)
    hessian, gradient = (
        quadratic.hessian_on(agent, column),
        quadratic.gradient(theta) + term.thresholds * np.sign(theta),
    )
    size = float(hessian.diagonal().max()) or 1.0
    hessian -= units.T @ (units @ hessian)
    hessian -= (hessian @ units.T - size * units.T) @ units
    # On a singular face the ridge turns the step into a long one along the flat directions, up to the next face.
    hessian[np.diag_indices(len(agent))] += _RIDGE * size
    along = (units @ gradient[agent, column]) @ units - gradient[agent, column]
    step = scipy.linalg.lu_solve(scipy.linalg.lu_factor(hessian, overwrite_a=True, check_finite=False), along)
    step -= (units @ step) @ units
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # An unpenalized entry has no kink at 0.
        kinks = (step * signs < 0) & ((term.thresholds[column] > 0) | (term.radius < math.inf))
        to_zero = np.where(kinks, -theta[agent, column] / step, np.inf)
        growth = normals @ step
        reach = min(float(to_zero.min()), float(np.where(~held & (growth > 0), room / growth, np.inf).min()))

    def moved(length: float) -> Array:
        """Entries that reach 0 stay there, and the others make up the norm."""
        found = np.zeros_like(theta)
        found[agent, column] = np.where(to_zero <= length, 0, theta[agent, column] + length * step)
        norms = np.abs(found).sum(axis=1)
        scaled = (held | (norms > term.radius)) & (norms > 0)
        found[scaled] *= (term.radius / norms[scaled])[:, None]
        return found

    def change(found: Array) -> float:
        return quadratic.curvature(found - theta) / 2 + float(np.vdot(gradient, found - theta))

    if reach >= 1:
        return moved(1.0), False
    return min((moved(length) for length in np.geomspace(max(reach, 1e-300), 1, 6) * (1 + 1e-14)), key=change), True
