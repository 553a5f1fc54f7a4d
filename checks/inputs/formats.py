"""The readers of formats that have types of their own. Each gives a DataFrame, or arrays by name."""

import csv
import html
import io
import re
import warnings
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from checks.inputs.files import import_extra, parquet_parts, read_text, reading, require_room, require_unzipped
from checks.inputs.headers import Named, Wanted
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
        if kind == 15:  # Compressed.
            length = int(np.frombuffer(zlib.decompressobj().decompress(file.read(4096), 8), order)[1])
        size += length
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
    if isinstance(content, np.ndarray) and content.dtype.names:
        content = {name: content[name] for name in content.dtype.names}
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
        words = isinstance(content, list) and all(isinstance(item, str) for item in content)  # A cell array of v7.3.
        yield keys, np.squeeze(np.asarray(content if words or hasattr(content, "shape") else None))


def column_names(matrix: Any) -> list[str] | None:
    """The names that an R matrix gives its columns, if they are distinct."""
    given = getattr(matrix, "dimnames", (None, None))[1]
    if hasattr(matrix, "coords") and matrix.dims[1] in matrix.coords:
        given = matrix.coords[matrix.dims[1]].values
    names = [] if given is None else list(map(str, given))
    return names if names and len(set(names)) == len(names) else None


def transposed(matrix: Any) -> Any:
    """With its names. Anything else stays as it is."""
    if len(matrix.shape) != 2:
        return matrix
    turned = matrix.T
    if hasattr(matrix, "dimnames"):
        turned.dimnames = matrix.dimnames[::-1]
    return turned


def dense(values: Any) -> Any:
    """An array that pandas can hold, also for a sparse matrix and for one of R's."""
    array = values.toarray() if scipy.sparse.issparse(values) else np.asarray(values)
    if array.dtype == object and array.ndim == 1:  # An empty cell of MATLAB's is an array.
        return np.where([getattr(cell, "size", 1) for cell in array], array, np.array(None))
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def read_market(path: Path, text: str) -> Any:
    """The matrix of a Matrix Market file, sparse or dense."""
    import scipy.io

    content = "".join(" ".join(line.split()) + "\n" for line in text.split("\n") if line.strip()).encode()
    with reading(path, "Matrix Market"):
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        if not rows * columns:
            raise InputError(f"{path} declares {rows} rows and {columns} columns")
        require_room(path, 48 * entries)
        return scipy.io.mmread(io.BytesIO(content))


def market_entries(matrix: Any) -> Variables:
    """The stored entries as the file has them: the row and the column, from 1, and the value."""
    rows, columns = matrix.coords if scipy.sparse.issparse(matrix) else np.indices(matrix.shape).reshape(2, -1)
    return {"1": rows + 1, "2": columns + 1, "3": matrix.data if scipy.sparse.issparse(matrix) else matrix.ravel()}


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


def _read_parquet(path: Path, wanted: Wanted) -> Named:
    """A file, or a folder of parts. An index that pandas stored under a name is a column like any other."""
    parts = parquet_parts(path) or [path]
    with reading(parts[0], "a Parquet file"):
        parquet, arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow.dataset", "parquet")
        files = list(map(parquet.read_metadata, parts))
        expanded = sum(file.row_group(at).total_byte_size for file in files for at in range(file.num_row_groups))
        require_room(path, 24 * sum(file.num_rows * file.num_columns for file in files) + 4 * expanded)
        # The file keeps a repeated text once, and so must we: a copy in each row could be any size.
        texts = [column.path for column in files[0].schema if column.physical_type == "BYTE_ARRAY"]
        # The values in the names of folders, such as site=007, would be taken for numbers.
        keys = [(folder.partition("=")[0], "string") for folder in parts[0].relative_to(path).parts[:-1]]
        folders = arrow.partitioning(arrow.pa.schema(keys), flavor="hive") if keys else None
        frame = parquet.read_table(path, read_dictionary=texts, partitioning=folders).to_pandas(
            integer_object_nulls=True
        )
    return frame.reset_index([name for name in frame.index.names if name is not None and name not in frame]), []


def _read_stata(path: Path, wanted: Wanted) -> Named:
    """Value labels are read for the columns of labels alone."""
    with reading(path, "a Stata file"), warnings.catch_warnings(action="ignore"):
        require_room(path, 24 * path.stat().st_size)
        with pd.read_stata(path, convert_categoricals=False, iterator=True) as reader:
            frame, labelled = reader.read(), bool(reader.value_labels())
        for name in filter(wanted.is_label, frame):
            with suppress(ValueError):  # One label for two values: their numbers keep them apart.
                frame[name] = pd.read_stata(path, columns=[name])[name]
    return frame, ["A column with value labels is read as its numbers, unless --categorical names it."] * labelled


def _read_arff(path: Path, wanted: Wanted) -> Named:
    from scipy.io import arff

    text = read_text(path, "an ARFF file", 30)
    with reading(path, "an ARFF file"):
        # SciPy reads only ASCII, and cuts a long row short.
        records, header = arff.loadarff(io.StringIO(re.sub(r"[^\0-~]|&", lambda sign: f"&#{ord(sign[0])};", text)))
    for row, line in enumerate(re.findall(r"(?m)^\s*[^%@\s].*", text[text.lower().index("@data") :]), 1):
        cells = (next(csv.reader([line.strip()], quotechar=quote, skipinitialspace=True)) for quote in "'\"")
        if min(map(len, cells)) > len(header.names()):
            raise InputError(f"{path}, row {row} of the data has more than {len(header.names())} cells")
    frame = pd.DataFrame(records)
    for name in (name for name in header if header[name][0] == "nominal"):  # They come as bytes, with ? for a gap.
        frame[name] = pd.Categorical([None if cell == b"?" else html.unescape(cell.decode()) for cell in records[name]])
    return frame.rename(columns=html.unescape), []


FRAME_FILES = {".parquet": _read_parquet, ".dta": _read_stata, ".arff": _read_arff}
