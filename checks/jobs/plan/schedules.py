"""A plan's `schedule`: the searches in their order, and the record of what they found."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from checks.core.goal import Goal
from checks.core.progress import Progress
from checks.core.tuning import FIRST_DEADLINE, Lattice, Tuner, Work
from checks.inputs.plugins import Catalog
from checks.jobs.plan import lossy
from checks.jobs.plan.certify import cheapest_certified
from checks.jobs.plan.search import Costs, Found, Search, Variant, front_of
from checks.jobs.plan.theory import ample_rounds
from checks.plan import PlanSettings
from reports.records.plan import Answer
from reports.records.schedule import Effort, Nearest, Prescribed, Schedule, Schedules
from solvers import InputError, Method, Problem
from solvers.methods import as_method, split_momentum, takes_momentum, with_momentum
from solvers.mixer import BYTES_PER_NUMBER
from solvers.problem import Array
from solvers.run import iteration_budget

_MOMENTA = (0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98)
"""A run takes about 1/(1 − β) iterations to gather its momentum, and these roughly double that."""


@dataclass(frozen=True, eq=False)
class Request:
    """The settings, the methods by name, and the options that build the problem on a command line, if any do."""

    settings: PlanSettings
    methods: dict[str, Method]
    options: Sequence[str] | None = None


def chosen_methods(
    catalog: Catalog, given: str | Sequence[str | Method] | None, momentum: float | None = None
) -> dict[str, Method]:
    """By default, all that are decentralized and that take the `momentum`, if one is given."""
    if given is None:
        usable = (method for method in catalog.methods.values() if takes_momentum(method) or not momentum)
        return {method.name: method for method in usable if not method.centralized}
    chosen = catalog.chosen(given)
    for name in (name for name, method in chosen.items() if method.centralized):
        raise InputError(f"{name} is centralized, so it has no schedule: leave it out of --methods")
    return chosen


def start_search(problem: Problem, pooled: Array, request: Request, progress: Progress) -> Search:
    """A search that has not yet tuned a step."""
    settings, network = request.settings, problem.network
    work, goal = Work(settings.search_seconds, progress), Goal.within(pooled, settings.tolerance)
    lattice = Lattice(settings.step, finest=0) if settings.step else Lattice.around(problem, digits=3)
    seeds = range(network.seed, network.seed + lossy.SEARCH_SEEDS) if network.loss else ()
    momenta = _MOMENTA if settings.momentum is None else (settings.momentum,)
    methods = [
        (with_momentum(method, beta), 2 / (1 - beta) if beta and len(momenta) > 1 else 0)
        for beta in momenta
        for method in request.methods.values()
        if takes_momentum(method) or beta == momenta[0]
    ]
    share, variants = 1e-3 * settings.tolerance, []
    mixings = [problem]
    if "gossip" in settings.model_fields_set:
        mixings = [problem.with_gossip(settings.gossip)]
    elif network.fixed and network.gossip == "plain" and network.base_rho > share:  # Else one plain round is enough.
        mixings.insert(0, problem.with_gossip("chebyshev"))
    for mixing in mixings:
        most_rounds = settings.rounds or ample_rounds(mixing.network, share)
        for method, warm_up in methods:
            variants.append(Variant.of(Tuner(mixing, method, goal, lattice, work, seeds), most_rounds, warm_up))
    variants = [variant for variant in variants if variant.mixes]
    if not variants:
        raise InputError(f"{', '.join(request.methods)} never mixes, so it has no schedule")
    costs = Costs(settings.round_seconds or 0.0, settings.iteration_seconds or 0.0) if settings.timed else Costs()
    most_iterations = iteration_budget(problem) if settings.iterations is None else settings.iterations
    return Search(variants, work, costs, settings.rounds or 1, most_iterations)


def find_schedules(
    problem: Problem, pooled: Array, request: Request, answers: Iterable[Answer], progress: Progress
) -> Schedules:
    """The cheapest schedule that comes near θ̂ = `pooled`, a certified one and the front, beside `answers`."""
    settings, network = request.settings, problem.network
    search = start_search(problem, pooled, request, progress)
    search.work.begin("Searching for the cheapest schedule", 0.4)
    search.cheapest()
    outcome = cheapest_certified(search, problem)
    certified, certificate = (None, None) if isinstance(outcome, str) else outcome
    if search.complete and search.found:
        search.work.begin("Tracing the front", 0.1)
        search.front()

    def record(found: Found) -> Schedule:
        if found == certified:
            return _schedule(request, search.costs, found, basis="certified", horizon=None)
        if network.loss:
            seen = {"horizon": lossy.STAY * found.iterations, "reliability": lossy.tested(found, settings.share)}
            return _schedule(request, search.costs, found, basis="sampled", **seen)
        run = found.tuner.seen[found.step]
        seen = {"horizon": run.length, "settled": run.ending == "settled"}
        return _schedule(request, search.costs, found, basis="observed", **seen)

    lasting = search.found and (lossy.fitted(search, settings.share) if network.loss else _lasting(search, certified))
    front = {found: record(found) for found in lasting}
    # XᵀX is symmetric, and diagonal where each row holds one observed entry.
    entries = problem.dim if problem.sparse else problem.dim * (problem.dim + 1) // 2
    return Schedules(
        tolerance=settings.tolerance,
        round_seconds=settings.round_seconds,
        iteration_seconds=settings.iteration_seconds,
        cheapest=front[min(front, key=search.costs.rank)] if front else None,
        certified=certified and record(certified),
        front=list(front.values()),
        nearest=None if front else _nearest(search),
        prescribed=_prescribed(search, problem, answers),
        uncertified=outcome if isinstance(outcome, str) else None,
        certificate=certificate,
        search=Effort(
            methods=list(request.methods),
            most_rounds=max(variant.most_rounds for variant in search.variants),
            most_iterations=search.most_iterations,
            seconds=settings.search_seconds,
            complete=search.complete,
            runs=search.work.runs,
            ruled_out=search.ruled_out,
        ),
        exchange_bytes=BYTES_PER_NUMBER * (entries + problem.dim) if problem.quadratic else None,
        share=settings.share if network.loss else None,
        mean_square_rate=None if network.fixed else network.mean_square_rate,
    )


def _lasting(search: Search, certified: Found | None) -> list[Found]:
    """The front, without those that leave the tolerance once they are watched for longer than the search could."""
    search.work.begin("Watching the schedules")

    def stays(found: Found) -> bool:
        first = found.iterations
        return found.tuner.trajectory(found.step, first, found.tuner.horizon(first, 0.02)).arrival == first

    # A certified schedule goes first, so that it wins a tie.
    search.found.sort(key=lambda found: found != certified)
    while leaving := [each for each in front_of(search.found) if each != certified and not stays(each)]:
        search.found = [each for each in search.found if each not in leaving]
    return front_of(search.found)


def _choice(tuner: Tuner, step: float) -> dict[str, object]:
    method, network = tuner.method, tuner.problem.network
    name, momentum = split_momentum(method.name) or (method.name, 0.0)
    mixing = {"rounds": network.rounds, "gossip": network.gossip}
    return {"method": name, "label": method.label, "step": step, "momentum": momentum, **mixing}


def _schedule(request: Request, costs: Costs, found: Found, **rest: object) -> Schedule:
    schedule = Schedule(
        **_choice(found.tuner, found.step),
        iterations=found.iterations,
        communication_rounds=found.communication_rounds,
        bytes=found.bytes,
        seconds=costs.rank(found)[0] if request.settings.timed else None,
        command=None,
        **rest,
    )
    if request.options is None:
        return schedule
    words = ["dgd2", "compare", *request.options, *schedule.options(request.settings.tolerance)]
    return schedule.model_copy(update={"command": shlex.join(words)})


def _prescribed(search: Search, problem: Problem, answers: Iterable[Answer]) -> list[Prescribed]:
    """DGD² as each answer has it, run until it arrives or for a small share of the search's time."""
    search.work.begin("Running what the theorems prescribe")
    variant, rows = Variant.of(replace(search.variants[0].tuner, problem=problem, method=as_method("dgd2")), 1), []
    first = max(4 * min((found.iterations for found in search.found), default=0), FIRST_DEADLINE)
    for answer in answers:
        if answer.step and answer.rounds:
            tuner, deadline, arrival = variant.at(answer.rounds), 0, None
            most = min(search.most_iterations, tuner.affordable(0.02))
            while arrival is None and deadline < most:
                deadline = min(4 * deadline or first, most)
                arrival = tuner.trajectory(answer.step, deadline, deadline + deadline // 4 + 8).arrival
            found = None if arrival is None else variant.found(answer.rounds, answer.step, arrival)
            costs = {key: found and getattr(found, key) for key in ("iterations", "communication_rounds", "bytes")}
            rows.append(
                Prescribed(
                    title=answer.title, step=answer.step, rounds=answer.rounds, gossip=problem.network.gossip, **costs
                )
            )
    return rows


def _nearest(search: Search) -> Nearest:
    """The run that ended closest, made again until it rests or reaches a limit."""
    ends = {
        (tuner, step): run.beyond(3 * run.length // 4 + 1)
        for variant in search.variants
        for tuner in variant.tuners.values()
        for step, run in tuner.seen.items()
    }
    first = search.variants[0]
    tuner, step = min(ends, key=ends.__getitem__, default=(first.at(first.most_rounds), first.tuner.lattice.step(0)))
    most = min(search.most_iterations, tuner.affordable(0.1))
    run = tuner.trajectory(step, most, most, patient=True)
    limit = "floor" if run.stalled else "iterations" if most == search.most_iterations else "seconds"
    return Nearest(
        **_choice(tuner, step),
        iterations=run.length,
        distance=tuner.goal.tolerance * run.beyond(3 * run.length // 4 + 1 if run.stalled else run.length),
        stopped_by="share" if search.found else limit if search.complete else "seconds",
    )
