"""A design and a response from a CSV or R file."""

import csv
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from checks.inputs.files import reading
from solvers import InputError
from solvers.problem import Array
from solvers.problem.arrays import finite_array


@dataclass(frozen=True, eq=False)
class Dataset:
    """X (N, d) and y (N,) as read, with their names."""

    X: Array
    y: Array
    features: list[str]
    response: str
    notes: list[str]


def read_data(path: Path, response: str | None, features: str | None) -> Dataset:
    """Read a file as named variables, and pick the response and the design among them."""
    is_r = path.suffix.lower() in (".rda", ".rdata", ".rds")
    variables = _r_variables(path) if is_r else _csv_variables(path)
    vectors = [name for name, values in variables.items() if values.ndim == 1]
    matrices = [name for name, values in variables.items() if values.ndim == 2]
    if response is None and not (matrices and len(vectors) == 1):
        raise InputError(f"say which is the response with --response; {path} has {_listing(variables)}")
    target = vectors[0] if response is None else _find(response, variables, path)
    if features is not None:
        chosen = [_find(name, variables, path) for name in features.split(",")]
    elif len(matrices) > 1:
        raise InputError(f"say which is the design with --features; {path} has {_listing(variables)}")
    else:
        chosen = matrices or [name for name in vectors if name != target]
    y = finite_array(target, variables[target])
    if y.ndim != 1 or target in chosen or not chosen:
        raise InputError(f"the response must be one column, beside the features; {path} has {_listing(variables)}")
    blocks, names = [], []
    for name in chosen:
        block = finite_array(name, variables[name])
        if len(block) != len(y):
            raise InputError(f"{name} has {len(block)} rows, but {target} has {len(y)}")
        blocks.append(block)
        names += [name] if block.ndim == 1 else [f"{name}[{column + 1}]" for column in range(block.shape[1])]
    return Dataset(np.column_stack(blocks), y, names, target, [])


def _listing(variables: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} ({'×'.join(map(str, values.shape))})" for name, values in variables.items())


def _find(name: str, variables: Mapping[str, Any], path: Path) -> str:
    matches = [name] if name in variables else [key for key in variables if key.lower() == name.strip().lower()]
    if len(matches) != 1:
        raise InputError(f"{path} has no single column or variable {name!r}; it has {_listing(variables)}")
    return matches[0]


def _csv_variables(path: Path) -> dict[str, Any]:
    with reading(path, "a table"), path.open(encoding="utf-8-sig") as file:
        delimiter = csv.Sniffer().sniff(file.readline(), ",;\t").delimiter
        cells = pd.read_csv(path, sep=delimiter, dtype=str, keep_default_na=False)
    variables = {}
    for name, column in cells.items():
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
        if not np.isfinite(numbers).all():
            row = int(np.argmin(np.isfinite(numbers)))
            raise InputError(f"{path}: column {name!r}, data row {row + 1} holds {column.iloc[row]!r}, not a number")
        variables[str(name).strip()] = column.to_numpy().astype(float)
    return variables


def _r_variables(path: Path) -> dict[str, Any]:
    import rdata

    # rdata's own data frames cannot hold matrix columns, so frames are kept as plain mappings.
    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": _unwrapped, "AsIs": _unwrapped}
    with reading(path, "an R file"), warnings.catch_warnings(action="ignore"):
        reader = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
        content = reader(path, constructor_dict=constructors)
    return _flattened(path.stem, content)


def _unwrapped(value: Any, attributes: Any) -> Any:
    return value


def _flattened(name: str, content: Any) -> dict[str, Any]:
    if not isinstance(content, Mapping):
        return {name: np.atleast_1d(np.squeeze(np.asarray(content)))}
    return {key: values for item in content.items() for key, values in _flattened(str(item[0]), item[1]).items()}
