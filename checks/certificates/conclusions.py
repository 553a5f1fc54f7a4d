"""Checks that a result's other constants are the problem's, and that its verdicts follow from its constants."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bounds import THEOREMS, Constant
from bounds.catalog import FORMS
from bounds.estimation import measured
from bounds.estimation.hessian import local_hessians
from bounds.prediction import apply
from checks.certificates.tau import Claim
from checks.verdicts.verdict import decide, first_escape
from solvers import Problem

_TOLERANCE = 1e-6
"""θ̂ is found again on another machine to about this accuracy, and so is whatever depends on it."""


def verify_conclusions(problem: Problem, record: Mapping[str, Any]) -> Iterator[Claim]:
    """The constants that need no search, then each form's premises, rate, floor and verdict."""
    constants = {name: _constant(entry) for name, entry in record["constants"].items()}
    measures = _measured_again(problem, constants, record["run"]["step"])
    wrong = [claim for claim in measures if not claim[3]]
    yield from wrong or [("the constants that need no search are the problem's", len(measures), len(measures), True)]

    error = np.array(record["run"]["error"], dtype=float)
    for form in FORMS[record["theorem"]]:
        stored, again = record["bounds"][form.name], apply(THEOREMS[form.name], constants)
        statuses = {premise["name"]: premise["status"] for premise in stored["premises"]}
        for premise in again.premises:
            if statuses.get(premise.name) != premise.status:
                yield f"{form.name}: the premise {premise.name}", statuses.get(premise.name), premise.status, False
        for name, value in (("rate", again.rate), ("floor", again.floor)):
            holds = not math.isfinite(value) if stored[name] is None else math.isclose(stored[name], value)
            yield f"{form.name}: the {name} follows from the constants", stored[name], value, holds
        envelope = again.envelope(error[0], len(error) - 1)
        escaped = again.rate < 1 and first_escape(error, envelope, again.rate, problem.ball.radius) is not None
        verdict = decide(again, escaped)
        for claimed in dict.fromkeys([stored["verdict"], *[record["verdict"]] * (form.name == record["theorem"])]):
            yield f"{form.name}: the verdict follows, on the stored errors", claimed, verdict, claimed == verdict


def _constant(entry: Mapping[str, Any]) -> Constant:
    upper = math.inf if entry.get("upper", 0) is None else entry.get("upper")
    return Constant(entry["value"], entry["basis"], entry.get("lower"), upper)


def _measured_again(problem: Problem, constants: Mapping[str, Constant], step: float) -> list[Claim]:
    fresh = measured.geometry(problem) | measured.mixing(problem.network) | measured.gradient_terms(problem)
    fresh["eta"] = measured.heterogeneity(local_hessians(problem))
    kept, misfits = measured.splits(problem)
    split = int(np.abs(kept - constants["psi2"].value).argmin())
    curvature = (1 - constants["gamma_g1"].value) * problem.covariance.mu
    for name, value in {"psi2": kept[split], "misfit": misfits[split], "step": step, "curvature": curvature}.items():
        fresh[name] = Constant(float(value), "exact")
    # These are checked by their certificates. Here they only have to be the ones that the premises read.
    fresh |= {name: Constant.between(constants[name].low, constants[name].high) for name in ("tau_g", "tau_l")}
    fresh |= {name: Constant(constants[name].value, "certified") for name in ("gamma_g1", "gamma_g2", "gamma_l")}

    # Without noise these are pure rounding, so they are compared on the scale of the problem.
    length = _TOLERANCE * problem.ball.radius
    slope = length * problem.covariance.L
    negligible = {"misfit": length, "dual_gradient": slope, "net_gradient": slope}
    negligible |= {"net_gradient_squared": slope**2, "gradient_energy": slope**2}
    negligible |= {"rho": 1e-14, "omega": 1e-14, "eta": 1e-9 * problem.covariance.L}
    claims = []
    for name, again in fresh.items():
        stored, least = constants[name], negligible.get(name, 0.0)
        ends = np.allclose([stored.low, stored.high], [again.low, again.high], _TOLERANCE, least)
        holds = bool(ends) and stored.value in (stored.low, stored.high)
        claims.append((f"{name} is the problem's", stored.value, again.value, holds))
    return claims
