"""The command `lemmas`, and its settings."""

from pydantic import Field

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import BracketSettings, CommandSettings, RunSettings


class LemmasSettings(CommandSettings, BracketSettings, RunSettings, ProblemSettings):
    """A problem, a run and a theorem."""

    theorem: str = Field("theorem2", description="The proof to follow: theorem2, theorem3, or a --plugin's theorem.")
    require: str | None = Field(
        None,
        description="Exit with 1 unless every step is verified (verified), the step NAME is, "
        "or a form of the theorem is (any).",
    )


main = command("lemmas", LemmasSettings, "Does every step of the proof hold on this run, and which one loses the most?")

if __name__ == "__main__":
    main()
