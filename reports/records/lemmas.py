"""The result of `lemmas`, and its report."""

import math
from collections import Counter
from functools import partial
from typing import Literal, Self

from pydantic import model_validator

from reports.document import Document, Figure, Plot, Table, data_frame
from reports.markup import text
from reports.records.base import Basis, Model, Number, PremiseRecord, RunStatus, Stored, Verdict
from reports.records.problem import ProblemRecord, problem_notes

_SHOWN = 8
"""The steps on the terminal."""


class Step(Model):
    """One inequality, at the iteration where it comes nearest to failing."""

    name: str
    title: str
    verdict: Verdict | Literal["undefined"]
    holds: bool | None
    undefined: str | None = None
    """Where a side is NaN. Unless the step fails elsewhere, `holds` is then null."""
    ratio: Number
    left: Number
    right: Number
    iteration: int
    unmet: list[str]
    premises: list[PremiseRecord]


class Loss(Model):
    """What one step adds to the floor."""

    name: str
    title: str
    adds: Number
    share: Number
    factor: Number


class Budget(Model):
    """The way from the observed floor to the bound's."""

    observed: float
    transient: Number
    floor: Number
    paper_floor: bool
    looseness: Number
    largest_share: str
    largest_factor: str | None
    steps: list[Loss]


class Value(Model):
    """A constant as it was used."""

    value: Number
    basis: Basis


class FollowedRun(Model):
    """The run of the theorem's method."""

    method: str
    step: float
    iterations: int
    status: RunStatus


class LemmasRecord(Stored):
    """One run, held against every step of a proof."""

    kind: Literal["lemmas"] = "lemmas"
    theorem: str
    recursion: str | None = None
    """The step that the others add up to. It is null for a theorem without a proof."""
    violated: list[str]
    steps: list[Step]
    budget: Budget | None
    floor_reached: bool
    constants: dict[str, Value]
    problem: ProblemRecord
    run: FollowedRun

    @model_validator(mode="after")
    def _names_its_steps(self) -> Self:
        named, known = {self.theorem}, {step.name for step in self.steps}
        if budget := self.budget:
            named |= {budget.largest_share, budget.largest_factor or budget.largest_share}
            known = {self.theorem} & known | {loss.name for loss in budget.steps}
        if not named <= known:
            raise ValueError(f"it lacks the step {min(named - known)!r}")
        return self


def view(record: LemmasRecord) -> Document:
    """Each step's worst ratio, and the part of the floor that it is responsible for."""
    steps, budget, run = record.steps, record.budget, record.run
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(s.verdict for s in steps).most_common())
    frame = data_frame(map(dict, steps)).rename(columns={"name": "step", "ratio": "worst ratio"})
    shown = frame[["step", "title", "verdict", "holds", "worst ratio", "iteration"]].astype({"worst ratio": float})
    chief = sorted(range(len(steps)), key=lambda at: _urgency(steps[at], record))[:_SHOWN]
    heading = "Left side over right side, at the iteration where a step comes nearest to failing"
    tables = [
        Table("steps", heading, shown, brief=shown.iloc[sorted(chief)]),
        Table("sides", "The two sides there", frame[["step", "iteration", "left", "right"]], on_terminal=False),
    ]
    if budget:
        losses = data_frame(map(dict, budget.steps)).rename(columns={"name": "step"}).astype({"factor": float})
        heading = "From the observed floor to the bound's, in the order of the proof"
        tables.append(Table("losses", heading, losses, on_terminal=False, prominent=True))
    title = next(step.title for step in steps if step.name == record.theorem)
    return Document(
        f"{'The proof of ' if _recursion(record) else ''}{title} along one run: {counts}",
        (*_faults(record), *_losses(record)),
        tables,
        (Plot("losses", "Each step's share of the floor", partial(_draw, budget)),) if budget else (),
        (
            f"Run: step {run.step:.6g}, {run.iterations} iterations, {run.status}. A ratio is left out where "
            "the right side is not above 0, or both sides are rounding.",
            *problem_notes(record.problem),
        ),
        foreign=() if _recursion(record) else (title, *(text for step in steps for text in step.unmet)),
    )


def _urgency(step: Step, record: LemmasRecord) -> tuple[bool, bool, bool, float]:
    """First a violation, then the theorem, then what is not verified, and then what loses the most."""
    share = next((loss.share for loss in record.budget.steps if loss.name == step.name), 0) if record.budget else 0
    return step.verdict != "violated", step.name != record.theorem, step.verdict == "verified", -(share or 0)


def _recursion(record: LemmasRecord) -> Step | None:
    return next((step for step in record.steps if step.name == record.recursion), None)


def _faults(record: LemmasRecord) -> list[str]:
    lines = [
        f"{step.name} fails at iteration {step.iteration} although its premises are certified: "
        f"{text(step.left)} against {text(step.right)}."
        for step in record.steps
        if step.verdict == "violated"
    ]
    lines += [f"{step.name} is undefined: {step.undefined}." for step in record.steps if step.undefined]
    if unmet := dict.fromkeys(statement for step in record.steps for statement in step.unmet):
        lines.append(
            f"Not met at the constants in use, so the steps that need them are not passed: {'; '.join(unmet)}."
        )
    if any(step.verdict == "consistent" for step in record.steps):
        lines.append("A consistent step held at a constant that has no certificate, which proves nothing.")
    return lines


def _losses(record: LemmasRecord) -> list[str]:
    budget = record.budget
    if not budget:
        if not (recursion := _recursion(record)):
            return ["No loss is traced, since this theorem comes with no proof: only its conclusion is followed."]
        if recursion.verdict not in ("verified", "consistent"):
            return [f"No loss is traced, since the one-step recursion is {recursion.verdict} here."]
        if not record.floor_reached:
            return ["No loss is traced, since the run is too short to show its floor. Raise --iterations."]
        return ["No loss is traced, since the bound has no floor above the run's."]
    rows = {row.name: row for row in budget.steps}
    whose, most = "The paper's" if budget.paper_floor else "The sharp form's", rows[budget.largest_share]
    size = f"{budget.looseness:.3g} times the observed one" if budget.looseness else text(budget.floor)
    lines = [f"{whose} floor is {size}. Of the gap, {most.name} ({most.title}) adds most: {most.share or 0:.0%}."]
    if budget.largest_factor:
        first = rows[budget.largest_factor]
        lines.append(f"The largest single factor is {first.factor or math.inf:.3g}, at {first.name} ({first.title}).")
    return lines


def _draw(budget: Budget, figure: Figure) -> None:
    axes = figure.subplots()
    axes.barh([row.name for row in budget.steps], [100 * (row.share or 0) for row in budget.steps])
    axes.invert_yaxis()
    axes.set(xlabel="share of the gap between the bound's floor and the observed one (%)")
