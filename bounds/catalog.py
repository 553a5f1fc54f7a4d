"""The bounds by name, and a named theorem on a problem or at plain constants."""

import math
from typing import Literal

from bounds import relaxed, symbols, theorem2, theorem3
from bounds.assessment import Assessment, assess_forms
from bounds.cone import CONE_DIM, Cone
from bounds.limit import LIMIT_SECONDS, Limit, Report
from bounds.prediction import Bound, Constant, Constants, Prediction
from bounds.statement import step_limit, with_thresholds
from bounds.theorem import Theorem
from bounds.worst_case.bound import WorstCase
from solvers.problem import InputError, Problem

FORMS: dict[str, tuple[Theorem, ...]] = {
    "theorem2": (theorem2.PAPER, theorem2.SHARP),
    "theorem3": (theorem3.PAPER, theorem3.SHARP),
}
"""Each theorem's forms, the paper's first."""

RELAXED = {"theorem2": relaxed.THEOREM2, "theorem3": relaxed.THEOREM3}

THEOREMS: dict[str, Theorem] = {form.name: form for name in FORMS for form in (*FORMS[name], RELAXED[name])}


def companions(
    cone_dim: int | None = None, limit_seconds: float | None = None, report: Report | None = None
) -> dict[str, Bound]:
    """The bounds that need no theorem of their own, and are judged in every check."""
    cone = Cone(CONE_DIM if cone_dim is None else cone_dim)
    limit = Limit(LIMIT_SECONDS if limit_seconds is None else limit_seconds, report)
    return {cone.name: cone, limit.name: limit}


BOUNDS: dict[str, Bound] = {**THEOREMS, **companions(), WorstCase.name: WorstCase()}


def forms_of(theorem: Theorem) -> tuple[Theorem, ...]:
    """The forms that are judged with the same constants: the paper's two and a relaxed one, or else the one."""
    if isinstance(theorem, relaxed.Relaxed):
        return *FORMS[theorem.paper.name], theorem
    return next(((*forms, RELAXED[name]) for name, forms in FORMS.items() if forms[0] == theorem), (theorem,))


def assess(
    problem: Problem,
    theorem: str | Theorem,
    *,
    step: float | None = None,
    rounds: int | Literal["auto"] | None = None,
    certificate_dim: int | None = None,
    tighten: bool = False,
) -> Assessment:
    """Both forms of "theorem2" or "theorem3" on a problem, or any one `Theorem`.

    A theorem with weak premises comes beside those two forms, and by default takes the step with its best rate.

    Without `step`, the largest admissible one is taken. With `rounds="auto"`, so are the fewest
    rounds that the first form admits. Above d = `certificate_dim` (2000), τ gets a witness alone.
    The bracket on τ is narrowed only where that may decide a verdict, or else with `tighten`.

    Parameters
    ----------
    problem
        The data, the network and the start.
    theorem
        A name among `THEOREMS`, or a `Theorem`.
    step, rounds
        The step size, and the gossip rounds of a mixing step. By default those are the problem's rounds.
    certificate_dim, tighten
        The effort that is spent on τ.

    Examples
    --------
    >>> import checks
    >>> assess(checks.load_problem(), "theorem2", rounds="auto").predictions["theorem2"].applies
    True
    """
    theorem = theorem if isinstance(theorem, Theorem) else _named(theorem)
    forms = tuple(form for form in forms_of(theorem) if not isinstance(form, relaxed.Relaxed))
    found = assess_forms(problem, forms, step=step, rounds=rounds, certificate_dim=certificate_dim, tighten=tighten)
    return theorem.beside(found, own_step=step is None) if isinstance(theorem, relaxed.Relaxed) else found


def _named(name: str) -> Theorem:
    if not (isinstance(name, str) and name in THEOREMS):
        raise InputError(f"unknown theorem {name!r}: use one of {', '.join(THEOREMS)}")
    return THEOREMS[name]


def predict(name: str, **constants: float | Constant) -> Prediction:
    """Evaluate one of `THEOREMS` with no data. Plain numbers are `assumed`, so they certify nothing.

    Defaults: Σ' = Σ, γ_g1 = ½, misfit 0, ω at its bound ρ√(m − 1), θ* on the boundary, a feasible
    start and the largest admissible step. The `terms` of the result include the thresholds. A theorem with
    weak premises takes the step with its best rate, and has no thresholds.

    Parameters
    ----------
    name
        One of `THEOREMS`.
    **constants
        Numbers or `Constant`s, by their names in `bounds.symbols`.

    Examples
    --------
    >>> noise = {"dual_gradient": 0.1, "gradient_energy": 1}
    >>> predict("theorem3", mu=1, L=1, eta=0, rho=0, psi2=1, tau_g=0, **noise).rate
    0.984375
    """
    theorem = _named(name)
    known = {key: _checked(key, value) for key, value in constants.items()}
    known = {key: Constant(value, "assumed") for key, value in _defaults(known).items()} | known
    if isinstance(theorem, relaxed.Relaxed):
        step = known.get("step") or Constant(theorem.fastest_step(known) or step_limit(theorem.paper, known), "assumed")
        return theorem.tuned(known | {"step": step})
    if "step" not in known:
        known["step"] = Constant(step_limit(theorem, known), "assumed")
    return with_thresholds(theorem, known)


def _checked(name: str, given: float | Constant) -> Constant:
    if name not in symbols.MEANINGS:
        raise InputError(f"unknown constant {name!r}: use {', '.join(symbols.MEANINGS)}")
    constant = given if isinstance(given, Constant) else Constant(float(given), "assumed")
    least = {"w_min": -1.0, "curvature": -math.inf, "agents": 1.0, "psi2": 1.0}.get(name, 0.0)
    value = constant.value
    if not (math.isfinite(value) and value >= least):
        raise InputError(f"{name} must be finite and at least {least:g}, not {value}")
    if (name in ("mu", "L", "step", "radius") and value == 0) or (name == "rho" and value >= 1):
        raise InputError(f"{name} must be {'below 1' if name == 'rho' else 'above 0'}, not {value}")
    return constant


def _defaults(known: Constants) -> dict[str, float]:
    given = {"gamma_g1": 0.5, "comparison": 1.0, "misfit": 0.0, "radius": 1.0, "start_norm": 0.0}
    given |= {name: constant.value for name, constant in known.items()}
    given.setdefault("reference_norm", given["radius"])
    if {"mu", "L"} <= given.keys():
        if given["mu"] > given["L"]:
            raise InputError(f"mu is {given['mu']:g}, which is above L = {given['L']:g}")
        given.setdefault("sigma1", given["comparison"] * given["L"])
        given.setdefault("curvature", (1 - given["gamma_g1"] * given["comparison"]) * given["mu"])
    if {"rho", "agents"} <= given.keys():
        given.setdefault("omega", given["rho"] * math.sqrt(given["agents"] - 1))
    if "net_gradient_squared" in given:
        given.setdefault("net_gradient", math.sqrt(given["net_gradient_squared"]))
    return given
