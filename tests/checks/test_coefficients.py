"""The penalty and the coefficients, against scikit-learn's Lasso and against cvxpy."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

import solvers
from checks import check, load_problem
from checks.core.fitted import describe_coefficients
from reports.records.coefficients import CoefficientsRecord, coefficient_plots, coefficient_summary, coefficient_tables
from solvers import InputError


def lasso(features, response, penalty):
    """The intercept and the coefficients, fitted on standardized columns and scaled back, and the radius."""
    centres, scales = features.mean(), features.std(ddof=0)
    fit = Lasso(penalty, tol=1e-14, max_iter=10**6).fit((features - centres) / scales, response)
    return fit.intercept_ - fit.coef_ @ (centres / scales), fit.coef_ / scales, np.abs(fit.coef_).sum()


def agrees(result, features, response, penalty):
    intercept, coefficients, radius = lasso(features.astype(float), response, penalty)
    fit = result["coefficients"]
    assert dict(zip(fit["names"], fit["centralized"], strict=True)) == pytest.approx(dict(coefficients), abs=1e-6)
    assert fit["intercept"] == pytest.approx(intercept, abs=1e-6)
    assert result["problem"]["radius"] == pytest.approx(radius, rel=1e-8)


def trial(rows=90):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"age": rng.normal(50, 12, rows), "dose": rng.random(rows) / 100, "noise": rng.random(rows)})
    frame["arm"], frame["site"] = rng.choice([*"cab"], rows), rng.choice(["Bern", "Lund", "Oslo"], rows)
    return frame.assign(y=7 + 0.1 * frame.age - 300 * frame.dose + 2 * (frame.arm == "c") + rng.normal(size=rows))


def coded(frame, column):
    return pd.get_dummies(frame, columns=[column], prefix_sep="=", drop_first=True)


TRIAL = {"response": "y", "categorical": "arm", "agent_column": "site", "graph": "path"}


def test_the_penalty_and_the_radius_of_wine(data, record):
    options = ["--data", data / "winequality-red.csv", "--response", "quality", "--iterations", 1]
    assert record("theorem2", *options, "--radius", 0.7)["problem"]["penalty"] == pytest.approx(0.0312296972, abs=1e-10)
    result = record("theorem3", *options, "--penalty", 0.0769189529)
    assert (result["problem"]["radius"], result["problem"]["penalty"]) == (pytest.approx(0.5, abs=1e-9), 0.0769189529)
    wine = pd.read_csv(data / "winequality-red.csv", sep=None, engine="python")
    agrees(result, wine.drop(columns="quality"), wine.quality, 0.0769189529)
    wine["strength"] = pd.cut(wine.pop("alcohol"), [0, 10, 11.5, 20], labels=["low", "medium", "high"]).astype(str)
    problem = load_problem(data=wine, response="quality", categorical="strength", penalty=0.01)
    agrees(check(problem, iterations=1), coded(wine.drop(columns="quality"), "strength"), wine.quality, 0.01)


@pytest.mark.parametrize("given", [{"penalty": 0.001}, {"penalty": 0.7}, {"radius": 2}, {}])
def test_the_pooled_fit_is_the_lasso_at_the_reported_penalty(given):
    frame = trial()
    result = check(load_problem(data=frame, **TRIAL, **given), iterations=1)
    agrees(result, coded(frame.drop(columns=["y", "site"]), "arm"), frame.y, result.problem["penalty"])
    assert result.problem | given == result.problem
    assert result.problem["radius_from"] == next(iter(given), "default")
    assert any("No radius" in note for note in result.problem["notes"]) == (not given)


def test_a_penalty_on_more_features_than_rows():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 61))).add_prefix("g")
    result = check(load_problem(data=frame, response="g0", penalty=0.05, agents=2), iterations=1)
    agrees(result, frame.drop(columns="g0"), frame.g0, 0.05)


def test_a_penalty_on_the_nuclear_norm():
    import cvxpy as cp

    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((30, 10)))
    problem = load_problem(data=frame, response=0, penalty=0.15, regularizer="nuclear", agents=2)
    theta = cp.Variable((3, 3))
    loss = cp.sum_squares(problem.X @ cp.vec(theta, order="C") - problem.y) / 60
    cp.Problem(cp.Minimize(loss + 0.15 * cp.normNuc(theta))).solve(cp.SCS, eps=1e-10)
    assert problem.theta_star == pytest.approx(theta.value.ravel(), abs=1e-6)


def test_a_penalty_sets_the_radius_of_a_synthetic_problem():
    problem = load_problem(dim=8, samples=20, penalty=0.1)
    fit = Lasso(0.1, fit_intercept=False, tol=1e-14).fit(problem.X, problem.y)
    assert problem.ball.radius == pytest.approx(np.abs(fit.coef_).sum(), rel=1e-9)


def test_a_radius_that_does_not_bind_has_no_penalty():
    assert check(load_problem(data=trial(), radius=100, **TRIAL), iterations=1).problem["penalty"] == 0


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"penalty": 5}, "every coefficient 0"),
        ({"penalty": 1e-14}, "rounding"),
        ({"penalty": 1, "radius": 1}, "not go"),
    ],
)
def test_a_useless_penalty_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(data=trial(), **TRIAL, **given)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("own_rows", [True, False])
def test_each_agents_coefficients_predict_the_files_own_rows(standardize, own_rows):
    frame = trial()
    dealt = {} if own_rows else {"agent_column": None, "ignore": "site", "agents": 3}
    problem = load_problem(data=frame, train_rows=60, penalty=0.05, standardize=standardize, **TRIAL | dealt)
    last = solvers.solve(problem, "dgd2", step=1e-4, iterations=4).theta
    fit = describe_coefficients(problem, last).model_dump()
    test = frame[60:]
    features = coded(test, "arm")[fit["names"]].astype(float)
    pooled = features @ fit["centralized"] + fit["intercept"]
    level = frame.y[:60].mean() * standardize
    for (name, coefficients), theta in zip(fit["agents"].items(), last, strict=True):
        predicted = features @ coefficients + fit["agent_intercepts"][name]
        assert predicted.to_numpy() == pytest.approx(problem.test[0] @ theta + level)
        own = test.site == name if own_rows else test.y.notna()
        errors = [((each - test.y)[own] ** 2).mean() for each in (predicted, pooled)]
        assert list(fit["held_out"][name].values()) == pytest.approx([own.sum(), *errors])


def test_a_problem_with_a_known_truth_has_no_coefficients(instance):
    assert check(solvers.Problem.from_arrays(**instance), iterations=1).record.get("coefficients") is None


FIT = CoefficientsRecord(
    names=["age", "unused", "$x$ <b>"],
    intercept=1,
    centralized=[0.5, 0, 2],
    agents={"Bern": [0.25, 0, 2], "centralized": [0.5, 0, 3]},
    agent_intercepts={"Bern": 2, "centralized": 3},
    scales=[10, 1, 1],
)


def test_the_table_leaves_out_what_is_zero_everywhere():
    (table,) = coefficient_tables(FIT)
    assert table.frame.to_dict("list") == {
        "feature": ["(intercept)", "age", "$x$ <b>"],
        "centralized": [1, 0.5, 2],
        "at Bern": [2, 0.25, 2],
        "at centralized": [3, 0.5, 3],
    }
    assert "Left out: 1 feature" in table.caption


def test_disagreement_is_measured_per_standard_deviation():
    from matplotlib.figure import Figure

    assert re.search(r"“Bern”.*“age”.* -0\.25 .* 0\.5", coefficient_summary(FIT)[0])
    (plot,) = coefficient_plots(FIT)
    plot.draw(figure := Figure())
    assert [line.get_xdata().tolist() for line in figure.axes[1].lines[:2]] == [[-2.5, 0, 0], [0, 1, 0]]


def test_the_agents_have_coefficients_only_once_the_run_is_near_its_limit():
    problem = load_problem(data=trial(), penalty=0.05, train_rows=60, **TRIAL)
    early = check(problem, step=0.1, iterations=5)
    fit, needed = early.coefficients, early.coefficients["iterations_needed"]
    assert (fit["agents"], fit["agent_intercepts"], fit["held_out"]["Bern"]["mse"]) == (None, None, None)
    assert list(early.tables()["coefficients"].columns) == ["feature", "centralized"]
    assert f"{needed:,}" in coefficient_summary(CoefficientsRecord(**fit))[0]
    enough, ended = (check(problem, step=0.1, iterations=count).coefficients for count in (needed, None))
    assert enough["agents"]["Bern"] == pytest.approx(ended["agents"]["Bern"], rel=1e-3)


def test_the_default_radius_gets_no_table_of_coefficients():
    assert "coefficients" not in check(load_problem(data=trial(), **TRIAL), iterations=1).tables()
