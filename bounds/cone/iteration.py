"""The linear part M of each DGD method: before its projection, the error is Me − α·noise."""

from dataclasses import dataclass

import numpy as np

from solvers.problem import EPSILON, Array, InputError, Network


@dataclass(frozen=True)
class Iteration:
    """M = after·(beside − αH)·before and noise = after·g. A factor is W where its flag is set, and else I."""

    before: bool
    beside: bool
    after: bool

    @property
    def symmetric(self) -> bool:
        """Whether M is."""
        return self.before == self.after

    def factors(self, network: Network) -> tuple[Array, Array, Array]:
        """The m×m matrices before, beside and after."""
        choices = {False: np.eye(network.agents), True: network.W}
        return choices[self.before], choices[self.beside], choices[self.after]


ITERATIONS = {
    "dgd2": Iteration(before=True, beside=False, after=True),
    "cta": Iteration(before=False, beside=True, after=False),
    "atc": Iteration(before=False, beside=False, after=True),
}


def safe_rho(network: Network) -> float:
    """ρ, raised for the rounding in one round's eigenvalues."""
    return float((network.base_rho + 4 * network.agents * EPSILON) ** network.rounds)


def iteration_of(method: str) -> Iteration:
    """The named method's, or an error that lists those that have one."""
    if method not in ITERATIONS:
        raise InputError(f"the cone bound covers {', '.join(ITERATIONS)}, not {method!r}")
    return ITERATIONS[method]
