"""A theorem on a problem: measure its constants, and make every free choice in the bound's favour."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bounds.catalog import FORMS, step_limit, with_thresholds
from bounds.constants import Constant, Constants, exact
from bounds.estimation import measured
from bounds.estimation.bracket import CERTIFICATE_DIM, ZERO, Bracket, bracket
from bounds.estimation.hessian import Deviation, Hessian, global_hessian, local_hessians
from bounds.formula import Theorem, evaluate, largest
from bounds.prediction import STATUSES, Prediction, apply, highs, judge, lows, working_values
from solvers.problem import Array, InputError, Network, Problem
from solvers.problem.arrays import positive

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
    choose_rounds: bool = False,
    certificate_dim: int = CERTIFICATE_DIM,
) -> Assessment:
    """Both forms of "theorem2" or "theorem3" on a problem.

    Without `step`, the largest admissible one is taken. With `choose_rounds`, so are the fewest
    rounds that the paper's form admits. Above d = `certificate_dim`, τ gets a witness alone.
    """
    if theorem not in FORMS:
        raise InputError(f"unknown theorem {theorem!r}: use {' or '.join(FORMS)}")
    forms = FORMS[theorem]
    step = None if step is None else positive("the step", step)
    whole, parts = global_hessian(problem), local_hessians(problem)

    def search(deviations: list[Deviation], known: Bracket) -> Bracket:
        return bracket(deviations, problem.ball, certificate_dim, known)

    # Start where τ is least: every γ but γ_g1 as large as the data can use, and a perfect network.
    choice = _Choice(measured.geometry(problem)).updated(
        {
            **exact(gamma_g1=GAMMA_G1, curvature=(1 - GAMMA_G1) * problem.covariance.mu),
            **exact(rho=0, omega=0, psi2=1, misfit=0),
            "gamma_g2": Constant(whole.gammas[1], "certified"),
            "gamma_l": Constant(max(max(part.gammas) for part in parts), "certified"),
            "eta": measured.heterogeneity(parts),
        },
        tau_g=search([Deviation(whole, "lower", GAMMA_G1)], ZERO),
        tau_l=ZERO,
    )
    if forms[0].conditions_on("gamma_g2"):
        choice = _trade_global(forms[0], choice, whole, step, search)
    if choose_rounds:
        problem = problem.with_rounds(rounds_needed(forms[0], choice.constants, problem.network) or 1)
    least_weight = np.linalg.eigvalsh(problem.network.W)[0]
    choice = choice.updated(measured.mixing(problem.network) | measured.gradient_terms(problem))
    choice = choice.updated(exact(w_min=least_weight, step=step or step_limit(forms[0], choice.constants)))
    choice = _trade_local(forms, choice, parts, search)

    leading = min(forms, key=lambda form: _rank(form, choice.constants))
    constants = {**choice.constants, **_best_split(leading, choice.constants, *measured.splits(problem))}
    predictions = {form.name: with_thresholds(form, constants) for form in forms}
    return Assessment(
        problem, _as_used(forms[0], constants), predictions, {"tau_g": choice.tau_g, "tau_l": choice.tau_l}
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


_Search = Callable[[list[Deviation], Bracket], Bracket]


def _trade_global(theorem: Theorem, start: _Choice, whole: Hessian, step: float | None, search: _Search) -> _Choice:
    """A smaller γ_g2 admits a larger step, at the price of a larger τ_g."""

    def at(gamma: float) -> _Choice:
        tau = search([Deviation(whole, "upper", gamma)], start.tau_g)
        return start.updated({"gamma_g2": Constant(gamma, "certified")}, tau_g=tau)

    def rate(choice: _Choice) -> float:
        values = {**highs(choice.constants), "step": step_limit(theorem, choice.constants)}
        certified = all(condition.holds(values) for condition in theorem.conditions_on("tau_g"))
        return float(evaluate(theorem.rate, values)) if certified else math.inf

    free = start.constants["gamma_g2"].value
    if step is not None:
        conditions, values = theorem.conditions_on("gamma_g2"), {**highs(start.constants), "step": step}
        if all(condition.holds({**values, "gamma_g2": 0.0}) for condition in conditions):
            return at(min(free, float(np.nan_to_num(largest("gamma_g2", conditions, values)))))
    best = start
    for share in _GAMMA_SHARES if free > 0 else ():
        trial = at(share * free)
        costless = trial.tau_g.lower <= start.tau_g.lower > 0 and math.isinf(rate(start))
        if not (costless or rate(trial) < rate(best)):
            break
        best = trial
    return best


def _trade_local(forms: tuple[Theorem, ...], start: _Choice, parts: list[Hessian], search: _Search) -> _Choice:
    """Where the network is too slow for the γ_ℓ that makes τ_ℓ = 0, try the largest γ_ℓ that it allows."""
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
        trial = start.updated({"gamma_l": Constant(gamma, "certified")}, tau_l=search(deviations, ZERO))
        best = min(best, trial, key=lambda choice: [_rank(each, choice.constants) for each in forms])
    return best


def _rank(theorem: Theorem, constants: Constants) -> int:
    """0 if the theorem applies, 1 if it may, 2 if it does not."""
    prediction = apply(theorem, constants)
    return STATUSES.index(prediction.status if prediction.rate < 1 else "refuted")


def _best_split(theorem: Theorem, constants: Constants, kept: Array, misfits: Array) -> dict[str, Constant]:
    """The k of least floor among those as well founded as k = 1, whose premises are the easiest."""
    values = {**working_values(theorem, constants), "psi2": kept, "misfit": misfits}
    admissible = np.all([condition.holds(values) for condition in theorem.conditions_on("psi2")], axis=0)
    contracts = evaluate(theorem.rate, values) < 1
    floors = np.where(admissible & (contracts | ~contracts[0]), evaluate(theorem.floor, values), np.inf)
    best = int(np.argmin(floors))
    return exact(psi2=kept[best], misfit=misfits[best])


def _as_used(theorem: Theorem, constants: Constants) -> Constants:
    """Where the theorem's numbers come from a witness, report that end, as an estimate."""
    used = working_values(theorem, constants)
    return {
        name: constant if used[name] == constant.value else replace(constant, value=used[name], basis="estimated")
        for name, constant in constants.items()
    }
