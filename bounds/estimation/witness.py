"""Vectors v that bound τ from below by vᵀAv/R(v)². A witness can refute a premise, never prove one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bounds.estimation.hessian import Deviation
from solvers.problem import Array, Ball, L1Ball
from solvers.problem.covariance import Indices

_POOL = 600
_EXCHANGES = 3
_STARTS = 24
_GREEDY_SIZE = 100
_ASCENT_STEPS = 100


@dataclass(frozen=True, eq=False)
class Witness:
    """The vector with `entries` at `index`, which shows that the τ of `form` is at least `value`."""

    form: Deviation
    index: Indices
    entries: Array
    value: float


def find_witness(form: Deviation, ball: Ball) -> Witness:
    """Search for the best v, with no matrix larger than a fixed pool of columns."""
    unit = type(ball)(1.0)
    if isinstance(unit, L1Ball):
        return _sparse_witness(form, unit)
    starts = np.random.default_rng(0).standard_normal((4, form.hessian.covariance.dim))
    vector = _ascend(form.apply, starts, unit)
    value = float(form.apply(vector[None])[0] @ vector)
    return Witness(form, np.arange(len(vector)), vector, value - len(vector) * form.rounding)


def _sparse_witness(form: Deviation, unit: Ball) -> Witness:
    """Solve on a pool of columns, then trade the unused ones for those that pull hardest on the result."""
    score = form.diagonal()
    dim = len(score)
    found = []
    for _ in range(1 if dim <= _POOL else _EXCHANGES):
        pool = np.sort(np.argpartition(score, -min(_POOL, dim))[-_POOL:])
        A = form.block(pool)
        starts = np.vstack([_greedy(A), np.linalg.eigh(A)[1][:, -1]])
        vector = _ascend(A.__rmatmul__, starts, unit)
        used = np.flatnonzero(vector)
        found.append(Witness(form, pool[used], vector[used], float(vector @ A @ vector)))
        whole = np.zeros((1, dim))
        whole[0, pool] = vector
        score = np.abs(form.apply(whole)[0])
        score[pool[used]] = np.inf
    best = max(found, key=lambda witness: witness.value)
    return replace(best, value=best.value - form.rounding)


def _greedy(A: Array) -> Array:
    """From each of the largest diagonal entries, add the best ±1 entry again and again; keep the best stage."""
    diagonal = A.diagonal()
    first = np.argsort(-diagonal)[:_STARTS]
    each = np.arange(len(first))
    signs = np.zeros((len(first), len(A)))
    signs[each, first] = 1
    pull, total = A[first], diagonal[first]
    best, best_value = signs.copy(), total.copy()
    for size in range(2, min(_GREEDY_SIZE, len(A)) + 1):
        gain = np.where(signs == 0, 2 * np.abs(pull) + diagonal, -np.inf)
        added = gain.argmax(axis=1)
        sign = np.where(pull[each, added] < 0, -1.0, 1.0)
        signs[each, added] = sign
        pull, total = pull + sign[:, None] * A[added], total + gain[each, added]
        better = total / size**2 > best_value
        best[better], best_value[better] = signs[better], total[better] / size**2
    return best


def _ascend(apply: Callable[[Array], Array], starts: Array, unit: Ball) -> Array:
    """Projected gradient ascent on the unit sphere of R from each start; the best end point."""
    points = starts / unit.norm(starts)[:, None]
    pull = apply(points)
    values = np.einsum("ij,ij->i", points, pull)
    reach = np.full(len(points), 0.5)
    for _ in range(_ASCENT_STEPS):
        size = np.linalg.norm(pull, axis=1)
        step = reach * np.linalg.norm(points, axis=1) / np.where(size > 0, size, 1)
        trial = unit.project_rows(points + step[:, None] * pull)
        trial /= unit.norm(trial)[:, None]
        trial_pull = apply(trial)
        trial_values = np.einsum("ij,ij->i", trial, trial_pull)
        better = trial_values > values
        points[better], pull[better], values[better] = trial[better], trial_pull[better], trial_values[better]
        reach = np.where(better, np.minimum(1.5 * reach, 0.9), reach / 2)
    return points[values.argmax()]
