"""The one loop that runs every method, and the trace that it leaves."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from solvers import spread
from solvers.kernels.batch import Batch
from solvers.kernels.paths import batches, plain_iterations, plain_operators
from solvers.memory import require_memory
from solvers.methods import Method, as_method
from solvers.mixer import Mixer
from solvers.problem import Array, InputError, Problem
from solvers.problem.arrays import count, positive, squared_rows

Status = Literal["converged", "stationary", "oscillating", "out-of-iterations"]

TOLERANCE = 1e-11
"""A run has converged once an iteration moves Θ by at most this share of its norm."""

_WINDOW = 10
_PATIENCE = 200
_TWIN = 7, 31
"""The fewest and the most iterations of each run that tells an oscillation from the spread."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What a run of T iterations did."""

    method: str
    step: float
    error: Array
    """r_t² = meanᵢ‖θᵢᵗ − θ*‖², for t = 0, …, T."""
    moves: Array
    """meanᵢ‖θᵢᵗ⁺¹ − θᵢᵗ‖², for t = 0, …, T − 1."""
    theta: Array
    """The last iterate, (m, d)."""
    status: Status
    """`oscillating` calls for a smaller step, `out-of-iterations` for a longer run.

    `stationary` occurs only on a network that changes: the error has stopped drifting, and keeps a spread."""
    mixes: Array = field(default_factory=lambda: np.zeros(1))
    """The mixing steps that were counted up to t = 0, …, T."""
    rounds: Array = field(default_factory=lambda: np.zeros(1))
    """Likewise the communication rounds."""
    bytes: Array = field(default_factory=lambda: np.zeros(1))
    """Likewise what all agents sent."""

    @property
    def iterations(self) -> int:
        """T."""
        return len(self.moves)


def iterates(problem: Problem, method: str | Method, step: float, iterations: int | None = None) -> Iterator[Array]:
    """Θ¹, Θ², …, each a new (m, d) array. A count gives those of `solve`, at its speed; without one they never end."""
    method, step = as_method(method), positive("the step", step)
    problem.require_unchanged()
    if iterations is None:
        return method.iterates(plain_operators(problem, step), problem.theta0, step)
    return _each(batches(problem, method, step, count("iterations", iterations, least=0)), problem.dim)


