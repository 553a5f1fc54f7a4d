"""Checks that a run is caught on a face of the ℓ1 ball. It builds M whole, and a basis of the face."""

import math

import numpy as np
import scipy.linalg

from solvers import Problem
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array

MOST_ENTRIES = 1200
"""The most agents × columns that a face may touch."""


def stretch(problem: Problem, form: Scheme, step: float) -> float:
    """At least ‖M‖₂, and at least 1."""
    largest = max(np.linalg.norm(X, 2) ** 2 + 8 * sum(X.shape) * EPSILON * np.sum(X**2) for X, _ in problem.shards)
    pull = step * problem.weight * float(largest)
    return (1 + 1e-12) * (1 + pull if form.beside else max(pull - 1, 1))


def face_of(problem: Problem, ahead: Array) -> tuple[bytes, float]:
    """For each agent, the signs of its projection, as int8, or zeros if it is inside the ball. And the least margin."""
    faces, margins, radius = [], [], problem.ball.radius
    for row in ahead:
        sizes = np.abs(row)
        if sizes.sum() < radius:
            faces.append(np.zeros(len(row)))
            margins.append((radius - sizes.sum()) / math.sqrt(len(row)))
        else:
            level = np.max((np.cumsum(np.sort(sizes)[::-1]) - radius) / np.arange(1, len(row) + 1))
            faces.append(np.sign(row) * (sizes > level))
            margins.append(min(level, np.abs(sizes - level).min()))
    return np.array(faces, np.int8).tobytes(), float(min(margins))


def contraction(problem: Problem, form: Scheme, step: float, faces: Array) -> float:
    """A bound on the norm of M between the directions of the faces."""
    columns = np.flatnonzero(np.any([face if face.any() else np.ones(len(face)) for face in faces], axis=0))
    if problem.agents * len(columns) > MOST_ENTRIES:
        return math.inf
    identity, bases = np.eye(len(columns)), []
    for face in faces:
        signs = face[columns]
        bases.append(identity[:, signs != 0] @ scipy.linalg.null_space([signs[signs != 0]]) if face.any() else identity)
    basis = scipy.linalg.block_diag(*bases)
    if not basis.size:
        return 0.0
    before, beside, after = (np.kron(factor, identity) for factor in form.factors(problem.network))
    blocks = [step * problem.weight * X[:, columns].T @ X[:, columns] for X, _ in problem.shards]
    matrix = basis.T @ after @ ((beside - scipy.linalg.block_diag(*blocks)) @ (before @ basis))
    size = 1 + max(map(np.trace, blocks))
    return float(
        scipy.linalg.svdvals(matrix)[0] + 16 * EPSILON * (problem.rows + len(basis)) * len(matrix) ** 0.5 * size
    )
