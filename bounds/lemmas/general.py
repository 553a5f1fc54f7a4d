"""Facts about norms and networks that both proofs use."""

from sympy import sqrt

from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.lemmas import quantities as q
from bounds.lemmas.lemma import proof_step
from bounds.symbols import m, misfit, omega, psi2, rho

FEASIBLE = (ON_BOUNDARY, FEASIBLE_START)

CONE = proof_step(
    "cone-inequality", "Cone inequality", q.agent_norm, 2 * sqrt(psi2) * q.agent_length + 2 * misfit, FEASIBLE
)

LEMMAS = (
    CONE,
    proof_step(
        "cone-squared",
        "(29), the cone inequality squared",
        q.agent_norm**2,
        4 * (1 + q.epsilon) * psi2 * q.agent_length**2 + 4 * (1 + 1 / q.epsilon) * misfit**2,
        FEASIBLE,
    ),
    proof_step("decomposability", "R is decomposable", q.joined_norm, q.kept_norm + q.outside_norm, relation="="),
    proof_step("holder", "Hölder's inequality", q.agent_noise, q.agent_dual * q.agent_norm),
    proof_step("omega", "ω ≤ ρ√(m − 1)", omega, rho * sqrt(m - 1)),
)
