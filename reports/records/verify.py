"""The result of `verify`, and its report."""

from typing import Literal

from reports.document import Document, Table, data_frame
from reports.markup import counted, text
from reports.records.base import Model, Stored
from reports.records.problem import ProblemRecord, network_phrase


class Checked(Model):
    """The result that was checked."""

    theorem: str
    verdict: str
    command: str | None


class ClaimRecord(Model):
    """One claim of that result, with its stored and its recomputed value."""

    claim: str
    stored: int | float | str | None
    recomputed: int | float | str | None
    holds: bool
    arithmetic: Literal["exact", "ball", "float"] = "float"


class VerifyRecord(Stored):
    """It `holds` if every claim does."""

    kind: Literal["verify"] = "verify"
    holds: bool
    checked: Checked
    problem: ProblemRecord | None
    claims: list[ClaimRecord]
    repeated: bool = False
    """Whether the result was made again."""
    rigorous: bool = False
    unconfirmed: list[ClaimRecord] = []
    """The fields that then differ, and that `excuse` may explain. Each is named by its path."""
    lacking: list[str] = []
    """The paths of the keys that this version stores, and that result does not."""
    excuse: str | None = None


_SHOWN = 12
_NAMED = 6


def view(record: VerifyRecord) -> Document:
    """Every claim with its stored and its recomputed value."""
    claims, checked, unconfirmed = record.claims, record.checked, record.unconfirmed
    failing = [claim for claim in claims if not claim.holds]
    summary = [
        f"Fails: {claim.claim}. Stored {text(claim.stored)}, recomputed {text(claim.recomputed)}."
        for claim in failing[:_SHOWN]
    ]
    tables = [_table("claims", "Claims", claims)]
    if record.excuse:
        summary.append(
            f"{record.excuse}, so not every field need recur here. Its certificates are checked as they stand."
        )
    elif record.repeated and not failing:
        summary.append("Its certificates hold on the data, and when it is made again every field is the same.")
    if unconfirmed:
        summary.append(f"These differ when it is made again: {_some([each.claim for each in unconfirmed])}.")
        tables.append(_table("unconfirmed", "Not confirmed", unconfirmed))
    if record.lacking:
        summary.append(f"It lacks keys that this version stores: {_some(record.lacking)}.")
    if record.rigorous:
        proved = sum(claim.holds and claim.arithmetic != "float" for claim in claims)
        floats = sum(claim.arithmetic == "float" for claim in claims)
        summary.append(f"Proved in ball or exact arithmetic: {proved} claims. Checked in floating point: {floats}.")
    if not (record.repeated or failing):
        summary.append("The run was not repeated: its errors are taken as stored, and no other field is compared.")
    problem = record.problem
    notes = ("The data matches the result's fingerprint.", f"Network: {network_phrase(problem)}.") if problem else ()
    headline = f"Stored result of {checked.theorem} ({checked.verdict}): {_outcome(record)}"
    return Document(headline, summary, tables, notes=notes)


def _outcome(record: VerifyRecord) -> str:
    """It says "all" only where nothing is left open."""
    claims, failing = len(record.claims), sum(not claim.holds for claim in record.claims)
    gaps = [f"{len(record.unconfirmed)} of its fields could not be confirmed"] * bool(record.unconfirmed)
    gaps += [f"it lacks {counted(len(record.lacking), 'key')}"] * bool(record.lacking)
    if failing:
        return ", and ".join([f"{failing} of its {claims} claims fail", *gaps])
    if not record.repeated:
        gaps.append("it was not made again")
    return f"{claims} claims hold, but {' and '.join(gaps)}" if gaps else f"all {claims} claims hold"


def _some(paths: list[str]) -> str:
    """The shortest stand for the largest parts, and so come first."""
    shown = ", ".join(sorted(paths, key=lambda path: path.count("."))[:_NAMED])
    return shown if len(paths) <= _NAMED else f"{shown}, and {len(paths) - _NAMED} more"


def _table(name: str, title: str, claims: list[ClaimRecord]) -> Table:
    frame = data_frame(
        map(dict, claims), columns=["claim", "stored", "recomputed", "holds", "arithmetic"], dtype=object
    )
    return Table(name, title, frame, on_terminal=False)
