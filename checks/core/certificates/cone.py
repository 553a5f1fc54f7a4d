"""Checks the stored cone bound against the data, from the statements of docs/cone.md. It uses none of the search."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg

from bounds import Bound, Prediction, Premise
from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.prediction import Status, judge
from checks.core.certificates.claim import Claim, Row, follows, needed
from checks.core.certificates.constants import geometry
from reports.records.theorem import BoundRecord, ConeCertificate, ConeWitness
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem

_ROUNDING = 1e-12
_PANEL = 100


def verify_cone(bound: Bound, row: Row) -> Iterator[Claim]:
    """Both ends of q, then β, the floors and the verdict."""
    problem, cone, step, form = row.problem, row.stored, row.run.step, needed(row.method.scheme, "scheme")
    q, stored_beta = cone.terms["q"], cone.terms["beta"]
    yield from verify_witness(row)
    if stored_beta is not None or q is not None:
        gradients = problem.gradients(np.tile(problem.theta_star, (problem.agents, 1)))
        noise = problem.network.W @ gradients if form.after else gradients
        beta = math.sqrt(np.mean([normal_distance(problem, -each) ** 2 for each in noise]))
        # Where θ* solves the problem, β is what is left of a cancellation, and θ̂ differs a little between machines.
        least = beta - 1e-9 * float(np.linalg.norm(noise)) - gradient_error(problem)
        holds = on_boundary(problem) and max(least, 0) <= needed(stored_beta, "beta")
        yield Claim("cone: β is at most this", stored_beta, beta, holds)
    if q is not None:
        yield from _upper_ends(problem, form, step, cone, q)

    q, error = math.nan if q is None else q, np.array(row.run.error)
    envelope, floor = np.full(len(error), math.nan), math.nan
    if q < 1:
        decay, floor = q ** np.arange(len(error)), needed(cone.floor, "floor")
        envelope = (decay * math.sqrt(error[0]) + (1 - decay) * math.sqrt(floor)) ** 2
    yield from verify_verdict(bound, row, q, floor, envelope, **({"limit_floor": None} if math.isnan(q) else {}))


def on_boundary(problem: Problem) -> bool:
    """Whether θ* is."""
    return math.isclose(problem.ball.norm(problem.theta_star), problem.ball.radius, rel_tol=_ROUNDING)


def verify_witness(row: Row) -> Iterator[Claim]:
    """The lower end of q, which is the same on any network."""
    if (lower := row.stored.terms["q_lower"]) is not None:
        shown = _witnessed(row.problem, row.run.step, row.stored.witness) if row.stored.witness else -math.inf
        holds = lower <= shown + _ROUNDING * (1 + abs(lower))
        yield Claim("cone: q is at least this, by its witness", lower, shown, holds)


def verify_verdict(bound: Bound, row: Row, q: float, floor: float, envelope: Array, **terms: Any) -> list[Claim]:
    """The premises, the figures and the verdict, given a checked q and the floor and envelope that follow."""
    lower, place = row.stored.terms["q_lower"], geometry(row.problem)
    status: Status = "certified" if q < 1 else "refuted" if lower is not None and lower > 1 + 1e-9 else "undecided"
    contraction = Premise("contraction", "", status, needed(lower, "q_lower") if status == "refuted" else q, 1.0)
    premises = (judge(ON_BOUNDARY, place), judge(FEASIBLE_START, place), contraction)
    return follows(row, Prediction(bound.name, bound.title, premises, q * q, floor), envelope, **terms)


def _witnessed(problem: Problem, step: float, witness: ConeWitness) -> float:
    pair = np.zeros((2, problem.dim))
    pair[:, witness.index] = witness.u, witness.v
    if not pair.any(axis=1).all():
        return -math.inf
    u, v = (each / scipy.linalg.norm(each) for each in pair)  # This norm neither overflows nor underflows.
    inside = all(along + outer.sum() <= 1e-7 for along, outer, _ in (_parts(problem, u), _parts(problem, v)))
    return float(u @ v - step * (problem.X @ u) @ (problem.X @ v) / problem.rows) if inside else -math.inf


def _upper_ends(problem: Problem, form: Scheme, step: float, cone: BoundRecord, upper: float) -> Iterator[Claim]:
    for name, key, floor in (("q", "certificate", "floor"), ("q₊", "limit_certificate", "limit_floor")):
        stored: ConeCertificate = needed(getattr(cone, key), key)
        q = min(needed(stored.bound, f"{key}.bound"), upper if name == "q" else math.inf)
        proved = _PROOFS[stored.method](problem, form, step, stored, name == "q₊")
        holds = proved + 4 * EPSILON <= q
        yield Claim(f"cone: {name} is at most this, by the {stored.method}", q, proved, holds)
        if (claimed := getattr(cone, floor)) is not None or q < 1:
            least = (step * needed(cone.terms["beta"], "beta") / (1 - q)) ** 2 if q < 1 else math.inf
            holds = claimed is not None and least <= claimed * (1 + _ROUNDING)
            # A higher floor would be true too, but it is not the one that was computed.
            holds = holds and (math.sqrt(claimed) - math.sqrt(least) * (1 + 1e-9)) * (1 - q) <= spare(problem, step)
            yield Claim(f"cone: the {floor} follows", claimed, least, holds)


def spare(problem: Problem, step: float) -> float:
    """More than all that a floor adds to αβ for rounding."""
    stiffness = step * problem.weight * max(float((X * X).sum()) for X, _ in problem.shards)
    return 100 * step * gradient_error(problem) + 4 * _ROUNDING * (2 + stiffness) * problem.ball.radius


def gradient_error(problem: Problem) -> float:
    """A bound on the rounding in any agent's gradient at θ*."""
    size, errors = np.abs(problem.theta_star), []
    for X, y in problem.shards:
        columns = np.sqrt((X * X).sum(axis=0))
        terms = len(y) + np.count_nonzero(size) + problem.agents + 4
        errors.append(terms * np.linalg.norm(columns) * (columns @ size + np.linalg.norm(y)))
    return float(max(errors)) * EPSILON * problem.weight


