"""An offset in y that no feature can fit adds a constant to the loss. That must move no answer."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from checks import choose_radius, load_problem
from checks.core.baseline import baseline
from solvers import Problem
from solvers.problem import completion

X = np.array(list(product([-1.0, 1.0], repeat=3)))
SIGNAL = X @ [1, 0.5, 0]
offsets = pytest.mark.parametrize("offset", [0, 1e7, 1e12])


@offsets
@pytest.mark.parametrize("given", [{"radius": 1}, {"penalty": 0.25}, {"penalty": 0.25, "form": "penalized"}])
def test_the_centralized_solution(offset, given):
    frame = pd.DataFrame(X).assign(y=offset + SIGNAL)
    problem = load_problem(data=frame, response="y", standardize=False, agents=2, **given)
    assert problem.theta_star == pytest.approx([0.75, 0.25, 0], abs=1e-12)


@offsets
def test_the_nuclear_norm(offset):
    design = np.array(list(product([-1.0, 1.0], repeat=4)))
    problem = Problem.from_rows(design, offset + design @ [1, 0, 0, 0.5], [[1]], None, "nuclear", penalty=0.25)
    assert problem.theta_star == pytest.approx([0.75, 0, 0, 0.25], abs=1e-12)


@offsets
@pytest.mark.parametrize("spare", [0, 2000])
def test_the_baseline_of_a_known_truth(offset, spare):
    design, truth = np.pad(X, ((0, 0), (0, spare))), np.pad([1, 0.5, 0], (0, spare))
    found = baseline(Problem.from_rows(design, offset + SIGNAL, [[1]], truth, radius=1))
    assert found.error == pytest.approx(2 * 0.25**2)


def test_completion_that_is_cut_short_is_not_called_solved(monkeypatch):
    monkeypatch.setattr(completion, "_FEWEST_ITERATIONS", 2)
    monkeypatch.setattr(completion, "_WORK", 0)
    rng = np.random.default_rng(0)
    places = np.repeat(rng.permutation(64)[:30], 2)
    design = csr_array((np.ones(60), places, np.arange(61)), (60, 64))
    y = rng.normal(size=64)[places] + np.tile([1e7, -1e7], 30)
    assert not completion.complete(design, y, (8, 8), radius=5)[0].solved


def test_cross_validation_compares_radii_without_the_constant():
    rng = np.random.default_rng(0)
    design = np.vstack([rng.normal(size=(30, 6)), np.zeros((10, 6))])
    y = design[:, 0] + rng.normal(size=40)
    moved = y + 1e10 * (np.arange(40) >= 30)
    plain, offset = (choose_radius(Problem.from_rows(design, each, [[1]])).radius for each in (y, moved))
    assert offset == pytest.approx(plain, rel=1e-4)
