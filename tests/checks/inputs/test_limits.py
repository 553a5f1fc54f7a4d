"""What cannot fit is refused before it is allocated, and nothing that a user has is lost."""

import gzip
import os
import re
import signal
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse

from checks import load_problem
from solvers import InputError, memory

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dim", 10**7, "--samples", 10**4], "50000 rows × 10000000 features needs about"),
        (["--model", "matrix-regression", "--dim", 10**4], "100000000 features"),
        (["--model", "matrix-completion", "--dim", 10**6], "1000000000000 features"),
        (["--dim", 10**6, "--samples", 1, "--certificate-dim", 10**6], "lower --certificate-dim"),
        (["--agents", 10**6], "a network of 1000000 agents"),
        (["--agents", 5000, "--dim", 10**6], "1000000 features"),
        (["--iterations", 10**12], "iterations cannot be"),
        (["--dim", "9" * 29], "features needs"),
    ],
)
def test_huge_settings_are_refused(refusal, options, cause):
    message = refusal("theorem2", *options)
    assert cause in message
    assert "of memory" in message


def test_a_small_file_that_is_huge_when_dense_is_refused_before_it_is(tmp_path):
    (tmp_path / "wide.svm").write_text("".join(f"{row} 1:1 2000000000:1\n" for row in range(1000)))
    scipy.io.savemat(tmp_path / "tall.mat", {"X": scipy.sparse.eye_array(10**6, 10**5).tocsc()})
    for name in ("wide.svm", "tall.mat"):
        with pytest.raises(InputError, match=r"dense problem .* TB of memory"):
            load_problem(data=tmp_path / name, response="y" if "svm" in name else 1)


def test_files_are_sized_before_they_are_unpacked(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "zeros.npz", X=np.zeros((2, 2000, 1000)))
    (tmp_path / "long.csv").write_text("a,y\n" + "1,2\n" * 200_000)
    (tmp_path / "star.edges").write_text("".join(f"0 {node}\n" for node in range(1, 2000)))
    monkeypatch.setenv(memory.OVERRIDE, "0.02")
    for option, name in [("instance", "zeros.npz"), ("data", "long.csv"), ("graph", "star.edges")]:
        with pytest.raises(InputError, match=r"(reading|a network) .* MB of memory, but 20 MB is free"):
            load_problem(**{option: tmp_path / name})


def save_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 10**7)


def save_hdf5(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("study/X", (3000, 3000), float, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_sequence(path):
    """As R stores 1:n, with its length changed."""
    rdata.write_rds(path, pd.RangeIndex(1, 78), compression=None)
    path.write_bytes(path.read_bytes().replace(np.array(77, ">f8").tobytes(), np.array(10**7, ">f8").tobytes()))


EXPANDING = {
    "lines.csv.gz": lambda path: path.write_bytes(gzip.compress(b"a,y\n" + b"1,2\n" * 10**6)),
    "numbers.rds": lambda path: rdata.write_rds(path, np.zeros(2 * 10**6), compression="gzip"),
    "numbers.rda": lambda path: rdata.write_rda(path, {"y": np.zeros(2 * 10**6)}, compression="xz"),
    "sequence.rds": save_sequence,
    "struct.mat": lambda path: scipy.io.savemat(path, {"study": {"X": np.zeros(3 * 10**6)}}, do_compression=True),
    "hdf5.mat": save_hdf5,
    "sheet.xlsx": save_workbook,
    "text.parquet": lambda path: pd.DataFrame({"a": ["x" * 10**7, "y" * 10**7]}).to_parquet(path),
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_small_file_that_expands_is_refused_before_it_does(tmp_path, monkeypatch, name):
    EXPANDING[name](tmp_path / name)
    monkeypatch.setenv(memory.OVERRIDE, "0.05")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"reading .*{name}.* of memory"):
            load_problem(data=tmp_path / name, response="y")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("listing", "files"),
    [
        ("0::/job/step\n", {"job/memory.max": "500", "job/step/memory.max": "max"}),
        ("0::/\n", {"memory.max": "500"}),
        ("3:cpu:/a\n4:memory:/docker/a\n0::/\n", {"memory/memory.limit_in_bytes": "500"}),
    ],
)
def test_a_containers_limit_is_found(tmp_path, listing, files):
    for name, text in {"proc/self/cgroup": listing, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.group_limits(tmp_path)) == [500]


def test_a_containers_limit_counts(monkeypatch, refusal):
    monkeypatch.setattr(memory, "group_limits", lambda root: [10**8])
    assert "of memory" in refusal("theorem2", "--dim", 50_000)


def test_json_never_replaces_a_file_that_is_no_result(run, refusal, tmp_path):
    table, own = tmp_path / "data.csv", tmp_path / "own.json"
    files = {table: "a,y\n1,2\n2,5\n4,6\n", own: '{"format": 1}'}
    options = ["--data", table, "--response", "y", "--agents", 1]
    for path, text in files.items():
        path.write_text(text)
    for path, text in files.items():
        assert "not written by" in refusal("theorem2", *options, "--json", path)
        assert path.read_text() == text
    for _ in range(2):
        assert run("theorem2", *options, "--json", tmp_path / "result.json").exit_code == 0


# Says when the run has begun, so that the test needs no clock.
ANNOUNCING = """
import contextlib, functools, sys, checks.core.progress
say = functools.cache(lambda stage: print(stage, file=sys.__stdout__, flush=True))
checks.core.progress.progress_bar = lambda: contextlib.nullcontext(lambda stage, *_: say(stage))
from checks.__main__ import main
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_cleanly_and_keeps_the_earlier_result(run, tmp_path):
    run("theorem2", "--json", tmp_path / "result.json")
    earlier = (tmp_path / "result.json").read_bytes()
    options = ["--step=1e-9", "--iterations=1000000", f"--json={tmp_path / 'result.json'}"]
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING, "theorem2", "--certificate-dim=0", *options],
        cwd=ROOT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
    ) as process:
        assert "Running\n" in iter(process.stdout.readline, "")
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("Interrupted.\n", 130)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("theorem2", ["--samples=100", "--sparsity=100", "--cone-dim=30000"], "lower --cone-dim"),
        ("lemmas", ["--samples=1"], "following a proof"),
    ],
)
def test_what_a_command_needs_beside_its_problem_is_refused_first(refusal, monkeypatch, command, options, cause):
    monkeypatch.setenv(memory.OVERRIDE, "0.15")
    monkeypatch.setattr("checks.jobs.check.run.assess", None)
    message = refusal(command, "--dim=30000", f"--agents={2 if command == 'theorem2' else 5}", *options)
    assert cause in message
    assert "MB of memory" in message


def test_parts_that_fit_one_by_one_are_refused_together(refusal, monkeypatch):
    """The result of these iterations is put at 90 MB, and the proof's quantities at 48."""
    monkeypatch.setenv(memory.OVERRIDE, "0.1")
    assert re.search("d = 20 .* 138 MB", refusal("lemmas", "--iterations=60000"))
