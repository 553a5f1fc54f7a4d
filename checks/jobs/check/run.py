"""The main job: predict, run, and compare."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from bounds import Assessment, Bound, Prediction, Theorem, assess
from bounds.assessment import uncovered
from bounds.catalog import BOUNDS, companions
from bounds.cone import CONE_DIM
from bounds.prediction import objection
from bounds.relaxed import Relaxed
from bounds.theorem import advised
from checks.core.check_step import leading_forms, plain_step
from checks.core.describe import describe_choices, describe_constants, describe_problem, stated
from checks.core.fitted import describe_completion
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.verdict import meets
from checks.inputs.build import build_problem
from checks.inputs.footprint import require_cone
from checks.inputs.plugins import Catalog
from checks.inputs.problem_settings import CheckSettings, TheoremSettings
from checks.jobs.check.limit import coefficients_of, describe_local_rate, follow_limit
from checks.jobs.check.rows import Run, refusal
from reports.records.schema import plain
from reports.records.theorem import BoundRecord, LimitRecord, TheoremRecord
from solvers import InputError, Method, Problem
from solvers.errors import fault
from solvers.methods import as_method

_PASSED_ON = {"step", "iterations", "certificate_dim", "cone_dim", "limit_seconds", "tighten"}

_Rounds = int | Literal["auto"] | None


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
    # A built-in bound goes by its name, so that `check` makes it with these settings.
    headline, *others = (name if name in BOUNDS else catalog.bound(name) for name in (theorem, *settings.bound))
    progress("Building the problem", 0, None)
    given = settings.model_dump(include=_PASSED_ON)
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

    Its form with weak premises, the cone bound, the limit bound and `bounds` are judged on the same run.

    Parameters
    ----------
    problem
        The data, the network and the start.
    theorem
        A name, a `Theorem` or any `Bound`. It gives the result its verdict.
    bounds
        Further ones. A theorem among them that is about another method gets a run of that method.
    method
        By default the theorem's, or DGD².
    step
        By default the largest that the theorem admits or, where none applies, one from the agents' curvature.
    iterations
        By default the run goes on until it converges.
    rounds
        The gossip rounds of a mixing step. By default the problem's; with "auto" the theorem picks them.
    certificate_dim, cone_dim
        The largest d at which τ is certified, and at which the cone bound is computed.
    limit_seconds
        The limit bound's budget, in seconds of planned work.
    tighten
        Whether to narrow the bracket on τ even where no verdict depends on it.
    progress
        Is told each stage, the work done and the work in all.

    Examples
    --------
    >>> import checks
    >>> checks.check(checks.load_problem(), rounds="auto").verdict
    'verified'
    """
    arguments = {"step": step, "iterations": iterations, "rounds": rounds, "certificate_dim": certificate_dim}
    arguments |= {"cone_dim": cone_dim, "limit_seconds": limit_seconds, "tighten": tighten}
    problem.require_unchanged()
    require_cone(problem, CONE_DIM if cone_dim is None else cone_dim, iterations)
    own = companions(cone_dim, limit_seconds, partial(progress, "Certifying the stages of the limit bound"))
    catalog = Catalog(bounds=BOUNDS | own)
    headline, *others = (catalog.bound(each) for each in (theorem, *([bounds] if isinstance(bounds, str) else bounds)))
    method = as_method(method or (headline.method if isinstance(headline, Theorem) else "dgd2"))
    forms = leading_forms(headline, method)
    listed = _by_name([headline, *forms, *own.values(), *others])

    def measure(problem: Problem, form: Theorem, step: float | None, rounds: _Rounds = None) -> Assessment:
        progress("Measuring the constants", 0, None)
        return assess(problem, form, step=step, rounds=rounds, certificate_dim=certificate_dim, tighten=tighten)

    first = headline if isinstance(headline, Theorem) else forms[0]
    problem = problem.with_rounds(rounds) if isinstance(rounds, int) else problem
    leading = None if uncovered(problem) else measure(problem, first, step, rounds)
    problem, common = (leading.problem, leading.step) if leading else (problem, step or plain_step(problem, method))
    run = Run.of(problem, method, common, iterations, progress)
    leading = leading and run.within(leading)

    def judged(bound: Bound) -> tuple[BoundRecord, LimitRecord | None]:
        """Its row, and the limit that it names. Only a further theorem brings constants and a method of its own."""
        further = bound if isinstance(bound, Theorem) and bound not in forms else None
        subject = as_method(further.method) if further else method
        if reason := objection(bound, run.problem, subject):
            return refusal(bound, reason), None
        progress(f"Certifying: {bound.title}", 0, None)
        its, found, own = run, leading if bound in forms else None, dict[str, Any]()
        if further:
            found = measure(run.problem, further, common if subject == method else step)
            if subject != method:
                its = Run.of(run.problem, subject, found.step, iterations, progress)
                own["run"] = its.record()
            own["constants"] = describe_constants(found := its.within(found))
        elif found and isinstance(bound, Relaxed) and bound not in found.forms:
            plain_forms, found = found, bound.beside(found)
            # One that was asked for may only need a shorter step than the paper's theorem chose.
            wanting = bound in others and step is None and not found.predictions[bound.name].applies
            if wanting and (shorter := bound.beside(plain_forms, own_step=True)).step != common:
                its, found = Run.of(run.problem, method, shorter.step, iterations, progress), shorter
                own = {"run": its.record(), "constants": describe_constants(found)}
        prediction = advised(found, tighten)[bound.name] if found else _predicted(bound, its)
        reached = follow_limit(prediction, its)
        return its.judge(prediction, reached.left_at if reached else None).model_copy(update=own), reached

    rows: dict[str, BoundRecord] = {}
    limit: LimitRecord | None = None
    for name, bound in listed.items():
        row, reached = judged(bound)
        rows[name], limit = stated(row, bound), limit or reached
    notes = list(run.seen.notes)
    if leading and any(math.isinf(bracket.upper) for bracket in leading.brackets.values()):
        notes.append(
            f"d = {problem.dim} is above the certificate limit (--certificate-dim), so τ has a witness "
            "alone: a lower bound, which can refute a premise and never proves one."
        )
    record = TheoremRecord(
        theorem=headline.name,
        verdict=rows[headline.name].verdict,
        asked=[*dict.fromkeys(each.name for each in others)],
        notes=notes,
        problem=describe_problem(run.problem),
        constants=describe_constants(leading) if leading else {},
        bounds=rows,
        local_rate=describe_local_rate(run),
        choices=describe_choices(leading, step, rounds),
        completion=describe_completion(problem, run.trace.theta),
        run=run.record(),
        limit=limit,
        coefficients=coefficients_of(run, limit, rows.values()),
        arguments=plain(arguments),
    )
    return Result.holding(record, failed=any(each.verdict == "violated" for each in rows.values()))


def _by_name(bounds: Sequence[Bound]) -> dict[str, Bound]:
    listed: dict[str, Bound] = {}
    for bound in bounds:
        if listed.setdefault(bound.name, bound) != bound:
            raise InputError(f"two bounds are named {bound.name!r}: give yours a name of its own")
    return listed


def _predicted(bound: Bound, run: Run) -> Prediction:
    found = bound.predict(run.problem, run.method, run.trace.step)
    if not isinstance(found, Prediction):
        raise fault(bound.predict, f"{bound.name} must predict a Prediction, not a {type(found).__name__}")
    return found
