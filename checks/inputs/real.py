"""The problem on a user's data: split, standardized and dealt to the agents."""

from dataclasses import replace

import numpy as np

from checks.inputs.coding import Coding, Schema
from checks.inputs.files import some
from checks.inputs.footprint import require_problem
from checks.inputs.networks import Wiring
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.rows import read_rows
from checks.inputs.sites import deal
from checks.inputs.units import UNITS, Moments, Units
from solvers import Problem
from solvers.problem import Array
from solvers.problem.snapshot import seal


def real_problem(settings: ProblemSettings) -> tuple[Problem, Wiring]:
    """The problem, and the network that it was dealt over."""
    study = read_rows(settings)
    coding = Coding.agree([Schema.of(site) for site in study.sites])
    wiring, sites = deal(study.sites, settings)
    require_problem(sum(len(site.frame) for site in sites), len(coding.names), len(sites), "data")
    trains, sizes = np.concatenate([site.trains for site in sites]), [int(site.trains.sum()) for site in sites]
    X, y = np.vstack([coding.design(site) for site in sites]), np.concatenate([site.y for site in sites])
    test = np.flatnonzero(~trains)
    if settings.agent_column:  # Back into the file's order.
        test = test[np.argsort(np.concatenate([site.frame.index for site in sites])[test], kind="stable")]
    owners = np.repeat(range(len(sites)), [len(site.frame) for site in sites])[test] if wiring.sites else None
    X_test, y_test, X, y = X[test], y[test], X[trains] if len(test) else X, y[trains]
    parts = [Moments.of(part) for part in np.split(X, np.cumsum(sizes)[:-1])]
    moments, response = Moments.pooled(parts), Moments.of(y[:, None])
    origin = {**study.origin, "standardized": settings.standardize, "test_rows": len(y_test)}
    origin |= {"categorical": coding.levels} if coding.levels else {}
    notes = [*study.notes, *coding.notes, *_value_notes(coding.names, moments, y, settings.standardize)]
    if len(wiring.sites) > 1:
        described = {name: (own, site.gaps) for name, own, site in zip(wiring.sites, parts, sites, strict=True)}
        origin["site_features"], remarks = coding.site_table(described)
        notes += remarks
    del study, sites  # The decompositions below need the room.
    units = Units(coding.names, np.zeros(X.shape[1]), np.ones(X.shape[1]), 0.0, owners)
    if settings.standardize:
        units = replace(units, centres=moments.mean, scales=moments.scales, level=float(response.mean[0]))
        moments.standardize(X)
        moments.standardize(X_test)
        y, y_test = (y - units.level) * ~response.constant, y_test - units.level
    given = settings.model_dump(include={"radius", "penalty", "form"})
    problem = Problem.from_rows(seal(X), y, wiring.network, None, settings.regularizer, sizes=sizes, **given)
    if not (settings.radius or settings.penalty):
        notes.append(
            f"No radius or penalty was given, and {problem.ball.radius:.4g} is not tuned: see plan --cross-validate."
        )
    held_out = (seal(X_test), y_test) if len(y_test) else None
    return replace(problem, test=held_out, origin=origin | {UNITS: units}, notes=(*problem.notes, *notes)), wiring


def _value_notes(names: list[str], moments: Moments, y: Array, standardized: bool) -> list[str]:
    """On the training rows."""
    notes, constant = [], moments.constant
    sizes = np.hypot(moments.mean, moments.spread)[~constant]
    if not standardized and len(sizes) and sizes.max() / 1e4 > sizes.min():
        notes.append("The features' sizes differ more than 10,000-fold, which slows every method. Try --standardize.")
    if constant.any():
        fate = "so set to 0" if standardized else "and left as they are"
        notes.append(f"Features constant on the training rows, {fate}: {some(np.array(names)[constant])}.")
    if len(values := np.unique(y)) == 2 < len(y):
        notes.append(
            f"The response takes only two values, {values[0]:g} and {values[1]:g}. "
            "The loss is still least squares: this is no logistic regression, which fit --family binomial gives."
        )
    return notes
