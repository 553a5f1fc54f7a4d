"""Upper bounds on ‖M‖₂, which serve for any norm and any of the three methods."""

from dataclasses import dataclass

import numpy as np

from bounds.cone.iteration import safe_rho
from bounds.estimation.hessian import global_hessian, local_hessians
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Network, Problem

DENSE_SIZE = 1000
"""The largest m·d at which M is formed."""

_POWER_STEPS = 8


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


def dense_norm(problem: Problem, iteration: Scheme, step: float, network: Network) -> tuple[float, float]:
    """‖M‖₂ and the most of vᵀMv over unit v, from M itself, raised for rounding."""
    before, beside, after = iteration.factors(network)
    hessians = np.array([hessian.dense() for hessian in local_hessians(problem)])
    size = problem.agents * problem.dim
    mixed = np.tensordot(after, before[:, None, :, None] * hessians[:, :, None, :], 1)
    M = np.kron(after @ beside @ before, np.eye(problem.dim)) - step * mixed.reshape(size, size)
    values = np.linalg.eigvalsh((M + M.T) / 2)
    norm = np.abs(values).max() if iteration.symmetric else np.linalg.norm(M, 2)
    rounding = _rounding(problem) * (1 + step * np.trace(hessians, axis1=1, axis2=2).max())
    return float(norm + rounding), float(max(values[-1], 0) + rounding)


@dataclass(frozen=True)
class Spectra:
    """What bounds ‖M‖₂ over any network. Each number is widened for rounding."""

    least: float
    most: float
    """The extreme eigenvalues of Ĥ."""
    local_least: float
    local_most: float
    """Those over every Ĥᵢ."""
    spread: float
    """The root of the largest eigenvalue of mean (Ĥᵢ − Ĥ)²."""

    def norm(self, iteration: Scheme, step: float, network: Network) -> tuple[float, float]:
        """Bounds on ‖M‖₂ and on vᵀMv, from M's blocks on the agents' mean and on their disagreement."""
        low = high = 1.0
        if iteration.beside and network.agents > 1:
            rounding = 4 * network.agents * EPSILON
            low, high = network.eigenvalues[[0, -2]] + (-rounding, rounding)
        before, after = (safe_rho(network) if mixes else 1.0 for mixes in (iteration.before, iteration.after))
        cross = step * self.spread
        below, above = step * self.local_most - low, max(high - step * self.local_least, 0)

        def blocks(mean: float, disagreement: float) -> Array:
            return np.array([[mean, cross * before], [cross * after, before * after * disagreement]])

        both = blocks(max(1 - step * self.least, step * self.most - 1), max(above, below))
        norm = min(float(np.linalg.norm(both, 2)), max(1 - step * self.local_least, below))
        upper = blocks(1 - step * self.least, above if iteration.symmetric else max(above, below))
        form = min(float(np.linalg.eigvalsh((upper + upper.T) / 2)[-1]), norm)
        return norm * (1 + 16 * EPSILON), form * (1 + 16 * EPSILON)


def spectra(problem: Problem) -> Spectra:
    """Measure them, with one d×d matrix per agent in turn, or one diagonal if the design is sparse."""
    parts = local_hessians(problem)
    if problem.sparse:
        local = np.array([part.diagonal for part in parts])
        whole, variance = local.mean(axis=0), local.var(axis=0).max()
    else:
        mean = global_hessian(problem).dense()
        squares, extremes = -mean @ mean, []
        for part in parts:
            tall = len(part.X) >= problem.dim
            gram = part.dense() if tall else part.weight * (part.X @ part.X.T)
            values = np.linalg.eigvalsh(gram)
            extremes.append([values[0] if tall else 0.0, values[-1]])
            squares += (gram @ gram if tall else part.weight * (part.X.T @ gram) @ part.X) / len(parts)
        local, whole, variance = np.array(extremes), np.linalg.eigvalsh(mean), np.linalg.eigvalsh(squares)[-1]
    trace = max(float(part.diagonal.sum()) for part in parts)
    rounding = _rounding(problem) * trace
    return Spectra(
        max(float(whole.min()) - rounding, 0.0),
        float(whole.max()) + rounding,
        max(float(local.min()) - rounding, 0.0),
        float(local.max()) + rounding,
        float(np.sqrt(max(variance, 0.0) + 4 * rounding * trace)),
    )


def _rounding(problem: Problem) -> float:
    """The error in forming a Hessian and in its eigenvalues, as a share of its trace."""
    return 4 * (problem.rows + problem.agents * problem.dim) * EPSILON
