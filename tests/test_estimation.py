import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy.linalg import eigvalsh, toeplitz

from bounds import assess
from bounds.estimation.bracket import bracket
from bounds.estimation.hessian import Deviation, global_hessian
from checks import load_problem
from solvers import Problem


def brute_force_tau(A):
    """The maximum over the ℓ1 ball is 0 or a stationary point inside one of its faces."""
    best = 0.0
    for signs in map(np.array, product((-1, 0, 1), repeat=len(A))):
        if (face := signs != 0).any():
            block = A[np.ix_(face, face)]
            v = np.linalg.solve(block, signs[face])
            best = max(best, v @ block @ v / np.abs(v).sum() ** 2)
    return best


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("side", "gamma"), [("lower", 0.5), ("lower", 0.1), ("upper", 0.0), ("upper", 1.0)])
def test_the_bracket_contains_the_brute_force_value(seed, side, gamma):
    problem = load_problem(dim=6, agents=2, samples=2 + seed, covariance="toeplitz:0.4", seed=seed)
    H, sigma = problem.X.T @ problem.X / problem.rows, toeplitz(0.4 ** np.arange(6))
    truth = brute_force_tau((sigma - H if side == "lower" else H - sigma) - gamma * sigma)
    found = bracket([Deviation(global_hessian(problem), side, gamma)], problem.ball, 100)
    assert found.lower <= truth <= found.upper
    assert found.lower >= 0.9 * truth


@pytest.mark.parametrize("samples", [3, 150])
def test_measured_constants_agree_with_dense_algebra(samples):
    problem = load_problem(dim=7, agents=4, samples=samples, covariance="toeplitz:0.3", rounds=30, graph="path")
    X, y = problem.X.reshape(4, samples, 7), problem.y.reshape(4, samples)
    sigma, A = toeplitz(0.3 ** np.arange(7)), np.linalg.matrix_power(problem.network.base, 30) - 1 / 4
    H = X.mT @ X / samples
    g = np.einsum("inj,in->ij", X, X @ problem.theta_star - y) / samples
    h = np.abs(A @ g).max(axis=1)
    expected = {
        "omega": np.abs(A).sum(axis=1).max(),
        "eta": max(np.linalg.norm(sigma - Hi, 2) for Hi in H),
        "gamma_l": max(np.abs(eigvalsh(Hi, sigma) - 1).max() for Hi in H),
        "gamma_g2": eigvalsh(H.mean(axis=0), sigma)[-1] - 1,
        "dual_gradient": np.abs(g.mean(axis=0)).max(),
        "net_gradient": h.mean(),
        "net_gradient_squared": (h**2).mean(),
        "gradient_energy": (g**2).sum() / 4,
    }
    constants = assess(problem, "theorem3").constants
    assert {name: constants[name].value for name in expected} == pytest.approx(expected, rel=1e-9)


def test_the_split_has_the_least_floor(instance):
    truth = np.array([1, 0.2, 0.003, -0.001, 0, 0])
    noise = instance["y"] - instance["X"] @ instance["theta_star"]
    problem = Problem.from_arrays(instance["X"], instance["X"] @ truth + noise, instance["W"], truth)
    constants = assess(problem, "theorem2").constants
    assert (constants["psi2"].value, constants["misfit"].value) == pytest.approx((2, 0.004))


def test_a_local_tolerance_rescues_a_network_too_slow_for_tau_zero():
    problem = load_problem(dim=40, samples=150, sparsity=1, rounds=11)
    assessment = assess(problem, "theorem2")
    assert assessment.predictions["theorem2"].applies
    gamma, tau = assessment.constants["gamma_l"].value, assessment.constants["tau_l"]
    assert 0 < tau.lower <= tau.upper == tau.value
    worst = max(np.linalg.eigvalsh(X.T @ X / 150)[-1] - 1 for X, _ in problem.shards)
    assert gamma < worst


def test_large_d_forms_no_square_matrix():
    problem = load_problem(dim=20_000, samples=4, sparsity=1)
    tracemalloc.start()
    tau = assess(problem, "theorem2", step=0.5).constants["tau_g"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tau.basis, tau.upper) == ("estimated", np.inf)
    assert peak < 20_000**2  # A d×d matrix takes eight times this.
