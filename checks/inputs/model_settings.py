"""The settings of a synthetic problem."""

from typing import Literal

from pydantic import Field

from checks.inputs.settings import Settings


class ModelSettings(Settings):
    """A statistical model and its sizes."""

    model: Literal["gaussian"] = Field("gaussian", description="The statistical model of a synthetic problem.")
    dim: int = Field(20, ge=1, description="Features d.")
    samples: int = Field(200, ge=1, description="Rows per agent n.")
    sparsity: int | None = Field(None, ge=1, description="Non-zero entries of θ*.  [default: 3, at most d]")
    noise: float = Field(0.5, ge=0, description="The noise's standard deviation σ.")
    covariance: str = Field("identity", description="Σ: identity, toeplitz:R, or an .npy file.")
