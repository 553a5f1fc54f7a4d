"""What every reader of a user's file shares."""

import bz2
import gzip
import hashlib
import json
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import webencodings

from solvers import InputError
from solvers.memory import require_memory

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
"""The opener of each suffix."""

_IN_A_FOLDER = (
    ".csv .tsv .tab .txt .dat .data .xlsx .xlsm .xlsb .xls .ods .rda .rdata .rds .mat .npy .npz .parquet .dta .arff "
    ".svm .libsvm"
).split()
_CHUNK = 2**24


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report whatever goes wrong inside as a fault of the file. Keep the body to the library's own call."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not {kind}")
        if not path.stat().st_size:
            # A pipe has no size either, and could not be read again for its hash.
            raise InputError(f"{path} is empty" if path.is_file() else f"{path} is not a regular file; save it first")
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it again as UTF-8 (in Excel, "CSV UTF-8")') from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # Parsers raise anything on a damaged file, and Rust's panic is no Exception.
        raise InputError(f"cannot read {path} as {kind}: {str(error) or 'it is damaged'}") from error


def require_room(path: Path, size: float) -> None:
    """Refuse a file that takes `size` bytes to read, if they do not fit."""
    require_memory(size, f"reading {path}", "save a part of it, or save it as a NumPy file")


def read_text(path: Path, kind: str) -> str:
    """The text of a UTF-8 file, or one with a byte-order mark, with every line ending in a line feed.

    A .gz or .bz2 file is expanded.
    """
    with reading(path, kind):
        require_room(path, 4 * _expanded_size(path))
        with COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
            text: str = webencodings.decode(file.read(), "utf-8", errors="strict")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _expanded_size(path: Path) -> int:
    """Counted without keeping the bytes, and only for as long as they would fit."""
    if path.suffix.lower() not in COMPRESSED:
        return path.stat().st_size
    size = 0
    with COMPRESSED[path.suffix.lower()](path, "rb") as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            require_memory(4 * size, f"reading {path}, expanded only so far,", "save a part of it")
    return size


def unpacked(path: Path) -> Path:
    """The path without a final .gz or .bz2, so that its suffix tells the format."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's data files, and whatever else it holds. Hidden files and those of an open workbook are neither."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror or error}") from error
    tables = {path: None for path in paths if unpacked(path).suffix.lower() in _IN_A_FOLDER and not path.is_dir()}
    return list(tables), [path for path in paths if path not in tables]


def fingerprint(path: Path) -> dict[str, str]:
    """The name and hash by which a result identifies an input. A folder's hash is that of its data files'."""
    if os.path.isdir(path):
        listing = json.dumps([fingerprint(file) for file in tables_in(path)[0]])
        return {"name": path.resolve().name, "sha256": hashlib.sha256(listing.encode()).hexdigest()}
    with reading(path, "a file"), path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def some(names: Iterable[str], most: int = 15) -> str:
    """A list for a message: its start and its end, where a response usually stands."""
    items = list(names)
    if len(items) > most:
        items[most - 3 : -2] = [f"({len(items) - most + 1} more)"]
    return ", ".join(items)


def folded(name: str) -> str:
    """A name without the differences that a reader would not notice or mean: case, spacing, a comment sign."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("# ").split())


def import_extra(module: str, extra: str) -> ModuleType:
    """The module, or an error with the command that installs it."""
    try:
        return import_module(module)
    except (ImportError, RuntimeError) as error:  # mpi4py raises the second when it finds no MPI library.
        reason = str(error).partition("\n")[0]
        advice = f'In a clone of dgd2, run: pip install ".[{extra}]"'
        raise InputError(f"cannot import {module} ({reason}). {advice}") from error
