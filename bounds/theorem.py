"""A theorem on a problem: measure its constants, make every free choice in its favour, and say why it fails."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from bounds.estimation import measured
from bounds.estimation.bracket import ZERO, Bracket, Search
from bounds.estimation.hessian import Deviation, Hessian, global_hessian, local_hessians
from bounds.estimation.witness import find_witness
from bounds.formula import ON_BOUNDARY, PREMISE_TOLERANCE, Condition, evaluate, largest, names
from bounds.prediction import STATUSES, Constant, Constants, Prediction, Premise, exact, highs, judge, lasting, lows
from bounds.statement import (
    MEASURABLE,
    Statement,
    apply,
    horizon,
    longest_step,
    uncovered_by,
    unproved,
    with_thresholds,
    working_values,
)
from bounds.symbols import MEANINGS
from solvers.methods import Method, as_method
from solvers.needs import require, unmet
from solvers.problem import Array, InputError, Network, Problem
from solvers.problem.arrays import bounded_step

GAMMA_G1 = 0.5
"""With Σ' = Σ both theorems allow exactly this much, and a smaller γ_g1 gains nothing."""

_GRADIENT_TERMS = {"dual_gradient", "net_gradient", "net_gradient_squared", "gradient_energy"}
_GAMMA_SHARES = (0.9, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5)
_STEP_SHARES = 2 ** (-np.arange(400) / 16)

_UNLUCKY = 1e-3
"""The chance that a drawn mixing step is worse than the default rounds allow for."""

_STEP_WORK = 2 * 10**7
"""The most of K·m³ that a mixing step under loss may cost by default."""


@dataclass(frozen=True)
class Theorem(Statement):
    """Under `premises`, `method` obeys r_t² ≤ prefactor · rateᵗ r₀² + floor, or its `measure` obeys its `envelope`.

    The expressions are SymPy's, in the symbols of `bounds.symbols` and in any of its own. `symbols` maps each of
    those to a function that measures it on a problem. A plain number counts as exact; a `Constant` states its
    basis, and one that is not proved leaves the theorem at best `consistent`.

    Examples
    --------
    >>> from bounds.symbols import radius, t
    >>> Theorem("agree", "Agreement", "pgd", (), measure="consensus", envelope=radius**2 / t).linear
    False
    """

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """Why it does not cover this method, or the first of its `needs` that is unmet. None if it does."""
        given, own = as_method(method), as_method(self.method)
        if not self.is_about(given):
            return f"{self.title} is about the update of {own.label}, and {given.label} has another."
        return unmet(self.title, self.needs, problem, given)

    def predict(self, problem: Problem, method: Method, step: float) -> Prediction:
        """Measure its constants, and evaluate it."""
        return advised(assess_forms(problem, (self,), step=step))[self.name]


@dataclass(frozen=True, eq=False)
class Assessment:
    """Everything that is known before a run."""

    problem: Problem
    """The problem with its gossip rounds settled."""
    constants: Constants
    predictions: dict[str, Prediction]
    brackets: dict[str, Bracket]
    forms: tuple[Statement, ...] = ()
    again: "Callable[[Problem], Assessment] | None" = field(default=None, repr=False)
    """Where the network changes: the same choices, with what depends on its mixing steps measured anew."""
    hessians: tuple[Hessian, ...] = field(default=(), repr=False)
    """Ĥ and each Ĥᵢ, with what is known of them."""

    def beside(self, form: Statement, prediction: Prediction) -> "Assessment":
        """The assessment with one more form."""
        return replace(self, forms=(*self.forms, form), predictions={**self.predictions, form.name: prediction})

    def at_step(self, step: float) -> "Assessment":
        """The same constants at another step, on a fixed network."""
        constants = {**self.constants, **exact(step=step)}
        return replace(self, constants=constants, predictions=_predictions(self.forms, constants, self.problem))

    def lasting(self, steps: int, iterations: int | None = None) -> "Assessment":
        """For a run of so many mixing steps. Under loss, ρ, ω and h are only estimates until this is known.

        An iteration of DGD² takes two steps. On a network that changes, nothing is promised beyond the last one.
        A method that does not declare its `mixes` needs the `iterations` in which they were counted.
        """
        if not self.again:
            return self
        found = self.again(lasting(self.problem, steps))
        reach = horizon(self.forms[0], found.problem.network, iterations)
        predictions = {name: replace(each, horizon=reach) for name, each in found.predictions.items()}
        return replace(found, predictions=predictions, again=self.again)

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


