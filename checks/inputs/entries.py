"""The observed entries of a matrix, from tables that have one in each line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checks.inputs.data_files import complete_rows
from checks.inputs.data_tables import read_tables
from checks.inputs.files import folded, some
from checks.inputs.graph_files import in_order
from checks.inputs.problem_settings import EntriesSettings
from checks.inputs.sites import site_names
from checks.inputs.variables import DataTable, Rows
from solvers import InputError
from solvers.problem import Array
from solvers.problem.arrays import scaled_array


@dataclass(frozen=True, eq=False)
class Side:
    """The rows or the columns of the matrix: their labels in order, and each entry's place among them."""

    name: str
    labels: tuple[str, ...]
    places: Rows


@dataclass(frozen=True, eq=False)
class Entries:
    """As read. `sites` names each entry's agent, if the data does."""

    rows: Side
    columns: Side
    values: Array
    trains: NDArray[np.bool_]
    """Which entries train. The others test."""
    sites: list[str] | None
    origin: dict[str, Any]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Source:
    """One table, its own names for the columns that are used, and its lines that are kept."""

    table: DataTable
    row: str
    column: str
    response: str
    holder: str | None
    kept: Rows

    @property
    def length(self) -> int:
        return int(self.table.variables[self.response].shape[0])


def read_entries(settings: EntriesSettings) -> Entries:
    """Pool the tables. The labels are sorted, so that the order of the lines does not change the matrix."""
    tables, origin, notes = read_tables(settings)
    sources = [_source(table, settings) for table in tables]
    first, longest = sources[0], max(sources, key=lambda source: source.length)
    train = settings.train_rows or longest.length
    if train > longest.length:
        raise InputError(f"train-rows is {train}, but {longest.table.source} has only {longest.length} rows")
    trains = np.concatenate([source.kept for source in sources]) < train
    if not trains.any():
        raise InputError(f"none of the first {train} rows, which train, is complete")

    def labels(role: str, what: str) -> list[str]:
        return [label for each in sources for label in each.table.labels(getattr(each, role), each.kept, what)]

    values = scaled_array(first.response, np.concatenate([_values(source) for source in sources]))
    rows = _side(first.row, labels("row", "row of the matrix"))
    columns = _side(first.column, labels("column", "column of the matrix"))
    origin = origin | {"entries": [first.row, first.column], "response": first.response}
    origin |= {"transposed": True} if settings.transpose else {}
    holders = None
    if first.holder:
        holders = site_names(labels("holder", "agent"), f"the agent column {first.holder!r}")
        origin["agent_column"] = first.holder
    elif first.table.site is not None:
        holders = [str(source.table.site) for source in sources for _ in source.kept]
    notes = [*notes, *_unused(sources), *_alike(rows), *_alike(columns)]
    if settings.drop_incomplete:
        origin["dropped_rows"] = sum(source.length for source in sources) - len(values)
        notes += [_dropped(source) for source in sources if len(source.kept) < source.length]
    return Entries(rows, columns, values, trains, holders, origin, notes)


def _source(table: DataTable, settings: EntriesSettings) -> _Source:
    if len(pair := table.listed(settings.entries)) != 2:
        raise InputError(f"--entries takes two columns, as ROW,COLUMN, not {settings.entries!r}; {table}")
    if not settings.response:
        raise InputError(f"--entries needs --response, the column of the observed values; {table}")
    if settings.agent_column and table.site is not None:
        raise InputError("--agent-column does not go with a file for each site: each file is an agent")
    row, column, response = map(table.find, (*pair, settings.response))
    if len({row, column, response}) < 3:
        raise InputError(f"--entries and --response must name three different columns, not {row}, {column}, {response}")
    holder = table.find(settings.agent_column) if settings.agent_column else None
    used = [row, column, response, *filter(None, [holder])]
    shapes = {name: tuple(table.variables[name].shape) for name in used}
    if len(set(shapes.values())) > 1 or len(shapes[response]) != 1 or not shapes[response][0]:
        raise InputError(f"{some(shapes)} must be columns of one length, with an entry in each line; {table}")
    kept = complete_rows(table, used) if settings.drop_incomplete else np.arange(shapes[response][0])
    return _Source(table, row, column, response, holder, kept)


def _values(source: _Source) -> Array:
    try:
        return source.table.numbers([source.response], source.kept)[:, 0]
    except InputError as error:
        # What mends a feature of text is of no use for the only column of values.
        raise InputError(str(error).partition("; name the column in --categorical")[0]) from error


def _side(name: str, labels: Sequence[str]) -> Side:
    """Labels are text, so 007 is not 7. But 7.0 is, if 7 occurs or all are like it, as pandas may write IDs."""
    distinct = set(labels)
    whole = {label: match[1] for label in distinct if (match := re.fullmatch(r"(-?\d+)\.0+", label))}
    merged = {label: other for label, other in whole.items() if other in distinct or len(whole) == len(distinct)}
    ordered = tuple(in_order(merged.get(label, label) for label in distinct))
    place = {label: at for at, label in enumerate(ordered)}
    place |= {label: place[other] for label, other in merged.items()}
    return Side(name, ordered, np.array([place[label] for label in labels], dtype=np.intp))


def _alike(side: Side) -> list[str]:
    """Such labels may be slips, or identifiers in which every character counts, so they are only pointed out."""
    first: dict[str, str] = {}
    pairs = []
    for label in side.labels:
        plain = "".join(filter(str.isprintable, folded(label))).rstrip(".,;").lstrip("0")
        if first.setdefault(plain, label) != label:
            pairs.append(f"{first[plain]!r} and {label!r}")
    note = f"These labels of {side.name} look alike, but were kept apart: {some(pairs, 6)}."
    return [note] if pairs else []


def _unused(sources: Sequence[_Source]) -> list[str]:
    names = {
        name: None
        for source in sources
        for name in source.table.variables
        if name not in (source.row, source.column, source.response, source.holder)
    }
    return [f"Not used: {some(names)}."] if names else []


def _dropped(source: _Source) -> str:
    table, rows = source.table, np.setdiff1d(np.arange(source.length), source.kept)
    lines = some(str(table.line(source.response, row)) for row in rows)
    at = "" if table.site is None else f" at {table.site}"
    return f"Left out as incomplete{at}: {len(rows)} of {source.length} rows ({lines})."
