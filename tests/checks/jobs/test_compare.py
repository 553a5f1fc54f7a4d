from dataclasses import replace

import cvxpy
import numpy as np
import pytest
from matplotlib.figure import Figure

import checks
import reports
from checks import load_problem
from checks.core import tuning
from checks.core.goal import Goal, arrival
from checks.jobs.plan.measured import settle
from solvers import InputError, L1Ball, Method, Problem, Trace, solve
from solvers.methods import METHODS
from solvers.problem.reference import centralized

MODELS = ["gaussian", "subgaussian", "matrix-regression", "matrix-completion"]


def test_eyedata_gives_the_reference_values(eyedata):
    problem = checks.load_problem(**eyedata)
    assert pytest.approx(130.0029136, rel=1e-9) == np.linalg.norm(problem.X, 2) ** 2 / 80
    result = checks.compare_methods(problem, step=1 / 130.0029136, iterations=1000)
    expected = dict.fromkeys(("dgd2", "pgd", "tracking"), (0.0016042635, 0.0077288821))
    for method, values in (expected | {"cta": (0.0051589105, 0.0094887921)}).items():
        run = result.methods[method]
        assert (run["train_loss"], run["test_mse"]) == pytest.approx(values, abs=5e-11), method
        assert run["distance_theta_star"] is None
    assert result.centralized["train_loss"] == pytest.approx(0.001594580443, abs=5e-13)
    assert result.problem["centralized"]["nonzeros"] == 21
    assert result.mean_predictor["test_mse"] == pytest.approx(np.mean(problem.test[1] ** 2))


def test_every_column_against_its_definition(instance):
    instance["W"] = np.array([[2, 1, 0], [1, 1, 1], [0, 1, 2]]) / 3
    X, y, truth = instance["X"].reshape(-1, 6), instance["y"].ravel(), instance["theta_star"]
    variable = cvxpy.Variable(6)
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(X @ variable - y)), [cvxpy.norm1(variable) <= 1.5]).solve(
        solver=cvxpy.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12
    )
    problem = Problem.from_arrays(**instance)
    result = checks.compare_methods(problem, step=0.2, iterations=8, rounds=3)
    assert result.goal == pytest.approx(1.1 * np.sum((variable.value - truth) ** 2), rel=1e-4)
    for method, mixes in {"dgd2": 2, "cta": 1, "atc": 1, "tracking": 2, "pgd": 0}.items():
        theta, run = solve(problem.with_rounds(3), method, step=0.2, iterations=8).theta, result.methods[method]
        assert run["communication_rounds"] == mixes * 3 * 8
        assert run["train_loss"] == pytest.approx(np.mean([np.sum((y - X @ row) ** 2) / 720 for row in theta]))
        assert run["distance_theta_star"] == pytest.approx(np.sum((theta - truth) ** 2) / 3)
        assert run["distance_theta_hat"] == pytest.approx(np.sum((theta - variable.value) ** 2) / 3, rel=1e-4)
        # Each side rounds once per term, in its own order. Equal rows leave the square of their mean's rounding.
        rounding = theta.size * np.finfo(float).eps
        assert run["consensus_error"] == pytest.approx(theta.var(axis=0).sum(), rel=rounding, abs=rounding**2)
    assert len(result.tables()["methods"]) == len(METHODS) + 2


@pytest.mark.parametrize("model", MODELS)
def test_on_a_good_network_dgd2_ends_at_the_centralized_solution(record, model):
    result = record("compare", "--model", model, "--dim", 4, "--sparsity", 2, "--samples", 80, "--methods", "dgd2,pgd")
    for run in result["methods"].values():
        assert run["status"] == "converged"
        assert run["distance_theta_hat"] < 1e-4 * run["distance_theta_star"]
        assert run["error"][run["iterations_to_goal"] - 1] > result["goal"] >= run["error"][run["iterations_to_goal"]]


