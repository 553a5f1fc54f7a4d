"""The nuclear projection from the singular vectors that it keeps, which start from those of a nearby matrix.

M is p×q with p ≤ q, and G = MMᵀ. Vectors are rows. Where they start decides only the cost: every result is tested,
and one that fails gives way to a full decomposition. docs/theory/fast-paths.md proves that the tests suffice.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.problem.arrays import EPSILON, Array
from solvers.problem.regularizers import NuclearBall, shrink

TOLERANCE = 1e-12
"""A tested result is the exact projection of a matrix within this share of ‖M‖_F of M."""

LEAST_ENTRIES = 48**2
"""On smaller matrices, one call to a batched SVD is quicker."""

_LEAST_THRESHOLD = 1e-3
"""As a share of σ₁. Squaring turns the SVD's error εσ₁ into εσ₁²/τ, so a smaller threshold τ needs the SVD."""

_SPARE = 8
"""The most vectors that are followed beyond those that are kept."""

_REST = 10
"""The calls that go straight to the SVD, after one that needed it."""


class Kept(NamedTuple):
    """The left singular vectors whose values exceed the threshold, and the share of each value that remains."""

    vectors: Array
    values: Array
    shares: Array
    threshold: float
    following: float
    """An estimate of the next value."""
    residual: float = 0.0
    """How far M is from a matrix for which the vectors and values are exact."""


class Ceiling(NamedTuple):
    """At most `rank` singular values of `matrix` are above `level`."""

    matrix: Array
    rank: int
    level: float


class Basis:
    """All left singular vectors of a matrix, largest first. The span of the first `size` is followed."""

    def __init__(self, vectors: Array, values: Array, size: int, threshold: float) -> None:
        self.followed, self._beyond = vectors[:size].copy(), float(values[size])
        self._price = 3 * len(vectors) / size
        """About how many steps, on one matrix, cost as much as a decomposition."""
        self.credit = 4 * self._price
        """The further steps after which it is renewed. That also costs the matrices their trends."""
        squares = (values / values[0]) ** 2
        gaps = squares[:size, None] - np.where(np.arange(len(values)) < size, 0, squares)
        # A step needs few digits, since the next one starts from a new residual.
        self._vectors, self._gains = vectors.astype(np.float32), (1 / gaps).astype(np.float32)
        self._unit, self._weights = values[0] ** -2, np.maximum(values[:size], threshold) ** -2

    def refine(self, gram: Array, span: Array, radius: float) -> tuple[Kept | None, int]:
        """Move the rows of `span` until G keeps their span. Give what is kept, unless that is slow, and the steps.

        A step is Newton's, with the basis's own G in the Jacobian. That is then a division by the gaps σⱼ² − σₖ².
        """
        before, tolerance = math.inf, TOLERANCE * math.sqrt(gram.trace())
        for steps in range(int(self._price) + 2):
            image = span @ gram
            residual = image - (image @ self.followed.T) @ span
            left = math.sqrt(np.vecdot(residual, residual) @ self._weights) / (0.9 * tolerance)
            if left <= 1:
                return _ritz(span, image, radius, self._beyond, tolerance), steps
            if not (left < before and left * (left / before) ** max(self._price - steps, 0) <= 1):
                break
            span += ((self._unit * residual).astype(np.float32) @ self._vectors.T * self._gains) @ self._vectors
            before = left
        return None, steps


class _Start(NamedTuple):
    basis: Basis
    span: Array
    ceiling: Ceiling
    sketch: Array
    """G's diagonal, which tells how far the matrix has moved."""
    trend: tuple[Array, Array] | None = None
    """How the span and the sketch changed in the last call."""

    def predict(self, sketch: Array) -> Array:
        """The span, carried on along its last change as far as the matrix has gone along its own."""
        if self.trend is None:
            return self.span.copy()
        turn, move = self.trend
        return self.span + np.clip((sketch - self.sketch) @ move / (move @ move or 1.0), -1, 1) * turn


class Warm:
    """Projects a (k, p, q) stack into `out`. Each matrix starts from its last answer, or from its neighbour's."""

    def __init__(self, radius: float) -> None:
        self._radius, self._resting = radius, 0
        self._starts: dict[int, _Start] = {}

    def __call__(self, matrices: Array, out: Array) -> None:
        done, (count, height, width) = 0, matrices.shape
        if self._resting or height * width < LEAST_ENTRIES:
            self._resting = max(self._resting - 1, 0)
        else:
            pairs = zip(matrices.mT, out.mT, strict=True) if height > width else zip(matrices, out, strict=True)
            self._starts = {row: start for row, start in self._starts.items() if start.basis.credit > 0}
            with np.errstate(over="ignore", invalid="ignore"):  # Steps that diverge may overflow before they end.
                done = next((row for row, pair in enumerate(pairs) if not self._project(row, *pair)), count)
            self._resting = _REST * (done < count)
        if done < count:
            rest = matrices[done:].reshape(count - done, -1)
            out[done:] = NuclearBall(self._radius, shape=(height, width)).project_rows(rest).reshape(-1, height, width)

    def _project(self, row: int, matrix: Array, out: Array) -> bool:
        """Write one projection, unless it needs the SVD."""
        if not 1e-50 < np.linalg.norm(matrix) < 1e50:
            return False
        gram = matrix @ matrix.T
        sketch, own = gram.diagonal().copy(), self._starts.pop(row, None)
        for old in filter(None, (own, self._starts.get(row - 1))):
            span = old.predict(sketch) if old is own else old.span.copy()
            kept, steps = old.basis.refine(gram, span, self._radius)
            old.basis.credit -= max(steps - 1, 0) * (old is own)
            if kept and (ceiling := nothing_missed(matrix, gram, kept, old.ceiling)):
                trend = (span - old.span, sketch - old.sketch) if old is own else None
                self._starts[row] = _Start(old.basis, span, ceiling, sketch, trend)
                break
        else:
            kept, start, inside = decompose(matrix, gram, self._radius)
            if start:
                self._starts[row] = start
            if kept is None:
                out[:] = matrix
                return inside
        np.matmul(kept.vectors.T * kept.shares, kept.vectors @ matrix, out=out)
        return True


