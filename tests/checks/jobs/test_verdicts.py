import subprocess
import sys

import numpy as np
import pytest

import reports
from checks import check, load_problem
from checks.core.observation import observe
from solvers import Problem, Trace, methods, solve


def premises(result, bound=None):
    return {p["name"]: p for p in result["bounds"][bound or result["theorem"]]["premises"]}


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
def test_the_built_in_problem_is_verified(theorem):
    done = subprocess.run([sys.executable, "-m", f"checks.{theorem}"], capture_output=True, text=True, check=True)
    assert f"Theorem {theorem[-1]} is verified" in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize(("theorem", "method"), [("theorem2", "dgd2"), ("theorem3", "cta")])
def test_a_broken_solver_is_caught(record, monkeypatch, theorem, method):
    def uphill(ops, theta, step):
        while True:
            theta = ops.project(ops.mix(theta) + step * ops.gradient(theta))
            yield theta

    monkeypatch.setitem(methods.METHODS, method, methods.Method("broken", uphill, 1))
    assert record(theorem, status=1)["verdict"] == "violated"


def test_the_papers_setting_is_refuted_by_a_witness_that_checks_out(record):
    options = ("--dim", 10_000, "--samples", 20, "--sparsity", 1, "--step", 0.5)
    result = record("theorem2", *options, "--require", "verified", status=1)
    assert (result["verdict"], result["run"]["status"]) == ("not-applicable", "converged")
    assert premises(result)["zeta"]["status"] == "refuted"
    witness = result["constants"]["tau_g"]["witness"]
    v, X = np.array(witness["entries"]), load_problem(dim=10_000, samples=20, sparsity=1).X[:, witness["index"]]
    tau = (np.sum((X @ v) ** 2) / 100 - 2 * v @ v) / np.abs(v).sum() ** 2
    assert 24 * tau == pytest.approx(premises(result)["zeta"]["left"])
    assert 24 * tau > 5 / 36


def test_without_a_certificate_the_verdict_is_only_consistent():
    problem = load_problem(dim=60, samples=100, sparsity=1)
    assert check(problem, step=0.5, rounds="auto").verdict == "verified"
    result = check(problem, step=0.5, rounds="auto", certificate_dim=0)
    assert (result.verdict, result.constants["tau_g"]["basis"]) == ("consistent", "estimated")


@pytest.mark.parametrize(
    ("options", "premise", "flag"),
    [
        (["--rounds", 1], "rho", "--rounds"),
        (["--step", 1.2], "step", "--step"),
        (["--radius", 3], "radius", "--radius"),
    ],
)
def test_the_advice_mends_the_premise(record, options, premise, flag):
    result = record("theorem2", *options)
    assert result["verdict"] == "not-applicable"
    assert [name for name, p in premises(result).items() if p["status"] != "certified"] == [premise]
    value = result["bounds"]["theorem2"]["advice"][0].split(flag)[1].split()[0].rstrip(".")
    assert record("theorem2", flag, value)["verdict"] == "verified"


def test_an_infeasible_start_is_fatal_except_to_theorem3(instance):
    problem = Problem.from_arrays(**instance, theta0=np.ones((3, 6)))
    assert premises(check(problem, "theorem2").record)["start"]["status"] == "refuted"
    bounds = check(problem, "theorem3").bounds
    assert (bounds["theorem3"]["verdict"], bounds["theorem3-sharp"]["verdict"]) == ("verified", "not-applicable")


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize("rows", [120, 4, 1])
@pytest.mark.parametrize("c", [1e-4, 1e4])
def test_units_change_nothing(instance, theorem, rows, c):
    def summary(c):
        X, y = c * instance["X"][:, :rows], c * instance["y"][:, :rows]
        problem = Problem.from_arrays(X, y, instance["W"], instance["theta_star"], Sigma=c**2 * np.eye(6))
        result = check(problem, theorem, step={"theorem2": 0.3, "theorem3": 0.02}[theorem] / c**2, iterations=600)
        found = [bound[key] for bound in result.bounds.values() for key in ("rate", "floor")]
        numbers = np.array([*found, result.run["observed_rate"], result.run["observed_floor"]], dtype=float)
        return [bound["verdict"] for bound in result.bounds.values()], numbers

    (verdicts, numbers), (plain_verdicts, plain_numbers) = summary(c), summary(1)
    assert verdicts == plain_verdicts
    np.testing.assert_allclose(numbers, plain_numbers, rtol=1e-6)


def test_rounding_is_neither_a_violation_nor_a_rate(record):
    short, long = (record("theorem2", "--noise", 0, "--iterations", count) for count in (30, 3000))
    assert long["verdict"] == "verified"
    assert long["run"]["error"][-1] < 1e-28
    assert long["run"]["observed_rate"] == pytest.approx(short["run"]["observed_rate"])


def test_the_fit_recovers_a_known_rate_and_floor():
    error = 0.8 ** np.arange(201) + 1e-3
    seen = observe(Trace("dgd2", 1, error, 0.8 ** np.arange(200), np.zeros((1, 1)), "converged"), 1)
    assert (seen.rate, seen.floor) == pytest.approx((0.8, 1e-3))
    assert seen.window == (0, 30)


def test_a_short_run_says_so(record):
    result = record("theorem3", "--iterations", 40)
    assert result["run"]["observed_floor"] is None
    assert "too short" in result["notes"][0]
    assert len(result["bounds"]["theorem3"]["envelope"]) == len(result["run"]["error"]) == 41


@pytest.mark.parametrize("options", [("--agents", 1), ("--dim", 1), ("--iterations", 0), ("--graph", "complete")])
@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
def test_edge_cases_are_verified(record, theorem, options):
    assert record(theorem, *options)["verdict"] == "verified"


@pytest.mark.parametrize(
    ("method", "loss", "test"),
    [("dgd2", 0.0016042635, 0.0077288821), ("pgd", 0.0016042635, 0.0077288821), ("cta", 0.0051589105, 0.0094887921)],
)
def test_eyedata_reference_values(eyedata, method, loss, test):
    problem = load_problem(**eyedata)
    assert problem.reference.loss == pytest.approx(0.001594580443, rel=1e-9)
    assert np.count_nonzero(problem.theta_star) == 21
    theta = solve(problem, method, step=1 / 130.0029136, iterations=1000).theta
    assert (problem.loss(theta), problem.test_error(theta)) == pytest.approx((loss, test), rel=1e-6)


def test_wine_over_abilene(record, data):
    options = ("--data", data / "winequality-red.csv", "--response", "quality", "--graph", data / "Abilene.graphml")
    result = record("theorem2", *options, "--radius", 0.5)
    assert (result["verdict"], result["problem"]["rows"], result["problem"]["rounds"]) == ("verified", 1599, 154)
    assert result["constants"]["mu"]["value"] == pytest.approx(0.0595583119)
    assert result["run"]["train_loss"] == pytest.approx(0.2224378091)
    assert premises(record("theorem2", *options, "--radius", 50))["radius"]["status"] == "refuted"


def test_from_the_centralized_solution_the_floor_is_put_beside_the_start(instance):
    result = check(Problem.from_arrays(instance["X"], instance["y"], instance["W"], radius=1))
    share = result.bounds["theorem2"]["floor"] / result.run["error"][0]
    assert f"its floor is {share:.3g} times the starting error" in " ".join(reports.document(result.record).summary)


def test_a_bound_without_an_envelope_has_no_ratios():
    bound = check(load_problem(rounds=4), step=0.5).bounds["theorem2"]
    assert bound["rate"] >= 1
    assert bound["floor"] > 0
    assert set(bound["looseness"].values()) == {None}
