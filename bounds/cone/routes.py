"""Upper bounds on q and q₊, for the mixing steps of one iteration or of many at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from bounds.estimation.hessian import Hessian, global_hessian, local_hessians
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Indices, Network, Problem

_FIXED_SIZE, _CHANGING_SIZE = 1000, 1500
"""The largest m·d at which M is formed, on a fixed network and on one that changes."""

_MATRIX_WORK = 10**11
"""The most of (md + 100)³, summed over the M_t that are formed."""

_EXACT_SIZE, _KRYLOV_STEPS, _POWER_STEPS = 200, 20, 8


@dataclass(frozen=True, eq=False)
class Factors:
    """Those of M_t = after·(beside − αH)·before, each (iterations, m, m), or None where it is I."""

    before: Array | None
    beside: Array | None
    after: Array | None
    network: Network | None = None
    """The fixed network that they come from, if they do."""

    @classmethod
    def of(cls, scheme: Scheme, steps: Array) -> "Factors":
        """From (iterations, mixes, m, m) steps, which an iteration takes in this order."""
        taken = iter(steps.swapaxes(0, 1))
        return cls(*(next(taken) if mixes else None for mixes in (scheme.before, scheme.beside, scheme.after)))

    @classmethod
    def fixed(cls, scheme: Scheme, network: Network) -> "Factors":
        """Those of every iteration on a fixed network."""
        return replace(cls.of(scheme, np.broadcast_to(network.W, (1, scheme.mixes, *network.W.shape))), network=network)

    def __len__(self) -> int:
        return max(len(A) for A in (self.before, self.beside, self.after) if A is not None)

    def only(self, iterations: Indices) -> "Factors":
        """Those of some iterations."""
        before, beside, after = (None if A is None else A[iterations] for A in (self.before, self.beside, self.after))
        return Factors(before, beside, after, self.network)

    def rhos(self) -> list[Array]:
        """By how much `before` and `after` at most scale a disagreement, raised for rounding."""

        def rho(A: Array) -> Array:
            network = self.network
            return np.array([network.rho + network.rounding]) if network else _norms(A - 1 / A.shape[-1])

        return [np.ones(1) if A is None else rho(A) for A in (self.before, self.after)]


Route = Callable[[Factors], tuple[Array, Array]]
"""Gives upper bounds on q and on q₊, for each iteration."""


def from_below(problem: Problem, step: float) -> float:
    """A Rayleigh quotient of M after a few power steps. It certifies nothing, but shows where ‖M‖₂ cannot help."""
    hessian, v = global_hessian(problem), np.random.default_rng(0).standard_normal((1, problem.dim))
    best = 0.0
    for _ in range(_POWER_STEPS):
        image = v - step * hessian.apply(v)
        best = max(best, float(np.vdot(v, image) / np.vdot(v, v)))
        if not image.any():
            break
        v = image / np.abs(image).max()
    return best


@dataclass(frozen=True)
class Coupling:
    """How the agents' Hessians act on the ℓ1 cone. Each number includes the step, and is raised for rounding."""

    entry: float
    """4αs·maxᵢⱼ (Ĥᵢ)ⱼⱼ."""
    spread: float
    """2α√s·maxⱼ of the root mean square over i of ‖(Ĥᵢ − Ĥ)eⱼ‖."""
    most: float
    """α·maxᵢ‖Ĥᵢ‖₂."""

    @classmethod
    def of(cls, problem: Problem, step: float) -> "Coupling":
        """Measure it, from Gram matrices on the shorter side of each shard."""
        parts, energy, most = local_hessians(problem), np.zeros(problem.dim), 0.0
        for part in parts:
            gram = part.gram()
            energy += _column_energy(part, gram) / len(parts)
            most = max(most, float(np.linalg.eigvalsh(gram)[-1]))
        whole = global_hessian(problem)
        variance = float((energy - _column_energy(whole, whole.gram())).max())
        entry = max(float(part.diagonal.max()) for part in parts)
        share = 4 * (problem.rows + problem.dim) * EPSILON
        rounding = share * max(part.trace for part in parts)
        support = np.count_nonzero(problem.theta_star)
        return cls(
            float(4 * step * support * entry * (1 + share)),
            2 * step * math.sqrt(support * (max(variance, 0.0) + rounding * entry)),
            step * (most + rounding),
        )

    def route(self, bilinear: float, quadratic: float, factors: Factors) -> tuple[Array, Array]:
        """For DGD², from the two certificates of one machine that holds all the data."""
        before, after = factors.rhos()
        found = []
        for central, apart in ((bilinear, max(1.0, self.most - 1)), (quadratic, 1.0)):
            least = _split(central, self.spread, apart, before, after)
            if network := factors.network:
                omega = network.omega + network.agents * network.rounding
                first_order = np.maximum(central, before * after) + self.entry * omega * (2 + omega)
                least = np.minimum(least, first_order * (1 + 16 * network.agents * EPSILON))
            found.append(least)
        return found[0], found[1]


