"""What single parts cost: a full pass, the cone certificate, the compiler and the whole command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import bounds
from benchmarks.measure import STEP, Row, against, build, duration, read_seconds, seconds
from benchmarks.plain import plain_run
from checks import check, load_problem
from checks.options import ProblemOptions
from solvers.kernels.compiler import frozen
from solvers.kernels.screening import Survey
from solvers.kernels.working import design_of

HEADER = "Part", "Measured", "Beside", "Ratio", "Target"

_MILLION: ProblemOptions = {"agents": 5, "samples": 30, "dim": 10**6, "sparsity": 1}
_LONG_RUN = "import checks, solvers; solvers.solve(checks.load_problem(dim=500), step=0.5, iterations=2000)"


def full_pass() -> Iterator[Row]:
    """The pass over X that screening rests on."""
    problem = build(5, 30, 10**6, 1)
    design, W = design_of(problem, 1), frozen(problem.network.W)
    survey, read = Survey(design, 1.0, np.empty(0)), read_seconds(problem)
    for label, work in (
        ("The first full pass, with column norms", lambda: Survey(design, 1.0, np.empty(0)).renew(problem.y, W)),
        ("A full pass at d = 10⁶", lambda: survey.renew(problem.y, W)),
    ):
        cost = seconds(work, 5)
        yield label, duration(cost), f"a read of X, {duration(read)}", against(cost / read, 1.5, most=True), "≤ 1.5"
    one = seconds(work, 9, time.perf_counter)
    with threadpool_limits(2):
        two = seconds(work, 9, time.perf_counter)
    yield "The same on two threads", duration(two), f"one, {duration(one)}", against(two / one, 1, most=True), "< 1"


def cone() -> Iterator[Row]:
    """The cone bound at d = 10⁴ and N = 200."""
    problem, height = build(5, 40, 10_000, 1), 500
    X, out = problem.X, np.empty((height, problem.dim))
    product = seconds(lambda: [np.matmul(X[:, j : j + height].T, X, out=out) for j in range(0, problem.dim, height)])
    cost = seconds(lambda: bounds.cone_bound(problem, "dgd2", step=STEP), 2)
    beside = f"XᵀX in blocks, {duration(product)}"
    yield "The cone bound at d = 10⁴, N = 200", duration(cost), beside, against(cost / product, 4, most=True), "≤ 4"


def compiler() -> Iterator[Row]:
    """A process that needs the kernels, before and after they are cached."""
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (_process("-c", _LONG_RUN, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    yield "The first long run after installing", duration(cold), f"later ones, {duration(warm)}", "–", "–"


def command() -> Iterator[Row]:
    """`theorem2` at d = 10⁶ as a user runs it, by the wall clock."""
    options = [f"--{name}={value}" for name, value in {**_MILLION, "step": STEP}.items()]
    _process("-c", _LONG_RUN)
    start_up = _process("-m", "checks.theorem2")[0]
    elapsed, peak = min(_process("-m", "checks.theorem2", *options) for _ in range(2))
    check(load_problem(dim=5000), step=STEP, iterations=2000)
    starts = {"Drawing the data": time.perf_counter()}

    def stamp(stage: str, done: int, total: int | None) -> None:
        starts.setdefault(stage, time.perf_counter())

    problem = load_problem(**_MILLION)
    check(problem, step=STEP, rounds="auto", progress=stamp)
    starts["end"] = time.perf_counter()
    run = plain_run(problem.with_rounds(8), "dgd2", STEP)
    plain = seconds(lambda: [next(run)[1] for _ in range(20)], 1, time.perf_counter)
    label, size = "`theorem2` at d = 10⁶", problem.X.nbytes
    memory = f"{peak / 1e9:.2f} GB", f"X, {size / 1e9:.2f} GB", against(peak / size, 1.4, most=True)
    yield f"{label}: peak memory", *memory, "≤ 1.4"
    timing = duration(elapsed), f"20 plain iterations, {duration(plain)}", against(elapsed / plain, 1, most=True)
    yield f"{label}: time", *timing, "< 1"
    stages = {stage: stop - start for (stage, start), (_, stop) in pairwise(starts.items())}
    for stage, cost in {"Start-up (the built-in example)": start_up, **stages}.items():
        yield f"↳ {stage}", duration(cost), "the command", f"{cost / elapsed:.2f}", "–"


def _process(*arguments: str, **environment: str) -> tuple[float, int]:
    """The wall time and the peak bytes of a Python process. That peak is never below this process's own."""
    start, line = time.perf_counter(), [sys.executable, *arguments]
    inherited = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    root = Path(__file__).parents[1]
    with subprocess.Popen(line, cwd=root, env=inherited | environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), line)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


PARTS = {"command": command, "compiler": compiler, "pass": full_pass, "cone": cone}
"""`command` comes first, while this process is still small."""
