"""Theorems 2 and 3 with weak premises, and the choice of their free parameters.

docs/theory/weak-premises.md has the statements and their proof.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from sympy import Eq, Expr, Integer, Max, Piecewise, Symbol, sqrt

from bounds import theorem2, theorem3
from bounds.assessment import Assessment, assess_forms
from bounds.estimation import measured
from bounds.formula import FEASIBLE_START, ON_BOUNDARY, Condition, evaluate, names
from bounds.prediction import Constant, Constants, Prediction, exact, highs, lows
from bounds.statement import MEASURABLE, apply, outside, working_values
from bounds.symbols import (
    G,
    L,
    alpha,
    curvature,
    eta,
    gamma_g2,
    gamma_l,
    h_mean,
    h_square,
    misfit,
    omega,
    psi2,
    r0,
    rho,
    sigma1,
    t,
    tau_g,
    tau_l,
)
from bounds.theorem import Theorem, finding
from solvers.methods import Method, as_method
from solvers.needs import FIXED_NETWORK
from solvers.problem import Array, Ball, Problem

NOTATION: dict[str, tuple[str, str]] = {}
"""The text and the LaTeX of each symbol here. They are not built in, so a user's theorem may reuse their names."""


def _symbol(name: str, text: str, latex: str) -> Symbol:
    NOTATION[name] = text, latex
    return Symbol(name)


epsilon, delta = _symbol("epsilon", "ε", r"\varepsilon"), _symbol("delta", "δ", r"\delta")
kappa, by_gap = _symbol("kappa", "κ", r"\kappa"), _symbol("by_gap", "χ", r"\chi")
mu_g, L_g, L_l = _symbol("mu_g", "μ_g", r"\mu_g"), _symbol("L_g", "L_g", "L_g"), _symbol("L_l", "L_ℓ", r"L_\ell")
gap, V_spread = _symbol("gap", "Γ", r"\Gamma"), _symbol("spread_energy", "Ṽ", r"\tilde V")
w_plus, w_minus = _symbol("w_plus", "w₊", "w_+"), _symbol("w_minus", "w₋", "w_-")
rate, rate0 = _symbol("rate", "λ", r"\lambda"), _symbol("rate0", "λ₀", r"\lambda_0")
tau = _symbol("tau", "τ", r"\tau")
n2, n1, n0 = _symbol("n2", "n₂", "n_2"), _symbol("n1", "n₁", "n_1"), _symbol("n0", "n₀", "n_0")

PARAMETERS = ("epsilon", "delta", "kappa", "by_gap", "assumption_3", "assumption_4")
"""The last two say whether the global and the local constants are those of the assumptions, or eigenvalues."""

NEAR_BEST = 0.8
"""The floor is made least among the choices that keep this share of the best 1 − λ."""

_GRID = np.linspace(-1, 1, 9)
_WIDTHS = 12 * 0.4 ** np.arange(8)
_SPLITS = 8
_STEP_SHARES = 2 ** (-np.arange(60) / 3)

CONTRACTION = Condition(
    "contraction", "λ < 1", rate, Integer(1), "<", meaning="the step is short enough for this network and these rows"
)


@dataclass(frozen=True)
class Tuned(Prediction):
    """The prediction of a `Relaxed` theorem, with the `values` of all its symbols."""

    values: Constants = field(default_factory=dict, repr=False)

    def evidence(self) -> dict[str, Any]:
        """The free parameters."""
        return {"parameters": {name: self.values[name].value for name in PARAMETERS if name in self.values}}


