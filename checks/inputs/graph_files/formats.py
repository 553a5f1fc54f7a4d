"""Formats with a grammar of their own. networkx reads them, after a check for what it would let pass."""

import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from checks.inputs.files import COMPRESSED, read_text, reading, require_room
from checks.inputs.footprint import require_network
from checks.inputs.graph_files.graph import GraphFile, from_edges, from_networkx, node_name, require_distinct
from solvers import InputError

PARSED = 60
"""Bytes of Python objects for each byte of a parsed file."""
_NETWORKX_HEADER = re.compile(r"#.*\n# GMT .*\n")
# A comment or a name? Or the punctuation of another dialect: "0: 1, 2", a tuple, the attributes of an edge.
_NO_NAME = re.compile(r"[#{].*|.*[:,;]")


def graphml(path: Path, directed: bool) -> GraphFile:
    """GraphML. XML states its own encoding, but a compressed file is expanded as text, within the size limit."""
    import networkx as nx

    text = read_text(path, "a graph", PARSED) if path.suffix.lower() in COMPRESSED else ""
    with reading(path, "a graph"), warnings.catch_warnings(action="ignore"):
        require_room(path, PARSED * (len(text) or path.stat().st_size))
        root = ElementTree.fromstring(text or path.read_bytes())
        if (graphs := len(root.findall(".//{*}graph"))) > 1:
            raise InputError(f"{path} holds {graphs} graphs; save the network alone, with no groups of nodes")
        declared = [node.get("id", "") for node in root.iterfind("{*}graph/{*}node")]
        require_distinct(path, declared)
        if root.tag == "graphml":
            root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
        graph = nx.parse_graphml(ElementTree.tostring(root, encoding="unicode"))
    _require_declared(path, graph, declared)
    return from_networkx(path, graph, directed)


def gml(path: Path, text: str, directed: bool) -> GraphFile:
    """GML, by id, since labels repeat in real files."""
    import networkx as nx

    with reading(path, "GML"):
        # networkx refuses repeated edges unless the file declares them, which real files do not.
        graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")
    return from_networkx(path, graph, directed)


def node_link(path: Path, text: str, directed: bool) -> GraphFile:
    """Node-link JSON, as networkx and d3 write it. `directed` decides where the file does not say."""
    import networkx as nx

    with reading(path, "node-link JSON"), warnings.catch_warnings(action="ignore"):
        data = json.loads(text)
        if not (isinstance(data, dict) and "nodes" in data and ("edges" in data) != ("links" in data)):
            raise ValueError('it needs a list "nodes", and one list "edges" or "links"')
        edges: list[Any] = data["edges" if "edges" in data else "links"]
        if not all(isinstance(node, dict) for node in data["nodes"]):
            raise ValueError('each node must be an object, such as {"id": "Bern"}')
        if not all(isinstance(edge, dict) and {"source", "target"} <= set(edge) for edge in edges):
            raise ValueError('each edge needs a "source" and a "target"')
        if not isinstance(one_way := data.get("directed", directed), int):
            raise ValueError(f'"directed" must be true or false, not {one_way!r}')
        require_distinct(path, (str(node["id"]) for node in data["nodes"] if "id" in node))
        # Which of the two keys networkx looks for depends on its version.
        declared, graph = (
            nx.node_link_graph({"nodes": data["nodes"], "edges": links, "links": links}, one_way)
            for links in (edges[:0], edges)
        )
    _require_declared(path, graph, declared)
    return from_networkx(path, graph, directed)


def pajek(path: Path, text: str, directed: bool) -> GraphFile:
    """Pajek, by number. networkx merges vertices of one label and reads one section, so it is given each in turn."""
    import networkx as nx

    labels, sections = _pajek_sections(path, text)
    vertices = [f"*vertices {len(labels)}", *(f"{node} {node}" for node in labels)]
    with reading(path, "Pajek"):
        parts = [nx.parse_pajek([*vertices, *lines]) for lines in sections.values() if len(lines) > 1]
    graph = nx.MultiDiGraph() if any(part.is_directed() for part in parts) else nx.MultiGraph()
    graph.add_nodes_from((node, {"label": label}) for node, label in labels.items())
    for part in parts:
        edges = (part.to_directed() if graph.is_directed() else part).edges(data="weight", default=1)
        graph.add_edges_from((*ends, {} if weight == 1 else {"weight": weight}) for *ends, weight in edges)
    _require_declared(path, graph, labels)
    return from_networkx(path, graph, directed)


