"""The data as the kernels read it: as given, or as each agent's Gram matrix where that is smaller."""

from typing import NamedTuple

import numpy as np

from solvers.kernels.gram import normal_equations
from solvers.kernels.threads import share
from solvers.problem import Array, Problem
from solvers.problem.covariance import Indices

_GRAM_DIM = 1000
"""Forming the Gram matrices costs about d/40 reads of X, which a short run on more columns does not repay."""


class Design(NamedTuple):
    """Agent i's rows are `offsets[i]:offsets[i + 1]`. In `gram` form they hold XᵢᵀXᵢ and Xᵢᵀyᵢ."""

    X: Array
    y: Array
    offsets: Indices
    gram: bool


def design_of(problem: Problem) -> Design:
    """The Gram form if it is at most half the size of X."""
    agents, dim = problem.agents, problem.dim
    if problem.rows < 2 * agents * dim or dim > _GRAM_DIM:
        return Design(frozen(problem.X), frozen(problem.y), np.array(problem.offsets), False)
    grams, pulls = np.empty((agents, dim, dim)), np.empty((agents, dim))

    def form(agent: int) -> None:
        grams[agent], pulls[agent] = normal_equations(*map(frozen, problem.shards[agent]))

    share(form, range(agents), problem.X.size)
    return Design(frozen(grams.reshape(-1, dim)), frozen(pulls.ravel()), dim * np.arange(agents + 1), True)


def frozen(array: Array) -> Array:
    """A contiguous read-only view. Numba would compile again for each layout, and for memory-mapped data."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
