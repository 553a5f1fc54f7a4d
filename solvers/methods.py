"""The update rules. Each yields Θ¹, Θ², … from Θ⁰, where row i of Θ is agent i's θᵢ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from solvers.problem import Array


@dataclass(frozen=True)
class Operators:
    """All that a method may do with a stack of iterates."""

    mix: Callable[[Array], Array]
    """Θ ↦ WΘ, at the cost of K gossip rounds."""
    gradient: Callable[[Array], Array]
    """∇Lᵢ at row i."""
    project: Callable[[Array], Array]
    """Π on each row."""


def dgd2(ops: Operators, theta: Array, step: float) -> Iterator[Array]:
    """Z = WΘ; Θ⁺ = Π(W(Z − α∇(Z)))."""
    while True:
        mixed = ops.mix(theta)
        theta = ops.project(ops.mix(mixed - step * ops.gradient(mixed)))
        yield theta


def cta(ops: Operators, theta: Array, step: float) -> Iterator[Array]:
    """Θ⁺ = Π(WΘ − α∇(Θ))."""
    while True:
        theta = ops.project(ops.mix(theta) - step * ops.gradient(theta))
        yield theta


def atc(ops: Operators, theta: Array, step: float) -> Iterator[Array]:
    """Θ⁺ = Π(W(Θ − α∇(Θ)))."""
    while True:
        theta = ops.project(ops.mix(theta - step * ops.gradient(theta)))
        yield theta


def tracking(ops: Operators, theta: Array, step: float) -> Iterator[Array]:
    """Z = WΘ; Y⁺ = W(Y + ∇(Z) − ∇(Z_prev)); Θ⁺ = Π(Z − αY⁺), where Y and ∇(Z_prev) start at 0."""
    tracked = gradient = np.zeros_like(theta)
    while True:
        mixed = ops.mix(theta)
        gradient, previous = ops.gradient(mixed), gradient
        tracked = ops.mix(tracked + gradient - previous)
        theta = ops.project(mixed - step * tracked)
        yield theta


def pgd(ops: Operators, theta: Array, step: float) -> Iterator[Array]:
    """θ⁺ = Π(θ − α mean ∇Lᵢ(θ)) from the mean start, with θ repeated in every row."""
    point = theta.mean(axis=0, keepdims=True)
    while True:
        gradient = ops.gradient(np.broadcast_to(point, theta.shape)).mean(axis=0)
        point = ops.project(point - step * gradient)
        yield np.repeat(point, len(theta), axis=0)


@dataclass(frozen=True)
class Method:
    """An update rule, and how often it mixes in one iteration."""

    label: str
    update: Callable[[Operators, Array, float], Iterator[Array]]
    mixes: int


METHODS = {
    "dgd2": Method("DGD²", dgd2, 2),
    "cta": Method("DGD-CTA", cta, 1),
    "atc": Method("ATC", atc, 1),
    "tracking": Method("Gradient tracking", tracking, 2),
    "pgd": Method("Projected gradient", pgd, 0),
}
