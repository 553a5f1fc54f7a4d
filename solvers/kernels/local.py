"""Screening for DGD-CTA with each agent on its own columns, where together they use too many.

Agent i projects uⱼ = (WΘ)ᵢⱼ − (αm/N) xⱼᵀr, with its own part xⱼ of column j and its own residual r. Its last pass
over its rows took xⱼᵀaₖ for orthonormal aₖ that span its last few residuals. With r = Σ cₖaₖ + e,

    |uⱼ| ≤ |(WΘ)ᵢⱼ − (αm/N) Σ cₖ xⱼᵀaₖ| + (αm/N)‖xⱼ‖‖e‖.

A few anchors follow a residual for far longer than one does. Only the columns whose bound reaches a guessed level are
read, from a copy in which each is contiguous. If their threshold is at least that level, the others stay zero.
Costs are counted in an agent's columns, and never decide what an iterate is.
"""

import math
from collections import deque
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from solvers.kernels import compiled
from solvers.kernels.batch import Batch
from solvers.kernels.compiler import frozen, summing
from solvers.kernels.drawn import Singles
from solvers.kernels.working import WorkingSet
from solvers.methods import Scheme
from solvers.problem import Array, Indices

LEAST_ENTRIES = 2**17
"""On a smaller shard, Python's work for each agent outweighs the gain."""

_LEAST_ROWS = 16
_SHARE, _COPY_ENTRIES = 0.25, 2**23
"""The agents' copies take at most this share of X, and at most this many entries."""

_ANCHORS = 4
_GATHER, _PASS = 8, 2
"""What it costs to copy a column, and to pass over one."""


@summing
def _doubts(
    mixed: Array, products: Singles, norms: Array, c: Array, slack: float, level: float, out: NDArray[np.bool_]
) -> None:
    """Mark the columns whose bound is not known to be below `level`. The `products` are in units of their norms."""
    c0, c1, c2, c3 = c[0], c[1], c[2], c[3]
    for j in range(len(norms)):
        known = c0 * products[0, j] + c1 * products[1, j] + c2 * products[2, j] + c3 * products[3, j]
        out[j] = not abs(mixed[j] - norms[j] * known) + slack * norms[j] < level


@summing
def _subtract(copy: Array, slots: Indices, residual: Array, point: Array) -> None:
    for k in range(len(slots)):
        total = 0.0
        for i in range(len(residual)):
            total += copy[slots[k], i] * residual[i]
        point[k] -= total


@summing
def _add_images(copy: Array, slots: Indices, theta: Array, out: Array) -> None:
    for k in range(len(slots)):
        for i in range(len(out) if theta[k] else 0):
            out[i] += theta[k] * copy[slots[k], i]


