"""The compiled loop's data and state, on every column of X or on a copy of a few."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from solvers.kernels import compiled
from solvers.kernels.batch import Batch, widened
from solvers.kernels.compiler import frozen, share
from solvers.kernels.lowering import lower
from solvers.methods import Method
from solvers.problem import Array, Indices, Network, Problem
from solvers.problem.losses import Logistic
from solvers.problem.regularizers import L1Ball, L1Penalty

_BATCH_ENTRIES, _BATCH_SECONDS = 2**16, 0.02
"""The compiled loop returns at least this often, for progress and for Ctrl-C."""

_DRAWN_ENTRIES, _DRAWN_ITERATIONS = 2**18, 256
"""Mixing steps are drawn this far ahead."""

_GRAM_DIM = 1000
_ROUNDING = 2e-14
_NONE = frozen(np.empty((0, 0)))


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


class Demand(NamedTuple):
    """An iteration's |c| and drift, and the least threshold that its working columns give."""

    multiple: float
    drift: float
    threshold: float


class Screen(NamedTuple):
    """The columns left out stay zero while |c| and the drift are below these shares of the threshold."""

    anchor: Array
    multiple: float
    drift: float


EVERYTHING = Screen(np.empty(0), 0.0, 0.0)
"""No column is left out, so nothing is checked."""


class Shrinkage(NamedTuple):
    """The projection on the ℓ1 `ball` of radius `size`, or else a threshold of `size` times each column's weight."""

    ball: bool
    size: float
    weights: Array
    """Empty if all are 1."""


