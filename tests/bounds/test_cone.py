"""The cone bound and the local rate, as a user meets them."""

import copy
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from bounds import cone_bound, local_rate
from checks import Result, check, load_problem, verify_result
from solvers import InputError, Problem, methods, solve
from solvers.problem import Ball

WIDE = ("--dim", 2100, "--samples", 16, "--sparsity", 1, "--step", 0.5)


@pytest.fixture(scope="module")
def wide():
    problem = load_problem(dim=700, samples=40, sparsity=2, rounds=10)
    return problem, check(problem, step=0.5, certificate_dim=0)


def test_by_hand_with_one_feature():
    # Ĥ = 2 and g = 1, so q = 1 − αĤ, and the run ends at θ* − g/Ĥ, where the bound is met with equality.
    problem = Problem.from_arrays([[[2.0], [0.0]]], [[1.0, 0.0]], [[1.0]], [1.0])
    cone = check(problem, step=0.25).bounds["cone"]
    assert [cone[key] for key in ("q_lower", "q", "rate", "beta", "floor")] == pytest.approx([0.5, 0.5, 0.25, 1, 0.25])
    assert cone["envelope"][:3] == pytest.approx([1, 0.75**2, 0.625**2])


def test_the_papers_experiment_is_verified_by_the_cone_bound_alone(run):
    lines = run("theorem2", "--dim", 10_000, "--samples", 20, "--sparsity", 1, "--step", 0.5).stdout.splitlines()
    verdicts = dict(line.split()[:2] for line in lines if re.match("(theorem2|cone) ", line))
    assert verdicts == {"theorem2": "not-applicable", "cone": "verified"}


def test_the_certificate_is_close_to_the_witness_and_below_the_separate_blocks(wide):
    problem, result = wide
    support = problem.theta_star != 0
    B = np.eye(700) - 0.5 * problem.X.T @ problem.X / 200
    inner = (
        np.linalg.norm(B[support][:, support], 2)
        + 2 * np.sqrt(2) * np.linalg.norm(B[support][:, ~support], axis=0).max()
    )
    outer = np.abs(B[~support][:, ~support])
    separate = min(max(inner + 2 * t, np.maximum(outer - t, 0).sum(axis=1).max()) for t in np.linspace(0, 0.3, 30))
    cone = result.bounds["cone"]
    assert cone["verdict"] == "verified"
    assert cone["q_lower"] < cone["q"] < (cone["q_lower"] + separate) / 2


def test_above_the_size_limit_it_is_skipped_with_the_way_to_raise_it(record):
    cone = record("theorem2", "--cone-dim", 19)["bounds"]["cone"]
    assert (cone["verdict"], cone["rate"], cone["floor"]) == ("skipped", None, None)
    assert "--cone-dim 20" in cone["advice"][0]
    assert record("theorem2", "--cone-dim", 20)["bounds"]["cone"]["verdict"] == "verified"


def test_the_advised_rounds_are_the_fewest(record):
    advice = record("theorem2", *WIDE, "--rounds", 1)["bounds"]["cone"]["advice"][0]
    rounds = int(advice.split("--rounds")[1].strip(" ."))
    verdicts = [record("theorem2", *WIDE, "--rounds", K)["bounds"]["cone"]["verdict"] for K in (rounds - 1, rounds)]
    assert verdicts == ["not-applicable", "verified"]


@pytest.mark.parametrize(
    ("theorem", "settings", "step", "reason"),
    [
        ("theorem3", {"dim": 50, "samples": 4}, None, "fewer rows than features"),
        ("theorem2", {"model": "matrix-regression", "dim": 6, "samples": 4}, None, "fewer rows than features"),
        ("theorem2", {"model": "matrix-completion", "dim": 15, "samples": 60}, None, "never observed"),
        ("theorem2", {"dim": 50, "samples": 2, "sparsity": 11}, None, "more non-zero entries"),
        ("theorem2", {"radius": 5}, None, "not on the boundary"),
        ("theorem2", {}, 3, "smaller --step"),
        ("theorem2", {}, 1e100, "step is so long"),
    ],
)
def test_it_says_why_it_does_not_apply(theorem, settings, step, reason):
    problem = load_problem(**settings, rounds=20)
    result = check(problem, theorem, step=step, iterations=5, limit_seconds=0)
    assert result.bounds["cone"]["verdict"] == "not-applicable"
    assert reason in result.bounds["cone"]["advice"][0]
    assert verify_result(result, problem).holds


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize(
    ("settings", "source"),
    [
        ({"model": "matrix-regression", "dim": 4}, "matrix"),
        ({"model": "matrix-completion", "dim": 4, "noise": 0}, "matrix"),
        ({"model": "matrix-completion", "dim": 15, "samples": 2000}, "spectra"),
        ({"dim": 30, "agents": 40, "samples": 25, "sparsity": 20}, "spectra"),
    ],
)
def test_tall_problems_are_verified_in_either_norm(theorem, settings, source):
    problem = load_problem(**settings, rounds=1000)
    result = check(problem, theorem, iterations=30, limit_seconds=0)
    assert (result.bounds["cone"]["verdict"], result.bounds["cone"]["certificate"]["method"]) == ("verified", source)
    assert verify_result(result, problem).holds


