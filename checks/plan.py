"""The command `plan`, and its settings."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings, RunSettings, Settings


class ScheduleSettings(Settings):
    """What is good enough, what it costs, and how long to look."""

    schedule: bool = Field(True, description="Search for the cheapest schedule, and certify one.")
    tolerance: float = Field(
        0.01, ge=1e-9, lt=1, description="Every agent is to stay within this share of ‖θ̂‖ from the pooled fit θ̂."
    )
    methods: str | None = Field(None, description="Names, with commas between them.  [default: all decentralized]")
    momentum: float | None = Field(None, ge=0, lt=1, description="Fix it; 0 is none.  [default: searched]")
    round_seconds: float | None = Field(None, ge=0, le=1e9, description="The time of one communication round.")
    iteration_seconds: float | None = Field(None, ge=0, le=1e9, description="The time of one iteration's own work.")
    share: float = Field(0.9, gt=0, le=0.999, description="Under link loss, the share of seeds that must be inside.")
    search_seconds: float = Field(30.0, gt=0, le=1e6, description="About how long the search may take.")

    @field_validator("methods", mode="before")
    @classmethod
    def _methods_as_text(cls, names: Any) -> Any:
        if isinstance(names, list | tuple) and not names:
            raise ValueError("it needs at least one name")
        return ",".join(map(str, names)) if isinstance(names, list | tuple) else names

    @property
    def timed(self) -> bool:
        """Whether costs in seconds were given."""
        return self.round_seconds is not None or self.iteration_seconds is not None

    @property
    def schedule_option(self) -> str | None:
        """The first given option that only the search uses."""
        given = (name for name in ScheduleSettings.model_fields if name in self.model_fields_set and name != "schedule")
        return next((f"--{name.replace('_', '-')}" for name in given), None)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.timed and not (self.round_seconds or self.iteration_seconds):
            raise ValueError("--round-seconds or --iteration-seconds must be above 0, or every schedule is free")
        if not self.schedule and self.schedule_option:
            raise ValueError(f"{self.schedule_option} does not go with --no-schedule")
        return self


class PlanSettings(CommandSettings, ScheduleSettings, RunSettings, ProblemSettings):
    """A problem, and how much of it is drawn and run."""

    rounds: int | None = Field(None, ge=1, description="Give schedules, rates, floors and iterations at this K.")
    gossip: Literal["plain", "chebyshev"] = Field(
        "plain", description="How rounds make a mixing step. Unless it is given, schedules may use either."
    )
    certificate_dim: int | None = Field(
        None, ge=0, description="The largest d at which τ is certified, as in theorem2."
    )
    target: float | None = Field(None, gt=0, description="The squared error to reach.  [default: 10% above a floor]")
    measure: bool | None = Field(
        None, description="Draw the problem and run it, or use constants alone.  [default: measure up to 400 MB]"
    )
    constant: list[str] = Field(
        [], description="NAME=VALUE in place of the corollary's, with nothing drawn. Repeatable."
    )
    search_samples: bool | None = Field(
        None, description="Draw ever more rows until the premises hold.  [default: up to 200 features]"
    )
    cross_validate: bool = Field(False, description="Choose the radius by cross-validation on the training rows.")
    folds: int = Field(5, ge=2, description="The folds of that cross-validation.")

    @field_validator("constant", mode="before")
    @classmethod
    def _from_a_table(cls, given: Any) -> Any:
        return [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else given

    @property
    def constants(self) -> dict[str, float]:
        """The given constants, by name."""
        return {name.strip(): float(value) for name, _, value in (item.partition("=") for item in self.constant)}

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        try:
            undrawn = "--constant" if self.constants else "--no-measure" if self.measure is False else None
        except ValueError:
            raise ValueError("--constant takes NAME=NUMBER, as in gamma_l=43") from None
        size = "--radius" if self.radius else "--penalty" if self.penalty else None
        file = "--data" if self.data else "--instance" if self.instance else None
        for first, second in (
            (undrawn, file),
            (undrawn, self.measure and "--measure"),
            (undrawn, self.search_samples and "--search-samples"),
            (undrawn, self.iterations is not None and "--iterations"),
            (undrawn, size),
            (undrawn, self.schedule_option),
            (self.search_samples and "--search-samples", file),
            (self.cross_validate and "--cross-validate", size),
        ):
            if first and second:
                raise ValueError(f"{first} does not go with {second}")
        if self.cross_validate and not self.data:
            raise ValueError("--cross-validate needs --data; where θ* is known, the radius is its norm")
        if "folds" in self.model_fields_set and not self.cross_validate:
            raise ValueError("--folds needs --cross-validate")
        if "share" in self.model_fields_set and not self.link_loss:
            raise ValueError("--share needs --link-loss: without it nothing is random")
        return self


main = command("plan", PlanSettings, "Which method, step, gossip rounds and samples do I need?")

if __name__ == "__main__":
    main()
