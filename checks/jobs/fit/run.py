"""The fit across sites: the penalty by cross-validation, the fit at that penalty, and its record."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import metadata
from itertools import accumulate, chain
from typing import Any, Unpack

import numpy as np

from checks.core.progress import Progress, silent
from checks.core.validation import cross_validate, deal_folds
from checks.core.world import in_step, launched, start_others, together
from checks.fit import FitSettings
from checks.inputs.coding import Coding
from checks.inputs.files import some
from checks.inputs.settings import CommandSettings
from checks.inputs.tables import listed, matches
from checks.inputs.units import Moments
from checks.jobs.fit.lasso import Lasso, Mask, Separated
from checks.jobs.fit.predict import Fit
from checks.jobs.fit.sites import FEWEST_ROWS, Sites, agree_on_classes, agree_on_coding, join, response_of
from checks.options import FitOptions
from reports.markup import counted
from reports.records.fit import Coefficients, Communication, FitRecord, PathRecord, SiteRecord
from reports.records.problem import changed_weights
from solvers import InputError, Logistic, Squared
from solvers.problem import Array
from solvers.problem.models import stream

_PENALTIES = 50
_PATH_TOLERANCE = 1e-4
"""Held-out errors need fewer digits than coefficients."""
_PATIENCE = 10
"""With more features than rows, the path ends once this many penalties in a row gain nothing."""


def fit_model(*, progress: Progress = silent, **settings: Unpack[FitOptions]) -> Fit:
    """Fit a lasso, linear or logistic, across sites that each hold only their own rows.

    Under mpiexec every process calls this with its own site's `data`, and all get the result.

    Parameters
    ----------
    progress
        Called with the stage, the work done and its total.
    **settings
        Those of the command `fit`. `data` may also be a dictionary of DataFrames by site.

    Returns
    -------
    Fit
        It has `coefficients` and can `predict`, unless it has `failed` to converge.

    Examples
    --------
    >>> import checks, pandas as pd
    >>> north, south = (pd.DataFrame({"x": range(6), "y": [2 * x + a for x in range(6)]}) for a in (0, 10))
    >>> sites = {"north": north, "south": south}
    >>> fit = checks.fit_model(data=sites, response="y", features="x", site_intercepts=True, penalty=0)
    >>> fit.predict(pd.DataFrame({"x": [1]}), site="south").prediction.round(6).tolist()
    [12.0]
    """

    def gather() -> FitSettings:
        if written := settings.keys() & {"json", "out"}:
            raise InputError(f"fit_model takes no {min(written)}: call save on its result")
        return FitSettings.gather(settings)

    return fit_with(together(gather), progress)


def run_command(settings: FitSettings, progress: Progress) -> Fit:
    """The result of `fit`. Call it through `on_every_process`."""
    start_others(fit_with)
    return fit_with(settings, progress)


@in_step()
def fit_with(settings: FitSettings, progress: Progress = silent) -> Fit:
    """Every process runs this, on the sites that it holds."""
    progress("Reading the sites", 0, None)
    sites, loss = join(settings), Logistic() if settings.family == "binomial" else Squared()
    coding, own = agree_on_coding(sites), list(sites.own.values())
    positive = agree_on_classes(sites, settings) if isinstance(loss, Logistic) else None
    rows = together(lambda: [(coding.design(site), response_of(site, positive)) for site in own])
    train = [(X[site.trains], y[site.trains]) for (X, y), site in zip(rows, own, strict=True)]
    described = [
        (SiteRecord(rows=len(y), dropped=site.dropped, cases=positive and int(y.sum())), Moments.of(X), site.gaps)
        for (X, y), site in zip(train, own, strict=True)
    ]
    told = dict(zip(sites.names, sites.collect(described), strict=True))
    counts = {name: record for name, (record, *_) in told.items()}
    for name, site in counts.items():
        if settings.site_intercepts and site.cases in (0, site.rows):
            raise InputError(
                f"every row of the site {name} is of one class, so its own intercept would be infinite; "
                "leave that site out, or fit without --site-intercepts"
            )
    free = _unpenalized(coding, settings)

    def lasso(subsets: Sequence[Mask]) -> Lasso:
        data = [(*each, subset) for each, subset in zip(train, subsets, strict=True)]
        return Lasso(data, sites.mixer, loss, free, settings.site_intercepts, settings.standardize)

    try:
        fitted = lasso([np.ones((1, len(y)), bool) for _, y in train])
    except Separated as error:
        names = some(np.array(coding.names)[free].tolist())
        raise InputError(
            f"the unpenalized features ({names}) separate the classes, or all but do, so the best coefficients are "
            "infinite; penalize them, or leave out the one that gives the class away"
        ) from error
    penalty, path, notes = settings.penalty, None, [*sites.notes, *coding.notes]
    if penalty is None and fitted.largest_penalty:
        subsets, held_out = _subsets(sites, [y for _, y in train], list(counts.values()), settings)
        try:
            path = _path(lasso(subsets), fitted.largest_penalty, held_out, coding.names, settings, progress)
        except Separated as error:
            raise InputError(
                "without the rows of one fold the classes are separated, or one is absent, so the penalty cannot be "
                "cross-validated; give --penalty"
            ) from error
        penalty = path.chosen if path else None
    elif penalty is None:
        penalty = 0.0

    tolerance, kkt = max(settings.tolerance, fitted.accuracy), math.nan
    if penalty is not None:
        kkt = fitted.solve(
            penalty, tolerance, settings.iterations, lambda: progress("Fitting", fitted.iterations, None)
        )
    coefficients = test_error = None
    if kkt <= tolerance:
        values, levels = fitted.coefficients, fitted.intercepts
        common: dict[str, Any] = {"intercept": levels[0]}
        if settings.site_intercepts:
            common = {"site_intercepts": dict(zip(sites.names, sites.collect(levels), strict=True))}
        coefficients = Coefficients(names=coding.names, values=values, scales=fitted.scales, **common)
        if settings.train_rows:
            parts = zip(rows, levels, own, strict=True)
            losses = [loss.value(X @ values + level, y)[~site.trains] for (X, y), level, site in parts]
            total, count = sites.mixer.agree([np.array([each.sum(), len(each)]) for each in losses], np.add)
            test_error = 2 * total / count if count else None

    features, warnings = coding.site_table({name: (moments, gaps) for name, (_, moments, gaps) in told.items()})
    warnings += _small_classes(counts, settings.site_intercepts)
    if fitted.collinear:
        warnings.append("The unpenalized features and the intercepts are collinear: other coefficients fit as well.")
    # Each process has counted its own bytes.
    rounds, sent = sites.mixer.rounds * (len(counts) > 1), [sites.mixer.bytes, *[0] * (len(own) - 1)]
    network = sites.mixer.network
    warnings += [changed_weights(network.adjustment)] * bool(network.adjustment)
    record = FitRecord(
        status="converged" if coefficients else "stopped",
        kkt=kkt,
        tolerance=tolerance,
        family=settings.family,
        positive=positive,
        penalty=penalty,
        largest_penalty=fitted.largest_penalty,
        unpenalized=np.array(coding.names)[free].tolist(),
        iterations=fitted.iterations,
        coefficients=coefficients,
        test_error=test_error,
        path=path,
        communication=Communication(rounds=rounds, bytes=sum(sites.collect(sent))),
        sites=counts,
        site_features=features,
        columns=coding.columns,
        levels=coding.levels,
        graph=sites.wiring.origin["graph"],
        graph_file=sites.wiring.origin.get("graph_file"),
        edges=network.edges,
        warnings=warnings,
        notes=notes,
        arguments=settings.model_dump(mode="json", exclude_unset=True, exclude={"data", *CommandSettings.model_fields}),
        **sites.origin,
    )
    found = Fit.holding(record, failed=not coefficients)
    if launched():
        found.record["versions"]["mpi4py"] = metadata.version("mpi4py")
    return found


def _small_classes(counts: Mapping[str, SiteRecord], own_intercepts: bool) -> list[str]:
    """A site's gradients give away the mean of each of its classes."""
    small = [
        f"{name} has {counted(rows, 'row')} of class {label}"
        for name, site in counts.items()
        if site.cases is not None
        for label, rows in enumerate((site.rows - site.cases, site.cases))
        if 0 < rows < FEWEST_ROWS
    ]
    risk = "A site's messages can give away so few rows" + ", and its intercept rests on them" * own_intercepts
    return [f"Fewer than {FEWEST_ROWS} rows in a class: {some(small)}. {risk}."] * bool(small)


