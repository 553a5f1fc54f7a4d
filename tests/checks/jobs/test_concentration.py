import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bounds
import checks
from bounds.concentration import entry_bracket
from bounds.corollaries import COROLLARIES
from checks.jobs.concentration import interval


def claims(**settings):
    return {claim["name"]: claim for claim in checks.measure_concentration(**settings).claims}


@pytest.mark.parametrize("failures", [0, 1, 17, 50])
def test_the_interval_is_clopper_pearson(failures):
    assert interval(failures, failures, 50) == pytest.approx(tuple(stats.binomtest(failures, 50).proportion_ci()))


def test_the_printed_noise_event_is_contradicted_and_its_repair_is_not():
    found = claims(model="subgaussian", dim=50, samples=2000, agents=1, draws=100)
    # Nearly orthogonal columns make the 50 entries of the gradient nearly independent normals.
    exact = 1 - (1 - 2 * stats.norm.sf(math.sqrt(2 * math.log(50)))) ** 50
    printed = found["noise-printed"]
    assert printed["interval"]["lower"] < exact < printed["interval"]["upper"]
    assert (printed["claimed"], printed["finding"]) == (0.04, "contradicted")
    assert found["noise-global"]["finding"] != "contradicted"


@pytest.mark.parametrize(("dim", "rows"), [(1000, 30), (1000, 300), (50, 10**5)])
def test_corollary_1s_noise_probability_covers_the_true_one(dim, rows):
    found = bounds.forecast("gaussian", dim=dim, rows=rows, agents=1, lq_radius=1, noise=1)
    # Given the noise's length, the gradient's entries are independent normals.
    lengths = stats.chi2(rows).ppf((np.arange(20_000) + 0.5) / 20_000)
    union = np.mean(2 * dim * stats.norm.sf(np.sqrt(3 * math.log(dim) * rows / lengths)))
    assert union < found.at(found.corollary.claims[2].failure) < 60 * union


def test_the_fitted_constant_is_the_least_that_every_draw_meets():
    settings = {"model": "matrix-regression", "dim": 3, "agents": 2, "samples": 100, "draws": 20}
    first = claims(**settings)["noise-global"]
    assert first["finding"] == "contradicted"
    problem = checks.load_problem(model="matrix-regression", dim=3, agents=2, samples=100, seed=first["worst_seed"])
    G = np.linalg.norm((problem.X.T @ (problem.X @ problem.theta_star - problem.y) / 200).reshape(3, 3), 2)
    assert first["fit"]["upper"] == pytest.approx(G / (0.5 * math.sqrt(3 / 200)))
    for factor, failures in ((1.0001, 0), (0.9999, 1)):
        again = claims(**settings, c_noise=factor * first["fit"]["upper"])["noise-global"]
        assert again["failures"] == {"lower": failures, "upper": failures}
    excused = claims(**settings, c_tail=0.5)["noise-global"]
    again = claims(**settings, c_noise=1.0001 * excused["fit_at_claim"]["upper"])["noise-global"]
    assert again["failures"]["upper"] == int(20 * math.exp(-1.5))


def test_a_witness_alone_gives_only_a_lower_bound_on_the_failures(tmp_path):
    result = checks.measure_concentration(samples=4, draws=8, certificate_dim=0)
    claim = result.claims[0]
    assert (claim["failures"], claim["finding"]) == ({"lower": 0, "upper": 8}, "undecided")
    assert (claim["interval"]["upper"], claim["fit"]["upper"]) == (1, None)
    result.save(tmp_path)
    assert "only a lower bound" in (tmp_path / "report.md").read_text()


def test_too_few_rows_or_an_empty_probability_decide_nothing():
    assert claims(model="matrix-completion", dim=8, samples=2, draws=3)["noise-global"]["finding"] == "not-applicable"
    assert claims(dim=2, draws=3)["spectral"]["finding"] == "vacuous"


def test_lemma_8_is_measured_and_a_false_version_fails_the_command(record, monkeypatch):
    options = ("concentration", "--dim", 12, "--agents", 2, "--samples", 300, "--draws", 5)
    claim = record(*options)["claims"][-1]
    problem = checks.load_problem(dim=12, agents=2, samples=300, seed=claim["worst_seed"])
    eta = max(np.linalg.norm(X.T @ X / 300 - np.eye(12), 2) for X, _ in problem.shards)
    assert claim["fit"]["upper"] == pytest.approx(eta / (2 * (3 * 0.2 + 4 * 0.04)))
    assert claim["claimed"] == pytest.approx(4 * math.exp(-6))
    true = COROLLARIES["gaussian"]
    false = replace(true.asides[0], bound=true.asides[0].bound / 10)
    monkeypatch.setitem(COROLLARIES, "gaussian", replace(true, asides=(false,)))
    assert record(*options, status=1)["claims"][-1]["finding"] == "contradicted"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [0.1, 3])
def test_lemma_6s_bracket_holds_a_brute_force_search(seed, scale):
    rng = np.random.default_rng(seed)
    D = rng.poisson(1.5, (2, 2)) / 1.5 - 1
    V = np.stack(np.meshgrid(*[np.linspace(-1, 1, 13)] * 4), axis=-1).reshape(-1, 2, 2)
    V = V[np.abs(V).max(axis=(1, 2)) == 1]
    best = np.max(np.abs(np.sum(D * V**2, axis=(1, 2))) / (scale * np.linalg.norm(V, "nuc", (1, 2)) + scale**2))
    lower, upper = entry_bracket([D / 2, D], scale)
    assert 0.9 * best <= lower <= 1.01 * best
    assert max(best, lower) <= upper


def test_lemma_6s_constant_by_hand():
    # With every entry unobserved the all-ones matrix is worst: 9/(2·3 + 4).
    assert entry_bracket([-np.ones((3, 3))], 2) == pytest.approx((0.9, 0.9))
    assert entry_bracket([np.zeros((3, 3))], 2) == (0, 0)


def test_rounding_is_not_counted_as_noise():
    assert claims(noise=1e-20, samples=200, draws=5)["noise-global"]["failures"] == {"lower": 0, "upper": 5}
