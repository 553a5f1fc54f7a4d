"""The limit bound's figures: `python -m benchmarks.limit table FOLDER`, `sizes`, `costs`, `growth` or `hostile`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, starmap
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import scipy.linalg

from benchmarks.measure import Row, duration, peak_bytes, print_table, seconds
from bounds import LimitBound, limit_bound
from bounds.limit.fixed_point import exact_floor
from bounds.limit.growth import CAP, CurvedTest, MeanTest, RowTest, Test
from bounds.limit.quadratic import Quadratic
from checks import check, load_problem
from solvers import Network, Problem
from solvers.methods import METHODS, Operators, Scheme
from solvers.problem import EPSILON, Array
from solvers.problem.regularizers import L1Penalty, NuclearPenalty
from solvers.run import iterates

_LONGEST = 60_000


def cases(folder: Path) -> dict[str, tuple[str, dict[str, Any]]]:
    """The method and the problem of each row. The step is 1/L, with L the largest eigenvalue of the pooled Hessian."""
    wine = {"data": folder / "winequality-red.csv", "response": "quality", "graph": folder / "Abilene.graphml"}
    eyedata = {"data": folder / "eyedata.rda", "train_rows": 80, "rounds": 3}
    gaussian = {"dim": 1000, "samples": 20, "sparsity": 3, "rounds": 3}
    matrices = {"model": "matrix-regression", "dim": 12, "samples": 24, "sparsity": 1, "noise": 0.1, "rounds": 3}
    return {
        "Wine, radius 0.5, Abilene, K = 1": ("dgd2", {**wine, "radius": 0.5, "rounds": 1}),
        "The same, K = 20": ("dgd2", {**wine, "radius": 0.5, "rounds": 20}),
        "Wine, radius 0.7, GEANT, K = 3": (
            "dgd2",
            {**wine, "radius": 0.7, "rounds": 3, "graph": folder / "Geant2012.gml"},
        ),
        "Diabetes `x2`": ("dgd2", {"data": folder / "diabetes.RData", "features": "x2", "rounds": 3}),
        "eyedata, 80 rows, radius 0.2": ("dgd2", {**eyedata, "radius": 0.2}),
        "The same, radius 0.4, a star of 5": ("dgd2", {**eyedata, "radius": 0.4, "graph": "star", "rounds": 8}),
        "Riboflavin": ("dgd2", {"data": folder / "riboflavin.RData", "rounds": 3}),
        "Gaussian, d = 1000, N = 100, s = 3": ("dgd2", gaussian),
        "The same, DGD-CTA at a quarter of the step": ("cta", gaussian),
        "Nuclear norm, 12 × 12, rank 1, N = 120": ("dgd2", matrices),
    }


def arrivals(problem: Problem, method: str, step: float, bound: LimitBound) -> dict[str, int]:
    """When the run comes within each share of its starting distance from the limit."""
    assert bound.fixed_point
    found: dict[str, int] = {}
    for time, theta in enumerate(iterates(problem, method, step, _LONGEST), 1):
        share = np.linalg.norm(theta - bound.fixed_point.theta) / bound.terms["start_distance"]
        found = {key: time for key in bound.iterations if share <= float(key)} | found
        if len(found) == len(bound.iterations):
            break
    return found


def hostile(seed: int, nuclear: bool = False) -> tuple[Problem, str, float, list[str]]:
    """A small instance with several of the traits that could break the proof, and their names."""
    rng, traits = np.random.default_rng([seed, nuclear]), []

    def has(trait: str, chance: float) -> bool:
        traits.extend([trait] * (drawn := bool(rng.random() < chance)))
        return drawn

    agents = int(rng.integers(1, 5))
    dim = int(rng.integers(2, 4)) ** 2 if nuclear else int(rng.integers(1, 9))
    sizes = rng.integers(1, 8, agents) if has("unequal shards", 0.5) else np.full(agents, rng.integers(1, 6))
    X = rng.standard_normal((sizes.sum(), dim)) + rng.choice([0, 2]) * rng.standard_normal((sizes.sum(), 1))
    truth = rng.standard_normal(dim) * (rng.random(dim) < 0.5)
    truth[0] = 1
    y = X @ truth + rng.choice([0, 0.1, 1, 1]) * rng.standard_normal(len(X))
    if has("ties", 0.15):
        X, y = np.round(X), np.round(y)
        X[0, 0] = X[0, 0] or 1
    if dim > 1 and has("duplicated columns", 0.15):
        X[:, -1] = rng.choice([-1, 1]) * X[:, rng.integers(dim - 1)]
    elif dim > 1 and has("nearly duplicated columns", 0.2):
        X[:, -1] = X[:, 0] + 10 ** rng.uniform(-14, -1) * rng.standard_normal(len(X))
    weights = np.triu(rng.random((agents, agents)) ** 3 + 0.02, 1)
    laplacian = np.diag((weights + weights.T).sum(axis=1)) - weights - weights.T
    W = np.eye(agents) - rng.uniform(0.2, 0.98) * laplacian / (laplacian.diagonal().max() or 1)
    network = Network.from_matrix(W).with_rounds(int(rng.choice([1, 1, 2, 3])))
    traits += ["W with a negative eigenvalue"] * bool(np.linalg.eigvalsh(network.W)[0] < 0)
    radius = float(np.abs(truth).sum() * (10 if has("a radius far too large to bind", 0.15) else rng.uniform(0.2, 1)))
    start = (
        10 * radius * rng.standard_normal((agents, dim)) if has("infeasible start", 0.4) else np.zeros((agents, dim))
    )
    across, along = 10 ** rng.uniform(-6, 6, 2) if has("units from 1e-6 to 1e6", 0.5) else (1.0, 1.0)
    problem = Problem.from_rows(
        across * X,
        across * along * y,
        network,
        along * truth,
        "nuclear" if nuclear else "l1",
        radius=along * radius,
        theta0=along * start,
        sizes=sizes.tolist(),
    )
    method = str(rng.choice(["dgd2", "cta"]))
    longest = _longest_step(problem, method)
    share = 1 - 10 ** rng.uniform(-4, -1) if has("step near the limit", 0.25) else rng.uniform(0.05, 0.9)
    return problem, method, share * longest, traits


def varied(seed: int, nuclear: bool, penalized: bool) -> tuple[Problem, str, float, list[str]]:
    """`hostile` with up to 60 rounds of either gossip and, if it is `penalized`, some coordinates that are not."""
    (problem, method, step, traits), rng = hostile(seed, nuclear), np.random.default_rng([seed, 2])
    share, network = step / _longest_step(problem, method), problem.network.with_rounds(int(61 ** rng.random()))
    if rng.random() < 0.3:
        network, traits = network.with_gossip("chebyshev"), [*traits, "Chebyshev gossip"]
    problem = replace(problem, network=network)
    if penalized:
        strength = float(problem.ball.dual(problem.y @ problem.X) / problem.rows) * 10 ** rng.uniform(-3, 0.3) or 1.0
        weights = rng.choice([0, 0.3, 1, 1, 1], problem.dim)
        problem = replace(problem, penalty=NuclearPenalty(strength) if nuclear else L1Penalty(strength, weights))
        traits += ["an unpenalized coordinate"] * bool(not nuclear and weights.min() == 0)
    return problem, method, share * _longest_step(problem, method), traits + ["K above 20"] * (network.rounds > 20)


def _parts(problem: Problem, method: str) -> tuple[Array, Array]:
    """M is the first less the step times the second."""
    W = np.asarray(np.kron(problem.network.W, np.eye(problem.dim)), dtype=np.float64)
    H = scipy.linalg.block_diag(*(problem.weight * X.T @ X for X, _ in problem.shards))
    return (W @ W, W @ H @ W) if method == "dgd2" else (W, H)


def _longest_step(problem: Problem, method: str) -> float:
    """The step at which the least eigenvalue of M reaches −1."""
    mixed, data = _parts(problem, method)
    return float(1 / np.linalg.eigvals(np.linalg.solve(np.eye(len(data)) + mixed, data)).real.max())


def closest(problem: Problem, method: str, step: float, bound: LimitBound, count: int = 100) -> float:
    """The most that a plain run uses of its bound on the distance. Above 1 the bound is broken."""
    assert bound.fixed_point
    limit, prox = bound.fixed_point.theta, partial(problem.regularizer.prox, step=step)
    operators = Operators(problem.network.W.__matmul__, problem.gradients, prox)
    run: Array = np.array(list(islice(METHODS[method].update(operators, problem.theta0, step), count)))
    rounding = 16 * EPSILON * (np.abs(run).max(axis=(1, 2)) if problem.penalty else problem.ball.radius)
    return float(np.max((np.linalg.norm(run - limit, axis=(1, 2)) - rounding) / bound.distances(count)[1:]))


def by_mean(problem: Problem, method: str, step: float) -> LimitBound:
    """The bound by the d × d test alone, which so small a problem would not get."""
    with patch("bounds.limit.bound.tests_for", lambda *given: (MeanTest(*given),)):
        return limit_bound(problem, method, step=step, seconds=1)


def mean_shares(problem: Problem, method: str, step: float, bound: LimitBound) -> list[float]:
    """μ₋ over the μ of the d × d test, and each stage's λ over the truth, from full matrices. None may pass 1."""
    assert bound.fixed_point
    (mixed, data), mu, agents = _parts(problem, method), bound.terms["mu_minus"], problem.agents
    A, gaps = np.eye(len(data)) - mixed + step * data, bound.fixed_point.gaps.min(axis=0)
    shares = [(np.linalg.eigvalsh(A)[-1] - 1) / mu]
    for stage in bound.stages:
        D = np.kron(np.ones((agents, agents)) / agents, np.diag(np.minimum(stage.weight * agents * gaps**2, CAP)))
        shares.append((1 - stage.q) / max(np.linalg.eigvalsh((1 - mu) / (1 + mu) * A + D)[0], 1e-300))
    return shares


