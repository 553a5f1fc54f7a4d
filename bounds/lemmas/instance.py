"""What a lemma speaks of: a problem's operators, its constants, and a sequence of points."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bounds.estimation.measured import gradient_rounding, reference_gradients
from solvers.problem import Array, Ball, InputError, Problem

Operator = Callable[[Array], Array]

JITTER = 1e-11
"""A disturbance of this relative size stands for rounding. It is far above it, and far below any real effect."""


QUANTITIES: dict[str, Callable[["Instance"], Any]] = {}
"""How to measure each symbol of `bounds.lemmas.quantities`."""


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of T stacks of points, and their parts. Each is (T, m, d)."""

    each: Array
    """e, whose row i is θᵢ − θ*."""
    mean: Array
    """ē in every row."""
    spread: Array
    """p = e − ē."""
    leak: Array
    """(W − J)e, the disagreement that one mixing step leaves."""
    mixed: Array
    """u = We."""


@dataclass(frozen=True, eq=False)
class Instance(Mapping[str, Any]):
    """`instance[name]` is a constant, or a quantity with one value for each pair of consecutive points.

    The operators act on the last axis of (…, m, d) arrays. Whoever builds an instance answers for its
    γ and τ meeting Assumptions 3 and 4.
    """

    ball: Ball
    deviation: Array
    """W − J."""
    theta_star: Array
    gradients: Array
    """g, whose row i is ∇Lᵢ(θ*)."""
    hessian: Operator
    """Ĥᵢ on row i."""
    sigma: Operator
    sigma_prime: Operator
    constants: Mapping[str, float]
    points: Array
    """(T + 1, m, d): the iterates of a run or, for a lemma that names no method, any points."""
    norm_scale: float = 1.0
    """R is this multiple of the ball's norm."""
    elapsed: int = 0
    """The iteration of the first point, where these are a later part of a run."""
    start: Array | None = None
    """Θ⁰ of such a run."""
    gradient_error: float = 0.0
    """A bound on the rounding in a row of g, which can be far above g where the responses cancel."""
    problem: Problem | None = None
    """The whole problem, where a statement's measure reads it."""
    undisturbed: Array | None = None
    """In a `disturbed` copy, the points as they were."""

    @classmethod
    def of_problem(cls, problem: Problem, constants: Mapping[str, float]) -> "Instance":
        """A problem with Σ' = Σ, at its start."""
        weight = problem.weight

        def hessian(stack: Array) -> Array:
            rows = [(stack[..., agent, :] @ X.T) @ X for agent, (X, _) in enumerate(problem.shards)]
            return weight * np.stack(rows, axis=-2)

        def sigma(stack: Array) -> Array:
            return problem.covariance.apply(stack.reshape(-1, problem.dim)).reshape(stack.shape)

        known = {"kept": constants["psi2"], "epsilon": 1.0, **constants}
        g, A = reference_gradients(problem), problem.network.deviation
        parts = (problem.ball, A, problem.theta_star, g, hessian, sigma, sigma, known, problem.theta0[None])
        return cls(*parts, gradient_error=gradient_rounding(problem), problem=problem)

    def knowing(self, constants: Mapping[str, float]) -> "Instance":
        """The instance with further constants."""
        return replace(self, constants={**self.constants, **constants}) if constants else self

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"{name!r} is neither a constant nor a quantity: use one of {', '.join(self)}")
        if name not in self._values:
            self._values[name] = QUANTITIES[name](self)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self.constants or name in QUANTITIES

    def __iter__(self) -> Iterator[str]:
        return iter({**self.constants, **QUANTITIES})

    def __len__(self) -> int:
        return len(self.constants.keys() | QUANTITIES.keys())

    @cached_property
    def _values(self) -> dict[str, Any]:
        return dict(self.constants)

    @cached_property
    def _parts(self) -> tuple[Array, ...]:
        each = self.points - self.theta_star
        mean = np.repeat(each.mean(axis=1, keepdims=True), each.shape[1], axis=1)
        leak = self.deviation @ each
        return each, mean, each - mean, leak, mean + leak

    @cached_property
    def now(self) -> Errors:
        """The errors at the first point of each pair."""
        return Errors(*(part[:-1] for part in self._parts))

    @cached_property
    def next(self) -> Errors:
        """The errors at the second, which formulas mark with a prime."""
        return Errors(*(part[1:] for part in self._parts))

    def combined(self, sign: int) -> Errors:
        """e + e' or e − e'."""
        return Errors(*(part[:-1] + sign * part[1:] for part in self._parts))

    def norm(self, points: Array) -> Array:
        """R along the last axis."""
        return self.norm_scale * self.ball.norm(points)

    def dual(self, points: Array) -> Array:
        """R* along the last axis."""
        return self.ball.dual(points) / self.norm_scale

    @cached_property
    def disturbed(self) -> tuple["Instance", ...]:
        """Copies with everything that rounding touches moved a little. What they change is not evidence."""
        rng = np.random.default_rng(0)
        size = np.maximum(np.abs(self.points).max(axis=(1, 2), keepdims=True), np.abs(self.theta_star).max())
        # Ten times the rounding, since a random direction shows only a share of it.
        slope = np.abs(self.gradients).max() + 10 * self.gradient_error / JITTER
        # A rescaled Ĥ leaves aᵀĤb = 0 where it is, though rounding does not. So its products are also turned.
        probes = np.random.default_rng(1).standard_normal((2, *self.gradients.shape))
        # A closure over `self` would make a cycle, and a long run's blocks would all wait for the collector.
        own = self.hessian
        stiffness = np.abs(own(probes)).max()

        def copy(shift: float, turn: Array) -> Instance:
            def hessian(stack: Array) -> Array:
                lengths = np.abs(stack).max(axis=-1, keepdims=True)
                return np.asarray((1 + shift) * own(stack) + shift * stiffness * lengths * turn)

            mixing = {name: self[name] + JITTER / 1000 for name in ("rho", "omega")}
            return replace(
                self,
                points=self.points + shift * size * rng.standard_normal(self.points.shape),
                gradients=self.gradients + shift * slope * rng.standard_normal(self.gradients.shape),
                hessian=hessian,
                undisturbed=self.points,
                deviation=self.deviation + shift / 1000 * rng.standard_normal(self.deviation.shape),
                constants={**self.constants, **mixing},
            )

        return copy(JITTER, probes[0]), copy(-JITTER, probes[1])
