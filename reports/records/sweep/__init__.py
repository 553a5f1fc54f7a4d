"""The result of `sweep`."""

from itertools import product
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from reports.records.base import InputFile, Model, Number, Stored, Verdict

Value = bool | int | float | str | None
Tally = dict[Verdict | Literal["failed"], int]
Row = dict[str, Any]
"""A line of results.csv. Its columns depend on the varied settings and on the bounds."""


class Band(Model):
    """Quantiles over `count` runs."""

    count: int
    q10: Number
    median: Number
    q90: Number


class BoundSummary(Model):
    """One bound at one point. Its figures are over the runs to which it applies."""

    verdicts: Tally
    floor_exceeds_diameter: int
    rate: Band
    floor: Band
    looseness: Band


class Fan(Model):
    """Quantiles over `count` runs, at each of some iterations."""

    count: int
    q10: list[Number]
    median: list[Number]
    q90: list[Number]


class Curves(Model):
    """The error and each envelope, as far as the shortest run goes. An envelope is over the runs that it covers."""

    iterations: list[int]
    error: Fan
    envelopes: dict[str, Fan]


class PointSummary(Model):
    """The runs at one point of the grid. `floor` is the theorem's."""

    point: dict[str, Value]
    verdicts: Tally
    observed_floor: Band
    observed_rate: Band
    iterations: Band
    floor: Band
    bounds: dict[str, BoundSummary]
    curves: Curves | None = None
    """Only a sweep over several seeds has them."""
    networks: list[str] = []
    """The first few distinct networks, each in a phrase."""


class Exponent(Model):
    """The p in floor ∝ xᵖ, where x is the setting `axis` and the others are as in `at`."""

    axis: str
    at: dict[str, Value]
    fitted: Number
    low: Number
    high: Number
    predicted: Number
    bound: Number
    points: int
    seed_count: int


class SweepRecord(Stored):
    """A row for each run, and what the rows say together."""

    kind: Literal["sweep"] = "sweep"
    settings: dict[str, JsonValue]
    axes: dict[str, list[Value]]
    seeds: list[int]
    inputs: list[InputFile]
    reused: int
    summary: list[PointSummary]
    exponents: list[Exponent]
    runs: list[dict[str, Value]] = Field(min_length=1)

    @model_validator(mode="after")
    def _covers_the_grid(self) -> Self:
        points = [dict(zip(self.axes, values, strict=True)) for values in product(*self.axes.values())]
        if [entry.point for entry in self.summary] != points or len(self.runs) != len(points) * len(self.seeds):
            raise ValueError("the summary or the runs do not match the grid")
        columns = {*self.axes, *self.runs[0], "seed", "verdict", "failure", "observed_floor", "status", "rows"}
        columns |= {f"{name}.floor_exceeds_diameter" for name in verdicts_of(self.runs[0])}
        if missing := {column for run in self.runs for column in columns - run.keys()}:
            raise ValueError(f"a run lacks {min(missing)!r}")
        return self


def verdicts_of(run: Row) -> dict[str, Any]:
    """Each bound's verdict in a run, or None if the run did not check it."""
    return {column.removesuffix(".verdict"): value for column, value in run.items() if column.endswith(".verdict")}
