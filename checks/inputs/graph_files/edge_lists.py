"""Plain edge lists: an optional header, then an edge in each row. What could be read in two ways is refused."""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path

from checks.inputs.cells import Row, is_number, to_number
from checks.inputs.files import folded, some
from checks.inputs.graph_files.graph import OWN_WEIGHTS, GraphFile, from_edges, gaps, node_name, require_one_spelling
from checks.inputs.graph_files.layout import Layout, named_ends
from solvers import InputError

_ADD_HEADER = "name the nodes' columns source and target in a header"
_OTHER_FORMATS = "or give an adjacency list the suffix .adjlist, and SIF the suffix .sif"
_HEADER_ROWS = 20

Edges = list[tuple[str, str]]


def edge_list(path: Path, layout: Layout, directed: bool) -> GraphFile:
    """The graph of the rows."""
    header, rows, notes = _split_header(path, layout.rows)
    named = named_ends(header) if header else None
    # An unnamed first column is an index.
    ends = named or ([1, 2] if header and not header.cells[0] else [0, 1])
    edges = _edges(path, rows, ends)
    width = min((len(row.cells) for row in rows), default=2)
    # Rows of a matrix, of which the last may hold totals.
    entries = _nodes(edges[: max(3, len(edges) - 1)])
    if width > 2 and len(edges) > (2 if named else 1) and all(0 <= to_number(end) <= 1 for end in entries):
        raise InputError(
            f"{path}, row {rows[0].line} looks like part of a matrix, but W must be square, with any names "
            "in the first row and column. The names source and target, from and to, or src and dst mark an edge list"
        )
    if not header:
        notes += _check_first_row(path, layout, edges, directed)
    if not named:
        _require_two_columns(path, layout, header, rows, ends[1] + 1)
    elif not directed and set(edges) != {(target, source) for source, target in edges}:
        notes.append(f"{path.name}: each edge was taken to run both ways. For one-way edges, give --directed.")
    if width > 2 + (header is not None and not header.cells[0]):
        notes.append(f"{path.name}: only columns {ends[0] + 1} and {ends[1] + 1}, the nodes, were used. {OWN_WEIGHTS}")
    notes += _check_comment_lines(path, layout, _nodes(edges), width)
    notes += _check_comments(path, layout, rows, ends)
    return from_edges(path, edges, directed, notes)


def _nodes(edges: Edges) -> set[str]:
    return {end for edge in edges for end in edge}


def _split_header(path: Path, rows: list[Row]) -> tuple[Row | None, list[Row], list[str]]:
    """The header if there is one, the rows of edges, and a note on the choice."""
    for index, row in enumerate(rows[:_HEADER_ROWS]):
        if ends := named_ends(row):
            above, below = rows[:index], rows[index + 1 :]
            nodes = {cell for other in below for end in ends for cell in other.cells[end : end + 1] if cell}
            if any(all(map(is_number, other.cells[:2])) or nodes.intersection(other.cells[:1]) for other in above):
                raise InputError(f"{path}, row {row.line}: a header stands below the first edges; move it to the top")
            if again := next((other for other in below if other.cells == row.cells), None):
                raise InputError(f"{path}, row {again.line}: the header stands here again; delete it")
            note = f"{path.name}: the rows above the header in row {row.line} were passed over."
            return row, below, [note] * bool(above)
    top, *body = rows
    numeric = [all(map(is_number, row.cells[:2])) for row in body]
    if body and not top.cells[0] and len(top.cells) > 2:
        reason = "its first cell is empty, as above row names"
    elif body and not any(map(is_number, top.cells[:2])) and all(numeric):
        reason = "it alone is not numeric"
    elif body and _counts_columns(top) and not any(is_number(cell) for row in body for cell in row.cells[:2]):
        reason = "it alone is numeric"
    else:
        return None, rows, []
    return top, body, [f"{path.name}: row {top.line} was taken as a header, as {reason}."]


def _counts_columns(row: Row) -> bool:
    """Whether the row is 0, 1, …, the header that pandas gives to unnamed columns."""
    return row.cells == list(map(str, range(len(row.cells))))


def _edges(path: Path, rows: list[Row], ends: list[int]) -> Edges:
    for line, cells in rows:
        if len(cells) <= max(ends) or not all(cells[end] for end in ends):
            raise InputError(f"{path}, row {line}: an edge needs two nodes, not {' '.join(cells).strip()[:40]!r}")
    width = min((len(row.cells) for row in rows), default=2)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{path}, row {line} has more cells than other rows; give one edge per row "
                f"and quote a name that holds the separator, {_OTHER_FORMATS}"
            )
    return [(node_name(row.cells[ends[0]]), node_name(row.cells[ends[1]])) for row in rows]


def _check_first_row(path: Path, layout: Layout, edges: Edges, directed: bool) -> list[str]:
    """The first row was taken as an edge. Refuse it if it can only be a header, and say so if it may be one."""
    (source, target), top, others = edges[0], layout.rows[0], _nodes(edges[1:])
    if others and not any(is_number(end) or end in others for end in edges[0]):
        require_one_spelling(path, sorted(_nodes(edges)))  # A slip is the likelier cause.
        raise InputError(
            f"the network is not connected: node {source} reaches only node {target}. "
            f"If row {top.line} of {path} is a header, name its columns source and target"
        )
    for mark in ",;":
        if all((first + second).count(mark) == 1 for first, second in edges):
            raise InputError(f"{path}, row {top.line}: every row could also be split at {mark!r}; {_ADD_HEADER}")
    # Spaces may be the separator, of names such as a,b or #7, and the lines that were passed over may be edges then.
    passed = layout.notes or any(re.match(r"\s*[#%]\w", line) for line in layout.comment_lines.values())
    spaced = all(" " in "".join(row.cells[:2]) or row.line in layout.comments for row in layout.rows)
    if passed and layout.separated and spaced:
        raise InputError(f"{path}, row {top.line}: every row could also be split at a space; {_ADD_HEADER}")
    repeated = ("0", "1") in edges[1:] or (not directed and ("1", "0") in edges)
    if others and _counts_columns(top) and not repeated and (layout.separated or "0" not in others):
        return [
            f"{path.name}: row {top.line} was taken as an edge from 0 to 1. "
            "If it is the header that pandas writes, delete it, or name the columns source and target."
        ]
    return []


