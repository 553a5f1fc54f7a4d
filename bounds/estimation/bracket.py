"""τ between a witness and a certificate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from bounds.constants import Constant
from bounds.estimation.certificate import certify
from bounds.estimation.hessian import Deviation
from bounds.estimation.witness import Witness, find_witness
from solvers.problem import Ball

CERTIFICATE_DIM = 2000
"""The largest d for which τ gets a certificate by default. It takes d² memory and d³ time."""


@dataclass(frozen=True, eq=False)
class Bracket:
    """lower ≤ τ ≤ upper. `upper` is infinite without a certificate."""

    lower: float = 0.0
    upper: float = 0.0
    witness: Witness | None = None

    @property
    def constant(self) -> Constant:
        """τ as the theorems take it."""
        return Constant.between(self.lower, self.upper)


ZERO = Bracket()


def bracket(forms: Iterable[Deviation], ball: Ball, certificate_dim: int, known: Bracket = ZERO) -> Bracket:
    """Bracket the one τ that serves all `forms`, and those already behind `known`."""
    open_forms = [form for form in forms if not form.vanishes]
    lower, upper, best = known.lower, known.upper, known.witness
    witnesses = sorted((find_witness(form, ball) for form in open_forms), key=lambda found: -found.value)
    for witness in witnesses:
        if witness.value > lower:
            lower, best = witness.value, witness
        small = witness.form.hessian.covariance.dim <= certificate_dim
        upper = max(upper, certify(witness.form, ball, max(lower, upper)) if small else math.inf)
    return Bracket(lower, upper, best)
