"""The result of `compare`, and its report."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from reports.document import Document, Figure, Plot, Table, data_frame, frame_of
from reports.figures import label, line_style
from reports.markup import text
from reports.records.base import Model, Number, RunStatus, Stored
from reports.records.problem import ProblemRecord, agents_table, error_label, problem_notes


class Losses(Model):
    """How well an estimate predicts the training rows and the test rows."""

    train_loss: Number
    test_mse: Number


class Optimum(Losses):
    """The centralized solution."""

    duality_gap: Number
    distance_theta_star: Number


class Trial(Model):
    """How one step did. It is `stable` if the run reached the goal, or ended below its start and did not oscillate."""

    step: float
    arrival: int | None
    error: float
    stable: bool


class Band(Model):
    """The runs on all seeds: the 10%, 50% and 90% quantiles of the error at each iteration, and each seed's costs."""

    low: list[float]
    median: list[float]
    high: list[float]
    rounds: list[float]
    """The median count at each iteration."""
    iterations_to_goal: list[int | None]
    rounds_to_goal: list[int | None]


class MethodRun(Losses):
    """Where a method ended, and what that cost. Distances are squared."""

    label: str
    step: float
    status: RunStatus
    distance_theta_star: Number
    distance_theta_hat: Number
    worst_agent: Number = None
    consensus_error: Number
    observed_rate: Number
    observed_floor: Number
    iterations: int
    rounds_per_iteration: int | float
    communication_rounds: int
    rounds_so_far: list[int] | None = None
    """The count at each iteration, where they do not all take the same."""
    bytes: Number = None
    """What all agents sent."""
    centralized: bool = False
    """Whether it takes exact averages, which no count of rounds pays for."""
    iterations_to_goal: int | None
    rounds_to_goal: int | None
    notes: list[str]
    error: list[float] = Field(min_length=1)
    worst_error: list[float] | None = None
    """maxᵢ‖θᵢ − θ̂‖² at each iteration, where a tolerance was given."""
    tuning: list[Trial]
    band: Band | None = None


class CompareRecord(Stored):
    """Several methods on one problem."""

    kind: Literal["compare"] = "compare"
    problem: ProblemRecord
    step_rule: Literal["given", "theorem2", "tuned", "curvature"]
    rounds_rule: Literal["given", "theorem2"]
    goal: float
    tolerance: Number = None
    centralized: Optimum
    mean_predictor: Losses
    methods: dict[str, MethodRun] = Field(min_length=1)
    seeds: int = 1
    """The draws in each `band`. All else is about the first."""


_ACCURACY = {
    "status": "status",
    "train_loss": "loss",
    "test_mse": "test error",
    "distance_theta_star": "to θ*",
    "distance_theta_hat": "to centralized",
    "worst_agent": "worst agent",
    "consensus_error": "consensus",
}
_COST = {
    "step": "step",
    "observed_rate": "rate",
    "observed_floor": "floor",
    "iterations": "iterations",
    "communication_rounds": "rounds",
    "iterations_to_goal": "iterations to goal",
    "rounds_to_goal": "rounds to goal",
}
_STEP_RULES = {
    "given": "All methods use the given step; --tune gives each its own.",
    "theorem2": "All methods use Theorem 2's step, which is chosen for DGD²; --tune gives each its own.",
    "curvature": "No theorem covers this problem, so the steps come from the curvature; --tune finds the best.",
    "tuned": "Each method has the step, on a grid of ratio √2, that reaches the goal soonest or else ends lowest.",
}
_ON_SEEDS = (
    "The steps, the rounds and the goal above are the first seed's, and each other seed has its own goal. "
    "The figures show the median, in a band from the 10% to the 90% quantile."
)


def view(record: CompareRecord) -> Document:
    """One row per method. A terminal is too narrow for that table, so it shows the two halves."""
    labels = [run.label for run in record.methods.values()]
    runs = [
        run if labels.count(run.label) == 1 else run.model_copy(update={"label": f"{run.label} ({name})"})
        for name, run in record.methods.items()
    ]
    everyone = frame_of([*runs, record.centralized, record.mean_predictor], _ACCURACY | _COST)
    everyone.insert(0, "method", [*(run.label for run in runs), "Centralized optimum", "Mean predictor"])
    accuracy, cost = everyone[["method", *_ACCURACY.values()]], frame_of(runs, {"label": "method"} | _COST)
    brief = everyone[["method", "step", "status", "worst agent", "iterations to goal", "rounds to goal"]][: len(runs)]
    tables = [
        Table("methods", "The methods", everyone, on_terminal=False),
        Table(
            "accuracy", "Where each method ends (distances are squared)", accuracy, on_terminal=False, prominent=True
        ),
        Table("cost", "What it costs", cost, on_terminal=record.seeds == 1, prominent=True, brief=brief),
    ]
    if spreads := [{"method": run.label, **_spread(run.band)} for run in runs if run.band]:
        tables.append(Table("seeds", f"The way to the goal, over {record.seeds} seeds", data_frame(spreads)))
    if trials := [{"method": run.label, **dict(trial)} for run in runs for trial in run.tuning]:
        tables.append(Table("tuning", "The steps that were tried, best first", data_frame(trials), on_terminal=False))
    plots = (
        Plot("error-iterations", "The error against iterations", partial(_draw, record, runs, False)),
        Plot("error-rounds", "The error against communication rounds", partial(_draw, record, runs, True)),
    )
    notes = (*(f"{run.label}: {note}" for run in runs for note in run.notes), *problem_notes(record.problem))
    return Document(_headline(runs), _summary(record, runs), (*tables, agents_table(record.problem)), plots, notes)


