"""R, MATLAB, NumPy and LIBSVM files, and the real data sets."""

import bz2
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from checks import load_problem
from checks.inputs.formats import read_libsvm
from solvers import InputError

X = np.array([[1, 0, 2.5], [0, -3, 0], [4, 1, 0], [0, 0, 7]])
Y = np.array([1.5, -2, 0.25, 3])
FRAME = pd.DataFrame(np.c_[X, Y], columns=["a", "b", "c", "y"])


def load(path, **settings):
    return load_problem(data=path, agents=2, standardize=False, **settings)


def save_matlab_73(path, variables):
    """MATLAB's layout: HDF5 behind a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("save", [scipy.io.savemat, save_matlab_73])
@pytest.mark.parametrize("shape", [(1, 4), (4, 1)])
def test_matlab(tmp_path, save, shape):
    save(tmp_path / "d.mat", {"A": X, "b": Y.reshape(shape), "lambda": np.ones((1, 1))})
    problem = load(tmp_path / "d.mat")
    assert (problem.X.tolist(), problem.y.tolist()) == (X.tolist(), Y.tolist())
    assert "Not used: lambda." in problem.notes


@pytest.mark.parametrize(
    ("name", "save", "settings"),
    [
        ("d.npz", lambda path: np.savez(path, X=np.float32(X), y=Y[:, None], theta=np.ones(3), W=np.eye(2)), {}),
        ("d.npy", lambda path: np.save(path, np.c_[Y, X]), {"response": 1}),
        ("d.npz", lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(np.c_[X, Y])), {"response": 4}),
        ("d.MAT", lambda path: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(X), "y": Y, "about": "text"}), {}),
        (
            "d.mat",
            lambda path: scipy.io.savemat(path, {"train": {"X": X, "y": Y}, "test": {"X": X[:2], "y": Y[:2]}}),
            {"response": "train.y"},
        ),
        ("d.rds", lambda path: rdata.write_rds(path, FRAME), {"response": "y"}),
        ("d.RData", lambda path: rdata.write_rda(path, {"trial": FRAME}), {"response": "Y"}),
        ("d.rda", lambda path: rdata.write_rda(path, {"design": X, "outcome": Y}), {}),
    ],
)
def test_every_container_gives_the_same_numbers(tmp_path, name, save, settings):
    save(tmp_path / name)
    problem = load(tmp_path / name, **settings)
    assert problem.X.dtype == np.float64
    assert (problem.X.tolist(), problem.y.tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("name", ["d.svm", "d_scale", "d.txt", "d.bz2"])
def test_libsvm(tmp_path, name, base):
    rows = (" ".join(f"{index + base}:{value}" for index, value in enumerate(row) if value) for row in X)
    content = "".join(f"{y} {row}\r\n" for y, row in zip(Y, rows, strict=True)).encode()
    (tmp_path / name).write_bytes(bz2.compress(content) if name == "d.bz2" else content)
    problem = load(tmp_path / name)
    assert (problem.X.tolist(), problem.y.tolist()) == (X.tolist(), Y.tolist())
    assert f"read as {base}-based" in problem.notes[0]


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_is_read_as_scikit_learn_reads_it(tmp_path, zero_based):
    rng, path = np.random.default_rng(0), tmp_path / "d.svm"
    design = rng.standard_normal((60, 9)) * 10.0 ** rng.integers(-20, 20, (60, 9)) * (rng.random((60, 9)) < 0.2)
    options = {"zero_based": zero_based, "comment": "drawn", "query_id": np.arange(60)}
    dump_svmlight_file(design, rng.standard_normal(60), str(path), **options)
    (read, base), (features, response) = read_libsvm(path, path.read_text()), load_svmlight_file(path)
    assert base == (not zero_based)
    assert (read["X"].toarray().tolist(), read["y"].tolist()) == (features.toarray().tolist(), response.tolist())


@pytest.mark.parametrize("line", ["1 2:1 2:3", "1 -2:1", "1 2", "1 2:x", "1,2 1:1", "1 2:1:1", f"1 {2**31}:1"])
def test_a_bad_libsvm_line_is_named(tmp_path, line):
    (tmp_path / "d.svm").write_text(f"1 1:1 2:2\n{line}\n")
    with pytest.raises(InputError, match="line 2 is not a response"):
        load(tmp_path / "d.svm")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": X, "Z": X[:, :2], "y": Y}, r"--features; .* X \(4×3\), Z \(4×2\), y \(4\)"),
        ({"X": X, "u": Y, "v": Y}, r"--response; .* u \(4\), v \(4\)"),
        ({"X": X.T, "y": Y}, "transposed"),
        ({"X": X[:3, :2], "y": Y}, "y has 4 rows"),
        ({"X": np.where(X == -3, np.nan, X), "y": Y}, r"row 2, column 'X\[2\]' is missing"),
        ({"X": X * 1j, "y": Y}, "no real number"),
        ({"X": X.reshape(2, 2, 3), "y": Y.reshape(2, 2)}, "--instance"),
        ({}, "no variables"),
    ],
)
def test_unclear_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "d.npz")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pd.array([1, None, 3, 4], dtype="Int32"), "row 2, column 'extra' is missing"),
        (pd.array([True, None, False, True], dtype="boolean"), "row 2, column 'extra' is missing"),
        (pd.Categorical(["7", "9", "7", "9"]), "column 'extra' holds '7'"),
    ],
)
def test_rs_missing_values_and_factors_are_no_numbers(tmp_path, column, cause):
    rdata.write_rds(tmp_path / "d.rds", FRAME.assign(extra=column))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "d.rds", response="y")


def test_an_r_factor_deals_the_rows(tmp_path):
    rdata.write_rds(tmp_path / "d.rds", FRAME.assign(site=pd.Categorical(list("baba"))))
    assert load(tmp_path / "d.rds", response="y", agent_column="site").y.tolist() == Y[[1, 3, 0, 2]].tolist()


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("option", ["data", "instance", "graph"])
def test_pickles_are_never_loaded(tmp_path, option):
    objects = np.array([LeavesAMark(tmp_path / "mark")])
    np.savez(tmp_path / "a.npz", X=objects)
    np.save(tmp_path / "b.npy", objects)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(objects))
    for name in ("a.npz", "b.npy", "c.npy"):
        with pytest.raises(InputError, match="pickled objects"):
            load_problem(**{option: tmp_path / name})
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("suffix", ["xlsx", "rda", "rds", "mat", "npz", "npy", "bz2", "dta", "graphml", "gml"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"cut.{suffix}").write_bytes(b"PK\x03\x04 and then nothing")
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        load_problem(**{"graph" if "g" in suffix else "data": tmp_path / f"cut.{suffix}"})


@pytest.mark.parametrize(
    ("name", "settings", "shape", "total"),
    [("riboflavin.RData", {}, (71, 4088), -508.3197), ("diabetes.RData", {"features": "x2"}, (442, 64), 67243)],
)
def test_r_frames_with_matrix_columns(data, name, settings, shape, total):
    problem = load(data / name, radius=0.01, **settings)
    assert (problem.X.shape, problem.y.sum()) == (shape, pytest.approx(total, abs=1e-4))


def test_the_two_designs_of_diabetes_are_listed(data, refusal):
    assert "x (442×10), y (442), x2 (442×64)" in refusal("theorem2", "--data", data / "diabetes.RData")
