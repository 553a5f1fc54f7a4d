"""Graph files as other programs write them: the right graph, or a refusal with the cause."""

import csv
import gzip
import json
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from benchmarks.graph_files import FORMATS, outcomes
from checks import load_problem
from checks.inputs.graph_files import node_name, read_graph
from solvers import InputError, memory

TAIL = "a-b a-c b-c c-d"
NUMBERED = "1-2 1-3 2-3 3-4"
OWN = np.array([[0.75, 0.25, 0], [0.25, 0.25, 0.5], [0, 0.5, 0.5]])
PAJEK = '% made by hand\n*Network x\n*Vertices 4\n1 "a"\n2 "a"\n3 O\'Hare 0.1 0.2\n'
MARKET = "%%MatrixMarket matrix coordinate pattern symmetric\n"


@pytest.fixture
def read(tmp_path):
    def invoke(name, text, directed=False):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return read_graph(tmp_path / name, directed)

    return invoke


def links(graph):
    """As "a-b a-c", with an underscore for a space."""
    names = [name.replace(" ", "_") for name in graph.ids or graph.nodes]
    assert (graph.matrix == graph.matrix.T).all()
    return " ".join(f"{names[i]}-{names[j]}" for i, j in np.argwhere(np.triu(graph.matrix)))


def graphml(*graphs):
    def one(nodes, edges):
        parts = [f'<node id="{node}"/>' for node in nodes] + [f'<edge source="{a}" target="{b}"/>' for a, b in edges]
        return f'<graph edgedefault="undirected">{"".join(parts)}</graph>'

    return f"<graphml>{''.join(one(*graph) for graph in graphs)}</graphml>"


