"""Proved upper bounds on τ, with their allowance for rounding. docs/theory/certificates.md has the proofs."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from bounds.estimation.hessian import Deviation, DiagonalHessian
from solvers.problem import EPSILON, Array, Ball

_BISECTIONS = 14

LEVELS = 1024
"""A stored matrix holds whole multiples of threshold/LEVELS. The rounding costs the bound 1 to 3%."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """The reason that the τ of `form` is at most `bound`."""

    form: Deviation
    method: Literal["spectral", "clipped", "split"]
    bound: float
    threshold: float | None = None
    split: NDArray[np.int32] | None = None
    """E, in multiples of threshold/LEVELS."""
    margin: NDArray[np.int32] | None = None
    """B − |E| in the same unit, for the ℓ1 norm."""


def certify(form: Deviation, ball: Ball, enough: float) -> Certificate:
    """The best certificate that needs no stored matrix. No effort is spent to get below `enough`."""
    if isinstance(form.hessian, DiagonalHessian):
        return Certificate(form, "spectral", max(float(form.diagonal().max()) + form.rounding, 0.0))
    A = form.dense()
    best = Certificate(form, "spectral", max(_ceiling(A) + _entry_allowance(form, ball), 0.0))
    if not ball.entrywise or best.bound <= enough:
        return best
    # Clipped at its largest entry, A loses nothing, so that threshold needs no test.
    largest = float(np.abs(A).max())
    found = [best, Certificate(form, "clipped", largest + form.rounding, largest)]
    low, high = enough, min(best.bound, largest)
    for attempt in range(_BISECTIONS):
        threshold = low if attempt == 0 else (low + high) / 2
        gap = np.clip(A, -threshold, threshold)
        np.fill_diagonal(gap, threshold)
        gap -= A
        deficit = _deficit(gap)
        if math.isinf(deficit):
            low = threshold
            continue
        high = threshold
        found.append(Certificate(form, "clipped", threshold + deficit + form.rounding, threshold))
        if attempt == 0:
            break
    return min(found, key=lambda certificate: certificate.bound)


def certify_split(form: Deviation, ball: Ball, threshold: float, E: Array, P: Array | None = None) -> Certificate:
    """The bound that a proposed split proves, whatever its quality.

    It is near `threshold` if A ⪯ E and, for ℓ1, P ⪰ 0 and |E| + P ≤ threshold in every entry; for
    the nuclear norm, if the partial transpose of E has that spectral norm.
    """
    unit = threshold / LEVELS
    split, margin = _whole(E / unit), None
    E = unit * split.astype(np.float64)
    excess = _ceiling(form.dense() - E)
    if P is None:
        turned = partial_transpose(E, ball)
        bound = max(_ceiling(turned), _ceiling(-turned)) + max(excess, 0.0)
    else:
        B = sizes(E)
        margin = _whole(np.maximum(threshold - P - B, 0) / unit)
        bound = threshold + max(excess + _ceiling(B + unit * margin - threshold), 0.0)
    return Certificate(
        form, "split", bound * (1 + 4 * EPSILON) + _entry_allowance(form, ball), threshold, split, margin
    )


def sizes(E: Array) -> Array:
    """The least B with vᵀEv ≤ |v|ᵀB|v| term by term: |E|, but with the signs of its diagonal."""
    B = np.abs(E)
    np.fill_diagonal(B, E.diagonal())
    return B


def partial_transpose(E: Array, ball: Ball) -> Array:
    """The d×d matrix whose entry (ad, cb) is entry (ab, cd) of E, for rows a, c and columns b, d of the ball's."""
    return E.reshape(ball.sides(len(E)) * 2).swapaxes(1, 3).reshape(E.shape)


def _whole(matrix: Array) -> NDArray[np.int32]:
    """The nearest symmetric matrix of 32-bit integers."""
    return np.rint(np.clip((matrix + matrix.T) / 2, -(2**30), 2**30)).astype(np.int32)


def _entry_allowance(form: Deviation, ball: Ball) -> float:
    """What the rounding in A's entries can add to vᵀAv/R(v)², since ‖v‖₁² ≤ d‖v‖₂² ≤ d·R(v)²."""
    return form.rounding * (1 if ball.entrywise else form.hessian.covariance.dim)


def _ceiling(M: Array) -> float:
    """A proved c with M ⪯ cI, even if each entry of M is off by one rounding. The eigensolver only suggests it."""
    dim, size = len(M), float(scipy.linalg.norm(M.ravel()))
    if size == 0:
        return 0.0
    guess = float(np.linalg.eigvalsh(M)[-1])
    for pad in (EPSILON * dim * size * 100.0**power for power in range(4)):
        gap = -M
        gap[np.diag_indices(dim)] += guess + pad
        if math.isfinite(deficit := _deficit(gap)):
            return guess + pad + deficit + 4 * EPSILON * size
    return math.inf


def _deficit(gap: Array) -> float:
    """A proved δ with gap ⪰ −δI, or infinity if the Cholesky factorization fails. It overwrites `gap`."""
    trace = float(gap.trace())
    try:
        factor = scipy.linalg.cholesky(gap.T, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return math.inf
    # A factorization that succeeds in floating point is exact for a matrix this close. Some let a NaN pass.
    return (len(gap) + 2) * EPSILON * trace if np.isfinite(factor.diagonal()).all() else math.inf
