"""The keywords of the public calls, for editors and type checkers.

Each is a command's option with `_` for `-`. Its default, its limits and its meaning are those of the command's
settings, which `dgd2 COMMAND --help` lists.
"""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from pandas import DataFrame

File: TypeAlias = str | PathLike[str]
Files: TypeAlias = File | Sequence[File]
Names: TypeAlias = str | Sequence[str]


class _Model(TypedDict, total=False):
    model: Literal["gaussian", "subgaussian", "matrix-regression", "matrix-completion"]
    dim: int
    width: int | None
    samples: int
    sparsity: int | None
    q: float
    noise: float
    covariance: str
    spikiness: float | None
    agents: int
    seed: int


class _Network(TypedDict, total=False):
    graph: File
    directed: bool
    link_loss: float
    weights: Literal["metropolis", "lazy"]
    gossip: Literal["plain", "chebyshev"]
    rounds: int | None


class _Run(TypedDict, total=False):
    step: float | None
    iterations: int | None


class _Bracket(TypedDict, total=False):
    certificate_dim: int | None
    tighten: bool


class _Data(TypedDict, total=False):
    data: "Files | DataFrame | Mapping[str, DataFrame] | None"
    response: str | None
    features: Names | None
    ignore: Names | None
    categorical: Names | None
    drop_incomplete: bool
    missing: str | float | Sequence[str | float]
    transpose: bool
    agent_column: str | None
    sheet: str | None
    train_rows: int | None
    standardize: bool


class FitOptions(_Data, _Network, total=False):
    """Those of `fit_model`."""

    family: Literal["gaussian", "binomial"]
    positive: str | float | Sequence[str | float] | None
    penalty: float | None
    unpenalized: Names | None
    site_intercepts: bool
    tolerance: float
    folds: int
    iterations: int
    agents: int
    seed: int


class ProblemOptions(_Model, _Network, _Data, total=False):
    """Those of `load_problem` and `verify_result`."""

    entries: Names | None
    instance: File | None
    regularizer: Literal["l1", "nuclear"]
    radius: float | None
    penalty: float | None
    form: Literal["constrained", "penalized"]


class AgentOptions(ProblemOptions, _Run, total=False):
    """Those of `run_agents`."""

    method: str
    momentum: float
    plugin: Files


class PlanOptions(ProblemOptions, _Run, total=False):
    """Those of `plan_run`."""

    schedule: bool
    momentum: float | None
    tolerance: float
    round_seconds: float | None
    iteration_seconds: float | None
    share: float
    search_seconds: float
    certificate_dim: int | None
    target: float | None
    measure: bool | None
    constant: Mapping[str, float] | Sequence[str]
    search_samples: bool | None
    cross_validate: bool
    folds: int
    plugin: Files


class SweepOptions(ProblemOptions, _Run, _Bracket, total=False):
    """Those of `run_sweep`."""

    theorem: str
    bound: Names
    cone_dim: int | None
    limit_seconds: float | None
    vary: Mapping[str, Iterable[object]] | Names
    seeds: int | None
    workers: int | None
    scheduler: str | None
    require: str | None
    plugin: Files
    json: File | None
    out: File | None


class SearchOptions(TypedDict, total=False):
    """Those of `find_counterexample`."""

    repaired: bool
    trials: int
    seed: int
    min_agents: int
    max_agents: int
    drop: Names
    tightness: bool
    max_dim: int
    norm: Literal["any", "l1", "nuclear", "scaled", "repeated"]
    save: File | None
    replay: File | None
    plugin: Files


class _Claim(_Model, _Bracket, total=False):
    c_tau: float
    c_noise: float
    c_samples: float
    c_tail: float
    c_union: float


class ConcentrationOptions(_Claim, total=False):
    """Those of `measure_concentration`."""

    draws: int


class CorollaryOptions(_Claim, _Network, _Run, total=False):
    """Those of `apply_corollary`."""

    c_rate: float
    c_error: float
    kappa: float | None
    lq_radius: float | None
    rho: float | None
    run: bool
