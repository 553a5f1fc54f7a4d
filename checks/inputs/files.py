"""What every reader of a user's file shares."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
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
_CHUNK = 2**23
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_LINE_BYTES = 150


class Routine(str):
    """A note that the report and --verbose show, and that the answer has no room for."""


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


def read_text(path: Path, kind: str, cost: int = 8) -> str:
    """The text of a UTF-8 file, or one with a byte-order mark, with every line ending in a line feed.

    A .gz or .bz2 file is expanded. Once it is parsed, each byte of it takes `cost` bytes.
    """
    with reading(path, kind):
        require_expanded(path, {b"": cost, b"\n": _LINE_BYTES, b"\r": _LINE_BYTES})
        with COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
            text: str = webencodings.decode(file.read(), "utf-8", errors="strict")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def require_expanded(path: Path, costs: Mapping[bytes, int]) -> None:
    """Refuse a file whose content, compressed or not, would not fit once it is parsed.

    `costs` are the bytes of memory for each occurrence of a mark in it, where the empty mark is any byte. The content
    is counted without being kept, and only for as long as it would fit.
    """
    with path.open("rb") as file:
        start = file.read(5)
    size = 0
    with next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            size += sum(cost * chunk.count(mark) for mark, cost in costs.items() if mark in chunk)
            require_memory(size, f"reading {path}, counted only so far,", "save a part of it")


def require_unzipped(path: Path, cost: int) -> None:
    """The same for a file that may be a zip archive, at `cost` bytes for each of its members' bytes."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    require_room(path, cost * size)


def unpacked(path: Path) -> Path:
    """The path without a final .gz or .bz2, so that its suffix tells the format."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's data files, and whatever else it holds. Hidden files and those of an open workbook are neither."""
    if parts := parquet_parts(folder):
        return parts, []
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror or error}") from error
    tables = {
        path: None
        for path in paths
        if unpacked(path).suffix.lower() in _IN_A_FOLDER and (not path.is_dir() or parquet_parts(path))
    }
    return list(tables), [path for path in paths if path not in tables]


def parquet_parts(path: Path) -> list[Path]:
    """The files of a folder that is one Parquet table, as Spark, Dask and pandas write it. Otherwise none."""
    if not os.path.isdir(path):
        return []
    entries = sorted(each for each in path.glob("[!._]*"))
    split = r"(part[-.]\d+.*|[0-9a-f]{32}-\d+)\.parquet|[^=]+=.*"
    if path.suffix.lower() != ".parquet" and not all(re.fullmatch(split, each.name) for each in entries):
        return []
    files = (file for file in sorted(path.rglob("[!._]*")) if file.is_file())
    return [
        file
        for file in files
        if file.suffix == ".parquet" and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]


def fingerprint(path: Path) -> dict[str, str]:
    """The name and hash by which a result identifies an input. A folder's hash is that of its data files'."""
    if os.path.isdir(path):
        files = tables_in(path)[0]
        listing = json.dumps([fingerprint(file) | {"name": file.relative_to(path).as_posix()} for file in files])
        return {"name": path.resolve().name, "sha256": hashlib.sha256(listing.encode()).hexdigest()}
    with reading(path, "a file"), path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def some(names: Iterable[str], most: int = 15) -> str:
    """A list for a message: its start and its end, where a response usually stands."""
    items = list(names)
    if len(items) > most:
        items[most - 3 : -2] = [f"({len(items) - most + 1} more)"]
    return ", ".join(items)


def clashes(labels: Iterable[str], key: Callable[[str], str]) -> list[tuple[str, str]]:
    """The pairs of different labels that have one key."""
    first: dict[str, str] = {}
    return [(other, label) for label in labels if (other := first.setdefault(key(label), label)) != label]


def alike(name: str, labels: Iterable[str]) -> list[str]:
    """A note on labels that may be slips, or codes in which every character counts."""

    def look(label: str) -> str:
        return "".join(filter(str.isprintable, folded(label))).rstrip(".,;").removesuffix(".0").lstrip("0")

    pairs = [f"{first!r} and {second!r}" for first, second in clashes(labels, look)]
    return [f"These labels of {name} look alike, but were kept apart: {some(pairs, 6)}."] * bool(pairs)


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct names, with digits compared as numbers (n2 before n10), so that the order of lines is immaterial."""
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(30), name), name))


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
