"""The centralized estimator, which every decentralized run is held against."""

from dataclasses import dataclass

import numpy as np

from reports.records.compare import Losses
from solvers import L1Penalty, Problem
from solvers.problem.reference import Reference, centralized

MARGIN = 0.1
"""A run matches the centralized estimator once its error is within this share of that estimator's."""

EXACT = 1e-10
"""Errors below this share of ‖θ*‖² count as 0: the duality gap certifies θ̂ no more closely."""

_NEAR = 1e-4


@dataclass(frozen=True, eq=False)
class Baseline:
    """θ̂, and the level of r² at which a run is as good as it."""

    solution: Reference
    error: float | None
    """‖θ̂ − θ*‖², or None where the true parameter is unknown."""
    goal: float


def baseline(problem: Problem) -> Baseline:
    """The goal is 10% above the centralized error or, on real data, a distance of 1% of ‖θ̂‖ from θ̂."""
    size = float(problem.theta_star @ problem.theta_star)
    if problem.reference:
        return Baseline(problem.reference, None, _NEAR * size)
    solution = centralized(problem.X, problem.y, problem.regularizer, problem.datafit)
    error = float(np.sum((solution.theta - problem.theta_star) ** 2))
    return Baseline(solution, error, (1 + MARGIN) * error + EXACT * size)


def mean_predictor(problem: Problem) -> Losses:
    """The loss and test error of the best constant prediction: under least squares, the training rows' mean."""
    loss = problem.datafit
    level = centralized(np.ones((problem.rows, 1)), problem.y, L1Penalty(1.0, np.zeros(1)), loss)
    test = problem.test and 2 * np.mean(loss.value(np.full(len(problem.test[1]), level.theta), problem.test[1]))
    return Losses(train_loss=level.loss, test_mse=test)
