"""The limit bound as a prediction: from the data, W, the step and the start. It never sees a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from bounds.limit.descent import Descent, Stage
from bounds.limit.fixed_point import FixedPoint, Floor, exact_floor, least_seconds
from bounds.limit.growth import APART, CAP, CurvedTest, MeanTest, RowTest, Test
from bounds.limit.quadratic import Quadratic
from bounds.prediction import Prediction, Premise, below_one
from solvers.methods import Method, Scheme, as_method
from solvers.needs import FIXED_NETWORK, KNOWN_NORM, QUADRATIC, Need, scheme, unmet
from solvers.problem import EPSILON, Array, BoxedNuclearBall, InputError, Problem, require_memory
from solvers.problem.arrays import bounded_step

LIMIT_SECONDS = 30.0
"""The default time budget."""

SHARES = ("0.01", "0.0001")

Report = Callable[[int, int], None]
"""Is told the stages done, and the most that there will be."""

_CHEAP_SECONDS = 1.5
_MOST_STAGES = 24

_CLOSING_MARGIN = 100
"""A stage counts only if it gains this many times the residual in an iteration."""

_ACCURACY = 1e-6
"""The run must be proved to end within this share of ‖P‖, or with a penalty of the larger of ‖P‖ and ‖c‖."""

_RATIO = 4
_FINEST = 1e-8
_TINY = 1e-100
"""A smaller fixed point is what a solver leaves of 0, and the weights of its stages would overflow."""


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
    closing: dict[str, Any] | None = None
    """The certificate as it is stored: the stages, and the non-zero entries of the point that they are about."""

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
        """The certificate, or why there is none."""
        stored = {"skipped": self.skipped, "iterations": self.iterations or dict.fromkeys(SHARES)}
        return stored | ({"closing": self.closing} if self.closing else {})


@dataclass(frozen=True)
class Limit:
    """The limit bound as a `Bound`, with its time budget."""

    seconds: float = LIMIT_SECONDS
    report: Report | None = field(default=None, compare=False)
    name: ClassVar[str] = "limit"
    title: ClassVar[str] = "Limit bound (this project's own)"
    needs: ClassVar[tuple[Need, ...]] = (QUADRATIC, KNOWN_NORM, FIXED_NETWORK, scheme(Scheme.DGD2, Scheme.CTA))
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
        Least squares with the ℓ1 or the nuclear norm, as a constraint or as a penalty, on a fixed network.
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
    if not quadratic.stiffness * EPSILON < 1e-6:
        return _stopped(found, "the step is so long that rounding would decide where the run ends.")
    if (needed := least_seconds(problem, quadratic)) > seconds:
        return _stopped(found, _over_budget("finding the limit", needed), untried=True)
    try:
        point, parts = exact_floor(problem, quadratic, seconds)
    except InputError as error:  # The projection on ball and box may give up.
        return _stopped(found, f"{error}.")
    outcome = found = replace(found, fixed_point=point, parts=parts)
    if (
        isinstance(ball := problem.regularizer, BoxedNuclearBall)
        and np.abs(point.theta).max() + point.residual >= ball.box
    ):
        return _stopped(found, "the box binds at the fixed point, which its envelope does not cover.")
    for test in tests_for(problem, method.scheme, quadratic, point):
        if reason := _unaffordable(test, seconds):
            return _stopped(outcome, reason, untried=True)
        if (outcome := _certified(found, test, progress)).applies or outcome.status == "refuted":
            break
    return outcome


def tests_for(problem: Problem, scheme: Scheme, quadratic: Quadratic, point: FixedPoint) -> tuple[Test, ...]:
    """Those to try, until one decides. The exact test is usually the sharper, so it stands alone where it is cheap."""
    curved = problem.norm_name == "nuclear" and problem.penalty is None
    exact, mean = (kind(problem, scheme, quadratic, point) for kind in (CurvedTest if curved else RowTest, MeanTest))
    return (mean, exact) if exact.cost[0] > max(_CHEAP_SECONDS, mean.cost[0]) else (exact,)


def _certified(found: LimitBound, test: Test, progress: Report | None) -> LimitBound:
    """The bound with all that one test proves."""
    (lower, upper), point, problem = test.negative_part, test.point, test.problem
    found = replace(found, premises=_premises(lower, upper))
    if not upper < 1:
        return replace(found, advice=("The step is too long to prove that the method descends. Use a smaller --step.",))
    away = problem.theta0 - point.theta
    distance, size = float(np.linalg.norm(away)), float(np.linalg.norm(point.theta))
    if problem.penalty:  # It may well make the point 0.
        size = max(size, float(np.linalg.norm(point.normal)))
    squared = distance**2 * (1 + 1e-9 + test.slack) - test.keep * test.whole.curvature(away)
    height = math.sqrt(max(squared, 0.0)) + point.residual
    if not (size > _TINY and found.parts and (stages := _stages(test, height, size, progress))):
        return replace(found, advice=(_why_open(point, size),))
    descent, index = Descent.of(stages, height, point.residual, test.energy), np.flatnonzero(point.theta)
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
        closing={
            "index": index,
            "entries": point.theta.ravel()[index],
            "levels": [] if problem.penalty else np.abs(point.normal).max(axis=1),
            "split": test.split,
            "apart": APART,
            "cap": CAP,
            "stages": [{"weight": stage.weight, "q": stage.q, "test": test.name} for stage in stages],
        },
    )


def _stages(test: Test, height: float, size: float, report: Report | None) -> list[Stage]:
    """Stages by rising weight, of which the last closes; or none. `size` is the scale of the fixed point."""
    residual = test.point.residual
    finest = max(_FINEST * size, _CLOSING_MARGIN * residual)
    last = test.stage(1 / finest**2)
    gain = 1 - last.q
    if not gain > 0:
        return []
    # A stage of weight w has its full rate below the height 1/√(wλ), so no smaller weight than this is of use.
    weight = min(1 / (gain * max(height, finest) ** 2), last.weight)
    found, guess = [last], gain
    while weight < last.weight and len(found) < _MOST_STAGES:
        if report:
            report(len(found), _MOST_STAGES)
        found.append(stage := test.stage(weight, guess))
        if 1 - stage.q >= gain - 0.01 * min(gain, max(last.q, 0.01)):
            found.remove(last)
            break
        level = 1 / math.sqrt(weight * (1 - stage.q)) if stage.q < 1 else 0.0
        ratio = max(_RATIO, level / max(height, finest))
        weight, guess = weight * ratio, min(math.sqrt(ratio) * (1 - stage.q), gain) or gain
    usable = sorted((each for each in found if each.speed >= _CLOSING_MARGIN * residual), key=lambda each: each.weight)
    while len(usable) > 1 and usable[-1].q >= usable[-2].q:
        usable.pop()
    return usable if usable and 2 * residual <= _ACCURACY * size * (1 - usable[-1].q) else []


def _premises(lower: float, upper: float, q: float = math.nan) -> tuple[Premise, Premise]:
    return below_one("descent", "−λ_min(M) < 1", upper, lower), below_one("closing", "a closing stage has q < 1", q)


def _stopped(found: LimitBound, reason: str, untried: bool = False) -> LimitBound:
    return replace(found, skipped=reason, untried=untried, advice=(f"It was not computed: {reason}",))


def _unaffordable(test: Test, seconds: float) -> str | None:
    needed, size = test.cost
    if needed > seconds:
        return _over_budget("its envelope", needed)
    try:
        require_memory(size, "its envelope", "use fewer agents, rows or features")
    except InputError as error:
        return f"{error}."
    return None


def _over_budget(what: str, needed: float) -> str:
    return f"{what} would take longer than its time budget. Use --limit-seconds {math.ceil(needed)} or more."


def _why_open(point: FixedPoint, size: float) -> str:
    if not size > _TINY:
        return "The fixed point and the gradient there are both 0, which leaves no scale to judge its accuracy by."
    if point.residual > 1e-3 * _ACCURACY * size:
        return (
            f"No fixed point was found to working precision: the best has the residual {point.residual:.3g}. "
            "A larger --limit-seconds searches longer."
        )
    return (
        "No closing stage was certified, so the limit may depend on the start, or be approached too slowly to tell "
        "from rounding. Equal or nearly equal columns on the support do this, and so does a radius or a penalty "
        "that leaves the fit to wide data free."
    )
