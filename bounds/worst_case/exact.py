"""The exact check of a rate, and of a member that refutes one. It works in fractions, and needs no solver or search."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, pairwise, product
from typing import Any

import numpy as np
import sympy

from solvers.problem import InputError
from solvers.program import Program, Sum

Interval = tuple[Fraction, Fraction]
Matrix = Any
"""A NumPy array of fractions."""

Vector = dict[tuple[int, int], Fraction]
"""A difference of two stacks, as a sum of unknown vectors. A key is the part that one lies in, and its number."""


@dataclass(frozen=True)
class Class:
    """Where the eigenvalues lie: of the pooled Hessian, of each agent's, and of W off the mean. No band, one agent."""

    pooled: Interval
    local: Interval
    bands: tuple[Interval, ...]

    def __post_init__(self) -> None:
        (mu, L), (least, most), ends = self.pooled, self.local, [end for band in self.bands for end in band]
        if not 0 < mu <= L:
            raise InputError("the pooled curvature needs 0 < MU ≤ L")
        if not 0 <= least <= most:
            raise InputError("the local curvature needs 0 ≤ LOW ≤ HIGH")
        if mu > most or least > L:
            raise InputError("the pooled Hessian is the mean of the local ones, so their two ranges must meet")
        if ends != sorted(ends) or any(one[1] == other[0] for one, other in pairwise(self.bands)):
            raise InputError("each band of the spectrum needs LOW ≤ HIGH, and no two may meet")
        if ends and ends[-1] >= 1:
            raise InputError("the spectrum must lie below 1: leave out the eigenvalue 1 of the mean")

    def stored(self) -> dict[str, Any]:
        """As JSON."""
        return {name: _written(value) for name, value in vars(self).items()}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Class":
        """From JSON."""
        (mu, L), (least, most) = _read(stored["pooled"]), _read(stored["local"])
        return cls((mu, L), (least, most), tuple((low, high) for low, high in _read(stored["bands"])))


@dataclass(frozen=True, eq=False)
class Certificate:
    """V contracts by `rate` in each iteration. It has a matrix P for the mean, and then one for each band."""

    covers: Class
    step: float
    rate: Fraction
    lyapunov: Matrix
    multipliers: Mapping[str, Matrix]

    def stored(self) -> dict[str, Any]:
        """As JSON."""
        parts = {"step": self.step, "rate": str(self.rate), "lyapunov": _written(self.lyapunov)}
        return self.covers.stored() | parts | {"multipliers": {k: _written(v) for k, v in self.multipliers.items()}}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Certificate":
        """From JSON."""
        multipliers = {name: _read(each) for name, each in stored["multipliers"].items()}
        return cls(Class.read(stored), stored["step"], _read(stored["rate"]), _read(stored["lyapunov"]), multipliers)


@dataclass(frozen=True, eq=False)
class Member:
    """A problem on a network. The constraint sets all but the first `free` coordinates to 0."""

    hessians: Matrix
    eigenvalues: Matrix
    """Those of W off the mean. The k-th has the eigenvector (1, …, 1, −k, 0, …, 0), with k ones."""
    free: int
    form: Matrix | None = None
    """A quadratic form of the state that grows faster than a claimed rate allows."""

    @property
    def W(self) -> Matrix:
        """The matrix of a mixing step."""
        vectors = _orthogonal(len(self.hessians))
        return vectors * (np.array([Fraction(1), *self.eigenvalues]) / (vectors**2).sum(axis=0)) @ vectors.T

    def stored(self) -> dict[str, Any]:
        """As JSON."""
        matrices = {"hessians": self.hessians, "eigenvalues": self.eigenvalues, "W": self.W, "form": self.form}
        return {name: _written(each) for name, each in matrices.items() if each is not None} | {"free": self.free}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Member":
        """From JSON."""
        form = None if stored.get("form") is None else _read(stored["form"])
        return cls(_read(stored["hessians"]), _read(stored["eigenvalues"]), stored["free"], form)


