"""Corollaries 1–4: what each statistical model promises from its sizes alone, and with what probability.

A dagger marks what the paper's appendix does not state, and is reconstructed from its proofs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sympy import Eq, Expr, Max, Min, Piecewise, Rational, S, Symbol, exp, log, sqrt
from sympy.codegen.cfunctions import log1p

from bounds import theorem2
from bounds.formula import Condition
from bounds.symbols import LATEX, L, alpha, gamma_g2, m, mu, rho, sigma1

SIZES: dict[str, str] = {}
OPEN_CONSTANTS: dict[str, str] = {}
"""The universal constants that the paper leaves open, by role. Its own numbering changes from page to page."""

DERIVED = {
    "gamma_l1": "local lower deviation, relative to Σ'",
    "local_gradient": "largest dual norm of an agent's gradient at θ*",
    "entry_scale_g": "u/‖V‖_∞ in Lemma 6, for Ĥ",
    "entry_scale_l": "u/‖V‖_∞ in Lemma 6, for Ĥᵢ",
    "entries_g": "Lemma 6's constant for Ĥ",
    "entries_l": "Lemma 6's constant for every Ĥᵢ",
}
"""The meanings of the corollaries' constants that no theorem has."""


def _define(meanings: dict[str, str], name: str, latex: str, meaning: str) -> Symbol:
    LATEX[name], meanings[name] = latex, meaning
    return Symbol(name, nonnegative=True)


_size, _open = partial(_define, SIZES), partial(_define, OPEN_CONSTANTS)

d = p = _size("dim", "d", "features d, or the side p of a matrix")
N = _size("rows", "N", "rows of all agents together")
q = _size("q", "q", "exponent of weak sparsity, 0 for hard")
R_q = _size("lq_radius", "R_q", "sum of the q-th powers of θ*'s entries or singular values: s or the rank at q = 0")
sigma = _size("noise", r"\sigma", "standard deviation of the noise")
eta = _size("variance", r"\eta_\Sigma", "largest variance of ⟨x, v⟩ over R(v) ≤ 1")
proxy = _size("variance_proxy", r"{\tau^2}", "squared sub-Gaussian parameter of a row")
C = _size("column_norm", "C", "largest root mean square of a column of an agent's rows")
a = _size("spikiness", "a", "the box is ‖Θ‖_∞ ≤ a/p")

c_tau = _open("c_tau", r"c_\tau", "factor of the Hessian's tolerance")
c_noise = _open("c_noise", "c_G", "factor of the noise bounds")
c_samples = _open("c_samples", "c_N", "factor of the rows that are needed")
c_tail = _open("c_tail", "c_e", "factor in the exponent of a failure probability")
c_union = _open("c_union", "c_u", "factor in front of a failure probability")
c_rate = _open("c_rate", r"c_\lambda", "factor of Corollary 2's contraction")
c_error = _open("c_error", r"c_\Delta", "factor of Corollary 2's error")

n = N / m
_HALF = S.Half


@dataclass(frozen=True)
class Claim:
    """Where the corollary's `premises` on N hold, `quantity` ≤ `bound` except with probability `failure`."""

    name: str
    source: str
    statement: str
    quantity: str
    bound: Expr
    failure: Expr
    factor: Symbol | None = None
    """The open constant that `bound` is proportional to."""
    premises: tuple[Condition, ...] = ()
    proved: bool = False
    """Whether it is a theorem with no open constant, so that draws against it would be a violation."""


@dataclass(frozen=True)
class Corollary:
    """With probability 1 − `failure`, DGD² obeys r_t² ≤ rateᵗ r₀² + floor, where the floor is of `error_order`."""

    number: int
    title: str
    constants: Mapping[str, Expr]
    """In order: each may use those before it."""
    claims: tuple[Claim, ...]
    premises: tuple[Condition, ...]
    step: Expr
    rho_limit: Expr
    error_order: Expr
    failure: Expr
    rate: Expr = theorem2.PAPER.rate
    floor: Expr = theorem2.PAPER.floor
    asides: tuple[Claim, ...] = ()
    """Claims on the same model that the corollary does not use."""


def _split(level: Expr, scale: Expr = S.One) -> dict[str, Expr]:
    """Keep the entries above scale·√level. The theorem must keep one, and cannot keep more than there are."""
    return {
        "psi2": Min(d, Max(1, R_q * scale**-q * level ** (-q / 2))),
        "misfit": Piecewise((0, Eq(q, 0)), (R_q * scale ** (1 - q) * level ** ((1 - q) / 2), True)),
    }


