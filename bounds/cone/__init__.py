"""The cone bound, which is this project's own: it needs no Σ, γ or τ, and can be certified at d ≫ N.

docs/theory/cone-bound.md proves every step, and docs/theory/changing-networks.md those on a network that changes.
"""

from bounds.cone.bound import CONE_DIM, Cone, cone_bound
from bounds.cone.local import LocalRate, local_rate
from bounds.cone.prediction import ConeBound

__all__ = ["CONE_DIM", "Cone", "ConeBound", "LocalRate", "cone_bound", "local_rate"]
