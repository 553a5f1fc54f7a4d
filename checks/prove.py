"""The command `prove`, and its settings."""

import math
from numbers import Real
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from checks.cli import command
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings, RunSettings


class ProveSettings(CommandSettings, RunSettings, ProblemSettings):
    """A method, and either a class of problems or one problem."""

    method: str = Field("dgd2", description="Any method made by from_map, also from a --plugin.")
    momentum: float = Field(0.0, ge=0, lt=1, description="β: take the step of dgd2, cta or atc at Θᵗ + β(Θᵗ − Θᵗ⁻¹).")
    pooled: str | None = Field(None, description="MU,L: the range of the pooled Hessian's eigenvalues.")
    local: str | None = Field(None, description="LOW,HIGH: the range of each agent's. LOW may be 0.")
    spectrum: list[str] | None = Field(
        None, description="LOW,HIGH: that of one mixing step, off the mean. Repeat it for bands; none is one agent."
    )
    claim: float | None = Field(None, gt=0, lt=1, description="A rate q² to prove or to refute.")
    step: float | None = Field(None, gt=0, description="The step α.  [default: the one with the best proved rate]")
    rounds: int | None = Field(None, ge=1, le=10**9, description="Gossip rounds K.  [default: 1]")

    @field_validator("pooled", "local", mode="before")
    @classmethod
    def _as_range(cls, given: Any) -> str | None:
        """Two numbers, as text. They are read as the decimals that they print as."""
        try:
            ends = given is None or [float(each) for each in (given.split(",") if isinstance(given, str) else given)]
        except (TypeError, ValueError):
            ends = []
        if ends is True:
            return None
        if len(ends) != 2 or not all(math.isfinite(end) and (not end or 1e-60 <= abs(end) <= 1e60) for end in ends):
            raise ValueError("it takes two numbers, as in 0.1,2, each 0 or of a size within 1e-60 and 1e60")
        return ",".join(map(repr, ends))

    @field_validator("spectrum", mode="before")
    @classmethod
    def _as_bands(cls, given: Any) -> Any:
        if given is None:
            return None
        bands = [given] if isinstance(given, str | Real) or any(isinstance(end, Real) for end in given) else list(given)
        alone = all(isinstance(band, str) and band.lower() == "none" for band in bands)
        return ["none"] if alone else [cls._as_range(band) for band in bands]

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        parts = {
            "--pooled": self.pooled,
            "--local": self.local or self.spectrum == ["none"],
            "--spectrum": self.spectrum,
        }
        if self.pooled or self.local or self.spectrum:
            if missing := [name for name, part in parts.items() if not part]:
                raise ValueError(f"a class needs {' and '.join(missing)} too")
            for name in (*ProblemSettings.model_fields, "iterations"):
                if getattr(self, name) != type(self).model_fields[name].default:
                    raise ValueError(f"--{name.replace('_', '-')} is for one problem, and does not go with a class")
        return self


main = command("prove", ProveSettings, "What rate can be proved for a method, on every problem of a class?")

if __name__ == "__main__":
    main()
