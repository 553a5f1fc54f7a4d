"""The ℓ1 block certificate: q_g ≥ uᵀBv for B = I − αĤ and all unit u and v in the cone.

The cone absorbs a bounded part of B's cross and off-support blocks. The rest is a sparse comparison
matrix K, on the inward direction, the remainder of the support, and each column off the support.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from bounds.estimation.hessian import global_hessian
from solvers.problem import EPSILON, Array, Indices, Problem

_TILE = 384
_PAIRS_PER_COLUMN = 10
_LEAST_PAIRS = 20_000

_DENSE_SIZE = 120
_MARGIN = 1e-4
_LANCZOS_TOLERANCE = 1e-5

_EVALUATIONS = 25
"""For each threshold that the search moves."""


def level(entries: Array, first: Array, second: Array) -> Array:
    """The least threshold that absorbs an entry of B together with the cross terms of its row and its column."""
    return np.maximum(entries + np.abs(first + second), np.abs(first - second) - entries)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Entries above B's diagonal, highest level first. Every other pair has a level of at most `rest`."""

    first: Indices
    second: Indices
    entries: Array
    levels: Array
    rest: float


def highest_pairs(X: Array, scale: float, cross: Array, off: Array) -> Pairs:
    """The pairs of highest level among the columns that `off` marks, for B = I − scale·XᵀX."""
    dim = X.shape[1]
    budget = max(_PAIRS_PER_COLUMN * dim, _LEAST_PAIRS)
    # A column of the support never passes the test below.
    reach = np.where(off, np.abs(cross) / scale, -np.inf)
    found: list[tuple[Indices, Indices, Array, Array]] = []
    rest, count = 0.0, 0
    for top in range(0, dim, _TILE):
        rows = slice(top, top + _TILE)
        panel = np.ascontiguousarray(X[:, rows]) if dim > _TILE else X
        for left in range(top, dim, _TILE):
            columns = slice(left, left + _TILE)
            gram = panel.T @ (panel if left == top else X[:, columns])
            # A level is at most |B_jk| + |c_j| + |c_k|, which is quicker to test.
            size = np.abs(gram)
            size += reach[columns]
            passing = size > (rest / scale - reach[rows])[:, None]
            place = np.flatnonzero(np.triu(passing, 1) if left == top else passing)
            first, second = place // gram.shape[1] + top, place % gram.shape[1] + left
            entries = -scale * gram.ravel()[place]
            found.append((first, second, entries, level(entries, cross[first], cross[second])))
            count += len(place)
            if count > 2 * budget:
                found, rest = _prune(found, budget, rest)
                count = len(found[0][0])
    [(first, second, entries, levels)], rest = _prune(found, budget, rest)
    order = np.argsort(-levels)
    return Pairs(first[order], second[order], entries[order], levels[order], rest)


def _prune(
    found: list[tuple[Indices, Indices, Array, Array]], budget: int, rest: float
) -> tuple[list[tuple[Indices, Indices, Array, Array]], float]:
    first, second, entries, levels = map(np.concatenate, zip(*found, strict=True))
    if len(levels) > budget:
        rest = max(rest, float(np.partition(levels, -budget - 1)[-budget - 1]))
    kept = levels > rest
    return [(first[kept], second[kept], entries[kept], levels[kept])], rest


