"""Every lemma, and both theorems end to end, on cases whose premises hold by construction."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st, target

import checks
from bounds.formula import evaluate
from bounds.lemmas import LEMMAS, PRINTED, Case, Lemma
from bounds.lemmas.case import least_tau
from bounds.relaxed import CONTRACTION
from checks.core.running import instance_for, run
from checks.jobs.falsify.cases import NORMS, SCALARS, Space
from solvers import L1Ball
from solvers.run import iterates

GENE = st.sampled_from([0.0, 1.0, -1.0]) | st.integers(-100, 100).map(lambda hundredths: hundredths / 100)


@st.composite
def cases(draw, premises, norms=tuple(NORMS)):
    """Hypothesis chooses the sizes, scales and shares that decide tightness, and a seed for the directions."""
    space = Space(norms=norms, negative=True)
    genes = space.draw(np.random.default_rng(draw(st.integers(0, 2**32 - 1))))
    return space.build(genes | draw(st.dictionaries(st.sampled_from(SCALARS), GENE, max_size=12)), premises)


def families():
    """Lemmas with the same method and premises share their cases."""
    grouped = defaultdict(list)
    for lemma in LEMMAS.values():
        own = lemma.derive and (lemma.derive.func, lemma.derive.args[0].name)
        grouped[lemma.method, frozenset(lemma.premises), own].append(lemma)
    return [pytest.param(family, id="+".join(lemma.name for lemma in family)) for family in grouped.values()]


def examine(family, case):
    assert case.meets_assumptions()
    instance = instance_for(family[0], case)
    # No case can be built to contract. test_relaxed.py counts those that do.
    if (unmet := family[0].unmet(instance)) == [CONTRACTION]:
        return
    assert unmet == []
    for lemma in family:
        found = lemma.compare(instance)
        target(found.margin, label=lemma.name)
        assert found.holds, (lemma.name, found)


@pytest.mark.parametrize("family", families())
@given(data=st.data())
def test_holds(family, data):
    examine(family, data.draw(cases(family[0].premises)))


@pytest.mark.parametrize("norm", ["l1", "nuclear"])
@given(data=st.data())
def test_facts_about_each_norm(norm, data):
    family = [LEMMAS[name] for name in ("cone-inequality", "cone-squared", "decomposability", "holder")]
    examine(family, data.draw(cases(family[0].premises, (norm,))))


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@settings.get_profile("few")
@given(data=st.data())
def test_the_verdict_on_the_same_cases_is_never_violated(theorem, data):
    """Here the constants are measured and the run is the solver's, as they are for a user."""
    case = data.draw(cases(LEMMAS[theorem].premises, ("l1", "nuclear")))
    assert not checks.check(case.problem, theorem, step=case.step, iterations=case.iterations).failed


def plain_case(theta_star, theta1, **changes):
    """Two agents with Ĥᵢ = Σ = I and gᵢ = ±e₁/10, who start near θ*/2."""
    dim = len(theta_star)
    X, eye, target = np.array([dim**0.5 * np.eye(dim)] * 2), np.eye(dim), np.array(theta_star, dtype=float)
    y = X @ target + np.outer([0.1, -0.1], eye[0]) * dim**0.5
    start, W = np.outer([0.4, 0.6], target), np.array([[0.7, 0.3], [0.3, 0.7]])
    return replace(Case(X, y, W, target, eye, eye, start, np.array([theta1] * 2), step=0.3), **changes)


ATTAINED = {
    # Inside the ball the projection does nothing, and loses nothing.
    **dict.fromkeys(("lemma2", "cta-projection"), plain_case([2, 1], [0, 0], iterations=3)),
    # Two agents have ω = ρ, and these errors lie along the gradients.
    **dict.fromkeys(("omega", "holder"), plain_case([2, 1], [-1.0, 1])),
}


@pytest.mark.parametrize("name", ATTAINED)
def test_is_attained(name):
    """A search cannot object to a statement that has been weakened, but a case of equality can."""
    left, right = LEMMAS[name].sides(instance_for(LEMMAS[name], ATTAINED[name]))
    assert left.min() > 0
    np.testing.assert_allclose(left, right, rtol=1e-12)


def test_the_limit_on_the_step_is_attained():
    lemma = LEMMAS["step"]
    case = plain_case([2, 1], [0, 0], theta0=np.ones((2, 2)), Sigma_prime=3 * np.eye(2), gamma_g2=0.7)
    limit = evaluate(lemma.premises[0].right, case.instance())
    assert lemma.compare(replace(case, step=limit).instance()).ratio == pytest.approx(1)


