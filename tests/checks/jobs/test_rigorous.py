"""The verifiers of the limit bound and of τ, in both arithmetics, against dense eigenvalues."""

import copy
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg

from checks import Result, check, load_problem, plan_run, verify_result
from checks.core.certificates.arithmetic import FLOATS, Balls
from checks.core.certificates.stages import Linear
from reports.records.theorem import Closing, StageRecord
from solvers import InputError, Network, Problem
from solvers.methods import Scheme

pytest.importorskip("flint")


@pytest.fixture(params=["float", "ball"])
def arithmetic(request):
    chosen = Balls() if request.param == "ball" else FLOATS
    with chosen.in_use():
        yield chosen


def dense_a(problem, scheme, step):
    W = np.kron(problem.network.W, np.eye(problem.dim))
    H = step * problem.weight * scipy.linalg.block_diag(*(X.T @ X for X, _ in problem.shards))
    return np.eye(len(W)) - (W @ W - W @ H @ W if scheme is Scheme.DGD2 else W - H)


def certified(scheme, step, **settings):
    problem = load_problem(**{"agents": 3, "graph": "path", "sparsity": 1, "rounds": 2} | settings)
    result = check(problem, "limit", method=scheme.name.lower(), step=step, iterations=2)
    assert result.verdict == "verified"
    return problem, result


def ready(problem, result, scheme, arithmetic):
    row, theta = result.bounds["limit"], np.zeros(problem.theta0.shape)
    closing, linear = Closing(**row["closing"]), Linear(problem, scheme, result.run["step"], arithmetic)
    theta.flat[closing.index] = closing.entries
    return linear, linear.point(theta, np.array(closing.levels)), closing, row["mu_minus"]


@pytest.mark.parametrize("matrix", [[[np.nan]], [[1, np.nan], [np.nan, 1]], [[np.inf]], [[4, 6], [6, 9]], [[-1.0]]])
def test_neither_nan_nor_rounding_makes_a_matrix_definite(arithmetic, matrix):
    assert not arithmetic.definite(arithmetic.exact(np.array(matrix, dtype=float)))
    assert arithmetic.definite(arithmetic.exact(np.array([[1e-30, 0.5], [0.5, 1e30]])))


def test_a_ball_that_holds_a_singular_matrix_is_not_definite():
    import flint

    assert not Balls().definite(np.array([[flint.arb(1), flint.arb(0, 1)], [flint.arb(0, 1), flint.arb(1)]]))


def test_the_top_is_above_the_exact_eigenvalue(arithmetic):
    top = Fraction(arithmetic.top(arithmetic.exact(np.array([[1.0, 1.0], [1.0, 0.0]]))))
    assert 0 < top**2 - top - 1 < 1e-14


@pytest.mark.parametrize("gossip", ["plain", "chebyshev"])
def test_the_exact_w_keeps_the_mean(gossip):
    network, balls = load_problem(graph="path", rounds=60, gossip=gossip).network, Balls()
    with balls.in_use():
        W, _ = balls.mixing(network)
        assert balls.upper(np.abs(W.sum(axis=1) - 1)).max() < 1e-30
    assert balls.middle(W) == pytest.approx(network.W, abs=1e-13)


def test_rounding_in_w_gives_no_curvature(arithmetic):
    """The third column is 0, so A is singular, although these rows of floats sum to less than 1."""
    X = np.c_[np.random.default_rng(0).standard_normal((12, 2)), np.zeros(12)]
    problem = Problem.from_rows(X, X[:, 0], Network.from_matrix(np.full((3, 3), 1 / 3)), [1, 0, 0])
    linear = Linear(problem, Scheme.CTA, 0.1, arithmetic)
    closing = Closing(index=[], entries=[], levels=[], split=1, apart=0, cap=1, stages=[{"weight": 1, "q": 0.5}])
    point = linear.point(np.zeros((3, 3)), np.zeros(3))
    for test in ("rows", "mean"):
        assert not linear.holds(StageRecord(weight=1, q=1 - 2.0**-53, test=test), 0.0, point, closing)


@pytest.mark.parametrize("scheme", [Scheme.DGD2, Scheme.CTA])
@pytest.mark.parametrize("settings", [{"dim": 4, "samples": 30}, {"dim": 40, "samples": 4}])
def test_a_stage_holds_up_to_the_true_eigenvalue_and_no_further(arithmetic, scheme, settings):
    problem, result = certified(scheme, 0.05, **settings)
    linear, point, closing, mu = ready(problem, result, scheme, arithmetic)
    normal, eye = arithmetic.middle(point.normal), np.eye(problem.dim)
    Z = np.kron(1 - closing.apart * (1 - np.eye(3)), np.ones_like(eye))
    for stage in closing.stages[0], closing.stages[-1]:
        most = np.sqrt(closing.cap / stage.weight)
        gaps = np.minimum(np.abs(normal).max(axis=1, keepdims=True) - np.abs(normal), most).ravel()
        c = (normal * most / np.maximum(most, np.linalg.norm(normal, axis=1, keepdims=True))).ravel()
        D = closing.split * np.outer(gaps, gaps) * np.tile(eye, (3, 3)) + (1 - closing.split) * np.outer(c, c)
        truth = np.linalg.eigvalsh((1 - mu) / (1 + mu) * dense_a(problem, scheme, 0.05) + stage.weight * Z * D)[0]
        for factor, holds in (1 - 1e-5, True), (1 + 1e-5, False):
            assert linear.holds(StageRecord(weight=stage.weight, q=1 - factor * truth), mu, point, closing) == holds