def uncovered(problem: Problem) -> str | None:
    """Why the constants of the theorems cannot be measured on a problem, or None."""
    return unmet("A theorem", MEASURABLE, problem, as_method("dgd2"))


def assess_forms(
    problem: Problem,
    forms: tuple[Statement, ...],
    *,
    step: float | None = None,
    rounds: int | Literal["auto"] | None = None,
    certificate_dim: int | None = None,
    tighten: bool = False,
) -> Assessment:
    """Forms of one theorem, with the same constants. The first chooses the step and the rounds."""
    problem.require_unchanged()
    require(forms[0].title, MEASURABLE, problem, as_method(forms[0].method))
    if unknown := forms[0].constants - MEANINGS.keys() - set(map(str, forms[0].symbols)):
        raise InputError(f"{forms[0].name} uses {min(unknown)!r}, and its `symbols` has no function to measure that")
    step = None if step is None else bounded_step(step)
    if unproved(forms[0], problem.network):
        ordinary = replace(problem, network=stand_in(problem.network))
        chosen = assess_forms(
            ordinary, forms, step=step, rounds=rounds, certificate_dim=certificate_dim, tighten=tighten
        )
        count = chosen.problem.network.rounds
        problem = problem.with_rounds(affordable(problem.network, count) if rounds == "auto" else count)
        return replace(_without_proof(chosen, problem), again=partial(_without_proof, chosen))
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
            **exact(rho=0, omega=0, w_min=0, psi2=1, misfit=0),
            **_on_network(forms[0], problem),
            "gamma_g2": Constant(gamma_g2, "certified"),
            "gamma_l": Constant(max(max(part.gammas) for part in parts), "certified"),
            "eta": measured.heterogeneity(parts),
        },
        tau_g=search.bracket([Deviation(whole, "lower", GAMMA_G1)]),
        tau_l=ZERO,
    )
    if admitted < math.inf:
        choice = _with_gamma_g2(choice, whole, gamma_g2, search)
    choice = _settle(forms[0], choice, "tau_g", search, exact(step=step or _default_step(forms[0], choice.constants)))
    if admitted == math.inf and _costs_step(forms[0], choice.constants):
        choice = _trade_global(forms[0], choice, whole, search)
    if rounds == "auto":
        rounds = rounds_needed(forms[0], choice.constants, problem.network, problem) or 1
        rounds = affordable(problem.network, rounds)
    problem = problem if rounds is None else problem.with_rounds(rounds)
    found = _conclude(forms, choice, parts, search, step, problem)
    again = partial(_conclude, forms, choice, parts, search, found.step)
    return replace(found, again=None if problem.network.fixed else again, hessians=(whole, *parts))