class _Agent:
    """One agent's residual, its copy of the columns that it has needed, and what it knows of all of them."""

    def __init__(self, X: Array, y: Array, theta: Array, room: int, working: WorkingSet) -> None:
        self._X, self._y, self._scale, self._penalty = X, y, -working.sparsity.scale, working.penalty
        self._copy, self._count, self._slots = np.empty((room, len(y))), 0, np.full(len(theta), -1)
        self._norms, self._cosines = np.sqrt(np.einsum("ij,ij->j", X, X)), np.zeros((_ANCHORS, len(theta)), np.float32)
        self._anchors, self._marks = np.zeros((_ANCHORS, len(y))), np.empty(len(theta), bool)
        self._residuals = deque([X @ theta - y], maxlen=_ANCHORS)
        self._thresholds: deque[float] = deque(maxlen=4)
        self._depth, self._waste = np.array([working.penalty.size]), math.inf
        self.cost = 0.0

    def step(self, mixed: Array, out: Array) -> bool:
        """Write the next θᵢ into the zeros of `out`, unless it needs more columns than there is room for."""
        residual, level = self._residuals[-1], self._guess()
        for surveyed in False, False, True:
            # A pass is due once needless columns have cost as much as it does.
            if surveyed or self._waste > _PASS * len(mixed):
                level, surveyed = self._survey(mixed), True
            slots, columns = self._fetch(mixed, level, surveyed)
            if len(slots):
                _subtract(self._copy, slots, self._scale * residual, point := mixed.take(columns))
                following, threshold = self._prox(point)
                self.cost += 3 * len(slots)
                if threshold >= level:
                    break
                # More columns only raise the threshold, so the second try is enough.
                level = 0.999 * threshold
            elif surveyed:
                return False
            else:
                self._waste = math.inf
        else:
            return False
        out[columns] = following
        self._residuals.append(-self._y)
        _add_images(self._copy, slots, following, self._residuals[-1])
        self._thresholds.append(threshold)
        self._waste += int(np.count_nonzero(np.abs(point) <= level))
        return True

    def _guess(self) -> float:
        """A little under the threshold of two iterations ago, which serves an oscillation too."""
        past = self._thresholds
        if len(past) < 4:
            return 0.9 * past[max(len(past) - 2, 0)] if past else 0.0
        return max(0.998 * past[2] - 1.5 * abs(past[2] - past[0]), 0.8 * past[2])

    def _fetch(self, mixed: Array, level: float, surveyed: bool) -> tuple[Indices, Indices]:
        """The slots and the columns that may reach `level`. None, if there is no room or a pass would be cheaper."""
        residual, nothing = self._residuals[-1], (np.empty(0, np.intp),) * 2
        c = self._anchors @ residual
        # Each cosine is held in single precision.
        slack = self._scale * float(np.linalg.norm(residual - c @ self._anchors) + np.abs(c).sum() * 2.0**-23)
        _doubts(mixed, self._cosines, self._norms, c * self._scale, slack, level, self._marks)
        columns = np.flatnonzero(self._marks)
        slots = self._slots.take(columns)
        new = columns[slots < 0]
        cheap = _GATHER * len(new) < _PASS * len(mixed) / 4 and self._count + len(new) <= len(self._copy)
        if len(columns) > len(self._copy) or not (surveyed or cheap):
            return nothing
        self._waste += 0 if surveyed else 2 * _GATHER * len(new)
        if len(new):
            if self._count + len(new) > len(self._copy):
                self._slots[:], self._count, new = -1, 0, columns
            self._copy[self._count : self._count + len(new)] = self._X.take(new, axis=1).T
            self._slots[new] = np.arange(self._count, self._count + len(new))
            self._count, self.cost = self._count + len(new), self.cost + min(_GATHER * len(new), _PASS * len(mixed))
            slots = self._slots.take(columns)
        return slots, columns

    def _survey(self, mixed: Array) -> float:
        """Read all of the agent's rows, for new anchors. Return a level just under this iteration's threshold."""
        anchors = np.linalg.qr(np.array(self._residuals).T)[0].T
        self._anchors[: len(anchors)] = anchors
        products = self._anchors @ self._X
        np.divide(products, np.where(self._norms > 0, self._norms, 1), out=self._cosines)
        self._waste, self.cost = 0.0, self.cost + _PASS * len(mixed)
        return 0.999 * self._prox(mixed - self._scale * (self._anchors @ self._residuals[-1]) @ products)[1]

    def _prox(self, point: Array) -> tuple[Array, float]:
        out, threshold = np.empty((1, len(point))), np.empty(1)
        compiled.prox(point[None], *self._penalty[:2], frozen(self._penalty.weights), self._depth, threshold, out)
        return out[0], float(threshold[0])


def suits(working: WorkingSet) -> bool:
    """Whether a run is one for this module, whose residuals follow from sums only under the squared loss."""
    X, _, offsets, _, logistic = working.design
    large = X.size >= (len(offsets) - 1) * LEAST_ENTRIES and np.diff(offsets).min() >= _LEAST_ROWS
    return large and working.scheme is Scheme.CTA and not (logistic or len(working.penalty.weights))


def run(working: WorkingSet, few: int) -> Generator[Batch, None, bool]:
    """Iterate while that pays, from a state that holds every column. Return whether only `few` are then in use."""
    X, y, offsets, *_ = working.design
    agents, dim = len(offsets) - 1, working.dim
    room = int(min(_SHARE * dim, _COPY_ENTRIES / len(X)))
    # Scattered columns cost a few times as much as a stream of them, so a fuller iterate gains nothing.
    if 2 * np.count_nonzero(working.theta, axis=1).max() > room:
        return False
    mixed = np.empty((agents, dim))
    team: list[_Agent] = []
    credit = allowance = 12.0 * dim
    while working.left and credit > 0:
        np.matmul(working.steps.ahead(working.left)[0], working.theta, out=mixed)
        following = np.zeros((agents, dim))
        for i in range(agents):
            if i == len(team):
                rows = slice(offsets[i], offsets[i + 1])
                team.append(_Agent(X[rows], y[rows], working.theta[i], room, working))
            if not team[i].step(mixed[i], following[i]):
                return False
            credit, team[i].cost = credit - team[i].cost / agents, 0.0
        credit = min(credit + 0.8 * dim, allowance)
        yield working.accept(following[None])
        if working.done % 32 == 0 and len(working.used()) <= few:
            return True
    return False
