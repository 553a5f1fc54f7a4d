"""The data in an R file: vectors, matrices, and the lists and data frames that hold them."""

import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from checks.inputs.files import reading, require_expanded, require_room
from solvers import InputError

_DATA = {"LIST", "VEC", "STR", "CHAR", "SYM", "LGL", "INT", "REAL", "CPLX", "S4", "NILVALUE"}
"""R's types that hold data. Functions, formulas and environments are of other types."""

_PARSED_BYTES = {b"": 5, b"\0\x09\0\0": 600}
"""Each string, whose header holds that mark, becomes several Python objects."""


def read_r(path: Path) -> dict[str, Any]:
    """The file's objects by name. What is no data becomes None."""
    import rdata

    # rdata's own data frames cannot hold matrix columns, so frames are kept as plain mappings.
    constructors: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": partial(_frame, path),
        "ts": lambda value, attributes: value,
        **dict.fromkeys(("Date", "POSIXct"), _as_dates),
        **dict.fromkeys(("factor", "ordered"), _labels),
        "integer64": _integers,
        "haven_labelled_spss": _without_declared_missing,
        **{f"{entry}{form}{layout}Matrix": _sparse for entry, form, layout in product("dln", "gs", "CRT")},
        **dict.fromkeys(("dgeMatrix", "lgeMatrix", "dsyMatrix", "dpoMatrix"), _full),
    }
    sequences = dict(rdata.parser.DEFAULT_ALTREP_MAP)
    sequences |= {kind: partial(_sequence, path, sequences[kind]) for kind in (b"compact_intseq", b"compact_realseq")}
    sequences[b"deferred_string"] = partial(_as_characters, sequences[b"deferred_string"])
    with reading(path, "an R file"), warnings.catch_warnings(action="ignore"):
        require_expanded(path, _PARSED_BYTES)
        try:
            parsed = rdata.parser.parse_file(path, altrep_constructor_dict=sequences)
        except NotImplementedError as error:
            if "RAW" not in str(error):
                raise
            raise InputError(
                f"{path} holds raw bytes, which the reader of R files cannot pass over; save only the data, "
                'as in save(X, y, file = "data.RData")'
            ) from error
        _keep_data(parsed.object)
        convert = rdata.conversion.SimpleConverter(constructors).convert
        if path.suffix.lower() == ".rds":
            return {path.stem: convert(parsed)}
        objects, node = {}, parsed.object
        while node.info.type.name == "LIST":
            name = str(convert(replace(parsed, object=node.tag or node)))
            try:
                objects[name] = convert(replace(parsed, object=node.value[0]))
            except (InputError, MemoryError):
                raise
            except Exception:  # A workspace holds much that rdata cannot convert, and that nobody asks for.
                objects[name] = None
            node = node.value[1]
        return objects


def _as_characters(expand: Any, state: Any) -> Any:
    """as.character of numbers stores the numbers, and rdata would spell their gaps."""
    numbers = state.value[0].value = np.ma.filled(np.ma.asarray(state.value[0].value, dtype=np.float64), np.nan)
    info, strings = expand(state)
    for at in np.flatnonzero(np.isnan(numbers)):
        strings[at].value = None
    return info, strings


def _sequence(path: Path, expand: Any, state: Any) -> Any:
    """R stores 1:n as three numbers, of which the first is its length."""
    require_room(path, 48 * float(state.value[0]))
    return expand(state)


def _keep_data(node: Any) -> None:
    """Turn the rest into NULL, since rdata fails on some functions."""
    if (node.referenced_object or node).info.type.name not in _DATA:
        node.info.type, node.info.object, node.attributes = type(node.info.type).NILVALUE, False, None
    if node.attributes:
        _keep_data(node.attributes)
    for item in node.value if node.info.type.name in ("LIST", "VEC") else ():
        _keep_data(item)


def _frame(path: Path, value: Any, attributes: Any) -> Any:
    if repeated := [name for name, count in Counter(attributes.get("names", ())).items() if count > 1]:
        raise InputError(f"{path} has a data frame with two columns named {str(repeated[0])!r}; rename one")
    return value


def _labels(value: Any, attributes: Any) -> Any:
    """A factor's codes count from 1. R writes a gap as NA and rdata as 0, which it would read as the last level."""
    return np.array([None, *attributes["levels"]], dtype=object)[np.ma.filled(value, 0)]


def _as_dates(value: Any, attributes: Any) -> Any:
    """R stores a date as a count, which would pass for a feature."""
    counts = np.ma.filled(np.ma.asarray(value, dtype=np.float64), np.nan)
    return np.where(np.isnan(counts), "", np.char.add("date ", counts.astype(str)))


def _integers(value: Any, attributes: Any) -> Any:
    """bit64 keeps each integer in the bits of a double, and the least one stands for NA."""
    integers = np.ascontiguousarray(value, dtype=np.float64).view(np.int64)
    absent = integers == np.iinfo(np.int64).min
    return np.where(absent, np.nan, integers) if absent.any() else integers


def _without_declared_missing(value: Any, attributes: Any) -> Any:
    """SPSS declares codes, such as 999, to mean that a value is missing."""
    absent = np.isin(value, np.asarray(attributes.get("na_values", [])))
    if value.dtype.kind in "OU":
        return np.where(absent, None, value)
    numbers = np.ma.filled(np.ma.asarray(value, dtype=np.float64), np.nan)
    low, high = attributes.get("na_range", (np.inf, -np.inf))
    return np.where(absent | ((low <= numbers) & (numbers <= high)), np.nan, numbers)


def _entries(value: Any, count: int) -> Any:
    """A pattern matrix stores none."""
    return np.ma.filled(np.ma.asarray(getattr(value, "x", np.ones(count)), dtype=np.float64), np.nan)


def _sparse(value: Any, attributes: Any) -> Any:
    """The Matrix package's compressed columns, compressed rows or triplets. A symmetric one stores a triangle."""
    shape = tuple(value.Dim)
    if not hasattr(value, "p"):
        matrix = scipy.sparse.coo_array((_entries(value, len(value.i)), (value.i, value.j)), shape=shape).tocsc()
    elif hasattr(value, "i"):
        matrix = scipy.sparse.csc_array((_entries(value, len(value.i)), value.i, value.p), shape=shape)
    else:
        matrix = scipy.sparse.csr_array((_entries(value, len(value.j)), value.j, value.p), shape=shape)
    if hasattr(value, "uplo"):
        matrix = matrix + matrix.T - scipy.sparse.diags_array(matrix.diagonal())
    matrix.dimnames = _dimnames(value)
    return matrix


def _full(value: Any, attributes: Any) -> Any:
    import xarray

    matrix = _entries(value, 0).reshape(tuple(value.Dim), order="F")
    if hasattr(value, "uplo"):
        upper = matrix if value.uplo[0] == "U" else matrix.T
        matrix = np.triu(upper) + np.triu(upper, 1).T
    named = {axis: names for axis, names in zip(("row", "column"), _dimnames(value), strict=True) if names is not None}
    return xarray.DataArray(matrix, dims=("row", "column"), coords=named)


def _dimnames(value: Any) -> list[Any]:
    """The names of the rows and of the columns, or None. Of two axes with one title, rdata keeps only one."""
    names = list(value.Dimnames.values() if isinstance(value.Dimnames, dict) else value.Dimnames)
    return names if len(names) == 2 else [None, None]
