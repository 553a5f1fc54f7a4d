"""The problem of completing a user's matrix: split, centred and dealt to the agents."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from checks.inputs.files import alike, in_order, some
from checks.inputs.footprint import problem_bytes
from checks.inputs.networks import Wiring
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.rows import read_rows
from checks.inputs.sites import deal
from solvers import InputError, Problem
from solvers.memory import require_memory
from solvers.problem import EPSILON
from solvers.problem.arrays import scaled_array
from solvers.problem.completion import Layout, column_means

_SOLVER_BYTES = 64
"""For each entry of the matrix, beside what the agents hold: the centralized solver's copies, and the constants'."""


def completion_problem(settings: ProblemSettings) -> tuple[Problem, Wiring]:
    """The problem, and the network that it was dealt over. A row of X is 1 at its entry, so θ has the file's units."""
    study = read_rows(settings)
    names = study.origin["entries"]
    # Sorted, so that the order of the lines does not change the matrix.
    labels = [in_order(set().union(*(site.frame.iloc[:, side] for site in study.sites))) for side in (0, 1)]
    shape, count = (len(labels[0]), len(labels[1])), sum(len(site.frame) for site in study.sites)
    _require_room(count, shape, names, len(study.sites))  # Users can be more than a network is quickly built for.
    wiring, sites = deal(study.sites, settings)
    _require_room(count, shape, names, len(sites))

    pairs = np.vstack([site.frame.to_numpy(object) for site in sites])
    rows, columns = (pd.Index(labels[side]).get_indexer(pairs[:, side]) for side in (0, 1))
    values = scaled_array(study.origin["response"], np.concatenate([site.y for site in sites]))
    trains, sizes = np.concatenate([site.trains for site in sites]), [int(site.trains.sum()) for site in sites]
    means = column_means(columns[trains], values[trains], shape[1])
    centres = means if settings.standardize else np.zeros_like(means)
    y = values - centres[columns]
    if np.abs(y[trains]).max() <= trains.sum() * EPSILON * np.abs(centres).max():
        cause = "equals its column's mean; add --no-standardize" if values[trains].any() else "is 0"
        raise InputError(f"there is nothing to complete: every training entry {cause}")

    design = csr_array((np.ones(count), rows * shape[1] + columns, np.arange(count + 1)), (count, shape[0] * shape[1]))
    given = settings.model_dump(include={"radius", "penalty", "form"})
    problem = Problem.from_rows(
        design[trains], y[trains], wiring.network, None, "nuclear", sizes=sizes, shape=shape, **given
    )
    origin = {
        **study.origin,
        "shape": list(shape),
        "standardized": settings.standardize,
        "test_rows": count - sum(sizes),
    }
    notes = [*problem.notes, *study.notes, *_coverage(problem.X)]
    for name, own, places in zip(names, labels, (rows, columns), strict=True):
        notes += alike(name, own)
        if unseen := some((own[place] for place in np.setdiff1d(places, places[trains])), 8):
            notes.append(f"Labels of {name} with no training entry, so that nothing is learnt of them: {unseen}.")
    if not (settings.radius or settings.penalty):
        notes.append(
            f"No radius or penalty was given, and {problem.ball.radius:.4g} is not tuned: see plan --cross-validate."
        )
    return replace(
        problem,
        test=None if trains.all() else (design[~trains], y[~trains]),
        origin=origin,
        notes=tuple(notes),
        layout=Layout(tuple(labels[0]), tuple(labels[1]), tuple(names), centres, means),
    ), wiring


def _require_room(entries: int, shape: tuple[int, int], names: list[str], agents: int) -> None:
    rows, columns = shape
    require_memory(
        problem_bytes(entries, rows * columns, agents, "sparse") + _SOLVER_BYTES * rows * columns,
        f"completing a matrix of {rows} × {columns} (labels of {names[0]!r} and {names[1]!r}) on {agents} agents",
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
