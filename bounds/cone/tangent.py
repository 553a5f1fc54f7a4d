"""C, the tangent cone of the ball at θ*: the exact projection on it, and two of its directions that bound q below."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bounds.estimation.hessian import global_hessian
from solvers.problem import EPSILON, Array, Problem

_RANDOM_STARTS = 2
_ITERATIONS = 100
_STALLED = 1e-5
"""The search ends once a step closes less than this share of the distance to 1."""


class TangentCone(Protocol):
    """The directions along which the norm does not grow."""

    @property
    def inward(self) -> Array:
        """Minus the shortest subgradient of the norm."""

    @property
    def dropped(self) -> float:
        """The length of the part of θ* that was taken for rounding."""

    def project(self, rows: Array) -> Array:
        """Π_C of each row: the row less its nearest point in t·∂R(θ*), over t ≥ 0."""


@dataclass(frozen=True, eq=False)
class _L1Cone:
    inward: Array
    dropped: float = 0.0

    def project(self, rows: Array) -> Array:
        off = self.inward == 0
        t = _multiplier(-rows @ self.inward, np.abs(rows[:, off]), int((~off).sum()))
        return np.where(off, rows - np.clip(rows, -t, t), rows + t * self.inward)


@dataclass(frozen=True, eq=False)
class _NuclearCone:
    inward: Array
    dropped: float
    left: Array
    right: Array
    """Orthonormal columns that span the columns and the rows of θ*."""

    def project(self, rows: Array) -> Array:
        outside = rows.reshape(len(rows), len(self.left), len(self.right))
        outside = outside - self.left @ (self.left.T @ outside)
        u, values, v = np.linalg.svd(outside - outside @ self.right @ self.right.T, full_matrices=False)
        t = _multiplier(-rows @ self.inward, values, self.left.shape[1])
        clipped = (u * np.minimum(values, t)[:, None, :]) @ v
        return rows + t * self.inward - clipped.reshape(rows.shape)


def tangent_cone(problem: Problem) -> TangentCone:
    """The cone of the ball alone. A further constraint Ω only shrinks it, so every bound stays true."""
    if problem.ball.entrywise:
        return _L1Cone(-np.sign(problem.theta_star))
    u, values, v = np.linalg.svd(problem.ball.matrices(problem.theta_star), full_matrices=False)
    rank = int(np.sum(values > 4 * len(values) * EPSILON * values[0]))
    return _NuclearCone(-(u[:, :rank] @ v[:rank]).ravel(), float(values[rank:].sum()), u[:, :rank], v[:rank].T)


def _multiplier(along: Array, magnitudes: Array, size: int) -> Array:
    """The root of size·t = along + Σ(magnitudes − t)₊, or 0 if it is negative, as a column."""
    descending = np.sort(magnitudes, axis=1)[:, ::-1]
    sums = np.cumsum(np.column_stack([along, descending]), axis=1)
    return np.asarray((sums / (size + np.arange(sums.shape[1]))).max(axis=1, keepdims=True, initial=0.0))


@dataclass(frozen=True, eq=False)
class Witness:
    """Unit u and v in the cone, and `value` = uᵀ(I − αĤ)v, which is at most q for each of the methods."""

    value: float
    u: Array
    v: Array


def find_witness(problem: Problem, cone: TangentCone, step: float) -> Witness:
    """Given v, the best u is Π_C(Bv), scaled. So no step lowers uᵀBv."""
    hessian = global_hessian(problem)
    apply = hessian.apply if problem.sparse or problem.rows < problem.dim else hessian.dense().__rmatmul__
    noise = np.random.default_rng(0).standard_normal((_RANDOM_STARTS, problem.dim))
    inward = np.tile(cone.inward / np.linalg.norm(cone.inward), (_RANDOM_STARTS + 1, 1))
    u = v = _best_partner(cone, np.vstack([inward[0], noise]), inward)
    values = np.full(len(u), -np.inf)
    for _ in range(_ITERATIONS):
        image = u - step * apply(u)
        u, v, before = _best_partner(cone, image, v), u, values
        values = np.einsum("ij,ij->i", u, image)
        if np.all(values - before <= _STALLED * np.abs(1 - values)):
            break
    best = int(values.argmax())
    return Witness(float(values[best]), u[best], v[best])


def _best_partner(cone: TangentCone, images: Array, partners: Array) -> Array:
    """For each image, a unit row of the cone whose product with it is at least that of its present partner."""
    found, lengths = cone.project(images), np.linalg.norm(images, axis=1, keepdims=True)
    # An image in the polar cone projects to rounding, which may point anywhere. Lean on the partner instead.
    if (lost := np.linalg.norm(found, axis=1) <= 1e-6 * lengths[:, 0]).any():
        found[lost] = cone.project(images[lost] + (1.5 * lengths[lost] + EPSILON) * partners[lost])
    return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True))
