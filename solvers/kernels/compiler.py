"""How kernels are compiled and called: on first use, free of the interpreter's lock, and cached if possible."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from threadpoolctl import ThreadpoolController

from solvers.problem import Array

_SHARED_ENTRIES = 2**22
"""Work on fewer entries than this is over before a thread has started."""


class _Cache(FunctionCache):
    """A cache only saves time, so one that is damaged or cannot be written counts as empty."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            # Saving reads the index first, so a damaged one must go.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _kernel(fastmath: bool | set[str], allocates: bool = True) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True}
        kernel = njit(**(options | {"_nrt": allocates}))(function)
        # This is what `cache=True` does. It raises where no folder can be written, and each process then compiles.
        with suppress(RuntimeError):
            kernel._cache = _Cache(function)
        return kernel

    return decorate


exact = _kernel(False)

summing = _kernel({"reassoc", "contract", "nsz"})
"""Sums may be reordered so that they vectorize. NaN and infinity keep their meaning."""

looping = _kernel(False, allocates=False)
"""For a loop that allocates nothing. Counting the references to its views would take a fifth of a small iteration."""

finite = _kernel(True)
"""For input that is known to be finite."""


def frozen(array: Array) -> Array:
    """A contiguous read-only view. Numba would compile again for each layout, and for memory-mapped data."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def share(work: Callable[[int], None], pieces: Sequence[int], entries: int) -> None:
    """Call `work` on every piece, on as many threads as BLAS may use. `entries` is the size of the whole job.

    The pieces are fixed beforehand, so the number of threads cannot change a result.
    """
    allowed = [library.num_threads for library in _blas().lib_controllers] if entries >= _SHARED_ENTRIES else []
    threads = min(min(allowed, default=1), len(pieces))

    def run(first: int) -> None:
        for piece in pieces[first::threads]:
            work(piece)

    if threads == 1:
        return run(0)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, range(threads)))
