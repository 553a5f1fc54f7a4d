"""The quantities that a corollary bounds, measured on one problem at the corollary's own γ."""

import math

import numpy as np

from bounds.estimation import measured
from bounds.estimation.bracket import Search
from bounds.estimation.hessian import Deviation, Hessian, Side, global_hessian, local_hessians
from bounds.forecasts import Forecast
from bounds.prediction import Constant
from solvers.problem import EPSILON, Array, Problem


def problem_sizes(problem: Problem) -> dict[str, float]:
    """What `forecast` needs to know of a problem that was drawn from a model."""
    sigma, origin = problem.covariance, problem.origin
    vector = problem.ball.entrywise
    sizes = {
        "dim": problem.dim if vector else max(problem.ball.sides(problem.dim)),
        "rows": problem.rows,
        "agents": problem.agents,
        "mu": sigma.mu,
        "L": sigma.L,
        # A rank-one direction can have far more variance than any one entry, so the diagonal serves only for ℓ1.
        "variance": float(sigma.diagonal().max()) if vector else sigma.L,
    }
    if origin["model"] == "subgaussian":
        sizes["column_norm"] = max(float(np.sqrt(part.diagonal.max())) for part in local_hessians(problem))
    return sizes | {name: origin[name] for name in ("q", "lq_radius", "noise", "spikiness") if name in origin}


def measure_claims(problem: Problem, forecast: Forecast, search: Search) -> dict[str, Constant]:
    """A bracket on each claim's quantity, narrowed while that may place it on one side of its bound."""
    whole, parts, known = global_hessian(problem), local_hessians(problem), forecast.values
    gradients = measured.reference_gradients(problem)
    duals = {"dual_gradient": gradients.mean(axis=0), "local_gradient": gradients}
    # With next to no noise a gradient at θ* is rounding, which decides nothing.
    rounding = 64 * EPSILON * math.sqrt(problem.dim) * problem.covariance.L
    sizes = {name: float(np.max(problem.ball.dual(rows))) for name, rows in duals.items()}
    found = {name: Constant.between(max(size - rounding, 0.0), size + rounding) for name, size in sizes.items()}
    if "entries_g" in known:
        for name, hessians in (("g", [whole]), ("l", parts)):
            deviations = [problem.ball.matrices(hessian.diagonal - 1) for hessian in hessians]
            error = max(Deviation(hessian, "upper", 0.0).rounding for hessian in hessians)
            found[f"entries_{name}"] = Constant.between(*entry_bracket(deviations, known[f"entry_scale_{name}"], error))
        return found
    isotropic = known["sigma1"] < problem.covariance.L
    for name, hessians, gammas in (
        ("tau_g", [whole], (known["gamma_g1"], known["gamma_g2"])),
        ("tau_l", parts, (known["gamma_l1"], known["gamma_l"])),
    ):
        forms = [form for hessian in hessians for form in _deviations(hessian, *gammas, isotropic)]
        found[name] = search.narrow(search.bracket(forms), known[name]).constant
    return found | {"eta": measured.heterogeneity(parts)}


def _deviations(hessian: Hessian, lower: float, upper: float, isotropic: bool) -> list[Deviation]:
    """Relative to Σ, or to Lemma 5's Σ' = μI."""
    sides: dict[Side, float] = {"lower": lower, "upper": upper}
    mu = hessian.covariance.mu
    return [Deviation(hessian, side, *((0.0, gamma * mu) if isotropic else (gamma,))) for side, gamma in sides.items()]


_SEARCHED = 3
_STARTS = 6
_ASCENT_STEPS = 25
_ROUNDING = 1e-12


def entry_bracket(deviations: list[Array], scale: float, rounding: float = 0.0) -> tuple[float, float]:
    """A lower and an upper bound on the one constant that serves every D, whose entries are off by `rounding`.

    This is Lemma 6's. With D = Ĥ − I laid out as the matrix, it is the most of |Σ D_ab V_ab²| / (u‖V‖_* + u²), where
    u = scale·‖V‖_∞.
    """
    sides = [(_certificate(side, scale), side) for D in deviations for side in (D, -D) if side.max() > 0]
    lower = upper = 0.0
    for bound, side in sorted(sides, key=lambda pair: -pair[0])[:_SEARCHED]:
        upper = max(upper, bound)
        if bound > lower:
            lower = max(lower, _witness(side, scale))
    # At ‖V‖_∞ = 1, ‖V‖_F² ≤ √d‖V‖_*, which bounds what the entries' errors add to the ratio.
    allowance = rounding * float(np.sqrt(deviations[0].size)) / scale
    return max(lower * (1 - _ROUNDING) - allowance, 0.0), upper * (1 + _ROUNDING) + allowance


def _certificate(D: Array, scale: float) -> float:
    """At ‖V‖_∞ = 1 and ‖V‖_F² = k, the sum is at most that of D's k largest entries, and ‖V‖_* ≥ √k.

    Between two whole k the ratio is quasiconvex in √k, so the whole ones suffice.
    """
    sums = np.cumsum(np.sort(D[D > 0])[::-1])
    return float(np.max(sums / (scale * np.sqrt(np.arange(1, len(sums) + 1)) + scale**2)))


def _witness(D: Array, scale: float) -> float:
    """Ascend from the indicators of D's largest entries, within the box ‖V‖_∞ ≤ 1."""
    ranks = np.argsort(np.argsort(-D, axis=None)).reshape(D.shape)
    counts = np.unique(np.geomspace(1, np.count_nonzero(D > 0), _STARTS).round())
    V = (ranks < counts[:, None, None]).astype(float)
    best = 0.0
    for step in range(_ASCENT_STEPS):
        left, values, right = np.linalg.svd(V, full_matrices=False)
        ratios = np.sum(D * V**2, axis=(1, 2)) / (scale * values.sum(axis=1) + scale**2)
        best = max(best, float(ratios.max()))
        slope = 2 * D * V - scale * ratios[:, None, None] * ((left * (values > 1e-9)[:, None]) @ right)
        V = np.clip(V + slope / (D.max() * np.sqrt(step + 1)), -1, 1)
        size = np.abs(V).max(axis=(1, 2), keepdims=True)
        V = np.divide(V, size, out=np.ones_like(V), where=size > 0)
    return best
