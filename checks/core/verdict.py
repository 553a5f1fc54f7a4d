"""The verdict on one bound."""

from collections.abc import Mapping

import numpy as np

from bounds import Prediction
from bounds.estimation.measured import gradient_rounding
from bounds.formula import PREMISE_TOLERANCE
from bounds.prediction import Status
from reports.records.base import Verdict
from solvers import BoxedNuclearBall, Method, Problem
from solvers.problem import EPSILON, Array
from solvers.problem.spectral import projection_error
from solvers.run import iterates

_ROUNDING_PER_ITERATION = 64 * EPSILON


def first_escape(error: Array, envelope: Array, rate: float, radius: float, drift: float = 0.0) -> int | None:
    """The first iteration at which r_t² is above a contracting envelope by more than rounding can explain.

    Each iteration adds rounding in proportion to the iterates' size, and the contraction forgets it.
    `drift` is what each iteration may add besides.
    """
    remembered = np.minimum(np.arange(1, len(error) + 1), 2 / (1 - rate))
    allowance = (_ROUNDING_PER_ITERATION * (radius + np.sqrt(envelope)) + drift) * remembered
    inside = np.sqrt(error) <= np.sqrt(envelope) + allowance
    return None if inside.all() else int(inside.argmin())


def escape_from(envelope: Array, rate: float, error: Array, problem: Problem, step: float) -> int | None:
    """`first_escape` on a problem, whose radius may differ from R(θ*) by as much as its premise forgives.

    The gradients are rounded twice: in the run, and in the constants that the envelope is made from.
    """
    if not rate < 1:
        return None
    radius = problem.ball.radius
    mismatch = min(abs(float(problem.ball.norm(problem.theta_star)) - radius), PREMISE_TOLERANCE * radius)
    drift = mismatch + 2 * step * gradient_rounding(problem) + projection_error(problem, step)
    return first_escape(error, envelope, rate, radius, drift)


def verdict_on(status: Status, holds: bool) -> Verdict:
    """Only certified premises can verify a statement, and only they can make its failure a violation."""
    if status == "certified":
        return "verified" if holds else "violated"
    return "consistent" if status == "undecided" and holds else "not-applicable"


def decide(prediction: Prediction, escape: int | None, problem: Problem, method: Method, step: float) -> Verdict:
    """The verdict on an envelope that the run left at `escape`, or never. One that does not contract claims nothing."""
    if prediction.untried and prediction.status != "refuted":
        return "skipped"
    status = prediction.status if prediction.rate < 1 else "refuted"
    # The projection on a box has no proved error, so an escape after one is not held against the bound.
    if escape and status == "certified" and isinstance(ball := problem.regularizer, BoxedNuclearBall):
        sizes = (np.abs(theta).max() for theta in iterates(problem, method, step, escape))
        status = "undecided" if any(size >= ball.box * (1 - 1e-6) for size in sizes) else status
    return verdict_on(status, escape is None)


def meets(require: str | None, verdict: str, verdicts: Mapping[str, str]) -> bool:
    """Whether `--require` is met, given the result's own verdict and that of each bound."""
    wanted: dict[str, list[str]] = {"verified": [verdict], "any": list(verdicts.values())}
    return require is None or "verified" in wanted.get(require, [verdicts.get(require, "")])
