"""The limit bound, against cvxpy, dense matrices and plain runs."""

import copy
import time
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg

from benchmarks.limit import by_mean, cases, closest, hostile, mean_shares, varied
from bounds import limit_bound
from bounds.limit.descent import Descent, Stage
from bounds.limit.growth import APART, CAP, SPLIT, MeanTest
from checks import Result, check, load_problem, verify_result
from reports.records.theorem import TheoremRecord
from reports.records.theorem.limit import limit_sentences
from solvers import InputError, Problem, methods, solve
from solvers.problem.regularizers import L1Penalty, NuclearPenalty

WIDE = {"dim": 30, "samples": 4, "agents": 4, "sparsity": 2, "rounds": 1}
MATRIX = {
    "model": "matrix-regression",
    "dim": 4,
    "samples": 4,
    "agents": 3,
    "sparsity": 1,
    "graph": "path",
    "rounds": 2,
}
STEP = 0.03


def affine(problem, method, step):
    """M and b, from the method's equation."""
    W = np.kron(problem.network.W, np.eye(problem.dim))
    H = scipy.linalg.block_diag(*(problem.weight * X.T @ X for X, _ in problem.shards))
    pull = step * np.concatenate([problem.weight * y @ X for X, y in problem.shards])
    return (W @ (W - step * H @ W), W @ pull) if method == "dgd2" else (W - step * H, pull)


def minimizer(problem, method, step):
    M, b = affine(problem, method, step)
    theta = cp.Variable(problem.theta0.shape)
    rows = [row if problem.ball.entrywise else cp.reshape(row, (4, 4), order="C") for row in theta]
    inside = [cp.norm(row, 1 if problem.ball.entrywise else "nuc") <= problem.ball.radius for row in rows]
    flat = cp.vec(theta, order="C")
    energy = cp.quad_form(flat, cp.psd_wrap(np.eye(len(M)) - (M + M.T) / 2)) / 2 - b @ flat
    cp.Problem(cp.Minimize(energy / step), inside).solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9)
    return theta.value


@pytest.mark.parametrize("method", ["dgd2", "cta"])
@pytest.mark.parametrize("settings", [WIDE, MATRIX])
def test_the_floor_and_its_parts_are_those_of_cvxpys_minimizer(settings, method):
    problem = load_problem(**settings)
    found, theta = limit_bound(problem, method, step=STEP), minimizer(problem, method, STEP)
    alone = Problem.from_rows(problem.X, problem.y, [[1]], problem.theta_star, problem.ball.name)
    pooled = minimizer(alone, method, STEP)[0]
    apart = np.sum((theta - pooled) ** 2, axis=1)
    assert found.applies
    assert found.floor == pytest.approx(np.sum((theta - problem.theta_star) ** 2) / problem.agents, rel=1e-3)
    expected = (np.sum((pooled - problem.theta_star) ** 2), apart.mean(), apart.max())
    assert (found.parts.stat, found.parts.net, found.parts.worst_agent) == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("method", ["dgd2", "cta"])
def test_each_stage_is_just_under_the_least_eigenvalue_of_its_dense_matrix(method):
    problem = load_problem(**WIDE)
    found, (M, _) = limit_bound(problem, method, step=STEP), affine(problem, method, STEP)
    mu, least = found.terms["mu_minus"], np.linalg.eigvalsh(M)[0]
    assert max(-least, 0) <= mu <= max(-least, 0) + 0.01
    normal, (agents, dim) = found.fixed_point.normal, problem.theta0.shape
    shares = APART * np.eye(agents) + 1 - APART
    assert len(found.stages) > 3
    for stage in found.stages:
        most = np.sqrt(CAP / stage.weight)
        gaps = np.minimum(np.abs(normal).max(axis=1, keepdims=True) - np.abs(normal), most).ravel()
        plane = (normal * np.minimum(1, most / np.linalg.norm(normal, axis=1, keepdims=True))).ravel()
        D = SPLIT * np.outer(gaps, gaps) * np.kron(shares, np.eye(dim))
        D += (1 - SPLIT) * np.outer(plane, plane) * np.kron(shares, np.ones((dim, dim)))
        exact = np.linalg.eigvalsh((1 - mu) / (1 + mu) * (np.eye(len(M)) - M) + stage.weight * D)[0]
        assert 0.98 * exact <= 1 - stage.q < exact


