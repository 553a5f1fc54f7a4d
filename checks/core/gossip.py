"""Gossip that is really sent, between MPI processes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from checks.core.world import OBJECT, VECTOR, receive, wait
from solvers.mixer import Mixer, T, message_bytes
from solvers.problem import Array, Network


class MpiMixer(Mixer):
    """The mixing steps of the agent whose number is this process's rank. A stack is its one row, of any width.

    `bytes` are those that this process sent. Their sum over the processes is the count of the simulation.
    """

    def __init__(self, network: Network, world: Any) -> None:
        super().__init__(network)
        # Every process draws the same losses, so no message is needed to agree on a round's weights.
        self._world, self._weights = world, network.each_round()
        self.sent: Counter[int] = Counter()
        """The vectors so far, by receiver."""

    def __call__(self, stack: Array) -> Array:
        """This agent's row of WΘ."""
        self.steps += 1
        return self.network.polynomial.apply(self._round, stack, self.network.rounds)

    def agree(self, values: Sequence[T], combine: Callable[[T, T], T]) -> T:
        """As in the simulation and in its order, from this agent's one value."""
        (parents, depth), (found,), own = self.tree, values, self._world.rank
        children = [agent for agent, parent in parents.items() if parent == own]
        for child in children:
            found = combine(found, receive(self._world, child))
        if own in parents:
            self._send(found, [parents[own]])
            found = receive(self._world, parents[own])
        self._send(found, children)
        self.rounds += 2 * depth
        return found

    def _send(self, value: object, receivers: list[int]) -> None:
        wait([self._world.isend(value, other, OBJECT) for other in receivers])
        self.bytes += len(receivers) * message_bytes(value)

    def _round(self, stack: Array) -> Array:
        """A sender cannot know that a link has failed, so it sends, and the receiver gives that vector no weight."""
        world, own, row = self._world, self._world.rank, np.ascontiguousarray(stack, dtype=float)
        W, links = next(self._weights), self.network.matrices[self.rounds % self.network.period]
        heard, told = ([k for k in np.flatnonzero(line).tolist() if k != own] for line in (links[own], links[:, own]))
        received = np.empty((len(heard), row.size))
        requests = [world.Irecv(buffer, other, VECTOR) for other, buffer in zip(heard, received, strict=True)]
        wait(requests + [world.Isend(row, other, VECTOR) for other in told])
        self.rounds, self.bytes = self.rounds + 1, self.bytes + len(told) * row.nbytes
        self.sent.update(told)
        return np.asarray(W[own, own] * row + (W[own, heard] @ received).reshape(row.shape))
