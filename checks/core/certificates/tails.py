"""A simulated prefix of a run, and the arguments that take over from it. docs/theory/schedules.md proves them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

import bounds.limit
from bounds.worst_case import bound as worst_case, exact
from bounds.worst_case.search import spread
from checks.core.certificates.claim import needed
from checks.core.certificates.limit import stored_point
from checks.core.certificates.rounding import NEEDS, Iteration, curvature_bound, simulate
from reports.records.schedule import LimitEvidence
from solvers import Method, Problem
from solvers.methods import Scheme
from solvers.needs import CONSTRAINED, L1, Need, scheme
from solvers.problem import EPSILON, Array

MOST_ENTRIES = 1200
"""The most agents × columns that a face may touch."""


class Tail(Protocol):
    """An argument that takes over from a simulated prefix. `drift` bounds how far θ is from that of the exact run."""

    name: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[tuple[Need, ...]]
    key: ClassVar[str | None]
    """That of its evidence in a stored certificate, if it has any."""

    def __init__(self, problem: Problem, method: Method, step: float, evidence: Any) -> None: ...

    def carried(self, now: Iteration, drift: float) -> float:
        """The drift after this iteration. It is asked once for each, in order."""

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """A stack and a distance from it that every later θ of the exact run keeps; infinite if none is proved."""


class Limit:
    """The exact run never gets farther from the point that its limit bound is about."""

    name: ClassVar[str] = "limit"
    title: ClassVar[str] = "the proof by the limit bound"
    needs: ClassVar[tuple[Need, ...]] = (*NEEDS, *bounds.limit.Limit.needs)
    key: ClassVar[str | None] = "run"

    def __init__(self, problem: Problem, method: Method, step: float, evidence: LimitEvidence) -> None:
        self.point, self.residual, self.reach = _closing(evidence, problem.theta0.shape)

    def carried(self, now: Iteration, drift: float) -> float:
        """The bound's premise on M says that the map expands nothing."""
        return drift + now.rounding

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """One around that point."""
        away = float(np.linalg.norm(now.state[0] - self.point)) + drift + self.residual
        return self.point, float(np.maximum(away, 4 * self.reach)) + 2 * self.residual


class Face:
    """The exact run is caught on one face of the ball, on which the iteration contracts.

    Near a point with a margin, the projection on the ℓ1 ball is affine, and so is the whole iteration.
    """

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


class Contraction:
    """A Lyapunov function V contracts the whole state, among the states that have the start's conserved means.

    Rounding takes the computed state off those means, so it is held against the nearest state that has them.
    """

    name: ClassVar[str] = "worst-case"
    title: ClassVar[str] = "the proof by the worst-case bound"
    needs: ClassVar[tuple[Need, ...]] = (*NEEDS, *worst_case.NEEDS)
    key: ClassVar[str | None] = "lyapunov"

    def __init__(self, problem: Problem, method: Method, step: float, evidence: Mapping[str, Any]) -> None:
        program, certificate = needed(method.program, "program"), exact.Certificate.read(evidence)
        self.norm = worst_case.Norm(problem, program, certificate)
        self.gap = float(1 - certificate.rate) / 2 * (1 - 1e-9)
        """At most 1 − q."""
        gains = spread(program.at(step), [1.0] * program.stacks, {"gradient": curvature_bound(problem)})
        self.lipschitz = (1 + 1e-9) * math.hypot(*gains[-program.stacks :])
        """That of one iteration, of whose operators only the gradient expands."""
        self.off = self.apart = 0.0
        """How far the computed state is from that nearest one, and the √V between the nearest and the exact."""

    def carried(self, now: Iteration, drift: float) -> float:
        """The map keeps the distance from the conserved means, and V takes back a share of the rest."""
        self.apart = (1 - self.gap) * self.apart + self.norm.largest * self._error(now)
        self.off += now.rounding
        return self.norm.gain * self.apart + self.off

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """One around this iterate, whose move says how near the fixed point is."""
        move = self.norm(now.following - now.state) + self.norm.largest * (self.off + self._error(now))
        return now.state[0], drift + 2 * self.norm.gain * move / self.gap

    def _error(self, now: Iteration) -> float:
        """From the computed next state to the exact image of the nearest one."""
        return self.lipschitz * self.off + now.rounding


TAILS: dict[str, type[Tail]] = {tail.name: tail for tail in (Limit, Face, Contraction)}


class Prefix(NamedTuple):
    """The exact run is inside from `first` to `time`. Afterwards its worst agent is at most `floor` + `stay` away."""

    time: int
    first: int
    drift: float
    floor: float
    stay: float


def follow(
    problem: Problem, method: Method, step: float, tail: Tail, centre: Array, allowed: float, spare: float = 1
) -> Iterator[Prefix]:
    """What the prefixes up to t = 0, 1, … prove, where inside means within `allowed` of `centre`."""

    def worst(stack: Array) -> float:
        return float(np.linalg.norm(stack - centre, axis=1).max())

    first, drift = 0, 0.0
    for now in simulate(problem, needed(method.program, "program"), step, spare):
        if worst(now.state[0]) + drift <= allowed:
            point, stay = tail.ball(now, drift)
            yield Prefix(now.time, first, drift, worst(point), stay)
        else:
            first = now.time + 1
            yield Prefix(now.time, first, drift, math.inf, math.inf)
        drift = tail.carried(now, drift)


def target(pooled: LimitEvidence, problem: Problem, tolerance: float, held_back: float) -> tuple[Array, float, float]:
    """A point, how far every θ̂ is from it at most, and the distance from it that is then sure to be inside.

    The share that is `held_back` covers the rounding of the norms.
    """
    point, _, reach = _closing(pooled, (1, problem.dim))
    error = 2 * reach
    return point[0], error, (tolerance * (float(np.linalg.norm(point)) - error) - error) * (1 - held_back)


def _closing(evidence: LimitEvidence, shape: tuple[int, ...]) -> tuple[Array, float, float]:
    """The point of a limit bound, its residual, and how near to it the run ends."""
    point, terms = stored_point(needed(evidence.bound.closing, "closing"), shape), evidence.bound.terms
    return point, needed(terms["residual"], "residual"), needed(terms["reach"], "reach")
