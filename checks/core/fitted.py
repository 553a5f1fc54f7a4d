"""What a run has fitted, in the units of the user's data: its coefficients, or the matrix that it filled in."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from checks.inputs.units import UNITS, Units
from reports.records.coefficients import CoefficientsRecord, HeldOut
from reports.records.completion import CompletionRecord, Factors
from solvers import Problem
from solvers.problem import Array
from solvers.problem.completion import column_means
from solvers.problem.singular import factors

_DROPPED = 1e-9
"""The stored factors give the matrix to this share of its Frobenius norm."""


def describe_coefficients(
    problem: Problem, theta: Array, finished: bool = True, iterations_needed: int | None = None
) -> CoefficientsRecord | None:
    """A result's `coefficients` for the last iterate (m, d). None unless the problem is still the one that was read.

    An iterate of a run that is not `finished` is no fit, so the agents' coefficients and errors are then left out.
    """
    units: Units | None = problem.origin.get(UNITS)
    if units is None or problem.reference is None:
        return None
    named = problem.origin.get("holders") or problem.origin.get("nodes")
    agents = told_apart(named or [str(agent) for agent in range(problem.agents)])
    intercepts, values = units.restored(np.vstack([problem.theta_star, theta]))
    owners = units.test_owners
    if problem.test is None or (owners is not None and len(owners) != len(problem.test[1])):
        owners = None
    held_out = {}
    if problem.test is not None:
        X, y = problem.test
        for agent, name in enumerate(agents):
            rows = slice(None) if owners is None else owners == agent
            squares = (np.vstack([theta[agent], problem.theta_star]) @ X[rows].T - y[rows]) ** 2
            own, pooled = squares.mean(axis=1) if squares.size else (None, None)
            held_out[name] = HeldOut(rows=squares.shape[1], mse=own if finished else None, centralized_mse=pooled)
    return CoefficientsRecord(
        names=units.names,
        intercept=intercepts[0],
        centralized=values[0].tolist(),
        agents=dict(zip(agents, values[1:].tolist(), strict=True)) if finished else None,
        agent_intercepts=dict(zip(agents, intercepts[1:].tolist(), strict=True)) if finished else None,
        scales=(units.scales * problem.X.std(axis=0)).tolist(),
        held_out=held_out,
        own_test_rows=owners is not None,
        iterations_needed=None if finished else iterations_needed,
    )


def told_apart(names: Sequence[str]) -> list[str]:
    """A name for each agent. A graph's labels may repeat."""
    repeats = Counter(names)
    return [name if repeats[name] == 1 else f"{name} (agent {agent})" for agent, name in enumerate(names)]


def describe_completion(problem: Problem, theta: Array) -> CompletionRecord | None:
    """For the last (m, d) iterate, on a problem that was read as entries."""
    if not (layout := problem.layout):
        return None

    def errors(point: Array) -> tuple[float, float | None]:
        return 2 * problem.loss(point[None]), problem.test_error(point[None])

    def stored(point: Array) -> Factors:
        left, right = factors(problem.ball.matrices(point), _DROPPED)
        train, test = errors(point)
        return Factors(left=left.T.tolist(), right=right.tolist(), train_mse=train, test_mse=test)

    by_column = np.tile(layout.means - layout.centres, len(layout.rows))
    rows, left = problem.X.indices // len(layout.columns), problem.y - problem.X @ by_column  # type: ignore[attr-defined]
    by_row = np.repeat(column_means(rows, left, len(layout.rows)), len(layout.columns))
    (train, test), baseline = errors(by_column), errors(by_column + by_row)
    return CompletionRecord(
        row_name=layout.names[0],
        column_name=layout.names[1],
        rows=layout.rows,
        columns=layout.columns,
        centres=layout.centres,
        agents=stored(theta.mean(axis=0)),
        centralized=stored(problem.theta_star),
        means_train_mse=train,
        means_test_mse=test,
        baseline_train_mse=baseline[0],
        baseline_test_mse=baseline[1],
    )
