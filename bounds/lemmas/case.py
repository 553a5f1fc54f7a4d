"""A small instance written out in full, so that it can be built, saved and checked again."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import ClassVar

import numpy as np

from bounds.lemmas.instance import Instance
from solvers.problem import Array, Ball, InputError, Network, NuclearBall, Problem
from solvers.problem.regularizers import BALLS

EXACT_TAU_DIM = 6
"""Up to this d, the least τ for the ℓ1 norm is found by visiting every face of the ball."""


@dataclass(frozen=True)
class RepeatedBall(Ball):
    """The last entry stands for `copies` equal features. It is √copies times each, which keeps Euclidean lengths."""

    copies: float = field(default=1.0, kw_only=True)
    name: ClassVar[str] = "l1"
    entrywise: ClassVar[bool] = True

    def magnitudes(self, points: Array) -> Array:
        return np.abs(points) * weights(points.shape[-1], self.copies)

    def dual(self, points: Array) -> Array:
        return np.asarray((np.abs(points) / weights(points.shape[-1], self.copies)).max(axis=-1))

    def project_rows(self, stack: Array) -> Array:
        """Each entry falls by λ times its weight w. An entry is left with w·(its |v|/w − λ), if that is positive."""
        w = weights(stack.shape[-1], self.copies)
        ratios = np.abs(stack) / w
        # Differences of ratios, since |v| − λw would lose the radius to rounding beside a large entry.
        gaps = ratios[:, :, None] - ratios[:, None, :]
        kept = (np.maximum(-gaps, 0) @ w**2 < self.radius) * w**2
        left = (self.radius + (gaps * kept[:, None]).sum(axis=-1)) / kept.sum(axis=-1, keepdims=True)
        return np.copysign(w * np.clip(left, 0, ratios), stack)


def weights(dim: int, copies: float) -> Array:
    """What each entry's magnitude counts for in the ℓ1 norm."""
    return np.append(np.ones(dim - 1), copies**0.5)


@dataclass(frozen=True, eq=False)
class Case:
    """X is (m, n, d), y is (m, n), and W is one round. The arrays are named as in an `--instance` file."""

    X: Array
    y: Array
    W: Array
    theta_star: Array
    Sigma: Array
    Sigma_prime: Array
    theta0: Array
    theta1: Array
    """The second point, for a lemma that names no method."""
    regularizer: str = "l1"
    norm_scale: float = 1.0
    kept: int = 1
    iterations: int = 1
    step: float = 1.0
    epsilon: float = 1.0
    gamma_g1: float = 0.0
    gamma_g2: float = 0.0
    gamma_l: float = 0.0
    tau_g: float = 0.0
    tau_l: float = 0.0
    copies: float = 1.0
    """For ℓ1, the last feature stands for this many equal ones, on which θ* is 0 and none is kept."""
    shape: tuple[int, int] | None = None
    """Under the nuclear norm, the rows and columns of a matrix that is not square."""
    reach: float = 1.0
    """The radius over R(θ*)."""
    chebyshev: int = 0
    """The rounds of Chebyshev gossip that make a mixing step. With 0, a step is W itself."""

    @cached_property
    def hessians(self) -> Array:
        """Every Ĥᵢ, (m, d, d)."""
        return self.X.transpose(0, 2, 1) @ self.X / self.X.shape[1]

    @cached_property
    def ball(self) -> Ball:
        """The feasible set."""
        unit = unit_ball(BALLS[self.regularizer], self.shape, self.copies)
        return replace(unit, radius=self.reach * float(unit.norm(self.theta_star)))

    @cached_property
    def problem(self) -> Problem:
        """The case as `--instance` reads it."""
        if self.norm_scale != 1 or self.copies != 1:
            raise InputError("this statement is measured on a problem, whose norm is plain: use l1 or nuclear")
        given = (self.X, self.y, network_of(self.W, self.chebyshev), self.theta_star, self.regularizer)
        radius = self.ball.radius
        return Problem.from_arrays(*given, radius=radius, Sigma=self.Sigma, theta0=self.theta0, shape=self.shape)

    def least_taus(self) -> tuple[float, float]:
        """τ_g and τ_ℓ that meet Assumptions 3 and 4 at this case's γ."""
        gaps, prime = self.Sigma - self.hessians, self.Sigma_prime
        whole = np.array([gaps.mean(axis=0) - self.gamma_g1 * prime, -gaps.mean(axis=0) - self.gamma_g2 * prime])
        parts = np.concatenate([gaps, -gaps]) - self.gamma_l * prime
        tau_g, tau_l = (least_tau(forms, self.ball) / self.norm_scale**2 for forms in (whole, parts))
        return tau_g, tau_l

    def meets_assumptions(self) -> bool:
        """Whether its γ and τ can be shown to meet Assumptions 3 and 4, up to rounding."""
        rounding = 1e-12 * max(np.abs(self.hessians).max(), np.abs(self.Sigma).max()) / self.norm_scale**2
        tau_g, tau_l = self.least_taus()
        return bool(tau_g <= self.tau_g + rounding and tau_l <= self.tau_l + rounding)

    def instance(self, both_points: bool = True) -> Instance:
        """The instance at θ⁰ and θ¹, or at θ⁰ alone, to be run from there."""
        points = np.array([self.theta0, self.theta1] if both_points else [self.theta0])
        residuals = self.X @ self.theta_star - self.y
        g = (residuals[:, None] @ self.X)[:, 0] / self.X.shape[1]
        W = network_of(self.W, self.chebyshev).W if self.chebyshev else self.W
        A, H, scale, ball = W - 1 / len(W), self.hessians, self.norm_scale, self.ball
        h = ball.dual(A @ g) / scale
        given = ("kept", "step", "epsilon", "gamma_g1", "gamma_g2", "gamma_l", "tau_g", "tau_l")
        constants = {
            **{name: getattr(self, name) for name in given},
            **spectra(self.Sigma, self.Sigma_prime, self.gamma_g1),
            **mixing(W),
            "agents": len(A),
            "eta": np.abs(np.linalg.eigvalsh(self.Sigma - H)).max(),
            "psi2": self.kept * scale**2,
            "misfit": scale * np.sort(ball.magnitudes(self.theta_star))[: -self.kept].sum(),
            "radius": scale * ball.radius,
            "reference_norm": scale * ball.norm(self.theta_star),
            "start_norm": scale * ball.norm(points).max(),
            "dual_gradient": ball.dual(g.mean(axis=0)) / scale,
            "net_gradient": h.sum() / len(h),
            "net_gradient_squared": h @ h / len(h),
            "gradient_energy": np.vdot(g, g) / len(g),
        }
        return Instance(
            ball,
            A,
            self.theta_star,
            g,
            lambda stack: (H @ stack[..., None])[..., 0],
            lambda stack: stack @ self.Sigma,
            lambda stack: stack @ self.Sigma_prime,
            {name: float(value) for name, value in constants.items()},
            points,
            scale,
        )


