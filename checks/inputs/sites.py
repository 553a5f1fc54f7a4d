"""The dealing of rows to the network's agents."""

from collections.abc import Sequence

import numpy as np

from checks.inputs.files import alike, some
from checks.inputs.networks import Wiring, build_network
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.rows import Site
from solvers import InputError


def deal(sites: Sequence[Site], settings: ProblemSettings) -> tuple[Wiring, list[Site]]:
    """The network, and each agent's rows. A lone table's are split evenly, and its test rows go to the last agent."""
    if sites[0].name is None:
        wiring, rows = build_network(settings), int(sites[0].trains.sum())
        if rows < (agents := wiring.network.agents):
            raise InputError(f"{rows} rows cannot be dealt to {agents} agents so that each has at least one")
        starts = [part[0] for part in np.array_split(np.arange(rows), agents)]
        return wiring, [sites[0].take(slice(*ends)) for ends in zip(starts, [*starts[1:], None], strict=True)]
    by_name = {str(site.name): site for site in sites}
    if not settings.agent_column and "agents" in settings.model_fields_set and settings.agents != len(sites):
        raise InputError(f"agents is {settings.agents}, but the data comes from {len(sites)} sites: {some(by_name)}")
    for idle in (site for site in sites if not site.trains.any()):
        raise InputError(f"agent {idle.name} holds none of the first {settings.train_rows} rows, which train")
    wiring = build_network(settings, list(by_name))
    wiring.origin["holders"] = list(wiring.sites)  # The key of stored results.
    wiring.notes.extend(alike("the sites", by_name))
    return wiring, [by_name[name] for name in wiring.sites]
