"""Every method on one problem, at equal terms."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from bounds import assess
from checks.compare import CompareSettings
from checks.core import tuning
from checks.core.baseline import Baseline, baseline, mean_predictor
from checks.core.describe import describe_problem
from checks.core.goal import arrival
from checks.core.observation import observe
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.tolerance import Target
from checks.inputs.build import build_problem
from checks.inputs.plugins import Catalog
from reports.records.compare import CompareRecord, MethodRun, Optimum
from solvers import InputError, Method, Problem, solve
from solvers.methods import METHODS, as_method
from solvers.problem.arrays import count, squared_rows


def run_command(settings: CompareSettings, progress: Progress) -> Result:
    """Compare the named methods, or else all those built in and of the plug-ins."""
    catalog = Catalog.of(settings.plugin)
    names = settings.methods.split(",") if settings.methods else catalog.methods
    methods = [catalog.method(name.strip()) for name in names]
    progress("Building the problem", 0, None)
    shared = settings.model_dump(include={"step", "iterations", "tune", "tolerance"})
    return compare_methods(build_problem(settings), methods, rounds=settings.open_rounds, progress=progress, **shared)


def compare_methods(
    problem: Problem,
    methods: Sequence[str | Method] | None = None,
    *,
    step: float | None = None,
    iterations: int | None = None,
    rounds: int | Literal["auto"] | None = None,
    tune: bool = False,
    tolerance: float | None = None,
    progress: Progress = silent,
) -> Result:
    """Run `methods`, given by name or as objects (default: the built-in five), from one start over one network.

    They share `step`, by default Theorem 2's, unless `tune` gives each its own best. The problem's
    W is used as it is; with `rounds="auto"` Theorem 2 picks the gossip rounds. With a `tolerance`, the goal is
    that every agent stays within that share of ‖θ̂‖ from the centralized solution θ̂.
    """
    if isinstance(methods, str | Method) or not (given := list(METHODS if methods is None else methods)):
        raise InputError("methods must be a list of at least one name or Method")
    chosen: dict[str, Method] = {}
    for method in map(as_method, given):
        if chosen.setdefault(method.name, method) != method:
            raise InputError(f"two methods are named {method.name!r}: give each its own `name`")
    if tune and step is not None:
        raise InputError("--tune chooses the steps, so it does not go with --step")
    if iterations is not None:
        count("iterations", iterations, least=int(tune))
    tolerance = CompareSettings.gather({"tolerance": tolerance}).tolerance
    by_theorem = step is None and not tune
    if rounds is not None and rounds != "auto":
        problem = problem.with_rounds(rounds)
    if rounds == "auto" or by_theorem:
        progress("Measuring the constants", 0, None)
        assessment = assess(problem, "theorem2", step=step, rounds=rounds)
        problem, step = assessment.problem, None if tune else assessment.step
    progress("Solving the centralized problem", 0, None)
    central = baseline(problem)
    target = None if tolerance is None else Target(central.solution.theta, tolerance)
    if target and not target.size:
        raise InputError("the centralized solution is 0, so no share of its norm is a tolerance")
    record = CompareRecord(
        problem=describe_problem(problem),
        step_rule="tuned" if tune else "theorem2" if by_theorem else "given",
        rounds_rule="theorem2" if rounds == "auto" else "given",
        goal=target.goal if target else central.goal,
        tolerance=tolerance,
        centralized=Optimum(
            train_loss=central.solution.loss,
            test_mse=problem.test_error(central.solution.theta[None]),
            duality_gap=central.solution.gap,
            distance_theta_star=central.error,
        ),
        mean_predictor=mean_predictor(problem),
        methods={
            name: _run(problem, method, step, iterations, central, target, progress) for name, method in chosen.items()
        },
    )
    return Result.holding(record)


def _run(
    problem: Problem,
    method: Method,
    step: float | None,
    iterations: int | None,
    central: Baseline,
    target: Target | None,
    progress: Progress,
) -> MethodRun:
    """With no step, the method is tuned."""
    trials, goal = [], target.goal if target else central.goal
    if step is None:
        trials = tuning.tune(problem, method, goal, iterations, progress, target)
        step = trials[0].step
    running = partial(progress, f"Running {method.label}")
    trace = solve(problem, method, step=step, iterations=iterations, progress=running)
    seen = observe(trace, float(np.linalg.norm(problem.theta_star)))
    cost = method.mixes * problem.network.rounds
    judged = target.retraced(problem, method, trace) if target else trace
    reached = arrival(judged, goal)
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
        rounds_per_iteration=cost,
        communication_rounds=cost * trace.iterations,
        iterations_to_goal=reached,
        rounds_to_goal=None if reached is None else cost * reached,
        notes=seen.notes,
        error=trace.error,
        worst_error=judged.error if target else None,
        tuning=trials,
    )