def _require_two_columns(path: Path, layout: Layout, header: Row | None, rows: list[Row], stop: int) -> None:
    """No header names the nodes' columns. Those from `stop` on must be attributes, and not possibly nodes."""
    table = [[node_name(cell) for cell in row.cells[stop - 2 :] if cell] for row in rows]
    extras = {cell for cells in table for cell in cells[2:]}
    if not extras or (header and "weight" in map(folded, header.cells[stop : stop + 1])):
        return
    sources, targets = ({cells[at] for cells in table} for at in (0, 1))
    if words := {cell for cell in extras if not is_number(cell)}:
        # SIF's relation varies no more than the column after it. A split inside both names joins their halves.
        middle = len(targets) <= len({cell for cells in table for cell in cells[2:3]}) or all(" " in t for t in targets)
        numbered = all(map(is_number, sources | targets)) and not _counts_rows(table)
        doubtful = bool(words & (sources | targets)) or (middle and sources.isdisjoint(targets) and not numbered)
    else:
        # In an adjacency list, and after an index, no row starts like another and the further numbers are nodes.
        skipped = gaps(sources | targets | extras)
        listed = not header and skipped == [] and all(len(set(cells)) == len(cells) for cells in table)
        whole = skipped is not None or (sources == {"0"} and gaps(extras) is not None)
        distinct = len(sources) == len(table)
        doubtful = distinct and whole and (listed or _may_be_indexed(table, header is not None, layout.separated))
    if doubtful:
        line, cells = next((row.line, cells) for row, cells in zip(rows, table, strict=True) if cells[2:])
        raise InputError(
            f"{path}, row {line} is ambiguous: which of {some(map(repr, cells))} are nodes? "
            f"Quote names that hold the separator, {_ADD_HEADER}, {_OTHER_FORMATS}"
        )


def _counts_rows(table: list[list[str]]) -> bool:
    return any(all(cells[0] == str(at) for at, cells in enumerate(table, base)) for base in (0, 1))


def _may_be_indexed(table: list[list[str]], headed: bool, separated: bool) -> bool:
    """Whether the first column has a heading or counts the rows, and the next two are a connected graph too."""
    import networkx as nx

    if not (headed or _counts_rows(table)) or any(len(set(cells[1:3])) < 2 for cells in table):
        return False
    # One weight on every edge of a path also gives that, so it counts only in the form that pandas writes.
    uniform = len({cells[2] for cells in table}) == 1 and not (headed or (separated and table[0][0] == "0"))
    return not uniform and bool(nx.is_connected(nx.Graph([tuple(cells[1:3]) for cells in table])))


def _check_comment_lines(path: Path, layout: Layout, nodes: set[str], width: int) -> list[str]:
    """A comment with the shape of an edge is one that was switched off, or one from a node such as #1."""
    # A lone edge may be all that the comments left of a table, so it tells nothing about the nodes.
    lone = layout.separated and len(nodes) <= 2
    passed, numbered = [], not lone and all(map(is_number, nodes))
    for line, text in layout.comment_lines.items():
        splits = (next(csv.reader([text.strip()[:1000]], delimiter=mark)) for mark in "\t;,| ")
        for cells in ([node_name(cell.strip()) for cell in split] for split in splits):
            shaped = len(cells) == width and (not nodes.isdisjoint(cells) or (lone and cells[0][1:2].strip()))
            if not (shaped or cells[0] in nodes):
                continue
            bare = cells[0].lstrip("#%")
            switched_off = numbered or (bare in nodes and not is_number(bare))
            if cells[0] in nodes or not (switched_off or bare[:1] in ("", " ")):
                raise InputError(
                    f"{path}, row {line} may be a comment or an edge from {cells[0]!r}; "
                    f"put the name in double quotes, or a space after the {cells[0][0]}"
                )
            passed.append(str(line))
            break
    return [f"{path.name}: passed over as comments, though they look like edges: rows {some(passed)}."] * bool(passed)


def _check_comments(path: Path, layout: Layout, rows: list[Row], ends: list[int]) -> list[str]:
    """A comment straight after a name may be the rest of that name, as in lab #A."""
    uses = Counter(row.cells[end] for row in rows for end in ends)
    cut = [row for row in rows if row.line in layout.comments and len(row.cells) - 1 in ends]
    tails = defaultdict(list)
    for line, cells in cut:
        name, tail = cells[-1], layout.comments[line].rstrip()
        tails[name].append(tail)
        glued = all(each.lstrip()[1:2].strip() for each in tails[name]) if len(tails[name]) == uses[name] else False
        numbering = tail.lstrip()[1:2].isdigit() or (glued and len(set(tails[name])) > 1)
        if name + tail in uses or (numbering and not is_number(name)):
            raise InputError(
                f"{path}, row {line}: {tail.strip()!r} may be a comment or part of a name; "
                "put the name in double quotes, or the comment on a line of its own"
            )
    lines = [str(row.line) for row in cut if not is_number(row.cells[-1])]
    return [f"{path.name}: a comment was cut from the last name in rows {some(lines)}."] * bool(lines)
