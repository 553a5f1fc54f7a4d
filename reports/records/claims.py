"""What the results of `corollaries` and `concentration` share."""

from typing import Literal

from reports.document import Table, data_frame
from reports.markup import text
from reports.records.base import Model, Number, Stored


class Size(Model):
    """An input of a formula."""

    value: Number
    meaning: str


class OpenConstant(Size):
    """A constant that the paper leaves open. One that is not `given` is a placeholder."""

    basis: Literal["assumed"]
    given: bool


class Span(Model):
    """A bracket. Its upper end is null where only a witness is known."""

    lower: Number
    upper: Number


class ClaimsRecord(Stored):
    """A model, and the inputs that its high-probability claims rest on."""

    title: str
    model: str
    sizes: dict[str, Size]
    open_constants: dict[str, OpenConstant]


RECONSTRUCTED = "† marks what the paper's appendix does not state, and is reconstructed from its proofs."


def inputs_table(record: ClaimsRecord) -> Table:
    """The sizes, then the open constants."""
    rows = [(name, size.value, size.meaning) for name, size in record.sizes.items()]
    rows += [(name, c.value, f"assumed: {c.meaning}") for name, c in record.open_constants.items()]
    return Table("inputs", "Inputs", data_frame(rows, columns=["input", "value", "meaning"]), False, prominent=True)


def placeholder_notes(record: ClaimsRecord) -> list[str]:
    """A warning on the open constants that nobody chose."""
    unset = [name for name, constant in record.open_constants.items() if not constant.given]
    return [f"The paper leaves these constants open, and 1 is only a placeholder: {', '.join(unset)}."] if unset else []


def span(bracket: Span) -> str:
    """A bracket as people read it."""
    if bracket.upper is None:
        return f"at least {text(bracket.lower)}"
    return " to ".join(dict.fromkeys(map(text, (bracket.lower, bracket.upper))))
