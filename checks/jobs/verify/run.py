"""The second check of a stored result: its certificates are checked, and then it is made again and compared."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Unpack

from bounds import Bound, Theorem
from checks.core.certificates.arithmetic import FLOATS, Balls
from checks.core.certificates.claim import ABSENT, TOLERANCE, Claim, all_hold, differences, fact
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import load_problem
from checks.inputs.plugins import Catalog, Plugin, blaming
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import PluginSettings, option_words
from checks.jobs.check.run import check
from checks.jobs.verify import fit, plan, prove, theorem
from checks.jobs.verify.received import Received
from checks.options import ProblemOptions
from checks.verify import VerifySettings
from reports import OutputError
from reports.records.base import Stored
from reports.records.schema import parse, plain
from reports.records.verify import Checked, ClaimRecord, VerifyRecord
from solvers import InputError, Method, Problem

KINDS = {"theorem": theorem.KIND, "plan": plan.KIND, "fit": fit.KIND, "prove": prove.KIND}

EXEMPT = ("versions", "options", "plugins")
"""The keys that are not compared. The last two are inputs: `command` repeats the one, and the other is hashed."""

_WORDED = "notes routine_notes advice title label meaning statement skipped uncertified covariance command arguments"
_WORDING = [pattern for key in _WORDED.split() for pattern in (key, f"{key}.*", f"*.{key}", f"*.{key}.*")]
_EXAMPLE = {"dim": 100, "samples": 130, "sparsity": 1}
"""The quick bracket leaves its premise on ζ undecided, so its verdict rests on a stored split."""


def run_command(settings: VerifySettings, progress: Progress) -> Result:
    """Verify the stored result, or else one that is made for the purpose."""
    given = settings.model_dump(exclude_unset=True, include=set(ProblemSettings.model_fields))
    how: dict[str, Any] = settings.model_dump(include={"plugin", "repeat", "rigorous"}) | {"progress": progress}
    if settings.result is not None:
        return verify_result(settings.result, **how, **given)
    problem = load_problem(**given or _EXAMPLE)
    return verify_result(check(problem, rounds=settings.rounds or "auto", progress=progress), problem, **how)


def verify_result(
    result: Result | str | Path,
    problem: Problem | None = None,
    *,
    bounds: Sequence[Bound] = (),
    method: Method | None = None,
    plugin: str | Path | Sequence[str | Path] = (),
    repeat: bool = True,
    rigorous: bool = False,
    progress: Progress = silent,
    **settings: Unpack[ProblemOptions],
) -> Result:
    """Check the certificates of a stored result, make it again, and compare every field.

    Parameters
    ----------
    result
        A result, its JSON file, or the folder of its report.
    problem
        The problem that it was made from. By default that is built from the result's options.
    bounds, method, plugin
        Your own that it was made with. A result holds no code, so they must be given again.
    repeat
        Whether to make it again. If not, only its certificates and what follows from them are checked.
    rigorous
        Whether to prove the certificates of the limit bound and of τ in ball arithmetic. It needs python-flint.
    progress
        Is told each stage, the work done and the work in all.
    **settings
        Those of `load_problem`, in place of the stated ones. Other data raises `InputError`.

    Returns
    -------
    Result
        It has `failed` unless every claim holds. `unconfirmed` lists the fields that another version or machine
        may rightly have filled otherwise.

    Examples
    --------
    >>> import checks
    >>> problem = checks.load_problem(dim=5)
    >>> checks.verify_result(checks.check(problem, iterations=10), problem).holds
    True
    """
    folder = Path() if isinstance(result, Result) else Path(result) if Path(result).is_dir() else Path(result).parent
    result = result if isinstance(result, Result) else Result.load(result)
    if result.kind not in KINDS:
        raise InputError(f"only results of kind {', '.join(KINDS)} store certificates; this one is {result.kind!r}")
    if problem is not None and settings:
        raise InputError("give either a problem or its settings, not both")
    arithmetic = Balls() if rigorous else FLOATS
    plugins = [Plugin.read(path) for path in PluginSettings.gather({"plugin": plugin}).plugin]
    try:
        stored, record = json.loads(result.to_json()), parse(result.record)  # NaN and infinity end here.
        catalog = _catalog(record, plugins, bounds, method)
        received = Received(
            KINDS[result.kind], stored, record, catalog, problem, settings, folder, repeat, arithmetic, progress
        )
        with blaming(plugins), arithmetic.in_use():
            outcome = _verify(received)
    except InputError:
        raise
    except OutputError as error:
        raise InputError(str(error)) from error
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"the result is damaged: an entry is missing or malformed ({error})") from error
    return Result.holding(outcome, failed=not outcome.holds).made_with(plugins)


def _verify(received: Received) -> VerifyRecord:
    received.progress("Checking the certificates", 0, None)
    claims = [*received.kind.claims(received)]
    repeated = received.repeat and all_hold(claims)
    failing, unconfirmed, lacking = _compare(received) if repeated else ([], [], [])
    excuse = None
    if unconfirmed or lacking:
        excuse = received.elsewhere or "Its problem was given in another way than it states"
    if repeated:
        claims += failing or [fact(f"made again, every {'other ' * bool(excuse)}field agrees", True)]
    subject, verdict = received.kind.subject(received.record)
    return VerifyRecord(
        holds=all_hold(claims),
        checked=Checked(theorem=subject, verdict=verdict, command=received.record.command),
        problem=getattr(received.record, "problem", None),
        claims=[ClaimRecord(**plain(claim._asdict())) for claim in claims],
        repeated=repeated,
        rigorous=received.arithmetic is not FLOATS,
        unconfirmed=[ClaimRecord(**plain(claim._asdict())) for claim in unconfirmed],
        lacking=[each.claim for each in lacking],
        excuse=excuse,
    )


def _compare(received: Received) -> tuple[list[Claim], list[Claim], list[Claim]]:
    """The fields that differ from the rebuilt result's: those that fail, that have an excuse, and that it lacks."""
    stored, fresh, kind = dict(received.stored), dict(received.rebuilt), received.kind
    if "options" in stored:
        name = stored.get("theorem", stored["kind"])
        fresh["command"] = shlex.join(["dgd2", name, *option_words(stored["options"] or {})])
    elif "command" in stored and received.elsewhere:  # The options were read from it.
        fresh["command"] = stored["command"]
    stored, fresh = ({key: each for key, each in side.items() if key not in EXEMPT} for side in (stored, fresh))
    excused, lacking = received.restated, []
    if received.elsewhere:
        found = [*differences(stored, fresh, TOLERANCE, kind.allowances(received))]
        # What an earlier version did not store, it did not claim.
        lacking, found = ([each for each in found if (each.stored is ABSENT) == absent] for absent in (True, False))
        excused += _WORDING
        for pattern, following in kind.searched.items():
            excused += [pattern, *following] if any(fnmatchcase(each.claim, pattern) for each in found) else []
    else:
        found = [*differences(stored, fresh, 1e-9)]
    failing, unconfirmed = [], []
    for each in found:
        retired = received.elsewhere and each.recomputed is ABSENT
        if retired or any(fnmatchcase(each.claim, pattern) for pattern in excused):
            unconfirmed.append(each)
        else:
            failing.append(each._replace(claim=f"{each.claim} is made again"))
    return failing, unconfirmed, lacking


def _catalog(record: Stored, plugins: Sequence[Plugin], bounds: Iterable[Bound], method: Method | None) -> Catalog:
    """Each plug-in that the result states must be given, unchanged. No path that a result names is ever run."""
    hashes = {plugin.identity["sha256"] for plugin in plugins}
    for stated in record.plugins:
        if stated.sha256 not in hashes:
            remedy = "no file given with --plugin has that content" if plugins else "give that file with --plugin"
            raise InputError(f"the result was made with the plug-in {stated.name} (SHA-256 {stated.sha256}): {remedy}")
    if isinstance(bounds, str | Bound):
        raise InputError("bounds must be a list")
    catalog = Catalog.of(plugins)
    own = {bound.name: bound for bound in map(catalog.bound, bounds)}
    given = [bound.method for bound in own.values() if isinstance(bound, Theorem)] + ([method] if method else [])
    methods = {each.name: each for each in map(catalog.method, given)}
    return replace(catalog, methods={**catalog.methods, **methods}, bounds={**catalog.bounds, **own})
