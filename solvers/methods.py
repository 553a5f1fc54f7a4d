"""The methods. Each map gives the next stacks from the last, where row i of a stack is agent i's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from solvers.errors import InputError, fault
from solvers.problem import Array, Network
from solvers.problem.arrays import count
from solvers.program import Operators, Program, trace


def dgd2(ops: Operators, step: float, theta: Array) -> Array:
    """Z = WΘ; Θ⁺ = Π(W(Z − α∇(Z)))."""
    mixed = ops.mix(theta)
    return ops.project(ops.mix(mixed - step * ops.gradient(mixed)))


def cta(ops: Operators, step: float, theta: Array) -> Array:
    """Θ⁺ = Π(WΘ − α∇(Θ))."""
    return ops.project(ops.mix(theta) - step * ops.gradient(theta))


def atc(ops: Operators, step: float, theta: Array) -> Array:
    """Θ⁺ = Π(W(Θ − α∇(Θ)))."""
    return ops.project(ops.mix(theta - step * ops.gradient(theta)))


def tracking(ops: Operators, step: float, theta: Array, correction: Array) -> tuple[Array, Array]:
    """Z = WΘ; Y⁺ = W(Y + ∇(Z) − ∇(Z_prev)); Θ⁺ = Π(Z − αY⁺). The `correction` is Y − ∇(Z_prev)."""
    mixed = ops.mix(theta)
    gradient = ops.gradient(mixed)
    tracked = ops.mix(correction + gradient)
    return ops.project(mixed - step * tracked), tracked - gradient


def exact_diffusion(ops: Operators, step: float, theta: Array, correction: Array) -> tuple[Array, Array]:
    """V = Θ − α∇(Θ) − S; C = (V − WV)/2; Θ⁺ = Π(V − C); S⁺ = S + C."""
    ahead = theta - step * ops.gradient(theta) - correction
    apart = (ahead - ops.mix(ahead)) / 2
    return ops.project(ahead - apart), correction + apart


def pg_extra(ops: Operators, step: float, theta: Array, correction: Array) -> tuple[Array, Array]:
    """Θ⁺ = Π(WΘ − α∇(Θ) − S); S⁺ = S + (Θ − WΘ)/2."""
    mixed = ops.mix(theta)
    return ops.project(mixed - step * ops.gradient(theta) - correction), correction + (theta - mixed) / 2


def pgd(ops: Operators, step: float, theta: Array) -> Array:
    """θ⁺ = Π(θ − α mean ∇Lᵢ(θ)) from the mean start, with θ in every row."""
    point = ops.average(theta)
    return ops.project(point - step * ops.average(ops.gradient(point)))


class Scheme(Enum):
    """The programs of the shape Θ⁺ = Π(after·(beside·Z − α∇(Z))) with Z = before·Θ, each factor being W or I.

    Before its projection the error is then Me − α·after·g, with M = after·(beside − αH)·before.
    """

    DGD2 = trace(dgd2), "DGD²", ("before", "after")
    CTA = trace(cta), "DGD-CTA", ("beside",)
    ATC = trace(atc), "ATC", ("after",)

    def __init__(self, program: Program, label: str, mixed: tuple[str, ...]) -> None:
        self.program, self.label, self.mixes = program, label, program.count("mix")
        self.before, self.beside, self.after = (factor in mixed for factor in ("before", "beside", "after"))

    @property
    def symmetric(self) -> bool:
        """Whether M is."""
        return self.before == self.after

    @property
    def sandwich(self) -> bool:
        """Whether M = W(I − αH)W."""
        return self.before and self.after

    def factors(self, network: Network) -> tuple[Array, Array, Array]:
        """The m×m matrices before, beside and after."""
        choices = {False: np.eye(network.agents), True: network.W}
        return choices[self.before], choices[self.beside], choices[self.after]


@dataclass(frozen=True)
class Method:
    """An update rule. Make one with `from_map`, which lets it be compiled and lets bounds be proved about it.

    Parameters
    ----------
    label
        What reports call it.
    update
        A generator `update(ops, theta, step)` that yields Θ¹, Θ², … for ever. That may do anything, so it is only
        run and watched: no bound is derived from its form.
    mixes
        The mixing steps of an iteration. They are counted as they are made, and a figure that disagrees is refused.
    name
        Its key in a result. By default that is its key in a catalog, or else its label.
    """

    label: str
    update: Callable[[Operators, Array, float], Iterator[Array]]
    mixes: int | None = None
    name: str = field(default="", compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if not (isinstance(self.label, str) and callable(self.update)):
            raise InputError("a Method takes a label, then an update function")
        if self.mixes is not None:
            count("mixes", self.mixes, least=0)
        if self.program:
            self._require_declared(made := self.program.count("mix"), 1)
            vars(self)["mixes"] = made

    @classmethod
    def from_map(cls, label: str, advance: Callable[..., Any], *, name: str = "") -> "Method":
        """A method from one iteration, which is traced once. Its program is what runs, and what bounds read.

        Parameters
        ----------
        label
            What reports call it.
        advance
            `advance(ops, step, theta, ...)` returns the next θ, and the next value of any further stack. Those
            start at 0. It may add stacks, scale them by a formula in the step, and call the `Operators`.
        name
            Its key in a result.

        Examples
        --------
        >>> def advance(ops, step, theta):
        ...     return ops.project(ops.mix(ops.mix(theta - step * ops.gradient(theta))))
        >>> Method.from_map("Mix twice", advance).mixes
        2
        """
        return cls(label, trace(advance), name=name)

    @property
    def program(self) -> Program | None:
        """What was traced, or None for a generator."""
        return self.update if type(self.update) is Program else None

    @property
    def scheme(self) -> Scheme | None:
        """DGD², CTA or ATC, if its program is one of theirs."""
        return next((scheme for scheme in Scheme if scheme.program == self.program), None)

    @property
    def centralized(self) -> bool:
        """Whether it takes exact averages, or is known never to mix."""
        return self.mixes == 0 or bool(self.program and self.program.count("average"))

    def iterates(self, ops: Operators, theta: Array, step: float) -> Iterator[Array]:
        """Those of `update`, checked. They are copies, since a user's rule may change its arrays in place."""
        made = 0

        def mix(stack: Array) -> Array:
            nonlocal made
            made += 1
            return ops.mix(stack)

        def average(stack: Array) -> Array:
            raise fault(self.update, f"{self.label} may call ops.average only as a map, made by Method.from_map")

        counted = replace(ops, mix=mix, average=ops.average if self.program else average)
        following = self.update(counted, theta.copy(), step)
        if not isinstance(following, Iterator):
            raise fault(self.update, f"the update of {self.label} must yield its iterates, not return one")
        for done, stack in enumerate(following, 1):
            if not (isinstance(stack, np.ndarray) and stack.shape == theta.shape and stack.dtype.kind == "f"):
                raise fault(self.update, f"{self.label} must yield real arrays of shape {theta.shape}")
            self._require_declared(made, done)
            yield np.array(stack, dtype=np.float64)
        raise fault(self.update, f"{self.label} stopped yielding iterates; it must go on for ever")

    def _require_declared(self, made: int, iterations: int) -> None:
        if self.mixes is not None and made != self.mixes * iterations:
            raise fault(
                self.update,
                f"{self.label} declares mixes={self.mixes}, but has mixed {made} times by iteration {iterations}. "
                "Leave mixes out: they are counted",
            )


