"""The two matrix inequalities of the limit bound, decided by other routes than the search takes."""

import math
from dataclasses import dataclass

import numpy as np

from checks.core.certificates.claim import definite
from reports.records.theorem import Closing, StageRecord
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, Problem
from solvers.problem.covariance import Indices


@dataclass(frozen=True, eq=False)
class Linear:
    """A = I − M = `network` ⊗ I + UUᵀ. Column n of U is mixing[owner[n]] ⊗ rows[n]."""

    problem: Problem
    step: float
    network: Array
    mixing: Array
    rows: Array
    owner: Indices

    @classmethod
    def of(cls, problem: Problem, form: Scheme, step: float) -> "Linear":
        """Tall shards are replaced by square roots of their Hessians."""
        W, identity = problem.network.W, np.eye(problem.agents)
        mixing = W if form.before else identity
        roots = []
        for X, _ in problem.shards:
            if problem.sparse:
                lengths = np.sqrt((X * X).sum(axis=0))
                X = lengths * (np.flatnonzero(lengths)[:, None] == np.arange(problem.dim))
            elif len(X) > problem.dim:
                _, values, right = np.linalg.svd(X, full_matrices=False)
                X = values[:, None] * right
            roots.append(X)
        owner = np.repeat(np.arange(problem.agents), list(map(len, roots)))
        network = identity - mixing @ (W if form.beside else identity) @ mixing
        return cls(problem, step, network, mixing, math.sqrt(step * problem.weight) * np.vstack(roots), owner)

    def displacement(self, theta: Array) -> Array:
        """MΘ + b − Θ."""
        return -self.network @ theta - self.step * self.mixing @ self.problem.gradients(self.mixing @ theta)

    def times_a(self, away: Array) -> Array:
        """Ae."""
        images = np.einsum("nj,nj->n", self.rows, (self.mixing @ away)[self.owner])
        return self.network @ away + (self.mixing[:, self.owner] * images) @ self.rows

    def is_above(self, least: float) -> bool:
        """Whether M ⪰ least·I."""
        room = (1 - least) * np.eye(len(self.network)) - self.network
        if not definite(room):
            return False
        weights = self.mixing @ np.linalg.solve(room, self.mixing)
        return definite(np.eye(len(self.rows)) - (self.rows @ self.rows.T) * weights[self.owner][:, self.owner])

    def grows(self, keep: float, normal: Array, closing: Closing, stage: StageRecord) -> bool:
        """Whether keep·A + w·D ≻ (1 − q)I.

        That is B + VVᵀ ≻ 0 with B block diagonal, which holds if I + VᵀB⁻¹V is regular and has as many negative
        eigenvalues as B (Haynsworth).
        """
        agents, most = len(normal), math.sqrt(closing.cap / stage.weight)
        shares = np.where(np.eye(agents, dtype=bool), 1, 1 - closing.apart)
        gaps = np.minimum(np.abs(normal).max(axis=1, keepdims=True) - np.abs(normal), most)
        blocks = keep * self.network + stage.weight * closing.split * np.einsum("aj,ab,bj->jab", gaps, shares, gaps)
        spectrum = np.linalg.eigvalsh(blocks).ravel()
        # A slightly larger λ proves more, so take the one that leaves the blocks farthest from singular.
        candidates = (1 - stage.q) * (1 + np.linspace(0, 4e-4, 9))
        shift = max(candidates, key=lambda each: np.abs(spectrum - each).min())
        inverse = np.linalg.inv(blocks - shift * np.eye(agents))

        values, vectors = np.linalg.eigh(stage.weight * (1 - closing.split) * shares)
        capped = normal * (most / np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), most))
        planes = [root[:, None] * capped for root in (vectors * np.sqrt(values.clip(0))).T]
        mixing, count = math.sqrt(keep) * self.mixing, len(self.rows)
        core = np.eye(count + agents)
        for agent, own in enumerate(mixing):
            through = inverse @ own @ mixing.T
            core[:count, :count][self.owner == agent] += self.rows[self.owner == agent] @ (
                through[:, self.owner] * self.rows.T
            )
        for place, plane in enumerate(planes, count):
            image = np.einsum("jab,bj->aj", inverse, plane)
            core[place, :count] = core[:count, place] = np.einsum("nj,nj->n", self.rows, (mixing @ image)[self.owner])
            core[place, count:] += [np.vdot(image, other) for other in planes]
        scale = 1 / np.sqrt(np.abs(core).max(axis=1))
        found = np.linalg.eigvalsh(scale[:, None] * core * scale)
        clear = np.abs(found).min() > len(found) * EPSILON * np.abs(found).max()
        return bool(clear and np.count_nonzero(found < 0) == np.count_nonzero(spectrum < shift))

    def grows_curved(self, keep: float, theta: Array, closing: Closing, stage: StageRecord) -> bool:
        """The same for the nuclear ball, by a Cholesky factorization in each agent's own singular vectors."""
        ball, (agents, dim), weight = self.problem.ball, theta.shape, stage.weight / stage.q / 4
        ahead, most = theta + self.displacement(theta), math.sqrt(closing.cap / weight)
        turns, curves, flats, planes = [], [], [], []
        for matrix, inside in zip(ball.matrices(ahead), ball.matrices(ball.project_rows(ahead)), strict=True):
            left, _, right = np.linalg.svd(matrix)
            normal = left.T @ (matrix - inside) @ right.T
            sizes = np.append(normal.diagonal().clip(0), np.zeros(max(normal.shape)))
            rows, columns = (sizes.max() - sizes[:count] for count in normal.shape)
            turns.append(np.kron(left, right.T))
            curves.append(np.add.outer(*(np.minimum(x / (4 * ball.radius), closing.cap) for x in (rows, columns))))
            flats.append(turns[-1] * np.sqrt(np.outer(rows.clip(0, most), columns.clip(0, most))).ravel())
            planes.append(normal.ravel() * most / max(float(np.linalg.norm(normal)), most))
        factor = np.hstack([self.rows @ turn * self.mixing[self.owner, i, None] for i, turn in enumerate(turns)])
        turned, flat, plane = np.hstack(turns), np.hstack(flats), np.concatenate(planes)
        shares = np.where(np.eye(agents, dtype=bool), 1, 1 - closing.apart)
        shares, network = (np.kron(each, np.ones((dim, dim))) for each in (shares, self.network))
        total = keep * (network * (turned.T @ turned) + factor.T @ factor)
        total += weight * shares * (closing.split * flat.T @ flat + (1 - closing.split) * np.outer(plane, plane))
        total += np.diag(np.ravel(curves) - (1 - stage.q) / stage.q)
        return definite(total)
