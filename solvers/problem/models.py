"""Synthetic problems, drawn from the paper's statistical models."""

import zlib
from dataclasses import replace

import numpy as np

from solvers.problem.arrays import Array, InputError
from solvers.problem.covariance import Covariance
from solvers.problem.instance import Problem
from solvers.problem.network import Network


def stream(seed: int, name: str, index: int = 0) -> np.random.Generator:
    """An independent generator for one named purpose, so that no draw shifts another."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


def sparse_signal(dim: int, sparsity: int, rng: np.random.Generator) -> Array:
    """A unit vector with `sparsity` entries of equal size, at random places and with random signs."""
    if sparsity > dim:
        raise InputError(f"sparsity is {sparsity}, but dim is only {dim}")
    theta = np.zeros(dim)
    theta[rng.choice(dim, sparsity, replace=False)] = rng.choice([-1, 1], sparsity) / np.sqrt(sparsity)
    return theta


def gaussian(network: Network, covariance: Covariance, samples: int, sparsity: int, noise: float, seed: int) -> Problem:
    """Rows from N(0, Σ) and y = Xθ* + σw, with `samples` rows per agent, each from its own stream."""
    theta = sparse_signal(covariance.dim, sparsity, stream(seed, "signal"))
    X = np.empty((network.agents, samples, covariance.dim))
    y = np.empty((network.agents, samples))
    for agent in range(network.agents):
        X[agent] = covariance.correlate(stream(seed, "design", agent).standard_normal(out=X[agent]))
        y[agent] = X[agent] @ theta + noise * stream(seed, "noise", agent).standard_normal(samples)
    origin = {"model": "gaussian", "samples": samples, "sparsity": sparsity, "noise": noise, "seed": seed}
    return replace(Problem.from_arrays(X, y, network, theta, Sigma=covariance), origin=origin)
