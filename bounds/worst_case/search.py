"""The semidefinite program that looks for a certificate. Whatever it finds counts only once `exact` has checked it."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bounds.worst_case import exact
from bounds.worst_case.exact import Certificate, Class
from solvers.problem import Array, InputError
from solvers.program import Program, Sum

MOST_BANDS = 12
_MOST_STACKS, _MOST_CALLS = 6, 12

_LEAST_GAP = 1e-7
"""A rate nearer to 1 than this leaves a margin below the solver's accuracy."""


def require_small(program: Program) -> None:
    """Refuse a program whose blocks would take minutes."""
    if program.stacks > _MOST_STACKS or len(program.calls) > _MOST_CALLS:
        raise InputError(f"a proof takes a map of at most {_MOST_STACKS} stacks and {_MOST_CALLS} calls of ops")


def certify(program: Program, step: float, covers: Class, rate: float) -> Certificate | None:
    """A checked certificate of this q², if one is found."""
    return _prover(program, step, covers)(rate, True)


def fastest(
    program: Program, step: float, covers: Class, precision: float = 1e-3, balanced: bool = True
) -> Certificate | None:
    """A checked certificate whose 1 − q² is within a share of `precision` of the most that can be found."""
    prove, low, high = _prover(program, step, covers), _LEAST_GAP, 1.0
    best = prove(1 - low, False)
    # At the least gap the margin can be lost in the solver's error, though a better rate has one.
    if not best and (best := prove(1 - 1e-4, False)):
        low = 1e-4
    while best and high > low * (1 + precision):
        middle = math.sqrt(low * high)
        found = prove(round(1 - middle, 2 - math.floor(math.log10(middle * precision))), False)
        best, low, high = (found, middle, high) if found else (best, low, middle)
    return (prove(float(best.rate), True) or best) if best and balanced else best


def spread(program: Program, sizes: Sequence[float], gains: Mapping[str, float], shift: float = 0.0) -> Array:
    """Bounds on the norms of all registers and then of the outputs. Each op has a gain, and a gradient a `shift`."""
    found = list(sizes)
    for op, terms in (*program.calls, *(("", output) for output in program.outputs)):
        total = sum(abs(factor) * found[register] for register, factor in terms)
        found.append(gains.get(op, 1.0) * total + shift * (op == "gradient"))
    return np.array(found)


def _prover(program: Program, step: float, covers: Class) -> Callable[[float, bool], Certificate | None]:
    """One model serves every rate. It maximizes the least margin of the tests, which then survives the rounding.

    That can leave a P nearly singular, and the envelope far too high. A `balanced` one spends most of the margin on P.
    """
    import cvxpy as cp

    require_small(program)
    with np.errstate(all="ignore"):
        units, state, following, facts = _iteration(program, step, covers)
    if not np.abs(following).max() < 1e50:
        raise InputError(f"with the step {step:g} an iteration multiplies its stacks by more than 1e50: lower it")
    rate = cp.Parameter(nonneg=True)
    margin: Any = cp.Variable()
    matrices = [cp.Variable((program.stacks,) * 2, symmetric=True) for _ in state]
    weights = {name: cp.Variable((len(sizes),) * 2) for name, (sizes, _, _) in facts.items()}
    tests = [*matrices, *weights.values()]
    for part, P in enumerate(matrices):
        signals = [state[part], following[part], *(side[part] for _, *sides in facts.values() for side in sides)]
        if not (used := np.vstack(signals).any(axis=0)).any():
            continue
        before, after = state[part][:, used], following[part][:, used]
        block = rate * (before.T @ P @ before) - after.T @ P @ after
        for name, (_, left, right) in facts.items():
            if left[part].any():
                block -= left[part][:, used].T @ weights[name] @ right[part][:, used]
        tests.append(block)
    constraints = [(test + test.T) / 2 >> margin * np.eye(test.shape[0]) for test in tests]
    constraints.append(sum(map(cp.trace, matrices)) == len(matrices))
    model = cp.Problem(cp.Maximize(margin), constraints)

    def solved(model: Any, value: float) -> Certificate | None:
        try:
            with warnings.catch_warnings(action="ignore"):  # An inaccurate solution is checked like any other.
                model.solve(cp.CLARABEL, max_threads=1, tol_gap_abs=1e-11, tol_gap_rel=1e-9, tol_feas=1e-10)
        except cp.SolverError:
            return None
        if margin.value is None or not margin.value > 0:
            return None
        lyapunov = np.array([_rounded(P.value, units) for P in matrices])
        multipliers = {name: _rounded(each.value, facts[name][0]) for name, each in weights.items()}
        found = Certificate(covers, step, Fraction(repr(float(value))), lyapunov, multipliers)
        return None if any(exact.faults(program, found)) else found

    def prove(value: float, balanced: bool) -> Certificate | None:
        rate.value, least = value, cp.Variable()
        if not ((found := solved(model, value)) and balanced):
            return found
        kept = [margin >= margin.value / 10, *(P >> least * np.eye(program.stacks) for P in matrices)]
        return solved(cp.Problem(cp.Maximize(least), constraints + kept), value) or found

    return prove