def network_of(W: Array, chebyshev: int) -> Network:
    """One round of W, or so many of Chebyshev gossip."""
    network = Network.from_matrix(W)
    return network.with_gossip("chebyshev").with_rounds(chebyshev) if chebyshev else network


def unit_ball(kind: type[Ball], shape: tuple[int, int] | None, copies: float) -> Ball:
    """That of a norm, on matrices of a `shape`, or with a last feature that has `copies`."""
    if copies != 1:
        return RepeatedBall(1.0, copies=copies)
    return NuclearBall(1.0, shape=shape) if shape else kind(1.0)


def relative_eigenvalues(forms: Array, base: Array) -> Array:
    """The eigenvalues of each symmetric form relative to a positive definite one, ascending."""
    whiten = np.linalg.inv(np.linalg.cholesky(base))
    return np.asarray(np.linalg.eigvalsh(whiten @ forms @ whiten.T), dtype=np.float64)


def spectra(Sigma: Array, Sigma_prime: Array, gamma_g1: float) -> dict[str, float]:
    """The constants of Σ and Σ'."""
    own, prime, left = np.linalg.eigvalsh(np.array([Sigma, Sigma_prime, Sigma - gamma_g1 * Sigma_prime]))
    comparison = relative_eigenvalues(Sigma_prime, Sigma)[-1]
    return {"mu": own[0], "L": own[-1], "sigma1": prime[-1], "curvature": left[0], "comparison": comparison}


def mixing(W: Array) -> dict[str, float]:
    """ρ, ω and the least eigenvalue of W."""
    A = W - 1 / len(W)
    deviation, own = np.linalg.eigvalsh(np.array([A, W]))
    return {"rho": np.abs(deviation).max(), "omega": np.abs(A).sum(axis=1).max(), "w_min": own[0]}


def least_tau(forms: Array, ball: Ball) -> float:
    """A τ ≥ 0 with vᵀAv ≤ τR(v)² for every A in `forms`: the least for ℓ1 at small d, and else an upper bound."""
    if ball.entrywise:
        w = ball.magnitudes(np.ones(forms.shape[-1]))
        forms = forms / np.outer(w, w)
    tops = np.linalg.eigvalsh(forms)[:, -1]
    forms, tops, dim = forms[tops > 0], tops[tops > 0], forms.shape[-1]
    if not len(forms) or not ball.entrywise or dim == 1:
        return float(tops.max(initial=0))
    sizes = np.abs(forms).max(axis=(1, 2))
    if dim > EXACT_TAU_DIM:
        return float(np.minimum(tops, sizes).max())
    # On the face with signs s, a stationary point solves Av = τs. Where A is singular on a face, a smaller
    # face attains the same maximum, so the nudge that keeps the systems solvable loses nothing.
    signs = _faces(dim)
    inside = np.abs(signs)[:, :, None] * np.abs(signs)[:, None, :]
    systems = (forms / sizes[:, None, None])[:, None] * inside + np.eye(dim) * (1 - inside + np.pi * 1e-14)
    points = np.linalg.solve(systems, signs[..., None])[..., 0]
    values = ((points @ forms) * points).sum(axis=-1) / np.abs(points).sum(axis=-1) ** 2
    return max(float(values.max()), 0.0)


@cache
def _faces(dim: int) -> Array:
    """The signs of every face of the ℓ1 ball, without their opposites."""
    return np.array([signs for signs in product((-1.0, 0.0, 1.0), repeat=dim) if signs > (0,) * dim])
