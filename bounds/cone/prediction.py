"""What the cone bound predicts, and the evidence that a result stores for it."""

import math
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from bounds.cone import blocks
from bounds.cone.tangent import Witness
from bounds.prediction import Prediction
from solvers.problem import Array, InputError

NAME, TITLE = "cone", "Cone bound (this project's own)"


@dataclass(frozen=True, eq=False)
class Evidence:
    """An upper bound on q, or on q₊, and its source: `blocks`, `matrix` or `spectra`."""

    value: float
    source: str
    central: blocks.Certificate | None = None

    def stored(self) -> dict[str, Any]:
        """Its keys in a result."""
        described: dict[str, Any] = {"method": self.source, "bound": self.value}
        if found := self.central:
            described |= {"central": found.value, "thresholds": asdict(found.thresholds)}
            described |= {"index": found.index, "weights": found.weights}
        return described


@dataclass(frozen=True, eq=False)
class Path:
    """q_t, β_t and all that iteration t may add, αβ_t with its rounding, for each iteration of the run."""

    q: Array
    beta: Array
    push: Array
    methods: tuple[str, ...]
    """The certificates of which each q_t is the least."""
    central: Evidence | None = None

    def distances(self, start: float) -> Array:
        """The bounds on r₀, r₁, … from r₀ = `start`."""
        pairs = zip(self.q.tolist(), self.push.tolist(), strict=True)
        return np.array(list(accumulate(pairs, lambda r, pair: pair[0] * r + pair[1], initial=start)))

    def floor(self, period: int) -> float:
        """The top of the cycle that the envelope tends to, if the path repeats with this period. Else NaN."""
        shrinks = float(np.log(self.q[:period]).sum())
        if not shrinks < 0:
            return math.nan
        return float(self.distances(self.distances(0.0)[period] / -math.expm1(shrinks))[:period].max()) ** 2


@dataclass(frozen=True)
class ConeBound(Prediction):
    """r_t ≤ qᵗr₀ + (1 − qᵗ)√floor, with rate = q². Its `terms` are q, q_lower, beta and limit_floor.

    On a network that changes it follows its `path`, and q is the geometric mean of the q_t.
    """

    certificate: Evidence | None = None
    limit_certificate: Evidence | None = None
    witness: Witness | None = None
    rounds: int | None = None
    """Where q is not below 1, gossip rounds with which it would be."""
    rounds_help: bool = field(default=False, kw_only=True)
    """Whether q is not below 1, and was found to be with more rounds."""
    skipped: str | None = None
    """Why there is no upper bound on q."""
    path: Path | None = None

    def envelope(self, start: float, iterations: int) -> Array:
        """The bound on r_t², which is larger than rateᵗr₀² + floor."""
        if not self.rate < 1:
            return np.full(iterations + 1, math.nan)
        if not self.path:
            decay = self.terms["q"] ** np.arange(iterations + 1)
            return (decay * math.sqrt(start) + (1 - decay) * math.sqrt(self.floor)) ** 2
        if iterations > len(self.path.q):
            raise InputError(f"the bound along the path was made for {len(self.path.q)} iterations, not {iterations}")
        with np.errstate(over="ignore"):
            return self.path.distances(math.sqrt(start))[: iterations + 1] ** 2

    def evidence(self) -> dict[str, Any]:
        """The certificates or the path, and the non-zero entries of the witness."""
        stored: dict[str, Any] = {"skipped": self.skipped, "witness": None}
        if found := self.witness:
            index = np.flatnonzero((found.u != 0) | (found.v != 0))
            stored["witness"] = {"index": index, "u": found.u[index], "v": found.v[index]}
        if path := self.path:
            stored["path"] = vars(path) | {"central": path.central and path.central.stored()}
        certificates = {"certificate": self.certificate, "limit_certificate": self.limit_certificate}
        return stored | {key: each and each.stored() for key, each in certificates.items()}
