"""The ℓ1 block certificate: q_g ≥ uᵀBv for B = I − αĤ and all unit u and v in the cone.

The cone absorbs a bounded part of B's cross and off-support blocks. The rest is a sparse comparison
matrix K, on the inward direction, the remainder of the support, and each column off the support.
"""

import math
from dataclasses import dataclass

import numpy as np

from bounds.cone.pairs import Pairs, highest_pairs, level
from bounds.cone.perron import Comparison
from bounds.estimation.hessian import global_hessian
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.covariance import Indices

_EVALUATIONS = 25
"""For each threshold that the search moves."""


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