@dataclass(frozen=True, eq=False)
class Comparison:
    """K, by its diagonal and by the positive `values` of one triangle."""

    diagonal: Array
    first: Indices
    second: Indices
    values: Array

    @cached_property
    def linked(self) -> Indices:
        """The rows that have an entry off the diagonal. Each of the others is an eigenvector as it stands."""
        return np.flatnonzero(np.bincount(np.concatenate([self.first, self.second])))

    @cached_property
    def _core(self) -> Any:
        size = len(self.linked)
        place = np.empty(len(self.diagonal), dtype=np.intp)
        place[self.linked] = own = np.arange(size)
        first, second = place[self.first], place[self.second]
        where = np.concatenate([first, second, own]), np.concatenate([second, first, own])
        values = np.concatenate([self.values, self.values, self.diagonal[self.linked]])
        if size > _DENSE_SIZE:
            return scipy.sparse.csr_array((values, where), shape=(size, size))
        core = np.zeros((size, size))
        core[where] = values
        return core

    @cached_property
    def estimate(self) -> float:
        """Near the largest eigenvalue, but possibly below it: good for a search, and never a certificate."""
        from scipy.sparse.linalg import ArpackError, eigsh

        if len(self.linked) > _DENSE_SIZE:
            start = np.ones(len(self.linked))
            try:
                found = eigsh(
                    self._core, 1, which="LA", v0=start, ncv=12, tol=_LANCZOS_TOLERANCE, return_eigenvectors=False
                )
            except ArpackError:  # It can break down on repeated eigenvalues. No eigenvalue exceeds every row's sum.
                found = self._core @ start
        else:
            found = np.linalg.eigvalsh(self._core)
        return float(max(found.max(initial=-np.inf), self.diagonal.max()))

    def weights(self) -> Array:
        """A positive w with Kw ≈ λw − 1, for a λ just above the estimate, and 1 on the rows that are not linked."""
        from scipy.sparse.linalg import cg

        size = len(self.linked)
        error = _LANCZOS_TOLERANCE if size > _DENSE_SIZE else 1e-9
        above = self.estimate + _MARGIN * abs(1 - self.estimate) + error * (1 + self.estimate)
        weights = np.ones(len(self.diagonal))
        if size > _DENSE_SIZE:
            shifted = above * scipy.sparse.eye_array(size) - self._core
            solved = cg(shifted, np.ones(size), rtol=0, atol=1e-3, maxiter=2000)[0]
        else:
            solved = np.linalg.solve(above * np.eye(size) - self._core, np.ones(size))
        weights[self.linked] = np.maximum(np.abs(solved), EPSILON)
        return weights

    def bound(self, weights: Array) -> float:
        """maxⱼ (Kw)ⱼ/wⱼ, raised for rounding. Any positive w makes it an upper bound (Collatz and Wielandt)."""
        size = len(weights)
        sums = np.bincount(self.first, self.values * weights[self.second], size)
        sums = sums + np.bincount(self.second, self.values * weights[self.first], size)
        return float((self.diagonal + sums / weights * (1 + (size + 4) * EPSILON)).max())


@dataclass(frozen=True)
class Thresholds:
    """What the cone absorbs: T of each pair, γ ≤ T of each inward cross term, and κ of each sideways one."""

    pair: float
    inward: float
    sideways: float


@dataclass(frozen=True, eq=False)
class Certificate:
    """The bound, and all that is needed to check it. Rows of K that are not in `index` have the weight 1."""

    value: float
    thresholds: Thresholds
    index: Indices
    weights: Array


@dataclass(frozen=True, eq=False)
class _Blocks:
    """B in the cone's coordinates. K has a row for each column of X, then the inward and the sideways row."""

    support: int
    off: Array
    along: float
    """zᵀBz, for the unit inward direction z."""
    turn: float
    """The length of the sideways part of Bz."""
    across: tuple[float, float]
    """The extreme eigenvalues of B's sideways block."""
    inward: Array
    """b_j = zᵀBe_j/√s, and 0 on the support."""
    sideways: Array
    """The length of the sideways part of Be_j, and 0 on the support."""
    diagonal: Array
    pairs: Pairs
    rounding: float

    def comparison(self, at: Thresholds, quadratic: bool) -> Comparison:
        """K. A quadratic form need not fear a negative diagonal."""
        dim, root, pairs = len(self.off), math.sqrt(self.support), self.pairs
        cross = np.clip(self.inward, -at.inward, at.inward)
        # Clipping raises no level, so the pairs below the threshold stay there.
        count = len(pairs.levels) - int(np.searchsorted(pairs.levels[::-1], at.pair, side="right"))
        first, second = pairs.first[:count], pairs.second[:count]
        excess = level(pairs.entries[:count], cross[first], cross[second]) - at.pair
        inward = np.flatnonzero(cross != self.inward)
        sideways = np.flatnonzero(self.sideways > at.sideways)
        links = [
            (first, second, excess),
            (inward, np.full(len(inward), dim), root * np.abs(self.inward - cross)[inward]),
            (sideways, np.full(len(sideways), dim + 1), self.sideways[sideways] - at.sideways),
            ([dim], [dim + 1], [self.turn + root * at.sideways]),
        ]
        first, second, values = map(np.concatenate, zip(*links, strict=True))
        low, high = self.across
        own = self.diagonal + 2 * np.abs(cross) if quadratic else level(self.diagonal, cross, cross)
        corner = [self.along + self.support * at.pair, high if quadratic else max(high, -low)]
        diagonal = np.maximum(np.concatenate([np.where(self.off, own - at.pair, 0), corner]), 0)
        return Comparison(diagonal, first[values > 0], second[values > 0], values[values > 0])


