"""The result of `fit`, and its report."""

from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from reports.document import Document, Figure, Plot, Table, Verbatim, data_frame
from reports.figures import label, line_style
from reports.markup import counted, quoted, shortened, some, text
from reports.records.base import InputFile, Model, Number, Stored
from reports.records.problem import SiteFeature, sites_table

_SHOWN = 14
"""The rows of coefficients on the terminal."""
_NAME = 48
_DRAWN = 10


class Coefficients(Model):
    """In the files' own units."""

    names: list[str]
    values: list[float]
    scales: list[float]
    """Each feature's standard deviation on the training rows."""
    intercept: float | None = None
    site_intercepts: dict[str, float] | None = None

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not len(self.names) == len(self.values) == len(self.scales):
            raise ValueError("its lists differ in length")
        if (self.intercept is None) == (not self.site_intercepts):
            raise ValueError("it needs one intercept, or one for each site")
        return self


class PathRecord(Model):
    """The cross-validation, with an entry in each list for each penalty."""

    penalty: list[float]
    held_out: list[float]
    """The mean squared error or deviance."""
    standard_error: list[float]
    coefficients: dict[str, list[float]]
    """Those of the fits to all training rows, for the features that ever enter."""
    folds: int
    best: float
    chosen: float
    iterations: int
    complete: bool
    """False if it ends because the next fit did not converge."""


class Communication(Model):
    """What all sites sent over the network, with the sums that agree on scales and test for the end."""

    rounds: int
    bytes: int


class SiteRecord(Model):
    """A site's training rows, those left out as incomplete, and those of class 1."""

    rows: int
    dropped: int
    cases: int | None


class FitRecord(Stored):
    """A lasso across sites. Only a converged one has coefficients."""

    kind: Literal["fit"] = "fit"
    status: Literal["converged", "stopped"]
    kkt: Number
    tolerance: float
    family: Literal["gaussian", "binomial"]
    response: str
    positive: list[str] | None
    penalty: Number
    largest_penalty: float
    """λ_max. It is 0 where no penalty would change the fit."""
    unpenalized: list[str]
    iterations: int
    coefficients: Coefficients | None
    test_error: Number
    path: PathRecord | None
    communication: Communication
    sites: dict[str, SiteRecord]
    site_features: list[SiteFeature]
    columns: list[str]
    levels: dict[str, list[str]]
    files: list[InputFile]
    graph: str
    graph_file: InputFile | None
    edges: int
    warnings: list[str]
    """The notes that belong to the answer."""
    notes: list[str]


def view(record: FitRecord) -> Document:
    """The coefficients first, and then how they were found."""
    sites, sent, fitted = record.sites.values(), record.communication, record.coefficients
    model = "Logistic" if record.positive else "Linear"
    subject = f"{model} regression of {quoted(record.response)} across {counted(len(sites), 'site')}"
    dropped = sum(site.dropped for site in sites)
    data = f"{sum(site.rows for site in sites):,} rows" + f" ({dropped:,} more are incomplete)" * bool(dropped)
    data += f", of which {sum(site.cases or 0 for site in sites):,} count as 1" * bool(record.positive)
    data += f": those with {some(record.positive)}." if record.positive else "."
    cost = f"{sent.rounds:,} rounds and {sent.bytes:,} bytes"
    tables, plots = [], []
    if fitted:
        kept = f"keeps {np.count_nonzero(fitted.values)} of {counted(len(fitted.names), 'feature')}"
        headline = f"{subject} {kept}"
        outcome = f"{_penalty(record)} The KKT residual is {record.kkt:.1e}, after {cost} in all."
        tables.append(_coefficients(fitted, bool(record.positive)))
    else:
        headline = f"{subject} stopped before it converged"
        where = "in the cross-validation" if record.kkt is None else f"at a KKT residual of {record.kkt:.1e}"
        outcome = f"It stopped {where}, after {cost}, and gives no coefficients. Raise --iterations or --penalty."
    error = "deviance" if record.positive else "squared error"
    outcome += f" The mean {error} of the test rows is {text(record.test_error)}." * (record.test_error is not None)
    frame = data_frame([{"site": name, **site.model_dump(exclude_none=True)} for name, site in record.sites.items()])
    caption = "The rows that each site trains on, and those that it left out as incomplete."
    caption += " Cases are the rows that count as 1." * bool(record.positive)
    tables += [Table("sites", "Sites", frame, False, caption, ("site",), True), *sites_table(record.site_features)]
    if path := record.path:
        frame = data_frame(path.model_dump(include={"penalty", "held_out", "standard_error"}))
        frame["features"] = np.count_nonzero([[0.0] * len(frame), *path.coefficients.values()], axis=0)
        caption = f"The mean {error} of the held-out rows, and the features that the fit to all rows keeps."
        tables.append(Table("path", "Cross-validation", frame, False, caption))
        caption = "Bars are one standard error. The dashed line is the chosen penalty, and the dotted one the best."
        plots.append(Plot("held-out", "The held-out error", partial(_draw_curve, path, error), caption))
        if fitted:
            caption = f"Each line is a feature. The {_DRAWN} that grow largest are named."
            plots.append(Plot("path", "The coefficients along the path", partial(_draw_path, path, fitted), caption))
    notes = [
        f"Network: {record.graph}, with {counted(record.edges, 'edge')}. The last fit took {record.iterations:,} "
        f"iterations of exact diffusion, to a tolerance of {record.tolerance:g}.",
        *[f"Not penalized: {some(record.unpenalized)}."] * bool(record.unpenalized),
        *record.notes,
    ]
    summary, cautions = [Verbatim(data), Verbatim(outcome)], [*map(Verbatim, record.warnings)]
    return Document(
        headline, summary, tables, plots, [*map(Verbatim, notes)], cautions=cautions, leading=int(bool(fitted))
    )


