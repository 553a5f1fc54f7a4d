"""Checks a stored cone bound against the data, on a fixed network or along a path. It uses none of the search."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy.linalg

from bounds import Bound, Prediction, Premise
from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.prediction import Status, judge
from checks.core.certificates.arithmetic import FLOATS
from checks.core.certificates.claim import Claim, Row, follows, needed
from checks.core.certificates.constants import geometry, gradients_at_target
from reports.records.theorem import ConeCertificate, ConePath, ConeWitness
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem

_ROUNDING = 1e-12
_PANEL = 100

_Prover = Callable[[Array, Array, Array], float]
"""From the three factors of an iteration to a bound on q, or on q₊."""


def verify_cone(bound: Bound, row: Row) -> Iterator[Claim]:
    """Both ends of q, then β, and the floors, the envelope and the verdict that follow."""
    problem, stored, error = row.problem, row.stored, row.run.error
    linear = _Linear(problem, needed(row.method.scheme, "scheme"), row.run.step)
    if (lower := stored.terms["q_lower"]) is not None:
        shown = _witnessed(problem, row.run.step, stored.witness) if stored.witness else -math.inf
        holds = lower <= shown + _ROUNDING * (1 + abs(lower))
        yield Claim("cone: q is at least this, by its witness", lower, shown, holds)

    q, floor, lengths = math.nan, math.nan, np.full(len(error), math.nan)
    terms = {"limit_floor": math.nan}
    if stored.path:
        yield from _along(linear, stored.path, len(error) - 1)
        q = math.exp(math.fsum(map(math.log, stored.path.q)) / len(stored.path.q))
        terms |= {"q_max": max(stored.path.q), "beta": max(stored.path.beta)}
        if q < 1:
            lengths = _accumulated(stored.path, math.sqrt(error[0]))[: len(error)]
            floor = _cycle(stored.path, problem.network.distinct_steps)
    elif problem.network.fixed and stored.terms["q"] is not None:
        yield from _at_all_times(linear, row)
        q, terms = stored.terms["q"], {}
        if q < 1:
            decay, floor = q ** np.arange(len(error)), needed(stored.floor, "floor")
            lengths = decay * math.sqrt(error[0]) + (1 - decay) * math.sqrt(floor)

    status: Status = "certified" if q < 1 else "refuted" if lower is not None and lower > 1 + 1e-9 else "undecided"
    contraction = Premise("contraction", "", status, needed(lower, "q_lower") if status == "refuted" else q, 1.0)
    premises = (judge(ON_BOUNDARY, geometry(problem)), judge(FEASIBLE_START, geometry(problem)), contraction)
    yield from follows(row, Prediction(bound.name, bound.title, premises, q * q, floor), lengths**2, q=q, **terms)


def _at_all_times(linear: "_Linear", row: Row) -> Iterator[Claim]:
    stored, factors = row.stored, linear.scheme.factors(row.problem.network)
    beta, found = needed(stored.terms["beta"], "beta"), linear.beta(factors[2])
    yield Claim("cone: β is at most this", beta, found, beta >= 0 and found - linear.beta_error <= beta)
    for name, key, floor in (("q", "certificate", "floor"), ("q₊", "limit_certificate", "limit_floor")):
        certificate: ConeCertificate = needed(getattr(stored, key), key)
        q = min(needed(certificate.bound, f"{key}.bound"), needed(stored.terms["q"], "q") if name == "q" else math.inf)
        proved = linear.prover(certificate.method, certificate, quadratic=name == "q₊")(*factors)
        yield Claim(f"cone: {name} is at most this, by the {certificate.method}", q, proved, proved + 4 * EPSILON <= q)
        if (claimed := getattr(stored, floor)) is not None or q < 1:
            least = (linear.step * beta / (1 - q)) ** 2 if q < 1 else math.inf
            holds = claimed is not None and least <= claimed * (1 + _ROUNDING)
            yield Claim(f"cone: the {floor} follows", claimed, least, holds)


def _along(linear: "_Linear", path: ConePath, iterations: int) -> Iterator[Claim]:
    """Every q_t and β_t, on the mixing steps drawn again."""
    if {len(path.q), len(path.beta), len(path.push)} != {max(iterations, 1)} or min(path.q) <= 0:
        raise ValueError("the path needs one positive q for each iteration")
    problem, scheme, eye = linear.problem, linear.scheme, np.eye(linear.problem.agents)
    provers = [linear.prover(method, path.central) for method in path.methods if method != "matrix"]

    @lru_cache(problem.network.distinct_steps or 1)
    def checked(key: bytes, claimed: float) -> tuple[float, float]:
        factors = np.frombuffer(key).reshape(3, *eye.shape)
        least = np.min([math.inf, *(prove(*factors) for prove in provers)]) + 4 * EPSILON
        if "matrix" in path.methods and not least <= claimed:
            M = linear.matrix(*factors)  # A factorization is much faster than the norm.
            least = claimed if FLOATS.definite(claimed**2 * np.eye(len(M)) - M @ M.T) else _norm(M) + 4 * EPSILON
        return least, linear.beta(factors[2])

    steps, mixing = problem.network.steps(), (scheme.before, scheme.beside, scheme.after)
    found = [checked(np.array([next(steps) if mixes else eye for mixes in mixing]).tobytes(), q) for q in path.q]
    (q, beta), pushed = np.transpose(found), linear.step * np.array(path.beta)
    for name, stored, least in (
        ("q_t", path.q, q),
        ("β_t", path.beta, np.maximum(beta - linear.beta_error, 0)),
        ("αβ_t", path.push, pushed),
    ):
        t = int(np.argmax(least - stored))  # A NaN counts as the largest.
        claim = f"cone: each {name} is at most its stored value, as at t = {t}"
        yield Claim(claim, stored[t], least[t], least[t] <= stored[t])


def _accumulated(path: ConePath, start: float) -> Array:
    """The bound on r_t from r₀ = `start`."""
    lengths = [start]
    for q, push in zip(path.q, path.push, strict=True):
        lengths.append(q * lengths[-1] + push)
    return np.array(lengths)


def _cycle(path: ConePath, period: int | None) -> float:
    """The floor, if later iterations repeat the first ones: the envelope then tends to a cycle."""
    if not (period and period <= len(path.q) and (kept := math.prod(path.q[:period])) < 1):
        return math.nan
    return float(_accumulated(path, _accumulated(path, 0.0)[period] / (1 - kept))[:period].max() ** 2)


@dataclass(frozen=True, eq=False)
class _Linear:
    """An iteration takes the error to Me − α·after·g, with M = after·(beside − αH)·before."""

    problem: Problem
    scheme: Scheme
    step: float

    @cached_property
    def _gradients(self) -> Array:
        return gradients_at_target(self.problem)

    def beta(self, after: Array) -> float:
        """Infinite unless θ* is on the boundary."""
        problem, ball = self.problem, self.problem.ball
        if not math.isclose(ball.norm(problem.theta_star), ball.radius, rel_tol=_ROUNDING):
            return math.inf
        return math.sqrt(np.mean([_normal_distance(problem, -each) ** 2 for each in after @ self._gradients]))

    @cached_property
    def beta_error(self) -> float:
        """Where θ* solves the problem, β is what is left of a cancellation, and θ̂ differs a little between machines."""
        problem, size, errors = self.problem, np.abs(self.problem.theta_star), []
        for X, y in problem.shards:
            columns = np.sqrt((X * X).sum(axis=0))
            terms = len(y) + np.count_nonzero(size) + problem.agents + 4
            errors.append(terms * np.linalg.norm(columns) * (columns @ size + np.linalg.norm(y)))
        return float(max(errors) * EPSILON * problem.weight + 1e-9 * np.linalg.norm(self._gradients))

    def _hessians(self) -> Iterator[Any]:
        """Each αĤᵢ, sparse if X is."""
        return (self.step * self.problem.weight * (X.T @ X) for X, _ in self.problem.shards)

    @cached_property
    def _blocks(self) -> Array:
        return np.array([H.toarray() if self.problem.sparse else H for H in self._hessians()])

    def matrix(self, before: Array, beside: Array, after: Array) -> Array:
        """M."""
        blocks = np.tensordot(after[:, None, :] * before.T, self._blocks, 1).swapaxes(1, 2)
        return np.kron(after @ beside @ before, np.eye(self.problem.dim)) - blocks.reshape(self.problem.theta0.size, -1)

    def prover(self, method: str, stored: ConeCertificate | None, quadratic: bool = False) -> _Prover:
        """That of a kind of certificate. It bounds q₊ if `quadratic`."""
        if method == "matrix":
            return lambda *factors: _size(self.matrix(*factors), quadratic)
        if method == "spectra":
            return self._by_spectra(quadratic)
        return self._by_blocks(needed(stored, method), quadratic)

    def _by_spectra(self, quadratic: bool) -> _Prover:
        def values(H: Any) -> Array:
            return np.asarray(H.diagonal() if self.problem.sparse else np.linalg.eigvalsh(H))

        agents, local = self.problem.agents, np.concatenate([*map(values, self._hessians())])
        mean = sum(self._hessians()) / agents
        cross = math.sqrt(values(sum((H - mean) @ (H - mean) for H in self._hessians()) / agents).max().clip(0))
        central, width = np.max(1 - values(mean) if quadratic else np.abs(1 - values(mean))), np.ptp(local) / 2

        def prove(before: Array, beside: Array, after: Array) -> float:
            shifted, a, b = beside - (local.min() + width) * np.eye(agents), _rho(before), _rho(after)
            apart = _norm(shifted - shifted.mean(axis=0)) + width
            if quadratic and self.scheme.symmetric:
                apart = np.max(np.linalg.eigvalsh(beside)[:-1] - local.min(), initial=0)
            split = _size(np.array([[central, cross * a], [cross * b, apart * a * b]]), quadratic)
            return float(np.minimum(split, _norm(shifted) + width))

        return prove

    def _by_blocks(self, stored: ConeCertificate, quadratic: bool) -> _Prover:
        problem, step, network = self.problem, self.step, self.problem.network
        if not (central := _central(problem, self.scheme, step, stored, quadratic)) < math.inf:
            return lambda *_: math.inf
        shards, support = [X for X, _ in problem.shards], np.count_nonzero(problem.theta_star)

        def energy(A: Array) -> Array:
            """The squared lengths of the columns of AᵀA/N."""
            return np.asarray(np.sum((np.linalg.qr(A.T, mode="r") @ A) ** 2, axis=0)) / problem.rows**2

        variance = (len(shards) * sum(map(energy, shards)) - energy(problem.X)).max().clip(0)
        cross = 2 * step * math.sqrt(support * variance)
        apart = 1 if quadratic else max(1, step * problem.weight * max(map(_norm, shards)) ** 2 - 1)
        by_entries = math.inf
        if network.fixed:
            entry, omega = problem.weight * max(np.sum(X**2, axis=0).max() for X in shards), network.omega
            by_entries = max(central, network.rho**2) + 4 * step * support * entry * omega * (2 + omega)

        def prove(before: Array, _: Array, after: Array) -> float:
            a, b = _rho(before), _rho(after)
            return float(np.minimum(by_entries, _norm([[central, cross * a], [cross * b, apart * a * b]])))

        return prove


def _norm(matrix: Any) -> float:
    """It raises on an entry that is not finite."""
    return float(scipy.linalg.svdvals(matrix)[0])


def _size(matrix: Array, quadratic: bool) -> float:
    """The largest value of its quadratic form, or of its bilinear one."""
    return float(scipy.linalg.eigvalsh((matrix + matrix.T) / 2)[-1]) if quadratic else _norm(matrix)


def _rho(factor: Array) -> float:
    return _norm(factor - 1 / len(factor))


def _central(problem: Problem, scheme: Scheme, step: float, stored: ConeCertificate, quadratic: bool) -> float:
    """What the block certificate proves for one machine that holds all the data."""
    X, scale, support = problem.X, step / problem.rows, np.flatnonzero(problem.theta_star)
    off, s = np.flatnonzero(problem.theta_star == 0), len(support)
    T, gamma, kappa = (needed(stored.thresholds[key], key) for key in ("pair", "inward", "sideways"))
    w = np.ones(problem.dim + 2)
    w[stored.index] = stored.weights
    # Weights near the ends of the floating-point range would make the sums below underflow.
    admissible = 0 <= gamma <= T and kappa >= 0 and np.all((w > 1e-100) & (w < 1e100))
    if not (admissible and scheme.sandwich and problem.ball.entrywise):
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


def _witnessed(problem: Problem, step: float, witness: ConeWitness) -> float:
    pair = np.zeros((2, problem.dim))
    pair[:, witness.index] = witness.u, witness.v
    if not pair.any(axis=1).all():
        return -math.inf
    u, v = (each / scipy.linalg.norm(each) for each in pair)  # This norm neither overflows nor underflows.
    inside = all(along + outer.sum() <= 1e-7 for along, outer, _ in (_parts(problem, u), _parts(problem, v)))
    return float(u @ v - step * (problem.X @ u) @ (problem.X @ v) / problem.rows) if inside else -math.inf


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


def _normal_distance(problem: Problem, z: Array) -> float:
    """From z to the normal cone, by Newton's method on the multiplier, which rises to it in finitely many steps."""
    along, outer, residue = _parts(problem, z)
    size = (problem.dim if problem.ball.entrywise else min(problem.ball.sides(problem.dim))) - len(outer)
    t, above = 0.0, outer
    while (better := (along + above.sum()) / (size + len(above))) > t:
        t, above = better, above[above > better]
    return math.sqrt(residue @ residue + (along - size * t) ** 2 / size + np.sum(np.maximum(outer - t, 0) ** 2))
