"""`solve` beside plain NumPy, and how far apart their iterates are."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.measure import STEP, Row, against, build, duration, read_seconds, seconds
from benchmarks.plain import USERS_MAP, plain_run
from solvers import BoxedNuclearBall, Method, solve
from solvers.problem.regularizers import L1Penalty
from solvers.run import iterates

HEADER = "Workload", "Iterations", "Read of X", "Plain", "`solve`", "Times faster", "Target", "Largest difference"


@dataclass(frozen=True)
class Workload:
    """`sizes` are m, n, d and s. With `converged_target`, the run is also timed without a count."""

    sizes: tuple[int, int, int, int]
    target: float
    iterations: int = 200
    method: str | Method = "dgd2"
    step: float = STEP
    model: str = "gaussian"
    converged_target: float | None = None
    note: str = ""

    @property
    def label(self) -> str:
        """The workload in words."""
        names = ("m", "n", "d", "s") if self.model == "gaussian" else ("m", "n", "p", "rank")
        return self.note + ", ".join(f"{name}={size:,}" for name, size in zip(names, self.sizes, strict=True))


WORKLOADS = {
    "million": Workload((5, 30, 10**6, 1), 60, converged_target=15),
    "wide": Workload((20, 50, 20_000, 10), 15),
    "agents": Workload((500, 2, 5000, 5), 15),
    "small": Workload((10, 8, 200, 3), 10, iterations=20_000),
    "tall": Workload((5, 20_000, 200, 5), 30),
    "completion": Workload((10, 4000, 200, 3), 4, iterations=100, model="matrix-completion", note="Completion: "),
    "map": Workload((10, 8, 200, 3), 10, iterations=20_000, method=USERS_MAP, step=0.02, note="A user's map: "),
    "dense": Workload((5, 30, 100_000, 1), 5, method="cta", step=0.01, note="DGD-CTA, step 0.01: "),
    "atc": Workload((20, 50, 20_000, 10), 10, method="atc", note="ATC: "),
    "tracking": Workload((20, 50, 20_000, 10), 10, method="tracking", note="Gradient tracking: "),
}


def rows(workload: Workload) -> Iterator[Row]:
    """Every iteration of the baseline is run and timed."""
    problem = build(*workload.sizes, model=workload.model)
    method, step = workload.method, workload.step
    plain, times, differences = plain_run(problem, method, step), [], []
    for theta in iterates(problem, method, step, workload.iterations):
        start = time.process_time()
        expected = next(plain)[0]
        times.append(time.process_time() - start)
        differences.append(np.abs(theta - expected).max())
    read = "–" if problem.sparse else duration(read_seconds(problem))

    def row(label: str, iterations: int | None, target: float) -> Row:
        trace = solve(problem, method, step=step, iterations=iterations)
        ours = seconds(lambda: solve(problem, method, step=step, iterations=iterations))
        theirs, apart = sum(times[: trace.iterations]), max(differences[: trace.iterations])
        difference = f"{apart:.0e}" + " (missed)" * bool(apart > (1e-10 if problem.sparse else 1e-12))
        timings = duration(theirs), duration(ours), against(theirs / ours, target)
        return label, f"{trace.iterations:,}", read, *timings, f"{target:g}", difference

    yield row(workload.label, workload.iterations, workload.target)
    if workload.converged_target:
        yield row("the same, until it converges", None, workload.converged_target)


def lossy() -> Iterator[Row]:
    """DGD² at d = 10⁵ with a fifth of the links lost in each round, on a network that mixes well and on a slow one."""
    drawn = build(5, 30, 100_000, 1)
    for rounds, iterations in (drawn.network.rounds, 200), (8, 200), (1, 50):
        fixed = drawn.with_rounds(rounds)
        problems = fixed, replace(fixed, network=fixed.network.with_loss(0.2))
        ours, theirs = (seconds(partial(solve, each, step=STEP, iterations=iterations), 2) for each in problems[::-1])
        label = f"{iterations} iterations at d = 10⁵ with 20% loss, K = {rounds}"
        yield label, duration(ours), f"no loss, {duration(theirs)}", against(ours / theirs, 1.5, most=True), "≤ 1.5"


def penalized() -> Iterator[Row]:
    """DGD² at d = 10⁶ with half of the least penalty that gives θ̂ = 0."""
    ball = build(5, 30, 10**6, 1)
    problems = replace(ball, penalty=L1Penalty(float(np.abs(ball.y @ ball.X).max()) / ball.rows / 2)), ball
    ours, theirs = (seconds(partial(solve, each, step=STEP, iterations=200)) for each in problems)
    label, ratio = "200 iterations at d = 10⁶ in the penalized form", against(ours / theirs, 2, most=True)
    yield label, duration(ours), f"the ball, {duration(theirs)}", ratio, "≤ 2"


def boxed() -> Iterator[Row]:
    """Completion inside a box that cuts off the largest entries of the truth."""
    for side in 64, 128:
        drawn = build(3, side**2 // 2, side, 2, model="matrix-completion")
        box = 0.6 * float(np.abs(drawn.theta_star).max())
        problem = replace(drawn, ball=BoxedNuclearBall(drawn.ball.radius, box))
        # Without a count, `iterates` runs the ball's own projection.
        runs = iterates(problem, "dgd2", STEP, 8), islice(iterates(problem, "dgd2", STEP), 8)
        ours, theirs = (seconds(partial(list, run), 1) for run in runs)
        label = f"8 iterations of completion at p = {side}, where the box binds"
        yield label, duration(ours), f"Dykstra's, {duration(theirs)}", against(ours / theirs, 1, most=True), "< 1"


PARTS = {"penalized": penalized, "lossy": lossy, "box": boxed}
"""Rows for the table of `costs`."""
