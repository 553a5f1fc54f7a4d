"""The command `errata`, and its settings."""

from pydantic import Field

from checks.cli import command
from checks.inputs.settings import CommandSettings


class ErrataSettings(CommandSettings):
    """Which errata to run."""

    only: str | None = Field(None, description="The id of one erratum.  [default: all]")


main = command("errata", ErrataSettings, "Which printed statements are false, and on what instance?")

if __name__ == "__main__":
    main()
