"""The result of `errata`, and its report."""

from typing import Literal

from pydantic import Field

from reports.document import Document, Table, data_frame
from reports.markup import text
from reports.records.base import Model, Number, Stored


class ErratumRecord(Model):
    """A statement, and the two sides of its printed and its repaired form on the counterexample."""

    id: str
    place: str
    printed: str
    counterexample: str
    compares: str
    repair: str
    remark: str
    printed_left: Number
    printed_right: Number
    printed_holds: bool
    repaired_left: Number
    repaired_right: Number
    repaired_holds: bool


class ErrataRecord(Stored):
    """`confirmed` counts those that fail as printed and hold as repaired."""

    kind: Literal["errata"] = "errata"
    confirmed: int
    errata: list[ErratumRecord] = Field(min_length=1)


_NUMBERS = "id printed_left printed_right printed_holds repaired_left repaired_right repaired_holds".split()
_WORDS = "id place printed counterexample compares repair remark".split()

FAIRNESS = (
    "These statements are false in the appendix as extracted. Some slips may come from the extraction, or be settled "
    "by the main text, which was not available. Both theorems stand, with their printed constants, after small repairs."
)


def view(record: ErrataRecord) -> Document:
    """Each statement as printed, the numbers that refute it, and its repair."""
    frame = data_frame(map(dict, record.errata))
    sides = frame[_NUMBERS].rename(columns=lambda name: name.replace("_", " "))
    brief = frame[["id"]].assign(
        **{form: [numbers(entry, form) for entry in record.errata] for form in ("printed", "repaired")}
    )
    stories = tuple(line for entry in record.errata for line in _story(entry))
    return Document(
        f"{record.confirmed} of {len(frame)} errata fail as printed and hold as repaired",
        (FAIRNESS,),
        (
            Table("errata", "Is left ≤ right on the counterexample?", sides, brief=brief),
            Table("statements", "Statements and repairs", frame[_WORDS], on_terminal=False),
        ),
        notes=stories,
        cautions=stories if len(frame) == 1 else (),
    )


def numbers(entry: ErratumRecord, form: str) -> str:
    """The two sides of the printed or the repaired form, with the sign that stands between them."""
    left, right, holds = (getattr(entry, f"{form}_{part}") for part in ("left", "right", "holds"))
    return f"{text(left)} {'≤' if holds else '>'} {text(right)}"


def _story(entry: ErratumRecord) -> tuple[str, ...]:
    return (
        f"{entry.id} ({entry.place})",
        f"  As printed: {entry.printed}",
        f"  Counterexample: {entry.counterexample}",
        f"  {entry.compares}: {numbers(entry, 'printed')}.",
        f"  Repair: {entry.repair} Then {numbers(entry, 'repaired')}.",
        f"  {entry.remark}",
    )
