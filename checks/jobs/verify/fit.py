"""A stored fit: its KKT residual, from its coefficients and the pooled rows, with none of the fit's own numerics."""

from collections.abc import Iterator

import numpy as np

from checks.core.certificates.claim import Claim, near, needed, same
from checks.fit import FitSettings
from checks.inputs.coding import Coding
from checks.inputs.networks import is_named
from checks.inputs.sites import deal
from checks.inputs.units import Moments
from checks.jobs.fit.run import fit_with
from checks.jobs.fit.sites import of_network, read_study, response_of
from checks.jobs.verify.received import Kind, Received
from reports.records.fit import FitRecord
from solvers import InputError, L1Penalty, Logistic, Squared
from solvers.problem import EPSILON
from solvers.problem.reference import centralized


def _settings(received: Received) -> FitSettings:
    if received.own_problem is not None:
        raise InputError("a fit is verified from its data, not from a problem")
    stated = {**received.record.arguments, **received.settings}
    # Of the paths that a result states, only those that were found beside it are opened.
    if "data" not in received.settings or not ("graph" in received.settings or is_named(stated.get("graph", "ring"))):
        raise InputError("say where the fit's files are, with --data and any --graph")
    return FitSettings.gather(stated)


def _claims(received: Received) -> Iterator[Claim]:
    record: FitRecord = received.record
    settings = _settings(received)
    study = read_study(settings)
    given, stated = {file["sha256"] for file in study.files}, {file.sha256 for file in record.files}
    if given and stated and given != stated:
        raise InputError(f"the fit was made from other data: {len(record.files)} files, which --data must all name")
    yield same("only a converged fit has coefficients", record.status == "converged", bool(record.coefficients))
    if not (fitted := record.coefficients):
        return
    sites = [site.take(site.trains) for site in deal(study.sites, of_network(settings))[1]]
    coding = Coding(record.columns, record.levels)
    X = np.vstack([coding.design(site) for site in sites])
    y = np.concatenate([response_of(site, record.positive) for site in sites])
    loss, values = Logistic() if record.family == "binomial" else Squared(), np.array(fitted.values)
    levels = np.array([*fitted.site_intercepts.values()] if fitted.site_intercepts else [fitted.intercept], float)
    owners = np.repeat(np.arange(len(sites)) * (len(levels) > 1), [len(site.y) for site in sites])
    groups = np.eye(len(levels))[owners]
    slopes = loss.derivative(X @ values + levels[owners], y)
    # In the files' units, large means cancel in the linear predictor.
    rounding = 16 * EPSILON * float(np.max(np.abs(X) @ np.abs(values) + np.abs(levels[owners]) + np.abs(y)))

    moments = Moments.of(X)
    moments.standardize(X)
    free = np.isin(coding.names, record.unpenalized)
    factors = ~free * (1.0 if settings.standardize else 1 / moments.scales)
    centred = y - groups @ (y @ groups / groups.sum(axis=0))
    null, target = np.column_stack([X[:, free], groups]), centred if isinstance(loss, Squared) else y
    point = centralized(null, target, L1Penalty(1.0, np.zeros(null.shape[1])), loss).theta
    at_null = np.abs(loss.derivative(null @ point, target) @ X) / len(y)
    unit = at_null[~free].max(initial=0) if record.largest_penalty else float(centred.std()) or 1.0
    largest = (at_null[~free] / factors[~free]).max(initial=0) * (at_null[~free].max(initial=0) > 1e-9 * centred.std())
    least = 1e-9 * centred.std() * moments.scales.max()
    yield near("the largest penalty is that of the null fit", record.largest_penalty, largest, 1e-6, least)

    gradient, thresholds = slopes @ X / len(y), needed(record.penalty, "penalty") * factors
    residuals = np.where(values, np.abs(gradient + thresholds * np.sign(values)), np.abs(gradient) - thresholds)
    kkt = float(np.append(residuals, np.abs(slopes @ groups) / len(y)).max()) / unit
    margin = rounding / unit
    yield near("the KKT residual is the stored one", record.kkt, kkt, 1e-4, margin)
    yield Claim("it is within the tolerance", record.tolerance, kkt, kkt <= 1.0001 * record.tolerance + margin)


KIND: Kind = Kind(
    _claims,
    lambda received: fit_with(_settings(received), received.progress),
    lambda record: ("fit", record.status),
    searched={
        "communication.*": (),
        "*iterations": ("coefficients.*", "path.*", "kkt", "test_error"),
        "files.*.name": ("sites.*", "site_features.*.site", "warnings.*"),
    },
    allowances=lambda _: {"kkt": 1e-9},
)
