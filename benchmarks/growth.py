"""How time and memory grow when one size of a job is multiplied by ten."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import STEP, Row, against, build, peak_bytes, seconds
from checks import check
from solvers import solve
from solvers.problem import Array

HEADER = "Ten times", "The job grows by", "`solve` time", "`solve` memory", "`check` time", "`check` memory"

_BASE = {"m": 5, "n": 40, "d": 25_000, "iterations": 200}


def rows() -> Iterator[Row]:
    """The job grows tenfold, or by more where the method's count of products, T(Nd + m²d), does."""
    base = _costs(_BASE)
    for name, size in _BASE.items():
        products, *costs = _costs({**_BASE, name: 10 * size}) / base
        job = max(products, 10)
        yield f"{name} = {size:,}", f"{job:.0f}", *(against(cost, job, most=True) for cost in costs)


def _costs(sizes: dict[str, int]) -> Array:
    agents, samples, dim, iterations = sizes.values()
    problem, costs = build(agents, samples, dim, 1), [float(iterations * agents * (samples + agents) * dim)]
    for work in (
        lambda: solve(problem, step=STEP, iterations=iterations),
        lambda: check(problem, step=STEP, iterations=iterations),
    ):
        costs += [seconds(work, 2), problem.X.nbytes + peak_bytes(work)]
    return np.array(costs)
