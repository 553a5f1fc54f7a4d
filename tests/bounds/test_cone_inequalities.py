"""Each inequality of docs/theory/cone-bound.md by itself, against matrices formed naively."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg

from benchmarks.cone import attained, faults, instance
from bounds import cone_bound
from bounds.cone import blocks, routes
from bounds.cone.blocks import Comparison
from bounds.cone.routes import Coupling, Factors, Spectra
from bounds.cone.tangent import tangent_cone
from checks import load_problem
from solvers import Problem
from solvers.methods import METHODS

INSTANCES = [instance(seed) for seed in range(120)]
L1 = [(problem, step) for problem, _, step in INSTANCES if problem.ball.name == "l1"]


def hessians(problem):
    designs = [X.toarray() if problem.sparse else X for X, _ in problem.shards]
    return np.array([problem.agents / problem.rows * X.T @ X for X in designs])


def naive(problem, method, step):
    H, W = step * scipy.linalg.block_diag(*hessians(problem)), np.kron(problem.network.W, np.eye(problem.dim))
    return {"dgd2": W @ W - W @ H @ W, "cta": W - H, "atc": W - W @ H}[method]


def in_cone(problem, rng, count):
    """Rows of the ℓ1 cone, mostly on its boundary and with few entries, where the inequalities are tight."""
    signs = np.sign(problem.theta_star)
    kept = (signs != 0) | (rng.random((count, problem.dim)) < 1.5 / problem.dim)
    rows = rng.standard_normal((count, problem.dim)) * kept
    growth = rows @ signs + np.abs(rows[:, signs == 0]).sum(axis=1) + rng.choice([0, 0, 0, 1], count)
    return rows - np.outer(growth, signs) / np.abs(signs).sum()


def dense(comparison):
    K = np.diag(comparison.diagonal)
    K[comparison.first, comparison.second] = K[comparison.second, comparison.first] = comparison.values
    return K


@pytest.mark.parametrize("norm", ["l1", "nuclear"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_projection_on_the_cone_is_cvxpys(norm, size):
    rng = np.random.default_rng(size)
    left, right = (np.linalg.qr(rng.standard_normal((3, 3)))[0] for _ in range(2))
    theta = (left[:, :size] @ right[:, :size].T).ravel() if norm == "nuclear" else np.resize([1.0, -1], 9)
    theta[size:] *= norm == "nuclear"
    cone = tangent_cone(Problem.from_rows(np.eye(9), theta, [[1]], theta, norm))
    v, z = cp.Variable(9), cp.Parameter(9)
    if size < 3 or norm == "l1":
        turned = left[:, size:].T @ cp.reshape(v, (3, 3), order="C") @ right[:, size:] if norm == "nuclear" else None
        outer = cp.norm1(v[size:]) if norm == "l1" else cp.normNuc(turned)
    else:
        outer = 0
    nearest = cp.Problem(cp.Minimize(cp.sum_squares(v - z)), [theta @ v + outer <= 0])
    for z.value in rng.standard_normal((3, 9)) + np.outer([-4, 0, 4], theta):
        nearest.solve(solver=cp.CLARABEL)
        np.testing.assert_allclose(cone.project(z.value[None])[0], v.value, atol=2e-3)


@pytest.mark.parametrize("quadratic", [False, True])
def test_the_comparison_matrix_dominates_at_any_thresholds(quadratic):
    rng, closest = np.random.default_rng(0), np.inf
    for problem, step in L1:
        found, support = blocks._blocks(problem, 2 * step), problem.theta_star != 0
        B = np.eye(problem.dim) - 2 * step * hessians(problem).mean(axis=0)
        z = -np.sign(problem.theta_star) / np.sqrt(support.sum())
        u = in_cone(problem, rng, 300)
        v = u if quadratic else in_cone(problem, rng, 300)
        hats = [
            np.column_stack([np.abs(w) * ~support, w @ z, np.linalg.norm(w * support - np.outer(w @ z, z), axis=1)])
            for w in (u, v)
        ]
        for pair, share, sideways in rng.random((4, 3)) * [rng.choice([0.05, 0.5]), 1, 0.2]:
            K = dense(found.comparison(blocks.Thresholds(pair, share * pair, sideways), quadratic))
            gap = np.sum(hats[0] @ K * hats[1], axis=1) - np.sum(u @ B * v, axis=1)
            assert gap.min() >= -1e-11
            closest = min(closest, gap.min())
    assert closest < 1e-11


def test_streaming_keeps_exactly_the_highest_pairs(monkeypatch):
    monkeypatch.setattr(blocks, "_TILE", 16)
    monkeypatch.setattr(blocks, "_LEAST_PAIRS", 0)
    rng = np.random.default_rng(0)
    X, c, off = rng.standard_normal((9, 150)), rng.standard_normal(150) / 5, rng.random(150) < 0.9
    found = blocks.highest_pairs(X, 0.1, c, off)
    B = -0.1 * X.T @ X
    corners = np.max([a * b * B + a * c[:, None] + b * c for a in (-1, 1) for b in (-1, 1)], axis=0)
    levels = np.sort(corners[np.triu(np.outer(off, off), 1)])[::-1]
    np.testing.assert_allclose(found.levels, levels[: len(found.levels)])
    np.testing.assert_allclose(found.entries, B[found.first, found.second])
    assert levels[len(found.levels)] - 1e-12 <= found.rest <= found.levels[-1]


@pytest.mark.parametrize("size", [3, 40, 400])
def test_any_weights_bound_the_eigenvalue_and_the_chosen_ones_closely(size):
    rng = np.random.default_rng(size)
    first, second = np.nonzero(np.triu(rng.random((size, size)) < 1.5 / size, 1))
    comparison = Comparison(rng.random(size) / 2, first, second, rng.random(len(first)) / 5)
    largest = np.linalg.eigvalsh(dense(comparison))[-1]
    assert all(comparison.bound(weights) >= largest for weights in rng.random((20, size)))
    assert largest <= comparison.bound(comparison.weights()) <= largest + 2e-4


def test_the_network_adds_no_more_than_either_term():
    rng = np.random.default_rng(0)
    for problem, step in L1:
        m, network, found = problem.agents, problem.network, Coupling.of(problem, step)
        H, M = hessians(problem), naive(problem, "dgd2", step)
        columns = np.sqrt(np.mean(np.sum((H - H.mean(axis=0)) ** 2, axis=1), axis=0).max())
        spread = 2 * step * np.sqrt(np.count_nonzero(problem.theta_star)) * columns
        assert spread <= found.spread <= spread + 1e-4
        for _ in range(20):
            u, v = (in_cone(problem, rng, m) for _ in range(2))
            u, v = (w / max(np.linalg.norm(w) / np.sqrt(m), 1e-9) for w in (u, v))
            central = u.mean(axis=0) @ (np.eye(problem.dim) - step * H.mean(axis=0)) @ v.mean(axis=0)
            added = u.ravel() @ M @ v.ravel() / m - central - 1e-12
            (x, y), (p, r) = ((np.linalg.norm(w.mean(axis=0)), np.sqrt(w.var(axis=0).sum())) for w in (u, v))
            rho, omega = network.rho, network.omega
            assert added <= rho**2 * y * r + found.entry * omega * (2 + omega)
            assert added <= rho**2 * max(1, found.most - 1) * y * r + rho * found.spread * (x * r + y * p)


def test_agents_with_the_same_data_pay_nothing_for_the_network():
    X = np.tile(np.random.default_rng(0).standard_normal((60, 300)), (4, 1))
    W, theta = 0.1 * np.eye(4) + 0.9 / 4, np.eye(300)[0]
    bound = cone_bound(Problem.from_rows(X, X @ theta, W, theta), step=0.5)
    assert bound.terms["q"] == pytest.approx(bound.certificate.central.value, abs=1e-8)
    assert bound.applies


def test_the_block_certificate_holds_on_stacks_even_where_it_is_not_the_best():
    for problem, step in L1[:50]:
        found, coupled = blocks.certify(problem, step), Coupling.of(problem, step)
        ends = coupled.route(found[0].value, found[1].value, Factors.fixed(METHODS["dgd2"].scheme, problem.network))
        for (upper,), quadratic in zip(ends, (False, True), strict=True):
            assert attained(problem, "dgd2", step, quadratic) <= upper + 1e-10


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc"])
def test_the_spectral_bounds_are_above_the_norm(method):
    completion = load_problem(model="matrix-completion", dim=3, samples=40, sparsity=1)
    for problem, _, step in [(completion, "", 0.6), *(each for each in INSTANCES if each[0].dim < 12)]:
        M = naive(problem, method, step)
        exact = np.array([np.linalg.norm(M, 2), max(np.linalg.eigvalsh(M + M.T)[-1] / 2, 0)])
        factors = Factors.fixed(METHODS[method].scheme, problem.network)
        formed = np.ravel(routes.by_matrix(problem, step)(factors))
        assert routes.from_below(problem, step) <= formed[1]
        assert np.all(exact <= formed)
        np.testing.assert_allclose(formed, exact, atol=1e-10)
        assert np.all(exact <= np.ravel(Spectra.of(problem, step).route(factors)))


def test_no_search_and_no_run_breaks_the_bound_but_both_break_a_false_one():
    applying, caught = 0, set()
    for problem, method, step in INSTANCES:
        bound = cone_bound(problem, method, step=step)
        assert not list(faults(problem, method, step, bound))
        if bound.applies and (applying := applying + 1) <= 15:
            terms = {name: value / (16 if "floor" in name else 2) for name, value in bound.terms.items()}
            limit = replace(bound.limit_certificate, value=bound.limit_certificate.value / 2)
            false = replace(bound, terms=terms, floor=bound.floor / 16, limit_certificate=limit)
            caught.update(faults(problem, method, step, false))
    assert applying > 60
    assert caught == {"q", "q₊", "one step", "envelope", "limit floor"}
