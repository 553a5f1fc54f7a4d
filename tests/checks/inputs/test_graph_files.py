"""Graphs and gossip matrices from files."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from checks import Result, load_problem
from solvers import InputError

# A triangle with a tail, and its Metropolis weights by hand.
EDGES = [(0, 1), (0, 2), (1, 2), (2, 3)]
W = np.array([[5, 4, 3, 0], [4, 5, 3, 0], [3, 3, 3, 3], [0, 0, 3, 9]]) / 12
OWN = np.array([[0.75, 0.25, 0], [0.25, 0.25, 0.5], [0, 0.5, 0.5]])
NAMED = pd.DataFrame(OWN, index=list("cab"), columns=list("cab"))


@pytest.fixture
def load(tmp_path):
    def invoke(content, name="net.txt", **settings):
        (tmp_path / name).write_bytes(content.encode())
        return load_problem(graph=tmp_path / name, dim=2, samples=2, **settings)

    return invoke


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("0 1\n0 2\n1 2\n2 3\n", "0 1 2 3"),
        ("4 3\n3 1\n2 1\n2 3", "1 2 3 4"),
        ("8,9\n8,10\n9,10\n10,11\n", "8 9 10 11"),
        ("n8 n9\nn8 n10\nn9 n10\nn10 n11\n", "n8 n9 n10 n11"),
        ("Ann Bo\nAnn Cy\nBo Cy\nCy Di\n", "Ann Bo Cy Di"),
        ("\ufeffSource;Target\r\na;b\r\na;c\r\nb;c\r\nc;d\r\n;\r\n", "a b c d"),
        ("to,kind,from\na,x,b\na,x,c\nb,x,c\nc,x,d\n", "a b c d"),
        ("u v\n0 1\n0 2\n1 2\n2 3\n", "0 1 2 3"),
        ("Our lab\n\nfrom,to\n0,1\n0,2\n1,2\n2,3\n", "0 1 2 3"),
        ("# a, b\n% c\n0\t1\n0  2 # slow\n\n1 2\n2 3\n", "0 1 2 3"),
        ("0 1 {}\n0 2 {'weight': 3, 'km': 1}\n1 2 {}\n2 3 {}\n", "0 1 2 3"),
        ("0 1 2\n0 2 0.5\n1 2 1\n2 3 9\n", "0 1 2 3"),
        ("0.0e+00 1.0e+00\n0 2\n1E+00 2.0\n02 3\n", "0 1 2 3"),
        (",source,target\n0,0,1\n1,0,2\n2,1,2\n3,2,3\n", "0 1 2 3"),
        (",0,1\n0,0,1\n1,0,2\n2,1,2\n3,2,3\n", "0 1 2 3"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", "0 1 2 3"),
    ],
)
def test_every_edge_list_gives_the_same_weights(load, content, nodes):
    problem = load(content)
    np.testing.assert_allclose(problem.network.W, W)
    assert problem.origin["nodes"] == nodes.split()


def test_names_may_hold_spaces(load):
    assert load("New York\tSan Jose\n").origin["nodes"] == ["New York", "San Jose"]


@pytest.mark.parametrize("content", ["0 1\n1 2\n", "1 2\n2 3\n", "0 1\n1 2\n2 0\n", "0 1 5\n1 2 5\n0 2 5\n"])
def test_a_short_edge_list_is_no_matrix(load, content):
    problem = load(content)
    assert (problem.agents, problem.origin["weights"]) == (3, "metropolis")


@pytest.mark.parametrize("name", ["net.gml", "net.graphml", "net.edges"])
def test_loops_and_repeats_leave_the_simple_graph_and_a_note(load, name):
    graph = nx.MultiGraph([*EDGES, (1, 0), (2, 2)])
    write = {"net.gml": nx.generate_gml, "net.graphml": nx.generate_graphml, "net.edges": nx.generate_edgelist}[name]
    problem = load("\n".join(line for line in write(graph) if "multigraph" not in line), name)
    np.testing.assert_allclose(problem.network.W, W)
    (note,) = problem.notes
    assert re.match(f"{name}.* 1 self-loop.* 1 repeated", note)


def gml(edges, directed=0):
    nodes = "".join(f'node [ id {node} label "Zürich" ]\n' for node in range(4))
    return f"graph [ directed {directed}\n{nodes}{''.join(f'edge [ source {a} target {b} ] ' for a, b in edges)}]"


def test_gml_is_read_by_id(load):
    problem = load(gml(EDGES), "net.gml")
    np.testing.assert_allclose(problem.network.W, W)
    assert problem.origin["nodes"][3] == "3 (Zürich)"


def test_a_directed_graph_needs_every_edge_both_ways(load):
    both = EDGES + [edge[::-1] for edge in EDGES]
    np.testing.assert_allclose(load(gml(both, 1), "net.gml").network.W, W)
    with pytest.raises(InputError, match=r"2 \(Zürich\) -> 3 \(Zürich\) has no way back"):
        load(gml(both[:-1], 1), "net.gml")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("W.txt", lambda path: np.savetxt(path, OWN)),
        ("W.csv", lambda path: NAMED.to_csv(path)),
        ("W.csv", lambda path: NAMED.to_csv(path, index=False, sep=";", decimal=",")),
        ("W.csv", lambda path: NAMED.to_csv(path, index_label="node")),
        ("W.csv", lambda path: pd.DataFrame(OWN).to_csv(path)),
        ("W.csv", lambda path: pd.DataFrame(OWN).to_csv(path, index=False)),
        ("W.csv", lambda path: NAMED.set_axis(["V1", "V2", "V3"], axis=1).to_csv(path)),
        ("W.xlsx", lambda path: NAMED.to_excel(path, startrow=2, startcol=1)),
        ("W.npy", lambda path: np.save(path, OWN)),
        ("W.mat", lambda path: scipy.io.savemat(path, {"W": OWN, "A": np.ones((3, 3))})),
    ],
)
def test_a_users_matrix_is_used_as_given(tmp_path, name, save):
    save(tmp_path / name)
    problem = load_problem(graph=tmp_path / name)
    assert (problem.network.W.tolist(), problem.origin["weights"]) == (OWN.tolist(), "given")


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ("a b\nb c\nd e\n", {}, "not connected: node d"),
        ("0 1\n2\n1 2\n", {}, "row 2: an edge needs two nodes"),
        ("0 1 2\n1 2\n2 3\n", {}, "row 1 has more cells"),
        ("0 1\n1 2\n2 n/a\n2 3\n", {}, "numbers its nodes, but also has 'n/a'"),
        ("0,1\n#REF!,2\n1,2\n", {}, "also has '#REF!'"),
        (",0.5,0\n0.5,0.25,0.25\n0,0.25,0.75\n", {}, "row 1, column 1 is empty"),
        ("Ann Bo\nbo Cy\nCy Ann\n", {}, "'Bo' and 'bo'"),
        ("node1,node2\na,b\nb,c\n", {}, "not connected: node node1 .* source and target"),
        ("# nothing\n", {}, "no edges"),
        ("source,target\n", {}, "no nodes"),
        ("0 1\n", {"agents": 3}, "agents is 3, but .* has 2 nodes"),
        ("0.5 0.5\n0.4 0.6\n", {}, "not symmetric: row 0"),
        ("0.5 0.5\n0.5 0.6\n", {}, "row 1 .* sums to 1.1"),
        ("0.333,0.333,0.333\n" * 3, {}, "sums to 0.999.* digits"),
        ("0.5,0.5,0\n0.5,,0\n0,0,1\n", {}, "row 2, column 2 is empty"),
        ("0.5,0.5,0\n0.5,0.5,0\n", {}, "must be square"),
        ("0 1 0\n1 0 1\n0 0 0\n", {}, "1 -> 2 has no way back"),
        (",a,b\nb,0.75,0.25\na,0.25,0.75\n", {}, "different orders"),
        ("0.5 0.5\n0.5 0.5\n", {"weights": "lazy"}, "--weights does not go"),
    ],
)
def test_a_bad_network_is_refused(load, content, settings, cause):
    with pytest.raises(InputError, match=cause):
        load(content, **settings)


def test_the_report_maps_nodes_to_agents(run, tmp_path):
    (tmp_path / "net.txt").write_text("Oslo Bern\nBern Lund\n")
    run("theorem2", "--graph", tmp_path / "net.txt", "--json", tmp_path / "result.json")
    table = Result.load(tmp_path / "result.json").tables()["agents"]
    assert table[["agent", "node"]].to_numpy().tolist() == [[0, "Bern"], [1, "Lund"], [2, "Oslo"]]


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "rho"),
    [
        ("Abilene.graphml", 11, 14, 0.9184536902),
        ("Geant2012.gml", 40, 61, 0.9788343965),
        ("Airtel.graphml", 16, 26, None),
    ],
)
def test_real_networks(data, name, nodes, edges, rho):
    problem = load_problem(graph=data / name, dim=2, samples=2)
    assert (problem.agents, np.count_nonzero(np.triu(problem.network.W, 1))) == (nodes, edges)
    np.testing.assert_allclose(problem.network.W.sum(axis=0), 1)
    assert problem.network.rho == pytest.approx(rho, abs=1e-10) if rho else "repeated edges" in problem.notes[0]


def test_a_real_network_with_a_cut_off_node(data, refusal):
    graph = nx.read_graphml(data / "Bandcon.graphml")
    assert f"not connected: node {next(nx.isolates(graph))} " in refusal(
        "theorem2", "--graph", data / "Bandcon.graphml"
    )
