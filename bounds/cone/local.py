"""The local rate: once every agent's signs have settled, the ℓ1 iteration is affine on their face."""

from dataclasses import dataclass

import numpy as np

from solvers.methods import Method, Scheme, as_method
from solvers.needs import CONSTRAINED, DENSE, FIXED_NETWORK, L1, QUADRATIC, require, scheme, unmet
from solvers.problem import Array, Indices, Problem
from solvers.problem.arrays import bounded_step, finite_array
from solvers.program import Operators

NEEDS = (QUADRATIC, CONSTRAINED, L1, DENSE, FIXED_NETWORK)
"""The nuclear ball is curved, so no face of it makes the iteration affine."""

FACE_SIZE = 2000
"""The most coordinates, over all agents, for which the rate is computed."""

_TIE = 1e-9
"""Differences below this share of the radius are rounding."""


@dataclass(frozen=True)
class LocalRate:
    """A prediction for the end of a run, and not a bound."""

    rate: float | None = None
    """The squared spectral radius of M on the face, by which ‖Θᵗ⁺¹ − Θᵗ‖² contracts."""
    settled: bool = False
    """Whether the face holds an attracting fixed point of the method. If not, the rate is provisional."""
    skipped: str | None = None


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
    theta, radius = finite_array("theta", theta, problem.theta0.shape), problem.ball.radius
    interior = problem.ball.norm(theta) < radius * (1 - _TIE)
    free = (theta != 0) | interior[:, None]
    if (size := int(np.count_nonzero(free))) > FACE_SIZE:
        return LocalRate(skipped=f"the final face has {size} coordinates, above the limit of {FACE_SIZE}.")
    agent, column = np.nonzero(free)
    signs = np.where(interior[agent], 0, np.sign(theta[agent, column]))
    normal = signs / np.bincount(agent)[agent]
    # P keeps each agent's zeros and norm. Inside the ball it is I.
    projector = np.eye(size) - (agent[:, None] == agent) * np.outer(normal, signs)
    matrix = projector @ _on_entries(problem, form, step, agent, column) @ projector
    largest = float(np.abs(np.linalg.eigvalsh(matrix) if form.symmetric else np.linalg.eigvals(matrix)).max())
    if not largest < 1 - _TIE:
        return LocalRate(largest * largest)

    # The face is settled if the true iteration leaves the fixed point of the affine one in place.
    affine, limit = Operators(problem.network.W.__matmul__, problem.gradients, np.asarray), np.zeros_like(theta)
    limit[free] = radius * normal
    change = projector @ (next(form.program(affine, limit, step)) - limit)[free]
    limit[free] += np.linalg.solve(np.eye(size) - matrix, change)
    moved = np.abs(problem.ball.project_rows(next(form.program(affine, limit, step))) - limit).max()
    return LocalRate(largest * largest, bool(max(moved, -np.min(limit[free] * signs)) <= _TIE * radius))


def _on_entries(problem: Problem, form: Scheme, step: float, agent: Indices, column: Indices) -> Array:
    """The principal submatrix of M on these entries of Θ."""
    (before, beside, after), (used, place) = form.factors(problem.network), np.unique(column, return_inverse=True)
    M = (after @ beside @ before)[np.ix_(agent, agent)] * (column[:, None] == column)
    # The triangular factor of a tall shard has the same Hessian on the face, and fewer rows.
    shards = [np.linalg.qr(X[:, used], mode="r") for X, _ in problem.shards]
    stacked, owner = np.vstack(shards), np.repeat(np.arange(problem.agents), [len(shard) for shard in shards])
    for start in range(0, len(stacked), FACE_SIZE):
        rows = slice(start, start + FACE_SIZE)
        X, held = stacked[rows, place], np.ix_(owner[rows], agent)
        M -= step * problem.weight * ((after[held] * X).T @ (before[held] * X))
    return np.asarray(M)
