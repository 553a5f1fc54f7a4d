"""The sites of this process: their rows, read and coded as all sites have agreed, and the network between them."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import or_
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from checks.core.fitted import told_apart
from checks.core.gossip import MpiMixer
from checks.core.world import launched, require_alike, stated_settings, together, world
from checks.fit import FitSettings
from checks.inputs.cells import is_number, to_number
from checks.inputs.coding import Coding, Schema
from checks.inputs.files import folded, in_order, parquet_parts, some, tables_in
from checks.inputs.networks import Wiring, build_network
from checks.inputs.problem_settings import DataSettings, NetworkSettings, ProblemSettings
from checks.inputs.rows import Site, Study, read_rows
from checks.inputs.sites import deal
from checks.inputs.tables import listed
from solvers import InputError
from solvers.mixer import Mixer
from solvers.problem import Array
from solvers.problem.arrays import scaled_array

T = TypeVar("T")

FEWEST_ROWS = 5
"""A site, its test rows and its part of a fold have at least this many. Sums over fewer would all but be the rows."""


@dataclass(frozen=True, eq=False)
class Sites:
    """`own` are those of this process, by their place in the network. Of the others it knows what they have told it."""

    own: dict[int, Site]
    names: list[str]
    wiring: Wiring
    mixer: Mixer
    origin: dict[str, Any]
    notes: list[str]

    def collect(self, values: Sequence[T]) -> list[T]:
        """The value of every site, from one for each of this process's."""
        found = self.mixer.agree([{agent: value} for agent, value in zip(self.own, values, strict=True)], or_)
        return [found[agent] for agent in range(len(self.names))]


def join(settings: FitSettings) -> Sites:
    """Read all the sites or, under mpiexec, this process's own."""
    own, names, wiring, origin, notes = _one_of_many(settings) if launched() else _all(settings)
    network = wiring.network.with_rounds(settings.rounds or 1)
    network.require_fixed("a fit, to be sure of its step,")
    mixer = MpiMixer(network, world().Split(key=min(own))) if launched() else Mixer(network)
    own = {agent: replace(site, name=names[agent]) for agent, site in own.items()}
    together(lambda: list(map(_require_rows, own.values())))
    return Sites(own, names, wiring, mixer, origin, [*notes, *wiring.notes])


def read_study(settings: FitSettings) -> Study:
    """Classes are labels."""
    return read_rows(settings, "labels" if settings.family == "binomial" else "numbers")


def of_network(settings: FitSettings) -> ProblemSettings:
    """Those that build the network and deal the rows."""
    names = settings.model_fields_set & {*NetworkSettings.model_fields, *DataSettings.model_fields, "seed"}
    return ProblemSettings.model_construct(**{name: getattr(settings, name) for name in names})


_Read = tuple[dict[int, Site], list[str], Wiring, dict[str, Any], list[str]]


def _all(settings: FitSettings) -> _Read:
    study = read_study(settings)
    wiring, sites = deal(study.sites, of_network(settings))
    origin = {"response": study.origin["response"], "files": study.files}
    return dict(enumerate(sites)), list(wiring.sites) or told_apart(wiring.network.nodes), wiring, origin, study.notes


