"""The command `corollaries`, and its settings."""

from typing import Self

from pydantic import Field, model_validator

from checks.cli import command
from checks.inputs.problem_settings import ClaimSettings, NetworkSettings
from checks.inputs.settings import CommandSettings, RunSettings

_RUN_ONLY = (*NetworkSettings.model_fields.keys() - {"agents"}, "iterations", "seed", "certificate_dim", "tighten")
_SIZES_ONLY = ("kappa", "lq_radius", "rho")


class CorollarySettings(RunSettings, NetworkSettings, ClaimSettings):
    """Everything that a corollary's numbers depend on."""

    c_rate: float = Field(1.0, gt=0, le=1, description="Open constant: the factor of Corollary 2's contraction.")
    c_error: float = Field(1.0, gt=0, description="Open constant: the factor of Corollary 2's error.")
    kappa: float | None = Field(None, ge=1, description="In place of --covariance: μ = 1 and L = η_Σ = κ.")
    lq_radius: float | None = Field(None, gt=0, description="In place of --sparsity: R_q, the sum of |θ*ⱼ|^q.")
    rho: float | None = Field(None, ge=0, lt=1, description="ρ after all rounds.  [default: the threshold]")

    run: bool = Field(False, description="Draw a problem, run DGD², and show each constant as measured too.")

    @model_validator(mode="after")
    def _no_idle_setting(self) -> Self:
        for name in self.given(*(_SIZES_ONLY if self.run else _RUN_ONLY)):
            reason = "does not go with --run, which measures it" if self.run else "needs --run"
            raise ValueError(f"--{name.replace('_', '-')} {reason}")
        for pair in (("kappa", "covariance"), ("lq_radius", "sparsity")):
            if len(self.given(*pair)) == 2:
                raise ValueError(f"give --{pair[0].replace('_', '-')} or --{pair[1]}, not both")
        return self


class CorollaryCommand(CommandSettings, CorollarySettings):
    """Those, and where the result goes."""


main = command(
    "corollaries", CorollaryCommand, "What do Corollaries 1–4 promise at these sizes, and how does a run compare?"
)

if __name__ == "__main__":
    main()
