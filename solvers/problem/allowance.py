"""Moved to `spectral`."""

from solvers.problem.spectral import projection_error

__all__ = ["projection_error"]