def decompose(matrix: Array, gram: Array, radius: float) -> tuple[Kept | None, _Start | None, bool]:
    """What is kept, unless that needs the SVD; a start, if one can pay; and whether M is surely inside the ball."""
    squares, columns = np.linalg.eigh(gram)
    squares, vectors = np.maximum(squares[::-1], 0), np.ascontiguousarray(columns.T[::-1])
    # This bounds the error of G's eigenvalues. In a small singular value it is magnified.
    values, rounding = np.sqrt(squares), sum(matrix.shape) * EPSILON * np.linalg.norm(matrix) ** 2
    kept = _keep(vectors, values, radius, 0.0)
    if kept is None:
        return None, None, bool(np.sqrt(squares + rounding).sum() <= radius)
    if 2 * (rank := len(kept.values)) > len(values):
        return kept, None, False
    # The followed span ends at a wide gap, which speeds the steps, and if it can, leaves the rank room to grow.
    ends = np.arange(rank, min(rank + _SPARE + 1, len(values)))
    merit = (np.minimum(squares[ends - 1], kept.threshold**2) - squares[ends]) * np.where(ends < rank + 2, 0.3, 1)
    if not merit.max() > EPSILON * squares[0]:
        return kept, None, False
    basis = Basis(vectors, values, int(ends[merit.argmax()]), kept.threshold)
    ceiling = Ceiling(matrix.copy("K"), rank, math.sqrt(kept.following**2 + rounding))
    return kept, _Start(basis, basis.followed, ceiling, gram.diagonal().copy()), False


def nothing_missed(matrix: Array, gram: Array, kept: Kept, known: Ceiling) -> Ceiling | None:
    """A ceiling from which it follows that no other value is above the threshold: `known`, a new one, or None."""
    room = kept.threshold - known.level - kept.residual
    # By Weyl's inequality, no singular value moves further than the matrix does.
    if known.rank <= len(kept.values) and room > 0 and np.linalg.norm(matrix - known.matrix) <= room:
        return known
    scaled = kept.values[:, None] * kept.vectors
    rest = scaled.T @ scaled - gram
    diagonal = rest.diagonal().copy()
    # A level below the threshold leaves room for Weyl's inequality the next time.
    for level in min((kept.threshold + 3 * kept.following) / 4, kept.threshold), kept.threshold:
        np.fill_diagonal(rest, diagonal + level**2)
        try:
            np.linalg.cholesky(rest.T)
        except np.linalg.LinAlgError:
            continue
        return Ceiling(matrix.copy("K"), len(kept.values), level)
    return None


def _ritz(span: Array, image: Array, radius: float, beyond: float, tolerance: float) -> Kept | None:
    """The best vectors within the span, if they are exact for a matrix within `tolerance`. The `image` is span·G."""
    try:
        unit = np.linalg.inv(np.linalg.cholesky(span @ span.T))
    except np.linalg.LinAlgError:
        return None
    squares, columns = np.linalg.eigh(unit @ (image @ span.T) @ unit.T)
    turn = columns.T[::-1] @ unit
    if not (kept := _keep(turn @ span, np.sqrt(np.maximum(squares[::-1], 0)), radius, beyond)):
        return None
    sizes = kept.values[:, None]
    residual = float(np.linalg.norm(turn[: len(sizes)] / sizes @ image - sizes * kept.vectors))
    skew = np.linalg.norm(kept.vectors @ kept.vectors.T - np.eye(len(sizes)))
    return kept._replace(residual=residual) if residual <= tolerance and skew <= TOLERANCE / 10 else None


def _keep(vectors: Array, values: Array, radius: float, beyond: float) -> Kept | None:
    """`beyond` stands for the value after the last."""
    shrunk = shrink(values[None], radius)[0]
    rank, threshold = np.count_nonzero(shrunk), float(values[0] - shrunk[0])
    if not (rank and threshold >= _LEAST_THRESHOLD * values[0] > 0):
        return None
    following = float(values[rank]) if rank < len(values) else beyond
    return Kept(vectors[:rank], values[:rank], shrunk[:rank] / values[:rank], threshold, following)
