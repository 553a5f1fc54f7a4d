"""The bound `worst-case`: a certificate for the class of one problem, and the floor and envelope that follow."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
import scipy.linalg

from bounds.prediction import Prediction, below_one
from bounds.worst_case import exact, search
from bounds.worst_case.exact import Certificate, Class, Interval
from solvers import needs
from solvers.methods import Method
from solvers.needs import Need
from solvers.problem import EPSILON, Array, InputError, Problem
from solvers.problem.spectral import projection_error
from solvers.program import Operators, Program

NAME, TITLE = "worst-case", "The worst-case bound"
MOST_DIM = 2000

NEEDS = (
    needs.TRACED,
    needs.QUADRATIC,
    needs.KNOWN_NORM,
    needs.DENSE,
    needs.FIXED_NETWORK,
    Need(
        "N ≥ d, so that the pooled loss is strongly convex",
        lambda problem, _: problem.rows >= problem.dim,
        lambda problem, _: f"this problem has {problem.rows} rows and {problem.dim} features",
    ),
    Need(f"at most {MOST_DIM} features", lambda problem, _: problem.dim <= MOST_DIM, lambda p, _: f"there are {p.dim}"),
)

_LEAST_GAP = 1e-4
"""Eigenvalues of W that are closer share a band, since their eigenvectors are not accurate apart."""

_MEMORY, _MOST_ITERATIONS, _MOST_PRODUCTS = 30, 3000, 1e10
"""The search for the fixed point. One that ends early only widens the bound."""


def class_of(problem: Problem) -> Class:
    """Intervals that hold the problem's eigenvalues, with room for rounding. A singular Ĥ is refused."""
    local = [_extremes(X, problem.weight) for X, _ in problem.shards]
    if not (pooled := _extremes(problem.X, 1 / problem.rows))[0] > 0:
        raise InputError(f"{TITLE} needs a strongly convex pooled loss, and these features are collinear")
    values = _modes(problem)[0]
    gaps, room = np.diff(values), _room(problem)
    cuts = sorted(place + 1 for place in np.argsort(-gaps)[: search.MOST_BANDS - 1] if gaps[place] > _LEAST_GAP)
    bands = tuple(_outward(each[0] - room, each[-1] + room) for each in np.split(values, cuts) if len(each))
    if bands and bands[-1][1] >= 1:
        raise InputError(f"{TITLE} needs a W that mixes by more than rounding")
    return Class(pooled, (min(low for low, _ in local), max(high for _, high in local)), bands)


def _extremes(X: Array, weight: float) -> Interval:
    wide = len(X) < X.shape[1]
    gram = weight * (X @ X.T if wide else X.T @ X)
    values, room = np.linalg.eigvalsh(gram), 16 * sum(X.shape) * EPSILON * gram.trace()
    return _outward(0.0 if wide else max(values[0] - room, 0.0), values[-1] + room)


def _outward(low: float, high: float) -> Interval:
    return Fraction(f"{low - 1e-9 * abs(low):.9e}"), Fraction(f"{high + 1e-9 * abs(high):.9e}")


def _modes(problem: Problem) -> tuple[Array, Array]:
    """W's eigenvalues off the mean, and its eigenvectors as rows, the constant one first."""
    basis = scipy.linalg.helmert(problem.agents, full=True)
    values, vectors = np.linalg.eigh(basis[1:] @ problem.network.W @ basis[1:].T)
    return values, np.vstack([basis[:1], vectors.T @ basis[1:]])


def _room(problem: Problem) -> float:
    return 64 * problem.agents * EPSILON + problem.network.rounding


