"""q from below: two directions in the cone, the same at every agent, found by alternating maximization."""

from dataclasses import dataclass

import numpy as np

from bounds.cone.tangent import TangentCone
from bounds.estimation.hessian import global_hessian
from solvers.problem import Array, Problem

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
    fallback = cone.inward / np.linalg.norm(cone.inward)

    def unit(rows: Array) -> Array:
        projected = cone.project(rows)
        lengths = np.linalg.norm(projected, axis=1, keepdims=True)
        # What is left of a row in the polar cone is rounding, which may point anywhere.
        usable = lengths > 1e-6 * np.linalg.norm(rows, axis=1, keepdims=True)
        return np.where(usable, projected / np.where(usable, lengths, 1), fallback)

    u, values = unit(np.vstack([fallback, noise])), np.full(_RANDOM_STARTS + 1, -np.inf)
    for _ in range(_ITERATIONS):
        v, before = u, values
        image = v - step * apply(v)
        u = unit(image)
        values = np.einsum("ij,ij->i", u, image)
        if np.all(values - before <= _STALLED * np.abs(1 - values)):
            break
    best = int(values.argmax())
    return Witness(float(values[best]), u[best], v[best])
