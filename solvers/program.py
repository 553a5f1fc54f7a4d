"""A method as a short program of sums, mixes, gradients and proximal maps, traced once from its map.

The run executes the program and the bounds read it, so what is proved and what is run are one object.
"""

import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import sympy

from solvers.errors import InputError, fault
from solvers.problem import Array

Op = Literal["mix", "gradient", "project", "average"]
OPS: tuple[Op, ...] = ("mix", "gradient", "project", "average")

STEP = sympy.Symbol("step", positive=True)
MOST_CALLS = 1000

Sum = tuple[tuple[int, Any], ...]
"""Σ coefficient·register, as (register, coefficient) in rising order. A coefficient is exact in `STEP`, or a number."""


def _mean(stack: Array) -> Array:
    return np.asarray(stack.mean(axis=0, keepdims=True))


@dataclass(frozen=True)
class Operators:
    """All that a method may do with a stack of iterates, besides adding and scaling."""

    mix: Callable[[Array], Array]
    """Θ ↦ WΘ, at the cost of K gossip rounds. On a network that changes, each call has the next step's W."""
    gradient: Callable[[Array], Array]
    """∇Lᵢ at row i."""
    project: Callable[[Array], Array]
    """Π on each row or, in the penalized form, the penalty's proximal map at the run's step."""
    average: Callable[[Array], Array] = _mean
    """The exact mean of the rows. No network gives it, so it makes a method centralized."""


class Call(NamedTuple):
    """One operator on a sum of earlier registers."""

    op: Op
    argument: Sum


@dataclass(frozen=True)
class Program:
    """The first `stacks` registers hold the state, θ first. Call k writes register `stacks` + k.

    Calls stand in a canonical order, so two maps that differ only in how they are written give equal programs.
    """

    stacks: int
    calls: tuple[Call, ...]
    outputs: tuple[Sum, ...]
    """The next state."""
    source: Callable[..., Any] | None = field(default=None, compare=False, repr=False)
    """The map that was traced."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": None}  # A map may be a lambda, which cannot be pickled.

    def count(self, op: Op) -> int:
        """The calls of `op` in one iteration."""
        return sum(call.op == op for call in self.calls)

    def at(self, step: float, number: Callable[[Any], Any] = float) -> "Program":
        """The program with numbers for coefficients. `number` gets each as an exact SymPy value."""
        if self.source:
            _require_faithful(self, partial(self.source) if self.source.__hash__ is None else self.source, float(step))
        return _at(self, float(step), number)

    def advance(self, ops: Operators, state: Sequence[Array]) -> list[Array]:
        """One iteration of a program that has numbers for coefficients."""
        registers, shape = list(state), state[0].shape
        for op, argument in self.calls:
            stack = _evaluated(argument, registers)
            # An average stays a single row for as long as it can, which spares a centralized method m − 1 projections.
            registers.append(getattr(ops, op)(stack if op == "project" else _filled(stack, shape)))
        return [_filled(_evaluated(output, registers), shape) for output in self.outputs]

    def states(self, ops: Operators, theta: Array, step: float) -> Iterator[list[Array]]:
        """The whole state after each iteration. The stacks besides θ start at 0."""
        program, state = self.at(step), [theta, *(np.zeros_like(theta) for _ in range(self.stacks - 1))]
        while True:
            state = program.advance(ops, state)
            yield state

    def __call__(self, ops: Operators, theta: Array, step: float) -> Iterator[Array]:
        """Θ¹, Θ², …, which makes a program the `update` of a method."""
        return (state[0] for state in self.states(ops, theta, step))


def trace(advance: Callable[..., Any]) -> Program:
    """The program of `advance(ops, step, theta, ...)`, whose signature tells the number of stacks."""
    stacks = _count_stacks(advance)
    calls: list[Call] = []

    def record(op: Op, stack: Any) -> _Stack:
        if not isinstance(stack, _Stack):
            raise TypeError(f"ops.{op} takes a stack, not {type(stack).__name__}")
        call = Call(op, stack.terms())
        # Each mix is paid for, and on a network that changes each has its own W. Any other call repeats its value.
        if op != "mix" and call in calls:
            return _Stack({stacks + calls.index(call): sympy.S.One})
        if len(calls) == MOST_CALLS:
            raise TypeError(f"it makes more than {MOST_CALLS} calls in one iteration")
        calls.append(call)
        return _Stack({stacks + len(calls) - 1: sympy.S.One})

    operators: list[Any] = [partial(record, op) for op in OPS]
    try:
        result = advance(Operators(*operators), STEP, *(_Stack({place: sympy.S.One}) for place in range(stacks)))
    except (TypeError, AttributeError, ValueError) as error:
        raise _refusal(advance, error) from error
    outputs = result if isinstance(result, tuple | list) else [result]
    if len(outputs) != stacks or not all(isinstance(each, _Stack) for each in outputs):
        raise fault(advance, f"a map must return as many stacks as it takes, which is {stacks}")
    return replace(_canonical(stacks, calls, [each.terms() for each in outputs]), source=advance)


class _Stack:
    """Stands for a stack while a map is traced: a sum of registers."""

    __array_ufunc__ = None  # A NumPy number then leaves its product with a stack to `__rmul__`.

    def __init__(self, parts: dict[int, sympy.Expr]) -> None:
        self._parts = parts

    def terms(self) -> Sum:
        expanded = ((register, sympy.expand(value)) for register, value in sorted(self._parts.items()))
        return tuple(term for term in expanded if term[1] != 0)

    def __add__(self, other: Any) -> "_Stack":
        if isinstance(other, Real) and other == 0:  # As `sum` starts.
            return self
        if not isinstance(other, _Stack):
            raise TypeError(f"it adds {type(other).__name__} to a stack")
        mine, theirs = self._parts, other._parts
        return _Stack({register: mine.get(register, 0) + theirs.get(register, 0) for register in mine | theirs})

    def __mul__(self, factor: Any) -> "_Stack":
        exact = _exact(factor)
        return _Stack({register: exact * value for register, value in self._parts.items()})

    def __truediv__(self, divisor: Any) -> "_Stack":
        return self * (1 / _exact(divisor))

    def __neg__(self) -> "_Stack":
        return self * -1

    def __sub__(self, other: Any) -> "_Stack":
        return self + -other

    def __rsub__(self, other: Any) -> "_Stack":
        return -self + other

    def _entries(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("it looks at the entries of a stack")

    __radd__, __rmul__ = __add__, __mul__
    __array__ = __bool__ = __eq__ = __getitem__ = __len__ = _entries


def _exact(factor: Any) -> sympy.Expr:
    """A float stands for the fraction that it is, so that coefficients which should cancel do."""
    if not isinstance(factor, Real | sympy.Expr):
        raise TypeError(f"it multiplies a stack by {'a stack' if isinstance(factor, _Stack) else 'no plain number'}")
    value = sympy.sympify(factor)
    if value.free_symbols - {STEP} or value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
        raise TypeError(f"it scales a stack by {value}, which is no finite real number")
    return value.xreplace({each: sympy.Rational(each) for each in value.atoms(sympy.Float)})


def _count_stacks(advance: Callable[..., Any]) -> int:
    if not callable(advance):
        raise InputError("a map is a function advance(ops, step, theta, ...)")
    parameters = inspect.signature(advance).parameters.values()
    stacks = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) - 2
    if stacks < 1 or inspect.isgeneratorfunction(advance):
        raise fault(advance, "a map takes (ops, step, theta) and any further stacks, and returns the next stacks")
    return stacks


def _refusal(advance: Callable[..., Any], error: Exception) -> InputError:
    """Names the last line that was reached in the file of the map."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    cause = str(error).replace("'_Stack'", "stack").replace("_Stack", "stack").splitlines()[0]
    what = f"a map may only add stacks, scale them by a formula in the step, and call ops ({cause})"
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return InputError(f"{own[-1].filename}, line {own[-1].lineno}: {what}") if own else fault(advance, what)


