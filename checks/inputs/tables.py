"""One DataFrame for each file that `--data` names, whatever its format."""

import csv
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from checks.inputs import formats
from checks.inputs.cells import WORKBOOKS, sheet_rows
from checks.inputs.files import folded, in_order, parquet_parts, read_text, some, tables_in, unpacked
from checks.inputs.footprint import require_problem
from checks.inputs.headers import Wanted, cell_frame, text_frame
from checks.inputs.problem_settings import Frames
from solvers import InputError

_UNREAD = (".zip", ".xz", ".7z", ".tar", ".feather", ".h5", ".hdf5", ".pkl", ".json", ".sav", ".sas7bdat")
_LIBSVM_LINE = re.compile(r"^ *[-+.\deE]+[ \t]+(qid:\d+ +)?\d+:[-+.\deE]+(\s|$)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Table:
    """A file or DataFrame, which `source` names in messages. The frame's index numbers its rows as an editor does."""

    source: str
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    text: bool = False
    """Whether its cells are text or a workbook's, in which a word may be a number or a gap."""
    variables: dict[str, list[str]] = field(default_factory=dict)
    """In a file of arrays, the frame's columns from each. One that is not needed has none."""
    design: list[str] | None = None
    response: str | None = None
    """With `design`: what a file of arrays has in those roles, unless the settings say otherwise."""
    sparse: bool = False
    """Whether the file leaves out the columns that are 0."""
    transposed: bool = False
    site: str | None = None
    """The site that it is named for. A lone table has none."""
    path: Path | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> dict[str, list[str]]:
        """The columns that each name stands for."""
        return {name: [name] for name in self.frame.columns.tolist()} | self.variables

    def find(self, wanted: Iterable[str]) -> list[str]:
        """The columns or variables that are meant, as the table spells them."""
        names = self.names
        hint = "each row's first cell is its name" if self.transposed else "if each column is a sample, add --transpose"
        holds = f"{self.source} has {some(self.variables or names, 30)}" + f"; {hint}" * self.text
        return list(dict.fromkeys(_found(name, names, holds) for name in wanted))

    def place(self, line: int, column: str) -> str:
        """Where a cell is, for a message."""
        along, across = ("column", "row") if self.transposed else ("row", "column")
        return f"{self.source}, {along} {line}, {across} {column!r}"


def matches(name: str, names: Collection[str]) -> list[str]:
    """Exactly this name, or else those that differ from it only in case or spacing."""
    return [name] if name in names else [other for other in names if folded(other) == folded(name)]


def listed(option: str | None, names: Collection[str] = ()) -> list[str]:
    """The names of an option's A,B,C. One of `names` needs no quotes round its commas."""
    if not option or option in names:
        return [option] if option else []
    return [name for name in next(csv.reader([option], skipinitialspace=True)) if name]


def _found(name: str, names: Collection[str], holds: str) -> str:
    if len(found := matches(name, names)) == 1:
        return found[0]
    ends = re.split(r"-|–|:|\.\.", name)
    if not found and len(ends) == 2 and all(matches(end.strip(), names) for end in ends):
        raise InputError(f"{name!r} is a range, and ranges are not read; list each column, with commas between them")
    raise InputError(f"there is no {'single ' * bool(found)}column or variable {name!r}; {holds}")


def read_tables(wanted: Wanted) -> tuple[list[Table], list[str]]:
    """The tables in the order of their sites' names, and notes on what else a folder holds."""
    given, notes = wanted.data, []
    if given is None:
        raise InputError("give the table with --data")
    if isinstance(given, Frames):
        if wanted.sheet is not None:
            raise InputError("--sheet goes with a workbook, and a DataFrame is none")
        sources = {site: "the DataFrame" if site is None else f"the DataFrame of {site}" for site in given.by_site}
        tables = [replace(_of_frame(sources[site], given.by_site[site], wanted), site=site) for site in sources]
    elif isinstance(given, Path) and (parquet_parts(given) or not os.path.isdir(given)):
        tables = [replace(_of_file(given, wanted), path=given)]
    else:
        tables, graph = [], Path(os.path.expanduser(getattr(wanted, "graph", ""))).resolve()
        for path in given if isinstance(given, list) else [given]:
            found, others = tables_in(path) if os.path.isdir(path) and not parquet_parts(path) else ([path], [])
            if not (found := [file for file in found if file == path or file.resolve() != graph]):
                raise InputError(f"the folder {path} holds no data file, such as a .csv, .xlsx or .rds")
            tables += [replace(_of_file(f, wanted), site=site_of(f), path=f) for f in found]
            notes += [f"Not read in {path.resolve().name}: {some(file.name for file in others)}."] * bool(others)
    by_site: dict[str, Table] = {}
    for table in tables:
        if (other := by_site.setdefault(folded(str(table.site)), table)) is not table:
            raise InputError(f"{other.source} and {table.source} both name the site {table.site}; rename one")
    names = in_order(str(table.site) for table in tables)
    return [replace(by_site[folded(name)], transposed=wanted.transpose) for name in names], notes


def site_of(path: Path) -> str:
    """The site that a file is named for."""
    return normalize("NFC", unpacked(path).stem)


def _of_file(path: Path, wanted: Wanted) -> Table:
    suffix, source = ".parquet" if path.is_dir() else unpacked(path).suffix.lower(), str(path)
    packed = path.suffix.lower() * (unpacked(path) != path)
    if suffix in _UNREAD or (packed and suffix in (*WORKBOOKS, *formats.ARRAY_FILES, ".parquet", ".dta")):
        raise InputError(f"{suffix}{packed} files are not read; unpack {path}, or save it as CSV, Excel, R or NumPy")
    if suffix in WORKBOOKS:
        sheet, rows = sheet_rows(path, wanted.sheet)
        return Table(source, *cell_frame(path, rows, wanted), text=True, origin={"sheet": sheet})
    if wanted.sheet is not None:
        raise InputError(f"--sheet goes with a workbook, and {path} is none")
    if suffix in formats.ARRAY_FILES:
        return _of_arrays(source, formats.read_arrays(path), wanted)
    if suffix in formats.FRAME_FILES:
        frame, notes = formats.FRAME_FILES[suffix](path, wanted)
        return replace(_of_frame(source, frame, wanted), notes=notes)
    text = read_text(path, "a table")
    if suffix == ".mtx" or text[:14].lower() == "%%matrixmarket":
        matrix = formats.read_market(path, text)
        return _of_arrays(source, formats.market_entries(matrix) if wanted.entries else {"X": matrix}, wanted)
    if suffix not in (".csv", ".tsv") and _LIBSVM_LINE.search(text[:100_000]):
        if wanted.transpose:
            raise InputError(f"--transpose does not go with {path}: LIBSVM text has a sample in each line")
        variables, base = formats.read_libsvm(path, text)
        note = f"The LIBSVM indices were read as {base}-based. Each column is named, and matched, by its index."
        table = _of_arrays(source, variables, wanted, base)
        return replace(table, sparse=True, origin={"index_base": base}, notes=[note])
    return Table(source, *text_frame(path, text, wanted), text=True)


def _of_frame(source: str, frame: pd.DataFrame, wanted: Wanted) -> Table:
    """The index is no column."""
    if frame.empty:
        raise InputError(f"{source} holds no rows")
    if wanted.transpose:
        named = isinstance(frame.index, pd.RangeIndex) and frame.dtypes.iloc[0].kind == "O"
        frame = (frame.set_index(frame.columns[0]) if named else frame).T.infer_objects()
    names = list(map(str, frame.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source} has two {'rows' if wanted.transpose else 'columns'} named {repeated[0]!r}")
    frame = frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1))
    return Table(source, frame)


