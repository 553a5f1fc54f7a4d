"""The MPI processes. Process 0 alone prints and writes; the others do what it deals them."""

import hashlib
import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from checks.core.exits import unforeseen
from checks.inputs.files import fingerprint, import_extra
from checks.inputs.problem_settings import Frames
from checks.inputs.settings import INPUT_FILES, OutputSettings, Settings
from solvers import InputError

T = TypeVar("T")
S = TypeVar("S", bound=Settings)
W = TypeVar("W", bound=Callable[[], Any])

VECTOR, OBJECT, _FAULT = 0, 1, 2
"""The tags of messages."""

_WHY = "Give all the same settings: process 0 alone reads the data, and sends each of the others its rows"

_SPINS = 50
"""Polls for a message before a process starts to sleep between them."""


def world() -> Any:
    """The communicator of all the processes."""
    return import_extra("mpi4py.MPI", "mpi").COMM_WORLD


def on_first_process(read: Callable[[], S], work: Callable[[S], T]) -> T | None:
    """Call `work` on process 0, with the settings that `read` gives there, unless another process has different ones.

    The others call what they are dealt until it ends, even if it ends in an error.
    """
    everyone = world()
    try:
        settings = read()
        stated: dict[str, Stated] | str = stated_settings(settings) if everyone.size > 1 else {}
    except Exception as error:  # The others must not be left waiting.
        stated = str(error) if isinstance(error, InputError) else unforeseen(error)
    wait([everyone.Ibarrier()])
    gathered = everyone.gather(stated)
    if everyone.rank:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            while order := deal(None):
                _answer(order)
        return None
    try:
        require_alike(gathered)
        return work(settings)
    finally:
        deal([None] * everyone.size)


def launched() -> bool:
    """Whether mpiexec started this process as one of several. MPI is loaded only if a launcher has left its mark."""
    return any(name in os.environ for name in ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")) and world().size > 1


def on_every_process(read: Callable[[], S], work: Callable[[S], T]) -> T | None:
    """Call `work` on process 0. The others keep their own settings, for what it hands to `start_others`."""
    if not launched():
        return work(read())
    if world().rank:
        with suppress(InputError):  # Process 0 has the same one.
            settings = together(read)
            while job := deal(None):
                with suppress(InputError):
                    job(settings)
        return None
    settings = together(read)
    try:
        return work(settings)
    finally:
        start_others(None)


def start_others(job: Callable[[Any], Any] | None) -> None:
    """From process 0, within `on_every_process`. None ends them."""
    if launched():
        deal([job] * world().size)


def together(work: Callable[[], T]) -> T:
    """This process's own result of a step that all take. If it fails in any, all raise the first one's error."""
    if not launched():
        return work()
    fault = None
    try:
        found = work()
    except Exception as error:
        fault = str(error) if isinstance(error, InputError) else unforeseen(error)
    wait([world().Ibarrier()])
    for rank, each in enumerate(faults := world().allgather(fault)):
        if each is not None:
            raise InputError(each if len(set(faults)) == 1 else f"process {rank}: {each}")
    return found


@contextmanager
def in_step() -> Iterator[None]:
    """Around work in which bad input is refused by all processes alike. Any other error must end the rest."""
    try:
        yield
    except BaseException as error:
        if launched() and not isinstance(error, InputError):
            abort(unforeseen(error), 2)
        raise


class Stated(NamedTuple):
    """A setting as it was given, and the hashes of the files or tables that it names, where this process has them."""

    text: str
    content: tuple[str, ...]


def stated_settings(settings: Settings) -> dict[str, Stated]:
    """What processes compare of their settings. It holds no data, and is empty for a process that was given none."""
    names = [name for name in type(settings).model_fields if name not in OutputSettings.model_fields]
    given = {name: getattr(settings, name) for name in names if settings.model_fields_set & {*names}}
    return {name: _stated(value, name in INPUT_FILES) for name, value in given.items()}


def _stated(value: Any, is_input: bool) -> Stated:
    if isinstance(value, Frames):
        tables = (f"{site}\n{frame.to_csv()}".encode() for site, frame in value.by_site.items())
        return Stated("a DataFrame", tuple(sorted(hashlib.sha256(table).hexdigest() for table in tables)))
    items = value if isinstance(value, list) else [value]
    files = [Path(item) for item in items if is_input and item and os.path.exists(item)]
    return Stated(" ".join(map(str, items)), tuple(fingerprint(file)["sha256"] for file in files))


def require_alike(processes: Sequence[dict[str, Stated] | str], why: str = _WHY) -> None:
    """Refuse settings that differ from process 0's. A process that could not read its own gives the reason."""
    first = processes[0]
    if isinstance(first, str):
        raise InputError(first)
    for rank, own in enumerate(processes):
        if isinstance(own, str):
            raise InputError(f"process {rank}: {own}")
        for name, other in own.items():
            ours = first.get(name, Stated("no settings", ()))
            if ours.content != other.content if ours.content and other.content else ours.text != other.text:
                differs = other.text if ours.text != other.text else "another of that name"
                raise InputError(
                    f"the processes differ in --{name.replace('_', '-')}: process 0 has {ours.text}, "
                    f"and process {rank} has {differs}. {why}"
                )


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
    """Until all of them are done."""
    for request in requests:
        _poll(request.Test)


def receive(group: Any, sender: int) -> Any:
    """The next object from a process of a communicator."""
    _poll(lambda: group.Iprobe(sender, OBJECT))
    return group.recv(source=sender, tag=OBJECT)


def _poll(done: Callable[[], bool]) -> None:
    """MPI's own wait keeps its core busy, which starves the awaited process when agents outnumber cores."""
    polls = 0
    while not done():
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
