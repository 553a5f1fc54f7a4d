"""A theorem on a problem: measure its constants, and make every free choice in the bound's favour."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from bounds.catalog import FORMS, step_limit, with_thresholds
from bounds.constants import Constant, Constants, exact
from bounds.estimation import measured
from bounds.estimation.bracket import ZERO, Bracket, Search
from bounds.estimation.hessian import Deviation, Hessian, global_hessian, local_hessians
from bounds.estimation.witness import find_witness
from bounds.formula import Theorem, evaluate, largest
from bounds.prediction import STATUSES, Prediction, apply, highs, judge, lows, working_values
from solvers.problem import Array, InputError, L1Ball, Network, NuclearBall, Problem
from solvers.problem.arrays import bounded_step

GAMMA_G1 = 0.5
"""With Σ' = Σ both theorems allow exactly this much, and a smaller γ_g1 gains nothing."""

_GAMMA_SHARES = (0.9, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5)


@dataclass(frozen=True, eq=False)
class Assessment:
    """Everything that is known before a run."""

    problem: Problem
    """The problem with its gossip rounds settled."""
    constants: Constants
    predictions: dict[str, Prediction]
    brackets: dict[str, Bracket]

    @property
    def step(self) -> float:
        """The given step, or the one that the theorem chose."""
        return self.constants["step"].value


@dataclass(frozen=True, eq=False)
class _Choice:
    """One admissible set of (γ, τ) and step, with the evidence for its τ."""

    constants: Constants
    tau_g: Bracket = ZERO
    tau_l: Bracket = ZERO

    def updated(self, constants: Constants, **brackets: Bracket) -> "_Choice":
        taus = {name: found.constant for name, found in brackets.items()}
        return replace(self, constants={**self.constants, **constants, **taus}, **brackets)


def assess(
    problem: Problem,
    theorem: str,
    *,
    step: float | None = None,
    rounds: int | Literal["auto"] | None = None,
    certificate_dim: int | None = None,
    tighten: bool = False,
) -> Assessment:
    """Both forms of "theorem2" or "theorem3" on a problem.

    Without `step`, the largest admissible one is taken. With `rounds="auto"`, so are the fewest
    rounds that the paper's form admits. Above d = `certificate_dim` (2000), τ gets a witness alone.
    The bracket on τ is narrowed only where that may decide a verdict, or else with `tighten`.
    """
    if theorem not in FORMS:
        raise InputError(f"unknown theorem {theorem!r}: use {' or '.join(FORMS)}")
    if not isinstance(problem.ball, L1Ball | NuclearBall):
        raise InputError(f"the theorems cover only the ℓ1 and the nuclear norm, not a {type(problem.ball).__name__}")
    forms = FORMS[theorem]
    step = None if step is None else bounded_step(step)
    whole = global_hessian(problem)
    parts = local_hessians(problem, whole)
    search = Search(problem.ball, certificate_dim, tighten)

    # Start where τ is least: every γ but γ_g1 as large as the data can use and the step admits, and a perfect network.
    geometry = measured.geometry(problem)
    admitted = _admitted_gamma(forms[0], geometry, step)
    gamma_g2 = admitted if admitted < whole.surely_needs("upper") else min(admitted, whole.gammas[1])
    choice = _Choice(geometry).updated(
        {
            **exact(gamma_g1=GAMMA_G1, curvature=(1 - GAMMA_G1) * problem.covariance.mu),
            **exact(rho=0, omega=0, psi2=1, misfit=0),
            "gamma_g2": Constant(gamma_g2, "certified"),
            "gamma_l": Constant(max(max(part.gammas) for part in parts), "certified"),
            "eta": measured.heterogeneity(parts),
        },
        tau_g=search.bracket([Deviation(whole, "lower", GAMMA_G1)]),
        tau_l=ZERO,
    )
    if admitted < math.inf:
        choice = _with_gamma_g2(choice, whole, gamma_g2, search)
    choice = _settle(forms[0], choice, "tau_g", search, exact(step=step or step_limit(forms[0], choice.constants)))
    if forms[0].conditions_on("gamma_g2") and admitted == math.inf:
        choice = _trade_global(forms[0], choice, whole, search)
    if rounds == "auto":
        rounds = rounds_needed(forms[0], choice.constants, problem.network) or 1
    problem = problem if rounds is None else problem.with_rounds(rounds)
    least_weight = np.linalg.eigvalsh(problem.network.W)[0]
    choice = choice.updated(measured.mixing(problem.network) | measured.gradient_terms(problem))
    choice = choice.updated(exact(w_min=least_weight, step=step or step_limit(forms[0], choice.constants)))
    choice = _trade_local(forms, choice, parts, search)
    if tighten:
        choice = choice.updated({}, tau_g=search.narrow(choice.tau_g), tau_l=search.narrow(choice.tau_l))

    leading = min(forms, key=lambda form: _rank(form, choice.constants))
    constants = {**choice.constants, **_best_split(leading, choice.constants, *measured.splits(problem))}
    predictions = {form.name: with_thresholds(form, constants) for form in forms}
    return Assessment(
        problem, as_used(forms[0], constants), predictions, {"tau_g": choice.tau_g, "tau_l": choice.tau_l}
    )


