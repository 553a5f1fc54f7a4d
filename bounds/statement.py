"""A theorem's formulas, and what they give at given constants."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import sympy

from bounds import symbols
from bounds.formula import GRADIENT_STEP, Condition, as_formula, evaluate, largest, names
from bounds.measures import as_measure
from bounds.prediction import Constant, Constants, Prediction, Premise, highs, judge, lows
from solvers.methods import Method, as_method
from solvers.needs import CONSTRAINED, KNOWN_NORM, NONNEGATIVE_W, QUADRATIC, Need, unmet
from solvers.problem import Array, InputError, Network, Problem

MEASURABLE = (QUADRATIC, CONSTRAINED, KNOWN_NORM)
"""What every theorem needs, since the constants are measured only there."""

_RUN = ("t", "r0")
_PROBES = {"t": np.array([[1.0], [10.0], [1e3], [1e6]]), "r0": np.array([0.0, 1e-6, 1.0, 1e6])}
"""Where an envelope is asked which end of a bracket is the safe one."""

_STEP_SHARES = 2 ** (-np.arange(400) / 16)

_RATE_ROUNDING = 1e-14
"""A rate this close to 1 may be 1."""


@dataclass(frozen=True)
class Statement:
    """The formulas of a `Theorem`, which describes them."""

    name: str
    title: str
    method: str | Method
    premises: tuple[Condition, ...]
    rate: sympy.Expr = sympy.nan
    floor: sympy.Expr = sympy.nan
    terms: Mapping[str, sympy.Expr] = field(default_factory=dict)
    remarks: tuple[Condition, ...] = ()
    prefactor: sympy.Expr = sympy.S.One
    symbols: Mapping[sympy.Symbol | str, Callable[[Problem], float | Constant]] = field(default_factory=dict)
    changing_networks: bool = field(default=False, kw_only=True)
    needs: tuple[Need, ...] = field(default=(*MEASURABLE, NONNEGATIVE_W), kw_only=True)
    measure: str | Callable[[Problem, Array], float] = field(default="truth", kw_only=True)
    envelope: sympy.Expr | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "premises", tuple(self.premises))
        if not all(isinstance(each, Need) for each in self.needs):
            raise InputError(f"the needs of {self.name} must be those of solvers.needs")
        own = measure.needs if (measure := as_measure(self.measure)) else ()
        object.__setattr__(self, "needs", tuple(dict.fromkeys((*MEASURABLE, *self.needs, *own))))
        # With both, a report would print a floor that no run was held against.
        if self.linear == (self.floor is sympy.nan) or self.linear == (self.envelope is not None):
            raise InputError(f"{self.name} needs a rate and a floor, or else an envelope, and not both")
        if self.envelope is not None:
            object.__setattr__(self, "envelope", as_formula(self.envelope))
            if self.prefactor != 1:
                raise InputError(f"{self.name} has an envelope, so its prefactor belongs in that")
        if not all(isinstance(each, Condition) for each in (*self.premises, *self.remarks)):
            raise InputError(f"the premises of {self.name} must be Conditions")
        if taken := {*symbols.MEANINGS, *(() if self.envelope is None else _RUN)} & set(map(str, self.symbols)):
            raise InputError(f"{self.name} needs another name for its symbol {min(taken)!r}, which is built in")

    @property
    def linear(self) -> bool:
        """Whether it states a rate."""
        return self.rate is not sympy.nan

    @property
    def conclusion(self) -> tuple[sympy.Expr, ...]:
        """The formulas of what it promises."""
        return self.rate, self.floor, self.prefactor, *(() if self.envelope is None else (self.envelope,))

    @property
    def constants(self) -> set[str]:
        """The names of the constants that its verdict depends on."""
        used = names(self.rate, self.floor, self.prefactor) | (names(*self.conclusion) - set(_RUN))
        return used.union(*(premise.constants for premise in self.premises))

    def is_about(self, method: Method) -> bool:
        """Whether that method runs its program, or its very generator. A name says nothing."""
        return as_method(self.method).update == method.update

    def own_constants(self, problem: Problem) -> dict[str, Constant]:
        """Its own symbols on a problem."""
        found = {str(symbol): function(problem) for symbol, function in self.symbols.items()}
        return {name: c if isinstance(c, Constant) else Constant(float(c), "exact") for name, c in found.items()}

    def conditions_on(self, name: str) -> list[Condition]:
        """The premises in which the constant `name` stands."""
        return [condition for condition in self.premises if name in condition.constants]


def working_values(theorem: Statement, constants: Constants) -> dict[str, float]:
    """The safe ends if they certify every premise with a bracket in it, or else the witnesses."""
    bracketed = {name for name, constant in constants.items() if constant.low < constant.high}
    safe = highs(constants)
    holds = all(math.isfinite(safe[name]) for name in bracketed & theorem.constants) and all(
        condition.holds(safe) for condition in theorem.premises if condition.constants & bracketed
    )
    return safe if holds else lows(constants)


def apply(theorem: Statement, constants: Constants) -> Prediction:
    """Evaluate a theorem. The rate and floor are NaN where a part is negative, as αζ ≥ 1 can make it."""
    values = working_values(theorem, constants)
    rate, floor, prefactor = (
        float(evaluate(part, values)) for part in (theorem.rate, theorem.floor, theorem.prefactor)
    )
    curve = None if theorem.envelope is None else partial(_curve, theorem.envelope, values)
    if theorem.linear and not (rate >= 0 and floor >= 0 and prefactor >= 0):
        rate, floor, curve = math.nan, math.nan, None
    rate = 1.0 if 1 - _RATE_ROUNDING < rate < 1 else rate
    premises = _judge_all(theorem.premises, constants)
    if all(premise.status == "certified" for premise in premises) and (
        doubtful := _doubtful(theorem, constants, values)
    ):
        statement = f"{', '.join(doubtful)} known on the safe side"
        premises += (Premise("constants", statement, "undecided", math.nan, math.nan),)
    terms = {**theorem.terms, **({} if theorem.prefactor == 1 else {"prefactor": theorem.prefactor})}
    return Prediction(
        theorem.name,
        theorem.title,
        premises,
        rate,
        floor,
        {name: float(evaluate(term, values)) for name, term in terms.items()},
        _judge_all((c for c in theorem.remarks if names(c.left, c.right) <= set(constants)), constants),
        prefactor=prefactor,
        curve=curve,
        measure=as_measure(theorem.measure),
    )


def _curve(envelope: sympy.Expr, values: Mapping[str, float], start: float, iterations: Array) -> Array:
    """At t = 0 a formula such as C/t may be 0/0, and then claims nothing."""
    found = evaluate(envelope, {**values, "t": iterations, "r0": start}) + np.zeros_like(iterations)
    return np.where(np.isnan(found) & (iterations == 0), np.inf, found)


def step_limit(theorem: Statement, constants: Constants) -> float:
    """The largest step that the premises certify. A theorem that has none on the step is given Theorem 2's."""
    return largest("step", theorem.conditions_on("step") or [GRADIENT_STEP], highs(constants))


