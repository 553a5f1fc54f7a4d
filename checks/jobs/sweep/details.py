"""What a run of a sweep keeps besides its line of results.csv: thinned curves, and its network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reports.records.problem import network_phrase
from reports.records.sweep import Curves, Fan, Row
from reports.records.theorem import TheoremRecord

DETAILS = "details"
"""Their key in a row."""

APPLIES = ("verified", "consistent", "violated")

_NETWORKS = 5


def kept_iterations(last: int) -> list[int]:
    """Each of the first ten, and then a fifth more each time. All runs keep the same ones, so none is interpolated."""
    kept = [0]
    while (following := kept[-1] + max(kept[-1] // 5, 1)) <= last:
        kept.append(following)
    return kept


def details(record: TheoremRecord) -> dict[str, Any]:
    """One run's."""
    kept = kept_iterations(record.run.iterations)
    return {
        "network": network_phrase(record.problem),
        "iterations": kept,
        "error": [record.run.error[t] for t in kept],
        "envelopes": {
            name: [bound.envelope[t] for t in kept]
            for name, bound in record.bounds.items()
            if bound.verdict in APPLIES and not bound.run
        },
    }


def without_details(row: Row) -> Row:
    """Its line of results.csv."""
    return {column: value for column, value in row.items() if column != DETAILS}


def summarize_details(runs: Sequence[Row]) -> dict[str, Any]:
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
