"""The result of `agents`, and its report."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from reports.document import Document, Figure, Plot, Table, data_frame
from reports.markup import text
from reports.records.base import Model, Number, Stored
from reports.records.problem import ProblemRecord, problem_notes


class AgentsRun(Model):
    """The real and the simulated error, and the largest difference in each iterate that was compared."""

    method: str
    step: float
    iterations: int
    error: list[Number] = Field(min_length=1)
    simulated_error: list[Number]
    compared: list[int]
    differences: list[Number]
    rounds: int | None = None
    bytes: int | None = None
    """Those that all processes sent, as counted when they left."""


class Process(Model):
    """The rows that an agent held, and the vectors that it sent, by receiver."""

    rows: int
    sent: dict[str, int]


class AgentsRecord(Stored):
    """Whether the real agents gave the simulated iterates."""

    kind: Literal["agents"] = "agents"
    problem: ProblemRecord
    agrees: bool
    difference: Number
    tolerance: float
    run: AgentsRun
    processes: list[Process]


def view(record: AgentsRecord) -> Document:
    """Whether the agents gave the simulated iterates, and what each held and sent."""
    run, processes = record.run, record.processes
    frame = data_frame(
        {
            "agent": index,
            "rows held": process.rows,
            "sent to": ", ".join(process.sent) or None,
            "vectors sent": sum(process.sent.values()),
        }
        for index, process in enumerate(processes)
    )
    summary = [
        f"The largest difference in any entry is {text(record.difference)}, against a limit of "
        f"{text(record.tolerance)}, over {len(run.compared)} of the {run.iterations + 1} iterates."
    ]
    if run.bytes:
        summary.append(f"The agents sent {run.bytes:,} bytes in {run.rounds:,} rounds.")
    if len(processes) == 1:
        summary.append("One process has nobody to talk to. Start the command with mpiexec -n 4 for four agents.")
    outcome = "agrees with" if record.agrees else "differs from"
    return Document(
        f"{run.method} on {len(processes)} MPI process{'es' * (len(processes) > 1)} {outcome} the simulation",
        summary,
        (Table("processes", "Processes", frame),),
        (Plot("errors", "The error of the real and the simulated agents", partial(_draw, run)),),
        (
            f"Run: step {run.step:.6g}; last squared error {text(run.error[-1])}.",
            *problem_notes(record.problem),
        ),
    )


def _draw(run: AgentsRun, figure: Figure) -> None:
    axes = figure.subplots()
    axes.plot(np.array(run.simulated_error, dtype=float), color="0.75", linewidth=5, label="simulated")
    axes.plot(np.array(run.error, dtype=float), color="black", label="one process per agent")
    axes.set(xlabel="iteration $t$", ylabel="squared error", yscale="log" if any(run.error) else "linear")
    axes.legend()
