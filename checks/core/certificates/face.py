"""Near a point with a margin, the projection on the ℓ1 ball is affine, and so is the whole iteration."""

import math
from typing import ClassVar

import numpy as np

from checks.core.certificates.claim import needed
from checks.core.certificates.rounding import NEEDS, Iteration, curvature_bound
from solvers import Method, Problem
from solvers.methods import Scheme
from solvers.needs import CONSTRAINED, L1, Need, scheme
from solvers.problem import EPSILON, Array

MOST_ENTRIES = 1200
"""The most agents × columns that a face may touch."""


class Face:
    """The exact run is caught on one face of the ball, on which the iteration contracts."""

    name: ClassVar[str] = "face"
    title: ClassVar[str] = "the proof on a face"
    needs: ClassVar[tuple[Need, ...]] = (*NEEDS, CONSTRAINED, L1, scheme(*Scheme))
    key: ClassVar[str | None] = None

    def __init__(self, problem: Problem, method: Method, step: float, evidence: object = None) -> None:
        self.problem, self.scheme, self.step = problem, needed(method.scheme, "scheme"), step
        descent = step * curvature_bound(problem)
        self.lipschitz = (1 + 1e-12) * (1 + descent if self.scheme.beside else max(descent - 1, 1))
        """At least ‖M‖₂, and at least 1."""
        self._contractions: dict[bytes, float] = {}
        self._held: bytes | None = None
        """The face that the exact iterate is known to be on."""

    def carried(self, now: Iteration, drift: float) -> float:
        """While the exact run stays on one face, the drift grows only as that face's map does."""
        grown = self.lipschitz * drift + now.rounding
        if self.lipschitz < 1 + 1e-9:
            return grown
        signs, margin = self._face(now)
        before, self._held = self._held, signs.tobytes() if 2 * grown <= margin else None
        if before is None or before != self._held:
            return grown
        return min(grown, self._contraction(signs) * drift + (self.lipschitz + 2) * now.rounding)

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """One around the next iterate."""
        lipschitz, rounding, following = self.lipschitz, now.rounding, now.following[0]
        push = lipschitz * (float(np.linalg.norm(following - now.state[0])) + rounding) + rounding
        signs, margin = self._face(now)
        if not (2 * (lipschitz + 1) * push <= margin and (q := self._contraction(signs)) < 1):
            return following, math.inf
        radius = max(lipschitz * drift + rounding, push / (1 - q))
        return following, radius + rounding if 2 * (lipschitz * radius + push) <= margin else math.inf

    def _face(self, now: Iteration) -> tuple[Array, float]:
        """The signs of each agent's face, which are all 0 inside the ball, and the least margin of any agent."""
        radius, sizes = self.problem.ball.radius, np.abs(now.ahead)
        room = radius - sizes.sum(axis=1)
        signs = np.where((now.following[0] != 0) & (room <= 0)[:, None], np.sign(now.ahead), 0.0)
        support = signs != 0
        level = ((sizes * support).sum(axis=1) - radius) / np.maximum(support.sum(axis=1), 1)
        gaps = np.where(support, sizes - level[:, None], level[:, None] - sizes).min(axis=1)
        margins = np.where(room > 0, room / math.sqrt(self.problem.dim), np.minimum(gaps, level))
        return signs, (1 - 1e-6) * float(margins.min()) - 3 * now.rounding

    def _contraction(self, signs: Array) -> float:
        if (key := signs.tobytes()) not in self._contractions:
            self._contractions[key] = self._norm_on(signs)
        return self._contractions[key]

    def _norm_on(self, signs: Array) -> float:
        """A bound on ‖FMF‖₂, where F projects on the directions of the face."""
        problem, held = self.problem, np.count_nonzero(signs, axis=1) > 0
        free = (signs != 0) | ~held[:, None]
        columns = np.flatnonzero(free.any(axis=0))
        if problem.agents * len(columns) > MOST_ENTRIES:
            return math.inf
        before, beside, after = self.scheme.factors(problem.network)
        hessians = self.step * problem.weight * np.array([X[:, columns].T @ X[:, columns] for X, _ in problem.shards])
        whole = np.einsum("ik,jl->ijkl", after @ beside @ before, np.eye(len(columns)))
        whole -= np.einsum("ia,ajl,ak->ijkl", after, hessians, before, optimize=True)
        agent, column = np.nonzero(free[:, columns])
        matrix = whole[agent, column][:, agent, column]
        normals = (agent == np.flatnonzero(held)[:, None]) * signs[:, columns][agent, column]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        matrix -= normals.T @ (normals @ matrix)
        matrix -= (matrix @ normals.T) @ normals
        size = (1 + float(np.trace(hessians, axis1=1, axis2=2).max())) * np.abs(after).sum(axis=1).max() ** 2
        rounding = 32 * EPSILON * (problem.rows + problem.agents * len(columns)) * math.sqrt(len(matrix)) * size
        return float(np.linalg.norm(matrix, 2) + rounding + 3 * problem.network.rounding * size)