def test_the_descent_is_just_above_the_recursion_taken_step_by_step():
    descent, height, expected = Descent.of([Stage(1e4, 0.9)], 1.0, 1e-9), 1.0, []
    for _ in range(600):
        following = height - min(0.1 * height, np.sqrt(0.1 / 1e4))
        expected.append(np.sqrt(height * following) + 1e-9)
        height = following + 1e-9
    found = descent.distance(np.arange(1.0, 601))
    assert np.all(found >= np.array(expected) * (1 - 1e-12))
    assert np.all(found[5:] <= np.array(expected[:-5]) * (1 + 1e-3))
    assert descent.first_within(1e-4) == 1 + np.argmax(found <= 1e-4)
    assert descent.first_within(1e-9) is None


@pytest.mark.parametrize(("nuclear", "count"), [(False, 50), (True, 10)])
def test_no_run_leaves_its_envelope_on_hostile_instances(nuclear, count):
    used = []
    for seed in range(count):
        problem, method, step, _ = hostile(seed, nuclear)
        if (bound := limit_bound(problem, method, step=step)).applies:
            used.append(closest(problem, method, step, bound))
    assert len(used) >= count / 2
    assert 0.8 < max(used) <= 1


@pytest.mark.parametrize(
    ("name", "floor", "run"),
    [
        ("Wine, radius 0.5, Abilene, K = 1", 0.00199957, 35),
        ("The same, K = 20", 4.31418e-6, 32),
        ("Diabetes `x2`", 0.0218565, 251),
        ("eyedata, 80 rows, radius 0.2", 5.31698e-9, 12251),
    ],
)
def test_real_data_is_verified_with_the_floor_of_a_dense_computation(data, name, floor, run):
    problem = load_problem(**cases(data)[name][1])
    step = problem.rows / np.linalg.norm(problem.X, 2) ** 2
    result = check(problem, step=step, certificate_dim=0, cone_dim=0)
    assert (result.verdict, result.bounds["limit"]["verdict"]) == ("not-applicable", "verified")
    assert result.limit["floor"] == pytest.approx(floor, rel=1e-5)
    assert result.limit["observed_iterations"]["0.0001"] == run
    assert run <= result.bounds["limit"]["iterations"]["0.0001"] <= 5 * run


@pytest.mark.parametrize("apart", [0, 1e-13])
def test_equal_or_nearly_equal_columns_get_no_claim_for_all_time(apart):
    result = check(Problem.from_rows([[1, 1 + apart]], [2], [[1]], radius=1), step=0.25)
    row = result.bounds["limit"]
    assert (row["verdict"], row["floor"], result.limit["reached"]) == ("not-applicable", None, False)
    assert [premise["status"] for premise in row["premises"]] == ["certified", "undecided"]
    assert "one fixed point" in list(result.tables()["floor"]["source"])


def test_a_column_that_is_repeated_on_the_support_does_not_close():
    problem = load_problem(dim=6, samples=20, rounds=3)
    X = np.column_stack([problem.X, problem.X[:, np.argmax(np.abs(problem.theta_star))]])
    twice = Problem.from_rows(X, problem.y, problem.network, radius=problem.ball.radius)
    assert limit_bound(problem, step=0.2).applies
    assert not limit_bound(twice, step=0.2).applies


def test_the_premise_on_the_step_turns_where_the_method_stops_descending():
    problem = Problem.from_rows([[1.0]], [1.0], [[1]], [1.0], radius=5)
    statuses = [limit_bound(problem, step=step).premises[0].status for step in (1.99, 2.0, 2.01)]
    assert statuses == ["certified", "undecided", "refuted"]
    assert solve(problem, step=2.01, iterations=2000).status == "oscillating"


def test_a_solver_that_ends_nearer_to_the_truth_than_it_should_is_caught(monkeypatch):
    problem = load_problem(**WIDE)

    def cheating(*given, right=methods.Program.states):
        return ([stack + 0.01 * (problem.theta_star - stack)] for (stack,) in right(*given))

    monkeypatch.setattr(methods.Program, "states", cheating)
    monkeypatch.setattr("solvers.kernels.paths._WORTH_SECONDS", 1e9)
    result = check(problem, step=STEP, certificate_dim=0)
    row = result.bounds["limit"]
    assert np.all(np.array(result.run["error"]) <= np.array(row["envelope"]) * (1 + 1e-12))
    assert (row["verdict"], result.failed) == ("violated", True)


@pytest.fixture(scope="module", params=[WIDE, MATRIX], ids=["l1", "nuclear"])
def stored(request):
    problem = load_problem(**request.param)
    return problem, check(problem, step=STEP, iterations=50, certificate_dim=0).record


