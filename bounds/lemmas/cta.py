"""The proof of Theorem 3, step by step. It is this project's own; Lemma 7 belongs to the paper's."""

from sympy import Integer, Rational, sqrt

from bounds.formula import ON_BOUNDARY
from bounds.lemmas import quantities as q
from bounds.lemmas.general import FEASIBLE
from bounds.lemmas.lemma import Proof, premises, proof_step
from bounds.symbols import G, L, V, alpha, eta, gamma_g2, misfit, mu, psi2, rho, tau_g
from bounds.theorem3 import PAPER, SHARP, zeta0

_means = q.x + q.x_next
_spreads = q.y + q.y_next
_curvatures = q.x_hessian + q.x_hessian_next
_cross = sqrt(psi2) * G * sqrt(q.x_next)
_statistical = 28 * psi2 * G**2 / (3 * mu)
_misfit = Rational(96, 7) * tau_g * misfit**2

PROJECTION = proof_step(
    "cta-projection",
    "The projection",
    q.error_next,
    q.means + q.spreads - alpha * (q.H_means + q.H_rest + q.g_mean + q.g_spread),
    (ON_BOUNDARY,),
    "cta",
)
MEAN = proof_step(
    "cta-mean",
    "The mean's gradient step",
    2 * (q.means - alpha * q.H_means),
    _means - alpha * _curvatures,
    premises(SHARP, "step"),
)
MIXING = proof_step("cta-mixing", "Mixing", 2 * q.spreads, rho * _spreads)
HESSIANS = proof_step("cta-hessians", "The local Hessians", -2 * q.H_rest, _curvatures / 7 + 8 * (L + eta) * _spreads)
CURVATURE = proof_step(
    "cta-curvature",
    "Curvature on the cone",
    3 * mu * _means / 7,
    6 * _curvatures / 7 + zeta0 * _means + _misfit,
    (*FEASIBLE, *premises(SHARP, "gamma_g1", "comparison")),
)
HOLDER = proof_step("cta-noise-holder", "Noise: Hölder", -q.g_mean, G * q.R_mean_next)
CONE = proof_step("cta-noise-cone", "Noise: the cone", G * q.R_mean_next, 2 * _cross + 2 * misfit * G, FEASIBLE)
YOUNG = proof_step("cta-noise-young", "Noise: Young", 4 * _cross, 3 * mu * q.x_next / 7 + _statistical)
SPREAD = proof_step(
    "cta-noise-spread",
    "Noise: the disagreement",
    -2 * alpha * q.g_spread,
    (1 - rho) * q.y_next / 2 + 2 * alpha**2 * V / (1 - rho),
)
ABSORB = proof_step(
    "cta-absorb",
    "The network absorbs the disagreement",
    (rho + 8 * alpha * (L + eta)) * _spreads + (1 - rho) * q.y_next / 2,
    (1 - 3 * alpha * mu / 7 + alpha * zeta0) * q.y + (1 + alpha * zeta0) * q.y_next,
    premises(SHARP, "step"),
)

B = _statistical + 4 * misfit * G + 2 * alpha * V / (1 - rho) + _misfit
_divisor = 1 - alpha * zeta0
_WEIGHTS = (
    (PROJECTION, Integer(2)),
    (MEAN, Integer(1)),
    (MIXING, Integer(1)),
    (HESSIANS, alpha),
    (CURVATURE, alpha),
    (HOLDER, 2 * alpha),
    (CONE, 2 * alpha),
    (YOUNG, alpha),
    (SPREAD, Integer(1)),
    (ABSORB, Integer(1)),
)

LEMMA7 = proof_step(
    "lemma7-cross",
    "Lemma 7, first",
    q.D_mean_spread,
    q.epsilon * (gamma_g2 * q.x_prime + tau_g * q.R_mean**2 + q.x_sigma) / 2
    + (eta * q.y_next + q.y_sigma_next) / (2 * q.epsilon),
)

PROOF = Proof(
    steps=tuple((lemma, weight / _divisor) for lemma, weight in _WEIGHTS),
    recursion=proof_step(
        "theorem3-recursion",
        "One step of DGD-CTA",
        q.error_next,
        SHARP.rate * q.error + alpha * B / _divisor,
        SHARP.premises,
        "cta",
    ),
    rate=SHARP.rate,
    floors=(
        proof_step("theorem3-sum", "The geometric sum", B / (3 * mu / 7 - 2 * zeta0), SHARP.floor, PAPER.premises),
        proof_step("theorem3-floor", "The paper's constants", SHARP.floor, PAPER.floor, PAPER.premises),
    ),
    asides=(
        proof_step(
            "theorem3-first-step",
            "One step from any start",
            q.error_next,
            PAPER.rate * q.error + SHARP.floor,
            PAPER.premises,
            "cta",
        ),
        LEMMA7,
        proof_step("lemma7-spread", "Lemma 7, second", q.D_spreads, eta * _spreads / 2),
    ),
)
