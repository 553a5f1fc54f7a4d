"""The command `concentration`, and its settings."""

from pydantic import Field

from checks.cli import command
from checks.inputs.problem_settings import ClaimSettings
from checks.inputs.settings import CommandSettings


class ConcentrationSettings(ClaimSettings):
    """A model, and how often to draw it."""

    samples: int = Field(20, ge=1, description="Rows per agent n.")
    noise: float = Field(0.5, gt=0, description="The noise's standard deviation σ.")
    draws: int = Field(100, ge=1, le=100_000, description="How many problems to draw.")


class ConcentrationCommand(CommandSettings, ConcentrationSettings):
    """Those, and where the result goes."""


main = command(
    "concentration",
    ConcentrationCommand,
    "How often do the high-probability lemmas fail, and which constants fit the draws?",
)

if __name__ == "__main__":
    main()
