"""Checks the stored evidence on γ and τ against the data. It shares no code with the search."""

import base64
import lzma
import math
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from checks.core.certificates.claim import Claim, needed
from reports.records.problem import ConstantRecord, TauCertificate, TauWitness
from solvers.problem import EPSILON, Array, Problem

_GAMMAS = {"tau_g": {"lower": "gamma_g1", "upper": "gamma_g2"}, "tau_l": {"lower": "gamma_l", "upper": "gamma_l"}}
_SIGNS = {"lower": -1, "upper": 1}
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 1, "lc": 2, "lp": 2}]
"""Tells the compressor that the data comes in units of four bytes."""


def verify_tau(problem: Problem, constants: Mapping[str, ConstantRecord]) -> Iterator[Claim]:
    """Both ends of both brackets. The forms come from the stored γ, so a missing certificate is noticed."""
    sigma = problem.covariance
    for name, gammas in _GAMMAS.items():
        tau, values = constants[name], {key: needed(constants[key].value, key) for key in gammas.values()}
        lower = needed(tau.lower, f"{name}.lower")
        hessians: dict[int | None, tuple[Array, float]] = {None: (problem.X, 1 / problem.rows)}
        if name == "tau_l":
            hessians = {i: (X, problem.weight) for i, (X, _) in enumerate(problem.shards)}
        for key, gamma in values.items():
            if not gamma >= 0:
                yield Claim(f"{key} is not negative", gamma, 0.0, False)
        if not 0 <= lower <= (math.inf if tau.upper is None else tau.upper):
            yield Claim(f"{name} has 0 ≤ lower ≤ upper", lower, tau.upper, False)
        if lower > 0:
            witness = needed(tau.witness, f"{name}.witness")
            gamma = values[gammas[witness.side]]
            shown = _witnessed(problem, *hessians[witness.agent], gamma, witness)
            yield Claim(f"{name} is at least this, by its witness", lower, shown, lower <= shown)
        if tau.upper is None:
            continue
        stored = {(found.agent, str(found.side)): found for found in needed(tau.certificates, f"{name}.certificates")}
        for agent, (X, weight) in hessians.items():
            for side, key in gammas.items():
                gamma, where = values[key], f"{side} side" + ("" if agent is None else f", agent {agent}")
                if found := stored.get((agent, side)):
                    claimed = min(found.bound, tau.upper)
                    proved = _proved(problem, X, weight, gamma, found)
                    claim = f"{name} is at most this, by a {found.method} certificate ({where})"
                    yield Claim(claim, claimed, proved, proved <= claimed)
                else:
                    least = _least_gamma(problem, X, weight, side)
                    rounding = 8 * sigma.dim * EPSILON * sigma.L / sigma.mu
                    yield Claim(f"{key} needs no {name} ({where})", gamma, least, least <= gamma + rounding)


def _witnessed(problem: Problem, X: Array, weight: float, gamma: float, witness: TauWitness) -> float:
    """vᵀAv/R(v)²."""
    v = np.zeros(problem.dim)
    v[witness.index] = witness.entries
    if not v.any():
        return 0.0
    v /= np.abs(v).max()
    empirical, population = weight * np.sum((X @ v) ** 2), problem.covariance.apply(v[None])[0] @ v
    form = _SIGNS[witness.side] * (empirical - population) - gamma * population
    return float((form - 4 * EPSILON * (empirical + (1 + gamma) * population)) / problem.ball.norm(v) ** 2)


def _least_gamma(problem: Problem, X: Array, weight: float, side: str) -> float:
    """The γ from which A ⪯ 0, by the eigenvalues of Σ⁻¹H."""
    if problem.sparse:
        values = weight * (X * X).sum(axis=0) / problem.covariance.diagonal()
    elif len(X) < problem.dim:
        values = np.append(np.linalg.eigvalsh(weight * (problem.covariance.solve(X) @ X.T)), 0)
    else:
        values = scipy.linalg.eigvalsh(weight * (X.T @ X), problem.covariance.dense())
    return max(float((_SIGNS[side] * (values - 1)).max()), 0.0)


def _proved(problem: Problem, X: Array, weight: float, gamma: float, certificate: TauCertificate) -> float:
    """The bound on τ that a certificate gives. Any threshold and any matrices give a true one."""
    sign, dim, entrywise = _SIGNS[certificate.side], problem.dim, problem.ball.entrywise
    if problem.sparse:
        diagonal = sign * weight * (X * X).sum(axis=0) - (sign + gamma) * problem.covariance.diagonal()
        return max(float(diagonal.max()), 0.0)
    A = sign * weight * (X.T @ X) - (sign + gamma) * problem.covariance.dense()
    if certificate.method == "spectral":
        return max(_top(A), 0.0)
    threshold = abs(certificate.threshold)
    if certificate.method == "clipped":
        E = np.clip(A, -threshold, threshold)
        np.fill_diagonal(E, threshold)
        return threshold + max(_top(A - E), 0.0) if entrywise else math.inf
    try:
        E = certificate.unit * unpack(certificate.split, dim)
        margin = np.abs(certificate.unit * unpack(certificate.margin, dim)) if entrywise else 0
    except ValueError:
        return math.inf
    if entrywise:
        B = np.where(np.eye(dim, dtype=bool), E, np.abs(E)) + margin
        # The two eigenvalues may be huge and cancel, and their rounding does not.
        rounding = dim * EPSILON * (scipy.linalg.norm((A - E).ravel()) + scipy.linalg.norm((B - threshold).ravel()))
        return threshold + max(_top(A - E) + _top(B - threshold) + rounding, 0.0)
    turned = np.einsum("abcd->adcb", E.reshape(problem.ball.sides(dim) * 2)).reshape(dim, dim)
    return max(_top(turned), _top(-turned)) + max(_top(A - E), 0.0)


def _top(M: Array) -> float:
    """λ_max, with room for the rounding of M's entries. It raises on any that is not finite."""
    return float(scipy.linalg.eigvalsh(M)[-1] + 2 * EPSILON * scipy.linalg.norm(M.ravel()))


def pack(matrix: NDArray[np.int32]) -> str:
    """A symmetric matrix as text: its lower triangle by rows, in little-endian int32, then xz, then base64."""
    triangle = matrix[np.tri(len(matrix), dtype=bool)].astype("<i4")
    return base64.b64encode(lzma.compress(triangle.tobytes(), filters=_FILTERS)).decode()


def unpack(text: str, dim: int) -> NDArray[np.float64]:
    """The d×d matrix. Damaged text raises ValueError, and is never expanded beyond that size."""
    size, reader = 2 * dim * (dim + 1), lzma.LZMADecompressor()
    try:
        content = reader.decompress(base64.b64decode(text, validate=True), size + 1)
    except lzma.LZMAError as error:
        raise ValueError(str(error)) from error
    if len(content) != size or not reader.eof:
        raise ValueError(f"it does not hold a {dim}×{dim} matrix")
    matrix = np.zeros((dim, dim))
    matrix[np.tri(dim, dtype=bool)] = np.frombuffer(content, "<i4")
    return matrix + np.tril(matrix, -1).T
