"""The proof of Theorem 2, step by step."""

from sympy import Expr, Integer, Rational, sqrt

from bounds.formula import ON_BOUNDARY
from bounds.lemmas import quantities as q
from bounds.lemmas.general import FEASIBLE
from bounds.lemmas.lemma import Proof, premises, proof_step
from bounds.symbols import (
    G,
    alpha,
    gamma_g1,
    gamma_g2,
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
from bounds.theorem2 import PAPER, SHARP, c, zeta


def _local(squares: Expr, norms: Expr) -> Expr:
    """What Assumption 4 and polarization allow for an inner product through D."""
    return Rational(3, 2) * (gamma_l * squares + tau_l * norms)


_mean_norms = q.R_mean**2 + q.R_mean_next**2
_errors = q.error + q.error_next

LEMMA2 = proof_step(
    "lemma2",
    "Lemma 2: the projection",
    q.error_next,
    (q.u - alpha * q.u_sigma)
    - alpha * q.u_sigma_next
    - (q.move - alpha * q.move_sigma)
    - q.penalty
    + 2 * alpha * (q.D_mixed - q.g_mixed),
    (ON_BOUNDARY,),
    "dgd2",
)
SPLIT = proof_step(
    "split",
    "(24)–(27): mean and disagreement",
    q.D_mixed,
    q.D_means + q.D_mean_leak + q.D_leak_mean + q.D_leaks,
    relation="=",
)
LEMMA3 = proof_step(
    "lemma3",
    "Lemma 3: the global Hessian",
    q.D_means,
    gamma_g1 * (q.x_prime + q.x_prime_next) / 2 + gamma_g2 * q.move_prime / 2 + Rational(3, 2) * tau_g * _mean_norms,
)
CROSS = proof_step(
    "lemma4-cross",
    "Lemma 4, first, with ω",
    q.D_mean_leak,
    omega * _local(sigma1 * (q.x + q.error_next), q.R_mean**2 + q.R2_next),
)
MIRROR = proof_step(
    "lemma4-mirror",
    "Lemma 4, first, points exchanged",
    q.D_leak_mean,
    omega * _local(sigma1 * (q.x_next + q.error), q.R_mean_next**2 + q.R2),
)
NETWORK = proof_step(
    "lemma4-network", "Lemma 4, second, with ω", q.D_leaks, omega**2 * _local(sigma1 * _errors, q.R2 + q.R2_next)
)
STEP = proof_step(
    "step",
    "The step cancels γ_g2",
    alpha * (q.move_sigma + gamma_g2 * q.move_prime),
    q.move,
    premises(SHARP, "step"),
)
CURVATURE = proof_step(
    "curvature",
    "Curvature at this point",
    q.u + alpha * gamma_g1 * q.x_prime + alpha * mu * q.error / 2,
    q.error + alpha * q.u_sigma,
    premises(SHARP, "curvature", "step"),
)
CURVATURE_NEXT = proof_step(
    "curvature-next",
    "Curvature at the next point",
    alpha * gamma_g1 * q.x_prime_next + alpha * mu * q.error_next / 2,
    alpha * q.u_sigma_next + q.penalty,
    premises(SHARP, "curvature", "step"),
)
TOLERANCE = proof_step(
    "tolerance",
    "(30)–(31): from R to c and ζ",
    3 * tau_g * _mean_norms + 2 * (CROSS.right + MIRROR.right + NETWORK.right),  # type: ignore[operator]
    (c(omega) + zeta(omega)) * _errors + 2 * zeta(omega) * misfit**2 / psi2,
    FEASIBLE,
)

_paired = G * q.R_mean_next + q.h_norm
_cross = sqrt(psi2) * (G + sqrt(h_square)) * sqrt(q.error_next)
_noise = 12 * psi2 * G**2 / mu + 36 * psi2 * h_square / mu

HOLDER = proof_step("noise-holder", "Noise: Hölder", -q.g_mixed, _paired)
CONE = proof_step("noise-cone", "Noise: the cone", _paired, 2 * _cross + 2 * misfit * (G + h_mean), FEASIBLE)
YOUNG = proof_step("noise-young", "Noise: Young", 4 * _cross, 4 * mu * q.error_next / 9 + _noise)
ABSORB = proof_step(
    "absorb",
    "Curvature absorbs the next error",
    (4 * mu / 9 + c(omega)) * q.error_next,
    mu * q.error_next / 2,
    premises(SHARP, "omega"),
)

B = _noise + 4 * misfit * (G + h_mean) + 2 * zeta(omega) * misfit**2 / psi2
_divisor = 1 - alpha * zeta(omega)
_WEIGHTS = (
    (LEMMA2, Integer(1)),
    *((lemma, 2 * alpha) for lemma in (SPLIT, LEMMA3, CROSS, MIRROR, NETWORK)),
    *((lemma, Integer(1)) for lemma in (STEP, CURVATURE, CURVATURE_NEXT)),
    (TOLERANCE, alpha),
    (HOLDER, 2 * alpha),
    (CONE, 2 * alpha),
    (YOUNG, alpha),
    (ABSORB, alpha),
)

_stacked = m * (q.error_prime + q.error_prime_next)

PROOF = Proof(
    steps=tuple((lemma, weight / _divisor) for lemma, weight in _WEIGHTS),
    recursion=proof_step(
        "theorem2-recursion",
        "One step of DGD²",
        q.error_next,
        SHARP.rate * q.error + alpha * B / _divisor,
        SHARP.premises,
        "dgd2",
    ),
    rate=SHARP.rate,
    floors=(
        proof_step(
            "theorem2-sum", "The geometric sum", B / (mu / 2 - c(omega) - 2 * zeta(omega)), SHARP.floor, SHARP.premises
        ),
        proof_step("theorem2-floor", "The paper's constants", SHARP.floor, PAPER.floor, PAPER.premises),
    ),
    asides=(
        proof_step(
            "lemma4-cross-printed",
            "Lemma 4, first, as printed",
            q.D_mean_leak,
            sqrt(m) * rho * _local(_stacked, m * (q.R_mean**2 + q.R2_next)),
        ),
        proof_step(
            "lemma4-network-printed",
            "Lemma 4, second, as printed",
            q.D_leaks,
            rho**2 * m**2 * _local(_stacked, m * (q.R2 + q.R2_next)),
        ),
        proof_step(
            "proxy-gradient",
            "DGD² is a gradient step on the proxy",
            q.update + alpha * q.loss_slope + q.penalty_slope / 2,
            q.errors,
            relation="=",
        ),
        proof_step(
            "theorem2-rate", "The conditions give 1 − λ(ω) ≥ αμ/6", alpha * mu / 6, 1 - SHARP.rate, PAPER.premises
        ),
    ),
)
