"""A method's program as instructions for the compiled loop, and what it shows about the columns that are zero."""

from collections import Counter
from itertools import count
from typing import NamedTuple

import numpy as np

from solvers.problem import Array, Indices
from solvers.program import Program, Sum

SET, ADD, GRADIENT, MIX, AVERAGE, PROX = range(6)
"""b = f·a, b += f·a, b += f·Xᵀr at a, b = Wa, b = Ja and b = Π(a), for the slots a and b and a factor f."""

THETA, FOLLOWING = -1, -2
"""The slots of this iterate and the next. The k further stacks take turns in 0, …, k − 1 and k, …, 2k − 1."""

_CODES = {"mix": MIX, "average": AVERAGE, "project": PROX}


class Code(NamedTuple):
    """Rows (op, a, b), for the even iterations and for the odd ones."""

    instructions: Indices
    factors: Array
    slots: int
    further: int
    mixes: int


class Sparsity(NamedTuple):
    """What an iteration is about to project in a column where the iterates are zero, if that is `proved`.

    It is s·A·Xᵀr, with s the `scale`. A is the matrix of instruction `carrier`, or I if that is −1. If A is a mixing
    step, it is number `mix` of the iteration. In any other case it is s·CX, for `coefficients` C that follow the
    program as the stacks do.
    """

    proved: bool
    scale: float
    coefficients: bool = False
    carrier: int = -1
    mix: int | None = None


def lower(program: Program, step: float, weight: float) -> tuple[Code, Sparsity]:
    """Both, for the gradients weight·Xᵀr."""
    program, further = program.at(step), program.stacks - 1
    uses = Counter(register for terms in _sums(program) for register, _ in terms)
    homes = [FOLLOWING, *range(further, 2 * further)]
    slots, fresh = dict(enumerate([THETA, *range(further)])), count(2 * further)
    rows: list[tuple[int, int, int, float]] = []
    points: dict[int, int] = {}  # A gradient with one use is added straight to the sum that uses it.
    places: dict[int, int] = {}

    def add_up(terms: Sum, out: int) -> int:
        stored = [(slots[register], value) for register, value in terms if register not in points] or [(THETA, 0.0)]
        rows.extend((ADD if place else SET, slot, out, value) for place, (slot, value) in enumerate(stored))
        rows.extend((GRADIENT, points[each], out, weight * value) for each, value in terms if each in points)
        return out

    for register, (op, terms) in enumerate(program.calls, program.stacks):
        plain = len(terms) == 1 and terms[0][1] == 1 and terms[0][0] in slots
        source, itself = slots[terms[0][0]] if plain else add_up(terms, next(fresh)), ((register, 1),)
        out = homes[program.outputs.index(itself)] if itself in program.outputs else next(fresh)
        if op != "gradient":
            slots[register], places[register] = out, len(rows)
            rows.append((_CODES[op], source, out, 1.0))
            continue
        points[register] = source
        if uses[register] > 1:
            slots[register] = add_up(itself, out)
            del points[register]
    for terms, home in zip(program.outputs, homes, strict=True):
        if [(slots.get(register), value) for register, value in terms] != [(home, 1)]:
            add_up(terms, home)

    even = _packed(np.array([row[:3] for row in rows]), 2 * further)
    odd, used = even.copy(), even[:, 1:]
    odd[:, 1:] = np.where((used >= 0) & (used < 2 * further), (used + further) % max(2 * further, 1), used)
    factors, size = np.array([row[3] for row in rows]), max(int(used.max()) + 1, 2 * further)
    code = Code(np.array([even, odd]), factors, size, further, int(np.sum(even[:, 0] == MIX)))
    return code, _sparsity(program, -step * weight, weight, places)


def _sums(program: Program) -> list[Sum]:
    """For each register, the sum that it is made from. A stack's is its next value."""
    return [*program.outputs, *(call.argument for call in program.calls)]


def _packed(rows: Indices, first: int) -> Indices:
    """Use each slot from `first` on again once it is done with, since a stack can be as large as X."""
    last = {slot: place for place, row in enumerate(rows.tolist()) for slot in row[1:]}
    names: dict[int, int] = {}
    for place, row in enumerate(rows):
        if row[2] >= first and row[2] not in names:
            busy = {name for slot, name in names.items() if last[slot] >= place}
            names[row[2]] = next(name for name in count(first) if name not in busy)
        row[1:] = [names.get(slot, slot) for slot in row[1:]]
    return rows


def _sparse(program: Program) -> set[int]:
    """The registers that always hold a sum of iterates, mixed or not."""
    sums, ops = _sums(program), [*["mix"] * program.stacks, *(call.op for call in program.calls)]
    kept = {register for register, op in enumerate(ops) if op != "gradient"}
    while lost := {each for each in kept if ops[each] != "project" and not dict(sums[each]).keys() <= kept}:
        kept -= lost
    return kept


def _sparsity(program: Program, nominal: float, weight: float, places: dict[int, int]) -> Sparsity:
    sparse, sums = _sparse(program), _sums(program)
    calls = dict(enumerate((call.op for call in program.calls), program.stacks))
    found = {op: register for register, op in calls.items()}

    def rest(register: int) -> list[tuple[int, float]]:
        return [term for term in sums[register] if term[0] not in sparse]

    # The residual may read only the held columns.
    if not (program.count("gradient") == program.count("project") == 1 and 0 in sparse) or rest(found["gradient"]):
        return Sparsity(False, nominal)
    if sparse >= set(range(program.stacks)) and len(outer := rest(found["project"])) == 1:
        register, value = outer[0]
        if register == found["gradient"]:
            return Sparsity(True, weight * value)
        if len(inner := rest(register)) == 1 and inner[0][0] == found["gradient"]:
            mix = (
                sum(op == "mix" for each, op in calls.items() if each < register) if calls[register] == "mix" else None
            )
            return Sparsity(True, weight * value * inner[0][1], False, places[register], mix)
    return Sparsity(True, nominal, coefficients=True)
