"""The convex quadratic F on which DGD² and DGD-CTA are projected gradient with step 1."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Indices, Problem
from solvers.problem.arrays import squared_rows

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """F(Θ) = ½⟨Θ, coupling·Θ⟩ + ½·scale·Σᵢ‖Xᵢ(mixing·Θ)ᵢ − yᵢ‖². Its Hessian is A = I − M."""

    coupling: Array
    mixing: Array
    shards: tuple[tuple[Array, Array], ...]
    scale: float
    step: float
    """α, by which a penalty is multiplied beside F."""
    mixing_error: float = 0.0
    """How far the W that it was made from may be from that of exact rounds: `Network.rounding`."""

    @classmethod
    def of(cls, problem: Problem, scheme: Scheme, step: float) -> "Quadratic":
        """That of a method whose M is symmetric."""
        before, beside, _ = ((factor + factor.T) / 2 for factor in scheme.factors(problem.network))
        kept = before @ beside @ before
        coupling = np.eye(problem.agents) - (kept + kept.T) / 2
        return cls(coupling, before, problem.shards, step * problem.weight, step, problem.network.rounding)

    @classmethod
    def pooled(cls, problem: Problem) -> "Quadratic":
        """The loss of one agent that holds all the data, scaled to a curvature of at most 1."""
        whole = cls(np.zeros((1, 1)), np.ones((1, 1)), ((problem.X, problem.y),), 1.0, 1.0)
        return replace(whole, scale=(scale := 1 / (whole.stiffness or 1.0)), step=scale * problem.rows)

    @property
    def dim(self) -> int:
        """d."""
        return self.shards[0][0].shape[1]

    @property
    def dense(self) -> bool:
        """Whether the design is an array."""
        return isinstance(self.shards[0][0], np.ndarray)

    @property
    def rank(self) -> int:
        """The most rows that the data's part of A needs."""
        return sum(min(X.shape) for X, _ in self.shards)

    @cached_property
    def lengths(self) -> Array:
        """The length of each agent's columns, (m, d)."""
        squares = [np.einsum("ij,ij->j", X, X) if self.dense else (X * X).sum(axis=0) for X, _ in self.shards]
        return np.sqrt(squares)

    @cached_property
    def stiffness(self) -> float:
        """A bound on the norm of the data's part of A, and on that of its absolute entries."""
        squares = self.lengths**2
        # A sparse design has one entry in each row, so its Hessian is diagonal.
        return self.scale * float((squares.sum(axis=1) if self.dense else squares).max())

    def gradient(self, stack: Array) -> Array:
        """∇F = Θ − MΘ − b."""
        return self.coupling @ stack + self.mixing @ self._slopes(stack)

    def _slopes(self, stack: Array) -> Array:
        pairs = zip(self.shards, self.mixing @ stack, strict=True)
        return self.scale * np.array([(X @ point - y) @ X for (X, y), point in pairs])

    def mixing_rounding(self, stack: Array) -> float:
        """A bound on how far `gradient` is from that for exact rounds. Both keep the mean, so only the rest counts."""
        apart, slopes = (float(np.linalg.norm(each - each.mean(axis=0))) for each in (stack, self._slopes(stack)))
        return self.mixing_error * ((3 + 2 * self.stiffness) * apart + slopes)

    def curvature(self, direction: Array) -> float:
        """⟨e, Ae⟩."""
        images = (X @ point for (X, _), point in zip(self.shards, self.mixing @ direction, strict=True))
        fitted = sum(float(image @ image) for image in images)
        return max(float(np.vdot(direction, self.coupling @ direction)), 0.0) + self.scale * fitted

    def rounding(self, stack: Array) -> float:
        """A bound on the norm of the rounding in `gradient`, with that of W's own entries."""
        agents, size = len(stack), np.abs(self.mixing) @ np.abs(stack)
        terms = np.count_nonzero(size.any(axis=0)) if self.dense else 1
        slopes = [
            (len(y) + terms + 8 * agents + 8) * np.linalg.norm(lengths) * (lengths @ point + np.linalg.norm(y))
            if self.dense
            else (len(y) + 8 * agents + 8) * np.linalg.norm(abs(X).T @ (abs(X) @ point + np.abs(y)))
            for (X, y), lengths, point in zip(self.shards, self.lengths, size, strict=True)
        ]
        mixed = (16 * agents + 8) * math.sqrt(agents * squared_rows(stack))
        return EPSILON * (mixed + self.scale * float(np.linalg.norm(slopes)))

    @property
    def slack(self) -> float:
        """A bound on how far A is from its `linear_part`: W has rounding, and so have tall shards once shortened."""
        rows = max(len(y) for _, y in self.shards)
        shortened = 8 * rows * self.dim if rows > self.dim or not self.dense else 0
        mixing = 16 * len(self.shards) * EPSILON + 3 * self.mixing_error
        return mixing * (1 + self.stiffness) + shortened * EPSILON * self.stiffness

    def on(self, columns: Indices | slice = _ALL) -> "Quadratic":
        """F on these columns alone, up to a constant and rounding, with no more rows than columns at any agent."""
        return replace(self, shards=tuple(self._short(X, y, columns) for X, y in self.shards))

    def _short(self, X: Array, y: Array, columns: Indices | slice) -> tuple[Array, Array]:
        """A tall shard is reduced in blocks of rows, since a QR of the whole would hold three copies of it."""
        width = X[:1, columns].shape[1]
        if len(y) <= width or not self.dense:
            return X[:, columns], y
        triangle, height = np.empty((0, width + 1)), max(4 * width, 4096)
        for top in range(0, len(y), height):
            block = np.column_stack([X[top : top + height, columns], y[top : top + height]])
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
        return np.ascontiguousarray(triangle[:width, :-1]), triangle[:width, -1]

    def linear_part(self) -> "Quadratic":
        """The same A up to rounding, from a dense design with at most d rows at each agent."""
        if self.dense:
            return self.on()
        roots = (row * (np.flatnonzero(row)[:, None] == np.arange(self.dim)) for row in self.lengths)
        return replace(self, shards=tuple((X, np.zeros(len(X))) for X in roots))

    def hessian_on(self, agent: Indices, column: Indices) -> Array:
        """The principal submatrix of A on these entries of Θ."""
        factor = np.vstack([X[:, column] * self.mixing[i, agent] for i, (X, _) in enumerate(self.shards)])
        return self.coupling[np.ix_(agent, agent)] * (column[:, None] == column) + self.scale * (factor.T @ factor)