def faults(program: Program, certificate: Certificate) -> Iterator[str]:
    """Whatever keeps the certificate from proving its rate for this program. A proof has none."""
    covers, parts, k = certificate.covers, range(len(certificate.covers.bands) + 1), program.stacks
    if not 0 <= certificate.rate < 1:
        yield "the rate is not in [0, 1)"
    if certificate.lyapunov.shape != (len(parts), k, k):
        yield "it needs one P for the mean and one for each band, with a row for each stack"
        return
    program, basis = program.at(certificate.step, _fraction), free_means(program, certificate.step)
    state, following, facts = _iteration(program, covers, basis)
    form: dict[tuple[tuple[int, int], tuple[int, int]], Fraction] = defaultdict(Fraction)

    def add(weights: Matrix, left: Sequence[Vector], right: Sequence[Vector]) -> None:
        """Σ weightᵣₛ⟨leftᵣ, rightₛ⟩. Vectors in different parts are orthogonal."""
        for (r, s), weight in np.ndenumerate(weights):
            for (u, x), (v, y) in product(left[r].items(), right[s].items()):
                if u[0] == v[0]:
                    form[u, v] += weight * x * y

    for part, P in enumerate(certificate.lyapunov):
        if not (np.array_equal(P, P.T) and definite(P)):
            yield f"P of part {part} is not positive definite"
        for factor, stacks in (1, following), (-certificate.rate, state):
            add(factor * P, inside := [_within(stack, part) for stack in stacks], inside)
    if {name: each.shape for name, each in certificate.multipliers.items()} != {
        name: (len(pairs), len(pairs)) for name, (_, pairs) in facts.items()
    }:
        yield "its multipliers are not those of this program's calls"
        return
    # (Y − aX)ᵀ(bX − Y) is symmetric and positive semidefinite, so only a multiplier's symmetric part must be.
    for name, ((low, high), pairs) in facts.items():
        if not definite(weights := certificate.multipliers[name], strictly=False):
            yield f"the multiplier {name!r} is not positive semidefinite"
        add(weights, [_sum([(1, y), (-low, x)]) for x, y in pairs], [_sum([(high, x), (-1, y)]) for x, y in pairs])
    for part in parts:
        unknowns = sorted({each for pair in form for each in pair if each[0] == part})
        if not definite(np.array([[-form[u, v] for v in unknowns] for u in unknowns]), strictly=False):
            yield f"V may shrink by less than the rate in part {part}"


def _iteration(
    program: Program, covers: Class, basis: Matrix
) -> tuple[list[Vector], list[Vector], dict[str, tuple[Interval, list[tuple[Vector, Vector]]]]]:
    """The state, the next one, and what is known: pairs (x, Sx) of operators S with their spectrum in an interval."""
    numbers, parts = count(basis.shape[1]), range(len(covers.bands) + 1)
    facts: dict[str, tuple[Interval, list[tuple[Vector, Vector]]]] = {}

    def unknown(within: Iterable[int]) -> Vector:
        return {(part, next(numbers)): Fraction(1) for part in within}

    def know(name: str, interval: Interval, x: Vector, y: Vector) -> Vector:
        facts.setdefault(name, (interval, []))[1].append((x, y))
        return y

    def value(terms: Sum) -> Vector:
        return _sum((factor, registers[register]) for register, factor in terms)

    registers = [{(0, column): each for column, each in enumerate(row)} | unknown(parts[1:]) for row in basis]
    for place, (op, argument) in enumerate(program.calls):
        x = value(argument)
        mean = _within(x, 0)
        if op == "average":
            registers.append(mean)
        elif op == "mix":
            terms = [(Fraction(1), mean)]
            for part, (low, high) in enumerate(covers.bands, 1):
                z = know(f"band {part}", (Fraction(-1), Fraction(1)), _within(x, part), unknown([part]))
                terms += [((low + high) / 2, _within(x, part)), ((high - low) / 2, z)]
            registers.append(_sum(terms))
        elif op == "gradient":
            of_mean, of_rest = (
                know("local", covers.local, v, unknown(parts)) for v in (mean, _sum([(1, x), (-1, mean)]))
            )
            know("pooled", covers.pooled, mean, _within(of_mean, 0))
            registers.append(of_mean | of_rest)
        else:
            registers.append(know(f"projection {place}", (Fraction(0), Fraction(1)), x, unknown(parts)))
    return registers[: program.stacks], [value(output) for output in program.outputs], facts


def conserved(program: Program, step: float) -> Matrix:
    """Rows c for which an iteration keeps the mean of Σ cₐxₐ, whatever the gradients and projections return."""
    program, k = program.at(step, _fraction), program.stacks
    means = list(_identity(k + len(program.calls)))
    for register, (op, argument) in enumerate(program.calls, k):
        means[register] = _combined(argument, means) if op in ("mix", "average") else means[register]
    changes = [_combined(output, means) - means[stack] for stack, output in enumerate(program.outputs)]
    return _null_space(np.array(changes).T).T


