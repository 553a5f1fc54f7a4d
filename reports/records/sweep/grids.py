"""The figures of a sweep: the floor along one axis, and the verdicts over two."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from reports.document import Figure
from reports.figures import label
from reports.markup import text
from reports.records.sweep import BoundSummary, PointSummary, SweepRecord

VERDICTS: dict[Any, str] = {
    "verified": "#00795b",
    "consistent": "#f0c04a",
    "not-applicable": "#dfe2e6",
    "skipped": "#9db4d0",
    "violated": "#c3241b",
    "failed": "#222222",
}
"""Each with its colour. They differ in lightness too, for print and for colour-blind readers."""

_CURVES = 8
_TICKS = 12
_STYLES = ("^--", "s:", "v-.", "D--", "x:", "*-.")


def describe(settings: Mapping[str, Any]) -> str:
    """As in "dim = 20, noise = 0.5"."""
    return ", ".join(f"{name} = {text(value)}" for name, value in settings.items())


def map_axes(record: SweepRecord) -> tuple[str, str] | None:
    """The settings across and up the map: the sample size and the dimension, where they are varied."""
    varied = [name for name, values in record.axes.items() if len(values) > 1 and name != "theorem"]
    if {"samples", "dim"} <= set(varied):
        return "samples", "dim"
    return (varied[0], varied[1]) if len(varied) > 1 else None


def draw_floors(record: SweepRecord, axis: str, figure: Figure) -> None:
    """A curve for each point of the other axes, with the floors of the theorem and of each bound that was added."""
    values = _ordered(record.axes[axis])
    logarithmic = all(type(value) in (int, float) and value > 0 for value in values)
    places = values if logarithmic else list(range(len(values)))
    curves: dict[str, dict[Any, PointSummary]] = defaultdict(dict)
    for entry in record.summary:
        others = {name: value for name, value in entry.point.items() if name != axis}
        curves[describe(others)][entry.point[axis]] = entry
    axes = figure.subplots()
    added = record.settings.get("bound")
    styles = dict(zip(["", *map(str, added if isinstance(added, list) else [])], cycle(_STYLES)))
    positive = False
    for name, entries in list(curves.items())[:_CURVES]:
        along = [entries[value] for value in values]
        seen = [entry.observed_floor for entry in along]
        low, median, high = np.array([[band.q10, band.median, band.q90] for band in seen], dtype=float).T
        (line,) = axes.plot(places, median, "o-", markersize=4, label=label(name))
        axes.fill_between(places, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        for bound, style in styles.items():
            owners = [entry.bounds.get(bound) if bound else entry for entry in along]
            floors = np.array([owner and owner.floor.median for owner in owners], dtype=float)
            axes.plot(places, floors, style, markersize=4, color=line.get_color())
        positive |= bool((median > 0).any())
    axes.plot([], "o-", color="0.3", markersize=4, label="observed: median, 10% to 90%")
    for bound, style in styles.items():
        axes.plot([], style, color="0.3", markersize=4, label=label(f"{bound or 'the theorem'}'s, where it applies"))
    axes.set(xscale="log" if logarithmic else "linear", yscale="log" if positive else "linear")
    axes.set(xlabel=axis, ylabel="floor of the squared error")
    if len(values) <= _TICKS or not logarithmic:
        axes.set_xticks(places, [label(text(value)) for value in values])
        axes.set_xticks([], minor=True)
    title = f"The first {_CURVES} of {len(curves)} curves" if len(curves) > _CURVES else None
    figure.legend(loc="outside lower center", ncols=2, fontsize="small", title=title)


def draw_map(record: SweepRecord, across: str, up: str, figure: Figure) -> None:
    """A panel per bound. A cell is divided by its runs' verdicts, and states how loose the verified floor is."""
    from matplotlib.patches import Patch, Rectangle

    columns, rows = _ordered(record.axes[across]), _ordered(record.axes[up])
    cells: dict[tuple[str, int, int], list[BoundSummary]] = defaultdict(list)
    for entry in record.summary:
        for name, bound in entry.bounds.items():
            cells[name, columns.index(entry.point[across]), rows.index(entry.point[up])].append(bound)
    names = list(dict.fromkeys(name for name, _, _ in cells))
    lines = -(-len(names) // 3)
    figure.set_size_inches(9, 0.8 + 2.7 * lines)
    seen: Counter[Any] = Counter()
    for index, name in enumerate(names):
        axes = figure.add_subplot(lines, min(len(names), 3), index + 1)
        for (_, x, y), bounds in (item for item in cells.items() if item[0][0] == name):
            counts = sum((Counter(bound.verdicts) for bound in bounds), Counter[Any]())
            seen += counts
            left = x - 0.47
            for verdict in filter(counts.get, VERDICTS):
                width = 0.94 * counts[verdict] / counts.total()
                axes.add_patch(Rectangle((left, y - 0.47), width, 0.94, facecolor=VERDICTS[verdict], linewidth=0))
                left += width
            loose = bounds[0].looseness.median
            if len(bounds) == 1 and counts["verified"] == counts.total() and loose and len(columns) <= 7:
                shown = f"{loose:.0f}" if 10 <= loose < 1e4 else f"{loose:.2g}".replace("e+0", "e")
                axes.text(x, y, f"{shown}×", color="white", fontsize=7, ha="center", va="center")
        axes.set(title=label(name), xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5))
        for side, setting, values in ((axes.xaxis, across, columns), (axes.yaxis, up, rows)):
            title, ticks = _scale(record, setting, values)
            side.set_ticks(range(len(values)), ticks, fontsize=8)
            side.set_label_text(title)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    pooled = [name for name, values in record.axes.items() if len(values) > 1 and name not in (across, up)]
    title = "Share of runs" + (f", over every {' and '.join(pooled)}" if pooled else "")
    handles = [Patch(color=colour, label=verdict) for verdict, colour in VERDICTS.items() if seen[verdict]]
    title += ". A number is the bound's floor over the observed one (median)."
    figure.legend(handles=handles, loc="outside lower center", ncols=5, title=title)


def _ordered(values: list[Any]) -> list[Any]:
    return sorted(values) if all(type(value) in (int, float) for value in values) else values


def _scale(record: SweepRecord, setting: str, values: list[Any]) -> tuple[str, list[str]]:
    """An axis's title and ticks. Samples per agent are shown as N, if each value gives one N."""
    if setting == "samples":
        totals = {(run["samples"], run["rows"]) for run in record.runs if run["rows"]}
        if len(totals) == len(dict(totals)) == len(values):
            return "rows $N$", [text(dict(totals)[value]) for value in values]
    return setting, [label(text(value)) for value in values]
