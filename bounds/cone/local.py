"""The local rate: once every agent's signs have settled, the ℓ1 iteration is affine on their face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvers.methods import Method, Scheme, as_method
from solvers.needs import CONSTRAINED, DENSE, FIXED_NETWORK, L1, QUADRATIC, require, scheme, unmet
from solvers.problem import Array, Problem
from solvers.problem.arrays import bounded_step, finite_array
from solvers.problem.covariance import Indices

NEEDS = (QUADRATIC, CONSTRAINED, L1, DENSE, FIXED_NETWORK)
"""The nuclear ball is curved, so no face of it makes the iteration affine."""

FACE_SIZE = 2000
"""The most coordinates, over all agents, for which the rate is computed."""

_TIE = 1e-9
"""Differences below this share of the radius are rounding."""


@dataclass(frozen=True)
class LocalRate:
    """A prediction for late iterations, and not a bound."""

    rate: float | None = None
    """The squared spectral radius of M on the face, by which ‖Θᵗ⁺¹ − Θᵗ‖² contracts."""
    settled: bool = False
    """Whether the face holds an attracting fixed point of the method. If not, the rate is provisional."""
    skipped: str | None = None


@dataclass(frozen=True, eq=False)
class _Face:
    """The iteration on the entries (`agent`, `used[place]`) of Θ. `signs` is 0 for an agent inside the ball."""

    problem: Problem
    step: float
    factors: tuple[Array, Array, Array]
    agent: Indices
    used: Indices
    place: Indices
    signs: Array

    @cached_property
    def normal(self) -> Array:
        """Each agent's signs, divided by their number."""
        return self.signs / np.bincount(self.agent)[self.agent]

    @cached_property
    def projector(self) -> Array:
        """P, on the directions that keep each agent's norm."""
        return np.eye(len(self.agent)) - (self.agent[:, None] == self.agent) * np.outer(self.normal, self.signs)

    def matrix(self) -> Array:
        """PMP."""
        problem, agent, (before, beside, after) = self.problem, self.agent, self.factors
        M = (after @ beside @ before)[np.ix_(agent, agent)] * (self.place[:, None] == self.place)
        # The triangular factor of a tall shard has the same Hessian on the face, and fewer rows.
        shards = [np.linalg.qr(X[:, self.used], mode="r") for X, _ in problem.shards]
        stacked, owner = np.vstack(shards), np.repeat(np.arange(problem.agents), [len(shard) for shard in shards])
        for start in range(0, len(stacked), FACE_SIZE):
            rows = slice(start, start + FACE_SIZE)
            X, held = stacked[rows, self.place], np.ix_(owner[rows], agent)
            M -= self.step * problem.weight * ((after[held] * X).T @ (before[held] * X))
        return np.asarray(self.projector @ M @ self.projector)

    def unprojected(self, entries: Array, everywhere: bool) -> Array:
        """One iteration from a point of the face, short of its projection: on every column, or on the used ones."""
        problem, (before, beside, after) = self.problem, self.factors
        stack = np.zeros((problem.agents, len(self.used)))
        stack[self.agent, self.place] = entries
        mixed = before @ stack
        moved = np.empty(problem.theta0.shape if everywhere else stack.shape)
        for (X, y), point, row in zip(problem.shards, mixed, moved, strict=True):
            residual = self.step * problem.weight * (y - X[:, self.used] @ point)
            np.matmul(residual, X if everywhere else X[:, self.used], out=row)
        moved[:, self.used if everywhere else slice(None)] += beside @ mixed
        return after @ moved

    def holds_its_limit(self, matrix: Array) -> bool:
        """Whether the true iteration fixes the fixed point of the affine one, which must contract."""
        radius, agent = self.problem.ball.radius, self.agent
        centre, tie, entries = radius * self.normal, _TIE * radius, (agent, self.used[self.place])
        change = self.projector @ (self.unprojected(centre, everywhere=False)[agent, self.place] - centre)
        limit = centre + np.linalg.solve(np.eye(len(agent)) - matrix, change)
        if np.any(limit * self.signs < -tie) or np.any(np.bincount(agent, np.abs(limit)) > radius + tie):
            return False
        # The projection returns `limit` if it lowers the face by one threshold, which no other entry exceeds.
        image = self.unprojected(limit, everywhere=True)
        threshold = np.bincount(agent, (image[entries] - limit) * self.normal)
        image[entries] = 0
        return bool(np.all(np.abs(image, out=image).max(axis=1) <= threshold + tie))


def local_rate(problem: Problem, method: str | Method, *, step: float, theta: Array) -> LocalRate:
    """The rate at which a run ends, once every agent's signs have settled.

    Parameters
    ----------
    problem
        Least squares on the ℓ1 ball. For any other, the result says why it is `skipped`.
    method
        "dgd2", "cta" or "atc", or a method with the same program.
    step
        The step size.
    theta
        An (m, d) iterate. Only its signs, and which of its rows are interior, are used.

    Examples
    --------
    >>> import checks, solvers
    >>> problem = checks.load_problem(rounds=3)
    >>> local_rate(problem, "dgd2", step=0.5, theta=solvers.solve(problem, step=0.5).theta).settled
    True
    """
    method, step = as_method(method), bounded_step(step)
    require("the local rate", [scheme(*Scheme)], problem, method)
    if (reason := unmet("it", NEEDS, problem, method)) or not (form := method.scheme):
        return LocalRate(skipped=f"{reason}.")
    theta = finite_array("theta", theta, problem.theta0.shape)
    interior = problem.ball.norm(theta) < problem.ball.radius * (1 - _TIE)
    free = (theta != 0) | interior[:, None]
    if (size := np.count_nonzero(free)) > FACE_SIZE:
        return LocalRate(skipped=f"the final face has {size} coordinates, above the limit of {FACE_SIZE}.")
    agent, column = np.divmod(np.flatnonzero(free), problem.dim)
    used, place = np.unique(column, return_inverse=True)
    signs = np.where(interior[agent], 0, np.sign(theta[agent, column]))
    face = _Face(problem, step, form.factors(problem.network), agent, used, place, signs)
    matrix = face.matrix()
    largest = float(np.abs(np.linalg.eigvalsh(matrix) if form.symmetric else np.linalg.eigvals(matrix)).max())
    return LocalRate(largest * largest, largest < 1 - _TIE and face.holds_its_limit(matrix))
