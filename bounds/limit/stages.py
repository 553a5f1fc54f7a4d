"""The stages: how fast F is proved to grow away from the fixed point, at each scale from the start to the limit."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np
import scipy.linalg

from bounds.limit.budget import OPERATIONS_PER_SECOND, Report
from bounds.limit.descent import Stage
from bounds.limit.fixed_point import FixedPoint
from bounds.limit.quadratic import Quadratic
from solvers.problem import EPSILON, Array
from solvers.problem.regularizers import Ball, shrink

CAP = 1e3
"""No term of the minorant is let grow beyond this, which keeps the test well conditioned."""

APART = 0.02
"""The share of the minorant that takes the agents one by one. The rest takes their sum."""

SPLIT = 0.97
"""The share of the minorant for the entries off the support. The rest is for the distance from the boundary."""

BACK_OFF = 1e-3
"""The share of λ that is given up, so that a second check by another route has room."""

_SPARE = 8
_GAP = 1.01
_ROOT_ACCURACY = 5e-3

DENSE_SIZE = 8000
"""The largest m·d for which the matrix is formed, whatever the time budget."""

MOST_STAGES = 24

CLOSING_MARGIN = 100
"""A stage counts only if it gains this many times the residual in an iteration."""

ACCURACY = 1e-6
"""The run must be proved to end within this share of the size of the fixed point."""

_RATIO = 4
_FINEST = 1e-8


@dataclass(frozen=True, eq=False)
class Growth:
    """I − Q = keep·A, around a fixed point on the ℓ1 ball. A is known to within `slack`."""

    quadratic: Quadratic
    point: FixedPoint
    ball: Ball
    keep: float
    slack: float
    linear: ClassVar[float] = 0.0

    @staticmethod
    def seconds(quadratic: Quadratic) -> float:
        """The planned cost of one stage."""
        agents, dim = len(quadratic.shards), quadratic.dim
        rank = quadratic.rank + agents + 1
        blocks = dim * (3e4 + 40 * agents**3)
        return 2e-3 + (blocks + 3 * (dim * (quadratic.rank**2 + 40 * agents**3) + 6 * rank**3)) / OPERATIONS_PER_SECOND

    @staticmethod
    def bytes(quadratic: Quadratic) -> int:
        """At least the memory of one stage: its square matrices, its blocks, and copies of the shortened rows."""
        agents, dim = len(quadratic.shards), quadratic.dim
        return 8 * (
            8 * (quadratic.rank + agents + _SPARE) ** 2 + dim * (8 * agents**2 + 3 * quadratic.rank + 20 * agents)
        )

    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        """The best stage at this weight. Its q is 1 if nothing is proved."""
        test = _Test(self, weight)
        best, upper = 0.0, min(test.ceiling, 1.0)
        trial, previous = min(guess, upper), None
        for _ in range(12):
            if not trial > 0:
                break
            # `least` falls as its argument grows, so the root lies between the two, and the smaller one is proved.
            found = test.least(trial)
            best, upper = max(best, min(trial, found)), min(upper, max(trial, found))
            if upper - best <= _ROOT_ACCURACY * min(best, max(1 - best, 0.01)) or upper <= 0:
                break
            secant = found
            if previous and (slope := (found - previous[1]) / (trial - previous[0]) - 1) < 0:
                secant = trial - (found - trial) / slope
            previous = trial, found
            trial = secant if best <= secant <= upper and secant not in (trial, 0) else (best + upper) / 2
        proved = best * (1 - BACK_OFF) - test.slack - EPSILON
        return Stage(weight, 1 - proved if proved > 0 else 1.0)


class _Test:
    """keep·A + w·D is an m × m block for each coordinate, plus VVᵀ. Each block is taken in its own eigenvectors.

    The directions with the least eigenvalues are `free`, a few more than V has columns. All others are eliminated,
    which inverts only positive definite matrices.
    """

    def __init__(self, growth: Growth, weight: float) -> None:
        quadratic, normal = growth.quadratic, growth.point.normal
        self.quadratic, self.root = quadratic, math.sqrt(growth.keep * quadratic.scale)
        agents = len(normal)
        gaps = np.minimum(math.sqrt(weight) * (np.abs(normal).max(axis=1) - np.abs(normal.T)), math.sqrt(CAP))
        together = APART * np.eye(agents) + (1 - APART)
        blocks = gaps[:, :, None] * gaps[:, None, :]
        blocks *= SPLIT * together
        blocks += growth.keep * quadratic.coupling
        self.values, self.vectors = np.linalg.eigh(blocks)
        self.values -= 16 * (agents + 2) * EPSILON * (2 + np.abs(self.values).max(axis=1, keepdims=True))
        lengths = np.linalg.norm(normal, axis=1, keepdims=True)
        self.normal = normal * (np.minimum(math.sqrt(weight) * lengths, math.sqrt(CAP)) / np.where(lengths, lengths, 1))
        self.spread = np.linalg.cholesky((1 - SPLIT) * together)
        self.edges = np.cumsum([0, *(len(y) for _, y in quadratic.shards)])

        count = min(self.edges[-1] + agents + _SPARE, normal.size)
        order = np.argpartition(self.values.ravel(), min(count, normal.size - 1))
        self.free = np.divmod(order[:count], agents)
        self.ceiling = self.values.ravel()[order[count]] / _GAP if count < normal.size else math.inf
        self.slack = growth.slack + 16 * (agents + 2) * EPSILON * self.size

    @cached_property
    def size(self) -> float:
        """A bound on ‖V‖_F², and on that of the absolute values of its terms."""
        agents = len(self.normal)
        return agents * self.root**2 * float(np.sum(self.quadratic.lengths**2)) + float(np.sum(self.normal**2))

    @cached_property
    def rows(self) -> Array:
        """Vᵀ on the free directions."""
        column, place = self.free
        directions = self.vectors[column, :, place].T
        mixed = self.root * (self.quadratic.mixing @ directions)
        parts = [X[:, column] * each for (X, _), each in zip(self.quadratic.shards, mixed, strict=True)]
        return np.vstack([*parts, self.spread.T @ (self.normal[:, column] * directions)])

    def least(self, shift: float) -> float:
        """A lower bound on the least eigenvalue that is left on the free directions, once `shift` is off the rest."""
        if math.isinf(self.ceiling):
            return self._least_of_all
        core, error = self._core(shift)
        # A larger core is on the safe side.
        core[np.diag_indices(len(core))] += error
        factor, failed = scipy.linalg.lapack.dpotrf(core, lower=True, clean=True)
        if failed:
            return 0.0
        rows = scipy.linalg.solve_triangular(factor, self.rows, lower=True, check_finite=False)
        return self._least(rows, 2 * len(core) * EPSILON * float(np.linalg.norm(factor) * np.linalg.norm(rows)))

    @cached_property
    def _least_of_all(self) -> float:
        """Where every direction is free, as on tall data, no shift enters."""
        return self._least(self.rows, 0.0)

    def _least(self, rows: Array, lost: float) -> float:
        # ‖Yv‖² ≥ (1 − s)‖Ŷv‖² − lost²/s for a unit v and any s in (0, 1).
        left = (1 - 1e-5) * (rows.T @ rows)
        left[np.diag_indices(len(left))] += self.values[self.free]
        rounding = 4 * (len(left) + len(rows)) * EPSILON * float(np.abs(left.diagonal()).sum() + np.sum(rows**2))
        return float(np.linalg.eigvalsh(left)[0]) - 1e5 * lost**2 - rounding

    def _core(self, shift: float) -> tuple[Array, float]:
        """I + Vᵀ(B − shift)⁻¹V over the eliminated directions, and a bound on its rounding."""
        quadratic, edges, agents = self.quadratic, self.edges, len(self.normal)
        distance = self.values - shift
        distance[self.free] = np.inf
        scaled = self.vectors / np.sqrt(distance)[:, None, :]
        data = self.root * (quadratic.mixing @ scaled)
        plane = self.spread.T @ (self.normal.T[:, :, None] * scaled)
        pairs, mixed = data @ data.transpose(0, 2, 1), data @ plane.transpose(0, 2, 1)
        core = np.zeros((edges[-1] + agents,) * 2)
        runs = [slice(*ends) for ends in pairwise(edges)]
        for i, (X, _) in enumerate(quadratic.shards):
            for k, (other, _) in enumerate(quadratic.shards[: i + 1]):
                core[runs[i], runs[k]] = (X * pairs[:, i, k]) @ other.T
            core[edges[-1] :, runs[i]] = (X @ mixed[:, i, :]).T
        core[edges[-1] :, edges[-1] :] = np.einsum("jal,jbl->ab", plane, plane, optimize=True)
        core[np.diag_indices(len(core))] += 1
        return core, 2 * (quadratic.dim + len(core) + 4 * agents) * EPSILON * float(core.trace())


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


def find_stages(
    growth: Growth | CurvedGrowth, height: float, size: float, residual: float, report: Report | None
) -> list[Stage]:
    """Stages by rising weight, of which the last closes; or none. `size` is the norm of the fixed point."""
    finest = max(_FINEST * size, CLOSING_MARGIN * residual)
    last = growth.stage(1 / finest**2)
    gain = 1 - last.q
    if not gain > 0:
        return []
    # A stage of weight w has its full rate below the height 1/√(wλ), so no smaller weight than this is of use.
    weight = min(1 / (gain * max(height, finest) ** 2), last.weight)
    found, guess = [last], gain
    while weight < last.weight and len(found) < MOST_STAGES:
        if report:
            report(len(found), MOST_STAGES)
        found.append(stage := growth.stage(weight, guess))
        if 1 - stage.q >= gain - 0.01 * min(gain, max(last.q, 0.01)):
            found.remove(last)
            break
        level = 1 / math.sqrt(weight * (1 - stage.q)) if stage.q < 1 else 0.0
        ratio = max(_RATIO, level / max(height, finest))
        weight, guess = weight * ratio, min(math.sqrt(ratio) * (1 - stage.q), gain) or gain
    usable = sorted((each for each in found if each.speed >= CLOSING_MARGIN * residual), key=lambda each: each.weight)
    while len(usable) > 1 and usable[-1].q >= usable[-2].q:
        usable.pop()
    return usable if usable and 2 * residual <= ACCURACY * size * (1 - usable[-1].q) else []
