"""The constants that need no search."""

from itertools import chain

import numpy as np

from bounds.estimation.hessian import Hessian, local_hessians
from bounds.prediction import Constant, exact
from solvers.problem import EPSILON, Array, Network, Problem
from solvers.problem.arrays import squared_rows

_SAMPLED_STEPS = 8


def geometry(problem: Problem) -> dict[str, Constant]:
    """The spectrum of Σ = Σ', and where θ* and the start lie in the ball."""
    sigma, ball = problem.covariance, problem.ball
    return exact(
        agents=problem.agents,
        mu=sigma.mu,
        L=sigma.L,
        sigma1=sigma.L,
        comparison=1,
        radius=ball.radius,
        reference_norm=float(ball.norm(problem.theta_star)),
        start_norm=ball.norm(problem.theta0).max(),
    )


def mixing(network: Network) -> dict[str, Constant]:
    """ρ and ω. On a network that changes they are the largest over its mixing steps."""
    drawn = _drawn(network)
    return _over(network, rho=drawn.rho, omega=drawn.omega)


def least_weight(network: Network) -> dict[str, Constant]:
    """λ_min(W), where there is one W."""
    return exact(w_min=np.linalg.eigvalsh(network.W)[0]) if network.fixed else {}


def _drawn(network: Network) -> Network:
    """Under loss, and until the run's length is known, the first few steps stand for all."""
    return network.lasting(_SAMPLED_STEPS) if network.loss and not network.horizon else network


def _over(network: Network, **values: float) -> dict[str, Constant]:
    if network.loss and not network.horizon:
        return {name: Constant(float(value), "estimated") for name, value in values.items()}
    return exact(**values)


def reference_gradients(problem: Problem) -> Array:
    """g, whose row i is ∇Lᵢ(θ*)."""
    return problem.gradients(np.broadcast_to(problem.theta_star, problem.theta0.shape))


def gradient_rounding(problem: Problem) -> float:
    """A bound on the rounding in any row of g. Large residuals may cancel in g, but their rounding does not."""
    size, worst = np.abs(problem.theta_star), 0.0
    terms = np.count_nonzero(size) + problem.agents + 4
    for hessian, (_, y) in zip(local_hessians(problem), problem.shards, strict=True):
        # At least ‖|X|ᵀ(|X||θ*| + |y|)‖, scaled as g is, and found with no copy of X.
        reach = np.sqrt(hessian.diagonal) @ size + np.sqrt(problem.weight) * np.linalg.norm(y)
        worst = max(worst, float((len(y) + terms) * np.sqrt(hessian.trace) * reach))
    return worst * EPSILON


def gradient_terms(problem: Problem) -> dict[str, Constant]:
    """G, V, and the mean and mean square of hᵢ, each at the mixing step where it is largest."""
    gradients, network = reference_gradients(problem), problem.network
    steps = chain.from_iterable(_drawn(network).deviations())
    spreads = np.array([problem.ball.dual(deviation @ gradients) for deviation in steps])
    return {
        **exact(dual_gradient=float(problem.ball.dual(gradients.mean(axis=0)))),
        **_over(network, net_gradient=spreads.mean(axis=1).max(), net_gradient_squared=(spreads**2).mean(axis=1).max()),
        **exact(gradient_energy=squared_rows(gradients)),
    }


def heterogeneity(hessians: list[Hessian]) -> Constant:
    """η = maxᵢ‖Σ − Ĥᵢ‖₂."""
    lower, upper = np.max([hessian.distance() for hessian in hessians], axis=0).tolist()
    return Constant(upper, "exact") if lower == upper else Constant.between(lower, upper)


def splits(problem: Problem) -> tuple[Array, Array]:
    """Every Ψ² = k from 1 to the sparsity or rank of θ*, and the misfit that each leaves."""
    magnitudes = problem.ball.magnitudes(problem.theta_star)
    # An SVD returns rounding where a singular value is 0.
    zero = 0.0 if problem.ball.entrywise else len(magnitudes) * EPSILON * magnitudes.max()
    ascending = np.sort(magnitudes[magnitudes > zero])
    misfits = np.append(np.cumsum(ascending)[-2::-1], 0.0)
    return np.arange(1.0, len(misfits) + 1), misfits