def _conclude(
    forms: tuple[Statement, ...],
    choice: _Choice,
    parts: list[Hessian],
    search: Search,
    step: float | None,
    problem: Problem,
) -> Assessment:
    """The part that depends on the network, once its rounds are settled."""
    choice = replace(choice, constants={name: each for name, each in choice.constants.items() if name != "w_min"})
    choice = choice.updated(measured.mixing(problem.network) | measured.gradient_terms(problem))
    choice = choice.updated(measured.least_weight(problem.network))
    choice = choice.updated(_on_network(forms[0], problem))
    choice = choice.updated(exact(step=step or _default_step(forms[0], choice.constants)))
    choice = _trade_local(forms, choice, parts, search)
    if search.patient:
        choice = choice.updated({}, tau_g=search.narrow(choice.tau_g), tau_l=search.narrow(choice.tau_l))

    leading = min(forms, key=lambda form: _rank(form, choice.constants))
    constants = {**choice.constants, **_best_split(leading, choice.constants, *measured.splits(problem))}
    predictions = _predictions(forms, constants, problem)
    brackets = {"tau_g": choice.tau_g, "tau_l": choice.tau_l}
    return Assessment(problem, as_used(forms[0], constants), predictions, brackets, forms)


def _without_proof(chosen: Assessment, problem: Problem) -> Assessment:
    """Keep what a stand-in network gave as far as it concerns the data alone, and promise nothing."""
    kept = {name: each for name, each in chosen.constants.items() if name in MEANINGS and name != "w_min"}
    kept |= {name: bracket.constant for name, bracket in chosen.brackets.items()}
    kept |= {"eta": Constant.between(kept["eta"].low, kept["eta"].high)} if kept["eta"].upper is not None else {}
    constants = kept | measured.mixing(problem.network) | measured.gradient_terms(problem)
    return replace(
        chosen, problem=problem, constants=constants, predictions=_predictions(chosen.forms, constants, problem)
    )


def _predictions(forms: tuple[Statement, ...], constants: Constants, problem: Problem) -> dict[str, Prediction]:
    def predicted(form: Statement) -> Prediction:
        if reason := unmet("Its proof", form.needs, problem, as_method(form.method)):
            return uncovered_by(form, "needs", "its needs are met", reason)
        reach = horizon(form, problem.network)
        return unproved(form, problem.network) or replace(with_thresholds(form, constants), horizon=reach)

    return {form.name: predicted(form) for form in forms}


def _deciding(theorem: Statement) -> set[str]:
    return names(theorem.rate).union(*(premise.constants for premise in theorem.premises))


def _on_network(theorem: Statement, problem: Problem) -> dict[str, Constant]:
    """The constants besides ρ and ω that the rounds may change, as far as the premises or the rate read them."""
    needed, found = _deciding(theorem), theorem.own_constants(problem)
    if needed & _GRADIENT_TERMS:
        found |= measured.gradient_terms(problem)
    return found | (measured.least_weight(problem.network) if "w_min" in needed else {})


def _default_step(theorem: Statement, constants: Constants) -> float:
    """The largest admissible step or, where the premises set no limit, that of Theorem 2.

    Where the rate contracts below the limit but not at it, as under α < 2/L, the step with the best rate.
    """
    limit, values = longest_step(theorem, constants), highs(constants)
    trial = {**values, "step": limit * _STEP_SHARES}
    rates = np.broadcast_to(evaluate(theorem.rate, trial), _STEP_SHARES.shape)
    rates = np.where(rates >= 0, rates, np.inf)
    for condition in theorem.conditions_on("step"):
        rates = np.where(condition.holds(trial), rates, np.inf)
    return limit * _STEP_SHARES[rates.argmin()] if rates.min() < 1 - 1e-9 < rates[0] else limit


def _costs_step(theorem: Statement, constants: Constants) -> bool:
    """Whether a smaller γ_g2 would admit a longer step."""
    conditions, values = theorem.conditions_on("step"), highs(constants)
    return largest("step", conditions, {**values, "gamma_g2": 0.0}) > largest("step", conditions, values)


