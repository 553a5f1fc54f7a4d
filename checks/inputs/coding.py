"""From typed frames to a design. The sites agree on the columns and levels by their names alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from checks.inputs.cells import is_number, to_number
from checks.inputs.files import Routine, alike, clashes, folded, in_order, some
from checks.inputs.footprint import require_problem
from checks.inputs.rows import Site, matched
from checks.inputs.units import Moments
from solvers import InputError
from solvers.problem import Array

_TABULATED = 200
"""Beyond this many features, the table of sites has only those that are constant or have gaps somewhere."""


@dataclass(frozen=True)
class Schema:
    """What a site tells the others: its number of training rows, its columns, and the levels in those rows."""

    source: str
    rows: int
    columns: list[str]
    levels: dict[str, set[str]]
    sparse: bool

    @classmethod
    def of(cls, site: Site) -> "Schema":
        """A column of identifiers is refused before it could leave the site."""
        labelled = [str(name) for name, dtype in site.frame.dtypes.items() if dtype.kind != "f"]
        levels = {name: set(site.frame[name][site.trains].unique()) for name in labelled}
        for name in levels:
            _require_no_identifier(name, len(levels[name]), int(site.trains.sum()), 50)
        source = site.source if site.name is None else f"the site {site.name} ({site.source})"
        return cls(source, int(site.trains.sum()), site.frame.columns.tolist(), levels, site.sparse)


@dataclass(frozen=True)
class Coding:
    """The columns in order, and the levels of the categorical ones. Each level but the first has an indicator."""

    columns: list[str]
    levels: dict[str, list[str]]
    notes: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def agree(cls, schemas: Sequence[Schema]) -> "Coding":
        """The columns are matched by name, and take the first site's order and spelling."""
        first, rows = schemas[0], sum(schema.rows for schema in schemas)
        if all(schema.sparse for schema in schemas):
            return cls(in_order(chain(*(schema.columns for schema in schemas))), {})
        spelled = [matched(first.columns, each.columns, first.source, each.source) for each in schemas]
        levels, notes = {}, []
        for name in first.levels:
            held = [each.levels[own[first.columns.index(name)]] for each, own in zip(schemas, spelled, strict=True)]
            found = levels[name] = _pooled(name, held)
            _require_no_identifier(name, len(found), rows, 10)
            fate = f"the levels {some(found)}; {found[0]} is the reference"
            fate = fate if found[1:] else f"the one level {found[0]}, so it gives no feature"
            notes += [Routine(f"The categorical column {name} has {fate}."), *alike(name, found)]
        if not (coding := cls(first.columns, levels, notes)).names:
            raise InputError(f"no feature is left beside the response: {some(first.columns)} has only one level")
        return coding

    @property
    def names(self) -> list[str]:
        """The features. Indicators stand where their column stood."""
        return [feature for name in self.columns for feature in self.features(name)]

    def features(self, name: str) -> list[str]:
        """Those of one column."""
        return [f"{name}={level}" for level in self.levels[name][1:]] if name in self.levels else [name]

    def design(self, site: Site) -> Array:
        """X for all of a site's rows, in the file's units."""
        frame = site.frame.reindex(columns=self.columns, fill_value=0.0) if site.sparse else site.frame
        frame = frame[matched(self.columns, frame.columns.tolist(), "the fit", site.source)]
        starts = np.cumsum([0, *(len(self.features(name)) for name in self.columns)])
        require_problem(len(frame), int(starts[-1]), 1, "data")
        numeric = np.array([name not in self.levels for name in self.columns])
        X = np.zeros((len(frame), starts[-1]))
        X[:, starts[:-1][numeric] if self.levels else slice(None)] = frame.loc[:, numeric].to_numpy(np.float64)
        for at in np.flatnonzero(~numeric):
            name, (codes, labels) = self.columns[at], pd.factorize(frame.iloc[:, at])
            key = str.lower if _are_truths(self.levels[name]) else str
            places = pd.Index(map(key, self.levels[name])).get_indexer(list(map(key, labels)))[codes]
            for row in np.flatnonzero(places < 0)[:1]:
                raise InputError(
                    f"{site.source}, row {frame.index[row]}: {name} has the level {labels[codes[row]]!r}, "
                    f"which no training row has; those have {some(self.levels[name])}"
                )
            X[np.flatnonzero(places), starts[at] + places[places > 0] - 1] = 1
        return X

    def site_table(self, sites: Mapping[str, tuple[Moments, Mapping[str, int]]]) -> tuple[list[object], list[str]]:
        """From each site's moments and gaps: a record for each feature there, and notes on those that are constant."""
        sources = [(name, feature) for name in self.columns for feature in self.features(name)]
        gaps = [{folded(name): count for name, count in own.items()} for _, own in sites.values()]
        steady = np.array([moments.constant for moments, _ in sites.values()])
        odd = steady & ~steady.all(axis=0)
        records: list[object] = []
        notes = []
        for at, (name, feature) in enumerate(sources):
            lacking = [own.get(folded(name), 0) for own in gaps]
            if len(sources) > _TABULATED and not (any(lacking) or odd[:, at].any()):
                continue
            for (site, (moments, _)), count, flat in zip(sites.items(), lacking, odd[:, at], strict=True):
                mean, spread = float(moments.mean[at]), float(moments.spread[at])
                records.append({"feature": feature, "site": site, "mean": mean, "spread": spread, "gaps": count})
                if flat and moments.rows > 1 and name not in self.levels:
                    notes.append(f"column {feature} is {mean:g} throughout {site}")
        note = f"Constant at one site but not at others: {some(notes, 8)}. If that means not measured, leave the "
        note += "column out, with --ignore or from --features."
        return records, [note] * bool(notes)


def _pooled(name: str, held: Sequence[set[str]]) -> list[str]:
    """Numbers sort by value and text by code point. One site's TRUE is another's True."""
    labels = sorted(set().union(*held))
    if _are_truths(labels):
        return [label for _, label in sorted({label.lower(): label for label in reversed(labels)}.items())]
    # Within a site, as for the genotypes Aa and aa, case may be meant.
    meant = {folded(label) for own in held for pair in clashes(own, folded) for label in pair}
    for first, second in (pair for pair in clashes(labels, folded) if folded(pair[0]) not in meant):
        raise InputError(f"{name} is {first!r} at one site and {second!r} at another; spell each level in one way")
    return sorted(labels, key=to_number) if all(map(is_number, labels)) else labels


def _are_truths(labels: Iterable[str]) -> bool:
    return {label.lower() for label in labels} <= {"true", "false"}


def _require_no_identifier(name: str, levels: int, rows: int, few: int) -> None:
    if levels > max(few, 0.75 * rows):
        raise InputError(
            f"{name} has {levels} levels in {rows} rows, so it is an identifier; leave it out with --ignore"
        )
