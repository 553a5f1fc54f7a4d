"""The figures of docs/theory/cone-bound.md: `python -m benchmarks.cone seeds`, `sizes` or `random`."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import click
import numpy as np

from benchmarks.measure import STEP, Row, print_table
from bounds import ConeBound, cone_bound
from bounds.cone.tangent import tangent_cone
from checks import check, load_problem
from checks.core.verdict import first_escape
from solvers import Problem, solve
from solvers.problem import Array

SEEDS = 20
ROUNDS = 14
"""The fewest at which a ring of five has ρ ≤ 2·10⁻⁴."""
MAIN = ((10_000, 100, 1), (10_000, 200, 1), (5000, 400, 1))
FURTHER = ((10_000, 40, 1), (10_000, 50, 1), (10_000, 60, 1), (5000, 400, 2), (5000, 800, 3))


@click.group()
def main() -> None:
    """Measure the cone bound."""


def _measure(dim: int, rows: int, sparsity: int, seed: int) -> tuple[bool, float, float, float]:
    """Whether it is verified, both ends of q, and the floor over the observed one."""
    problem = load_problem(dim=dim, samples=rows // 5, sparsity=sparsity, seed=seed, rounds=ROUNDS)
    cone = check(problem, step=STEP).bounds["cone"]
    return cone["verdict"] == "verified", cone["q_lower"], cone["q"], cone["looseness"]["floor"] or np.inf


def _summaries(sizes: tuple[tuple[int, int, int], ...], found: Array) -> None:
    rows = []
    for size, seeds in zip(sizes, found, strict=True):
        lower, upper, ratio = np.median(seeds[:, 1:], axis=0)
        counted = f"{seeds[:, 0].sum():.0f} of {SEEDS}"
        rows.append([*map(str, size), counted, f"{lower:.3f}", f"{upper:.3f}", _ratio(ratio)])
    print_table(["d", "N", "s", "Verified", "q from below", "q certified", "Floor/observed"], rows)


def _ratio(value: float) -> str:
    return f"{value:.1f}" if np.isfinite(value) else "none"


@main.command()
def seeds() -> None:
    """The medians at the three main sizes, and every seed."""
    found = np.array([[_measure(*size, seed) for seed in range(SEEDS)] for size in MAIN])
    _summaries(MAIN, found)
    cells = [[f"{low:.3f}–{high:.3f}, {_ratio(ratio)}" for _, low, high, ratio in size] for size in found]
    header = ["Seed", *(f"d = {dim}, N = {rows}" for dim, rows, _ in MAIN)]
    print_table(header, ([str(seed), *row] for seed, row in enumerate(zip(*cells, strict=True))))


@main.command()
def sizes() -> None:
    """The medians with fewer rows, and with larger supports."""
    _summaries(FURTHER, np.array([[_measure(*size, seed) for seed in range(SEEDS)] for size in FURTHER]))


def instance(seed: int) -> tuple[Problem, str, float]:
    """A small problem, a method and a step: correlated and uneven data, any ρ, and W often indefinite."""
    rng = np.random.default_rng(seed)
    nuclear, agents = rng.random() < 0.15, int(rng.integers(1, 6))
    method = str(rng.choice(["dgd2", "cta", "atc"], p=[0.6, 0.2, 0.2]))
    wide = method == "dgd2" and not nuclear and rng.random() < 0.5
    dim = int(rng.integers(2, 4) ** 2 if nuclear else rng.integers(30, 90) if wide else rng.integers(1, 12))
    sizes = 1 + rng.multinomial(
        int(dim * (rng.uniform(0.4, 0.9) if wide else rng.uniform(1, 12))), [1 / agents] * agents
    )
    X = rng.standard_normal((sizes.sum(), dim))
    X += rng.choice([0, 0.3, 0.8]) * np.roll(X, 1, axis=1) + rng.choice([0, 0, 0.4]) * X[:, :1]
    X *= np.exp(rng.choice([0, 0.2]) * rng.standard_normal(dim))
    X *= np.repeat(np.exp(rng.choice([0, 0.4]) * rng.standard_normal(agents)), sizes)[:, None]
    if nuclear:
        side = round(dim**0.5)
        rank = rng.integers(1, side + 1)
        theta = (rng.standard_normal((side, rank)) @ rng.standard_normal((rank, side))).ravel()
    else:
        support = rng.choice([1, 1, 1, 2]) if wide else min(rng.geometric(0.4), dim)
        theta = rng.permutation(np.append(rng.standard_normal(support), np.zeros(dim - support)))
    shuffles = np.tensordot(rng.dirichlet([0.5, 0.5]), [rng.permutation(np.eye(agents)) for _ in range(2)], 1)
    share = rng.choice([10 ** rng.uniform(-4, -1), rng.uniform(0.1, 0.99)])
    W = share * (shuffles + shuffles.T) / 2 + (1 - share) / agents
    y = X @ theta + rng.choice([0, 0.1, 1]) * rng.standard_normal(len(X))
    norm = "nuclear" if nuclear else "l1"
    ball = Problem.from_rows(X, y, W, theta, norm).ball
    start = ball.project_rows(theta + 10 ** rng.uniform(-3, 1) * rng.standard_normal((agents, dim)))
    problem = Problem.from_rows(X, y, W, theta, norm, theta0=start, sizes=sizes.tolist())
    return problem, method, float(10 ** rng.uniform(-1, 0.2) / np.mean(X**2))


def attained(problem: Problem, method: str, step: float, quadratic: bool = False) -> float:
    """A value of uᵀMv, or of vᵀMv, on stacks whose rows differ, with M formed from the method's equation."""
    m, dim = problem.theta0.shape
    parts, W = np.zeros((m, dim, m, dim)), np.kron(problem.network.W, np.eye(dim))
    for i, (X, _) in enumerate(problem.shards):
        parts[i, :, i] = step * m / problem.rows * X.T @ X
    H = parts.reshape(W.shape)
    M = W - H if method == "cta" else W @ (np.eye(m * dim) - H) @ (W if method == "dgd2" else np.eye(m * dim))
    shift = float(np.abs(M).sum(axis=1).max()) / 4 if quadratic else 0.0
    if quadratic:
        M = (M + M.T) / 2 + shift * np.eye(m * dim)
    cone = tangent_cone(problem)

    def unit(stacks: Array) -> Array:
        # The nudge keeps a stack in the polar cone from coming back as rounding.
        inside = (cone.project(stacks.reshape(-1, dim)) + 1e-4 * cone.inward).reshape(stacks.shape)
        return np.asarray(inside / np.linalg.norm(inside, axis=1, keepdims=True))

    v = unit(np.random.default_rng(0).standard_normal((6, m * dim)))
    for _ in range(12):
        u = unit(v @ M.T)
        v = unit(u @ M)
    return float(np.einsum("ij,ij->i", v if quadratic else u, v @ M.T).max()) - shift


