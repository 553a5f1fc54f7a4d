"""A theorem's constants on a problem: they are measured, and every free choice is made in its favour."""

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
from bounds.formula import evaluate, largest
from bounds.prediction import STATUSES, Constant, Constants, Prediction, exact, highs, judge, lasting, lows
from bounds.rounds import affordable, on_network, rounds_needed, stand_in
from bounds.statement import (
    MEASURABLE,
    Statement,
    apply,
    default_step,
    horizon,
    outside,
    unproved,
    with_thresholds,
    working_values,
)
from bounds.symbols import MEANINGS
from solvers.methods import as_method
from solvers.needs import require, unmet
from solvers.problem import Array, InputError, Problem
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
            **on_network(forms[0], problem),
            "gamma_g2": Constant(gamma_g2, "certified"),
            "gamma_l": Constant(max(max(part.gammas) for part in parts), "certified"),
            "eta": measured.heterogeneity(parts),
        },
        tau_g=search.bracket([Deviation(whole, "lower", GAMMA_G1)]),
        tau_l=ZERO,
    )
    if admitted < math.inf:
        choice = _with_gamma_g2(choice, whole, gamma_g2, search)
    choice = _settle(forms[0], choice, "tau_g", search, exact(step=step or default_step(forms[0], choice.constants)))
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
    choice = choice.updated(on_network(forms[0], problem))
    choice = choice.updated(exact(step=step or default_step(forms[0], choice.constants)))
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
        reach = horizon(form, problem.network)
        return outside(form, problem) or replace(with_thresholds(form, constants), horizon=reach)

    return {form.name: predicted(form) for form in forms}


def _costs_step(theorem: Statement, constants: Constants) -> bool:
    """Whether a smaller γ_g2 would admit a longer step."""
    conditions, values = theorem.conditions_on("step"), highs(constants)
    return largest("step", conditions, {**values, "gamma_g2": 0.0}) > largest("step", conditions, values)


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
        values = {**highs(choice.constants), "step": default_step(theorem, choice.constants)}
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
