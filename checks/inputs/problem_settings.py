"""The settings that describe a problem, and those of a check on it."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, InstanceOf, field_validator, model_validator

from checks.inputs.settings import BracketSettings, CommandSettings, PluginSettings, RunSettings, Settings
from solvers import InputError


class ModelSettings(Settings):
    """A statistical model and its sizes."""

    model: Literal["gaussian", "subgaussian", "matrix-regression", "matrix-completion"] = Field(
        "gaussian", description="The statistical model of a synthetic problem."
    )
    dim: int = Field(20, ge=1, le=10**30, description="Features d, or the rows p of a matrix.")
    width: int | None = Field(None, ge=1, le=10**30, description="The columns of a matrix.  [default: dim]")
    samples: int = Field(200, ge=1, description="Rows per agent n.")
    sparsity: int | None = Field(None, ge=1, description="Non-zero entries of θ*, or its rank.  [default: 3, or dim]")
    q: float = Field(0.0, ge=0, le=1, description="Above 0, θ* is weakly sparse: a tail falls as j^(−1/q).")
    noise: float = Field(0.5, ge=0, description="The noise's standard deviation σ.")
    covariance: str = Field("identity", description="Σ: identity, toeplitz:R, or an .npy file.")
    spikiness: float | None = Field(
        None, ge=1, description="The a of matrix completion's box ‖Θ‖_∞ ≤ a/√d.  [default: twice that of Θ*]"
    )

    @property
    def is_matrix(self) -> bool:
        """Whether θ* is a matrix."""
        return self.model.startswith("matrix")

    @property
    def sides(self) -> tuple[int, int]:
        """The rows and columns of a matrix. For a vector, both are d."""
        return self.dim, self.width or self.dim

    @property
    def kept(self) -> int:
        """The sparsity or rank, with its default."""
        return self.sparsity or min(3, *self.sides)

    @property
    def columns(self) -> int:
        """d, which counts the entries in the matrix models."""
        return math.prod(self.sides) if self.is_matrix else self.dim

    @model_validator(mode="after")
    def _fits_the_model(self) -> Self:
        if self.model == "matrix-completion" and self.covariance != "identity":
            raise ValueError("--covariance does not go with matrix-completion, whose uniform entries give Σ = I")
        if self.model != "matrix-completion" and self.spikiness is not None:
            raise ValueError("--spikiness goes only with --model matrix-completion")
        if self.width is not None and not self.is_matrix:
            raise ValueError("--width goes only with --model matrix-regression or matrix-completion")
        if self.width is not None and self.kept > min(self.sides):
            raise ValueError(f"sparsity is {self.kept}, but a {self.dim} × {self.width} matrix has no such rank")
        return self


class NetworkSettings(Settings):
    """Who talks to whom."""

    graph: str = Field(
        "ring",
        description="ring, path, star, grid, complete, exponential, one-peer, erdos-renyi:P, or a file: a graph or W.",
    )
    directed: bool = Field(False, description="The edges of the graph file are one-way, and W need not be symmetric.")
    link_loss: float = Field(0.0, description="The chance that a link fails in a round. The draws follow --seed.")
    agents: int = Field(5, ge=1, description="Agents m. A graph file or an agent column sets it.")
    weights: Literal["metropolis", "lazy"] = Field("metropolis", description="The gossip weights on the graph.")
    rounds: int | None = Field(None, ge=1, le=10**9, description="Gossip rounds K.  [default: the theorem's choice]")
    gossip: Literal["plain", "chebyshev"] = Field(
        "plain", description="How K rounds make a mixing step: W to the power K, or Chebyshev's faster polynomial."
    )

    @field_validator("graph", mode="before")
    @classmethod
    def _as_text(cls, graph: Any) -> Any:
        return os.fspath(graph) if isinstance(graph, os.PathLike) else graph

    @field_validator("link_loss")
    @classmethod
    def _a_chance(cls, loss: float) -> float:
        if not 0 <= loss < 1:
            raise ValueError("it should lie in [0, 1), as 0.2 does for 20%")
        return loss


@dataclass(frozen=True, eq=False)
class Frames:
    """DataFrames by site. A lone one stands under None."""

    by_site: Mapping[str | None, Any]


class DataSettings(Settings):
    """How data files are read."""

    data: list[Path] | Path | InstanceOf[Frames] | None = Field(
        None, description="A table, or an R, MATLAB or NumPy file. Repeat it, or give a folder, for a file per site."
    )
    response: str | None = Field(None, description="The response's column or variable.")
    features: str | None = Field(None, description="The design's variable, or columns as A,B,C.  [default: the rest]")
    ignore: str | None = Field(None, description="Columns to leave out, as A,B,C.")
    categorical: str | None = Field(None, description="Columns to code as indicators of their levels, as A,B,C.")
    drop_incomplete: bool = Field(False, description="Leave out the rows that lack a value in a column that is used.")
    missing: list[str] = Field(
        [], description="WORD or COLUMN=WORD stands for a gap, as -9 or chol=0; none: only empty cells do. Repeatable."
    )
    transpose: bool = Field(False, description="The file has a sample in each column.")
    agent_column: str | None = Field(None, description="The column that says which agent holds each row.")
    sheet: str | None = Field(None, description="The workbook's sheet.  [default: the only one with data]")
    train_rows: int | None = Field(None, ge=1, description="Train on each file's first K rows and test on the rest.")
    standardize: bool = Field(True, description="Centre and scale the features, and centre the response.")

    @field_validator("data", mode="before")
    @classmethod
    def _as_sources(cls, given: Any) -> Any:
        """A list of one path becomes that path, which is how results store it."""
        if given is None or isinstance(given, str | os.PathLike | Frames):
            return given
        if _is_frame(given):
            return Frames({None: given})
        if isinstance(given, Mapping) and given and all(map(_is_frame, given.values())):
            if len(set(map(str, given))) == len(given):
                return Frames({str(site): frame for site, frame in given.items()})
        elif isinstance(given, list | tuple) and given and all(isinstance(p, str | os.PathLike) and p for p in given):
            return given[0] if len(given) == 1 else [os.path.expanduser(path) for path in given]
        raise ValueError("it takes a file, a folder or a list of files; in Python also a DataFrame, or one by site")

    @field_validator("missing", mode="before")
    @classmethod
    def _as_words(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @field_validator("features", "ignore", "categorical", mode="before")
    @classmethod
    def _as_csv(cls, names: Any) -> Any:
        """TOML and Python give a list where the command line gives A,B,C."""
        if isinstance(names, list | tuple):
            return ",".join('"{}"'.format(str(name).replace('"', '""')) for name in names) or None
        return names

    def given_options(self) -> dict[str, Any]:
        """As any settings', which a DataFrame cannot be among."""
        if isinstance(self.data, Frames):
            raise InputError("a sweep's runs read their data from files, so save each DataFrame with to_csv")
        return super().given_options()


