import numpy as np
import pytest

import checks
import reports
from checks.jobs.reproduce import claim
from solvers import solve


def sources(result):
    return {setting["name"]: setting["source"] for setting in result["settings"]}


def test_eyedata_gives_the_reference_values(data):
    result = checks.reproduce_experiment("eyedata", data=data / "eyedata.rda")
    expected = dict.fromkeys(("dgd2", "pgd", "tracking"), (0.0016042635, 0.0077288821))
    for method, values in (expected | {"cta": (0.0051589105, 0.0094887921)}).items():
        run = result.methods[method]
        assert (run["train_loss"][1000], run["test_mse"][1000]) == pytest.approx(values, abs=5e-11), method
    assert [method for method, run in result.methods.items() if run["status"] == "oscillating"] == ["cta"]
    assert [claim["holds"] for claim in result.claims] == [True, True]
    assert (sources(result)["gossip rounds"], sources(result)["radius"]) == ("paper", "ours")


def test_eyedata_refuses_another_data_set(refusal, data):
    assert "442 and 10" in refusal("reproduce", "eyedata", "--data", data / "diabetes.RData", "--features", "x")


def test_invariance_summarizes_runs_that_can_be_repeated_by_hand(record):
    result = record("reproduce", "invariance", "--dims", "10000,100", "--seeds", 3)
    assert [(row["dim"], row["samples"]) for row in result["summary"]] == [(100, 10), (10_000, 20)]
    problems = [checks.load_problem(dim=100, samples=10, sparsity=1, rounds=17, seed=seed) for seed in range(3)]
    errors = [solve(problem, step=0.5, iterations=60).error[-1] for problem in problems]
    row = result["summary"][0]
    assert (row["error"], row["error_sd"]) == pytest.approx((np.mean(errors), np.std(errors, ddof=1)))
    assert row["centralized"] == pytest.approx(row["error"], rel=0.01)
    assert (sources(result)["step of DGD²"], sources(result)["features d"]) == ("paper", "ours")
    # Three seeds cannot show that the means agree.
    assert [claim["holds"] for claim in result["claims"]][:2] == [True, None]


def test_the_runs_have_the_fewest_rounds_that_corollary_1_allows(monkeypatch):
    networks = []

    def watched(problem, *arguments, **options):
        networks.append(problem.network)
        return solve(problem, *arguments, **options)

    monkeypatch.setattr("checks.jobs.reproduce.solve", watched)
    result = checks.reproduce_experiment("invariance", dims=[20], seeds=1)
    (network,) = networks
    fewer, used = (np.linalg.norm(network.with_rounds(network.rounds + k).W - 1 / 5, 2) for k in (-1, 0))
    assert used <= 1 / (432 * 5**2.5) < fewer
    assert f"{network.rounds} rounds" in {each["name"]: each["value"] for each in result.settings}["network"]


def test_a_result_is_held_to_the_schema_of_its_own_experiment():
    record = checks.reproduce_experiment("invariance", dims=[20], seeds=1).record
    with pytest.raises(reports.OutputError, match=r"lacks 'summary\.0\.dgd2'"):
        reports.document(record | {"experiment": "dimension"})


def test_quick_dimension_separates_the_two_methods(run, tmp_path):
    assert run("reproduce", "dimension", "--quick", "--out", tmp_path).exit_code == 0
    result = checks.Result.load(tmp_path)
    assert [claim["holds"] for claim in result.claims] == [True, True]
    assert abs(result.exponents["dgd2"]) < 0.25 < result.exponents["cta"]
    assert "dimension" in {file.stem for file in tmp_path.rglob("*")}


@pytest.mark.parametrize(
    ("value", "interval", "holds"),
    [(1, None, True), (3, None, False), (None, None, None), (1, (0.5, 2.5), None), (3, (2.5, 4), False)],
)
def test_a_claim_can_fail_or_stay_open(value, interval, holds):
    assert claim("", "", value, 2, interval).holds is holds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("eyedata",), "NormalBetaPrime"),
        (("eyedata", "--data", "absent.rda"), "absent.rda"),
        (("invariance", "--data", "x.rda"), "does not go with invariance"),
        (("figure1",), "'eyedata', 'invariance' or 'dimension'"),
        (("dimension", "--dims", "5"), "dims"),
    ],
)
def test_refusals(refusal, arguments, message):
    assert message in refusal("reproduce", *arguments)


def test_a_tuned_cta_needs_more_iterations_at_a_larger_d_and_dgd2_does_not():
    small, large = checks.reproduce_experiment("dimension", dims=[50, 800], seeds=1).summary
    assert large["cta"] > 2 * small["cta"]
    assert large["dgd2"] <= 2 * small["dgd2"]
