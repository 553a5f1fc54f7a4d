"""From the stages to a bound on the distance from the fixed point, at every iteration."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from solvers.problem import Array

_BETWEEN = 8
_NEVER = 2**52
_RENEW = 0.98
"""The rate is renewed whenever the bound has fallen to this share."""

_WORTH = 1e-6
"""The energy is followed until the bound has fallen to this share of its start."""


@dataclass(frozen=True)
class Stage:
    """q·y + weight·z² ≥ (1 − q)‖e‖²_Q for every feasible e, where y + z = ‖e‖²_{I−Q} + ℓ(e). For ℓ1, z = ℓ(e)."""

    weight: float
    q: float

    @property
    def speed(self) -> float:
        """What ‖e‖_Q loses in an iteration, while that is less than the share 1 − q of it."""
        return math.sqrt((1 - self.q) / self.weight)


@dataclass(frozen=True)
class Energy:
    """V = ‖e‖²_M + 2γ(F − F^∞) falls too, and loses less than ‖e‖_Q does where M has negative eigenvalues."""

    mu: float
    linear: float
    """The share of ℓ that the stages take as it is, and do not square."""

    @property
    def keep(self) -> float:
        """k."""
        return (1 - self.mu) / (1 + self.mu)

    @property
    def gamma(self) -> float:
        """Enough for V to fall, and to be at least ‖e‖²_Q."""
        return max(self.mu / (1 - self.mu), 1 - self.keep)

    def after_one(self, height: float) -> float:
        """A bound on V at t = 1, from any start with ‖e‖_Q ≤ `height`."""
        most = max((self.gamma - 1 + self.keep) / self.keep, 2 * self.gamma, 2.0)
        return (most * height) ** 2 / (4 * (most - 1))

    def gain(self, weights: Array, gains: Array, level: float) -> float:
        """A σ with V⁺ ≤ V/(1 + 2σ), for as long as V is at most `level`."""
        slope = self.linear * (1 - gains) + 2 * self.gamma * gains
        on_ball = 2 * gains / (slope + np.sqrt(slope**2 + 4 * (1 - self.linear) ** 2 * (weights * level) * gains))
        return float(np.minimum(gains / (self.keep - gains * (1 - self.gamma)), on_ball).max())


@dataclass(frozen=True, eq=False)
class Descent:
    """From iteration `times[k]` on, ‖e‖_Q falls from `heights[k]` by the share `shares[k]` and rises by `residual`."""

    times: Array
    heights: Array
    shares: Array
    residual: float

    @classmethod
    def of(cls, stages: Sequence[Stage], height: float, residual: float, energy: Energy | None = None) -> "Descent":
        """From ‖e₀‖_Q ≤ `height`. Every stage must be well faster than the residual."""
        corners = [(0.0, 0.0), *sorted((stage.weight, 1 - stage.q) for stage in stages)]
        # The inequality of a stage is linear in (w, λ), so every point between two stages is one too.
        weights, gains = np.vstack([np.linspace(*ends, _BETWEEN + 1)[1:] for ends in pairwise(corners)]).T
        speeds, best, time, pieces = np.sqrt(gains / weights), float(gains.max()), 0.0, []
        least = 4 * residual / best
        height = max(height, least)
        level, worth = (energy.after_one(height), _WORTH * height) if energy else (math.inf, math.inf)
        while True:
            share = float(np.minimum(gains, speeds / height).max())
            pieces.append((time, height, share))
            # Each pass lowers the height or √V by 2%, and neither is followed below `least`: so the loop ends.
            helps = energy and math.sqrt(level) > max(time * residual, least) and height > max(worth, least)
            if share >= best and not helps:
                times, heights, shares = np.array(pieces).T
                return cls(times, heights, shares, residual)
            # The logarithm of what √V keeps in an iteration. It is known from t = 1 on.
            kept = -math.log1p(2 * energy.gain(weights, gains, level)) / 2 if energy and helps and time else 0.0
            count = math.ceil(math.log(_RENEW) / min(math.log1p(-share), kept)) if time else 1
            time, level = time + count, level * math.exp(2 * count * kept)
            height = float(_after(height, share, residual, np.float64(count)))
            height = min(height, max(math.sqrt(level) + time * residual, least))

    @property
    def reach(self) -> float:
        """The distance within which the run ends."""
        return self.residual / float(self.shares[-1]) + self.residual

    def distance(self, times: Array) -> Array:
        """The bound on ‖e_t‖ at each t ≥ 1."""
        piece = np.searchsorted(self.times, times - 1, side="right") - 1
        share = self.shares[piece]
        before = _after(self.heights[piece], share, self.residual, times - 1 - self.times[piece])
        return np.sqrt(1 - share) * before + self.residual

    def first_within(self, distance: float) -> int | None:
        """The first t ≥ 1 from which on ‖e_t‖ is at most `distance`, or None if no such t is proved."""
        first = bisect_left(range(_NEVER), True, 1, key=lambda t: self.distance(np.array([float(t)]))[0] <= distance)
        return first if first < _NEVER else None


def _after(height: float | Array, share: float | Array, residual: float, count: Array | np.float64) -> Array:
    level = residual / share
    return np.asarray(level + (height - level) * np.exp(count * np.log1p(-share)))
