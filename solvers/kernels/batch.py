"""What every path hands to the one loop: a few consecutive iterates and their measures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solvers.problem import Array, Indices

_BLOCK_ENTRIES = 2**14
"""Differences are taken in blocks that stay in the cache."""


@dataclass(frozen=True, eq=False)
class Batch:
    """c consecutive iterates that are zero outside k `columns`, or that have every column if it is None."""

    stacks: Array
    """(c, m, k)."""
    measures: list[list[float]]
    """(4, c): the squared error, the squared move, its product with the move before, and the squared norm."""
    columns: Indices | None = None

    def iterate(self, index: int, dim: int) -> Array:
        """One iterate as a new (m, d) array."""
        return widened(self.stacks[index], self.columns, dim)


def widened(stack: Array, columns: Indices | None, dim: int) -> Array:
    """A new (m, d) array that has `stack` in `columns`."""
    if columns is None:
        return stack.copy()
    whole = np.zeros((len(stack), dim))
    whole[:, columns] = stack
    return whole


def measured(stacks: Iterator[Array], theta: Array, target: Array) -> Iterator[Batch]:
    """The iterates that follow `theta`, one to a batch, with errors from `target`."""
    agents, dim = theta.shape
    height = max(_BLOCK_ENTRIES // dim, 1)
    blocks = [
        (slice(row, row + height), slice(column, column + _BLOCK_ENTRIES))
        for row in range(0, agents, height)
        for column in range(0, dim, _BLOCK_ENTRIES)
    ]
    changes: list[Array | None] = [None] * len(blocks)
    for following in stacks:
        error = moved = turn = size = 0.0
        for place, block in enumerate(blocks):
            new = following[block]
            miss, move = new - target[block[1]], new - theta[block]
            error, moved = error + float(np.vdot(miss, miss)), moved + float(np.vdot(move, move))
            earlier, changes[place] = changes[place], move
            turn += 0.0 if earlier is None else float(np.vdot(move, earlier))
            size += float(np.vdot(new, new))
        theta = following
        yield Batch(theta[None], [[error / agents], [moved / agents], [turn / agents], [size / agents]])
