"""The loss of one row, as a function φ(u, y) of its linear predictor u = xᵀθ."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from solvers.problem.arrays import Array


@runtime_checkable
class Loss(Protocol):
    """A convex φ(u, y), taken entry by entry."""

    @property
    def curvature(self) -> tuple[float, float]:
        """The least and the largest φ″. They serve to choose steps, and no bound believes them."""

    def value(self, u: Array, y: Array) -> Array:
        """φ."""

    def derivative(self, u: Array, y: Array) -> Array:
        """∂φ/∂u."""


@dataclass(frozen=True)
class Squared:
    """Least squares: φ = ½(u − y)²."""

    curvature: ClassVar[tuple[float, float]] = (1.0, 1.0)

    def value(self, u: Array, y: Array) -> Array:
        return (u - y) ** 2 / 2

    def derivative(self, u: Array, y: Array) -> Array:
        return u - y


SQUARED = Squared()


@dataclass(frozen=True)
class Logistic:
    """Logistic regression, for y in {0, 1}: φ = log(1 + eᵘ) − yu."""

    curvature: ClassVar[tuple[float, float]] = (0.0, 0.25)

    def value(self, u: Array, y: Array) -> Array:
        return y * np.logaddexp(0, -u) + (1 - y) * np.logaddexp(0, u)

    def derivative(self, u: Array, y: Array) -> Array:
        from scipy.special import expit

        return np.asarray(expit(u) - y)
