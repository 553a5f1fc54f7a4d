"""The constraint sets: a norm R, its dual, and the exact projection on its ball."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from solvers.problem.arrays import Array, InputError, finite_array

BOUNDARY_TOLERANCE = 1e-12
"""Relative rounding that may leave a projected point outside its ball."""


@dataclass(frozen=True)
class Ball(ABC):
    """{θ : R(θ) ≤ radius}, where R sums `magnitudes`. Points are flat and lie along the last axis."""

    radius: float
    name: ClassVar[str]

    def __post_init__(self) -> None:
        if not 0 <= self.radius < math.inf:
            raise InputError(f"the radius must be finite and not negative, not {self.radius}")

    @abstractmethod
    def magnitudes(self, points: Array) -> Array:
        """The absolute entries or the singular values of each point."""

    @abstractmethod
    def project_rows(self, stack: Array) -> Array:
        """Project each row of a finite (k, d) array."""

    def norm(self, points: Array) -> Array:
        """R of each point."""
        return self.magnitudes(points).sum(axis=-1)

    def dual(self, points: Array) -> Array:
        """R* of each point."""
        return self.magnitudes(points).max(axis=-1)

    def contains(self, points: Array) -> bool:
        """Whether every point is feasible, up to rounding."""
        return bool(np.all(self.norm(points) <= self.radius * (1 + BOUNDARY_TOLERANCE)))

    def project(self, v: ArrayLike) -> Array:
        """The nearest feasible point to the vector v, or to each row of v, in float64."""
        points = np.atleast_1d(finite_array("the point to project", v))
        return self.project_rows(points.reshape(-1, points.shape[-1])).reshape(points.shape)


@dataclass(frozen=True)
class L1Ball(Ball):
    """The ball of the ℓ1 norm."""

    name: ClassVar[str] = "l1"

    def magnitudes(self, points: Array) -> Array:
        return np.abs(points)

    def project_rows(self, stack: Array) -> Array:
        return np.copysign(shrink(np.abs(stack), self.radius), stack)


@dataclass(frozen=True)
class NuclearBall(Ball):
    """The ball of the nuclear norm, for p×p matrices flattened row by row."""

    name: ClassVar[str] = "nuclear"

    def magnitudes(self, points: Array) -> Array:
        return np.asarray(np.linalg.svd(matrices(points), compute_uv=False), dtype=np.float64)

    def project_rows(self, stack: Array) -> Array:
        return self._project_matrices(matrices(stack)).reshape(stack.shape)

    def project(self, v: ArrayLike) -> Array:
        """The nearest feasible point to v, which is one matrix or one flat vector of p² entries."""
        point = finite_array("the point to project", v)
        return self._project_matrices(point[None])[0] if point.ndim == 2 else super().project(point)

    def _project_matrices(self, stack: Array) -> Array:
        left, values, right = np.linalg.svd(stack, full_matrices=False)
        projected = (left * shrink(values, self.radius)[:, None, :]) @ right
        return np.where((values.sum(axis=1) <= self.radius)[:, None, None], stack, projected)


BALLS: dict[str, type[Ball]] = {"l1": L1Ball, "nuclear": NuclearBall}


def matrices(points: Array) -> Array:
    """View flat points as p×p matrices. They must be finite, or the SVD may never return."""
    dim = points.shape[-1]
    side = math.isqrt(dim)
    if side * side != dim:
        raise InputError(f"the nuclear norm needs d = p² features, but d = {dim} is not a square")
    return finite_array("the matrix", points).reshape(*points.shape[:-1], side, side)


def shrink(magnitudes: Array, radius: float) -> Array:
    """Lower each non-negative row by one threshold, clipping at 0, until it sums to at most `radius`."""
    # Measured from the row's largest entry, a small radius is not lost beside huge entries.
    depth = np.minimum(magnitudes.max(axis=1, keepdims=True) - magnitudes, radius)
    levels = (radius + np.cumsum(np.sort(depth, axis=1), axis=1)) / np.arange(1, depth.shape[1] + 1)
    shrunk = np.maximum(levels.min(axis=1, keepdims=True) - depth, 0)
    return np.where(magnitudes.sum(axis=1, keepdims=True) <= radius, magnitudes, shrunk)