@dataclass(frozen=True)
class Relaxed(Theorem):
    """A theorem with free parameters. It takes its constants from an assessment of the `paper`'s."""

    paper: Theorem = field(default=theorem2.PAPER, kw_only=True)
    definitions: Mapping[Symbol, Expr] = field(default_factory=dict, kw_only=True)
    """In order: each may use those before it."""
    local: Expr = field(default=L + gamma_l * sigma1, kw_only=True)
    """L_ℓ from the paper's constants."""

    def __post_init__(self) -> None:
        # Its envelope always follows from its rate and floor, also in a copy with another floor.
        object.__setattr__(self, "envelope", None)
        super().__post_init__()
        object.__setattr__(self, "envelope", self.rate**t * r0 + (1 - self.rate**t) * self.floor)

    def predict(self, problem: Problem, method: Method, step: float) -> Prediction:
        """Measure its constants, choose its parameters, and evaluate it."""
        return self.beside(assess_forms(problem, (self.paper,), step=step)).predictions[self.name]

    def beside(self, assessment: Assessment, own_step: bool = False) -> Assessment:
        """The assessment with this form too. With `own_step`, it is moved to the step with the best rate, if any."""
        problem = assessment.problem
        if refuted := outside(self, problem):
            return assessment.beside(self, refuted)
        constants, splits = {**assessment.constants, **self.facts(assessment)}, measured.splits(problem)
        if own_step and (step := self.fastest_step(constants, splits)):
            return self.beside(assessment.at_step(step))
        found = self.tuned(constants, splits)
        advice = [finding(premise) for premise in found.premises if premise.status != "certified"]
        if not found.values["rate"].low < 1 and advice and (step := self.fastest_step(constants, splits)):
            advice[-1] += f" With --step {step:.3g} it holds."
        return assessment.beside(self, replace(found, advice=tuple(advice)))

    def facts(self, assessment: Assessment) -> dict[str, Constant]:
        """What it can use of a problem besides the paper's constants."""
        problem, (whole, *parts) = assessment.problem, assessment.hessians
        gradients = measured.reference_gradients(problem)
        found = self.noises(gradients, problem.network.deviation, problem.theta_star, problem.ball)
        # At θ* = θ̂ the gap is a difference of equal numbers, and all that is left of it is their rounding.
        found["gap"] += 4 * problem.ball.radius * measured.gradient_rounding(problem)
        found["local_max"] = max(part.spectrum[1] for part in parts)
        if problem.rows >= problem.dim:
            found["hessian_min"], found["hessian_max"] = whole.spectrum
        return {name: Constant(value, "certified") for name, value in found.items()}

    def noises(self, gradients: Array, deviation: Array, theta_star: Array, ball: Ball) -> dict[str, float]:
        """Γ, Ṽ and, if it reads them, the ends of W's spectrum off the mean. `deviation` is W − J."""
        mean, scheme = gradients.mean(axis=0), as_method(self.method).scheme
        left = deviation @ gradients if scheme and scheme.after else gradients - mean
        found = {"gap": max(float(mean @ theta_star + ball.radius * ball.dual(mean)), 0.0)}
        found["spread_energy"] = float(np.vdot(left, left)) / len(left)
        if "w_plus" in self.inputs:
            # The mean's eigenvalue is moved above all others. One agent has no other, and any number will do.
            values = np.linalg.eigvalsh(deviation + 2 / len(left))[:-1] if len(left) > 1 else np.zeros(1)
            found["w_minus"], found["w_plus"] = float(values[0]), float(values[-1])
        return found

    @property
    def inputs(self) -> set[str]:
        """The names that its definitions and its floor are computed from."""
        return names(self.floor, *self.definitions.values()) - set(map(str, self.definitions))

    def at(self, values: Constants) -> Tuned:
        """The theorem at given constants and parameters. This only evaluates."""
        known = dict(values)
        for symbol, definition in self.definitions.items():
            known[str(symbol)] = _derived(definition, known)
        found = apply(self, known)
        shown = sorted(self.inputs & {*NOTATION, "psi2", "misfit", "tau_g", "tau_l"} - set(PARAMETERS))
        ends = working_values(self, known)
        return Tuned(**{**vars(found), "terms": {name: ends[name] for name in shown}}, values=known)

    def tuned(self, constants: Constants, splits: tuple[Array, Array] | None = None) -> Tuned:
        """The theorem with the least floor at a rate near the best.

        `splits` are the Ψ² and misfits to choose from, and by default those among the constants.
        """
        options = self.options(constants, splits)
        # A witness's τ is tried only if no certified one gives a contraction.
        for ends in (highs, lows) if any(highs(each) != lows(each) for each in options) else (highs,):
            row, parameters, contracts = self._choose(_stacked([ends(each) for each in options]))
            if contracts:
                break
        return self.at({**constants, **options[row], **exact(**parameters)})

    def fastest_step(self, constants: Constants, splits: tuple[Array, Array] | None = None) -> float | None:
        """The step, to three digits, at which its certified rate is best. None if it is below 1 at none."""
        rows = [highs(each) for each in self.options({**constants, **exact(step=1)}, splits, 2)]
        rows = [row | {"step": float(f"{2 * share / row['L_g']:.3g}")} for row in rows for share in _STEP_SHARES]
        rates = self.best_rates(rows)
        return rows[int(rates.argmin())]["step"] if rates.min() < 1 - 1e-9 else None

    def best_rates(self, rows: list[dict[str, float]]) -> Array:
        """The least λ for each row of values, such as the `highs` of `options`."""
        return self._best_rates(_stacked(rows))[1]

    def options(
        self, constants: Constants, splits: tuple[Array, Array] | None = None, most: int = _SPLITS
    ) -> list[dict[str, Constant]]:
        """Each way to give its inputs valid values: the global constants, the local ones, and one of `most` splits."""
        zero = Constant(0.0, "exact")
        assumed = {"mu_g": _derived(curvature, constants), "L_g": _derived(L + gamma_g2 * sigma1, constants)}
        whole, local = [assumed | exact(assumption_3=1)], [{"L_l": _derived(self.local, constants)}]
        if "hessian_min" in constants:
            direct = {"mu_g": constants["hessian_min"], "L_g": constants["hessian_max"], "tau_g": zero}
            # Without a τ, the assumptions can say no more than the eigenvalues.
            whole = [direct | {"assumption_3": zero}, *(whole if constants["tau_g"].high else [])]
        local[0] |= exact(assumption_4=1)
        if "local_max" in constants:
            direct = {"L_l": constants["local_max"], "tau_l": zero, "assumption_4": zero}
            local = [direct, *(local if "tau_l" in self.inputs and constants["tau_l"].high else [])]
        kept: list[dict[str, Constant]] = [{}]
        if splits:
            places = np.unique(np.geomspace(1, len(splits[0]), most).round().astype(int)) - 1
            kept = [exact(psi2=splits[0][place], misfit=splits[1][place]) for place in places]
        known = {**_fallbacks(constants), **constants}
        shared = {name: known[name] for name in self.inputs & known.keys()}
        return [shared | first | second | third for first, second, third in product(whole, local, kept)]

    def evaluated(self, given: dict[str, Any], last: Symbol | None = None) -> dict[str, Any]:
        """Numbers or arrays, with those of its definitions up to the `last`."""
        values = dict(given)
        for symbol, definition in self.definitions.items():
            values[str(symbol)] = evaluate(definition, values)
            if symbol == last:
                break
        return values

    def _best_rates(self, rows: dict[str, Array]) -> tuple[Array, Array]:
        """λ is convex in ε and δ, and least at κ = 0."""
        start = np.zeros((2, len(rows["step"])))
        return _least(lambda weights: self.evaluated(rows | weights | {"kappa": 0.0}, rate)["rate"], start)

    @np.errstate(all="ignore")
    def _choose(self, rows: dict[str, Array]) -> tuple[int, dict[str, float], bool]:
        """The best row, its parameters, and whether they give a contraction."""
        points, best = self._best_rates(rows)
        slowest = 1 - NEAR_BEST * (1 - best[:, None, None])
        # On the last axis: κ = 0, or the largest κ for a rate on the way to the slowest; and either χ.
        shares, ways = np.transpose([*product((-1.0, 0.0, 0.3, 0.65, 1.0), (0.0, 1.0))])

        def completed(weights: dict[str, Array]) -> dict[str, Any]:
            # λ = max(the mean's terms, the network's + 2κ), so a large κ shows the network's.
            least, large = (self.evaluated(rows | weights | {"kappa": each}, rate)["rate"] for each in (0.0, 2.0))
            room = least + shares * (slowest - least) - (large - 4)
            chosen = np.where((shares >= 0) & (room > 0), room * (1 - 1e-9) / 2, 0.0)
            return self.evaluated(rows | weights | {"kappa": chosen, "by_gap": ways})

        def costs(weights: dict[str, Array]) -> Array:
            values = completed(weights)
            # Among floors that are as good as equal, the better rate wins.
            cost = np.log(np.maximum(evaluate(self.floor, values), 1e-300)) - 1e-3 * np.log(1 - values["rate"])
            return np.where((values["rate"] <= slowest) & (values["rate"] < 1), np.nan_to_num(cost, nan=1e3), np.inf)

        if contracts := bool(best.min() < 1):
            points, best = _least(costs, points)
        row, weights = int(best.argmin()), _weights(points[..., None, None])
        values, place = completed(weights), int(costs(weights)[int(best.argmin()), 0].argmin())
        chosen = {name: np.broadcast_to(values[name], (len(best), 1, len(ways))) for name in PARAMETERS[:4]}
        return row, {name: each[row, 0, place] for name, each in chosen.items() if name in self.inputs}, contracts


