"""How a command ends. Status 1 is a finding, so no accident may give it, as Python, click and rich all would."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from solvers import InputError
from solvers.errors import visible

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
"""The last two are what a shell reports of a process that SIGINT or SIGPIPE ended."""


@dataclass
class CtrlC:
    """Remembers Ctrl-C, since a KeyboardInterrupt is lost if it meets a finalizer or a library's callback."""

    pressed: bool = False
    finishing: bool = False

    def check(self) -> None:
        """Raise the interrupt again, if there was one."""
        if self.pressed:
            raise KeyboardInterrupt

    def finish(self) -> None:
        """Files are about to be replaced. From here on only a second Ctrl-C stops the command."""
        self.check()
        self.finishing = True

    def _handle(self, *_: Any) -> None:
        again, self.pressed = self.pressed, True
        if again or not self.finishing:
            raise KeyboardInterrupt


@contextmanager
def watching() -> Iterator[CtrlC]:
    """Take over Ctrl-C, unless this process ignores it or has a handler of its own."""
    ctrl_c, hook = CtrlC(), sys.unraisablehook
    on_main = threading.current_thread() is threading.main_thread()
    if not (on_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield ctrl_c
        return
    signal.signal(signal.SIGINT, ctrl_c._handle)
    sys.unraisablehook = lambda lost: None if ctrl_c.pressed else hook(lost)
    try:
        yield ctrl_c
    except Exception:
        if not ctrl_c.finishing:
            ctrl_c.check()  # An import or compiled code turns the interrupt into an error of its own.
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = hook


@contextmanager
def guarded() -> Iterator[None]:
    """End whatever goes wrong inside with at most one message, and with its status."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, SystemExit):
        raise
    except KeyboardInterrupt:
        _end(INTERRUPTED, "Interrupted.")
    except BrokenPipeError:
        _end(CLOSED_PIPE, "")
    except InputError as error:
        _end(BAD_INPUT, f"Error: {error}")
    except MemoryError as error:
        _end(BAD_INPUT, f"Error: the memory ran out; use a smaller problem. {error}")
    except BaseException as error:  # A panic in a Rust library is no Exception.
        _end(BAD_INPUT, unforeseen(error))


def _end(status: int, message: str) -> NoReturn:
    with suppress(OSError):
        if message:
            click.echo(message, err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, complain, and change the status.
            with suppress(OSError):
                stream.close()
    sys.exit(status)


TRACEBACK = "DGD2_TRACEBACK"


def unforeseen(error: BaseException) -> str:
    """One line with the error and its place or, on request, the traceback."""
    if os.environ.get(TRACEBACK):
        return visible("".join(traceback.format_exception(error)))
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{'/'.join(Path(last.filename).parts[-2:])}, line {last.lineno}"
    what = visible(" ".join(str(error).split()).rstrip("."))
    return f"Error: unforeseen {type(error).__name__} in {place}: {what:.300}. Set {TRACEBACK}=1 for the traceback."
