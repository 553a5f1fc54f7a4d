"""What every reader of a user's file shares."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from solvers import InputError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report whatever goes wrong inside as a fault of the file. Keep the body to the library's own call."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # Parsers raise all kinds of errors on damaged files.
        raise InputError(f"cannot read {path} as {kind}: {error}") from error


def fingerprint(path: Path) -> dict[str, str]:
    """The name and hash by which a result identifies an input."""
    with reading(path, "a file"), path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
