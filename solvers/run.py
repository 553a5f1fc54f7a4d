"""The one loop that runs every method, and the trace that it leaves."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from solvers.methods import METHODS, Operators
from solvers.problem import Array, InputError, Problem
from solvers.problem.arrays import count, positive, squared_rows

Status = Literal["converged", "oscillating", "out-of-iterations"]

TOLERANCE = 1e-11
"""A run has converged once an iteration moves Θ by at most this share of its norm."""

_WINDOW = 10
_PATIENCE = 200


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
    """`oscillating` calls for a smaller step, `out-of-iterations` for a longer run."""

    @property
    def iterations(self) -> int:
        """T."""
        return len(self.moves)


def iterates(problem: Problem, method: str, step: float) -> Iterator[Array]:
    """Θ¹, Θ², … without end, each a new (m, d) array."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}: use one of {', '.join(METHODS)}")
    ops = Operators(problem.network.W.__matmul__, problem.gradients, problem.ball.project_rows)
    return METHODS[method].update(ops, problem.theta0, positive("the step", step))


def iteration_budget(problem: Problem) -> int:
    """The most iterations of a run that was given no count: fewer on large data."""
    return int(np.clip(2e10 // (problem.X.size + 50 * problem.theta0.size), 200, 50_000))


def solve(
    problem: Problem,
    method: str = "dgd2",
    *,
    step: float,
    iterations: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Trace:
    """Run exactly `iterations` iterations or, without a count, until the run converges or oscillates.

    `progress` is called with the iterations done and their limit.
    """
    limit = iteration_budget(problem) if iterations is None else count("iterations", iterations, least=0)
    theta, change = problem.theta0, np.zeros_like(problem.theta0)
    errors = [squared_rows(theta - problem.theta_star)]
    moves: list[float] = []
    status: Status = "out-of-iterations"
    with np.errstate(over="ignore", invalid="ignore"):
        for following in islice(iterates(problem, method, step), limit):
            theta, change, earlier = following, following - theta, change
            errors.append(squared_rows(theta - problem.theta_star))
            moves.append(squared_rows(change))
            if not math.isfinite(errors[-1]):
                raise InputError(f"the run overflowed with step {step:g}: lower it, or rescale the data")
            turn = float(np.vdot(change, earlier)) / len(theta)
            status = _status(moves, turn, squared_rows(theta))
            if progress:
                progress(len(moves), limit)
            if iterations is None and _is_final(status, moves):
                break
    return Trace(method, float(step), np.array(errors), np.array(moves), theta, status)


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