@pytest.mark.parametrize("method", ["dgd2", "cta"])
def test_no_step_on_the_grid_beats_the_tuned_one(method):
    problem = checks.load_problem(dim=10, samples=40, sparsity=2, rounds=6)
    result = checks.compare_methods(problem, [method], tune=True, iterations=400)
    best = result.methods[method]
    errors = [solve(problem, method, step=best["step"] * 2 ** (k / 2), iterations=400).error for k in range(-6, 7)]
    arrivals = [np.flatnonzero(error > result.goal)[-1] + 1 for error in errors]
    assert best["iterations_to_goal"] == min(arrivals) < 400


def test_where_no_step_reaches_the_goal_tuning_takes_none_that_oscillates(eyedata):
    run = checks.compare_methods(checks.load_problem(**eyedata), ["cta"], tune=True, iterations=5000).methods["cta"]
    assert (run["iterations_to_goal"], run["status"]) == (None, "out-of-iterations")
    assert run["step"] == pytest.approx(2**-9)


def test_a_run_that_dips_under_the_goal_and_leaves_has_not_arrived():
    def trace(error, status="converged"):
        return Trace("dgd2", 1.0, np.array(error), np.ones(len(error) - 1), np.zeros((1, 1)), status)

    assert arrival(trace([3, 0.5, 2, 1, 0.9]), 1) == 3
    assert arrival(trace([3, 0.5, 2]), 1) is None
    assert arrival(trace([0.5, 0.5]), 1) == 0
    assert arrival(trace([3, 0.5, 0.9], "oscillating"), 1) is None


@pytest.mark.parametrize("share", [0.999, 1.001])
def test_a_goal_just_beside_the_floor_is_decided_as_a_long_run_would(instance, share):
    problem = Problem.from_arrays(**instance)
    floor = solve(problem, step=0.5).error[-1]
    assert (arrival(settle(problem, 0.05, share * floor, 1000), share * floor) is not None) == (share > 1)


def test_the_wide_centralized_solution_is_optimal_over_all_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 3000))
    y = X[:, :20].sum(axis=1) / 4 + rng.standard_normal(40)
    theta = centralized(X, y, L1Ball(2.0)).theta
    gradient = X.T @ (X @ theta - y) / 40
    assert np.abs(theta).sum() <= 2 + 1e-12
    assert gradient @ theta + 2 * np.abs(gradient).max() < 1e-12


PLUGIN = """
from solvers import Method

def update(ops, theta, step):
    while True:
        theta = ops.project(ops.mix(theta - step * ops.gradient(theta)))
        yield theta

METHODS = {"mine": Method("_$x^$", update, 1), "other": Method("ATC", update, 1)}
"""


