"""An agent and its rows. Those of a synthetic problem can be drawn by each process, so that none holds them all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from checks.agents import AgentSettings
from checks.core.certificates.fingerprint import agents_vectors, network_vectors, summarized
from checks.core.describe import describe_problem
from checks.core.world import on_each_process, world
from checks.inputs.footprint import require_problem
from checks.inputs.networks import Wiring
from checks.inputs.synthetic import synthetic_problem
from reports.records.problem import ProblemRecord
from solvers import InputError, Method, Network, Problem
from solvers.methods import Operators
from solvers.mixer import Mixer
from solvers.problem import Array
from solvers.problem.losses import Loss
from solvers.problem.products import images
from solvers.problem.regularizers import Penalty

_held: dict[str, Problem] = {}
"""This process's rows, as a problem of one agent, from `_draw` until `own_agent`."""


@dataclass(frozen=True, eq=False)
class Agent:
    """All that one process holds."""

    X: Array
    y: Array
    weight: float
    """m/N, by which unequal shards average to the global loss."""
    datafit: Loss
    regularizer: Penalty
    theta0: Array

    @classmethod
    def of(cls, problem: Problem, index: int) -> "Agent":
        """Agent `index`'s part of a problem."""
        start = problem.theta0[index : index + 1]
        return cls(*problem.shards[index], problem.weight, problem.datafit, problem.regularizer, start)

    def iterates(self, mixer: Mixer, method: Method, step: float) -> Iterator[Array]:
        """θᵢ¹, θᵢ², … as (1, d) stacks, from the method that the simulation runs."""
        operators = Operators(mixer, self._gradient, lambda row: self.regularizer.prox(row, step), _no_average)
        return method.iterates(operators, self.theta0, step)

    def _gradient(self, row: Array) -> Array:
        return (self.weight * self.datafit.derivative(images(self.X, row[0]), self.y) @ self.X)[None]


def _no_average(_: Array) -> Array:
    raise InputError("the method takes the exact average of all agents, which no network gives")


def can_shard(settings: AgentSettings) -> bool:
    """A file is read whole, and only all the rows can choose a step, the rounds, an end or a penalty's radius."""
    drawn = not (settings.data or settings.instance or settings.penalty)
    return drawn and None not in (settings.step, settings.rounds, settings.iterations)


@dataclass(frozen=True, eq=False)
class Sharded:
    """Process 0's view of it."""

    network: Network
    record: ProblemRecord
    theta_star: Array

    @classmethod
    def draw(cls, settings: AgentSettings, wiring: Wiring) -> "Sharded":
        """Have every process draw its rows. Process 0 goes first, so that bad input is refused in one place."""
        network = wiring.network.with_rounds(settings.rounds or 1)
        require_problem(
            settings.samples, settings.columns, 1, "sparse" if settings.model == "matrix-completion" else "dense"
        )
        first = _draw(settings)
        works: list[Callable[[], dict[str, Array]]] = [partial(dict, first)]
        parts = on_each_process(works + [partial(_draw, settings)] * (network.agents - 1))
        own, joined = _held["own"], {name: np.concatenate([part[name] for part in parts]) for name in first}
        record = describe_problem(own).model_dump(exclude_unset=True) | wiring.origin
        record["fingerprint"] |= summarized(joined | network_vectors(network))
        record |= {"agents": network.agents, "rows": own.rows * network.agents, "shards": [own.rows] * network.agents}
        record |= {"rounds": network.rounds, "base_rho": network.base_rho, "notes": [*own.notes, *wiring.notes]}
        return cls(network, ProblemRecord(**record), own.theta_star)

    def iterates(self, method: Method, step: float, iterations: int) -> Iterator[Array]:
        """Θ⁰, Θ¹, … of the simulation, which mixes and projects the whole stack here."""

        def gradient(stack: Array) -> Array:
            return np.vstack(on_each_process([partial(_gradient, row[None]) for row in stack]))

        prox = _held["own"].regularizer.prox
        operators = Operators(Mixer(self.network), gradient, lambda stack: prox(stack, step))
        yield (start := np.zeros((self.network.agents, len(self.theta_star))))
        yield from islice(method.iterates(operators, start, step), iterations)


def own_agent() -> Agent:
    """This process's agent, which takes over its rows."""
    return Agent.of(_held.pop("own"), 0)


def _draw(settings: AgentSettings) -> dict[str, Array]:
    _held["own"] = synthetic_problem(settings, Network.from_matrix([[1.0]]), world().rank)
    return agents_vectors(_held["own"])


def _gradient(row: Array) -> Array:
    return _held["own"].gradients(row)