def node_link(nodes, edges, key="links", **more):
    links = [{"source": a, "target": b} for a, b in edges]
    return json.dumps({"nodes": [{"id": node} for node in nodes], key: links, **more})


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("e.csv", "hub,lab #1\nhub,lab #2\nhub,lab #3\nhub,depot\n", "depot-hub hub-lab_#1 hub-lab_#2 hub-lab_#3"),
        ("e.csv", "hub,lab #1 # slow, lossy\nlab #A,hub\n", "hub-lab_#1 hub-lab_#A"),
        ("e.csv", 'a,b # x\na,c #slow\n#a,d\nb,c\nc,"d"\n', TAIL),
        ("e.csv", '"#1","b # c"\n', "#1-b_#_c"),
        ("e.txt", "a b # slow, lossy\na c # x, y\nb c % z, w\nc d #!\n", TAIL),
        ("e.csv", '"","V1","V2"\n"1","a","b"\n"2","a","c"\n"3","b","c"\n"4","c","d"\n', TAIL),
        ("e.csv", '"","V1","V2"\n"1",1,2\n"2",1,3\n"3",2,3\n"4",3,4\n', NUMBERED),
        ("e.txt", '"from" "to"\n"1" 1 2\n"2" 1 3\n"3" 2 3\n"4" 3 4\n', NUMBERED),
        ("e.txt", '"V1" "V2"\n"1" "a,b" "c"\n', "a,b-c"),
        ("m.txt", '"V1" "V2" "V3" "V4"\n"1" 0 1 1 0\n"2" 1 0 1 0\n"3" 1 1 0 1\n"4" 0 0 1 0\n', NUMBERED),
        ("m.txt", '"a" "b" "c" "d"\n"a" 0 1 1 0\n"b" 1 0 1 0\n"c" 1 1 0 1\n"d" 0 0 1 0\n', TAIL),
        ("m.csv", "NODE,A,B\na,0,1\nb,1,0\n", "a-b"),
        ("m.csv", "1,2,3\n0,1,0\n1,0,1\n0,1,0\n", "1-2 2-3"),
        ("e.csv", "0,1\na,b\na,c\nb,c\nc,d\n", TAIL),
        ("e.csv", "id,src,dst\n1,1,2\n2,1,3\n3,2,3\n4,3,4\n", NUMBERED),
        ("e.csv", "u,v,weight\n1,2,3\n2,3,1\n", "1-2 2-3"),
        ("e.csv", "a,b,fibre\na,c,radio\nb,c,fibre\nc,d,fibre\n", TAIL),
        ("e.txt", "a b fibre\na c radio\nb c fibre\nc d fibre\n", TAIL),
        ("e.txt", "1 2 fibre 40\n1 3 radio 75\n2 3 fibre 12\n3 4 fibre 9\n", NUMBERED),
        ("e.csv", "hub,a,fibre\nhub,b,radio\nhub,c,fibre\n", "a-hub b-hub c-hub"),
        ("e.csv", "node1,node2,km\n1,2,642\n2,3,427\n", "1-2 2-3"),
        ("e.csv", "0,1,1.5\n", "0-1"),
        ("e.csv", "1,2,1\n2,3,1\n3,4,1\n", "1-2 2-3 3-4"),
        ("e.csv", "0,1,5\n1,2,7\n2,3,9\n", "0-1 1-2 2-3"),
        ("e.txt", "1 2 1\n2 3 1\n3 1 1\n", "1-2 1-3 2-3"),
        ("e.txt", "Zürich a\nZu\u0308rich b\n", "Zürich-a Zürich-b"),
        ("e.txt.gz", "a b\na c\nb c\nc d\n", TAIL),
        ("g.adjlist", "0 1 2 3\n1 2\n2 3\n", "0-1 0-2 0-3 1-2 2-3"),
        ("g.adjlist", "# C# too\nC# b c # and d?\nb c C#\n", "C#-b C#-c b-c"),
        ("g.sif", "a pp b c\nb pd c\nc pp d\nd\n", TAIL),
        ("g.sif", "New York\tpp\tSan Jose\n", "New_York-San_Jose"),
        ("g.json", node_link("abcd", ["ab", "ac", "bc", "cd"]), TAIL),
        ("g.txt", node_link("abcd", ["ab", "ac", "bc", "cd"], "edges"), TAIL),
        ("g.json", '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}', "0-1"),
        ("g.net", PAJEK + "*Arcs\n1 2\n2 1\n*Edges\n1 3 1 c Blue\n2 3\n3 4\n", NUMBERED),
        ("g.net", "a b\n", "a-b"),
        ("g.txt", MARKET + "3 3 2\n2 1\n3 2\n", "0-1 1-2"),
        ("g.graphml.gz", graphml(("abcd", ["ab", "ac", "bc", "cd"])), TAIL),
    ],
)
def test_a_file_gives_its_graph(read, name, text, expected):
    assert links(read(name, text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("e.txt", "\n".join(nx.generate_edgelist(nx.grid_2d_graph(3, 3))), r"row 1: '\(0, 0\) \(1, 0\)' is not two"),
        ("e.txt", "\n".join(nx.generate_edgelist(nx.grid_2d_graph(3, 3), data=False)), "row 1 is ambiguous"),
        ("e.txt", "0 1 2 3\n1 2\n2 3\n", r"row 1 has more cells.*\.adjlist"),
        ("e.txt", "0 1 2\n1 2 3\n2 3 0\n3 0 1\n", r"row 1 is ambiguous.*\.adjlist"),
        ("e.txt", "a pp b\nb pp c\n", r"row 1 is ambiguous.*\.sif"),
        ("e.txt", "hub\tpp\ta\nhub\tpp\tb\n", "row 1 is ambiguous"),
        ("e.csv", "id,u,v\n7,1,2\n8,2,3\n9,1,3\n", "row 2 is ambiguous.*source and target"),
        ("e.txt", "hub New York\nhub San Jose\n", "row 1 is ambiguous"),
        ("e.txt", "Oslo New York\nOslo San Jose\nNew York Bern\n", "row 1 is ambiguous"),
        ("e.csv", "0,8,18\n1,8,14\n", "row 1 is ambiguous"),
        ("m.csv", ",a,#b\na,0,1\n#b,1,0\n", "row 3 may be a comment"),
        ("e.csv", "hub,lab #A\nhub,lab #B\n", "row 2: '#B' may be a comment or part of a name"),
        ("e.txt", "hub lab #1\nhub lab\n", "row 1: '#1' may be a comment"),
        ("e.csv", "a,b\n#1,b\n", "row 2 may be a comment or an edge from '#1'"),
        ("e.csv", "a,#ops,{}\n#ops,b,c,{}\n", "row 2 may be a comment"),
        ("e.csv", "p;q,x\n", "could also be split at ','"),
        ("e.csv", "0,a,7\n", "row 1 is ambiguous"),
        ("e.csv", "a b\nb,c\nc,d\n", "row 1: an edge needs two nodes"),
        ("e.csv", "p;q,a\np;q,b\n", "could also be split at ','"),
        ("e.csv", "a,b\nb,#N/A\n", "formula's error"),
        ("e.csv", "from,to\na,b\nfrom,to\nb,c\n", "row 3: the header stands here again"),
        ("e.csv", "a,b\nfrom,to\na,c\n", "row 2: a header stands below"),
        ("m.csv", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\nTotal,1,2,1\n", "must be square, but of its 4 rows"),
        ("m.csv", ",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\nTotal,1,2,1\n", "must be square"),
        ("m.csv", ",a,b,c\na,n/a,1,0\nb,1,0,1\nc,0,1,0\n", "row 2, column 1 holds 'n/a'"),
        ("m.csv", "node,B,A\na,0,1\nb,1,0\n", "different orders"),
        ("e.csv", "a,b\nb.,c\n", "'b' and 'b.'"),
        ("e.csv", "a,b\nb\u200b,c\n", "spell them alike"),
        ("e.csv", "a,b\n\x1b[32mb\x1b[0m,c\n", "colour codes"),
        ("m.csv", "0,1,1\n1,0,1\n", "must be square"),
        ("m.csv", ",a,a\na,0,1\na,1,0\n", "'a' more than once"),
        ("g.adjlist", "0: 1 2\n1: 2\n", "row 1: '0:' is no node"),
        ("g.adjlist", "#x\n# GMT now\n# \nNew York Oslo\nOslo\n", "row 4: not every node"),
        ("g.sif", "a pp b\nb c\n", "row 2: SIF needs"),
        ("g.graphml", graphml(("ab", ["ab", "bc"])), "node 'c', which the file does not declare"),
        ("g.graphml", graphml(("ab", ["ab"]), ("cd", ["cd"])), "holds 2 graphs"),
        ("g.graphml", graphml(("aba", ["ab"])), "'a' more than once"),
        ("g.graphml", graphml((["ü", "u\u0308"], [])), "'ü' more than once"),
        ("g.json", node_link("ab", ["ab", "bc"]), "node 'c', which"),
        ("g.json", node_link("aba", ["ab"]), "'a' more than once"),
        ("g.json", '{"a": ["b"]}', 'needs a list "nodes"'),
        ("g.json", node_link("ab", ["ab"], directed=True), "a -> b has no way back.*--directed"),
        ("g.net", PAJEK + "*Edges\n1 5\n", "node '5', which"),
        ("g.net", PAJEK + "*Edgeslist\n1 2 3 4\n", r"row 7: '\*Edgeslist'"),
        ("g.mtx", MARKET + "3 4 1\n2 1\n", "must be square"),
        ("g.mtx", MARKET + "3 3 2\n2 1\n", "cannot read .* as Matrix Market"),
        ("g.mtx", MARKET + "3000000 3000000 1\n2 1\n", "3000000 agents needs about"),
        ("g.dot", "graph { a -- b }", "save the graph as GraphML"),
        ("g.npy.gz", "x", "expand the file first"),
    ],
    ids=lambda value: value[:24],
)
def test_a_doubtful_file_is_refused(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


@pytest.mark.parametrize(
    ("text", "agents", "note"),
    [
        ("0,1\n1,2\n2,3\n3,4\n4,5\n5,1\n", 6, "If it is the header that pandas writes, delete it"),
        ("from,to\na,b\nb,c\nc,a\n", 3, "--directed"),
        ("1,2\n2,4\n4,5\n", 4, "no agents: 3."),
        ("1,2\n#2,3\n2,4\n4,3\n", 4, "look like edges: rows 2."),
        ("a,b\nb,c #slow\n", 3, "cut from the last name in rows 2."),
        ("a b {'weight': 3}\n", 2, "weights were not used"),
    ],
)
def test_a_choice_is_told(read, text, agents, note):
    graph = read("e.csv", text)
    assert (len(graph.nodes), len(graph.notes)) == (agents, 1)
    assert note in graph.notes[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.csv", "to,from\n2,1\n3,2\n1,3\n"),
        ("e.txt", "1 2\n2 3\n3 1\n"),
        ("m.txt", "0 1 0\n0 0 1\n1 0 0\n"),
        ("g.adjlist", "1 2\n2 3\n3 1\n"),
        ("g.net", "*Vertices 3\n*Arcs\n1 2\n2 3\n3 1\n"),
        ("g.json", node_link("123", ["12", "23", "31"])),
    ],
)
def test_a_node_hears_the_source_of_its_edge(read, name, text):
    assert read(name, text, directed=True).matrix.tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]


