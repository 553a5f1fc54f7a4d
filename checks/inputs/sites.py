"""The sites that hold rows: one spelling for each name, and the dealing of rows to the network's agents."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from checks.inputs.files import folded, some
from checks.inputs.graph_files import in_order, node_name
from checks.inputs.networks import Wiring, build_network
from checks.inputs.problem_settings import ProblemSettings
from solvers import InputError


@dataclass(frozen=True, eq=False)
class Dealt:
    """The network, and the places of the rows that train, in their agents' order, and of those that test."""

    wiring: Wiring
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    sizes: list[int] | None = None
    """The training rows of each agent. Where the data names no sites, they are split evenly."""
    test_owners: NDArray[np.intp] | None = None


def deal(sites: Sequence[str] | None, trains: NDArray[np.bool_], settings: ProblemSettings) -> Dealt:
    """Give each row to the agent of its site."""
    train, test = np.flatnonzero(trains), np.flatnonzero(~trains)
    if not sites:
        return Dealt(build_network(settings), train, test)
    spelled = {site_name(site): site for site in set(sites)}
    names = in_order(spelled)
    if not settings.agent_column and "agents" in settings.model_fields_set and settings.agents != len(names):
        raise InputError(f"agents is {settings.agents}, but the data comes from {len(names)} sites: {some(names)}")
    wiring = build_network(settings, names)
    agents = {spelled[name]: agent for agent, name in enumerate(wiring.sites)}
    owners = np.array([agents[site] for site in sites])
    sizes = np.bincount(owners[train], minlength=len(agents)).tolist()
    if 0 in sizes:
        idle = wiring.sites[sizes.index(0)]
        raise InputError(f"agent {idle} holds none of the first {settings.train_rows} rows, which train")
    wiring.origin["holders"] = list(agents)  # The key of stored results.
    return Dealt(wiring, train[np.argsort(owners[train], kind="stable")], test, sizes, owners[test])


def site_name(label: str) -> str:
    """As a graph file's node is named, so that 1 and 1.0, or a letter with and without a separate accent, are one."""
    return node_name(unicodedata.normalize("NFC", label.strip()))


def site_names(labels: Sequence[str], place: str) -> list[str]:
    """The name for each label. Names that differ only in case or spacing are more likely a slip than two sites."""
    names = {label: site_name(label) for label in dict.fromkeys(labels)}
    if "None" in names:
        raise InputError(f"{place} holds 'None', which names no agent; name it, or leave the cell empty")
    first: dict[str, str] = {}
    for name in names.values():
        if first.setdefault(folded(name), name) != name:
            raise InputError(
                f"{place} holds {first[folded(name)]!r} and {name!r}, which differ only in case or spacing; "
                "spell each agent's name in one way"
            )
    return [names[label] for label in labels]


def distinct_sites(sites: Sequence[tuple[str, str]]) -> list[int]:
    """The places of (name, source) pairs, in the order of the names."""
    places: dict[str, int] = {}
    for place, (site, source) in enumerate(sites):
        if (other := places.setdefault(folded(site_name(site)), place)) != place:
            raise InputError(f"{sites[other][1]} and {source} both name the site {site}; rename or leave out one")
    return [places[folded(name)] for name in in_order(site_name(site) for site, _ in sites)]
