"""Where a run ends: its distance from a certified limit, its last rate, and whether its iterate is a fit."""

import math
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np

from bounds import LimitBound, Prediction, local_rate
from bounds.estimation.measured import gradient_rounding
from checks.core.fitted import describe_coefficients
from checks.core.verdict import first_escape
from checks.jobs.check.rows import Run
from reports.records.coefficients import CoefficientsRecord
from reports.records.theorem import BoundRecord, LimitRecord, LocalRateRecord
from solvers.problem import EPSILON
from solvers.problem.spectral import projection_error
from solvers.run import iterates

_NEAR = "0.0001"
"""The share of the way to its limit that a finished run may have left."""

_WINDOW = 1000
_ROUNDING = 256 * EPSILON
"""Steps below this share of the radius are rounding."""


def follow_limit(bound: Prediction, run: Run) -> LimitRecord | None:
    """A result's `limit`, if the prediction says where the run ends. That is a sharper test of it."""
    if not (isinstance(bound, LimitBound) and bound.fixed_point and bound.parts):
        return None
    figures = asdict(bound.parts) | {"residual": bound.fixed_point.residual, "reached": bound.applies}
    figures["seconds"] = bound.seconds
    if not bound.applies:
        return LimitRecord(**figures)
    problem, trace, limit = run.problem, run.trace, bound.fixed_point.theta
    start, last = (float(np.linalg.norm(theta - limit)) for theta in (problem.theta0, trace.theta))
    # A run keeps no iterate but its last, so it is made again as far as there is an arrival to time.
    passed = [float(share) * start for share in bound.iterations if last <= float(share) * start]
    seen = np.zeros(trace.iterations + 1)
    seen[0], end = start, 0
    for end, theta in enumerate(iterates(problem, run.method, trace.step, trace.iterations) if passed else (), 1):
        seen[end] = np.linalg.norm(theta - limit)
        if seen[end] <= min(passed):
            break
    arrivals = {share: np.flatnonzero(seen[: end + 1] <= float(share) * start) for share in bound.iterations}
    seen[-1] = last
    allowed = bound.distances(trace.iterations)
    drift = trace.step * gradient_rounding(problem) + projection_error(problem, trace.step)
    # A penalty's limit may lie outside the ball, which then only sets a scale.
    scale, size = math.sqrt(problem.agents), max(problem.ball.radius, float(np.linalg.norm(limit, axis=1).max()))
    if trace.iterations:
        # A run that comes to rest early and in the wrong place would otherwise stay under the bound.
        rounding = 64 * EPSILON * size * math.sqrt(problem.dim) + drift
        allowed[-1] = min(allowed[-1], bound.distance_after(scale * (2 * math.sqrt(trace.moves[-1]) + rounding)))
    return LimitRecord(
        **figures,
        observed_iterations={share: int(found[0]) if len(found) else None for share, found in arrivals.items()},
        left_at=first_escape((seen / scale) ** 2, (allowed / scale) ** 2, bound.rate, size, drift),
    )


def coefficients_of(run: Run, limit: LimitRecord | None, rows: Iterable[BoundRecord]) -> CoefficientsRecord | None:
    """A result's `coefficients`. A certified limit decides whether the run is finished, and else its status does."""
    finished = run.trace.status in ("converged", "stationary")
    if limit and limit.reached:
        finished = limit.observed_iterations.get(_NEAR) is not None
    needed = next((row.iterations.get(_NEAR) for row in rows if row.iterations), None)
    return describe_coefficients(run.problem, run.trace.theta, finished, needed)


def describe_local_rate(run: Run) -> LocalRateRecord | None:
    """A result's `local_rate`. Both rates are those of the squared step lengths, since the error levels off."""
    problem, trace = run.problem, run.trace
    if run.method.scheme is None:
        return None
    predicted = local_rate(problem, run.method, step=trace.step, theta=trace.theta)
    end = int(np.argmin(np.append(trace.moves > (_ROUNDING * problem.ball.radius) ** 2, False)))
    start = end - min(end // 4, _WINDOW)
    observed = None
    if end - start >= 3 and trace.status != "oscillating":
        observed = np.exp(np.polyfit(np.arange(end - start), np.log(trace.moves[start:end]), 1)[0])
    return LocalRateRecord(
        predicted=predicted.rate,
        provisional=None if predicted.rate is None else not predicted.settled,
        skipped=predicted.skipped,
        observed=observed,
        window=None if observed is None else (start, end),
    )
