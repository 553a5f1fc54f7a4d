"""The command `fit`, and its settings."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checks.cli import command
from checks.core.world import on_every_process
from checks.inputs.problem_settings import DataSettings, NetworkSettings
from checks.inputs.settings import CommandSettings


class FitSettings(CommandSettings, NetworkSettings, DataSettings):
    """Everything that a fit depends on."""

    family: Literal["gaussian", "binomial"] = Field("gaussian", description="Least squares, or logistic regression.")
    positive: str | None = Field(
        None, description="The values of the response that count as 1, as A,B.  [default: the later of two]"
    )
    penalty: float | None = Field(
        None, ge=0, description="The lasso's λ; 0 fits with none.  [default: chosen by cross-validation]"
    )
    unpenalized: str | None = Field(None, description="Features that stay out of the penalty, as A,B.")
    site_intercepts: bool = Field(False, description="Give each site an intercept of its own.")
    tolerance: float = Field(1e-6, gt=0, lt=1, description="Stop at this KKT residual, as a share of λ_max.")
    folds: int = Field(10, ge=2, le=100, description="The folds of the cross-validation.")
    iterations: int = Field(100_000, ge=1, description="Give up after this many at one penalty.")
    seed: int = Field(0, ge=0, description="Seed of the folds and of a random graph.")
    rounds: int | None = Field(None, ge=1, le=10**4, description="Gossip rounds K in an iteration.  [default: 1]")
    standardize: bool = Field(True, description="Penalize each coefficient per standard deviation of its feature.")

    @field_validator("positive", "unpenalized", mode="before")
    @classmethod
    def _as_names(cls, names: Any) -> Any:
        return cls._as_csv([names] if isinstance(names, int | float) else names)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.data is None:
            raise ValueError("give the sites' rows with --data")
        if self.positive and self.family != "binomial":
            raise ValueError("--positive goes only with --family binomial")
        if self.penalty is not None and "folds" in self.model_fields_set:
            raise ValueError("--folds does not go with --penalty, which leaves nothing to cross-validate")
        return self


_HELP = """What are the coefficients of a lasso across sites that keep their rows?

Under mpiexec each process is a site, and opens only its own file. The exit status is 1 if the fit does not converge.
"""

main = command("fit", FitSettings, _HELP, around=on_every_process)

if __name__ == "__main__":
    main()
