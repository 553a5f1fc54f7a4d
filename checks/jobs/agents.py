"""Process 0 simulates the run, gives each process its orders, and from then on is an agent like the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np

from bounds import assess
from bounds.assessment import uncovered
from checks.agents import AgentSettings
from checks.core.certificates.fingerprint import agents_vectors, network_vectors, summarized
from checks.core.check_step import default_theorem, plain_step
from checks.core.describe import describe_problem, describe_weights
from checks.core.gossip import MpiMixer
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.world import on_each_process, on_first_process, world
from checks.inputs.build import build_problem
from checks.inputs.footprint import Design, require_problem
from checks.inputs.networks import build_network, is_named
from checks.inputs.plugins import Catalog, Plugin, blaming
from checks.inputs.synthetic import synthetic_problem
from checks.options import AgentOptions
from reports.records.agents import AgentsRecord, AgentsRun, Process
from reports.records.problem import ProblemRecord
from solvers import InputError, Method, Network, Problem, solve
from solvers.methods import Operators, with_momentum
from solvers.mixer import Mixer
from solvers.problem import Array
from solvers.problem.arrays import bounded_step, images, squared_rows
from solvers.problem.losses import Loss
from solvers.problem.regularizers import Penalty
from solvers.run import iterates

TOLERANCE = 1e-12
"""The largest difference in any entry of an iterate that counts as agreement, as a share of the radius."""

_COMPARED_ENTRIES = 10**7
"""Simulated iterates are kept for comparison up to this many numbers, and thinned evenly beyond."""

_held: dict[str, Problem] = {}
"""This process's rows, as a problem of one agent, from `_draw` until `_run`."""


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


def run_agents(problem: Problem | None = None, **settings: Unpack[AgentOptions]) -> Result | None:
    """Run a method with one MPI process per agent, and compare its iterates with the simulated ones.

    Every process calls this. Process 0 gets the result, and the others get None.

    Parameters
    ----------
    problem
        Process 0's own problem, with any loss, penalty and network. By default the settings describe one.
    **settings
        Those of the command `agents`. The other processes give the same, or none. With a `problem` they may only be
        `method`, `momentum`, `step`, `iterations` and `plugin`.

    Examples
    --------
    >>> import checks
    >>> result = checks.run_agents(method="cta", graph="path")  # doctest: +SKIP
    """

    def direct(gathered: AgentSettings) -> Result:
        if gathered.json_file or gathered.out:
            raise InputError("run_agents writes nothing: call save on its result")
        if problem and (others := gathered.model_fields_set - {"method", "momentum", "step", "iterations", "plugin"}):
            raise InputError(f"{min(others)} does not go with a given problem")
        if problem and not problem.built_in:
            raise InputError("agents hold rows and a loss, so they cannot run a subclass's gradient; give a datafit")
        return run_command(gathered, given=problem)

    return on_first_process(lambda: AgentSettings.gather(settings), direct)


@dataclass(frozen=True, eq=False)
class _Task:
    """The run that the agents must repeat, and the point that its errors are measured from."""

    method: str
    step: float
    iterations: int
    network: Network
    theta_star: Array


_Simulation = tuple[ProblemRecord, _Task, Iterator[Array], list[Agent | None]]
"""With Θ⁰, Θ¹, …, and the agent of each process that has not drawn its own rows."""


def run_command(settings: AgentSettings, progress: Progress = silent, given: Problem | None = None) -> Result:
    """The result of `agents`. Call it through `on_first_process`."""
    catalog = Catalog.of(settings.plugin)
    if not (settings.instance or "agents" in settings.model_fields_set) and is_named(settings.graph):
        settings = settings.model_copy(update={"agents": world().size})
    with blaming(catalog.plugins):
        method = with_momentum(catalog.method(settings.method), settings.momentum)
        if method.centralized:
            raise InputError(f"--method {method.name} is centralized, so its agents would have nothing to exchange")
        # A file is read whole, and only all the rows can choose a step, the rounds, an end or a penalty's radius.
        whole = given or settings.data or settings.instance or settings.penalty
        whole = whole or None in (settings.step, settings.rounds, settings.iterations)
        problem, task, stacks, agents = _dealt(settings, given, method) if whole else _drawn(settings, method)
        simulated, kept = _follow(task, stacks)
    orders = [partial(_run, own, task, catalog.plugins, {t: kept[t][i] for t in kept}) for i, own in enumerate(agents)]
    del agents, stacks  # The orders now hold the last reference to the other agents' rows.
    processes, errors, differences, rounds, sent = zip(*on_each_process(orders), strict=True)
    largest, tolerance = np.max(differences), TOLERANCE * problem.radius
    run = AgentsRun(
        method=method.name,
        step=task.step,
        iterations=task.iterations,
        error=np.mean(errors, axis=0),
        simulated_error=simulated,
        compared=sorted(kept),
        differences=np.max(differences, axis=0),
        rounds=max(rounds),
        bytes=sum(sent),
    )
    agrees = bool(largest <= tolerance)
    record = AgentsRecord(
        problem=problem, agrees=agrees, difference=largest, tolerance=tolerance, run=run, processes=list(processes)
    )
    return Result.holding(record, not agrees).made_with(catalog.plugins)


