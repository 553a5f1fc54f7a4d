"""From rows of cells to named columns: which row is the header, and which rows and columns are no data."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median_high
from typing import Literal

import pandas as pd

from checks.inputs.cells import MISSING, Row, is_number, separator_of, text_rows
from checks.inputs.files import folded, require_room, some
from checks.inputs.problem_settings import EntriesSettings
from solvers import InputError

_SAMPLE = 200
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}

Named = tuple[pd.DataFrame, list[str]]
"""The columns by name, under their rows' numbers in an editor, and a note on everything that was passed over."""


class Wanted(EntriesSettings):
    """The settings, and what the response is read as. None is for new rows, which have none."""

    kind: Literal["numbers", "labels"] | None = "numbers"

    @property
    def labels(self) -> list[str]:
        """The options that name columns of labels, which must never pass through a number."""
        response = self.response if self.kind == "labels" else None
        return list(filter(None, (self.agent_column, self.categorical, self.entries, response)))

    def is_label(self, name: str) -> bool:
        """Whether a column may be one of those."""
        return folded(name) in _names(self.labels)


def _names(options: Sequence[str | None]) -> list[str]:
    return [folded(name) for option in filter(None, options) for name in (*next(csv.reader([option])), option)]


def text_frame(path: Path, text: str, wanted: Wanted) -> Named:
    """The table in delimited text."""
    notes = []
    # Where semicolons are the custom, 1.234 may mean 1234. One number such as 0.5 would rule that out.
    if ";" in text and not re.search(r"\d\.(?!\d{3}\b)\d|(\b0|\d{4})\.\d", text):
        grouped = re.findall(r"\b\d{1,3}\.\d{3}\b", text)[:1]
        notes = [f"The point in {each} was read as a decimal mark, not as a thousands separator." for each in grouped]
    if text.startswith("!") and "\n!series_matrix_table_begin" in text:
        text = re.sub("^!.*", "", text, flags=re.MULTILINE)
        notes.append("The lines that start with ! describe a GEO series, and were passed over.")
    frame, passed = _plain_frame(path, text, wanted) or cell_frame(path, text_rows(path, text), wanted)
    return frame, passed + notes


def _plain_frame(path: Path, text: str, wanted: Wanted) -> Named | None:
    """A long table with a row in each line is read by pandas. Any doubt is left to `cell_frame`, which names it."""
    found = re.match(rf"(?:.*\n){{{_SAMPLE}}}", text)
    if not found or wanted.transpose or (separator := separator_of(head := found[0].split("\n"))) in ("::", " "):
        return None
    with suppress(InputError, ValueError), warnings.catch_warnings(action="ignore"):
        names, rows, notes = _under_header(path, text_rows(path, found[0]), wanted)
        content, start = text.encode(), sum(len(line.encode()) + 1 for line in head[: rows[0].line - 1])
        lines = content.count(b"\n", start, len(content) - 99 + len(content[-99:].rstrip(b"\n"))) + 1
        require_room(path, len(content) + 24 * lines * len(names))
        (body := io.BytesIO(content)).seek(start)
        repeats = Counter(filter(None, names))  # Options know these by other names, so any may hold labels.
        labels = {at: object for at, name in enumerate(names) if wanted.is_label(name) or repeats[name] > 1}
        words = [""] if any(option.endswith("none") for option in wanted.missing) else list(MISSING)
        gaps = {at: words for at in range(len(names)) if at not in labels}
        options = {"keep_default_na": False, "skipinitialspace": True, "float_precision": "round_trip"}
        cells = pd.read_csv(body, sep=separator, header=None, dtype=labels, na_values=gaps, **options)
        blank = cells.isna() | cells.select_dtypes(object).eq("").reindex(columns=cells.columns, fill_value=False)
        # pandas pads a short row, and would take 1.045 for a number beside decimal commas.
        short = blank.iloc[:, -1].any()
        short = short and re.sub(rb'"[^"]*"', b"", content[start:]).count(separator.encode()) != cells.size - lines
        texts = (cells[at].astype(str) for at in gaps if at in cells and cells[at].dtype.kind == "O")
        commas = any(column.str.fullmatch(r"\s*[-+−]?[\d.]*,\d\S*\s*").any() for column in texts)
        if cells.shape == (lines, len(names)) and not (short or commas or blank.all(axis=1).any()):
            return _named(path, cells.set_axis(range(rows[0].line, rows[0].line + lines)), names, notes)
    return None