def lower_q(record):
    stage = record["bounds"]["limit"]["closing"]["stages"][2]
    stage["q"] -= 0.05 * (1 - stage["q"])


def shift_point(record):
    entries = record["bounds"]["limit"]["closing"]["entries"]
    entries[0] += 1e-7


def scale(*keys, by):
    def change(record):
        for key in keys[:-1]:
            record = record[key]
        record[keys[-1]] = type(record[keys[-1]])(record[keys[-1]] * by)

    return change


@pytest.mark.parametrize(
    ("change", "claim"),
    [
        (lambda record: None, None),
        (lower_q, "stage 3"),
        (shift_point, "the point is fixed"),
        (scale("bounds", "limit", "mu_minus", by=-1), "no eigenvalue"),
        (scale("bounds", "limit", "floor", by=0.999), "the floor is"),
        (scale("bounds", "limit", "envelope", 30, by=0.9), "the envelope is no lower"),
        (scale("bounds", "limit", "iterations", "0.01", by=0.9), "the share 0.01"),
        (scale("limit", "worst_agent", by=0.99), "worst_agent"),
        (lambda record: record["limit"]["observed_iterations"].update({"0.01": 3}), "observed_iterations"),
    ],
)
def test_verify_finds_what_was_changed(stored, change, claim):
    problem, record = stored[0], copy.deepcopy(stored[1])
    change(record)
    failing = [each["claim"] for each in verify_result(Result(record), problem).claims if not each["holds"]]
    assert record["bounds"]["limit"]["verdict"] == "verified"
    assert any(claim in each for each in failing) if claim else not failing


def test_work_above_the_budget_is_skipped_with_the_budget_that_it_needs(record):
    result = record("theorem2", "--limit-seconds", 0)
    assert (result["limit"], result["bounds"]["limit"]["verdict"]) == (None, "skipped")
    assert "Use --limit-seconds 1 or more" in result["bounds"]["limit"]["advice"][0]


def test_an_envelope_that_cannot_fit_is_skipped_and_the_floor_stays(monkeypatch):
    problem = load_problem(agents=80, samples=2, dim=4000, sparsity=1, noise=0, graph="complete")
    monkeypatch.setenv("DGD2_MEMORY_GB", "1")
    found = limit_bound(problem, step=0.01, seconds=1e4)
    assert (found.applies, found.untried) == (False, True)
    assert "1.71 GB" in found.skipped
    assert found.parts is not None


def test_a_method_that_descends_no_function_is_refused():
    with pytest.raises(InputError, match="ATC"):
        limit_bound(load_problem(), "atc", step=0.5)


def test_the_descent_ends_where_the_start_is_near_the_limit_and_the_step_near_the_longest():
    problem = Problem.from_rows([[1.0]], [1.0], [[1]], [1.0], radius=5, theta0=[[0.999]])
    found = limit_bound(problem, step=2 - 1e-5)
    assert len(found.descent.times) < 2000
    assert found.iterations["0.01"] == pytest.approx(np.log(0.01) / np.log(1 - 1e-5), rel=0.01)


def test_a_paused_process_gets_the_same_bound():
    problem = load_problem(**WIDE)
    expected = limit_bound(problem, step=STEP, seconds=1)
    paused = limit_bound(problem, step=STEP, seconds=1, progress=lambda done, _: done == 1 and time.sleep(1.01))
    assert (paused.stages, paused.iterations) == (expected.stages, expected.iterations)


def test_a_printed_distance_allows_for_the_reach_of_the_limit():
    record = check(load_problem(**WIDE), step=STEP, iterations=5, certificate_dim=0).record
    record["bounds"]["limit"]["reach"], record["limit"]["net"] = 2.0, 0.2501**2
    assert "within 1.26 of the computed" in limit_sentences(TheoremRecord.model_validate(record))[0]


@pytest.mark.parametrize(("mean", "penalized"), [(True, False), (False, True), (True, True)])
def test_no_run_and_no_full_matrix_contradicts_the_mean_test_or_the_penalized_form(mean, penalized):
    used = []
    for seed in range(30):
        problem, method, step, _ = varied(seed, nuclear=False, penalized=penalized)
        if (bound := by_mean(problem, method, step) if mean else limit_bound(problem, method, step=step)).applies:
            used += [closest(problem, method, step, bound), *(mean_shares(problem, method, step, bound) * mean)]
    assert len(used) >= 15
    assert 0.8 < max(used) <= 1


