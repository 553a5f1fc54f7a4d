"""Threads that cannot change a result: they share out pieces that are fixed beforehand."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import ThreadpoolController

_SHARED_ENTRIES = 2**22
"""Work on fewer entries than this is over before a thread has started."""


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def share(work: Callable[[int], None], pieces: Sequence[int], entries: int) -> None:
    """Call `work` on every piece, on as many threads as BLAS may use. `entries` is the size of the whole job."""
    allowed = [library.num_threads for library in _blas().lib_controllers] if entries >= _SHARED_ENTRIES else []
    threads = min(min(allowed, default=1), len(pieces))

    def run(first: int) -> None:
        for piece in pieces[first::threads]:
            work(piece)

    if threads == 1:
        return run(0)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, range(threads)))
