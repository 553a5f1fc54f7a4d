"""What the two forms of Theorem 2 ask for at fixed constants, and what they then promise."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from bounds.catalog import FORMS
from bounds.estimation.measured import mixing
from bounds.prediction import Constants
from bounds.statement import with_thresholds
from bounds.theorem import rounds_needed
from checks.core.baseline import EXACT, MARGIN
from checks.jobs.plan.mixing import step_rate
from reports.records.plan import Answer, Theory
from solvers import Network
from solvers.methods import as_method

A = TypeVar("A", bound=Answer)
DGD2 = as_method("dgd2")


@dataclass(frozen=True)
class Question:
    """The network, r₀², and what the user fixed."""

    network: Network
    start: float
    rounds: int | None
    target: float | None


def theorem_answers(
    question: Question, constants: Constants, noise: Callable[[Network], Constants]
) -> dict[str, Theory]:
    """Both forms of Theorem 2. Only ρ, ω and the gradient terms that `noise` gives change with the rounds."""
    answers = {}
    for form in FORMS["theorem2"]:
        needed = rounds_needed(form, constants, question.network)
        network = question.network.with_rounds(question.rounds or needed or 1)
        prediction = with_thresholds(form, {**constants, **mixing(network), **noise(network)})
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
    total = None if iterations is None else DGD2.mixes * network.rounds * iterations
    rest |= {"rounds": needed, "at_rounds": network.rounds, "rho": step_rate(network)}
    return kind(iterations=iterations, communication_rounds=total, **rest)
