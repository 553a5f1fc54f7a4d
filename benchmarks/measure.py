"""Problems, clocks and tables for every benchmark."""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from checks import load_problem
from solvers import Problem

STEP = 0.5
Row = Sequence[str]


def build(agents: int, samples: int, dim: int, sparsity: int, **settings: Any) -> Problem:
    """The default draw on a random graph, with the fewest rounds that give ρ ≤ 0.01."""
    sizes: dict[str, Any] = {"agents": agents, "samples": samples, "dim": dim, "sparsity": sparsity}
    problem = load_problem(**sizes, graph="erdos-renyi:0.5", **settings)
    return problem.with_rounds(problem.network.fewest_rounds(lambda network: network.rho <= 0.01) or 1)


def seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The least time of a few calls. The first also pays for loading the kernels."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def read_seconds(problem: Problem) -> float:
    """One streaming read of X, by the quicker of its two products with a vector."""
    X, left, right = problem.X, np.ones(problem.rows), np.ones(problem.dim)
    return min(seconds(lambda: left @ X), seconds(lambda: X @ right))


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that `work` holds at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(value: float) -> str:
    """Seconds, to three digits."""
    unit, scale = ("s", 1) if value >= 0.1 else ("ms", 1e3) if value >= 1e-4 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"


def against(value: float, target: float, most: bool = False) -> str:
    """A ratio, marked if it is under its target, or over one that is the `most` allowed."""
    missed = value > target if most else value < target
    return f"{value:.{0 if value >= 20 else 1 if value >= 3 else 2}f}" + (" (missed)" if missed else "")


def print_table(header: Row, rows: Iterable[Row]) -> None:
    """A Markdown table, row by row as each is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