def rounds_needed(theorem: Theorem, constants: Constants, network: Network) -> int | None:
    """The fewest rounds that lose no premise and no contraction which a perfect network would give.

    Without a step among the constants, each candidate gets its largest admissible one.
    """

    def standing(mixing: Constants) -> list[bool]:
        trial = {**constants, **mixing}
        trial.setdefault("step", Constant(step_limit(theorem, trial), "exact"))
        values = working_values(theorem, trial)
        held = [judge(condition, trial).status for condition in theorem.premises]
        contracts = bool(0 <= evaluate(theorem.rate, values) < 1)
        return [
            contracts,
            *(status == "certified" for status in held),
            *(status != "refuted" for status in held),
        ]

    ideal = np.array(standing(exact(rho=0, omega=0)))
    return network.fewest_rounds(lambda trial: bool(np.all(standing(measured.mixing(trial)) >= ideal)))


def _admitted_gamma(theorem: Theorem, geometry: Constants, step: float | None) -> float:
    """The largest γ_g2 that a given step admits. Infinity leaves γ_g2 free: there is no step, or none would do."""
    conditions, values = theorem.conditions_on("gamma_g2"), {**highs(geometry), "step": step}
    if conditions and step is not None and all(c.holds({**values, "gamma_g2": 0.0}) for c in conditions):
        return float(np.nan_to_num(largest("gamma_g2", conditions, values)))
    return math.inf


def _with_gamma_g2(start: _Choice, whole: Hessian, gamma: float, search: Search) -> _Choice:
    tau = search.bracket([Deviation(whole, "upper", gamma)], start.tau_g)
    return start.updated({"gamma_g2": Constant(gamma, "certified")}, tau_g=tau)


def _settle(theorem: Theorem, choice: _Choice, name: str, search: Search, rest: Constants) -> _Choice:
    """Narrow the bracket `name` if the theorem hangs on it: nothing is refuted, and its limit lies inside."""
    constants, found = {**choice.constants, **rest}, getattr(choice, name)
    if any(judge(condition, constants).status == "refuted" for condition in theorem.premises):
        return choice
    limit = largest(name, theorem.conditions_on(name), highs(constants))
    return choice.updated({}, **{name: search.narrow(found, limit)}) if found.lower <= limit < found.upper else choice


