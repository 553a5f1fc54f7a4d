"""Checks the stored evidence on γ and τ against the data. It shares no code with the search."""

import base64
import lzma
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from checks.core.certificates.arithmetic import FLOATS, Arithmetic, Numbers
from checks.core.certificates.claim import Claim, needed
from reports.records.problem import ConstantRecord, TauCertificate, TauWitness
from solvers.problem import EPSILON, Array, Problem

_GAMMAS = {"tau_g": {"lower": "gamma_g1", "upper": "gamma_g2"}, "tau_l": {"lower": "gamma_l", "upper": "gamma_l"}}
_SIGNS = {"lower": -1, "upper": 1}
_MOST_BALLS = 500
"""The largest d at which a form without a certificate is tried in balls."""

_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 1, "lc": 2, "lp": 2}]
"""Tells the compressor that the data comes in units of four bytes."""


def verify_tau(
    problem: Problem, constants: Mapping[str, ConstantRecord], arithmetic: Arithmetic = FLOATS
) -> Iterator[Claim]:
    """Both ends of both brackets. The forms come from the stored γ, so a missing certificate is noticed."""
    arithmetic = FLOATS if problem.sparse else arithmetic
    for name, gammas in _GAMMAS.items():
        tau, values = constants[name], {key: needed(constants[key].value, key) for key in gammas.values()}
        lower = needed(tau.lower, f"{name}.lower")
        designs: dict[int | None, Array] = {None: problem.X}
        if name == "tau_l":
            designs = {agent: X for agent, (X, _) in enumerate(problem.shards)}
        for key, gamma in values.items():
            if not gamma >= 0:
                yield Claim(f"{key} is not negative", gamma, 0.0, False)
        if not 0 <= lower <= (math.inf if tau.upper is None else tau.upper):
            yield Claim(f"{name} has 0 ≤ lower ≤ upper", lower, tau.upper, False)
        ends = [(lower, "estimated"), (tau.upper, "exact" if tau.upper == lower else "certified")]
        if tau.value is None or (tau.value, tau.basis) not in ends or "upper" not in tau.model_fields_set:
            yield Claim(f"{name} has this basis, as an end of its bracket", tau.basis, None, False)
        if lower > 0:
            witness = needed(tau.witness, f"{name}.witness")
            form = _Form(problem, designs[witness.agent], witness.agent, witness.side, values[gammas[witness.side]])
            shown = form.witnessed(witness)
            yield Claim(f"{name} is at least this, by its witness", lower, shown, lower <= shown)
        if tau.upper is None:
            continue
        stored = {(found.agent, str(found.side)): found for found in needed(tau.certificates, f"{name}.certificates")}
        for (agent, X), (side, key) in product(designs.items(), gammas.items()):
            form = _Form(problem, X, agent, side, values[key])
            where = f"{side} side" + ("" if agent is None else f", agent {agent}")
            if found := stored.get((agent, side)):
                claimed = min(found.bound, tau.upper)
                proved = form.proved(found, arithmetic) * (1 + 2 * EPSILON)
                claim = f"{name} is at most this, by a {found.method} certificate ({where})"
                yield Claim(claim, claimed, proved, proved <= claimed, arithmetic.name)
            else:
                least = form.least_gamma()
                how = form.vanishes_in(arithmetic, least)
                yield Claim(f"{key} needs no {name} ({where})", form.gamma, least, bool(how), how or FLOATS.name)


