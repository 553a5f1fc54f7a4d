"""A few numbers that tell one problem from another.

A hash would differ between machines, which round the same synthetic or standardized data differently.
"""

import numpy as np
import scipy.linalg

from reports.records.problem import ProblemRecord
from solvers import InputError, Network, Problem
from solvers.problem import Array

_TOLERANCE = 1e-9


def fingerprint(problem: Problem) -> dict[str, list[float]]:
    """For each array, its norm and its product with a fixed vector. A matrix is first applied to that vector."""
    vectors = agents_vectors(problem) | network_vectors(problem.network)
    vectors["Sigma"] = problem.covariance.apply(_probe(problem.dim)[None])[0]
    # θ̂ follows from the data and the radius, but only to the solver's accuracy.
    if problem.reference is None:
        vectors["theta_star"] = problem.theta_star
    if problem.penalty:
        vectors["penalty"] = np.atleast_1d(problem.penalty.value(_probe(problem.dim)))
    if not problem.quadratic:
        vectors["loss"] = problem.datafit.value(_probe(problem.rows), problem.y)
    return summarized(vectors)


def agents_vectors(problem: Problem) -> dict[str, Array]:
    """Those in which each agent has its own consecutive entries."""
    probe = _probe(problem.dim)
    return {"X": problem.X @ probe, "y": problem.y, "theta0": problem.theta0 @ probe}


def network_vectors(network: Network) -> dict[str, Array]:
    """The weights, and what tells one draw of losses from another."""
    losses = np.append(np.random.default_rng(network.seed).random(4), network.loss)
    gossip = {} if network.gossip == "plain" else {network.gossip: np.ones(1)}
    return {"W": network.base.ravel()} | gossip | ({"losses": losses} if network.loss else {})


def summarized(vectors: dict[str, Array]) -> dict[str, list[float]]:
    """Two numbers for each."""
    return {name: [scipy.linalg.norm(vector), float(vector @ _probe(len(vector)))] for name, vector in vectors.items()}


def require_same(problem: Problem, stored: ProblemRecord) -> None:
    """Refuse a problem other than the one that a result's `problem` describes."""
    if stored.fingerprint is None:
        raise InputError("this result was stored without its certificates: run its command again")
    sizes = {"dim": problem.dim, "shards": np.diff(problem.offsets).tolist(), "regularizer": problem.ball.name}
    differing = [name for name, value in sizes.items() if getattr(stored, name) != value]
    if not differing:
        found, expected = fingerprint(problem), stored.fingerprint
        for name in found | expected:
            both = name in found and name in expected
            if not (both and np.allclose(found[name], expected[name], rtol=0, atol=_TOLERANCE * found[name][0])):
                differing.append(name)
        if not (problem.penalty or np.isclose(problem.ball.radius, stored.radius, _TOLERANCE, 0)):
            differing.append("radius")
    if differing:
        raise InputError(f"this is not the problem that the result was made from: it differs in {', '.join(differing)}")


def _probe(length: int) -> Array:
    """No entry is near 0, and the signs follow no pattern that data is likely to share."""
    phase = np.arange(1, length + 1) * ((5**0.5 - 1) / 2)
    phase -= np.floor(phase)
    return np.where(phase < 0.5, phase - 1, phase)
