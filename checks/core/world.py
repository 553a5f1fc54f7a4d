"""The MPI processes. Process 0 alone reads the settings, prints and writes; the others do what it deals them."""

import io
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, TypeVar

from checks.core.faults import unforeseen
from checks.inputs.files import import_extra
from solvers import InputError

T = TypeVar("T")
W = TypeVar("W", bound=Callable[[], Any])

VECTOR, _FAULT = 0, 1
"""The tags of messages."""

_SPINS = 50
"""Polls for a message before a process starts to sleep between them."""


def world() -> Any:
    """The communicator of all the processes."""
    return import_extra("mpi4py.MPI", "mpi").COMM_WORLD


def on_first_process(work: Callable[[], T]) -> T | None:
    """Call `work` on process 0. The others call what they are dealt until it ends, even if it ends in an error."""
    everyone = world()
    if everyone.rank:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            while order := deal(None):
                _answer(order)
        return None
    try:
        return work()
    finally:
        deal([None] * everyone.size)


def on_each_process(works: list[W]) -> list[Any]:
    """From process 0: what each process's work returns. The list is emptied first, so that its data is let go."""
    own = deal(works)
    works.clear()
    return _answer(own)


def _answer(work: Callable[[], T]) -> list[T]:
    try:
        answer = work()
    except InputError as error:
        abort(f"Error: {error}", 2)
    except BaseException as error:
        abort(unforeseen(error), 2)
    wait([world().Ibarrier()])
    return list(world().gather(answer) or ())


def deal(orders: list[Any] | None) -> Any:
    """This process's own of the orders that process 0 gives."""
    wait([world().Ibarrier()])
    return world().scatter(orders)


def wait(requests: list[Any]) -> None:
    """MPI's own wait keeps its core busy, which starves the awaited process when agents outnumber cores."""
    polls = 0
    for request in requests:
        while not request.Test():
            polls += 1
            if polls > _SPINS:
                if world().Iprobe(tag=_FAULT):
                    abort(*world().recv(tag=_FAULT))
                time.sleep(min(1e-7 * polls, 0.01))


def abort(message: str, status: int) -> None:
    """Have process 0 print the message and end every process, since they would wait for this one for ever."""
    if world().rank:
        world().send((message, status), 0, tag=_FAULT)
        threading.Event().wait()
    print(message, file=sys.stderr, flush=True)
    time.sleep(0.2)  # The launcher drops output that it has not yet passed on.
    world().Abort(status)