def _pajek_sections(path: Path, text: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each vertex's label, and the lines of the edges and of the arcs without their drawing attributes."""
    labels: dict[str, str] = {}
    sections = {name: [name] for name in ("*edges", "*arcs")}
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        words = line.lower().split()
        if not words or words[0].startswith("%") or (words[0] == "*network" and not labels):
            continue
        if not labels and (count := re.match(r"\s*\*vertices\s+(\d{1,18})\b", line.lower())):
            require_network(int(count[1]))
            section, labels = words[0], {str(node): str(node) for node in range(1, int(count[1]) + 1)}
        elif words[0] in sections:
            section = words[0]
        elif section == "*vertices" and words[0] in labels:
            if label := re.match(r'\s*\d+\s+(?:"(.*?)"(?!\S)|(\S+))', line):
                labels[words[0]] = label[1] or label[2] or words[0]
        elif section in sections and (edge := re.match(r"\s*\d+\s+\d+(\s+[-+.\de]+)?(?!\S)", line)):
            sections[section].append(edge[0])
        else:
            raise InputError(
                f"{path}, row {number}: {line.strip()[:40]!r} is not a vertex or a link of one Pajek network "
                "with the sections *Vertices, *Edges and *Arcs"
            )
    return labels, sections


def _require_declared(path: Path, graph: Any, declared: Iterable[Any]) -> None:
    """networkx makes a node of whatever an edge names."""
    known = set(declared)
    if strangers := [node for node in graph if node not in known]:
        raise InputError(f"{path}: an edge names the node {strangers[0]!r}, which the file does not declare")


def adjacency_list(path: Path, text: str, directed: bool) -> GraphFile:
    """networkx's adjacency list. A link may be listed at either end, or at both."""
    import networkx as nx

    header = _NETWORKX_HEADER.match(text)
    lines = {}
    for number, line in enumerate(text.split("\n"), 1):
        words = [] if header and number == 1 else re.split(r"(?:^|\s)#+(?:\s|$)", line)[0].split()
        if odd := next(filter(_NO_NAME.fullmatch, words), None):
            raise InputError(
                f"{path}, row {number}: {odd!r} is no node of an adjacency list. "
                "Only spaces separate its nodes, and a comment starts with # and a space"
            )
        if words:
            lines[number] = list(map(node_name, words))
    if header:
        _require_a_line_each(path, lines)
    # No line holds a line feed, so networkx cuts no name at a #.
    kind = nx.DiGraph if directed else nx.Graph
    graph = nx.parse_adjlist(map(" ".join, lines.values()), comments="\n", create_using=kind)
    return from_edges(path, list(graph.edges), directed, lone=graph)


def _require_a_line_each(path: Path, lines: dict[int, list[str]]) -> None:
    """networkx starts one line with each node, and does not quote a name that holds a space."""
    starts = {words[0]: number for number, words in lines.items()}
    for number, words in lines.items():
        if starts[words[0]] != number or not starts.keys() >= set(words):
            raise InputError(
                f"{path}, row {number}: not every node starts exactly one line, as when names hold spaces; "
                "save the graph as GraphML"
            )


def sif(path: Path, text: str, directed: bool) -> GraphFile:
    """Cytoscape's SIF: a node, a relation, and the nodes it leads to. In a file with tabs, only tabs separate."""
    lines = [line.strip() for line in text.split("\n")]
    separator = "\t" if any("\t" in line for line in lines) else None
    nodes, edges = [], []
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        cells = [node_name(cell.strip()) for cell in line.split(separator)]
        if len(cells) == 2 or not all(cells):
            raise InputError(f"{path}, row {number}: SIF needs a node, a relation and a node, not {line[:40]!r}")
        nodes.append(cells[0])
        edges += [(cells[0], target) for target in cells[2:]]
    return from_edges(path, edges, directed, lone=nodes)
