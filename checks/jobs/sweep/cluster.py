"""Runs on a Dask cluster that the user has started. The client listens on no port."""

import asyncio
import logging
import pickle
import re
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from checks.inputs.files import import_extra
from checks.jobs.sweep.job import Job, failure, run_job
from reports.records.sweep import Row
from solvers import InputError

CONNECT_SECONDS = 10
WORKER_SECONDS = 120
"""How long a sweep waits while the cluster has no worker."""


def on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Job, Row], None, None]:
    """Each job with its row, as it finishes. The scheduler hands a lost worker's jobs to the others."""
    # Dask would complete a missing host, or an inproc:// address, by probing a public one.
    parts = re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\w:.%]+\]):(?P<port>\d{1,5})", address)
    if not (parts and 0 < int(parts["port"]) < 2**16):
        raise InputError(f"--scheduler needs an address such as tcp://127.0.0.1:8786, not {address!r}")
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from error

    # A lambda is sent by value and a job as bytes, so the scheduler needs no dgd2 to unpack them.
    packed = [pickle.dumps(partial(run_job, job)) for job in jobs]
    finished: SimpleQueue[Any] = SimpleQueue()
    with _quiet_reconnection(), client:
        try:
            futures = dict(zip(client.map(lambda call: pickle.loads(call)(), packed, pure=False), jobs, strict=True))
            for future in futures:
                future.add_done_callback(finished.put)
            while futures:
                future = _next_finished(finished, client)
                try:
                    row = future.result(timeout=WORKER_SECONDS)
                except distributed.KilledWorker:
                    row = failure("every worker that tried it died, perhaps for lack of memory")
                except ImportError as error:
                    raise InputError(f'a Dask worker lacks dgd2 ({error}). There, run: pip install ".[dask]"') from None
                yield futures.pop(future), row
        except (OSError, CancelledError) as error:
            raise InputError(f"lost the Dask cluster at {address}. Repeat the command to go on") from error


def _next_finished(finished: SimpleQueue[Any], client: Any) -> Any:
    deserted = 0
    while deserted < WORKER_SECONDS:
        try:
            return finished.get(timeout=1)
        except Empty:
            deserted = 0 if client.nthreads() else deserted + 1
    raise InputError(f"the Dask cluster has had no worker for {WORKER_SECONDS} s. Start one, and repeat the command")


@contextmanager
def _quiet_reconnection() -> Iterator[None]:
    """Closing a client that is looking for its lost scheduler logs a traceback, which says nothing new."""

    def informative(entry: logging.LogRecord) -> bool:
        return not (entry.exc_info and isinstance(entry.exc_info[1], asyncio.CancelledError))

    log = logging.getLogger("distributed.client")
    log.addFilter(informative)
    try:
        yield
    finally:
        log.removeFilter(informative)