def _penalty(record: FitRecord) -> str:
    if not record.largest_penalty:
        none = record.penalty == 0 and record.unpenalized
        return "No feature is penalized." if none else "No penalty changes the fit."
    if not (path := record.path):
        return f"The penalty is {record.penalty:.6g}, as given."
    cut = " The path was cut short by --iterations." * (not path.complete)
    cut = cut or " The least penalty that was tried did best." * (path.best == path.penalty[-1])
    return (
        f"The penalty {record.penalty:.6g} is the largest within one standard error of the best in {path.folds}-fold "
        f"cross-validation.{cut}"
    )


def _coefficients(fitted: Coefficients, odds: bool) -> Table:
    """The terminal has room for the features with the largest effect per standard deviation."""
    levels = {f"(intercept at {name})": level for name, level in (fitted.site_intercepts or {}).items()}
    levels = levels or {"(intercept)": fitted.intercept or 0.0}
    frame = data_frame({"feature": [*levels, *fitted.names], "coefficient": [*levels.values(), *fitted.values]})
    if odds:
        frame["odds ratio"] = [np.nan] * len(levels) + _odds_ratios(fitted.values)
        if frame["odds ratio"][len(levels) :].isna().any():
            per_spread = np.multiply(fitted.values, fitted.scales).tolist()
            frame["odds ratio per s.d."] = [np.nan] * len(levels) + _odds_ratios(per_spread)
    effects = np.abs(np.multiply(fitted.values, fitted.scales))
    kept = len(levels) + np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)]
    first = list(range(len(levels))) if len(levels) <= max(_SHOWN - len(kept), 4) else []
    shown = sorted([*first, *kept][:_SHOWN])
    brief = frame if len(frame) <= _SHOWN else frame.iloc[shown]
    brief = brief.assign(feature=[shortened(name, _NAME, 20) for name in brief.feature])
    hidden = len(levels) + len(kept) - len(shown)
    title = "Coefficients" + f" ({hidden} more in the report, which --out writes)" * bool(hidden)
    caption = "In the files' own units. A penalty shrinks them toward 0."
    caption += " An odds ratio is for one unit of its feature." * odds
    caption += " One that is out of range is left out: see that per standard deviation." * (frame.shape[1] > 3)
    page = frame if len(frame) <= 50 else frame.iloc[sorted([*range(len(levels)), *kept])]
    caption += " Features with the coefficient 0 are left out." * (len(page) < len(frame))
    return Table("coefficients", title, page, caption=caption, names=("feature",), brief=brief, full=frame)


def _odds_ratios(log_odds: list[float]) -> list[float]:
    """NaN where floating point would give 0 or infinity, as for a feature in tiny units."""
    return [float(np.exp(each)) if abs(each) < 700 else np.nan for each in log_odds]


def _draw_curve(path: PathRecord, error: str, figure: Figure) -> None:
    axes = figure.subplots()
    axes.errorbar(path.penalty, path.held_out, path.standard_error, fmt=".", color="black", ecolor="0.7")
    axes.axvline(path.chosen, color="0.3", linestyle="--")
    axes.axvline(path.best, color="0.3", linestyle=":")
    axes.set(xscale="log", xlabel="penalty", ylabel=f"mean held-out {error}")


def _draw_path(path: PathRecord, fitted: Coefficients, figure: Figure) -> None:
    axes, scales = figure.subplots(), dict(zip(fitted.names, fitted.scales, strict=True))
    lines = {name: np.multiply(values, scales.get(name, 1)) for name, values in path.coefficients.items()}
    for place, name in enumerate(sorted(lines, key=lambda name: -np.abs(lines[name]).max())):
        style = line_style(place) | {"label": label(shortened(name, 32, 20))} if place < _DRAWN else {"color": "0.8"}
        axes.plot(path.penalty, lines[name], zorder=2 + (place < _DRAWN), **style)
    axes.axvline(path.chosen, color="0.3", linestyle="--")
    axes.set(xscale="log", xlabel="penalty", ylabel="coefficient per standard deviation")
    if lines:
        figure.legend(loc="outside right upper", fontsize="small")