def _quantile(counts: Iterable[int | None], share: float) -> int | None:
    """A run that misses the goal counts as the slowest, and is not left out."""
    found = np.quantile([np.inf if each is None else each for each in counts], share, method="inverted_cdf")
    return int(found) if found < np.inf else None


def _spread(band: Band) -> dict[str, int | None]:
    return {
        "seeds that reach it": sum(each is not None for each in band.rounds_to_goal),
        "median iterations": _quantile(band.iterations_to_goal, 0.5),
        "median rounds": _quantile(band.rounds_to_goal, 0.5),
        "10%": _quantile(band.rounds_to_goal, 0.1),
        "90%": _quantile(band.rounds_to_goal, 0.9),
    }


def _headline(runs: list[MethodRun]) -> str:
    costs = [(run, _quantile(run.band.rounds_to_goal, 0.5) if run.band else run.rounds_to_goal) for run in runs]
    arrived = [(run, cost) for run, cost in costs if cost is not None]
    headline = f"{len(arrived)} of {len(runs)} methods reach the goal{' on the median seed' if runs[0].band else ''}"
    if networked := {run.label: cost for run, cost in arrived if run.rounds_per_iteration and not run.centralized}:
        fewest = min(networked.values())
        names = ", ".join(name for name, cost in networked.items() if cost == fewest)
        headline += f"; fewest communication rounds: {names} ({fewest})"
    return headline


def describe_goal(goal: float, centralized: float | None) -> str:
    """The goal and what it stands for, given the centralized error if that is known."""
    if centralized is None:
        return f"{text(goal)}, which is a distance of 1% from the centralized solution"
    if goal > 2 * centralized:
        return f"{text(goal)}, which stands for 0, as the centralized solution is θ* itself"
    return f"{text(goal)}, which is 10% above the centralized error"


def _summary(record: CompareRecord, runs: list[MethodRun]) -> tuple[str, ...]:
    goal = describe_goal(record.goal, record.centralized.distance_theta_star)
    if record.tolerance:
        goal = (
            f"{text(record.goal)} at every agent, which is {100 * record.tolerance:.4g}% from the centralized solution"
        )
    chosen = "" if record.rounds_rule == "given" else ", Theorem 2's choice"
    trivial = record.mean_predictor.test_mse
    worse = ", ".join(run.label for run in runs if trivial and (run.test_mse or 0) >= trivial)
    return (
        f"The goal is a squared error that stays at or below {goal}.",
        _STEP_RULES[record.step_rule],
        f"Gossip rounds per mixing step: {record.problem.rounds}{chosen}. Every one is counted.",
        *([_ON_SEEDS] if record.seeds > 1 else []),
        *([f"No better on the test rows than the mean predictor: {worse}."] if worse else []),
    )


def _draw(record: CompareRecord, runs: list[MethodRun], by_rounds: bool, figure: Figure) -> None:
    axes = figure.subplots()
    lengths = []
    for place, run in enumerate(runs):
        if by_rounds and (run.centralized or not run.rounds_per_iteration):
            continue
        error = run.band.median if run.band else run.worst_error or run.error
        counted = run.band.rounds if run.band else run.rounds_so_far
        spent = np.arange(len(error), dtype=float)
        spent = np.array(counted or run.rounds_per_iteration * spent, dtype=float) if by_rounds else spent
        (line,) = axes.plot(spent, error, label=label(f"{run.label}, step {text(run.step)}"), **line_style(place))
        if run.band:
            axes.fill_between(spent, run.band.low, run.band.high, color=line.get_color(), alpha=0.2, linewidth=0)
        lengths.append(spent[-1])
    axes.axhline(
        record.goal, color="0.6", linewidth=0.8, label="goal" if record.seeds == 1 else "the first seed's goal"
    )
    if record.goal > 0:
        axes.set_yscale("log")
    if lengths and max(lengths) > 10 * min(lengths):
        axes.set_xscale("symlog", linthresh=record.problem.rounds if by_rounds else 1, linscale=0.3)
    axes.set_xlim(left=0)
    name = (
        "squared distance of the worst agent from $\\hat\\theta$" if record.tolerance else error_label(record.problem)
    )
    axes.set(xlabel="communication rounds" if by_rounds else "iteration $t$", ylabel=name)
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
