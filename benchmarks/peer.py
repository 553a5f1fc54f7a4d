"""DGD-CTA by tvopt. It is under the GPL, so it is never a dependency, and is timed only where it is installed."""

from collections.abc import Iterator
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.measure import Row, build, duration, seconds
from solvers import Problem, solve
from solvers.problem import Array

HEADER = "DGD-CTA, step 0.01", "Iterations", "tvopt", "`solve`", "Times faster", "Difference at the end"

_STEP = 0.01


def rows() -> Iterator[Row]:
    """tvopt finds each threshold by bisection to 10⁻⁵, so the two ends differ by about that."""
    yield _row(build(10, 8, 200, 3), 2000)
    yield _row(build(5, 200, 5000, 5), 200)


def _row(problem: Problem, iterations: int) -> Row:
    from tvopt.distributed_solvers import dpgm

    posed, ends = _pose(problem), []
    theirs = seconds(lambda: ends.append(dpgm(posed, _STEP, num_iter=iterations)[:, 0].T), 1)
    ours = seconds(lambda: ends.append(solve(problem, "cta", step=_STEP, iterations=iterations).theta))
    label = f"m={problem.agents}, n={problem.rows // problem.agents}, d={problem.dim:,} (tvopt {version('tvopt')})"
    apart = np.abs(ends[0] - ends[1]).max()
    return label, f"{iterations:,}", duration(theirs), duration(ours), f"{theirs / ours:.0f}", f"{apart:.0e}"


def _pose(problem: Problem) -> dict[str, Any]:
    """tvopt keeps agents on the last axis. Its own least squares would form d×d matrices, so it gets our gradient."""
    from tvopt import networks, sets

    W, radius = problem.network.W, problem.ball.radius
    ball = sets.Ball_l1(np.zeros(problem.dim), radius)

    def project(x: Array, penalty: float) -> Array:
        # Its bisection never ends on a point inside the ball.
        return np.stack([v if np.abs(v).sum() <= radius else ball.projection(v) for v in np.moveaxis(x, -1, 0)], -1)

    def gradient(x: Array) -> Array:
        return problem.gradients(np.ascontiguousarray(x[:, 0].T)).T[:, None]

    return {
        "f": SimpleNamespace(dom=sets.R(problem.dim, 1, problem.agents), gradient=gradient),
        "g": SimpleNamespace(proximal=project),
        "network": networks.Network((W > 0) & ~np.eye(len(W), dtype=bool), W),
    }
