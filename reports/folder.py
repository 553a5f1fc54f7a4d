"""Writing reports. A file that this tool did not write is never overwritten or deleted."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path

from reports.pages import FOLDERS, PAGES, report_files
from reports.records.schema import RESULT_FILE, OutputError, Record, read, to_json

MANIFEST = ".dgd2-files.json"
"""The hashes of the files that the tool wrote into a folder."""

LOCK = ".dgd2-lock"
"""It stays, since a waiting writer may have it open."""

_STAGING = ".dgd2-staging"
_WAIT_SECONDS = 60


def write(record: Record, folder: Path) -> None:
    """Write a report, replacing an earlier one in the same folder."""
    write_files(report_files(record), folder)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Make `files` the tool's files in `folder`: all of them or, if anything fails, none."""
    _require_free(folder, files)
    manifest = json.dumps({name: [_hash(content)] for name, content in files.items()}).encode()
    staging = folder / _STAGING
    with locked(folder), writing(folder):
        ours = _require_free(folder, files)
        shutil.rmtree(staging, ignore_errors=True)  # A writer that was killed leaves it behind.
        try:
            for home, inner in product((staging / "old", staging / "new"), FOLDERS):
                (home / inner).mkdir(parents=True)
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
            for name, content in {MANIFEST: manifest, **files}.items():
                (staging / "new" / name).write_bytes(content)
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        # In this order, even a kill leaves no old file beside a new one, none that the manifest does not list,
        # and no result without the rest of its report.
        old = [*sorted(ours, key=lambda name: name != RESULT_FILE), *[MANIFEST] * (folder / MANIFEST).exists()]
        new = [MANIFEST, *sorted(files, key=lambda name: name == RESULT_FILE)]
        moves = [(folder / name, staging / "old" / name) for name in old]
        _move_all([*moves, *((staging / "new" / name, folder / name) for name in new)], staging)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. A holder may enter again, and the system frees the lock of one that dies."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder.resolve() / LOCK, is_singleton=True).acquire(_WAIT_SECONDS))
            except Timeout as error:
                raise OutputError(f"another dgd2 has been writing to {folder} for {_WAIT_SECONDS} s") from error
        yield


def write_json(record: Record, path: Path) -> None:
    """Store a record alone."""
    require_writable(path, None)
    write_file(to_json(record).encode(), path)


def write_file(content: bytes, path: Path) -> None:
    """A lone file, which may also be a link, a pipe or a device."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            write_atomically(path.resolve(), content)


def require_writable(json_file: Path | None, folder: Path | None, names: Iterable[str] = ()) -> None:
    """Raise now for a destination that is already known to be unusable. `names` are more files of the report."""
    if json_file:
        require_replaceable(json_file, "--json", _is_result)
    if folder:
        if folder.exists() and not folder.is_dir():
            raise OutputError(f"{folder} is a file; --out needs a folder")
        _require_free(folder, {RESULT_FILE, *PAGES, *names})
        _require_creatable(folder, folder)


def require_replaceable(path: Path, option: str, is_ours: Callable[[Path], bool]) -> None:
    """Raise unless the lone file that `option` names is new, empty, or of the kind that the option writes."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder; {option} needs a file name")
    with writing(path):
        if path.is_file() and path.stat().st_size and not is_ours(path):
            _refuse_foreign(path)
    if path.is_file() or not path.exists():
        _require_creatable(path, path.resolve().parent)


def _is_result(path: Path) -> bool:
    try:
        read(path)
    except OutputError:
        return False
    return True


def _require_creatable(destination: Path, folder: Path) -> None:
    """Only trying tells: permissions say nothing of a read-only disk, nor of a file where a folder should be."""
    with writing(destination):
        nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
        tempfile.TemporaryFile(dir=nearest, prefix=".dgd2-").close()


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


def _move_all(moves: Sequence[tuple[Path, Path]], staging: Path) -> None:
    """Rename each file, or take every rename back. The staged files are dropped once either has been done."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:  # Ctrl-C, or a file that Windows will not move while a spreadsheet has it open.
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging, ignore_errors=True)


def _require_free(folder: Path, names: Iterable[str]) -> set[str]:
    """The tool's own files, if no other has one of these names. A folder that it never wrote to is left untouched."""

    def look() -> set[str]:
        ours = _own_files(folder)
        for inner in (folder / name for name in FOLDERS):
            if inner.is_symlink() or not inner.is_dir():
                _refuse_foreign(inner)
        for name in sorted({*names} - ours):
            _refuse_foreign(folder / name)
        return ours

    with writing(folder):
        try:
            return look()
        except (OutputError, FileNotFoundError):
            if not (folder / LOCK).exists():
                raise
        with locked(folder):  # Another writer may have been half way.
            return look()


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_files(folder: Path) -> set[str]:
    """The listed files that are still as the tool left them."""
    try:
        listed = {name: list(hashes) for name, hashes in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (FileNotFoundError, AttributeError, TypeError, ValueError):
        _refuse_foreign(folder / MANIFEST)
        listed = {}
    # `--json` may have stored a result here, which it does not list.
    with suppress(ValueError):
        listed.setdefault(RESULT_FILE, [_hash(to_json(read(folder / RESULT_FILE)).encode())])
    # Only what lies in the report's own folders counts, wherever a manifest may point.
    found = (path for inner in ("", *FOLDERS) for path in (folder / inner).glob("*"))
    paths = {path.relative_to(folder).as_posix(): path for path in found if path.is_file() and not path.is_symlink()}
    return {name for name in paths.keys() & listed.keys() if _hash(paths[name].read_bytes()) in listed[name]}


def _refuse_foreign(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise OutputError(f"{path} was not written by dgd2, or was edited since; move it or write elsewhere")
