"""Validated gossip weights, and what K rounds of them do."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, repeat
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from solvers.problem.arrays import EPSILON, Array, InputError, count, finite_array
from solvers.problem.gossip import Chebyshev, Gossip, Losses, Plain, Powers, mean_square_rate, periodic_products
from solvers.problem.graphs import checked_matrix, checked_sequence
from solvers.problem.snapshot import Sealed, seal

MAX_ROUNDS = 10**9
MAX_LOSSY_ROUNDS = 10**4
"""Under loss every round is drawn and multiplied out."""


@dataclass(frozen=True, eq=False)
class Network(Sealed):
    """Doubly stochastic gossip rounds, of which K = `rounds` make one mixing step. Build it with `from_matrix`.

    On a `fixed` network every step is one W, made from the symmetric W̄ = `base`. On any other, ask for its `steps`.
    """

    base: Array
    """The weights before any loss: W̄, or the (P, m, m) rounds of one period."""
    base_rho: float
    """‖W̄ − J‖₂, or the largest over the period. It is always computed from `base`, whatever is passed."""
    nodes: tuple[str, ...]
    rounds: int = 1
    loss: float = 0.0
    """The chance that a link fails in a round."""
    seed: int = 0
    """That of the losses."""
    horizon: int | None = None
    """The number of mixing steps that `rho` and `omega` speak of. None means all."""
    gossip: Literal["plain", "chebyshev"] = "plain"
    """How the rounds make a step: W = W̄ᴷ, or the polynomial of degree K in W̄ with the least ρ."""
    adjustment: float = 0.0
    """The most by which a given weight was changed to make `base` doubly stochastic. 0 if that was only rounding."""

    def __post_init__(self) -> None:
        given = finite_array("W", self.base)
        if given.ndim not in (2, 3) or given.shape[-1] != given.shape[-2]:
            raise InputError(f"W must be square, or a sequence of square matrices, but has shape {given.shape}")
        agents = given.shape[-1]
        names = tuple(self.nodes or map(str, range(agents)))
        base = checked_matrix(given, names) if given.ndim == 2 else checked_sequence(given, names)
        if (change := float(np.abs(base - given).max())) > 4 * agents * EPSILON:
            vars(self)["adjustment"] = change
        if base.ndim == 3 and (base == base[0].T).all():
            base = base[0].copy()
        if base.ndim == 2:
            rho = slowest = float(np.abs(np.linalg.eigvalsh(base - 1 / agents)).max())
        else:
            rho = float(np.linalg.norm(base - 1 / agents, 2, axis=(1, 2)).max())
            slowest = float(np.abs(np.linalg.eigvals(periodic_products(base, len(base))[0])).max())
        if slowest >= 1 - 16 * agents * EPSILON:
            raise InputError("W does not mix: rho = 1 to working precision. Try the lazy weights (I + W)/2")
        vars(self).update(base=seal(base), base_rho=rho, nodes=names)
        self._validate()

    def _validate(self) -> None:
        if not (isinstance(self.loss, Real) and 0 <= self.loss < 1):
            raise InputError(f"the link loss must lie in [0, 1), not {self.loss}")
        if self.loss and self.directed:
            raise InputError("a link loss needs two-way links: losing a one-way link leaves W not doubly stochastic")
        if self.gossip not in ("plain", "chebyshev"):
            raise InputError(f"unknown gossip {self.gossip!r}: use plain or chebyshev")
        if not self.nonnegative:
            self.require_fixed("Chebyshev gossip")
        if count("rounds", self.rounds) > self.most_rounds:
            where = " on a network that loses links" if self.loss else ""
            raise InputError(f"rounds is {self.rounds}, above the limit of {self.most_rounds}{where}")
        vars(self).update(rounds=int(self.rounds), loss=float(self.loss), seed=count("the seed", self.seed, least=0))

    @classmethod
    def from_matrix(cls, W: ArrayLike, nodes: Sequence[str] | None = None) -> "Network":
        """Validate gossip weights, which must be doubly stochastic and connect the agents.

        Parameters
        ----------
        W
            A symmetric (m, m) matrix, or (P, m, m) matrices of which round k uses `W[k % P]`. Those need not be
            symmetric.
        nodes
            The agents' names in messages and reports.

        Examples
        --------
        >>> round(Network.from_matrix([[0.75, 0.25], [0.25, 0.75]]).with_rounds(3).rho, 9)
        0.125
        """
        return cls(finite_array("W", W), np.nan, tuple(nodes or ()))

    def with_rounds(self, rounds: int) -> "Network":
        """The same graph with `rounds` gossip rounds per mixing step."""
        return self._with(rounds=rounds)

    def with_gossip(self, gossip: Literal["plain", "chebyshev"]) -> "Network":
        """The same graph and rounds, with another way to make a mixing step of them."""
        return self._with(gossip=gossip)

    def with_loss(self, loss: float, seed: int = 0) -> "Network":
        """The same graph, on which each link fails in each round with probability `loss`."""
        return self._with(loss=loss, seed=seed)

    def with_seed(self, seed: int) -> "Network":
        """The same network with other draws of its losses."""
        return self._with(seed=seed)

    def lasting(self, steps: int) -> "Network":
        """The same network, with `rho` and `omega` taken over its first `steps` mixing steps, or over the first."""
        return self if self.fixed else self._with(horizon=max(count("steps", steps, least=0), 1))

    def _with(self, **changes: Any) -> "Network":
        network = object.__new__(type(self))  # `replace` would decompose W̄ again.
        shared = {"_powers": self._powers, "directed": self.directed}
        if "loss" not in changes and "mean_square_rate" in vars(self):
            shared["mean_square_rate"] = self.mean_square_rate
        vars(network).update(self.__getstate__(), **shared, **changes)
        network._validate()
        return network

    def fewest_rounds(self, enough: Callable[["Network"], bool]) -> int | None:
        """The least K that is `enough`, given that more rounds never hurt; None if no K is.

        They can hurt on a network that changes. The K that is returned is then still enough.
        """
        low, high = 0, 1
        while not enough(self.with_rounds(high)):
            if high == self.most_rounds or (
                not self.loss and self.base_rho < 1 and self.polynomial.contraction(high) == 0
            ):
                return None
            low, high = high, min(2 * high, self.most_rounds)
        return bisect_left(range(high), True, low + 1, key=lambda rounds: bool(enough(self.with_rounds(rounds))))

    @property
    def agents(self) -> int:
        """m."""
        return self.base.shape[-1]

    @property
    def most_rounds(self) -> int:
        """The limit on K."""
        return MAX_LOSSY_ROUNDS if self.loss else MAX_ROUNDS

    @property
    def matrices(self) -> Array:
        """The rounds of one period before any loss, as (P, m, m) on any network."""
        return self.base.reshape(-1, self.agents, self.agents)

    @property
    def fixed(self) -> bool:
        """Whether every mixing step applies one symmetric W."""
        return self.base.ndim == 2 and not self.loss

    @property
    def nonnegative(self) -> bool:
        """Whether a mixing step is sure to have no negative weight, and so to keep feasible points feasible."""
        return self.gossip == "plain"

    @cached_property
    def polynomial(self) -> Gossip:
        """What makes a mixing step of the rounds."""
        if self.nonnegative or self.agents == 1:
            return Plain(self.base_rho)
        # Widened by the rounding of the eigenvalues, so that the interval holds the true ones and is never a point.
        values, margin = self._powers.modes[0], 8 * self.agents * EPSILON
        return Chebyshev(float(values[0]) - margin, float(values[-1]) + margin)

    @cached_property
    def directed(self) -> bool:
        """Whether some round is not symmetric."""
        return self.base.ndim == 3 and bool((self.base != self.base.transpose(0, 2, 1)).any())

    @property
    def edges(self) -> int:
        """The links of all rounds together. A two-way link counts once, unless the network is `directed`."""
        used = self.matrices.max(axis=0)
        return int(np.count_nonzero(used) - np.count_nonzero(used.diagonal())) // (1 if self.directed else 2)

    @property
    def links(self) -> float:
        """The directed links of a round, and so the vectors sent in it, lost or not. A mean over the period."""
        used = self.matrices != 0
        return float(used.sum() - used.trace(axis1=1, axis2=2).sum()) / len(used)

    @property
    def period(self) -> int:
        """P, the number of matrices that the rounds take in turn."""
        return len(self.matrices)

    @property
    def distinct_steps(self) -> int | None:
        """After how many mixing steps they repeat. None under loss."""
        return None if self.loss else self.period // math.gcd(self.period, self.rounds)

    @cached_property
    def mean_square_rate(self) -> float:
        """ρ̄: a round shrinks the expected squared disagreement by ρ̄² at least, or a period of P rounds by ρ̄²ᴾ."""
        return self.base_rho if self.fixed else mean_square_rate(self.matrices, self.loss)

    @property
    def irregularity(self) -> str:
        """What keeps it from being `fixed`, where something does."""
        changes = "changes from round to round" if self.period > 1 else "has one-way links"
        return "loses links" if self.loss else changes

    def unfit(self, subject: str) -> str | None:
        """Why `subject`, which needs one symmetric W, cannot have this network; None if it can."""
        return None if self.fixed else f"{subject} needs a fixed symmetric W, and this network {self.irregularity}"

    def require_fixed(self, subject: str) -> None:
        """Refuse a network that is `unfit` for `subject`."""
        if reason := self.unfit(subject):
            raise InputError(reason)

    def each_round(self) -> Iterator[Array]:
        """W̄₀, W̄₁, …. Every call gives the same ones."""
        if not self.loss:
            return cycle(self.matrices)
        return chain.from_iterable(map(Losses(self.matrices, self.loss, self.seed).take, repeat(1)))

    def steps(self) -> Iterator[Array]:
        """The matrix of each successive mixing step, from round 0. Every call gives the same ones."""
        if self.fixed:
            return repeat(self.W)
        if self.rounds == 1 and not self.loss:
            return self.each_round()
        steps = chain.from_iterable(seal(batch + 1 / self.agents) for batch in self._batches())
        return steps if self.loss else cycle(steps)

    def deviations(self) -> Iterator[Array]:
        """A − J for every distinct mixing step A within the horizon, in batches of shape (steps, m, m)."""
        left = self.horizon or self.distinct_steps
        if left is None:
            raise InputError("under loss ρ depends on the steps that are drawn: say how many, with `lasting(steps)`")
        for batch in self._batches():
            yield batch[:left]
            if (left := left - len(batch)) <= 0:
                return

    def _batches(self) -> Iterator[Array]:
        """A − J for successive steps: without end under loss, and else for one period."""
        if self.distinct_steps is None:
            return Losses(self.matrices, self.loss, self.seed).products(self.rounds)
        if self.fixed:
            return iter([self.deviation[None]])
        phases = np.arange(self.distinct_steps) * self.rounds % self.period
        return iter([periodic_products(self.base, self.rounds)[phases]])

    @property
    def rho(self) -> float:
        """ρ = ‖W − J‖₂, from a formula that stays meaningful below rounding. Or the largest over the steps."""
        return self.polynomial.contraction(self.rounds) if self.fixed else self._largest[0]

    @property
    def rounding(self) -> float:
        """A bound on how far `W`, `rho` and `eigenvalues` are from those of exact rounds. It is large on weak links.

        Exact rounds have W̄'s entries off the diagonal, and rows that sum to 1.
        """
        self.require_fixed("this computation")
        error = 8 * self.agents * EPSILON
        return error + self.polynomial.sensitivity(self.rounds, error)

    @cached_property
    def omega(self) -> float:
        """ω = maxᵢ Σⱼ |wᵢⱼ − 1/m|. Or the largest such sum over the rows and the columns of the steps."""
        return float(np.abs(self.deviation).sum(axis=1).max()) if self.fixed else self._largest[1]

    @cached_property
    def _largest(self) -> list[float]:
        norms = [[np.linalg.norm(batch, kind, (1, 2)).max() for kind in (2, 1, np.inf)] for batch in self.deviations()]
        rho, *sums = np.max(norms, axis=0).tolist()
        return [min(rho, 1.0), max(sums)]

    @cached_property
    def _powers(self) -> Powers:
        return Powers(self.base)

    @cached_property
    def deviation(self) -> Array:
        """W − J, formed without W for the same reason."""
        self.require_fixed("this computation")
        if self.rounds == 1 and self.nonnegative:
            return seal(self.base - 1 / self.agents)
        return seal(self._powers.deviation(self.polynomial, self.rounds))

    @cached_property
    def W(self) -> Array:
        """The matrix that one mixing step applies."""
        self.require_fixed("this computation")
        return self.base if self.rounds == 1 and self.nonnegative else seal(self.deviation + 1 / self.agents)

    @property
    def eigenvalues(self) -> Array:
        """Those of W, in rising order."""
        self.require_fixed("this computation")
        return np.append(np.sort(self.polynomial.response(self._powers.modes[0], self.rounds)), 1.0)
