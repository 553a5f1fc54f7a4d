"""The search for the cheapest schedule that can be certified. It only proposes: the verifier's code decides."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from bounds import limit_bound
from bounds.worst_case.bound import WorstCase, class_of
from bounds.worst_case.search import certify as certify_rate
from checks.core.certificates.claim import needed
from checks.core.certificates.rounding import NEEDS, curvature_bound
from checks.core.certificates.schedule import MOST_PREFIX, pooled_problem
from checks.core.certificates.tails import MOST_ENTRIES, Contraction, Face, Limit, Tail, follow, target
from checks.core.progress import silent
from checks.core.tuning import LONG, Tuner, Work
from checks.jobs.check.limit import follow_limit
from checks.jobs.check.rows import Run
from checks.jobs.plan.search import Found, Search, Variant
from reports.records.schedule import Certificate, LimitEvidence
from solvers import Method, Problem
from solvers.methods import as_method
from solvers.needs import unmet
from solvers.problem import EPSILON, Array

_STAGE = "Certifying a schedule"
_ATTEMPTS, _RETREAT = 4, 0.7
_SEARCH_SHARE, _PREFIX_SHARE = 0.15, 0.25
"""The shares of the time for each certifier's search, and for one prefix."""

_GROWTH = 1e7
"""How much a prefix may magnify its rounding, as far as the search is concerned."""

_SOLVE_SECONDS = 0.5
_RATE_SHARE = 0.05
"""A Lyapunov function is asked for 1 − q² = this share of αμ, where projected gradient has about 2αμ."""

_SPARE, _HELD_BACK = 2, 1e-7
"""The planner allows for more rounding than the proof needs, so that a check on another machine has room."""


class Curvature(NamedTuple):
    """The largest of any agent's loss, and that of the pooled one."""

    local: float
    pooled: float


class Certifier(NamedTuple):
    """One argument for all later iterations, which lists its needs, and how the search serves it."""

    tail: type[Tail]
    ceiling: Callable[[Tuner, int, Curvature], float]
    """The longest step that is worth trying, for runs of about that many iterations."""
    evidence: Callable[[Problem, Method, float, Work], Any]
    """What the argument rests on, or a text that says why that was not found."""


def cheapest_certified(search: Search, problem: Problem) -> tuple[Found, Certificate] | str:
    """Search again within what each certifier covers, or say why nothing is certified. `search` gains the finds."""
    work = search.work
    reasons = {
        (certifier, variant): unmet(
            certifier.tail.title, certifier.tail.needs, variant.tuner.problem, variant.tuner.method
        )
        for certifier in CERTIFIERS
        for variant in search.variants
    }
    if all(reasons.values()):
        first = search.variants[0]
        shared = unmet("a proof", NEEDS, first.tuner.problem, first.tuner.method)
        return f"{shared or '; '.join(str(reasons[certifier, first]) for certifier in CERTIFIERS)}."
    if not search.found:
        return "none reaches the tolerance."
    if (dense := _dense_seconds(problem)) > work.seconds:
        return f"the proof would take too long. Use --search-seconds {math.ceil(dense)} or more."
    alone = pooled_problem(problem)
    curvature = Curvature(curvature_bound(problem), curvature_bound(alone))
    pooled = _limit(alone, as_method("dgd2"), 1 / curvature.pooled, work)
    if isinstance(pooled, str):
        return f"θ̂ was not located closely enough, as when it is not unique. {pooled}"
    if not target(pooled, problem, search.variants[0].tuner.goal.tolerance, _HELD_BACK)[2] > 0:
        return "θ̂ is known less closely than the tolerance asks, as when it is nearly 0."
    failure = None
    proved: dict[Found, Certificate] = {}
    done = set()  # Their variants, rounds and steps, since a proof may need an iteration more than the run.
    for certifier in CERTIFIERS:
        variants = [variant for variant in search.variants if not reasons[certifier, variant]]
        failed: list[Found] = []
        guesses = [tuned.least for variant in variants for tuned in search.tried.get(variant, {}).values()]
        arrivals = [each.iterations for each in search.found if each.variant in variants]
        soonest = int(min(arrivals or guesses, default=0))
        ceiling = partial(_ceiling, cache(partial(_widest, certifier, soonest, curvature)), failed)
        while variants and len(failed) < _ATTEMPTS and search.ranked[0][:3] not in done:
            known = [each for each in search.found if each.variant in variants and each.step <= ceiling(*each[:2])]
            narrow = replace(search, variants=variants, ceiling=ceiling, found=[*proved, *known], tried={})
            work.begin("Searching for a schedule that can be certified", _SEARCH_SHARE / (1 + len(failed)))
            narrow.cheapest(soonest)
            limits = "within the limits" if narrow.complete else "in the time of the search. Raise --search-seconds"
            failure = failure or f"no method and step that a proof covers reached the tolerance {limits}."
            search.found += narrow.found
            if not narrow.found or (best := narrow.ranked[0])[:3] in done:
                break
            if not isinstance(outcome := certify(certifier, best, pooled), str):
                proved[outcome[0]] = outcome[1]
                done.add(best[:3])
                break
            failed.append(best)
            failure = outcome
            # A long prefix is dear, and the next candidate's would fail for the same reason.
            if best.iterations > LONG or work.spent > work.seconds:
                break
    return min(proved.items(), key=lambda each: search.costs.rank(each[0])) if proved else str(failure)


