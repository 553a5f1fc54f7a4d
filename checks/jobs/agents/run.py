"""Process 0 simulates the run, gives each process its orders, and from then on is an agent like the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Unpack

import numpy as np

from bounds import assess
from checks.agents import AgentSettings
from checks.core.check_step import default_theorem
from checks.core.describe import describe_problem
from checks.core.gossip import MpiMixer
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.world import on_each_process, on_first_process, world
from checks.inputs.build import build_problem
from checks.inputs.networks import build_network, is_named
from checks.inputs.plugins import Catalog, Plugin, blaming
from checks.jobs.agents.agent import Agent, Sharded, can_shard, own_agent
from checks.options import AgentOptions
from reports.records.agents import AgentsRecord, AgentsRun, Process
from reports.records.problem import ProblemRecord
from solvers import InputError, Method, Network, Problem, solve
from solvers.problem import Array
from solvers.problem.arrays import bounded_step, squared_rows
from solvers.run import iterates

TOLERANCE = 1e-12
"""The largest difference in any entry of an iterate that counts as agreement, as a share of the radius."""

_COMPARED_ENTRIES = 10**7
"""Simulated iterates are kept for comparison up to this many numbers, and thinned evenly beyond."""


@dataclass(frozen=True, eq=False)
class _Order:
    """What to run, and what to measure it against. The updates see `agent` alone."""

    agent: Agent | None
    """None where the process has drawn its rows itself."""
    network: Network
    plugins: tuple[Plugin, ...]
    method: str
    step: float
    iterations: int
    theta_star: Array
    simulated: dict[int, Array]

    def __call__(self) -> tuple[Process, list[float], list[float], int, int]:
        """Run one agent, and give its description, its errors, its differences, its rounds and its bytes."""
        agent, mixer = self.agent or own_agent(), MpiMixer(self.network, world())
        errors, differences = [], []
        with blaming(self.plugins):
            later = agent.iterates(mixer, Catalog.of(self.plugins).method(self.method), self.step)
            for t, theta in enumerate(chain([agent.theta0], islice(later, self.iterations))):
                errors.append(float(np.sum((theta - self.theta_star) ** 2)))
                if t in self.simulated:
                    differences.append(float(np.abs(theta - self.simulated[t]).max()))
        sent = {str(other): count for other, count in sorted(mixer.sent.items())}
        return Process(rows=len(agent.y), sent=sent), errors, differences, mixer.rounds, mixer.bytes


def run_agents(problem: Problem | None = None, **settings: Unpack[AgentOptions]) -> Result | None:
    """Run a method with one MPI process per agent, and compare its iterates with the simulated ones.

    Every process calls this. Process 0 gets the result, and the others get None.

    Parameters
    ----------
    problem
        Process 0's own problem, with any loss, penalty and network. By default the settings describe one.
    **settings
        Those of the command `agents`. The other processes give the same, or none. With a `problem` they may only be
        `method`, `step`, `iterations` and `plugin`.

    Examples
    --------
    >>> result = run_agents(method="cta", graph="path")  # doctest: +SKIP
    """

    def direct(gathered: AgentSettings) -> Result:
        if gathered.json_file or gathered.out:
            raise InputError("run_agents writes nothing: call save on its result")
        if problem and (others := gathered.model_fields_set - {"method", "step", "iterations", "plugin"}):
            raise InputError(f"{min(others)} does not go with a given problem")
        if problem and not problem.built_in:
            raise InputError("agents hold rows and a loss, so they cannot run a subclass's gradient; give a datafit")
        return run_command(gathered, given=problem)

    return on_first_process(lambda: AgentSettings.gather(settings), direct)


def run_command(settings: AgentSettings, progress: Progress = silent, given: Problem | None = None) -> Result:
    """The result of `agents`. Call it through `on_first_process`."""
    catalog = Catalog.of(settings.plugin)
    with blaming(catalog.plugins):
        method = catalog.method(settings.method)
        agents, simulation = _prepare(settings, given, method, world().size)
    problem, kept, count = simulation.problem, simulation.kept, len(simulation.error) - 1
    shared = simulation.network, catalog.plugins, method.name, simulation.step, count, simulation.theta_star
    orders = [_Order(agent, *shared, {t: kept[t][i] for t in kept}) for i, agent in enumerate(agents)]
    del agents  # The orders now hold the last reference to the other agents' rows.
    processes, errors, differences, rounds, sent = zip(*on_each_process(orders), strict=True)
    largest, tolerance = np.max(differences), TOLERANCE * problem.radius
    run = AgentsRun(
        method=method.name,
        step=simulation.step,
        iterations=count,
        error=np.mean(errors, axis=0),
        simulated_error=simulation.error,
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


@dataclass(frozen=True, eq=False)
class _Simulation:
    """The run that the agents must repeat."""

    problem: ProblemRecord
    network: Network
    theta_star: Array
    step: float
    error: list[float]
    kept: dict[int, Array]


def _prepare(
    settings: AgentSettings, problem: Problem | None, method: Method, processes: int
) -> tuple[Sequence[Agent | None], _Simulation]:
    """Each process's agent, unless it has drawn its own rows."""
    if method.centralized:
        raise InputError(f"--method {method.name} is centralized, so its agents would have nothing to exchange")
    sized = settings.instance or "agents" in settings.model_fields_set
    if not sized and is_named(settings.graph):
        settings = settings.model_copy(update={"agents": processes})
    if not problem and can_shard(settings) and settings.step and settings.iterations is not None:
        wiring = build_network(settings)
        _require_processes(wiring.network.agents, processes)
        sharded, step = Sharded.draw(settings, wiring), bounded_step(settings.step)
        stacks = sharded.iterates(method, step, settings.iterations)
        simulation = _follow(sharded.record, sharded.network, sharded.theta_star, step, stacks, settings.iterations)
        return [None] * processes, simulation
    rounds = None if problem else settings.open_rounds
    problem, given = problem or build_problem(settings), settings.step
    _require_processes(problem.agents, processes)
    if given is None or rounds:
        assessment = assess(problem, default_theorem(method), step=given, rounds=rounds)
        problem, given = assessment.problem, assessment.step
    count = solve(problem, method, step=given, iterations=settings.iterations).iterations
    stacks = chain([problem.theta0], iterates(problem, method, given, count))
    simulation = _follow(describe_problem(problem), problem.network, problem.theta_star, given, stacks, count)
    return [Agent.of(problem, index) for index in range(processes)], simulation


def _require_processes(agents: int, processes: int) -> None:
    if agents != processes:
        raise InputError(
            f"the problem has {agents} agents, and each needs a process, but MPI has {processes}: "
            f"start the command with mpiexec -n {agents}"
        )


def _follow(
    problem: ProblemRecord, network: Network, theta_star: Array, step: float, stacks: Iterator[Array], count: int
) -> _Simulation:
    stride = 1 + count * problem.agents * problem.dim // _COMPARED_ENTRIES
    error, kept = [], {}
    with np.errstate(over="ignore", invalid="ignore"):
        for t, stack in enumerate(stacks):
            error.append(squared_rows(stack - theta_star))
            if not math.isfinite(error[-1]):
                raise InputError(f"the run overflowed with step {step:g}: lower it, or rescale the data")
            if t == 0 or (count - t) % stride == 0:
                kept[t] = stack
    return _Simulation(problem, network, theta_star, step, error, kept)
