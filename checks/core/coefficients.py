"""The coefficients that a run ends with, in the units of the user's data."""

from collections import Counter

import numpy as np

from checks.inputs.units import UNITS, Units
from reports.records.coefficients import CoefficientsRecord, HeldOut
from solvers import Problem
from solvers.problem import Array


def describe_coefficients(
    problem: Problem, theta: Array, finished: bool = True, iterations_needed: int | None = None
) -> CoefficientsRecord | None:
    """A result's `coefficients` for the last iterate (m, d). None unless the problem is still the one that was read.

    An iterate of a run that is not `finished` is no fit, so the agents' coefficients and errors are then left out.
    """
    units: Units | None = problem.origin.get(UNITS)
    if units is None or problem.reference is None:
        return None
    agents = _agent_names(problem)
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


def _agent_names(problem: Problem) -> list[str]:
    """As the data names them, or else the graph, whose labels may repeat. Otherwise they count from 0."""
    names = problem.origin.get("holders") or problem.origin.get("nodes") or list(map(str, range(problem.agents)))
    repeats = Counter(names)
    return [name if repeats[name] == 1 else f"{name} (agent {agent})" for agent, name in enumerate(names)]
