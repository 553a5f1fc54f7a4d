"""The second check of a plan. A schedule rests on its runs, so those are always repeated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from checks.core.baseline import baseline
from checks.core.certificates.claim import TOLERANCE, Claim, close, fact, near, needed, same, summarized
from checks.core.certificates.schedule import MOST_PREFIX, as_run, pooled_problem, verify_costs, verify_schedule
from checks.core.certificates.tau import verify_tau
from checks.core.goal import Goal
from checks.core.result import Result
from checks.inputs.plugins import Catalog
from checks.jobs.plan.run import plan_run
from checks.jobs.verify.received import Kind, Received
from checks.jobs.verify.theorem import verify_run
from reports.records.plan import PlanRecord
from reports.records.schedule import Schedule, Schedules
from solvers import InputError, Method, Problem
from solvers.problem import Array

_DRAWING = ("measure", "search_samples", "cross_validate", "folds")


def _claims(received: Received) -> Iterator[Claim]:
    problem, schedules, catalog = received.problem, received.record.schedule, received.catalog
    if received.record.constants:
        yield from verify_tau(problem, received.record.constants, received.arithmetic)
    if schedules and schedules.certified:
        yield from verify_schedule(problem, schedules, catalog, received.arithmetic)
        proof, mixing = needed(schedules.certificate, "certificate"), as_run(schedules.certified, problem, catalog)[0]
        yield from verify_run("the centralized run", pooled_problem(problem), proof.pooled.run, received)
        yield from verify_run("the schedule's run", mixing, proof.run.run, received) if proof.run else ()
    if schedules:
        yield from _observed(problem, schedules, catalog)


def _rebuild(received: Received) -> Result:
    arguments, catalog = dict(received.arguments), received.catalog
    if "gossip" in received.record.arguments:  # It is a problem's setting, and also narrows the search.
        arguments["gossip"] = received.record.arguments["gossip"]
    names = arguments.pop("methods", None)
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if unknown := [name for name in names or () if name not in catalog.methods]:
        raise InputError(f"the method {unknown[0]!r} is not built in: give it with --plugin or method=, or --no-repeat")
    arguments["methods"] = names and [*map(catalog.method, names)]
    if catalog.plugins:  # Even an empty list would show in the commands of the schedules.
        arguments["plugin"] = [each.path for each in catalog.plugins]
    if received.own_problem is None:
        return plan_run(**arguments | received.settings, progress=received.progress)
    usable = {name: value for name, value in arguments.items() if name not in _DRAWING}
    return plan_run(received.own_problem, **usable, progress=received.progress)


def _subject(record: PlanRecord) -> tuple[str, str]:
    return "plan", "verified" if record.schedule and record.schedule.certified else "consistent"


KIND: Kind = Kind(
    _claims,
    _rebuild,
    _subject,
    searched={
        "schedule*": (),
        "samples*": (),
        "cross_validation.trials*": (),
        "answers.measured.*": ("rounds.measured",),
        "problem.centralized.*": (),
        "problem.fingerprint.*": (),
        "constants.*": ("answers.*", "rounds.*", "problem.rounds"),
    },
    from_settings=(
        "samples*",
        "answers.corollary*",
        "cross_validation*",
        "*.command",
        *map("arguments.{}".format, _DRAWING),
    ),
)


def _observed(problem: Problem, schedules: Schedules, catalog: Catalog) -> Iterator[Claim]:
    """The front and the cheapest schedule. That no other is cheaper is not checked."""
    listed = schedules.cheapest in schedules.front if schedules.front else schedules.cheapest is None
    yield fact("the cheapest schedule is on the front", listed)
    target: Goal | None = None
    for place, schedule in enumerate(schedules.front, 1):
        name, (mixing, method) = f"schedule {place} of the front", as_run(schedule, problem, catalog)
        if schedule.basis == "certified":
            yield fact(f"{name} is the one that the certificate is for", schedule == schedules.certified)
            continue
        target = target or Goal.within(baseline(problem).solution.theta, schedules.tolerance)
        if problem.network.loss:
            basis, runs = "sampled", _sampled(name, mixing, method, schedule, target, needed(schedules.share, "share"))
        else:
            basis, runs = "observed", _watched(name, mixing, method, schedule, target)
        costs = verify_costs(name, mixing, method, schedule, schedules)
        claims = [*costs, same(f"{name}: its basis", schedule.basis, basis), *runs]
        yield from summarized(f"{name}: its costs add up, and its runs repeat", claims)


def _distances(problem: Problem, method: Method, schedule: Schedule, target: Goal) -> Array:
    horizon = needed(schedule.horizon, "horizon")
    if not schedule.iterations <= horizon <= 100 * MOST_PREFIX:
        raise ValueError("a schedule's horizon is out of range")
    return target.distances(problem, method, schedule.step, horizon)


def _margin(target: Goal) -> float:
    """θ̂ is found again, so a distance this near the tolerance may fall on either side of it."""
    return min(TOLERANCE, 1e-3 * target.tolerance)


def _watched(name: str, problem: Problem, method: Method, schedule: Schedule, target: Goal) -> Iterator[Claim]:
    distances, first, allowed = _distances(problem, method, schedule, target), schedule.iterations, target.tolerance
    worst = distances[first:].max()
    yield Claim(f"{name}: every agent is inside up to its horizon", allowed, worst, worst <= allowed + _margin(target))
    if first:
        before = distances[first - 1]
        yield Claim(f"{name}: one is outside an iteration sooner", allowed, before, before > allowed - _margin(target))


def _sampled(
    name: str, problem: Problem, method: Method, schedule: Schedule, target: Goal, wanted: float
) -> Iterator[Claim]:
    from scipy.stats import binomtest

    stored, margin = needed(schedule.reliability, "reliability"), _margin(target)
    interval = binomtest(stored.inside, stored.seeds).proportion_ci(stored.confidence)
    holds = close(stored.interval, interval, 1e-6)
    yield Claim(f"{name}: its interval follows", stored.interval[0], interval.low, holds)
    yield near(f"{name}: its share follows", stored.share, stored.inside / stored.seeds, 1e-12)
    yield same(f"{name}: whether the share is met", stored.met, bool(interval.low >= wanted))
    seeds = range(stored.first_seed, stored.first_seed + stored.seeds)
    drawn = (replace(problem, network=problem.network.with_seed(seed)) for seed in seeds)
    worst = np.array([_distances(each, method, schedule, target)[schedule.iterations :].max() for each in drawn])
    fewest, most = (int(np.sum(worst <= target.tolerance + side)) for side in (-margin, margin))
    yield Claim(f"{name}: so many seeds are inside", stored.inside, most, fewest <= stored.inside <= most)
