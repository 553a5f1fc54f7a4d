"""The proof that a schedule stays within the tolerance for ever. docs/plan.md gives the argument."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import scipy.linalg

from bounds import LimitBound, limit_bound
from bounds.limit import Limit
from bounds.limit.quadratic import Quadratic
from checks.core.certificates.schedule import has_its_form, pooled_problem, uncovered
from checks.core.progress import silent
from checks.jobs.check.limit import follow_limit
from checks.jobs.check.rows import Run
from checks.jobs.plan.schedule.bench import Bench, Choice
from checks.jobs.plan.schedule.face import Trap, step_of, stretch_of
from checks.jobs.plan.schedule.prefix import Moment, moments
from reports.records.schedule import Certificate, LimitEvidence
from solvers import Method, Problem
from solvers.methods import Scheme, as_method
from solvers.problem import EPSILON, Array

_STAGE = "Certifying a schedule"
_DESCENDS = 0.98
"""The search keeps to this share of the step at which the limit bound's premise on M fails."""

_PREFIX_SHARE = 0.25
"""The share of the search's time that one prefix may take."""

_GROWTH = 1e7
"""How much a prefix may magnify its rounding, as far as the search is concerned."""

Proved = tuple[int, Certificate]
"""The iteration from which every agent is inside, and the proof."""


