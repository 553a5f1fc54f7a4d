"""Synthetic problems, drawn from the paper's four statistical models."""

import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from solvers.problem.arrays import Array, InputError, images
from solvers.problem.covariance import Covariance
from solvers.problem.instance import Problem
from solvers.problem.network import Network
from solvers.problem.regularizers import NuclearBall
from solvers.problem.snapshot import seal

BOX_MARGIN = 2.0
"""The default box of matrix completion, in units of the largest entry of Θ*."""

_BLOCK = 2**21
"""Entries drawn at a time, so that temporaries stay small beside X."""

_THREADED = 2**24
"""The size of X from which the agents draw side by side."""

_SUMMED = 10_000


@dataclass(frozen=True, eq=False)
class Model:
    """y = ⟨x, θ*⟩ + σw with standard normal w, ‖θ*‖₂ = 1, and `samples` rows x of covariance Σ per agent."""

    name: str
    covariance: Covariance
    samples: int
    sparsity: int
    noise: float
    q: float = 0.0
    spikiness: float | None = None
    """The a of matrix completion's box ‖Θ‖_∞ ≤ a/√d."""
    shape: tuple[int, int] | None = None
    """The rows and columns of a matrix that is not square."""

    @property
    def is_matrix(self) -> bool:
        """Whether θ* is a matrix under the nuclear norm."""
        return self.name.startswith("matrix")

    @property
    def sides(self) -> tuple[int, int]:
        """The rows and columns of a matrix model's θ*."""
        return NuclearBall(1.0, shape=self.shape).sides(self.covariance.dim)

    @property
    def side(self) -> int:
        """How many entries or singular values θ* has."""
        return min(self.sides) if self.is_matrix else self.covariance.dim

    @property
    def scale(self) -> float:
        """√d, which is p for a p×p matrix."""
        return math.sqrt(self.covariance.dim)


def stream(seed: int, name: str, index: int = 0) -> np.random.Generator:
    """An independent generator for one named purpose, so that no draw shifts another."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


def magnitudes(side: int, sparsity: int, q: float) -> Array:
    """The sizes of θ*'s entries or singular values: s equal ones and, if q > 0, a tail that falls as j^(−1/q)."""
    _require_room(side, sparsity)
    sizes = np.minimum(sparsity / np.arange(1, side + 1), 1) ** (1 / q) if q else np.ones(sparsity)
    return sizes / np.linalg.norm(sizes)


def lq_radius(side: int, sparsity: int, q: float) -> float:
    """R_q, the sum of the q-th powers of `magnitudes`. It is s at q = 0, and costs little at any d."""
    _require_room(side, sparsity)
    if q == 0:
        return float(sparsity)
    last = min(side, sparsity + _SUMMED)

    def total(power: float) -> float:
        """Σ min(s/j, 1)^power, with an integral for the terms after the `last`."""
        summed = float(np.sum((sparsity / np.arange(sparsity + 1.0, last + 1)) ** power))
        start, stop = (last + 0.5) / sparsity, (side + 0.5) / sparsity
        rest = math.log(stop / start) if power == 1 else (start ** (1 - power) - stop ** (1 - power)) / (power - 1)
        return sparsity + summed + sparsity * rest

    return total(1) / total(2 / q) ** (q / 2)


def _require_room(side: int, sparsity: int) -> None:
    if sparsity > side:
        raise InputError(f"sparsity is {sparsity}, but dim is only {side}")


def signal(model: Model, rng: np.random.Generator) -> Array:
    """θ*, with random places and signs, or with uniformly random singular vectors."""
    sizes = magnitudes(model.side, model.sparsity, model.q)
    if model.is_matrix:
        left, right = (np.linalg.qr(rng.standard_normal((side, len(sizes))))[0] for side in model.sides)
        return ((left * sizes * rng.choice([-1, 1], len(sizes))) @ right.T).ravel()
    theta = np.zeros(model.side)
    theta[rng.choice(model.side, len(sizes), replace=False)] = rng.choice([-1, 1], len(sizes)) * sizes
    return theta


