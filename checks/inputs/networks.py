"""The network that the settings describe, and who in it holds which rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.files import fingerprint, folded, some
from checks.inputs.footprint import network_bytes, require_network
from checks.inputs.graph_files import GraphFile, node_name, read_graph
from checks.inputs.problem_settings import ProblemSettings
from solvers import InputError, Network
from solvers.memory import require_memory
from solvers.problem import Array, models
from solvers.problem.graphs import (
    GRAPH_NAMES,
    ONE_WAY_NAMES,
    gossip_weights,
    named_graph,
    one_way_rounds,
    one_way_weights,
)


@dataclass(frozen=True, eq=False)
class Wiring:
    """One round of gossip and how it was built. `sites` are the agent column's values, in the agents' order."""

    network: Network
    origin: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    sites: Sequence[str] = ()


def is_named(graph: str) -> bool:
    """Whether --graph names a family of graphs, and not a file."""
    return graph.split(":")[0].lower() in GRAPH_NAMES


def build_network(settings: ProblemSettings, sites: Sequence[str] = ()) -> Wiring:
    """The network of the settings. The distinct values of an agent column, in order, set the number of agents."""
    agents = len(sites) or settings.agents
    if "agents" in settings.model_fields_set and settings.agents != agents:
        raise InputError(f"agents is {settings.agents}, but the column {settings.agent_column!r} names {agents}")
    wiring = _named(settings, agents, sites) if is_named(settings.graph) else _from_file(settings, agents, sites)
    network = wiring.network.with_loss(settings.link_loss, settings.seed).with_gossip(settings.gossip)
    return replace(wiring, network=network, origin=wiring.origin | network_origin(network))


def given_network(W: Array, settings: ProblemSettings, nodes: Sequence[str] = ()) -> Network:
    """The user's own weights, which --directed lets be one-way."""
    return Network.from_matrix(W[None] if settings.directed and np.ndim(W) == 2 else W, nodes)


def network_origin(network: Network) -> dict[str, Any]:
    """What a result says of any network, however it was built."""
    origin: dict[str, Any] = {"nodes": list(network.nodes), "edges": network.edges}
    origin |= {"directed": True} if network.directed else {}
    origin |= {"period": network.period} if network.period > 1 else {}
    origin |= {"link_loss": network.loss, "loss_seed": network.seed} if network.loss else {}
    return origin if network.fixed else origin | {"mean_square_rate": network.mean_square_rate}


def _named(settings: ProblemSettings, agents: int, sites: Sequence[str]) -> Wiring:
    name = settings.graph.lower()
    require_network(agents)
    if name in ONE_WAY_NAMES:
        require_memory(agents.bit_length() * network_bytes(agents), f"{name} on {agents} agents", "use fewer agents")
        W, rule = _one_way(one_way_rounds(name, agents), "equal", settings)
    elif settings.directed:
        raise InputError(f"--directed goes with a graph file, not with {name}, whose links are two-way")
    else:
        rule = settings.weights
        W = gossip_weights(named_graph(name, agents, models.stream(settings.seed, "graph")), rule)
    origin = {"graph": name, "weights": rule} | ({"seed": settings.seed} if ":" in name else {})
    return Wiring(Network.from_matrix(W), origin, [], sites)


def _from_file(settings: ProblemSettings, agents: int, sites: Sequence[str]) -> Wiring:
    path = Path(settings.graph).expanduser()
    if not os.path.exists(path):
        raise InputError(f"the graph {settings.graph!r} is neither a file nor one of {', '.join(GRAPH_NAMES)}:P")
    graph = read_graph(path, settings.directed)
    nodes = graph.nodes
    if "agents" in settings.model_fields_set and agents != len(nodes):
        raise InputError(f"agents is {agents}, but {path} has {len(nodes)} nodes")
    if graph.matrix.dtype != bool:
        if "weights" in settings.model_fields_set:
            raise InputError(f"--weights does not go with {path}, which holds the weights themselves")
        W, rule = graph.matrix.astype(float), "given"
    elif settings.directed:
        W, rule = _one_way(one_way_weights(graph.matrix.astype(bool), tuple(nodes)), "Sinkhorn", settings)
    else:
        W, rule = gossip_weights(graph.matrix.astype(bool), settings.weights), settings.weights
    origin = {"graph": path.name, "weights": rule, "graph_file": fingerprint(path)}
    return Wiring(given_network(W, settings, nodes), origin, graph.notes, sites and _at_nodes(sites, graph, path))


def _one_way(W: Array, rule: str, settings: ProblemSettings) -> tuple[Array, str]:
    """The weights of a one-way graph and their name, lazy if that is asked for."""
    if settings.weights == "lazy":
        return (np.eye(W.shape[-1]) + W) / 2, f"lazy {rule}"
    if "weights" in settings.model_fields_set:
        raise InputError(f"--weights {settings.weights} needs two-way links; leave it out to get {rule} weights")
    return W, rule


def _at_nodes(sites: Sequence[str], graph: GraphFile, path: Path) -> Sequence[str]:
    """Match by the nodes' ids or labels. Order decides only where the nodes have no names, or both sides count."""
    for key, names in product((folded, lambda name: folded(node_name(name))), (graph.ids, graph.labels)):
        by_name = {key(site): site for site in sites}
        if names and sorted(map(key, names)) == sorted(by_name) and len(by_name) == len(sites):
            return [by_name[key(name)] for name in names]
    if len(sites) == len(graph.nodes) and (
        graph.ids is None or (_counts(graph.ids) and _counts(list(map(node_name, sites))))
    ):
        return sites
    raise InputError(
        f"the data's sites must name each node of {path}: it has {len(sites)} values ({some(sites)}), "
        f"and the graph has {len(graph.nodes)} nodes ({some(graph.nodes)})"
    )


def _counts(names: Sequence[str]) -> bool:
    return any(list(names) == [str(base + index) for index in range(len(names))] for base in (0, 1))
