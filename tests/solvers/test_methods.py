from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import brentq

from checks import load_problem
from solvers import InputError, Problem, solve
from solvers.problem.covariance import Empirical, Given, Identity, Toeplitz
from solvers.run import iterates


def project(v, radius):
    if np.abs(v).sum() <= radius:
        return v
    threshold = brentq(lambda t: np.maximum(np.abs(v) - t, 0).sum() - radius, 0, np.abs(v).max(), xtol=1e-15)
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc", "tracking", "pgd"])
def test_methods_follow_their_equations_on_unequal_shards(method):
    rng = np.random.default_rng(0)
    X, y, truth = rng.standard_normal((11, 4)), 3 * rng.standard_normal(11), np.array([0.3, -0.2, 0, 0])
    W = np.array([[0.1, 0.9, 0], [0.9, 0, 0.1], [0, 0.1, 0.9]])
    shards = np.array_split(np.arange(11), 3)

    def gradient(Z):
        return np.array([3 / 11 * X[rows].T @ (X[rows] @ z - y[rows]) for rows, z in zip(shards, Z, strict=True)])

    mixed = []

    def tracking(T):
        # Y unrolled: every past change of the gradients, mixed once for each iteration since.
        mixed.append(W @ T)
        changes = np.diff([gradient(Z) for Z in mixed], axis=0, prepend=0)
        Y = sum(np.linalg.matrix_power(W, age + 1) @ change for age, change in enumerate(changes[::-1]))
        return mixed[-1] - 0.1 * Y

    update = {
        "atc": lambda T: W @ (T - 0.1 * gradient(T)),
        "tracking": tracking,
        "dgd2": lambda T: W @ (W @ T - 0.1 * gradient(W @ T)),
        "cta": lambda T: W @ T - 0.1 * gradient(T),
        "pgd": lambda T: T - 0.1 * X.T @ (X @ T[0] - y) / 11,
    }[method]
    theta, errors = np.zeros((3, 4)), [0.13]
    for _ in range(15):
        theta = np.array([project(row, 0.5) for row in update(theta)])
        errors.append(((theta - truth) ** 2).sum() / 3)
    trace = solve(Problem.from_rows(X, y, W, truth), method, step=0.1, iterations=15)
    np.testing.assert_allclose(trace.theta, theta, atol=1e-13)
    np.testing.assert_allclose(trace.error, errors, atol=1e-13)


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc", "tracking", "pgd"])
@pytest.mark.parametrize(
    ("step", "iterations", "status"),
    [
        (0.3, None, "converged"),
        (0.3, 5, "out-of-iterations"),
        (1e-14, 300, "out-of-iterations"),
        (50, 60, "oscillating"),
        (1e6, None, "oscillating"),
    ],
)
def test_status(instance, method, step, iterations, status):
    trace = solve(Problem.from_arrays(**instance), method, step=step, iterations=iterations)
    assert trace.status == status
    assert iterations in (None, trace.iterations)


def covariances():
    rng = np.random.default_rng(0)
    tall, wide = rng.standard_normal((20, 6)), rng.standard_normal((4, 6))
    H, singular = tall.T @ tall / 20, wide.T @ wide / 4
    return [
        (Identity(6), np.eye(6)),
        (Toeplitz(6, -0.6), toeplitz((-0.6) ** np.arange(6))),
        (Toeplitz(1, 0.5), np.eye(1)),
        (Given(6, H), H),
        (Empirical(tall), H),
        (Empirical(wide), 0.9 * singular + 0.1 * singular.trace() / 6 * np.eye(6)),
    ]


@pytest.mark.parametrize(("sigma", "matrix"), covariances())
def test_covariances_act_like_their_matrices(sigma, matrix):
    eye = np.eye(len(matrix))
    root = sigma.correlate(eye)
    for computed in (sigma.dense(), sigma.apply(eye), np.linalg.inv(sigma.solve(eye)), root.T @ root):
        np.testing.assert_allclose(computed, matrix, atol=1e-12)
    np.testing.assert_allclose(sigma.diagonal(), matrix.diagonal())
    np.testing.assert_allclose([sigma.mu, sigma.L], np.linalg.eigvalsh(matrix)[[0, -1]])


def test_the_gaussian_model_has_its_moments():
    problem = load_problem(dim=4, samples=20_000, sparsity=2, covariance="toeplitz:0.5")
    np.testing.assert_allclose(problem.X.T @ problem.X / problem.rows, toeplitz(0.5 ** np.arange(4)), atol=0.02)
    assert np.std(problem.y - problem.X @ problem.theta_star) == pytest.approx(0.5, abs=0.01)
    assert np.sort(problem.theta_star**2) == pytest.approx([0, 0, 0.5, 0.5])


@pytest.mark.parametrize("name", ["dgd2", "cta", "atc"])
def test_momentum_takes_the_step_at_the_extrapolated_point(instance, name):
    problem = Problem.from_arrays(**instance)
    problem = replace(problem, theta0=np.random.default_rng(0).standard_normal(problem.theta0.shape))
    theta = earlier = problem.theta0
    for found in iterates(problem, f"{name}+0.6", 0.1, 20):
        ahead = replace(problem, theta0=theta + 0.6 * (theta - earlier))
        theta, earlier = next(iterates(ahead, name, 0.1)), theta
        np.testing.assert_allclose(found, theta, atol=1e-13)


@pytest.mark.parametrize("name", ["exact-diffusion", "pg-extra"])
def test_an_exact_method_ends_at_the_pooled_solution(instance, name):
    problem = Problem.from_arrays(instance["X"], instance["y"], instance["W"], radius=1.0)
    assert solve(problem, name, step=0.1, iterations=3000).error[-1] < 1e-14


@pytest.mark.parametrize(("name", "cause"), [("tracking+0.5", "one stack"), ("atc+1", r"\[0, 1\)")])
def test_momentum_is_refused_where_it_has_no_meaning(instance, name, cause):
    with pytest.raises(InputError, match=cause):
        solve(Problem.from_arrays(**instance), name, step=0.1)
