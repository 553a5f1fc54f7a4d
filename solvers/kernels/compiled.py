"""The loop's kernels. They share one file because numba renews its cache only for the file that changed."""

import math

import numpy as np
from numpy.typing import NDArray

from solvers.kernels.compiler import exact, finite, looping, summing
from solvers.kernels.lowering import ADD, FOLLOWING, GRADIENT, MIX, PROX, SET, THETA
from solvers.problem import Array, Indices


@finite
def _largest(stack: Array, i: int) -> float:
    top = 0.0
    for j in range(stack.shape[1]):
        size = abs(stack[i, j])
        top = size if size > top else top
    return top


@summing
def _total(stack: Array, i: int, unit: float) -> float:
    total = 0.0
    for j in range(stack.shape[1]):
        total += abs(unit * stack[i, j])
    return total


@summing
def _within(depths: Array, i: int, level: float) -> tuple[int, float]:
    count, total = 0, 0.0
    for j in range(depths.shape[1]):
        count += depths[i, j] <= level
        total += depths[i, j] if depths[i, j] <= level else 0.0
    return count, total


@looping
def prox(stack: Array, ball: bool, size: float, weights: Array, levels: Array, thresholds: Array, out: Array) -> None:
    """Project each row on the ℓ1 `ball` of radius `size`, or else shrink column j by size·weightⱼ.

    Set each row's threshold, which is `size` for a penalty. No `weights` means that all are 1.
    """
    if ball:
        return _project(stack, size, levels, thresholds, out)
    for i in range(len(stack)):
        thresholds[i] = size
        for j in range(stack.shape[1]):
            cut = size * weights[j] if len(weights) else size
            out[i, j] = stack[i, j] - min(max(stack[i, j], -cut), cut)


@looping
def _project(stack: Array, radius: float, levels: Array, thresholds: Array, out: Array) -> None:
    """A row that is not finite stays as it is.

    As in `shrink`, entries are measured down from the row's largest. Any set of entries gives a level
    at or above the true one, so Newton's method descends to it from the last call's `levels`.
    """
    width = stack.shape[1]
    for i in range(len(stack)):
        total = _total(stack, i, 1.0)
        if total <= radius or not (total < math.inf or _total(stack, i, 0.0) == 0):
            for j in range(width):
                out[i, j] = stack[i, j]
            thresholds[i] = 0.0
            continue
        top = _largest(stack, i)
        for j in range(width):
            out[i, j] = top - abs(stack[i, j])
        count, total = _within(out, i, levels[i])
        level, before = min((radius + total) / count, radius), width + 1
        while True:
            count, total = _within(out, i, level)
            following = (radius + total) / count
            if count >= before or following >= level:
                break
            level, before = following, count
        for j in range(width):
            out[i, j] = math.copysign(max(level - out[i, j], 0.0), stack[i, j])
        levels[i], thresholds[i] = level, top - level


@summing
def _add_gram(G: Array, sums: Array, Z: Array, scale: float, out: Array) -> None:
    """A Gram matrix is symmetric, so the rows of zᵢ's support serve as its columns."""
    width = Z.shape[1]
    for i in range(len(Z)):
        for j in range(width):
            out[i, j] -= scale * sums[i * width + j]
        for k in range(width):
            weight, row = scale * Z[i, k], i * width + k
            if weight != 0:
                for j in range(width):
                    out[i, j] += weight * G[row, j]


@exact
def _derivative(logistic: bool, u: float, y: float) -> float:
    return (1 / (1 + math.exp(-u)) if logistic else u) - y


