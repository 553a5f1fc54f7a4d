"""The report of `reproduce`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reports.document import Document, Plot, Table
from reports.markup import text
from reports.problem import problem_notes
from reports.stored import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Parts = tuple[list[Table], list[Plot], list[str]]
_OUTCOMES = {True: "agrees", False: "disagrees", None: "open"}
_SIZES = {"dim": "d", "samples": "n", "seeds": "seeds"}
# Three curves coincide, so each is thinner than the one beneath it. A line through DGD-CTA's two-cycle would be a blot.
_EYEDATA_LINES: dict[str, dict[str, Any]] = {
    "pgd": {"color": "0.75", "linewidth": 5},
    "dgd2": {"color": "C0", "linewidth": 2.5},
    "tracking": {"color": "C3", "linewidth": 1, "linestyle": "--"},
    "cta": {"color": "C1", "linestyle": "", "marker": ".", "markersize": 1.5},
}


def view(record: Record) -> Document:
    """The claims with their tests, the figures behind them, and whose each setting is."""
    name = record["experiment"]
    tables, plots, notes = {"invariance": _invariance, "dimension": _dimension, "eyedata": _eyedata}[name](record)
    claims = pd.DataFrame(record["claims"]).drop(columns=["holds", "interval"])
    claims["outcome"] = [_OUTCOMES[claim["holds"]] for claim in record["claims"]]
    settings = pd.DataFrame(record["settings"], dtype=object).rename(columns={"name": "setting"})
    tables += [
        Table("claims", "Claims (the tests and limits are ours)", claims),
        Table("settings", "Settings", settings),
    ]
    if "runs" in record:
        tables.append(Table("runs", "Every run", pd.DataFrame(record["runs"]), on_terminal=False))
    for claim in record["claims"]:
        if claim["interval"]:
            ends = " to ".join(map(text, claim["interval"]))
            advice = " The limit lies inside it: raise --seeds." if claim["holds"] is None else ""
            notes.insert(0, f"The 95% interval on the {claim['measure']} is {ends}.{advice}")
    outcomes = claims["outcome"].tolist()
    others = {"disagrees": "contradicted", "open": "left open"}
    rest = "".join(f", {outcomes.count(key)} {words}" for key, words in others.items() if key in outcomes)
    return Document(
        f"{name} (appendix {record['section']}): {outcomes.count('agrees')} of {len(claims)} claims come out{rest}",
        ("This is the quick form, smaller than the experiment itself.",) if record["quick"] else (),
        tuple(tables),
        tuple(plots),
        tuple(notes),
    )


def _summary(record: Record, title: str, columns: dict[str, str]) -> Table:
    frame = pd.DataFrame(record["summary"])[[*_SIZES, *columns]].rename(columns=_SIZES | columns)
    return Table("summary", title, frame)


def _invariance(record: Record) -> _Parts:
    columns = {
        "error": "DGD² error",
        "error_sd": "its s.d.",
        "centralized": "centralized error",
        "iterations": "iterations to 10%",
        "iterations_1pct": "to 1%",
        "missed": "runs short of 10%",
    }
    return (
        [_summary(record, "Mean squared errors, and median iterations to the centralized one", columns)],
        [Plot("invariance", "DGD² (solid) and the centralized error (dashed)", partial(_draw_invariance, record))],
        ["These are observations, not bounds. The network of the paper's Figure 1(a) is not given in its appendix."],
    )


def _dimension(record: Record) -> _Parts:
    columns = {
        "centralized": "centralized error",
        "dgd2": "DGD² iterations",
        "cta": "DGD-CTA iterations",
        "cta_step": "DGD-CTA step",
        "missed": "runs short of the goal",
    }
    powers = {key: text(value) for key, value in record["exponents"].items()}
    notes = [
        f"Fitted powers of d: {powers['dgd2']} for the iterations of DGD², {powers['cta']} for those of DGD-CTA, and "
        f"{powers['cta_step']} for its step, where the paper's bound asks for −1.",
        "Section H argues this from its bounds and has no experiment: the settings marked as the paper's are B.2's.",
        "An iteration of DGD² mixes twice and one of DGD-CTA once.",
    ]
    plot = Plot("dimension", "Iterations to the goal: every draw, and the medians", partial(_draw_dimension, record))
    return [_summary(record, "Medians over the seeds", columns)], [plot], notes


def _eyedata(record: Record) -> _Parts:
    rows = [(run["label"], run["train_loss"][-1], run["test_mse"][-1]) for run in record["methods"].values()]
    for label, key in (("Centralized optimum", "centralized"), ("Mean predictor", "mean_predictor")):
        rows.append((label, record[key]["train_loss"], record[key]["test_mse"]))
    table = Table("summary", "At the last iteration", pd.DataFrame(rows, columns=["method", "loss", "test error"]))
    plots = [
        Plot("loss", "Training loss above the optimum", partial(_draw_eyedata, record, "excess_loss")),
        Plot("test-error", "Mean squared error on the test rows", partial(_draw_eyedata, record, "test_mse")),
    ]
    notes = [
        f"{run['label']} oscillates at this step: one iteration earlier its loss is {text(run['train_loss'][-2])} "
        f"and its test error {text(run['test_mse'][-2])}. compare --tune gives it a step of its own."
        for run in record["methods"].values()
        if run["status"] == "oscillating"
    ]
    return [table], plots, notes + problem_notes(record["problem"])


def _draw_invariance(record: Record, figure: "Figure") -> None:
    axes = figure.subplots()
    for row in record["summary"]:
        (line,) = axes.plot(row["curve"], label=f"$d$ = {row['dim']:,}, $n$ = {row['samples']}, {row['seeds']} seeds")
        axes.axhline(row["centralized"], color=line.get_color(), linestyle="--", linewidth=0.8)
    axes.set(yscale="log", xlabel="iteration $t$", ylabel=r"mean of $\|\theta_i^t - \theta^*\|^2$")
    axes.legend(frameon=False)


def _draw_dimension(record: Record, figure: "Figure") -> None:
    axes = figure.subplots()

    def points(rows: list[Record], key: str) -> np.ndarray:
        return np.array([(row["dim"], row[key]) for row in rows], dtype=float).T

    for key, label, colour in (("cta", "DGD-CTA, tuned", "C1"), ("dgd2", "DGD²", "C0")):
        axes.plot(*points(record["runs"], key), ".", color=colour, alpha=0.3)
        axes.plot(*points(record["summary"], key), "o-", color=colour, label=label)
    axes.set(xscale="log", yscale="log", xlabel="features $d$", ylabel="iterations to the goal")
    axes.legend(frameon=False)


def _draw_eyedata(record: Record, key: str, figure: "Figure") -> None:
    axes = figure.subplots()
    for method, run in record["methods"].items():
        axes.plot(run[key], label=run["label"], **_EYEDATA_LINES[method])
    if key == "test_mse":
        axes.axhline(record["centralized"][key], color="black", linestyle="--", linewidth=0.8, label="Optimum")
        axes.axhline(record["mean_predictor"][key], color="black", linestyle=":", linewidth=0.8, label="Mean predictor")
    scale, name = ("linear", "test error") if key == "test_mse" else ("log", "loss − optimal loss")
    axes.set(yscale=scale, xlabel="iteration $t$", ylabel=name)
    figure.legend(frameon=False, loc="outside upper center", ncols=3, fontsize="small", markerscale=4)
