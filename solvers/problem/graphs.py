"""Named graphs, the gossip weights on any graph, and the checks of weights that users give."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order, connected_components

from solvers.problem.arrays import EPSILON, Array, InputError

Adjacency = NDArray[np.bool_]

ONE_WAY_NAMES = ("exponential", "one-peer")
GRAPH_NAMES = ("ring", "path", "star", "grid", "complete", *ONE_WAY_NAMES, "erdos-renyi")

WEIGHT_TOLERANCE = 1e-7
"""How far a given W may be from symmetric and stochastic: the rounding of float32."""

_SWEEPS, _NEWTON_STEPS = 50, 200
_DRAWS = 1000


def named_graph(name: str, agents: int, rng: np.random.Generator) -> Adjacency:
    """The adjacency matrix of a two-way graph among `GRAPH_NAMES`. Only erdos-renyi:P draws from `rng`."""
    i, j = np.ogrid[:agents, :agents]
    match name.split(":", 1):
        case ["ring"]:
            linked = (abs(i - j) == 1) | (abs(i - j) == agents - 1)
        case ["path"]:
            linked = abs(i - j) == 1
        case ["star"]:
            linked = (i == 0) | (j == 0)
        case ["grid"]:
            width = math.ceil(math.sqrt(agents))
            linked = abs(i // width - j // width) + abs(i % width - j % width) == 1
        case ["complete"]:
            linked = i != j
        case ["erdos-renyi", probability]:
            linked = _erdos_renyi(agents, probability, rng)
        case _:
            raise InputError(f"unknown graph {name!r}: use {', '.join(GRAPH_NAMES)}:P, or a file")
    return linked & (i != j)


def _erdos_renyi(agents: int, text: str, rng: np.random.Generator) -> Adjacency:
    """A draw conditioned on being connected."""
    try:
        probability = float(text)
    except ValueError:
        probability = math.nan
    if not 0 < probability <= 1:
        raise InputError(f"erdos-renyi:P needs a probability in (0, 1], not {text!r}")
    draws = max(10, min(_DRAWS, 10**8 // agents**2))
    for _ in range(draws):
        upper = np.triu(rng.random((agents, agents)) < probability, 1)
        if connected_components(upper, directed=False)[0] == 1:
            return upper | upper.T
    raise InputError(f"erdos-renyi:{text} on {agents} agents was not connected in {draws} draws; raise P")


def gossip_weights(adjacency: Adjacency, rule: str = "metropolis") -> Array:
    """Metropolis weights 1/(1 + max(degᵢ, degⱼ)), or their lazy version (I + W)/2."""
    if rule not in ("metropolis", "lazy"):
        raise InputError(f"unknown weights {rule!r}: use metropolis or lazy")
    degree = adjacency.sum(axis=1)
    links = adjacency / (1 + np.maximum.outer(degree, degree)) / (2 if rule == "lazy" else 1)
    return links + np.diag(1 - links.sum(axis=1))


def one_way_rounds(name: str, agents: int) -> Array:
    """The (P, m, m) rounds of one of `ONE_WAY_NAMES`, in which i hears i + 2ʲ mod m for 2ʲ < m: at once, or in turn."""
    own = np.eye(agents)
    peers = [np.roll(own, 2**j, axis=1) for j in range((agents - 1).bit_length())] or [own]
    groups = [peers] if name == "exponential" else [[peer] for peer in peers]
    return np.array([(own + sum(group)) / (1 + len(group)) for group in groups])


def one_way_weights(hears: Adjacency, nodes: tuple[str, ...]) -> Array:
    """Sinkhorn's doubly stochastic weights, with self-loops, on a digraph where i hears j if `hears[i, j]`."""
    pattern = (hears | np.eye(len(hears), dtype=bool)).astype(float)
    _require_strongly_connected(pattern, nodes)
    return _sinkhorn(pattern)


def checked_matrix(W: Array, names: tuple[str, ...]) -> Array:
    """One symmetric W."""
    row, column = np.unravel_index(np.abs(W - W.T).argmax(), W.shape)
    if not _is_symmetric(W):
        raise InputError(
            f"W is not symmetric: row {row}, column {column} holds {W[row, column]:.9g}, "
            f"but row {column}, column {row} holds {W[column, row]:.9g} (counting from 0). "
            "For one-way links use --directed, or give W the shape (1, m, m)"
        )
    _require_doubly_stochastic(W, "W")
    _require_connected(W, names, "the network is not connected")
    return _exact(W, "W")


