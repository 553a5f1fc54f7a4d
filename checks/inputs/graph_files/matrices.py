"""A square matrix: the user's own W, or an adjacency matrix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.cells import Row, is_number, to_number, to_numbers
from checks.inputs.files import folded, some
from checks.inputs.footprint import require_network
from checks.inputs.formats import column_names, dense, read_arrays, read_market
from checks.inputs.graph_files.graph import GraphFile, require_distinct
from checks.inputs.graph_files.layout import named_ends
from checks.inputs.graph_files.names import node_name
from solvers import InputError
from solvers.problem.arrays import finite_array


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