def _through_theorem2(
    number: int,
    title: str,
    level: Expr,
    rho_limit: Expr,
    gammas: dict[str, Expr],
    claims: tuple[Claim, ...],
    **rest: Any,
) -> Corollary:
    """A corollary that is Theorem 2 at the constants which its claims give."""
    constants = {**gammas, **{claim.quantity: claim.bound for claim in claims}, **_split(level)}
    # hᵢ ≤ ω maxⱼ R*(gⱼ), and ω ≤ ρ√(m − 1).
    spread = rho * sqrt(m - 1) * constants["local_gradient"]
    own = dict.fromkeys(premise for claim in claims for premise in claim.premises)
    inherited = [premise for premise in theorem2.PAPER.premises if premise.name in ("step", "zeta")]
    return Corollary(
        number,
        title,
        constants | {"net_gradient": spread, "net_gradient_squared": spread**2},
        claims,
        (*own, *inherited, Condition("rho", "ρ ≤ the corollary's threshold", rho, rho_limit)),
        1 / (L + gamma_g2 * sigma1),
        rho_limit,
        R_q * level ** (1 - q / 2),
        **{"failure": sum(claim.failure for claim in claims), **rest},
    )


def _gaussian(number: int, title: str, width: Expr, features: Expr, noise: tuple[Claim, Claim]) -> Corollary:
    """`width` is log d or p. The failure probabilities of Lemma 1 are read off Corollary 4's."""
    word = "log d" if width == log(d) else "p"
    tau_g, tau_l = 9 * c_tau * eta * width / N, 9 * eta * width / n
    hessian = (
        Claim(
            "hessian-global",
            "Lemma 1 †",
            f"τ_g ≤ 9 c_tau η_Σ {word}/N at γ_g = (½, 1)",
            "tau_g",
            tau_g,
            exp(-c_tail * N),
            c_tau,
        ),
        Claim(
            "hessian-local",
            "Lemma 1 †",
            f"τ_ℓ ≤ 9 η_Σ {word}/n at γ_ℓ = (1, 4m − 1)",
            "tau_l",
            tau_l,
            c_union * m * exp(-N / 2),
        ),
    )
    lemma8 = Claim(
        "spectral",
        "Lemma 8",
        "‖Σ − Ĥᵢ‖₂ ≤ 2L(3√(d/n) + 4d/n)",
        "eta",
        2 * L * (3 * sqrt(features / n) + 4 * features / n),
        2 * m * exp(-features / 2),
        proved=True,
    )
    gammas = {"sigma1": L, "gamma_g1": _HALF, "gamma_g2": S.One, "gamma_l1": S.One, "gamma_l": 4 * m - 1}
    threshold = mu / (432 * L * m ** Rational(5, 2))
    return _through_theorem2(number, title, width / N, threshold, gammas, hessian + noise, asides=(lemma8,))


def _noise(
    source: str, statements: tuple[str, str], bounds: tuple[Expr, Expr], failures: tuple[Expr, Expr], **rest: Any
) -> tuple[Claim, Claim]:
    """The bounds on G and on maxᵢ R*(gᵢ)."""
    return (
        Claim("noise-global", source, f"G ≤ {statements[0]}", "dual_gradient", bounds[0], failures[0], **rest),
        Claim("noise-local", source, f"R*(gᵢ) ≤ {statements[1]}", "local_gradient", bounds[1], failures[1], **rest),
    )


def _product_tail(count: Expr, rows: Expr) -> Expr:
    """The chance that any of `count` means of `rows` products of standard normals exceeds t = √(3 log count/rows).

    A product's generating function is (1 − λ²)^(−½), and this is Chernoff's bound at the best λ, where u = λt.
    """
    square = 3 * log(count) / rows
    u = 2 * square / (1 + sqrt(1 + 4 * square))
    return 2 * count * exp(-rows * (u - log1p(u) / 2))


# The appendix gives no probability for these two.
_NOISE_1 = _noise(
    "Corollary 1 †",
    ("√(3 η_Σ σ² log d/N)", "√(3 η_Σ σ² log(md)/n)"),
    (sigma * sqrt(3 * eta * log(d) / N), sigma * sqrt(3 * eta * log(m * d) / n)),
    (_product_tail(d, N), _product_tail(m * d, n)),
    proved=True,
)

_NOISE_4 = _noise(
    "Corollary 4",
    ("c_noise σ √(η_Σ p/N)", "c_noise σ m √(η_Σ p/N)"),
    (c_noise * sigma * sqrt(eta * p / N), c_noise * sigma * m * sqrt(eta * p / N)),
    (exp(-c_tail * p), m * exp(-c_tail * p)),
    factor=c_noise,
    premises=(Condition("rows", "N ≥ c_samples p", c_samples * p, N),),
)


