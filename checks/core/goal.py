"""Whether and when a run reaches a goal, and stays there."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from solvers import Method, Problem, Trace
from solvers.kernels.paths import batches
from solvers.problem import Array
from solvers.problem.arrays import squared_rows
from solvers.run import TOLERANCE

Ending = Literal["settled", "watched", "late", "left", "given-up"]

NOISY_STAY = 10
SAFETY = 3
"""A run's future is extrapolated, so it is only called with this factor to spare."""

_AT_REST = 12
"""A second stack may hold θ still for a while, so a run has settled only after this many idle iterations."""

_FIRST_REVIEW = 36
_DIVERGED = 1e6


@dataclass(frozen=True, eq=False)
class Goal:
    """The error is to stay at or below `level`. It is r² or, given θ̂ as `pooled`, the worst agent's ‖θᵢ − θ̂‖²."""

    level: float
    pooled: Array | None = None
    tolerance: float = 1.0
    """√level as a share of ‖θ̂‖."""

    @classmethod
    def within(cls, pooled: Array, tolerance: float) -> "Goal":
        """Every agent is within `tolerance`·‖θ̂‖ of θ̂."""
        return cls((tolerance * float(np.linalg.norm(pooled))) ** 2, pooled, tolerance)

    def errors(
        self, problem: Problem, method: Method, step: float, iterations: int, eager: bool = False
    ) -> Iterator[tuple[float, bool]]:
        """For t = 0, …, iterations, the error and whether Θ has stopped moving. The run is made as it is read."""
        start = problem.theta0
        yield squared_rows(start - problem.theta_star) if self.pooled is None else self.worst(start[None])[0], False
        for batch in batches(problem, method, step, iterations, eager=eager):
            means, moves, _, sizes = batch.measures
            errors = means if self.pooled is None else self.worst(batch.stacks, batch.columns)
            yield from zip(
                errors, (move <= TOLERANCE**2 * size for move, size in zip(moves, sizes, strict=True)), strict=True
            )

    def distances(self, problem: Problem, method: Method, step: float, iterations: int) -> Array:
        """The square roots of all the `errors`, as shares of ‖θ̂‖."""
        errors = np.array([error for error, _ in self.errors(problem, method, step, iterations)])
        return np.asarray(self.tolerance * np.sqrt(errors / self.level))

    def worst(self, stacks: Array, columns: np.ndarray | None = None) -> list[float]:
        """maxᵢ‖θᵢ − θ̂‖² for each of some stacks that are 0 outside `columns`."""
        assert self.pooled is not None
        away = stacks - (self.pooled if columns is None else self.pooled[columns])
        outside = 0.0 if columns is None else np.sum(np.delete(self.pooled, columns) ** 2)
        return list((np.einsum("tij,tij->ti", away, away).max(axis=1) + outside).tolist())


def arrival(trace: Trace, goal: float) -> int | None:
    """The first iteration from which the error stays at or below `goal`; None if it ends above.

    A run that never comes to rest may be under the goal by chance, so it must have stayed for half its length.
    """
    first = _last_entry(trace.error <= goal)
    needed = max(first, NOISY_STAY) if trace.status in ("oscillating", "stationary") else 0
    return first if first + needed <= trace.iterations else None


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A run's distance at t = 0, 1, …, as a multiple of what the goal allows, and why the watch ended."""

    distances: Array
    deadline: int
    ending: Ending

    @property
    def length(self) -> int:
        """The iterations that were watched."""
        return len(self.distances) - 1

    @cached_property
    def arrival(self) -> int | None:
        """The first iteration from which all that was seen is inside."""
        inside = self.ending in ("settled", "watched") and self.distances[-1] <= 1
        return _last_entry(self.distances <= 1) if inside else None

    @property
    def crossing(self) -> float:
        """The arrival with the fraction of its last iteration that was needed, which tells equal arrivals apart."""
        if not self.arrival:
            return 0.0
        before, after = np.log(self.distances[self.arrival - 1 : self.arrival + 1])
        return self.arrival - 1 + float(before / (before - after))

    def beyond(self, time: int) -> float:
        """The largest distance that was seen from `time` on, or else the last."""
        return float(self.distances[min(time, self.length) :].max())

    def progress(self, time: int) -> float:
        """The share of the way to the goal, on a log scale, that is behind the run at `time`."""
        return 1 - math.log(self.beyond(time)) / math.log(max(self.distances[0], 2))

    @cached_property
    def stalled(self) -> bool:
        """Whether the run was no longer coming closer, as on a floor or with an unstable step."""
        start = max(float(self.distances[0]), 2)
        if self.ending == "left" or not self.distances[-1] < start:
            return True
        if self.length < 4:
            return False
        early, late = _last_two_quarters(self.distances)
        return late >= start or math.log(early / late) <= 0.01 * math.log(start / late)

    def answers(self, deadline: int, horizon: int) -> bool:
        """Whether a watch with this deadline and horizon would show nothing new."""
        if self.arrival is None:
            return deadline <= max(self.deadline, self.length)
        return self.ending == "settled" or self.length >= horizon or self.arrival > deadline


def watch(run: Iterable[tuple[float, bool]], level: float, deadline: int, patient: bool = False) -> Trajectory:
    """Follow `Goal.errors` for as long as they may stay under `level` from `deadline` on.

    Unless it is `patient`, it gives up on a run that is too slow to be in time.
    """
    distances: list[float] = []
    ending: Ending | None = None
    review, idle = _FIRST_REVIEW, 0
    with np.errstate(over="ignore", invalid="ignore"):
        for time, (error, still) in enumerate(run):
            distances.append(distance := max(math.sqrt(error / max(level, 1e-300)), 1e-150))
            idle = idle + 1 if still else 0
            if not distance <= _DIVERGED * max(distances[0], 1):
                distances[-1], ending = _DIVERGED * max(distances[0], 1), "left"
            elif distance > 1 and time >= deadline:
                ending = "left" if min(distances) <= 1 else "late"
            elif idle == _AT_REST:
                ending = "settled" if distance <= 1 else "left"
            elif time == review and not patient:
                review += review // 2
                ending = "given-up" if _hopeless(np.array(distances), deadline) else None
            if ending:
                return Trajectory(np.array(distances), deadline, ending)
    return Trajectory(np.array(distances), deadline, "watched")


def _last_entry(inside: np.ndarray) -> int:
    return int(np.flatnonzero(np.append(True, ~inside))[-1])


def _last_two_quarters(distances: Array) -> tuple[float, float]:
    """The largest distance in each."""
    window = max(len(distances) // 4, 2)
    return float(distances[-2 * window : -window].max()), float(distances[-window:].max())


def _hopeless(distances: Array, deadline: int) -> bool:
    """Whether even a multiple of its present pace leaves the run outside at the deadline."""
    early, late = _last_two_quarters(distances)
    window = len(distances) // 4
    gain = SAFETY * max(early - late, 0.0) * (deadline - len(distances) + window) / window
    return bool(distances[-1] > 1) and late - gain > 1
