"""The command `falsify`, and its settings."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checks.cli import command
from checks.inputs.settings import CommandSettings, PluginSettings

_SEARCH_ONLY = ("trials", "seed", "min_agents", "max_agents", "max_dim", "norm", "save", "tightness")


class SearchSettings(PluginSettings):
    """How a statement is put to the test."""

    repaired: bool = Field(False, description="For an erratum's id, take the repaired form instead of the printed.")
    method: str | None = Field(None, description="For a bound on several methods, run only this.  [default: each]")
    trials: int = Field(10_000, ge=1, le=10**8, description="The most cases to try.")
    seed: int = Field(0, ge=0, description="Seed of the search.")
    min_agents: int = Field(1, ge=1, le=12, description="The fewest agents in a case.")
    max_agents: int = Field(5, ge=1, le=12, description="The most agents in a case, if above --min-agents.")
    max_dim: int = Field(4, ge=1, le=16, description="The most features in a case.")
    norm: Literal["any", "l1", "nuclear", "scaled", "repeated"] = Field(
        "any", description="R; scaled is a multiple of ℓ1, and repeated is ℓ1 with many copies of one feature."
    )
    drop: list[str] = Field([], description="Search without this premise. Repeatable. With each, try them in turn.")
    tightness: bool = Field(False, description="Search on for the largest ratio of the left side to the right.")
    save: Path | None = Field(None, description="The .npz file for a counterexample.  [default: results/NAME.npz]")
    replay: Path | None = Field(None, description="Evaluate this saved case instead of searching.")

    @field_validator("drop", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _search_or_replay(self) -> Self:
        if "each" in self.drop and (len(self.drop) > 1 or self.replay):
            raise ValueError("--drop each goes with no other --drop, and not with --replay")
        if self.min_agents > self.max_agents and "max_agents" in self.model_fields_set:
            raise ValueError("--min-agents is above --max-agents")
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
