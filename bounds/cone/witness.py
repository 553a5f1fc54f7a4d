"""q from below: two directions in the cone, the same at every agent, found by alternating maximization."""

from dataclasses import dataclass

import numpy as np

from bounds.cone.tangent import TangentCone
from bounds.estimation.hessian import global_hessian
from solvers.problem import EPSILON, Array, Problem

_RANDOM_STARTS = 2
_ITERATIONS = 100
_STALLED = 1e-5
"""The search ends once a step closes less than this share of the distance to 1."""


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
