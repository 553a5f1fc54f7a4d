"""The search from below: small members of a class, on which the difference of two runs follows a matrix."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.linalg

from bounds.worst_case import exact
from bounds.worst_case.exact import Class, Member
from solvers.problem import Array
from solvers.program import Operators, Program

_SHAPES = [(2, 1, 1), (2, 1, 0), (3, 1, 1), (6, 1, 1), (12, 1, 1), (2, 2, 2), (2, 2, 1), (4, 2, 2), (4, 2, 1)]
"""The agents, the features, and how many of those the constraint leaves free."""

_DRAWS, _CLIMBS = 40, 80


def slowest(program: Program, step: float, covers: Class) -> tuple[float, Member]:
    """The largest q² that is found, and its member."""
    rng, found = np.random.default_rng(0), []
    for shape in _SHAPES if covers.bands else [(1, 1, 1), (1, 1, 0)]:
        agents, dim, _ = shape
        basis, size = _basis(program, step, agents, dim), agents + dim + agents * dim**2
        best, point = -1.0, np.zeros(size)
        for trial in range(_DRAWS + _CLIMBS):
            # The worst member tends to lie at the ends of its ranges, so the draws overshoot them.
            move = rng.choice([0.1, 1]) * rng.standard_normal(size) * (rng.random(size) < 3 / size)
            guess = np.clip(rng.uniform(-0.5, 1.5, size) if trial < _DRAWS else point + move, 0, 1)
            if (value := _rate(_matrix(program, step, _member(covers, shape, guess, float), basis))) > best:
                best, point = value, guess
        found.append((best, shape, point))
    best = max(value for value, _, _ in found)
    _, shape, point = next(each for each in found if each[0] >= best * (1 - 1e-9))  # The simplest of equals.
    member = _member(covers, shape, point, Fraction)
    return rate_of(program, step, member), member


def rate_of(program: Program, step: float, member: Member) -> float:
    """Its q², in floating point."""
    return _rate(_matrix(program, step, member, _basis(program, step, *member.hessians.shape[:2])))


def refutation(program: Program, step: float, covers: Class, member: Member, rate: Fraction) -> Member | None:
    """The member with a form that shows it, in exact arithmetic, to be slower than `rate`."""
    basis = _basis(program, step, *member.hessians.shape[:2])
    matrix = _matrix(program, step, member, basis)
    if not _rate(matrix) > rate:
        return None
    # The form solves Stein's equation. Stacks have different units, so the matrix is balanced first.
    balanced, (scales, _) = scipy.linalg.matrix_balance(matrix / np.sqrt(float(rate)), permute=False, separate=True)
    try:
        form = scipy.linalg.solve_discrete_lyapunov(balanced.T, -np.eye(len(matrix)), "direct")
    except (np.linalg.LinAlgError, ValueError):
        return None
    whole = basis / scales @ form @ (basis / scales).T
    member = replace(member, form=np.array([[Fraction(each) for each in row] for row in whole]))
    return member if exact.refutes(program, step, member, rate) and not exact.outside(member, covers) else None


def _member(covers: Class, shape: tuple[int, int, int], point: Array, number: Any) -> Member:
    """A point of the unit cube gives W's eigenvalues, a diagonal Ĥ, and how the agents differ from that."""
    (agents, dim, free), kind = shape, float if number is float else object
    (least, most), (mu, L) = (map(number, interval) for interval in (covers.local, covers.pooled))
    point = point if number is float else np.array([Fraction(f"{each:.12f}") for each in point])
    places, (share,), diagonal, apart = np.split(point, np.cumsum([agents - 1, 1, dim]))
    eigenvalues = []
    for place in places * len(covers.bands):
        low, high = map(number, covers.bands[band := min(int(place), len(covers.bands) - 1)])
        eigenvalues.append(low + (place - band) * (high - low))
    diagonal = max(mu, least) + diagonal * (min(L, most) - max(mu, least))
    apart = apart.reshape(agents, dim, dim) + apart.reshape(agents, dim, dim).mT
    apart, rooms = apart - apart.sum(axis=0) / agents, np.array([diagonal - least, most - diagonal], float)
    length = 0.0
    if rooms.min() > 0 and apart.any():  # The longest multiple of the differences that keeps each agent in its range.
        scaled = np.multiply.outer([-1, 1], apart.astype(float)) / np.sqrt(
            rooms[:, None, :, None] * rooms[:, None, None]
        )
        length = (1 - 1e-8) / np.linalg.eigvalsh(scaled).max()
    hessians = np.diag(diagonal) + share * number(f"{length:.9e}") * apart
    return Member(hessians, np.array(eigenvalues, kind), free)


def _basis(program: Program, step: float, agents: int, dim: int) -> Array:
    """Orthonormal columns that span the differences of states with the same conserved means."""
    means = np.kron(np.kron(exact.conserved(program, step).astype(float), np.ones(agents)), np.eye(dim))
    return np.asarray(scipy.linalg.null_space(means)) if len(means) else np.eye(program.stacks * agents * dim)


def _matrix(program: Program, step: float, member: Member, basis: Array) -> Array:
    hessians, (agents, dim, _) = member.hessians.astype(float), member.hessians.shape
    vectors = scipy.linalg.helmert(agents, full=True)
    W = vectors.T * np.r_[1, member.eigenvalues.astype(float)] @ vectors
    free = (np.arange(dim) < member.free)[:, None]
    ops = Operators(lambda x: np.tensordot(W, x, 1), hessians.__matmul__, lambda x: free * x)
    ends = program.at(step).advance(ops, list(basis.reshape(program.stacks, agents, dim, basis.shape[1])))
    return basis.T @ np.reshape(ends, basis.shape)


def _rate(matrix: Array) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max(initial=0) ** 2)
