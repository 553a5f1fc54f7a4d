"""Writing reports. A file that this tool did not write is never overwritten or deleted."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from reports.pages import PAGES, report_files
from reports.stored import RESULT_FILE, OutputError, Record, read, to_json

MANIFEST = ".dgd2-files.json"
"""The hashes of the files that the tool wrote into a folder."""


def write(record: Record, folder: Path) -> None:
    """Write a report, replacing an earlier one in the same folder."""
    write_files(report_files(record), folder)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Make `files` the tool's files in `folder`. Nothing is written if one of them is in someone's way."""
    with writing(folder):
        ours = _own_files(folder)
        for name in sorted(files.keys() - ours.keys()):
            _refuse_foreign(folder / name)
        folder.mkdir(parents=True, exist_ok=True)
        # Listing both versions first lets a later run finish what an interrupted one began.
        hashes = {name: [_hash(content)] for name, content in files.items()}
        both = {name: ours.get(name, []) + hashes.get(name, []) for name in (*ours, *hashes)}
        write_atomically(folder / MANIFEST, json.dumps(both).encode())
        for name, content in files.items():
            write_atomically(folder / name, content)
        for name in ours.keys() - files.keys():
            (folder / name).unlink()
        write_atomically(folder / MANIFEST, json.dumps(hashes).encode())


def write_json(record: Record, path: Path) -> None:
    """Store a record alone."""
    require_writable(path, None)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_bytes(to_json(record).encode())
        else:
            write_atomically(path.resolve(), to_json(record).encode())


def require_writable(json_file: Path | None, folder: Path | None, names: Iterable[str] = ()) -> None:
    """Raise now for a destination that is already known to be unusable. `names` are more files of the report."""
    if json_file and json_file.is_dir():
        raise OutputError(f"{json_file} is a folder; --json needs a file name")
    if json_file and json_file.is_file() and json_file.stat().st_size:
        try:
            read(json_file)
        except OutputError:
            _refuse_foreign(json_file)
    if folder:
        if folder.exists() and not folder.is_dir():
            raise OutputError(f"{folder} is a file; --out needs a folder")
        with writing(folder):
            for name in sorted({RESULT_FILE, *PAGES, *names} - _own_files(folder).keys()):
                _refuse_foreign(folder / name)


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the file system as one to write `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_files(folder: Path) -> dict[str, list[str]]:
    """The listed files that are still as the tool left them."""
    try:
        listed = {name: list(hashes) for name, hashes in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (FileNotFoundError, AttributeError, TypeError, ValueError):
        _refuse_foreign(folder / MANIFEST)
        listed = {}
    # `--json` may have stored a result here, which it does not list.
    with suppress(ValueError):
        listed.setdefault(RESULT_FILE, [_hash(to_json(read(folder / RESULT_FILE)).encode())])
    present = (path for path in folder.glob("*") if path.name in listed and path.is_file() and not path.is_symlink())
    return {path.name: [digest] for path in present if (digest := _hash(path.read_bytes())) in listed[path.name]}


def _refuse_foreign(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise OutputError(f"{path} was not written by dgd2, or was edited since; move it or write elsewhere")
