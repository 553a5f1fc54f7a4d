"""The settings that describe a problem."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checks.inputs.model_settings import ModelSettings
from checks.inputs.settings import Settings


class DataSettings(Settings):
    """How a data file is read."""

    data: Path | None = Field(None, description="CSV, TSV, Excel, R, MATLAB, NumPy or LIBSVM.")
    response: str | None = Field(None, description="The response's column or variable.")
    features: str | None = Field(None, description="The design's variable, or columns as A,B,C.  [default: the rest]")
    ignore: str | None = Field(None, description="Columns to leave out, as A,B,C.")
    agent_column: str | None = Field(None, description="The column that says which agent holds each row.")
    sheet: str | None = Field(None, description="The workbook's sheet.  [default: the only one with data]")
    train_rows: int | None = Field(None, ge=1, description="Train on the first K rows and test on the rest.")
    standardize: bool = Field(True, description="Centre and scale the features, and centre the response.")

    @field_validator("features", "ignore", mode="before")
    @classmethod
    def _as_csv(cls, names: Any) -> Any:
        """TOML and Python give a list where the command line gives A,B,C."""
        if isinstance(names, list | tuple):
            return ",".join('"{}"'.format(str(name).replace('"', '""')) for name in names)
        return names


class NetworkSettings(Settings):
    """Who talks to whom."""

    graph: str = Field("ring", description="ring, path, star, grid, complete, erdos-renyi:P, or a file: a graph or W.")
    agents: int = Field(5, ge=1, description="Agents m. A graph file or an agent column sets it.")
    weights: Literal["metropolis", "lazy"] = Field("metropolis", description="The gossip weights on the graph.")
    rounds: int | None = Field(None, ge=1, description="Gossip rounds K.  [default: the theorem's choice]")

    @field_validator("graph", mode="before")
    @classmethod
    def _as_text(cls, graph: Any) -> Any:
        return os.fspath(graph) if isinstance(graph, os.PathLike) else graph


class ProblemSettings(NetworkSettings, DataSettings, ModelSettings):
    """A synthetic problem, a data file or an exact instance, over a network."""

    instance: Path | None = Field(None, description="An .npz file with X, y, W and theta_star, used as given.")
    regularizer: Literal["l1", "nuclear"] = Field("l1", description="The norm, for an instance or a data file.")
    radius: float | None = Field(
        None, gt=0, description="The constraint's radius.  [default: R(θ*), or one that binds]"
    )
    seed: int = Field(0, ge=0, description="Seed of the synthetic problem and of a random graph.")

    @property
    def open_rounds(self) -> Literal["auto"] | None:
        """The theorem chooses K unless it was given, or W is an instance's, which is used as it is."""
        return "auto" if self.rounds is None and self.instance is None else None

    @field_validator("radius")
    @classmethod
    def _in_range(cls, radius: float | None) -> float | None:
        if radius is not None and not 1e-60 <= radius <= 1e60:
            raise ValueError("it should lie within 1e-60 and 1e60")
        return radius

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        """A setting that would have no effect is a mistake, so say so."""
        synthetic, data = list(ModelSettings.model_fields), list(DataSettings.model_fields)
        if self.instance:
            source, unused = "--instance", ["agents", "graph", "weights", *synthetic, *data]
        elif self.data:
            source, unused = "--data", synthetic
        else:
            source, unused = "a synthetic problem", data
            norm = "nuclear" if self.model.startswith("matrix") else "l1"
            if "regularizer" in self.model_fields_set and self.regularizer != norm:
                raise ValueError(f"--regularizer {self.regularizer} does not go with {self.model}, which uses {norm}")
        for name in unused:
            if name in self.model_fields_set and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"--{name.replace('_', '-')} does not go with {source}")
        return self
