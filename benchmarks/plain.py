"""The baseline: the methods in vectorized NumPy, as a careful user would write them. It shares no code with them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from solvers import Method, Operators, Problem
from solvers.problem import Array


def _diffusion(ops: Operators, step: float, theta: Array, s: Array) -> tuple[Array, Array]:
    v = theta - step * ops.gradient(theta) - s
    c = (v - ops.mix(v)) / 3
    return ops.project(v - c), s + c


USERS_MAP = Method.from_map("Damped exact diffusion", _diffusion)


def plain_run(problem: Problem, method: str | Method, step: float) -> Iterator[tuple[Array, float]]:
    """Each iterate of "dgd2", "cta", "atc", "tracking" or `USERS_MAP` on equal shards, with its squared error."""
    W, radius, theta = problem.network.W, problem.ball.radius, problem.theta0
    gradient = _entry_gradient(problem) if problem.sparse else _dense_gradient(problem)
    project = _project_l1 if problem.ball.name == "l1" else _project_nuclear
    tracked = latest = np.zeros(theta.shape)
    while True:
        if method is USERS_MAP:
            point = theta - step * gradient(theta) - tracked
            correction = (point - W @ point) / 3
            point, tracked = point - correction, tracked + correction
        elif method == "atc":
            point = W @ (theta - step * gradient(theta))
        elif method == "tracking":
            mixed = W @ theta
            latest, previous = gradient(mixed), latest
            tracked = W @ (tracked + latest - previous)
            point = mixed - step * tracked
        else:
            mixed = W @ theta
            point = W @ (mixed - step * gradient(mixed)) if method == "dgd2" else mixed - step * gradient(theta)
        theta = project(point, radius)
        miss = theta - problem.theta_star
        yield theta, float(np.vdot(miss, miss)) / len(miss)


def _dense_gradient(problem: Problem) -> Callable[[Array], Array]:
    X, y = problem.X.reshape(problem.agents, -1, problem.dim), problem.y.reshape(problem.agents, 1, -1)
    return lambda Z: ((Z[:, None] @ X.mT - y) / y.shape[2] @ X)[:, 0]


def _entry_gradient(problem: Problem) -> Callable[[Array], Array]:
    samples, entries = problem.rows // problem.agents, problem.X.tocoo()  # type: ignore[attr-defined]
    places = entries.row // samples * problem.dim + entries.col

    def gradient(Z: Array) -> Array:
        residual = entries.data * Z.take(places) - problem.y
        return np.bincount(places, entries.data * residual / samples, Z.size).reshape(Z.shape).astype(float, copy=False)

    return gradient


def _thresholds(descending: Array, radius: float) -> Array:
    means = (np.cumsum(descending, axis=1) - radius) / np.arange(1, descending.shape[1] + 1)
    return np.maximum(means.max(axis=1, keepdims=True), 0)


def _project_l1(stack: Array, radius: float) -> Array:
    threshold = _thresholds(np.sort(np.abs(stack), axis=1)[:, ::-1], radius)
    return stack - np.clip(stack, -threshold, threshold)


def _project_nuclear(stack: Array, radius: float) -> Array:
    side = math.isqrt(stack.shape[1])
    left, values, right = np.linalg.svd(stack.reshape(-1, side, side))
    return ((left * np.maximum(values - _thresholds(values, radius), 0)[:, None]) @ right).reshape(stack.shape)
