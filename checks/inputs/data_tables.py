"""The table of each file or DataFrame that `--data` names."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from checks.inputs.array_files import ARRAY_FILES, Variables, column_names, read_arrays, read_libsvm, transposed
from checks.inputs.cells import WORKBOOKS, point_notes, sheet_rows, text_rows
from checks.inputs.files import COMPRESSED, fingerprint, read_text, some, tables_in, unpacked
from checks.inputs.footprint import require_problem
from checks.inputs.frames import FRAME_FILES, frame_columns
from checks.inputs.problem_settings import DataSettings, Frames
from checks.inputs.sites import distinct_sites
from checks.inputs.tables import named_columns, transposed_columns
from checks.inputs.variables import DataTable, dense
from solvers import InputError

_UNREAD = (".zip", ".xz", ".7z", ".tar", ".feather", ".h5", ".hdf5", ".pkl", ".json", ".sav", ".sas7bdat")
_LIBSVM_LINE = re.compile(r"^ *[-+.\deE]+[ \t]+(qid:\d+ +)?\d+:[-+.\deE]+(\s|$)", re.MULTILINE)


def read_tables(settings: DataSettings) -> tuple[list[DataTable], dict[str, Any], list[str]]:
    """The tables in their sites' order, the keys of a problem's `origin` that identify them, and notes.

    A lone file or DataFrame gives one table, whose `site` is None.
    """
    given, notes = settings.data, list[str]()
    if isinstance(given, Frames):
        if settings.sheet is not None:
            raise InputError("--sheet goes with a workbook, and a DataFrame is none")
        tables = [_of_frame(site, frame, settings.transpose) for site, frame in given.by_site.items()]
    elif isinstance(given, Path) and not os.path.isdir(given):
        tables = [_of_file(given, settings)]
    else:
        paths, notes = _site_files(given if isinstance(given, list) else [given], getattr(settings, "graph", ""))
        tables = [replace(_of_file(path, settings), site=normalize("NFC", unpacked(path).stem)) for path in paths]
    if tables[0].site is None:
        table = tables[0]
        return tables, table.origin | ({"data_file": fingerprint(table.path)} if table.path else {}), table.notes
    tables = [tables[place] for place in distinct_sites([(str(table.site), table.source) for table in tables])]
    origin = {key: value for key, value in tables[0].origin.items() if all(t.origin.get(key) == value for t in tables)}
    if files := [fingerprint(table.path) for table in tables if table.path]:
        origin["data_files"] = files
    sites: dict[str, list[str]] = {}
    for table in tables:
        for note in table.notes:
            sites.setdefault(note, []).append(str(table.site))
    return tables, origin, notes + [f"{some(names)}: {note}" for note, names in sites.items()]


def _site_files(given: Sequence[Any], graph: str) -> tuple[list[Path], list[str]]:
    """A folder stands for the data files in it. The network's file may lie among them."""
    paths, notes = [], []
    for path in given:
        if not os.path.isdir(path):
            paths.append(path)
            continue
        found, others = tables_in(path)
        found = [file for file in found if file.resolve() != Path(os.path.expanduser(graph)).resolve()]
        if not found:
            raise InputError(f"the folder {path} holds no data file, such as a .csv, .xlsx or .rds")
        paths += found
        notes += [f"Not read in {path.resolve().name}: {some(file.name for file in others)}."] if others else []
    return paths, notes


def _of_frame(site: str | None, frame: Any, transpose: bool) -> DataTable:
    source = "the DataFrame" if site is None else f"the DataFrame of {site}"
    return DataTable(source, frame_columns(source, frame, transpose), site=site, transposed=transpose)


def _of_file(path: Path, settings: DataSettings) -> DataTable:
    variables, origin, notes = _variables(path, settings)
    if len(variables) == 1 and len((only := next(iter(variables.values()))).shape) == 2:
        variables = _columns_of(only)
    return DataTable(str(path), variables, path=path, transposed=settings.transpose, origin=origin, notes=notes)


def _variables(path: Path, settings: DataSettings) -> tuple[Variables, dict[str, Any], list[str]]:
    suffix, packed = unpacked(path).suffix.lower(), path.suffix.lower() in COMPRESSED
    if suffix in _UNREAD or (packed and suffix in (*WORKBOOKS, *ARRAY_FILES, ".parquet", ".dta")):
        kind = suffix + path.suffix.lower() * packed
        raise InputError(f"{kind} files are not read; unpack {path}, or save it as CSV, Excel, R, MATLAB or NumPy")
    origin: dict[str, Any] = {}
    if suffix in WORKBOOKS:
        origin["sheet"], rows = sheet_rows(path, settings.sheet)
        notes = []
    elif settings.sheet is not None:
        raise InputError(f"--sheet goes with a workbook, and {path} is none")
    elif suffix in ARRAY_FILES:
        return _turned(path, read_arrays(path), settings.transpose), {}, []
    elif suffix in FRAME_FILES:
        return frame_columns(str(path), FRAME_FILES[suffix](path), settings.transpose), {}, []
    else:
        text = read_text(path, "a table")
        if suffix not in (".csv", ".tsv") and _LIBSVM_LINE.search(text[:100_000]):
            if settings.transpose:
                raise InputError(f"--transpose does not go with {path}: LIBSVM text has a sample in each line")
            variables, base = read_libsvm(path, text)
            why = "no index is 0" if base else "the index 0 occurs"
            return variables, {"index_base": base}, [f"The LIBSVM indices were read as {base}-based, since {why}."]
        rows, notes = text_rows(path, text), point_notes(text)
    if settings.transpose:
        wanted = [settings.response, settings.agent_column, settings.categorical, settings.features, settings.ignore]
        columns, passed = transposed_columns(path, rows, [names for names in wanted if names])
    else:
        columns, passed = named_columns(path, rows, settings.response)
    return columns, origin, passed + notes


def _turned(path: Path, variables: Variables, transpose: bool) -> Variables:
    if not transpose:
        return variables
    if not any(len(values.shape) == 2 for values in variables.values()):
        raise InputError(f"--transpose needs a matrix, and {path} holds none; in R, save as.matrix of the data frame")
    return {name: transposed(values) if len(values.shape) == 2 else values for name, values in variables.items()}


def _columns_of(matrix: Any) -> Variables:
    """A lone matrix is a table, with the response among its columns."""
    require_problem(matrix.shape[0], matrix.shape[1], 1, "data")
    names = column_names(matrix) or map(str, range(1, matrix.shape[1] + 1))
    return dict(zip(names, dense(matrix).T, strict=True))
