"""Checks a theorem with weak premises at its stored parameters. Its constants are measured from their definitions."""

import math
from collections.abc import Iterator

import numpy as np

from bounds.prediction import Constant, Constants, exact
from bounds.relaxed import PARAMETERS, Relaxed
from checks.core.certificates.claim import TOLERANCE, Claim, Row, follows, needed, summarized
from checks.core.certificates.constants import geometry, gradients_at_target, read_constants
from solvers import Problem
from solvers.problem import EPSILON, Array

_FROM_BELOW = ("mu_g", "w_minus")
"""These are safe when too small, and the others when too large."""


def verify_relaxed(theorem: Relaxed, row: Row) -> Iterator[Claim]:
    """No choice is made again: any parameters in their ranges give a true bound."""
    name, problem, chosen = theorem.name, row.problem, needed(row.stored.parameters, "parameters")
    used = {key: needed(value, key) for key, value in row.stored.terms.items()}
    constants = read_constants(row.constants) | geometry(problem) | exact(step=row.run.step)
    ranges = {
        "epsilon": 0 < chosen["epsilon"] <= 1,
        "delta": chosen.get("delta", 1) > 0,
        "kappa": chosen["kappa"] >= 0,
    }
    claims = [Claim(f"{name}: {key} is in its range", chosen.get(key), None, ok) for key, ok in ranges.items()]
    taus, fresh = _measured(row, constants, chosen, int(used["psi2"]))
    size, curvature = problem.ball.radius, problem.covariance.L
    # θ̂ is found again, so what vanishes at it is compared on the scale of the problem.
    slack = {"misfit": TOLERANCE * size, "gap": 1e-9 * curvature * size**2, "w_plus": 1e-12, "w_minus": 1e-12}
    slack["spread_energy"] = (TOLERANCE * curvature * size) ** 2 + TOLERANCE * fresh["spread_energy"]
    for key in sorted(fresh.keys() & theorem.inputs):
        excess = (fresh[key] - used[key]) * (-1 if key in _FROM_BELOW else 1)
        safe = excess <= slack.get(key, 16 * EPSILON * abs(fresh[key]))
        claims.append(Claim(f"{name}: {key} is on the safe side", used[key], fresh[key], bool(safe)))
    yield from summarized(f"{name}: its parameters are admissible, and its constants are the problem's", claims)
    # Nothing else that the row holds may stand in for a constant that was checked.
    values = {key: used[key] for key in fresh.keys() & theorem.inputs}
    values |= {key: chosen[key] for key in PARAMETERS if key in chosen}
    strangers = sorted((used.keys() - values.keys() - taus.keys()) | (chosen.keys() - set(PARAMETERS)))
    if strangers:
        yield Claim(f"{name}: it holds only its own constants and parameters", strangers[0], None, False)
    yield from follows(row, theorem.at({**constants, **exact(**values), **taus}))


def _measured(row: Row, known: Constants, chosen: dict[str, float], kept: int) -> tuple[Constants, dict[str, float]]:
    """The two τ, which their own certificates cover, and the tightest valid value of each other constant."""
    problem, zero = row.problem, Constant(0.0, "exact")
    high = {name: constant.high for name, constant in known.items()}
    gradients = gradients_at_target(problem)
    mean, W, scheme = gradients.mean(axis=0), problem.network.W, needed(row.method.scheme, "the method's scheme")
    ends = np.linalg.eigvalsh(W)[:-1] if problem.agents > 1 else np.zeros(1)
    fresh = {
        "psi2": max(kept, 1),
        "misfit": np.sort(problem.ball.magnitudes(problem.theta_star))[: -max(kept, 1)].sum(),
        "gap": max(mean @ problem.theta_star + problem.ball.radius * problem.ball.dual(mean), 0.0),
        "spread_energy": np.sum(((W @ gradients if scheme.after else gradients) - mean) ** 2) / problem.agents,
        "w_minus": ends[0],
        "w_plus": ends[-1],
    }
    if chosen["assumption_3"]:
        fresh |= {"mu_g": high["curvature"], "L_g": high["L"] + high["gamma_g2"] * high["sigma1"]}
    else:
        fresh["mu_g"], fresh["L_g"] = _spectrum(problem, problem.X, 1 / problem.rows)
    if chosen["assumption_4"]:
        fresh["L_l"] = high["L"] + high["gamma_l"] * high["sigma1"] if scheme.after else math.inf
    else:
        fresh["L_l"] = np.max([_spectrum(problem, X, problem.weight)[1] for X, _ in problem.shards])
    taus = {"tau_g": "assumption_3", "tau_l": "assumption_4"}
    brackets = {name: known[name] if chosen[source] else zero for name, source in taus.items()}
    return brackets, {name: float(value) for name, value in fresh.items()}


def _spectrum(problem: Problem, X: Array, weight: float) -> tuple[float, float]:
    """The least and the largest eigenvalue of weight·XᵀX."""
    wide = X.shape[0] < X.shape[1]
    values = (X * X).sum(axis=0) if problem.sparse else np.linalg.eigvalsh(X @ X.T if wide else X.T @ X)
    return 0.0 if wide else max(weight * float(values.min()), 0.0), weight * float(values.max())
