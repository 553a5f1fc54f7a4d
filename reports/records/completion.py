"""The part of a result that holds a completed matrix, as factors."""

from typing import Self

import numpy as np
from pydantic import model_validator

from reports.document import Frame, Table, data_frame
from reports.markup import quoted
from reports.records.base import Model, Number, RunStatus


class Factors(Model):
    """Entry (a, b) of the completed matrix is `centres[b]` + Σₖ `left[k][a]`·`right[k][b]`."""

    left: list[list[float]]
    right: list[list[float]]
    train_mse: float
    test_mse: Number


class CompletionRecord(Model):
    """The labels, two completions, and the errors of filling each column with its mean. All in the file's units."""

    row_name: str
    column_name: str
    rows: list[str]
    columns: list[str]
    centres: list[float]
    agents: Factors
    """The mean of the agents' last iterates."""
    centralized: Factors
    means_train_mse: float
    means_test_mse: Number
    baseline_train_mse: Number = None
    baseline_test_mse: Number = None
    """Those of each column's mean plus the mean of what that leaves in the row. Older results have none."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for each in (self.agents, self.centralized):
            lengths = [(len(self.rows), len(self.columns))] * len(each.left)
            found = list(zip(map(len, each.left), map(len, each.right), strict=True))
            if found != lengths or len(self.centres) != len(self.columns):
                raise ValueError("the factors do not fit the labels")
        return self


def completion_summary(found: CompletionRecord | None, status: RunStatus) -> list[str]:
    """How good the completion is, and where it is written."""
    if not found:
        return []
    sizes = f"{len(found.rows)} × {len(found.columns)} ({quoted(found.row_name)} × {quoted(found.column_name)})"
    lines = [f"The completed matrix is {sizes}, and --out writes it as tables/completed.csv."]
    run, central, (baseline, _, _, means) = found.agents.test_mse, found.centralized.test_mse, _baselines(found)[0]
    if run is None or central is None or means is None:
        lines.append("Hold entries out with --train-rows to see how well it predicts.")
    else:
        lines.append(
            f"On the held-out entries its mean squared error is {run:.4g}, against {means:.4g} for the {baseline} "
            f"and {central:.4g} for the centralized solution."
        )
        if run >= means:
            lines.append(f"So it predicts no better than the {baseline}.")
    if status != "converged":
        lines.append("It is the agents' mean where the run stopped, which had not converged.")
    return [" ".join(lines)]


def _baselines(found: CompletionRecord) -> list[tuple[str, None, float, float | None]]:
    """The rows of the table, with the one to beat first."""
    rows = [("row and column means", found.baseline_train_mse, found.baseline_test_mse)]
    rows.append(("column means", found.means_train_mse, found.means_test_mse))
    return [(name, None, train, test) for name, train, test in rows if train is not None]


def completion_tables(found: CompletionRecord | None) -> list[Table]:
    """The errors of the two completions beside those of the baselines."""
    if not found:
        return []
    fits = {"agents' mean": found.agents, "centralized": found.centralized}
    rows = [(name, len(fit.left), fit.train_mse, fit.test_mse) for name, fit in fits.items()]
    frame = data_frame(
        [*rows, *_baselines(found)],
        columns=["completion", "rank", "training error", "held-out error"],
    )
    return [Table("completion", "Mean squared error of an entry, in the file's units", frame)]


def completed_matrices(found: CompletionRecord | None) -> tuple[Table, ...]:
    """The whole matrices with their labels, which are too large for a page."""
    if not found:
        return ()
    return (
        Table("completed", "The agents' mean", _frame(found, found.agents)),
        Table("completed-centralized", "The centralized solution", _frame(found, found.centralized)),
    )


def _frame(found: CompletionRecord, fit: Factors) -> Frame:
    left, right = np.reshape(fit.left, (-1, len(found.rows))), np.reshape(fit.right, (-1, len(found.columns)))
    frame = data_frame(left.T @ right + found.centres, columns=found.columns)
    # A file with no header calls its first column 1, which is also a likely label.
    corner = f"{found.row_name} (row)" if found.row_name in found.columns else found.row_name
    frame.insert(0, corner, found.rows, allow_duplicates=True)
    return frame
