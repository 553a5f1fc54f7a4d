"""Tests of how fast F grows away from the fixed point. Each bounds −λ_min(M), and proves a stage at any weight."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np
import scipy.linalg

from bounds.limit.descent import Energy, Stage
from bounds.limit.fixed_point import FLOPS, FixedPoint
from bounds.limit.quadratic import Quadratic
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.regularizers import shrink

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

_LEAST_RHO = 1e-3
"""A smaller ρ would gain nothing, and its inverse square would magnify rounding."""

_NEARLY_ZERO = 1e-6
"""What μ has to spare."""


@dataclass(frozen=True, eq=False)
class Test(ABC):
    """It is about `whole`, the F of this problem and scheme, around one of its fixed points."""

    problem: Problem
    scheme: Scheme
    whole: Quadratic
    point: FixedPoint
    name: ClassVar[str]

    @property
    @abstractmethod
    def cost(self) -> tuple[float, int]:
        """The planned seconds of all its stages, and at least the bytes that they need."""

    @property
    @abstractmethod
    def negative_part(self) -> tuple[float, float]:
        """A bracket on μ₋ = max(0, −λ_min(M))."""

    @abstractmethod
    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        """The best stage at this weight, whose λ may be near `guess`. Its q is 1 if nothing is proved."""

    @cached_property
    def quadratic(self) -> Quadratic:
        """What it computes with. Its A is within `slack` of the true one."""
        return self.whole.linear_part()

    @property
    def slack(self) -> float:
        """See `quadratic`."""
        return self.whole.slack

    @property
    def split(self) -> float:
        """A penalty's ℓ is not linear, so all of its minorant is for the entries off the support."""
        return SPLIT if self.problem.penalty is None else 1.0

    @property
    def energy(self) -> Energy:
        """The second measure of progress, at the certified μ."""
        return Energy(self.negative_part[1], 0.0 if self.problem.norm_name == "l1" else 0.5)

    @property
    def keep(self) -> float:
        """k, with I − Q = k·A."""
        return self.energy.keep


class MeanTest(Test):
    """The disagreement between the agents is eliminated, which leaves a d × d matrix for their mean."""

    name = "mean"

    @property
    def cost(self) -> tuple[float, int]:
        agents, dim = self.point.theta.shape
        return 0.02 + 2e-4 * agents + dim**2 * (dim + 50) * (60 * agents + 200) / FLOPS, 8 * (4 * agents + 8) * dim**2

    @cached_property
    def _spectrum(self) -> tuple[float, float, float]:
        """w₋, w₊ and ρ, which bound W's spectrum off the mean."""
        network = self.problem.network
        values, rounding = network.eigenvalues[: max(network.agents - 1, 1)], 2 * network.rounding
        highest = float(values[-1]) + rounding if network.agents > 1 else 0.0
        return min(float(values[0]), 1.0) - rounding, highest, max(network.rho + rounding, _LEAST_RHO)

    @cached_property
    def _modes(self) -> tuple[Array, Array]:
        """The eigenvalues of each αĤᵢ, all in a row, and their eigenvectors as the columns of one d × md matrix."""
        values, vectors = zip(*(np.linalg.eigh(X.T @ X) for X, _ in self.quadratic.shards), strict=True)
        return self.quadratic.scale * np.maximum(np.hstack(values), 0), np.hstack(vectors)

    @property
    def slack(self) -> float:
        """Those are exact for Hessians that are this much farther off."""
        return self.whole.slack + 16 * (self.whole.dim + 2) * EPSILON * self.whole.stiffness

    def _least(self, gamma: float, values: Array, diagonal: Array | float = 0.0) -> float:
        """A lower bound on λ_min((mean Bᵢ⁻¹)⁻¹ − γI + diag), where Bᵢ has the eigenvalues γ + `values`."""
        vectors, shifted, (agents, dim) = self._modes[1], gamma + values, self.point.theta.shape
        share = 16 * (dim + agents) * dim * EPSILON * (np.abs(values).max() + abs(gamma) + shifted.max())
        if not share < 0.1 * shifted.min():
            return -math.inf
        # As a quotient of two means, since the difference cancels where γ is large.
        inverse, weighted = ((vectors * (top / shifted)) @ vectors.T for top in (1.0, values))
        matrix = np.linalg.solve(inverse, weighted)
        matrix[np.diag_indices(dim)] += diagonal
        rounding = share / shifted.min() * np.abs(values).max() + 8 * dim * EPSILON * np.max(diagonal)
        return float(np.linalg.eigvalsh((matrix + matrix.T) / 2)[0] - rounding)

    @cached_property
    def negative_part(self) -> tuple[float, float]:
        (values, vectors), (lowest, _, rho) = self._modes, self._spectrum
        low = max(float(np.linalg.eigvalsh((vectors * values) @ vectors.T)[-1]) / self.problem.agents - 1, 0.0)
        high = max(float(values.max()) - (1 if self.scheme.sandwich else lowest), 0.0)
        if self.scheme.sandwich and rho < 1:
            high = _bisect(lambda mu: self._least(mu * (rho**-2 - 1), 1 + mu - values) > 0, low, high)[1]
        return max(low - 2 * self.problem.agents * self.slack, 0.0), high + _NEARLY_ZERO + self.slack

    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        (_, highest, rho), values, keep = self._spectrum, self._modes[0], self.keep
        # Off the mean, the network's part of A − νI is at least γ = (gap − ν)/gain times what the data sees.
        gap, gain = ((1 - rho) * (1 + rho), rho**2) if self.scheme.sandwich else (1 - highest, 1.0)
        diagonal = np.minimum(weight * self.problem.agents * self.point.gaps.min(axis=0) ** 2, CAP) / keep

        def least(shift: float) -> float:
            return keep * self._least((gap - shift / keep) / gain, values, diagonal)

        return _stage(weight, least, keep * min(gap + gain * float(values.min()), 1.0) / _GAP, guess, self.slack)


