"""A user's theorem on another measure or with another envelope, and the questions that `falsify` asks of one."""

import re
import runpy
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import sympy

import checks
import reports
import solvers
from bounds import Condition, Constant, Lemma, Theorem, symbols as s
from solvers import InputError

EXAMPLE = Path(__file__).resolve().parents[3] / "examples" / "own_theorem.py"
SUBLINEAR = runpy.run_path(str(EXAMPLE))["SUBLINEAR"]
QUICK = {"limit_seconds": 0, "cone_dim": 0}


@pytest.fixture(scope="module")
def problem():
    return checks.load_problem(dim=6, samples=20, rounds=1)


def test_the_example(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plugin = ("--plugin", EXAMPLE)
    sizes = ("--dim", 200, "--samples", 10, "--iterations", 300, "--limit-seconds", 0)
    result = record("theorem2", *plugin, "--bound", "sublinear", *sizes)
    row = result["bounds"]["sublinear"]
    assert (row["verdict"], row["rate"], row["floor"], result["asked"]) == ("verified", None, None, ["sublinear"])
    assert row["envelope"][10] == pytest.approx(2 * result["problem"]["radius"] ** 2 / (10 * row["run"]["step"]))
    assert checks.verify_result(checks.Result(result), plugin=EXAMPLE).holds
    rows = record("falsify", "sublinear", *plugin, "--drop", "each", "--trials", 300)["without_each"]
    assert {row["premise"]: row["needed"] for row in rows} == {"step": True, "start": True, "truth": None}
    assert record("falsify", "--replay", rows[0]["saved"], *plugin, "--drop", "step", status=1)["found"]
    # The worst case of projected gradient is half of this bound, by performance estimation.
    assert 0.1 < record("falsify", "sublinear", *plugin, "--tightness", "--trials", 120)["tightness"] <= 0.5 + 1e-9


def test_each_measure_against_its_definition(problem):
    x = cp.Variable(6)
    cp.Problem(cp.Minimize(cp.sum_squares(problem.X @ x - problem.y)), [cp.norm1(x) <= problem.ball.radius]).solve()
    theta = solvers.solve(problem, step=0.1, iterations=4).theta
    mean = theta.mean(axis=0)
    expected = {
        "solution": np.sum((theta - x.value) ** 2) / 5,
        "consensus": theta.var(axis=0).sum(),
        "gap": problem.loss(mean[None]) - problem.loss(x.value[None]),
        (lambda _, stack: stack.max()): theta.max(),
    }
    for measure, value in expected.items():
        mine = Theorem("mine", "", "dgd2", (), measure=measure, envelope=s.r0 + 100)
        row = checks.check(problem, mine, step=0.1, iterations=4, **QUICK).bounds["mine"]
        assert row["measure"]["values"][-1] == pytest.approx(value, rel=1e-4)
        assert row["envelope"][-1] == pytest.approx(row["measure"]["values"][0] + 100)


@pytest.mark.parametrize(
    ("method", "given", "verdict"),
    [
        ("dgd2", {"envelope": 4 * s.radius**2}, "verified"),
        ("dgd2", {"envelope": s.r0 / s.t}, "violated"),
        ("dgd2", {"measure": "consensus", "envelope": 0}, "violated"),
        ("dgd2", {"measure": "consensus", "envelope": sympy.log(s.misfit * s.tau_l)}, "violated"),
        ("dgd2", {"envelope": 1 / (s.tau_l * s.t)}, "not-applicable"),
        ("pgd", {"measure": lambda _, theta: np.count_nonzero(theta), "envelope": 0}, "violated"),
        # These are 0 up to rounding.
        ("pgd", {"measure": "consensus", "envelope": 0}, "verified"),
        ("pgd", {"measure": "solution", "rate": 0.95, "floor": 0}, "verified"),
        ("pgd", {"measure": "gap", "rate": 0.95, "floor": 0}, "verified"),
        ("pgd", {"measure": "gap", "rate": 0.1, "floor": 0}, "violated"),
        ("pgd", {"measure": "gap", "rate": 1, "floor": 0}, "not-applicable"),
    ],
)
def test_verdicts(problem, method, given, verdict):
    result = checks.check(problem, Theorem("mine", "Mine", method, (), **given), step=0.3, iterations=1500, **QUICK)
    assert result.verdict == verdict
    shown = reports.document(result.record)
    if verdict == "verified":
        row = result.bounds["mine"]
        assert row.get("measure", {"words": ""})["words"] in " ".join(shown.summary)
        assert row["floor"] is not None or "levels off" not in shown.summary[0]


@pytest.mark.parametrize(
    "given", [{"rate": 0.99, "floor": 0}, {"envelope": 30 / s.t}, {"measure": "consensus", "envelope": 3 / s.t}]
)
def test_a_run_that_rests_above_where_the_envelope_ends_verifies_nothing(problem, given):
    mine = Theorem("mine", "Mine", "dgd2", (), **given)
    result = checks.check(problem, mine, **QUICK)
    assert (result.run["status"], result.verdict) == ("converged", "consistent")
    assert checks.verify_result(result, problem, bounds=[mine]).holds
    advised = int(re.search(r"iteration (\d+)", result.bounds["mine"]["advice"][-1])[1])
    assert checks.check(problem, mine, iterations=advised, **QUICK).verdict == "violated"


def test_a_jump_in_a_measure_is_no_rounding_in_a_search_either():
    mine = Theorem("mine", "", "pgd", (), measure=lambda _, theta: np.count_nonzero(theta[0]), envelope=1)
    assert checks.find_counterexample(mine, trials=50, norm="l1").left > 1


def test_an_envelope_is_only_as_certain_as_its_symbols(problem):
    x = sympy.Symbol("x")
    for value, verdict in ((Constant(50.0, "estimated"), "consistent"), (Constant.between(50.0, 60.0), "verified")):
        mine = Theorem("mine", "", "dgd2", (), envelope=x / s.t, symbols={x: lambda _, found=value: found})
        assert checks.check(problem, mine, iterations=5, **QUICK).verdict == verdict
    assert (
        checks.check(problem, replace(mine, envelope=3000 / (x * s.t)), iterations=5, **QUICK).verdict == "consistent"
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "rate and a floor"),
        ({"rate": 0.5}, "rate and a floor"),
        ({"rate": 0.5, "floor": 0, "envelope": 12}, "not both"),
        ({"envelope": 1, "measure": "regret"}, "unknown measure"),
        ({"envelope": 1, "measure": lambda _, theta: theta}, "one real number"),
        ({"envelope": sympy.sqrt(2 - s.t)}, "NaN at t = 3"),
        ({"rate": s.t, "floor": 0}, "uses 't'"),
    ],
)
def test_a_malformed_statement_is_refused(problem, given, cause):
    with pytest.raises(InputError, match=cause):
        checks.check(problem, Theorem("mine", "", "dgd2", (), **given), iterations=5, **QUICK)