METHODS = {
    **{scheme.name.lower(): Method(scheme.label, scheme.program) for scheme in Scheme},
    "tracking": Method.from_map("Gradient tracking", tracking),
    "exact-diffusion": Method.from_map("Exact diffusion", exact_diffusion),
    "pg-extra": Method.from_map("PG-EXTRA", pg_extra),
    "pgd": Method.from_map("Projected gradient", pgd),
}


def as_method(method: str | Method) -> Method:
    """The method that a built-in name stands for, or the given one, with its `name` set."""
    if isinstance(method, Method):
        known = (name for name, each in METHODS.items() if each == method)
        return method if method.name else replace(method, name=next(known, method.label))
    if isinstance(method, str) and (parts := split_momentum(method)):
        return with_momentum(*parts)
    if not (isinstance(method, str) and method in METHODS):
        raise InputError(f"unknown method {method!r}: use one of {', '.join(METHODS)}, or a solvers.Method")
    return replace(METHODS[method], name=method)


def with_momentum(method: str | Method, beta: float) -> Method:
    """The method whose step is taken at Θᵗ + β(Θᵗ − Θᵗ⁻¹), with Θ⁻¹ = Θ⁰. Its name is as in "atc+0.9".

    Parameters
    ----------
    method
        One made by `from_map` that has a single stack, such as "dgd2", "cta" or "atc".
    beta
        In [0, 1). With 0 it is the method itself.

    Examples
    --------
    >>> with_momentum("atc", 0.9).label
    'ATC with momentum 0.9'
    """
    method = as_method(method)
    if not (isinstance(beta, Real) and 0 <= beta < 1):
        raise InputError(f"the momentum must lie in [0, 1), not {beta}")
    if not (beta := float(beta)):
        return method
    if not ((program := method.program) and takes_momentum(method)):
        raise InputError(f"{method.label} takes no momentum: that needs a map whose only state is one stack, as in ATC")

    def advance(ops: Operators, step: float, theta: Array, move: Array) -> tuple[Array, Array]:
        values, inner = [theta + beta * move], program.at(step) if isinstance(step, float) else program
        for op, terms in inner.calls:
            values.append(getattr(ops, op)(sum((values[place] * factor for place, factor in terms), 0 * theta)))
        following = sum((values[place] * factor for place, factor in inner.outputs[0]), 0 * theta)
        return following, following - theta

    return Method.from_map(f"{method.label} with momentum {beta:g}", advance, name=f"{method.name}+{beta!r}")


def takes_momentum(method: Method) -> bool:
    """Whether it is traced, and θ is its whole state."""
    return method.program is not None and method.program.stacks == 1


def split_momentum(name: str) -> tuple[str, float] | None:
    """The method and the β in a name such as "atc+0.9"."""
    found = re.fullmatch(r"(.+)\+(\d*\.?\d+(?:e-\d+)?)", name)
    return (found[1], float(found[2])) if found else None