def faults(problem: Problem, method: str, step: float, bound: ConeBound) -> Iterator[str]:
    """Each claim of the bound that a search or a run contradicts."""
    q, limit_floor = bound.terms["q"], bound.terms["limit_floor"]
    if bound.certificate is None or bound.limit_certificate is None:
        return
    if max(bound.terms["q_lower"], attained(problem, method, step)) > q + 1e-10:
        yield "q"
    if attained(problem, method, step, quadratic=True) > bound.limit_certificate.value + 1e-10:
        yield "q₊"
    trace = solve(problem, method, step=step, iterations=100)
    r, rounding = np.sqrt(trace.error), 1e-12 * problem.ball.radius
    if np.any(r[1:] > q * r[:-1] + step * bound.terms["beta"] + rounding):
        yield "one step"
    if bound.applies:
        envelope = bound.envelope(trace.error[0], trace.iterations)
        if first_escape(trace.error, envelope, bound.rate, problem.ball.radius) is not None:
            yield "envelope"
    # The last iterate is a fixed point but for its last move, which M stretches by at most this.
    stretch = 1 + step * problem.agents / problem.rows * max(np.linalg.norm(X, 2) for X, _ in problem.shards) ** 2
    unfinished = stretch * np.sqrt(trace.moves[-1]) + rounding
    if (r[-1] - np.sqrt(limit_floor)) * (1 - bound.limit_certificate.value) > unfinished:
        yield "limit floor"


@main.command()
@click.option("--count", default=10_000, help="Instances on which the bound applies.")
def random(count: int) -> None:
    """Look for a violation on random small instances."""
    tally: Counter[str] = Counter()

    def applying() -> Iterator[None]:
        while True:
            seed = tally["Instances drawn"]
            problem, method, step = instance(seed)
            bound = cone_bound(problem, method, step=step)
            found = list(faults(problem, method, step, bound))
            tally.update({"Instances drawn": 1, "Violations": len(found)})
            if found:
                print(f"Seed {seed} breaks: {', '.join(found)}")
            if bound.applies and bound.certificate:
                traits = {
                    "The bound applies": True,
                    "  by the block certificate": bound.certificate.source == "blocks",
                    "  with d > N": problem.dim > problem.rows,
                    "  with ρ > ½": problem.network.rho > 0.5,
                    "  with an eigenvalue of W below −0.1": np.linalg.eigvalsh(problem.network.W)[0] < -0.1,
                    "  for CTA or ATC": method != "dgd2",
                    "  with the nuclear norm": problem.ball.name == "nuclear",
                }
                tally.update({name: int(holds) for name, holds in traits.items()})
                yield

    list(islice(applying(), count))
    rows: list[Row] = [[name, str(number)] for name, number in tally.items()]
    print_table(["", "Count"], rows)
    raise SystemExit(int(tally["Violations"] > 0))


if __name__ == "__main__":
    main()