def rounds_needed(
    theorem: Statement, constants: Constants, network: Network, problem: Problem | None = None
) -> int | None:
    """The fewest rounds that lose no premise and no contraction which a perfect network would give.

    Without a step among the constants, each candidate gets its largest admissible one. With a `problem`,
    the theorem's own symbols are measured on each candidate.
    """

    def standing(mixing: Constants) -> list[bool]:
        trial = {**constants, **mixing}
        trial.setdefault("step", Constant(_default_step(theorem, trial), "exact"))
        values = working_values(theorem, trial)
        held = [judge(condition, trial).status for condition in theorem.premises]
        contracts = bool(0 <= evaluate(theorem.rate, values) < 1)
        return [
            contracts,
            *(status == "certified" for status in held),
            *(status != "refuted" for status in held),
        ]

    def others(rounds: int) -> Constants:
        moved = theorem.symbols or _deciding(theorem) & {"w_min", *_GRADIENT_TERMS}
        return _on_network(theorem, problem.with_rounds(rounds)) if problem and moved else {}

    def mixing(trial: Network) -> Constants:
        if not trial.loss:
            return measured.mixing(trial)
        # No fewer rounds are expected to do better than those that were drawn.
        drawn = network.horizon and trial.rounds <= network.rounds
        return measured.mixing(network) if drawn else likely_mixing(trial)

    ideal = np.array(standing({**others(network.most_rounds), **exact(rho=0, omega=0)}))

    def enough(trial: Network, **changed: float) -> bool:
        return bool(np.all(standing({**others(trial.rounds), **mixing(trial), **exact(**changed)}) >= ideal))

    rounds = network.fewest_rounds(enough)
    if rounds is None or network.nonnegative:
        return rounds
    # Under Chebyshev gossip ω can rise with K, so a bisection may miss the least. ρ falls, and ω is at least ρ.
    least = network.fewest_rounds(lambda trial: enough(trial, omega=trial.rho)) or rounds
    return next((each for each in range(least, rounds) if enough(network.with_rounds(each))), rounds)


def _admitted_gamma(theorem: Statement, geometry: Constants, step: float | None) -> float:
    """The largest γ_g2 that a given step admits. Infinity leaves γ_g2 free: there is no step, or none would do."""
    values = {**highs(geometry), "step": step, "gamma_g2": 0.0}
    conditions = [condition for condition in theorem.conditions_on("gamma_g2") if condition.constants <= values.keys()]
    admitted = math.nan if step is None else largest("gamma_g2", conditions, values)
    return math.inf if math.isnan(admitted) else admitted


def _with_gamma_g2(start: _Choice, whole: Hessian, gamma: float, search: Search) -> _Choice:
    tau = search.bracket([Deviation(whole, "upper", gamma)], start.tau_g)
    return start.updated({"gamma_g2": Constant(gamma, "certified")}, tau_g=tau)


def _settle(theorem: Statement, choice: _Choice, name: str, search: Search, rest: Constants) -> _Choice:
    """Narrow the bracket `name` if the theorem hangs on it: nothing is refuted, and its limit lies inside."""
    constants, found = {**choice.constants, **rest}, getattr(choice, name)
    judged = [judge(condition, constants) for condition in theorem.premises]
    # The perfect network that stands in at first can leave a premise at 0/0, which refutes nothing.
    if any(each.status == "refuted" and not math.isnan(each.left - each.right) for each in judged):
        return choice
    limit = largest(name, theorem.conditions_on(name), highs(constants))
    return choice.updated({}, **{name: search.narrow(found, limit)}) if found.lower <= limit < found.upper else choice


def _trade_global(theorem: Statement, start: _Choice, whole: Hessian, search: Search) -> _Choice:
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
        values = {**highs(choice.constants), "step": _default_step(theorem, choice.constants)}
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


