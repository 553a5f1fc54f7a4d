import math
import re

import numpy as np
import pytest

import bounds
import checks
from bounds.concentration import measure_claims, problem_sizes
from bounds.estimation.bracket import Search
from solvers import InputError
from solvers.problem import models

MODELS = ["gaussian", "matrix-completion", "subgaussian", "matrix-regression"]
SIZES = {"dim": 100, "rows": 10**6, "agents": 4, "lq_radius": 2, "noise": 0.5}
LOG = math.log(100)


def test_corollary_1_by_hand():
    found = bounds.forecast("gaussian", **SIZES, mu=1, L=2, variance=1.5, c_tau=2, rho=0)
    tau, G2 = 27 * LOG / 1e6, 3 * 1.5 * 0.25 * LOG / 1e6
    expected = {"gamma_l": 15, "tau_g": tau, "tau_l": 2 * tau, "dual_gradient": math.sqrt(G2), "step": 0.25}
    assert {name: found.values[name] for name in expected} == pytest.approx(expected)
    assert found.rate == pytest.approx((7 / 8 + 12 * tau) / (1 - 12 * tau))
    assert found.floor == pytest.approx(128 * G2 / (1 - 12 * tau))
    assert found.error_order == pytest.approx(2 * LOG / 1e6)
    assert found.rho_limit == pytest.approx(1 / (432 * 2 * 32))
    assert found.probability == pytest.approx(1 - 2 / 10 - 2 / 20, abs=2e-4)
    assert found.unmet == ()


def test_corollary_3_by_hand():
    found = bounds.forecast("subgaussian", **SIZES, mu=2, L=3, column_norm=1.25)
    expected = {"gamma_l": 2, "sigma1": 2, "tau_g": 4.5 * LOG / 1e6, "step": 0.25}
    expected["dual_gradient"] = 1.25 * math.sqrt(LOG / 1e6)
    assert {name: found.values[name] for name in expected} == pytest.approx(expected)
    assert found.rho_limit == pytest.approx(1 / (54 * 32))
    assert found.probability == pytest.approx(1 - 2 / 100 - 2 / 400)


def test_corollary_4_by_hand():
    found = bounds.forecast("matrix-regression", **SIZES | {"dim": 4}, c_noise=3, q=1)
    expected = {"tau_g": 36e-6, "dual_gradient": 3e-3, "psi2": 4, "misfit": 2}
    assert {name: found.values[name] for name in expected} == pytest.approx(expected)
    assert found.error_order == pytest.approx(2 * 2e-3)
    assert found.probability == pytest.approx(1 - 5 * math.exp(-4))


def test_corollary_2_has_its_own_form():
    found = bounds.forecast("matrix-completion", **SIZES, q=0.5, spikiness=4, rho=2 / 4**5, c_error=5)
    order = 2 * (100 * LOG / 1e6) ** 0.75 * 3
    assert found.error_order == pytest.approx(order)
    assert found.floor == pytest.approx(5 * order * (0.25 / 2 + 8 + 0.5 * 2))
    assert found.rho_limit == 4**-5
    assert found.unmet == ()
    assert not [name for name in found.values if name.startswith(("gamma", "tau"))]
    assert bounds.forecast("matrix-completion", **SIZES | {"rows": 460}).unmet == ("rows",)


@pytest.mark.parametrize("model", ["gaussian", "subgaussian", "matrix-regression"])
@pytest.mark.parametrize("agents", [2, 50])
def test_a_corollary_that_is_met_meets_every_premise_of_theorem_2(model, agents):
    found = bounds.forecast(model, **SIZES | {"agents": agents, "rows": 1e8}, mu=0.5, L=2, q=0.2)
    known = {name: value for name, value in found.values.items() if name in bounds.symbols.MEANINGS}
    theorem = bounds.predict("theorem2", **known)
    assert found.unmet == ()
    assert theorem.status == "undecided"
    assert (theorem.rate, theorem.floor) == pytest.approx((found.rate, found.floor))
    assert found.rho_limit == pytest.approx(theorem.terms["rho_limit"], rel=0.15)


@pytest.mark.parametrize("q", [0.1, 0.5, 1])
@pytest.mark.parametrize("dim", [7, 200_000])
def test_the_weak_split_is_one_that_the_signal_has(q, dim):
    sizes = models.magnitudes(dim, 3, q)
    assert models.lq_radius(dim, 3, q) == pytest.approx(np.sum(sizes**q), rel=1e-9)
    for rows in (50, 1e4, 1e9):
        found = bounds.forecast("gaussian", **SIZES | {"dim": dim, "rows": rows, "lq_radius": np.sum(sizes**q)}, q=q)
        assert sizes[int(found.values["psi2"]) :].sum() <= found.values["misfit"]


