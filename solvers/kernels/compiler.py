"""How kernels are compiled: on first use, free of the interpreter's lock, and cached where that is possible."""

from collections.abc import Callable
from typing import Any

from numba import njit


def _kernel(fastmath: bool | set[str]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True}
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            # Neither the package's folder nor the user's cache can be written, so each process compiles.
            return njit(**options)(function)

    return decorate


exact = _kernel(False)

summing = _kernel({"reassoc", "contract", "nsz"})
"""Sums may be reordered so that they vectorize. NaN and infinity keep their meaning."""

finite = _kernel(True)
"""For input that is known to be finite."""
