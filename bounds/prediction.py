"""A theorem at given constants: which premises stand, and what it then promises."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bounds.constants import Constants
from bounds.formula import Condition, Theorem, evaluate, names
from solvers.problem import Array

Status = Literal["certified", "undecided", "refuted"]
STATUSES: tuple[Status, ...] = ("certified", "undecided", "refuted")


@dataclass(frozen=True)
class Premise:
    """One condition with both its sides."""

    name: str
    statement: str
    status: Status
    left: float
    right: float


@dataclass(frozen=True)
class Prediction:
    """The bound r_t² ≤ rateᵗ r₀² + floor. It is a promise only if `applies`."""

    name: str
    title: str
    premises: tuple[Premise, ...]
    rate: float
    floor: float
    terms: Mapping[str, float] = field(default_factory=dict)
    remarks: tuple[Premise, ...] = ()

    @property
    def status(self) -> Status:
        """That of the weakest premise."""
        return max((premise.status for premise in self.premises), key=STATUSES.index)

    @property
    def applies(self) -> bool:
        """Whether every premise is certified and the rate is below 1."""
        return self.status == "certified" and self.rate < 1

    def envelope(self, start: float, iterations: int) -> Array:
        """The bound on r_t² for t = 0, …, iterations, given r₀² = `start`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return start * self.rate ** np.arange(iterations + 1) + self.floor


def lows(constants: Constants) -> dict[str, float]:
    """Each constant at the end of its bracket that favours the bound."""
    return {name: constant.low for name, constant in constants.items()}


def highs(constants: Constants) -> dict[str, float]:
    """Each constant at the safe end of its bracket."""
    return {name: constant.high for name, constant in constants.items()}


def judge(condition: Condition, constants: Constants) -> Premise:
    """Certified if it holds at the safe ends, refuted if it fails even at the favourable ones."""
    values = highs(constants)
    status: Status = "certified"
    if not (condition.holds(values) and all(constants[name].proved for name in condition.constants)):
        values = lows(constants)
        status = "undecided" if condition.holds(values) else "refuted"
    left, right = (float(evaluate(side, values)) for side in (condition.left, condition.right))
    return Premise(condition.name, condition.statement, status, left, right)


def working_values(theorem: Theorem, constants: Constants) -> dict[str, float]:
    """The safe ends if they certify every premise with a bracket in it, or else the witnesses."""
    bracketed = {name for name, constant in constants.items() if constant.low < constant.high}
    safe = highs(constants)
    holds = all(condition.holds(safe) for condition in theorem.premises if condition.constants & bracketed)
    return safe if holds else lows(constants)


def apply(theorem: Theorem, constants: Constants) -> Prediction:
    """Evaluate a theorem. The rate and floor are NaN where αζ ≥ 1 leaves their formulas without meaning."""
    values = working_values(theorem, constants)
    rate, floor = float(evaluate(theorem.rate, values)), float(evaluate(theorem.floor, values))
    if not (rate >= 0 and floor >= 0):
        rate = floor = math.nan
    return Prediction(
        theorem.name,
        theorem.title,
        _judge_all(theorem.premises, constants),
        rate,
        floor,
        {name: float(evaluate(term, values)) for name, term in theorem.terms.items()},
        _judge_all((c for c in theorem.remarks if names(c.left, c.right) <= set(constants)), constants),
    )


def _judge_all(conditions: Iterable[Condition], constants: Constants) -> tuple[Premise, ...]:
    return tuple(judge(condition, constants) for condition in conditions)
