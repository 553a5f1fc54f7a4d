"""The command `verify`, and its settings."""

from pathlib import Path

from pydantic import Field

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings


class VerifySettings(CommandSettings, ProblemSettings):
    """A result, and whatever of its problem is to differ from what it states."""

    result: Path | None = Field(None, description="A stored JSON file, or the folder of a report.")
    repeat: bool = Field(True, description="Make the run again, and compare its errors and verdicts.")


_HELP = """Do the certificates and the run of a stored result hold on its data?

RESULT is a JSON file or the folder of a report, from theorem2, theorem3 or plan. The problem is built from the
options that it states, and those here override them, as for a file that has moved. A plug-in that it was made with
must be given again. The exit status is 1 if a claim fails, and 2 for other data.
"""

main = command("verify", VerifySettings, _HELP, argument="result")

if __name__ == "__main__":
    main()