def iteration_budget(problem: Problem) -> int:
    """The most iterations of a run that was given no count: fewer on large data."""
    return int(np.clip(2e10 // (problem.X.size + 50 * problem.theta0.size), 200, 50_000))


def solve(
    problem: Problem,
    method: str | Method = "dgd2",
    *,
    step: float,
    iterations: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Trace:
    """Run exactly `iterations` iterations or, without a count, until the run converges, oscillates or is stationary.

    Parameters
    ----------
    problem
        The data, the network and the start.
    method
        "dgd2", "cta", "atc", "tracking", "exact-diffusion", "pg-extra", "pgd", or a `Method`.
    step
        The step size.
    iterations
        Without it, the run has a limit of 200 to 50,000 iterations, which is lower on larger data.
    progress
        Is called with the iterations done and their limit.

    Examples
    --------
    >>> problem = Problem.from_rows([[1, 1], [1, -1]], [3, 1], [[0.5, 0.5], [0.5, 0.5]], radius=2)
    >>> trace = solve(problem, step=0.5)
    >>> trace.status, trace.theta.round(6).tolist()
    ('converged', [[1.5, 0.5], [1.5, 0.5]])
    """
    method, step = as_method(method), positive("the step", step)
    problem.require_unchanged()
    limit = iteration_budget(problem) if iterations is None else count("iterations", iterations, least=0)
    require_memory(100 * limit, f"the trace of {limit} iterations", "ask for fewer")
    short = plain_iterations(problem, method)
    # Most runs on small data end before a compiler would have loaded. One that does not starts again, compiled.
    lengths = [int(short), limit] if iterations is None and _WINDOW < short < limit else [limit]
    for length in lengths:
        with np.errstate(over="ignore", invalid="ignore"):
            trace = _follow(problem, method, step, length, limit, iterations is None, progress)
        if trace:
            return trace
    return Trace(method.name, step, np.array([_start_error(problem)]), np.empty(0), problem.theta0, "out-of-iterations")


def _follow(
    problem: Problem,
    method: Method,
    step: float,
    length: int,
    limit: int,
    may_stop: bool,
    progress: Callable[[int, int], None] | None,
) -> Trace | None:
    """The trace of at most `length` iterations, or None if they end before `limit` with no reason to stop."""
    errors = [_start_error(problem)]
    moves: list[float] = []
    mixer, counted = Mixer(problem.network), [(0, 0, 0)]
    changes = method.mixes != 0 and problem.network.distinct_steps != 1
    watch = spread.Watch(problem.network, method.mixes or 1, _PATIENCE) if changes else None
    status: Status
    before = Batch(problem.theta0[None], [])
    for batch in batches(problem, method, step, length, mixer):
        if not method.program:
            counted.append((mixer.steps, mixer.rounds, mixer.bytes))
        new_errors, new_moves, turns, sizes = batch.measures
        if not math.isfinite(sum(new_errors)):
            raise InputError(f"the run overflowed with step {step:g}: lower it, or rescale the data")
        if progress:
            progress(len(moves) + len(new_moves), limit)
        errors += new_errors
        # A run of a given length needs a status only at its end.
        first = 0 if may_stop or watch else min(limit - 1 - len(moves), len(new_moves))
        moves += new_moves[:first]
        for index in range(first, len(new_moves)):
            moves.append(new_moves[index])
            last = len(moves) == limit
            if watch:
                watch.note(moves[-1] <= TOLERANCE**2 * sizes[index])
                reached = watch.status(errors, moves, last) if may_stop or last else None
                status, final = reached or "out-of-iterations", reached is not None
            else:
                status = _status(moves, turns[index], sizes[index])
                final = _is_final(status, moves)
            if last or final:
                theta = batch.iterate(index, problem.dim)
                if watch and status != "converged" and spread.may_oscillate(errors, moves):
                    starts = theta, (batch if index else before).iterate(index - 1, problem.dim)
                    twin = min(max(len(moves) // 8, _TWIN[0]), _TWIN[1])
                    twins = (_restarted(problem, method, step, start, twin) for start in starts)
                    status = "oscillating" if spread.stays_apart(*twins) else status
                if method.program:  # A compiled loop makes its program's mixes without the mixer.
                    steps = method.program.count("mix") * np.arange(len(moves) + 1)
                    counts = np.array([steps, *mixer.cost(steps, problem.dim)])
                else:
                    counts = np.array(counted, dtype=float).T
                error = np.array(errors[: len(moves) + 1])
                return Trace(method.name, step, error, np.array(moves), theta, status, *counts)
        before = batch if new_moves else before
    return None


def _restarted(problem: Problem, method: Method, step: float, start: Array, iterations: int) -> Iterator[Array]:
    return _each(batches(replace(problem, theta0=start), method, step, iterations), problem.dim)


def _each(run: Iterator[Batch], dim: int) -> Iterator[Array]:
    return (batch.iterate(index, dim) for batch in run for index in range(len(batch.stacks)))


def _start_error(problem: Problem) -> float:
    if problem.theta0.any():
        return squared_rows(problem.theta0 - problem.theta_star)
    return squared_rows(problem.theta_star[None])


def _status(moves: list[float], turn: float, size: float) -> Status:
    """`turn` is the inner product of the last two moves, and `size` the squared norm of the iterate."""
    if moves[-1] <= TOLERANCE**2 * size:
        return "converged"
    # The projection keeps an unstable run finite. It shows as sharp turns whose length does not fall.
    turning = len(moves) > 2 and turn < 0.5 * math.sqrt(moves[-1]) * math.sqrt(moves[-2])
    return "oscillating" if turning and _stalled(moves, _WINDOW, 0.7) else "out-of-iterations"


def _stalled(moves: list[float], window: int, share: float) -> bool:
    """Whether the last `window` moves keep at least `share` of the length of those before them."""
    window = min(window, len(moves) // 2)
    return sum(moves[-window:]) >= share * sum(moves[-2 * window : -window])


def _is_final(status: Status, moves: list[float]) -> bool:
    lasting = status == "oscillating" and len(moves) >= _PATIENCE and _stalled(moves, _PATIENCE // 2, 0.999)
    return status == "converged" or lasting
