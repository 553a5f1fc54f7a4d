"""The errata of the appendix, each with a counterexample that is run afresh. The manual's page comes from here too."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr

from bounds.lemmas import LEMMAS, PRINTED, REPAIRS, Case, Instance
from checks.core.progress import Progress
from checks.core.result import Result
from checks.core.running import instance_for, run
from checks.errata import ErrataSettings
from reports.records.errata import ErrataRecord, ErratumRecord
from solvers import InputError, L1Ball


@dataclass(frozen=True)
class Outcome:
    """left ≤ right on the counterexample."""

    left: float
    right: float
    holds: bool


@dataclass(frozen=True)
class Erratum:
    """`test` gives the outcome of the printed statement, then that of the repaired one."""

    id: str
    place: str
    printed: str
    counterexample: str
    compares: str
    repair: str
    test: Callable[[], tuple[Outcome, Outcome]]
    remark: str = ""


def _outcomes(name: str, instance: Instance, repaired_on: Instance | None = None) -> tuple[Outcome, Outcome]:
    """A statement refutes nothing, and confirms nothing, outside its premises."""
    outcomes = []
    for lemma, on in ((PRINTED[name], instance), (LEMMAS[REPAIRS[name]], repaired_on or instance)):
        if unmet := lemma.unmet(on):
            raise ValueError(f"the example of {name} misses the premise {unmet[0].statement} of {lemma.name}")
        found = lemma.compare(on)
        outcomes.append(Outcome(found.left, found.right, found.holds))
    return outcomes[0], outcomes[1]


def _on_case(name: str, hessians: ArrayLike, *, Sigma: ArrayLike, **given: Any) -> tuple[Outcome, Outcome]:
    """Unless given: θ* = 1, both points at θ*, g = 0, W = J, Σ' = Σ, and every γ and τ is 0."""
    values, axes = np.linalg.eigh(np.asarray(hessians, dtype=float))
    agents, dim = values.shape
    X = np.sqrt(dim * values)[:, :, None] * axes.transpose(0, 2, 1)
    target = np.array(given.pop("theta_star", np.ones(dim)), dtype=float)
    shaped = {"theta0": target, "theta1": target, "gradients": 0.0}
    theta0, theta1, g = (np.zeros((agents, dim)) + given.pop(key, value) for key, value in shaped.items())
    y = X @ target - dim * (g[:, None] @ np.linalg.pinv(X))[:, 0]
    W, sigma = np.zeros((agents, agents)) + given.pop("W", 1 / agents), np.atleast_2d(np.array(Sigma, dtype=float))
    case = Case(X, y, W, target, sigma, sigma, theta0, theta1, **given)
    if not case.meets_assumptions():
        raise ValueError(f"the example of {name} misses Assumption 3 or 4")
    return _outcomes(name, instance_for(PRINTED[name], case))


def _scalars(*values: float) -> Any:
    return np.array(values, dtype=float)[:, None]


_LAZY = [[0.75, 0.25], [0.25, 0.75]]


def _net(name: str, mu: float, norm_scale: float) -> tuple[Outcome, Outcome]:
    given = {"W": _LAZY, "gradients": _scalars(mu, -mu), "step": 1 / mu, "gamma_l": 1e-3, "norm_scale": norm_scale}
    return _on_case(name, [[[mu]]] * 2, Sigma=mu, **given)