def free_means(program: Program, step: float) -> Matrix:
    """Columns that span the means by which two states may differ, if their conserved ones agree."""
    return _null_space(conserved(program, step))


def outside(member: Member, covers: Class) -> bool:
    """Whether it is no member of the class."""
    agents, dim, _ = member.hessians.shape

    def between(H: Matrix, low: Fraction, high: Fraction) -> bool:
        gaps = H - low * _identity(dim), high * _identity(dim) - H
        return np.array_equal(H, H.T) and all(definite(gap, strictly=False) for gap in gaps)

    return not (
        member.eigenvalues.shape == (agents - 1,)
        and all(any(low <= value <= high for low, high in covers.bands) for value in member.eigenvalues)
        and all(between(H, *covers.local) for H in member.hessians)
        and between(member.hessians.sum(axis=0) / agents, *covers.pooled)
    )


def refutes(program: Program, step: float, member: Member, rate: Fraction) -> bool:
    """Whether the member's `form` shows two runs whose squared distance falls more slowly than `rate` allows."""
    (agents, dim, _), k, vectors = member.hessians.shape, program.stacks, _orthogonal(len(member.hessians))
    if member.form is None or member.form.shape != (k * agents * dim,) * 2:
        return False
    starts = np.hstack([np.kron(free_means(program, step), vectors[:, :1]), np.kron(_identity(k), vectors[:, 1:])])
    starts = np.kron(starts, _identity(dim))
    operators = {
        "mix": lambda stack: np.tensordot(member.W, stack, 1),
        "average": lambda stack: 0 * stack + stack.sum(axis=0) / agents,
        "gradient": lambda stack: member.hessians @ stack,
        "project": lambda stack: stack * (np.arange(dim) < member.free).astype(object)[:, None],
    }
    program, registers = program.at(step, _fraction), list(starts.reshape(k, agents, dim, starts.shape[1]))
    for op, argument in program.calls:
        registers.append(operators[op](_combined(argument, registers)))
    ends = np.array([_combined(output, registers) for output in program.outputs]).reshape(starts.shape)
    before = starts.T @ member.form @ starts
    return definite(ends.T @ member.form @ ends - rate * before) and not definite(-before)


def definite(matrix: Matrix, strictly: bool = True) -> bool:
    """Whether the symmetric part is positive definite, or semidefinite, by elimination."""
    rest = matrix + matrix.T
    while len(rest):
        pivot, row, rest = rest[0, 0], rest[0, 1:], rest[1:, 1:]
        if pivot < 0 or (pivot == 0 and (strictly or any(row))):
            return False
        rest = rest - np.outer(row, row / pivot) if pivot else rest
    return True


def _sum(terms: Iterable[tuple[Fraction | int, Vector]]) -> Vector:
    total: Vector = defaultdict(Fraction)
    for factor, vector in terms:
        for key, value in vector.items():
            total[key] += factor * value
    return {key: value for key, value in total.items() if value}


def _within(vector: Vector, part: int) -> Vector:
    return {key: value for key, value in vector.items() if key[0] == part}


def _combined(terms: Sum, registers: Sequence[Matrix]) -> Matrix:
    return sum((registers[register] * factor for register, factor in terms), 0 * registers[0])


def _identity(size: int) -> Matrix:
    return np.eye(size, dtype=int).astype(object) * Fraction(1)


def _orthogonal(size: int) -> Matrix:
    """The constant vector, and then Helmert's, as columns."""
    columns = [[1] * size, *([1] * k + [-k] + [0] * (size - k - 1) for k in range(1, size))]
    return np.array(columns, object).T * Fraction(1)


def _null_space(matrix: Matrix) -> Matrix:
    columns = sympy.Matrix(*matrix.shape, list(matrix.flat)).nullspace()
    return np.array([[*map(_fraction, each)] for each in columns], object).reshape(len(columns), matrix.shape[1]).T


def _fraction(value: Any) -> Fraction:
    if not value.is_Rational:
        raise InputError("an exact proof needs a map whose coefficients are fractions at this step, and no roots")
    return Fraction(int(value.p), int(value.q))


def _written(value: Any) -> Any:
    return str(value) if isinstance(value, Fraction) else [_written(each) for each in value]


def _read(stored: Any) -> Any:
    if isinstance(stored, list):
        return np.array([_read(each) for each in stored], object)
    if not re.fullmatch(r"-?\d{1,500}(/[1-9]\d{0,500})?", stored):
        raise ValueError(f"{stored!r:.40} is no fraction")
    return Fraction(stored)