def test_a_sparse_design_with_the_l1_norm_gets_the_spectral_bound():
    X, theta = csr_array(np.tile(np.diag([2.0, 1, 1]), (2, 1))), np.array([1.0, 0, 0])
    result = check(Problem.from_rows(X, X @ theta, np.full((2, 2), 0.5), theta), step=0.6)
    assert (result.bounds["cone"]["verdict"], result.bounds["cone"]["q"]) == ("verified", pytest.approx(0.8))


def test_an_infeasible_start_and_other_methods_are_not_covered(instance):
    assert not cone_bound(Problem.from_arrays(**instance, theta0=np.ones((3, 6))), step=0.5).applies
    with pytest.raises(InputError, match="Gradient tracking"):
        cone_bound(Problem.from_arrays(**instance), "tracking", step=0.5)


def test_another_norm_is_refused(instance):
    class Euclidean(Ball):
        name = "l2"
        magnitudes = project_rows = None

    with pytest.raises(InputError, match="Euclidean"):
        cone_bound(replace(Problem.from_arrays(**instance), ball=Euclidean(1.0)), step=0.5)


def test_a_radius_that_is_off_by_rounding_is_no_violation():
    problem = load_problem(noise=0, rounds=20)
    problem = replace(problem, ball=replace(problem.ball, radius=problem.ball.radius * (1 - 9e-13)))
    assert check(problem, iterations=200).bounds["cone"]["verdict"] == "verified"


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize("size", [1e4, 1e8])
def test_large_residuals_that_cancel_are_no_violation(theorem, size):
    for rng in map(np.random.default_rng, range(3)):
        X, residual, theta = rng.standard_normal((40, 3)), rng.standard_normal(40), np.array([1, -0.5, 0])
        for cancelling in (residual - X @ np.linalg.lstsq(X, residual)[0], 40 * np.linalg.pinv(X).T @ np.sign(theta)):
            problem = Problem.from_rows(X, X @ theta + size * cancelling, [[1]], theta)
            result = check(problem, theorem, step=0.5 if theorem == "theorem2" else None, iterations=1500)
            assert (result.failed, result.bounds["cone"]["verdict"]) == (False, "verified")


def test_the_floor_is_above_the_limit_in_exact_arithmetic():
    for rng in map(np.random.default_rng, range(20)):
        x, z = rng.standard_normal((2, 40))
        y = x + 1e6 * (z - x * (x @ z) / (x @ x))
        exact = [sum(Fraction(a) * Fraction(b) for a, b in zip(x, other, strict=True)) for other in (y, x)]
        bound = cone_bound(Problem.from_rows(x[:, None], y, [[1]], [1.0]), step=0.5)
        assert (min(exact[0] / exact[1], 1) - 1) ** 2 <= bound.terms["limit_floor"] < 1e-12


def test_a_solver_that_is_a_little_slow_violates_the_cone_bound_alone(record, monkeypatch):
    right = methods.Program.states
    monkeypatch.setattr(methods.Program, "states", lambda self, ops, theta, step: right(self, ops, theta, step / 2))
    result = record("theorem2", status=1)
    assert (result["verdict"], result["bounds"]["cone"]["verdict"]) == ("verified", "violated")


def test_the_limit_floor_outlives_a_step_that_overshoots():
    result = check(load_problem(dim=8, sparsity=6, rounds=20), step=1.6)
    cone = result.bounds["cone"]
    assert result.run["observed_floor"] <= cone["limit_floor"] < cone["floor"] / 10


def scaled(entry, key, factor):
    entry[key] = (np.array(entry[key]) * factor).tolist()


TAMPERINGS = {
    "q is at most": lambda cone: scaled(cone, "q", 0.999),
    "q is at least": lambda cone: scaled(cone, "q_lower", 1.001),
    "by its witness": lambda cone: [scaled(cone["witness"], key, -1) for key in "uv"],
    "β": lambda cone: scaled(cone, "beta", 0.999),
    "the floor": lambda cone: scaled(cone, "floor", 0.999),
    "the limit_floor": lambda cone: scaled(cone, "limit_floor", 0.999),
    "its rate": lambda cone: scaled(cone, "rate", 0.999),
    "by the blocks": lambda cone: scaled(cone["certificate"]["thresholds"], "pair", 0.9),
    "at most this, by": lambda cone: scaled(cone["certificate"], "weights", -1),
    "its envelope": lambda cone: scaled(cone, "envelope", 0.999),
    "at least this, by": lambda cone: cone.update(witness=None),
    "premise.contraction": lambda cone: cone["premises"][2].update(status="refuted"),
    "its limit_floor": lambda cone: cone.update(q=None, verdict="not-applicable", limit_floor=0.0),
    "cone: q is at most": lambda cone: cone["certificate"].update(bound=0.0),
    "its verdict": lambda cone: cone.update(verdict="violated"),
}


