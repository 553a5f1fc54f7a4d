"""Facts about norms and networks that both proofs use."""

from sympy import sqrt

from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.lemmas import quantities as q
from bounds.lemmas.lemma import Lemma
from bounds.symbols import m, misfit, omega, psi2, rho

FEASIBLE = (ON_BOUNDARY, FEASIBLE_START)

CONE = Lemma("cone-inequality", "Cone inequality", q.agent_norm, 2 * sqrt(psi2) * q.agent_length + 2 * misfit, FEASIBLE)

LEMMAS = (
    CONE,
    Lemma(
        "cone-squared",
        "(29), the cone inequality squared",
        q.agent_norm**2,
        4 * (1 + q.epsilon) * psi2 * q.agent_length**2 + 4 * (1 + 1 / q.epsilon) * misfit**2,
        FEASIBLE,
    ),
    Lemma("decomposability", "R is decomposable", q.joined_norm, q.kept_norm + q.outside_norm, relation="="),
    Lemma("holder", "Hölder's inequality", q.agent_noise, q.agent_dual * q.agent_norm),
    Lemma("omega", "ω ≤ ρ√(m − 1)", omega, rho * sqrt(m - 1)),
)