class Norm:
    """√V of a difference of two states (k, m, d), on a problem that the certificate covers."""

    def __init__(self, problem: Problem, program: Program, certificate: Certificate) -> None:
        self._problem, self._program, self._step = problem, program.at(certificate.step), certificate.step
        matrices, bands = certificate.lyapunov.astype(float), np.array(certificate.covers.bands, float).reshape(-1, 2)
        values, self._vectors = _modes(problem)
        parts = np.r_[0, 1 + np.searchsorted((bands[1:, 0] + bands[:-1, 1]) / 2, values)]
        self._factors, self._bound = np.linalg.cholesky(matrices)[parts], np.abs(matrices).max(axis=0)
        # By Davis and Kahan, a band's computed eigenvectors are off by at most the rounding of W over the gap.
        self._skew = 4 * len(matrices) * _room(problem) / np.min(bands[1:, 0] - bands[:-1, 1], initial=1.0)
        means = exact.free_means(program, certificate.step)
        blocks = [(means, means.T @ certificate.lyapunov[0] @ means), *((None, P) for P in certificate.lyapunov[1:])]
        gains = (_reach(np.eye(program.stacks, dtype=int)[0] if B is None else B[0], P) for B, P in blocks)
        self.gain = math.sqrt(max(gains)) * (1 + 4 * EPSILON)
        """The θ of a difference whose conserved means are 0 is at most this multiple of its √V."""
        self.largest = math.sqrt(np.linalg.eigvalsh(matrices).max()) * (1 + 64 * EPSILON)
        """√V is at most this multiple of the Frobenius norm."""
        curvature = max(problem.weight * float(np.vdot(X, X)) for X, _ in problem.shards)
        self._gains = {"mix": float(np.abs(problem.network.W).sum(axis=1).max()), "gradient": curvature}
        self._shift = math.sqrt(curvature * problem.weight) * float(np.linalg.norm(problem.y))

    def __call__(self, difference: Array) -> float:
        """An upper bound on it."""
        return math.hypot(np.linalg.norm(self.whiten(difference)), self._skew**0.5 * self._crude(_sizes(difference)))

    def whiten(self, difference: Array) -> Array:
        """A vector whose length is √V."""
        return np.einsum("iab,aid->bid", self._factors, self._vectors @ difference).ravel()

    def rounding(self, state: Array) -> float:
        """The √V of what rounding may add to one iteration from this state."""
        problem = self._problem
        terms = len(self._program.calls) * (max(np.diff(problem.offsets)) + problem.dim + problem.agents + 8)
        inexact = math.sqrt(problem.agents) * projection_error(problem, self._step) * self.largest
        share = terms * EPSILON + self._program.count("mix") * problem.network.rounding
        return float(share * self._crude(self._outputs(_sizes(state), self._shift)) + inexact)

    def leak(self, state: Array) -> float:
        """By how much the rounding of a conserved mean, in one iteration, can raise a fixed point's residual."""
        terms = self._problem.agents + 4 * len(self._program.calls)
        moved = terms * EPSILON * self._outputs(_sizes(state), self._shift)
        return self._crude(moved + self._outputs(moved, 0.0))

    def _outputs(self, sizes: Array, shift: float) -> Array:
        return search.spread(self._program, list(sizes), self._gains, shift)[-len(sizes) :]

    def _crude(self, sizes: Array) -> float:
        """A bound from the norm of each stack."""
        return math.sqrt(sizes @ self._bound @ sizes)


def _sizes(state: Array) -> Array:
    return np.asarray(np.linalg.norm(state, axis=(1, 2)))


def _reach(row: exact.Matrix, P: exact.Matrix) -> float:
    """row·P⁻¹·rowᵀ, by elimination in fractions, since P may be ill-conditioned."""
    rest = np.block([[P, row[:, None]], [row, np.zeros(1, int)]])
    while len(rest) > 1:
        rest = rest[1:, 1:] - np.outer(rest[0, 1:], rest[0, 1:]) / rest[0, 0]
    return float(-rest[0, 0])