@summing
def _add_gradients(
    X: Array,
    y: Array,
    offsets: Indices,
    gram: bool,
    logistic: bool,
    Z: Array,
    scale: float,
    residual: Array,
    out: Array,
) -> None:
    """Add scale·Xᵢᵀrᵢ to row i of `out`, and keep the `residual` r, which is the loss's derivative in each row."""
    if gram:
        return _add_gram(X, y, Z, scale, out)
    width = Z.shape[1]
    for i in range(len(Z)):
        # Four rows are still in the cache when they are needed again, so X is read once.
        whole = offsets[i + 1] - (offsets[i + 1] - offsets[i]) % 4
        for row in range(offsets[i], whole, 4):
            a = b = c = d = 0.0
            for j in range(width):
                z = Z[i, j]
                a, b, c, d = a + X[row, j] * z, b + X[row + 1, j] * z, c + X[row + 2, j] * z, d + X[row + 3, j] * z
            a, b = _derivative(logistic, a, y[row]), _derivative(logistic, b, y[row + 1])
            c, d = _derivative(logistic, c, y[row + 2]), _derivative(logistic, d, y[row + 3])
            residual[row], residual[row + 1], residual[row + 2], residual[row + 3] = a, b, c, d
            for j in range(width):
                out[i, j] += scale * (a * X[row, j] + b * X[row + 1, j] + c * X[row + 2, j] + d * X[row + 3, j])
        for row in range(whole, offsets[i + 1]):
            a = 0.0
            for j in range(width):
                a += X[row, j] * Z[i, j]
            residual[row] = a = _derivative(logistic, a, y[row])
            for j in range(width):
                out[i, j] += scale * a * X[row, j]


@summing
def _linear(op: int, factor: float, W: Array, source: Array, out: Array) -> None:
    """One instruction that needs no data. A W of one row stands for that row repeated."""
    if op == SET:
        for i in range(len(out)):
            for j in range(out.shape[1]):
                out[i, j] = factor * source[i, j]
    elif op == ADD:
        for i in range(len(out)):
            for j in range(out.shape[1]):
                out[i, j] += factor * source[i, j]
    else:
        np.dot(W, source, out[: len(W)])
        for i in range(len(W), len(out)):
            for j in range(out.shape[1]):
                out[i, j] = out[0, j]


@summing
def _drift(residual: Array, anchor: Array, offsets: Indices, A: Array, C: Array) -> tuple[float, float]:
    """Split the residual into c·anchor + e. Return |c| and maxᵢ (Σₗ Aᵢₗ²‖eₗ‖²)^½, where an empty A stands for I.

    With coefficients C, the drift is their largest distance from c·anchor/m instead.
    """
    along = length = 0.0
    for row in range(len(anchor)):
        along += residual[row] * anchor[row]
        length += anchor[row] * anchor[row]
    multiple = along / length if length > 0 else 0.0
    agents = len(offsets) - 1
    remainders = np.zeros(agents)
    for agent in range(agents):
        for row in range(C.shape[1]):
            remainders[agent] += (C[agent, row] - multiple / agents * anchor[row]) ** 2
        for row in range(offsets[agent], 0 if C.size else offsets[agent + 1]):
            remainders[agent] += (residual[row] - multiple * anchor[row]) ** 2
    most = 0.0
    for i in range(len(A) if len(A) else agents):
        total = 0.0 if len(A) else remainders[i]
        for agent in range(agents if len(A) else 0):
            total += A[i, agent] * A[i, agent] * remainders[agent]
        most = most if total <= most else total
    return abs(multiple), math.sqrt(most)


@exact
def _difference(a: float, b: float) -> float:
    """Kept apart from the sums, whose reordering would spoil a difference of nearly equal numbers."""
    return a - b


@summing
def measure(following: Array, theta: Array, earlier: Array, target: Array, out: Array, index: int) -> None:
    """Set row `index` of `out` to the measures of a `Batch`."""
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


