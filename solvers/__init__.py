"""What is solved, and how: problems, networks, constraint sets and the methods' one loop."""

from solvers.problem import BoxedNuclearBall, InputError, L1Ball, Network, NuclearBall, Problem
from solvers.run import Trace, solve

__all__ = ["BoxedNuclearBall", "InputError", "L1Ball", "Network", "NuclearBall", "Problem", "Trace", "solve"]
