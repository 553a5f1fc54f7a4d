"""The centralized solution of matrix completion, against projected gradient with full SVDs."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from solvers import NuclearBall, Problem
from solvers.problem import completion
from solvers.problem.reference import centralized


def observed(shape, rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((shape[0], 2)) @ rng.standard_normal((2, shape[1]))
    entries = (rng.choice([-2.0, 1.0], rows), rng.integers(truth.size, size=rows), np.arange(rows + 1))
    X = csr_array(entries, (rows, truth.size))
    return X, X @ truth.ravel() + 0.1 * rng.standard_normal(rows), np.linalg.norm(truth, "nuc")


def frank_wolfe_gap(X, y, theta, shape, radius):
    gradient = X.T @ (X @ theta - y) / len(y)
    return gradient @ theta + radius * np.linalg.norm(gradient.reshape(shape), 2)


@pytest.mark.parametrize("shape", [(100, 130), (130, 100), (1, 40)])
def test_the_subspace_iteration_finds_the_solution_of_full_svds(shape):
    X, y, norm = observed(shape, shape[0] * shape[1] // 2)
    found, _ = completion.complete(X, y, shape, 0.6 * norm)
    expected = centralized(X, y, NuclearBall(0.6 * norm, shape=shape))
    assert found.solved
    assert found.loss == pytest.approx(expected.loss, rel=1e-10)
    np.testing.assert_allclose(found.theta, expected.theta, atol=1e-8)


def test_a_ball_that_does_not_bind_gives_the_means_of_the_observations():
    X, y, norm = observed((6, 8), 60)
    found, _ = completion.complete(X, y, (6, 8), 100 * norm)
    assert found.solved
    np.testing.assert_allclose(found.theta, np.linalg.lstsq(X.toarray(), y)[0], atol=1e-9)


def test_a_solution_that_is_cut_short_says_so_with_a_true_gap(monkeypatch):
    X, y, norm = observed((100, 130), 3000)
    best = completion.complete(X, y, (100, 130), 0.6 * norm)[0].loss
    monkeypatch.setattr(completion, "_FEWEST_ITERATIONS", 6)
    monkeypatch.setattr(completion, "_WORK", 0)
    problem = Problem.from_rows(X, y, [[1]], None, "nuclear", radius=0.6 * norm, shape=(100, 130))
    found = problem.reference
    assert "approximate" in problem.notes[0]
    assert problem.ball.contains(found.theta)
    assert 1e-8 < found.loss - best <= found.gap <= frank_wolfe_gap(X, y, found.theta, (100, 130), 0.6 * norm) + 1e-12
