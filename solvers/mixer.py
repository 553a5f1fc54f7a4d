"""The mixing steps of one run, and what they cost."""

import pickle
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.sparse.csgraph import shortest_path

from solvers.problem import Array, Network

T = TypeVar("T")

BYTES_PER_NUMBER = 8


class Mixer:
    """Applies the network's steps in turn, from round 0, and counts what all agents send for them.

    This one simulates. One that really sends overrides `__call__` and `agree`, and keeps the same counts.
    """

    def __init__(self, network: Network) -> None:
        self.network, self._matrices = network, network.steps()
        self.steps = self.rounds = self.bytes = 0
        used = network.matrices != 0
        self._sent = np.cumsum([0, *(used.sum(axis=(1, 2)) - used.trace(axis1=1, axis2=2))]).tolist()

    def __call__(self, stack: Array) -> Array:
        """WΘ, for the next step's W."""
        before = self._vectors(self.rounds)
        self.steps, self.rounds = self.steps + 1, self.rounds + self.network.rounds
        self.bytes += (self._vectors(self.rounds) - before) * BYTES_PER_NUMBER * (np.size(stack) // len(stack))
        return next(self._matrices) @ stack

    def agree(self, values: Sequence[T], combine: Callable[[T, T], T]) -> T:
        """The agents' values, combined on the way up a spanning tree of a fixed network, and handed down again."""
        (parents, depth), held, found = self.tree, list(values), values[0]
        for agent, parent in parents.items():
            self.bytes += message_bytes(held[agent])
            held[parent] = found = combine(held[parent], _received(held[agent]))
        for agent, parent in reversed(parents.items()):
            self.bytes += message_bytes(held[parent])
            held[agent] = _received(held[parent])
        self.rounds += 2 * depth
        return found

    @cached_property
    def tree(self) -> tuple[dict[int, int], int]:
        """Each agent's parent in a spanning tree of the least depth, from the leaves up, and that depth."""
        hops, parents = shortest_path(self.network.base != 0, unweighted=True, return_predecessors=True)
        root = int(hops.max(axis=1).argmin())
        upward = np.argsort(-hops[root], kind="stable")[:-1].tolist()
        return {agent: int(parents[root, agent]) for agent in upward}, int(hops[root].max())

    def cost(self, steps: Any, width: int) -> tuple[Any, Any]:
        """The rounds and bytes that the first `steps` calls count, on stacks of `width` columns. It takes arrays."""
        rounds = steps * self.network.rounds
        periods, rest = divmod(rounds, self.network.period)
        # In floats, since the bytes of a long run with many rounds are beyond 64-bit integers.
        return rounds, (periods * float(self._sent[-1]) + np.take(self._sent, rest)) * BYTES_PER_NUMBER * width

    def _vectors(self, rounds: int) -> int:
        """One goes over each directed link in each round, whether it arrives or not."""
        periods, rest = divmod(rounds, len(self._sent) - 1)
        return int(periods * self._sent[-1] + self._sent[rest])


def _received(value: T) -> T:
    """A message shares no part with what its receiver holds. Pickle writes a shared part once, so that counts."""
    return value if isinstance(value, np.ndarray) else pickle.loads(pickle.dumps(value))


def message_bytes(value: object) -> int:
    """Those of an array's numbers, or else of the pickled object."""
    return value.nbytes if isinstance(value, np.ndarray) else len(pickle.dumps(value))
