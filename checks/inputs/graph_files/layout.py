"""A table's rows without the comments, titles and margins around them, and the matrix that they may be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.cells import Row, is_number, text_rows, to_number, to_numbers
from checks.inputs.files import folded, some
from checks.inputs.footprint import require_network
from checks.inputs.formats import column_names, dense, read_arrays, read_market
from checks.inputs.graph_files.graph import OWN_WEIGHTS, SHEET_ERROR, GraphFile, node_name, require_distinct
from solvers import InputError
from solvers.problem.arrays import finite_array

_HEADERS = (("source", "target"), ("from", "to"), ("src", "dst"))
_COMMENT_LINE = re.compile(rf"\s*(?!{SHEET_ERROR})[#%]")
_ATTRIBUTES = re.compile(r"""([ \t,;|])\{(?:['"].*)?\}\s*(?:[#%].*)?$""")
_WORD = re.compile(r'(?:"[^"]*")+(?!\S)|\S+')
# Two nodes, and then a comment. Between spaces, any later word may start it. Between separators, where a name may hold
# spaces, the sign must follow a space, and is a name's own before a digit (lab #1) or before the next separator.
_SPACED_EDGE = re.compile(rf"(\s*+(?>{_WORD.pattern})(?:\s++(?>{_WORD.pattern}))+?)(\s+(?!{SHEET_ERROR})[#%].*)")
_SEPARATED_EDGE = re.compile(
    r'((?:"[^"]*"|[^\t,;|])*+[\t,;|]\s*+(?:"[^"]*"|[^"])+?)'
    rf"(\s(?!{SHEET_ERROR})[#%](?:\s.*|(?!\d)[^\t,;|]*))"
)


@dataclass(frozen=True)
class Layout:
    """`separated` is false where only spaces divide the cells. What was taken as a comment is kept, by its line."""

    rows: list[Row]
    separated: bool = True
    notes: list[str] = field(default_factory=list)
    comment_lines: dict[int, str] = field(default_factory=dict)
    comments: dict[int, str] = field(default_factory=dict)


def named_ends(row: Row) -> list[int] | None:
    """The columns of an edge's source and target, if the row names them."""
    names = list(map(folded, row.cells))
    return next(([names.index(name) for name in pair] for pair in _HEADERS if set(pair) <= set(names)), None)


def text_layout(path: Path, text: str) -> Layout:
    """The table in a text file."""
    lines = dict(enumerate(text.split("\n"), 1))
    comment_lines = {number: _ATTRIBUTES.sub("", line) for number, line in lines.items() if _COMMENT_LINE.match(line)}
    filled = {number: line for number, line in lines.items() if line.strip() and number not in comment_lines}
    if filled and all(map(_ATTRIBUTES.search, filled.values())):
        rows = [_networkx_edge(path, number, line) for number, line in filled.items()]
        weighted = any("'weight':" in line for line in filled.values())
        notes = [f"{path.name}: the edges' weights were not used. {OWN_WEIGHTS}"] * weighted
        return Layout(rows, False, notes, comment_lines)
    filled = {number: _ATTRIBUTES.sub("", line) for number, line in filled.items()}
    bare = (re.sub(r'"[^"]*"|\s[#%]\s.*', "", line).strip(" ") for line in filled.values())
    separated = 2 * sum(bool(re.search(r"[\t,;|]", line)) for line in bare) >= len(filled)
    comments = {}
    for number, line in filled.items():
        if re.search("[#%]", line) and (parts := (_SEPARATED_EDGE if separated else _SPACED_EDGE).fullmatch(line)):
            filled[number], comments[number] = parts.groups()
    # Typed lists mix tabs and spaces. Tabs alone separate only where names hold spaces.
    if not separated or all(len(line.split()) <= 2 and not re.search("[,;|]", line) for line in filled.values()):
        filled = {number: "\t".join(_WORD.findall(line)) for number, line in filled.items()}
    layout = sheet_layout(path, text_rows(path, "\n".join(filled.get(number, "") for number in lines)))
    return replace(layout, separated=separated, comment_lines=comment_lines, comments=comments)


def _networkx_edge(path: Path, number: int, line: str) -> Row:
    """networkx writes two names without quotes and then their attributes, with one separator throughout."""
    edge, separator, _ = _ATTRIBUTES.split(line, maxsplit=1)
    cells = edge.split() if separator == " " else [cell.strip() for cell in edge.split(separator)]
    if len(cells) != 2:
        raise InputError(
            f"{path}, row {number}: {edge[:40]!r} is not two nodes; "
            f"where names hold the separator {separator!r}, save the graph as GraphML"
        )
    return Row(number, cells)


def sheet_layout(path: Path, rows: list[Row]) -> Layout:
    """Drop the title above a table and the empty columns beside it, and give R's row names an empty heading."""
    if not rows:
        raise InputError(f"{path} holds no edges")
    first = next((at for at, row in enumerate(rows) if not _is_title(row)), len(rows) - 1)
    titles, rows = rows[:first], rows[first:]
    if titles and not named_ends(rows[0]):
        _require_no_edge(path, titles, rows)
    filled = [index for row in rows for index, cell in enumerate(row.cells) if cell]
    start, stop = min(filled), max(filled) + 1
    top, *body = (Row(row.line, row.cells[start:stop]) for row in rows)
    side = [row.cells[0] for row in body if len(row.cells) == len(top.cells) + 1]
    counted = all(map(str.isdecimal, side)) and not any(map(is_number, top.cells))
    if 0 < len(set(side)) == len(body) and top.cells[:1] != [""] and (counted or named_ends(top)):
        top = Row(top.line, ["", *top.cells])
    passed = some(repr("".join(row.cells)) for row in titles)
    return Layout([top, *body], notes=[f"{path.name}: passed over as a title: {passed}."] * bool(titles))


def _is_title(row: Row) -> bool:
    return sum(map(bool, row.cells)) == 1 and not any(map(is_number, row.cells))


def _require_no_edge(path: Path, titles: list[Row], rows: list[Row]) -> None:
    """A title of one or two words that names a node is an edge with an end, or its separator, missing."""
    names = {node_name(word) for row in rows for cell in row.cells for word in cell.split()}
    for line, cells in titles:
        words = list(map(node_name, re.split(r"[\s,;|]+", "".join(cells))))
        if len(words) <= 2 and names.intersection(words):
            raise InputError(
                f"{path}, row {line}: an edge needs two nodes, separated as in the other rows, not {''.join(cells)!r}; "
                "if it is a title, start it with #"
            )


def stored_matrix(path: Path, directed: bool) -> GraphFile:
    """The square matrix of a NumPy, MATLAB or R file."""
    variables = read_arrays(path)
    square = [name for name, item in variables.items() if len(item.shape) == 2 and item.shape[0] == item.shape[1]]
    names = ["W"] if "W" in square else square
    if len(names) != 1:
        shapes = some(f"{name} {item.shape}" for name, item in variables.items())
        raise InputError(f"{path} must hold one square matrix, or one named W; it has {shapes}")
    stored: Any = variables[names[0]]
    return _matrix(path, stored, column_names(stored), directed)


def matrix_market(path: Path, text: str, directed: bool) -> GraphFile:
    """A Matrix Market file, sparse or dense."""
    stored = read_market(path, text)
    if stored.shape[0] != stored.shape[1]:
        raise InputError(f"{path}: W must be square, but it has {stored.shape[0]} rows and {stored.shape[1]} columns")
    return _matrix(path, stored, None, directed)


def typed_matrix(path: Path, rows: list[Row], directed: bool) -> GraphFile | None:
    """The matrix, if the rows are one: a list of edges has no fractions for nodes, and more nodes than 0 and 1."""
    if named_ends(rows[0]):
        return None
    top = list(map(node_name, rows[0].cells))
    labelled = _is_labelled(rows)
    ids, rows = _without_labels(top, rows, labelled)
    width = len(rows[0].cells)
    firsts = np.array([to_number(cell) for row in rows for cell in row.cells[:2]])
    fractions = ((firsts > 0) & (firsts < 1)).sum() > 1
    square = len(rows) == width > 1 and all(map(is_number, rows[-1].cells))
    hollow = width == 3 and all(row.cells[at : at + 1] == ["0"] for at, row in enumerate(rows))
    if not (labelled or fractions or (square and (width > 3 or hollow or (abs(firsts) <= 1).all()))):
        return None
    for row in rows:
        if len(row.cells) != len(rows):
            raise InputError(
                f"{path}: W must be square, but of its {len(rows)} rows, row {row.line} has {len(row.cells)} entries"
            )
    if ids and "" in ids:
        raise InputError(f"{path}, row {rows[ids.index('')].line}: its node has no name, or a formula's error for one")
    down, across = ([folded(name) for name in names] for names in (ids or [], top[-width:]))
    if sorted(down) == sorted(across) and down != across:
        raise InputError(f"{path}: the rows and the columns name the nodes in different orders")
    columns = list(zip(*(row.cells for row in rows), strict=True))
    numbers = to_numbers(columns, lambda row, at: f"{path}, row {rows[row].line}, column {at + 1}")
    return _matrix(path, numbers, ids, directed)


def _is_labelled(rows: list[Row]) -> bool:
    """Whether names on top recur on the side of numbers. That is a matrix, even with a bad cell or a row of totals."""
    top = {folded(cell) for cell in rows[0].cells[1:] if cell}
    side = {folded(row.cells[0]) for row in rows[1:] if any(map(is_number, row.cells[1:3]))}
    return len(top & side) > 1 and not any(map(is_number, top))


def _without_labels(top: list[str], rows: list[Row], labelled: bool) -> tuple[list[str] | None, list[Row]]:
    """The nodes' names and the rest, if the rows have the shape of a matrix with names on top, or on the side too."""
    body = rows[1:]
    if not body or any(0 < to_number(cell) < 1 for cell in top):
        return None, rows
    side = [node_name(row.cells[0]) for row in body]
    named = not top[0] or side == top or (side == top[1:] and not is_number(top[0]))
    if labelled or (named and all(len(row.cells) == len(body) + 1 for row in body)):
        return side, [Row(row.line, row.cells[1:]) for row in body]
    if len(body) == len(top) == len(set(top)) and all(abs(to_number(cell)) <= 1 for cell in body[-1].cells):
        return top, body
    return None, rows


def _matrix(path: Path, stored: Any, ids: Sequence[str] | None, directed: bool) -> GraphFile:
    require_network(stored.shape[0])
    matrix = finite_array("W", dense(stored))
    names = list(map(node_name, ids)) if ids else None
    require_distinct(path, names or ())
    if np.isin(matrix, (0, 1)).all() and not matrix.diagonal().any():
        note = f"{path.name} holds only 0 and 1, so it was read as an adjacency matrix and not as W."
        return GraphFile(matrix > 0, names, notes=[note + " Each edge runs from its row to its column." * directed])
    return GraphFile(matrix, names)
