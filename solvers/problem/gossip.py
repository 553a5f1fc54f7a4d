"""What K rounds of gossip multiply up to. Each product is held as A − J, which stays meaningful below rounding."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from solvers.problem.arrays import EPSILON, Array

_BATCH = 2**16
"""The numbers in the rounds that are drawn at a time."""


class Gossip(Protocol):
    """How K rounds make a mixing step: a polynomial p of degree K with p(1) = 1, so that W = p(W̄)."""

    def apply(self, one_round: Callable[[Array], Array], stack: Array, rounds: int) -> Array:
        """WΘ, by `rounds` calls of Θ ↦ W̄Θ."""

    def response(self, values: Array, rounds: int) -> Array:
        """p at eigenvalues of W̄ off the mean."""

    def contraction(self, rounds: int) -> float:
        """The largest |p| there, which stays meaningful below rounding."""

    def sensitivity(self, rounds: int, error: float) -> float:
        """How far p(W̄) at most moves off the mean, in norm, when W̄ moves by a rounding `error`."""


@dataclass(frozen=True)
class Plain:
    """W = W̄ᴷ, where `rho` is ‖W̄ − J‖₂."""

    rho: float

    def apply(self, one_round: Callable[[Array], Array], stack: Array, rounds: int) -> Array:
        for _ in range(rounds):
            stack = one_round(stack)
        return stack

    def response(self, values: Array, rounds: int) -> Array:
        return values**rounds

    def contraction(self, rounds: int) -> float:
        return self.rho**rounds

    def sensitivity(self, rounds: int, error: float) -> float:
        return float(rounds * error * min(self.rho + error, 1.0) ** (rounds - 1))


@dataclass(frozen=True)
class Chebyshev:
    """W = T_K(φ(W̄))/T_K(φ(1)), where φ maps [low, high], which holds W̄'s spectrum off the mean, on [−1, 1]."""

    low: float
    high: float

    def apply(self, one_round: Callable[[Array], Array], stack: Array, rounds: int) -> Array:
        # The three-term recursion, divided through by T_k(φ(1)), which would overflow.
        centre = (self.high + self.low) / 2
        spread, earlier, weight = (self.high - centre) / (1 - centre), stack, 2.0
        for done in range(rounds):
            shifted = (one_round(stack) - centre * stack) / (1 - centre)
            weight = 1 / (1 - spread**2 * weight / 4) if done else 2.0
            stack, earlier = earlier + weight * (shifted - earlier) if done else shifted, stack
        return stack

    def response(self, values: Array, rounds: int) -> Array:
        places = np.clip((2 * values - self.high - self.low) / (self.high - self.low), -1, 1)
        return np.asarray(np.cos(rounds * np.arccos(places)) * self.contraction(rounds))

    def contraction(self, rounds: int) -> float:
        # acosh φ(1), in a form that keeps its digits where φ(1) is near 1.
        decay = math.exp(-2 * rounds * math.asinh(math.sqrt((1 - self.high) / (self.high - self.low))))
        return 2 * decay / (1 + decay**2)

    def sensitivity(self, rounds: int, error: float) -> float:
        # Markov's inequality ‖T_K(A) − T_K(B)‖ ≤ K²‖A − B‖ holds for matrices whose spectra lie in [−1, 1].
        return rounds**2 * 2 * error / (self.high - self.low) * self.contraction(rounds)


@dataclass(frozen=True, eq=False)
class Powers:
    """The polynomials in one symmetric W̄, from an eigendecomposition that is made once, and only if it is needed."""

    base: Array

    @cached_property
    def modes(self) -> tuple[Array, Array]:
        """W̄'s m − 1 eigenvalues off the mean, in rising order, and their eigenvectors as columns."""
        # The mean's own eigenvalue is moved from 1 to 2, so that rounding cannot mix its vector with another.
        values, vectors = np.linalg.eigh(self.base + 1 / len(self.base))
        return values[:-1], (vectors - vectors.mean(axis=0))[:, :-1]

    def deviation(self, gossip: Gossip, rounds: int) -> Array:
        """W − J. Modes that have died out beside the slowest are left out, which makes a large K cheap."""
        values, vectors = gossip.response(self.modes[0], rounds), self.modes[1]
        alive = np.abs(values) > EPSILON * np.abs(values).max(initial=0) / len(self.base)
        product = (vectors[:, alive] * values[alive]) @ vectors[:, alive].T
        return np.asarray((product + product.T) / 2)


