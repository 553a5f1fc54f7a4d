"""Each site's rows as a typed frame: which columns play which role, and which cells are numbers, labels or gaps."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from checks.inputs.cells import MERGED, MISSING, to_number, to_numbers
from checks.inputs.files import Routine, clashes, fingerprint, folded, in_order, some
from checks.inputs.footprint import require_network
from checks.inputs.headers import Wanted
from checks.inputs.problem_settings import DataSettings
from checks.inputs.tables import Table, listed, matches, read_tables
from solvers import InputError
from solvers.problem import Array

_TEXT = "; name the column in --categorical, or leave it out with --ignore"
_TRUTH = {"true": "1", "false": "0"}
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_CODES = (-9, -99, -999, -9999)
"""What surveys write for "not measured"."""

_Y, _SITE, _TRAINS, _TABLE = "\0response", "\0site", "\0trains", "\0table"
"""The columns that go with the features until the rows are dealt. No option can name them."""


@dataclass(frozen=True, eq=False)
class Site:
    """The complete rows of one site, or of a lone table, which has no `name`. Their index is that of their table."""

    name: str | None
    source: str
    frame: pd.DataFrame
    """The features, each of floats or of labels. For a matrix to complete, the labels of its two sides."""
    y: Any
    """A Series, unless no response was read."""
    trains: NDArray[np.bool_]
    """Which rows train. The others test."""
    dropped: int
    gaps: dict[str, int]
    """For each feature that has any, the rows that lacked it."""
    sparse: bool
    """Whether a feature that its file does not list is 0."""
    tables: Any = None
    """Where an agent column draws rows from named tables, a Series with the name of each row's table."""

    def take(self, rows: Any) -> "Site":
        """With only the rows at these places."""
        y, tables = (None if each is None else each.iloc[rows] for each in (self.y, self.tables))
        return replace(self, frame=self.frame.iloc[rows], y=y, trains=self.trains[rows], tables=tables)


@dataclass(frozen=True, eq=False)
class Study:
    """The sites in the order of their names, the keys of a problem's `origin` that say what was read, and notes."""

    sites: list[Site]
    origin: dict[str, Any]
    notes: list[str]
    numbers: dict[str | None, pd.Index]
    """The numbers of all the rows that were read, complete or not, by the name of their table."""

    @property
    def files(self) -> list[dict[str, str]]:
        """The name and the hash of each file that was read."""
        return self.origin.get("data_files") or [*filter(None, [self.origin.get("data_file")])]


def read_rows(
    settings: DataSettings, response: Literal["numbers", "labels"] | None = "numbers", coding: Any = None
) -> Study:
    """Read each table by itself. With the `Coding` of an earlier fit, the features are those of that fit."""
    wanted = Wanted.model_construct(kind=response).model_copy(update=vars(settings))
    if coding:
        fitted = DataSettings(features=coding.columns, categorical=list(coding.levels))
        wanted = wanted.model_copy(update=fitted.model_dump(exclude_unset=True))
    tables, notes = read_tables(wanted)
    for name in listed(settings.ignore, tables[0].names):  # It need not be in every table.
        next((table for table in tables if matches(name, table.names)), tables[0]).find([name])
    if (settings.train_rows or 0) > (most := max(len(table.frame) for table in tables)):
        raise InputError(f"train-rows is {settings.train_rows}, but the longest table has only {most} rows")

    frames, roles, said = zip(*(_typed(table, wanted) for table in tables), strict=True)
    origin = {key: value for key, value in tables[0].origin.items() if all(t.origin.get(key) == value for t in tables)}
    origin |= roles[0] | ({"transposed": True} if settings.transpose else {})
    if files := [fingerprint(table.path) for table in tables if table.path]:
        origin |= {"data_file": files[0]} if tables[0].site is None else {"data_files": files}
    for note in dict.fromkeys(chain(*said)):
        where = [table.site for table, own in zip(tables, said, strict=True) if note in own and table.site]
        notes.append(type(note)(f"{some(where)}: {note}") if 0 < len(where) < len(tables) else note)
    sites = _by_column(frames, tables) if settings.agent_column else list(map(_site, tables, frames))
    if settings.drop_incomplete:
        origin["dropped_rows"] = sum(map(len, frames)) - sum(len(site.frame) for site in sites)
        origin |= {"dropped": {site.name: site.dropped for site in sites}} if sites[0].name is not None else {}
        counts = [f"{site.dropped} at {site.name}" for site in sites if site.name and site.dropped]
        by_site = f" ({some(counts, 6)})" * bool(counts)
        total = f"Left out as incomplete: {origin['dropped_rows']} of {sum(map(len, frames))} rows{by_site}."
        notes += [total] * bool(origin["dropped_rows"])
    if not any(site.trains.any() for site in sites):
        raise InputError(f"none of the first {settings.train_rows} rows, which train, is complete")
    numbers = {table.site: table.frame.index for table in tables}
    return Study([site for site in sites if len(site.frame)], origin, notes, numbers)


