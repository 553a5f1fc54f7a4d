"""A design and a response from the tables of `--data`, pooled over the sites."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checks.inputs.data_tables import read_tables
from checks.inputs.files import folded, some
from checks.inputs.footprint import require_problem
from checks.inputs.levels import Levels, pooled_levels
from checks.inputs.problem_settings import DataSettings
from checks.inputs.roles import Roles, assign_roles
from checks.inputs.sites import site_name, site_names
from checks.inputs.variables import DataTable, Rows
from solvers import InputError
from solvers.problem import Array


@dataclass(frozen=True, eq=False)
class Dataset:
    """X (N, d) and y (N,) as read, with their names. `sites` names each row's agent, if the data does."""

    X: Array
    y: Array
    features: list[str]
    response: str
    sites: list[str] | None
    trains: NDArray[np.bool_]
    """Which rows train. The others test."""
    origin: dict[str, Any]
    notes: list[str]


def read_data(settings: DataSettings) -> Dataset:
    """Pick the response and the design in each table, and stack the tables with their columns matched by name."""
    tables, origin, notes = read_tables(settings)
    sites = assign_roles(tables, settings)
    first, longest = sites[0], max(sites, key=lambda site: site.rows)
    train = settings.train_rows or longest.rows
    if train > longest.rows:
        raise InputError(f"train-rows is {train}, but {longest.table.source} has only {longest.rows} rows")
    require_problem(sum(site.rows for site in sites), max(site.width for site in sites), 1, "data")
    kept = [
        complete_rows(site.table, site.used) if settings.drop_incomplete else np.arange(site.rows) for site in sites
    ]
    X, y, features, levels = _pooled(sites, kept)
    trains = np.concatenate(kept) < train
    if not trains.any():
        raise InputError(f"none of the first {train} rows, which train, is complete")

    unused = ([name for name in site.table.variables if name not in used] for site in sites for used in [{*site.used}])
    if names := dict.fromkeys(chain(*unused)):
        notes.append(f"Not used: {some(names)}.")
    notes += [note for column in levels for note in column.notes]
    origin |= {"response": first.response, "features": some(first.features)}
    origin |= {"categorical": {column.name: column.levels for column in levels}} if levels else {}
    origin |= {"transposed": True} if settings.transpose else {}
    holders = None
    if first.holder:
        labels = [site.table.labels(str(site.holder), rows, "agent") for site, rows in zip(sites, kept, strict=True)]
        holders = site_names(list(chain(*labels)), f"the agent column {first.holder!r}")
        origin["agent_column"] = first.holder
    elif first.table.site is not None:
        by_site = ([str(site.table.site)] * len(rows) for site, rows in zip(sites, kept, strict=True))
        holders = list(chain(*by_site))
    if settings.drop_incomplete:
        origin["dropped_rows"] = sum(site.rows for site in sites) - len(y)
        notes += [_dropped(site, rows) for site, rows in zip(sites, kept, strict=True)]
        if holders:
            origin["dropped"] = _dropped_by_site(sites, kept, holders)
        if first.holder and origin["dropped_rows"]:
            notes.append(f"Left out, by agent: {some(f'{name} {n}' for name, n in origin['dropped'].items())}.")
    return Dataset(X, y, features, first.response, holders, trains, origin, notes)


def complete_rows(table: DataTable, names: Sequence[str]) -> Rows:
    """The places of the rows that have a value in each of these variables."""
    gaps = {name: table.missing(name) for name in names}
    rows = np.flatnonzero(~np.any(list(gaps.values()), axis=0))
    if not len(rows):
        worst = max(gaps, key=lambda name: int(gaps[name].sum()))
        raise InputError(
            f"{table.source} has no complete row: {worst!r} is missing in {gaps[worst].sum()} of {len(gaps[worst])}; "
            "leave that column out with --ignore"
        )
    return rows


def _columns(site: Roles) -> list[str]:
    """The names of the features before any is coded, with a matrix's columns in its place."""
    return [column for name in site.features for column in site.table.feature_names(name)]


