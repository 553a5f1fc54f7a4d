"""The limit bound as a prediction: from the data, W, the step and the start. It never sees a run."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from bounds.limit.budget import Report
from bounds.limit.descent import Descent, Energy, Stage
from bounds.limit.fixed_point import FixedPoint, Floor, exact_floor, iteration_seconds
from bounds.limit.quadratic import Quadratic, model_rounding, negative_part
from bounds.limit.stages import ACCURACY, APART, CAP, DENSE_SIZE, SPLIT, CurvedGrowth, Growth, find_stages
from bounds.prediction import Prediction, Premise, Status
from solvers.methods import Method, Scheme, as_method
from solvers.needs import CONSTRAINED, FIXED_NETWORK, KNOWN_NORM, QUADRATIC, Need, scheme, unmet
from solvers.problem import EPSILON, Array, BoxedNuclearBall, InputError, Problem, require_memory
from solvers.problem.arrays import bounded_step

LIMIT_SECONDS = 30.0
"""The default time budget."""

SHARES = ("0.01", "0.0001")

_PLANNED_STAGES = 10


@dataclass(frozen=True)
class LimitBound(Prediction):
    """r_t ≤ √floor + (a bound on ‖Θᵗ − Θ^∞‖)/√m. `rate` is the last stage's q², and `floor` is exact."""

    fixed_point: FixedPoint | None = None
    parts: Floor | None = None
    """The error of that fixed point. It is the run's only if the bound `applies`."""
    stages: tuple[Stage, ...] = ()
    descent: Descent | None = None
    iterations: dict[str, int | None] = field(default_factory=dict)
    """For each share, the t from which on ‖Θᵗ − Θ^∞‖ is at most that share of its start."""
    skipped: str | None = None
    seconds: float = LIMIT_SECONDS

    def distances(self, iterations: int) -> Array:
        """The bound on ‖Θᵗ − Θ^∞‖, summed over the agents, for t = 0, …, iterations."""
        if self.descent is None:
            return np.full(iterations + 1, math.nan)
        return np.append(self.terms["start_distance"], self.descent.distance(np.arange(1.0, iterations + 1)))

    def distance_after(self, move: float) -> float:
        """A bound on ‖Θᵗ − Θ^∞‖ once an iteration has moved Θ by at most `move`: farther away it would move more."""
        if not (self.stages and (push := move + self.terms["residual"]) < self.stages[-1].speed):
            return math.inf
        return push / (1 - self.stages[-1].q) + self.terms["residual"]

    def envelope(self, start: float, iterations: int) -> Array:
        """The bound on r_t²."""
        agents = len(self.fixed_point.theta) if self.fixed_point else 1
        return (math.sqrt(self.floor) + self.distances(iterations) / math.sqrt(agents)) ** 2

    def evidence(self) -> dict[str, Any]:
        """The stages, and the non-zero entries of the fixed point that they are about."""
        stored: dict[str, Any] = {"skipped": self.skipped, "iterations": self.iterations or dict.fromkeys(SHARES)}
        if self.stages and (point := self.fixed_point):
            index = np.flatnonzero(point.theta)
            stored["closing"] = {
                "index": index,
                "entries": point.theta.ravel()[index],
                "levels": np.abs(point.normal).max(axis=1),
                "split": SPLIT,
                "apart": APART,
                "cap": CAP,
                "stages": [{"weight": stage.weight, "q": stage.q} for stage in self.stages],
            }
        return stored


@dataclass(frozen=True)
class Limit:
    """The limit bound as a `Bound`, with its time budget."""

    seconds: float = LIMIT_SECONDS
    report: Report | None = field(default=None, compare=False)
    name: ClassVar[str] = "limit"
    title: ClassVar[str] = "Limit bound (this project's own)"
    needs: ClassVar[tuple[Need, ...]] = (
        QUADRATIC,
        CONSTRAINED,
        KNOWN_NORM,
        FIXED_NETWORK,
        scheme(Scheme.DGD2, Scheme.CTA),
    )
    """Those two descend a convex function. W may have negative entries."""

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """The first of its `needs` that is not met, or None."""
        return unmet("the limit bound", self.needs, problem, as_method(method))

    def predict(self, problem: Problem, method: Method, step: float) -> LimitBound:
        """`limit_bound`."""
        return limit_bound(problem, method, step=step, seconds=self.seconds, progress=self.report)