def _one_of_many(settings: FitSettings) -> _Read:
    """Only names, hashes and notes pass between the processes here."""
    rank, size = world().rank, world().size
    rest = settings.model_copy(update={"data": None})
    stated = world().allgather(together(lambda: (stated_settings(rest), _files(settings))))
    require_alike([each for each, _ in stated], "Give every process the same settings, but for --data")
    data: Any = stated[rank][1] or settings.data
    if all(files == data for _, files in stated) and len(data) == size:
        data = [data[rank]]

    def read() -> Study:
        if len((study := read_study(settings.model_copy(update={"data": data}))).sites) > 1:
            held = some(str(each.name) for each in study.sites)
            raise InputError(f"each process is one site, but this one was given {held}; start one for each")
        return study

    (site,) = (study := together(read)).sites
    hello = site.name or str(rank), study.origin["response"], study.files, study.notes
    given, responses, files, notes = zip(*world().allgather(hello), strict=True)
    for sha, times in Counter(file["sha256"] for file in chain(*files)).most_common(1):
        if times > 1:
            twice = next(file["name"] for file in chain(*files) if file["sha256"] == sha)
            raise InputError(f"{times} processes were given the same file, {twice}; give each its own with --data")
    repeats = Counter(map(folded, given))
    names = [name if repeats[folded(name)] == 1 else f"{name} (process {at})" for at, name in enumerate(given)]
    wiring = together(lambda: build_network(of_network(settings), in_order(names)))
    ranks = [names.index(name) for name in in_order(names)]
    origin = {"response": responses[ranks[0]], "files": [file for at in ranks for file in files[at]]}
    said = list(dict.fromkeys(note for at in ranks for note in notes[at]))
    return {list(wiring.sites).index(names[rank]): site}, list(wiring.sites), wiring, origin, said


def _files(settings: FitSettings) -> list[Path]:
    """Those that --data names or holds. None is opened."""
    given = settings.data if isinstance(settings.data, list) else [settings.data]
    named = [path for path in given if isinstance(path, Path)]
    paths = (tables_in(path)[0] if os.path.isdir(path) and not parquet_parts(path) else [path] for path in named)
    return [path for path in chain(*paths) if path.resolve() != Path(settings.graph).resolve()]


def _require_rows(site: Site) -> None:
    for rows, use in (int(site.trains.sum()), "complete"), (int((~site.trains).sum()) or FEWEST_ROWS, "test"):
        if rows < FEWEST_ROWS:
            raise InputError(
                f"the site {site.name} has {rows} {use} row{'s' * (rows != 1)}, and needs at least {FEWEST_ROWS}: "
                "its messages would give its rows away. Leave it out, or join it with another"
            )


def agree_on_coding(sites: Sites) -> Coding:
    """The columns and levels of all the sites."""
    schemas = together(lambda: [Schema.of(site) for site in sites.own.values()])
    named = zip(schemas, sites.own.values(), strict=True)
    return Coding.agree(sites.collect([replace(schema, source=f"the site {site.name}") for schema, site in named]))


def agree_on_classes(sites: Sites, settings: FitSettings) -> list[str]:
    """The values of the response that count as 1."""
    name, wanted = sites.origin["response"], listed(settings.positive, {})
    keys = set(map(class_key, wanted))

    def held(site: Site) -> list[str]:
        """A response with many values would be rows, so those never leave."""
        labels = sorted(site.y.unique())
        if not wanted and len(labels) > 2:
            raise InputError(
                f"the response {name} has {len(labels)} values at {site.name}; say which count as 1 with --positive"
            )
        return [label for label in labels if not wanted or class_key(label) in keys]

    own = together(lambda: [held(site) for site in sites.own.values()])
    found = {class_key(label): label for label in chain(*sites.collect(own))}
    for absent in (label for label in wanted if class_key(label) not in found):
        raise InputError(f"--positive names {absent!r}, but the response {name} never has that value")
    if not wanted and len(found) != 2:
        remedy = "say which count as 1 with --positive" if len(found) > 2 else "it needs two"
        raise InputError(f"the response {name} has the values {some(sorted(found.values()))}; {remedy}")
    return wanted or [found[max(found, key=lambda key: (isinstance(key, str), key))]]


def class_key(label: str) -> float | str:
    """1.0 is 1, and Yes is yes."""
    return to_number(label) if is_number(label) else folded(label)


def response_of(site: Site, positive: Sequence[str] | None) -> Array:
    """y, as 0 and 1 where there are classes."""
    if positive is None:
        return scaled_array(f"the response at {site.name}", site.y.to_numpy(float))
    keys = set(map(class_key, positive))
    return np.asarray(site.y.isin([label for label in site.y.unique() if class_key(label) in keys]), dtype=float)
