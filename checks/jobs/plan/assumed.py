"""Answers with nothing drawn: from the model's corollary, and from Theorem 2 at its constants or the user's."""

import math
from collections.abc import Mapping
from typing import TypeVar

from bounds import Constant, predict
from bounds.corollaries import OPEN_CONSTANTS, Forecast, forecast
from bounds.prediction import Constants
from checks.jobs.plan.needs import onset
from checks.jobs.plan.promises import Question, promise, theorem_answers
from reports.records.base import PremiseRecord
from reports.records.plan import Assumed, Theory
from solvers import InputError, Network

E = TypeVar("E", Theory, PremiseRecord)
_OF_THE_MODEL = ("mu", "L", "variance", "lq_radius", *OPEN_CONSTANTS)
_OF_THE_THEOREM = ("gamma_g2", "gamma_l", "tau_g", "tau_l", "psi2", "misfit", "dual_gradient", "local_gradient")
_MOST_SAMPLES = 10**15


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
