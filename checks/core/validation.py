"""Cross-validation along a path of models, from the simplest on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solvers.problem import Array


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean held-out error of each model that was tried, its standard error, and the place of the least."""

    error: Array
    standard_error: Array
    best: int

    @property
    def simplest(self) -> int:
        """The place of the first model within one standard error of the best."""
        return int(np.argmax(self.error <= self.error[self.best] + self.standard_error[self.best]))


def deal_folds(classes: NDArray[np.generic], folds: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each row's fold, at random. The folds differ by at most one row, in all and within each class."""
    order, dealt, done = rng.permutation(len(classes)), np.empty(len(classes), np.intp), 0
    for each in np.unique(classes):
        rows = order[classes[order] == each]
        dealt[rows] = np.sort((done + np.arange(len(rows))) % folds)
        done += len(rows)
    return dealt


def cross_validate(errors: Iterable[Array], sizes: Array, patience: float, constant: Array | float = 0.0) -> Curve:
    """`errors` gives each model's summed error in each fold. They are taken until `patience` in a row gain nothing.

    `sizes` are the folds' rows. A `constant` part of the sums is kept apart, since it could round away the differences.
    """
    seen = []
    for sums in errors:
        seen.append(sums)
        if np.sum(seen, axis=1).argmin() < len(seen) - patience:
            break
    table = np.reshape(seen, (-1, len(sizes))) + constant
    spread = (table / sizes).std(axis=1, ddof=1) / np.sqrt(len(sizes))
    return Curve(table.sum(axis=1) / sizes.sum(), spread, int(np.sum(seen, axis=1).argmin()))
