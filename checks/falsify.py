"""The command `falsify`, and its settings."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from checks.cli import command
from checks.inputs.settings import CommandSettings, PluginSettings

_SEARCH_ONLY = ("trials", "seed", "max_agents", "max_dim", "norm", "save")


class SearchSettings(PluginSettings):
    """How a statement is put to the test."""

    repaired: bool = Field(False, description="For an erratum's id, take the repaired form instead of the printed.")
    method: str | None = Field(None, description="For a bound on several methods, run only this.  [default: each]")
    trials: int = Field(10_000, ge=1, le=10**8, description="The most cases to try.")
    seed: int = Field(0, ge=0, description="Seed of the search.")
    max_agents: int = Field(5, ge=1, le=12, description="The most agents in a case.")
    max_dim: int = Field(4, ge=1, le=16, description="The most features in a case.")
    norm: Literal["any", "l1", "nuclear", "scaled", "repeated"] = Field(
        "any", description="R; scaled is a multiple of ℓ1, and repeated is ℓ1 with many copies of one feature."
    )
    save: Path | None = Field(None, description="The .npz file for a counterexample.  [default: results/NAME.npz]")
    replay: Path | None = Field(None, description="Evaluate this saved case instead of searching.")

    @model_validator(mode="after")
    def _search_or_replay(self) -> Self:
        for name in _SEARCH_ONLY:
            if self.replay and name in self.model_fields_set:
                raise ValueError(f"--{name.replace('_', '-')} does not go with --replay")
        return self


class FalsifySettings(CommandSettings, SearchSettings):
    """The command names its statement."""

    name: str | None = Field(None, description="A lemma, a bound or the id of an erratum.")


_HELP = """Can a small instance break this inequality?

NAME is a lemma or a bound, or the id of an erratum for its printed form. An unknown name lists them all.
The exit status is 1 if a counterexample is found.
"""

main = command("falsify", FalsifySettings, _HELP, argument="name")

if __name__ == "__main__":
    main()