@dataclass(frozen=True, eq=False)
class Certifier:
    """Certifies choices on one problem with a fixed network."""

    bench: Bench

    def descends(self, method: str) -> bool:
        """Whether the proof by the limit bound is open to a method."""
        return not Limit().refuses(self.bench.problem, self.bench.methods[method])

    def covers(self, method: str) -> bool:
        """Whether either proof is."""
        return self.descends(method) or bool(self.bench.methods[method].scheme and self.bench.problem.ball.entrywise)

    def obstacle(self) -> str | None:
        """Why nothing can be certified on this problem, or None."""
        problem = self.bench.problem
        if reason := uncovered(problem):
            return reason
        rank = sum(min(X.shape) for X, _ in problem.shards)
        if (needed := 1e-9 * rank**2 * (rank + problem.dim)) > self.bench.seconds:
            return f"the proof would take too long. Use --search-seconds {math.ceil(needed)} or more."
        bound, evidence = self._pooled
        return None if evidence else f"θ̂ was not located closely enough, as when it is not unique. {_reason(bound)}"

    def limit_ceiling(self, method: str, rounds: int) -> float:
        """A little below the step at which λ_min(M) = −1. Like `face_ceiling`, it only steers the search."""
        if not self.descends(method):
            return 0.0
        owner, gram = self._gram
        quadratic = Quadratic.of(self.bench.at(rounds), self._form(method), 1.0)
        values, vectors = np.linalg.eigh(quadratic.coupling)
        turned = quadratic.mixing @ vectors
        weights = (turned / np.maximum(2 - values, EPSILON)) @ turned.T
        self.bench.charge(2e-10 * len(gram) ** 3)
        return _DESCENDS / (quadratic.scale * _largest(gram * weights[np.ix_(owner, owner)]))

    def face_ceiling(self, method: str, iterations: int) -> float:
        """The step up to which the rounding stays small until a run of about that length has found its face."""
        stretch = _GROWTH ** (1 / (2 * iterations + 4))
        # In a long run so little growth would buy next to no step.
        step = step_of(self._form(method), stretch if stretch > 1.1 else 1.0, self._curvature)
        return 0.999 * step if self.bench.problem.ball.entrywise else 0.0

    def certify(self, choice: Choice, longest: int) -> Proved | str:
        """By either proof, with a prefix of at most `longest` iterations; or else the reason why not."""
        method = self.bench.methods[choice.method]
        if not has_its_form(self.bench.at(choice.rounds), method, choice.step):
            return f"the update of {method.label} is not the iteration that it declares."
        outcome: Proved | str = "its step is too long for the proof."
        if choice.step <= self.limit_ceiling(choice.method, choice.rounds):
            outcome = self.by_limit(choice, longest)
        if isinstance(outcome, str) and self.bench.problem.ball.entrywise:
            outcome = self.by_face(choice, longest)
        return outcome

    def by_limit(self, choice: Choice, longest: int) -> Proved | str:
        """The run never gets farther from its certified limit."""
        bound, evidence = self._limit(self.bench.at(choice.rounds), self.bench.methods[choice.method], choice.step)
        if not (evidence and bound.fixed_point):
            return f"the limit of the cheapest candidates was not certified. {_reason(bound)}"
        limit, residual, reach = bound.fixed_point.theta, bound.terms["residual"], bound.terms["reach"]

        def later(moment: Moment) -> tuple[Array, float]:
            away = float(np.linalg.norm(moment.theta - limit))
            return limit, max(away + moment.drift + residual, 4 * reach) + 2 * residual

        return self._follow(choice, lambda moment: moment.drift + moment.rounding, later, longest, evidence)

    def by_face(self, choice: Choice, longest: int) -> Proved | str:
        """The run is caught on one face of the ball, on which the iteration contracts."""
        form = self._form(choice.method)
        stretch = stretch_of(form, choice.step, self._curvature)
        trap = Trap(self.bench.at(choice.rounds), form, choice.step, stretch)
        return self._follow(choice, trap.carried, lambda moment: (moment.following, trap.stay(moment)), longest, None)

    def _follow(
        self,
        choice: Choice,
        carried: Callable[[Moment], float],
        later: Callable[[Moment], tuple[Array, float]],
        longest: int,
        limit: LimitEvidence | None,
    ) -> Proved | str:
        """Simulate until `later` gives a ball that holds all the iterates to come, and that lies inside."""
        bound, pooled = self._pooled
        assert bound.fixed_point
        centre, error = bound.fixed_point.theta[0], 2 * bound.terms["reach"]
        # The share that is held back covers the rounding of the norms below.
        allowed = (self.bench.target.tolerance * (float(np.linalg.norm(centre)) - error) - error) * (1 - 1e-7)
        problem = self.bench.problem
        each = 1e-9 * (2e5 + 3e4 * problem.agents + 2 * problem.X.size + 50 * problem.theta0.size)
        longest = min(longest, max(int(_PREFIX_SHARE * self.bench.seconds / each), 100))
        run, first = moments(self.bench.at(choice.rounds), self._form(choice.method), choice.step, carried), 0
        for moment in islice(run, longest + 1):
            if moment.time % 256 == 0:
                self.bench.progress(_STAGE, moment.time, None)
            if not moment.drift < allowed:
                return "the bound on the rounding outgrew the tolerance before the run had settled."
            if _worst(moment.theta, centre) + moment.drift > allowed:
                first = moment.time + 1
                continue
            point, stay = later(moment)
            if (floor := _worst(point, centre)) + stay <= allowed:
                return first, Certificate(
                    proof="limit" if limit else "face",
                    handover=moment.time,
                    allowed=allowed,
                    floor=floor,
                    stay=stay,
                    drift=moment.drift,
                    pooled_error=error,
                    run=limit,
                    pooled=pooled,
                )
        return f"the run had not settled enough for the proof after {longest} iterations."

    def _form(self, method: str) -> Scheme:
        form = self.bench.methods[method].scheme
        assert form
        return form

    def _limit(self, problem: Problem, method: Method, step: float) -> tuple[LimitBound, LimitEvidence | None]:
        self.bench.progress(_STAGE, 0, None)
        bound = limit_bound(problem, method, step=step, seconds=self.bench.seconds)
        if not bound.applies:
            return bound, None
        run = Run.of(problem, method, step, 1, silent)
        limit = follow_limit(bound, run)
        row = run.judge(bound, limit.left_at if limit else None)
        return bound, LimitEvidence(bound=row, limit=limit, run=run.record()) if row.verdict == "verified" else None

    @cached_property
    def _pooled(self) -> tuple[LimitBound, LimitEvidence | None]:
        alone = pooled_problem(self.bench.problem)
        return self._limit(alone, as_method("dgd2"), alone.rows / _squared_norm(alone.X))

    @cached_property
    def _curvature(self) -> float:
        """A bound on every ‖Ĥᵢ‖₂."""
        problem = self.bench.problem
        bounds = (_squared_norm(X) + 32 * sum(X.shape) * EPSILON * float(np.vdot(X, X)) for X, _ in problem.shards)
        return problem.weight * max(bounds)

    @cached_property
    def _gram(self) -> tuple[Array, Array]:
        """The agent of each row, and the rows' inner products, with at most d rows at an agent."""
        rows = [X if len(X) <= X.shape[1] else np.linalg.qr(X, mode="r") for X, _ in self.bench.problem.shards]
        stacked = np.vstack(rows)
        return np.repeat(np.arange(len(rows)), list(map(len, rows))), stacked @ stacked.T


def _worst(stack: Array, centre: Array) -> float:
    return float(np.linalg.norm(stack - centre, axis=1).max())


def _squared_norm(X: Array) -> float:
    return _largest(X @ X.T if len(X) < X.shape[1] else X.T @ X)


def _largest(matrix: Array) -> float:
    return float(scipy.linalg.eigvalsh(matrix, subset_by_index=(len(matrix) - 1,) * 2)[0])


def _reason(bound: LimitBound) -> str:
    return " ".join(bound.advice).replace("--limit-seconds", "--search-seconds")
