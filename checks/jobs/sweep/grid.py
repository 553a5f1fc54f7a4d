"""From `--vary` and `--seeds` to the points of the grid."""

import csv
import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from checks.sweep import PointSettings, SweepSettings
from solvers import InputError

MAX_RUNS = 100_000
_VARIABLE = [name for name in PointSettings.model_fields if name != "plugin"]


@dataclass(frozen=True)
class Grid:
    """Every combination of the values on the `axes`, times the `seeds`, over the `fixed` settings."""

    fixed: dict[str, Any]
    axes: dict[str, list[Any]]
    seeds: list[int]

    def points(self) -> list[dict[str, Any]]:
        """The varied settings of each run. The seed changes fastest, then the last axis."""
        names = (*self.axes, "seed")
        return [dict(zip(names, values, strict=True)) for values in product(*self.axes.values(), self.seeds)]


def build_grid(settings: SweepSettings) -> Grid:
    """A value that no run could take is refused here. One that clashes with another setting fails its runs alone."""
    texts = _split(settings.vary)
    if "seed" in texts and settings.seeds:
        raise InputError("--seeds does not go with --vary seed=…")
    count = math.prod(map(len, texts.values())) * (settings.seeds or 1)
    if count > MAX_RUNS:
        raise InputError(f"the sweep has {count} runs, above the limit of {MAX_RUNS}; split it")
    fixed = {name: value for name, value in settings.point.given_options().items() if name not in (*texts, "seed")}
    axes = {name: list(dict.fromkeys(_converted(name, text) for text in texts[name])) for name in texts}
    seeds = axes.pop("seed", list(range(settings.point.seed, settings.point.seed + (settings.seeds or 1))))
    return Grid(fixed, axes, seeds)


def _split(options: Sequence[str]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for option in options:
        given, _, listed = option.partition("=")
        name = given.strip().lstrip("-").replace("-", "_")
        values = [value.strip() for row in csv.reader(listed.splitlines(), skipinitialspace=True) for value in row]
        if not (values and all(values)):
            raise InputError(f"--vary needs NAME=V1,V2 with no empty value, not {option!r}")
        if name not in _VARIABLE:
            close = difflib.get_close_matches(name, _VARIABLE, n=1, cutoff=0.7)
            hint = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(_VARIABLE)}"
            raise InputError(f"cannot vary {given!r}: {hint}")
        if name in texts:
            raise InputError(f"{name} is varied twice; list all its values in one --vary")
        texts[name] = values
    return texts


def _converted(name: str, text: str) -> Any:
    """The value of a setting that takes a list stays text, so that it can label a row."""
    value = SweepSettings.gather({name: text}).given_options()[name]
    return text if isinstance(value, list) else value