@click.group()
def main() -> None:
    """Measure the limit bound, and print Markdown tables."""


@main.command()
@click.argument("folder", type=Path)
def table(folder: Path) -> None:
    """The bound against the run, on the data sets and networks in FOLDER."""

    def row(name: str, method: str, settings: dict[str, Any]) -> Row:
        problem = load_problem(**settings)
        step = problem.rows / np.linalg.norm(problem.X, 2) ** 2 / (1 if method == "dgd2" else 4)
        bound = limit_bound(problem, method, step=step)
        if not bound.applies:
            return [name, *bound.advice]
        seen, counts = arrivals(problem, method, step, bound), bound.iterations
        against = [f"{counts[key]:,} / {f'{seen[key]:,}' if key in seen else f'over {_LONGEST:,}'}" for key in counts]
        ratio = f"{(counts['0.0001'] or 0) / seen['0.0001']:.1f}" if "0.0001" in seen else "–"
        took = duration(seconds(lambda: limit_bound(problem, method, step=step), 1))
        return [name, f"{bound.floor:.6g}", *against, ratio, took]

    header = ["Problem", "Floor", "To 10⁻², bound / run", "To 10⁻⁴", "Ratio", "CPU time"]
    print_table(header, (row(name, *case) for name, case in cases(folder).items()))


