"""The local rate that the final face predicts, beside the contraction of the run's last steps."""

import numpy as np

from bounds import local_rate
from checks.jobs.check.rows import Run
from reports.records.theorem import LocalRateRecord
from solvers.problem import EPSILON

_WINDOW = 1000
_ROUNDING = 256 * EPSILON
"""Steps below this share of the radius are rounding."""


def late_contraction(run: Run) -> LocalRateRecord | None:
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
