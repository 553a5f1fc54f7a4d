"""What is solved, and how: problems, networks, constraint sets and the methods' one loop."""

from solvers.problem import InputError, L1Ball, Network, NuclearBall, Problem
from solvers.run import Trace, solve

__all__ = ["InputError", "L1Ball", "Network", "NuclearBall", "Problem", "Trace", "solve"]