def limit_bound(
    problem: Problem,
    method: str | Method = "dgd2",
    *,
    step: float,
    seconds: float = LIMIT_SECONDS,
    progress: Report | None = None,
) -> LimitBound:
    """Where a run ends on this problem, and how soon.

    Parameters
    ----------
    problem
        Least squares, on a fixed network.
    method
        "dgd2" or "cta", or a method with the same program.
    step
        The step size.
    seconds
        The budget. It counts planned work and reads no clock. What would exceed it is skipped.
    progress
        Is told the stages done, and the most that there will be.

    Examples
    --------
    >>> import checks
    >>> limit_bound(checks.load_problem(rounds=2), step=0.5).applies
    True
    """
    method, step = as_method(method), bounded_step(step)
    problem.require_unchanged()
    if (reason := Limit().refuses(problem, method)) or not method.scheme:
        raise InputError(reason)
    if not 0 <= seconds < math.inf:
        raise InputError(f"the time budget must be finite and 0 seconds or more, not {seconds}")
    quadratic = Quadratic.of(problem, method.scheme, step)
    found = LimitBound(Limit.name, Limit.title, _premises(0.0, math.inf), math.nan, math.nan, seconds=seconds)
    passes = 60 if problem.ball.entrywise and quadratic.dense else 600
    if (needed := passes * iteration_seconds(quadratic, problem.ball)) > seconds:
        return _skipped(found, _over_budget("finding the limit", needed))
    if not quadratic.stiffness * EPSILON < 1e-6:
        return _skipped(found, "the step is so long that rounding would decide where the run ends.")
    try:
        point, parts = exact_floor(problem, method, step=step, seconds=seconds)
    except InputError as error:  # The projection on ball and box may give up.
        return _skipped(found, f"{error}.")
    found = replace(found, fixed_point=point, parts=parts)
    kind = Growth if problem.ball.entrywise else CurvedGrowth
    if math.isinf(needed := _PLANNED_STAGES * kind.seconds(quadratic)):
        return _skipped(found, f"its envelope for this norm needs agents × features to be at most {DENSE_SIZE}.")
    if needed > seconds:
        return _skipped(found, _over_budget("its envelope", needed))
    try:
        require_memory(kind.bytes(quadratic), "its envelope", "use fewer agents, rows or features")
    except InputError as error:
        return _skipped(found, f"{error}.")
    if isinstance(problem.ball, BoxedNuclearBall) and np.abs(point.theta).max() + point.residual >= problem.ball.box:
        return _skipped(found, "the box binds at the fixed point, which its envelope does not cover.")
    return _with_envelope(found, point, problem, quadratic, kind, progress)


def _with_envelope(
    found: LimitBound,
    point: FixedPoint,
    problem: Problem,
    quadratic: Quadratic,
    kind: type[Growth | CurvedGrowth],
    progress: Report | None,
) -> LimitBound:
    short, slack = quadratic.linear_part(), model_rounding(quadratic)
    lower, upper = negative_part(short, slack)
    found = replace(found, premises=_premises(lower, upper))
    if not upper < 1:
        return replace(found, advice=("The step is too long for the method to descend. Use a smaller --step.",))
    energy, away = Energy(upper, kind.linear), problem.theta0 - point.theta
    distance, size = float(np.linalg.norm(away)), float(np.linalg.norm(point.theta))
    height = (
        math.sqrt(max(distance**2 * (1 + 1e-9 + slack) - energy.keep * quadratic.curvature(away), 0.0)) + point.residual
    )
    growth = kind(short, point, problem.ball, energy.keep, slack)
    stages = find_stages(growth, height, size, point.residual, progress) if size else []
    if not stages or not found.parts:
        return replace(found, advice=(_why_open(point, size),))
    descent = Descent.of(stages, height, point.residual, energy)
    terms = {"mu_minus": upper, "start_distance": distance, "start_height": height}
    return replace(
        found,
        premises=_premises(lower, upper, stages[-1].q),
        rate=stages[-1].q ** 2,
        floor=found.parts.floor,
        terms=terms | {"residual": point.residual, "reach": descent.reach},
        stages=tuple(stages),
        descent=descent,
        iterations={share: descent.first_within(float(share) * distance) for share in SHARES},
    )


def _premises(lower: float, upper: float, q: float = math.nan) -> tuple[Premise, Premise]:
    status: Status = "certified" if upper < 1 else "refuted" if lower >= 1 else "undecided"
    return (
        Premise("descent", "−λ_min(M) < 1", status, lower if status == "refuted" else upper, 1.0),
        Premise("closing", "a closing stage has q < 1", "certified" if q < 1 else "undecided", q, 1.0),
    )


def _skipped(found: LimitBound, reason: str) -> LimitBound:
    return replace(found, skipped=reason, advice=(f"It was skipped: {reason}",))


def _over_budget(what: str, needed: float) -> str:
    return f"{what} would take longer than its time budget. Use --limit-seconds {math.ceil(needed)} or more."


def _why_open(point: FixedPoint, size: float) -> str:
    if point.residual > 1e-3 * ACCURACY * size:
        return (
            f"No fixed point was found to working precision: the best has the residual {point.residual:.3g}. "
            "A larger --limit-seconds searches longer."
        )
    return (
        "No closing stage was certified, so the limit may depend on the start, or be approached too slowly to tell "
        "from rounding. Equal or nearly equal columns on the support do this, and so does a radius that does not bind "
        "on wide data."
    )