def _dealt(settings: AgentSettings, given: Problem | None, method: Method) -> _Simulation:
    """Process 0 has the whole problem until it is simulated."""
    problem, step, rounds = given or build_problem(settings), settings.step, None if given else settings.open_rounds
    _require_processes(problem.agents)
    if uncovered(problem):
        step = step or plain_step(problem, method)
    elif step is None or rounds:
        assessment = assess(problem, default_theorem(method), step=step, rounds=rounds)
        problem, step = assessment.problem, assessment.step
    count = solve(problem, method, step=step, iterations=settings.iterations).iterations
    task = _Task(method.name, step, count, problem.network, problem.theta_star)
    stacks = chain([problem.theta0], iterates(problem, method, step, count))
    return describe_problem(problem), task, stacks, [Agent.of(problem, index) for index in range(problem.agents)]


def _drawn(settings: AgentSettings, method: Method) -> _Simulation:
    """No process holds all rows: each draws its own, and the simulation asks it for their gradient."""
    wiring = build_network(settings)
    network, step = wiring.network.with_rounds(settings.rounds or 1), bounded_step(settings.step or 0)
    _require_processes(network.agents)
    kind: Design = "sparse" if settings.model == "matrix-completion" else "dense"
    require_problem(settings.samples, settings.columns, 1, kind)
    # Process 0 goes first, so that bad input is refused in one place.
    first: partial[dict[str, Array]] = partial(dict, _draw(settings))
    parts = on_each_process([first, *[partial(_draw, settings)] * (network.agents - 1)])
    own, joined = _held["own"], {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    record = describe_problem(own).model_dump(exclude_unset=True) | wiring.origin | describe_weights(network)
    record["fingerprint"] |= summarized(joined | network_vectors(network))
    record |= {"agents": network.agents, "rows": own.rows * network.agents, "shards": [own.rows] * network.agents}
    record |= {name: getattr(network, name) for name in ("rounds", "gossip", "base_rho")}
    record |= {"notes": [*own.notes, *wiring.notes]}

    def gradient(stack: Array) -> Array:
        return np.vstack(on_each_process([partial(_gradient, row[None]) for row in stack]))

    prox, start = own.regularizer.prox, np.zeros((network.agents, own.dim))
    later = method.iterates(Operators(Mixer(network), gradient, lambda stack: prox(stack, step)), start, step)
    task = _Task(method.name, step, settings.iterations or 0, network, own.theta_star)
    return ProblemRecord(**record), task, chain([start], islice(later, task.iterations)), [None] * network.agents


def _require_processes(agents: int) -> None:
    if agents != world().size:
        raise InputError(
            f"the problem has {agents} agents, and each needs a process, but MPI has {world().size}: "
            f"start the command with mpiexec -n {agents}"
        )


def _follow(task: _Task, stacks: Iterator[Array]) -> tuple[list[float], dict[int, Array]]:
    """The simulated errors, and the iterates that are compared."""
    stride = 1 + task.iterations * task.network.agents * task.theta_star.size // _COMPARED_ENTRIES
    error, kept = [], {}
    with np.errstate(over="ignore", invalid="ignore"):
        for t, stack in enumerate(stacks):
            error.append(squared_rows(stack - task.theta_star))
            if not math.isfinite(error[-1]):
                raise InputError(f"the run overflowed with step {task.step:g}: lower it, or rescale the data")
            if t == 0 or (task.iterations - t) % stride == 0:
                kept[t] = stack
    return error, kept


def _draw(settings: AgentSettings) -> dict[str, Array]:
    _held["own"] = synthetic_problem(settings, Network.from_matrix([[1.0]]), world().rank)
    return agents_vectors(_held["own"])


def _gradient(row: Array) -> Array:
    return _held["own"].gradients(row)


def _run(agent: Agent | None, task: _Task, plugins: tuple[Plugin, ...], simulated: dict[int, Array]) -> tuple[Any, ...]:
    """One agent's description, its errors, its differences from the simulation, its rounds and its bytes."""
    agent, mixer = agent or Agent.of(_held.pop("own"), 0), MpiMixer(task.network, world())
    errors, differences = [], []
    with blaming(plugins):
        later = agent.iterates(mixer, Catalog.of(plugins).method(task.method), task.step)
        for t, theta in enumerate(chain([agent.theta0], islice(later, task.iterations))):
            errors.append(float(np.sum((theta - task.theta_star) ** 2)))
            if t in simulated:
                differences.append(float(np.abs(theta - simulated[t]).max()))
    sent = {str(other): count for other, count in sorted(mixer.sent.items())}
    return Process(rows=len(agent.y), sent=sent), errors, differences, mixer.rounds, mixer.bytes
