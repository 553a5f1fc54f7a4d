"""`prove`, as a command and as a call, and `verify` of what it stores."""

import copy
import json
import math
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import reports
from checks import Result, check, load_problem, prove_rate, verify_result
from checks.__main__ import main
from reports.pages import report_files
from solvers import InputError, Method

ROOT = Path(__file__).parents[3]
DATA = ROOT.parent / "shared" / "data"
CLASS = {"pooled": (0.1, 1), "local": (0, 2), "spectrum": (-0.2, 0.3)}
OPTIONS = "--pooled 0.1,1 --local 0,2 --spectrum -0.2,0.3"


def command(line):
    return CliRunner().invoke(main, ["prove", *line.split()])


pytestmark = pytest.mark.usefixtures("short_search_from_below")


@pytest.fixture(scope="module")
def proved():
    return prove_rate("tracking", step=0.5, **CLASS)


@pytest.fixture(scope="module")
def small():
    return load_problem(dim=4, agents=3, samples=20)


def test_a_plugin_gets_a_proved_rate():
    example = ROOT / "examples" / "prove_rate.py"
    done = command(f"--plugin {example} --method damped --step 0.5 {OPTIONS} --json -")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["verdict"]) == (0, "proved")
    assert (1 - 0.5 * 0.1) ** 2 <= result["lower"] + 1e-12 <= result["rate"] < 1


@pytest.mark.parametrize(
    ("claim", "verdict", "status"), [(0.95, "proved", 0), (0.91, "undecided", 0), (0.9, "refuted", 1)]
)
def test_a_claim_is_proved_refuted_or_left_open(claim, verdict, status):
    done = command(f"--method tracking --step 0.5 {OPTIONS} --claim {claim} --json -")
    result = Result(json.loads(done.stdout))
    assert (result.verdict, done.exit_code) == (verdict, status)
    assert verify_result(result, repeat=False).holds
    for other in {"proved", "undecided", "refuted"} - {verdict}:
        assert not verify_result(Result(result.record | {"verdict": other}), repeat=False).holds


def test_the_saved_instance_is_as_slow_as_is_said():
    result = prove_rate("atc", step=0.5, claim=0.9, **CLASS)
    H, W = (np.vectorize(lambda each: float(Fraction(each)))(result.instance[name]) for name in ("hessians", "W"))
    error = np.random.default_rng(0).standard_normal(H.shape[:2])
    for _ in range(3000):
        error /= np.linalg.norm(error)
        error = (
            W @ (error - 0.5 * np.einsum("iab,ib->ia", H, error)) * (np.arange(H.shape[1]) < result.instance["free"])
        )
    assert np.sum(error**2) == pytest.approx(result.lower, rel=1e-4)
    assert result.lower > 0.9


def test_without_a_step_the_best_is_found():
    result = prove_rate("pgd", pooled=(0.25, 1), spectrum="none")
    assert result.step == pytest.approx(2 / 1.25, rel=0.05)
    assert 0.36 <= result.rate < 0.39


def test_the_report_has_both_curves_and_the_lyapunov_function():
    result = prove_rate("atc", pooled=(0.5, 1), local=(0, 2), spectrum=(0, 0.3))
    rates = [rate or 1 for _, rate in result.curves["rho"]]
    assert rates == sorted(rates)
    assert result.rate <= min(rate or 1 for _, rate in result.curves["step"])
    files = report_files(result.record, ("svg",))
    coefficient = f"{float(Fraction(result.certificate['lyapunov'][1][0][0])):.6g}"
    assert coefficient.encode() in files["report.tex"]
    assert b"U+" not in files["report.tex"]
    assert any(name.endswith("rates.svg") for name in files)


