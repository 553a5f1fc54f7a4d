"""Checks that a result's constants are the problem's. They are measured here from their definitions."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from bounds import Constant, Theorem
from bounds.assessment import as_used
from bounds.prediction import Constants, exact
from bounds.statement import unproved
from checks.core.certificates.arithmetic import Arithmetic
from checks.core.certificates.claim import TOLERANCE, Claim, close, same, summarized
from checks.core.certificates.tau import verify_tau
from reports.records.problem import ConstantRecord
from solvers import Problem
from solvers.problem import EPSILON, Array

_DENSE_DIM = 300


def verify_constants(
    problem: Problem, leading: Theorem, stored: Mapping[str, ConstantRecord], step: float, arithmetic: Arithmetic
) -> Iterator[Claim]:
    """γ and τ by their evidence, and the rest by measuring them again. They are stored as `leading` uses them."""
    yield from verify_tau(problem, stored, arithmetic)
    constants = read_constants(stored)
    gradients = gradients_at_target(problem)
    # Without noise these are pure rounding, so they are compared on the scale of the problem.
    length, rounding = TOLERANCE * problem.ball.radius, 16 * problem.agents * EPSILON
    slope = length * problem.covariance.L + rounding * float(np.linalg.norm(gradients))
    least = {"misfit": length, "dual_gradient": slope, "net_gradient": slope, "eta": 1e-9 * problem.covariance.L}
    least |= {"net_gradient_squared": slope**2, "gradient_energy": slope**2}
    least |= {"rho": rounding, "omega": rounding, "w_min": 1e-12}

    defect, mixing = _on_steps(problem, gradients)
    claims = [Claim("each mixing step is doubly stochastic", 0.0, defect, defect <= rounding)]
    fresh: Constants = _on_data(problem, constants, gradients) | exact(step=step, **mixing)
    if not unproved(leading, problem.network):
        fresh = as_used(leading, {**fresh, **leading.own_constants(problem)})
    for name, again in fresh.items():
        found = constants[name]
        values = [found.value, found.low, found.high], [again.value, again.low, again.high]
        holds = close(*values, TOLERANCE, least.get(name, 0.0))
        claims.append(Claim(f"{name} is the problem's", found.value, again.value, holds))
        claims.append(same(f"{name} has this basis", found.basis, again.basis))
    yield from summarized("the constants that need no search are the problem's", claims)


def read_constants(stored: Mapping[str, ConstantRecord]) -> dict[str, Constant]:
    """An upper end that is stored as null is infinite."""
    return {
        name: Constant(
            math.nan if entry.value is None else entry.value,
            entry.basis,
            entry.lower,
            math.inf if entry.upper is None and "upper" in entry.model_fields_set else entry.upper,
        )
        for name, entry in stored.items()
    }


def geometry(problem: Problem) -> dict[str, Constant]:
    """Where θ* and the start lie in the ball."""
    norm = problem.ball.norm
    return exact(
        radius=problem.ball.radius,
        reference_norm=float(norm(problem.theta_star)),
        start_norm=norm(problem.theta0).max(),
    )


def gradients_at_target(problem: Problem) -> Array:
    """Each agent's at θ*."""
    return problem.gradients(np.tile(problem.theta_star, (problem.agents, 1)))


def _on_steps(problem: Problem, gradients: Array) -> tuple[float, dict[str, float]]:
    """From the very matrices that a run applies: how far they are from doubly stochastic, and the worst figures."""
    network, found = problem.network, []
    count = min(filter(None, (network.horizon, network.distinct_steps)), default=1)
    for A in islice(network.steps(), count):
        apart, both = A - 1 / len(A), np.vstack([A, A.T])
        h, sums = problem.ball.dual(apart @ gradients), np.abs(both - 1 / len(A)).sum(axis=1).max()
        defect = np.max([np.abs(both.sum(axis=1) - 1).max(), -A.min() if network.nonnegative else 0.0])
        found.append([defect, np.linalg.norm(apart, 2), sums, h.mean(), np.mean(h**2)])
    defect, *largest = np.max(found, axis=0).tolist()
    figures = dict(zip(("rho", "omega", "net_gradient", "net_gradient_squared"), largest, strict=True))
    return defect, figures | ({"w_min": np.linalg.eigvalsh(network.W)[0]} if network.fixed else {})


def _on_data(problem: Problem, stored: Constants, gradients: Array) -> dict[str, Constant]:
    sigma, gamma, eta = problem.covariance, stored["gamma_g1"].value, stored["eta"]
    sizes = np.sort(problem.ball.magnitudes(problem.theta_star))[::-1]
    kept = int(np.clip(stored["psi2"].value, 1, len(sizes)))
    distance = max(_distance(problem, X) for X, _ in problem.shards)
    bracketed = eta.low * (1 - TOLERANCE) <= distance <= eta.high * (1 + TOLERANCE) and eta.low < eta.high
    return {
        **geometry(problem),
        **exact(agents=problem.agents, mu=sigma.mu, L=sigma.L, sigma1=sigma.L, comparison=1),
        **exact(psi2=kept, misfit=sizes[kept:].sum(), gamma_g1=gamma, curvature=(1 - gamma) * sigma.mu),
        **exact(dual_gradient=float(problem.ball.dual(gradients.mean(axis=0)))),
        **exact(gradient_energy=np.sum(gradients**2) / problem.agents),
        "eta": Constant.between(eta.low, eta.high) if bracketed else Constant(distance, "exact"),
        # These are checked by their certificates. Here they only have to be the ones that the premises read.
        **{name: Constant.between(stored[name].low, stored[name].high) for name in ("tau_g", "tau_l")},
        **{name: Constant(stored[name].value, "certified") for name in ("gamma_g2", "gamma_l")},
    }


def _distance(problem: Problem, X: Array) -> float:
    """‖Σ − Ĥᵢ‖₂. For a sparse design both are diagonal."""
    sigma, weight, dim = problem.covariance, problem.weight, problem.dim
    if problem.sparse:
        return float(np.abs(sigma.diagonal() - weight * (X * X).sum(axis=0)).max())
    if dim <= _DENSE_DIM:
        return float(np.abs(np.linalg.eigvalsh(sigma.dense() - weight * (X.T @ X))).max())

    def largest(sign: int) -> float:
        def shifted(v: Array) -> Array:  # The shift keeps Lanczos going where the difference is 0.
            return sign * (sigma.apply(v[None])[0] - weight * (X @ v) @ X) + sigma.L * v

        operator, start = LinearOperator((dim, dim), shifted), np.cos(np.arange(dim))
        return eigsh(operator, k=1, which="LA", tol=1e-10, v0=start, return_eigenvectors=False)[0] - sigma.L

    return float(np.maximum(largest(1), largest(-1)))