def periodic_products(matrices: Array, rounds: int) -> Array:
    """For each phase s, the product of `rounds` rounds from `matrices[s]` on, less J. By doubling."""
    single = product = matrices - 1 / matrices.shape[-1]
    done = 1
    for bit in f"{rounds:b}"[1:]:
        product, done = np.roll(product, -done, axis=0) @ product, 2 * done
        if bit == "1":
            product, done = np.roll(single, -done, axis=0) @ product, done + 1
    return _centred(product)


class Losses:
    """Symmetric rounds in turn, with each link lost at random.

    Each round takes one uniform number for each link, so round k is the same however the rounds are asked for.
    """

    def __init__(self, matrices: Array, loss: float, seed: int) -> None:
        self._matrices, self._loss, self._drawn = matrices, loss, 0
        self._ends = np.nonzero(np.triu(matrices.max(axis=0), 1))
        self._rng = np.random.default_rng([seed, zlib.crc32(b"loss"), 0])

    def take(self, count: int) -> Array:
        """The next `count` rounds."""
        (i, j), own = self._ends, np.arange(self._matrices.shape[-1])
        rounds = self._matrices[(self._drawn + np.arange(count)) % len(self._matrices)]
        rounds[:, i, j] = rounds[:, j, i] = rounds[:, i, j] * (self._rng.random((count, len(i))) >= self._loss)
        rounds[:, own, own] += 1 - rounds.sum(axis=2)
        self._drawn += count
        return rounds

    def products(self, rounds: int) -> Iterator[Array]:
        """Batches of successive products of `rounds` rounds, less J."""
        agents, steps = self._matrices.shape[-1], 4
        fit = max(_BATCH // agents**2, 1)
        while True:
            steps, product = max(min(2 * steps, fit // rounds), 1), None
            for start in range(0, rounds, fit):
                count = min(fit, rounds - start)
                part = _product(self.take(steps * count).reshape(steps, count, agents, agents) - 1 / agents)
                product = part if product is None else part @ product
            assert product is not None
            yield _centred(product)


def mean_square_rate(matrices: Array, loss: float) -> float:
    """The 2P-th root of ‖E[ΦᵀΦ] − J‖₂, for the product Φ of a period of P rounds. For one, that is ‖E[W̄ₖ²] − J‖₂."""
    eye = np.eye(matrices.shape[-1])
    moment, rate, root = eye - 1 / len(eye), 1.0, 0.5 / len(matrices)
    for W in matrices[::-1]:
        # A link's Laplacian is bbᵀ, so its loss adds the variance p(1 − p)w² times (bᵀSb)bbᵀ to E[W]ᵀS E[W].
        mean, own = W + loss * (eye - W) - 1 / len(eye), moment.diagonal()
        spread = loss * (1 - loss) * W**2 * (own[:, None] + own - 2 * moment)
        moment = mean.T @ moment @ mean + np.diag(spread.sum(axis=1)) - spread
        if (size := float(np.abs(moment).max())) == 0:
            return 0.0
        moment, rate = moment / size, rate * size**root  # A long period would underflow.
    return float(min(rate * np.abs(np.linalg.eigvalsh(moment)).max() ** root, 1.0))


def _product(factors: Array) -> Array:
    """Along the second axis, with later factors on the left."""
    while (count := factors.shape[1]) > 1:
        pairs = factors[:, 1::2] @ factors[:, : count - 1 : 2]
        factors = np.concatenate([pairs, factors[:, -1:]], axis=1) if count % 2 else pairs
    return factors[:, 0]


def _centred(products: Array) -> Array:
    """Rounding must not build up in the sums of the rows and columns, which are 0."""
    products = products - products.mean(axis=-1, keepdims=True)
    return np.asarray(products - products.mean(axis=-2, keepdims=True))
