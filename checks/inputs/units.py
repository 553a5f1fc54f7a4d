"""Standardization, and the way back from it to the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solvers.problem import EPSILON, Array

UNITS = "units"
"""The key under which a problem's `origin` holds its `Units`. Results do not store it."""

_ROUNDING = 16 * EPSILON
"""One unit in the last of the 15 digits that a spreadsheet keeps, for a number such as 0.3."""


@dataclass(frozen=True, eq=False)
class Units:
    """A problem's feature j is (the data's − centres[j])/scales[j], and its response is the data's − `level`."""

    names: Sequence[str]
    centres: Array
    scales: Array
    level: float
    test_owners: NDArray[np.intp] | None
    """The agent of each test row, where the data says."""

    def restored(self, stack: Array) -> tuple[Array, Array]:
        """The intercept and the coefficients, in the data's units, of each row of a (k, d) stack."""
        with np.errstate(over="ignore"):
            return self.level - stack @ (self.centres / self.scales), stack / self.scales + 0.0  # No −0.


@dataclass(frozen=True, eq=False)
class Moments:
    """Each column's mean and standard deviation (ddof 0). Those of sites can be pooled without their rows."""

    rows: int
    mean: Array
    spread: Array

    @classmethod
    def of(cls, X: Array) -> "Moments":
        """Those of an (n, d) array. Taking off its first row makes a constant column's exact."""
        moved = X - X[0]
        moved -= (shift := moved.mean(axis=0))
        return cls(len(X), X[0] + shift, _root_mean_square(moved))

    @classmethod
    def pooled(cls, parts: Sequence["Moments"]) -> "Moments":
        """Those of all the parts' rows together."""
        rows = sum(part.rows for part in parts)
        shares, means = np.array([[part.rows / rows] for part in parts]), np.array([part.mean for part in parts])
        mean = means[0] + (shares * (means - means[0])).sum(axis=0)
        apart = np.hypot([part.spread for part in parts], means - mean)
        return cls(rows, mean, _root_mean_square(apart * np.sqrt(shares * len(parts))))

    @property
    def constant(self) -> NDArray[np.bool_]:
        """Which columns are, or vary only by rounding, as 0.3 and 0.1 + 0.2 do."""
        return self.spread <= _ROUNDING / 2 * np.abs(self.mean)

    @property
    def scales(self) -> Array:
        """What standardization divides by."""
        return np.where(self.constant, 1.0, self.spread)

    def standardize(self, X: Array) -> None:
        """In place. A constant column becomes 0."""
        X -= self.mean
        X /= self.scales
        X[:, self.constant] = 0


def _root_mean_square(values: Array) -> Array:
    """It overwrites them. Dividing by a power of two is exact, and keeps the squares of any units in range."""
    powers = np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1].clip(-1000)
    values *= np.ldexp(1.0, -powers)
    return np.asarray(np.ldexp(np.sqrt(np.einsum("ij,ij->j", values, values) / len(values)), powers))
