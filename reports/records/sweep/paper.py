"""What a paper takes from a sweep over seeds: one table of quantiles, and the runs' band under their envelopes."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from reports.document import Figure, Plot, Table, data_frame
from reports.figures import label, line_style
from reports.records.sweep import Band, Fan, PointSummary, SweepRecord
from reports.records.sweep.grids import describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PANELS = 6
_QUANTILES = "Medians over {} seeds, with the 10% and 90% quantiles"


def paper_tables(record: SweepRecord) -> list[Table]:
    """At each point, a line for the runs and one for each bound."""
    if len(record.seeds) < 2:
        return []
    rows = []
    for entry in record.summary:
        total = sum(entry.verdicts.values())
        lines: list[tuple[str, str, Band, Band, float | None]]
        lines = [("observed", f"{entry.observed_floor.count}/{total}", entry.observed_rate, entry.observed_floor, None)]
        lines += [
            (name, f"{bound.floor.count}/{total}", bound.rate, bound.floor, bound.looseness.median)
            for name, bound in entry.bounds.items()
        ]
        rows += [
            entry.point
            | {
                "source": name,
                "runs": runs,
                "rate": _spread(rate),
                "floor": _spread(floor),
                "ratio": "–" if ratio is None else _short(float(f"{ratio:.3g}")),
            }
            for name, runs, rate, floor, ratio in lines
        ]
    caption = (
        f"{_QUANTILES.format(len(record.seeds))} in brackets. The rate is the factor by which the agents' mean squared "
        "error shrinks in an iteration, and the floor is the level at which it ends. Runs counts those that show a "
        "floor or, for a bound, those to which it applies. Ratio is the median of the bound's floor over the observed."
    )
    title = "Observed convergence and its bounds"
    caption += _reservations(record)
    return [Table("paper", title, data_frame(rows), False, caption, prominent=True, floating=True)]


def paper_plots(record: SweepRecord) -> list[Plot]:
    """A panel for each point or, of many, for a few that are evenly spread."""
    points = [entry for entry in record.summary if entry.curves]
    if not points:
        return []
    chosen = [points[round(place)] for place in np.linspace(0, len(points) - 1, min(len(points), _PANELS))]
    caption = (
        f"{_QUANTILES.format(len(record.seeds))} as bands, at each iteration up to the end of the shortest run. An "
        "envelope's are over the runs to which its bound applies, and a panel counts them unless that is all of them."
    )
    if len(chosen) < len(points):
        caption += f" The panels show {len(chosen)} of the {len(points)} points; result.json has the curves of all."
    caption += _reservations(record)
    return [Plot("bands", "The runs under their envelopes", partial(_draw, chosen), caption)]


def _reservations(record: SweepRecord) -> str:
    words = {
        "consistent": "whose premises are undecided, so that its figures are estimates",
        "violated": "that break it",
    }
    said = ""
    for verdict, which in words.items():
        bounds = (pair for entry in record.summary for pair in entry.bounds.items())
        if names := dict.fromkeys(name for name, bound in bounds if verdict in bound.verdicts):
            said += f" For {' and '.join(names)} this includes runs {which}."
    return said


def _short(value: float | None, digits: int = 3) -> str:
    """A number near 1 keeps the digits that tell it from 1."""
    if value is None:
        return "–"
    if 1e-12 < 1 - value < 0.01:
        digits = 1 - math.floor(math.log10(1 - value))
    return f"{value:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def _spread(band: Band) -> str:
    return f"{_short(band.median)} [{_short(band.q10)}, {_short(band.q90)}]" if band.count else "–"


def _draw(points: Sequence[PointSummary], figure: Figure) -> None:
    across = 2 if len(points) == 4 else min(len(points), 3)
    down = -(-len(points) // across)
    figure.set_size_inches(6.4, 4.0 if len(points) == 1 else 0.7 + 2.2 * down)
    names = list(dict.fromkeys(name for entry in points for name in entry.bounds))
    handles: dict[str, Any] = {}
    for place, entry in enumerate(points):
        axes = figure.add_subplot(down, across, place + 1, sharey=figure.axes[0] if place else None)
        handles |= _panel(axes, entry, names)
        lines = textwrap.wrap(describe(entry.point), 90 // across)
        axes.set_title("\n".join(map(label, lines)), fontsize="medium")
        axes.set_xlabel("iteration" if place + across >= len(points) else "")
        axes.set_ylabel("" if place % across else "mean squared error")
        axes.tick_params(labelleft=not place % across, labelsize="small")
        axes.locator_params(axis="x", integer=True, nbins=4)
    if any((value or 0) > 0 for entry in points if entry.curves for value in entry.curves.error.median):
        figure.axes[0].set_yscale("log")
    figure.legend(handles.values(), map(label, handles), loc="outside lower center", ncols=5, fontsize="small")


def _panel(axes: "Axes", entry: PointSummary, names: Sequence[str]) -> dict[str, Any]:
    """Returns each line by its name."""
    curves = entry.curves
    assert curves

    def draw(fan: Fan, **style: Any) -> Any:
        low, median, high = np.array([fan.q10, fan.median, fan.q90], dtype=float)
        axes.fill_between(curves.iterations, low, high, color=style["color"], alpha=0.18, linewidth=0)
        return axes.plot(curves.iterations, median, linewidth=1.3, **style)[0]

    lines = {"runs": draw(curves.error, color="black")}
    lines |= {name: draw(fan, **line_style(names.index(name))) for name, fan in curves.envelopes.items()}
    runs = curves.error.count
    partly = [f"{name}: {fan.count} of {runs} runs" for name, fan in curves.envelopes.items() if fan.count < runs]
    partly += [f"{name}: does not apply" for name, bound in entry.bounds.items() if not bound.floor.count]
    remark = "\n".join(map(label, partly))
    axes.text(0.98, 0.98, remark, transform=axes.transAxes, ha="right", va="top", fontsize="x-small")
    return lines
