"""What a sweep's rows say together: quantiles and verdict counts at each point, and scaling exponents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from checks.jobs.sweep.job import APPLIES, DETAILS
from reports.records.sweep import Band, BoundSummary, Curves, Exponent, Fan, PointSummary, Row, verdicts_of
from solvers.problem import Array

_IN_THE_ORDER = ("samples", "agents", "dim", "sparsity", "noise")

_NETWORKS = 5

_ZERO = 1e-8
"""An error below this share of the radius shows where the run stopped, not how the floor scales."""


def summarize(axes: Mapping[str, Sequence[Any]], runs: Sequence[Row]) -> list[PointSummary]:
    """An entry per point."""
    return [
        PointSummary(
            point=dict(zip(axes, values, strict=True)),
            verdicts=Counter(run["verdict"] for run in group),
            **{name: _band(group, name) for name in ("observed_floor", "observed_rate", "iterations")},
            floor=_band([run for run in group if run["verdict"] in APPLIES], "floor"),
            bounds={name: _bound(group, name) for name in verdicts_of(runs[0]) if _concerns(group, name)},
            **_details(group),
        )
        for values, group in _grouped(runs, axes).items()
    ]


def exponents(axes: Mapping[str, Sequence[Any]], runs: Sequence[Row]) -> list[Exponent]:
    """The p in floor ∝ xᵖ for each numeric axis x, at each point of the other axes."""
    fits = []
    for axis, values in axes.items():
        if all(type(value) in (int, float) for value in values):
            others = [name for name in axes if name != axis]
            for at, group in _grouped(runs, others).items():
                if fit := _fit(axis, dict(zip(others, at, strict=True)), group):
                    fits.append(fit)
    return fits


def _grouped(runs: Iterable[Row], names: Iterable[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for run in runs:
        groups[tuple(run[name] for name in names)].append(run)
    return groups


def _band(runs: Sequence[Row], column: str) -> Band:
    values = [run[column] for run in runs if run[column] is not None and not run["failure"]]
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9]) if values else (None, None, None)
    return Band(count=len(values), q10=low, median=median, q90=high)


def _concerns(runs: Sequence[Row], name: str) -> bool:
    """A point's runs know only their theorem's bounds, unless all failed, which every bound then shows."""
    return any(run[f"{name}.verdict"] for run in runs) or all(run["failure"] for run in runs)


def _bound(runs: Sequence[Row], name: str) -> BoundSummary:
    applying = [run for run in runs if run[f"{name}.verdict"] in APPLIES]
    return BoundSummary(
        verdicts=Counter(run[f"{name}.verdict"] or "failed" for run in runs),
        floor_exceeds_diameter=sum(bool(run[f"{name}.floor_exceeds_diameter"]) for run in applying),
        **{key: _band(applying, f"{name}.{key}") for key in ("rate", "floor", "looseness")},
    )


def _fit(axis: str, at: dict[str, Any], runs: Sequence[Row]) -> Exponent | None:
    """One slope per seed. A seed's runs share their draws, so only whole seeds are independent."""
    shown = [run for run in runs if run[axis] > 0 and not run["failure"] and _has_floor(run)]
    values = [value for (value,) in _grouped(shown, [axis])]
    curves = [curve for curve in _grouped(shown, ["seed"]).values() if len(curve) == len(values)]
    if len(values) < 2 or not curves:
        return None
    slopes = _slopes(curves, axis, "observed_floor")
    fitted, count = slopes.mean(), len(slopes)
    # Seeds that change nothing, as on a data file, say nothing about the spread.
    margin = stdtrit(count - 1, 0.975) * slopes.std(ddof=1) / np.sqrt(count) if np.ptp(slopes) else np.nan
    applies = all(run["verdict"] in APPLIES for curve in curves for run in curve)
    return Exponent(
        axis=axis,
        at=at,
        fitted=fitted,
        low=fitted - margin,
        high=fitted + margin,
        predicted=_slopes(curves, axis, "order").mean() if axis in _IN_THE_ORDER else None,
        bound=_slopes(curves, axis, "floor").mean() if applies else None,
        points=len(values),
        seed_count=count,
    )


def _has_floor(run: Row) -> bool:
    return bool((run["observed_floor"] or 0) > (_ZERO * run["radius"]) ** 2)


def _slopes(curves: Sequence[Sequence[Row]], axis: str, column: str) -> Array:
    """The least-squares slope of each curve on logarithmic axes; NaN where a value is absent or 0."""
    x = np.log([float(run[axis]) for run in curves[0]])
    x -= x.mean()
    return np.log([[run[column] or np.nan for run in curve] for curve in curves]) @ x / (x @ x)


def _details(runs: Sequence[Row]) -> dict[str, Any]:
    """The `networks` and `curves` of the runs at one point."""
    found = [run[DETAILS] for run in runs if run.get(DETAILS)]
    networks = list(dict.fromkeys(each["network"] for each in found))[:_NETWORKS]
    return {"networks": networks, "curves": _curves(found) if len(found) > 1 else None}


def _curves(found: Sequence[dict[str, Any]]) -> Curves:
    shared = min((each["iterations"] for each in found), key=len)

    def fan(curves: Sequence[Sequence[float | None]]) -> Fan:
        stacked = np.array([curve[: len(shared)] for curve in curves], dtype=float)
        low, median, high = np.quantile(stacked, [0.1, 0.5, 0.9], axis=0).tolist()
        return Fan(count=len(curves), q10=low, median=median, q90=high)

    names = dict.fromkeys(name for each in found for name in each["envelopes"])
    return Curves(
        iterations=shared,
        error=fan([each["error"] for each in found]),
        envelopes={
            name: fan([each["envelopes"][name] for each in found if name in each["envelopes"]]) for name in names
        },
    )