def longest_step(theorem: Statement, constants: Constants) -> float:
    """Its `step_limit` or, where the premises set none, that of Theorem 2."""
    limit = step_limit(theorem, constants)
    return limit if 0 < limit < math.inf else largest("step", [GRADIENT_STEP], highs(constants))


def default_step(theorem: Statement, constants: Constants) -> float:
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


def with_thresholds(theorem: Statement, constants: Constants) -> Prediction:
    """The prediction, with the largest admissible step, ρ, ω and τ_g among its terms, the rest held fixed."""
    prediction = apply(theorem, constants)
    values = working_values(theorem, constants)
    limits = {"step_limit": step_limit(theorem, constants)} if theorem.conditions_on("step") else {}
    for name in ("rho", "omega", "tau_g"):
        # A premise that no value of the constant can mend puts no threshold on it.
        conditions = [c for c in theorem.conditions_on(name) if c.holds({**values, name: 0.0})]
        if theorem.conditions_on(name):
            limits[f"{name}_limit"] = largest(name, conditions, values) if conditions else math.nan
    if "omega_limit" in limits and "agents" in values:
        limits["rho_limit"] = limits["omega_limit"] / math.sqrt(max(values["agents"] - 1, 1))
    return replace(prediction, terms={**prediction.terms, **limits})


def _doubtful(theorem: Statement, constants: Constants, values: Mapping[str, Any]) -> list[str]:
    """The constants for which `values` may not be on the safe side of the conclusion."""
    conclusion, values = theorem.conclusion, {**_PROBES, **values}
    used = names(*conclusion) & theorem.constants

    def wrong_end(name: str) -> bool:
        # Only the upper end of a bracket is used, and for a user's symbol the lower one may be the safe one.
        other = {**values, name: constants[name].low}
        worse = any(np.any(evaluate(part, other) > evaluate(part, values)) for part in conclusion)
        return worse or not all(condition.holds(other) for condition in theorem.premises)

    doubtful = {name for name in used if not (constants[name].proved and math.isfinite(values[name]))}
    doubtful |= {name for name in used if values[name] != constants[name].high}
    return sorted(doubtful | set(filter(wrong_end, set(map(str, theorem.symbols)) & theorem.constants)))


def _judge_all(conditions: Iterable[Condition], constants: Constants) -> tuple[Premise, ...]:
    return tuple(judge(condition, constants) for condition in conditions)


def horizon(theorem: Statement, network: Network, iterations: int | None = None) -> int | None:
    """How many iterations use only the mixing steps that were measured: `iterations` if a run counted them.

    None, if all do.
    """
    if network.horizon is None or network.horizon >= (network.distinct_steps or math.inf):
        return None
    mixes = as_method(theorem.method).mixes
    if mixes == 0:
        return None
    # A generator may mix at any pace, so only a count says how far the measured steps reach.
    return network.horizon // mixes if mixes else iterations or 0


def outside(theorem: Statement, problem: Problem) -> Prediction | None:
    """What a theorem gives outside its setting: one refuted premise, and no numbers. None inside it."""
    if reason := unmet("Its proof", theorem.needs, problem, as_method(theorem.method)):
        return _refuted(theorem, "needs", "its needs are met", reason)
    return unproved(theorem, problem.network)


def unproved(theorem: Statement, network: Network) -> Prediction | None:
    """The theorem with its premise on W refuted, or None if it is proved for such a network."""
    reason = None if theorem.changing_networks else network.unfit("Its proof")
    return _refuted(theorem, "network", "W is fixed and symmetric", reason) if reason else None


def _refuted(theorem: Statement, premise: str, statement: str, reason: str) -> Prediction:
    refuted = Premise(premise, statement, "refuted", math.nan, math.nan)
    return Prediction(theorem.name, theorem.title, (refuted,), math.nan, math.nan, advice=(f"{reason}.",))
