"""The result of `predict`, and its report."""

from typing import Literal

from reports.document import Document, Table, Verbatim, data_frame
from reports.markup import counted, quoted
from reports.records.base import Number, Stored

_SHOWN = 10


class PredictRecord(Stored):
    """A prediction for each row of a file, by the row's number there."""

    kind: Literal["predict"] = "predict"
    response: str
    positive: list[str] | None
    file: list[str] | None = None
    """For a folder: the name of each row's file, without its suffix."""
    row: list[int]
    prediction: list[Number]
    log_odds: list[Number] | None = None
    csv: str | None


def view(record: PredictRecord) -> Document:
    """The first predictions, and all of them as a file."""
    frame = data_frame(record.model_dump(include={"file", "row", "prediction", "log_odds"}, exclude_none=True))
    what = quoted(record.response)
    if record.positive:
        what = f"the probability that {what} is {' or '.join(map(quoted, record.positive))}"
    where = f"Every row is written to {record.csv}." if record.csv else "--csv FILE writes every row."
    empty = int(frame["prediction"].isna().sum())
    if empty:
        where = f"Incomplete, and kept in place with an empty prediction: {counted(empty, 'row')}. {where}"
    return Document(
        f"Predicted {what} for {f'{len(frame) - empty:,} of ' * bool(empty)}{counted(len(frame), 'row')}",
        (Verbatim(where),),
        (Table("first-predictions", "The first rows", frame.head(_SHOWN), names=("file",)),),
        files=(Table("predictions", "Predictions", frame, names=("file",)),),
    )
