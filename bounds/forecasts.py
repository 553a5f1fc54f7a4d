"""What a corollary promises at given sizes, with no data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
from sympy import Expr

from bounds.corollaries import COROLLARIES, OPEN_CONSTANTS, SIZES, Corollary
from bounds.formula import evaluate
from bounds.prediction import Constant, Prediction, exact, highs
from bounds.relaxed import THEOREM2
from solvers.problem import InputError

_INPUTS = (*SIZES, "agents", "mu", "L", "rho", "step", *OPEN_CONSTANTS)
_MAY_BE_ZERO = ("q", "noise", "rho")
_LEAST = {"dim": 2, "agents": 1, "spikiness": 1}


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a corollary promises if `unmet` is empty: r_t² ≤ rateᵗ r₀² + floor with `probability`."""

    corollary: Corollary
    values: Mapping[str, float]
    """The inputs with their defaults, and the corollary's constants."""
    rate: float
    """NaN, like the floor, where the formula gives no contraction."""
    floor: float
    error_order: float
    rho_limit: float
    probability: float
    unmet: tuple[str, ...]

    def at(self, expression: Expr) -> float:
        """An expression in the inputs and constants."""
        return float(evaluate(expression, self.values))

    def relaxed(self) -> tuple[Prediction, float] | None:
        """Theorem 2 with weak premises at the same constants, and the largest ρ at which its rate is below 1.

        That ρ is found to 1%, and is NaN if there is none. Corollary 2 has no such constants.
        """
        if "tau_g" not in self.values:
            return None
        known = {name: Constant(value, "assumed") for name, value in self.values.items()}
        spread = math.sqrt(self.values["agents"] - 1)
        left = (1 - self.values["gamma_g1"]) * self.values["mu"]
        known |= exact(omega=spread * self.values["rho"], curvature=left, radius=1, reference_norm=1, start_norm=0)
        row, trials = highs(THEOREM2.options(known)[0]), 0.99 ** np.arange(1, 1500)
        contracts = THEOREM2.best_rates([row | {"rho": each, "omega": spread * each} for each in trials]) < 1
        return THEOREM2.tuned(known), float(trials[contracts.argmax()]) if contracts.any() else math.nan


def forecast(model: str, **sizes: float) -> Forecast:
    """The corollary of a model, from `dim`, `rows`, `agents`, `lq_radius` (s or the rank, at q = 0) and `noise`.

    Defaults: `q` = 0, `mu` = 1, `L` = `mu`, `variance` and `variance_proxy` L, `column_norm` √`variance`,
    `spikiness` and every open constant 1, and `rho` and `step` at their limits.

    Parameters
    ----------
    model
        "gaussian", "subgaussian", "matrix-regression" or "matrix-completion".
    **sizes
        Those above.

    Examples
    --------
    >>> forecast("gaussian", dim=1e6, rows=5e5, agents=5, lq_radius=3, noise=0.5).unmet
    ()
    """
    if model not in COROLLARIES:
        raise InputError(f"unknown model {model!r}: use one of {', '.join(COROLLARIES)}")
    corollary, values = COROLLARIES[model], _with_defaults(sizes)
    if corollary.number == 2 and (values["mu"], values["L"]) != (1, 1):
        raise InputError("matrix completion has Σ = I, so μ, L and κ are 1")
    rho_limit = float(evaluate(corollary.rho_limit, values))
    values.setdefault("rho", rho_limit if values["agents"] > 1 else 0.0)
    for name, expression in corollary.constants.items():
        values[name] = float(evaluate(expression, values))
    values.setdefault("step", float(evaluate(corollary.step, values)))
    rate, floor, order, failure = (
        float(evaluate(part, values))
        for part in (corollary.rate, corollary.floor, corollary.error_order, corollary.failure)
    )
    if not (0 <= rate < 1 and floor >= 0):
        rate = floor = math.nan
    unmet = tuple(premise.name for premise in corollary.premises if not premise.holds(values))
    return Forecast(corollary, values, rate, floor, order, rho_limit, max(1 - failure, 0.0), unmet)


def _with_defaults(sizes: Mapping[str, float]) -> dict[str, float]:
    for name, value in sizes.items():
        if name not in _INPUTS:
            raise InputError(f"unknown size {name!r}: use {', '.join(_INPUTS)}")
        least = _LEAST.get(name, 0)
        if not (isinstance(value, Real) and least <= value <= 1e300) or (value == 0 and name not in _MAY_BE_ZERO):
            allowed = f"at least {least}" if least or name in _MAY_BE_ZERO else "above 0"
            raise InputError(f"a corollary needs {name} to be finite and {allowed}, not {value}")
    if missing := [name for name in ("dim", "rows", "agents", "lq_radius", "noise") if name not in sizes]:
        raise InputError(f"these sizes are missing: {', '.join(missing)}")
    values = {"q": 0.0, **dict.fromkeys(("mu", "spikiness", *OPEN_CONSTANTS), 1.0)}
    values |= {name: float(value) for name, value in sizes.items()}
    values.setdefault("L", values["mu"])
    values.setdefault("variance", values["L"])
    values.setdefault("variance_proxy", values["L"])
    values.setdefault("column_norm", math.sqrt(values["variance"]))
    for broken, rule in (
        (values["mu"] > values["L"], "mu ≤ L"),
        (values["q"] > 1, "q ≤ 1"),
        (values.get("rho", 0) >= 1, "rho < 1"),
        (values["rows"] < values["agents"], "a row for each agent"),
        (values["q"] == 0 and values["lq_radius"] > values["dim"], "a sparsity or rank of at most dim"),
    ):
        if broken:
            raise InputError(f"a corollary needs {rule}")
    return values
