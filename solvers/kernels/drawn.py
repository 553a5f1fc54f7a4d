"""Screening where the mixing steps differ much, so that each is bounded once it has been drawn.

Where Θ is zero in column j, agent i projects uᵢⱼ = s Σₗ Aᵢₗ xₗⱼᵀrₗ. Agent l's last pass over its rows took xₗⱼᵀaₗ
for a unit anchor aₗ. With rₗ = cₗaₗ + eₗ,

    |uᵢⱼ| ≤ |s|(|Σₗ Aᵢₗ cₗ xₗⱼᵀaₗ| + Σₗ |Aᵢₗ|‖eₗ‖‖xₗⱼ‖).

That takes m² products for a column in place of N. The few columns whose bound reaches an agent's threshold are read.
Costs are counted in columns, and never decide what an iterate is.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from solvers.kernels.batch import Batch
from solvers.kernels.working import Design, WorkingSet
from solvers.problem import Array, Indices
from solvers.problem.arrays import GATHER

Singles = NDArray[np.float32]

LEAST_ENTRIES = 2**21
"""On a smaller X, Python's work in each iteration outweighs the gain."""

LEAST_BLEND = 0.3
"""Steps that are nearer than this to the mean share one bound."""

_BLOCK = 8192
_NEAR = 0.9
"""When a column joins, so do those that reach this share of a threshold."""


def _scores(products: Singles, norms: Singles, along: Singles, across: Singles, out: Singles) -> None:
    """Set `out` to the largest entry in each column of |along·products| + across·norms."""
    for block in (slice(start, start + _BLOCK) for start in range(0, len(out), _BLOCK)):
        (np.abs(along @ products[:, block]) + across @ norms[:, block]).max(axis=0, out=out[block])


class _Anchors:
    """What each agent's last pass found. It is held in single precision, in units of the longest column."""

    def __init__(self, design: Design) -> None:
        self._X, self._starts, self._sizes = design.X, design.offsets[:-1], np.diff(design.offsets)
        self._rows = [slice(start, start + size) for start, size in zip(self._starts, self._sizes, strict=True)]
        norms = np.sqrt([np.einsum("ij,ij->j", self._X[rows], self._X[rows]) for rows in self._rows])
        self._unit = float(norms.max()) or 1.0
        self._norms, self._products = (norms / self._unit).astype(np.float32), np.zeros(norms.shape, np.float32)
        self._anchor = np.zeros(len(design.y))

    def split(self, residual: Array) -> tuple[Array, Array]:
        """Each cₗ and ‖eₗ‖."""
        along = np.add.reduceat(residual * self._anchor, self._starts)
        return along, np.sqrt(np.add.reduceat((residual - along.repeat(self._sizes) * self._anchor) ** 2, self._starts))

    def renew(self, residual: Array, agents: Indices) -> None:
        """Read these agents' rows."""
        for agent in agents:
            rows = self._rows[agent]
            self._anchor[rows] = anchor = residual[rows] / (np.linalg.norm(residual[rows]) or 1.0)
            self._products[agent] = (anchor / self._unit) @ self._X[rows]

    def bounds(self, weights: Array, residual: Array) -> Singles:
        """For each column, at least the largest entry of |`weights`·(xₗⱼᵀrₗ)ₗ|, wherever that reaches 1."""
        along, across = self.split(residual)
        across = np.abs(weights) * (self._unit * (across + (len(along) + 8) * 2.0**-22 * (np.abs(along) + across)))
        out = np.empty(len(self._products[0]), np.float32)
        if across.max() < 1e20:
            centre = (self._unit * along * weights).astype(np.float32)
            _scores(self._products, self._norms, centre, across.astype(np.float32), out)
        else:
            out[:] = np.inf
        return out

    def values(self, weights: Array, residual: Array, columns: Indices) -> Array:
        """That largest entry itself."""
        products = np.add.reduceat(self._X.take(columns, axis=1) * residual[:, None], self._starts)
        return np.asarray(np.abs(weights @ products).max(axis=0))


def suits(working: WorkingSet) -> bool:
    """Whether a run is one for this module."""
    working.steps.ahead(working.left)
    mixes = working.sparsity.mix is not None and working.steps.blend > LEAST_BLEND
    return mixes and not len(working.penalty.weights) and working.design.X.size >= LEAST_ENTRIES


def run(working: WorkingSet, most: int, allowance: float) -> Iterator[Batch]:
    """Iterate on at most `most` columns, until that has lately cost `allowance` more than reading all would."""
    iteration, credit = _Iteration(working, most), allowance
    while working.left and credit > 0 and (following := iteration.following()) is not None:
        yield working.accept(*following)
        if working.done % 16 == 0 and working.width > 4 * len(used := working.used()) + 256:
            working.select(used)
        credit, iteration.cost = min(credit + working.dim - iteration.cost, allowance), 0.0


class _Iteration:
    """Makes the next iterate, with the columns that it needs."""

    def __init__(self, working: WorkingSet, most: int) -> None:
        self._working, self._anchors, self._most = working, _Anchors(working.design), most
        self._scoring = 1e-10 * len(working.theta) ** 2 / working.column_seconds
        self._waste = self.cost = 0.0

    def following(self) -> tuple[Array, Array] | None:
        """The iterate on the working columns and its measures, or None if it needs too many."""
        working, anchors, dim = self._working, self._anchors, self._working.dim
        after = working.steps.ahead(working.left)[working.sparsity.mix]
        following, residual, thresholds = self._attempt(), working.residual, working.thresholds
        stale = np.ones(len(after), bool)
        while np.isfinite(following[0]).all():
            # Without a threshold every column is in doubt, and the bounds only rank them.
            binds = thresholds.min() > 0
            unit = thresholds[:, None] if binds else working.penalty.size
            weights, held = working.sparsity.scale * after / unit, working.columns
            assert held is not None
            bounds = anchors.bounds(weights, residual)
            bounds[held] = 0
            doubts = np.flatnonzero(bounds >= (1 if binds else 0))
            self.cost += self._scoring * dim
            # An agent's pass is due once the doubts have cost as much as it does.
            if self._waste + GATHER * len(doubts) > dim / len(after) and stale.any():
                remainders = np.where(stale, anchors.split(residual)[1], -1)
                agents = np.flatnonzero(remainders >= remainders.max() / 2)
                anchors.renew(residual, agents)
                stale[agents], self._waste, self.cost = False, 0.0, self.cost + dim * len(agents) / len(after)
                continue
            if exact := binds and len(doubts) <= dim / GATHER:
                values = anchors.values(weights, residual, doubts)
                self._waste, self.cost = self._waste + GATHER * len(doubts) / 8, self.cost + GATHER * len(doubts)
                if values.max(initial=0) < 1:
                    return following
                joining = doubts[values >= _NEAR]
            else:
                # Few columns give too low a threshold, so the strongest come first, and raise it.
                count = min(2 * len(held) + 64, dim)
                joining = np.argpartition(bounds, -count)[-count:]
            columns = np.union1d(held, joining)
            if not len(held) < len(columns) <= self._most:
                break
            self.cost += GATHER * working.select(columns)
            following = self._attempt()
            if exact:  # More columns only raise the thresholds.
                return following
        return None

    def _attempt(self) -> tuple[Array, Array]:
        self.cost += self._working.width
        return self._working.attempt()[:2]