def test_sizes_too_large_to_draw_need_no_memory(record):
    result = record("corollaries", "--dim", 10**12, "--samples", 10**7, "--q", 0.1, "--covariance", "toeplitz:0.5")
    assert result["rho_limit"] == pytest.approx(1 / (432 * 9 * 5**2.5))
    assert {constant["basis"] for constant in result["constants"].values()} == {"assumed"}
    assert "verdict" not in result


def test_unmet_premises_promise_nothing(run):
    shown = run("corollaries", "--dim", 10_000, "--samples", 20, "--kappa", 3, "--c-tau", 2).stdout
    assert re.search("promises nothing.*: ζ", shown)
    assert "placeholder: c_tail, c_union." in shown


@pytest.mark.parametrize("model", MODELS)
def test_a_run_shows_each_claim_beside_its_measurement(model, tmp_path):
    options = {"model": model, "dim": 4, "sparsity": 1, "samples": 3000}
    result = checks.apply_corollary(**options, run=True, c_noise=3)
    problem = checks.load_problem(**options)
    G = problem.ball.dual(problem.X.T @ (problem.X @ problem.theta_star - problem.y) / problem.rows)
    seen = result.constants["dual_gradient"]
    assert seen["measured"]["upper"] == pytest.approx(G)
    assert seen["measured"]["within"] == (seen["value"] >= G)
    rho, rounds = result.problem["base_rho"], result.problem["rounds"]
    assert rho**rounds <= result.rho_limit < rho ** (rounds - 1)
    assert result.premises_met
    assert result.run["observed_floor"] < result.floor
    assert set(result.tables()["constants"]["within"].dropna()) <= {"yes", "no"}
    result.save(tmp_path)
    assert checks.Result.load(tmp_path).record == result.record


def test_a_draw_that_exceeds_a_constant_says_so(run):
    shown = run("corollaries", "--run", "--model", "matrix-regression", "--dim", 4, "--c-noise", 0.1).stdout
    assert re.search("exceeds.* dual_gradient", shown)


@pytest.mark.parametrize("model", ["gaussian", "subgaussian"])
def test_measured_tau_brackets_a_grid_search_at_the_corollarys_own_comparison_matrix(model):
    angle = np.linspace(0, np.pi, 20_001)
    v = np.array([np.cos(angle), np.sin(angle)]) / (np.abs(np.cos(angle)) + np.abs(np.sin(angle)))
    positive = 0
    for seed in range(6):
        problem = checks.load_problem(model=model, dim=2, samples=2, agents=2, covariance="toeplitz:0.7", seed=seed)
        sigma, H = np.array([[1, 0.7], [0.7, 1]]), problem.X.T @ problem.X / 4
        slack = (0.5 * sigma, sigma) if model == "gaussian" else (0.15 * np.eye(2),) * 2
        tau = max(0, *(np.sum(v * (A @ v), axis=0).max() for A in (sigma - H - slack[0], H - sigma - slack[1])))
        found = measure_claims(problem, bounds.forecast(model, **problem_sizes(problem)), Search(problem.ball))["tau_g"]
        assert found.low == pytest.approx(tau, abs=1e-6)
        assert found.high >= tau - 1e-12
        positive += tau > 0
    assert positive


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dim", 1], "dim to be finite and at least 2"),
        (["--samples", 10**400], "rows to be finite"),
        (["--rounds", 3], "--rounds needs --run"),
        (["--run", "--kappa", 3], "--kappa does not go with --run"),
        (["--kappa", 3, "--covariance", "toeplitz:0.1"], "not both"),
        (["--kappa", 3, "--model", "matrix-completion"], "Σ = I"),
        (["--lq-radius", 21], "at most dim"),
        (["--c-tau", 0], "c-tau cannot be"),
    ],
)
def test_settings_that_make_no_corollary_are_refused(refusal, options, cause):
    assert cause in refusal("corollaries", *options)


@pytest.mark.parametrize("change", [{"rows": math.nan}, {"q": 2}, {"mu": 2, "L": 1}, {"kapa": 1}, {"rho": 1}])
def test_sizes_that_make_no_corollary_are_refused(change):
    with pytest.raises(InputError):
        bounds.forecast("gaussian", **SIZES | change)
