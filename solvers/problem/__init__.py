"""The instance that both the solvers and the bounds see."""

from solvers.memory import require_memory
from solvers.problem.arrays import EPSILON, Array, Indices, InputError
from solvers.problem.covariance import Covariance
from solvers.problem.instance import Problem
from solvers.problem.network import Network
from solvers.problem.regularizers import Ball, BoxedNuclearBall, L1Ball, NuclearBall

__all__ = [
    "EPSILON",
    "Array",
    "Ball",
    "BoxedNuclearBall",
    "Covariance",
    "Indices",
    "InputError",
    "L1Ball",
    "Network",
    "NuclearBall",
    "Problem",
    "require_memory",
]
