"""The second check of a worst-case certificate: it is a proof, and its class holds the problem."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bounds.worst_case import exact
from bounds.worst_case.bound import WorstCase, bound_from
from checks.core.certificates.arithmetic import FLOATS, Arithmetic
from checks.core.certificates.claim import TOLERANCE, Claim, Row, all_hold, fact, follows, needed
from solvers import Method, Problem
from solvers.problem import EPSILON, Array


def verify_certificate(
    problem: Problem | None, method: Method, step: float, stored: Mapping[str, Any], arithmetic: Arithmetic = FLOATS
) -> Iterator[Claim]:
    """That V contracts by the stored rate on the stored class, and that the problem, if there is one, lies in it."""
    certificate = exact.Certificate.read(stored)
    covers, step_of = certificate.covers, certificate.step
    yield Claim("worst-case: the certificate is for this step", step_of, step, step_of == step, "exact")
    fault = next(exact.faults(needed(method.program, "the method's program"), certificate), None)
    yield Claim("worst-case: V contracts by the rate on the whole class", True, fault or True, not fault, "exact")
    yield from verify_class(problem, covers, arithmetic) if problem else ()


def verify_class(problem: Problem, covers: exact.Class, arithmetic: Arithmetic) -> Iterator[Claim]:
    """That the problem lies in the class."""
    shares = [(X, problem.agents, covers.local) for X, _ in problem.shards]
    facts = {
        "the pooled Hessian": _between(problem.X, 1, covers.pooled, problem.rows, arithmetic),
        "each agent's Hessian": all(_between(*each, problem.rows, arithmetic) for each in shares),
        "the spectrum of W": _in_bands(problem, covers, arithmetic),
    }
    for name, holds in facts.items():
        yield fact(f"worst-case: {name} lies in the class", holds, arithmetic.name)


def verify_worst_case(bound: WorstCase, row: Row) -> Iterator[Claim]:
    """A result's row. Its fixed point is found again, and judged by its residual."""
    stored, claims = (row.stored.model_extra or {}).get("proof"), list[Claim]()
    if stored:
        yield from (claims := [*verify_certificate(row.problem, row.method, row.run.step, stored, row.arithmetic)])
    if all_hold(claims):
        program = needed(row.method.program, "the method's program")
        found = bound_from(row.problem, program, exact.Certificate.read(stored) if stored else None)
        envelope, fields = found.envelope(row.run.error[0], len(row.run.error) - 1), dict[str, Any]()
        # Another machine's rounding moves the point that is found, which matters to figures of that size.
        least = TOLERANCE * float(np.linalg.norm(row.problem.theta_star))
        figures: dict[str, Any] = {"floor": found.floor, "envelope": envelope, **found.terms}
        for name, again in figures.items() if stored else ():
            stated = np.array(getattr(row.stored, name), float)
            if stated.shape == np.shape(again) and np.allclose(np.sqrt(np.abs(stated)), np.sqrt(again), 0, least):
                fields[name] = np.abs(stated)
        yield from follows(row, found, fields.pop("envelope", envelope), TOLERANCE, **fields)


def _between(X: Array, weight: int, interval: exact.Interval, rows: int, arithmetic: Arithmetic) -> bool:
    """Whether the eigenvalues of weight·XᵀX/rows lie in the interval."""
    (low, high), wide = (float(end * rows / weight) for end in interval), len(X) < X.shape[1]
    side = arithmetic.exact(X if wide else X.T)
    gram, identity = arithmetic.dot(side, side.T), np.eye(len(side))
    room = len(side.T) * arithmetic.rounding * float(np.vdot(X, X))
    above = low == 0 or (not wide and arithmetic.definite(gram - (low * (1 + 4 * EPSILON) + room) * identity))
    return above and arithmetic.definite((high * (1 - 4 * EPSILON) - room) * identity - gram)


def _in_bands(problem: Problem, covers: exact.Class, arithmetic: Arithmetic) -> bool:
    """By Weyl and Ostrowski, W's eigenvalues are near those of QΛQᵀ and so of Λ. The largest is that of the mean."""
    W, error = arithmetic.mixing(problem.network)
    values, vectors = np.linalg.eigh(arithmetic.middle(W))
    Q = arithmetic.exact(vectors)
    error += arithmetic.length(W - arithmetic.dot(Q * values, Q.T)) + 4 * EPSILON
    error += np.abs(values).max() * arithmetic.length(arithmetic.dot(Q.T, Q) - np.eye(len(Q)))
    ends = zip((values - error).tolist()[:-1], (values + error).tolist()[:-1], strict=True)
    return all(any(low <= least and most <= high for low, high in covers.bands) for least, most in ends)
