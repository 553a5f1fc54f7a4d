"""Files that other programs wrote. The scripts in samples/ make them, from the numbers below."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from checks import check, load_problem
from solvers import InputError

SAMPLES = Path(__file__).parent / "samples"
X = np.array([[1, 0, 2.5], [0, -3, 0], [4, 1, 0], [0, 0, 7]])
Y = np.array([1.5, -2, 0.25, 3])
FRAME = pd.DataFrame(np.c_[X, Y], columns=["a", "b", "c", "y"])


def load(path, **settings):
    return load_problem(data=path, **{"response": "y", "agents": 1, "standardize": False} | settings)


def holds(problem, design=X, response=Y):
    return (problem.X.tolist(), problem.y.tolist()) == (np.asarray(design).tolist(), np.asarray(response).tolist())


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_workbooks(suffix):
    problem = load(SAMPLES / f"table.{suffix}")
    assert holds(problem)
    assert problem.origin["sheet"] == "Data"


def test_a_workbook_that_makes_the_reader_panic_gets_one_message(tmp_path, refusal, capfd):
    content = bytearray((SAMPLES / "table.xls").read_bytes())
    content[1461] = 9  # This changes a record's header, and python-calamine 0.11 reads past the record's end.
    (tmp_path / "cut.xls").write_bytes(content)
    assert "cut.xls as a workbook" in refusal("theorem2", "--data", tmp_path / "cut.xls", "--response", "y")
    assert capfd.readouterr().err == ""


def test_functions_and_time_series_are_passed_over():
    problem = load(SAMPLES / "workspace.RData")
    assert holds(problem)
    assert "helper" in problem.notes[0]


@pytest.mark.parametrize(
    ("name", "design"),
    [*((name, X) for name in ("dgC", "dgT", "dgR", "dge")), ("ngC", X != 0), ("dsC", X @ X.T), ("dpo", X @ X.T)],
)
def test_the_classes_of_rs_matrix_package(name, design):
    assert holds(load(SAMPLES / "matrices.rds", features=name), design)


@pytest.mark.parametrize("settings", [{"features": "dge"}, {"features": "turned", "transpose": True}])
def test_such_a_matrix_names_its_coefficients(settings):
    problem = load(SAMPLES / "matrices.rds", **settings)
    assert holds(problem)
    assert check(problem, iterations=1).coefficients["names"] == ["a", "b", "c"]


@pytest.mark.parametrize("response", ["one", "series", "v"])
def test_a_response_may_be_a_matrixs_column(response):
    assert holds(load(SAMPLES / "responses.rds", response=response, features="X"))


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("responses.rds", {"response": "three"}, "three has u, v, w"),
        ("raw.RData", {}, "holds raw bytes"),
        ("twice.rds", {}, "two columns named 'a'"),
        ("classes.rds", {"features": "score"}, "row 2, column 'score' is missing.*--drop-incomplete"),
        ("classes.rds", {"features": "arm", "categorical": "arm"}, "row 2, column 'arm' is missing"),
        ("classes.rds", {"transpose": True}, "needs a matrix"),
    ],
)
def test_what_r_files_are_refused_for(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        load(SAMPLES / name, **settings)


@pytest.mark.parametrize(
    ("column", "rows", "values"),
    [
        ("big", [0, 2, 3], [5, -3, 2**40]),
        ("score", [0, 2], [1, 3]),
        ("arm", [0, 2, 3], [1, 0, 1]),
        ("smoker", [0, 1, 3], [1, 0, 1]),
    ],
)
def test_rs_classes_give_their_values(column, rows, values):
    problem = load(SAMPLES / "classes.rds", features=column, categorical="arm", drop_incomplete=True)
    assert holds(problem, np.c_[values], Y[rows])


def save_parquet(path):
    pytest.importorskip("pyarrow")
    FRAME.set_axis([7, 3, 5, 1]).to_parquet(path)


ARFF = "% A comment\n@relation trial\n" + "".join(f"@attribute {name} numeric\n" for name in FRAME)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("d.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
        ("d.tsv.bz2", lambda path: FRAME.to_csv(path, sep="\t")),
        ("d.dta", lambda path: FRAME.to_stata(path, write_index=False)),
        ("d.parquet", save_parquet),
        ("d.arff", lambda path: path.write_text(f"{ARFF}@data\n{FRAME.to_csv(index=False, header=False)}")),
        ("d.svm", lambda path: path.write_text("1.5 3:2.5 1:1\n-2 2:-3\n0.25 2:1 1:4\n3 3:7\n")),
    ],
)
def test_every_format_gives_the_same_numbers(tmp_path, name, save):
    save(tmp_path / name)
    assert holds(load(tmp_path / name))


def test_arffs_nominal_and_missing_values(tmp_path):
    rows = "1,0,2.5,1.5,old\n0,?,0,-2,new\n4,1,0,0.25,?\n0,0,7,3,new\n"
    (tmp_path / "d.arff").write_text(f"{ARFF}@attribute arm {{old,new}}\n@data\n{rows}")
    problem = load(tmp_path / "d.arff", categorical="arm", drop_incomplete=True)
    assert holds(problem, [[1, 0, 2.5, 1], [0, 0, 7, 0]], [1.5, 3])


def test_the_memory_limit_counts_the_expanded_bytes(tmp_path, monkeypatch):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"a,y\n" + b"1,2\n" * 2_000_000, compresslevel=1))
    monkeypatch.setenv("DGD2_MEMORY_GB", "0.02")
    with pytest.raises(InputError, match=r"d\.csv\.gz.* MB of memory"):
        load(tmp_path / "d.csv.gz")


def test_octaves_text_is_told_from_a_matlab_file(tmp_path):
    (tmp_path / "d.mat").write_text("# Created by Octave 8.4.0\n# name: y\n# type: scalar\n1\n")
    with pytest.raises(InputError, match="save -v7"):
        load(tmp_path / "d.mat")


def test_only_the_formats_of_an_extra_need_it(tmp_path, monkeypatch):
    for module in ("pymatreader", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, module, None)
    scipy.io.savemat(tmp_path / "old.mat", {"X": X, "y": Y})
    assert holds(load(tmp_path / "old.mat"))
    for name, extra in (("new.mat", "matlab"), ("d.parquet", "parquet")):
        (tmp_path / name).write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
            load(tmp_path / name)


@pytest.mark.parametrize(
    ("header", "line", "names"),
    [
        ("a,b,c,y,name", '{},{},{},{},"BOY #{}"', {"ignore": "name"}),
        ("a b c y name", '{} {}  {} {} "Smith, J. {}"', {"ignore": "name"}),
        ("", '{}   {}   {}   {}\t"estate car {}"', {"response": 4, "ignore": 5}),
    ],
)
def test_a_quoted_name_may_hold_anything(tmp_path, header, line, names):
    rows = (line.format(*row, number) for number, row in enumerate(FRAME.to_numpy()))
    (tmp_path / "d.data").write_text("\n".join([header, *rows]))
    assert holds(load(tmp_path / "d.data", **names))
