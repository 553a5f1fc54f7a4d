"""The result of `verify`, and its report."""

from typing import Literal

from reports.document import Document, Table, data_frame
from reports.markup import text
from reports.records.base import Model, Stored, Verdict
from reports.records.problem import ProblemRecord, network_phrase


class Checked(Model):
    """The result that was checked."""

    theorem: str
    verdict: Verdict
    command: str | None


class ClaimRecord(Model):
    """One claim of that result, with its stored and its recomputed value."""

    claim: str
    stored: int | float | str | None
    recomputed: int | float | str | None
    holds: bool


class VerifyRecord(Stored):
    """It `holds` if every claim does."""

    kind: Literal["verify"] = "verify"
    holds: bool
    checked: Checked
    problem: ProblemRecord
    claims: list[ClaimRecord]
    repeated: bool = False
    """Whether the runs were made again."""


_SHOWN = 30


def view(record: VerifyRecord) -> Document:
    """Every claim with its stored and its recomputed value."""
    claims, checked = record.claims, record.checked
    failing = [claim for claim in claims if not claim.holds]
    outcome = f"{len(failing)} of its {len(claims)} claims fail" if failing else f"all {len(claims)} claims hold"
    summary = [
        f"Fails: {claim.claim}. Stored {text(claim.stored)}, recomputed {text(claim.recomputed)}."
        for claim in failing[:_SHOWN]
    ]
    frame = data_frame(map(dict, claims), columns=["claim", "stored", "recomputed", "holds"], dtype=object)
    run = "The run was repeated." if record.repeated else "The run was not repeated: its errors are taken as stored."
    return Document(
        f"Stored result of {checked.theorem} ({checked.verdict}): {outcome}",
        tuple(summary),
        (Table("claims", "Claims", frame, on_terminal=len(claims) <= _SHOWN),),
        notes=(f"The data matches the result's fingerprint. {run}", f"Network: {network_phrase(record.problem)}."),
    )