def _derived(expression: Expr, constants: Constants) -> Constant:
    """An expression that does not fall as a bracketed constant grows. Its basis is that of its weakest constant."""
    used = {name: constants[name] for name in names(expression) & constants.keys()}
    low, high = (float(evaluate(expression, ends(used))) for ends in (lows, highs))
    if not all(constant.proved for constant in used.values()):
        return Constant(low if math.isinf(high) else high, "assumed")
    return Constant.between(low, high) if low < high else Constant(high, "certified")


def _fallbacks(constants: Constants) -> dict[str, Constant]:
    """Where only the paper's constants are known: no Γ, Ṽ ≤ V, and W's spectrum within ±ρ."""
    found = dict.fromkeys(("gap", "spread_energy"), Constant(math.inf, "certified"))
    found |= {"spread_energy": constants["gradient_energy"]} if "gradient_energy" in constants else {}
    return found | {"w_plus": _derived(rho, constants), "w_minus": _derived(-rho, constants)}


def _stacked(rows: list[dict[str, float]]) -> dict[str, Array]:
    """Each name's values along the first of three axes. The others are for ε and δ, and for κ and χ."""
    return {name: np.array([row[name] for row in rows])[:, None, None] for name in rows[0]}


def _weights(points: Array) -> dict[str, Array]:
    return {"epsilon": 1 / (1 + np.exp(-points[0])), "delta": np.exp(points[1])}