class Steps:
    """The matrices of the coming iterations: `stride` for each, or one for all if `stride` is 0."""

    def __init__(self, network: Network, mixes: int) -> None:
        self._source, self._agents = network.steps(), network.agents
        self.stride = 0 if network.distinct_steps == 1 else mixes
        self.blend = 0.0
        """At least the δ of every step that has been drawn, or 0 if they are all the same."""
        self.mean = frozen(np.full((1, self._agents), 1 / self._agents))
        self._held = frozen(next(network.steps())[None])[: 0 if self.stride else 1]
        self.corners = self.mean if self.stride else self._held[0]
        """Rows of which every row that has been drawn is a convex combination."""

    def ahead(self, left: int) -> Array:
        """The steps of at least one of the `left` iterations. They stay the next ones until they are `used`."""
        if not len(self._held):
            count = min(max(_DRAWN_ENTRIES // self._agents**2, 1), _DRAWN_ITERATIONS, left)
            self._held = frozen(np.array(list(islice(self._source, self.stride * count))))
            # A row with no entry under (1 − δ)/m is (1 − δ)/m in each place, plus δ times a row of chances.
            if (blend := 1 - self._agents * float(self._held.min())) > self.blend:
                # New corners call for a new pass over X, so they come with a margin.
                self.blend = max(min(1.1 * blend, 1.0), blend)
                self.corners = frozen((1 - self.blend) * self.mean + self.blend * np.eye(self._agents))
        return self._held

    def used(self, iterations: int) -> None:
        """Go on by so many iterations."""
        self._held = self._held[self.stride * iterations :]


class WorkingSet:
    """The stacks of a run, held on some `columns` outside which the iterates are zero. None stands for every column."""

    columns: Indices | None
    theta: Array
    earlier: Array

    def __init__(self, problem: Problem, method: Method, step: float, iterations: int) -> None:
        assert method.program is not None
        self._code, self.sparsity = lower(method.program, step, problem.weight)
        self.design, self.dim, self.scheme = design_of(problem, iterations), problem.dim, method.scheme
        self.steps, self.done, self.left = Steps(problem.network, self._code.mixes), 0, iterations
        agents, rows = problem.agents, len(self.design.y)
        if isinstance(penalty := problem.regularizer, L1Ball):
            self.penalty = Shrinkage(True, float(penalty.radius), np.empty(0))
        else:
            assert isinstance(penalty, L1Penalty)
            weights = np.empty(0) if penalty.weights is None else penalty.thresholds(self.dim) / penalty.strength
            self.penalty = Shrinkage(False, step * penalty.strength, weights)
        self.residual, self.thresholds = np.zeros(rows), np.zeros(agents)
        """Those of the last iteration that was tried."""
        self.column_seconds = 1e-9 * (0.25 * rows + 0.05 * agents**2 + 2 * agents)
        """About what one column adds to an iteration."""
        self._levels = np.full(agents, self.penalty.size)
        self._star, self._signal = problem.theta_star, np.flatnonzero(problem.theta_star)
        # Coefficients cost m²N products for each mix.
        dear = self.sparsity.coefficients and agents**2 > self.dim
        self.may_screen = self.sparsity.proved and self.penalty.size > 0 and not (self.design.gram or dear)
        length = rows if self.sparsity.coefficients and self.may_screen else 0
        self._coefficients = np.zeros((self._code.slots + 2, agents, length))
        """The C of each slot, where a column that is left out holds s·Cxⱼ."""
        start = np.require(problem.theta0, requirements=["C", "W"])
        self._hold(None, self.design.X, start, start)

    @property
    def width(self) -> int:
        """The number of columns held."""
        return self._X.shape[1]

    def reach_rows(self) -> Array:
        """Rows whose convex combinations include those of the coming A. No rows stand for I."""
        self.steps.ahead(self.left)
        if self.sparsity.mix is not None:
            return self.steps.corners
        return self.steps.mean if self.sparsity.coefficients or self.sparsity.carrier >= 0 else _NONE

    def used(self) -> Indices:
        """The columns that cannot be left out. One held column always counts, so that there is one."""
        marks = np.arange(self.width) == 0
        for stack in self.theta, self.earlier:
            compiled.mark_used(stack, marks)
        for slot, stack in zip(self._further(), self._stacks()[2:] if self.done else (), strict=False):
            # A dense stack may also hold past iterates. A column can go once all that is left of them is rounding.
            rest = np.abs(stack - self._left_out(slot, self._X)).max(axis=0)
            marks |= ~(rest <= _ROUNDING * np.abs(stack).max() * self.sparsity.coefficients)
        return np.flatnonzero(marks) if self.columns is None else self.columns[marks]

    def select(self, columns: Indices) -> int:
        """Hold exactly `columns`, which include the used ones. Return how many had to be copied out of X."""
        arrays = self._X, *self._stacks()
        if self.columns is None:
            self._hold(columns, *(array.take(columns, axis=1) for array in arrays))
            return len(columns)
        places = np.flatnonzero(np.isin(self.columns, columns, assume_unique=True))
        new = np.setdiff1d(columns, self.columns, assume_unique=True)
        X, zeros = self.design.X.take(new, axis=1), np.zeros((len(self.theta), len(new)))
        added = X, zeros, zeros, *(self._left_out(slot, X) for slot in self._further())
        joined = (np.hstack([old.take(places, axis=1), more]) for old, more in zip(arrays, added, strict=True))
        self._hold(np.concatenate([self.columns[places], new]), *joined)
        return len(new)

    def widen(self) -> None:
        """Hold every column."""
        if self.columns is not None:
            X, further = self.design.X, [self._left_out(slot, self.design.X) for slot in self._further()]
            for whole, stack in zip(further, self._stacks()[2:], strict=True):
                whole[:, self.columns] = stack
            self._hold(None, X, *(widened(stack, self.columns, self.dim) for stack in self._stacks()[:2]), *further)

    def advance(self, screen: Screen, limit: int) -> tuple[Batch, Demand | None]:
        """Up to `limit` more iterates, and what the one after them needs if `screen` does not cover it."""
        most = min(_BATCH_ENTRIES // self.theta.size, _BATCH_SECONDS // (self.width * self.column_seconds))
        drawn = len(self.steps.ahead(self.left)) // self.steps.stride if self.steps.stride else self.left
        # Short batches at first, so that a run which stops at convergence overshoots little.
        length = min(max(int(most), 1), 8 + self.done // 2, limit, drawn)
        stacks, measures, demand = self.attempt(screen, length)
        return self.accept(stacks, measures), demand if len(stacks) < length else None

    def attempt(self, screen: Screen = EVERYTHING, length: int = 1) -> tuple[Array, Array, Demand]:
        """The next iterates on the held columns, with their measures. Unless they are accepted, one may be retried."""
        stacks, measures = np.empty((length, *self.theta.shape)), np.empty((length, 4))
        made, multiple, drift = compiled.advance(
            (self._X, *self.design[1:], self._target),
            (self._code.instructions, self._code.factors, self.done, self.sparsity.carrier, self.sparsity.scale),
            (self.steps.ahead(self.left), self.steps.stride, self.steps.mean),
            (*self.penalty[:2], self._weights),
            tuple(screen),
            (self.theta, self.earlier, self._slots, self._coefficients, self.residual, self._levels, self.thresholds),
            stacks,
            measures,
        )
        return stacks[:made], measures[:made], Demand(multiple, drift, float(self.thresholds.min()))

    def accept(self, stacks: Array, measures: Array | None = None) -> Batch:
        """Go on by these iterates. One that comes without its measures is measured here."""
        if measures is None:
            compiled.measure(stacks[0], self.theta, self.earlier, self._target, measures := np.empty((1, 4)), 0)
        if made := len(stacks):
            self.theta, self.earlier = stacks[-1], stacks[-2] if made > 1 else self.theta
        self.done, self.left = self.done + made, self.left - made
        self.steps.used(made)
        measures[:, 0] += self._missed
        return Batch(stacks, measures.T.tolist(), self.columns)

    def _further(self) -> range:
        """The slots that now hold the method's further stacks."""
        count = self._code.further
        return range(self.done % 2 * count, (self.done % 2 + 1) * count)

    def _left_out(self, slot: int, X: Array) -> Array:
        """What a further stack holds in these columns of X, if they are left out."""
        C = self._coefficients[slot]
        return self.sparsity.scale * C @ X if C.any() else np.zeros((len(C), X.shape[1]))

    def _stacks(self) -> tuple[Array, ...]:
        return self.theta, self.earlier, *(self._slots[slot] for slot in self._further())

    def _hold(self, columns: Indices | None, X: Array, *stacks: Array) -> None:
        self.columns, self._X, (self.theta, self.earlier, *further) = columns, frozen(X), stacks
        self._slots: Array = np.zeros((self._code.slots, *self.theta.shape))
        for slot, stack in zip(self._further(), further, strict=False):
            self._slots[slot] = stack
        held, weights = slice(None) if columns is None else columns, self.penalty.weights
        self._target, self._weights = frozen(self._star[held]), frozen(weights[held] if len(weights) else weights)
        outside = self._signal[:0] if columns is None else np.setdiff1d(self._signal, columns, assume_unique=True)
        self._missed = float(self._star[outside] @ self._star[outside])
        """The part of ‖θ*‖² that lies outside the columns."""
