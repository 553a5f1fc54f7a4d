"""Matrix completion: how θ lies in the user's table, and its centralized solution at a cost that follows its rank.

That is FISTA, with each SVD replaced by one step of a subspace iteration that goes on from the last.
That is no exact projection, and need not be: the duality gap of the result is computed from the result alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvers.problem.arrays import EPSILON, Array, Indices, InputError
from solvers.problem.fista import fista
from solvers.problem.reference import Reference
from solvers.problem.regularizers import shrink
from solvers.problem.singular import largest_value

SOLVED = 1e-10
"""A duality gap below this share of |⟨∇L(0), θ⟩|, which is at least what θ gains on 0, counts as solved."""

PENALTY_RANGE = (0.01, 0.9)
"""The default penalty stays within these shares of the least one that gives θ̂ = 0."""

_STILL = 1e-13
_LEAST_CURVATURE = 1e-4
"""As a share of the largest. A longer step would only magnify rounding."""
_CHECK_EVERY = 20
_SPARE = 16
"""Singular vectors that are followed beyond those that are kept."""
_FEWEST_ITERATIONS = 120
_WORK = 6e10
"""After its fewest iterations, the solver stops once it has done about this many operations."""

_Lower = Callable[[Array, float, Array], Array]
"""The singular values after a proximal step, from those before it, its length, and the fit at the observed cells."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The user's table is θ as a matrix, with `centres` added to each row."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    names: tuple[str, str]
    """What the file calls a row and a column."""
    centres: Array
    """What was taken off each column before the fit."""
    means: Array
    """Each column's mean over its training entries, or that of all of them where it has none."""


def column_means(columns: Indices, values: Array, width: int) -> Array:
    """The mean of the `values` in each of `width` columns, or that of all values where a column has none."""
    counts = np.bincount(columns, minlength=width)
    return np.where(counts, np.bincount(columns, values, width) / np.maximum(counts, 1), values.mean())


@dataclass(frozen=True, eq=False)
class _Cells:
    """The loss as `least` + ½ Σ weight·(θ − target)² over the distinct observed `places`."""

    shape: tuple[int, int]
    places: Indices
    weights: Array
    targets: Array
    least: float

    @classmethod
    def of(cls, X: Any, y: Array, shape: tuple[int, int]) -> "_Cells":
        places, cell = np.unique(X.indices, return_inverse=True)
        squares = np.bincount(cell, X.data**2)
        targets = np.bincount(cell, X.data * y) / np.where(squares > 0, squares, 1)
        return cls(shape, places, squares / len(y), targets, float(np.mean((X.data * targets[cell] - y) ** 2)) / 2)

    def excess(self, fit: Array | float) -> float:
        """The loss above `least`."""
        return float(self.weights @ (fit - self.targets) ** 2) / 2

    def gradient(self, fit: Array | float) -> Array:
        return self.weights * (fit - self.targets)

    def dual(self, fit: Array | float) -> float:
        """The dual norm of the gradient."""
        gradient = np.zeros(self.shape)
        gradient.put(self.places, self.gradient(fit))
        return largest_value(gradient)


def complete(
    X: Any, y: Array, shape: tuple[int, int], radius: float | None = None, penalty: float | None = None
) -> tuple[Reference, float]:
    """Minimize ‖y − Xθ‖²/(2N), for a CSR X with one entry in each row, at a nuclear `radius` or `penalty`.

    With neither, the penalty is the dual norm that the gradient would have if the solution's own residuals were
    noise, spread evenly over the matrix. That is the square-root lasso. The radius is returned too.
    """
    cells = _Cells.of(X, y, shape)
    if radius is not None:
        return _solve(cells, lambda values, *_: shrink(values[None], radius)[0], radius)
    if not (most := cells.dual(0.0)):
        raise InputError("every observed entry is 0, so the solution is 0")
    edge = sum(side**-0.5 for side in shape) * math.sqrt(2 * float(cells.weights.sum()) / len(y))

    def lower(values: Array, step: float, fit: Array) -> Array:
        level = penalty or most * np.clip(edge * math.sqrt(cells.least + cells.excess(fit)) / most, *PENALTY_RANGE)
        return np.asarray(np.maximum(values - step * level, 0))

    return _solve(cells, lower, None)


