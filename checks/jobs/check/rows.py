"""A result's entries for one run, and for one bound against it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bounds import Assessment, Bound, Prediction
from bounds.prediction import lasting
from checks.core.observation import Observation, observe
from checks.core.progress import Progress
from checks.core.verdict import decide, held_against, qualified
from reports.records.schema import plain
from reports.records.theorem import BoundRecord, Looseness, MeasureRecord, RunRecord
from solvers import InputError, Method, Problem, Trace, solve

_NO_FLOOR = 1e-9


@dataclass(frozen=True, eq=False)
class Run:
    """A method's run on a problem, and what it shows."""

    problem: Problem
    method: Method
    trace: Trace
    seen: Observation

    @classmethod
    def of(cls, problem: Problem, method: Method, step: float, iterations: int | None, progress: Progress) -> "Run":
        """Run it."""
        trace = solve(problem, method, step=step, iterations=iterations, progress=partial(progress, "Running"))
        problem = lasting(problem, int(trace.mixes[-1]))
        return cls(problem, method, trace, observe(trace, float(np.linalg.norm(problem.theta_star))))

    def within(self, assessment: Assessment) -> Assessment:
        """The assessment for the mixing steps that this run took."""
        return assessment.lasting(int(self.trace.mixes[-1]), self.trace.iterations)

    def record(self) -> RunRecord:
        """A result's `run`."""
        trace = self.trace
        return RunRecord(
            method=self.method.name,
            label=self.method.label,
            step=trace.step,
            iterations=trace.iterations,
            status=trace.status,
            observed_rate=self.seen.rate,
            rate_window=self.seen.window,
            observed_floor=self.seen.floor,
            train_loss=self.problem.loss(trace.theta),
            test_mse=self.problem.test_error(trace.theta),
            error=trace.error,
        )

    def judge(self, prediction: Prediction, left_at: int | None = None) -> BoundRecord:
        """The verdict on a prediction, and how loose it is. `left_at` is an escape that the error need not show."""
        rate, floor, seen, measure = prediction.rate, prediction.proved_floor, self.seen, prediction.measure
        if taken := BoundRecord.model_fields.keys() & prediction.terms.keys():
            raise InputError(f"{prediction.name} needs another name for its term {min(taken)!r}, which is taken")
        error, envelope, escape = held_against(prediction, self.trace.error, self.problem, self.method, self.trace.step)
        converged = self.trace.status == "converged"
        prediction = qualified(prediction, error, envelope, converged, self.problem.ball.radius)
        # The observed rate and floor, and the diameter, are those of the distance from θ*.
        contracts, radius = rate < 1 and not measure, self.problem.ball.radius
        bounded = self.problem.penalty is None and not measure
        escape = min((each for each in (escape, left_at) if each is not None), default=None)
        # Without noise the observed floor is only where the run stopped, and a ratio to it would mislead.
        negligible = max(floor, seen.floor or 0.0) < (_NO_FLOOR * radius) ** 2
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            later = (envelope / np.maximum(error, 0))[1:]
            looseness = Looseness(
                floor=None if seen.floor is None or negligible or not contracts else np.float64(floor) / seen.floor,
                rate=np.log(seen.rate) / np.log(rate) if contracts and seen.rate else None,
                closest=np.fmin.reduce(later) if prediction.has_envelope and later.size else None,
            )
        return BoundRecord(
            title=prediction.title,
            verdict=decide(prediction, escape, self.problem, self.method, self.trace.step),
            rate=rate,
            floor=floor,
            horizon=prediction.horizon,
            looseness=looseness,
            floor_exceeds_diameter=bool(floor > (2 * radius) ** 2) if bounded and not np.isnan(floor) else None,
            first_escape=escape,
            premises=prediction.premises,
            remarks=prediction.remarks,
            envelope=envelope,
            advice=prediction.advice,
            **({"measure": MeasureRecord(name=measure.name, words=measure.words, values=error)} if measure else {}),
            **plain({**prediction.terms, **prediction.evidence()}),
        )


def refusal(bound: Bound, reason: str) -> BoundRecord:
    """The row of a bound that does not cover the case."""
    return BoundRecord(
        title=bound.title,
        verdict="not-applicable",
        rate=None,
        floor=None,
        looseness=Looseness(floor=None, rate=None, closest=None),
        floor_exceeds_diameter=None,
        first_escape=None,
        premises=[],
        remarks=[],
        envelope=[],
        advice=[reason],
        refused=True,
    )
