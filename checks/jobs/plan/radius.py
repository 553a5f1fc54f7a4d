"""The constraint's radius, by cross-validation on the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from checks.core.progress import Progress, silent
from checks.core.validation import cross_validate, deal_folds
from solvers import InputError, Problem
from solvers.problem import Array, Ball, Indices
from solvers.problem.arrays import count
from solvers.problem.completion import column_means, complete
from solvers.problem.models import stream
from solvers.problem.reference import active_radius, centralized

_GRID = 2 ** (np.arange(-16, 81) / 4)
_PATIENCE = 4
_BINDS = 1 - 1e-6

_Fold = tuple[Array, Array, Array, Array]


@dataclass(frozen=True, eq=False)
class RadiusChoice:
    """The radius of least held-out error, and every radius tried with its `error` and `standard_error`."""

    radius: float
    trials: pd.DataFrame


def choose_radius(problem: Problem, folds: int = 5, seed: int = 0, progress: Progress = silent) -> RadiusChoice:
    """Cross-validate the centralized estimator on the problem's training rows. Its test rows are never read.

    Radii rise by factors of 2^¼ until four in a row gain nothing, or the constraint stops binding:
    the theorems need it to bind.

    Parameters
    ----------
    problem
        One on real data. Where θ* is known, the radius is its norm.
    folds, seed
        The number of folds, and the seed with which the rows are dealt into them.
    progress
        Is told each stage and the work done.

    Examples
    --------
    >>> import checks, numpy as np, pandas as pd
    >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "y"])
    >>> rows["y"] += 2 * rows["a"]
    >>> choice = checks.choose_radius(checks.load_problem(data=rows, response="y", agents=2))
    >>> choice.radius == float(choice.trials.radius[choice.trials.error.idxmin()])
    True
    """
    if problem.reference is None:
        raise InputError("cross-validation is for real data; where θ* is known, the radius is its norm")
    if count("folds", folds, least=2) > problem.rows:
        raise InputError(f"folds is {folds}, but there are only {problem.rows} training rows")
    dealt = deal_folds(np.zeros(problem.rows), folds, stream(seed, "folds"))
    held_out, radii = [np.flatnonzero(dealt == fold) for fold in range(folds)], _middle(problem) * _GRID

    def change(ball: Ball, rows: Indices) -> float:
        """The held-out error, less that of θ = 0."""
        X, y, X_held, y_held = _fold(problem, rows)
        fit, loss = X_held @ _fit(problem, X, y, ball), problem.datafit
        if problem.quadratic:
            return float(fit @ (fit - 2 * y_held))
        return 2 * float(np.sum(loss.value(fit, y_held) - loss.value(0 * fit, y_held)))

    def changes() -> Iterator[Array]:
        for done, radius in enumerate(radii.tolist()):
            progress("Cross-validating the radius", done, None)
            ball = replace(problem.ball, radius=radius)
            if ball.norm(_fit(problem, problem.X, problem.y, ball)) < _BINDS * radius:
                return
            yield np.array([change(ball, rows) for rows in held_out])

    at_zero = [2 * problem.datafit.value(np.zeros(len(rows)), _fold(problem, rows)[3]).sum() for rows in held_out]
    curve = cross_validate(changes(), np.bincount(dealt).astype(float), _PATIENCE, np.array(at_zero))
    trials = {"radius": radii[: len(curve.error)], "error": curve.error, "standard_error": curve.standard_error}
    return RadiusChoice(float(radii[curve.best]), pd.DataFrame(trials))


def _middle(problem: Problem) -> float:
    """The search starts at a sixteenth of this. On a matrix to complete, that is half the default radius."""
    if problem.layout:
        return 8 * complete(problem.X, problem.y, problem.ball.sides(problem.dim))[1]
    return active_radius(problem.X, problem.y, problem.ball, problem.datafit)


def _fit(problem: Problem, X: Array, y: Array, ball: Ball) -> Array:
    if problem.layout:
        return complete(X, y, ball.sides(problem.dim), ball.radius)[0].theta
    return centralized(X, y, ball, problem.datafit).theta


def _fold(problem: Problem, held: Indices) -> _Fold:
    """Standardized data is standardized again without the held-out rows, so that they inform nothing."""
    X, y = problem.X, problem.y
    kept = np.setdiff1d(np.arange(problem.rows), held)
    if problem.origin.get("standardized") and (layout := problem.layout):
        columns = csr_array(X).indices % len(layout.columns)
        y = y + layout.centres[columns]
        y = y - column_means(columns[kept], y[kept], len(layout.columns))[columns]
    elif problem.origin.get("standardized"):
        spread = np.where(np.ptp(X[kept], axis=0) == 0, np.inf, X[kept].std(axis=0))
        X, y = (X - X[kept].mean(axis=0)) / spread, y - problem.quadratic * y[kept].mean()
    return X[kept], y[kept], X[held], y[held]