@pytest.mark.parametrize("theorem", ["theorem2-sharp", "theorem3"])
def test_the_cases_reach_the_hard_corners(theorem):
    lemma, space, rng = LEMMAS[theorem], Space(negative=True), np.random.default_rng(0)
    seen = defaultdict(int)
    for _ in range(150):
        case = space.build(space.draw(rng), lemma.premises)
        values = case.instance()
        corners = {
            "small μ": values["mu"] < 1e-5,
            "large μ": values["mu"] > 1e5,
            "Σ' is no multiple of Σ": not np.allclose(case.Sigma_prime / values["sigma1"], case.Sigma / values["L"]),
            "singular Ĥᵢ": np.linalg.eigvalsh(case.hessians).min() < 1e-12 * values["mu"],
            "τ_g needed": case.least_taus()[0] > 1e-4 * values["mu"] / case.norm_scale**2,
            "τ_ℓ needed": case.least_taus()[1] > 1e-4 * values["mu"] / case.norm_scale**2,
            "misfit": values["misfit"] > 0,
            "negative eigenvalue of W": values["w_min"] < -1e-6,
            "negative entry of W": (values.deviation + 1 / len(case.W)).min() < -1e-6 or theorem == "theorem2-sharp",
            "nuclear": case.regularizer == "nuclear" and len(case.theta_star) > 1,
            "ζ at its limit": not lemma.premises[4].holds({**values.constants, "tau_g": 1.001 * case.tau_g}),
            "step at its limit": not lemma.premises[3].holds({**values.constants, "step": 1.001 * case.step}),
        }
        for corner, reached in corners.items():
            seen[corner] += reached
    assert min(seen.values()) >= 3, dict(seen)


@pytest.mark.parametrize("method", ["dgd2", "cta"])
def test_a_case_runs_as_the_solver_does(method):
    space = Space(norms=("nuclear",))
    case = space.build(space.draw(np.random.default_rng(3)) | {"agents": 1, "dim": 1, "noise": 0.7, "distance0": 0.7})
    expected = list(islice(iterates(case.problem, method, case.step), 3))
    np.testing.assert_allclose(run(case.instance(both_points=False), method, 3).points[1:], expected, atol=1e-9)


@pytest.mark.parametrize("dim", [2, 3, 5, 8])
def test_the_least_tau_is_attained_and_never_exceeded(dim):
    rng = np.random.default_rng(dim)
    for _ in range(5):
        A = rng.standard_normal((dim, dim))
        A = A + A.T - np.diag(2 * np.diag(A) + rng.random(dim))
        points = rng.standard_normal((20_000, dim)) * (rng.random((20_000, dim)) < 0.6) + 1e-12
        sampled = max((((points @ A) * points).sum(axis=1) / np.abs(points).sum(axis=1) ** 2).max(), 0)
        tau = least_tau(A[None], L1Ball(1.0))
        assert sampled <= tau * (1 + 1e-9)
        assert dim > 6 or tau <= sampled + 0.01
    assert least_tau(np.ones((1, dim, dim)), L1Ball(1.0)) == pytest.approx(1)


def test_rounding_is_no_violation_but_a_small_true_excess_is():
    space = Space()
    plain = {name: np.zeros(shape) if shape else 0.0 for name, shape in space.shapes.items()}
    case = space.build(plain | {"agents": 0.3, "weight": 1.0, "disagreement0": 0.1, "spread0": np.eye(5, 4)})
    assert not PRINTED["lemma2-penalty"].compare(instance_for(LEMMAS["lemma2"], case)).holds
    noise = replace(case, theta1=case.theta1 * (1 + 2e-16)).instance()
    assert noise["error_next"] > 0
    assert Lemma("zero", "", lambda s: s["error_next"], lambda s: 0).compare(noise).holds
    assert not Lemma("nan", "", lambda s: np.nan, lambda s: 1).compare(noise).holds
    assert not Lemma("infinite", "", lambda s: np.inf, lambda s: 1).compare(noise).holds


@pytest.mark.parametrize("unit", [2.0**-10, 1, 2.0**10])
@pytest.mark.parametrize(("coupling", "holds"), [(1e-16, True), (1e-8, False)])
def test_rounding_in_the_hessian_is_no_violation_between_orthogonal_errors(unit, coupling, holds):
    # With every γ and τ at 0, Lemma 3 asks that (Σ − Ĥ)₁₂ ≤ 0. Rescaling Ĥ hardly moves that entry.
    X = unit * np.array([[[2, -2 * coupling], [0, 2], [0, 0], [0, 0]]])
    Sigma, points = unit**2 * np.eye(2), np.array([[[2.0, 0]], [[1, 1]]])
    case = Case(X, X[..., 0], np.ones((1, 1)), np.array([1.0, 0]), Sigma, Sigma, *points)
    found = LEMMAS["lemma3"].compare(case.instance())
    assert (found.left, found.right) == (coupling * unit**2, 0)
    assert found.holds == case.meets_assumptions() == holds