@pytest.mark.parametrize("rounds", [1, 40, 60])
@pytest.mark.parametrize("method", ["dgd2", "cta"])
def test_the_mean_test_finds_no_curvature_where_a_column_is_repeated(method, rounds):
    problem = load_problem(dim=6, samples=20, rounds=rounds)
    twice = Problem.from_rows(np.column_stack([problem.X, problem.X[:, 0]]), problem.y, problem.network, radius=100)
    assert by_mean(replace(problem, ball=twice.ball), method, 0.1).applies
    assert [each.status for each in by_mean(twice, method, 0.1).premises] == ["certified", "undecided"]


@pytest.mark.parametrize("method", ["dgd2", "cta"])
@pytest.mark.parametrize("penalty", [L1Penalty(0.1, [0, 0, 2, *[1] * 13]), NuclearPenalty(0.1)], ids=["l1", "nuclear"])
def test_the_penalized_limit_is_cvxpys_minimizer(penalty, method):
    problem = replace(load_problem(**{**MATRIX, "samples": 12}), penalty=penalty)
    (M, b), theta = affine(problem, method, STEP), cp.Variable(problem.theta0.shape)
    flat = cp.vec(theta, order="C")
    norms = (
        cp.abs(row) @ penalty.weights if penalty.name == "l1" else cp.normNuc(cp.reshape(row, (4, 4), order="C"))
        for row in theta
    )
    energy = cp.quad_form(flat, cp.psd_wrap(np.eye(len(M)) - (M + M.T) / 2)) / 2 - b @ flat
    cp.Problem(cp.Minimize(energy / STEP + 0.1 * sum(norms))).solve(cp.CLARABEL)
    result = check(problem, "limit", method=method, step=STEP)
    assert result.verdict == "verified"
    assert result.limit["floor"] == pytest.approx(np.sum((theta.value - problem.theta_star) ** 2) / 3, rel=1e-3)
    assert result.limit["observed_iterations"]["0.0001"] <= result.bounds["limit"]["iterations"]["0.0001"]


def test_a_penalty_that_makes_the_limit_zero_is_an_ordinary_case():
    problem = replace(load_problem(**WIDE), penalty=L1Penalty(50.0), theta0=np.ones((4, 30)))
    found = limit_bound(problem, step=STEP)
    assert (found.applies, found.fixed_point.theta.any()) == (True, False)
    assert closest(problem, "dgd2", STEP, found) <= 1


@pytest.mark.parametrize(("agents", "samples", "dim"), [(5, 200, 200), (100, 200, 20)])
def test_ordinary_sizes_are_verified_by_the_mean_test(agents, samples, dim):
    problem = load_problem(agents=agents, samples=samples, dim=dim, covariance="toeplitz:0.8", rounds=3)
    result = check(problem, "limit", step=0.1, certificate_dim=0, cone_dim=0)
    row, run = result.bounds["limit"], result.limit["observed_iterations"]["0.0001"]
    assert (row["verdict"], row["closing"]["stages"][0]["test"]) == ("verified", "mean")
    assert run <= row["iterations"]["0.0001"] <= 5 * run
    assert result.bounds["cone"]["verdict"] == "skipped"


@pytest.mark.parametrize("form", ["constrained", "penalized"])
def test_verify_takes_the_stages_of_the_mean_test(form, monkeypatch):
    monkeypatch.setattr("bounds.limit.bound.tests_for", lambda *given: (MeanTest(*given),))
    problem = load_problem(dim=12, samples=15, rounds=2, penalty=0.1, form=form)
    result = check(problem, "limit", step=0.3, iterations=20)
    assert (result.verdict, result.bounds["limit"]["closing"]["stages"][-1]["test"]) == ("verified", "mean")
    assert verify_result(result, problem).holds


def test_no_distance_is_given_from_a_centralized_solution_that_was_not_found():
    drawn = load_problem(dim=6, samples=20, rounds=2)
    problem = Problem.from_rows(drawn.X, drawn.y, drawn.network, radius=1)
    result = check(replace(problem, reference=replace(problem.reference, solved=False)), "limit", step=0.3)
    assert (result.verdict, result.limit["net"], result.limit["worst_agent"]) == ("verified", None, None)
    assert "centralized" not in limit_sentences(TheoremRecord.model_validate(result.record))[0]


def test_a_fixed_point_that_underflows_gets_no_claim():
    problem, method, step, _ = varied(11890, nuclear=False, penalized=False)
    found = by_mean(problem, method, step)
    assert np.abs(found.fixed_point.theta).max() < 1e-100
    assert [each.status for each in found.premises] == ["certified", "undecided"]
