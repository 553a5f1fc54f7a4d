"""Theorem 3, for DGD-CTA: the paper's statement with its repairs, and the sharp form from a feasible start."""

from sympy import Integer, Rational

from bounds.formula import FEASIBLE_START, ON_BOUNDARY, Condition
from bounds.statement import MEASURABLE
from bounds.symbols import (
    G,
    L,
    V,
    alpha,
    comparison,
    eta,
    gamma_g1,
    gamma_g2,
    misfit,
    mu,
    psi2,
    rho,
    tau_g,
    w_min,
)
from bounds.theorem import Theorem
from bounds.theorem2 import ENOUGH_ROWS, RSC

zeta = 9 * psi2 * tau_g
zeta0 = Rational(16, 21) * zeta
stat = 128 * psi2 * G**2 / mu**2 + 16 * misfit * G / mu
net = 16 * alpha * V / ((1 - rho) * mu)

_COMMON = (
    ON_BOUNDARY,
    Condition("gamma_g1", "γ_g1 ≤ ½", gamma_g1, Rational(1, 2), meaning=RSC),
    Condition(
        "comparison", "Σ' ⪯ Σ", comparison, Integer(1), meaning="deviations are measured on a small enough scale"
    ),
    Condition(
        "step",
        "α ≤ (1 − ρ)/(18η + 16L)",
        alpha,
        (1 - rho) / (18 * eta + 16 * L),
        meaning="the step is short enough for this network",
    ),
    Condition(
        "zeta",
        "ζ ≤ μ/16",
        zeta,
        mu / 16,
        meaning=ENOUGH_ROWS,
    ),
)

PAPER = Theorem(
    name="theorem3",
    title="Theorem 3",
    method="cta",
    needs=MEASURABLE,
    premises=_COMMON,
    rate=(1 - alpha * mu / 4 + alpha * zeta) / (1 - alpha * zeta),
    floor=(stat + net + 144 * zeta * misfit**2 / (mu * psi2)) / (1 - alpha * zeta),
    terms={"zeta": zeta, "stat": stat, "net": net},
    remarks=(
        Condition("gamma_g2", "γ_g2 ≤ 1", gamma_g2, Integer(1), meaning="restricted smoothness holds with at most 2L"),
        Condition(
            "positive_W", "0 < λ_min(W)", Integer(0), w_min, "<", meaning="the mixing matrix is positive definite"
        ),
        Condition(
            "step_W",
            "α ≤ λ_min(W)/(2L)",
            alpha,
            w_min / (2 * L),
            meaning="the step is short enough for the mixing matrix",
        ),
    ),
)

SHARP = Theorem(
    name="theorem3-sharp",
    title="Theorem 3, sharp form",
    method="cta",
    needs=MEASURABLE,
    premises=(*_COMMON, FEASIBLE_START),
    rate=(1 - 3 * alpha * mu / 7 + alpha * zeta0) / (1 - alpha * zeta0),
    floor=(
        28 * psi2 * G**2 / mu**2
        + 12 * misfit * G / mu
        + 6 * alpha * V / ((1 - rho) * mu)
        + Rational(32, 7) * zeta * misfit**2 / (mu * psi2)
    ),
    terms={"zeta": zeta},
)
