"""The second check of a stored result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bounds import Bound, Theorem
from checks.core.certificates.fingerprint import require_same
from checks.core.certificates.rows import verify_record
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import load_problem
from checks.inputs.plugins import Catalog, Plugin, blaming
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import PluginSettings
from checks.jobs.check.run import check
from checks.jobs.verify.plan import verify_plan
from checks.jobs.verify.repeat import repeat_runs
from checks.jobs.verify.sources import require_plugins, stated_problem
from checks.verify import VerifySettings
from reports import OutputError
from reports.records.schema import plain
from reports.records.theorem import TheoremRecord
from reports.records.verify import Checked, ClaimRecord, VerifyRecord
from solvers import InputError, Method, Problem

_EXAMPLE = {"dim": 100, "samples": 130, "sparsity": 1}
"""The quick bracket leaves its premise on ζ undecided, so its verdict rests on a stored split."""


def run_command(settings: VerifySettings, progress: Progress) -> Result:
    """Verify the stored result, or else one that is made for the purpose."""
    given = settings.model_dump(exclude_unset=True, include=set(ProblemSettings.model_fields))
    if settings.result is not None:
        return verify_result(
            settings.result, plugin=settings.plugin, repeat=settings.repeat, progress=progress, **given
        )
    problem = load_problem(**given or _EXAMPLE)
    example = check(problem, rounds=settings.rounds or "auto", progress=progress)
    return verify_result(example, problem, plugin=settings.plugin, repeat=settings.repeat, progress=progress)


def verify_result(
    result: Result | str | Path,
    problem: Problem | None = None,
    *,
    bounds: Sequence[Bound] = (),
    method: Method | None = None,
    plugin: str | Path | Sequence[str | Path] = (),
    repeat: bool = True,
    progress: Progress = silent,
    **settings: Any,
) -> Result:
    """Check the witnesses, certificates and verdicts of a result of `theorem2`, `theorem3` or `plan` again.

    Unless `repeat` is off, its runs are made again too, and their errors compared.
    Without `problem`, it is built from the result's own options, and the keywords override those. Your own
    `bounds`, `method` or `plugin` files must be given again, since a result holds no code.
    Other data raises `InputError`. The returned result has `failed` unless every claim holds.
    """
    result = result if isinstance(result, Result) else Result.load(result)
    plugins = [Plugin.read(path) for path in PluginSettings.gather({"plugin": plugin}).plugin]
    if result.kind == "plan":
        return verify_plan(result, problem, plugins, method, settings)
    record = _record(result)
    require_plugins(record, plugins)
    catalog = _extended(Catalog.of(plugins), bounds, method)
    if unknown := [name for name in record.bounds if name not in catalog.bounds]:
        raise InputError(f"the bound {unknown[0]!r} is not built in: give it with --plugin, or in Python with bounds=")
    if problem is None:
        problem = stated_problem(record, settings)
    elif settings:
        raise InputError("give either a problem or its settings, not both")
    rounds = record.problem.rounds
    if problem.network.rounds not in (1, rounds):
        raise InputError(f"the result was made with {rounds} rounds, not {problem.network.rounds}")
    try:
        problem = problem.with_rounds(rounds)
        require_same(problem, record.problem)
        with blaming(plugins):
            progress("Checking the certificates", 0, None)
            found = [*verify_record(problem, record, catalog)]
            found += repeat_runs(problem, record, catalog, progress) if repeat else ()
            claims = [ClaimRecord(**plain(claim._asdict())) for claim in found]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"the result is damaged: an entry is missing or malformed ({error})") from error
    holds = all(claim.holds for claim in claims)
    checked = Checked(theorem=record.theorem, verdict=record.verdict, command=record.command)
    outcome = VerifyRecord(holds=holds, checked=checked, problem=record.problem, claims=claims, repeated=repeat)
    return Result.holding(outcome, failed=not holds).made_with(plugins)


def _record(result: Result) -> TheoremRecord:
    if result.kind != "theorem":
        raise InputError(f"only theorem2, theorem3 and plan store certificates; this one is {result.kind!r}")
    try:
        return result.typed(TheoremRecord)
    except OutputError as error:
        raise InputError(str(error)) from error


def _extended(catalog: Catalog, bounds: Iterable[Bound], method: Method | None) -> Catalog:
    """With the given objects under their names, and the methods that the theorems among them are for."""
    if isinstance(bounds, str | Bound):
        raise InputError("bounds must be a list")
    own = [catalog.bound(bound) for bound in bounds]
    given = [bound.method for bound in own if isinstance(bound, Theorem)] + ([method] if method else [])
    methods = {each.name: each for each in map(catalog.method, given)}
    named = {bound.name: bound for bound in own}
    return replace(catalog, methods={**catalog.methods, **methods}, bounds={**catalog.bounds, **named})
