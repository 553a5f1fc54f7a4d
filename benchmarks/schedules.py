"""The planner beside an exhaustive grid, and its time on real data: `python -m benchmarks.schedules [DATA_FOLDER]`."""

import math
import sys
import time
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import Row, print_table
from checks import load_problem, plan_run
from checks.core.baseline import baseline
from checks.core.goal import Goal
from checks.core.progress import silent
from checks.inputs.plugins import Catalog
from checks.jobs.plan.schedules import Request, chosen_methods, start_search
from checks.jobs.plan.theory import ample_rounds
from checks.plan import PlanSettings
from solvers import Problem
from solvers.run import iterates

GRAPHS = ("ring", "path", "star", "grid", "erdos-renyi:0.4")
TOLERANCE = 0.01
STEPS = 2 ** (np.arange(-16, 5) / 4)
"""From 1/16 to 2. The features have unit variance."""

HORIZON = 100


def seeded(seed: int) -> Problem:
    """From tall to wide at each agent, on each graph in turn."""
    dim, samples = ((10, 60), (30, 25), (60, 15), (20, 10))[seed % 4]
    agents = (6, 9, 8)[seed % 3]
    return load_problem(dim=dim, samples=samples, sparsity=2, agents=agents, graph=GRAPHS[seed % 5], seed=seed)


def grid(problem: Problem, goal: Goal) -> tuple[float, int]:
    """The fewest communication rounds over every method, step and K of plain gossip, and the number of runs.

    K takes every value up to 12, and rises by a tenth from there. A run counts if it is inside for the last half of
    its horizon, and for twenty times as long once it would be the best.
    """
    most, rounds = ample_rounds(problem.network, 0.1 * TOLERANCE), [1]
    while rounds[-1] < most:
        rounds.append(max(rounds[-1] + 1, round(1.1 * rounds[-1])))
    methods, found = chosen_methods(Catalog(), None).values(), []

    def arrival(mixed: Problem, method: str, step: float, horizon: int) -> int:
        # A run that is asked for at this length takes the compiled loops.
        run = islice(iterates(mixed, method, step, 100 * HORIZON), horizon)
        outside = [goal.worst(theta[None])[0] > goal.level for theta in run]
        return int(np.flatnonzero([True, *outside])[-1]) + 1

    for mixed, method, step in product(map(problem.with_rounds, rounds), methods, STEPS):
        if (first := arrival(mixed, method.name, step, HORIZON)) <= HORIZON // 2:
            found.append((first * (method.mixes or 0) * mixed.network.rounds, first, mixed, method.name, step))
    found.sort(key=lambda each: each[0])
    lasting = (cost for cost, first, mixed, name, step in found if arrival(mixed, name, step, 20 * HORIZON) == first)
    return next(lasting, math.inf), len(rounds) * len(methods) * len(STEPS)


def against_the_grid(seeds: range) -> Iterator[Row]:
    """Loading the compiled loops is charged to neither."""
    for method in ("dgd2", "tracking"):
        list(iterates(seeded(0), method, 0.1, 100 * HORIZON))
    for seed in seeds:
        problem = seeded(seed)
        pooled = baseline(problem).solution.theta
        began = time.process_time()
        search = start_search(
            problem, pooled, Request(PlanSettings(gossip="plain", momentum=0), chosen_methods(Catalog(), None)), silent
        )
        search.cheapest()
        middle = time.process_time()
        least, runs = grid(problem, Goal.within(pooled, TOLERANCE))
        own, other = middle - began, time.process_time() - middle
        best = search.ranked[0].communication_rounds
        sizes = f"{GRAPHS[seed % 5]}, m = {problem.agents}, N = {problem.rows}, d = {problem.dim}"
        yield sizes, f"{best} / {least}", f"{best / least:.2f}", f"{search.work.runs} / {runs}", f"{own / other:.3f}"


def on_real_data(folder: Path) -> Iterator[Row]:
    """The whole of `plan`, with the reading of the files and the answers on DGD²."""
    wine = {"data": folder / "winequality-red.csv", "response": "quality", "radius": 0.5}
    abilene, geant = ({"graph": str(folder / name)} for name in ("Abilene.graphml", "Geant2012.gml"))
    cases: dict[str, dict[str, Any]] = {
        "Wine over Abilene": wine | abilene,
        "The same, DGD² alone": wine | abilene | {"methods": "dgd2"},
        "The same, all methods, 20% loss": wine | abilene | {"link_loss": 0.2},
        "Wine over GEANT": wine | geant,
        "Gaussian, d = 2000, over GEANT": {"dim": 2000, "sparsity": 2, "samples": 4} | geant,
        "eyedata, ring of 5": {"data": folder / "eyedata.rda", "train_rows": 80},
        "Gaussian, 20 agents with 500 rows, d = 200": {
            "dim": 200,
            "samples": 500,
            "agents": 20,
            "search_samples": False,
        },
    }
    for name, settings in cases.items():
        began = time.process_time()
        found = plan_run(**settings).schedule
        shown = [
            "{label}, step {step}, K = {rounds} {gossip}, T = {iterations}: {communication_rounds}".format(**each)
            if each
            else "none"
            for each in (found["cheapest"], found["certified"])
        ]
        yield name, *shown, "yes" if found["search"]["complete"] else "no", f"{time.process_time() - began:.0f}"


if __name__ == "__main__":
    with threadpool_limits(1):
        if sys.argv[1:]:
            print_table(("Problem", "Cheapest", "Certified", "Complete", "CPU s"), on_real_data(Path(sys.argv[1])))
        else:
            header = ("Problem", "Rounds: plan / grid", "Ratio", "Runs: plan / grid", "Ratio of CPU time")
            print_table(header, against_the_grid(range(20)))
