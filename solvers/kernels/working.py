"""The compiled loop's state, on every column of X or on a copy of a few."""

from typing import NamedTuple

import numpy as np

from solvers.kernels import compiled
from solvers.kernels.design import design_of, frozen
from solvers.kernels.screening import Demand, Screen
from solvers.kernels.stretch import Stretch, widened
from solvers.problem import Array, Problem
from solvers.problem.covariance import Indices

_STRETCH_ENTRIES = 2**16
_STRETCH_SECONDS = 0.02
"""The compiled loop returns at least this often, for progress and for Ctrl-C."""


class Rule(NamedTuple):
    """Θ⁺ = Π(A(BΘ − α∇(CΘ))), where each of A, B and C is W if it mixes, and I if not. `scale` is αm/N."""

    W: Array
    a_mixes: bool
    b_mixes: bool
    c_mixes: bool
    scale: float
    radius: float


class Working:
    """The last two iterates, which are zero outside `columns`. None stands for every column."""

    columns: Indices | None
    _X: Array
    _theta: Array
    _earlier: Array
    _target: Array
    _scratch: Array
    _missed: float
    """The part of ‖θ*‖² that lies outside the columns."""

    def __init__(self, problem: Problem, rule: Rule, iterations: int) -> None:
        self.design, self.rule, self.dim = design_of(problem, iterations), rule, problem.dim
        self.done, self.left = 0, iterations
        self.residual = np.empty(len(self.design.y))
        """Xᵢzᵢ − yᵢ of the last iteration that was tried."""
        self.column_seconds = 1e-9 * (0.25 * len(self.residual) + 0.05 * rule.W.size + 2 * problem.agents)
        """About what one column adds to an iteration."""
        self._levels = np.full(problem.agents, rule.radius)
        self._star, self._signal = problem.theta_star, np.flatnonzero(problem.theta_star)
        start = np.require(problem.theta0, requirements=["C", "W"])
        self._hold(None, self.design.X, start, start)

    @property
    def width(self) -> int:
        """The number of columns held."""
        return self._X.shape[1]

    def used(self) -> Indices:
        """The columns in which either iterate is not zero. One held column always counts, so that there is one."""
        places = np.flatnonzero(compiled.used(self._theta, self._earlier))
        return places if self.columns is None else self.columns[places]

    def select(self, columns: Indices) -> int:
        """Hold exactly `columns`, which include the used ones. Return how many had to be copied out of X."""
        arrays = self._X, self._theta, self._earlier
        if self.columns is None:
            self._hold(columns, *(array.take(columns, axis=1) for array in arrays))
            return len(columns)
        places = np.flatnonzero(np.isin(self.columns, columns, assume_unique=True))
        new = np.setdiff1d(columns, self.columns, assume_unique=True)
        zeros = np.zeros((len(self._theta), len(new)))
        pairs = zip(arrays, (self.design.X.take(new, axis=1), zeros, zeros), strict=True)
        joined = (np.concatenate([old.take(places, axis=1), added], axis=1) for old, added in pairs)
        self._hold(np.concatenate([self.columns[places], new]), *joined)
        return len(new)

    def widen(self) -> None:
        """Hold every column."""
        if self.columns is not None:
            stacks = (widened(stack, self.columns, self.dim) for stack in (self._theta, self._earlier))
            self._hold(None, self.design.X, *stacks)

    def advance(self, screen: Screen, limit: int) -> tuple[Stretch, Demand | None]:
        """Up to `limit` more iterates, and what the one after them needs if `screen` does not cover it."""
        most = min(_STRETCH_ENTRIES // self._theta.size, _STRETCH_SECONDS // (self.width * self.column_seconds))
        # Short stretches at first, so that a run which stops at convergence overshoots little.
        length = min(max(int(most), 1), 8 + self.done // 2, limit, self.left)
        stacks, measures = np.empty((length, *self._theta.shape)), np.empty((length, 4))
        data = self._X, *self.design[1:], self._target
        state = self._theta, self._earlier, self._levels, self.residual, self._scratch
        made, *demand = compiled.advance(data, tuple(self.rule), tuple(screen), state, stacks, measures)
        if made:
            self._theta, self._earlier = stacks[made - 1], stacks[made - 2] if made > 1 else self._theta
        self.done, self.left = self.done + made, self.left - made
        measures[:made, 0] += self._missed
        return Stretch(stacks[:made], measures[:made].T.tolist(), self.columns), Demand(
            *demand
        ) if made < length else None

    def _hold(self, columns: Indices | None, X: Array, theta: Array, earlier: Array) -> None:
        self.columns, self._X, self._theta, self._earlier = columns, frozen(X), theta, earlier
        self._scratch = np.empty((2, *theta.shape))
        self._target = frozen(self._star if columns is None else self._star[columns])
        outside = self._signal[:0] if columns is None else np.setdiff1d(self._signal, columns, assume_unique=True)
        self._missed = float(self._star[outside] @ self._star[outside])
