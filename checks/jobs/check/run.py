"""The main job: predict, run, and compare."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from bounds import Assessment, Bound, LimitBound, Prediction, Theorem, assess
from bounds.catalog import companions
from bounds.cone.bound import CONE_DIM
from bounds.theorem import advised, uncovered
from checks.core.check_step import leading_forms, plain_step
from checks.core.completion import describe_completion
from checks.core.describe import describe_constants, describe_problem
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.statement import describe_choices, stated
from checks.core.verdict import meets
from checks.inputs.build import build_problem
from checks.inputs.footprint import require_cone
from checks.inputs.plugins import Catalog
from checks.inputs.problem_settings import CheckSettings, TheoremSettings
from checks.jobs.check.late import late_contraction
from checks.jobs.check.limit import follow_limit
from checks.jobs.check.rows import Run, coefficients_of, refusal
from reports.records.limit import LimitRecord
from reports.records.theorem import BoundRecord, TheoremRecord
from solvers import InputError, Method, Problem
from solvers.errors import fault
from solvers.methods import as_method

_STAGES = "Certifying the stages of the limit bound"


def run_command(settings: TheoremSettings, progress: Progress) -> Result:
    """`theorem2` and `theorem3`. A bound that is required is checked too."""
    catalog = Catalog.of(settings.plugin)
    if settings.require not in (None, "verified", "any"):
        if settings.require not in catalog.bounds:
            names = ", ".join(catalog.bounds)
            raise InputError(f"require cannot be {settings.require!r}: use verified, any, or one of {names}")
        settings = settings.model_copy(update={"bound": [*settings.bound, settings.require]})
    result = run_check(settings.theorem, settings, progress, catalog)
    verdicts = {name: row["verdict"] for name, row in result.bounds.items()}
    return replace(result, failed=result.failed or not meets(settings.require, result.verdict, verdicts))


def run_check(
    theorem: str, settings: CheckSettings, progress: Progress = silent, catalog: Catalog | None = None
) -> Result:
    """Build the problem and check it. An instance's W is used as given; otherwise the theorem picks K."""
    catalog = catalog or Catalog.of(settings.plugin)
    own = companions(settings.cone_dim, settings.limit_seconds, partial(progress, _STAGES))
    headline, *others = (own.get(name) or catalog.bound(name) for name in (theorem, *settings.bound))
    progress("Building the problem", 0, None)
    given = settings.model_dump(
        include={"step", "iterations", "certificate_dim", "cone_dim", "limit_seconds", "tighten"}
    )
    problem = build_problem(settings)
    return check(problem, headline, bounds=others, rounds=settings.open_rounds, progress=progress, **given)


def check(
    problem: Problem,
    theorem: str | Bound = "theorem2",
    *,
    bounds: Sequence[str | Bound] = (),
    method: str | Method | None = None,
    step: float | None = None,
    iterations: int | None = None,
    rounds: int | Literal["auto"] | None = None,
    certificate_dim: int | None = None,
    cone_dim: int | None = None,
    limit_seconds: float | None = None,
    tighten: bool = False,
    progress: Progress = silent,
) -> Result:
    """Does a bound apply to the problem, and does the run stay under its envelope?

    `theorem` is a name, a `Theorem` or any `Bound`, and gives the result its verdict. The method is by default
    the theorem's, or DGD². The step is the largest that the theorem admits, the run goes on until it converges,
    and the problem's W is used as it is. With `rounds="auto"` the theorem picks the gossip rounds.

    The cone bound (up to d = `cone_dim`), the limit bound (within `limit_seconds`) and `bounds` are judged on the
    same run. A theorem among them that is about another method gets a run of that method.
    """
    problem.require_unchanged()
    require_cone(problem, CONE_DIM if cone_dim is None else cone_dim, iterations)
    own = companions(cone_dim, limit_seconds, partial(progress, _STAGES))
    catalog = Catalog(bounds={**Catalog().bounds, **own})
    headline, *others = (catalog.bound(each) for each in (theorem, *([bounds] if isinstance(bounds, str) else bounds)))
    method = as_method(method or (headline.method if isinstance(headline, Theorem) else "dgd2"))
    forms = leading_forms(headline, method)
    listed = _by_name([headline, *forms, *own.values(), *others])

    def measure(
        problem: Problem, form: Theorem, step: float | None, rounds: int | Literal["auto"] | None
    ) -> Assessment:
        progress("Measuring the constants", 0, None)
        return assess(problem, form, step=step, rounds=rounds, certificate_dim=certificate_dim, tighten=tighten)

    if uncovered(problem):
        leading, common = None, step or plain_step(problem)
        problem = problem.with_rounds(rounds) if isinstance(rounds, int) else problem
    else:
        leading = measure(problem, forms[0], step, rounds)
        problem, common = leading.problem, leading.step
    run = Run.of(problem, method, common, iterations, progress)
    problem, leading = run.problem, leading and leading.lasting(run.steps)
    predictions = advised(leading, tighten) if leading else {}

    limits: list[LimitRecord] = []

    def row(bound: Bound) -> BoundRecord:
        apart = isinstance(bound, Theorem) and bound not in forms
        subject = as_method(bound.method) if isinstance(bound, Theorem) and apart else method
        if reason := bound.refuses(problem, subject):
            return refusal(bound, reason)
        if not (apart and isinstance(bound, Theorem)):
            progress(f"Certifying: {bound.title}", 0, None)
            prediction = predictions.get(bound.name) or _predicted(bound, problem, method, common)
            if isinstance(prediction, LimitBound) and (limit := follow_limit(prediction, run)):
                limits.append(limit)
                return run.judge(prediction, limit.left_at)
            return run.judge(prediction)
        found = measure(problem, bound, common if subject == method else step, None)
        its = run if subject == method else Run.of(problem, subject, found.step, iterations, progress)
        found = found.lasting(its.steps)
        parts = {"constants": describe_constants(found)} | ({} if its is run else {"run": its.record()})
        return its.judge(advised(found, tighten)[bound.name]).model_copy(update=parts)

    rows = {name: stated(row(bound), bound) for name, bound in listed.items()}
    notes = list(run.seen.notes)
    if leading and any(math.isinf(bracket.upper) for bracket in leading.brackets.values()):
        notes.append(
            f"d = {problem.dim} is above the certificate limit (--certificate-dim), so τ has a witness "
            "alone: a lower bound, which can refute a premise and never proves one."
        )
    record = TheoremRecord(
        theorem=headline.name,
        verdict=rows[headline.name].verdict,
        notes=notes,
        problem=describe_problem(problem),
        constants=describe_constants(leading) if leading else {},
        bounds=rows,
        local_rate=late_contraction(run),
        limit=limits[0] if limits else None,
        choices=describe_choices(leading, step, rounds),
        completion=describe_completion(problem, run.trace.theta),
        run=run.record(),
        coefficients=coefficients_of(run, limits[0] if limits else None, rows.values()),
    )
    return Result.holding(record, failed=any(each.verdict == "violated" for each in rows.values()))


def _by_name(bounds: Sequence[Bound]) -> dict[str, Bound]:
    listed: dict[str, Bound] = {}
    for bound in bounds:
        if listed.setdefault(bound.name, bound) != bound:
            raise InputError(f"two bounds are named {bound.name!r}: give yours a name of its own")
    return listed


def _predicted(bound: Bound, problem: Problem, method: Method, step: float) -> Prediction:
    found = bound.predict(problem, method, step)
    if not isinstance(found, Prediction):
        raise fault(bound.predict, f"{bound.name} must predict a Prediction, not a {type(found).__name__}")
    return found
