"""Figures for docs/theory/changing-networks.md: `python -m benchmarks.networks random` or `loose`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import click
import numpy as np

from benchmarks.cone import instance as fixed_instance
from benchmarks.measure import print_table
from bounds.cone import CONE_DIM, ConeBound
from bounds.cone.contraction import Contraction
from checks import check, load_problem
from solvers import Network, Problem, solve
from solvers.methods import METHODS, Scheme
from solvers.problem.graphs import gossip_weights, named_graph, one_way_rounds, one_way_weights

ITERATIONS = 20
NETWORKS = 25
"""For each data set, whose block certificate costs more than all its runs."""
KINDS = ("loss", "periodic", "digraph", "exponential", "one-peer")


@click.group()
def main() -> None:
    """Measure the bound along the path."""


def changing_network(rng: np.random.Generator, agents: int, kind: str) -> Network:
    """A network of one of `KINDS`, with from 1 to 20 rounds."""
    eye = np.eye(agents)
    if kind == "loss":
        graph = named_graph(str(rng.choice(["ring", "star", "path", "complete"])), agents, rng)
        network = Network.from_matrix(gossip_weights(graph)).with_loss(rng.uniform(0.01, 0.8), int(rng.integers(1000)))
    elif kind == "periodic":
        mixtures = [
            np.tensordot(rng.dirichlet([0.5] * 2), [rng.permutation(eye) for _ in range(2)], 1) for _ in range(4)
        ]
        share = rng.uniform(0.05, 1)
        network = Network.from_matrix([(1 - share) * mixtures[0] + share / agents, *mixtures[1 : rng.integers(1, 5)]])
    elif kind == "digraph":
        hears = (np.roll(eye, 1, axis=0) > 0) | (rng.random(eye.shape) < 0.3)
        network = Network.from_matrix([one_way_weights(hears, ())])
    else:
        network = Network.from_matrix(one_way_rounds(kind, agents))
    return network.with_rounds(int(rng.choice([1, 1, 2, 3, 7, 20])))


def instances(networks: int) -> Iterator[tuple[int, Problem, str, float, ConeBound]]:
    """The cone bound's small problems, each over so many `networks`, with its seed, method, step and bound."""
    for seed in count():
        problem, method, step = fixed_instance(seed)
        rng, contraction = np.random.default_rng([seed, 1]), None
        for kind in rng.choice(KINDS, networks if problem.agents > 1 else 0, p=[0.4, 0.4, 0.1, 0.03, 0.07]):
            if (network := changing_network(rng, problem.agents, kind)).fixed:
                continue
            problem = replace(problem, network=network.lasting(ITERATIONS * (METHODS[method].mixes or 0)))
            contraction = contraction or Contraction(problem, Scheme[method.upper()], step)
            bound = contraction.skipped(CONE_DIM) or contraction.along(problem.network)
            if not bound.path or (bound.rate >= 1 and not bound.rounds_help):
                break
            yield seed, problem, method, step, bound


def closest(problem: Problem, method: str, step: float, bound: ConeBound) -> float:
    """The largest ratio of the run to the bound: in any one iteration, and under the envelope. No slack is added."""
    assert bound.path
    r = np.sqrt(solve(problem, method, step=step, iterations=len(bound.path.q)).error)
    one_step = r[1:] / (bound.path.q * r[:-1] + bound.path.push)
    whole = r[1:] / np.sqrt(bound.envelope(r[0] ** 2, len(r) - 1))[1:] if bound.applies else [0]
    return float(max(*one_step, *whole))


@main.command()
@click.option("--count", "wanted", default=10_000, help="Instances on which the bound applies.")
def random(wanted: int) -> None:
    """Look for a run that leaves the bound."""
    tally: Counter[str] = Counter()
    nearest, seeds = 0.0, set()
    for seed, problem, method, step, bound in instances(NETWORKS):
        seeds.add(seed)
        tally["Runs"] += 1
        nearest = max(nearest, ratio := closest(problem, method, step, bound))
        tally["Violations"] += ratio > 1
        if ratio > 1:
            print(f"Seed {seed} leaves the bound by a factor of {ratio!r}")
        traits = {
            "The bound applies": True,
            "  under loss": problem.network.loss > 0,
            "  with one-way links": problem.network.directed,
            "  with some q_t above 1": bound.terms["q_max"] > 1,
            "  with d > N": problem.dim > problem.rows,
            "  for CTA or ATC": method != "dgd2",
            "  with the nuclear norm": not problem.ball.entrywise,
        }
        tally.update({name: int(holds and bound.applies) for name, holds in traits.items()})
        if tally["The bound applies"] == wanted:
            break
    print_table(["", "Count"], [[name, str(number)] for name, number in tally.items()])
    print(f"They use {len(seeds)} data sets. The run comes to {nearest:.15g} of the bound.")
    raise SystemExit(int(tally["Violations"] > 0))


@main.command()
@click.option("--graph", required=True, help="A graph, as for theorem2.")
def loose(graph: str) -> None:
    """The envelope over the error in the last quarter of 200 iterations with 20% loss, over three seeds."""
    rows = []
    for dim, rounds in ((20, 1), (20, 5), (50, 1), (50, 5), (100, 5)):
        ratios, verified = [], 0
        for seed in range(3):
            problem = load_problem(graph=graph, link_loss=0.2, dim=dim, samples=200, rounds=rounds, seed=seed)
            result = check(problem, iterations=200)
            verified += result.bounds["cone"]["verdict"] == "verified"
            ratios.append(np.max(np.array(result.bounds["cone"]["envelope"][-50:], float) / result.run["error"][-50:]))
        rows.append([str(dim), str(rounds), f"{verified} of 3", f"{np.median(ratios):.1f}", f"{np.max(ratios):.1f}"])
    print_table(["d", "K", "Verified", "Median", "Worst"], rows)


if __name__ == "__main__":
    main()
