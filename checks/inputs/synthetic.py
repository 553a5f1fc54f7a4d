"""The synthetic problem that the settings describe."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.files import fingerprint, reading
from checks.inputs.problem_settings import ModelSettings, ProblemSettings
from solvers import InputError, Network, Problem
from solvers.problem import Covariance, models
from solvers.problem.covariance import Given, Identity, Toeplitz

_EXACT_SPECTRUM_DIM = 10_000


def synthetic_problem(settings: ProblemSettings, network: Network, first: int = 0) -> Problem:
    """One draw from the statistical model, for the agents from `first` on."""
    model, origin = build_model(settings)
    problem = models.draw(model, network, settings.seed, first)
    ball = replace(problem.ball, radius=settings.radius or problem.ball.radius)
    return replace(problem, ball=ball, origin={**problem.origin, **origin})


def build_model(settings: ModelSettings) -> tuple[models.Model, dict[str, Any]]:
    """The model, and the fingerprint of any file that it was read from."""
    covariance, origin = _covariance(settings.covariance, settings.columns)
    sizes = (settings.samples, settings.kept, settings.noise, settings.q, settings.spikiness)
    shape = None if settings.width in (None, settings.dim) else settings.sides
    return models.Model(settings.model, covariance, *sizes, shape), origin


def spectrum(text: str, dim: int) -> tuple[float, float, float]:
    """μ, L and the largest diagonal entry of Σ. A large Toeplitz Σ gets its limits, which bound μ and L at any d."""
    if text == "identity":
        return 1.0, 1.0, 1.0
    if text.startswith("toeplitz") and dim > _EXACT_SPECTRUM_DIM:
        r = abs(float(_covariance(text, 2)[0].dense()[0, 1]))
        return (1 - r) / (1 + r), (1 + r) / (1 - r), 1.0
    sigma = _covariance(text, dim)[0]
    return sigma.mu, sigma.L, float(sigma.diagonal().max())


def _covariance(text: str, dim: int) -> tuple[Covariance, dict[str, Any]]:
    if text == "identity":
        return Identity(dim), {}
    if text.startswith("toeplitz"):
        try:
            correlation = float(text.removeprefix("toeplitz:"))
        except ValueError:
            raise InputError(f"covariance toeplitz:R needs a correlation, as in toeplitz:0.5, not {text!r}") from None
        return Toeplitz(dim, correlation), {}
    path = Path(text)
    with reading(path, "an .npy matrix"):
        matrix = np.load(path, allow_pickle=False)
    return Given(dim, matrix), {"covariance_file": fingerprint(path)}