@looping
def advance(
    data: tuple[Array, Array, Indices, bool, bool, Array],
    code: tuple[Indices, Array, int, int, float],
    steps: tuple[Array, int, Array],
    penalty: tuple[bool, float, Array],
    screen: tuple[Array, float, float],
    state: tuple[Array, Array, Array, Array, Array, Array, Array],
    stacks: Array,
    measures: Array,
) -> tuple[int, float, float]:
    """Fill `stacks` with the iterates of a lowered program, and `measures` with their measures.

    Stop before an iterate that the screen does not cover; one with no anchor covers all. Return the
    iterates made, and the multiple and the drift of the last one tried.
    """
    X, y, offsets, gram, logistic, target = data
    instructions, factors, done, carrier, scale = code
    matrices, stride, mean = steps
    ball, size, weights = penalty
    anchor, most_multiple, most_drift = screen
    theta, earlier, slots, coefficients, residual, levels, thresholds = state
    multiple = drift = 0.0
    for index in range(len(stacks)):
        following, turn, step, A = stacks[index], (done + index) % 2, stride * index, mean[:0]
        for k in range(len(factors)):
            op, a, b = instructions[turn, k, 0], instructions[turn, k, 1], instructions[turn, k, 2]
            source = theta if a == THETA else following if a == FOLLOWING else slots[a]
            out = following if b == FOLLOWING else slots[b]
            if op == GRADIENT:
                _add_gradients(X, y, offsets, gram, logistic, source, factors[k], residual, out)
                for agent in range(len(theta) if coefficients.size else 0):
                    for row in range(offsets[agent], offsets[agent + 1]):
                        coefficients[b, agent, row] += factors[k] / scale * residual[row]
            elif op == PROX:
                prox(source, ball, size, weights, levels, thresholds, out)
                if len(anchor):
                    multiple, drift = _drift(residual, anchor, offsets, A, coefficients[a])
                    least = math.inf
                    for threshold in thresholds:
                        least = min(least, threshold)
                    if not (multiple < most_multiple * least and drift <= most_drift * least):
                        return index, multiple, drift
                if coefficients.size:
                    _linear(SET, 0.0, mean, coefficients[THETA], coefficients[b])
            else:
                W = matrices[step] if op == MIX else mean
                _linear(op, factors[k], W, source, out)
                if coefficients.size:
                    _linear(op, factors[k], W, coefficients[a], coefficients[b])
                step += 1 if op == MIX and stride else 0
                A = W if k == carrier else A
        measure(following, theta, earlier, target, measures, index)
        theta, earlier = following, theta
    return len(stacks), multiple, drift


@summing
def survey(X: Array, offsets: Indices, residual: Array, A: Array, start: int, reach: Array, norms: Array) -> None:
    """For the columns from `start` on, set `reach` to maxᵢ |Σₗ Aᵢₗ Xₗᵀrₗ|, and their `norms` unless that is empty."""
    agents, width = len(offsets) - 1, len(reach)
    products, squares = np.zeros((agents, width)), np.zeros(len(norms))
    for i in range(agents):
        for first in range(offsets[i], offsets[i + 1], 4):
            # Four streams at a time keep the memory busy. Past an agent's end, a row repeats with weight 0.
            rows = min(offsets[i + 1] - first, 4)
            p, q = X[first, start:], X[first + min(1, rows - 1), start:]
            r, s = X[first + min(2, rows - 1), start:], X[first + rows - 1, start:]
            a, b = residual[first], residual[first + 1] if rows > 1 else 0.0
            c, d = residual[first + 2] if rows > 2 else 0.0, residual[first + 3] if rows > 3 else 0.0
            if len(norms):
                has_q, has_r, has_s = 1.0 * (rows > 1), 1.0 * (rows > 2), 1.0 * (rows > 3)
                for j in range(width):
                    e, f, g, h = p[j], has_q * q[j], has_r * r[j], has_s * s[j]
                    products[i, j] += a * e + b * f + c * g + d * h
                    squares[j] += e * e + f * f + g * g + h * h
            else:
                for j in range(width):
                    products[i, j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    if len(A):
        mixed = np.empty((len(A), width))
        np.dot(A, products, mixed)
        products = mixed
    for j in range(width):
        reach[j] = 0.0
    for i in range(len(products)):
        for j in range(width):
            reach[j] = max(reach[j], abs(products[i, j]))
    for j in range(len(norms)):
        norms[j] = math.sqrt(squares[j])


@exact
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


@exact
def mark_used(stack: Array, marks: NDArray[np.bool_]) -> None:
    """Mark the columns in which `stack` is not zero."""
    for i in range(len(stack)):
        for j in range(len(marks)):
            marks[j] |= stack[i, j] != 0