def cell_frame(path: Path, rows: list[Row], wanted: Wanted) -> Named:
    """Cells stay text until they are used, so a column that is left out may hold anything."""
    if not rows:
        raise InputError(f"{path} holds no rows")
    if wanted.transpose:
        return _transposed(path, rows, wanted)
    names, body, notes = _under_header(path, rows, wanted)
    width = _extent(names)
    for row in (row for row in body if len(row.cells) < width or any(row.cells[width:])):
        fault = f"has more than {width} cells: it goes on after the last named column, {names[width - 1]!r}"
        if len(row.cells) < width:
            fault = f"has {len(row.cells)} of {width} cells: it ends before column {names[len(row.cells)]!r}"
        raise InputError(f"{path}, {_quoted(row)} {fault}")
    cells = pd.DataFrame([row.cells[:width] for row in body], [row.line for row in body], dtype=object)
    return _named(path, cells, names[:width], notes)


def _under_header(path: Path, rows: list[Row], wanted: Wanted) -> tuple[list[str], list[Row], list[str]]:
    """The columns' names, the rows of data, and notes."""
    sought = [folded(wanted.response)] if wanted.response else _names([wanted.features, ""]) or [""]
    start, has_header = _start(rows[:_SAMPLE], sought[0])
    notes = _above(rows[:start])
    body = rows[start + has_header :]
    if not body:
        raise InputError(f"{path} has a header and no rows of data")
    if has_header:
        names = _header(rows[start].cells, body)
    else:
        names = [str(number) if cell else "" for number, cell in enumerate(_fullest(body).cells, 1)]
        notes.append("The table has no header, so its columns are named by their numbers, from 1.")
    return names, body, notes


def _named(path: Path, cells: pd.DataFrame, names: list[str], notes: list[str]) -> Named:
    for cell in cells.iloc[-1]:
        if folded(str(cell)).rstrip(":") in _SUMMARIES and not cells.iloc[:-1].eq(cell).any(axis=None):
            raise InputError(f"{path}, row {cells.index[-1]}: {cell!r} marks a summary of the other rows; delete it")
    repeats, kept = Counter(names), {}
    for at, name in enumerate(names):
        if name and not re.fullmatch(r"Unnamed: 0(\.\d+)?", name):
            kept[at] = name if repeats[name] == 1 else f"{name} (column {at + 1})"
        elif len(filled := cells.index[cells[at].notna() & cells[at].ne("")]) and kept:
            raise InputError(f"{path}, row {filled[0]}: column {at + 1} holds a value but has no name")
        elif len(filled):
            notes.append(f"Column {at + 1} has no name, so it was taken as the rows' index and is not a feature.")
    return cells[list(kept)].set_axis(list(kept.values()), axis=1), notes


def _transposed(path: Path, rows: list[Row], wanted: Wanted) -> Named:
    """A table with a variable in each row, named by its first cell."""
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    width = max(_extent(row.cells) for row in rows)
    named = set(_names([wanted.response, wanted.features, wanted.ignore, *wanted.labels]))
    start = next(
        (at for at, row in enumerate(rows) if 2 * _filled(row) > width - margin or folded(row.cells[0]) in named), 0
    )
    notes = _above(rows[:start])
    top, *body = rows[start:]
    corner = "".join(top.cells[margin : margin + 1])
    if folded(corner) not in named and body and _names_samples(corner, top.cells[margin + 1 : width], width - margin):
        notes.append(f"The samples are named in {_quoted(top)}, which is not a feature.")
    else:
        body.insert(0, top)
    usual = median_high(len(row.cells[:width]) for row in body)
    for row in body:
        if len(row.cells) < usual or any(row.cells[usual:]):
            raise InputError(f"{path}, {_quoted(row)} has {len(row.cells)} cells, where the other rows have {usual}")
    names = [" ".join(row.cells[margin].split()) for row in body]
    if all(map(is_number, names)) and not named & set(names) and body[0] is top:
        names, margin = [str(number) for number in range(1, len(body) + 1)], margin - 1
        notes.append("The table's rows have no names, so they are named by their numbers, from 1.")
    elif "" in names:
        raise InputError(f"{path}, row {body[names.index('')].line} holds values but has no name; name or delete it")
    lines, repeats = range(margin + 2, usual + 1), Counter(names)
    if not lines:
        raise InputError(f"{path} has names and no columns of data")
    numbered = set(filter(str.isdecimal, top.cells[margin + 1 : usual]))
    if body[0] is top and len(numbered) == len(lines) > 3 and not (wanted.features or folded(names[0]) in named):
        raise InputError(
            f"{path}, {_quoted(top)} may be the samples' numbers or a feature; "
            f"leave {names[0]!r} out with --ignore, or name it in --features"
        )
    names = [name if repeats[name] == 1 else f"{name} (row {row.line})" for name, row in zip(names, body, strict=True)]
    return pd.DataFrame([row.cells[margin + 1 : usual] for row in body], names, lines, dtype=object).T, notes


