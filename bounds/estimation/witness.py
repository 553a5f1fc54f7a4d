"""Vectors v that bound τ from below by vᵀAv/R(v)². A witness can refute a premise, never prove one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bounds.estimation.hessian import Deviation, DiagonalHessian
from solvers.problem import EPSILON, Array, Ball, Indices

_POOL = 600
_POOLS = 3
_WORTHWHILE = 0.01
"""The gain from one pool that justifies another."""
_STARTS = 24
_CLIMBERS = 5
_GREEDY_SIZE = 100
_MOMENTUM = 0.8
_STALLED = 1e-4
_THOROUGH_STEPS = 250
_THOROUGH_WORK = 1e9
_THOROUGH_ENTRIES = 2**21
"""The starts of a thorough search hold about this many numbers at most."""


@dataclass(frozen=True, eq=False)
class Witness:
    """The vector with `entries` at `index`, which shows that the τ of `form` is at least `value`."""

    form: Deviation
    index: Indices
    entries: Array
    value: float

    @property
    def vector(self) -> Array:
        """v, with all its d entries."""
        whole = np.zeros(self.form.hessian.covariance.dim)
        whole[self.index] = self.entries
        return whole


def find_witness(form: Deviation, ball: Ball, pools: int = _POOLS) -> Witness:
    """A quick search, with no matrix larger than a pool of columns. Each pool after the first reads X twice."""
    diagonal = form.diagonal()
    # One coordinate has R = 1 in either norm, and nothing beats the best one where A is diagonal.
    best = int(diagonal.argmax())
    single = Witness(form, np.array([best]), np.ones(1), float(diagonal[best]) - form.rounding)
    if isinstance(form.hessian, DiagonalHessian):
        return single
    if ball.entrywise:
        return max(single, *_pooled(form, ball, diagonal, pools), key=lambda witness: witness.value)
    return _from_random_starts(single, ball, starts=4, steps=60)


def improve_witness(known: Witness, ball: Ball, patient: bool) -> Witness:
    """A thorough search over all d coordinates at once. Unless `patient`, large data gets fewer steps."""
    rows, dim = known.form.hessian.X.shape
    steps = _THOROUGH_STEPS if patient else int(np.clip(_THOROUGH_WORK / (dim * min(dim, rows)), 5, _THOROUGH_STEPS))
    most = 128 if ball.entrywise and dim <= 2 * _POOL else 16
    return _from_random_starts(known, ball, max(min(most, _THOROUGH_ENTRIES // dim), 1), steps)


def _from_random_starts(known: Witness, ball: Ball, starts: int, steps: int) -> Witness:
    form = known.form
    rows, dim = form.hessian.X.shape
    apply = form.dense().__rmatmul__ if dim <= min(rows, 2 * starts * steps) else form.apply
    points = np.vstack([known.vector, np.random.default_rng(starts).standard_normal((starts, dim))])
    vector = _climb(apply, points, ball, steps)
    found = _scored(form, np.arange(dim), vector, float(apply(vector[None])[0] @ vector))
    return max(known, found, key=lambda witness: witness.value)


def _pooled(form: Deviation, ball: Ball, score: Array, pools: int) -> list[Witness]:
    """Solve on a pool of columns, then trade the unused ones for those with the steepest slope at the result."""
    dim = len(score)
    found: list[Witness] = []
    for _ in range(1 if dim <= _POOL else pools):
        if found:
            score = np.abs(form.apply(found[-1].vector[None])[0])
            score[found[-1].index] = np.inf
        pool = np.sort(np.argpartition(score, -min(_POOL, dim))[-_POOL:])
        A = form.dense() if dim <= _POOL else form.block(pool)
        starts = [_greedy(A), np.random.default_rng(0).standard_normal((2, len(A)))]
        vector = _climb(partial(_product, A), np.vstack(starts + [last.vector[pool] for last in found[-1:]]), ball, 100)
        found.append(_scored(form, pool, vector, float(vector @ A @ vector)))
        if len(found) > 1 and found[-1].value - found[-2].value <= _WORTHWHILE * abs(found[-2].value):
            break
    return found


def _product(A: Array, rows: Array) -> Array:
    """rows·A. After a few steps the rows are sparse, and most of A need not be read."""
    used = np.flatnonzero(rows.any(axis=0))
    return rows[:, used] @ A[used] if 2 * len(used) < len(A) else rows @ A


def _scored(form: Deviation, index: Indices, entries: Array, value: float) -> Witness:
    """The witness on the non-zero `entries`, whose R is 1, with the rounding in `value` = vᵀAv taken off."""
    used = np.flatnonzero(entries)
    found, sigma = Witness(form, index[used], entries[used], value), form.hessian.covariance
    in_sums = 4 * form.rounding * float(np.abs(entries).sum()) ** 2
    vector = found.vector
    energy = float(sigma.apply(vector[None])[0] @ vector)
    # A Σ that is held by its inverse is applied with a relative error of εκ.
    in_sigma = 8 * EPSILON * sigma.L / sigma.mu * (1 + form.gamma) * energy
    return replace(found, value=value - in_sums - in_sigma)


def _greedy(A: Array) -> Array:
    """From each of the largest diagonal entries, add the best ±1 entry again and again; the best few stages."""
    diagonal = A.diagonal()
    first = np.argsort(-diagonal)[:_STARTS]
    each = np.arange(len(first))
    signs = np.zeros((len(first), len(A)))
    signs[each, first] = 1
    slope, total = A[first], diagonal[first]
    best, best_value = signs.copy(), total.copy()
    for size in range(2, min(_GREEDY_SIZE, len(A)) + 1):
        gain = np.where(signs == 0, 2 * np.abs(slope) + diagonal, -np.inf)
        added = gain.argmax(axis=1)
        sign = np.where(slope[each, added] < 0, -1.0, 1.0)
        signs[each, added] = sign
        slope, total = slope + sign[:, None] * A[added], total + gain[each, added]
        better = total / size**2 > best_value
        best[better], best_value[better] = signs[better], total[better] / size**2
    return best[np.argsort(-best_value)[:_CLIMBERS]]


def _climb(apply: Callable[[Array], Array], starts: Array, ball: Ball, steps: int) -> Array:
    """Thresholded power iterations with momentum from each start. The best end point, scaled to R = 1.

    A step is the proximal one for vᵀAv − τ·R(v)² on the Euclidean sphere, with τ the ratio so far.
    """

    def measure(points: Array, norms: Array) -> tuple[Array, Array, Array, Array]:
        lengths = np.maximum(np.linalg.norm(points, axis=1), np.finfo(float).tiny)
        points, norms = points / lengths[:, None], np.maximum(norms / lengths, 1)
        slope = apply(points)
        form = np.einsum("ij,ij->i", points, slope)
        # Dividing a negative form by R² would reward spreading out, which leads nowhere.
        return (
            points,
            norms,
            slope,
            np.where(norms * lengths > 1e-9, np.where(form > 0, form / norms**2, form), -np.inf),
        )

    points, norms, slope, values = measure(starts, ball.norm(starts))
    drift = np.zeros_like(points)
    reach = np.full(len(points), 0.5)
    recorded = values.copy()
    for step in range(1, steps + 1):
        size = np.abs(slope).max(axis=1) * norms
        rate = reach / np.where(size > 0, size, 1)
        moved = points + rate[:, None] * slope + _MOMENTUM * drift
        trial = measure(*_threshold(moved, rate * np.maximum(values, 0) * norms, ball))
        better = trial[3] > values
        drift = np.where(better[:, None], trial[0] - points, 0)
        for kept, new in zip((points, norms, slope, values), trial, strict=True):
            kept[better] = new[better]
        reach = np.where(better, np.minimum(1.2 * reach, 100), 0.6 * reach)
        if step % 10 == 0:
            if np.all(values - recorded <= _STALLED * np.abs(values)):
                break
            recorded = values.copy()
    best = points[values.argmax()]
    return best / ball.norm(best)


def _threshold(points: Array, levels: Array, ball: Ball) -> tuple[Array, Array]:
    """Each point with its entries or singular values lowered by its level, and the norm R of the result."""
    if ball.entrywise:
        kept = np.maximum(np.abs(points) - levels[:, None], 0)
        return np.copysign(kept, points), kept.sum(axis=1)
    left, values, right = np.linalg.svd(ball.matrices(points), full_matrices=False)
    kept = np.maximum(values - levels[:, None], 0)
    return ((left * kept[:, None, :]) @ right).reshape(points.shape), kept.sum(axis=1)