def _least(cost: Callable[[dict[str, Array]], Array], points: Array) -> tuple[Array, Array]:
    """For each row, the point (logit ε, log δ) of least cost on ever finer grids around `points`, and that cost."""
    offsets, rows = np.reshape(np.meshgrid(_GRID, _GRID), (2, 1, -1)), np.arange(points.shape[1])
    for width in _WIDTHS:
        grid = points[..., None] + width * offsets
        found = cost(_weights(grid[..., None]))
        found = np.where(np.isnan(found), np.inf, found).min(axis=2)
        points = grid[:, rows, found.argmin(axis=1)]
    return points, found.min(axis=1)


@dataclass(frozen=True)
class Parts:
    """What the proof makes of one method, for the sum s = e + e' and the difference d = e − e'.

    Each of the two has a factor of its mean's square, one of its disagreement's, and one of α·mean R².
    """

    sums: tuple[Expr, Expr, Expr]
    differences: tuple[Expr, Expr, Expr]
    network: tuple[Expr, Expr, Expr]
    """What the network's noise adds to n₂, n₁ and n₀."""


STATISTICAL = tuple(Piecewise((cone, Eq(by_gap, 0)), (other, True)) for cone, other in ((G, 0), (G, 0), (0, gap)))
"""What the statistical noise adds to n₂, n₁ and n₀."""

_CONVEX = 1 - alpha * (1 - epsilon) * mu_g
_YOUNG = alpha * V_spread / (4 * kappa)

DGD2 = Parts(
    (
        _CONVEX,
        rho**2 * (1 + alpha * (1 / epsilon - 1) * L_l),
        (1 - epsilon) * tau_g + (1 / epsilon - 1) * omega**2 * tau_l,
    ),
    (
        alpha * (1 + delta) * L_g - 1,
        rho**2 * Max(0, alpha * (1 + 1 / delta) * L_l - 1, evaluate=False),
        (1 + delta) * tau_g + (1 + 1 / delta) * omega**2 * tau_l,
    ),
    (
        Piecewise((sqrt(h_square), Eq(kappa, 0)), (0, True)),
        Piecewise((h_mean, Eq(kappa, 0)), (0, True)),
        Piecewise((0, Eq(kappa, 0)), (_YOUNG, True)),
    ),
)
CTA = Parts(
    (_CONVEX, w_plus + alpha * (1 / epsilon - 1) * L_l, (1 - epsilon) * tau_g),
    (alpha * L_l - 1, alpha * L_l - w_minus, Integer(0)),
    (Integer(0), Integer(0), _YOUNG),
)

CONE = Piecewise((4, Eq(misfit, 0)), (8, True))
"""R(e ± e')² is at most twice this times Ψ²(‖e‖² + ‖e'‖²), plus 32b²."""

FLOOR = 4 * alpha**2 * psi2 * n2**2 / (1 - rate) ** 2 + 2 * alpha * (2 * misfit * n1 + 8 * tau * misfit**2 + n0) / (
    1 - rate
)


def _relaxed(paper: Theorem, parts: Parts, tolerance: Expr, local: Expr) -> Relaxed:
    (mean_s, spread_s, _), (mean_d, spread_d, _) = parts.sums, parts.differences
    noises = zip((n2, n1, n0), STATISTICAL, parts.network, strict=True)
    return Relaxed(
        f"{paper.name}-relaxed",
        f"{paper.title}, weak premises",
        paper.method,
        (ON_BOUNDARY, FEASIBLE_START, CONTRACTION),
        rate,
        FLOOR,
        needs=(*MEASURABLE, FIXED_NETWORK),
        paper=paper,
        local=local,
        definitions={
            rate0: Max(0, mean_s, mean_d, spread_s + 2 * kappa, spread_d + 2 * kappa, evaluate=False),
            tau: tolerance,
            rate: rate0 + CONE * alpha * psi2 * tau,
            **{symbol: first + second for symbol, first, second in noises},
        },
    )


THEOREM2 = _relaxed(
    theorem2.PAPER,
    DGD2,
    (2 - epsilon + delta) * tau_g + (1 / epsilon + 1 / delta) * omega**2 * tau_l,
    L + gamma_l * sigma1,
)
THEOREM3 = _relaxed(theorem3.PAPER, CTA, (1 - epsilon) * tau_g, L + eta)
