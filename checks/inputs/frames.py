"""The named columns of a DataFrame, and of the files that pandas and SciPy read as one."""

import io
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from checks.inputs.array_files import Variables
from checks.inputs.files import import_extra, read_text, reading, require_room
from checks.inputs.tables import Column
from solvers import InputError


def frame_columns(source: str, frame: Any, transpose: bool = False) -> Variables:
    """The index is no column. Rows are numbered from 1."""
    import pandas as pd

    if frame.empty:
        raise InputError(f"{source} holds no rows")
    if transpose:
        named = isinstance(frame.index, pd.RangeIndex) and frame.dtypes.iloc[0].kind == "O"
        frame = (frame.set_index(frame.columns[0]) if named else frame).T.infer_objects()
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source} has two {'rows' if transpose else 'columns'} named {repeated[0]!r}; rename one")
    lines = tuple(range(1, len(frame) + 1))
    return {name: _values(column, lines) for name, (_, column) in zip(names, frame.items(), strict=True)}


def _values(column: Any, lines: tuple[int, ...]) -> Any:
    absent = column.isna().to_numpy()
    if column.dtype.name == "category":  # Its levels are no numbers, whatever they look like.
        return np.where(absent, None, column.astype(object).to_numpy())
    if column.dtype.kind in "biu" and not absent.any():
        return np.array(column.tolist())
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return Column(tuple("" if gap else str(cell).strip() for cell, gap in zip(column, absent, strict=True)), lines)


def _read_parquet(path: Path) -> Any:
    with reading(path, "a Parquet file"):
        parquet = import_extra("pyarrow.parquet", "parquet")
        sizes = parquet.read_metadata(path)
        expanded = sum(sizes.row_group(group).total_byte_size for group in range(sizes.num_row_groups))
        require_room(path, 24 * sizes.num_rows * sizes.num_columns + 4 * expanded)
        # The file keeps a repeated text once, and so must we: a copy in each row could be any size.
        texts = [
            field.name for field in sizes.schema.to_arrow_schema() if str(field.type).endswith(("string", "binary"))
        ]
        frame = parquet.read_table(path, read_dictionary=texts).to_pandas()
        return frame.astype({name: object for name in texts if name in frame})


def _read_stata(path: Path) -> Any:
    import pandas as pd

    with reading(path, "a Stata file"), warnings.catch_warnings(action="ignore"):
        require_room(path, 24 * path.stat().st_size)
        return pd.read_stata(path)


def _read_arff(path: Path) -> Any:
    import pandas as pd
    from scipy.io import arff

    text = read_text(path, "an ARFF file")
    with reading(path, "an ARFF file"):
        require_room(path, 30 * len(text))
        records, header = arff.loadarff(io.StringIO(text))
    frame = pd.DataFrame(records)
    for name, kind in zip(header.names(), header.types(), strict=True):
        if kind == "nominal":  # SciPy gives bytes, and keeps the ? of a missing value.
            frame[name] = frame[name].str.decode("utf-8")
    return frame


FRAME_FILES = {".parquet": _read_parquet, ".dta": _read_stata, ".arff": _read_arff}
"""The reader of each suffix."""