class RowTest(Test):
    """The exact least eigenvalue of k·A + w·D, from matrices with a row for each row of the shortened shards."""

    name = "rows"

    @property
    def cost(self) -> tuple[float, int]:
        (agents, dim), rank = self.point.theta.shape, self.whole.rank
        size, blocks = rank + agents + _SPARE, dim * (1e5 + 3e3 * agents**2 + 100 * agents**3)
        seconds = 0.03 + 1e-4 * agents**2 + (10 * blocks + 60 * dim * rank**2 + 25 * size**2 * (size + 500)) / FLOPS
        return seconds, 8 * (8 * size**2 + dim * (8 * agents**2 + 3 * rank + 20 * agents))

    @cached_property
    def negative_part(self) -> tuple[float, float]:
        """With (1 + μ)I − coupling positive definite, M ⪰ −μI says that a matrix of that size is ⪯ I."""
        quadratic, agents = self.quadratic, self.problem.agents
        owner = np.repeat(np.arange(agents), [len(y) for _, y in quadratic.shards])
        gram = quadratic.scale * np.block([[X @ other.T for other, _ in quadratic.shards] for X, _ in quadratic.shards])
        values, vectors = np.linalg.eigh(quadratic.coupling)
        turned, diagonal = quadratic.mixing @ vectors, np.diag_indices(len(gram))
        terms = 4 * (quadratic.dim + len(gram) + 4 * agents) * EPSILON * float(gram.trace())

        def definite(mu: float, side: int) -> bool:
            inverse = (turned / (1 + mu - values)) @ turned.T
            test = -gram * inverse[np.ix_(owner, owner)]
            test[diagonal] += 1 + side * (terms * float(inverse.diagonal().max()) + 4 * len(gram) ** 2 * EPSILON)
            return bool(scipy.linalg.lapack.dpotrf(test, overwrite_a=True)[1] == 0)

        low = floor = max(float(values[-1]) - 1, 0.0)
        if not definite(high := floor + _NEARLY_ZERO, -1):
            high += 2 * quadratic.stiffness
            low, high = _bisect(lambda mu: definite(mu, -1), low, high) if definite(high, -1) else (low, math.inf)
        return max((floor if low == floor or definite(low, 1) else low) - self.slack, 0.0), high + self.slack

    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        matrix = _Elimination(self, weight)
        return _stage(weight, matrix.least, min(matrix.ceiling, 1.0), guess, matrix.slack)


