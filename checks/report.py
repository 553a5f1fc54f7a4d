"""The command `report`, and its settings."""

from pathlib import Path

from pydantic import Field

from checks.cli import command
from checks.inputs.settings import CommandSettings


class ReportSettings(CommandSettings):
    """A result to open."""

    result: Path | None = Field(None, description="A stored JSON file, or the folder of a report.")


_HELP = """Render a stored result again, without running anything.

RESULT is a JSON file or the folder of a report. Without it, the example of theorem2 is run and rendered.
No plug-in is needed, and none is run.
"""

main = command("report", ReportSettings, _HELP, argument="result")

if __name__ == "__main__":
    main()