def draw(model: Model, network: Network, seed: int, first: int = 0) -> Problem:
    """One problem. Each agent's rows and noise come from streams of its own, which are counted from `first`."""
    theta, agents = signal(model, stream(seed, "signal")), range(first, first + network.agents)
    origin: dict[str, Any] = {"model": model.name, "samples": model.samples, "sparsity": model.sparsity}
    origin |= {"q": model.q, "lq_radius": lq_radius(model.side, model.sparsity, model.q)}
    origin |= {"noise": model.noise, "seed": seed}
    origin |= {"shape": list(model.shape)} if model.shape else {}
    streams = [stream(seed, "design", agent) for agent in agents]
    box, notes = None, []
    if model.q:
        kind = "of low rank" if model.is_matrix else "sparse"
        notes.append(f"θ* is weakly {kind}, with q = {model.q:g} and R_q = {origin['lq_radius']:.6g}.")
    if model.name == "matrix-completion":
        X, box = _entries(model, streams), _box(model, theta)
        origin["spikiness"] = box * model.scale
        notes.append(
            f"Entries are held within ±{box:.6g}. Corollary 2 rests on Lemma 6, not on Assumptions 3 and 4, which "
            "need nearly every entry observed several times. A verdict on Theorem 2 or 3 says nothing about that "
            "corollary: see `dgd2 corollaries`."
        )
    else:
        X = _rows(model, streams)
    noise = np.concatenate([stream(seed, "noise", agent).standard_normal(model.samples) for agent in agents])
    regularizer = "nuclear" if model.is_matrix else "l1"
    y = images(X, theta) + model.noise * noise
    problem = Problem.from_rows(
        seal(X), y, network, seal(theta), regularizer, Sigma=model.covariance, box=box, shape=model.shape
    )
    return replace(problem, origin=origin, notes=tuple(notes))


def _rows(model: Model, streams: list[np.random.Generator]) -> Array:
    """Rows Σ^½z, where z has independent standard normal entries, or signs in the sub-Gaussian model."""
    dim = model.covariance.dim
    X = np.empty((len(streams), model.samples, dim))
    height = max(_BLOCK // dim, 1)

    def fill(shard: Array, rng: np.random.Generator) -> None:
        for start in range(0, len(shard), height):
            block = shard[start : start + height]
            if model.name == "subgaussian":
                np.copysign(1.0, rng.random(out=block) - 0.5, out=block)
            else:
                rng.standard_normal(out=block)
            block[:] = model.covariance.correlate(block)

    # More threads than cores: with a few agents, an even share of the time ends sooner than whole turns.
    with ThreadPoolExecutor(8 if X.size >= _THREADED else 1) as pool:
        list(pool.map(fill, X, streams))
    return X.reshape(-1, dim)


def _entries(model: Model, streams: list[np.random.Generator]) -> csr_array:
    """Rows ±√d·vec(e_a e_bᵀ) at uniform places, drawn with replacement, so that Σ = I."""
    dim = model.covariance.dim
    places = np.concatenate([rng.integers(dim, size=model.samples) for rng in streams])
    signs = np.concatenate([rng.choice([-1.0, 1.0], model.samples) for rng in streams])
    return csr_array((model.scale * signs, places, np.arange(len(places) + 1)), shape=(len(places), dim))


def _box(model: Model, theta: Array) -> float:
    largest = float(np.abs(theta).max())
    if model.spikiness is None:
        return BOX_MARGIN * largest
    if model.spikiness / model.scale < largest:
        least = largest * model.scale * (1 + 1e-5)
        raise InputError(
            f"spikiness is {model.spikiness:g}, which puts this Θ* outside the box: use {least:.6g} or more"
        )
    return model.spikiness / model.scale