def _site(table: Table, frame: pd.DataFrame) -> Site:
    gaps = frame.isna()
    kept = frame[~gaps.any(axis=1)] if gaps.any(axis=None) else frame
    features = kept.drop(columns=[_Y, _SITE, _TRAINS, _TABLE], errors="ignore")
    counts = {str(column): int(count) for column, count in gaps.sum().items() if count and column in features}
    y, trains, dropped = kept.get(_Y), kept[_TRAINS].to_numpy(bool), len(frame) - len(kept)
    return Site(table.site, table.source, features, y, trains, dropped, counts, table.sparse, kept.get(_TABLE))


def _by_column(frames: Sequence[pd.DataFrame], tables: Sequence[Table]) -> list[Site]:
    """The tables are stacked, and each label of the agent column is a site."""
    names, first = list(frames[0]), tables[0].source
    own = (frame[matched(names, list(frame), first, table.source)] for frame, table in zip(frames, tables, strict=True))
    stacked = pd.concat([frame.set_axis(names, axis=1) for frame in own])
    if tables[0].site is not None:
        stacked[_TABLE] = np.repeat(np.array([table.site for table in tables], object), list(map(len, frames)))
    groups = stacked.groupby(_SITE)
    require_network(groups.ngroups)
    labels = in_order(map(str, groups.groups))
    if "None" in labels:
        raise InputError("the agent column holds 'None', which names no agent; leave such a cell empty")
    for one, other in clashes(labels, folded):
        raise InputError(f"the agent column holds {one!r} and {other!r}, which differ only in case or spacing")
    source = some(table.source for table in tables)
    return [_site(replace(tables[0], source=source, site=name), groups.get_group(name)) for name in labels]


def matched(wanted: Sequence[str], own: Sequence[str], theirs: str, source: str) -> list[str]:
    """The name that `source` gives each column of `theirs`. Each must have those of the other."""
    common = set(wanted) & set(own)
    spare = {folded(name): name for name in own if name not in common}
    found = [name if name in common else spare.pop(folded(name), "") for name in wanted]
    absent = [name for name, match in zip(wanted, found, strict=True) if name and not match]
    for lacking, having, names in ((source, theirs, absent), (theirs, source, sorted(set(own) - set(found)))):
        if names:
            raise InputError(
                f"{lacking} lacks the column{'s' * (len(names) > 1)} {some(map(repr, names))}, which {having} has; "
                "spell a column alike at every site, or leave it out with --ignore"
            )
    return found


def _typed(table: Table, settings: Wanted) -> tuple[pd.DataFrame, dict[str, Any], list[str]]:
    """The columns that are used, with NaN for a gap; their roles, as keys of `origin`; and notes."""
    features, labelled, others, roles = _roles(table, settings)
    labelled |= {others[_Y]} if settings.kind == "labels" else set()
    used = list(dict.fromkeys([*features, *others.values()]))
    marks = _Marks.of(table, settings.missing)
    numeric = [name for name in used if name not in labelled]
    numbers = _numbers(table, numeric, marks, others.get(_Y))
    if not settings.features:
        _require_no_index(table, [name for name in numeric if name != others.get(_Y)], numbers)
    labels = pd.DataFrame({name: _labels(table, name, marks) for name in used if name in labelled}, table.frame.index)
    frame = pd.concat([pd.DataFrame(numbers, table.frame.index, numeric, copy=False), labels], axis=1)[used]
    columns = set(used)
    unused = [name for name, own in (table.variables or table.names).items() if columns.isdisjoint(own)]
    notes = [*table.notes, *[Routine(f"Not used: {some(unused)}.")] * bool(unused), *_gap_notes(table, frame, settings)]
    beside = {role: frame[name] for role, name in others.items()}
    trains = np.arange(len(frame)) < (settings.train_rows or len(frame))
    return pd.concat([frame[features], pd.DataFrame({**beside, _TRAINS: trains}, frame.index)], axis=1), roles, notes


