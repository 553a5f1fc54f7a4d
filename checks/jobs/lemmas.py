"""One real run, followed through every step of a proof."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np
from sympy import Integer

from bounds import assess
from bounds.catalog import FORMS, THEOREMS
from bounds.formula import Condition, evaluate
from bounds.lemmas import PROOFS, Comparison, Instance, Lemma, Proof, general
from bounds.prediction import STATUSES, Constant, Constants, exact, judge
from bounds.relaxed import Tuned
from bounds.statement import MEASURABLE, Statement
from bounds.symbols import MEANINGS
from bounds.theorem import Theorem
from checks.core.describe import describe_problem
from checks.core.observation import observe
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.verdict import verdict_on
from checks.inputs.build import build_problem
from checks.inputs.footprint import require_proof
from checks.inputs.plugins import Catalog
from checks.lemmas import LemmasSettings
from reports.records.lemmas import Budget, FollowedRun, LemmasRecord, Loss, Step
from solvers import InputError, Method, Problem, needs, solve
from solvers.methods import as_method
from solvers.run import iterates

_BLOCK = 100_000
"""The entries of the iterates that are held at once."""


def run_command(settings: LemmasSettings, progress: Progress) -> Result:
    """The command."""
    theorem = Catalog.of(settings.plugin).bound(settings.theorem)
    if not isinstance(theorem, Theorem):
        raise InputError(f"{settings.theorem} is no Theorem, so it has no formulas to follow")
    given = settings.model_dump(include={"step", "iterations", "certificate_dim", "tighten", "require"})
    return follow_proof(build_problem(settings), theorem, rounds=settings.open_rounds, progress=progress, **given)


def follow_proof(
    problem: Problem,
    theorem: str | Theorem = "theorem2",
    *,
    extra: Sequence[Lemma | Theorem] = (),
    step: float | None = None,
    iterations: int | None = None,
    rounds: int | Literal["auto"] | None = None,
    certificate_dim: int | None = None,
    tighten: bool = False,
    require: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Follow one run through the proof of a theorem, and through `extra` lemmas or theorems of your own.

    The constants, the step and the rounds are those of `checks.check` with the same arguments. A theorem of your
    own has no proof, so its conclusion and the general lemmas are followed. An extra statement about another
    method is held against a run of that method, with the same step.

    Parameters
    ----------
    problem
        The data, the network and the start.
    theorem
        A name among `bounds.THEOREMS`, or a `Theorem`.
    extra
        Further statements, each with a name of its own.
    step, iterations, rounds, certificate_dim, tighten
        As for `check`.
    require
        The result has `failed` unless this step is verified. "verified" means all, and "any" a form of the theorem.
    progress
        Is told each stage, the work done and the work in all.

    Examples
    --------
    >>> import checks
    >>> checks.follow_proof(checks.load_problem(dim=5), iterations=5).violated
    []
    """
    if iterations == 0:
        raise InputError("iterations is 0, but every step of a proof compares two iterates")
    require_proof(problem, iterations)
    progress("Measuring the constants", 0, None)
    needs.require("Following a proof", (*MEASURABLE, needs.FIXED_NETWORK), problem, as_method("dgd2"))
    assessment = assess(problem, theorem, step=step, rounds=rounds, certificate_dim=certificate_dim, tighten=tighten)
    problem, forms = assessment.problem, assessment.forms
    known: Constants = assessment.constants
    if isinstance(tuned := assessment.predictions[forms[-1].name], Tuned):
        # Its proof has its own split and τ, so the paper's forms are left out.
        forms, known = forms[-1:], tuned.values
    proof = next((proof for name, proof in PROOFS.items() if forms[0] in FORMS.get(name, (THEOREMS[name],))), None)
    lemmas = [_as_lemma(each) for each in (*(proof.lemmas if proof else ()), *forms, *general.LEMMAS, *extra)]
    for lemma in lemmas:
        needs.require(lemma.name, lemma.needs, problem, as_method(lemma.method or forms[0].method))
    uses = Counter(lemma.name for lemma in lemmas)
    if len(uses) < len(lemmas):
        raise InputError(f"two statements are named {uses.most_common(1)[0][0]!r}: give yours a name of its own")
    if require not in (None, "verified", "any", *uses):
        raise InputError(f"require cannot be {require!r}: use verified, any, or one of {', '.join(uses)}")
    # τ stands at its certificate. Without one, its witness gives ratios that prove nothing.
    constants = _settled(known)
    # A statement's own symbols are for it alone: another may use the same name for something else.
    shared = {name: constant for name, constant in constants.items() if name in MEANINGS or isinstance(tuned, Tuned)}
    own = {lemma.name: lemma.measure(problem) if lemma.measure else {} for lemma in lemmas}
    start = Instance.of_problem(problem, _values(shared))

    progress("Running", 0, None)
    method = as_method(forms[0].method)
    trace = solve(problem, method, step=assessment.step, iterations=iterations)
    runners = {lemma.name: as_method(lemma.method or method) for lemma in lemmas}
    found: dict[str, Comparison] = {}
    # The theorem's own method runs last, since its last points are those of the budget.
    for runner in (*set(runners.values()) - {method}, method):
        for block in _blocks(start, problem, runner, trace.iterations):
            for lemma in (lemma for lemma in lemmas if runners[lemma.name] == runner):
                part = lemma.compare(block.knowing(_values(own[lemma.name])))
                found[lemma.name] = _joined(found.get(lemma.name, part), part)
            progress("Following the proof", block.elapsed + len(block.points) - 1, trace.iterations)
    known = exact(**start.constants) | {name: known[name] for name in shared}
    steps = [_step(lemma, {**known, **own[lemma.name]}, found[lemma.name]) for lemma in lemmas]

    reached = observe(trace, float(np.linalg.norm(problem.theta_star))).floor is not None
    verdicts = {step.name: step.verdict for step in steps}
    record = LemmasRecord(
        theorem=forms[0].name,
        recursion=proof.recursion.name if proof else None,
        violated=[name for name, verdict in verdicts.items() if verdict == "violated"],
        steps=steps,
        budget=_budget(proof, replace(block, points=block.points[-2:]), verdicts) if proof and reached else None,
        floor_reached=reached,
        constants=constants,
        problem=describe_problem(problem),
        run=FollowedRun(method=method.name, step=trace.step, iterations=trace.iterations, status=trace.status),
    )
    passed = {name for name, verdict in verdicts.items() if verdict == "verified"}
    met = {None: True, "verified": len(passed) == len(steps), "any": any(form.name in passed for form in forms)}
    return Result.holding(record, bool(record.violated) or not met.get(require, require in passed))


