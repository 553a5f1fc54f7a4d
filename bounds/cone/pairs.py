"""One pass over B = I − αĤ, in tiles, that keeps the few pairs of columns which can enter a certificate."""

from dataclasses import dataclass

import numpy as np

from solvers.problem import Array
from solvers.problem.covariance import Indices

_TILE = 384
_PAIRS_PER_COLUMN = 10
_LEAST_PAIRS = 20_000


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