def checked_sequence(matrices: Array, names: tuple[str, ...]) -> Array:
    """(P, m, m) rounds, which need be neither symmetric nor connected one by one."""
    labels = [f"W[{index}]" for index in range(len(matrices))]
    for label, W in zip(labels, matrices, strict=True):
        _require_doubly_stochastic(W, label)
    exact = np.array([_exact(W, label) for label, W in zip(labels, matrices, strict=True)])
    # Balanced weights that connect the agents at all connect them in both directions.
    union = "the union of the sequence's graphs" if len(matrices) > 1 else "the network"
    _require_connected(exact.max(axis=0), names, f"{union} is not connected")
    return exact


def _is_symmetric(W: Array) -> bool:
    """Whether it is, but for the rounding of its input."""
    return bool(np.abs(W - W.T).max() <= WEIGHT_TOLERANCE)


def _require_strongly_connected(hears: Array, names: tuple[str, ...]) -> None:
    """Refuse a digraph in which some node's messages never come to another. i hears j where `hears[i, j]` is set."""
    for links, order in ((hears.T, 1), (hears, -1)):
        reached = breadth_first_order(links != 0, 0, return_predecessors=False)
        if len(reached) < len(hears):
            source, target = (names[0], names[np.setdiff1d(np.arange(len(hears)), reached)[0]])[::order]
            raise InputError(f"the network is not strongly connected: node {source} cannot reach node {target}")


def _sinkhorn(pattern: Array) -> Array:
    """The doubly stochastic matrix that scaling the rows and columns of `pattern` gives.

    Sinkhorn's sweeps need of the order of m² steps on a long cycle, so Newton's method takes over from them.
    """
    W = np.array(pattern, dtype=float)
    for attempt in range(_SWEEPS + _NEWTON_STEPS):
        W /= W.sum(axis=1, keepdims=True)
        sums = W.sum(axis=0)
        if _defect(W) <= _precision(W):
            return W
        if attempt < _SWEEPS:
            W /= sums
        else:
            change = _column_changes(W)
            W *= np.exp(change / max(1.0, np.ptp(change)))
    raise InputError("Sinkhorn's scaling found no doubly stochastic weights on this graph; give W as a matrix")


def _column_changes(W: Array) -> Array:
    """For W with rows that sum to 1: the b for which wᵢⱼ(1 + bⱼ − (Wb)ᵢ) is doubly stochastic."""
    sums = W.sum(axis=0)
    return np.asarray(np.linalg.pinv(np.diag(sums) - W.T @ W, 1e-13, hermitian=True) @ (1 - sums))


def _defect(W: Array) -> float:
    return float(max(np.abs(W.sum(axis=axis) - 1).max() for axis in (0, 1)))


def _precision(W: Array) -> float:
    return (len(W) + 2) * EPSILON


def _exact(W: Array, label: str) -> Array:
    """The proofs need the sums to be 1 to working precision. No link is added on the way."""
    if _is_symmetric(W):
        W = np.maximum((W + W.T) / 2, 0)
        # A diagonal entry that is too small to absorb the rounding would turn negative, and W could then stretch.
        W /= max(float((W.sum(axis=1) - W.diagonal()).max()), 1.0)
        W[np.diag_indices(len(W))] += 1 - W.sum(axis=1)
        return np.maximum(W, 0)
    W = np.maximum(W, 0)
    for _ in range(10):
        if _defect(W) <= _precision(W):
            return W
        W = W / W.sum(axis=1, keepdims=True)
        change = _column_changes(W)
        W = np.maximum(W * (1 + change - (W @ change)[:, None]), 0)
    raise InputError(f"{label} is doubly stochastic only to {_defect(W):.2g}; save its weights with more digits")


def _require_doubly_stochastic(W: Array, label: str) -> None:
    row, column = np.unravel_index(W.argmin(), W.shape)
    if W[row, column] < -WEIGHT_TOLERANCE:
        raise InputError(
            f"{label} is not doubly stochastic: row {row}, column {column} (counting from 0) "
            f"holds the negative weight {W[row, column]:.9g}"
        )
    for line, sums in (("row", W.sum(axis=1)), ("column", W.sum(axis=0))):
        worst = np.abs(sums - 1).argmax()
        if (miss := abs(sums[worst] - 1)) > WEIGHT_TOLERANCE:
            hint = "; if the weights were rounded, save them with 9 digits or more" if miss < 0.02 else ""
            raise InputError(
                f"{label} is not doubly stochastic: {line} {worst} (counting from 0) sums to {sums[worst]:.9g}{hint}"
            )
        if _is_symmetric(W):
            break


def _require_connected(W: Array, names: tuple[str, ...], finding: str) -> None:
    parts, part = connected_components(W > 0, directed=False)
    if parts > 1:
        sizes = np.bincount(part)[part]
        main = int(sizes.argmax())
        cut_off = int(np.flatnonzero(part != part[main])[0])
        raise InputError(f"{finding}: node {names[cut_off]} cannot reach node {names[main]}")
