"""A plan's `schedule`: the searches in their order, and the record of what they found."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from checks.core.progress import Progress
from checks.core.tolerance import Target
from checks.inputs.plugins import Catalog
from checks.jobs.plan.mixing import ample_rounds
from checks.jobs.plan.schedule.bench import Bench, Choice
from checks.jobs.plan.schedule.certified import cheapest_certified
from checks.jobs.plan.schedule.course import Course
from checks.jobs.plan.schedule.lossy import SEARCH_SEEDS, STAY, Sampler
from checks.jobs.plan.schedule.search import Costs, Found, Search, Space, front_of
from checks.jobs.plan.schedule.steps import Lattice
from checks.plan import PlanSettings
from reports.records.plan import Answer
from reports.records.schedule import Effort, Nearest, Prescribed, Schedule, Schedules
from solvers import InputError, Method, Problem
from solvers.methods import as_method
from solvers.run import iteration_budget

_WATCH = 100
"""A schedule is watched for this many times its iterations, unless it settles first."""


@dataclass(frozen=True, eq=False)
class Request:
    """The settings, the methods by name, and the options that build the problem on a command line, if any do."""

    settings: PlanSettings
    methods: dict[str, Method]
    options: Sequence[str] | None = None


def chosen_methods(catalog: Catalog, given: str | Sequence[str | Method] | None) -> dict[str, Method]:
    """By default, all that communicate."""
    if given is None:
        return {name: method for name, method in catalog.methods.items() if method.mixes}
    chosen: dict[str, Method] = {}
    for method in map(catalog.method, [name.strip() for name in given.split(",")] if isinstance(given, str) else given):
        if not method.mixes:
            raise InputError(f"{method.name} sends no messages, so it has no schedule: leave it out of --methods")
        if chosen.setdefault(method.name, method) != method:
            raise InputError(f"two methods are named {method.name!r}: give each its own `name`")
    return chosen


def find_schedules(
    problem: Problem, target: Target, request: Request, answers: Iterable[Answer], progress: Progress
) -> Schedules:
    """The cheapest schedule, the cheapest certified one and the front, beside what `answers` prescribe."""
    settings, network = request.settings, problem.network
    search = start_search(problem, target, request, progress)
    bench, seconds = search.bench, settings.search_seconds
    search.cheapest(until=0.5 * seconds)
    outcome = cheapest_certified(search, 0.2 * seconds)
    certified, certificate = (None, None) if isinstance(outcome, str) else outcome
    bench.stage = "Tracing the front"
    if search.complete:
        search.front(until=bench.spent + 0.1 * seconds)

    if network.loss:
        sampler = Sampler(bench, settings.share, 0.2 * seconds)
        found = sampler.fitted(search) if search.found else []
        front = [
            _schedule(bench, request, each, "sampled", STAY * each.iterations, reliability=sampler.tested(each))
            for each in found
        ]
    else:
        found = _lasting_front(search, certified)
        courses = [bench.courses[each.choice] for each in found]
        front = [
            _schedule(bench, request, each, "observed", course.length, settled=course.ending == "settled")
            for each, course in zip(found, courses, strict=True)
        ]
    proved = certified and _schedule(bench, request, certified, "certified", None)
    front = [proved if proved and each == certified else shown for each, shown in zip(found, front, strict=True)]
    effort = Effort(
        methods=list(request.methods),
        most_rounds=search.space.most_rounds,
        most_iterations=search.space.most_iterations,
        seconds=seconds,
        complete=search.complete,
        runs=bench.runs,
        ruled_out=sum(floor > target.tolerance for floor in bench.floors.values()),
    )
    return Schedules(
        tolerance=target.tolerance,
        round_seconds=settings.round_seconds,
        iteration_seconds=settings.iteration_seconds,
        cheapest=front[found.index(min(found, key=search.costs.rank))] if found else None,
        certified=proved,
        front=front,
        nearest=None if found else _nearest(search),
        prescribed=_prescribed(search, answers),
        uncertified=outcome if isinstance(outcome, str) else None,
        certificate=certificate,
        search=effort,
        share=settings.share if network.loss else None,
        mean_square_rate=None if network.fixed else network.mean_square_rate,
    )


def start_search(problem: Problem, target: Target, request: Request, progress: Progress) -> Search:
    """A search that has not yet made a run."""
    settings, network = request.settings, problem.network
    seeds = range(network.seed, network.seed + SEARCH_SEEDS) if network.loss else ()
    stage = "Searching for the cheapest schedule"
    bench = Bench(problem, dict(request.methods), target, settings.search_seconds, seeds, progress, stage)
    curvature = sum(float((X * X).sum()) for X, _ in problem.shards) / (problem.rows * problem.dim)
    space = Space(
        Lattice(settings.step or 0.5 / curvature, pinned=settings.step is not None),
        least_rounds=settings.rounds or 1,
        most_rounds=settings.rounds or ample_rounds(network, 1e-3 * target.tolerance),
        most_iterations=iteration_budget(problem) if settings.iterations is None else settings.iterations,
    )

    def horizon(choice: Choice, arrival: int) -> int:
        if network.loss:
            return 2 * STAY * arrival
        return min(_WATCH * max(arrival, 1), max(bench.affordable(choice, 0.01), 4 * arrival))

    costs = Costs(settings.round_seconds or 0.0, settings.iteration_seconds or 0.0) if settings.timed else Costs()
    return Search(bench, space, costs, list(request.methods), horizon)


def _lasting_front(search: Search, certified: Found | None) -> list[Found]:
    """The front, without those that leave the tolerance once they are watched for longer than the search could."""
    bench = search.bench
    bench.stage = "Watching the schedules"

    def stays(found: Found) -> bool:
        horizon = min(_WATCH * max(found.iterations, 1), bench.affordable(found.choice, 0.05))
        return found == certified or bench.course(found.choice, found.iterations, horizon).arrival == found.iterations

    while leaving := [each for each in front_of(search.found) if not stays(each)]:
        search.found = [each for each in search.found if each not in leaving]
    return front_of(search.found)


def _schedule(
    bench: Bench, request: Request, found: Found, basis: str, horizon: int | None, **rest: object
) -> Schedule:
    settings, (method, rounds, step) = request.settings, found.choice
    seconds = Costs(settings.round_seconds or 0.0, settings.iteration_seconds or 0.0).rank(found)[0]
    run = {"methods": method, "step": step, "rounds": rounds, "iterations": found.iterations}
    words = [f"--{name}={value}" for name, value in (run | {"tolerance": settings.tolerance}).items()]
    return Schedule(
        method=method,
        label=bench.methods[method].label,
        step=step,
        rounds=rounds,
        iterations=found.iterations,
        communication_rounds=found.communication_rounds,
        bytes=8 * bench.problem.dim * found.communication_rounds,
        seconds=seconds if settings.timed else None,
        basis=basis,
        horizon=horizon,
        command=None if request.options is None else shlex.join(["dgd2", "compare", *request.options, *words]),
        **rest,
    )


def _prescribed(search: Search, answers: Iterable[Answer]) -> list[Prescribed]:
    """Each is run until it arrives, or for a small share of the search's time."""
    bench, method, rows = search.bench, as_method("dgd2"), []
    bench.methods.setdefault(method.name, method)
    bench.stage = "Running what the theorems prescribe"
    first = max(4 * min((found.iterations for found in search.found), default=0), 16)
    for answer in answers:
        if answer.step and answer.rounds:
            choice, most = Choice(method.name, answer.rounds, answer.step), search.space.most_iterations
            most, deadline, arrival = min(most, bench.affordable(choice, 0.04)), first, None
            while arrival is None:
                due = min(deadline, most)
                deadline, arrival = 4 * deadline, bench.course(choice, due, due + due // 4 + 8).arrival
                if due == most:
                    break
            total = None if arrival is None else arrival * method.mixes * answer.rounds
            figures = {"iterations": arrival, "communication_rounds": total}
            figures["bytes"] = None if total is None else 8 * bench.problem.dim * total
            rows.append(Prescribed(title=answer.title, step=answer.step, rounds=answer.rounds, **figures))
    return rows


def _nearest(search: Search) -> Nearest:
    """The run that ended closest, made again until it stalls or reaches a limit."""
    bench, space, tolerance = search.bench, search.space, search.bench.target.tolerance
    ends = {choice: floor for choice, floor in bench.floors.items() if floor > tolerance}
    ends |= {choice: course.beyond(3 * course.length // 4 + 1) for choice, course in bench.courses.items()}
    first = Choice(search.methods[0], space.most_rounds, space.lattice.step(0))
    choice = min(ends, key=ends.__getitem__, default=first)
    most = min(space.most_iterations, bench.affordable(choice, 0.1))
    distances, stalled = [], False
    for time, stack in enumerate(islice(bench.run(choice, most), most + 1)):
        distances.append(bench.target.worst(stack))
        due = time % 64 == 63 or time == most > 0
        if stalled := due and Course(np.array(distances), tolerance, time, "late").stalled:
            break
    limit = "floor" if stalled else "iterations" if most == space.most_iterations else "seconds"
    return Nearest(
        method=choice.method,
        label=bench.methods[choice.method].label,
        step=choice.step,
        rounds=choice.rounds,
        iterations=len(distances) - 1,
        distance=max(distances[-max(len(distances) // 4, 1) :]) if stalled else distances[-1],
        stopped_by="share" if search.found else limit if search.complete else "seconds",
    )
