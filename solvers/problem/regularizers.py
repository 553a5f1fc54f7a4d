"""What the agents apply after a gradient step: the projection on a norm's ball, or a penalty's proximal map."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from solvers.problem.arrays import Array, InputError, count, finite_array, positive
from solvers.problem.fista import fista
from solvers.problem.singular import LARGE_SIDE, all_values, largest_value
from solvers.problem.snapshot import snapshot

BOUNDARY_TOLERANCE = 1e-12
"""Relative rounding that may leave a projected point outside its ball."""

BOX_TOLERANCE = 1e-14
"""The projection of V on ball and box is exact once V and the box are moved by this share of ‖V‖_F."""

_BOX_ITERATIONS = 10_000


@runtime_checkable
class Penalty(Protocol):
    """A convex term beside the loss, which every agent applies whole. Points are flat and lie along the last axis."""

    def value(self, points: Array) -> Array:
        """Its value at each point."""

    def prox(self, stack: Array, step: float) -> Array:
        """For each row v of a finite (k, d) array, the θ that minimizes ½‖θ − v‖² + step·value(θ)."""


@dataclass(frozen=True)
class Ball(ABC):
    """{θ : R(θ) ≤ radius}, where R sums `magnitudes`. Points are flat and lie along the last axis."""

    radius: float
    name: ClassVar[str]
    entrywise: ClassVar[bool] = False
    """Whether R sums the absolute entries."""

    def __post_init__(self) -> None:
        if not 0 <= self.radius < math.inf:
            raise InputError(f"the radius must be finite and not negative, not {self.radius}")

    @property
    def built_in(self) -> bool:
        """Whether R is one of this module's. A user's subclass may have changed it."""
        return type(self).__module__ == __name__

    @abstractmethod
    def magnitudes(self, points: Array) -> Array:
        """The absolute entries or the singular values of each point."""

    @abstractmethod
    def project_rows(self, stack: Array) -> Array:
        """Project each row of a finite (k, d) array."""

    def sides(self, dim: int) -> tuple[int, int]:
        """The rows and columns of the matrix that a point of `dim` entries stands for, unless R is entrywise."""
        side = math.isqrt(dim)
        if side * side != dim:
            raise InputError(f"the nuclear norm needs d = p² features, or a shape, but d = {dim} is not a square")
        return side, side

    def matrices(self, points: Array) -> Array:
        """View flat points as matrices. They must be finite, or the SVD may never return."""
        return finite_array("the matrix", points).reshape(*points.shape[:-1], *self.sides(points.shape[-1]))

    def norm(self, points: Array) -> Array:
        """R of each point."""
        return self.magnitudes(points).sum(axis=-1)

    def dual(self, points: Array) -> Array:
        """R* of each point."""
        sizes = self.magnitudes(points)
        lengths = np.linalg.norm(points, axis=-1)
        if self.built_in or np.allclose(np.linalg.norm(sizes, axis=-1), lengths, rtol=1e-12, atol=0):
            return sizes.max(axis=-1)
        # The largest magnitude is the dual only if they are the lengths of orthogonal parts, which weights spoil.
        # Far along v, the projection lands where ⟨v, θ⟩/R(θ) is greatest.
        far = points * (1e10 * self.radius / np.where(lengths > 0, self.norm(points), 1))[..., None]
        best = self.project_rows(far.reshape(-1, far.shape[-1])).reshape(far.shape)
        return np.asarray((points * best).sum(axis=-1) / np.where(lengths > 0, self.norm(best), 1))

    def value(self, points: Array) -> Array:
        """As a `Penalty`, a ball adds nothing to the loss of its points."""
        return np.zeros(points.shape[:-1])

    def prox(self, stack: Array, step: float) -> Array:
        """The projection of each row, at any step."""
        return self.project_rows(stack)

    def support(self, direction: Array, near: Array) -> float:
        """The most of ⟨direction, θ⟩ over the set, or a bound on it that is exact where `near` attains it."""
        return self.radius * float(self.dual(direction))

    def contains(self, points: Array) -> bool:
        """Whether every point is feasible, up to rounding."""
        return bool(np.all(self.norm(points) <= self.radius * (1 + BOUNDARY_TOLERANCE)))

    def project(self, v: ArrayLike) -> Array:
        """The nearest feasible point to the vector v, or to each row of v, in float64."""
        points = np.atleast_1d(finite_array("the point to project", v))
        return self.project_rows(points.reshape(-1, points.shape[-1])).reshape(points.shape)


@dataclass(frozen=True)
class L1Ball(Ball):
    """The ball of the ℓ1 norm.

    Parameters
    ----------
    radius
        The most that the absolute entries may sum to.

    Examples
    --------
    >>> L1Ball(2).project([3, -2]).tolist()
    [1.5, -0.5]
    """

    name: ClassVar[str] = "l1"
    entrywise: ClassVar[bool] = True

    def magnitudes(self, points: Array) -> Array:
        return np.abs(points)

    def project_rows(self, stack: Array) -> Array:
        return np.copysign(shrink(np.abs(stack), self.radius), stack)


@dataclass(frozen=True)
class NuclearBall(Ball):
    """The ball of the nuclear norm, for matrices flattened row by row.

    Parameters
    ----------
    radius
        The most that the singular values may sum to.
    shape
        The matrices' rows and columns. None means square, of any size.
    """

    shape: tuple[int, int] | None = field(default=None, kw_only=True)
    name: ClassVar[str] = "nuclear"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape is not None:
            if np.shape(self.shape) != (2,):
                raise InputError(f"a shape is (rows, columns), not {self.shape!r}")
            vars(self)["shape"] = tuple(count("each side of the shape", side) for side in self.shape)

    def sides(self, dim: int) -> tuple[int, int]:
        if self.shape is None:
            return super().sides(dim)
        rows, columns = self.shape
        if rows * columns != dim:
            raise InputError(f"a {rows} × {columns} matrix has {rows * columns} entries, but d = {dim}")
        return self.shape

    def magnitudes(self, points: Array) -> Array:
        if self._is_large(points):
            return self._each(all_values, points)
        return np.asarray(np.linalg.svd(self.matrices(points), compute_uv=False), dtype=np.float64)

    def dual(self, points: Array) -> Array:
        quick = self.built_in and self._is_large(points)
        return self._each(largest_value, points) if quick else super().dual(points)

    def _is_large(self, points: Array) -> bool:
        return min(self.sides(points.shape[-1])) >= LARGE_SIDE

    def _each(self, measure: Callable[[Array], Array | float], points: Array) -> Array:
        return np.apply_along_axis(lambda point: measure(self.matrices(point)), -1, points)

    def project_rows(self, stack: Array) -> Array:
        return self._project_matrices(self.matrices(stack)).reshape(stack.shape)

    def project(self, v: ArrayLike) -> Array:
        """The nearest feasible point to v, which is one matrix or one flat vector of its entries."""
        point = finite_array("the point to project", v)
        return self._project_matrices(point[None])[0] if point.ndim == 2 else super().project(point)

    def _project_matrices(self, stack: Array) -> Array:
        left, values, right = np.linalg.svd(stack, full_matrices=False)
        projected = (left * shrink(values, self.radius)[:, None, :]) @ right
        return np.where((values.sum(axis=1) <= self.radius)[:, None, None], stack, projected)


@dataclass(frozen=True)
class BoxedNuclearBall(NuclearBall):
    """The matrices of the nuclear ball whose entries all lie within ±box.

    Parameters
    ----------
    radius, shape
        As for `NuclearBall`.
    box
        The largest size of an entry.
    """

    box: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.box > 0:
            raise InputError(f"the box must be above 0, not {self.box}")

    def contains(self, points: Array) -> bool:
        return super().contains(points) and bool(np.abs(points).max() <= self.box * (1 + BOUNDARY_TOLERANCE))

    def support(self, direction: Array, near: Array) -> float:
        plain = super().support(direction, near)
        if not (plain > 0 and near.any() and self.box < math.inf):
            return plain
        # Any share of the direction may be charged to the box. A projection's multiplier is the best share.
        reach = float(np.linalg.norm(near) / np.linalg.norm(direction))
        share = self._intersect(self.matrices(near + reach * direction))[1].ravel() / reach
        return min(plain, super().support(direction - share, near) + self.box * float(np.abs(share).sum()))

    def _project_matrices(self, stack: Array) -> Array:
        projected = super()._project_matrices(stack)
        for row in np.flatnonzero(np.abs(projected).max(axis=(1, 2)) > self.box):
            projected[row] = self._intersect(stack[row])[0]
        return projected

    def _intersect(self, point: Array) -> tuple[Array, Array]:
        """The projection and the box's multiplier, by FISTA on the dual, whose plain steps are Dykstra's.

        Projecting on one set and then the other is feasible, but not nearest.
        """
        tolerance, onto_ball = BOX_TOLERANCE * np.linalg.norm(point), super()._project_matrices
        in_box = apart = point

        def descend(multiplier: Array) -> Array:
            nonlocal in_box, apart
            in_ball = onto_ball((point - multiplier)[None])[0]
            in_box = np.clip(multiplier + in_ball, -self.box, self.box)
            return multiplier + (apart := in_ball - in_box)

        for multiplier in islice(fista(np.zeros_like(point), descend), _BOX_ITERATIONS):
            if np.linalg.norm(apart) <= tolerance:
                size = float(np.linalg.norm(in_box, "nuc"))
                return (in_box * (self.radius / size) if size > self.radius else in_box), multiplier
        raise InputError(
            f"the projection on ball and box did not reach its tolerance from a point of norm "
            f"{np.linalg.norm(point):.3g}, with radius {self.radius:.3g}: lower the step, or widen the box"
        )


@dataclass(frozen=True, eq=False)
class L1Penalty:
    """λ Σⱼ wⱼ|θⱼ|, the lasso's. A weight of 0 leaves its coordinate unpenalized.

    Parameters
    ----------
    strength
        λ.
    weights
        The wⱼ. None means 1 for each.
    """

    strength: float
    weights: Array | None = None

    name: ClassVar[str] = "l1"

    def __post_init__(self) -> None:
        positive("the penalty", self.strength)
        if self.weights is not None:
            weights = vars(self)["weights"] = snapshot(finite_array("the weights", self.weights))
            if weights.ndim != 1 or weights.min() < 0:
                raise InputError("the weights of a penalty must be a vector with no negative entry")

    def thresholds(self, dim: int) -> Array:
        """λwⱼ for each of `dim` coordinates."""
        if self.weights is not None and len(self.weights) != dim:
            raise InputError(f"the penalty has {len(self.weights)} weights, but there are {dim} features")
        return np.broadcast_to(self.strength * (1.0 if self.weights is None else self.weights), dim)

    def value(self, points: Array) -> Array:
        return np.abs(points) @ self.thresholds(points.shape[-1])

    def prox(self, stack: Array, step: float) -> Array:
        limits = step * self.thresholds(stack.shape[-1])
        return stack - np.clip(stack, -limits, limits)


@dataclass(frozen=True)
class NuclearPenalty:
    """λ times the nuclear norm, for matrices flattened row by row.

    Parameters
    ----------
    strength
        λ.
    shape
        The matrices' rows and columns. None means square.
    """

    strength: float
    shape: tuple[int, int] | None = None

    name: ClassVar[str] = "nuclear"

    def __post_init__(self) -> None:
        positive("the penalty", self.strength)

    def value(self, points: Array) -> Array:
        return self.strength * NuclearBall(1.0, shape=self.shape).norm(points)

    def prox(self, stack: Array, step: float) -> Array:
        left, values, right = np.linalg.svd(NuclearBall(1.0, shape=self.shape).matrices(stack), full_matrices=False)
        return ((left * np.maximum(values - step * self.strength, 0)[:, None, :]) @ right).reshape(stack.shape)


BALLS: dict[str, type[Ball]] = {"l1": L1Ball, "nuclear": NuclearBall}


def penalty_on(ball: Ball, strength: float) -> Penalty:
    """λ times the norm of a built-in ball."""
    if isinstance(ball, BoxedNuclearBall):
        raise InputError("a penalty cannot express a box, such as that of matrix completion; give a radius")
    return NuclearPenalty(strength, ball.shape) if isinstance(ball, NuclearBall) else L1Penalty(strength)


def shrink(magnitudes: Array, radius: float) -> Array:
    """Lower each non-negative row by one threshold, clipping at 0, until it sums to at most `radius`."""
    # Measured from the row's largest entry, a small radius is not lost beside huge entries.
    depth = np.minimum(magnitudes.max(axis=1, keepdims=True) - magnitudes, radius)
    levels = (radius + np.cumsum(np.sort(depth, axis=1), axis=1)) / np.arange(1, depth.shape[1] + 1)
    shrunk = np.maximum(levels.min(axis=1, keepdims=True) - depth, 0)
    return np.where(magnitudes.sum(axis=1, keepdims=True) <= radius, magnitudes, shrunk)
