"""The types of arrays, the validation of those that users hand in, and the products that every part uses."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solvers.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
EPSILON = float(np.finfo(np.float64).eps)

SCALE = 1e30
"""The bounds multiply up to eight magnitudes, such as L²R², and the product must stay within float64."""

_LONGEST_STEP = 1e100
"""Far above 1/L for the smallest data that `SCALE` allows."""

_TALL = 8
"""The blocks from which on `condensed` pays."""

_LARGE = 2**20
GATHER = 32
"""Reading one column in this many costs as much as streaming them all, as each entry fetches a cache line."""


def finite_array(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    """Return `values` in float64, without a copy where they already are."""
    return _measured(name, values, shape)[0]


def _measured(name: str, values: ArrayLike, shape: tuple[int, ...] | None) -> tuple[Array, float]:
    """The checked array and its largest magnitude."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name}")
    if shape is not None and array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but the problem needs shape {shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    array = array.astype(np.float64, copy=False)
    # The extremes reveal NaN and infinity without a mask the size of the data.
    size = float(np.maximum(-array.min(), array.max()))
    if not math.isfinite(size):
        where = [int(index) for index in np.argwhere(~np.isfinite(array))[0]]
        raise InputError(f"{name}{where} is NaN or infinite; every entry must be finite")
    return array, size


def scaled_array(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None, limit: float = SCALE) -> Array:
    """As `finite_array`, for a part of a problem: its largest magnitude must be 0 or lie within 1/limit and limit."""
    array, size = _measured(name, values, shape)
    if size and not 1 / limit <= size <= limit:
        raise InputError(f"{name} is of size {size:.3g}, outside {1 / limit:g} to {limit:g}; use other units")
    return array


def positive(name: str, value: float) -> float:
    """Return `value` if it is a finite number above 0."""
    if not (isinstance(value, Real) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive finite number, not {value}")
    return float(value)


def bounded_step(value: float) -> float:
    """Return `value` if it is a step that the bounds can multiply by the data without overflow."""
    if positive("the step", value) > _LONGEST_STEP:
        raise InputError(f"the step is {value:g}, above the limit of {_LONGEST_STEP:g}")
    return float(value)


def count(name: str, value: int, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not (isinstance(value, Integral) and value >= least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}")
    return int(value)


def squared_rows(stack: Array) -> float:
    """The mean over rows of the squared Euclidean norm."""
    return float(np.vdot(stack, stack)) / len(stack)


def images(X: Array, points: Array) -> Array:
    """Xθ for a vector θ, or for each row θ of a stack, along the last axis. Only the columns in use are read."""
    if isinstance(X, np.ndarray) and X.size >= _LARGE:
        used = np.flatnonzero(np.atleast_2d(points).any(axis=0))
        if GATHER * len(used) < X.shape[1]:
            X, points = X[:, used], points[..., used]
    return (X @ points.T).T


def condensed(X: Array, y: Array) -> tuple[Array, Array] | None:
    """d + 1 rows with the same mean squared residual at every θ, from a QR factorization. None unless X is very tall.

    Unlike XᵀX, the factor does not square the condition number. Blocks that fit the cache make it fast.
    """
    rows, dim = X.shape
    if rows < _TALL * (size := max(2048, 8 * dim)):
        return None
    blocks = (np.column_stack([X[at : at + size], y[at : at + size]]) for at in range(0, rows, size))
    triangles = np.vstack([np.linalg.qr(block, "r") for block in blocks])
    factor = np.asarray(np.linalg.qr(triangles, "r")) * math.sqrt((dim + 1) / rows)
    return factor[:, :dim].copy(), factor[:, dim].copy()
