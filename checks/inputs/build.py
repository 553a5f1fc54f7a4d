"""The problem that the settings describe."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.files import fingerprint, reading
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.synthetic import synthetic_problem
from solvers import InputError, Network, Problem
from solvers.problem import models
from solvers.problem.graphs import GRAPH_NAMES, gossip_weights, named_graph

_REQUIRED_ARRAYS = ("X", "y", "W", "theta_star")
_OPTIONAL_ARRAYS = ("Sigma", "theta0")


def load_problem(**settings: Any) -> Problem:
    """Build a problem from the commands' settings, such as `dim=100` or `data="wine.csv"`."""
    return build_problem(ProblemSettings.gather(settings))


def build_problem(settings: ProblemSettings) -> Problem:
    """The problem with the given rounds, or with one round if none are given."""
    if settings.instance:
        problem = _instance(settings.instance, settings)
    else:
        network, origin, notes = build_network(settings)
        problem = _real(settings.data, settings, network) if settings.data else synthetic_problem(settings, network)
        problem = replace(problem, origin={**problem.origin, **origin}, notes=(*problem.notes, *notes))
    return problem.with_rounds(settings.rounds or 1)


def build_network(settings: ProblemSettings) -> tuple[Network, dict[str, Any], list[str]]:
    """One round of gossip on the graph, how it was built, and notes on what was read."""
    origin: dict[str, Any] = {"graph": settings.graph, "weights": settings.weights}
    if settings.graph.split(":")[0] in GRAPH_NAMES:
        adjacency = named_graph(settings.graph, settings.agents, models.stream(settings.seed, "graph"))
        origin |= {"seed": settings.seed} if ":" in settings.graph else {}
        return Network.from_matrix(gossip_weights(adjacency, settings.weights)), origin, []
    from checks.inputs.graph_files import read_graph

    path = Path(settings.graph)
    if not path.exists():
        raise InputError(f"the graph {settings.graph!r} is neither a file nor one of {', '.join(GRAPH_NAMES)}:P")
    adjacency, nodes, notes = read_graph(path)
    if "agents" in settings.model_fields_set and settings.agents != len(nodes):
        raise InputError(f"agents is {settings.agents}, but {path} has {len(nodes)} nodes")
    origin |= {"graph": path.name, "graph_file": fingerprint(path), "nodes": nodes}
    return Network.from_matrix(gossip_weights(adjacency, settings.weights), nodes), origin, notes


def _instance(path: Path, settings: ProblemSettings) -> Problem:
    with reading(path, "an .npz instance"), np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    if missing := [name for name in _REQUIRED_ARRAYS if name not in arrays]:
        raise InputError(f"{path} lacks {', '.join(missing)}; it holds {', '.join(arrays) or 'nothing'}")
    known = _REQUIRED_ARRAYS + _OPTIONAL_ARRAYS
    for name in arrays.keys() - set(known):
        if name.lower() in map(str.lower, known):
            raise InputError(f"{path} holds {name!r}, but names are case-sensitive: {', '.join(known)}")
    notes = tuple(f"{path.name}: the array {name!r} was not used." for name in arrays if name not in known)
    used = {name: array for name, array in arrays.items() if name in known}
    problem = Problem.from_arrays(**used, regularizer=settings.regularizer, radius=settings.radius)
    return replace(problem, origin={"instance_file": fingerprint(path)}, notes=notes)


def _real(path: Path, settings: ProblemSettings, network: Network) -> Problem:
    from checks.inputs.data_files import read_data

    data = read_data(path, settings.response, settings.features)
    X, y, notes = data.X, data.y, list(data.notes)
    train = settings.train_rows or len(y)
    if train > len(y):
        raise InputError(f"train-rows is {train}, but {path} has only {len(y)} rows")
    if settings.standardize:
        constant = np.ptp(X[:train], axis=0) == 0
        X = np.where(constant, 0, X - X[:train].mean(axis=0)) / np.where(constant, 1, X[:train].std(axis=0))
        y = y - y[:train].mean()
        if constant.any():
            names = ", ".join(np.array(data.features)[constant])
            notes.append(f"Constant on the training rows, so set to 0: {names}.")
    problem = Problem.from_rows(X[:train], y[:train], network, None, settings.regularizer, radius=settings.radius)
    if settings.radius is None:
        notes.append(f"No radius was given. {problem.ball.radius:.6g} is one at which the constraint binds.")
    origin = {
        "data_file": fingerprint(path),
        "response": data.response,
        "standardized": settings.standardize,
        "test_rows": len(y) - train,
    }
    test = (X[train:], y[train:]) if train < len(y) else None
    return replace(problem, test=test, origin=origin, notes=tuple(notes))