def _unpenalized(coding: Coding, settings: FitSettings) -> Mask:
    """A categorical column stands for all its indicators."""
    groups = {name: [name] for name in coding.names} | {name: coding.features(name) for name in coding.levels}
    free: set[str] = set()
    for name in listed(settings.unpenalized, groups):
        if len(found := matches(name, groups)) != 1:
            raise InputError(f"--unpenalized names {name!r}, which is not one of the features: {some(groups, 30)}")
        free.update(groups[found[0]])
    return np.array([name in free or settings.penalty == 0 for name in coding.names])


def _subsets(
    sites: Sites, responses: Sequence[Array], counts: Sequence[SiteRecord], settings: FitSettings
) -> tuple[list[Mask], Array]:
    """For each site here, all its rows and then each fold's training rows. And the rows that each fold holds out.

    A fold's messages differ from the others' by the rows that it holds out. So a site deals its rows into only as many
    folds as get `FEWEST_ROWS` each, and the sites take the folds in turn.
    """

    def parts(site: SiteRecord) -> int:
        if not settings.site_intercepts:
            return min(site.rows // FEWEST_ROWS, settings.folds)
        # An intercept needs rows to train on, and one of each class.
        found = min((site.rows - (site.cases in (1, site.rows - 1))) // FEWEST_ROWS, settings.folds)
        return found * (found > 1)

    starts, subsets = [0, *accumulate(map(parts, counts))], []
    if (folds := min(starts[-1], settings.folds)) < 2:
        raise InputError(f"the sites are too small to hold out {FEWEST_ROWS} rows at a time; give --penalty")
    for agent, y in zip(sites.own, responses, strict=True):
        classes, fold = y * (settings.family == "binomial"), np.full(len(y), folds)
        _, places, sizes = np.unique(classes, return_inverse=True, return_counts=True)
        if number := parts(counts[agent]):
            dealt = (sizes[places] > 1) | (not settings.site_intercepts)
            rng = stream(settings.seed, "folds", agent)
            fold[dealt] = (starts[agent] + deal_folds(classes[dealt], number, rng)) % folds
        subsets.append(fold != np.arange(-1, folds)[:, None])
    return subsets, sites.mixer.agree([(~subset).sum(axis=1, dtype=float) for subset in subsets], np.add)[1:]


def _path(
    lasso: Lasso, largest: float, sizes: Array, names: Sequence[str], settings: FitSettings, progress: Progress
) -> PathRecord | None:
    """Down from λ_max, with all rows and each fold side by side. None if not even the first fit converges."""
    wide = len(names) > sizes.sum()
    penalties, fits = largest * np.geomspace(1, 1e-2 if wide else 1e-3, _PENALTIES), list[Array]()
    tolerance, complete = max(settings.tolerance, _PATH_TOLERANCE, lasso.accuracy), True

    def errors() -> Iterator[Array]:
        nonlocal complete
        for done, penalty in enumerate(penalties.tolist()):
            report = partial(progress, "Cross-validating the penalty", done, _PENALTIES)
            if not (complete := lasso.solve(penalty, tolerance, settings.iterations, report) <= tolerance):
                return
            fits.append(lasso.coefficients)
            yield lasso.held_out()[1:]

    if (first := next(tried := errors(), None)) is None:
        return None
    curve = cross_validate(chain([first], tried), sizes, _PATIENCE if wide else math.inf)
    table = np.array(fits)
    return PathRecord(
        penalty=penalties[: len(fits)],
        held_out=curve.error,
        standard_error=curve.standard_error,
        coefficients={name: column for name, column in zip(names, table.T, strict=True) if column.any()},
        folds=len(sizes),
        best=penalties[curve.best],
        chosen=penalties[curve.simplest],
        iterations=lasso.iterations,
        complete=complete,
    )