def _names_samples(corner: str, cells: list[str], width: int) -> bool:
    """A first row is no variable if it has no name, or if its cells are distinct words or count the samples."""
    # R's write.table leaves the corner out, so the row is short, and starts with the first sample's name.
    words = not any(is_number(cell) or cell.lower() in ("true", "false") for cell in cells)
    counting = any(cells == [str(base + at) for at in range(len(cells))] for base in (0, 1)) and not is_number(corner)
    distinct = len(set(cells) - MISSING) == len(cells)
    return not corner or counting or (distinct and (words or (is_number(corner) and len(cells) == width - 2)))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _extent(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)


def _fullest(rows: list[Row]) -> Row:
    return max(rows[:_SAMPLE], key=_filled)


def _quoted(row: Row) -> str:
    return f"row {row.line} ({' '.join(filter(None, row.cells))[:40]!r})"


def _above(rows: list[Row]) -> list[str]:
    return [f"Passed over above the table: {some(map(_quoted, rows), 5)}."] * bool(rows)


def _start(rows: list[Row], response: str) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    numbers = [sum(map(is_number, row.cells)) for row in rows]
    numeric = [index for index, count in enumerate(numbers) if count]
    if not numeric:
        return rows.index(_fullest(rows)), True
    # The surest sign of the header is the response's name, above the first row that is complete.
    complete = numbers.index(median_high(filter(None, numbers)))
    naming = [row for row in rows[:complete] if response and response in map(folded, row.cells)]
    if naming and not is_number(response):
        aligned = (row for row in naming if _extent(row.cells) == _extent(rows[complete].cells))
        return rows.index(next(aligned, naming[-1])), True
    # Otherwise: a title fills fewer cells than the data.
    width = median_high(_filled(rows[index]) for index in numeric)
    first = next(index for index in numeric if _filled(rows[index]) >= width - (width > 3))
    worded = [row for index, row in enumerate(rows[:first]) if not numbers[index] and 2 * _filled(row) > width]
    if worded:
        return rows.index(_fullest(worded)), True
    # Names may be numbers too: pandas' 0, 1, 2, …, or wavelengths beside a word. A response given by its
    # number says that such a word is a bad cell of a table without a header.
    top, last = rows[first].cells, rows[numeric[-1]].cells
    counting = list(map(str, range(len(top))))
    word = any(not is_number(name) and is_number(cell) for name, cell in zip(top, last, strict=False))
    has_header = top in (counting, ["", *counting[:-1]]) or (word and not is_number(response))
    return first if has_header else numeric[0], has_header


def _header(cells: list[str], body: list[Row]) -> list[str]:
    names = [" ".join(cell.split()) for cell in cells]
    if names[0] == "#" and any(names[1:]) and len(names) == len(body[0].cells) + 1:  # NumPy's savetxt.
        return names[1:]
    if all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in body):
        # R's write.table leaves out the cell above the row names, which are 1, 2, … or words.
        index = [row.cells[0] for row in body]
        if index == list(map(str, range(1, len(body) + 1))) or not any(map(is_number, index)):
            return ["", *names]
    return names