@dataclass(frozen=True, eq=False)
class _Form:
    """A = ±(H − Σ) − γΣ, where H is the Hessian of one agent or, for None, of all rows."""

    problem: Problem
    X: Array
    agent: int | None
    side: str
    gamma: float

    def _weight(self, arithmetic: Arithmetic = FLOATS) -> Numbers:
        return arithmetic.exact(1 if self.agent is None else self.problem.agents) / self.problem.rows

    def _matrix(self, arithmetic: Arithmetic) -> Numbers:
        sign, H = _SIGNS[self.side], arithmetic.dot(self.X.T, self.X) * self._weight(arithmetic)
        return sign * H - arithmetic.exact(self.problem.covariance.dense()) * (sign + arithmetic.exact(self.gamma))

    def witnessed(self, witness: TauWitness) -> float:
        """vᵀAv/R(v)²."""
        v = np.zeros(self.problem.dim)
        v[witness.index] = witness.entries
        if not v.any():
            return 0.0
        v /= np.abs(v).max()
        empirical = self._weight() * np.sum((self.X @ v) ** 2)
        population = self.problem.covariance.apply(v[None])[0] @ v
        value = _SIGNS[self.side] * (empirical - population) - self.gamma * population
        rounding = 4 * EPSILON * (empirical + (1 + self.gamma) * population)
        return float((value - rounding) / self.problem.ball.norm(v) ** 2)

    def least_gamma(self) -> float:
        """The γ from which A ⪯ 0, by the eigenvalues of Σ⁻¹H, with room for their rounding."""
        X, sigma = self.X, self.problem.covariance
        if self.problem.sparse:
            values = (X * X).sum(axis=0) / sigma.diagonal()
        elif len(X) < sigma.dim:
            values = np.append(np.linalg.eigvalsh(sigma.solve(X) @ X.T), 0)
        else:
            values = scipy.linalg.eigvalsh(X.T @ X, sigma.dense())
        values = self._weight() * values
        return float((_SIGNS[self.side] * (values - 1)).max() + EPSILON * sigma.L / sigma.mu * values.max())

    def vanishes_in(self, arithmetic: Arithmetic, least: float) -> str | None:
        """The strictest arithmetic that shows A ⪯ 0, if any does. There is no certificate, so balls may fail to."""
        if self.side == "lower" and self.gamma >= 1:
            return "exact"
        tried = arithmetic is not FLOATS and self.problem.dim <= _MOST_BALLS
        if tried and arithmetic.definite(-self._matrix(arithmetic)):
            return arithmetic.name
        return FLOATS.name if least <= self.gamma or self._defines_sigma() else None

    def _defines_sigma(self) -> bool:
        """Whether Σ is this very Hessian, as on tall data. Then A = −γΣ, whatever rounding makes of Σ⁻¹H."""
        X, sigma, share = self.X, self.problem.covariance, 4 * sum(self.X.shape) * EPSILON
        if self.problem.sparse:
            return np.allclose(self._weight() * (X * X).sum(axis=0), sigma.diagonal(), share, 0)
        if len(X) < sigma.dim:
            return False
        scale = np.sqrt(sigma.diagonal())
        return bool(np.all(np.abs(self._weight() * (X.T @ X) - sigma.dense()) <= share * np.outer(scale, scale)))

    def proved(self, certificate: TauCertificate, arithmetic: Arithmetic) -> float:
        """The bound on τ that a certificate gives. Any threshold and any matrices give a true one."""
        problem, top, threshold = self.problem, arithmetic.top, abs(certificate.threshold)
        dim, entrywise = problem.dim, problem.ball.entrywise
        diagonal = self._weight() * (self.X * self.X).sum(axis=0)
        # The rounding of A's entries.
        error = 2 * arithmetic.rounding * float(diagonal.max() + (1 + self.gamma) * problem.covariance.L)
        if problem.sparse:
            diagonal = _SIGNS[self.side] * diagonal - (_SIGNS[self.side] + self.gamma) * problem.covariance.diagonal()
            return max(float(diagonal.max()) + error, 0.0)
        A = self._matrix(arithmetic)
        if certificate.method == "spectral":
            return max(top(A) + error, 0.0)
        if certificate.method == "clipped":
            E = np.clip(arithmetic.middle(A), -threshold, threshold)
            np.fill_diagonal(E, threshold)
            return threshold + max(top(A - E) + error, 0.0) if entrywise else math.inf
        try:
            E = certificate.unit * unpack(certificate.split, dim)
            margin = np.abs(certificate.unit * unpack(certificate.margin, dim)) if entrywise else 0
        except ValueError:
            return math.inf
        if entrywise:
            B = np.where(np.eye(dim, dtype=bool), E, np.abs(E)) + margin
            # The two eigenvalues may be huge and cancel, and their rounding does not.
            sizes = sum(scipy.linalg.norm(each.ravel()) for each in (arithmetic.middle(A) - E, B - threshold))
            both = top(A - E) + top(arithmetic.exact(B) - threshold)
            return threshold + max(both + error + dim * arithmetic.rounding * sizes, 0.0)
        turned = arithmetic.exact(np.einsum("abcd->adcb", E.reshape(problem.ball.sides(dim) * 2)).reshape(dim, dim))
        return float(np.maximum(top(turned), top(-turned))) + max(top(A - E) + error, 0.0)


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
