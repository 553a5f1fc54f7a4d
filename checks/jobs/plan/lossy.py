"""Under link loss: fit the iterations of a schedule on some seeds, and then measure its reliability on others."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from checks.core.tuning import Tuner
from checks.jobs.plan.search import Found, Search, front_of
from reports.records.schedule import Reliability, Spread
from solvers.problem import Array
from solvers.problem.arrays import squared_rows
from solvers.run import iterates

STAY = 2
"""A schedule's horizon is this many times its iterations."""

SEARCH_SEEDS = 3
CONFIDENCE = 0.95

_FITTING, _TESTING = 1_000, 100_000
"""Each stage counts its seeds from the problem's seed plus this, so that no two stages share one."""

_TIME = 0.2
"""The share of the search's time that fitting may take, and about that of testing."""

_FEWEST_SEEDS = 10
_MORE_ROUNDS = 1.15
_LATE = 5


def fitted(search: Search, share: float) -> list[Found]:
    """The cheapest find and the fastest, each with the rounds and iterations that `share` of the seeds call for."""
    work, costs = search.work, search.costs
    work.begin("Fitting the schedule to more seeds", _TIME)

    def fit(found: Found, rounds: int) -> list[Found]:
        most = min(found.iterations + max(found.iterations // 2, 2), search.most_iterations)
        iterations = _fewest_iterations(found.variant.at(rounds), found.step, most, share)
        return [] if iterations is None else [found.variant.found(rounds, found.step, iterations)]

    cheapest, fastest = search.ranked[0], front_of(search.found)[-1]
    fits, rounds, most = fit(cheapest, cheapest.rounds), cheapest.rounds, cheapest.variant.most_rounds
    while rounds < most and (work.left or not fits):
        # More rounds narrow the spread. While nothing fits, they grow quickly.
        rounds = min(math.ceil(rounds * (_MORE_ROUNDS if fits else 1.5)), most)
        hope = costs.of(cheapest.communication_rounds * rounds / cheapest.rounds, cheapest.iterations)
        if any(costs.rank(each) <= hope for each in fits):
            break
        fits += fit(cheapest, rounds)
    if fastest != cheapest and (work.left or not fits):
        fits += fit(fastest, fastest.rounds)
    front = front_of(fits)
    return front and front_of([min(front, key=costs.rank), front[-1]])


def tested(found: Found, share: float) -> Reliability:
    """Its share of seeds that nothing else has used, whose number is settled before the first is run."""
    from scipy.stats import binomtest

    tuner, horizon = found.tuner, STAY * found.iterations
    tuner.work.begin("Testing the schedule on fresh seeds")
    seeds = _seeds(tuner, _TESTING, horizon, 20, share, _TIME / 2)
    inside = int(_inside(tuner, found.step, horizon, seeds)[:, found.iterations :].all(axis=1).sum())
    low, high = binomtest(inside, len(seeds)).proportion_ci(CONFIDENCE)
    return Reliability(
        first_seed=seeds[0],
        seeds=len(seeds),
        inside=inside,
        share=inside / len(seeds),
        interval=(low, high),
        confidence=CONFIDENCE,
        met=low >= share,
        spread=_spread(found, seeds[: max(len(seeds) // 40, 1)]),
    )


def _fewest_iterations(tuner: Tuner, step: float, most: int, share: float) -> int | None:
    """Those with at most a quarter of the allowed misses, which leaves room for the test."""
    seeds = _seeds(tuner, _FITTING, STAY * most, 6, share, _TIME / 3)
    outside = np.cumsum(np.pad(~_inside(tuner, step, STAY * most, seeds), ((0, 0), (1, 0))), axis=1)
    times = np.arange(most + 1)
    misses = np.sum(outside[:, STAY * times + 1] > outside[:, times], axis=0)
    return next(map(int, np.flatnonzero(misses <= (1 - share) * len(seeds) / 4)), None)


def _seeds(tuner: Tuner, offset: int, horizon: int, misses: int, share: float, time: float) -> range:
    """As many as allow that many misses, or as there is time for."""
    first, affordable = tuner.problem.network.seed + offset, time * tuner.work.seconds / tuner.seconds(horizon)
    return range(first, first + max(round(min(max(misses / (1 - share), 10 * misses), affordable)), _FEWEST_SEEDS))


def _inside(tuner: Tuner, step: float, horizon: int, seeds: range) -> np.ndarray:
    """For each seed and each t up to the horizon, whether every agent is."""
    rows = []
    for seed in seeds:
        rows.append([error <= tuner.goal.level for error, _ in tuner.errors(step, horizon, seed)])
        tuner.work.charge(tuner.seconds(horizon))
    return np.array(rows)


def _spread(found: Found, seeds: range) -> Spread:
    start, tuner = _LATE * max(found.iterations, 4), found.tuner
    pooled: Array | None = tuner.goal.pooled
    assert pooled is not None
    late = []
    for seed in seeds:
        drawn = replace(tuner.problem, network=tuner.problem.network.with_seed(seed))
        for stack in islice(iterates(drawn, tuner.method, found.step, 2 * start), start - 1, None):
            late.append((tuner.goal.worst(stack[None])[0], squared_rows(stack - pooled)))
    worst, squares = np.array(late).T
    low, median, high = np.quantile(np.sqrt(worst / (pooled @ pooled)), [0.05, 0.5, 0.95])
    window = (start, 2 * start)
    return Spread(window=window, seeds=len(seeds), low=low, median=median, high=high, mean_square=squares.mean())
