"""`lemmas`: one run, followed through a proof."""

import re
from dataclasses import replace

import numpy as np
import pytest

import checks
import solvers
from bounds import THEOREMS, Lemma
from bounds.lemmas import PRINTED, PROOFS, quantities
from checks.jobs import lemmas as follow
from reports import document
from solvers import InputError, Problem


@pytest.fixture
def problem(instance):
    return Problem.from_arrays(**instance)


def by_name(result):
    return {step["name"]: step for step in result["steps"]}


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
def test_the_losses_multiply_up_to_the_looseness(theorem, record):
    followed, checked = record("lemmas", "--theorem", theorem, "--require", "verified"), record(theorem)
    budget, floor = followed["budget"], checked["bounds"][theorem]["floor"]
    assert {lemma.name for lemma in PROOFS[theorem].lemmas} < by_name(followed).keys()
    assert budget["observed"] == pytest.approx(checked["run"]["observed_floor"])
    assert budget["floor"] == pytest.approx(floor)
    assert np.prod([step["factor"] for step in budget["steps"]]) == pytest.approx(floor / budget["observed"], rel=1e-5)
    assert sum(step["share"] for step in budget["steps"]) == pytest.approx(1)
    assert min(step["share"] for step in budget["steps"]) > -1e-12


def test_the_envelope_is_the_one_that_check_draws(problem, monkeypatch):
    # In blocks of two iterations, so that r₀² and t must be carried from one to the next.
    monkeypatch.setattr(follow, "_BLOCK", 2 * problem.theta0.size)
    steps = by_name(checks.follow_proof(problem, iterations=7, extra=[Lemma("last", "", quantities.t, 7)]))
    checked = checks.check(problem, iterations=7)
    error, drawn = np.array(checked.run["error"]), np.array(checked.bounds["theorem2"]["envelope"])
    assert (steps["last"]["iteration"], steps["last"]["left"]) == (7, 7)
    assert steps["theorem2"]["ratio"] == pytest.approx((error / drawn)[1:].max())


def test_a_ratio_against_the_run_by_hand(problem):
    result = checks.follow_proof(problem, step=0.3, iterations=5)
    errors = [solvers.solve(problem, step=0.3, iterations=t).theta - problem.theta_star for t in range(1, 6)]
    kept, misfit = (result.constants[name]["value"] for name in ("psi2", "misfit"))
    ratios = np.abs(errors).sum(axis=2) / (2 * kept**0.5 * np.linalg.norm(errors, axis=2) + 2 * misfit)
    assert by_name(result)["cone-inequality"]["ratio"] == pytest.approx(ratios.max())


@pytest.mark.parametrize("theorem", PROOFS)
@pytest.mark.parametrize(
    "model",
    [
        ("subgaussian", "--dim", 8, "--q", 0.5),
        ("matrix-regression", "--dim", 3, "--sparsity", 1),
        ("matrix-completion", "--dim", 3, "--sparsity", 1),
    ],
    ids=lambda model: model[0],
)
def test_every_model(model, theorem, record):
    result = record("lemmas", "--theorem", theorem, "--model", *model, "--iterations", 20)
    assert {step["verdict"] for step in result["steps"]} == {"verified"}


def test_a_box_that_binds():
    drawn = checks.load_problem(model="matrix-completion", dim=3, sparsity=1, rounds=20)
    box = np.abs(drawn.theta_star).max()
    # The responses ask for twice the largest entry.
    pulled = drawn.theta_star * np.where(np.abs(drawn.theta_star) == box, 2, 1)
    problem = replace(drawn, y=drawn.X @ pulled, ball=replace(drawn.ball, box=box))
    result = checks.follow_proof(problem)
    assert np.abs(solvers.solve(problem, step=result.run["step"]).theta).max() == pytest.approx(box)
    assert {step["verdict"] for step in result.steps} == {"verified"}


def test_unmet_premises_are_never_passed(record):
    result = record("lemmas", "--step", 5, "--iterations", 10, "--require", "verified", status=1)
    steps = by_name(result)
    assert steps["lemma2"]["verdict"] == "verified"
    assert {steps[name]["verdict"] for name in ("step", "theorem2-recursion", "theorem2")} == {"not-applicable"}
    assert (result["violated"], result["budget"]) == ([], None)
    assert re.search("recursion[^.]* not-applicable", " ".join(document(result).summary))