def test_verify_needs_no_solver_and_refuses_a_changed_fraction(proved, monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    claims = verify_result(proved, repeat=False).claims
    assert all(claim["holds"] for claim in claims)
    assert "exact" in {claim["arithmetic"] for claim in claims}
    record = copy.deepcopy(proved.record)
    record["certificate"]["lyapunov"][0][0][0] = "1/100"
    assert not verify_result(Result(record), repeat=False).holds
    for change in {"rate": 0.9}, {"pooled": [0.05, 1]}, {"step": 0.6}, {"method": "exact-diffusion"}:
        assert not verify_result(Result(proved.record | change), repeat=False).holds


@pytest.mark.parametrize("rigorous", [False, True])
def test_a_certificate_for_another_problem_is_refused(small, rigorous):
    if rigorous:
        pytest.importorskip("flint")
    result = prove_rate("tracking", small, step=0.3, iterations=50)
    assert result.bounds["worst-case"]["verdict"] == "verified"
    assert verify_result(result, small, rigorous=rigorous).holds
    for changes, cause in (
        ({"dim": 4, "agents": 3, "samples": 20, "seed": 1}, "Hessian"),
        ({"graph": "path"}, "spectrum"),
    ):
        other = load_problem(**{"dim": 4, "agents": 3, "samples": 20} | changes)
        record = result.record | {"problem": prove_rate("atc", other, step=0.3, iterations=1).problem}
        claims = verify_result(Result(record), other, repeat=False, rigorous=rigorous).claims
        assert any(cause in claim["claim"] and not claim["holds"] for claim in claims)


def test_it_is_a_bound_of_any_check(small):
    result = check(small, "worst-case", method="exact-diffusion", step=0.3, iterations=20, limit_seconds=0)
    assert result.verdict == "verified"
    assert verify_result(result, small).holds
    assert reports.document(result.record).headline


def test_the_answer_names_the_network_that_was_assumed(run):
    answer = run("prove", "--method", "atc", "--step", 0.5, "--dim", 4, "--sparsity", 1).stdout
    assert "5 agents" in answer
    assert "Network: ring" in answer


def test_a_wide_problem_is_told_why_it_is_not_covered():
    wide = load_problem(dim=50, samples=4)
    result = prove_rate("atc", wide)
    assert (result.verdict, result.bounds["worst-case"]["verdict"]) == ("undecided", "not-applicable")
    assert "N ≥ d" in reports.document(result.record).summary[0]
    assert verify_result(result, wide).holds


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--pooled 0.1,1 --local 0,2", "--spectrum"),
        ("--pooled 0,1 --spectrum none", "0 < MU"),
        ("--pooled 0.1 --spectrum none", "two numbers"),
        ("--pooled 0.1,nan --spectrum none", "two numbers"),
        ("--pooled 0.1,1 --local 2,3 --spectrum 0,0.5", "must meet"),
        ("--pooled 0.1,1 --local 0,2 --spectrum 0,1", "below 1"),
        (f"{OPTIONS} --spectrum 0,0.5", "no two may meet"),
        (f"{OPTIONS} --rounds 3", "--rounds"),
        (f"{OPTIONS} --claim 1", "claim"),
        (f"{OPTIONS} --step 1e300", "lower it"),
    ],
)
def test_a_class_that_makes_no_sense_is_refused(line, cause):
    done = command(line)
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_a_generator_is_refused():
    with pytest.raises(InputError, match="from_map"):
        prove_rate(Method("Mine", lambda *_: iter(())), step=0.5, **CLASS)


@pytest.mark.skipif(not DATA.exists(), reason="the real data sets are absent")
@pytest.mark.parametrize(
    ("method", "rounds", "step", "q"),
    [("atc", 5, 1, 0.9899), ("tracking", 5, 0.5, 0.9930), ("exact-diffusion", 1, 1, 0.9917)],
)
def test_wine_over_abilene(method, rounds, step, q):
    data = {"data": DATA / "winequality-red.csv", "response": "quality", "graph": DATA / "Abilene.graphml"}
    result = prove_rate(method, load_problem(**data, radius=0.5), step=step / 3.0991324407, rounds=rounds)
    assert math.sqrt(result.rate) == pytest.approx(q, abs=1e-4)
    assert result.bounds["worst-case"]["verdict"] == "verified"


def test_a_wider_class_refutes_nothing_about_a_problem(small):
    honest = prove_rate("atc", small, step=0.3, claim=0.95, iterations=3).record
    none = prove_rate("atc", small, step=30, iterations=0).bounds["worst-case"]
    wide = prove_rate("atc", step=0.3, claim=0.95, pooled=(0.001, 9), local=(0, 20), spectrum=(-0.9, 0.9)).record
    forged = honest | {key: wide[key] for key in wide.keys() - {"arguments"}} | {"bounds": {"worst-case": none}}
    assert (honest["verdict"], forged["verdict"]) == ("proved", "refuted")
    claims = verify_result(Result(forged), small, repeat=False).claims
    assert any("no wider" in claim["claim"] and not claim["holds"] for claim in claims)


def test_verify_passes_no_other_label_and_no_unchecked_row(proved, small):
    assert not verify_result(Result(proved.record | {"label": "PG-EXTRA"}), repeat=False).holds
    own = prove_rate("atc", small, step=0.3, iterations=3).record
    for record in (
        own | {"bounds": {"a": own["bounds"]["worst-case"], **own["bounds"]}},
        proved.record | {"run": own["run"]},
    ):
        with pytest.raises(InputError, match="damaged"):
            verify_result(Result(record), small, repeat=False)


@pytest.mark.parametrize("momentum", [0, 0.2])
def test_a_map_that_its_trace_misreads_is_refused(momentum):
    calls = iter(range(1, 99))
    for scale in lambda step: 50 * step if step == 0.2 else step, lambda step: step / next(calls):
        method = Method.from_map("", lambda ops, step, x, scale=scale: ops.mix(x - scale(step) * ops.gradient(x)))
        with pytest.raises(InputError, match="when it was traced"):
            prove_rate(method, step=0.2, momentum=momentum, **CLASS)
