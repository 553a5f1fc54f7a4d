"""What every reader of a graph returns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.files import in_order, some
from checks.inputs.footprint import require_network
from checks.inputs.graph_files.names import composed, gaps, require_one_spelling
from solvers import InputError
from solvers.problem import Array
from solvers.problem.graphs import Adjacency

OWN_WEIGHTS = "To set the weights, give the matrix W."


@dataclass(frozen=True, eq=False)
class GraphFile:
    """An adjacency matrix, which still needs weights, or the user's own W. Its rows are in the agents' order.

    The readers put an edge's source in the rows; `read_graph` turns that round.
    """

    matrix: Adjacency | Array
    ids: list[str] | None = None
    labels: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def nodes(self) -> list[str]:
        """Each node as messages and reports name it."""
        ids = self.ids or list(map(str, range(len(self.matrix))))
        pairs = zip(ids, self.labels or ids, strict=True)
        return [node if label == node else f"{node} ({label})" for node, label in pairs]


def from_networkx(path: Path, graph: Any, directed: bool, notes: Sequence[str] = ()) -> GraphFile:
    """The simple graph, in the order of `graph`'s nodes, with a note on whatever that leaves out."""
    import networkx as nx

    if not graph:
        raise InputError(f"{path} holds no nodes")
    require_network(len(graph))
    ids = [composed(str(node)) for node in graph]
    require_distinct(path, ids)
    links = nx.to_numpy_array(graph, weight=None) > 0
    np.fill_diagonal(links, False)
    labels = [composed(str(values.get("label", values.get("name", node)))) for node, values in graph.nodes(data=True)]
    loops = nx.number_of_selfloops(graph)
    repeats = graph.number_of_edges() - loops - int(links.sum()) // (1 if graph.is_directed() else 2)
    notes = list(notes)
    if loops or repeats:
        notes.append(f"{path.name}: {loops} self-loops and {repeats} repeated edges were ignored.")
    if any("weight" in values for *_, values in graph.edges(data=True)):
        notes.append(f"{path.name}: the edges' weights were not used. {OWN_WEIGHTS}")
    if directed and not graph.is_directed():
        notes.append(f"{path.name} declares an undirected graph, so its edges run both ways despite --directed.")
    return GraphFile(links, ids, labels, notes)


def from_edges(
    path: Path, edges: list[tuple[str, str]], directed: bool, notes: Sequence[str] = (), lone: Iterable[str] = ()
) -> GraphFile:
    """The graph of a file that names its nodes only by using them. `lone` nodes need have no edge."""
    import networkx as nx

    nodes = in_order([*lone, *(end for edge in edges for end in edge)])
    require_network(len(nodes))
    require_one_spelling(path, nodes)
    if missing := gaps(nodes):
        notes = [*notes, f"{path.name}: missing from the nodes' numbers, and so no agents: {some(missing)}."]
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return from_networkx(path, graph, directed, notes)


def require_distinct(path: Path, ids: Iterable[str]) -> None:
    """networkx merges two nodes of one id."""
    if repeated := [node for node, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} declares the node {repeated[0]!r} more than once; give each node an id of its own")