@pytest.mark.parametrize("claim", TAMPERINGS)
def test_a_tampered_result_fails_its_check(wide, claim):
    problem, result = wide
    record = copy.deepcopy(result.record)
    TAMPERINGS[claim](record["bounds"]["cone"])
    assert claim in failing(record, problem)


def failing(record, problem):
    return "; ".join(each["claim"] for each in verify_result(Result(record), problem).claims if not each["holds"])


def test_a_bound_does_not_carry_over_to_another_method_or_radius(instance):
    problem, inside = Problem.from_arrays(**instance), Problem.from_arrays(**instance, radius=3)
    cone = check(problem, step=0.5, iterations=1).bounds["cone"]
    record = check(problem, "theorem3", step=0.5, iterations=1).record
    record["run"]["method"], record["bounds"]["cone"] = "dgd2", cone
    assert "cone: q is at most" in failing(record, problem)
    record = check(inside, step=0.5, iterations=1).record
    record["bounds"]["cone"] = cone | {"verdict": "not-applicable"}
    assert "premise.radius" in failing(record, inside)


def test_rounding_cannot_carry_q_across_1(instance):
    instance["X"][..., 2] = instance["X"][..., 0]
    problem, q = Problem.from_arrays(**instance), 1 - 5e-13
    record = check(problem, step=0.5, iterations=1).record
    assert not failing(record, problem)
    record["bounds"]["cone"].update(q=q, floor=1e30, certificate={"method": "matrix", "bound": q})
    assert "q is at most" in failing(record, problem)


def test_the_independent_check_finds_the_same_q(wide):
    checked = verify_result(wide[1], wide[0])
    [claim] = [each for each in checked.claims if each["claim"].startswith("cone: q is at most")]
    assert checked.holds
    assert claim["recomputed"] == pytest.approx(claim["stored"], abs=1e-9)


@pytest.mark.parametrize("radius", [1.2, 50])
@pytest.mark.parametrize("method", ["dgd2", "cta", "atc"])
def test_the_local_rate_is_that_of_the_solvers_jacobian(method, radius):
    problem = load_problem(dim=6, agents=4, samples=12, radius=radius, graph="path")
    theta = solve(problem, method, step=0.1).theta

    def once(start):
        return solve(replace(problem, theta0=start), method, step=0.1, iterations=1).theta.ravel()

    jacobian = [(once(theta + nudge) - once(theta - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(24).reshape(24, 4, 6)]
    found = local_rate(problem, method, step=0.1, theta=theta)
    assert found.settled
    assert found.rate == pytest.approx(np.abs(np.linalg.eigvals(jacobian)).max() ** 2, rel=1e-6)


def test_a_face_is_settled_exactly_when_it_is_the_last():
    problem = load_problem(dim=40, samples=6, rounds=10)
    last, seen = np.sign(solve(problem, step=0.2).theta), set()
    for iterations in (1, 2, 5, 10, 20, 40, 80, 160, 640):
        theta = solve(problem, step=0.2, iterations=iterations).theta
        seen.add((local_rate(problem, "dgd2", step=0.2, theta=theta).settled, np.array_equal(np.sign(theta), last)))
    assert seen == {(False, False), (True, True)}


def test_the_local_rate_on_eyedata(eyedata):
    problem = load_problem(**eyedata)
    short, long = (check(problem, step=1 / 130.0029136, iterations=count).local_rate for count in (7000, 30_000))
    assert (short["provisional"], long["provisional"], long["window"]) == (True, False, [29_000, 30_000])
    assert 1 - long["predicted"] == pytest.approx(1 - long["observed"], rel=0.02)


def test_an_even_number_of_rounds_is_advised_where_a_perfect_network_would_not_do():
    W = [[0.55, 0.45, 0], [0.45, 0.1, 0.45], [0, 0.45, 0.55]]
    problem = Problem.from_arrays(np.ones((3, 2, 1)), np.tile([0.9, 1.1], (3, 1)), W, np.ones(1))
    first, second, perfect = (cone_bound(problem.with_rounds(count), "cta", step=1.05) for count in (1, 2, 60))
    assert (first.rounds, second.applies, perfect.applies) == (2, True, False)
