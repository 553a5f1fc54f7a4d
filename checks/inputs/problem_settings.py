"""The settings that describe a problem."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from checks.inputs.model_settings import ModelSettings

_SYNTHETIC_ONLY = tuple(ModelSettings.model_fields)
_DATA_ONLY = ("response", "features", "train_rows", "standardize")


class ProblemSettings(ModelSettings):
    """A synthetic problem, a data file or an exact instance, over a network."""

    data: Path | None = Field(None, description="A data file.")
    response: str | None = Field(None, description="The response's column or variable.")
    features: str | None = Field(None, description="The design's variable, or its columns as A,B,C.")
    radius: float | None = Field(
        None, gt=0, description="The constraint's radius.  [default: R(θ*), or one that binds]"
    )
    train_rows: int | None = Field(None, ge=1, description="Train on the first K rows and test on the rest.")
    standardize: bool = Field(True, description="Centre and scale the features, and centre the response.")

    instance: Path | None = Field(None, description="An .npz file with X, y, W and theta_star, used as given.")
    regularizer: Literal["l1", "nuclear"] = Field("l1", description="The norm, for an instance or a data file.")

    graph: str = Field("ring", description="ring, path, star, grid, complete, erdos-renyi:P, or a file.")
    agents: int = Field(5, ge=1, description="Agents m. A graph file sets it.")
    seed: int = Field(0, ge=0, description="Seed of the synthetic problem and of a random graph.")
    weights: Literal["metropolis", "lazy"] = Field("metropolis", description="The gossip weights on the graph.")
    rounds: int | None = Field(None, ge=1, description="Gossip rounds K.  [default: the theorem's choice]")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        """A setting that would have no effect is a mistake, so say so."""
        unused: tuple[str, ...]
        if self.instance:
            source, unused = (
                "--instance",
                ("data", "agents", "graph", "weights", *_SYNTHETIC_ONLY, *_DATA_ONLY),
            )
        elif self.data:
            source, unused = "--data", _SYNTHETIC_ONLY
        else:
            source, unused = "a synthetic problem", (*_DATA_ONLY, "regularizer")
        for name in unused:
            if name in self.model_fields_set and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"--{name.replace('_', '-')} does not go with {source}")
        return self
