"""Theorem 2, for DGD²: the paper's statement with its repairs, and the sharp form that its proof gives."""

from sympy import Expr, Rational

from bounds.formula import FEASIBLE_START, GRADIENT_STEP, ON_BOUNDARY, Condition
from bounds.statement import MEASURABLE
from bounds.symbols import (
    G,
    alpha,
    curvature,
    gamma_l,
    h_mean,
    h_square,
    m,
    misfit,
    mu,
    omega,
    psi2,
    rho,
    sigma1,
    tau_g,
    tau_l,
)
from bounds.theorem import Theorem

nu = rho * m ** Rational(3, 2)


def c(x: Expr) -> Expr:
    """What the local γ takes off the restricted strong convexity, at network deviation x."""
    return 3 * gamma_l * sigma1 * x * (2 + x)


def zeta(x: Expr) -> Expr:
    """What the tolerances τ take off it."""
    return 24 * psi2 * (tau_g + tau_l * x * (2 + x))


def rate(x: Expr) -> Expr:
    """λ."""
    return (1 - alpha * mu / 2 + alpha * c(x) + alpha * zeta(x)) / (1 - alpha * zeta(x))


stat = 64 * psi2 * G**2 / mu**2 + 24 * misfit * G / mu
net = 192 * psi2 * h_square / mu**2 + 24 * misfit * h_mean / mu

ENOUGH_ROWS = "the tolerance of restricted strong convexity is small for this sparsity"
RSC = "restricted strong convexity holds with at least μ/2"
_MIXES = "the network mixes well enough"

_COMMON = (
    ON_BOUNDARY,
    FEASIBLE_START,
    Condition(
        "curvature",
        "μ/2 ≤ λ_min(Σ − γ_g1 Σ')",
        mu / 2,
        curvature,
        meaning=RSC,
    ),
    GRADIENT_STEP,
)

PAPER = Theorem(
    name="theorem2",
    title="Theorem 2",
    method="dgd2",
    needs=MEASURABLE,
    changing_networks=True,
    premises=(
        *_COMMON,
        Condition("zeta", "ζ(ν) ≤ 5μ/36", zeta(nu), 5 * mu / 36, meaning=ENOUGH_ROWS),
        Condition(
            "rho", "ρ ≤ μ/(108 m^1.5 σ₁ γ_ℓ)", rho, mu / (108 * m ** Rational(3, 2) * sigma1 * gamma_l), meaning=_MIXES
        ),
    ),
    rate=rate(nu),
    floor=(stat + net + 144 * zeta(nu) * misfit**2 / (mu * psi2)) / (1 - alpha * zeta(nu)),
    terms={"zeta": zeta(nu), "stat": stat, "net": net},
)

SHARP = Theorem(
    name="theorem2-sharp",
    title="Theorem 2, sharp form",
    method="dgd2",
    needs=MEASURABLE,
    changing_networks=True,
    premises=(
        *_COMMON,
        Condition("zeta", "ζ(ω) ≤ 5μ/36", zeta(omega), 5 * mu / 36, meaning=ENOUGH_ROWS),
        Condition("omega", "c(ω) ≤ 5μ/144", c(omega), 5 * mu / 144, meaning=_MIXES),
    ),
    rate=rate(omega),
    floor=(
        64 * psi2 * G**2 / mu**2
        + 192 * psi2 * h_square / mu**2
        + Rational(64, 3) * misfit * (G + h_mean) / mu
        + Rational(32, 3) * zeta(omega) * misfit**2 / (mu * psi2)
    ),
    terms={"zeta": zeta(omega)},
)
