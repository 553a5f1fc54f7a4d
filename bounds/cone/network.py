"""What DGD²'s network adds to the ℓ1 certificate, which is for one machine that holds all the data."""

import math
from dataclasses import dataclass

import numpy as np

from bounds.cone.iteration import safe_rho
from bounds.estimation.hessian import Hessian, global_hessian, local_hessians
from solvers.problem import EPSILON, Array, Network, Problem


@dataclass(frozen=True)
class Coupling:
    """How the agents' Hessians act on the cone. Each number includes the step, and is raised for rounding."""

    entry: float
    """4αs·maxᵢⱼ (Ĥᵢ)ⱼⱼ."""
    spread: float
    """2α√s·maxⱼ of the root mean square over i of ‖(Ĥᵢ − Ĥ)eⱼ‖."""
    most: float
    """α·maxᵢ‖Ĥᵢ‖₂."""

    def over(self, network: Network, central: float, *, quadratic: bool = False) -> float:
        """The lesser of a first-order and a second-order bound on q, given q_g = `central`."""
        rho = safe_rho(network)
        omega = network.omega + network.agents * (rho - network.rho)
        first = max(central, rho**2) + self.entry * omega * (2 + omega)
        disagreement = rho**2 * (1.0 if quadratic else max(1.0, self.most - 1))
        second = (central + disagreement) / 2 + math.hypot((central - disagreement) / 2, rho * self.spread)
        return min(first, second) * (1 + 16 * network.agents * EPSILON)


def coupling(problem: Problem, step: float) -> Coupling:
    """Measure it, from Gram matrices on the shorter side of each shard."""
    parts = local_hessians(problem)
    energy, most = np.zeros(problem.dim), 0.0
    for part in parts:
        gram = _gram(part)
        energy += _column_energy(part, gram) / len(parts)
        most = max(most, float(np.linalg.eigvalsh(gram)[-1]))
    whole = global_hessian(problem)
    variance = float((energy - _column_energy(whole, _gram(whole))).max())
    entry = max(float(part.diagonal.max()) for part in parts)
    share = 4 * (problem.rows + problem.dim) * EPSILON
    rounding = share * max(float(part.diagonal.sum()) for part in parts)
    support = np.count_nonzero(problem.theta_star)
    return Coupling(
        float(4 * step * support * entry * (1 + share)),
        2 * step * math.sqrt(support * (max(variance, 0.0) + rounding * entry)),
        step * (most + rounding),
    )


def _gram(hessian: Hessian) -> Array:
    X = hessian.X
    return hessian.dense() if len(X) >= X.shape[1] else hessian.weight * (X @ X.T)


def _column_energy(hessian: Hessian, gram: Array) -> Array:
    """‖Heⱼ‖² for each j."""
    X = hessian.X
    if len(X) >= X.shape[1]:
        return np.asarray(np.einsum("ij,ij->j", gram, gram))
    return np.asarray(hessian.weight * np.einsum("ij,ij->j", X, gram @ X))
