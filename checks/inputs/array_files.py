"""The named variables of R, MATLAB, NumPy and LIBSVM files."""

import io
import warnings
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from checks.inputs.files import import_extra, reading, require_room, require_unzipped
from checks.inputs.r_files import read_r
from solvers import InputError

Variables = dict[str, Any]
"""By name: arrays, sparse matrices and, from R, matrices that know their columns' names."""


def read_numpy(path: Path) -> Variables:
    """The arrays of an .npy or .npz file, with their shapes as saved. Nothing is unpickled."""
    with reading(path, "a NumPy file"):
        try:
            if not zipfile.is_zipfile(path):
                return {path.stem: np.load(path, mmap_mode="r", allow_pickle=False)}
            require_unzipped(path, 1)
            with np.load(path, allow_pickle=False) as file:
                if {"format", "shape", "data"} <= set(file):
                    return {path.stem: scipy.sparse.load_npz(path)}
                return dict(file)
        except ValueError as error:
            if "pickle" not in str(error) and "Python objects" not in str(error):
                raise
            # NumPy's own message advises a way to unpickle the file.
            raise InputError(
                f"{path} holds pickled objects, or is no NumPy file. Pickles can run code and are never loaded; "
                "save arrays of numbers with numpy.savez"
            ) from error


def _read_matlab(path: Path) -> Variables:
    import scipy.io

    with reading(path, "a MATLAB file"), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if file.read(20).startswith((b"# Created by Octave", b"# name:", b"Octave-1-")):
            raise InputError(f"{path} is in Octave's own format; in Octave, save it with: save -v7 {path.name}")
        is_hdf5 = scipy.io.matlab.matfile_version(file)[0] == 2
        reader = import_extra("pymatreader", "matlab") if is_hdf5 else scipy.io
        require_room(path, _hdf5_bytes(path) if is_hdf5 else _matlab_bytes(file))
        content = reader.read_mat(path) if is_hdf5 else reader.loadmat(file, simplify_cells=True)
    return {name: content[name] for name in sorted(content) if not name.startswith(("__", "#"))}


def _matlab_bytes(file: Any) -> int:
    """From v7 on each variable is a zlib stream, which starts with its own length. A byte may become a float."""
    file.seek(126)
    order, size = {b"IM": "<u4", b"MI": ">u4"}.get(file.read(2)), 0
    while order and len(tag := file.read(8)) == 8:
        kind, length = np.frombuffer(tag, order).tolist()
        end = file.tell() + length
        size += (
            int(np.frombuffer(zlib.decompressobj().decompress(file.read(4096), 8), order)[1]) if kind == 15 else length
        )
        file.seek(end)
    file.seek(0)
    return 8 * size


def _hdf5_bytes(path: Path) -> int:
    import h5py

    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
    return 16 * sum(sizes)


_READERS = {
    **dict.fromkeys((".rda", ".rdata", ".rds"), read_r),
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    ".mat": _read_matlab,
}
ARRAY_FILES = tuple(_READERS)


def read_arrays(path: Path) -> Variables:
    """Every variable, also inside lists, frames and structs. A name that occurs twice is given as parent.name."""
    leaves = dict(_leaves((), _READERS[path.suffix.lower()](path)))
    repeats = Counter(keys[-1] for keys in leaves)
    return {keys[-1] if repeats[keys[-1]] == 1 else ".".join(keys): values for keys, values in leaves.items()}


def _leaves(keys: tuple[str, ...], content: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(content, Mapping):
        for key, item in content.items():
            yield from _leaves((*keys, str(key)), item)
    elif scipy.sparse.issparse(content):
        require_room(Path(keys[-1]), 8 * max(content.shape) * (1 in content.shape))
        yield keys, content.toarray().ravel() if 1 in content.shape else content
    elif isinstance(content, np.ma.MaskedArray):  # R's NA among integers hides behind an ordinary value.
        yield keys, np.squeeze(np.where(np.ma.getmaskarray(content), np.nan, content.data))
    elif hasattr(content, "coords") and np.squeeze(content).ndim == 2:
        yield keys, np.squeeze(content)
    else:
        yield keys, np.squeeze(np.asarray(content if hasattr(content, "shape") else None))


def column_names(matrix: Any) -> list[str] | None:
    """The names that an R matrix gives its columns, if they are distinct."""
    given = getattr(matrix, "dimnames", (None, None))[1]
    if hasattr(matrix, "coords") and matrix.dims[1] in matrix.coords:
        given = matrix.coords[matrix.dims[1]].values
    names = [] if given is None else list(map(str, given))
    return names if names and len(set(names)) == len(names) else None


def transposed(matrix: Any) -> Any:
    """With its names."""
    turned = matrix.T
    if hasattr(matrix, "dimnames"):
        turned.dimnames = matrix.dimnames[::-1]
    return turned


def read_libsvm(path: Path, text: str) -> tuple[Variables, int]:
    """X and y from a file's `text`, and the index of the first feature."""
    y, values, columns, ends = array("d"), array("d"), array("i"), [0]
    with reading(path, "LIBSVM text"), io.BytesIO(text.encode()) as lines:
        for number, line in enumerate(lines, 1):
            if words := line.partition(b"#")[0].split():
                pairs = [word.split(b":") for word in words[1:] if not word.startswith(b"qid:")]
                try:
                    row = {int(index): float(value) for index, value in pairs}
                    if len(row) < len(pairs) or min(row, default=0) < 0:
                        raise ValueError
                    y.append(float(words[0]))
                    columns.extend(row)
                except (ValueError, OverflowError):
                    raise ValueError(f"line {number} is not a response and distinct index:value pairs") from None
                values.extend(row.values())
                ends.append(len(values))
    X = scipy.sparse.csr_array((values, columns, ends), shape=(len(y), max(columns, default=0) + 1))
    base = int(min(columns, default=0) > 0)
    return {"X": X[:, base:], "y": np.array(y)}, base