def _as_lemma(statement: Lemma | Statement) -> Lemma:
    """An envelope that does not contract says nothing, so it is never counted as verified."""
    if isinstance(statement, Lemma):
        return statement
    if not isinstance(statement, Theorem):
        raise InputError(f"an extra statement must be a Lemma or a Theorem, not {type(statement).__name__}")
    contracts = Condition("rate", "rate < 1", statement.rate, Integer(1), "<")
    lemma = Lemma.of(statement)
    return replace(lemma, premises=(*lemma.premises, *lemma.domain, contracts)) if statement.linear else lemma


def _settled(constants: Constants) -> dict[str, Constant]:
    return {
        name: Constant(c.high, "exact" if c.basis == "exact" else "certified")
        if c.proved and math.isfinite(c.high)
        else Constant(c.low, "assumed" if c.basis == "assumed" else "estimated")
        for name, c in constants.items()
    }


def _values(constants: Constants) -> dict[str, float]:
    return {name: constant.value for name, constant in _settled(constants).items()}


def _blocks(start: Instance, problem: Problem, method: Method, iterations: int) -> Iterator[Instance]:
    """The run in consecutive parts, each beginning with the last point of the one before."""
    run = iterates(problem, method, start["step"], iterations)
    # A product with a Hessian goes through the residuals of one shard at every point.
    length = max(_BLOCK // max(problem.theta0.size, int(np.diff(problem.offsets).max()) // 10), 1)
    latest = problem.theta0
    for elapsed in range(0, iterations, length):
        points = np.array([latest, *islice(run, length)])
        latest = points[-1]
        yield replace(start, points=points, elapsed=elapsed, start=problem.theta0)


def _joined(earlier: Comparison, later: Comparison) -> Comparison:
    """The worse of two parts of a run, with the first place at which either is undefined."""
    worse = max(earlier, later, key=lambda part: (part.margin, not math.isnan(abs(part.left) + abs(part.right))))
    return replace(worse, undefined=earlier.undefined or later.undefined)


def _step(lemma: Lemma, bracketed: Constants, worst: Comparison) -> Step:
    """A premise that a smaller τ in its bracket would meet is unmet at the values in use, but not refuted."""
    settled = _settled(bracketed)
    if missing := {name for premise in lemma.premises for name in premise.constants} - settled.keys():
        raise InputError(f"a premise of {lemma.name} needs {', '.join(sorted(missing))}, which is not a constant")
    premises = [judge(premise, settled) for premise in lemma.premises]
    used = settled.keys() if lemma.symbols is None else lemma.symbols & settled.keys()
    proved = all(settled[name].proved for name in used)
    status = max(["certified" if proved else "undecided", *(p.status for p in premises)], key=STATUSES.index)
    # NaN is evidence neither way, but it excuses no failure at another iteration.
    holds = None if worst.undefined and worst.margin <= 0 else worst.margin <= 0
    return Step(
        name=lemma.name,
        title=lemma.title,
        verdict="undefined" if holds is None and status != "refuted" else verdict_on(status, bool(holds)),
        holds=holds,
        **({"undefined": worst.undefined} if worst.undefined else {}),
        ratio=worst.ratio,
        left=worst.left,
        right=worst.right,
        iteration=worst.iteration,
        unmet=[premise.statement for premise in premises if premise.status == "refuted"],
        premises=[judge(premise, bracketed) for premise in lemma.premises],
    )


def _budget(proof: Proof, last: Instance, verdicts: Mapping[str, str]) -> Budget | None:
    """Where the floor comes from. The recursion's limit is the last error plus every step's weighted slack."""
    if verdicts[proof.recursion.name] not in ("verified", "consistent"):
        return None
    rate = float(evaluate(proof.rate, last))
    before, observed = float(last["error"][0]), float(last["error_next"][0])
    if not rate < 1:
        return None

    def slack(lemma: Lemma) -> float:
        left, right = lemma.sides(last)
        return float(right[0] - left[0])

    added = [(lemma, float(evaluate(weight, last)) * slack(lemma) / (1 - rate)) for lemma, weight in proof.steps]
    for lemma in proof.floors:
        if verdicts[lemma.name] in ("verified", "consistent"):
            added.append((lemma, slack(lemma)))
    transient = rate * (observed - before) / (1 - rate)
    last_floor = added[-1][0] in proof.floors
    floor = float(added[-1][0].sides(last)[1][0]) if last_floor else observed + transient + sum(x for _, x in added)
    if not floor > observed:
        return None
    levels = observed + transient + np.cumsum([0.0, *(amount for _, amount in added)])
    # Against an error that is only rounding, a factor would mean nothing.
    measurable = observed > 1e-18 * float(last.theta_star @ last.theta_star) and levels.min() > 0
    factors = levels[1:] / levels[:-1] if measurable else np.full(len(added), np.nan)
    rows = [
        Loss(name=lemma.name, title=lemma.title, adds=amount, share=amount / (floor - observed), factor=factor)
        for (lemma, amount), factor in zip(added, factors, strict=True)
    ]
    return Budget(
        observed=observed,
        transient=transient,
        floor=floor,
        paper_floor=added[-1][0] in proof.floors[-1:],
        looseness=floor / observed if measurable else None,
        largest_share=max(added, key=lambda pair: pair[1])[0].name,
        largest_factor=rows[int(factors.argmax())].name if measurable else None,
        steps=rows,
    )