@main.command()
def growth() -> None:
    """Time and memory as d grows tenfold, on Gaussian data with N = 100."""

    def row(dim: int) -> Row:
        problem = load_problem(dim=dim, samples=20, sparsity=3, rounds=3)
        step, found = problem.rows / np.linalg.norm(problem.X, 2) ** 2, []

        def work() -> None:
            found.append(limit_bound(problem, step=step, seconds=600))

        took, memory = seconds(work, 1), peak_bytes(work) / problem.X.nbytes
        return [f"{dim:,}", "yes" if found[0].applies else "no", duration(took), f"{memory:.1f}"]

    print_table(["d", "Certified", "CPU time", "Peak memory ÷ X"], map(row, (1000, 10_000, 100_000)))


@main.command()
def sizes() -> None:
    """Tall, correlated Gaussian data, with the step and the rounds that `theorem2` takes by default."""

    def row(agents: int, samples: int, dim: int) -> Row:
        drawn = load_problem(agents=agents, samples=samples, dim=dim, covariance="toeplitz:0.8")
        result = check(drawn, rounds="auto")
        problem, step, found = drawn.with_rounds(result.problem["rounds"]), result.run["step"], result.bounds["limit"]
        count, seen = found["iterations"]["0.0001"], result.limit["observed_iterations"]["0.0001"]
        took = duration(seconds(lambda: limit_bound(problem, step=step)))
        test = found["closing"]["stages"][0]["test"]
        return [
            f"{agents} × {samples} × {dim}",
            found["verdict"],
            test,
            f"{count} / {seen}",
            f"{count / seen:.1f}",
            took,
        ]

    shapes = [(5, 200, 200), (50, 200, 200), (10, 200, 20), (100, 200, 20), (1000, 200, 20), (20, 500, 200)]
    print_table(["m × n × d", "Verdict", "Test", "To 10⁻⁴, bound / run", "Ratio", "CPU time"], starmap(row, shapes))