def _start() -> tuple[Outcome, Outcome]:
    """Ĥ is held as an operator: d is too large for a matrix. vᵀ(Ĥ − Σ)v = τ(Σⱼvⱼ)² ≤ τ‖v‖₁² is Assumption 3."""
    dim, tau = 10_000, 5 / 864
    target = np.eye(1, dim)[0]
    ones = dict.fromkeys("mu L sigma1 curvature psi2 agents radius reference_norm step".split(), 1.0)
    zeros = "rho omega misfit gamma_g2 gamma_l dual_gradient net_gradient net_gradient_squared".split()

    def run_from(start: Any) -> Instance:
        constants = {**ones, **dict.fromkeys(zeros, 0.0), "tau_g": tau, "tau_l": tau, "start_norm": np.abs(start).sum()}
        operators = (lambda v: v + tau * v.sum(axis=-1, keepdims=True), np.asarray, np.asarray)
        problem = (L1Ball(1.0), np.zeros((1, 1)), target, np.zeros((1, dim)))
        return run(Instance(*problem, *operators, constants, start[None, None]), "dgd2", 1)

    start = target + 1e-3
    return _outcomes("theorem2-start", run_from(start), run_from(start / start.sum()))


def _rho_step() -> tuple[Outcome, Outcome]:
    W = np.eye(4) / 8 + 7 / 32
    return _on_case("theorem2-rho-step", [[[1]]] * 4, Sigma=1, W=W, step=0.5, gamma_l=1 / 108, tau_g=5 / 864)


def _zeta() -> tuple[Outcome, Outcome]:
    given = {"W": _LAZY, "gradients": 3.2, "step": 1 / 1024, "tau_g": 1.0005 / 9, "gamma_g1": 0.5, "gamma_g2": 1}
    return _on_case("theorem3-zeta", [[[32]]] * 2, Sigma=32, **given)


def _penalty() -> tuple[Outcome, Outcome]:
    W = [[0.25, 0.75], [0.75, 0.25]]
    means = _on_case("lemma2-penalty", [[[1]]] * 2, Sigma=1, W=W, step=0.5, theta0=_scalars(1, 0))
    printed, repaired = (replace(mean, left=2 * mean.left, right=2 * mean.right) for mean in means)
    return printed, repaired


def _last_line() -> tuple[Outcome, Outcome]:
    given = {"theta0": [2, 1], "theta1": [1, 2], "tau_g": 0.25, "tau_l": 0.25}
    return _on_case("lemma3-last-line", [[[1, -0.5], [-0.5, 1]]], Sigma=np.eye(2), **given)


def _gamma() -> tuple[Outcome, Outcome]:
    given = {"theta0": 2, "theta1": _scalars(-2, 0.5, 0.5, 0.5, 0.5), "epsilon": 2.5, "gamma_l": 9}
    return _on_case("lemma7-gamma", _scalars(10, 0, 0, 0, 0)[:, None], Sigma=1, gamma_g1=0.5, gamma_g2=1, **given)


def _psi() -> tuple[Outcome, Outcome]:
    given = {"theta_star": [1, 1] + [0] * 10, "theta1": [0, 0] + [0.2] * 10, "kept": 2}
    return _on_case("corollary1-psi", [np.eye(12)], Sigma=np.eye(12), **given)


def _chances(printed: float, repaired: float, allowed: float) -> tuple[Outcome, Outcome]:
    """`printed` bounds the chance of failure from below, and `repaired` from above."""
    return Outcome(printed, allowed, printed <= allowed), Outcome(repaired, allowed, repaired <= allowed)


def _any_beyond(count: int, level: float) -> float:
    """The chance that one of `count` independent standard normals is beyond ±level."""
    return float(-np.expm1(count * np.log1p(-2 * ndtr(-level))))


def _gamma_order() -> tuple[Outcome, Outcome]:
    # With Ĥᵢ = xxᵀ, v = eⱼ breaks the upper side once xⱼ² > 1 + γ_ℓ2 + τ_ℓ. After the swap the lower side cannot
    # fail, as Ĥᵢ ⪰ 0, and the upper side needs ‖x‖² > 4m.
    dim, agents = 2, 2000
    printed = _any_beyond(agents * dim, math.sqrt(2 + 9 * math.log(dim)))
    return _chances(printed, agents * float(chdtrc(dim, 4 * agents)), 0.5)


