"""Checks the stored bound along the path, from the statements of docs/networks.md. It uses none of the bound's code."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg

from bounds import Bound
from checks.core.certificates import cone as fixed
from checks.core.certificates.claim import Claim, Row, close, definite, needed
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.spectral import projection_error

_ROUNDING = 1e-12

_Proof = Callable[[Array, Array, Array], float]
"""A bound on q_t from the m×m factors before, beside and after."""


def verify_path(bound: Bound, row: Row) -> Iterator[Claim]:
    """Every q_t and β_t on the mixing steps drawn again, then the rate, the floor, the envelope and the verdict."""
    path, error = row.stored.path, row.run.error
    yield from fixed.verify_witness(row)
    q, floor, envelope = math.nan, math.nan, np.full(len(error), math.nan)
    terms = {"beta": math.nan, "limit_floor": math.nan}
    if path:
        if {len(path.q), len(path.beta), len(path.push)} != {max(len(error) - 1, 1)} or min(path.q) <= 0:
            raise ValueError("the path needs one positive q for each iteration")
        yield from _verify_iterations(row)
        q = math.exp(math.fsum(map(math.log, path.q)) / len(path.q))
        terms |= {"q_max": max(path.q), "beta": max(path.beta)}
        whole, noise, period = [math.sqrt(error[0])], [0.0], row.problem.network.distinct_steps
        for factor, push in zip(path.q, path.push, strict=True):
            whole.append(factor * whole[-1] + push)
            noise.append(factor * noise[-1] + push)
        if q < 1 and period and period <= len(path.q) and (kept := math.prod(path.q[:period])) < 1:
            # Later iterations repeat the first ones, so the envelope tends to the cycle that starts here.
            first = noise[period] / (1 - kept)
            floor = max(noise[t] + first * math.prod(path.q[:t]) for t in range(period)) ** 2
        envelope = np.square(whole[: len(error)]) if q < 1 else envelope
    yield from fixed.verify_verdict(bound, row, q, floor, envelope, **terms)
    yield Claim(
        "cone: q is the geometric mean of the q_t", row.stored.terms["q"], q, close(row.stored.terms["q"], q, 1e-9)
    )


def _verify_iterations(row: Row) -> Iterator[Claim]:
    problem, step, path = row.problem, row.run.step, needed(row.stored.path, "path")
    form = needed(row.method.scheme, "scheme")
    proofs = [_PROOFS[method](row, form) for method in path.methods if method != "matrix"]
    by_matrix = _by_matrix(row) if "matrix" in path.methods else None
    gradients = problem.gradients(np.tile(problem.theta_star, (problem.agents, 1)))
    steps, eye, found = problem.network.steps(), np.eye(problem.agents), []
    known: dict[tuple[bytes, float], tuple[float, float]] = {}
    for claimed in path.q:
        before, beside, after = (next(steps) if mixes else eye for mixes in (form.before, form.beside, form.after))
        if (key := (np.array([before, beside, after]).tobytes(), claimed)) not in known:
            beta = math.sqrt(np.mean([fixed.normal_distance(problem, -each) ** 2 for each in after @ gradients]))
            least = min((proof(before, beside, after) for proof in proofs), default=math.inf)
            if by_matrix and least > claimed + _ROUNDING:
                least = by_matrix(before, beside, after, claimed)
            if problem.network.loss:  # Its steps seldom repeat, and would fill the memory.
                known.clear()
            known[key] = least, beta
        found.append(known[key])
    (proved, beta), q, stored, push = np.transpose(found), np.array(path.q), np.array(path.beta), np.array(path.push)

    t = int(np.argmax(proved - q))
    # The slack between two computations must not carry the mean across 1.
    across = np.log(q).sum() < 0 <= np.log(proved + (problem.rows + 4) * EPSILON).sum()
    holds = bool(proved[t] <= q[t] + _ROUNDING and not across)
    yield Claim(f"cone: each q_t is at most its stored value, most nearly at t = {t}", q[t], proved[t], holds)
    # Where θ* solves the problem, β is what is left of a cancellation, and θ̂ differs a little between machines.
    slack = 1e-9 * float(np.linalg.norm(gradients)) + fixed.gradient_error(problem)
    t = int(np.argmax(beta - stored))
    holds = bool(fixed.on_boundary(problem) and beta[t] - slack <= stored[t] and stored.min() >= 0)
    yield Claim(f"cone: each β_t is at most its stored value, most nearly at t = {t}", stored[t], beta[t], holds)
    most = step * slack + (1 + q) * problem.agents * fixed.spare(problem, step) + 2 * projection_error(problem, step)
    t = int(np.argmax(wrong := ~((step * stored <= push) & (push <= step * stored + most))))
    yield Claim(f"cone: each iteration adds αβ_t and rounding, as at t = {t}", push[t], step * stored[t], not wrong[t])


def _norm(matrix: Any) -> float:
    return float(scipy.linalg.svdvals(matrix)[0])


def _rho(factor: Array) -> float:
    return _norm(factor - 1 / len(factor))


def _by_matrix(row: Row) -> Callable[[Array, Array, Array, float], float]:
    """The claimed bound on ‖M_t‖₂ if a Cholesky factorization proves it, and else the norm itself."""
    problem, eye = row.problem, np.eye(row.problem.dim)
    H = row.run.step * np.array([H.toarray() if problem.sparse else H for H in fixed.hessians(problem)])

    def proof(before: Array, beside: Array, after: Array, claimed: float) -> float:
        blocks = np.tensordot(after[:, None, :] * before.T, H, 1).swapaxes(1, 2)
        M = np.kron(after @ beside @ before, eye) - blocks.reshape(problem.theta0.size, -1)
        return claimed if definite(claimed**2 * np.eye(len(M)) - M @ M.T) else _norm(M)

    return proof


def _by_spectra(row: Row, _: Scheme) -> _Proof:
    problem, step, eye = row.problem, row.run.step, np.eye(row.problem.agents)
    mean = (problem.X.T @ problem.X) / problem.rows
    central = np.abs(1 - step * _values(problem, mean)).max()
    local = step * np.concatenate([_values(problem, H) for H in fixed.hessians(problem)])
    variance = sum((H - mean) @ (H - mean) for H in fixed.hessians(problem)) / problem.agents
    cross, width = step * math.sqrt(max(_values(problem, variance).max(), 0)), np.ptp(local) / 2

    def proof(before: Array, beside: Array, after: Array) -> float:
        shifted, a, b = beside - (local.min() + width) * eye, _rho(before), _rho(after)
        apart = _norm(shifted - shifted.mean(axis=0)) + width
        return float(min(_norm([[central, cross * a], [cross * b, apart * a * b]]), _norm(shifted) + width))

    return proof


def _values(problem: Problem, H: Any) -> Array:
    return np.asarray(H.diagonal() if problem.sparse else np.linalg.eigvalsh(H))


def _by_blocks(row: Row, form: Scheme) -> _Proof:
    stored, step = needed(needed(row.stored.path, "path").central, "path.central"), row.run.step
    central = fixed.central_by_blocks(row.problem, form, step, stored, False)
    if not central < math.inf:
        return lambda *_: math.inf
    cross, most = (step * each for each in fixed.block_coupling(row.problem))

    def proof(before: Array, _: Array, after: Array) -> float:
        a, b = _rho(before), _rho(after)
        return _norm([[central, cross * a], [cross * b, max(1, most - 1) * a * b]])

    return proof


_PROOFS = {"spectra": _by_spectra, "blocks": _by_blocks}