def test_a_witness_alone_verifies_no_step_that_uses_it(record):
    steps = by_name(record("lemmas", "--dim", 40, "--samples", 20, "--certificate-dim", 0, "--iterations", 5))
    assert (steps["lemma2"]["verdict"], steps["lemma3"]["verdict"]) == ("verified", "consistent")


def test_a_false_step_is_violated(instance):
    W = np.array([[0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]])
    problem = Problem.from_arrays(**instance | {"W": W}, theta0=np.eye(3, 6))
    result = checks.follow_proof(problem, step=0.01, iterations=3, extra=[PRINTED["lemma2-penalty"]])
    assert (result.violated, result.failed) == (["lemma2-penalty"], True)


def test_bounds_of_ones_own(problem):
    sharp = THEOREMS["theorem2-sharp"]
    mine = [
        replace(sharp, name="greedy", floor=sharp.floor / 1e4),
        replace(sharp, name="empty", rate=1),
        Lemma("atc", "", quantities.error_next, 0, method="atc"),
    ]
    steps = by_name(checks.follow_proof(problem, step=0.3, iterations=100, extra=mine))
    assert [steps[each.name]["verdict"] for each in mine] == ["violated", "not-applicable", "violated"]
    run = solvers.solve(problem, "atc", step=0.3, iterations=steps["atc"]["iteration"])
    assert steps["atc"]["left"] == pytest.approx(run.error[-1], rel=1e-12)


def test_rounding_without_noise_is_no_violation(record):
    for theorem in PROOFS:
        assert record("lemmas", "--theorem", theorem, "--noise", 0, "--dim", 5, "--iterations", 300)["violated"] == []


def test_terms_that_each_cancel_within_are_no_violation():
    # In a tiny ball the error is orthogonal to a far larger gradient. Two terms hold ⟨g, e'⟩, with opposite signs.
    for power in range(6, 16):
        for y in (0.13, 0.7, 3.1):
            arrays = {"theta_star": [10.0**-power, 0], "Sigma": np.eye(2)}
            problem = Problem.from_arrays([[[1, 1]]], [[y]], [[1]], **arrays)
            assert checks.follow_proof(problem, iterations=30).violated == []


@pytest.mark.parametrize("theorem", PROOFS)
def test_responses_that_cancel_in_the_gradient_are_no_violation(theorem):
    for power in range(6, 15):
        for size in (1e-12, 0.3, 1e4):
            X, y = size * np.array([[[0], [1], [-1]]]), size * np.array([[1, -1, -1]])
            problem = Problem.from_arrays(X, y, [[1]], theta_star=[0.9 * 10.0**-power])
            assert checks.follow_proof(problem, theorem, step=50 / size**2, iterations=30).violated == []


def test_terms_that_cancel_are_no_violation(record):
    # With a huge step, the proxy's identity is a difference of two terms near 10⁹.
    model = ("--model", "subgaussian", "--covariance", "toeplitz:0.5", "--dim", 3, "--sparsity", 1, "--samples", 2)
    options = ("--agents", 1, "--noise", 0, "--seed", 1, "--radius", 0.3, "--step", 1e9, "--iterations", 1)
    assert record("lemmas", *model, *options)["violated"] == []
    # With αΣ = I, one step reaches θ̂, and all that is left of Lemma 2 is the rounding of r₀² − r₀².
    rng = np.random.default_rng(0)
    for power in range(-30, 30, 3):
        X, y = rng.standard_normal((2, 2, 1)), 10.0**power * rng.standard_normal((2, 2))
        problem = Problem.from_arrays(X, y, np.full((2, 2), 0.5))
        assert checks.follow_proof(problem, iterations=2).violated == []


def test_bad_input(problem, refusal):
    assert "two iterates" in refusal("lemmas", "--iterations", 0)
    for extra, cause in ((THEOREMS["theorem2"], "name of its own"), ("lemma2", "a Lemma or a Theorem")):
        with pytest.raises(InputError, match=cause):
            checks.follow_proof(problem, extra=[extra])


@pytest.mark.parametrize("command", ["lemmas", "errata", "falsify"])
def test_the_report_is_written(command, run, tmp_path):
    assert run(command, "--out", tmp_path).exit_code == 0
    assert all(len(table) for table in checks.Result.load(tmp_path).tables().values())
