"""Delimited text and spreadsheets as rows of cells, and cells as numbers."""

import csv
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from checks.inputs.files import folded, reading, require_room, require_unzipped, some
from checks.inputs.footprint import table_bytes
from solvers import InputError
from solvers.problem import Array

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

MISSING = frozenset(("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", ".", "?"))
"""How R, spreadsheets, pandas, databases, SAS, Stata and Weka write that a value is missing."""

_SEPARATORS = "\t;,|"
_COLONS = "::"
"""MovieLens' separator. The csv module takes only one character, so it is read as a tab."""
_SAMPLE = 100
_SPACED_THEN_NAME = re.compile(r'^ *[-+.\d][^\s,;|"]*( +[^\s,;|"]+)+\s+"[^"]*"\s*$')
"""Numbers with spaces between them, then a quoted name. What the name holds, or a tab before it, is no separator."""
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class _Merged(str):
    """Empty, as any blank cell, and told from one by its identity."""


MERGED = _Merged()
"""A workbook's cell that a merged one covers."""


class Row(NamedTuple):
    """A row that is not blank. `line` is its number in an editor or a spreadsheet."""

    line: int
    cells: list[str]


def text_rows(path: Path, text: str) -> list[Row]:
    """Split text on its separator: a tab, semicolon, comma, bar or two colons, or else runs of spaces."""
    lines = text.split("\n")
    # The line that tells Excel the separator, and the fence around a pasted table, are no part of the table.
    lines = ["" if re.fullmatch(r'"?sep=."?|```\w*', line.strip()) else line for line in lines]
    with reading(path, "a table"):
        separator = separator_of(lines)
        if separator == _COLONS:
            separator, lines = "\t", [line.replace("\t", " ").replace(_COLONS, "\t") for line in lines]
        if separator == " ":
            lines = [" ".join(line.split()) for line in lines]
        require_room(path, table_bytes(len(text), len(lines) + sum(line.count(separator) for line in lines)))
        return list(_split(path, lines, separator))


def separator_of(lines: list[str]) -> str:
    """The one that gives the most lines the same width. A comma loses a tie, as it may be a decimal mark."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE))

    def agreeing(separator: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=separator))) for line in sample if separator in line)
        return max((lines for width, lines in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreeing)
    if sum(line.count(_COLONS) > 1 for line in sample) >= max(agreeing(best), len(sample) / 2, 1):
        return _COLONS
    bare = [_SPACED_THEN_NAME.sub("", line) for line in sample]
    return best if 2 * sum(best in line for line in bare) >= len(sample) else " "


def _split(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 1
    for cells in reader:
        # A quotation mark that never closes would swallow the rows below it.
        if reader.line_num > start and any(cell.count(separator) >= len(cells) - 1 for cell in cells if "\n" in cell):
            raise InputError(f"{path}, row {start}: a quotation mark opens and does not close")
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(start, cells)
        start = reader.line_num + 1


def sheet_rows(path: Path, sheet: str | None) -> tuple[str, list[Row]]:
    """The name and rows of the given sheet or, by default, of the only one that holds a table of numbers."""
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook"), _silenced():
        require_unzipped(path, 10)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if sheet is None or folded(name) == folded(sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}; it has {some(book.sheet_names)}")
        grids = {name: _grid(book.get_sheet_by_name(name)) for name in names}
    sheets = {name: [Row(line, row) for line, row in enumerate(grid, 1) if any(row)] for name, grid in grids.items()}
    names = [name for name in names if sum(sum(map(is_number, row.cells)) > 1 for row in sheets[name][:_SAMPLE]) > 1]
    names = names or [name for name in sheets if sheets[name]] or list(sheets)[:1]
    if len(names) > 1:
        shapes = (f"{name} ({len(sheets[name])}×{len(grids[name][0])})" for name in names)
        raise InputError(f"{path} has several sheets of data: {some(shapes)}; choose the data's with --sheet")
    return names[0], sheets[names[0]]


@contextmanager
def _silenced() -> Iterator[None]:
    """The workbook reader is Rust, which prints a panic on standard error before Python hears of it."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _grid(sheet: Any) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False)
    grid = [
        [repr(cell).removesuffix(".0") if type(cell) is float else str(cell).strip() for cell in row] for row in rows
    ]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in grid[top : bottom + 1]:
            row[left : right + 1] = [cell or MERGED for cell in row[left : right + 1]]
    return grid


def to_number(cell: str) -> float:
    """The value with either decimal mark, or NaN. Python alone would read the label 2020_01 as a number."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Whether the cell holds a finite number."""
    return math.isfinite(to_number(cell))


def to_numbers(
    columns: Sequence[Sequence[Any]], place: Callable[[int, int], str], remedies: Sequence[str] = ()
) -> Array:
    """Columns of cells as a (rows, columns) array, with NaN where a cell is no text.

    `place(row, column)` names a cell, and `remedies` end the message on a column of words.
    """
    numbers = np.empty((len(columns[0]), len(columns)))
    marks: dict[str, tuple[int, int]] = {}
    proven = False
    for column, given in enumerate(columns):
        cells = [cell if isinstance(cell, str) else "0" for cell in given]
        gaps = np.array([not isinstance(cell, str) for cell in given])
        numbers[:, column] = np.where(gaps, np.nan, list(map(to_number, cells)))
        if not ((finite := np.isfinite(numbers[:, column])) | gaps).all():
            row = int((finite | gaps).argmin())
            mend = (
                "; correct it, or name it as a gap with --missing" if finite.any() else "".join(remedies[column:][:1])
            )
            if row == 0 and finite.any() and len(columns) > 1 and not any(is_number(str(each[0])) for each in columns):
                mend = "; if the row holds units or more names, delete it"
            raise InputError(f"{place(row, column)} {_fault(cells[row], mend)}")
        joined = "".join(cells)
        for mark in ",.":
            if mark in joined and mark not in marks:
                marks[mark] = (next(row for row, cell in enumerate(cells) if mark in cell), column)
        if "," in joined and not proven:
            proven = any("," in cell and not _GROUPED.fullmatch(cell) for cell in cells)
    found = {mark: f"{place(row, column)} holds {columns[column][row]!r}" for mark, (row, column) in marks.items()}
    mend = "save the numbers with one decimal mark and no thousands separators"
    if len(found) == 2:
        raise InputError(f"{found[',']}, but {found['.']}; {mend}")
    if "," in found and not proven:
        raise InputError(f"{found[',']}, where the comma may mark decimals or thousands; {mend}")
    return numbers


def _fault(cell: str, remedy: str) -> str:
    if is_number(re.sub(r"(?<=\d)[,.'’\s](?=\d{3}(\D|$))", "", cell)):
        return f"holds {cell!r}; save the numbers without thousands separators"
    fault = f"holds {cell[:40]!r}, which is not a finite number" if cell else "is empty or holds a formula's error"
    return fault + remedy
