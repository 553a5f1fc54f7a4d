"""The named variables of R, MATLAB, NumPy and LIBSVM files."""

import io
import math
import warnings
import zipfile
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from checks.inputs.files import import_extra, reading, require_room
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
            with zipfile.ZipFile(path) as archive:
                require_room(path, sum(member.file_size for member in archive.infolist()))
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
        dense = (shape for _, shape, kind in reader.whosmat(str(path)) if kind != "sparse")
        require_room(path, 8 * sum(map(math.prod, dense)))
        content = reader.read_mat(path) if is_hdf5 else reader.loadmat(file, simplify_cells=True)
    return {name: content[name] for name in sorted(content) if not name.startswith(("__", "#"))}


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