def _subgaussian() -> Corollary:
    tolerance = c_tau * Max(proxy**2 / mu, mu) * log(d)
    rows = (Condition("rows", "N ≥ c_samples log d max(1, τ⁴/μ²)", c_samples * log(d) * Max(1, proxy**2 / mu**2), N),)
    # Lemma 5 gives one probability for both its inequalities.
    lemma5 = 2 * (m + 1) * exp(-c_tail * N * Min(mu**2 / proxy**2, 1))
    tail = "c_tau max(τ⁴/μ, μ) log d"
    hessian = (
        Claim("hessian-global", "Lemma 5", f"τ_g ≤ {tail}/N at γ_g = ½", "tau_g", tolerance / N, lemma5, c_tau, rows),
        Claim("hessian-local", "Lemma 5", f"τ_ℓ ≤ {tail}/n at γ_ℓ = m/2", "tau_l", tolerance / n, lemma5, c_tau, rows),
    )
    noise = _noise(
        "Corollary 3, repaired",
        ("Cσ √(4 log d/N)", "Cσ √(4 log(md)/n)"),
        (C * sigma * sqrt(4 * log(d) / N), C * sigma * sqrt(4 * log(m * d) / n)),
        (2 / d, 2 / (m * d)),
        proved=True,
    )
    printed = Claim(
        "noise-printed",
        "Corollary 3, as printed",
        "G ≤ Cσ √(2 log d/N)",
        "dual_gradient",
        C * sigma * sqrt(2 * log(d) / N),
        2 / d,
    )
    return _through_theorem2(
        3,
        "sub-Gaussian ℓ1 regression",
        log(d) / N,
        1 / (54 * m ** Rational(5, 2)),
        {"sigma1": mu, "gamma_g1": _HALF, "gamma_g2": _HALF, "gamma_l1": m / 2, "gamma_l": m / 2},
        hessian + noise,
        failure=lemma5 + sum(claim.failure for claim in noise),
        asides=(printed,),
    )


def _completion() -> Corollary:
    """Lemma 6 stands in for Assumptions 3 and 4, so there is no γ, τ or ζ, and Theorem 2's floor is not used."""
    level = p * log(p) / N
    rows = (Condition("rows", "N ≥ c_samples p log p", c_samples * p * log(p), N),)
    tail = exp(-p * log(p))
    shape = "|⟨V, (Ĥ{} − I)V⟩| ≤ c_tau (u‖V‖_* + u²), u = {}‖V‖_∞ √(p log p/{})"
    claims = (
        Claim("hessian-global", "Lemma 6", shape.format("", "p", "N"), "entries_g", c_tau, tail, c_tau, rows),
        Claim(
            "hessian-local",
            "Lemma 6",
            shape.format("ᵢ", "mp", "n"),
            "entries_l",
            c_tau,
            c_union * m * tail,
            c_tau,
            rows,
        ),
        *_noise(
            "Corollary 2",
            ("c_noise σ √(p log p/N)", "c_noise σ m √(p log p/N)"),
            (c_noise * sigma * sqrt(level), c_noise * sigma * m * sqrt(level)),
            (c_union * p**-c_tail, c_union * m * p**-c_tail),
            factor=c_noise,
            premises=rows,
        ),
    )
    scales = {"entry_scale_g": p * sqrt(level), "entry_scale_l": m * p * sqrt(m * level)}
    order = R_q * level ** (1 - q / 2) * (1 + rho * m**5)
    return Corollary(
        2,
        "matrix completion",
        {**scales, **{claim.quantity: claim.bound for claim in claims}, **_split(level, a)},
        claims,
        (*rows, Condition("step", "α ≤ 1/L †", alpha, 1 / L)),
        step=1 / L,
        rho_limit=m**-5,
        error_order=order,
        failure=sum(claim.failure for claim in claims),
        # † The appendix says only that ζ = 0 here. Theorem 2's rate then has this form.
        rate=1 - c_rate * alpha / 2,
        floor=c_error * order * (sigma**2 * a**-q + a ** (2 - q) + sigma * a ** (1 - q)),
    )


COROLLARIES: dict[str, Corollary] = {
    "gaussian": _gaussian(1, "Gaussian ℓ1 regression", log(d), d, _NOISE_1),
    "matrix-completion": _completion(),
    "subgaussian": _subgaussian(),
    "matrix-regression": _gaussian(4, "Gaussian matrix regression", p, p**2, _NOISE_4),
}
"""By the name of the model."""