def _noise() -> tuple[Outcome, Outcome]:
    # With orthogonal columns the entries of Xᵀw are independent normals: d for all rows, and md for the agents'.
    dim, agents = 1000, 2
    repaired = sum(_any_beyond(count, math.sqrt(4 * math.log(count))) for count in (dim, agents * dim))
    return _chances(_any_beyond(dim, math.sqrt(2 * math.log(dim))), repaired, 2 / dim + 2 / (agents * dim))


_ENVELOPE = "r₁² against the envelope"

ERRATA = (
    Erratum(
        "theorem2-net-units",
        "Theorem 2",
        "The first term of Δ²_net is 192Ψ² mean(h²)/μ.",
        "d = 1, m = 2, Ĥᵢ = Σ = μ = 10⁻⁴, g = (μ, −μ), θ⁰ = θ* = 1, W = [[¾, ¼], [¼, ¾]], α = 1/μ, γ_ℓ = 10⁻³.",
        _ENVELOPE,
        "Divide by μ², as in Δ²_stat.",
        partial(_net, "theorem2-net-units", 1e-4, 1.0),
        "The proof itself arrives at μ². For μ ≥ 1 the printed form is the weaker one, and true.",
    ),
    Erratum(
        "theorem2-net-dual-norm",
        "Theorem 2",
        "The first term of Δ²_net squares Σⱼ(wᵢⱼ − 1/m)gⱼ with no R*.",
        "As for theorem2-net-units, with μ = 1 and R = 0.01·|·|. The square is read as the Euclidean one.",
        _ENVELOPE,
        "Square R* of that vector.",
        partial(_net, "theorem2-net-dual-norm", 1.0, 0.01),
        "Harmless for the ℓ1 and nuclear norms, whose duals are at most the Euclidean norm.",
    ),
    Erratum(
        "theorem2-start",
        "Theorem 2",
        "There is no premise on θ⁰.",
        "d = 10⁴, W = J, Σ = I, Ĥᵢ = I + τ11ᵀ, τ_g = τ_ℓ = τ = 5/864, g = 0, α = 1, θ* = e₁, θ⁰ = θ* + 10⁻³·1.",
        _ENVELOPE,
        "Every θᵢ⁰ must be feasible. The repaired run starts from this θ⁰ scaled into the ball.",
        _start,
        "The main text may say so. The usual start θ⁰ = 0 is feasible.",
    ),
    Erratum(
        "theorem2-rho-step",
        "Proof of Theorem 2, last step",
        "The condition on ρ gives c(ν) ≤ μ/36, and so 1 − λ(ν) ≥ αμ/6.",
        "μ = 1, m = 4, ζ = 5/36, α = ½, ρ = 1/8, γ_ℓσ₁ = 1/108.",
        "αμ/6 against 1 − λ",
        "Use λ(ω). Or write 324 for 108, and ask for ν ≤ 1.",
        _rho_step,
        "At the limit on ρ, c(ν) is (2 + ν)μ/36. The theorem's conclusion stands, as λ(ω) ≤ λ(ν).",
    ),
    Erratum(
        "theorem3-zeta",
        "Theorem 3",
        "Δ²_stat + Δ²_net carries the factor 1 + αζ/(1 − ζ).",
        "d = 1, m = 2, Ĥᵢ = Σ = μ = 32, ζ = 1.0005, α = 1/1024, ρ = ½, gᵢ = 3.2, θ⁰ = θ* = 1.",
        _ENVELOPE,
        "Write 1 − αζ for 1 − ζ.",
        _zeta,
        "The proof and the next term both have 1 − αζ.",
    ),
    Erratum(
        "lemma2-penalty",
        "Lemma 2, and (18) to (21)",
        "The penalty is ‖θ'‖² in the metric of I − W.",
        "d = 1, m = 2, W = [[¼, ¾], [¾, ¼]], Ĥᵢ = Σ = 1, g = 0, α = ½, θ* = 1, θ = (1, 0).",
        "The two sides of (21), summed over the agents",
        "Write I − W².",
        _penalty,
        "True as printed for W ⪰ 0. The rest of the proof uses I − W².",
    ),
    Erratum(
        "lemma3-last-line",
        "Proof of Lemma 3, last line",
        "The coefficient of R² is ½τ_g.",
        "Σ − Ĥ = [[0, ½], [½, 0]], the ℓ1 norm, τ_g = ¼, and the mean errors e₁ and e₂.",
        "The two sides of (43)",
        "Write (3/2)τ_g.",
        _last_line,
        "The lemma's own statement has 3/2, and is true.",
    ),
    Erratum(
        "lemma7-gamma",
        "Lemma 7, first inequality",
        "The coefficient of ‖ē‖² in the metric of Σ' is εγ_g1/2.",
        "d = 1, Σ = 1, Ĥᵢ = (10, 0, 0, 0, 0), γ_g = (½, 1), η = 9, ε = 2.5, ē = 1, p' = (−2, ½, ½, ½, ½).",
        "Its two sides",
        "Write εγ_g2/2: it is Ĥ − Σ that is bounded here.",
        _gamma,
        "Theorem 3 has another proof that does without this lemma.",
    ),
    Erratum(
        "corollary1-psi",
        "Proof of Corollary 1",
        "Ψ² = √s.",
        "d = 12, θ* = (1, 1, 0, …, 0), θ = (0, 0, 0.2, …, 0.2).",
        "‖e‖₁ against 2Ψ‖e‖₂",
        "Ψ² = s.",
        _psi,
        "It is Ψ that equals √s.",
    ),
    Erratum(
        "corollary1-gamma-order",
        "Proof of Corollary 1",
        "Assumption 4 holds with high probability for γ_ℓ1 = 4m − 1 and γ_ℓ2 = 1.",
        "Gaussian rows, Σ = I, d = 2, n = 1, m = 2000, τ_ℓ = 9 log d/n.",
        "The chance of failure against ½, the most that 'high probability' could mean",
        "Swap the two.",
        _gamma_order,
        "Harmless: only the larger is used. Assumption 4 is reconstructed, so the main text may number them this way.",
    ),
    Erratum(
        "corollary3-noise",
        "Proof of Corollary 3",
        "The noise is within Cσ√(2 log d/N), and Cσ√(2m log(md)/N) for each agent, but for a chance of 2/d + 2/(md).",
        "Orthogonal columns, C = 1, d = 1000, m = 2.",
        "The chance of failure against the claimed one",
        "Write 4 log for 2 log under both roots.",
        _noise,
        "This changes only a constant that the corollary leaves open.",
    ),
)


def check_errata(only: str | None = None) -> Result:
    """Run the counterexample of every erratum, or of one. It has `failed` unless each behaves as stated.

    Parameters
    ----------
    only
        The id of one erratum.

    Examples
    --------
    >>> import checks
    >>> checks.check_errata("lemma2-penalty").confirmed
    1
    """
    entries = [_tested(erratum) for erratum in ERRATA if only in (None, erratum.id)]
    if not entries:
        raise InputError(f"unknown erratum {only!r}: use one of {', '.join(erratum.id for erratum in ERRATA)}")
    confirmed = sum(entry.repaired_holds and not entry.printed_holds for entry in entries)
    return Result.holding(ErrataRecord(confirmed=confirmed, errata=entries), confirmed < len(entries))


def run_command(settings: ErrataSettings, progress: Progress) -> Result:
    """The command."""
    return check_errata(settings.only)


def _tested(erratum: Erratum) -> ErratumRecord:
    outcomes = zip(("printed", "repaired"), erratum.test(), strict=True)
    sides = {f"{form}_{key}": value for form, outcome in outcomes for key, value in vars(outcome).items()}
    return ErratumRecord.model_validate(vars(erratum) | sides)
