"""The cone and limit bounds under Chebyshev gossip, and on links so weak that the rounding of W matters."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest

from bounds import cone_bound, limit_bound
from checks import load_problem
from solvers import Network, Problem, solve


def weak(link):
    """Two triangles that one link joins."""
    weights = np.kron(np.eye(2), (1 - np.eye(3)) * 0.3)
    weights[2, 3] = weights[3, 2] = link
    return Network.from_matrix(weights + np.diag(1 - weights.sum(axis=1)))


def exact_step(network):
    """p(W̄) to 60 digits, with the diagonal that makes each row sum to 1."""
    with mpmath.workdps(60):
        base, eye = mpmath.matrix(network.base.tolist()), mpmath.eye(network.agents)
        base += eye - mpmath.diag(base * mpmath.ones(network.agents, 1))
        if network.gossip == "plain":
            return np.array((base**network.rounds).tolist(), dtype=float)
        low, high = mpmath.mpf(network.polynomial.low), mpmath.mpf(network.polynomial.high)
        values, vectors = mpmath.eigsy((2 * base - (low + high) * eye) / (high - low))
        top = mpmath.cosh(network.rounds * mpmath.acosh((2 - low - high) / (high - low)))
        scaled = [mpmath.cos(network.rounds * mpmath.acos(value)).real / top for value in values]
        return np.array((vectors * mpmath.diag(scaled) * vectors.T).tolist(), dtype=float)


@pytest.mark.parametrize(
    ("link", "gossip", "rounds"),
    [(1e-5, "plain", 10**5), (1e-5, "chebyshev", 300), (0.1, "plain", 5), (0.1, "chebyshev", 1)],
)
def test_the_residual_holds_for_the_exact_rounds(link, gossip, rounds):
    network, rng = weak(link).with_gossip(gossip).with_rounds(rounds), np.random.default_rng(0)
    W, y = exact_step(network), rng.standard_normal((6, 3)) + 5 * np.repeat([[1], [-1]], 3, axis=0)
    assert np.linalg.norm(W - network.W, 2) <= network.rounding
    problem = Problem.from_arrays(1 + rng.random((6, 3, 1)), y, network, np.ones(1), radius=100)
    found = limit_bound(problem, step=0.2)
    mixed = W @ found.fixed_point.theta
    assert found.applies
    assert (
        np.linalg.norm(W @ (mixed - 0.2 * problem.gradients(mixed)) - found.fixed_point.theta)
        <= found.terms["residual"]
    )


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc"])
@pytest.mark.parametrize(("graph", "rounds"), [("star", 1), ("barbell", 2)])
def test_no_run_leaves_either_bound_where_w_has_negative_entries(graph, rounds, method):
    network = weak(0.05) if graph == "barbell" else load_problem(graph=graph, agents=6).network
    network, used = network.with_gossip("chebyshev").with_rounds(rounds), []
    assert network.W.min() < -0.01
    for seed in range(4):
        problem = replace(load_problem(agents=6, dim=4, samples=60, sparsity=2, seed=seed), network=network)
        start = problem.ball.project_rows(3 * np.random.default_rng(seed).standard_normal((6, 4)))
        problem, step = replace(problem, theta0=start), 0.05 if method == "cta" else 0.6
        error = solve(problem, method, step=step, iterations=60).error
        found = [cone_bound(problem, method, step=step)]
        found += [] if method == "atc" else [limit_bound(problem, method, step=step)]
        used += [np.max(error[1:] / bound.envelope(error[0], 60)[1:]) for bound in found if bound.applies]
    assert len(used) >= 4
    assert 0.2 < max(used) <= 1 + 1e-12
