"""The problem of completing a user's matrix: split, centred and dealt to the agents."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from checks.inputs.entries import Entries, Side, read_entries
from checks.inputs.files import some
from checks.inputs.footprint import problem_bytes
from checks.inputs.networks import Wiring
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.sites import deal
from checks.inputs.variables import Rows
from solvers import InputError, Problem
from solvers.memory import require_memory
from solvers.problem import EPSILON
from solvers.problem.completion import Layout, column_means

_SOLVER_BYTES = 64
"""For each entry of the matrix, beside what the agents hold: the centralized solver's copies, and the constants'."""


def completion_problem(settings: ProblemSettings) -> tuple[Problem, Wiring]:
    """The problem, and the network that it was dealt over. A row of X is 1 at its entry, so θ has the file's units."""
    entries = read_entries(settings)
    rows, columns = entries.rows, entries.columns
    shape = (len(rows.labels), len(columns.labels))
    # A column of users can name more agents than a network is quickly built for.
    _require_room(entries, len(set(entries.sites or [])) or 1)
    dealt = deal(entries.sites, entries.trains, settings)
    wiring, order, held_out, sizes = dealt.wiring, dealt.train, dealt.test, dealt.sizes
    _require_room(entries, wiring.network.agents)

    means = column_means(columns.places[entries.trains], entries.values[entries.trains], shape[1])
    centres = means if settings.standardize else np.zeros_like(means)
    y = entries.values - centres[columns.places]
    if np.abs(y[order]).max() <= len(order) * EPSILON * np.abs(centres).max():
        cause = "equals its column's mean; add --no-standardize" if entries.values[order].any() else "is 0"
        raise InputError(f"there is nothing to complete: every training entry {cause}")

    def design(chosen: Rows) -> Any:
        places = rows.places[chosen] * shape[1] + columns.places[chosen]
        return csr_array((np.ones(len(chosen)), places, np.arange(len(chosen) + 1)), (len(chosen), shape[0] * shape[1]))

    X = design(order)
    given = settings.model_dump(include={"radius", "penalty", "form"})
    problem = Problem.from_rows(X, y[order], wiring.network, None, "nuclear", sizes=sizes, shape=shape, **given)
    origin = {**entries.origin, "shape": list(shape), "standardized": settings.standardize, "test_rows": len(held_out)}
    notes = [*problem.notes, *entries.notes, *_coverage(X), *_unseen(rows, order), *_unseen(columns, order)]
    if not (settings.radius or settings.penalty):
        notes.append(
            f"No radius or penalty was given. The radius {problem.ball.radius:.6g} keeps the singular values that "
            "stand above the noise, as estimated from the residuals (the square-root lasso). "
            "It is not tuned: plan --cross-validate chooses one."
        )
    return replace(
        problem,
        test=(design(held_out), y[held_out]) if len(held_out) else None,
        origin=origin,
        notes=tuple(notes),
        layout=Layout(rows.labels, columns.labels, (rows.name, columns.name), centres, means),
    ), wiring


def _require_room(entries: Entries, agents: int) -> None:
    rows, columns = len(entries.rows.labels), len(entries.columns.labels)
    names = f"labels of {entries.rows.name!r} and {entries.columns.name!r}"
    require_memory(
        problem_bytes(len(entries.values), rows * columns, agents, "sparse") + _SOLVER_BYTES * rows * columns,
        f"completing a matrix of {rows} × {columns} ({names}) on {agents} agents",
        "each agent holds the whole matrix, so use fewer agents, rows or columns",
    )


def _coverage(X: Any) -> list[str]:
    (rows, dim), seen, notes = X.shape, len(np.unique(X.indices)), []
    if seen < rows:
        notes.append(f"Training entries at the place of an earlier one, each a further observation: {rows - seen}.")
    if seen < dim:
        notes.append(
            f"The training entries fill {seen} of the matrix's {dim} places. Theorems 2 and 3 need every place "
            "observed, so no step, rounds or radius makes them apply here."
        )
    return notes


def _unseen(side: Side, training: Rows) -> list[str]:
    unseen = np.setdiff1d(side.places, side.places[training])
    labels = some((side.labels[place] for place in unseen), 8)
    note = f"Labels of {side.name} with no training entry, so that nothing is learnt of them: {labels}."
    return [note] if len(unseen) else []