def _trade_global(theorem: Theorem, start: _Choice, whole: Hessian, search: Search) -> _Choice:
    """A smaller γ_g2 admits a larger step, at the price of a larger τ_g."""
    free = start.constants["gamma_g2"].value
    shares = _GAMMA_SHARES if free > 0 else ()

    @cache
    def at(share: float) -> _Choice:
        return _with_gamma_g2(start, whole, share * free, search)

    def plainly_costs(share: float) -> bool:
        form = Deviation(whole, "upper", share * free)
        return find_witness(form, search.ball, pools=1).value > start.tau_g.lower

    def rate(choice: _Choice) -> float:
        values = {**highs(choice.constants), "step": step_limit(theorem, choice.constants)}
        certified = all(condition.holds(values) for condition in theorem.conditions_on("tau_g"))
        return float(evaluate(theorem.rate, values)) if certified else math.inf

    if math.isinf(rate(start)) and start.tau_g.lower > 0:
        # No rate is certified, so take the largest step that leaves the witness as it is. τ falls as γ grows.
        trials = (at(share) for share in reversed(shares[: bisect_left(shares, True, key=plainly_costs)]))
        return next((trial for trial in trials if trial.tau_g.lower <= start.tau_g.lower), start)
    best = start
    for share in shares:
        if not rate(at(share)) < rate(best):
            break
        best = at(share)
    return best


def _trade_local(forms: tuple[Theorem, ...], start: _Choice, parts: list[Hessian], search: Search) -> _Choice:
    """Where the network is too slow for the γ_ℓ that makes τ_ℓ = 0, try the largest γ_ℓ that it allows."""

    def standing(choice: _Choice) -> list[int]:
        # A form that applies is never given up for another one that merely may.
        ranks = [_rank(form, choice.constants) for form in forms]
        return [min(ranks), *ranks]

    best = start
    for form in forms:
        conditions, values = form.conditions_on("gamma_l"), lows(start.constants)
        failing = [condition for condition in form.premises if not condition.holds(values)]
        if not failing or failing != conditions or _rank(form, best.constants) == 0:
            continue
        gamma = largest("gamma_l", conditions, values)
        deviations = [Deviation(part, side, gamma) for part in parts for side in ("lower", "upper")]
        # A single coordinate is a witness too, and often shows at once that the trade is hopeless.
        least = max(float(deviation.diagonal().max()) for deviation in deviations)
        if not all(c.holds({**values, "tau_l": max(least, 0.0)}) for c in form.conditions_on("tau_l")):
            continue
        trial = start.updated({"gamma_l": Constant(gamma, "certified")}, tau_l=search.bracket(deviations))
        trial = _settle(form, trial, "tau_l", search, {})
        best = min(best, trial, key=standing)
    return best


def _rank(theorem: Theorem, constants: Constants) -> int:
    """0 if the theorem applies, 1 if it may, 2 if it does not."""
    prediction = apply(theorem, constants)
    return STATUSES.index(prediction.status if prediction.rate < 1 else "refuted")


def _best_split(theorem: Theorem, constants: Constants, kept: Array, misfits: Array) -> dict[str, Constant]:
    """The k of least floor among those whose premises on k are certified; or else k = 1, which comes nearest."""
    values = {**working_values(theorem, constants), "psi2": kept, "misfit": misfits}
    safe = {**highs(constants), "psi2": kept, "misfit": misfits}
    admissible = np.all([condition.holds(safe) for condition in theorem.conditions_on("psi2")], axis=0)
    contracts = evaluate(theorem.rate, values) < 1
    floors = np.where(admissible & (contracts | ~contracts[0]), evaluate(theorem.floor, values), np.inf)
    best = int(np.argmin(floors))
    return exact(psi2=kept[best], misfit=misfits[best])


def as_used(theorem: Theorem, constants: Constants) -> Constants:
    """Where the theorem's numbers come from a witness, report that end, as an estimate."""
    used = working_values(theorem, constants)
    return {
        name: constant if used[name] == constant.value else replace(constant, value=used[name], basis="estimated")
        for name, constant in constants.items()
    }