def _trade_local(forms: tuple[Statement, ...], start: _Choice, parts: list[Hessian], search: Search) -> _Choice:
    """Where the network is too slow for the γ_ℓ that makes τ_ℓ = 0, try the largest γ_ℓ that it allows."""

    def standing(choice: _Choice) -> list[int]:
        # A form that applies is never given up for another one that merely may.
        ranks = [_rank(form, choice.constants) for form in forms]
        return [min(ranks), *ranks]

    best = start
    for form in forms:
        conditions, values = form.conditions_on("gamma_l"), lows(start.constants)
        failing = [condition for condition in form.premises if not condition.holds(values)]
        if not failing or not set(failing) <= set(conditions) or _rank(form, best.constants) == 0:
            continue
        gamma = largest("gamma_l", conditions, values)
        if not gamma < math.inf:
            continue
        deviations = [Deviation(part, side, gamma) for part in parts for side in ("lower", "upper")]
        # A single coordinate is a witness too, and often shows at once that the trade is hopeless.
        least = max(float(deviation.diagonal().max()) for deviation in deviations)
        if not all(c.holds({**values, "tau_l": max(least, 0.0)}) for c in form.conditions_on("tau_l")):
            continue
        trial = start.updated({"gamma_l": Constant(gamma, "certified")}, tau_l=search.bracket(deviations))
        trial = _settle(form, trial, "tau_l", search, {})
        best = min(best, trial, key=standing)
    return best


def _rank(theorem: Statement, constants: Constants) -> int:
    """0 if the theorem applies, 1 if it may, 2 if it does not."""
    prediction = apply(theorem, constants)
    return STATUSES.index(prediction.status if prediction.has_envelope else "refuted")


def _best_split(theorem: Statement, constants: Constants, kept: Array, misfits: Array) -> dict[str, Constant]:
    """The k of least floor among those whose premises on k are certified; or else k = 1, which comes nearest."""
    values = {**working_values(theorem, constants), "psi2": kept, "misfit": misfits}
    safe = {**highs(constants), "psi2": kept, "misfit": misfits}
    on_split = [condition for condition in theorem.premises if condition.constants & {"psi2", "misfit"}]
    admissible = np.all([condition.holds(safe) for condition in on_split], axis=0)
    contracts = np.broadcast_to(evaluate(theorem.rate, values) < 1, kept.shape)
    floors = np.where(admissible & (contracts | ~contracts[0]), evaluate(theorem.floor, values), np.inf)
    best = int(np.argmin(floors))
    return exact(psi2=kept[best], misfit=misfits[best])


def as_used(theorem: Statement, constants: Constants) -> Constants:
    """Where the theorem's numbers come from a witness, report that end, as an estimate."""
    used = working_values(theorem, constants)
    return {
        name: constant if used[name] == constant.value else replace(constant, value=used[name], basis="estimated")
        for name, constant in constants.items()
    }


def stand_in(network: Network) -> Network:
    """A fixed network with ρ = ρ̄. It serves to choose a step and rounds, and nothing is claimed from it."""
    rate = network.mean_square_rate if network.mean_square_rate < 1 - 1e-12 else 0.99
    W = rate * np.eye(network.agents) + (1 - rate) / network.agents
    return Network.from_matrix(W).with_rounds(network.rounds)


def likely_mixing(network: Network) -> dict[str, Constant]:
    """ρ and ω that a step under loss seldom exceeds: Markov's inequality on E‖A − J‖_F² ≤ (m − 1)ρ̄²ᴷ."""
    others, whole = network.agents - 1, max(network.rounds - 2 * (network.period - 1), 0)
    rho = min(math.sqrt(others / _UNLUCKY) * network.mean_square_rate**whole, 1.0)
    return exact(rho=rho, omega=rho * math.sqrt(others))