@main.command()
def costs() -> None:
    """The work that each test is planned at, over the CPU time that it takes."""

    def row(kind: type[Test], agents: int, samples: int, dim: int) -> Row:
        drawn: Any = {"model": "matrix-regression"} if kind is CurvedTest else {"covariance": "toeplitz:0.8"}
        problem = load_problem(agents=agents, samples=samples, dim=dim, sparsity=2, rounds=3, **drawn)
        quadratic = Quadratic.of(problem, Scheme.DGD2, step := 0.5 * problem.rows / np.linalg.norm(problem.X, 2) ** 2)
        found = exact_floor(problem, quadratic, 600)
        with (
            patch("bounds.limit.bound.exact_floor", lambda *_: found),
            patch("bounds.limit.bound.tests_for", lambda *given: (kind(*given),)),
        ):
            took = seconds(lambda: limit_bound(problem, step=step, seconds=600), 1)
        planned = kind(problem, Scheme.DGD2, quadratic, found[0]).cost[0]
        return [kind.__name__, f"{agents} × {samples} × {problem.dim}", duration(took), f"{planned / took:.1f}"]

    shapes: dict[Any, list[tuple[int, int, int]]] = {
        MeanTest: [(100, 200, 20), (5, 200, 200), (20, 500, 200), (40, 50, 300), (4, 800, 600)],
        RowTest: [(10, 200, 20), (60, 50, 10), (5, 200, 200), (5, 20, 10_000), (20, 5, 1000), (5, 100, 2000)],
        CurvedTest: [(3, 40, 8), (5, 40, 12), (5, 80, 18)],
    }
    print_table(["Test", "m × n × d", "CPU time", "Planned ÷ taken"], (row(k, *at) for k in shapes for at in shapes[k]))


@main.command(name="hostile")
@click.option("--count", default=10_000, help="Instances with a certified envelope.")
@click.option("--first", default=0, help="The first seed.")
@click.option("--nuclear", is_flag=True)
@click.option("--penalized", is_flag=True)
@click.option("--mean", is_flag=True, help="By the d × d test, whose figures are held against the full matrices too.")
def search(count: int, first: int, nuclear: bool, penalized: bool, mean: bool) -> None:
    """Look for a run that leaves a certified envelope."""
    drawn: Counter[str] = Counter()
    certified: Counter[str] = Counter()

    def uses() -> Iterator[float]:
        while True:
            seed = first + drawn["all"]
            problem, method, step, traits = varied(seed, nuclear, penalized)
            bound = by_mean(problem, method, step) if mean else limit_bound(problem, method, step=step, seconds=1)
            drawn.update(["all", *traits])
            if bound.applies:
                certified.update(["all", *traits])
                used = closest(problem, method, step, bound)
                if (used := max([used, *(mean_shares(problem, method, step, bound) if mean else [])])) > 1:
                    print(f"Seed {seed} breaks its bound, by a factor of {used}", flush=True)
                yield used

    used = np.array(list(islice(uses(), count)))
    print_table(["Trait", "Drawn", "Certified"], ([name, str(n), str(certified[name])] for name, n in drawn.items()))
    print(f"\n{np.sum(used > 1)} instances broke their bound. The closest used {used.max():.6f} of it.")
    raise SystemExit(int(used.max() > 1))


if __name__ == "__main__":
    main()
