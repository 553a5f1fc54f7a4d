"""The command `reproduce`, and its settings."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checks.cli import command
from checks.inputs.problem_settings import DataSettings
from checks.inputs.settings import CommandSettings


class ReproduceSettings(CommandSettings):
    """An experiment, and its sizes or its data."""

    experiment: Literal["eyedata", "invariance", "dimension"] | None = None
    quick: bool = Field(False, description="Smaller sizes, fewer seeds and fewer iterations: a few seconds.")
    seeds: int | None = Field(
        None, ge=1, description="Draws at each d.  [default: 30 for invariance, 10 for dimension]"
    )
    dims: list[Annotated[int, Field(ge=10)]] | None = Field(None, description="Other values of d, as 1000,10000.")
    data: Path | None = Field(None, description="eyedata.rda, from the R package NormalBetaPrime.")
    response: str | None = Field(None, description="The response's name, if eyedata is in another format.")
    features: str | None = Field(None, description="The design's name, likewise.")

    @field_validator("features", mode="before")
    @classmethod
    def _as_csv(cls, names: Any) -> Any:
        return DataSettings._as_csv(names)

    @field_validator("dims", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        items = given if isinstance(given, list | tuple) else [given]
        return None if given is None else [part for item in items for part in str(item).split(",")]

    @model_validator(mode="after")
    def _fits_the_experiment(self) -> Self:
        real = self.experiment == "eyedata"
        if real and self.data is None:
            raise ValueError("eyedata needs --data FILE: data/eyedata.rda of the R package NormalBetaPrime 2.2")
        for name in ("seeds", "dims") if real else ("data", "response", "features"):
            if getattr(self, name) is not None:
                raise ValueError(f"--{name} does not go with {self.experiment or 'the built-in example'}")
        return self


_HELP = """Do the paper's experiments come out? EXPERIMENT is eyedata, invariance or dimension.

Without it, the quick form of invariance is run."""

main = command("reproduce", ReproduceSettings, _HELP, argument="experiment")

if __name__ == "__main__":
    main()