@dataclass(frozen=True)
class WorstCaseBound(Prediction):
    """r_t ≤ √floor + qᵗ·`distance`. A computed run may also move by `leak` in each iteration."""

    certificate: Certificate | None = field(default=None, kw_only=True)
    distance: float = field(default=math.nan, kw_only=True)
    leak: float = field(default=0.0, kw_only=True)

    def envelope(self, start: float, iterations: int) -> Array:
        t = np.arange(iterations + 1)
        return np.asarray((math.sqrt(self.floor) + self.distance * self.rate ** (t / 2) + self.leak * t) ** 2)

    def evidence(self) -> Mapping[str, Any]:
        return {"proof": self.certificate.stored()} if self.certificate else {}


@dataclass(frozen=True)
class WorstCase:
    """The bound as `check` takes it."""

    name: ClassVar[str] = NAME
    title: ClassVar[str] = TITLE
    needs: ClassVar[tuple[Need, ...]] = NEEDS

    def refuses(self, problem: Problem, method: Method) -> str | None:
        if not (reason := needs.unmet(TITLE, NEEDS, problem, method)) and method.program:
            try:
                search.require_small(method.program)
                class_of(problem)
            except InputError as error:
                return str(error)
        return reason

    def predict(self, problem: Problem, method: Method, step: float) -> Prediction:
        assert method.program is not None
        return bound_from(problem, method.program, search.fastest(method.program, step, class_of(problem)))


def bound_from(problem: Problem, program: Program, certificate: Certificate | None) -> WorstCaseBound:
    """What follows from a checked certificate whose class holds the problem."""
    rate = float(certificate.rate) if certificate else math.nan
    premise = below_one("contraction", "V contracts by a rate below 1", rate)
    if not certificate:
        advice = "No certificate was found, which proves nothing. `dgd2 prove` without --step searches the steps."
        return WorstCaseBound(NAME, TITLE, (premise,), rate, math.nan, advice=(advice,))
    norm, step, W = Norm(problem, program, certificate), certificate.step, problem.network.W
    ops = Operators(W.__matmul__, problem.gradients, lambda stack: problem.regularizer.prox(stack, step))
    start = np.array([problem.theta0, *[np.zeros(problem.theta0.shape)] * (program.stacks - 1)])

    def residual(state: Array) -> Array:
        return np.array(program.at(step).advance(ops, list(state))) - state

    point = _fixed_point(residual, start, norm, int(np.clip(_MOST_PRODUCTS / problem.X.size, 50, _MOST_ITERATIONS)))
    leak = 0.0
    if len(kept := exact.conserved(program, step).astype(float)):
        point = point - (np.linalg.pinv(kept) @ kept @ (point - start).mean(axis=1))[:, None]
        leak = norm.leak(np.maximum(np.abs(point), np.abs(start)))
    gap, scale = float(1 - certificate.rate) / (1 + math.sqrt(rate)), norm.gain / math.sqrt(problem.agents)
    apart = (norm(residual(point)) + norm.rounding(point) + 2 * leak) / gap
    error = float(np.linalg.norm(point[0] - problem.theta_star)) / math.sqrt(problem.agents)
    floor, terms = (error + scale * apart) ** 2, {"floor_at_least": max(error - scale * apart, 0.0) ** 2}
    parts: dict[str, Any] = {"distance": scale * (norm(start - point) + apart), "leak": scale * leak / gap}
    return WorstCaseBound(NAME, TITLE, (premise,), rate, floor, terms, certificate=certificate, **parts)


def _fixed_point(residual: Callable[[Array], Array], point: Array, norm: Norm, iterations: int) -> Array:
    """Anderson's acceleration. A step that does not lower the residual gives way to a plain one, which must."""
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    left = norm.whiten(move := residual(point))
    for _ in range(iterations):
        guesses = [point + move]
        if history:
            images, changes = (np.array(each) for each in zip(*history, strict=True))
            guesses.insert(0, guesses[0] - np.tensordot(np.linalg.lstsq(changes.T, left)[0], images, 1))
        for guess in guesses:
            if np.linalg.norm(rest := norm.whiten(following := residual(guess))) < np.linalg.norm(left):
                break
        else:
            break
        history.append((guess + following - point - move, rest - left))
        point, move, left = guess, following, rest
    return point