def _parts(problem: Problem, z: Array) -> tuple[float, Array, Array]:
    """z in a basis where θ* is diagonal: its signed trace on the support, its magnitudes off it, and the residue
    of the rest once that trace is spread evenly. So z is in the cone if the first two sum to at most 0."""
    if problem.ball.entrywise:
        inner = np.sign(problem.theta_star[problem.theta_star != 0]) * z[problem.theta_star != 0]
        return inner.sum(), np.abs(z[problem.theta_star == 0]), inner - inner.mean()
    left, values, right = np.linalg.svd(problem.ball.matrices(problem.theta_star), full_matrices=False)
    rank = int(np.sum(values > 4 * len(values) * EPSILON * values[0]))
    left, right, Z = left[:, :rank], right[:rank], problem.ball.matrices(z)
    off = Z - left @ (left.T @ Z) - Z @ right.T @ right + left @ (left.T @ Z @ right.T) @ right
    along, outer = np.trace(left.T @ Z @ right.T), np.linalg.svd(off, compute_uv=False)[: len(values) - rank]
    return along, outer, (Z - off - along / rank * (left @ right)).ravel()


def normal_distance(problem: Problem, z: Array) -> float:
    """From z to the normal cone, by Newton's method on the multiplier, which rises to it in finitely many steps."""
    along, outer, residue = _parts(problem, z)
    size = (problem.dim if problem.ball.entrywise else min(problem.ball.sides(problem.dim))) - len(outer)
    t, above = 0.0, outer
    while (better := (along + above.sum()) / (size + len(above))) > t:
        t, above = better, above[above > better]
    return math.sqrt(residue @ residue + (along - size * t) ** 2 / size + np.sum(np.maximum(outer - t, 0) ** 2))


def hessians(problem: Problem) -> Iterator[Any]:
    """Each Ĥᵢ, sparse if X is."""
    return (problem.weight * (X.T @ X) for X, _ in problem.shards)


def _by_matrix(problem: Problem, form: Scheme, step: float, _: ConeCertificate, quadratic: bool) -> float:
    H = scipy.linalg.block_diag(*(H.toarray() if problem.sparse else H for H in hessians(problem)))
    before, beside, after = (np.kron(factor, np.eye(problem.dim)) for factor in form.factors(problem.network))
    M = after @ (beside - step * H) @ before
    return float(np.linalg.eigvalsh((M + M.T) / 2)[-1] if quadratic else np.linalg.norm(M, 2))


def _by_spectra(problem: Problem, form: Scheme, step: float, _: ConeCertificate, quadratic: bool) -> float:
    def values(H: Any) -> Array:
        return np.asarray(H.diagonal() if problem.sparse else np.linalg.eigvalsh(H))

    mean, rho = (problem.X.T @ problem.X) / problem.rows, problem.network.rho
    whole, local = step * values(mean), step * np.concatenate([values(H) for H in hessians(problem)])
    variance = sum((H - mean) @ (H - mean) for H in hessians(problem)) / problem.agents
    cross = step * math.sqrt(values(variance).max())
    before, after = rho**form.before, rho**form.after
    mixing = np.linalg.eigvalsh(problem.network.W)[: max(problem.agents - 1, 1)] if form.beside else np.ones(1)
    central, apart, overall = 1 - whole.min(), max(mixing.max() - local.min(), 0), 1 - local.min()
    overshoot = local.max() - mixing.min()
    central = central if quadratic else max(central, whole.max() - 1)
    apart = apart if quadratic and form.symmetric else max(apart, overshoot)
    B = np.array([[central, cross * before], [cross * after, apart * before * after]])
    split = np.linalg.eigvalsh((B + B.T) / 2)[-1] if quadratic else np.linalg.norm(B, 2)
    return float(np.minimum(split, np.maximum(overall, overshoot)))


