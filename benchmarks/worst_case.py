"""`python -m benchmarks.worst_case`: proved rates against random members, with constraints and penalties."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.measure import duration, print_table
from bounds.worst_case import search
from bounds.worst_case.bound import class_of
from bounds.worst_case.exact import Certificate, Class
from checks import load_problem, prove_rate
from solvers import L1Ball, L1Penalty, Operators, methods
from solvers.problem import Array


def _heavy(ops: Operators, step: float, theta: Array, move: Array) -> tuple[Array, Array]:
    following = methods.atc(ops, step, theta + 0.3 * move)
    return following, following - theta


def _two_steps(ops: Operators, step: float, theta: Array) -> Array:
    half = ops.project(theta - step / 2 * ops.gradient(theta))
    return ops.project(ops.mix(half - step / 2 * ops.gradient(half)))


MAPS: dict[Callable[..., Any], bool] = {
    **dict.fromkeys((methods.dgd2, methods.cta, methods.atc, methods.pgd, _heavy, _two_steps), False),
    **dict.fromkeys((methods.tracking, methods.exact_diffusion), True),
}
"""Each map, and whether it conserves the mean of its second stack."""


def certificates(rng: np.random.Generator) -> Iterator[tuple[Callable[..., Any], Certificate]]:
    """Without end, each map in turn on a random class for which a rate is proved."""
    while True:
        for advance in MAPS:
            found, program = None, methods.Method.from_map("", advance).program
            while program and not found:
                mu, least, most = (Fraction(int(rng.integers(*ends)), 100) for ends in ((5, 60), (0, 5), (100, 200)))
                ends = [Fraction(int(each), 100) for each in np.sort(rng.choice(np.arange(-50, 90), 4, replace=False))]
                bands = [((ends[0], ends[3]),), ((ends[0], ends[1]), (ends[2], ends[3]))][rng.integers(2)]
                covers = Class((mu, Fraction(1)), (least, most), bands)
                found = search.fastest(program, float(rng.uniform(0.05, 1)), covers, 1e-2)
            assert found
            yield advance, found


def contraction(
    advance: Callable[..., Any], found: Certificate, rng: np.random.Generator, iterations: int = 20
) -> float:
    """The most of V⁺/(q²V) along two runs on a random member. The map is called on arrays, and not traced."""
    agents, dim, stacks = int(rng.integers(2, 7)), int(rng.integers(1, 5)), found.lyapunov.shape[1]
    pooled, local, *bands = np.array([found.covers.pooled, found.covers.local, *found.covers.bands], float)

    def within(ends: Array, size: Any) -> Array:
        """Half of the draws lie at an end."""
        return np.clip(rng.uniform(1.5 * ends[0] - 0.5 * ends[1], 1.5 * ends[1] - 0.5 * ends[0], size), *ends)

    vectors = np.linalg.qr(np.c_[np.ones(agents), rng.standard_normal((agents, agents - 1))])[0]
    parts = np.r_[0, rng.integers(1, len(bands) + 1, agents - 1)]
    W = vectors * [1, *(within(bands[part - 1], 1)[0] for part in parts[1:])] @ vectors.T
    turns = np.linalg.qr(rng.standard_normal((agents, dim, dim)))[0]
    mean, apart = np.diag(within(pooled, dim)), turns * within(local, (agents, 1, dim)) @ turns.mT
    apart -= apart.mean(axis=0)
    while (values := np.linalg.eigvalsh(mean + apart)).min() < local[0] - 1e-14 or values.max() > local[1] + 1e-14:
        apart *= 0.8
    shift, size = rng.standard_normal((agents, dim)), rng.uniform(0.1, 2)
    operators: list[Callable[[Array], Array]] = [
        L1Ball(size).project_rows,
        lambda stack: L1Penalty(size).prox(stack, found.step),
        lambda stack: np.clip(stack, 0, size),
        lambda stack: stack * np.maximum(1 - size / 4 / np.linalg.norm(stack, axis=1, keepdims=True).clip(1e-300), 0),
        lambda stack: stack,
    ]
    ops = Operators(
        W.__matmul__,
        lambda stack: np.einsum("iab,ib->ia", mean + apart, stack) + shift,
        operators[rng.integers(len(operators))],
        lambda stack: 0 * stack + stack.mean(axis=0),
    )
    one = rng.standard_normal((stacks, agents, dim))
    other = one + 10 ** rng.uniform(-2, 0.5) * rng.standard_normal(one.shape)
    if MAPS[advance]:
        other[1] += (one - other)[1].mean(axis=0)
    matrices, values = found.lyapunov.astype(float)[parts], np.zeros(iterations + 1)
    for t in range(iterations + 1):
        difference = vectors.T @ (one - other)
        values[t] = np.einsum("iab,aid,bid->", matrices, difference, difference)
        one, other = (np.reshape(advance(ops, found.step, *state), one.shape) for state in (one, other))
    above = values[:-1] > 1e-16  # Below that, the difference is near rounding.
    return float(np.max(values[1:][above] / values[:-1][above], initial=0) / float(found.rate))


@click.group()
def main() -> None:
    """The figures of docs/theory/worst-case.md."""


@main.command()
@click.argument("folder", type=Path)
def table(folder: Path) -> None:
    """Proved and attained q on wine over Abilene. The time is that of `prove_rate`."""
    data, graph = folder / "winequality-red.csv", folder / "Abilene.graphml"
    wine = load_problem(data=data, response="quality", graph=graph, radius=0.5)

    def row(name: str, rounds: int, share: float) -> list[str]:
        covers, method = class_of(wine.with_rounds(rounds)), methods.as_method(name)
        hull, step = replace(covers, bands=((covers.bands[0][0], covers.bands[-1][1]),)), share / wine.covariance.L
        assert method.program
        whole, start = search.fastest(method.program, step, hull), time.process_time()
        result = prove_rate(method, wine, step=step, rounds=rounds)
        rates = [
            f"{math.sqrt(each):.4f}" if each else "none" for each in (whole and whole.rate, result.rate, result.lower)
        ]
        verdict, took = result.bounds["worst-case"]["verdict"], duration(time.process_time() - start)
        return [f"{method.label}, {rounds}, {share:g}", *rates, verdict, took]

    cases = [("dgd2", 1, 0.5), ("dgd2", 20, 1), ("atc", 5, 1), ("tracking", 5, 0.5), ("tracking", 20, 1)]
    header = "Method, rounds, step·L", "One band", "The data's bands", "Slowest member", "On wine", "CPU time"
    print_table(header, (row(*case) for case in [*cases, ("exact-diffusion", 1, 1), ("pg-extra", 1, 0.3)]))


@main.command()
@click.option("--classes", default=80)
@click.option("--members", default=125)
def random(classes: int, members: int) -> None:
    """Print how close V comes to its proved rate. Above 1 would be a violation."""
    rng = np.random.default_rng(0)
    ratios = [contraction(*each, rng) for each in islice(certificates(rng), classes) for _ in range(members)]
    print(
        f"{len(ratios)} members, {sum(each > 1 for each in ratios)} violations; V⁺/(q²V) is at most {max(ratios):.6f}"
    )


if __name__ == "__main__":
    main()
