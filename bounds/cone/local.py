"""The local rate: once every agent's signs have settled, the ℓ1 iteration is affine on their face."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bounds.cone.iteration import iteration_of
from solvers.problem import Array, Problem
from solvers.problem.arrays import finite_array, positive

FACE_SIZE = 2000
"""The most non-zero entries, over all agents, for which the rate is computed."""

_INTERIOR = 1e-9
_TIE = 1e-9


@dataclass(frozen=True)
class LocalRate:
    """A prediction for late iterations, and not a bound."""

    rate: float | None = None
    """The squared spectral radius of M on the face, by which ‖Θᵗ⁺¹ − Θᵗ‖² contracts."""
    settled: bool = False
    """Whether the face holds an attracting fixed point of the method. If not, the signs will change again."""
    skipped: str | None = None


def local_rate(problem: Problem, method: str, *, step: float, theta: Array) -> LocalRate:
    """The rate on the face of the (m, d) iterate `theta`. Only its signs, and which rows are interior, are used."""
    iteration, step = iteration_of(method), positive("the step", step)
    if problem.ball.name != "l1":
        return LocalRate(skipped="the nuclear ball is curved, so no face makes the iteration affine.")
    theta, radius = finite_array("theta", theta, problem.theta0.shape), problem.ball.radius
    bound = problem.ball.norm(theta) >= radius * (1 - _INTERIOR)
    free = (theta != 0) | ~bound[:, None]
    if (size := int(free.sum())) > FACE_SIZE:
        return LocalRate(skipped=f"the final face has {size} coordinates, above the limit of {FACE_SIZE}.")
    agent, column = np.nonzero(free)
    signs = np.sign(theta[agent, column]) * bound[agent]
    share = 1 / np.bincount(agent)[agent]

    before, beside, after = iteration.factors(problem.network)
    M = (after @ beside @ before)[np.ix_(agent, agent)] * (column[:, None] == column)
    # Agent k's rows reach agent i through after[i, k], and read agent j through before[k, j]. The triangular
    # factor of a tall shard has the same Hessian on the face, and fewer rows.
    used, place = np.unique(column, return_inverse=True)
    factors = [np.linalg.qr(X[:, used], mode="r") for X, _ in problem.shards]
    stacked, owner = np.vstack(factors), np.repeat(np.arange(problem.agents), [len(factor) for factor in factors])
    for start in range(0, len(stacked), FACE_SIZE):
        X, held = stacked[start : start + FACE_SIZE, place], np.ix_(owner[start : start + FACE_SIZE], agent)
        M -= step * problem.agents / problem.rows * ((after[held] * X).T @ (before[held] * X))
    P = np.eye(size) - (agent[:, None] == agent) * np.outer(signs * share, signs)
    face = P @ M @ P
    spectral_radius = float(np.abs(np.linalg.eigvalsh(face) if iteration.symmetric else np.linalg.eigvals(face)).max())
    if spectral_radius >= 1 - _TIE:
        return LocalRate(spectral_radius**2)

    def unprojected(entries: Array) -> Array:
        stack = np.zeros_like(theta)
        stack[agent, column] = entries
        mixed = before @ stack
        return after @ (beside @ mixed - step * problem.gradients(mixed))

    centre = radius * signs * share
    limit = centre + scipy.linalg.solve(np.eye(size) - face, P @ (unprojected(centre)[agent, column] - centre))
    image = unprojected(limit)
    # The projection returns `limit` if it lowers the face by one threshold, which no other entry exceeds.
    threshold = np.bincount(agent, (image[agent, column] - limit) * signs * share)
    image[agent, column] = 0
    tie = _TIE * radius
    settled = (
        np.all(limit * signs >= -tie)
        and np.all(np.bincount(agent, np.abs(limit)) <= radius + tie)
        and np.all(np.abs(image).max(axis=1) <= threshold + tie)
    )
    return LocalRate(spectral_radius**2, bool(settled))
