"""The parts of a stored result that describe the problem and its constants."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from bounds import Assessment
from bounds.estimation.certificate import LEVELS, Certificate
from bounds.estimation.hessian import Deviation
from bounds.symbols import MEANINGS
from checks.core.certificates.fingerprint import fingerprint
from checks.core.certificates.tau import pack
from checks.inputs.networks import network_origin
from checks.inputs.units import UNITS
from reports.records.problem import OWN_SYMBOL, Centralized, ConstantRecord, ProblemRecord, TauCertificate, TauWitness
from solvers import L1Penalty, Network, NuclearPenalty, Problem
from solvers.problem.reference import penalty_at


def describe_problem(problem: Problem) -> ProblemRecord:
    """A result's `problem`: its sizes, and how it was built."""
    reference = problem.reference
    origin = {**problem.origin, **network_origin(problem.network)}
    return ProblemRecord(
        agents=problem.agents,
        dim=problem.dim,
        rows=problem.rows,
        shards=np.diff(problem.offsets),
        regularizer=problem.ball.name,
        own_penalty=type(problem.penalty).__name__ if problem.penalty and not problem.norm_name else None,
        form="penalized" if problem.penalty else "constrained",
        loss="Squared" if problem.quadratic else type(problem.datafit if problem.built_in else problem).__name__,
        radius=problem.ball.radius,
        **({"shape": shape} if (shape := getattr(problem.ball, "shape", None)) else {}),
        rounds=problem.network.rounds,
        gossip=problem.network.gossip,
        **describe_weights(problem.network),
        base_rho=problem.network.base_rho,
        covariance=problem.covariance.description,
        reference="theta_hat" if reference else "theta_star",
        centralized=reference
        and Centralized(loss=reference.loss, duality_gap=reference.gap, nonzeros=np.count_nonzero(reference.theta)),
        penalty=_penalty(problem),
        **{key: value for key, value in origin.items() if key not in (UNITS, "penalty", "shape")},
        fingerprint=fingerprint(problem),
        notes=problem.notes,
    )


def describe_weights(network: Network) -> dict[str, Any]:
    """Where the given weights had to be changed: by how much, and those that every bound and run is about."""
    return {"weights_changed_by": network.adjustment, "W": network.base.tolist()} if network.adjustment else {}


def _penalty(problem: Problem) -> float | None:
    """A given λ keeps its digits, if it is the problem's."""
    if isinstance(problem.penalty, L1Penalty | NuclearPenalty):
        return problem.penalty.strength
    if problem.penalty:
        return None
    given: float | None = problem.origin.get("penalty")
    if problem.reference is None:
        return given
    found = penalty_at(problem.X, problem.y, problem.ball, problem.theta_star, problem.datafit)
    return given if given and math.isclose(given, found, rel_tol=1e-6) else found


def describe_constants(assessment: Assessment) -> dict[str, ConstantRecord]:
    """A result's `constants`, the built-in ones in the order of the symbols. A bracketed τ comes with its evidence."""
    described = {}
    for name in filter(assessment.constants.get, {**MEANINGS, **assessment.constants}):
        parts = {key: value for key, value in asdict(assessment.constants[name]).items() if value is not None}
        if bracket := assessment.brackets.get(name):
            found = bracket.witness
            parts["witness"] = found and TauWitness(**_form(found.form), index=found.index, entries=found.entries)
            parts["certificates"] = [_certificate(each.certificate) for each in bracket.evidence if each.certificate]
        described[name] = ConstantRecord(**parts, meaning=MEANINGS.get(name, OWN_SYMBOL))
    return described


def _certificate(found: Certificate) -> TauCertificate:
    parts = _form(found.form)
    if found.threshold is not None:
        parts["threshold"] = found.threshold
        if found.split is not None:
            parts |= {"unit": found.threshold / LEVELS, "split": pack(found.split)}
        if found.margin is not None:
            parts["margin"] = pack(found.margin)
    return TauCertificate(method=found.method, bound=found.bound, **parts)


def _form(form: Deviation) -> dict[str, Any]:
    return {"side": form.side, "gamma": form.gamma, "agent": form.hessian.agent}
