"""The data as the kernels read it: as given, or as each agent's Gram matrix where that is smaller."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvers.kernels.compiler import exact, frozen, share
from solvers.problem import Array, Problem
from solvers.problem.covariance import Indices
from solvers.problem.losses import Logistic

_GRAM_DIM = 1000
_TILED_DIM = 300
"""Up to here the tiled kernel takes half to four fifths of BLAS's time. On wider data BLAS can be the quicker."""

_TALL, _WIDE = 4, 24
"""A tile. Four rows of three vectors, with their operands, fill sixteen registers."""

_ROWS = 64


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
        grams[agent], sums[agent] = normal_equations(frozen(X), frozen(y)) if dim <= _TILED_DIM else (X.T @ X, y @ X)

    share(form, range(agents), problem.X.size)
    return Design(frozen(grams.reshape(-1, dim)), frozen(sums.ravel()), dim * np.arange(agents + 1), True)


def normal_equations(X: Array, y: Array) -> tuple[Array, Array]:
    """XᵀX and Xᵀy of tall data in one read.

    BLAS repacks X before it multiplies, which on a few hundred columns costs as much as the products.
    Here a tile of the result stays in vector registers while the rows of X go by as they lie.
    """
    dim = X.shape[1]
    width = (dim // _WIDE + 1) * _WIDE
    sums = _aligned(width, width)
    _add_products(X, y, _aligned(_ROWS, width), sums)
    lower = np.tril(sums[:dim, :dim])
    return lower + np.tril(lower, -1).T, sums[dim, :dim]


def _aligned(rows: int, width: int) -> Array:
    """Zeros that start on a cache line."""
    room = np.zeros(rows * width + 8)
    return room[-room.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)


@exact
def _add_products(X: Array, y: Array, block: Array, sums: Array) -> None:
    """Add the lower triangle of [X y]ᵀ[X y] to `sums`. `block` is as wide, a whole number of tiles."""
    dim = X.shape[1]
    for first in range(0, len(X), _ROWS):
        rows = min(_ROWS, len(X) - first)
        for row in range(rows):
            for j in range(dim):
                block[row, j] = X[first + row, j]
            block[row, dim] = y[first + row]
        for left in range(0, dim, _WIDE):
            for top in range(left, dim + 1, _TALL):
                _add_tile(block, rows, top, left, sums)


def _tile(typing: Any, block: Any, rows: Any, top: Any, left: Any, sums: Any) -> Any:
    """sums[top:top + 4, left:left + 24] += (blockᵀ·block)[the same], over the first `rows` rows."""
    return types.void(block, rows, top, left, sums), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Numba vectorizes only an innermost loop, so the tile is written in LLVM's vectors."""
    block, sums = (context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 4))
    rows, top, left = arguments[1:4]
    width = builder.extract_value(block.shape, 1)
    lanes = 8 if "+avx512f" in context.codegen().magic_tuple()[2] else 4
    vector, lane = ir.VectorType(ir.DoubleType(), lanes), ir.IntType(32)

    def place(array: Any, row: Any, column: Any, shift: int, kind: Any = vector) -> Any:
        index = builder.add(builder.add(builder.mul(row, width), column), width.type(shift))
        return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

    for start in range(0, _WIDE, 3 * lanes):
        shifts = range(start, start + 3 * lanes, lanes)
        totals = {key: cgutils.alloca_once_value(builder, vector(None)) for key in product(range(_TALL), shifts)}
        with cgutils.for_range(builder, rows) as loop:
            across = {shift: builder.load(place(block, loop.index, left, shift), align=8) for shift in shifts}
            for (down, shift), total in totals.items():
                entry = builder.load(place(block, loop.index, top, down, vector.element))
                spread = builder.insert_element(vector(None), entry, lane(0))
                spread = builder.shuffle_vector(spread, spread, ir.VectorType(lane, lanes)(None))
                term = builder.fmul(spread, across[shift], flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for (down, shift), total in totals.items():
            home = place(sums, builder.add(top, top.type(down)), left, shift)
            builder.store(builder.fadd(builder.load(home, align=8), builder.load(total)), home, align=8)


_add_tile: Any = intrinsic(_tile)