def test_an_undirected_file_stays_so(read):
    graph = read("g.graphml", graphml(("ab", ["ab"])), directed=True)
    assert links(graph) == "a-b"
    assert "despite --directed" in graph.notes[0]


def test_pajek_keeps_its_labels(read):
    assert read("g.net", PAJEK + "*Edges\n1 2\n").nodes == ["1 (a)", "2 (a)", "3 (O'Hare)", "4"]


def test_matrix_market_keeps_weights_and_isolated_nodes(tmp_path):
    scipy.io.mmwrite(tmp_path / "W.mtx", scipy.sparse.coo_array(OWN))
    assert load_problem(graph=tmp_path / "W.mtx").network.W.tolist() == OWN.tolist()
    (tmp_path / "A.mtx").write_text(MARKET + "3 3 1\n2 1\n")
    with pytest.raises(InputError, match="not connected: node 2"):
        load_problem(graph=tmp_path / "A.mtx")


def test_a_wide_header_of_quoted_names_with_a_sign(read):
    names = [f"n{at}" for at in range(60)] + ["C#"]
    frame = pd.DataFrame(1 - np.eye(61, dtype=int), index=names, columns=names)
    assert read("m.txt", frame.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC)).ids == names


def test_a_weighted_adjacency_matrix_is_no_edge_list(read):
    assert read("m.txt", "0 2 0\n2 0 2\n0 2 0\n").matrix.tolist() == [[0, 2, 0], [2, 0, 2], [0, 2, 0]]


