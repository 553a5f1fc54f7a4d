"""`python -m benchmarks.limits`: the memory that `theorem2` takes, beside the estimate by which it refuses."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, duration, print_table
from checks.inputs.footprint import Design, problem_bytes, table_bytes

# The model or file type, agents, rows per agent, and --dim.
CASES = [
    ("gaussian", 10, 100, 50_000),
    ("gaussian", 10, 50_000, 100),
    ("gaussian", 2, 1500, 3000),
    ("gaussian", 4, 100, 1500),
    ("gaussian", 2000, 2, 50),
    ("matrix-regression", 5, 100, 150),
    ("matrix-completion", 5, 100_000, 500),
    ("npy", 5, 100, 40_000),
    ("npy", 5, 40_000, 100),
    ("csv", 5, 10_000, 100),
]


def _used(options: list[str]) -> tuple[float, float]:
    """The peak resident bytes and the CPU seconds of a check in a process of its own."""
    words = [sys.executable, "-m", "checks.theorem2", "--graph=complete", "--iterations=20", *options]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, words)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime


def _data_file(path: Path, rows: int, dim: int) -> None:
    """Row by row, since a child's peak starts from its parent's."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        if path.suffix == ".npy":
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, dim + 1)}
            np.lib.format.write_array_header_1_0(file, header)
        for _ in range(rows):
            row = rng.standard_normal(dim + 1)
            row[0] += row[1:4].sum()
            file.write(row.tobytes() if path.suffix == ".npy" else (",".join(map(str, row)) + "\n").encode())


def rows() -> Iterator[Row]:
    """One for each case. The memory is that above the built-in example's."""
    idle = _used([])[0]
    for source, agents, samples, side in CASES:
        dim = side**2 if source.startswith("matrix") else side
        design: Design = "sparse" if source == "matrix-completion" else "dense"
        options = [f"--model={source}", f"--samples={samples}", f"--dim={side}"]
        reading = 0
        with tempfile.TemporaryDirectory() as folder:
            if source in ("npy", "csv"):
                _data_file(path := Path(folder, f"data.{source}"), agents * samples, dim)
                design, options = "data", [f"--data={path}", "--response=1", "--radius=2"]
                reading = table_bytes(path.stat().st_size, agents * samples * (dim + 1)) if source == "csv" else 0
            peak, seconds = _used([f"--agents={agents}", *options])
        estimate = max(reading, problem_bytes(agents * samples, dim, agents, design))
        sizes = map(str, (agents, agents * samples, dim, round((peak - idle) / 1e6)))
        yield source, *sizes, f"{(peak - idle) / estimate:.2f}", duration(seconds)


if __name__ == "__main__":
    print_table(("Source", "Agents", "Rows", "Features", "MB", "Share of the estimate", "CPU time"), rows())