def _is_frame(value: Any) -> bool:
    """Asked without importing pandas, which --help must not wait for."""
    return hasattr(value, "iloc") and hasattr(value, "columns")


class EntriesSettings(DataSettings):
    """How data files are read, as a regression or as a matrix to complete."""

    entries: str | None = Field(
        None, description="ROW,COLUMN: each line is an observed entry of a matrix, with its labels in these columns."
    )

    @field_validator("entries", mode="before")
    @classmethod
    def _as_pair(cls, names: Any) -> Any:
        return cls._as_csv(names)

    @model_validator(mode="after")
    def _without_features(self) -> Self:
        for name in ("features", "categorical"):
            if self.entries and getattr(self, name):
                raise ValueError(f"--{name} does not go with --entries: a matrix to complete has no features")
        return self


class ProblemSettings(NetworkSettings, EntriesSettings, ModelSettings):
    """A synthetic problem, a data file or an exact instance, over a network."""

    instance: Path | None = Field(None, description="An .npz file with X, y, W and theta_star, used as given.")
    regularizer: Literal["l1", "nuclear"] = Field("l1", description="The norm, for an instance or a data file.")
    radius: float | None = Field(
        None, gt=0, description="The constraint's radius.  [default: R(θ*), or one that binds]"
    )
    penalty: float | None = Field(
        None, gt=0, description="The λ of loss + λ·norm, in place of --radius. On standardized data it is glmnet's."
    )
    form: Literal["constrained", "penalized"] = Field(
        "constrained", description="With --penalty: the agents project on the ball that λ sets, or apply λ itself."
    )
    seed: int = Field(0, ge=0, description="Seed of the synthetic problem and of a random graph.")

    @property
    def open_rounds(self) -> Literal["auto"] | None:
        """The theorem chooses K unless it was given, or W is an instance's, which is used as it is."""
        return "auto" if self.rounds is None and self.instance is None else None

    @field_validator("radius", "penalty")
    @classmethod
    def _in_range(cls, radius: float | None) -> float | None:
        if radius is not None and not 1e-60 <= radius <= 1e60:
            raise ValueError("it should lie within 1e-60 and 1e60")
        return radius

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        """A setting that would have no effect is a mistake, so say so."""
        if self.radius and self.penalty:
            raise ValueError("--penalty does not go with --radius: each sets the other")
        if self.form == "penalized" and not self.penalty:
            raise ValueError("--form penalized needs --penalty")
        synthetic, data = list(ModelSettings.model_fields), list(EntriesSettings.model_fields)
        if self.instance:
            source, unused = "--instance", ["agents", "graph", "weights", *synthetic, *data]
        elif self.data:
            source, unused = "--data", synthetic
            if self.entries and "regularizer" in self.model_fields_set and self.regularizer != "nuclear":
                raise ValueError(f"--regularizer {self.regularizer} does not go with --entries, which uses nuclear")
        else:
            source, unused = "a synthetic problem", data
            norm = "nuclear" if self.model.startswith("matrix") else "l1"
            if "regularizer" in self.model_fields_set and self.regularizer != norm:
                raise ValueError(f"--regularizer {self.regularizer} does not go with {self.model}, which uses {norm}")
        for name in unused:
            if name in self.model_fields_set and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"--{name.replace('_', '-')} does not go with {source}")
        return self


