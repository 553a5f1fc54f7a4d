"""Networks from GraphML, GML and edge-list files."""

import re
from pathlib import Path
from typing import Any

import networkx as nx

from checks.inputs.files import reading
from solvers import InputError
from solvers.problem.graphs import Adjacency

_HEADERS = (["source", "target"], ["from", "to"])


def read_graph(path: Path) -> tuple[Adjacency, list[str], list[str]]:
    """The simple graph's adjacency matrix, its nodes' names in the agents' order, and notes."""
    with reading(path, "a graph"):
        match path.suffix.lower():
            case ".graphml" | ".xml":
                graph = nx.read_graphml(path)
            case ".gml":
                graph = nx.parse_gml(path.read_text(encoding="utf-8-sig"), label="id")
            case _:
                graph = _edge_list(path)
    if not graph:
        raise InputError(f"{path} holds no nodes")
    names = {node: _name(node, label) for node, label in graph.nodes(data="label")}
    if graph.is_directed():
        for source, target in graph.edges():
            if not graph.has_edge(target, source):
                raise InputError(
                    f"the directed edge {names[source]} -> {names[target]} has no way back; gossip needs both"
                )
    simple = nx.Graph(graph)
    loops = nx.number_of_selfloops(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    repeats = graph.number_of_edges() - loops - simple.number_of_edges() * (1 + graph.is_directed())
    notes = [f"{path.name}: {loops} self-loops and {repeats} repeated edges were ignored."]
    adjacency = nx.to_numpy_array(simple, weight=None) > 0
    return adjacency, list(names.values()), notes if loops or repeats else []


def _name(node: Any, label: Any) -> str:
    return str(node) if label in (None, str(node)) else f"{node} ({label})"


def _edge_list(path: Path) -> nx.MultiGraph:
    """One edge per line. Nodes are sorted, by number where all are numbers, so line order does not matter."""
    edges = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if text := re.split("[#%]", line)[0].strip():
            ends = [end.strip(' "') for end in re.split("[,;\t]" if re.search("[,;\t]", text) else " +", text)]
            if len(ends) != 2:
                raise InputError(f"{path}, line {number}: an edge needs two nodes, not {text!r}")
            edges.append(ends)
    numeric = [all(end.isdecimal() for end in edge) for edge in edges]
    named_header = edges and [end.lower() for end in edges[0]] in _HEADERS
    if named_header or (len(edges) > 1 and not numeric[0] and all(numeric[1:])):
        edges, numeric = edges[1:], numeric[1:]
    links = [[int(end) if all(numeric) else end for end in edge] for edge in edges]
    graph = nx.MultiGraph()
    graph.add_nodes_from(sorted({end for link in links for end in link}, key=lambda end: (isinstance(end, str), end)))
    graph.add_edges_from(map(tuple, links))
    return graph
