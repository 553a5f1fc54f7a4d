"""The sign test for the nuclear ball. Each agent has singular vectors of its own, so its matrix is formed in full."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy.linalg

from bounds.limit.budget import OPERATIONS_PER_SECOND
from bounds.limit.fixed_point import FixedPoint
from bounds.limit.growth import APART, BACK_OFF, CAP, SPLIT, Stage
from bounds.limit.quadratic import Quadratic
from solvers.problem import EPSILON, Array
from solvers.problem.regularizers import Ball, shrink

DENSE_SIZE = 8000
"""The largest m·d for which the matrix is formed, whatever the time budget."""


@dataclass(frozen=True, eq=False)
class CurvedGrowth:
    """Half of ℓ is at least a quadratic form, since the ball is curved. The other half is squared, as for ℓ1."""

    quadratic: Quadratic
    point: FixedPoint
    ball: Ball
    keep: float
    slack: float
    linear: ClassVar[float] = 0.5

    @staticmethod
    def seconds(quadratic: Quadratic) -> float:
        """The planned cost of one stage."""
        size = len(quadratic.shards) * quadratic.dim
        return 2e-3 + 2 * size**3 / OPERATIONS_PER_SECOND if size <= DENSE_SIZE else math.inf

    @staticmethod
    def bytes(quadratic: Quadratic) -> int:
        """At least the memory of one stage."""
        return 8 * 8 * (len(quadratic.shards) * quadratic.dim) ** 2

    @cached_property
    def _sides(self) -> list[list[tuple[Array, Array]]]:
        """For each agent, the gaps δ and the complete singular vectors of c, on the left and on the right."""
        found = []
        for matrix in self.ball.matrices(self.point.theta + self.point.normal):
            left, values, right = np.linalg.svd(matrix)
            level = float(values[0] - shrink(values[None], self.ball.radius)[0, 0])
            padded = [(np.append(values, np.zeros(len(basis) - len(values))), basis) for basis in (left, right.T)]
            found.append([(np.maximum(level - each, 0), basis) for each, basis in padded])
        return found

    def _capped(self, scale: float, most: float, power: float) -> list[list[Array]]:
        return [
            [(basis * np.minimum(scale * gaps, most) ** power) @ basis.T for gaps, basis in sides]
            for sides in self._sides
        ]

    @cached_property
    def _fixed(self) -> Array:
        """keep·A, and the form under ℓ/2."""
        agent, column = np.divmod(np.arange(self.point.theta.size), self.quadratic.dim)
        curves = [
            np.kron(left, np.eye(len(right))) + np.kron(np.eye(len(left)), right)
            for left, right in self._capped(1 / (4 * self.ball.radius), CAP, 1)
        ]
        return self.keep * self.quadratic.hessian_on(agent, column) + scipy.linalg.block_diag(*curves)

    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        """The stage that the least eigenvalue at this weight gives. Its q is 1 if nothing is proved."""
        normal, root = self.point.normal, math.sqrt(weight) / 2
        agents, dim = normal.shape
        flats = np.hstack([np.kron(left, right) for left, right in self._capped(root, math.sqrt(CAP), 0.5)])
        lengths = np.linalg.norm(normal, axis=1, keepdims=True)
        plane = (normal * (np.minimum(root * lengths, math.sqrt(CAP)) / np.where(lengths, lengths, 1))).ravel()
        matrix = SPLIT * (flats.T @ flats)
        matrix += (1 - SPLIT) * np.outer(plane, plane)
        matrix.reshape(agents, dim, agents, dim)[...] *= (APART * np.eye(agents) + 1 - APART)[:, None, :, None]
        matrix += self._fixed
        terms = 8 * (len(matrix) + self.quadratic.rank) * EPSILON
        rounding = terms * (float(np.linalg.norm(matrix)) + agents * self.quadratic.stiffness + 2)
        least = np.linalg.eigvalsh(matrix)[0]
        proved = (float(least) - rounding - self.slack) * (1 - BACK_OFF) - 4 * EPSILON
        q = 1 / (1 + proved) if proved > 0 else 1.0
        return Stage(weight * q, q)