class CheckSettings(BracketSettings, RunSettings, ProblemSettings, PluginSettings):
    """Everything that a verdict depends on."""

    bound: list[str] = Field([], description="Check this bound too, as one from a --plugin. Repeatable.")
    cone_dim: int | None = Field(
        None, ge=0, description="The largest d at which the cone bound is computed.  [default: 20000]"
    )
    limit_seconds: float | None = Field(
        None, ge=0, le=1e9, description="The time budget of the limit bound; 0 skips it.  [default: 30]"
    )

    @field_validator("bound", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        items = given if isinstance(given, list | tuple) else [given]
        return [name.strip() for item in items for name in str(item).split(",")]


class TheoremSettings(CommandSettings, CheckSettings):
    """The settings of `theorem2` and `theorem3`."""

    theorem: ClassVar[str]
    require: str | None = Field(
        None, description="Exit with 1 unless the theorem is verified (verified), the bound NAME is, or any is (any)."
    )


class ClaimSettings(BracketSettings, ModelSettings):
    """A model over m agents, and the open constants of its high-probability claims."""

    agents: int = Field(5, ge=1, description="Agents m.")
    seed: int = Field(0, ge=0, description="Seed of what is drawn.")
    c_tau: float = Field(1.0, gt=0, description="Open constant: the factor of the Hessian's tolerance.")
    c_noise: float = Field(1.0, gt=0, description="Open constant: the factor of the matrix models' noise bounds.")
    c_samples: float = Field(1.0, gt=0, description="Open constant: the factor of the rows that are needed.")
    c_tail: float = Field(1.0, gt=0, description="Open constant: the factor in a failure probability's exponent.")
    c_union: float = Field(1.0, gt=0, description="Open constant: the factor in front of a failure probability.")

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named settings that the user set to a value."""
        return self.model_dump(include=set(names), exclude_unset=True, exclude_none=True)
