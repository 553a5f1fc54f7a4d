"""The report of `errata`."""

import pandas as pd

from reports.document import Document, Table
from reports.markup import text
from reports.stored import Record

_NUMBERS = "id printed_left printed_right printed_holds repaired_left repaired_right repaired_holds".split()
_WORDS = "id place printed counterexample compares repair remark".split()

FAIRNESS = (
    "These statements are false in the appendix as extracted. Some slips may come from the extraction, or be settled "
    "by the main text, which was not available. Both theorems stand, with their printed constants, after small repairs."
)


def view(record: Record) -> Document:
    """Each statement as printed, the numbers that refute it, and its repair."""
    frame = pd.DataFrame(record["errata"])
    numbers = frame[_NUMBERS].rename(columns=lambda name: name.replace("_", " "))
    return Document(
        f"{record['confirmed']} of {len(frame)} errata fail as printed and hold as repaired",
        (FAIRNESS,),
        (
            Table("errata", "Is left ≤ right on the counterexample?", numbers),
            Table("statements", "Statements and repairs", frame[_WORDS], on_terminal=False),
        ),
        notes=tuple(line for entry in record["errata"] for line in _story(entry)),
    )


def numbers(entry: Record, form: str) -> str:
    """The two sides of the printed or the repaired form, with the sign that stands between them."""
    sign = "≤" if entry[f"{form}_holds"] else ">"
    return f"{text(entry[f'{form}_left'])} {sign} {text(entry[f'{form}_right'])}"


def _story(entry: Record) -> tuple[str, ...]:
    return (
        f"{entry['id']} ({entry['place']})",
        f"  As printed: {entry['printed']}",
        f"  Counterexample: {entry['counterexample']}",
        f"  {entry['compares']}: {numbers(entry, 'printed')}.",
        f"  Repair: {entry['repair']} Then {numbers(entry, 'repaired')}.",
        f"  {entry['remark']}",
    )
