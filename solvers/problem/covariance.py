"""The population Hessian Σ, held so that large d never needs a d×d matrix."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from solvers.problem.arrays import SCALE, Array, Indices, InputError, scaled_array
from solvers.problem.snapshot import Source

SINGULAR = 1e-10
"""A matrix with μ/L below this counts as singular: rounding would swamp μ."""

SHRINKAGE = 0.1
"""The weight of the identity in Σ, on real data whose Ĥ is singular."""


class Covariance(ABC):
    """A positive definite Σ with extreme eigenvalues `mu` and `L`."""

    dim: int
    mu: float
    L: float
    description: str

    @abstractmethod
    def apply(self, rows: Array) -> Array:
        """rows·Σ for a (k, d) array. The result may be `rows` itself."""

    @abstractmethod
    def solve(self, rows: Array) -> Array:
        """rows·Σ⁻¹ for a (k, d) array. The result may be `rows` itself."""

    @abstractmethod
    def block(self, index: Indices) -> Array:
        """The principal submatrix on distinct indices."""

    def diagonal(self) -> Array:
        """The diagonal of Σ."""
        return np.ones(self.dim)

    def dense(self) -> Array:
        """Σ as a d×d array."""
        return self.block(np.arange(self.dim))

    def correlate(self, rows: Array) -> Array:
        """Turn rows of covariance I into rows of covariance Σ."""
        return rows @ np.linalg.cholesky(self.dense()).T


class Isotropic(Covariance):
    """Σ = variance·I, which is the Hessian's mean if the observed entries of a matrix are drawn uniformly."""

    def __init__(self, dim: int, variance: float) -> None:
        self.dim, self.mu, self.L = dim, variance, variance
        self.description = "(trace H / d) I, the mean of the empirical Hessian H if entries are observed uniformly"

    def apply(self, rows: Array) -> Array:
        return self.L * rows

    def solve(self, rows: Array) -> Array:
        return rows / self.L

    def block(self, index: Indices) -> Array:
        return self.L * np.eye(len(index))

    def diagonal(self) -> Array:
        return np.full(self.dim, self.L)


class Identity(Isotropic):
    """Σ = I."""

    def __init__(self, dim: int) -> None:
        self.dim, self.mu, self.L, self.description = dim, 1.0, 1.0, "identity"

    def apply(self, rows: Array) -> Array:
        return rows

    solve = correlate = apply


class Toeplitz(Covariance):
    """Σⱼₖ = r^|j−k|. Its inverse is tridiagonal, so everything costs O(d)."""

    def __init__(self, dim: int, correlation: float) -> None:
        if not abs(correlation) <= 0.9999:
            raise InputError(f"a Toeplitz correlation must lie within ±0.9999, not {correlation}")
        self.dim, self.correlation, self.description = dim, correlation, f"toeplitz:{correlation:g}"
        diagonal = np.full(dim, 1 + correlation**2)
        diagonal[0] -= correlation**2
        diagonal[-1] -= correlation**2
        self._inverse = np.array([diagonal, np.full(dim, -correlation)]) / (1 - correlation**2)
        self.L, self.mu = (1 / self._inverse_eigenvalue(rank) for rank in (0, dim - 1))

    def _inverse_eigenvalue(self, rank: int) -> float:
        diagonal, beside = self._inverse
        return float(scipy.linalg.eigvalsh_tridiagonal(diagonal, beside[:-1], "i", (rank, rank))[0])

    def apply(self, rows: Array) -> Array:
        return scipy.linalg.cho_solve_banded((self._factor, True), rows.T).T

    @cached_property
    def _factor(self) -> Array:
        return scipy.linalg.cholesky_banded(self._inverse, lower=True)

    def solve(self, rows: Array) -> Array:
        diagonal, beside = self._inverse
        product = rows * diagonal
        product[:, 1:] += beside[0] * rows[:, :-1]
        product[:, :-1] += beside[0] * rows[:, 1:]
        return product

    def block(self, index: Indices) -> Array:
        return self.correlation ** np.abs(index[:, None] - index).astype(float)

    def correlate(self, rows: Array) -> Array:
        # With Σ⁻¹ = FFᵀ, the vector F⁻ᵀz has covariance Σ.
        upper = np.array([np.roll(self._factor[1], 1), self._factor[0]])
        return scipy.linalg.solve_banded((0, 1), upper, rows.T).T


class Given(Covariance):
    """Any symmetric positive definite matrix."""

    def __init__(self, dim: int, matrix: ArrayLike) -> None:
        sigma = scaled_array("Sigma", matrix, (dim, dim), SCALE**2)
        if np.abs(sigma - sigma.T).max() > 1e-7 * np.abs(sigma).max():
            raise InputError("Sigma is not symmetric")
        self.dim, self.description, self._matrix = dim, "given", (sigma + sigma.T) / 2
        values = np.linalg.eigvalsh(self._matrix)
        self.mu, self.L = float(values[0]), float(values[-1])
        if self.mu <= SINGULAR * self.L:
            raise InputError(
                f"Sigma is not positive definite to working precision: its eigenvalues run from "
                f"{self.mu:.3g} to {self.L:.3g}"
            )
        self._factor = np.linalg.cholesky(self._matrix)

    def apply(self, rows: Array) -> Array:
        return rows @ self._matrix

    def solve(self, rows: Array) -> Array:
        return scipy.linalg.cho_solve((self._factor, True), rows.T).T

    def block(self, index: Indices) -> Array:
        return self._matrix[np.ix_(index, index)]

    def diagonal(self) -> Array:
        return self._matrix.diagonal()

    def correlate(self, rows: Array) -> Array:
        return rows @ self._factor.T


class Empirical(Covariance):
    """Σ = Ĥ or, where Ĥ is singular, Ĥ shrunk toward its mean eigenvalue times I."""

    def __init__(self, X: Array, few: Array | None = None) -> None:
        """`few` are fewer rows with the same Ĥ."""
        self.source, X = Source(X), X if few is None else few
        rows, self.dim = X.shape
        _, singular, self._axes = np.linalg.svd(X, full_matrices=False)
        values = singular**2 / rows
        least = values[-1] if rows >= self.dim else 0.0
        self.shrinkage = 0.0 if least > SINGULAR * values[0] else SHRINKAGE
        self._ridge = self.shrinkage * float(values.sum()) / self.dim
        self._values = (1 - self.shrinkage) * values
        self.mu = float((1 - self.shrinkage) * least) + self._ridge
        self.L = float(self._values[0]) + self._ridge
        why = "singular" if rows < self.dim else "singular, or too ill-conditioned, as mixed units can make it"
        shrunk = f"{1 - SHRINKAGE:g} H + {SHRINKAGE:g} (trace H / d) I, as the empirical Hessian H is {why}"
        self.description = shrunk if self.shrinkage else "the empirical Hessian"

    def is_hessian_of(self, X: Array) -> bool:
        """Whether Σ is by definition XᵀX/N."""
        return self.source.is_of(X) and not self.shrinkage and not self.source.edited()

    def apply(self, rows: Array) -> Array:
        return (rows @ self._axes.T * self._values) @ self._axes + self._ridge * rows

    def solve(self, rows: Array) -> Array:
        along = rows @ self._axes.T
        inside = (along / (self._values + self._ridge)) @ self._axes
        return inside + (rows - along @ self._axes) / self._ridge if self._ridge else inside

    def block(self, index: Indices) -> Array:
        axes = self._axes[:, index]
        return (axes.T * self._values) @ axes + self._ridge * np.eye(len(index))

    def diagonal(self) -> Array:
        return self._values @ self._axes**2 + self._ridge
