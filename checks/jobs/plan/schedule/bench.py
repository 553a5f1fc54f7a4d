"""Makes the runs of a search, remembers them, and counts their work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from bounds.limit import Limit
from bounds.limit.budget import Budget
from bounds.limit.fixed_point import fixed_point, iteration_seconds
from bounds.limit.quadratic import Quadratic
from checks.core.progress import Progress, silent
from checks.core.tolerance import Target
from checks.jobs.plan.schedule.course import Course, watch
from solvers import Method, Problem
from solvers.kernels.paths import plain_iterations
from solvers.problem import Array
from solvers.run import iterates

_FLOOR_PASSES = 150
_RUN_SECONDS = 3e-4
_LONG = 200
"""Once a run has lasted this long, the search repays loading the compiled loops."""


class Choice(NamedTuple):
    """A method by name, its gossip rounds K, and its step."""

    method: str
    rounds: int
    step: float


@dataclass(eq=False)
class Bench:
    """Work is counted in seconds that are planned from sizes, so a search gives the same answer on any machine."""

    problem: Problem
    methods: dict[str, Method]
    target: Target
    seconds: float
    seeds: Sequence[int] = ()
    """Under link loss, the draws that every choice is run on together."""
    progress: Progress = silent
    stage: str = ""
    spent: float = 0.0
    runs: int = 0
    courses: dict[Choice, Course] = field(default_factory=dict)
    floors: dict[Choice, float] = field(default_factory=dict)
    """The worst agent's relative distance at the fixed point, where that was found."""
    _long: bool = False
    _problems: dict[int, Problem] = field(default_factory=dict)

    def at(self, rounds: int) -> Problem:
        """The problem with this K."""
        if rounds not in self._problems:
            self._problems[rounds] = self.problem.with_rounds(rounds)
        return self._problems[rounds]

    def course(self, choice: Choice, deadline: int, horizon: int) -> Course:
        """The course of a choice, from memory if that is enough."""
        if not ((known := self.courses.get(choice)) and known.answers(deadline, horizon)):
            seeds: Sequence[int | None] = self.seeds or (None,)
            runs = zip(*(self.run(choice, horizon, seed) for seed in seeds), strict=False)
            self.courses[choice] = known = watch(runs, self.target, deadline, horizon)
            self.charge(max(len(self.seeds), 1) * self.run_seconds(choice, known.length))
            self._long |= known.length >= _LONG
        return known

    def run(self, choice: Choice, horizon: int, seed: int | None = None) -> Iterator[Array]:
        """Θ⁰, Θ¹, …, up to `horizon` at least, on the network's own draws or on those of `seed`."""
        problem, method = self.at(choice.rounds), self.methods[choice.method]
        if seed is not None:
            problem = replace(problem, network=problem.network.with_seed(seed))
        self.runs += 1
        count = max(horizon, int(plain_iterations(problem, method)) + 1) if self._compiled(method) else horizon
        return chain([problem.theta0], iterates(problem, method, choice.step, count))

    def ruled_out(self, choice: Choice, deadline: int) -> bool:
        """Whether the exact floor is outside the tolerance. It is sought only where that is quicker than the run."""
        problem, method = self.at(choice.rounds), self.methods[choice.method]
        if choice not in self.floors:
            if choice in self.courses or Limit().refuses(problem, method) or not method.scheme:
                return False
            if not (problem.ball.entrywise and not problem.sparse) or self._floor_seconds > self.run_seconds(
                choice, deadline
            ):
                return False
            quadratic = Quadratic.of(problem, method.scheme, choice.step)
            point = fixed_point(quadratic, problem.ball, self.target.pooled, Budget(self.seconds))
            exact = point.residual <= 1e-9 * self.target.size
            self.floors[choice] = self.target.worst(point.theta) if exact else math.nan
            self.charge(self._floor_seconds)
        return self.floors[choice] > self.target.tolerance

    def charge(self, seconds: float) -> None:
        """Count some work, and show it."""
        self.spent += seconds
        self.progress(self.stage, min(int(100 * self.spent / self.seconds), 100), 100)

    def run_seconds(self, choice: Choice, iterations: int) -> float:
        """The planned cost of one run."""
        problem, method = self.problem, self.methods[choice.method]
        agents, entries = problem.agents, problem.theta0.size
        if self._compiled(method):
            fused = method.scheme and problem.network.fixed
            nanoseconds = (1 if fused else 2) * (4e4 + 0.7 * problem.X.size + (12 + 0.05 * agents) * entries)
        else:
            projection = 20 if problem.ball.entrywise else 100 + 15 * math.sqrt(problem.dim)
            nanoseconds = 9e4 + 8e3 * agents + problem.X.size + (projection + 0.1 * agents) * entries
        if self.seeds:
            nanoseconds += method.mixes * choice.rounds * (2e3 + 15 * agents**2 + 0.1 * agents**3)
        return _RUN_SECONDS + 1e-9 * nanoseconds * iterations

    def affordable(self, choice: Choice, share: float) -> int:
        """The iterations of one course that take this share of the search's time, and at least a few."""
        each = max(len(self.seeds), 1) * (self.run_seconds(choice, 1) - _RUN_SECONDS)
        return max(int(share * self.seconds / each), 8)

    def _compiled(self, method: Method) -> bool:
        return self._long and math.isfinite(plain_iterations(self.problem, method))

    @cached_property
    def _floor_seconds(self) -> float:
        problem = self.problem
        face = problem.agents * int(np.count_nonzero(self.target.pooled))
        passes = _FLOOR_PASSES * (1 if problem.rows >= 2 * problem.dim else 20)
        return passes * iteration_seconds(Quadratic.pooled(problem), problem.ball) + 1e-9 * face**3