def affordable(network: Network, rounds: int) -> int:
    """A default for K, lowered where drawing that many rounds for each step would dwarf the run."""
    return min(rounds, network.most_rounds, max(_STEP_WORK // network.agents**3, 1)) if network.loss else rounds


def advised(assessment: Assessment, tightened: bool = False) -> dict[str, Prediction]:
    """Each form's prediction, with a sentence for each premise that is not certified and for a rate of 1 or more."""
    return {
        form.name: replace(assessment.predictions[form.name], advice=_advice(assessment, form, tightened))
        for form in assessment.forms
    }


def _advice(assessment: Assessment, form: Statement, tightened: bool) -> tuple[str, ...]:
    prediction, conditions = assessment.predictions[form.name], {each.name: each for each in form.premises}
    if prediction.advice:
        return prediction.advice
    advice = []
    for premise in prediction.premises:
        if premise.status != "certified":
            condition = conditions.get(premise.name)
            remedy = _remedy(assessment, form, condition, premise, tightened) if condition else ""
            advice.append(f"{finding(premise)} {remedy}".rstrip())
    if prediction.status == "refuted" or prediction.has_envelope:
        return tuple(advice)
    if math.isnan(prediction.rate):
        advice.append("Its rate, floor or prefactor is negative or undefined here, so there is no envelope.")
    else:
        advice.append(f"The rate {prediction.rate:.6g} is not below 1. {_more_rounds(assessment, form)}")
    return tuple(advice)


def finding(premise: Premise) -> str:
    """How a premise that is not certified stands, in a sentence."""
    subject = f"The premise {premise.name}, {premise.statement},"
    if premise.status == "undecided":
        return f"{subject} is undecided: no witness refutes it and no certificate proves it."
    small, large = sorted((premise.left, premise.right))
    if small < 0 or math.isclose(small, large, rel_tol=PREMISE_TOLERANCE):
        return f"{subject} fails: its sides are {premise.left:.3g} and {premise.right:.3g}."
    factor = large / small if small > 0 else math.inf
    return f"{subject} fails by a factor of {f'{factor:.3g}' if factor > 1.01 else f'1 + {factor - 1:.2g}'}."


def _remedy(assessment: Assessment, form: Statement, condition: Condition, premise: Premise, tightened: bool) -> str:
    """It follows from the constants in the condition, so that a user's premises get one too."""
    used, limits = condition.constants, assessment.predictions[form.name].terms
    if "step" in used and 0 < limits["step_limit"] < assessment.step:
        # Rounded down, so that the printed step is itself admissible.
        return f"Use --step {limits['step_limit'] * (1 - 1e-5):.6g} or less."
    if "tau_g" in used:
        return _smaller_tau(assessment, form, premise, tightened)
    if used & {"rho", "omega", "w_min"}:
        return _more_rounds(assessment, form)
    if used == ON_BOUNDARY.constants:
        where = "The centralized solution is interior" if assessment.problem.reference else "θ* is off the boundary"
        return f"{where}: use --radius {assessment.constants['reference_norm'].value!r}."
    return "Project the start on the ball." if "start_norm" in used else ""


def _more_rounds(assessment: Assessment, form: Statement) -> str:
    network = assessment.problem.network
    rounds = rounds_needed(form, assessment.constants, network, assessment.problem)
    if not (rounds and rounds > network.rounds):
        return "More rounds do not mend it."
    return f"Use --rounds {rounds} or more." if network.fixed and network.nonnegative else f"Try --rounds {rounds}."


def _smaller_tau(assessment: Assessment, form: Statement, premise: Premise, tightened: bool) -> str:
    tau, limit = assessment.brackets["tau_g"], assessment.predictions[form.name].terms["tau_g_limit"]
    if math.isinf(tau.upper) and premise.status == "undecided":
        return f"Use --certificate-dim {assessment.problem.dim} to look for a certificate."
    if not tau.upper > limit:
        return _more_rounds(assessment, form)
    known = f"at least {tau.lower:.3g}" if math.isinf(tau.upper) else f"between {tau.lower:.3g} and {tau.upper:.3g}"
    text = f"τ_g is {known} and may be at most {limit:.3g}. It falls with more rows or fewer features"
    text += ", and here with a smaller step." if tau.witness and tau.witness.form.side == "upper" else "."
    return f"{text} --tighten searches longer." if premise.status == "undecided" and not tightened else text
