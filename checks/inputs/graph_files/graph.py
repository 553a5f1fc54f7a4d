"""What every reader of a graph returns, and the names of its nodes: one spelling each, and no slips."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from unicodedata import category, normalize

import numpy as np

from checks.inputs.cells import to_number
from checks.inputs.files import folded, in_order, some
from checks.inputs.footprint import require_network
from solvers import InputError
from solvers.problem import Array
from solvers.problem.graphs import Adjacency

OWN_WEIGHTS = "To set the weights, give the matrix W."
SHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
"""What a spreadsheet leaves of a failed formula, such as #REF!. It is neither a comment nor a name."""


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
    ids = [normalize("NFC", str(node)) for node in graph]
    require_distinct(path, ids)
    links = nx.to_numpy_array(graph, weight=None) > 0
    np.fill_diagonal(links, False)
    labels = [normalize("NFC", str(own.get("label", own.get("name", node)))) for node, own in graph.nodes(data=True)]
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


def node_name(text: str) -> str:
    """One spelling for each name and each whole number, so that 1, 01 and 1.0e+00 are the same node."""
    text = normalize("NFC", text)
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return str(int(value)) if (value := to_number(text)).is_integer() and re.search(r"\.|[eE]\+", text) else text


def require_one_spelling(path: Path, nodes: list[str]) -> None:
    """Where a file does not declare its nodes, a slip makes a new node, and so another network."""
    spellings: dict[str, str] = {}
    for node in nodes:
        seen = "".join(letter for letter in folded(node) if category(letter) not in ("Cc", "Cf"))
        if "\x1b" in node:
            raise InputError(f"{path} has a terminal's colour codes in the node {node!r}; remove them")
        if (other := spellings.setdefault(seen.rstrip("."), node)) != node:
            raise InputError(f"{path} has the nodes {other!r} and {node!r}; spell them alike, or tell them apart")
    odd = [node for node in nodes if not node.isdecimal()]
    if 0 < 2 * len(odd) < len(nodes):
        raise InputError(f"{path} numbers its nodes, but also has {some(map(repr, odd))}; correct it or name them all")
    if failed := [node for node in odd if re.fullmatch(SHEET_ERROR, node)]:
        raise InputError(f"{path} has a formula's error, {failed[0]}, in place of a node; correct it")


def gaps(nodes: Iterable[str]) -> list[str] | None:
    """The runs of numbers that the nodes skip, or None unless the nodes are numbered."""
    names = set(nodes)
    if not all(name.isdecimal() and len(name) < 19 for name in names):
        return None
    skips = [(low + 1, high - 1) for low, high in pairwise(sorted(map(int, names))) if high > low + 1]
    return [str(first) if first == last else f"{first} to {last}" for first, last in skips]
