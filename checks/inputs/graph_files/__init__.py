"""Networks from files: the choice of a reader. docs/reference/formats.md gives the formats and the grammar."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from checks.inputs.cells import WORKBOOKS, sheet_rows
from checks.inputs.files import read_text, unpacked
from checks.inputs.formats import ARRAY_FILES
from checks.inputs.graph_files import formats, layout
from checks.inputs.graph_files.edge_lists import edge_list
from checks.inputs.graph_files.graph import GraphFile, node_name
from checks.inputs.graph_files.layout import Layout, sheet_layout, text_layout
from solvers import InputError

__all__ = ["GraphFile", "node_name", "read_graph"]

_BY_SUFFIX = {
    ".gml": formats.gml,
    ".json": formats.node_link,
    ".mtx": layout.matrix_market,
    ".adjlist": formats.adjacency_list,
    ".sif": formats.sif,
}
# Formats that announce themselves, and would make a wrong edge list under another suffix.
_BY_START = {
    r"%+MatrixMarket": layout.matrix_market,
    r"(%.*\n\s*)*\*(network|vertices)\b": formats.pajek,
    r'\{\s*"': formats.node_link,
    r"graph\s*\[\s": formats.gml,
}


def read_graph(path: Path, directed: bool = False) -> GraphFile:
    """The network in a file of any format. If `directed`, matrix[i, j] is set where i hears j: an edge j → i."""
    graph = _read(path, directed)
    if graph.matrix.dtype != bool:
        return graph
    if directed:
        return replace(graph, matrix=graph.matrix.T)
    for source, target in np.argwhere(graph.matrix > graph.matrix.T)[:1]:
        edge = f"{graph.nodes[source]} -> {graph.nodes[target]}"
        raise InputError(f"the directed edge {edge} has no way back; add it to {path}, or give --directed")
    return graph


def _read(path: Path, directed: bool) -> GraphFile:
    suffix = unpacked(path).suffix.lower()
    if unpacked(path) != path and suffix in (*ARRAY_FILES, *WORKBOOKS):
        raise InputError(f"{path}: only text is read compressed; expand the file first")
    if suffix in (".graphml", ".xml"):
        return formats.graphml(path, directed)
    if suffix in ARRAY_FILES:
        return layout.stored_matrix(path, directed)
    if suffix in WORKBOOKS:
        return _table(path, sheet_layout(path, sheet_rows(path, None)[1]), directed)
    text = read_text(path, "a graph", formats.PARSED)
    announced = (reader for start, reader in _BY_START.items() if re.match(start, text.lstrip(), re.IGNORECASE))
    if reader := _BY_SUFFIX.get(suffix) or next(announced, None):
        return reader(path, text, directed)
    if suffix in (".gexf", ".dot", ".gv") or text.lstrip().startswith(("<?xml", "<graphml")):
        raise InputError(f"{path} is not read under this suffix; save the graph as GraphML, named .graphml")
    if re.match(r"%+\s*bip\b", text.lstrip()):
        raise InputError(f"{path} is a two-mode network, whose sides share their numbers; give each node its own name")
    return _table(path, text_layout(path, text), directed)


def _table(path: Path, table: Layout, directed: bool) -> GraphFile:
    graph = layout.typed_matrix(path, table.rows, directed) or edge_list(path, table, directed)
    return replace(graph, notes=[*table.notes, *graph.notes])
