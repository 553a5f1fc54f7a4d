"""The command `compare`, and its settings."""

from pydantic import Field

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings, RunSettings


class CompareSettings(CommandSettings, RunSettings, ProblemSettings):
    """A problem, and the methods to run on it."""

    methods: str | None = Field(None, description="Names, with commas between them.  [default: all]")
    tune: bool = Field(False, description="Give each method the step that brings it to the goal soonest.")
    momentum: float = Field(0.0, ge=0, lt=1, description="Take each step at Θᵗ + β(Θᵗ − Θᵗ⁻¹).")
    seeds: int = Field(1, ge=1, le=10_000, description="Repeat the runs on so many draws, for medians and bands.")
    tolerance: float | None = Field(
        None, ge=1e-9, lt=1, description="Make it the goal that every agent stays within this share of ‖θ̂‖ from θ̂."
    )


main = command("compare", CompareSettings, "How do the methods do on this problem?")

if __name__ == "__main__":
    main()
