"""Proved upper bounds on τ. If A ⪯ E, then vᵀAv ≤ max|Eⱼₖ|·‖v‖₁², and vᵀAv ≤ λ_max(A)·R(v)² for either norm."""

import numpy as np
import scipy.linalg

from bounds.estimation.hessian import Deviation
from solvers.problem import EPSILON, Array, Ball, L1Ball

_BISECTIONS = 14


def certify(form: Deviation, ball: Ball, enough: float) -> float:
    """An upper bound on the τ of `form`. No effort is spent to get below `enough`."""
    A = form.dense()
    dim = len(A)
    top = float(scipy.linalg.eigvalsh(A, subset_by_index=(dim - 1, dim - 1))[0])
    bound = max(top + dim * (form.rounding + EPSILON * float(np.linalg.norm(A))), 0.0)
    if not isinstance(ball, L1Ball) or bound <= enough:
        return bound
    low, high = enough, min(bound, float(np.abs(A).max()))
    bound = min(bound, float(np.abs(A).max()) + form.rounding)
    for attempt in range(_BISECTIONS):
        threshold = low if attempt == 0 else (low + high) / 2
        excess = _excess(A, threshold)
        if excess is None:
            low = threshold
            continue
        high, bound = threshold, min(bound, threshold + excess + form.rounding)
        if attempt == 0:
            break
    return bound


def _excess(A: Array, threshold: float) -> float | None:
    """An ε with A ⪯ E + εI, where E is A clipped to ±threshold with the threshold on its diagonal."""
    gap = np.clip(A, -threshold, threshold)
    np.fill_diagonal(gap, threshold)
    gap -= A
    trace = float(gap.trace())
    try:
        scipy.linalg.cholesky(gap, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return None
    # A Cholesky factorization that succeeds in floating point is exact for a matrix this close.
    return (len(A) + 2) * EPSILON * trace
