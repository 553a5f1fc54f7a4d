"""What is said of an error that no code foresaw."""

import os
import traceback
from pathlib import Path

from solvers.errors import visible

TRACEBACK = "DGD2_TRACEBACK"


def unforeseen(error: BaseException) -> str:
    """One line with the error and its place or, on request, the traceback."""
    if os.environ.get(TRACEBACK):
        return visible("".join(traceback.format_exception(error)))
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{'/'.join(Path(last.filename).parts[-2:])}, line {last.lineno}"
    what = visible(" ".join(str(error).split()).rstrip("."))
    return f"Error: unforeseen {type(error).__name__} in {place}: {what:.300}. Set {TRACEBACK}=1 for the traceback."
