"""The result of `corollaries`, and its report."""

from functools import partial
from typing import Literal

import numpy as np

from reports.document import Document, Figure, Frame, Plot, Table, data_frame
from reports.markup import text
from reports.records.base import Basis, Model, Number, Verdict
from reports.records.claims import RECONSTRUCTED, ClaimsRecord, Size, Span, inputs_table, placeholder_notes
from reports.records.problem import ProblemRecord, problem_notes
from reports.records.theorem import RunRecord


class AssumedPremise(Model):
    """One condition at the assumed constants."""

    name: str
    statement: str
    left: Number
    right: Number
    met: bool


class Measured(Span):
    """A constant on one draw. Only one that the corollary bounds has `within`, which is null if undecided."""

    basis: Basis
    within: bool | None = None


class AssumedConstant(Size):
    """A constant as the corollary gives it."""

    basis: Literal["assumed"]
    measured: Measured | None = None


class RelaxedPromise(Model):
    """Theorem 2 with weak premises at the corollary's constants and step, and the largest ρ at which it contracts."""

    rate: Number
    floor: Number
    rho_limit: Number
    parameters: dict[str, float]


class CorollaryRecord(ClaimsRecord):
    """What a corollary promises. The last three fields come with a run."""

    kind: Literal["corollaries"] = "corollaries"
    corollary: int
    premises_met: bool
    rate: Number
    floor: Number
    error_order: Number
    rho_limit: Number
    probability: Number
    relaxed: RelaxedPromise | None = None
    latex: dict[str, str]
    premises: list[AssumedPremise]
    constants: dict[str, AssumedConstant]
    problem: ProblemRecord | None = None
    run: RunRecord | None = None
    theorem2_verdict: Verdict | None = None


_WITHIN = {True: "yes", False: "no", None: "undecided"}

_OWN_FORM = (
    "Corollary 2 rests on Lemma 6, not on Assumptions 3 and 4, so it has no γ, τ or ζ. Its floor is an order, with "
    "an open factor, and its rate is reconstructed †. Its ρ is no premise: up to it, the error keeps the centralized "
    "order. The floor depends on the box, which --spikiness sets."
)
_HOW_MEASURED = (
    "A measured τ is taken at the corollary's γ, and a measured γ is the least that needs no τ, with Σ' = Σ. The "
    "measured Ψ² and misfit are the split that gives Theorem 2 its best bound. Only the rows with an entry under "
    "'within' are claims that one draw can break."
)


def view(record: CorollaryRecord) -> Document:
    """What is promised, on which premises and constants, and what a run gave."""
    run = record.run
    premises = data_frame(map(dict, record.premises)).rename(columns={"name": "premise", "statement": "condition"})
    notes = [_OWN_FORM] if record.corollary == 2 else []
    if record.corollary != 3:
        notes.append(RECONSTRUCTED + (" The probability is such a part." if record.corollary == 1 else ""))
    standing = "met" if record.premises_met else "not met"
    title = "The error beside the corollary's envelope"
    return Document(
        f"Corollary {record.corollary}, {record.title}: its premises are {standing} at the assumed constants",
        (*_promise(record), *_relaxed(record), *(_observed(record, run) if run else []), *placeholder_notes(record)),
        (
            Table("promise", "The promise (for the squared error)", _answers(record)),
            Table("premises", "Premises", premises),
            Table(
                "constants",
                "Constants, all assumed" + (", beside the measured ones" if run else ""),
                _constants(record),
                on_terminal=False,
                prominent=True,
            ),
            inputs_table(record),
        ),
        (Plot("envelope", title, partial(_draw, record, run)),) if run and record.rate is not None else (),
        (*notes, *([_HOW_MEASURED, *problem_notes(record.problem)] if record.problem else [])),
    )


def _promise(record: CorollaryRecord) -> list[str]:
    if unmet := [premise for premise in record.premises if not premise.met]:
        failing = "; ".join(f"{p.statement} ({text(p.left)} against {text(p.right)})" for p in unmet)
        return [f"It promises nothing here. Not met: {failing}."]
    if record.probability == 0:
        return ["It promises nothing here: the failure probabilities add up to 1 or more."]
    chance = "1, to rounding" if record.probability == 1 else f"{text(record.probability)} or more"
    return [
        f"With probability {chance}, the squared error contracts at the rate "
        f"{text(record.rate)} to a floor of {text(record.floor)}. This is assumed from the model, not verified."
    ]


def _relaxed(record: CorollaryRecord) -> list[str]:
    """It rests on the same claims, and so on the same rows and probability."""
    found, rows = record.relaxed, all(premise.met for premise in record.premises if premise.name == "rows")
    if not (found and found.rho_limit and rows and record.probability):
        return []
    here = f" Here its rate is {text(found.rate)} and its floor {text(found.floor)}." if found.floor is not None else ""
    return [
        f"At the same constants and step, Theorem 2 with weak premises contracts up to ρ = {text(found.rho_limit)}, "
        f"where the corollary asks for {text(record.rho_limit)}.{here}"
    ]


def _observed(record: CorollaryRecord, run: RunRecord) -> list[str]:
    lines = []
    if broken := [name for name, c in record.constants.items() if c.measured and c.measured.within is False]:
        lines.append(f"This draw exceeds the corollary's {', '.join(broken)}, so the promise does not cover it.")
    if run.observed_floor and record.floor and record.premises_met:
        lines.append(f"The corollary's floor is {record.floor / run.observed_floor:.3g} times the observed one.")
    apart = ", which is no verdict on Corollary 2" if record.corollary == 2 else ""
    ending = f"Theorem 2 with the measured constants: {record.theorem2_verdict}{apart}."
    return [*lines, f"Run: step {run.step:.6g}, {run.iterations} iterations, {run.status}. {ending}"]


def _answers(record: CorollaryRecord) -> Frame:
    names = ["rate", "floor", "error_order", "rho_limit", "probability"]
    frame = data_frame({"quantity": names, "predicted": [getattr(record, name) for name in names]})
    if run := record.run:
        rho = record.sizes.get("rho")
        seen = [run.observed_rate, run.observed_floor, None, rho and rho.value, None]
        frame["measured"] = np.array(seen, dtype=float)
    return frame


def _constants(record: CorollaryRecord) -> Frame:
    rows = []
    for name, constant in record.constants.items():
        row: dict[str, object] = {"constant": name, "predicted": constant.value}
        if record.run:
            seen = constant.measured
            within = _WITHIN[seen.within] if seen and "within" in seen.model_fields_set else None
            row |= {"measured from": seen and seen.lower, "to": seen and seen.upper, "within": within}
        rows.append(row | {"meaning": constant.meaning})
    return data_frame(rows)


def _draw(record: CorollaryRecord, run: RunRecord, figure: Figure) -> None:
    axes = figure.subplots()
    error, (rate, floor) = np.array(run.error, dtype=float), np.array([record.rate, record.floor], dtype=float)
    envelope = error[:1] * rate ** np.arange(len(error)) + floor
    standing = "assumed" if record.premises_met else "premises not met"
    axes.semilogy(error, color="black", label="DGD²")
    axes.semilogy(envelope, "--", label=f"Corollary {record.corollary} ({standing})")
    axes.set(xlabel="iteration $t$", ylabel=r"mean$_i\ \|\theta_i^t - \theta^*\|^2$")
    axes.legend()
