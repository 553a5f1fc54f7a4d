"""A check on a problem that the bounds do not cover still runs, and no bound is stretched to it."""

from dataclasses import replace

import numpy as np
import pytest

import bounds
from checks import check, load_problem
from solvers.problem.losses import Logistic
from solvers.problem.regularizers import L1Penalty


class Generous:
    """It lists no needs and refuses nothing, and any run stays under it."""

    name, title = "generous", "A generous bound"

    def refuses(self, problem, method):
        return None

    def predict(self, problem, method, step):
        return bounds.Prediction(self.name, self.title, (), 0.5, 1e6)


def changed(cause):
    problem = load_problem(dim=6, samples=30, sparsity=2, rounds=1)
    if cause == "penalized":
        return replace(problem, penalty=L1Penalty(0.1))
    return replace(problem, y=(problem.y > 0) * 1.0, datafit=Logistic())


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc", "tracking"])
@pytest.mark.parametrize("cause", ["penalized", "Logistic"])
def test_the_run_converges_at_the_default_step_and_each_bound_names_the_cause(cause, method):
    problem = changed(cause)
    result = check(problem, bounds=[Generous()], method=method)
    largest = max(np.linalg.norm(X, 2) ** 2 / len(X) for X, _ in problem.shards) / (4 if cause == "Logistic" else 1)
    share = 1 if method in ("dgd2", "atc") else (1 + np.linalg.eigvalsh(problem.network.W)[0]) / 2
    assert result.run["status"] == "converged"
    assert result.run["step"] * largest == pytest.approx(share)
    for name in ("theorem2", "cone", "generous"):
        assert result.bounds[name]["verdict"] == "not-applicable"
        assert cause in result.bounds[name]["advice"][0]


def test_a_bound_that_lists_its_needs_is_judged_on_what_they_allow():
    wide = type("Wide", (Generous,), {"needs": ()})()
    row = check(changed("penalized"), bounds=[wide], iterations=3).bounds["generous"]
    assert (row["verdict"], row["floor_exceeds_diameter"]) == ("verified", None)