def certify(problem: Problem, step: float) -> tuple[Certificate, Certificate]:
    """Certificates for uᵀBv and for vᵀBv. They are one, unless the step is long enough to overshoot."""
    blocks = _blocks(problem, step)
    bilinear = _search(blocks, quadratic=False)
    at = bilinear.thresholds
    if np.array_equal(blocks.comparison(at, True).diagonal, blocks.comparison(at, False).diagonal):
        return bilinear, bilinear
    return bilinear, min(bilinear, _search(blocks, quadratic=True), key=lambda found: found.value)


def _blocks(problem: Problem, step: float) -> _Blocks:
    X, scale, off = problem.X, step / problem.rows, problem.theta_star == 0
    z = -np.sign(problem.theta_star[~off])
    support = len(z)
    z /= math.sqrt(support)
    rows = -scale * (X[:, ~off].T @ X)
    rows[:, ~off] += np.eye(support)
    inward = z @ rows
    rows -= np.outer(z, inward)
    turn = rows[:, ~off] @ z
    across = np.linalg.eigvalsh(rows[:, ~off] - np.outer(turn, z))
    cross = np.where(off, inward, 0) / math.sqrt(support)
    squares = step * global_hessian(problem).diagonal
    # An error of δ in each entry of B moves uᵀBv by at most δ‖u‖₁‖v‖₁ ≤ 4sδ.
    error = (problem.rows + 8 * support + 16) * EPSILON * (1 + float(squares.max()))
    return _Blocks(
        support,
        off,
        float(inward[~off] @ z),
        float(np.linalg.norm(turn)),
        (float(across[0]), float(across[-1])),
        cross,
        np.where(off, np.linalg.norm(rows, axis=0), 0),
        1 - squares,
        highest_pairs(X, scale, cross, off),
        4 * support * error,
    )


def _search(blocks: _Blocks, quadratic: bool) -> Certificate:
    """Tune the thresholds on an estimate of K's eigenvalue, and certify the best by weights."""
    from scipy.optimize import minimize

    pairs, widest = blocks.pairs, float(blocks.sideways.max())

    def thresholds(point: Array) -> Thresholds:
        pair = max(float(point[0]), pairs.rest)
        inward, sideways = np.clip([point[1], point[-1]], 0, 1).tolist()
        return Thresholds(pair, inward * pair, sideways * widest)

    def estimate(point: Array) -> float:
        # Rounded, so that a change of units cannot break a tie and send the search elsewhere.
        return round(blocks.comparison(thresholds(point), quadratic).estimate, 9)

    ranks = [rank for rank in 4 ** np.arange(12) - 1 if rank < len(pairs.levels)]
    trials = [*pairs.levels[ranks], pairs.rest if ranks else 2 * np.abs(blocks.inward).max()]
    shares = [0.5, 0.8] if blocks.support > 1 else [0.5]
    start = min((np.array([trial, *shares]) for trial in trials), key=estimate)
    simplex = np.vstack([start, start + np.diag([0.05 * start[0] + 1e-3, 0.1, -0.3][: len(start)])])
    options = {"initial_simplex": simplex, "maxfev": _EVALUATIONS * len(start), "xatol": np.inf, "fatol": 1e-5}
    best = thresholds(minimize(estimate, start, method="Nelder-Mead", options=options).x)
    comparison = blocks.comparison(best, quadratic)
    weights = comparison.weights()
    index = comparison.linked
    return Certificate(comparison.bound(weights) + blocks.rounding, best, index, weights[index])