@pytest.mark.parametrize("name", ["e.txt.gz", "g.graphml.gz"])
def test_the_size_limit_is_on_the_expanded_bytes(read, monkeypatch, name):
    monkeypatch.setenv(memory.OVERRIDE, "0.02")
    with pytest.raises(InputError, match=r"memory.* 20 MB"):
        read(name, "0 1\n" * 2_000_000)


def test_a_name_is_one_however_it_is_composed(tmp_path):
    assert node_name("Zu\u0308rich") == "Z\u00fcrich"
    (tmp_path / "g.graphml").write_text(graphml((["Zu\u0308rich", "Bern"], [("Bern", "Zu\u0308rich")])), "utf-8")
    sites = ["Bern", "Z\u00fcrich", "Zu\u0308rich"]
    pd.DataFrame({"x": [1, 2, 4], "y": [3, 1, 2], "site": sites}).to_csv(tmp_path / "d.csv", index=False)
    problem = load_problem(data=tmp_path / "d.csv", response="y", agent_column="site", graph=tmp_path / "g.graphml")
    assert problem.origin["nodes"] == ["Z\u00fcrich", "Bern"]
    assert [len(y) for _, y in problem.shards] == [2, 1]


def test_random_graphs_give_the_same_w_or_a_refusal(tmp_path):
    found = list(outcomes(range(20 * len(FORMATS)), tmp_path))
    assert [each for each in found if each.result == "wrong"] == []
    for awkward, share in ((False, 0.9), (True, 0.6)):
        assert np.mean([each.result == "same" for each in found if each.awkward == awkward]) > share
    read = Counter(each.format for each in found if each.result == "same")
    # Without a header, an index cannot be told from a column of nodes.
    assert set(read) >= set(FORMATS) - {"pandas edges, index and no header"}
