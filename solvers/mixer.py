"""The mixing steps of one run, and what they cost."""

from typing import Any

import numpy as np

from solvers.problem import Array, Network

BYTES_PER_NUMBER = 8


class Mixer:
    """Applies the network's steps in turn, from round 0, and counts what all agents send for them.

    This one simulates. One that really sends overrides `__call__`, and keeps the same counts.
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