def _by_blocks(problem: Problem, form: Scheme, step: float, stored: ConeCertificate, quadratic: bool) -> float:
    central = central_by_blocks(problem, form, step, stored, quadratic)
    return _over_network(problem, step, central, quadratic) if central < math.inf else central


def central_by_blocks(problem: Problem, form: Scheme, step: float, stored: ConeCertificate, quadratic: bool) -> float:
    """What the block certificate proves for one machine that holds all the data."""
    X, scale, support = problem.X, step / problem.rows, np.flatnonzero(problem.theta_star)
    off, s = np.flatnonzero(problem.theta_star == 0), len(support)
    T, gamma, kappa = (needed(stored.thresholds[key], key) for key in ("pair", "inward", "sideways"))
    w = np.ones(problem.dim + 2)
    w[stored.index] = stored.weights
    # Weights near the ends of the floating-point range would make the sums below underflow.
    admissible = 0 <= gamma <= T and kappa >= 0 and np.all((w > 1e-100) & (w < 1e100))
    if not (admissible and form.sandwich and problem.ball.entrywise):
        return math.inf
    z = -np.sign(problem.theta_star[support]) / math.sqrt(s)
    P, inner = np.eye(s) - np.outer(z, z), np.eye(s) - scale * X[:, support].T @ X[:, support]
    cross = -scale * (X[:, support].T @ X)[:, off]
    c = np.clip(z @ cross / math.sqrt(s), -gamma, gamma)
    to_inward = np.abs(z @ cross - math.sqrt(s) * c)
    to_sideways = np.maximum(np.linalg.norm(P @ cross, axis=0) - kappa, 0)
    turn, across = np.linalg.norm(P @ inner @ z) + math.sqrt(s) * kappa, np.linalg.eigvalsh(P @ inner @ P)
    ratios = [
        max(z @ inner @ z + s * T, 0) + (turn * w[-1] + to_inward @ w[off]) / w[-2],
        (across.max() if quadratic else np.abs(across).max()) + (turn * w[-2] + to_sideways @ w[off]) / w[-1],
    ]
    for start in range(0, len(off), _PANEL):
        rows = slice(start, start + _PANEL)
        B = -scale * (X[:, off[rows]].T @ X)[:, off]
        own = np.arange(len(B)), np.arange(start, start + len(B))
        B[own] += 1
        above, below = B - (T - np.abs(c[rows, None] + c)), (np.abs(c[rows, None] - c) - T) - B
        if quadratic:
            below[own] = 0
        sums = np.maximum(np.maximum(above, below), 0) @ w[off] + to_inward[rows] * w[-2] + to_sideways[rows] * w[-1]
        ratios.append((sums / w[off[rows]]).max())
    return float(np.max(ratios))


def block_coupling(problem: Problem) -> tuple[float, float]:
    """2√s·η₁, and the largest eigenvalue of any Ĥᵢ."""
    X, m, shards = problem.X, problem.agents, [shard for shard, _ in problem.shards]
    most = max(np.linalg.norm(shard, 2) ** 2 for shard in shards) * problem.weight

    def energy(A: Array) -> Array:
        """The squared lengths of the columns of AᵀA/N."""
        return np.asarray(np.sum((np.linalg.qr(A.T, mode="r") @ A) ** 2, axis=0)) / problem.rows**2

    spread = math.sqrt(max((m * sum(map(energy, shards)) - energy(X)).max(), 0))
    return 2 * math.sqrt(np.count_nonzero(problem.theta_star)) * spread, float(most)


def _over_network(problem: Problem, step: float, central: float, quadratic: bool) -> float:
    s, rho, omega = np.count_nonzero(problem.theta_star), problem.network.rho, problem.network.omega
    entry = max(np.sum(shard**2, axis=0).max() for shard, _ in problem.shards) * problem.weight
    spread, most = block_coupling(problem)
    first = max(central, rho**2) + 4 * step * s * entry * omega * (2 + omega)
    cross, apart = step * rho * spread, rho**2 * (1 if quadratic else max(1, step * most - 1))
    return float(np.minimum(first, scipy.linalg.eigvalsh([[central, cross], [cross, apart]])[-1]))


_PROOFS = {"matrix": _by_matrix, "spectra": _by_spectra, "blocks": _by_blocks}