def _roles(table: Table, settings: Wanted) -> tuple[list[str], set[str], dict[str, str], dict[str, Any]]:
    """The features' columns, the columns of labels, those of the response and the site, and the keys of `origin`."""
    names = table.names

    def one(name: str, role: str) -> str:
        if len(columns := names[table.find([name])[0]]) != 1:
            raise InputError(f"{role} must be one column, but {name} has {some(columns)}; name one of those")
        return columns[0]

    others = {_SITE: one(settings.agent_column, "the agent column")} if settings.agent_column else {}
    if settings.kind:
        if not (response := settings.response or table.response):
            raise InputError(f"say which is the response with --response; {table.source} has {some(names, 30)}")
        others[_Y] = one(response, "the response")
    ignored = {*chain(*(names[own] for name in listed(settings.ignore, names) for own in matches(name, names)))}
    given = [one(name, "a column of labels") for name in listed(settings.entries or settings.categorical, names)]
    labelled = [name for name in given if name not in ignored]
    if settings.entries and not len(given) == len({*labelled} - {others[_Y]}) == 2:
        raise InputError(f"--entries takes two columns, as ROW,COLUMN, beside the response; not {some(given)}")
    if others.get(_Y, 0) in {*labelled, *ignored, others.get(_SITE)}:
        raise InputError(f"the response {others[_Y]} cannot be categorical, ignored or the agent column")
    if settings.features and (settings.kind or not table.sparse):
        chosen = table.find(listed(settings.features, names))
        if others.get(_Y) in chosen:
            raise InputError(f"{others[_Y]} cannot be both the response and a feature")
    else:
        chosen = labelled if settings.entries else [*(table.frame if table.design is None else table.design), *labelled]
    aside = {*ignored, *others.values()} - {*labelled}
    chosen = [name for name in dict.fromkeys(chosen) if not aside.issuperset(names[name])]
    features = list(dict.fromkeys(column for name in chosen for column in names[name] if column not in aside))
    if not features:
        raise InputError(f"no feature is left beside the response in {table.source}")
    roles: dict[str, Any] = {"entries": features} if settings.entries else {"features": some(chosen)}
    roles |= {key: others[role] for key, role in (("response", _Y), ("agent_column", _SITE)) if role in others}
    return features, {*labelled, *filter(None, [others.get(_SITE)])}, others, roles


@dataclass(frozen=True)
class _Marks:
    """The words of `--missing`, by column. Those for every column stand under None."""

    given: dict[str | None, list[str]]
    text: bool

    @classmethod
    def of(cls, table: Table, options: Sequence[str]) -> "_Marks":
        given: dict[str | None, list[str]] = {None: []}
        for name, sign, word in (option.rpartition("=") for option in options):
            for column in table.names[table.find([name.strip()])[0]] if sign else [None]:
                given.setdefault(column, []).append(word.strip())
        return cls(given, table.text)

    def literal(self, column: str) -> bool:
        """Whether the user has said that nothing is a gap which they did not name."""
        return "none" in self.given[None] or "none" in self.given.get(column, ())

    def words(self, column: str) -> set[str]:
        """Formats that have gaps of their own need no words for them."""
        usual = MISSING if self.text and not self.literal(column) else {""}
        return {*usual, *self.given[None], *self.given.get(column, ())} - {"none"}


def _text(cell: Any) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _labels(table: Table, name: str, marks: _Marks) -> Any:
    """Text, as it is written. Only 7.0 becomes 7, as pandas writes a whole number, unless the column has 7 too."""
    column = table.frame[name]
    codes, distinct = pd.factorize(column.map(_text, na_action="ignore") if column.dtype == object else column)
    texts = [unicodedata.normalize("NFC", _text(cell).strip()) for cell in np.asarray(distinct)]
    written, words = set(texts), marks.words(name)
    plain = (text[:-2] if re.fullmatch(r"-?\d+\.0", text) and text[:-2] not in written else text for text in texts)
    labels = [None if {label, text} & words else label for label, text in zip(plain, texts, strict=True)]
    return np.array([*labels, None], dtype=object)[codes]


