"""What every path hands to the one loop: a few consecutive iterates and their measures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solvers.problem import Array
from solvers.problem.arrays import squared_rows
from solvers.problem.covariance import Indices


@dataclass(frozen=True, eq=False)
class Stretch:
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


def measured(stacks: Iterator[Array], theta: Array, target: Array) -> Iterator[Stretch]:
    """The iterates that follow `theta`, one to a stretch, with errors from `target`."""
    change = np.zeros_like(theta)
    for following in stacks:
        theta, change, earlier = following, following - theta, change
        turn = float(np.vdot(change, earlier)) / len(theta)
        yield Stretch(
            theta[None], [[squared_rows(theta - target)], [squared_rows(change)], [turn], [squared_rows(theta)]]
        )
