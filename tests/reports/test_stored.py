"""The results in tests/stored were made by a released version. They are never remade or edited."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import checks
from reports.pages import report_files
from reports.records.schema import KINDS

STORED = sorted((Path(__file__).parents[1] / "stored").glob("*.json"))


def each(files):
    return pytest.mark.parametrize("file", files, ids=lambda file: file.stem)


def read(file):
    return json.loads(file.read_text(encoding="utf-8"))


def keys(value, path=""):
    """Every path of keys in a JSON value."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in {f"{path}.{key}", *keys(item, f"{path}.{key}")}}
    return {found for item in value for found in keys(item, path)} if isinstance(value, list) else set()


def test_every_kind_has_a_stored_result():
    assert {read(file)["kind"] for file in STORED} == set(KINDS)


@each(STORED)
def test_a_released_result_opens_whole(file):
    result = checks.Result.load(file)
    assert json.loads(result.to_json()) == read(file)
    assert result.tables()
    assert report_files(result.record, figures=("svg",))["report.html"]


# MPI must not start in the tests' own process.
@each([file for file in STORED if read(file)["kind"] != "agents"])
def test_its_command_still_runs_and_gives_every_key(file, record, tmp_path, monkeypatch):
    stored = read(file)
    monkeypatch.chdir(tmp_path)
    for data in (*file.parent.glob("*.csv"), file.with_name("format1-fit.json")):
        shutil.copy(data, tmp_path)
    assert keys(stored) <= keys(record(*shlex.split(stored["command"])[1:]))


@each([file for file in STORED if read(file)["kind"] in ("theorem", "plan", "fit", "prove")])
def test_its_certificates_still_hold(file):
    assert checks.verify_result(file).holds
