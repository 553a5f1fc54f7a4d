"""The largest eigenvalue of a sparse symmetric matrix with no negative entry off its diagonal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from solvers.problem import EPSILON, Array
from solvers.problem.covariance import Indices

_DENSE_SIZE = 120
_MARGIN = 1e-4
_LANCZOS_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Comparison:
    """K, by its diagonal and by the positive `values` of one triangle."""

    diagonal: Array
    first: Indices
    second: Indices
    values: Array

    @cached_property
    def linked(self) -> Indices:
        """The rows that have an entry off the diagonal. Each of the others is an eigenvector as it stands."""
        return np.flatnonzero(np.bincount(np.concatenate([self.first, self.second])))

    @cached_property
    def _core(self) -> Any:
        size = len(self.linked)
        place = np.empty(len(self.diagonal), dtype=np.intp)
        place[self.linked] = own = np.arange(size)
        first, second = place[self.first], place[self.second]
        where = np.concatenate([first, second, own]), np.concatenate([second, first, own])
        values = np.concatenate([self.values, self.values, self.diagonal[self.linked]])
        if size > _DENSE_SIZE:
            return scipy.sparse.csr_array((values, where), shape=(size, size))
        core = np.zeros((size, size))
        core[where] = values
        return core

    @cached_property
    def estimate(self) -> float:
        """Near the largest eigenvalue, but possibly below it: good for a search, and never a certificate."""
        from scipy.sparse.linalg import ArpackError, eigsh

        if len(self.linked) > _DENSE_SIZE:
            start = np.ones(len(self.linked))
            try:
                found = eigsh(
                    self._core, 1, which="LA", v0=start, ncv=12, tol=_LANCZOS_TOLERANCE, return_eigenvectors=False
                )
            except ArpackError:  # It can break down on repeated eigenvalues. No eigenvalue exceeds every row's sum.
                found = self._core @ start
        else:
            found = np.linalg.eigvalsh(self._core)
        return float(max(found.max(initial=-np.inf), self.diagonal.max()))

    def weights(self) -> Array:
        """A positive w with Kw ≈ λw − 1, for a λ just above the estimate, and 1 on the rows that are not linked."""
        from scipy.sparse.linalg import cg

        size = len(self.linked)
        error = _LANCZOS_TOLERANCE if size > _DENSE_SIZE else 1e-9
        above = self.estimate + _MARGIN * abs(1 - self.estimate) + error * (1 + self.estimate)
        weights = np.ones(len(self.diagonal))
        if size > _DENSE_SIZE:
            shifted = above * scipy.sparse.eye_array(size) - self._core
            solved = cg(shifted, np.ones(size), rtol=0, atol=1e-3, maxiter=2000)[0]
        else:
            solved = np.linalg.solve(above * np.eye(size) - self._core, np.ones(size))
        weights[self.linked] = np.maximum(np.abs(solved), EPSILON)
        return weights

    def bound(self, weights: Array) -> float:
        """maxⱼ (Kw)ⱼ/wⱼ, raised for rounding. Any positive w makes it an upper bound (Collatz and Wielandt)."""
        size = len(weights)
        sums = np.bincount(self.first, self.values * weights[self.second], size)
        sums = sums + np.bincount(self.second, self.values * weights[self.first], size)
        return float((self.diagonal + sums / weights * (1 + (size + 4) * EPSILON)).max())
