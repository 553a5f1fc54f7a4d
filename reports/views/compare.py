"""The report of `compare`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reports.document import Document, Plot, Table
from reports.markup import text
from reports.problem import agents_table, problem_notes
from reports.stored import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACCURACY = {
    "status": "status",
    "train_loss": "loss",
    "test_mse": "test error",
    "distance_theta_star": "to θ*",
    "distance_theta_hat": "to centralized",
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
    "tuned": "Each method has the step, on a grid of ratio √2, that reaches the goal soonest or else ends lowest.",
}
_LINES = {"dgd2": "C0-", "cta": "C1-", "atc": "C2-.", "tracking": "C3--", "pgd": "k:"}


def view(record: Record) -> Document:
    """One row per method. A terminal is too narrow for that table, so it shows the two halves."""
    runs = list(record["methods"].values())
    references = [
        {"label": "Centralized optimum", **record["centralized"]},
        {"label": "Mean predictor", **record["mean_predictor"]},
    ]
    tables = [
        Table("methods", "The methods", _frame(runs + references, _ACCURACY | _COST), on_terminal=False),
        Table("accuracy", "Where each method ends (distances are squared)", _frame(runs + references, _ACCURACY)),
        Table("cost", "What it costs", _frame(runs, _COST)),
    ]
    if record["step_rule"] == "tuned":
        trials = pd.DataFrame([{"method": run["label"], **trial} for run in runs for trial in run["tuning"]])
        tables.append(Table("tuning", "The steps that were tried, best first", trials, on_terminal=False))
    plots = (
        Plot("error-iterations", "The error against iterations", partial(_draw, record, False)),
        Plot("error-rounds", "The error against communication rounds", partial(_draw, record, True)),
    )
    notes = [f"{run['label']}: {note}" for run in runs for note in run["notes"]]
    return Document(
        _headline(runs),
        tuple(_summary(record)),
        (*tables, agents_table(record["problem"])),
        plots,
        (*notes, *problem_notes(record["problem"])),
    )


def _headline(runs: list[Record]) -> str:
    arrived = [run for run in runs if run["iterations_to_goal"] is not None]
    headline = f"{len(arrived)} of {len(runs)} methods reach the goal"
    if networked := [run for run in arrived if run["rounds_per_iteration"]]:
        fewest = min(run["rounds_to_goal"] for run in networked)
        names = ", ".join(run["label"] for run in networked if run["rounds_to_goal"] == fewest)
        headline += f"; fewest communication rounds: {names} ({fewest})"
    return headline


def describe_goal(goal: float, centralized: float | None) -> str:
    """The goal and what it stands for, given the centralized error if that is known."""
    if centralized is None:
        return f"{text(goal)}, which is a distance of 1% from the centralized solution"
    if goal > 2 * centralized:
        return f"{text(goal)}, which stands for 0, as the centralized solution is θ* itself"
    return f"{text(goal)}, which is 10% above the centralized error"


def _summary(record: Record) -> list[str]:
    goal = describe_goal(record["goal"], record["centralized"]["distance_theta_star"])
    chosen = ", Theorem 2's choice" if record["rounds_rule"] == "theorem2" else ""
    lines = [
        f"The goal is a squared error that stays at or below {goal}.",
        _STEP_RULES[record["step_rule"]],
        f"Gossip rounds per mixing step: {record['problem']['rounds']}{chosen}. Every one is counted.",
    ]
    trivial = record["mean_predictor"]["test_mse"]
    if worse := [run["label"] for run in record["methods"].values() if trivial and run["test_mse"] >= trivial]:
        lines.append(f"No better on the test rows than the mean predictor: {', '.join(worse)}.")
    return lines


def _frame(entries: list[Record], columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame([{"method": e["label"]} | {name: e.get(key) for key, name in columns.items()} for e in entries])


def _draw(record: Record, by_rounds: bool, figure: "Figure") -> None:
    axes = figure.subplots()
    lengths = []
    for method, run in record["methods"].items():
        if cost := run["rounds_per_iteration"] if by_rounds else 1:
            spent = cost * np.arange(len(run["error"]), dtype=float)
            label = f"{run['label']}, step {text(run['step'])}"
            axes.plot(spent, run["error"], _LINES.get(method, "C4-"), label=label)
            lengths.append(spent[-1])
    axes.axhline(record["goal"], color="0.6", linewidth=0.8, label="goal")
    if record["goal"] > 0:
        axes.set_yscale("log")
    if lengths and max(lengths) > 10 * min(lengths):
        axes.set_xscale("symlog", linthresh=record["problem"]["rounds"] if by_rounds else 1, linscale=0.3)
    target = r"\hat\theta" if record["problem"]["reference"] == "theta_hat" else r"\theta^*"
    axes.set_xlim(left=0)
    axes.set_xlabel("communication rounds" if by_rounds else "iteration $t$")
    axes.set_ylabel(rf"mean$_i\ \|\theta_i^t - {target}\|^2$")
    figure.legend(frameon=False, loc="outside upper center", ncols=2, fontsize="small")
