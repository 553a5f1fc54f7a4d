"""Checks that a result's constants are the problem's."""

import math
import sys
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from bounds import Constant, Theorem
from bounds.estimation import measured
from bounds.estimation.hessian import global_hessian, local_hessians
from bounds.prediction import Constants, exact
from bounds.statement import unproved
from bounds.theorem import as_used
from checks.core.certificates.claim import TOLERANCE, Claim, close, same, summarized
from checks.core.certificates.tau import verify_tau
from reports.records.problem import ConstantRecord
from solvers import Problem
from solvers.problem import EPSILON


def verify_constants(
    problem: Problem, leading: Theorem, stored: Mapping[str, ConstantRecord], step: float
) -> Iterator[Claim]:
    """γ and τ by their evidence, and the rest by measuring them again. They are stored as `leading` uses them."""
    yield from verify_tau(problem, stored)
    constants = read_constants(stored)
    if problem.network.horizon:
        yield from summarized("ρ, ω and h cover each mixing step of the run", [*_on_steps(problem, constants)])
    fresh: Constants = _measured_again(problem, constants, step)
    if not unproved(leading, problem.network):
        fresh = as_used(leading, {**fresh, **leading.measure(problem)})
    yield from summarized("the constants that need no search are the problem's", [*_compare(problem, constants, fresh)])


def _on_steps(problem: Problem, constants: Constants) -> Iterator[Claim]:
    """From the very matrices that a run applies, one by one."""
    network, found = problem.network, []
    gradients = problem.gradients(np.tile(problem.theta_star, (problem.agents, 1)))
    for A in islice(network.steps(), min(network.horizon or 1, network.distinct_steps or sys.maxsize)):
        apart, both = A - 1 / len(A), np.vstack([A, A.T])
        h, defect = problem.ball.dual(apart @ gradients), max(np.abs(both.sum(axis=1) - 1).max(), -A.min())
        sums = np.abs(both - 1 / len(A)).sum(axis=1).max()
        found.append([defect, np.linalg.norm(apart, 2), sums, h.mean(), np.linalg.norm(h) / math.sqrt(len(h))])
    defect, *largest = np.max(found, axis=0).tolist()
    rounding = 16 * problem.agents * EPSILON
    yield Claim("each mixing step is doubly stochastic", 0.0, defect, defect <= rounding)
    noise = rounding * float(np.linalg.norm(gradients)) + TOLERANCE * problem.ball.radius * problem.covariance.L
    names = {"rho": rounding, "omega": rounding, "net_gradient": noise, "net_gradient_squared": noise}
    for (name, slack), again, power in zip(names.items(), largest, (1, 1, 1, 2), strict=True):
        least = max(again * (1 - TOLERANCE) - slack, 0) ** power
        yield Claim(
            f"{name} covers each mixing step", constants[name].value, again**power, least <= constants[name].value
        )


def read_constants(stored: Mapping[str, ConstantRecord]) -> dict[str, Constant]:
    """An upper end that is stored as null is infinite."""
    return {
        name: Constant(
            math.nan if entry.value is None else entry.value,
            entry.basis,
            entry.lower,
            math.inf if entry.upper is None and "upper" in entry.model_fields_set else entry.upper,
        )
        for name, entry in stored.items()
    }


def _measured_again(problem: Problem, constants: Constants, step: float) -> dict[str, Constant]:
    kept, misfits = measured.splits(problem)
    split, gamma = int(np.abs(kept - constants["psi2"].value).argmin()), constants["gamma_g1"].value
    return {
        **measured.geometry(problem),
        **measured.mixing(problem.network),
        **measured.gradient_terms(problem),
        **exact(psi2=kept[split], misfit=misfits[split], step=step),
        **measured.least_weight(problem.network),
        **exact(gamma_g1=gamma, curvature=(1 - gamma) * problem.covariance.mu),
        "eta": measured.heterogeneity(local_hessians(problem, global_hessian(problem))),
        # These are checked by their certificates. Here they only have to be the ones that the premises read.
        **{name: Constant.between(constants[name].low, constants[name].high) for name in ("tau_g", "tau_l")},
        **{name: Constant(constants[name].value, "certified") for name in ("gamma_g2", "gamma_l")},
    }


def _compare(problem: Problem, constants: Constants, fresh: Constants) -> Iterator[Claim]:
    # Without noise these are pure rounding, so they are compared on the scale of the problem.
    length = TOLERANCE * problem.ball.radius
    slope = length * problem.covariance.L
    negligible = {"misfit": length, "dual_gradient": slope, "net_gradient": slope}
    negligible |= {"net_gradient_squared": slope**2, "gradient_energy": slope**2}
    negligible |= {"rho": 1e-14, "omega": 1e-14, "w_min": 1e-12, "eta": 1e-9 * problem.covariance.L}
    for name, again in fresh.items():
        stored, least = constants[name], negligible.get(name, 0.0)
        values = [stored.value, stored.low, stored.high], [again.value, again.low, again.high]
        yield Claim(f"{name} is the problem's", stored.value, again.value, close(*values, TOLERANCE, least))
        yield same(f"{name} has this basis", stored.basis, again.basis)
