"""The search for counterexamples, and the files that it saves."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import settings

import checks
from bounds import THEOREMS, Condition, Lemma, Theorem, symbols
from bounds.lemmas import LEMMAS, quantities
from checks.core.running import instance_for
from checks.jobs.falsify import saved
from checks.jobs.falsify.cases import Space
from reports import document
from solvers import InputError

NAMED = ("theorem2-net-units", "lemma2-penalty", "lemma3-last-line", "lemma7-gamma")
LONG = settings().max_examples > 100


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(result):
    shown = document(result.record)
    return " ".join((shown.headline, *shown.summary, *shown.notes))


@pytest.mark.parametrize("seed", range(25 if LONG else 3))
@pytest.mark.parametrize("name", NAMED)
def test_an_erratum_is_rediscovered_and_its_repair_survives_the_case(name, seed, record):
    found = record("falsify", name, "--seed", seed, status=1)
    assert found["left"] > found["right"]
    again = record("falsify", "--replay", found["saved"], status=1)
    assert (again["left"], again["right"]) == pytest.approx((found["left"], found["right"]), rel=1e-6)
    assert not record("falsify", "--replay", found["saved"], "--repaired")["found"]


@pytest.mark.parametrize("seed", range(3 if LONG else 1))
@pytest.mark.parametrize("name", NAMED)
def test_nothing_is_found_against_a_repair(name, seed, tmp_path):
    result = checks.find_counterexample(name, repaired=True, seed=seed, trials=4000 if LONG else 500, save="case.npz")
    assert not result.found
    assert not result.failed
    assert 0.5 < result.ratio <= 1 + 1e-9
    assert "tightest" in words(result)
    assert "no proof" in words(result)
    assert "proved" not in words(result)
    assert not list(tmp_path.iterdir())


def test_a_counterexample_is_shrunk_and_can_be_checked_by_hand():
    result = checks.find_counterexample("lemma2-penalty", seed=1, save="case.npz")
    with np.load("case.npz") as case:
        X, y, W, target, sigma, theta = (case[key] for key in ("X", "y", "W", "theta_star", "Sigma", "theta0"))
    assert X.shape == (2, 1, 1)
    H, step, radius = X[:, 0] ** 2, result.case["step"], abs(target[0])
    g = X[:, 0] * (X @ target - y)
    u = W @ (theta - target)
    following = np.clip(target + W @ (u - step * (H * u + g)), -radius, radius) - target
    v = W @ following
    right = (1 - step * sigma) * (u**2 - (u - v) ** 2) - step * sigma * v**2 - following * (following - v)
    right += 2 * step * ((sigma - H) * u - g) * v
    assert (result.left, result.right) == pytest.approx((np.mean(following**2), right.mean()))


def test_a_miss_on_a_known_erratum_says_so():
    assert "known to be false" in words(checks.find_counterexample("theorem2-start", trials=20))


@pytest.mark.parametrize("norm", ["l1", "nuclear"])
def test_the_saved_run_can_be_followed_through_the_proof(norm, record):
    # The premise keeps the case at a size where the two norms differ.
    large = Condition("large", "k ≥ 2", 2, quantities.kept)
    claim = Lemma("halves", "", quantities.error_next, quantities.error / 2, (large,), "dgd2")
    found = checks.find_counterexample(claim, norm=norm, save="my case.npz")
    arguments = shlex.split(words(found).split("dgd2 lemmas ")[1].split(" Met on")[0])
    followed = {step["name"]: step for step in record("lemmas", *arguments)["steps"]}
    case = saved.load(Path(found.saved))[0]
    expected = instance_for(claim, case)["error_next"][followed["theorem2"]["iteration"] - 1]
    assert followed["theorem2"]["left"] == pytest.approx(expected)


def test_the_theorem_command_reads_a_saved_case(record):
    found = record("falsify", "theorem2-net-units", "--norm", "l1", "--seed", 1, status=1)
    run = ("--step", found["case"]["step"], "--iterations", found["iteration"])
    checked = record("theorem2", "--instance", found["saved"], *run)
    assert checked["run"]["error"][-1] == pytest.approx(found["left"])
    assert checked["verdict"] == "verified"


def test_every_kind_of_case_survives_saving(tmp_path):
    space, rng, lemma = Space(), np.random.default_rng(0), LEMMAS["theorem3-first-step"]
    for _ in range(60):
        case = space.build(space.draw(rng), lemma.premises)
        saved.save(case, lemma.name, tmp_path / "case.npz")
        loaded, name = saved.load(tmp_path / "case.npz")
        assert name == lemma.name
        for key in case.__dataclass_fields__.keys() - {"regularizer", "shape"}:
            expected = getattr(case, key)
            np.testing.assert_allclose(getattr(loaded, key), expected, atol=1e-14 * np.abs(expected).max())
        assert (loaded.regularizer, loaded.shape) == (case.regularizer, case.shape)


def test_an_inequality_of_ones_own():
    false = Lemma("mine", "ω ≤ ρ", symbols.omega, symbols.rho)
    found = checks.find_counterexample(false, save="mine.npz")
    W = np.array(found.case["W"])
    assert len(W) == 3, "with two agents the sides are equal"
    assert np.linalg.norm(W - 1 / 3, np.inf) > np.linalg.norm(W - 1 / 3, 2)
    assert "checks.find_counterexample(statement, replay='mine.npz')" in words(found)
    assert checks.find_counterexample(false, replay="mine.npz").found
    true = Lemma("mine", "Jensen", lambda s: s["mean"], lambda s: s["error"])
    assert not checks.find_counterexample(true, trials=100).found
    largest = Lemma("mine", "", sympy.Max(quantities.x, quantities.y), quantities.error)
    assert not checks.find_counterexample(largest, trials=20).found


def test_a_bound_of_ones_own():
    step = Condition("step", "α ≤ 1/(L + η)", symbols.alpha, 1 / (symbols.L + symbols.eta))
    assert checks.find_counterexample(Theorem("mine", "No floor", "atc", (step,), 1, 0)).found


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (Lemma("x", "", symbols.rho, 1, (Condition("never", "", symbols.m, 0),)), "nothing was tested"),
        (Lemma("x", "", lambda s: np.nan, 1), "NaN"),
        (Lemma("x", "", sympy.Symbol("typo"), 1), "typo"),
        (Lemma("x", "", lambda s: s["typo"], 1), "typo"),
        (Lemma("x", "", 0, 1, method="newton"), "unknown method"),
        (symbols.rho <= 1, "a Lemma or a Theorem"),
    ],
)
def test_a_statement_that_cannot_be_tested_is_refused(statement, cause):
    with pytest.raises(InputError, match=cause):
        checks.find_counterexample(statement, trials=5)


def test_a_relation_that_would_be_misread_is_refused():
    with pytest.raises(InputError, match="relation"):
        Lemma("x", "", 0, 1, relation=">=")
    with pytest.raises(InputError, match="relation"):
        Condition("x", "", 0, 1, ">=")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lemma9"], "lemma7-gamma"),
        (["corollary3-noise"], "probability"),
        (["lemma2", "--trials", 0], "trials"),
        (["--replay", "absent.npz"], "cannot read"),
        (["--replay", "absent.npz", "--seed", 1], "does not go with"),
    ],
)
def test_bad_options(arguments, cause, refusal):
    assert cause in refusal("falsify", *arguments)


def test_a_users_file_is_never_replaced(instance, refusal, tmp_path):
    np.savez("data.npz", **instance)
    before = (tmp_path / "data.npz").read_bytes()
    assert "not a case saved" in refusal("falsify", "lemma2-penalty", "--save", "data.npz")
    assert "not a case saved" in refusal("falsify", "--replay", "data.npz")
    assert (tmp_path / "data.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"tau_g": 0}, "Assumptions 3 and 4"), ({"step": -1}, "step"), ({"lemma": "theorem2"}, "premise")],
)
def test_an_edited_case_is_checked_again(change, cause, refusal):
    checks.find_counterexample("lemma3-last-line", seed=2, save="case.npz")
    arrays = dict(np.load("case.npz"))
    np.savez("case.npz", **arrays | {"falsify": json.dumps(json.loads(str(arrays["falsify"])) | change)})
    assert cause in refusal("falsify", "--replay", "case.npz")


def test_the_example_needs_no_arguments_and_writes_nothing(run, tmp_path):
    result = run("falsify")
    assert (result.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert "counterexample found" in result.stdout


@pytest.mark.parametrize("seed", range(10 if LONG else 1))
@pytest.mark.parametrize("name", ["theorem3-zeta", "theorem2-start"])
def test_an_erratum_at_a_pole_or_in_many_features_is_rediscovered(name, seed):
    # Naming the norm saves three quarters of the search. The long profile does without.
    norm = "repeated" if name == "theorem2-start" and not LONG else "any"
    found = checks.find_counterexample(name, seed=seed, norm=norm, save="case.npz")
    assert found.left > found.right
    assert checks.find_counterexample(replay="case.npz").left == pytest.approx(found.left)
    if name == "theorem2-start":
        assert f"stands for {found.case['copies']:.0f} equal ones" in words(found)
        with pytest.raises(InputError, match="R\\(θᵢ⁰\\) ≤ radius"):
            checks.find_counterexample(replay="case.npz", repaired=True)
    else:
        assert not checks.find_counterexample(replay="case.npz", repaired=True).found


def test_a_pole_of_ones_own_is_found_and_one_that_cancels_is_not():
    thin = Lemma("thin", "", 1 / (3 * symbols.rho - 1), 10**5)
    assert 1 / 3 < checks.find_counterexample(thin, trials=300).constants["rho"] < 1 / 3 + 1e-5
    cancels = Lemma("cancels", "", (9 * symbols.rho**2 - 1) / (3 * symbols.rho - 1), 3 * symbols.rho + 1, relation="=")
    assert not checks.find_counterexample(cancels, trials=100).found


def test_a_repeated_feature_is_the_l1_problem_with_its_copies_written_out():
    space, rng, lemma = Space(norms=("repeated",)), np.random.default_rng(0), LEMMAS["theorem3"]
    for _ in range(20):
        case = space.build(space.draw(rng) | {"dim": 0.6, "copies": np.array([np.log10(4) / 8])}, lemma.premises)
        assert (len(case.theta_star), case.copies) == (3, 4)
        spread = scipy.linalg.block_diag(np.eye(2), np.full((1, 4), 0.5))
        Sigma, prime = (
            spread.T @ each @ spread + each[0, 0] * (np.eye(6) - spread.T @ spread)
            for each in (case.Sigma, case.Sigma_prime)
        )
        # More rows give the directions in which the copies differ the curvature of Σ.
        agents, rest = len(case.W), scipy.linalg.null_space(spread).T * np.sqrt(6 * case.Sigma[0, 0])
        X = np.concatenate([2**0.5 * case.X @ spread, np.tile(rest, (agents, 1, 1))], axis=1)
        y = np.concatenate([2**0.5 * case.y, np.zeros((agents, 3))], axis=1)
        points = {name: getattr(case, name) @ spread for name in ("theta_star", "theta0", "theta1")}
        full = replace(case, X=X, y=y, Sigma=Sigma, Sigma_prime=prime, copies=1, **points)
        assert full.meets_assumptions()
        short, long = (instance_for(lemma, each) for each in (case, full))
        np.testing.assert_allclose(short.points @ spread, long.points, atol=1e-10)
        for name in ("mu", "L", "radius", "misfit", "start_norm", "dual_gradient", "norm_squared"):
            assert short[name] == pytest.approx(long[name], abs=1e-9 * (case.Sigma[0, 0] + 1))


def test_theorem_2_fails_without_its_premise_on_the_radius(record):
    paper = THEOREMS["theorem2"]
    loose = replace(paper, name="loose", premises=tuple(each for each in paper.premises if each.name != "radius"))
    found = checks.find_counterexample(loose, trials=300, save="case.npz")
    assert found.found
    assert found.constants["radius"] != pytest.approx(found.case["norm_scale"] * np.abs(found.case["theta_star"]).sum())
    assert checks.find_counterexample(loose, replay="case.npz").left == pytest.approx(found.left)


def test_a_premise_keeps_the_search_in_only_as_far_as_it_says():
    wide = Condition("wide", "", symbols.start_norm, 2 * symbols.radius)
    assert checks.find_counterexample(
        Lemma("x", "", symbols.start_norm, 1.1 * symbols.radius, (wide,)), trials=300
    ).found
    inside = Condition("inside", "", symbols.reference_norm, symbols.radius)
    assert checks.find_counterexample(
        Lemma("x", "", symbols.radius, symbols.reference_norm, (inside,)), trials=50
    ).found


def test_a_negative_rate_claims_nothing():
    inside = Condition("inside", "", symbols.reference_norm, symbols.radius)
    diameter = Theorem("x", "", "dgd2", (inside,), 1 - 4 * symbols.alpha * symbols.L, 4 * symbols.radius**2)
    result = checks.find_counterexample(diameter, trials=200, norm="l1")
    assert not result.found
    assert 0 < result.search["admissible"] < 200


def test_negative_weights_are_drawn_only_for_a_statement_that_covers_them():
    least = Lemma("x", "", lambda s: -(s.deviation + 1 / s["agents"]).min(), 1e-9)
    assert not checks.find_counterexample(least, trials=200).found
    assert checks.find_counterexample(replace(least, needs=()), trials=200, save="case.npz").case["chebyshev"]
    with pytest.raises(InputError, match="negative entry"):
        checks.find_counterexample(least, replay="case.npz")