@pytest.mark.parametrize("scheme", [Scheme.DGD2, Scheme.CTA])
@pytest.mark.parametrize("rounds", [1, 40])
def test_the_test_of_the_mean_never_passes_more_than_the_truth(arithmetic, scheme, rounds):
    problem, result = certified(scheme, 0.1, dim=4, samples=30, rounds=rounds)
    linear, point, closing, mu = ready(problem, result, scheme, arithmetic)
    truth = (1 - mu) / (1 + mu) * np.linalg.eigvalsh(dense_a(problem, scheme, 0.1))[0]
    for gain, holds in (0.6 * truth, True), (truth * (1 + 1e-6), False), (0.99, False):
        assert linear.holds(StageRecord(weight=1e-30, q=1 - gain, test="mean"), mu, point, closing) == holds


@pytest.mark.parametrize("scheme", [Scheme.DGD2, Scheme.CTA])
@pytest.mark.parametrize("settings", [{"dim": 3, "samples": 9}, {"dim": 20, "samples": 3}])
def test_descent_holds_from_the_true_mu_on(arithmetic, scheme, settings):
    problem = load_problem(agents=3, graph="path", sparsity=1, **settings)
    step = 1.5 / np.linalg.eigvalsh(problem.X.T @ problem.X / problem.rows)[-1]
    truth = np.linalg.eigvalsh(dense_a(problem, scheme, step))[-1] - 1
    linear = Linear(problem, scheme, step, arithmetic)
    assert (linear.descends(truth * (1 + 1e-8)), linear.descends(truth * (1 - 1e-8))) == (True, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 4, "samples": 30},
        {"dim": 30, "samples": 5},
        {"dim": 4, "samples": 30, "gossip": "chebyshev"},
        {"model": "matrix-regression", "dim": 2, "width": 3, "samples": 20},
    ],
)
def test_a_result_is_proved_and_a_raised_gain_is_not(settings):
    problem, result = certified(Scheme.DGD2, 0.1, **settings)
    outcome = verify_result(result, problem, rigorous=True)
    proved = [row["claim"] for row in outcome.claims if row["arithmetic"] == "ball"]
    assert outcome.holds
    assert sum(claim.startswith("limit") for claim in proved) == 3
    forged = copy.deepcopy(result.record)
    stage = forged["bounds"]["limit"]["closing"]["stages"][0]
    stage["q"] -= 0.05 * (1 - stage["q"])
    claims = verify_result(Result(forged), problem, rigorous=True).claims
    assert [row["arithmetic"] for row in claims if not row["holds"]] == ["ball"]


@pytest.mark.parametrize(
    ("settings", "tighten"),
    [({"dim": 12}, False), ({"dim": 12}, True), ({"model": "matrix-regression", "dim": 3}, True)],
)
def test_a_certificate_of_tau_is_proved_only_as_far_as_it_goes(settings, tighten):
    problem = load_problem(**settings, samples=3)
    result = check(problem, iterations=1, tighten=tighten, limit_seconds=0)
    rows = [row for row in verify_result(result, problem, rigorous=True).claims if "tau_g is at most" in row["claim"]]
    assert {(row["holds"], row["arithmetic"]) for row in rows} == {(True, "ball")}
    for certificate in result.constants["tau_g"]["certificates"]:
        certificate["bound"] *= 1 - 1e-9
    assert not verify_result(result, problem, rigorous=True, repeat=False).holds


def test_a_point_is_not_fixed_for_other_data(arithmetic):
    problem, result = certified(Scheme.DGD2, 0.1, dim=4, samples=30)
    residuals = [
        ready(each, result, Scheme.DGD2, arithmetic)[1].residual
        for each in (problem, replace(problem, y=problem.y * (1 + 1e-9)))
    ]
    assert residuals[0] <= result.bounds["limit"]["residual"] < residuals[1]


def weak(link, rounds, gossip="plain"):
    base, W = load_problem(dim=3, agents=3, samples=30, sparsity=1), link * np.ones((3, 3)) + (1 - 3 * link) * np.eye(3)
    network = Network.from_matrix(W).with_gossip(gossip).with_rounds(rounds)
    problem = replace(base, network=network)
    return problem, check(problem, "limit", step=0.1, iterations=1)


def test_floats_leave_room_for_the_rounding_of_many_rounds():
    problem, result = weak(1e-6, 10**6)
    with (balls := Balls()).in_use():
        found = [ready(problem, result, Scheme.DGD2, each)[1].residual for each in (balls, FLOATS)]
    assert found[0] <= found[1] <= result.bounds["limit"]["residual"]


def test_balls_keep_their_digits_under_chebyshev_gossip_on_weak_links():
    problem, result = weak(1e-3, 30, "chebyshev")
    assert (result.verdict, verify_result(result, problem, rigorous=True).holds) == ("verified", True)


def test_the_limit_bounds_of_a_plan_are_proved():
    problem = load_problem(dim=3, agents=3, samples=60, sparsity=1)
    outcome = verify_result(plan_run(problem, tolerance=0.05, methods="dgd2", rounds=3), problem, rigorous=True)
    assert outcome.holds
    assert {row["arithmetic"] for row in outcome.claims if "every stage" in row["claim"]} == {"ball"}


def test_without_the_extra_it_names_it(monkeypatch):
    problem = load_problem(dim=3)
    monkeypatch.setitem(sys.modules, "flint", None)
    with pytest.raises(InputError, match=r"\[rigorous\]"):
        verify_result(check(problem, iterations=1), problem, rigorous=True)