def _of_arrays(source: str, arrays: formats.Variables, wanted: Wanted, base: int = 1) -> Table:
    """The arrays that are needed, side by side. Their shapes tell the roles that the settings do not."""
    if wanted.transpose:
        if not any(len(values.shape) == 2 for values in arrays.values()):
            raise InputError(f"--transpose needs a matrix, and {source} holds none; in R, save as.matrix of the frame")
        arrays = {name: formats.transposed(values) for name, values in arrays.items()}
    shapes = {name: tuple(values.shape) for name, values in arrays.items()}
    sizes = (f"{name} ({'×'.join(map(str, shape)) or 1})" for name, shape in shapes.items())
    holds = f"{source} has {some(sizes, 30) or 'no variables'}"
    lone = list(map(len, shapes.values())) == [2]

    def columns(name: str) -> list[str]:
        if len(shapes[name]) != 2:
            return [name]
        require_problem(shapes[name][0], shapes[name][1], 1, "data")  # A small sparse file may declare billions.
        numbers = range(base, base + shapes[name][1])
        return formats.column_names(arrays[name]) or [str(at) if lone else f"{name}[{at}]" for at in numbers]

    def owner(name: str) -> str:
        """The variable of this name, or the matrix that has it as a column."""
        for matrix in () if matches(name, shapes) else (each for each in shapes if len(shapes[each]) == 2):
            named = formats.column_names(arrays[matrix]) or folded(name).startswith(folded(f"{matrix}["))
            if lone or (named and matches(name, columns(matrix))):
                return matrix
        return _found(name, shapes, holds)

    labels = [owner(name) for option in wanted.labels for name in listed(option, shapes)]
    aside = {*labels, *(found for name in listed(wanted.ignore, shapes) for found in matches(name, shapes))}
    of_rank = [[name for name in shapes if len(shapes[name]) == rank and name not in aside] for rank in range(4)]
    design = list(dict.fromkeys(map(owner, listed(wanted.features, shapes))))
    response = wanted.response or (_only_response(of_rank, holds) if wanted.kind else None)
    first = owner(response) if response else (design or of_rank[2] or list(shapes))[0]
    rows = (*shapes[first], 0)[0]
    if not (design or wanted.entries):
        matrices = [name for name in of_rank[2] if name != first]
        design = [name for name in matrices if rows in shapes[name]] or matrices
        if len(design) > 1:
            raise InputError(f"say which is the design with --features; {holds}")
        design = design or [name for name in shapes if shapes[name] == (rows,) or name == first]
    used = {name: columns(name) for name in shapes if name in {first, *design, *labels}}
    repeats = Counter(column for names in used.values() for column in names)
    frames = []
    for name, names in used.items():
        if len(shape := shapes[name]) not in (1, 2) or shape[0] != rows or not math.prod(shape):
            hint = "; it looks transposed, which --transpose switches" if shape[1:] == (rows,) else ""
            raise InputError(f"{name} has shape {shape}, but {first} has {rows} rows{hint}")
        used[name] = [f"{name}.{column}" if repeats[column] > 1 and column != name else column for column in names]
        frames.append(pd.DataFrame(formats.dense(arrays[name]), range(1, rows + 1), used[name]))
    if lone:
        return Table(source, frames[0])
    variables = {name: used.get(name, []) for name in shapes}
    return Table(source, pd.concat(frames, axis=1), variables=variables, design=design, response=response)


def _only_response(of_rank: list[list[str]], holds: str) -> str:
    _, vectors, matrices, split = of_rank
    if split and not vectors:
        raise InputError(f"{holds}; arrays that are already split among agents go with --instance")
    found = matches("y", vectors) or matches("y", matrices) or vectors
    if len(found) != 1 or not matrices:
        raise InputError(f"say which is the response with --response; {holds}")
    return found[0]
