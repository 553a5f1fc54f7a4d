"""The problem on a user's data: split, standardized and dealt to the agents."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from checks.inputs.data_files import Dataset, read_data
from checks.inputs.files import folded, some
from checks.inputs.footprint import require_problem
from checks.inputs.networks import Wiring
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.sites import deal
from checks.inputs.units import UNITS, Units, standardize, steady
from solvers import Problem
from solvers.problem import Array
from solvers.problem.snapshot import seal


def real_problem(settings: ProblemSettings) -> tuple[Problem, Wiring]:
    """The problem, and the network that it was dealt over."""
    data = read_data(settings)
    rows, dim = data.X.shape
    dealt = deal(data.sites, data.trains, settings)
    wiring, order, held_out, sizes = dealt.wiring, dealt.train, dealt.test, dealt.sizes
    require_problem(rows, dim, wiring.network.agents, "data")
    origin = {**data.origin, "standardized": settings.standardize, "test_rows": len(held_out)}
    notes, units = data.notes + _counters(data), Units.unchanged(data.features, dealt.test_owners)
    X, y, X_test, y_test = data.X[order], data.y[order], data.X[held_out], data.y[held_out]
    constant = steady(X)
    notes += _value_notes(data, X, constant, settings.standardize)
    del data  # The decompositions below need the room.
    if settings.standardize:
        units = standardize(units, (X, y), (X_test, y_test), constant)
    given = settings.model_dump(include={"radius", "penalty", "form"})
    problem = Problem.from_rows(seal(X), y, wiring.network, None, settings.regularizer, sizes=sizes, **given)
    if not (settings.radius or settings.penalty):
        notes.append(
            f"No radius or penalty was given. The radius {problem.ball.radius:.6g} is the least-squares fit's sum of "
            "squares over the largest product of a feature with the response (the dual norm of Xᵀy), at which the "
            "constraint is sure to bind. It is not tuned: plan --cross-validate chooses one."
        )
    test = (seal(X_test), y_test) if len(held_out) else None
    return replace(problem, test=test, origin=origin | {UNITS: units}, notes=(*problem.notes, *notes)), wiring


def _value_notes(data: Dataset, X: Array, constant: NDArray[np.bool_], standardized: bool) -> list[str]:
    """On the training rows X, and on the response."""
    notes = []
    magnitudes = np.maximum(X.max(axis=0), -X.min(axis=0))[~constant]
    if not standardized and len(magnitudes) and magnitudes.max() / 1e4 > magnitudes.min():
        notes.append("The features' sizes differ more than 10,000-fold, which slows every method. Try --standardize.")
    if constant.any():
        fate = "so set to 0" if standardized else "and left as they are"
        notes.append(f"Features constant on the training rows, {fate}: {some(np.array(data.features)[constant])}.")
    if len(values := np.unique(data.y)) == 2 < len(data.y):
        notes.append(
            f"The response {data.response} takes only two values, {values[0]:g} and {values[1]:g}. "
            "The loss is still least squares: this is no logistic regression."
        )
    return notes


def _counters(data: Dataset) -> list[str]:
    """A named index is a feature like any other, which is seldom meant."""
    X = data.X
    spans = np.flatnonzero(X[-1] == X[0] + len(X) - 1)
    counting = {column for column in spans if len(X) > 4 and (np.diff(X[:, column]) == 1).all()}
    names = [name for column, name in enumerate(data.features) if column in counting or folded(name) in ("id", "index")]
    return [f"The feature {name} looks like an index of the rows. If it is one, add --ignore." for name in names]