def test_lemmas_follows_another_measure(problem):
    verdicts = [
        next(step for step in checks.follow_proof(problem, each, iterations=9).steps if step["name"] == "sublinear")
        for each in (SUBLINEAR, replace(SUBLINEAR, envelope=SUBLINEAR.envelope / 1e4))
    ]
    assert [step["verdict"] for step in verdicts] == ["verified", "violated"]


def test_tightness_goes_past_the_first_violation():
    # The most of ω/ρ among three agents is 4/3, by the rows of I − J.
    found = checks.find_counterexample(Lemma("x", "", s.omega, s.rho), tightness=True, max_agents=3, trials=400)
    assert found.found
    assert found.tightness == pytest.approx(4 / 3, rel=0.03)


def test_the_least_number_of_agents():
    false = Lemma("x", "", 1, 0)
    assert [checks.find_counterexample(false, min_agents=least).case["agents"] for least in (1, 3, 7)] == [1, 3, 7]


def test_a_false_statement_needs_no_premise():
    idle = Condition("idle", "", 0, s.mu)
    (row,) = checks.find_counterexample(Lemma("x", "", 1, 0, (idle,)), drop="each").without_each
    assert (row["found"], row["needed"]) == (True, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["theorem2", "--drop", "radios"], "radius"),
        (["cone", "--drop", "radius"], "cannot be dropped"),
        (["holder", "--drop", "each"], "no premise"),
        (["theorem2", "--drop", "each", "--drop", "step"], "no other"),
        (["theorem2", "--min-agents", 4, "--max-agents", 3], "above"),
    ],
)
def test_bad_options(arguments, cause, refusal):
    assert cause in refusal("falsify", *arguments)
