"""The manual's example of a study at several sites, with what it says about the results."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

import checks

PAGE = next((Path(__file__).resolve().parents[2] / "docs").rglob("data.md")).read_text(encoding="utf-8")
MAKE_FILES, IN_PYTHON = re.findall(r"^```python\n(.*?)^```", PAGE, re.S | re.M)
COMMANDS = [shlex.split(line) for line in re.findall(r"^dgd2 ([^#\n]*)$", PAGE.replace("\\\n", " "), re.M)]


def test_from_site_files_to_the_report_and_the_schedule(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(MAKE_FILES, namespace := {})
    assert len(COMMANDS) <= 3
    for words in COMMANDS:
        outcome = run(*words)
        assert outcome.exit_code == 0, outcome.output

    result = checks.Result.load("report")
    assert (result.problem["shards"], result.problem["dropped_rows"]) == ([138, 88, 118], 6)
    pooled = pd.concat(map(pd.read_csv, Path("sites").iterdir())).dropna()
    features = pd.get_dummies(pooled, prefix_sep="=")[result.coefficients["names"]].astype(float)
    scales = features.std(ddof=0)
    lasso = Lasso(0.5, tol=1e-14).fit(features / scales, pooled.pressure)
    assert result.coefficients["centralized"] == pytest.approx(list(lasso.coef_ / scales), abs=1e-6)
    assert result.coefficients["intercept"] == pytest.approx(lasso.intercept_, abs=1e-6)
    page = Path("report/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("arm=high", "at Oslo", "Where the agents disagree"))

    schedule = checks.Result.load("plan").schedule
    assert 0 < schedule["cheapest"]["communication_rounds"] <= schedule["certified"]["communication_rounds"]

    exec(IN_PYTHON, namespace)
    for site, values in namespace["result"].coefficients["agents"].items():
        np.testing.assert_allclose(values, result.coefficients["agents"][site], rtol=1e-9)