def certify(certifier: Certifier, found: Found, pooled: LimitEvidence) -> tuple[Found, Certificate] | str:
    """The schedule with the iterations that are proved, and its certificate; or else the reason why not."""
    problem, method, work = found.tuner.problem, found.tuner.method, found.tuner.work
    if isinstance(evidence := certifier.evidence(problem, method, found.step, work), str):
        return f"the cheapest candidates were not certified. {evidence}"
    work.begin(_STAGE)
    centre, error, allowed = target(pooled, problem, found.tuner.goal.tolerance, _HELD_BACK)
    each = 1e-9 * (2e5 + 2e4 * problem.agents + 2 * problem.X.size + 50 * problem.theta0.size)
    longest = min(20 * found.iterations + 100, max(int(_PREFIX_SHARE * work.seconds / each), 100), MOST_PREFIX)
    tail = certifier.tail(problem, method, found.step, evidence)
    for seen in islice(follow(problem, method, found.step, tail, centre, allowed, _SPARE), longest + 1):
        work.charge(each)
        if not seen.drift < allowed:
            return "the bound on the rounding outgrew the tolerance before the run had settled."
        if seen.floor + seen.stay <= allowed:
            return found.variant.found(found.rounds, found.step, seen.first), Certificate(
                proof=tail.name,
                handover=seen.time,
                allowed=allowed,
                floor=seen.floor,
                stay=seen.stay,
                drift=seen.drift,
                pooled_error=error,
                **{"run": None} | ({tail.key: evidence} if tail.key else {}),
                pooled=pooled,
            )
    return f"the run had not settled enough for the proof after {longest} iterations."


def _dense_seconds(problem: Problem) -> float:
    """The planned cost of the Hessians' eigenvalues."""
    return 2e-10 * min(problem.X.shape) ** 2 * sum(problem.X.shape)


def _ceiling(widest: Callable[[Variant, int], float], failed: list[Found], variant: Variant, rounds: int) -> float:
    """After a proof has failed, its method needs more rounds or a shorter step."""
    shorter = (_RETREAT * each.step for each in failed if each.variant is variant and rounds <= 1.5 * each.rounds)
    return min([widest(variant, rounds), *shorter])


def _widest(certifier: Certifier, soonest: int, curvature: Curvature, variant: Variant, rounds: int) -> float:
    """A step that the user fixed is always tried."""
    return certifier.ceiling(variant.at(rounds), soonest, curvature) if variant.tuner.lattice.finest else math.inf


def _face_ceiling(tuner: Tuner, iterations: int, curvature: Curvature) -> float:
    """The step up to which the rounding stays small until the run has found its face."""
    problem, scheme = tuner.problem, needed(tuner.method.scheme, "scheme")
    if problem.agents * np.count_nonzero(needed(tuner.goal.pooled, "pooled")) > MOST_ENTRIES:
        return 0.0
    growth = _GROWTH ** (1 / (2 * iterations + 4))
    # In a long run so little growth would buy next to no step.
    return 0.999 * ((growth if growth > 1.1 else 1) + (-1 if scheme.beside else 1)) / curvature.local


def _limit_ceiling(tuner: Tuner, *_: object) -> float:
    """A little below the step at which λ_min(M) = −1, which is 1/λ_max(BHB) for B² = before²/(I + beside·before²)."""
    problem, scheme = tuner.problem, needed(tuner.method.scheme, "scheme")
    values, vectors = np.linalg.eigh(problem.network.W)
    before, beside = (values if mixes else np.ones_like(values) for mixes in (scheme.before, scheme.beside))
    root = (vectors * (before / np.sqrt(np.maximum(1 + beside * before**2, EPSILON)))) @ vectors.T

    def product(flat: Array) -> Array:
        """With one more entry, which stays 0, since Lanczos' method needs two."""
        tuner.work.charge(1e-9 * (1e4 * problem.agents + problem.X.size))
        points = root @ flat[1:].reshape(problem.theta0.shape)
        images = [X @ point @ X for (X, _), point in zip(problem.shards, points, strict=True)]
        return np.append(0.0, problem.weight * root @ images)

    size = problem.theta0.size + 1
    start = np.random.default_rng(0).standard_normal(size)
    largest = eigsh(LinearOperator((size, size), product, dtype=float), 1, v0=start, tol=1e-2, which="LA")[0][0]
    # On a large problem the premise is tested by a condition that is only sufficient.
    return 0.9 / float(f"{largest:.3g}")


def _limit(problem: Problem, method: Method, step: float, work: Work) -> LimitEvidence | str:
    work.progress(_STAGE, 0, None)
    bound = limit_bound(problem, method, step=step, seconds=work.seconds)
    if bound.applies:
        run = Run.of(problem, method, step, 1, silent)
        limit = follow_limit(bound, run)
        if (row := run.judge(bound, limit.left_at if limit else None)).verdict == "verified":
            return LimitEvidence(bound=row, limit=limit, run=run.record())
    return " ".join(bound.advice).replace("--limit-seconds", "--search-seconds")


def _worst_case_ceiling(tuner: Tuner, iterations: int, curvature: Curvature) -> float:
    """No method contracts at a step at which the pooled gradient step does not."""
    return 1.9 / curvature.pooled


def _lyapunov(problem: Problem, method: Method, step: float, work: Work) -> dict[str, Any] | str:
    """Any rate below 1 will do, since the prefix goes on until the run has all but stopped. So one solve is enough."""
    if reason := WorstCase().refuses(problem, method):
        return f"{reason}."
    work.charge(_SOLVE_SECONDS + _dense_seconds(problem))
    covers = class_of(problem)
    rate = 1 - float(f"{_RATE_SHARE * step * covers.pooled[0]:.2g}")
    found = rate < 1 and certify_rate(needed(method.program, "program"), step, covers, rate)
    return found.stored() if found else "No Lyapunov function was found for their step and rounds."


CERTIFIERS = (
    Certifier(Face, _face_ceiling, lambda *_: None),
    Certifier(Limit, _limit_ceiling, _limit),
    Certifier(Contraction, _worst_case_ceiling, _lyapunov),
)