class _Elimination:
    """keep·A + w·D is an m × m block for each coordinate, plus VVᵀ. Each block is taken in its own eigenvectors.

    The directions with the least eigenvalues are `free`, a few more than V has columns. All others are eliminated,
    which inverts only positive definite matrices.
    """

    def __init__(self, test: RowTest, weight: float) -> None:
        quadratic, normal, split = test.quadratic, test.point.normal, test.split
        self.quadratic, self.root = quadratic, math.sqrt(test.keep * quadratic.scale)
        agents = len(normal)
        gaps = np.minimum(math.sqrt(weight) * test.point.gaps.T, math.sqrt(CAP))
        together = APART * np.eye(agents) + (1 - APART)
        blocks = gaps[:, :, None] * gaps[:, None, :]
        blocks *= split * together
        blocks += test.keep * quadratic.coupling
        self.values, self.vectors = np.linalg.eigh(blocks)
        self.values -= 16 * (agents + 2) * EPSILON * (2 + np.abs(self.values).max(axis=1, keepdims=True))
        self.normal = _capped_rows(normal, math.sqrt(weight))
        self.spread = math.sqrt(1 - split) * np.linalg.cholesky(together)
        self.edges = np.cumsum([0, *(len(y) for _, y in quadratic.shards)])

        count = min(self.edges[-1] + agents + _SPARE, normal.size)
        order = np.argpartition(self.values.ravel(), min(count, normal.size - 1))
        self.free = np.divmod(order[:count], agents)
        self.ceiling = self.values.ravel()[order[count]] / _GAP if count < normal.size else math.inf
        self.slack = test.slack + 16 * (agents + 2) * EPSILON * self.size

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


class CurvedTest(RowTest):
    """For the nuclear ball, where half of ℓ is at least a quadratic form. Its md × md matrix is formed in full."""

    @property
    def cost(self) -> tuple[float, int]:
        size = self.point.theta.size
        return 0.02 + 18 * size**2 * (size + 1000) / FLOPS, 8 * 8 * size**2

    @cached_property
    def _sides(self) -> list[list[tuple[Array, Array]]]:
        """For each agent, the gaps δ and the complete singular vectors of c, on the left and on the right."""
        found = []
        for matrix in self.problem.ball.matrices(self.point.theta + self.point.normal):
            left, values, right = np.linalg.svd(matrix)
            level = float(values[0] - shrink(values[None], self.problem.ball.radius)[0, 0])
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
            for left, right in self._capped(1 / (4 * self.problem.ball.radius), CAP, 1)
        ]
        return self.keep * self.quadratic.hessian_on(agent, column) + scipy.linalg.block_diag(*curves)

    def stage(self, weight: float, guess: float = 1.0) -> Stage:
        """The stage that the least eigenvalue at this weight gives. Its q is 1 if nothing is proved."""
        normal, root = self.point.normal, math.sqrt(weight) / 2
        agents, dim = normal.shape
        flats = np.hstack([np.kron(left, right) for left, right in self._capped(root, math.sqrt(CAP), 0.5)])
        plane = _capped_rows(normal, root).ravel()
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


def _capped_rows(rows: Array, scale: float) -> Array:
    """scale·rows, with each cut to a squared length of at most `CAP`."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows * (np.minimum(scale * lengths, math.sqrt(CAP)) / np.where(lengths, lengths, 1)))


def _bisect(holds: Callable[[float], bool], low: float, high: float) -> tuple[float, float]:
    """Narrow a bracket on μ whose upper end `holds`. Near 1 the distance from 1 is what counts."""
    while high - low > max(1e-2 * min(abs(1 - high), 1 + high), 1e-9):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def _stage(weight: float, least: Callable[[float], float], upper: float, guess: float, slack: float) -> Stage:
    """From the largest s up to `upper` with `least`(s) ≥ s. Any s proves the lesser of the two."""
    best, trial, previous = 0.0, min(guess, upper), None
    for _ in range(12):
        if not trial > 0:
            break
        # `least` falls as its argument grows, so the root lies between the two.
        found = max(least(trial), -1.0)
        best, upper = max(best, min(trial, found)), min(upper, max(trial, found))
        if upper - best <= _ROOT_ACCURACY * min(best, max(1 - best, 0.01)) or upper <= 0:
            break
        secant = found
        if previous and (slope := (found - previous[1]) / (trial - previous[0]) - 1) < 0:
            secant = trial - (found - trial) / slope
        previous = trial, found
        trial = secant if best <= secant <= upper and secant not in (trial, 0) else (best + upper) / 2
    proved = best * (1 - BACK_OFF) - slack - EPSILON
    return Stage(weight, 1 - proved if proved > 0 else 1.0)