def _matched(first: Roles, site: Roles) -> list[str]:
    """The site's own name for each of the first site's columns."""
    wanted, own = _columns(first), _columns(site)
    common = set(wanted) & set(own)
    spare = {folded(name): name for name in own if name not in common}
    found = [name if name in common else spare.pop(folded(name), None) for name in wanted]
    matched = set(found)
    for lacking, having, names in (
        (site, first, [name for name, match in zip(wanted, found, strict=True) if match is None]),
        (first, site, [name for name in own if name not in matched]),
    ):
        if names:
            raise InputError(
                f"the site {lacking.table.site} ({lacking.table.source}) lacks the column{'s' * (len(names) > 1)} "
                f"{some(map(repr, names))}, which {having.table.site} has; spell a column alike at every site, "
                "or leave it out with --ignore"
            )
    return list(map(str, found))


def _pooled(sites: Sequence[Roles], kept: Sequence[Rows]) -> tuple[Array, Array, list[str], list[Levels]]:
    """X, y and the features' names, in the first site's order. Indicators stand where their column stood."""
    first, columns = sites[0], _columns(sites[0])
    spelled = [columns, *(_matched(first, site) for site in sites[1:])]
    levels: dict[int, Levels] = {}
    for at, name in enumerate(columns):
        if name in first.categorical:
            labels = (site.table.labels(own[at], rows) for site, own, rows in zip(sites, spelled, kept, strict=True))
            levels[at] = pooled_levels(name, list(chain(*labels)))
    for name in first.categorical - set(columns):
        first.table.labels(name)  # It is a matrix, which this refuses.
    groups = [levels[at].features if at in levels else [name] for at, name in enumerate(columns)]
    features, starts = list(chain(*groups)), np.cumsum([0, *map(len, groups)])
    if not features:
        raise InputError(f"no feature is left beside the response: {some(columns)} has only one level")
    ends = np.cumsum([0, *map(len, kept)])
    require_problem(int(ends[-1]), len(features), 1, "data")

    X, y = np.zeros((ends[-1], len(features))), np.empty(ends[-1])
    for site, own, rows, start, end in zip(sites, spelled, kept, ends, ends[1:], strict=False):
        numeric = [name for name in site.features if name not in site.categorical]
        numbers = site.table.numbers([*numeric, site.response], rows)
        places = np.delete(starts[:-1], list(levels))
        if site is not first:
            place = dict(zip(own, starts, strict=False))
            read = [column for name in numeric for column in site.table.feature_names(name)]
            if len(place) < len(own):
                raise InputError(f"{site.table.source} has two features of one name, so they cannot be matched")
            places = np.array([place[column] for column in read], dtype=np.intp)
        X[start:end, places], y[start:end] = numbers[:, :-1], numbers[:, -1]
    for at, column in levels.items():
        rows = np.flatnonzero(column.codes)
        X[rows, starts[at] + column.codes[rows] - 1] = 1
    return X, y, features, list(levels.values())


def _dropped(site: Roles, kept: Rows) -> str:
    table, rows = site.table, np.setdiff1d(np.arange(site.rows), kept)
    at, unit = "" if table.site is None else f" at {table.site}", "column" if table.transposed else "row"
    if not len(rows):
        return f"No {unit} is incomplete{at}."
    lines = some(str(table.line(site.response, row)) for row in rows)
    lacking = some(name for name in site.used if table.missing(name).any())
    listed = f"{unit}{'s' * (len(rows) > 1)} {lines}"
    return f"Left out as incomplete{at}: {len(rows)} of {site.rows} {unit}s ({listed}), for want of {lacking}."


def _dropped_by_site(sites: Sequence[Roles], kept: Sequence[Rows], holders: Sequence[str]) -> dict[str, int]:
    """A row that names no agent counts for none."""
    counts = Counter(dict.fromkeys(holders, 0))
    for site, rows in zip(sites, kept, strict=True):
        if site.holder:
            named = np.flatnonzero(~site.table.missing(site.holder))
            counts.update(map(site_name, site.table.labels(site.holder, np.setdiff1d(named, rows))))
        else:
            counts[str(site.table.site)] = site.rows - len(rows)
    return dict(counts)
