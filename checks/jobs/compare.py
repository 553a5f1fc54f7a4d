"""Every method on one problem, at equal terms."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from bounds import assess
from bounds.catalog import THEOREMS
from checks.compare import CompareSettings
from checks.core import tuning
from checks.core.baseline import Baseline, baseline, mean_predictor
from checks.core.check_step import plain_step
from checks.core.describe import describe_problem
from checks.core.goal import Goal, arrival
from checks.core.observation import observe
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import build_problem
from checks.inputs.plugins import Catalog
from reports.records.compare import Band, CompareRecord, MethodRun, Optimum, Trial
from solvers import InputError, Method, Problem, Trace, solve
from solvers.methods import as_method, takes_momentum, with_momentum
from solvers.problem.arrays import count, squared_rows


def run_command(settings: CompareSettings, progress: Progress) -> Result:
    """Compare the named methods, or else all those built in and of the plug-ins."""
    catalog = Catalog.of(settings.plugin)
    methods = list(catalog.chosen(settings.methods or _usable(catalog, settings.momentum)).values())
    progress("Building the problem", 0, None)

    def draw(offset: int) -> Problem:
        return build_problem(settings.model_copy(update={"seed": settings.seed + offset}))

    shared = settings.model_dump(include={"step", "iterations", "tune", "tolerance", "momentum", "seeds"})
    return compare_methods(draw, methods, rounds=settings.open_rounds, progress=progress, **shared)


def compare_methods(
    problem: Problem | Callable[[int], Problem],
    methods: Sequence[str | Method] | None = None,
    *,
    step: float | None = None,
    iterations: int | None = None,
    rounds: int | Literal["auto"] | None = None,
    tune: bool = False,
    tolerance: float | None = None,
    momentum: float = 0.0,
    seeds: int = 1,
    progress: Progress = silent,
) -> Result:
    """Run several methods from one start over one network, and count what each takes to reach the goal.

    Parameters
    ----------
    problem
        The data, the network and the start. Or a function that draws them for 0, 1, …, `seeds` − 1.
    methods
        Names or `Method`s. By default all that are built in.
    step
        The step of every method. By default Theorem 2's or, where no theorem applies, one from the curvature.
    iterations
        By default each run goes on until it converges.
    rounds
        The gossip rounds of a mixing step. By default the problem's; with "auto" Theorem 2 picks them.
    tune
        Whether each method gets the step that brings it to the goal soonest.
    tolerance
        Makes it the goal that every agent stays within this share of ‖θ̂‖ from the centralized solution θ̂.
    momentum
        The β of every method. By default only those that take one are then compared.
    seeds
        The draws on which the runs are repeated, with the first one's steps and rounds. A given problem's link
        losses are drawn again.
    progress
        Is told each stage, the work done and the work in all.

    Examples
    --------
    >>> import checks
    >>> result = checks.compare_methods(checks.load_problem(rounds=3), ["dgd2", "atc"], step=0.5, iterations=10)
    >>> result.methods["dgd2"]["communication_rounds"]
    60
    """
    tolerance = CompareSettings.gather({"tolerance": tolerance, "momentum": momentum, "seeds": seeds}).tolerance
    methods = _usable(Catalog(), momentum) if methods is None else methods
    if isinstance(methods, str | Method) or not (given := list(methods)):
        raise InputError("methods must be a list of at least one name or Method")
    chosen = {name: with_momentum(method, momentum) for name, method in Catalog().chosen(given).items()}
    if tune and step is not None:
        raise InputError("--tune chooses the steps, so it does not go with --step")
    if iterations is not None:
        count("iterations", iterations, least=int(tune))
    if isinstance(problem, Problem) and seeds > 1 and not problem.network.loss:
        raise InputError(
            "a ready problem has been drawn already, and has no link loss to draw again; for several seeds pass a "
            "function from a seed to a problem, such as lambda seed: load_problem(dim=4, seed=seed)"
        )
    draw = partial(_with_other_losses, problem) if isinstance(problem, Problem) else problem
    problem = draw(0)
    if seeds > 1 and _alike(problem, draw(1)):
        raise InputError("--seeds needs something that is drawn: a model, a random graph or a link loss")
    if rounds is not None and rounds != "auto":
        problem = problem.with_rounds(rounds)
    covered = not THEOREMS["theorem2"].refuses(problem, as_method("dgd2"))
    step_rule = "tuned" if tune else "given" if step is not None else "theorem2" if covered else "curvature"
    rounds_rule = "theorem2" if rounds == "auto" and covered else "given"
    if "theorem2" in (step_rule, rounds_rule):
        progress("Measuring the constants", 0, None)
        assessment = assess(problem, "theorem2", step=step, rounds=rounds)
        problem, step = assessment.problem, assessment.step
    progress("Solving the centralized problem", 0, None)
    central, goal = _goal(problem, tolerance)

    def run(method: Method) -> MethodRun:
        trials = tuning.tune(problem, method, goal, iterations, progress) if tune else []
        own = trials[0].step if tune else plain_step(problem, method) if step is None else step
        running = partial(progress, f"Running {method.label}")
        trace = solve(problem, method, step=own, iterations=iterations, progress=running)
        return _described(problem, method, trace, central, goal, trials)

    runs = {name: run(method) for name, method in chosen.items()}
    repeats = {name: [each] for name, each in runs.items()}
    for offset in range(1, seeds):
        progress("Running on other seeds", offset, seeds)
        other = draw(offset).with_rounds(problem.network.rounds)
        judge = _goal(other, tolerance)
        for name, method in chosen.items():
            trace = solve(other, method, step=runs[name].step, iterations=iterations)
            repeats[name].append(_described(other, method, trace, *judge, []))
    if seeds > 1:
        runs = {name: each.model_copy(update={"band": _band(repeats[name])}) for name, each in runs.items()}
    record = CompareRecord(
        problem=describe_problem(problem),
        step_rule=step_rule,
        rounds_rule=rounds_rule,
        goal=goal.level,
        tolerance=tolerance,
        centralized=Optimum(
            train_loss=central.solution.loss,
            test_mse=problem.test_error(central.solution.theta[None]),
            duality_gap=central.solution.gap,
            distance_theta_star=central.error,
        ),
        mean_predictor=mean_predictor(problem),
        methods=runs,
        seeds=seeds,
    )
    return Result.holding(record)


def _usable(catalog: Catalog, momentum: float) -> list[str]:
    return [name for name, method in catalog.methods.items() if takes_momentum(method) or not momentum]


def _with_other_losses(problem: Problem, offset: int) -> Problem:
    return replace(problem, network=problem.network.with_seed(problem.network.seed + offset)) if offset else problem


def _alike(one: Problem, other: Problem) -> bool:
    same = np.array_equal(one.y, other.y) and np.array_equal(one.network.base, other.network.base)
    return same and (not one.network.loss or one.network.seed == other.network.seed)


def _goal(problem: Problem, tolerance: float | None) -> tuple[Baseline, Goal]:
    central = baseline(problem)
    if tolerance and not central.solution.theta.any():
        raise InputError("the centralized solution is 0, so no share of its norm is a tolerance")
    return central, Goal.within(central.solution.theta, tolerance) if tolerance else Goal(central.goal)


def _band(runs: list[MethodRun]) -> Band:
    """A run that has converged keeps its last error. The band ends where the first of any others does."""
    ends = [run.iterations for run in runs if run.status != "converged"]
    length = 1 + min(ends, default=max(run.iterations for run in runs))
    errors, rounds = np.empty((2, len(runs), length))
    for error, spent, run in zip(errors, rounds, runs, strict=True):
        seen = (run.worst_error or run.error)[:length]
        error[:], spent[:] = seen[-1], run.rounds_per_iteration * np.arange(length)
        error[: len(seen)], spent[: len(seen)] = seen, (run.rounds_so_far or spent)[: len(seen)]
    low, median, high = np.quantile(errors, [0.1, 0.5, 0.9], axis=0)
    costs = {key: [getattr(run, key) for run in runs] for key in ("iterations_to_goal", "rounds_to_goal")}
    return Band(low=low, median=median, high=high, rounds=np.median(rounds, axis=0), **costs)


def _described(
    problem: Problem, method: Method, trace: Trace, central: Baseline, goal: Goal, trials: list[Trial]
) -> MethodRun:
    seen, worst = observe(trace, float(np.linalg.norm(problem.theta_star))), None
    if goal.pooled is not None:  # A trace keeps no iterates, so the run is made again.
        worst = np.array([error for error, _ in goal.errors(problem, method, trace.step, trace.iterations)])
    reached = arrival(trace if worst is None else replace(trace, error=worst), goal.level)
    rounds = [int(steps) * problem.network.rounds for steps in trace.mixes]
    each = set(np.diff(rounds).tolist()) or {(method.mixes or 0) * problem.network.rounds}
    return MethodRun(
        label=method.label,
        step=trace.step,
        status=trace.status,
        train_loss=problem.loss(trace.theta),
        test_mse=problem.test_error(trace.theta),
        distance_theta_star=None if problem.reference else trace.error[-1],
        distance_theta_hat=squared_rows(trace.theta - central.solution.theta),
        worst_agent=np.sum((trace.theta - central.solution.theta) ** 2, axis=1).max(),
        consensus_error=squared_rows(trace.theta - trace.theta.mean(axis=0)),
        observed_rate=seen.rate,
        observed_floor=seen.floor,
        iterations=trace.iterations,
        rounds_per_iteration=min(each) if len(each) == 1 else rounds[-1] / trace.iterations,
        communication_rounds=rounds[-1],
        rounds_so_far=rounds if len(each) > 1 else None,
        bytes=trace.bytes[-1],
        centralized=method.centralized,
        iterations_to_goal=reached,
        rounds_to_goal=None if reached is None else rounds[reached],
        notes=seen.notes,
        error=trace.error,
        worst_error=worst,
        tuning=trials,
    )
