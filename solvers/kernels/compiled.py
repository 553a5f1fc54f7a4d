"""Every numba kernel. They share one file because numba renews its cache only for the file that changed."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from solvers.problem import Array
from solvers.problem.covariance import Indices


def _kernel(fastmath: bool | set[str]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True}
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            # Neither the package's folder nor the user's cache can be written, so each process compiles.
            return njit(**options)(function)

    return decorate


_exact = _kernel(False)
# Sums may be reordered so that they vectorize. NaN and infinity keep their meaning.
_summing = _kernel({"reassoc", "contract", "nsz"})
_finite = _kernel(True)

_UNDERFLOW = 1e-150
"""Added to a norm, it covers entries whose squares underflow."""

_SPARSE = 16
"""Reading one entry in this many costs as much as streaming them all."""


@_finite
def _largest(v: Array) -> float:
    top = 0.0
    for j in range(len(v)):
        size = abs(v[j])
        top = size if size > top else top
    return top


@_summing
def _total(v: Array) -> float:
    total = 0.0
    for j in range(len(v)):
        total += abs(v[j])
    return total


@_summing
def _within(depth: Array, level: float) -> tuple[int, float]:
    count, total = 0, 0.0
    for j in range(len(depth)):
        count += depth[j] <= level
        total += depth[j] if depth[j] <= level else 0.0
    return count, total


@_exact
def project(stack: Array, radius: float, levels: Array, out: Array) -> float:
    """Project each row on the ℓ1 ball, and return the least threshold.

    As in `shrink`, entries are measured down from the row's largest. Any set of entries gives a level
    at or above the true one, so Newton's method descends to it from the last call's `levels`.
    """
    least = math.inf
    for i in range(len(stack)):
        v, depth = stack[i], out[i]
        total = _total(v)
        if total <= radius or (not total < math.inf and not np.isfinite(v).all()):
            for j in range(len(v)):
                depth[j] = v[j]
            least = 0.0
            continue
        top = _largest(v)
        for j in range(len(v)):
            depth[j] = top - abs(v[j])
        count, total = _within(depth, levels[i])
        level, before = min((radius + total) / count, radius), len(v) + 1
        while True:
            count, total = _within(depth, level)
            following = (radius + total) / count
            if count >= before or following >= level:
                break
            level, before = following, count
        for j in range(len(v)):
            depth[j] = math.copysign(max(level - depth[j], 0.0), v[j])
        levels[i], least = level, min(least, top - level)
    return least


@_summing
def _residuals(X: Array, y: Array, first: int, last: int, z: Array, support: Indices, used: int, out: Array) -> None:
    """Xz − y on some rows, through the first `used` indices of `support` unless `used` is negative."""
    if used < 0 and last - first == 4:
        a = b = c = d = 0.0
        p, q, r, s = X[first], X[first + 1], X[first + 2], X[first + 3]
        for j in range(len(z)):
            a, b, c, d = a + p[j] * z[j], b + q[j] * z[j], c + r[j] * z[j], d + s[j] * z[j]
        out[first], out[first + 1] = a - y[first], b - y[first + 1]
        out[first + 2], out[first + 3] = c - y[first + 2], d - y[first + 3]
        return
    for row in range(first, last):
        total, p = 0.0, X[row]
        if used < 0:
            for j in range(len(z)):
                total += p[j] * z[j]
        else:
            for j in range(used):
                total += p[support[j]] * z[support[j]]
        out[row] = total - y[row]


@_summing
def _add_rows(X: Array, first: int, last: int, start: int, weights: Array, scale: float, out: Array) -> None:
    """Add a combination of some rows, from column `start` on, to `out`."""
    stop = start + len(out)
    if last - first == 4:
        a, b = scale * weights[first], scale * weights[first + 1]
        c, d = scale * weights[first + 2], scale * weights[first + 3]
        p, q, r, s = X[first, start:stop], X[first + 1, start:stop], X[first + 2, start:stop], X[first + 3, start:stop]
        for j in range(len(out)):
            out[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
        return
    for row in range(first, last):
        a, p = scale * weights[row], X[row, start:stop]
        for j in range(len(out)):
            out[j] += a * p[j]


@_summing
def add_gradients(
    X: Array, y: Array, offsets: Indices, gram: bool, Z: Array, scale: float, residual: Array, out: Array
) -> None:
    """Add scale·Xᵢᵀ(Xᵢzᵢ − yᵢ) to row i of `out`; in Gram form, add scale·(Xᵢzᵢ − yᵢ)."""
    width = Z.shape[1]
    support = np.empty(width // _SPARSE + 1, np.intp)
    for i in range(len(Z)):
        z, used = Z[i], 0
        for j in range(width):
            used += z[j] != 0
        if used * _SPARSE < width:
            used = 0
            for j in range(width):
                support[used] = j
                used += z[j] != 0
        else:
            used = -1
        # Four rows are still in the cache when they are needed again, so X is read once.
        for first in range(offsets[i], offsets[i + 1], 4):
            last = min(first + 4, offsets[i + 1])
            _residuals(X, y, first, last, z, support, used, residual)
            if not gram:
                _add_rows(X, first, last, np.intp(0), residual, scale, out[i])
        if gram:
            gradient = residual[offsets[i] : offsets[i + 1]]
            for j in range(width):
                out[i, j] += scale * gradient[j]


@_exact
def _mix(W: Array, mixes: bool, stack: Array, out: Array) -> None:
    """WΘ, or Θ if nothing `mixes`. A W of one row stands for that row repeated."""
    if mixes:
        np.dot(W, stack, out[: len(W)])
    for i in range(len(W) if mixes else 0, len(out)):
        source, row = out[0] if mixes else stack[i], out[i]
        for j in range(len(row)):
            row[j] = source[j]


@_summing
def _drift(residual: Array, anchor: Array, offsets: Indices, weights: Array) -> tuple[float, float]:
    """Split the residual into c·anchor + e. Return |c| and maxᵢ (Σₗ weightsᵢₗ‖eₗ‖²)^½."""
    along = length = 0.0
    for row in range(len(anchor)):
        along += residual[row] * anchor[row]
        length += anchor[row] * anchor[row]
    multiple = along / length if length > 0 else 0.0
    remainders = np.zeros(len(offsets) - 1)
    for agent in range(len(remainders)):
        for row in range(offsets[agent], offsets[agent + 1]):
            remainder = residual[row] - multiple * anchor[row]
            remainders[agent] += remainder * remainder
    most = 0.0
    for i in range(len(weights)):
        total = 0.0
        for agent in range(len(remainders)):
            total += weights[i, agent] * remainders[agent]
        most = most if total <= most else total
    return abs(multiple), math.sqrt(most) + _UNDERFLOW


@_exact
def _difference(a: float, b: float) -> float:
    """Kept apart from the sums, whose reordering would spoil a difference of nearly equal numbers."""
    return a - b


@_summing
def _measure(following: Array, theta: Array, earlier: Array, target: Array, out: Array, index: int) -> None:
    error = move = turn = size = 0.0
    for i in range(len(theta)):
        for j in range(len(target)):
            value = following[i, j]
            miss, change = _difference(value, target[j]), _difference(value, theta[i, j])
            error += miss * miss
            move += change * change
            turn += change * _difference(theta[i, j], earlier[i, j])
            size += value * value
    agents = len(theta)
    out[index, 0], out[index, 1] = error / agents, move / agents
    out[index, 2], out[index, 3] = turn / agents, size / agents


@_exact
def advance(
    data: tuple[Array, Array, Indices, bool, Array],
    rule: tuple[Array, bool, bool, bool, float, float],
    screen: tuple[Array, Array, float, float],
    state: tuple[Array, Array, Array, Array, Array],
    stacks: Array,
    measures: Array,
) -> tuple[int, float, float, float]:
    """Fill `stacks` with iterates of Θ⁺ = Π(A(BΘ − α∇(CΘ))), where each of A, B and C is W or I.

    Stop before an iterate that the screen does not cover; one with no anchor covers all. Return the
    iterates made, and the multiple, the drift and the least threshold of the last one tried.
    """
    X, y, offsets, gram, target = data
    W, mix_after, mix_before, at_mixed, scale, radius = rule
    anchor, weights, most_multiple, most_drift = screen
    theta, earlier, levels, residual, scratch = state
    multiple = drift = threshold = 0.0
    for index in range(len(stacks)):
        following = stacks[index]
        # The slot of the new iterate is free until the projection, so it holds the point of the gradient.
        point = following if at_mixed else theta
        _mix(W, mix_before, theta, point if at_mixed else scratch[0])
        if at_mixed:
            _mix(W, not at_mixed, point, scratch[0])
        add_gradients(X, y, offsets, gram, point, -scale, residual, scratch[0])
        if mix_after:
            _mix(W, mix_after, scratch[0], scratch[1])
        threshold = project(scratch[1 if mix_after else 0], radius, levels, following)
        if len(anchor):
            multiple, drift = _drift(residual, anchor, offsets, weights)
            if not (multiple < most_multiple * threshold and drift <= most_drift * threshold):
                return index, multiple, drift, threshold
        _measure(following, theta, earlier, target, measures, index)
        theta, earlier = following, theta
    return len(stacks), multiple, drift, threshold


@_summing
def survey(
    X: Array, offsets: Indices, residual: Array, W: Array, mixes: bool, start: int, reach: Array, norms: Array
) -> None:
    """For the columns from `start` on, set `reach` to maxᵢ |Σₗ Aᵢₗ Xₗᵀrₗ|, and their `norms` unless that is empty."""
    agents, width = len(offsets) - 1, len(reach)
    pulls, squares = np.zeros((agents, width)), np.zeros(len(norms))
    for i in range(agents):
        for first in range(offsets[i], offsets[i + 1], 4):
            last = min(first + 4, offsets[i + 1])
            _add_rows(X, first, last, start, residual, 1.0, pulls[i])
            for row in range(first, last):
                entries = X[row, start : start + width]
                for j in range(len(squares)):
                    squares[j] += entries[j] * entries[j]
    if mixes:
        mixed = np.empty((len(W), width))
        np.dot(W, pulls, mixed)
        pulls = mixed
    for j in range(width):
        reach[j] = 0.0
    for i in range(len(pulls)):
        for j in range(width):
            reach[j] = max(reach[j], abs(pulls[i, j]))
    for j in range(len(norms)):
        norms[j] = math.sqrt(squares[j]) + _UNDERFLOW


@_exact
def doubtful(reach: Array, norms: Array, multiple: float, drift: float, found: Indices) -> int:
    """List the columns whose bound is not known to be below 1, until `found` is full. Return their number."""
    count = 0
    for j in range(len(reach)):
        if not multiple * reach[j] + drift * norms[j] <= 1:
            found[count] = j
            count += 1
            if count == len(found):
                break
    return count


@_exact
def used(theta: Array, earlier: Array) -> NDArray[np.bool_]:
    """Mark the first column, and those in which either stack is not zero."""
    marks = np.zeros(theta.shape[1], np.bool_)
    marks[0] = True
    for i in range(len(theta)):
        for j in range(len(marks)):
            marks[j] |= (theta[i, j] != 0) | (earlier[i, j] != 0)
    return marks
