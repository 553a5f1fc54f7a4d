"""Upper bounds on q_t, for the mixing steps of many iterations at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from bounds.cone import blocks, spectral
from bounds.cone.network import Coupling, coupling
from bounds.estimation.hessian import local_hessians
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem

_DENSE_SIZE, _DENSE_WORK = 1500, 10**11
"""The largest md at which an M_t is formed, and the most of (md + 100)³ summed over those that are."""

_EXACT_SIZE, _KRYLOV_STEPS = 200, 20


@dataclass(frozen=True, eq=False)
class Factors:
    """Those of M_t = after·(beside − αH)·before, each (iterations, m, m), or None where it is I."""

    before: Array | None
    beside: Array | None
    after: Array | None

    @classmethod
    def of(cls, iteration: Scheme, steps: Array) -> "Factors":
        """From (iterations, mixes, m, m) steps, which an iteration takes in this order."""
        taken = iter(steps.swapaxes(0, 1))
        return cls(*(next(taken) if mixes else None for mixes in (iteration.before, iteration.beside, iteration.after)))

    def __len__(self) -> int:
        return max(len(A) for A in (self.before, self.beside, self.after) if A is not None)

    def only(self, iterations: NDArray[np.intp]) -> "Factors":
        """Those of some iterations."""
        return Factors(*(None if A is None else A[iterations] for A in (self.before, self.beside, self.after)))

    @cached_property
    def rhos(self) -> list[Array]:
        """By how much `before` and `after` at most stretch a disagreement, raised for rounding."""
        return [np.ones(1) if A is None else _norms(A - 1 / A.shape[-1]) for A in (self.before, self.after)]


Route = Callable[[Factors], Array]


def by_blocks(problem: Problem, step: float) -> tuple[Route, blocks.Certificate]:
    """For DGD² with ℓ1, from the certificate of one machine that holds all the data."""
    central = blocks.certify(problem, step)[0]
    return partial(_blocks, central.value, coupling(problem, step)), central


def _blocks(central: float, coupled: Coupling, factors: Factors) -> Array:
    return _split(central, coupled.spread, max(1.0, coupled.most - 1), *factors.rhos)


def by_spectra(spectra: spectral.Spectra, step: float, factors: Factors) -> Array:
    """‖M_t‖₂ from the Hessians' extreme eigenvalues."""
    low, high = step * spectra.local_least, step * spectra.local_most
    before, after = factors.rhos
    apart: float | Array = max(1 - low, high - 1)
    whole = apart * np.maximum(before, 1) * np.maximum(after, 1)
    if (A := factors.beside) is not None:
        centre, width, eye = (low + high) / 2, (high - low) / 2 + 4 * EPSILON * high, np.eye(A.shape[-1])
        apart = _norms(A - centre * eye - (1 - centre) / len(eye), 1 + centre) + width
        whole = _norms(A - centre * eye, 1 + centre) + width
    central = max(1 - step * spectra.least, step * spectra.most - 1)
    split = _split(central, step * spectra.spread, apart, before, after)
    return np.asarray(np.minimum(split, whole * (1 + 16 * EPSILON)))


def affordable_matrices(problem: Problem) -> int:
    """For how many iterations `by_matrix` may be used."""
    size = problem.agents * problem.dim
    return _DENSE_WORK // (size + 100) ** 3 if size <= _DENSE_SIZE else 0


def by_matrix(problem: Problem, step: float) -> Route:
    """‖M_t‖₂ from M_t itself, raised for rounding."""
    hessians = step * np.array([hessian.dense() for hessian in local_hessians(problem)])
    m, size, own = problem.agents, problem.agents * problem.dim, np.arange(problem.dim)
    rounding = 4 * (problem.rows + size) * EPSILON * (1 + np.trace(hessians, axis1=1, axis2=2).max())

    def norms(factors: Factors) -> Array:
        given = (np.eye(m)[None] if A is None else A for A in (factors.before, factors.beside, factors.after))
        found = []
        for before, beside, after in zip(*np.broadcast_arrays(*given), strict=True):
            M = -np.tensordot(after, before[:, None, :, None] * hessians[:, :, None, :], 1)
            M[:, own, :, own] += after @ beside @ before
            M = M.reshape(size, size)
            found.append(_ceiling(M.T @ M))
        return np.asarray(np.sqrt(np.array(found) * (1 + 4 * size**2 * EPSILON)) + rounding)

    return norms


def _ceiling(gram: Array) -> float:
    """At least its largest eigenvalue, up to rounding. When it is large, a guess is proved by a Cholesky factor."""
    if not np.isfinite(gram).all():
        return math.inf
    if len(gram) > _EXACT_SIZE:
        basis = np.random.default_rng(0).standard_normal((1, len(gram)))
        for _ in range(_KRYLOV_STEPS):
            image = gram @ basis[-1]
            image -= (basis @ image / np.sum(basis**2, axis=1)) @ basis
            basis = np.vstack([basis, image / length]) if (length := np.linalg.norm(image)) > 0 else basis
        frame = np.linalg.qr(basis.T)[0]
        guess = float(np.linalg.eigvalsh(frame.T @ gram @ frame)[-1])
        guess += 0.02 * min(guess, abs(1 - guess))
        if scipy.linalg.lapack.dpotrf((guess * np.eye(len(gram)) - gram).T, overwrite_a=True, clean=False)[1] == 0:
            return guess
    return float(np.linalg.eigvalsh(gram)[-1])


def _split(central: float, cross: float, apart: float | Array, before: Array, after: Array) -> Array:
    """The norm of the 2×2 matrix that bounds M_t's blocks on the agents' mean and on their disagreement."""
    last, upper, lower = apart * before * after, cross * before, cross * after
    twice = np.hypot(central + last, upper - lower) + np.hypot(central - last, upper + lower)
    return np.asarray(twice / 2 * (1 + 16 * EPSILON))


def _norms(matrices: Array, size: float = 1.0) -> Array:
    return np.asarray(np.linalg.norm(matrices, 2, axis=(1, 2)) + 8 * matrices.shape[-1] * EPSILON * size)