@dataclass(frozen=True)
class Spectra:
    """What bounds ‖M‖₂ over any network. Each number includes the step, and is widened for rounding."""

    least: float
    most: float
    """The extreme eigenvalues of αĤ."""
    local_least: float
    local_most: float
    """Those over every αĤᵢ."""
    spread: float
    """α times the root of the largest eigenvalue of mean (Ĥᵢ − Ĥ)²."""

    @classmethod
    def of(cls, problem: Problem, step: float) -> "Spectra":
        """Measure them, with one d×d matrix per agent in turn, or one diagonal if the design is sparse."""
        parts = local_hessians(problem)
        if problem.sparse:
            local = np.array([part.diagonal for part in parts])
            whole, variance = local.mean(axis=0), local.var(axis=0).max()
        else:
            mean = global_hessian(problem).dense()
            squares, extremes = -mean @ mean, []
            for part in parts:
                values = np.linalg.eigvalsh(gram := part.gram())
                extremes.append([0.0 if part.wide else values[0], values[-1]])
                squares += (part.weight * (part.X.T @ gram) @ part.X if part.wide else gram @ gram) / len(parts)
            local, whole, variance = np.array(extremes), np.linalg.eigvalsh(mean), np.linalg.eigvalsh(squares)[-1]
        trace = max(part.trace for part in parts)
        rounding = _rounding(problem) * trace
        ends = [end for each in (whole, local) for end in (max(each.min() - rounding, 0), each.max() + rounding)]
        return cls(*(step * float(each) for each in (*ends, np.sqrt(max(variance, 0.0) + 4 * rounding * trace))))

    def route(self, factors: Factors) -> tuple[Array, Array]:
        """From M's blocks on the agents' mean and on their disagreement."""
        low, high, (before, after) = self.local_least, self.local_most, factors.rhos()
        above: float | Array = 1 - low
        below: float | Array = high - 1
        whole = np.maximum(above, below) * np.maximum(before, 1) * np.maximum(after, 1)
        if (A := factors.beside) is not None and A.shape[-1] > 1:
            if network := factors.network:
                above = network.eigenvalues[-2] + network.rounding - low
                below = high - network.eigenvalues[0] + network.rounding
                whole = np.maximum(whole, below)
            else:
                centre, width, eye = (low + high) / 2, (high - low) / 2 + 4 * EPSILON * high, np.eye(A.shape[-1])
                above = below = _norms(A - centre * eye - (1 - centre) / len(eye), 1 + centre) + width
                whole = _norms(A - centre * eye, 1 + centre) + width
        apart = np.maximum(above, below)
        split = _split(max(1 - self.least, self.most - 1), self.spread, apart, before, after)
        norm = np.minimum(split, whole * (1 + 16 * EPSILON))
        # A quadratic form need not fear the negative end of a symmetric block.
        symmetric = factors.network and (factors.before is None) == (factors.after is None)
        first, last = 1 - self.least, before * after * (np.maximum(above, 0) if symmetric else apart)
        form = (first + last + np.hypot(first - last, self.spread * (before + after))) / 2
        return norm, np.minimum(norm, form + 16 * EPSILON * (1 + self.least + norm))


def affordable_matrices(problem: Problem) -> int:
    """For how many iterations `by_matrix` may be used."""
    size, most = problem.theta0.size, _FIXED_SIZE if problem.network.fixed else _CHANGING_SIZE
    return _MATRIX_WORK // (size + 100) ** 3 if size <= most else 0


def by_matrix(problem: Problem, step: float) -> Route:
    """From each M_t itself, raised for rounding."""
    hessians = step * np.array([hessian.dense() for hessian in local_hessians(problem)])
    m, size, own = problem.agents, problem.theta0.size, np.arange(problem.dim)
    scale = 1 + np.trace(hessians, axis1=1, axis2=2).max()

    def route(factors: Factors) -> tuple[Array, Array]:
        given = (np.eye(m)[None] if A is None else A for A in (factors.before, factors.beside, factors.after))
        found, network = [], factors.network
        for before, beside, after in zip(*np.broadcast_arrays(*given), strict=True):
            M = -np.tensordot(after, before[:, None, :, None] * hessians[:, :, None, :], 1)
            M[:, own, :, own] += after @ beside @ before
            M = M.reshape(size, size)
            if network:
                values = np.linalg.eigvalsh((M + M.T) / 2)
                norm = np.abs(values).max() if np.array_equal(before, after) else np.linalg.norm(M, 2)
                found.append((norm, max(values[-1], 0)))
            else:
                found.append((math.sqrt(_ceiling(M.T @ M) * (1 + 4 * size**2 * EPSILON)),) * 2)
        norms, forms = np.array(found).T + (_rounding(problem) + 3 * (network.rounding if network else 0)) * scale
        return norms, forms

    return route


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


def _rounding(problem: Problem) -> float:
    """The error in forming a Hessian and in its eigenvalues, as a share of its trace."""
    return 4 * (problem.rows + problem.theta0.size) * EPSILON


def _column_energy(hessian: Hessian, gram: Array) -> Array:
    """‖Heⱼ‖² for each j."""
    if hessian.wide:
        return np.asarray(hessian.weight * np.einsum("ij,ij->j", hessian.X, gram @ hessian.X))
    return np.asarray(np.einsum("ij,ij->j", gram, gram))