def _canonical(stacks: int, calls: list[Call], outputs: list[Sum]) -> Program:
    """Calls are sorted by how many stand before them in a chain. The mixes keep their order."""
    depths, last_mix = [0] * stacks, 0
    for op, argument in calls:
        depths.append(1 + max([last_mix * (op == "mix"), *(depths[register] for register, _ in argument)]))
        last_mix = depths[-1] if op == "mix" else last_mix
    order = sorted(range(len(calls)), key=lambda place: (depths[stacks + place], calls[place].op))
    moved = {stacks + old: stacks + new for new, old in enumerate(order)}

    def renamed(terms: Sum) -> Sum:
        return tuple(sorted((moved.get(register, register), value) for register, value in terms))

    ordered = tuple(Call(calls[place].op, renamed(calls[place].argument)) for place in order)
    return Program(stacks, ordered, tuple(map(renamed, outputs)))


@lru_cache(maxsize=1024)
def _at(program: Program, step: float, number: Callable[[Any], Any]) -> Program:
    exact = {STEP: sympy.Rational(step)}

    def value(coefficient: sympy.Expr) -> Any:
        if not (found := coefficient.xreplace(exact)).is_real:
            raise InputError(f"the method's coefficient {coefficient} is no real number at the step {step:g}")
        return number(found)

    def numeric(terms: Sum) -> Sum:
        return tuple((register, value(coefficient)) for register, coefficient in terms)

    calls = tuple(Call(op, numeric(argument)) for op, argument in program.calls)
    return Program(program.stacks, calls, tuple(map(numeric, program.outputs)))


@lru_cache(maxsize=1024)
def _require_faithful(program: Program, advance: Callable[..., Any], step: float) -> None:
    """A trace cannot see a test such as `step == 1`, or state that a map keeps. So both are tried on numbers."""

    def operator(shift: int) -> Callable[[Array], Array]:
        return lambda stack: np.arctan(np.asarray(stack, float)[::-1]) + shift

    ops, state = Operators(*map(operator, range(len(OPS)))), np.random.default_rng(0).random((program.stacks, 2, 1))
    numeric = _at(program, step, float)
    with np.errstate(all="ignore"):
        traced = np.array(numeric.advance(ops, list(state)))
        written = np.array(advance(ops, step, *state.copy()), float).reshape(traced.shape)
        sums = (*numeric.outputs, *(call.argument for call in numeric.calls))
        rounding = 1e-12 * np.prod([1.0 + sum(abs(value) for _, value in terms) for terms in sums])
        if np.abs(written - traced).max() > rounding:
            what = "A map may not branch on the step, change a stack in place, or keep state between calls"
            raise fault(advance, f"at the step {step:g} this map does not do what it did when it was traced. {what}")


def _evaluated(terms: Sum, registers: list[Array]) -> Array:
    total = None
    for register, value in terms:
        part = registers[register] if value == 1 else value * registers[register]
        total = part if total is None else total + part
    return np.zeros_like(registers[0]) if total is None else total


def _filled(stack: Array, shape: tuple[int, ...]) -> Array:
    return stack if stack.shape == shape else np.repeat(stack, shape[0], axis=0)
