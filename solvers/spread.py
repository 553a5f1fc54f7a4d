"""The status of a run on a network that changes. Such a run need have no fixed point: its error keeps a spread."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from solvers.problem import Array, Network

_SHORTEST_WINDOW = 10
_LONGEST_WAIT = 2000
_BLOCKS = 4

_DRIFT_TO_STOP, _DRIFT_TO_NAME = 0.1, 0.3
"""The share of the variance that may lie between blocks, for a run to stop early and for one that has ended."""

_NOTICEABLE = 0.05
"""Squared moves below this share of the error are no oscillation that matters."""


class Watch:
    """Follows one run, whose method mixes `mixes` times in an iteration."""

    def __init__(self, network: Network, mixes: int, patience: int) -> None:
        steps = network.distinct_steps or 10 / min(network.loss, 1 - network.loss) / network.rounds
        # Within this many iterations a period has passed, or each link has all but surely both worked and failed.
        self._window = max(_SHORTEST_WINDOW, steps if network.distinct_steps else steps / mixes)
        self._shortest = 4 * min(self._window, _LONGEST_WAIT / 4)
        self._due = max(patience, self._shortest)
        self._still = 0

    def note(self, still: bool) -> None:
        """Count one more iteration, which was `still` if it moved by no more than the tolerance."""
        self._still = self._still + 1 if still else 0

    def status(self, errors: list[float], moves: list[float], last: bool) -> Literal["converged", "stationary"] | None:
        """What the run has become, if anything. Unless this is its `last` iteration, drift is tested now and then."""
        done = len(moves)
        if self._still >= self._window:
            return "converged"
        if done < self._shortest or not (last or done >= self._due):
            return None
        self._due, half = 1.2 * done, done // 2
        most = _DRIFT_TO_NAME if last else _DRIFT_TO_STOP
        series = errors[done + 1 - half : done + 1], moves[-half:]
        return "stationary" if self._still >= half or all(_drift(each) < most for each in series) else None


def _drift(values: list[float]) -> float:
    """The share of the variance of the logarithms that lies between consecutive blocks. A trend has nearly all."""
    blocks = np.array(values[len(values) % _BLOCKS :]).reshape(_BLOCKS, -1)
    logs = np.log(np.maximum(blocks, max(1e-6 * blocks.mean(), 1e-300)))
    # Steady values, to rounding, have no drift. It is then for the other series to tell.
    return float(logs.mean(axis=1).var() / (logs.var() + 1e-28))


def may_oscillate(errors: list[float], moves: list[float]) -> bool:
    """Whether the last moves are long enough, and have kept enough of their length, for `stays_apart` to be asked."""
    done, window = len(moves), min(_SHORTEST_WINDOW, len(moves) // 2)
    recent = sum(moves[done - window :])
    return done > 2 and recent >= max(
        _NOTICEABLE * sum(errors[done + 1 - window : done + 1]), 0.1 * sum(moves[-2 * window : -window])
    )


def stays_apart(run: Iterator[Array], other: Iterator[Array]) -> bool:
    """Whether two runs, from consecutive iterates and on the same draws, differ by a gap that turns and does not close.

    On a fixed network that gap is the move itself. Here it is the part of the move that is not the network's doing.
    """
    gaps = (a - b for a, b in zip(run, other, strict=True))
    sizes, lengths, turns = np.array(
        [(np.vdot(b, b), math.sqrt(np.vdot(a, a) * np.vdot(b, b)), np.vdot(a, b)) for a, b in pairwise(gaps)]
    ).T
    half = len(sizes) // 2
    return bool(sizes[-half:].sum() > 0.5 * sizes[:half].sum() and turns[-half:].sum() < 0.5 * lengths[-half:].sum())
