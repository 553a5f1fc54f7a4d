"""What Theorem 2 and the corollaries ask of DGD², and what they then promise, at measured or assumed constants."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from bounds import Constant, predict
from bounds.catalog import FORMS, RELAXED
from bounds.corollaries import OPEN_CONSTANTS
from bounds.estimation.measured import mixing
from bounds.forecasts import Forecast, forecast
from bounds.prediction import Constants, Prediction
from bounds.rounds import rounds_needed
from bounds.statement import with_thresholds
from bounds.theorem import Theorem
from checks.core.baseline import EXACT, MARGIN
from reports.records.base import PremiseRecord
from reports.records.plan import Answer, Assumed, Theory
from solvers import InputError, Network
from solvers.methods import Scheme, as_method
from solvers.problem import Array

A = TypeVar("A", bound=Answer)
DGD2 = as_method("dgd2")
FORMS_OF_THEOREM_2 = (*FORMS["theorem2"], RELAXED["theorem2"])
E = TypeVar("E", Theory, PremiseRecord)
_OF_THE_MODEL = ("mu", "L", "variance", "lq_radius", *OPEN_CONSTANTS)
_OF_THE_THEOREM = ("gamma_g2", "gamma_l", "tau_g", "tau_l", "psi2", "misfit", "dual_gradient", "local_gradient")
_MOST_SAMPLES = 10**15


@dataclass(frozen=True)
class Question:
    """The network, r₀², and what the user fixed."""

    network: Network
    start: float
    rounds: int | None
    target: float | None


def theorem_answers(
    question: Question,
    constants: Constants,
    noise: Callable[[Network], Constants],
    splits: tuple[Array, Array] | None = None,
) -> dict[str, Theory]:
    """Each form of Theorem 2. Only ρ, ω and the terms that `noise` gives change with the rounds.

    The relaxed form chooses its parameters, and one of the `splits` of θ*, anew at each K.
    """
    relaxed, answers = RELAXED["theorem2"], {}

    def at(form: Theorem, network: Network) -> Prediction:
        known = {**constants, **mixing(network), **noise(network)}
        return relaxed.tuned(known, splits) if form is relaxed else with_thresholds(form, known)

    for form in FORMS_OF_THEOREM_2:
        if form is relaxed:
            needed = question.network.fewest_rounds(lambda network: at(relaxed, network).rate < 1)
        else:
            needed = rounds_needed(form, constants, question.network)
        network = question.network.with_rounds(question.rounds or needed or 1)
        prediction = at(form, network)
        answers[form.name] = promise(
            question,
            needed,
            network,
            (prediction.rate, prediction.floor) if prediction.status != "refuted" else None,
            title=form.title,
            status=prediction.status,
            step=constants["step"].value,
            premises=prediction.premises,
            **{name: prediction.terms.get(name) for name in ("step_limit", "rho_limit", "omega_limit")},
        )
    return answers


def promise(
    question: Question, needed: int | None, network: Network, bound: tuple[float, float] | None, **rest: Any
) -> Theory:
    """The first t with rateᵗ r₀² + floor ≤ target. `bound` is the rate and the floor, or None if a premise fails."""
    rate, floor = bound or (math.nan, math.nan)
    target = question.target or (1 + MARGIN) * floor + EXACT * question.start
    iterations = None
    # A floor above r₀² is met by standing still, so by default there is no count to give.
    if rate < 1 and target > floor and (question.target or floor < question.start):
        share = (target - floor) / question.start if question.start else 1.0
        iterations = max(math.ceil(math.log(share) / math.log(rate)), 0)
    return with_costs(Theory, needed, network, iterations, rate=rate, floor=floor, target=target, **rest)


def with_costs(kind: type[A], needed: int | None, network: Network, iterations: int | None, **rest: Any) -> A:
    """An answer, with the rounds that its iterations take over `network`."""
    total = None if iterations is None else Scheme.DGD2.mixes * network.rounds * iterations
    rest |= {"rounds": needed, "at_rounds": network.rounds, "rho": step_rate(network)}
    return kind(iterations=iterations, communication_rounds=total, **rest)


def assumed_answers(
    question: Question, model: str, sizes: Mapping[str, float], given: Mapping[str, float]
) -> tuple[dict[str, Theory], dict[str, Assumed]]:
    """The answers and their constants. Those `given` replace the model's inputs, or what the corollary derives."""
    # Matrix completion has no γ or τ: its corollary does not go through Theorem 2's assumptions.
    derived = () if model == "matrix-completion" else _OF_THE_THEOREM
    for name in given.keys() - {*_OF_THE_MODEL, *derived}:
        raise InputError(f"unknown constant {name!r} for this model: use {', '.join((*_OF_THE_MODEL, *derived))}")
    for name, value in given.items():
        if not 0 <= value < math.inf:
            raise InputError(f"{name} must be finite and at least 0, not {value}")
    inputs = {name: value for name, value in given.items() if name in _OF_THE_MODEL}
    # With a new L, only L itself is known to bound the variance.
    sizes = {**sizes, **({"variance": given["L"]} if "L" in given else {}), **inputs}
    values = {**forecast(model, **sizes).values, **given}
    answers = _through_theorem2(question, values, sizes.get("step")) if derived else {}
    answers["corollary"] = corollary_answer(question, model, sizes)
    shown = ("mu", "L", *derived, *inputs)
    return answers, {name: Assumed(value=values[name], basis="assumed", given=name in given) for name in shown}


