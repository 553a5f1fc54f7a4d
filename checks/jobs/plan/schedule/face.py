"""Near a point with a margin, the projection on the ℓ1 ball is affine, and so is the whole iteration."""

import math
from dataclasses import dataclass, field

import numpy as np

from checks.core.certificates.face import MOST_ENTRIES
from checks.jobs.plan.schedule.prefix import Moment
from solvers import Problem
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array


def stretch_of(form: Scheme, step: float, curvature: float) -> float:
    """A bound on ‖M‖₂ that is at least 1, from one on every agent's ‖Ĥᵢ‖₂."""
    return (1 + 1e-12) * (1 + step * curvature if form.beside else max(step * curvature - 1, 1))


def step_of(form: Scheme, stretch: float, curvature: float) -> float:
    """The longest step that has this stretch."""
    return (stretch - 1 if form.beside else stretch + 1) / curvature


@dataclass(eq=False)
class Trap:
    """Follows one run, and finds a ball on a face that the exact run never leaves. `stretch` is at least ‖M‖₂ and 1."""

    problem: Problem
    form: Scheme
    step: float
    stretch: float
    _contractions: dict[bytes, float] = field(default_factory=dict)
    _last: bytes | None = None
    """The face that the exact iterate is known to be on."""

    def carried(self, moment: Moment) -> float:
        """The next drift. While the exact run stays on one face, it grows only as that face's map does."""
        drift = self.stretch * moment.drift + moment.rounding
        if self.stretch < 1 + 1e-9:
            return drift
        signs, margin = self._face(moment)
        last, self._last = self._last, signs.tobytes() if 2 * drift <= margin else None
        if last is None or last != self._last:
            return drift
        return min(drift, self._contraction(signs) * moment.drift + (self.stretch + 2) * moment.rounding)

    def stay(self, moment: Moment) -> float:
        """A distance from `moment.following` that holds from the next iteration on; infinite if none is proved."""
        stretch, rounding = self.stretch, moment.rounding
        push = stretch * (float(np.linalg.norm(moment.following - moment.theta)) + rounding) + rounding
        signs, margin = self._face(moment)
        if not (2 * (stretch + 1) * push <= margin and (q := self._contraction(signs)) < 1):
            return math.inf
        radius = max(stretch * moment.drift + rounding, push / (1 - q))
        return radius + rounding if 2 * (stretch * radius + push) <= margin else math.inf

    def _face(self, moment: Moment) -> tuple[Array, float]:
        """The signs of each agent's face, which are all 0 inside the ball, and the least margin of any agent."""
        radius, sizes = self.problem.ball.radius, np.abs(moment.ahead)
        room = radius - sizes.sum(axis=1)
        signs = np.where((moment.following != 0) & (room <= 0)[:, None], np.sign(moment.ahead), 0.0)
        support = signs != 0
        level = ((sizes * support).sum(axis=1) - radius) / np.maximum(support.sum(axis=1), 1)
        gaps = np.where(support, sizes - level[:, None], level[:, None] - sizes).min(axis=1)
        margins = np.where(room > 0, room / math.sqrt(self.problem.dim), np.minimum(gaps, level))
        return signs, (1 - 1e-6) * float(margins.min()) - 3 * moment.rounding

    def _contraction(self, signs: Array) -> float:
        if (key := signs.tobytes()) not in self._contractions:
            self._contractions[key] = self._norm_on(signs)
        return self._contractions[key]

    def _norm_on(self, signs: Array) -> float:
        """A bound on ‖PMP‖₂, where P projects on the directions of the face."""
        problem, held = self.problem, np.count_nonzero(signs, axis=1) > 0
        free = (signs != 0) | ~held[:, None]
        columns = np.flatnonzero(free.any(axis=0))
        if problem.agents * len(columns) > MOST_ENTRIES:
            return math.inf
        before, beside, after = self.form.factors(problem.network)
        hessians = self.step * problem.weight * np.array([X[:, columns].T @ X[:, columns] for X, _ in problem.shards])
        whole = np.einsum("ik,jl->ijkl", after @ beside @ before, np.eye(len(columns)))
        whole -= np.einsum("ia,ajl,ak->ijkl", after, hessians, before, optimize=True)
        agent, column = np.nonzero(free[:, columns])
        matrix = whole[agent, column][:, agent, column]
        normals = (agent == np.flatnonzero(held)[:, None]) * signs[:, columns][agent, column]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        matrix -= normals.T @ (normals @ matrix)
        matrix -= (matrix @ normals.T) @ normals
        size = 1 + float(np.trace(hessians, axis1=1, axis2=2).max())
        rounding = 32 * EPSILON * (problem.rows + problem.agents * len(columns)) * math.sqrt(len(matrix)) * size
        return float(np.linalg.norm(matrix, 2)) + rounding