def _iteration(
    program: Program, step: float, covers: Class
) -> tuple[Array, Array, Array, dict[str, tuple[Array, Array, Array]]]:
    """The stacks' units, the state, the next one, and for each fact the units of its rows, Y − aX and bX − Y.

    A vector is an array (part, unknown). Each is measured in its natural unit, so that those of the data do not matter.
    """
    basis, program, k = exact.free_means(program, step).astype(float), program.at(step), program.stacks
    gains, units = {"gradient": float(covers.local[1])}, np.eye(k)[0]
    for _ in range(k):
        units = np.where(units > 0, units, spread(program, list(units), gains)[-k:])
    units = np.where(units > 0, units, 1.0)
    sizes, bands = spread(program, list(units), gains), np.array(covers.bands, float).reshape(-1, 2)
    width, parts = k + 2 * len(program.calls), np.eye(len(bands) + 1)[:, :, None]
    fresh = np.ones((1, len(parts), 1)) * np.eye(width)[:, None, :]
    registers = list(units[:, None, None] * fresh[:k])
    means = units[:, None] * np.linalg.qr(basis / units[:, None])[0]
    for register, row in zip(registers, means, strict=True):
        register[0] = np.pad(row, (0, width - len(row)))
    rows: dict[str, list[tuple[float, Array, Array]]] = {}

    def know(name: str, interval: Any, unit: float, x: Array, y: Array) -> None:
        low, high = map(float, interval)
        rows.setdefault(name, []).append((unit, (y - low * x) / unit, (high * x - y) / unit))

    def value(terms: Sum) -> Array:
        return sum((factor * registers[register] for register, factor in terms), 0 * fresh[0])

    for place, (op, terms) in enumerate(program.calls):
        x, unit = value(terms), sizes[k + place] or 1.0
        y, other = unit * fresh[k + 2 * place : k + 2 * place + 2]
        if op == "gradient":
            know("local", covers.local, unit, parts[0] * x, y)
            know("local", covers.local, unit, (1 - parts[0]) * x, other)
            know("pooled", covers.pooled, unit, parts[0] * x, parts[0] * y)
            y = y + other
        elif op == "project":
            know(f"projection {place}", (0, 1), unit, x, y)
        elif op == "mix":
            for part in range(1, len(parts)):
                know(f"band {part}", (-1, 1), unit, parts[part] * x, parts[part] * y)
            y = np.r_[1, bands.mean(axis=1)][:, None] * x + np.r_[0, np.ptp(bands, axis=1) / 2][:, None] * y
        registers.append(parts[0] * x if op == "average" else y)
    state, following = (np.stack(each, 1) / units[:, None] for each in (registers[:k], [*map(value, program.outputs)]))
    sides = {name: list(zip(*each, strict=True)) for name, each in rows.items()}
    return units, state, following, {n: (np.array(u), np.stack(a, 1), np.stack(b, 1)) for n, (u, a, b) in sides.items()}


def _rounded(matrix: Any, units: Array) -> exact.Matrix:
    """Back in the problem's units, to twelve digits. What is far below the solver's accuracy becomes 0."""
    values = np.round(matrix, 15) / np.outer(units, units)
    return np.array([[Fraction(f"{each:.11e}") for each in row] for row in values])
