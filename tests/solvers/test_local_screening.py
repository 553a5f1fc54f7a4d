"""DGD-CTA with each agent on its own columns, against one written step from each iterate."""

from dataclasses import replace

import numpy as np
import pytest

from checks import load_problem
from solvers import Problem
from solvers.kernels import local, screening
from solvers.run import iterates


@pytest.fixture(autouse=True)
def _small_runs_take_this_path(accepted, monkeypatch):
    monkeypatch.setattr(local, "LEAST_ENTRIES", 0)
    monkeypatch.setattr(local, "_SHARE", 0.7)


def problem_with(columns, seed, loss=0.0):
    drawn, rng = load_problem(dim=1001, agents=6, samples=21, sparsity=3, seed=seed), np.random.default_rng(seed)
    X = {
        "independent": drawn.X,
        "tied": np.sign(drawn.X)[:, rng.integers(400, size=1001)] * (rng.random(1001) < 0.9),
        "scaled": drawn.X * rng.uniform(0.3, 1.3, 1001),
    }[columns]
    network = drawn.network.with_rounds(5).with_loss(loss)
    return Problem.from_rows(X, drawn.y, network, drawn.theta_star, radius=0.5, sizes=[17, 30, 21, 18, 20, 20])


def worst_step(problem, step):
    theta, worst = problem.theta0, 0.0
    for following, W in zip(iterates(problem, "cta", step, 60), problem.network.steps(), strict=False):
        expected = problem.ball.project_rows(W @ theta - step * problem.gradients(theta))
        theta, worst = following, max(worst, np.abs(following - expected).max())
    return worst


@pytest.mark.parametrize("columns", ["independent", "tied", "scaled"])
@pytest.mark.parametrize(("step", "loss"), [(0.01, 0), (0.03, 0.3), (0.1, 0)])
def test_no_iterate_changes(columns, step, loss, accepted, monkeypatch):
    monkeypatch.setattr(screening, "_COPY_ENTRIES", 0)
    for seed in range(2):
        assert worst_step(problem_with(columns, seed, loss), step) < 1e-14
    assert len(accepted) > 60


def test_the_comparison_catches_a_bound_that_trusts_its_anchors(monkeypatch):
    doubts = local._doubts
    monkeypatch.setattr(screening, "_COPY_ENTRIES", 0)
    monkeypatch.setattr(local, "_doubts", lambda *given: doubts(*given[:4], 0.0, *given[5:]))
    assert worst_step(problem_with("independent", 0), 0.1) > 1e-6


def test_the_measures_are_those_of_the_iterates(assert_measures, monkeypatch):
    monkeypatch.setattr(screening, "_COPY_ENTRIES", 0)
    assert_measures(problem_with("independent", 0), "cta", 0.03)


def test_inside_the_ball_every_column_is_read(accepted):
    problem = problem_with("independent", 0)
    assert worst_step(replace(problem, ball=replace(problem.ball, radius=1e3)), 0.01) < 1e-14
    assert not accepted
