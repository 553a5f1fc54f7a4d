"""The data as the kernels read it: as given, or as each agent's Gram matrix where that is smaller."""

from typing import NamedTuple

import numpy as np

from solvers.kernels.compiler import frozen, share
from solvers.problem import Array, Problem
from solvers.problem.covariance import Indices
from solvers.problem.losses import Logistic

_GRAM_DIM = 1000


class Design(NamedTuple):
    """Agent i's rows are `offsets[i]:offsets[i + 1]`. In `gram` form they hold XᵢᵀXᵢ and Xᵢᵀyᵢ."""

    X: Array
    y: Array
    offsets: Indices
    gram: bool
    logistic: bool = False


def design_of(problem: Problem, iterations: int) -> Design:
    """The Gram form where it is at most a quarter of X, and the run repays the d/40 reads of X that it costs."""
    agents, dim, logistic = problem.agents, problem.dim, isinstance(problem.datafit, Logistic)
    if logistic or problem.rows < 4 * agents * dim or dim > min(300 + 2 * iterations, _GRAM_DIM):
        return Design(frozen(problem.X), frozen(problem.y), np.array(problem.offsets), False, logistic)
    grams, sums = np.empty((agents, dim, dim)), np.empty((agents, dim))

    def form(agent: int) -> None:
        X, y = problem.shards[agent]
        grams[agent], sums[agent] = X.T @ X, y @ X

    share(form, range(agents), problem.X.size)
    return Design(frozen(grams.reshape(-1, dim)), frozen(sums.ravel()), dim * np.arange(agents + 1), True)