def _solve(cells: _Cells, lower: _Lower, radius: float | None) -> tuple[Reference, float]:
    """Without a radius, the result's is its own norm."""
    places, leading, theta = cells.places, _Leading(cells.shape), np.zeros(cells.shape)
    # A matrix of low rank is spread over all entries, so it sees about the mean curvature, far below the largest.
    most, curvature = float(cells.weights.max()), float(cells.weights.sum()) / theta.size
    norm, still = 0.0, False

    def descend(point: Array) -> Array:
        """As `Backtracking`, but it touches only the observed cells, and lets the curvature fall again."""
        nonlocal curvature, norm, still
        fit = point.take(places)
        while True:
            point.put(places, fit - (descent := cells.gradient(fit) / curvature))
            left, values, right = leading.of(point)
            point.put(places, fit)
            values = lower(values, 1 / curvature, theta.take(places))
            rank = int(np.count_nonzero(values))
            leading.keep(right, rank)
            following = (left[:, :rank] * values[:rank]) @ right[:rank]
            move = following - point
            length, seen = float(np.vdot(move, move)), float(cells.weights @ move.take(places) ** 2)
            if seen <= curvature * length or curvature >= most:
                break
            curvature = min(max(seen / length, 1.5 * curvature), most)
        curvature, norm = max(0.97 * curvature, _LEAST_CURVATURE * most), float(values.sum())
        still = bool(length <= _STILL**2 * (values @ values) + (4 * EPSILON) ** 2 * (descent @ descent))
        return np.asarray(following)

    iteration, checked, run = 0, 0, fista(theta, descend)
    while True:
        iteration, theta = iteration + 1, next(run)
        spent = iteration >= _FEWEST_ITERATIONS and leading.work >= _WORK
        if spent or (still and iteration >= checked + _CHECK_EVERY):
            checked, found = iteration, _certified(cells, theta, radius or norm)
            if spent or found.solved:
                return found, radius or norm


def _certified(cells: _Cells, theta: Array, radius: float) -> Reference:
    fit = theta.take(cells.places)
    # No matrix has a loss below `least`, which is the sharper bound where the ball does not bind.
    gap = min(max(float(cells.gradient(fit) @ fit) + radius * cells.dual(fit), 0.0), excess := cells.excess(fit))
    return Reference(theta.ravel(), cells.least + excess, gap, gap <= SOLVED * abs(float(cells.gradient(0.0) @ fit)))


class _Leading:
    """The leading singular triplets of matrices that change little from one to the next."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.work, self._side, self._rng = 0.0, min(shape), np.random.default_rng(0)
        self._right = self._rng.standard_normal((2 * _SPARE, shape[1]))

    def of(self, matrix: Array) -> tuple[Array, Array, Array]:
        """An SVD of the part of `matrix` that the followed vectors see, or of all of it where that is as cheap."""
        whole = 3 * len(self._right) > self._side
        self.work += 3e6 + matrix.size * (20 * self._side if whole else 6 * len(self._right) + 150)
        if whole:
            return np.linalg.svd(matrix, full_matrices=False)
        basis = np.linalg.qr(matrix @ self._right.T)[0]
        right, values, inner = np.linalg.svd(matrix.T @ basis, full_matrices=False)
        return basis @ inner.T, values, right.T

    def keep(self, right: Array, rank: int) -> None:
        """Follow `rank` of the rows of `right` and some spare ones, which are new if it has too few."""
        wanted = rank + max(_SPARE, rank // 2)
        new = self._rng.standard_normal((max(wanted - len(right), 0), right.shape[1]))
        self._right = np.vstack([right[:wanted], new])
