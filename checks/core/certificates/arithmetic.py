"""The two arithmetics in which a verifier can work: floats with margins, and balls that enclose the exact numbers.

A verifier brings each input in with `exact`, computes with NumPy's operators and `dot`, and leaves through `lower`,
`upper`, `top` or `definite`. What it merely chooses, such as a basis, it may find from the `middle` in floats.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from checks.inputs.files import import_extra
from solvers.memory import require_memory
from solvers.problem import EPSILON, Array, Network

Numbers = Any
"""A number or an array, in the arithmetic at hand."""

_BITS = 128
_BYTES_PER_BALL = 800
"""For an entry of an input, with the copies that a proof makes of it."""


class Arithmetic:
    """Floats. Every test fails on NaN, and has a margin for its own rounding."""

    name = "float"
    rounding = EPSILON
    """The share by which an operation may be off unnoticed. A verifier's margins are multiples of it."""

    def in_use(self) -> AbstractContextManager[Any]:
        """The block in which it is used."""
        return nullcontext()

    def exact(self, values: Any) -> Numbers:
        """Floats, taken to be exact."""
        return values

    def middle(self, values: Numbers) -> Array:
        return np.asarray(values, dtype=float)

    def upper(self, values: Numbers) -> Array:
        return self.middle(values)

    def lower(self, values: Numbers) -> Array:
        return -self.upper(-values)

    def length(self, values: Numbers) -> float:
        """At least the Euclidean norm of all entries."""
        return math.sqrt(self.upper(np.sum(values * values))) * (1 + 2 * EPSILON)

    def dot(self, left: Numbers, right: Numbers) -> Numbers:
        """The product of two matrices, as a dense one."""
        product = left @ right
        return product.toarray() if scipy.sparse.issparse(product) else product

    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        return np.linalg.solve(matrix, right)

    def mixing(self, network: Network) -> tuple[Numbers, float]:
        """W, and how far it may be from that of exact rounds."""
        return network.W, network.rounding

    def top(self, matrix: Numbers) -> float:
        """At least the largest eigenvalue of a symmetric matrix. It raises on an entry that is not finite."""
        return float(scipy.linalg.eigvalsh(matrix)[-1] + 2 * EPSILON * scipy.linalg.norm(matrix.ravel()))

    def definite(self, matrix: Numbers) -> bool:
        """Whether a symmetric matrix is positive definite. The shift covers the worst rounding of the factorization."""
        return _cholesky(matrix, (len(matrix) + 2) * len(matrix) * EPSILON / 2) is not None


class Balls(Arithmetic):
    """Arrays of python-flint's balls. No eigensolver or factorization is trusted: each only suggests a proof."""

    name = "ball"
    rounding = 0.0

    def __init__(self) -> None:
        self._flint = import_extra("flint", "rigorous")

    def in_use(self) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self._flint.ctx.workprec(_BITS)
        return context

    def exact(self, values: Any) -> Numbers:
        require_memory(_BYTES_PER_BALL * math.prod(np.shape(values)), "ball arithmetic", "leave out --rigorous")
        dense = values.toarray() if scipy.sparse.issparse(values) else values
        return np.frompyfunc(self._flint.arb, 1, 1)(dense)

    def upper(self, values: Numbers) -> Array:
        ends = np.frompyfunc(lambda each: self._flint.arb(each).upper(), 1, 1)(values)
        return np.nextafter(self.middle(ends), math.inf)

    def dot(self, left: Numbers, right: Numbers) -> Numbers:
        return self._array(self._matrix(left) * self._matrix(right))

    def solve(self, matrix: Numbers, right: Numbers) -> Numbers:
        return self._array(self._matrix(matrix).solve(self._matrix(right), nonstop=True))

    def mixing(self, network: Network) -> tuple[Numbers, float]:
        # The float W̄ has rows that do not sum to 1 exactly, which would give A curvature that it does not have.
        links = np.triu(network.base, 1)
        links, rounds = self.exact(links + links.T), network.rounds
        base = links + np.diag(1 - links.sum(axis=1))
        if network.gossip == "plain":
            return self._array(self._matrix(base) ** rounds), 0.0
        polynomial: Any = network.polynomial
        # Each round of the recursion subtracts, and divides by about the spectral gap, which widens the balls.
        with self._flint.ctx.workprec(_BITS + rounds * (4 - math.floor(math.log2(1 - network.base_rho)))):
            polynomial = replace(polynomial, **{name: self.exact(each) for name, each in asdict(polynomial).items()})
            return polynomial.apply(lambda stack: self.dot(base, stack), self.exact(np.eye(len(base))), rounds), 0.0

    def top(self, matrix: Numbers) -> float:
        # For any c and F, M ⪯ M + FFᵀ = cI + R, and R is small if F comes from M's eigenvectors.
        values, vectors = scipy.linalg.eigh(self.middle(matrix))
        factor = vectors * np.sqrt(values[-1] - values)
        rest = matrix + self.dot(factor, factor.T) - values[-1] * np.eye(len(matrix))
        return float(self.upper(self.exact(values[-1]) + self.length(rest)))

    def definite(self, matrix: Numbers) -> bool:
        # For any F it is enough that M − FFᵀ has a dominant diagonal, in any scaling of the columns.
        middle = self.middle(matrix)
        if not (np.isfinite(middle).all() and middle.diagonal().min() > 0):
            return False
        scale = 1 / np.sqrt(middle.diagonal())
        least = scipy.linalg.eigvalsh(scale[:, None] * middle * scale)[0]
        if (factor := _cholesky(middle, least / 2)) is None:
            return False
        rest = matrix - self.dot(factor, factor.T)
        return bool(np.all(self.lower(2 * rest.diagonal() * scale - np.abs(rest) @ scale) > 0))

    def _matrix(self, values: Numbers) -> Any:
        return self._flint.arb_mat(*values.shape, values.ravel().tolist())

    def _array(self, matrix: Any) -> Numbers:
        return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


FLOATS = Arithmetic()


def _cholesky(matrix: Array, share: float) -> Array | None:
    """The factor of the matrix less a share of its diagonal. LAPACK reports success for one that is full of NaN."""
    if not np.isfinite(matrix).all():
        return None
    factor, failed = scipy.linalg.lapack.dpotrf(matrix - np.diag(share * np.abs(matrix.diagonal())), lower=True)
    return factor if not failed and np.isfinite(factor).all() else None