def _through_theorem2(question: Question, values: Mapping[str, float], step: float | None) -> dict[str, Theory]:
    local = values["local_gradient"]
    names = ("agents", "mu", "L", "sigma1", "gamma_g1", *_OF_THE_THEOREM[:-1])
    known = {name: values[name] for name in names}
    # Σ' is Σ or μI, and either way this is the least eigenvalue of Σ − γ_g1 Σ'.
    known |= {"curvature": (1 - known["gamma_g1"]) * known["mu"], "radius": 1, "reference_norm": 1, "start_norm": 0}
    # `predict` refuses constants that are out of range.
    ideal = predict("theorem2", **known, rho=0, net_gradient=local, net_gradient_squared=0)
    known["step"] = step or ideal.terms["step_limit"]

    def assumed(**numbers: float) -> Constants:
        return {name: Constant(float(number), "assumed") for name, number in numbers.items()}

    def noise(network: Network) -> Constants:
        return assumed(net_gradient=network.omega * local, net_gradient_squared=(network.omega * local) ** 2)

    answers = theorem_answers(question, assumed(**known), noise)
    return {name: _softened(each, premises=list(map(_softened, each.premises))) for name, each in answers.items()}


def _softened(entry: E, **changed: object) -> E:
    """Constants that only bound the true ones neither certify nor refute."""
    return entry.model_copy(update={"status": "unmet" if entry.status == "refuted" else "assumed", **changed})


def corollary_answer(question: Question, model: str, sizes: Mapping[str, float]) -> Theory:
    """The rounds and the rows per agent that the model's corollary asks for, and what it promises."""

    def at(**changed: float) -> Forecast:
        return forecast(model, **{**sizes, **changed})

    def enough_rounds(network: Network) -> bool:
        return network.rho <= ideal.rho_limit and set(at(rho=network.rho).unmet) <= set(ideal.unmet)

    def enough_rows(samples: int) -> bool:
        return set(at(rho=0, rows=samples * sizes["agents"]).unmet) <= {"step"}

    ideal = at(rho=0)
    needed = question.network.fewest_rounds(enough_rounds)
    network = question.network.with_rounds(question.rounds or needed or 1)
    found = at(rho=network.rho)
    return promise(
        question,
        needed,
        network,
        None if found.unmet else (found.rate, found.floor),
        title=f"Corollary {found.corollary.number}",
        status="unmet" if found.unmet else "assumed",
        step=found.values["step"],
        step_limit=found.at(found.corollary.step),
        rho_limit=found.rho_limit,
        omega_limit=None,
        samples=onset(enough_rows, 1, _MOST_SAMPLES, resolution=1),
        probability=found.probability,
        premises=[
            PremiseRecord(
                name=premise.name,
                statement=premise.statement,
                status="unmet" if premise.name in found.unmet else "assumed",
                left=found.at(premise.left),
                right=found.at(premise.right),
            )
            for premise in found.corollary.premises
        ],
    )


def onset(holds: Callable[[int], bool], start: int, most: int, resolution: float = 1.1) -> int | None:
    """An n that `holds`, next to or within `resolution` times one that does not; None if none up to `most` is found."""
    low, high = 0, start
    while not holds(high):
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while high > max(low + 1, resolution * low):
        middle = max(low + 1, math.isqrt(low * high) if low else high // 2)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def step_rate(network: Network) -> float:
    """ρ of a mixing step. Under loss each step has its own, so this is the mean-square one, ρ̄ᴷ."""
    return network.mean_square_rate**network.rounds if network.loss else network.rho


def ample_rounds(network: Network, share: float) -> int:
    """Whole periods of rounds that shrink a disagreement to this share of itself, in the mean square."""
    if network.fixed:
        return network.fewest_rounds(lambda trial: trial.rho <= share) or network.most_rounds
    rate = min(max(network.mean_square_rate, 1e-300), 1 - 1e-15)
    periods = math.ceil(math.log(share) / math.log(rate) / network.period)
    return min(periods * network.period, network.most_rounds)
