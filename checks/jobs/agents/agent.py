"""One agent: its own rows, the gossip weights, and messages to and from its neighbours."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from checks.core.world import VECTOR, wait
from solvers.methods import Method, Operators
from solvers.problem import Array, Network, Problem
from solvers.problem.regularizers import Ball


@dataclass(frozen=True, eq=False)
class Agent:
    """All that one process holds."""

    X: Array
    y: Array
    scale: float
    """m/N, by which unequal shards average to the global loss."""
    ball: Ball
    theta0: Array
    network: Network
    """Every agent draws the same rounds from it, and so both ends of a link know when it is lost."""
    index: int
    sent: Counter[int] = field(default_factory=Counter)
    """The vectors sent so far, by receiver."""

    @classmethod
    def of(cls, problem: Problem, index: int) -> "Agent":
        """Agent `index`'s part of a problem."""
        start = problem.theta0[index : index + 1]
        return cls(*problem.shards[index], problem.weight, problem.ball, start, problem.network, index)

    def iterates(self, world: Any, method: Method, step: float) -> Iterator[Array]:
        """θᵢ¹, θᵢ², … as (1, d) stacks, from the update rule that the simulation uses."""
        rounds = self.network.each_round()
        operators = Operators(lambda row: self._mix(world, rounds, row), self._gradient, self.ball.project_rows)
        return method.iterates(operators, self.theta0, step)

    def _gradient(self, row: Array) -> Array:
        return (self.scale * (self.X @ row[0] - self.y) @ self.X)[None]

    def _mix(self, world: Any, rounds: Iterator[Array], row: Array) -> Array:
        row, own = np.ascontiguousarray(row, dtype=float), self.index
        for W in islice(rounds, self.network.rounds):
            heard, told = (
                [other for other in np.flatnonzero(line).tolist() if other != own] for line in (W[own], W[:, own])
            )
            received = np.empty((len(heard), row.size))
            requests = [world.Irecv(buffer, other, VECTOR) for other, buffer in zip(heard, received, strict=True)]
            wait(requests + [world.Isend(row, other, VECTOR) for other in told])
            self.sent.update(told)
            row = W[own, own] * row + W[own, heard] @ received
        return row
