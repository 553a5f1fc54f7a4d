"""The command `predict`, and its settings."""

from pathlib import Path

from pydantic import Field

from checks.cli import command
from checks.inputs.settings import CommandSettings


class PredictSettings(CommandSettings):
    """A stored fit, and the rows to apply it to."""

    result: Path = Field(description="The JSON file of a fit, or the folder of its report.")
    data: Path = Field(description="A table with the fit's features. It needs no response.")
    csv: Path | None = Field(None, description="Write the predictions to this file.")
    site: str | None = Field(None, description="The site of all the rows, for a fit with site intercepts.")
    agent_column: str | None = Field(None, description="The column that names each row's site.  [default: the fit's]")
    sheet: str | None = Field(None, description="The workbook's sheet.  [default: the only one with data]")
    drop_incomplete: bool = Field(False, description="Leave the prediction empty for a row that lacks a feature.")


_HELP = """What does a stored fit predict for new rows?

RESULT is the JSON file of a fit, or the folder of its report. The file is read with the fit's --missing and
--transpose. Under the logistic loss a prediction is a probability.
"""

main = command("predict", PredictSettings, _HELP, argument="result")

if __name__ == "__main__":
    main()