def _numbers(table: Table, names: list[str], marks: _Marks, response: str | None) -> Array:
    """The columns side by side, with true as 1 and false as 0, or the place of a cell that is no number."""
    frame, lines = table.frame[names], table.frame.index
    typed = np.array([dtype.kind in "biuf" and dtype.name != "category" for dtype in frame.dtypes], dtype=bool)
    numbers: Array = frame.loc[:, typed].reindex(columns=names).to_numpy(np.float64, copy=True, na_value=np.nan)
    texts = {}
    for at in np.flatnonzero(~typed):
        name, column = names[at], frame.iloc[:, at]
        cells = column.astype(object).where(column.notna(), "").map(str).str.strip()
        gaps = cells.isin(marks.words(name)).to_numpy()
        truths = cells[~gaps].str.lower().isin(_TRUTH).all()
        cells = cells.str.lower().map(_TRUTH) if truths else cells
        remedy = _TEXT
        if name == response:
            two = cells[~gaps].nunique() == 2
            remedy = "; for a response with two values, use fit --family binomial" if two else "; it must be numbers"
        if not (table.text or truths or pd.api.types.infer_dtype(column[~gaps]) in _NUMERIC):
            row = int(gaps.argmin())
            raise InputError(f"{table.place(lines[row], name)} holds {cells.iloc[row]!r}, no real number{remedy}")
        texts[at] = cells.where(~gaps, None).tolist(), remedy
    if places := list(texts):
        columns, remedies = zip(*texts.values(), strict=True)
        numbers[:, places] = to_numbers(columns, lambda row, at: table.place(lines[row], names[places[at]]), remedies)
    for marked, words in marks.given.items():
        for code in map(to_number, words):
            values = numbers if marked is None else numbers[:, names.index(marked)] if marked in names else numbers[:0]
            values[values == code] = np.nan
    for row, at in np.argwhere(np.isinf(numbers))[:1]:
        raise InputError(f"{table.place(lines[row], names[at])} is infinite; correct it or delete the row")
    for at in np.flatnonzero(np.isin(np.fmin.reduce(numbers), _CODES)):
        values = numbers[:, at]
        if np.isin(values[values < 0], _CODES).all() and not marks.literal(names[at]):
            row = int((values < 0).argmax())
            raise InputError(
                f"{table.place(lines[row], names[at])} holds {values[row]:g}, and no measured value there is negative. "
                f"If it stands for a gap, add --missing {values[row]:g}; if it is a value, add --missing none"
            )
    return numbers


def _require_no_index(table: Table, features: list[str], numbers: Array) -> None:
    """The features are the first columns of `numbers`."""
    spans = np.flatnonzero(numbers[-1] == numbers[0] + len(numbers) - 1)
    counting = {at for at in spans if len(numbers) > 4 and (np.diff(numbers[:, at]) == 1).all()}
    for name in (name for at, name in enumerate(features) if at in counting or folded(name) in ("id", "index")):
        raise InputError(
            f"{table.source}: the feature {name!r} looks like an index of the rows; "
            "leave it out with --ignore, or name it in --features"
        )


def _gap_notes(table: Table, frame: pd.DataFrame, settings: DataSettings) -> list[str]:
    """Refuse the gaps, or say which rows they cost."""
    gaps, unit = frame.isna(), "column" if table.transposed else "row"
    counts = gaps.sum()
    lacking, lines, words = list(counts.index[counts > 0]), frame.index[gaps.any(axis=1)], ""
    for name in lacking:
        cells = table.frame[name][gaps[name]]
        for line in (line for line, cell in cells.items() if cell is MERGED):
            raise InputError(f"{table.place(line, name)} is part of a merged cell; unmerge it, and fill in each row")
        if frame[name].dtype.kind != "f" and (named := sorted(set(cells) & MISSING - {"", *settings.missing})):
            words += f" In {name}, {named[0]} was taken as a gap; if it is a name, add --missing none."
    if lacking and not settings.drop_incomplete:
        place = table.place(gaps[lacking[0]].idxmax(), lacking[0])
        raise InputError(f"{place} is missing; fill it in, or leave such rows out with --drop-incomplete.{words}")
    if len(lines) == len(frame):
        raise InputError(
            f"{table.source} has no complete row: {counts.idxmax()!r} is missing in {counts.max()} of {len(frame)}; "
            "leave that column out with --ignore"
        )
    which = f"{unit}{'s' * (len(lines) > 1)} {some(map(str, lines))}"
    notes = [Routine(f"Incomplete for want of {some(lacking)}: {which}."), words.strip()]
    return list(filter(None, notes)) if lacking else []
