"""The verdict on one bound."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from bounds import Prediction, Premise
from bounds.estimation.measured import gradient_rounding
from bounds.formula import PREMISE_TOLERANCE
from bounds.prediction import Status
from reports.records.base import Verdict
from solvers import BoxedNuclearBall, InputError, Method, Problem
from solvers.problem import EPSILON, Array
from solvers.problem.spectral import projection_error
from solvers.run import iterates

_ROUNDING_PER_ITERATION = 64 * EPSILON
_AT_REST = 1e-8
_PLAIN = Prediction.envelope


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


def held_against(
    prediction: Prediction, error: Array, problem: Problem, method: Method, step: float
) -> tuple[Array, Array, int | None]:
    """What a prediction bounds along the run that has these errors, its envelope, and the first escape from that."""
    measure, count = prediction.measure, len(error) - 1
    start = measure(problem, problem.theta0) if measure else float(error[0])
    envelope = np.asarray(prediction.envelope(start, count), dtype=float)
    if envelope.shape != error.shape:
        raise InputError(f"the envelope of {prediction.name} must have one entry for each t = 0, …, iterations")
    if prediction.curve and prediction.has_envelope and np.isnan(envelope).any():
        if prediction.status == "refuted":
            return error if measure is None else np.full_like(error, np.nan), envelope, None
        at = int(np.isnan(envelope).argmax())
        raise InputError(f"the envelope of {prediction.name} is NaN at t = {at}: state the premise that it needs")
    if measure is None:
        # With no rate, no rounding is ever forgotten.
        rate = prediction.rate if prediction.rate < 1 or not prediction.has_envelope else 1 - EPSILON
        with np.errstate(invalid="ignore"):
            return error, envelope, escape_from(envelope, rate, error, problem, step)
    # A run keeps no iterate but its last, so it is made again.
    values, escape = np.empty(count + 1), None
    drift = _ROUNDING_PER_ITERATION * problem.ball.radius + step * gradient_rounding(problem)
    drift += projection_error(problem, step)
    for t, theta in enumerate(chain([problem.theta0], iterates(problem, method, step, count))):
        values[t] = measure(problem, theta)
        watching = escape is None and prediction.has_envelope
        if watching and measure.exceeds(problem, theta, values[t], envelope[t], (t + 1) * drift):
            escape = t
    return values, envelope, escape


def qualified(prediction: Prediction, values: Array, envelope: Array, converged: bool, radius: float) -> Prediction:
    """The prediction with one more premise, where a run under its envelope would not bear out what it claims.

    The envelope may be infinite. Or the run may have come to rest above where the envelope is going, and stopped first.
    """

    def doubted(statement: str, status: Status, advice: str) -> Prediction:
        premise = Premise("envelope", statement, status, np.nan, np.nan)
        return replace(prediction, premises=(*prediction.premises, premise), advice=(*prediction.advice, advice))

    # A bound that draws its own envelope has its own test of where the run ends.
    if not (prediction.has_envelope and prediction.status != "refuted") or type(prediction).envelope is not _PLAIN:
        return prediction
    if len(envelope) > 1 and (envelope[1:] == np.inf).all():
        return doubted("the envelope is finite", "refuted", "Its envelope is infinite at every iteration of the run.")
    if not (converged and prediction.horizon is None and values[-1] <= envelope[-1]):
        return prediction
    later = len(values) * 2.0 ** np.arange(60)
    # A converged run may still travel a little.
    rest = values[-1] - _AT_REST * np.abs(values).max()
    rest = rest if prediction.measure else max(np.sqrt(values[-1]) - np.sqrt(_AT_REST) * radius, 0) ** 2
    if not (below := prediction.at(values[0], later) < rest).any():
        return prediction
    advice = f"The run has come to rest at {values[-1]:.3g}, and the envelope is below that by iteration "
    advice += f"{later[below.argmax()]:.0f}. Run it that long, with --iterations."
    return doubted("the envelope stays above where the run rests", "undecided", advice)


def verdict_on(status: Status, holds: bool) -> Verdict:
    """Only certified premises can verify a statement, and only they can make its failure a violation."""
    if status == "certified":
        return "verified" if holds else "violated"
    return "consistent" if status == "undecided" and holds else "not-applicable"


def decide(prediction: Prediction, escape: int | None, problem: Problem, method: Method, step: float) -> Verdict:
    """The verdict on an envelope that the run left at `escape`, or never. One that does not contract claims nothing."""
    if prediction.untried and prediction.status != "refuted":
        return "skipped"
    status = prediction.status if prediction.has_envelope else "refuted"
    # The projection on a box has no proved error, so an escape after one is not held against the bound.
    if escape and status == "certified" and isinstance(ball := problem.regularizer, BoxedNuclearBall):
        sizes = (np.abs(theta).max() for theta in iterates(problem, method, step, escape))
        status = "undecided" if any(size >= ball.box * (1 - 1e-6) for size in sizes) else status
    return verdict_on(status, escape is None)


def meets(require: str | None, verdict: str, verdicts: Mapping[str, str]) -> bool:
    """Whether `--require` is met, given the result's own verdict and that of each bound."""
    wanted: dict[str, list[str]] = {"verified": [verdict], "any": list(verdicts.values())}
    return require is None or "verified" in wanted.get(require, [verdicts.get(require, "")])
