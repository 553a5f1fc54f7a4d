"""τ between a witness and a certificate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bounds.estimation.certificate import Certificate, certify, certify_split
from bounds.estimation.hessian import Deviation, DiagonalHessian
from bounds.estimation.relaxation import relax
from bounds.estimation.witness import Witness, find_witness, improve_witness
from bounds.prediction import Constant
from solvers.problem import Ball

CERTIFICATE_DIM = 2000
"""The largest d for which τ gets a certificate by default. It takes d² memory and d³ time."""

_MOST_STEPS = 150
_FEWEST_STEPS = 15
_WORK = 3e10
"""Unasked, the ADMM steps on one bracket times d³ stay below this: about 8 s."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known about one form that does not vanish."""

    witness: Witness
    certificate: Certificate | None = None

    @property
    def upper(self) -> float:
        """The certificate's bound, or infinity."""
        return self.certificate.bound if self.certificate else math.inf


@dataclass(frozen=True, eq=False)
class Bracket:
    """lower ≤ τ ≤ upper, for the one τ that serves several forms. `upper` is infinite without a certificate."""

    evidence: tuple[Evidence, ...] = ()

    @property
    def witness(self) -> Witness | None:
        """The best witness, if it shows that τ > 0."""
        found = (each.witness for each in self.evidence if each.witness.value > 0)
        return max(found, key=lambda witness: witness.value, default=None)

    @property
    def lower(self) -> float:
        """What the best witness shows."""
        return self.witness.value if self.witness else 0.0

    @property
    def upper(self) -> float:
        """What the weakest certificate shows."""
        return max((each.upper for each in self.evidence), default=0.0)

    @property
    def constant(self) -> Constant:
        """τ as the theorems take it."""
        return Constant.between(self.lower, self.upper)


ZERO = Bracket()


@dataclass(frozen=True)
class Search:
    """Brackets τ for the norm of `ball`. A `patient` search narrows to the end, whatever that takes."""

    ball: Ball
    certificate_dim: int | None = None
    patient: bool = False

    def bracket(self, forms: Iterable[Deviation], known: Bracket = ZERO) -> Bracket:
        """The quick bracket on the τ that serves all `forms`, and those already behind `known`."""
        limit = CERTIFICATE_DIM if self.certificate_dim is None else self.certificate_dim
        witnesses = (find_witness(form, self.ball) for form in forms if not form.vanishes)
        for witness in sorted(witnesses, key=lambda found: -found.value):
            hessian = witness.form.hessian
            affordable = hessian.covariance.dim <= limit or isinstance(hessian, DiagonalHessian)
            enough = max(witness.value, known.upper)
            certificate = certify(witness.form, self.ball, enough) if affordable else None
            known = Bracket((*known.evidence, Evidence(witness, certificate)))
        return known

    def narrow(self, known: Bracket, limit: float = 0.0) -> Bracket:
        """Search harder at both ends: unless patient, only while that may place τ on one side of `limit`."""
        limit, harmless = (math.inf, 0.0) if self.patient else (limit, limit)
        evidence = sorted(known.evidence, key=lambda each: -each.witness.value)
        enough = known.lower

        def matters(each: Evidence) -> bool:
            return enough <= limit and each.upper > max(enough, harmless) and not _final(each)

        for place, each in enumerate(evidence):
            if matters(each):
                evidence[place] = replace(each, witness=improve_witness(each.witness, self.ball, self.patient))
                enough = max(enough, evidence[place].witness.value)
        forms = sum(map(matters, evidence))
        for place, each in enumerate(evidence):
            if each.certificate and matters(each):
                evidence[place] = replace(each, certificate=self._refine(each.certificate, forms, enough, limit))
            enough = max(enough, evidence[place].upper)
        return Bracket(tuple(evidence))

    def _refine(self, known: Certificate, forms: int, enough: float, limit: float) -> Certificate:
        form = known.form
        affordable = int(_WORK / (forms * form.hessian.covariance.dim**3))
        steps = _MOST_STEPS if self.patient else min(affordable, _MOST_STEPS)
        if steps < _FEWEST_STEPS:
            return known
        # A little below `enough`, so that the rounding of the stored split does not lift it back above.
        proposal = relax(form.dense(), self.ball, known.bound, steps, 0.97 * enough, limit)
        if not 0 < proposal.value < known.bound:
            return known
        found = certify_split(form, self.ball, proposal.value, *proposal.point)
        return found if found.bound < known.bound else known


def _final(evidence: Evidence) -> bool:
    """Whether the form has been narrowed already, or is diagonal and so was settled at once."""
    split = evidence.certificate is not None and evidence.certificate.method == "split"
    return split or isinstance(evidence.witness.form.hessian, DiagonalHessian)
