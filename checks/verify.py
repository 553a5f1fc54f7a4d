"""The command `verify`, and its settings."""

from pathlib import Path

from pydantic import Field

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings


class VerifySettings(CommandSettings, ProblemSettings):
    """A result, and whatever of its problem is to differ from what it states."""

    result: Path | None = Field(None, description="A stored JSON file, or the folder of a report.")
    repeat: bool = Field(True, description="Make the result again, and compare every field.")
    rigorous: bool = Field(False, description="Prove the certificates of the limit bound and of τ in ball arithmetic.")


_HELP = """Do the certificates of a stored result hold on its data, and does it come out the same again?

RESULT is a JSON file or the folder of a report, from theorem2, theorem3, plan, prove or fit. The problem is built from
its options, and those here override them. Its files are looked for in its own folder and the current one,
and must have the stated SHA-256. A plug-in that it was made with must be given again. The exit status is 1 if a claim
fails, and 2 for other data.
"""

main = command("verify", VerifySettings, _HELP, argument="result")

if __name__ == "__main__":
    main()
