"""The one search for a step: a pattern search on a lattice, for the run that is inside a goal soonest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from checks.core.goal import Goal, Trajectory, watch
from checks.core.progress import Progress, silent
from reports.records.compare import Trial
from solvers import Method, Problem, solve
from solvers.kernels.paths import plain_iterations
from solvers.run import iteration_budget

PER_OCTAVE = 16
FIRST_DEADLINE = 16
LONG = 200
"""A run of more iterations is dear, and repays loading the compiled loops."""

WATCH = 100
"""A run is watched for this many times its arrival, unless it settles first."""

_REACH = 30 * PER_OCTAVE
_ARRIVED, _SLOW, _TOO_LONG = range(3)
_RETRIES = 8
_RUN_SECONDS = 5e-4
_MOST_ITERATIONS = 5000

Merit = tuple[int, float]
"""Lower is better."""


@dataclass(eq=False)
class Work:
    """Seconds that are planned from sizes and never read off a clock, so that a search repeats on any machine."""

    seconds: float = math.inf
    progress: Progress = silent
    stage: str = ""
    spent: float = 0.0
    until: float = math.inf
    """Where the present stage ends."""
    runs: int = 0
    compiled: bool = False
    """Whether the search has shown itself long enough for the compiled loops."""

    def begin(self, stage: str, share: float = math.inf) -> None:
        """Start a stage that may take this share of the seconds."""
        self.stage, self.until = stage, self.spent + share * self.seconds

    @property
    def left(self) -> bool:
        """Whether the stage may go on."""
        return self.spent < self.until

    def charge(self, seconds: float) -> None:
        """Count some work, and show it."""
        self.spent += seconds
        if math.isfinite(self.seconds):
            self.progress(self.stage, min(int(100 * self.spent / self.seconds), 100), 100)
        else:
            self.progress(self.stage, self.runs, None)


@dataclass(frozen=True)
class Lattice:
    """The steps unit·2^(place/16), rounded to `digits`, at places that are multiples of `finest`."""

    unit: float
    finest: int = 1
    """With 0, `unit` is the only step."""
    digits: int = 17

    @classmethod
    def around(cls, problem: Problem, finest: int = 1, digits: int = 17) -> "Lattice":
        """Its unit is a quarter of the step at which a typical coordinate turns unstable."""
        squares = sum(float((X * X).sum()) for X, _ in problem.shards) / (problem.rows * problem.dim)
        return cls(0.5 / (problem.datafit.curvature[1] * squares or 1.0), finest, digits)

    def step(self, place: int) -> float:
        """The step at a place."""
        return float(f"{self.unit * 2 ** (place / PER_OCTAVE):.{self.digits}g}")


class Tuned(NamedTuple):
    """The best place that was found, and its `arrival` if it is in time. `least` is a guess at the soonest one."""

    place: int
    step: float
    arrival: int | None
    least: float


@dataclass(frozen=True, eq=False)
class Tuner:
    """Runs one method on one problem at any step, remembers the runs, and counts their work."""

    problem: Problem
    method: Method
    goal: Goal
    lattice: Lattice
    work: Work
    seeds: Sequence[int] = ()
    """Under link loss, the draws that a step must serve together. Without any it is the network's own."""
    longest: int = 10**9
    """No run goes beyond this iteration."""
    seen: dict[float, Trajectory] = field(default_factory=dict, init=False)

    def tune(self, place: int, stride: int, deadline: int, ceiling: float = math.inf) -> Tuned:
        """From `place`, the step up to `ceiling` that is inside for good soonest, and by `deadline`."""
        for _ in range(_RETRIES):
            place = self._soonest(place, stride, deadline, ceiling)
            step = self.lattice.step(place)
            run = self._glance(step, deadline) if step <= ceiling else None
            if run is None or run.arrival is None or run.arrival > deadline:
                break
            # A run may pass through the goal. If this one does, the search goes on with that knowledge.
            first, stride = run.arrival, min(stride, 2 * self.lattice.finest)
            run = self.trajectory(step, deadline, max(self.horizon(first, 0.005), deadline))
            if run.arrival == first:
                return Tuned(place, step, first, first)
        progress = run.progress(deadline) if run else 0.0
        return Tuned(place, step, None, max(deadline + 1, 0.7 * deadline / max(progress, 0.35)))

    def trajectory(self, step: float, deadline: int, horizon: int, patient: bool = False) -> Trajectory:
        """That of a step, as `watch` gives it. It comes from memory if that is enough."""
        horizon, known = min(horizon, self.longest), self.seen.get(step)
        if not (known and known.answers(deadline, horizon)) or (patient and known.ending == "given-up"):
            runs = [self.errors(step, horizon, seed) for seed in self.seeds] or [self.errors(step, horizon)]
            # The largest error of the draws decides.
            run = runs[0] if len(runs) == 1 else map(max, zip(*runs, strict=True))
            self.seen[step] = known = watch(run, self.goal.level, deadline, patient)
            self.work.charge(len(runs) * self.seconds(known.length))
            self.work.compiled |= known.length >= LONG or self.work.spent > 1
        return known

    def errors(self, step: float, horizon: int, seed: int | None = None) -> Iterator[tuple[float, bool]]:
        """`Goal.errors` on the network's own draws or on those of `seed`. The caller charges for what it reads."""
        problem = self.problem if seed is None else replace(self.problem, network=self.problem.network.with_seed(seed))
        self.work.runs += 1
        return self.goal.errors(problem, self.method, step, horizon, eager=self.work.compiled)

    def horizon(self, arrival: int, share: float) -> int:
        """How long to watch a run that has arrived, with about this share of the time."""
        if self.problem.network.loss:  # No run stays for ever.
            return 4 * arrival
        return min(WATCH * max(arrival, 1), max(self.affordable(share), 4 * arrival))

    def affordable(self, share: float) -> int:
        """The iterations of one trajectory that take this share of the time, and at least a few."""
        each = max(len(self.seeds), 1) * (self.seconds(1) - _RUN_SECONDS)
        return max(int(min(share * self.work.seconds / each, self.longest)), 8)

    def seconds(self, iterations: int) -> float:
        """The planned cost of one run."""
        problem, network = self.problem, self.problem.network
        agents, entries = problem.agents, problem.theta0.size
        if self._compiled:
            nanoseconds = (1 if self.method.scheme else 2) * (5e3 + 0.5 * problem.X.size + (12 + agents / 10) * entries)
        else:
            projection = 20 if problem.ball.entrywise else 100 + 15 * math.sqrt(problem.dim)
            nanoseconds = 9e4 + 8e3 * agents + problem.X.size + (projection + agents / 10) * entries
        if network.loss:
            nanoseconds += (self.method.mixes or 1) * network.rounds * (2e3 + 15 * agents**2 + 0.1 * agents**3)
        return _RUN_SECONDS + 1e-9 * nanoseconds * iterations

    @property
    def _compiled(self) -> bool:
        return self.work.compiled and math.isfinite(plain_iterations(self.problem, self.method))

    def _glance(self, step: float, deadline: int) -> Trajectory:
        return self.trajectory(step, deadline, deadline + max(deadline // 4, 3))

    def _soonest(self, place: int, stride: int, deadline: int, ceiling: float) -> int:
        def merit(place: int) -> Merit:
            """A floor and an instability both call for a smaller step. An arrival is the deadline of later runs."""
            nonlocal deadline
            step = self.lattice.step(place)
            run = self._glance(step, deadline) if step <= ceiling else None
            if run and run.arrival is not None and run.arrival <= deadline:
                deadline = run.arrival
                return _ARRIVED, run.crossing
            return (_TOO_LONG, place) if run is None or run.stalled else (_SLOW, run.beyond(deadline))

        def promising(place: int, stride: int) -> bool:
            """The pace grows about as the step does, so no step within the stride makes up for much more than that."""
            progress = self._glance(self.lattice.step(place), deadline).progress(deadline)
            return 1.25 * 2 ** (stride / PER_OCTAVE) * progress >= 1

        return self.descend(merit, place, stride, promising)

    def descend(
        self, merit: Callable[[int], Merit], place: int, stride: int, promising: Callable[[int, int], bool]
    ) -> int:
        """A place that no neighbour beats. Around a slow run the stride is refined only while that is `promising`."""
        best, direction, streak = merit(place), -1, 0
        while stride >= self.lattice.finest > 0 and self.work.left:
            for turn in (-1,) if best[0] == _TOO_LONG else (direction, -direction):
                other = place + turn * stride
                if abs(other) <= _REACH and (found := merit(other)) < best:
                    place, best, direction, streak = other, found, turn, streak + 1
                    stride = min(2 * stride, 2 * PER_OCTAVE) if streak >= 2 else stride
                    break
            else:
                if best[0] == _TOO_LONG or (best[0] == _SLOW and not promising(place, stride)):
                    break
                stride, streak = stride // 2, -1
        return place


def tune(
    problem: Problem, method: Method, goal: Goal, limit: int | None = None, progress: Progress = silent
) -> list[Trial]:
    """Steps of ratio √2, with the best first: the soonest at the goal, or else the lowest after `limit` iterations."""
    limit = min(_MOST_ITERATIONS, iteration_budget(problem)) if limit is None else limit
    lattice, work = Lattice.around(problem, PER_OCTAVE // 2), Work(progress=progress, stage=f"Tuning {method.label}")
    tuner, deadline = Tuner(problem, method, goal, lattice, work, longest=limit), min(FIRST_DEADLINE, limit)
    tuned = tuner.tune(0, lattice.finest, deadline)
    while tuned.arrival is None and deadline < limit:
        deadline = min(4 * deadline, limit)
        # From the top again: before an earlier deadline a good step may have looked stalled, and been passed.
        tuned = tuner.tune(0, lattice.finest, deadline)

    def stable(step: float, run: Trajectory) -> bool:
        if run.arrival is not None or run.distances[-1] > run.distances[0]:
            return run.arrival is not None
        return solve(problem, method, step=step, iterations=run.length).status != "oscillating"

    def ending(place: int) -> Merit:
        run = tuner.trajectory(step := lattice.step(place), limit, limit, patient=True)
        return (_SLOW, run.distances[-1]) if stable(step, run) else (_TOO_LONG, place)

    best = tuned.step
    if tuned.arrival is None:
        best = lattice.step(tuner.descend(ending, tuned.place, lattice.finest, lambda *_: True))
    trials = [
        Trial(step=step, arrival=run.arrival, error=goal.level * run.distances[-1] ** 2, stable=stable(step, run))
        for step, run in tuner.seen.items()
    ]
    # The search for the lowest end is patient, and may come upon runs that do arrive.
    first = best if tuned.arrival is not None or all(trial.arrival is None for trial in trials) else None
    return sorted(trials, key=lambda t: (t.step != first, not t.stable, t.arrival is None, t.arrival, t.error))