def test_a_plugins_methods_join_the_default_each_with_its_own_row_and_colour(record, tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    options = ("compare", "--plugin", tmp_path / "own.py", "--dim", 5, "--iterations", 9, "--step", 0.3, "--rounds", 2)
    result = record(*options)
    assert list(result["methods"]) == [*METHODS, "mine", "other"]
    assert result["methods"]["mine"]["error"] == pytest.approx(result["methods"]["atc"]["error"])
    assert list(record(*options, "--methods", "other, pgd")["methods"]) == ["other", "pgd"]
    document, figure = reports.document(result), Figure()
    assert document.tables[0].frame["method"].is_unique
    document.plots[0].draw(figure)
    figure.draw_without_rendering()  # The label is no valid mathematics, so it must be drawn as text.
    assert len({line.get_color() for line in figure.axes[0].lines}) == len(figure.legends[0].texts) == len(METHODS) + 3


def test_a_method_object_is_tuned_like_a_built_in_one_and_needs_a_name_of_its_own(instance):
    problem, mine = Problem.from_arrays(**instance), Method("Mine", lambda *given: METHODS["atc"].update(*given), 1)
    runs = checks.compare_methods(problem, ["atc", mine, "atc"], tune=True, iterations=30).methods
    assert list(runs) == ["atc", "Mine"]
    assert (runs["Mine"]["step"], runs["Mine"]["rounds_to_goal"]) == (
        runs["atc"]["step"],
        runs["atc"]["rounds_to_goal"],
    )
    with pytest.raises(InputError, match="two methods are named 'atc'"):
        checks.compare_methods(problem, ["atc", replace(mine, name="atc")])


def test_the_report_has_both_figures(run, tmp_path):
    result = run("compare", "--dim", 5, "--iterations", 20, "--step", 0.3, "--rounds", 2, "--out", tmp_path)
    assert result.exit_code == 0
    assert {"error-iterations", "error-rounds", "methods"} <= {file.stem for file in tmp_path.rglob("*")}


def test_the_bands_are_the_quantiles_of_separate_runs(record):
    sizes, run = (
        ("--dim", 5, "--samples", 30),
        ("--step", 0.4, "--rounds", 3, "--iterations", 25, "--methods", "dgd2,pgd"),
    )
    result = record("compare", *sizes, *run, "--seed", 4, "--seeds", 5)
    alone = [record("compare", *sizes, *run, "--seed", seed)["methods"]["dgd2"] for seed in range(4, 9)]
    band, errors = result["methods"]["dgd2"]["band"], np.sort([each["error"] for each in alone], axis=0)
    assert band["median"] == pytest.approx(errors[2])
    assert band["low"] == pytest.approx(0.6 * errors[0] + 0.4 * errors[1])
    assert band["high"] == pytest.approx(0.4 * errors[3] + 0.6 * errors[4])
    assert band["rounds"] == [6 * time for time in range(26)]
    assert band["rounds_to_goal"] == [each["rounds_to_goal"] for each in alone]
    document = reports.document(result)
    (table,) = (table.frame for table in document.tables if table.name == "seeds")
    assert table["median rounds"][0] == sorted(each or np.inf for each in band["rounds_to_goal"])[2]
    for plot, drawn in zip(document.plots, (2, 1), strict=True):  # A centralized method has no rounds.
        plot.draw(figure := Figure())
        assert len(figure.axes[0].collections) == drawn


def test_the_seeds_of_a_given_problem_are_its_losses():
    lossy = checks.load_problem(dim=5, link_loss=0.3, rounds=2)
    band = checks.compare_methods(lossy, ["atc"], step=0.4, iterations=9, seeds=3).methods["atc"]["band"]
    drawn = [replace(lossy, network=lossy.network.with_seed(seed)) for seed in range(3)]
    errors = [solve(each, "atc", step=0.4, iterations=9).error for each in drawn]
    assert band["median"] == pytest.approx(np.median(errors, axis=0))
    with pytest.raises(InputError, match="pass a function"):
        checks.compare_methods(checks.load_problem(dim=5), seeds=3)
    with pytest.raises(InputError, match="something that is drawn"):
        checks.compare_methods(lambda _: checks.load_problem(dim=5), seeds=3)
    assert checks.compare_methods(lambda seed: checks.load_problem(dim=4, seed=seed), ["atc"], seeds=2).seeds == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--methods", "dgd2,admm"), "unknown method 'admm'"),
        (("--methods", "tracking", "--momentum", 0.5), "one stack"),
        (("--seeds", 0), "seeds"),
        (("--tune", "--step", 1), "does not go with --step"),
        (("--tune", "--iterations", 0), "iterations"),
    ],
)
def test_refusals(refusal, arguments, message):
    assert message in refusal("compare", *arguments)


def test_tuning_takes_the_soonest_arrival_even_if_its_quick_search_gave_up(monkeypatch):
    problem = load_problem(dim=30, samples=10, sparsity=2, rounds=4)
    monkeypatch.setattr(
        tuning.Tuner, "tune", lambda self, place, *_: tuning.Tuned(-64, self.lattice.step(-64), None, 1)
    )
    trials = tuning.tune(problem, METHODS["cta"], Goal(0.3), 400)
    arrivals = [trial.arrival for trial in trials if trial.arrival is not None]
    assert trials[0].arrival == min(arrivals)
    assert trials[0].error > min(trial.error for trial in trials)
