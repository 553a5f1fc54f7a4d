"""A stored fit, applied to new rows."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from checks.core.progress import Progress
from checks.core.result import Result
from checks.inputs.coding import Coding
from checks.inputs.files import folded, some
from checks.inputs.problem_settings import DataSettings
from checks.inputs.rows import read_rows
from checks.inputs.tables import site_of
from checks.options import File
from checks.predict import PredictSettings
from reports.document import Table
from reports.folder import require_replaceable, write_file
from reports.markup import to_csv
from reports.records.fit import FitRecord
from reports.records.predict import PredictRecord
from solvers import InputError


class Fit(Result):
    """The result of `fit_model`, which can `predict`. `Fit.load` opens a stored one.

    Parameters
    ----------
    record, failed
        As for `Result`.

    Examples
    --------
    >>> import checks, pandas as pd
    >>> rows = pd.DataFrame({"x": range(10), "y": range(1, 21, 2)})
    >>> fit = checks.fit_model(data=rows, response="y", features="x", agents=2, penalty=0)
    >>> fit.predict(pd.DataFrame({"x": [20]})).prediction.round(6).tolist()
    [41.0]
    """

    def predict(
        self,
        data: pd.DataFrame | File,
        *,
        site: str | None = None,
        agent_column: str | None = None,
        sheet: str | None = None,
        drop_incomplete: bool = False,
    ) -> pd.DataFrame:
        """The `prediction` for each row, which under the logistic loss is a probability beside its `log_odds`.

        Parameters
        ----------
        data
            A DataFrame or a file with the fit's features. It is read with the fit's `missing` and `transpose`.
        site, agent_column
            For a fit with site intercepts: the site of all the rows, or the column that names each row's. By default
            that is the fit's agent column, or else the file's name.
        sheet
            That of a workbook.
        drop_incomplete
            Whether rows that lack a feature or their site get NaN. Otherwise they are refused.

        Returns
        -------
        DataFrame
            In the order of the rows, with the DataFrame's index, or the rows' numbers in the file. For a folder the
            index is the `file`, without its suffix, and the `row`.
        """
        if self.kind != "fit":
            raise InputError(f"only a fit can predict, and this result is of kind {self.kind!r}")
        record = self.typed(FitRecord)
        if not (fitted := record.coefficients):
            raise InputError("this fit did not converge, so it has no coefficients to predict with")
        levels, stated = fitted.site_intercepts, record.arguments
        if site and agent_column:
            raise InputError("--site does not go with --agent-column")
        if (site or agent_column) and not levels:
            raise InputError("this fit has one intercept for all sites, so it needs no site")
        column: Any = agent_column or (stated.get("agent_column") if levels and not site else None)
        # A word for a gap in the response names a column that new rows need not have.
        known = {"", *map(folded, record.columns), folded(str(column))}
        words = DataSettings.gather({"missing": stated.get("missing", [])}).missing
        given: dict[str, Any] = {"agent_column": column, "sheet": sheet, "drop_incomplete": drop_incomplete}
        given["missing"] = [word for word in words if folded(word.rpartition("=")[0]) in known]
        settings = DataSettings.gather({**given, "data": data, "transpose": stated.get("transpose", False)})
        coding, parts = Coding(record.columns, record.levels), []
        lone = site_of(settings.data) if isinstance(settings.data, Path) else None
        study = read_rows(settings, response=None, coding=coding)
        for rows in study.sites:
            level = _intercept(levels, site or rows.name or lone) if levels else fitted.intercept
            places = _places(rows.tables if column else rows.name, rows.frame.index)
            parts.append(pd.Series(coding.design(rows) @ np.array(fitted.values) + level, places))
        # An incomplete row keeps its place, or predictions that are pasted beside the data would be of other rows.
        first, *others = (_places(*each) for each in study.numbers.items())
        u = pd.concat(parts).reindex(first.append(others)).sort_index()
        if isinstance(data, pd.DataFrame):
            u.index = (data.columns if settings.transpose else data.index)[u.index - 1]
        return pd.DataFrame({"prediction": expit(u), "log_odds": u} if record.positive else {"prediction": u})


def _places(files: Any, numbers: pd.Index) -> pd.Index:
    """Each row's number and, where the data is a folder or several tables, the name of its own."""
    if files is None:
        return numbers.rename("row")
    return pd.MultiIndex.from_arrays([np.broadcast_to(files, len(numbers)), numbers], names=["file", "row"])


def _intercept(levels: Mapping[str, float], site: str | None) -> float:
    for name, level in levels.items():
        if site is not None and folded(name) == folded(str(site)):
            return level
    fault = "say whose rows these are" if site is None else f"{site!r} is none of them; say whose rows these are"
    raise InputError(f"the fit has an intercept for each of {some(levels)}, and {fault} with --site or --agent-column")


def _holds_predictions(path: Path) -> bool:
    """A file to which the user has added a column is the user's."""
    with path.open("rb") as file:
        return bool(re.fullmatch(rb"(file,)?row,prediction(,log_odds)?\n", file.readline(100)))


def run_command(settings: PredictSettings, progress: Progress) -> Result:
    """The result of `predict`."""
    if (out := settings.csv) and out.exists():
        for name, path in ("data", settings.data), ("fit", settings.result), ("fit", settings.result / "result.json"):
            if os.path.exists(path) and out.samefile(path):
                raise InputError(f"--csv {out} would overwrite the {name}; name another file")
    if out:
        require_replaceable(out, "--csv", _holds_predictions)
    fit = Fit.load(settings.result)
    found = fit.predict(
        settings.data, **settings.model_dump(include={"site", "agent_column", "sheet", "drop_incomplete"})
    )
    if out:
        write_file(to_csv(Table("predictions", "", found.reset_index())).encode(), out)
    stated = {name: fit[name] for name in ("response", "positive")}
    return Result.holding(PredictRecord(**stated, **found.reset_index().to_dict("list"), csv=out and str(out)))
