"""The fixed point and the matrix inequalities of the limit bound, in either arithmetic. It uses none of the search.

The notation, and the steps that are cited, are those of docs/theory/limit-bound.md.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from checks.core.certificates.arithmetic import Arithmetic, Numbers
from reports.records.theorem import Closing, StageRecord
from solvers.memory import require_memory
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, BoxedNuclearBall, Indices, Problem

_LEAST_RHO = 1e-3
"""Below it, the test of size d × d would lose its digits."""


@dataclass(frozen=True, eq=False)
class Point:
    """A point P near the stored one, with a vector c that is exactly normal there (step 7)."""

    residual: float
    """At least ‖MP + b − P − c‖ plus the distance from the stored point."""
    normal: Numbers
    gaps: Array
    """At most the δᵢⱼ. For the nuclear norm, at most the eigenvalues of each agent's Δ and Δ′."""
    bases: Sequence[tuple[Numbers, Numbers]] = ()
    """For the nuclear norm: the eigenvectors of those two."""


class Linear:
    """A = I − M = network ⊗ I + mixing·αH·mixing, for a scheme whose M is symmetric."""

    def __init__(self, problem: Problem, scheme: Scheme, step: float, arithmetic: Arithmetic) -> None:
        self.problem, self.sandwich, self.step, self.arithmetic = problem, scheme.sandwich, step, arithmetic
        self.eye = np.eye(problem.agents)
        self.W, self.inexact = arithmetic.mixing(problem.network)
        self.mixing = self.W if scheme.sandwich else arithmetic.exact(self.eye)
        self.network = self.eye - arithmetic.dot(self.W, self.mixing)
        self.scale = arithmetic.exact(step) * problem.agents / problem.rows
        self.shards = [(arithmetic.exact(X), y) for X, y in problem.shards]
        sums = max(len(y) * float((X * X).sum(axis=0).max()) for X, y in problem.shards)
        largest = max(
            (X * X).sum(axis=0).max() if problem.sparse else np.linalg.norm(X, 2) ** 2 for X, _ in problem.shards
        )
        self.stiffness = step * problem.weight * float(largest)
        self.slack = 2 * self.inexact * (1 + self.stiffness) + arithmetic.rounding * step * problem.weight * sums
        """What is given up of every eigenvalue, for the rounding in W and in H."""

    def times(self, theta: Numbers, offset: bool = False) -> Numbers:
        """AΘ, or with the `offset` AΘ − b."""
        dot, gradients = self.arithmetic.dot, []
        for (X, y), point in zip(self.shards, dot(self.mixing, theta), strict=True):
            gradients.append(dot(X.T, dot(X, point[:, None]) - offset * y[:, None])[:, 0])
        return dot(self.network, theta) + dot(self.mixing, np.array(gradients)) * self.scale

    def point(self, theta: Array, levels: Array) -> Point:
        """From the stored point and, for the ℓ1 ball, each agent's ‖cᵢ‖_∞."""
        arithmetic, problem = self.arithmetic, self.problem
        stored = arithmetic.exact(theta)
        move = -arithmetic.middle(self.times(stored, offset=True))
        usable, bases = bool(np.all(levels >= 0)), []
        if problem.norm_name == "l1":
            point, normal, gaps = self._paired(theta, move, levels)
        else:
            lefts, values, rights = np.linalg.svd(problem.ball.matrices(theta + move))
            levels = ((values.cumsum(axis=1) - problem.ball.radius) / np.arange(1, values.shape[1] + 1)).max(axis=1)
            levels = self.step * self._thresholds(1) if problem.penalty else levels.clip(0)
            kept, cut, gaps = self._paired((values - levels[:, None]).clip(0), values, levels)
            bases = [(self._orthogonal(U), self._orthogonal(Vt.T)) for U, Vt in zip(lefts, rights, strict=True)]
            point, normal = (
                np.array(
                    [
                        arithmetic.dot(U[:, : len(s)] * s, V[:, : len(s)].T).ravel()
                        for (U, V), s in zip(bases, part, strict=True)
                    ]
                )
                for part in (kept, cut)
            )
            if problem.penalty:  # Nothing bounds the norm, so step 6 does not apply, and D = 0.
                gaps, bases = np.zeros(theta.shape), []
            else:
                gaps = np.hstack([gaps, np.tile(levels[:, None], abs(len(lefts[0]) - len(rights[0])))])
            if isinstance(problem.ball, BoxedNuclearBall):
                usable &= bool(arithmetic.upper(np.abs(point)).max() < problem.ball.box * (1 - 1e-12))
        residual = arithmetic.length(self.times(point, offset=True) + normal) + arithmetic.length(point - stored)
        residual += self._move_error(theta)
        return Point(residual * (1 + 2 * EPSILON) if usable else math.inf, normal, gaps, bases)

    def _move_error(self, theta: Array) -> float:
        """What rounding may hide of MΘ + b − Θ. That of W acts only on how the agents differ."""
        problem, scale = self.problem, self.step * self.problem.weight
        mixed = self.arithmetic.middle(self.mixing) @ theta
        sums = [abs(X).T @ (abs(X) @ abs(row) + abs(y)) for (X, y), row in zip(problem.shards, mixed, strict=True)]
        apart, pushes = (
            np.linalg.norm(each - each.mean(axis=0)) for each in (theta, self.step * problem.gradients(mixed))
        )
        error = self.arithmetic.rounding * (np.linalg.norm(theta) + scale * np.linalg.norm(sums))
        return float(error + self.inexact * ((2 + self.stiffness) * apart + pushes if self.sandwich else apart))

    def _paired(self, entries: Array, towards: Array, levels: Array) -> tuple[Numbers, Numbers, Array]:
        """For entries or singular values: those of P, those of the normal c that is nearest `towards`, and the gaps."""
        arithmetic, radius, point = self.arithmetic, self.problem.ball.radius, np.array(self.arithmetic.exact(entries))
        if self.problem.penalty:
            limits = arithmetic.exact(self._thresholds(entries.shape[1])) * self.step
        else:
            # A row that has a normal vector, or may be outside the ball, is scaled on to the boundary.
            limits, sizes = arithmetic.exact(levels[:, None]), np.abs(point).sum(axis=1)
            scaled = (levels > 0) | (arithmetic.upper(sizes) > radius)
            if not entries[scaled].any(axis=1).all():
                raise ValueError("a point at the centre of the ball has no normal vector")
            point[scaled] *= (radius / sizes[scaled])[:, None]
        inner = arithmetic.lower(limits).clip(0)
        normal = np.where(entries == 0, arithmetic.exact(np.clip(towards, -inner, inner)), np.sign(entries) * limits)
        return point, normal, arithmetic.lower(limits - np.abs(normal)).clip(0)

    def _thresholds(self, count: int) -> Array:
        """The λⱼ of the penalty, on so many entries or singular values."""
        penalty: Any = self.problem.penalty
        return np.array(penalty.thresholds(count) if self.problem.norm_name == "l1" else [penalty.strength] * count)

    def _orthogonal(self, columns: Array) -> Numbers:
        """Gram–Schmidt. Floats are never quite orthogonal, and balls can enclose columns that are."""
        basis = np.array(self.arithmetic.exact(columns))
        for j in range(len(basis)):
            column = basis[:, j] - basis[:, :j] @ (basis[:, j] @ basis[:, :j])
            basis[:, j] = column / np.sqrt(column @ column)
        return basis

    def descends(self, mu: float) -> bool:
        """Whether −μI ⪯ M ⪯ I, by the cheapest of three tests that shows it."""
        arithmetic, problem = self.arithmetic, self.problem
        rows, owner, defect = self._roots
        room = arithmetic.exact(mu) - self.slack - defect

        def by_agents() -> bool:
            parts = (rows[owner == agent] for agent in np.unique(owner))
            most = np.max([0.0, *(arithmetic.top(arithmetic.dot(part, part.T)) for part in parts)])
            return arithmetic.definite((self.eye if self.sandwich else self.W) + self.eye * (room - most))

        def by_mean() -> bool:
            eye = np.eye(problem.dim)
            parts = [eye - H for H in self._hessians]
            return self.sandwich and self._pooled(room / self._spectrum[0] / self._spectrum[0], parts, eye * room)

        def by_rows() -> bool:
            if not arithmetic.definite(rest := self.eye * (1 + room) - self.network):
                return False
            require_memory(32 * len(rows) ** 2, "checking the premise descent", "use a larger machine")
            weights = arithmetic.dot(self.mixing, arithmetic.solve(rest, self.mixing))
            return arithmetic.definite(np.eye(len(rows)) - arithmetic.dot(rows, rows.T) * weights[owner][:, owner])

        tests: list[Callable[[], bool]] = [by_mean, by_rows]
        tests = tests if problem.agents * problem.dim**3 < len(rows) ** 3 else tests[::-1]
        return self._spectrum[0] <= 1 and any(test() for test in (by_agents, *tests))

    def holds(self, stage: StageRecord, mu: float, point: Point, closing: Closing) -> bool:
        """Whether (w, q) is a stage, by the test that it names."""
        arithmetic, problem = self.arithmetic, self.problem
        q, weight, mu = map(arithmetic.exact, (stage.q, stage.weight, mu))
        keep = (1 - mu) / (1 + mu)
        if stage.test == "mean":
            rho, most = map(arithmetic.exact, self._spectrum)
            least = (1 - q) / keep + self.slack
            gamma = (1 - least) / (rho * rho) - 1 if self.sandwich else 1 - most - least
            added = np.zeros(problem.dim)
            if not point.bases:
                gaps = point.gaps.min(axis=0).clip(0, math.sqrt(closing.cap / stage.weight / problem.agents))
                added = arithmetic.exact(gaps) * gaps * (weight * problem.agents / keep)
            return bool(arithmetic.upper(least) < 1) and self._pooled(gamma, self._hessians, np.diag(added - least))

        # ℓ is not linear under a penalty, so D then has no terms ⟨cᵢ, eᵢ⟩².
        split = arithmetic.exact(1.0 if problem.penalty else closing.split)
        weight, least = (weight / q / 4, (1 - q) / q) if point.bases else (weight, 1 - q)
        most = math.sqrt(closing.cap / float(weight))
        lengths = np.linalg.norm(arithmetic.middle(point.normal), axis=1, keepdims=True)
        planes = point.normal * (most / np.maximum(lengths, most))
        if point.bases or point.gaps.size <= 2 * (len(self._roots[0]) + problem.agents + 8):
            return self._whole(keep, least + self.slack, weight, split, point, planes, most, closing)
        return self._by_directions(keep, least + self.slack, weight, split, point.gaps.clip(0, most), planes, closing)

    def _pooled(self, gamma: Numbers, parts: Sequence[Numbers], added: Numbers) -> bool:
        """Whether every Bᵢ = γI + partᵢ is positive definite, and (mean Bᵢ⁻¹)⁻¹ − γI + added is too."""
        arithmetic, eye = self.arithmetic, np.eye(len(added))
        total: Numbers = 0
        for part in parts:
            if not arithmetic.definite(shifted := part + eye * gamma):
                return False
            total += arithmetic.solve(shifted, np.hstack([eye, part]))
        # In this form the two terms do not cancel.
        pooled = arithmetic.solve(*np.hsplit(total, 2))
        pooled, inverses = (pooled + pooled.T) / 2, np.linalg.eigvalsh(arithmetic.middle(total[:, : len(eye)]))
        error = arithmetic.rounding * abs(inverses[-1] / inverses[0]) * np.linalg.norm(arithmetic.middle(pooled))
        return arithmetic.definite(pooled + added - error * eye)

    def _whole(
        self,
        keep: Numbers,
        least: Numbers,
        weight: Numbers,
        split: Numbers,
        point: Point,
        planes: Numbers,
        most: float,
        closing: Closing,
    ) -> bool:
        """The matrix of step 4 or step 6, formed in full."""
        arithmetic, (agents, dim) = self.arithmetic, planes.shape

        def sides(agent: int, values: Numbers) -> list[Numbers]:
            return [arithmetic.dot(U * values[: len(U)], U.T) for U in point.bases[agent]]

        total, gaps = self._matrix * keep, arithmetic.exact(point.gaps.clip(0, most))
        flats = [np.kron(*sides(i, np.sqrt(gaps[i]))) if point.bases else np.diag(gaps[i]) for i in range(agents)]
        for agent in range(len(point.bases)):
            curves = arithmetic.exact(point.gaps[agent].clip(0, 4 * self.problem.ball.radius * closing.cap))
            left, right = sides(agent, curves / 4 / self.problem.ball.radius)
            own = slice(agent * dim, (agent + 1) * dim)
            total[own, own] += np.kron(left, np.eye(len(right))) + np.kron(np.eye(len(left)), right)
        factor = np.hstack([np.vstack(flats), planes.reshape(-1, 1)])
        minorant = arithmetic.dot(factor * np.append(np.full(dim, weight * split), weight * (1 - split)), factor.T)
        total += minorant * self._shares(closing).repeat(dim, axis=0).repeat(dim, axis=1)
        total[np.diag_indices(len(total))] -= least
        return arithmetic.definite(total)

    def _by_directions(
        self,
        keep: Numbers,
        least: Numbers,
        weight: Numbers,
        split: Numbers,
        gaps: Array,
        planes: Numbers,
        closing: Closing,
    ) -> bool:
        """The matrix of step 4 as B + VVᵀ, with one block of B for each coordinate, and B's large part eliminated."""
        arithmetic, agents = self.arithmetic, len(gaps)
        rows, owner, defect = self._roots
        weighted = (arithmetic.exact(gaps.T) * (weight * split))[:, :, None] * gaps.T[:, None, :]
        blocks = weighted * self._shares(closing) + (self.network * keep - self.eye * (least + defect))
        # In nearly its own eigenvectors a block is above a diagonal matrix, by Gershgorin's theorem.
        values, turns = np.linalg.eigh(arithmetic.middle(blocks))
        turns = arithmetic.exact(turns)
        blocks = turns.swapaxes(1, 2) @ blocks @ turns
        diagonal = blocks.diagonal(axis1=1, axis2=2)
        diagonal = arithmetic.lower(diagonal + np.abs(diagonal) - np.abs(blocks).sum(axis=2))
        diagonal -= arithmetic.rounding * agents * np.abs(values).max(axis=1, keepdims=True)

        # Column n of V is rows[n, j]·loadings[j, group[n]] at coordinate j, times the root of shares[n].
        loadings = np.concatenate([self.mixing @ turns, turns, planes.T[:, None, :] @ turns], axis=1)
        rows = np.vstack([rows, planes, np.ones(len(diagonal))])
        group, of_planes = np.append(owner, np.arange(agents, 2 * agents + 1)), weight * (1 - split)
        shares = [keep] * len(owner) + [of_planes * closing.apart] * agents + [of_planes - of_planes * closing.apart]
        rows = rows * np.sqrt(arithmetic.exact(arithmetic.lower(np.array(shares)).clip(0)))[:, None]

        small = np.unravel_index(np.argsort(diagonal, axis=None)[: len(rows) + 8], diagonal.shape)
        large = diagonal.copy()
        large[small] = math.inf
        if not large.min() > 0:
            return False
        inverse = np.nextafter(1 / large, math.inf) * np.isfinite(large)
        core = arithmetic.exact(np.eye(len(rows)))
        for each in np.unique(group):
            first, end = np.searchsorted(group, [each, each + 1])
            through = (loadings[:, each:] @ (loadings[:, each] * inverse)[:, :, None])[:, :, 0]
            part = arithmetic.dot(rows[first:end], through[:, group[first:] - each] * rows[first:].T)
            core[first:end, first:] += part
            core[end:, first:end] += part[:, end - first :].T
        core += np.diag(core.diagonal() * (arithmetic.rounding * len(rows)))
        kept = rows[:, small[0]] * loadings[small[0], :, small[1]][:, group].T
        rest = arithmetic.dot(kept.T, arithmetic.solve(core, kept))
        return arithmetic.definite((rest + rest.T) / 2 + np.diag(diagonal[small]))

    def _shares(self, closing: Closing) -> Numbers:
        """Z."""
        return 1 - (1 - self.eye) * self.arithmetic.exact(closing.apart)

    @cached_property
    def _hessians(self) -> list[Numbers]:
        """Each αĤᵢ."""
        return [self.arithmetic.dot(X.T, X) * self.scale for X, _ in self.shards]

    @cached_property
    def _matrix(self) -> Numbers:
        """A."""
        agents, dim = self.problem.theta0.shape
        require_memory(48 * (agents * dim) ** 2, "checking the stages", "use a larger machine")
        pairs = (self.mixing[:, None, :] * self.mixing).reshape(-1, agents)
        blocks = self.arithmetic.dot(pairs, np.reshape(self._hessians, (agents, -1))).reshape(agents, agents, dim, dim)
        return np.kron(self.network, np.eye(dim)) + blocks.swapaxes(1, 2).reshape(agents * dim, -1)

    @cached_property
    def _roots(self) -> tuple[Numbers, Indices, float]:
        """Rows R with at most d for each agent, the agent of each, and a bound on every ‖αĤᵢ − RᵢᵀRᵢ‖."""
        arithmetic, problem, roots, defects = self.arithmetic, self.problem, [], [0.0]
        for agent, (X, y) in enumerate(self.shards):
            if len(y) <= problem.dim and not problem.sparse:
                roots.append(X * np.sqrt(self.scale))
                continue
            values, vectors = np.linalg.eigh(arithmetic.middle(self._hessians[agent]))
            root = (vectors * np.sqrt(values.clip(0))).T[values > 0]
            roots.append(arithmetic.exact(root))
            defects.append(arithmetic.length(self._hessians[agent] - arithmetic.dot(root.T, root)))
        return np.vstack(roots), np.repeat(np.arange(len(roots)), [*map(len, roots)]), float(np.max(defects))

    @cached_property
    def _spectrum(self) -> tuple[float, float]:
        """Upper bounds on the absolute values and on the values of W's spectrum off the mean."""
        arithmetic, mean = self.arithmetic, self.arithmetic.exact(1.0) / len(self.eye)
        above, below = arithmetic.top(self.W - 2 * mean), arithmetic.top(-self.W)
        return float(np.max([above, below, _LEAST_RHO])), above
