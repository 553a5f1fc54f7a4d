"""The report of `sweep`."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from reports.document import Document, Frame, Plot, Table, Verbatim, data_frame
from reports.records.sweep import Row, SweepRecord, verdicts_of
from reports.records.sweep.grids import VERDICTS, describe, draw_floors, draw_map, map_axes
from reports.records.sweep.paper import paper_plots, paper_tables

_TERMINAL_ROWS = 60
_LISTED_FAILURES = 5
_LISTED_NETWORKS = 4


def view(record: SweepRecord) -> Document:
    """Verdict counts, the observed floor with its spread, each bound beside it, and the exponents."""
    runs, axes, seeds = record.runs, record.axes, record.seeds
    tables = [
        _table("summary", "Observed squared error and rate: medians over seeds, 10% to 90%", _observed(record)),
        _table("bounds", "Each bound: its verdicts, and medians where it applies", _bounds(record)),
    ]
    tables += paper_tables(record)
    notes = []
    if record.exponents:
        tables.append(_table("exponents", "How the floor scales: its exponent in each setting", _exponents(record)))
        notes.append(
            "Exponents: fitted is the mean over seeds of the observed floor's log-log slope, with its 95% interval. "
            "Predicted is the slope of the model's statistical order, and bound that of the theorem's floor, "
            "given only if the theorem applies to every run of the fit."
        )
    tables.append(Table("verdicts", "Runs by verdict", _counts(record), on_terminal=False))
    tables.append(Table("results", "Every run", data_frame(runs), on_terminal=False))
    plots = [
        Plot(f"floor-{axis}", f"The floor against {axis}", partial(draw_floors, record, axis))
        for axis, values in axes.items()
        if len(values) > 1
    ]
    if pair := map_axes(record):
        plots.insert(0, Plot("map", "Where each bound applies", partial(draw_map, record, *pair)))
    plots += paper_plots(record)
    if networks := list(dict.fromkeys(name for entry in record.summary for name in entry.networks)):
        more = " Other runs have others." * (len(networks) > _LISTED_NETWORKS)
        notes.append(f"Network{'s' * (len(networks) > 1)}: {'; '.join(networks[:_LISTED_NETWORKS])}.{more}")
    notes.append(Verbatim(f"Fixed settings: {describe(record.settings) or 'the defaults'}."))
    if any(run["verdict"] == "consistent" for run in runs):
        notes.append("A consistent run's rate and floor are estimates, and the medians include them.")
    if record.reused:
        notes.append(f"{record.reused} of the runs were found stored, with the same settings, data and code.")
    tally = _tally(Counter(run["verdict"] for run in runs))
    theorem = "" if "theorem" in axes else f" of {record.settings.get('theorem', 'theorem2')}"
    shape = " × ".join([*(f"{len(values)} {name}" for name, values in axes.items()), f"{len(seeds)} seed"])
    headline = f"Sweep{theorem} over {shape}{'s' * (len(seeds) > 1)}: {tally}"
    return Document(headline, _warnings(record), tables, plots, notes)


def _table(name: str, title: str, frame: Frame) -> Table:
    return Table(name, title, frame, on_terminal=len(frame) <= _TERMINAL_ROWS, ratios=("floor/observed",))


def _warnings(record: SweepRecord) -> list[str]:
    runs, lines = record.runs, []

    def place(run: Row) -> str:
        return describe({name: run[name] for name in (*record.axes, "seed")})

    for bound in verdicts_of(runs[0]):
        column = f"{bound}.verdict"
        if broken := [run for run in runs if run[column] == "violated"]:
            lines.append(f"{bound} is violated in {len(broken)} of the runs, first at {place(broken[0])}.")
        applying = [run for run in runs if run[column] in ("verified", "consistent")]
        if empty := [run for run in applying if run[f"{bound}.floor_exceeds_diameter"]]:
            lines.append(
                f"The floor of {bound} exceeds the feasible set's squared diameter, and so says nothing, "
                f"in {len(empty)} of the runs to which it applies, first at {place(empty[0])}."
            )
    reasons: dict[str, list[Row]] = {}
    for run in runs:
        if run["failure"]:
            reasons.setdefault(str(run["failure"]), []).append(run)
    for reason, failed in list(reasons.items())[:_LISTED_FAILURES]:
        lines.append(f"{len(failed)} failed, first at {place(failed[0])}: {reason}")
    if unsettled := sum(run["observed_floor"] is None and not run["failure"] for run in runs):
        lines.append(f"{unsettled} of the runs ended before they showed a floor, and are in no median of it.")
    if oscillating := sum(run["status"] == "oscillating" for run in runs):
        lines.append(f"{oscillating} of the runs oscillate, which calls for a smaller step.")
    return lines


def _observed(record: SweepRecord) -> Frame:
    return data_frame(
        entry.point
        | {
            "runs": sum(entry.verdicts.values()),
            "floor": entry.observed_floor.median,
            "10%": entry.observed_floor.q10,
            "90%": entry.observed_floor.q90,
            "rate": entry.observed_rate.median,
            "iterations run": entry.iterations.median,
        }
        for entry in record.summary
    )


def _tally(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts.get(verdict))


def _bounds(record: SweepRecord) -> Frame:
    return data_frame(
        entry.point
        | {"bound": name, "verdicts": _tally(bound.verdicts), "rate": bound.rate.median, "floor": bound.floor.median}
        | {"floor/observed": bound.looseness.median}
        for entry in record.summary
        for name, bound in entry.bounds.items()
    )


def _counts(record: SweepRecord) -> Frame:
    return data_frame(
        entry.point
        | {"bound": name}
        | {verdict: bound.verdicts.get(verdict, 0) for verdict in VERDICTS}
        | {"floor>diameter²": bound.floor_exceeds_diameter}
        for entry in record.summary
        for name, bound in entry.bounds.items()
    )


def _exponents(record: SweepRecord) -> Frame:
    frame = data_frame(
        {"setting": fit.axis, "at": describe(fit.at)}
        | fit.model_dump(exclude={"axis", "at", "seed_count"})
        | {"seeds": fit.seed_count}
        for fit in record.exponents
    )
    return frame if len(record.axes) > 1 else frame.drop(columns="at")
