"""Empirical Hessians, and their deviations from Σ as quadratic forms that need no d×d matrix."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from solvers.problem import EPSILON, Array, Covariance, Indices, Problem
from solvers.problem.arrays import images
from solvers.problem.covariance import Empirical, Given, Identity

Side = Literal["lower", "upper"]

_DENSE_ETA_DIM = 1000
_BLOCK = 2**23


@dataclass(frozen=True, eq=False)
class Hessian:
    """H = weight·XᵀX beside the Σ that it estimates. `agent` is None for the global Ĥ."""

    X: Array
    weight: float
    covariance: Covariance
    agent: int | None = None
    inside: "tuple[Hessian, slice] | None" = None
    """The global Ĥ and this agent's rows in it, whose product serves here if it has been formed."""

    def apply(self, rows: Array) -> Array:
        """rows·H for a (k, d) array."""
        return (self.weight * images(self.X, rows)) @ self.X

    def block(self, index: Indices) -> Array:
        """The principal submatrix on `index`."""
        columns = self.X[:, index]
        return self.weight * (columns.T @ columns)

    def dense(self) -> Array:
        """H as a d×d array."""
        return self.weight * (self.X.T @ self.X)

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of H."""
        return self.weight * np.einsum("ij,ij->j", self.X, self.X)

    @property
    def trace(self) -> float:
        """That of H."""
        return float(self.diagonal.sum())

    @property
    def wide(self) -> bool:
        """Whether X has fewer rows than columns, which makes H singular."""
        return self.X.shape[0] < self.X.shape[1]

    def gram(self) -> Array:
        """The smaller of H and weight·XXᵀ, which have the same non-zero eigenvalues."""
        return self.weight * (self.X @ self.X.T) if self.wide else self.dense()

    @cached_property
    def relative_range(self) -> tuple[float, float]:
        """Numbers a and b with aΣ ⪯ H ⪯ bΣ: the extreme generalized eigenvalues, widened for rounding."""
        sigma = self.covariance
        if self.agent is None and isinstance(sigma, Empirical) and sigma.is_hessian_of(self.X):
            return 1.0, 1.0
        if self.wide:
            values = np.append(0.0, np.linalg.eigvalsh(self.weight * self._whitened_gram))
        else:
            values = scipy.linalg.eigvalsh(self.dense(), sigma.dense())
        rounding = self._eigenvalue_rounding(float(values[-1]), float(values.sum()))
        return max(float(values[0] - rounding), 0.0), float(values[-1] + rounding)

    @property
    def spectrum(self) -> tuple[float, float]:
        """Numbers a and b with aI ⪯ H ⪯ bI."""
        sigma = self.covariance
        plain = self if isinstance(sigma, Identity) else replace(self, covariance=Identity(sigma.dim), inside=None)
        return plain.relative_range

    def _eigenvalue_rounding(self, most: float, total: float) -> float:
        """The error in Σ⁻¹H's eigenvalues, given their largest and their sum. See docs/theory/certificates.md."""
        sigma, (rows, dim) = self.covariance, self.X.shape
        identity, wide = isinstance(sigma, Identity), self.wide
        products = (rows + dim) * (total if identity else self.trace)
        if wide and isinstance(sigma, Empirical):
            products *= 4 * math.sqrt(rows)
        factorized = isinstance(sigma, Given) or not (wide or identity)
        factor = 4 * (dim + 2) * float(sigma.diagonal().sum()) * (total if wide else most) if factorized else 0.0
        return EPSILON * (products + factor + 4 * (rows + dim) * sigma.L * most) / sigma.mu

    @cached_property
    def _whitened_gram(self) -> Array:
        """XΣ⁻¹Xᵀ, a block of rows at a time, so that X is never copied."""
        sigma, (rows, dim) = self.covariance, self.X.shape
        if self.inside and "_whitened_gram" in vars(self.inside[0]):
            whole, own = self.inside
            return whole._whitened_gram[own, own]
        height = rows if isinstance(sigma, Identity) else max(_BLOCK // dim, 1)
        return np.vstack([sigma.solve(self.X[start : start + height]) @ self.X.T for start in range(0, rows, height)])

    @property
    def gammas(self) -> tuple[float, float]:
        """The least γ₁ and γ₂ at which τ = 0."""
        least, most = self.relative_range
        return max(1 - least, 0.0), max(most - 1, 0.0)

    def surely_needs(self, side: Side) -> float:
        """A γ that is at most that of `gammas`, and costs no product of X with itself."""
        if not self.wide:
            return 0.0
        # H is singular, and its trace is shared among as many eigenvalues as X has rows.
        return 1.0 if side == "lower" else self.trace / (self.X.shape[0] * self.covariance.L) - 1

    def distance(self) -> tuple[float, float]:
        """A bracket on ‖Σ − H‖₂. It is a single point unless d is large and Σ is not I."""
        sigma = self.covariance
        if isinstance(sigma, Identity):
            return max(self.gammas), max(self.gammas)
        if sigma.dim <= _DENSE_ETA_DIM or not self.wide:
            distance = float(np.abs(np.linalg.eigvalsh(sigma.dense() - self.dense())).max())
            return distance, distance
        top = float(np.linalg.eigvalsh(self.gram())[-1])
        return max(sigma.mu, top - sigma.L), max(sigma.L, top - sigma.mu)


class DiagonalHessian(Hessian):
    """The Hessian of observed entries, beside a multiple of I as Σ. One entry in each row of X makes it diagonal."""

    @cached_property
    def diagonal(self) -> Array:
        entries = csr_array(self.X)
        return np.bincount(entries.indices, self.weight * entries.data**2, entries.shape[1]).astype(np.float64)

    def apply(self, rows: Array) -> Array:
        return rows * self.diagonal

    def block(self, index: Indices) -> Array:
        return np.diag(self.diagonal[index])

    def dense(self) -> Array:
        return np.diag(self.diagonal)

    @cached_property
    def relative_range(self) -> tuple[float, float]:
        rounding = (self.X.shape[0] + 4) * EPSILON
        least, most = (float(end) / self.covariance.L for end in (self.diagonal.min(), self.diagonal.max()))
        return least * (1 - rounding), most * (1 + rounding)

    def distance(self) -> tuple[float, float]:
        distance = self.covariance.L * max(self.gammas)
        return distance, distance


def global_hessian(problem: Problem) -> Hessian:
    """Ĥ."""
    kind = DiagonalHessian if problem.sparse else Hessian
    return kind(problem.X, 1 / problem.rows, problem.covariance)


def local_hessians(problem: Problem, whole: Hessian | None = None) -> list[Hessian]:
    """Every Ĥᵢ. They share work with the global Ĥ, if that is given."""
    kind, weight = DiagonalHessian if problem.sparse else Hessian, problem.weight
    return [
        kind(X, weight, problem.covariance, agent, (whole, slice(start, start + len(y))) if whole else None)
        for agent, ((X, y), start) in enumerate(zip(problem.shards, problem.offsets, strict=False))
    ]


@dataclass(frozen=True, eq=False)
class Deviation:
    """A = Σ − H − γΣ on the lower side, or H − Σ − γΣ on the upper. τ is the most of vᵀAv over R(v) ≤ 1."""

    hessian: Hessian
    side: Side
    gamma: float
    shift: float = 0.0
    """A multiple of I that is taken off A too."""

    @property
    def vanishes(self) -> bool:
        """Whether A ⪯ 0 is certain, so that τ = 0."""
        hessian = self.hessian
        gamma = self.gamma + self.shift / hessian.covariance.L
        return gamma >= hessian.surely_needs(self.side) and gamma >= hessian.gammas[self.side == "upper"]

    @property
    def rounding(self) -> float:
        """A bound on the rounding error in any computed entry of A."""
        size = float(self.hessian.diagonal.max()) + (1 + self.gamma) * self.hessian.covariance.L + self.shift
        return (sum(self.hessian.X.shape) + 4) * EPSILON * size

    def _combine(self, empirical: Array, population: Array, identity: Callable[[], Array | float]) -> Array:
        if self.side == "lower":
            form = (1 - self.gamma) * population - empirical
        else:
            form = empirical - (1 + self.gamma) * population
        return form - self.shift * identity() if self.shift else form

    def apply(self, rows: Array) -> Array:
        """rows·A for a (k, d) array."""
        return self._combine(self.hessian.apply(rows), self.hessian.covariance.apply(rows), lambda: rows)

    def block(self, index: Indices) -> Array:
        """The principal submatrix on `index`."""
        parts = self.hessian.block(index), self.hessian.covariance.block(index)
        return self._combine(*parts, lambda: np.eye(len(index)))

    def dense(self) -> Array:
        """A as a d×d array."""
        sigma = self.hessian.covariance
        return self._combine(self.hessian.dense(), sigma.dense(), lambda: np.eye(sigma.dim))

    def diagonal(self) -> Array:
        """The diagonal of A."""
        return self._combine(self.hessian.diagonal, self.hessian.covariance.diagonal(), lambda: 1.0)
