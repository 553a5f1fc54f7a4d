"""The paper's experiments. Each states whose each setting is, and whether each claim came out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from checks.core.baseline import EXACT, MARGIN, baseline, mean_predictor
from checks.core.describe import describe_problem
from checks.core.goal import Goal, arrival
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.tuning import tune
from checks.inputs.build import load_problem
from checks.inputs.plugins import Catalog
from checks.reproduce import ReproduceSettings
from reports.records import reproduce as records
from reports.records.compare import Losses
from solvers import InputError, Method, Network, Problem, solve
from solvers.methods import as_method
from solvers.problem import Array
from solvers.problem.graphs import gossip_weights
from solvers.run import iterates


def reproduce_experiment(
    experiment: str | None = None,
    *,
    quick: bool = False,
    seeds: int | None = None,
    dims: Sequence[int] | None = None,
    data: str | Path | None = None,
    response: str | None = None,
    features: str | Sequence[str] | None = None,
    progress: Progress = silent,
) -> Result:
    """Run one of the paper's experiments.

    Parameters
    ----------
    experiment
        "invariance", "dimension" or "eyedata". With none, the quick form of "invariance" is run.
    quick
        Take smaller sizes, fewer seeds and fewer iterations.
    seeds, dims
        The draws at each d, and the values of d, in place of those of a synthetic experiment.
    data, response, features
        The file of "eyedata" and, if it is in another format, the names in it.
    progress
        Called with the stage, the work done in it, and its total.

    Examples
    --------
    >>> import checks
    >>> result = checks.reproduce_experiment("invariance", dims=[100, 1000], seeds=2)
    >>> len(result.runs)
    4
    """
    given = {"seeds": seeds, "dims": dims, "data": data, "response": response, "features": features}
    return run_command(ReproduceSettings.gather({"experiment": experiment, "quick": quick, **given}), progress)


def run_command(settings: ReproduceSettings, progress: Progress) -> Result:
    """The experiment that the settings name."""
    Catalog.of(settings.plugin)  # No experiment uses a plug-in, but a fault in one is still reported.
    if settings.data:
        return Result.holding(eyedata(settings.data, settings.response, settings.features, settings.quick, progress))
    study = dimension if settings.experiment == "dimension" else invariance
    return Result.holding(study(settings.dims, settings.seeds, settings.quick or not settings.experiment, progress))


def marked(papers: Mapping[str, object], ours: Mapping[str, object]) -> list[records.Setting]:
    """`papers` holds the settings that the appendix gives, and `ours` the rest."""
    groups = (("paper", papers), ("ours", ours))
    return [
        records.Setting(name=key, value=value, source=source)
        for source, group in groups
        for key, value in group.items()
    ]


def claim(
    statement: str, measure: str, value: float | None, limit: float, interval: tuple[float, float] | None = None
) -> records.Claim:
    """A claim holds if `value` is at most `limit`. It is left open without a value, or if `interval` has the limit."""
    undecided = interval is not None and interval[0] <= limit < interval[1]
    holds = None if value is None or undecided else bool(value <= limit)
    return records.Claim(claim=statement, measure=measure, value=value, interval=interval, limit=limit, holds=holds)


# In the synthetic experiments d grows, and N grows with log d alone.
_DGD2, _CTA = as_method("dgd2"), as_method("cta")
_AGENTS, _NOISE, _STEP, _RATIO = 5, 0.5, 0.5, 0.0921
_ROUNDS = 17
"""The fewest on a ring of five with ρ ≤ 1/(432κm^2.5), which is Corollary 1's condition."""

_ITERATIONS = 60
_PAPER_DIMS = (10**4, 10**5, 10**6)
_SLACK = 0.05
_LONGEST = 4000
_ALIKE = 2
"""Figures count as about the same within this factor, while d grows a hundredfold."""

_MODEL = {
    "agents m": _AGENTS,
    "s·log d/N": _RATIO,
    "design": "Gaussian rows, Σ = I",
    "noise σ": _NOISE,
    "radius": "the ℓ1 norm of θ*",
    "step of DGD²": _STEP,
}
_UNSTATED = {
    "θ*": "unit length, entries of equal size",
    "start": 0,
    "network": f"ring, Metropolis weights, {_ROUNDS} rounds (Corollary 1's condition on ρ)",
}


def invariance(dims: Sequence[int] | None, seeds: int | None, quick: bool, progress: Progress) -> records.Invariance:
    """Appendix B.2: the error of DGD² and its speed do not depend on d."""
    dims = dims or ((10**2, 10**3, 10**4) if quick else _PAPER_DIMS)
    seeds = seeds or (20 if quick else 30)
    summary: list[records.InvarianceSize] = []
    runs: list[records.InvarianceRun] = []
    for sizes in _sizes(dims, 1):
        group, curves = zip(*(_invariance_run(draw) for draw in _draws(sizes, seeds, progress)), strict=True)
        errors = [run.error for run in group]
        row = records.InvarianceSize(
            **sizes,
            seeds=seeds,
            error=np.mean(errors),
            error_sd=np.std(errors, ddof=1) if seeds > 1 else None,
            centralized=np.mean([run.centralized for run in group]),
            **_medians(group, "iterations", "iterations_1pct"),
            missed=sum(run.iterations is None for run in group),
            curve=np.mean(curves, axis=0),
        )
        summary, runs = [row, *summary], [*group, *runs]
    claims = [
        claim(
            "DGD² ends at the centralized error",
            "largest relative gap of the means",
            max(abs(row.error - row.centralized) / max(row.centralized, EXACT) for row in summary),
            MARGIN,
        ),
        _same_error(summary),
        _same_speed(summary, "iterations"),
    ]
    papers = _MODEL | {"sparsity s": 1}
    ours = _UNSTATED | {"iterations": _ITERATIONS, "seeds": f"0 to {seeds - 1}"}
    (papers if set(dims) <= set(_PAPER_DIMS) else ours).update(_grid(summary))
    return records.Invariance(
        experiment="invariance",
        section="B.2",
        settings=marked(papers, ours),
        quick=quick,
        claims=claims,
        summary=summary,
        runs=runs,
    )


def dimension(dims: Sequence[int] | None, seeds: int | None, quick: bool, progress: Progress) -> records.Dimension:
    """Section H: DGD-CTA needs a step of order 1/d, and so ever more iterations, where DGD² does not."""
    dims = dims or ((100, 400, 1600) if quick else (100, 400, 1600, 6400, 25600))
    seeds = seeds or (3 if quick else 10)
    summary: list[records.DimensionSize] = []
    runs: list[records.DimensionRun] = []
    for sizes in _sizes(dims, 2):
        group = [_dimension_run(draw) for draw in _draws(sizes, seeds, progress)]
        missed = sum((run.dgd2, run.cta).count(None) for run in group)
        medians = _medians(group, "centralized", *records.Race.model_fields)
        summary.insert(0, records.DimensionSize(**sizes, seeds=seeds, missed=missed, **medians))
        runs[:0] = group
    counts = _column(summary, "cta")
    stalls = sum(later <= earlier for earlier, later in pairwise(counts))
    claims = [
        _same_speed(summary, "dgd2"),
        claim(
            "A tuned DGD-CTA needs ever more iterations",
            "increases of d with no increase of the median",
            stalls if len(counts) > 1 and max(counts) < math.inf else None,
            0,
        ),
    ]
    ours = _UNSTATED | _grid(summary)
    ours |= {
        "sparsity s": 2,
        "goal": f"the centralized error + {_SLACK}",
        "step of DGD-CTA": f"the best for each draw on a grid of ratio √2, within {_LONGEST} iterations",
        "seeds": f"0 to {seeds - 1}",
    }
    return records.Dimension(
        experiment="dimension",
        section="H",
        settings=marked(_MODEL, ours),
        quick=quick,
        claims=claims,
        summary=summary,
        exponents={key: _exponent(summary, key) for key in records.Race.model_fields},
        runs=runs,
    )


def _invariance_run(draw: dict[str, int]) -> tuple[records.InvarianceRun, Array]:
    problem = _problem(draw, 1)
    central = baseline(problem)
    assert central.error is not None
    trace = solve(problem, _DGD2, step=_STEP, iterations=_ITERATIONS)
    run = records.InvarianceRun(
        **draw,
        status=trace.status,
        error=trace.error[-1],
        centralized=central.error,
        duality_gap=central.solution.gap,
        iterations=arrival(trace, central.goal),
        iterations_1pct=arrival(trace, central.goal - (MARGIN - 0.01) * central.error),
    )
    return run, trace.error


def _dimension_run(draw: dict[str, int]) -> records.DimensionRun:
    problem = _problem(draw, 2)
    error = baseline(problem).error
    assert error is not None
    reached = arrival(solve(problem, _DGD2, step=_STEP, iterations=_ITERATIONS), error + _SLACK)
    best = tune(problem, _CTA, Goal(error + _SLACK), _LONGEST)[0]
    tuned = best.arrival if best.stable else None
    return records.DimensionRun(**draw, centralized=error, dgd2=reached, cta=tuned, cta_step=best.step)


def _sizes(dims: Sequence[int], sparsity: int) -> Iterator[dict[str, int]]:
    """The largest goes first, so that a size beyond memory is refused before any work."""
    for dim in sorted(set(dims), reverse=True):
        yield {"dim": dim, "samples": round(sparsity * math.log(dim) / (_RATIO * _AGENTS))}


def _draws(sizes: dict[str, int], seeds: int, progress: Progress) -> Iterator[dict[str, int]]:
    """Settings alone: each run builds its problem, so that one is in memory at a time."""
    for seed in range(seeds):
        progress(f"d = {sizes['dim']}", seed, seeds)
        yield sizes | {"seed": seed}


def _problem(draw: dict[str, Any], sparsity: int) -> Problem:
    return load_problem(**draw, sparsity=sparsity, agents=_AGENTS, noise=_NOISE, graph="ring", rounds=_ROUNDS)


def _grid(summary: Sequence[records.Size]) -> dict[str, str]:
    names = {"features d": "dim", "rows per agent n": "samples"}
    return {name: ", ".join(map(str, _column(summary, key))) for name, key in names.items()}


def _column(rows: Sequence[records.Draw | records.Size], key: str) -> list[float]:
    """A run that never reaches its goal counts as infinitely slow, and is not left out."""
    return [math.inf if (value := getattr(row, key)) is None else value for row in rows]


def _medians(runs: Sequence[records.Draw], *keys: str) -> dict[str, float]:
    return {key: float(np.median(_column(runs, key))) for key in keys}


def _same_error(summary: list[records.InvarianceSize]) -> records.Claim:
    """Errors spread widely over the seeds, so a few seeds show neither that the means differ nor that they agree."""
    statement, measure = "The error is about the same at every d", "largest mean over least"
    least, most = (pick(summary, key=lambda row: row.error) for pick in (min, max))
    if len(summary) < 2 or least.seeds < 2 or least.error <= EXACT:
        return claim(statement, measure, None, _ALIKE)
    ratio, seeds = most.error / least.error, least.seeds
    # A 95% interval on the log of the ratio, by the delta method.
    spread = math.hypot(*((row.error_sd or 0) / row.error for row in (least, most))) / math.sqrt(seeds)
    width = math.exp(stdtrit(2 * seeds - 2, 0.975) * spread)
    return claim(statement, measure, ratio, _ALIKE, (ratio / width, ratio * width))


def _same_speed(summary: Sequence[records.Size], key: str) -> records.Claim:
    counts = [max(count, 1) for count in _column(summary, key)]
    spread = max(counts) / min(counts) if len(counts) > 1 else None
    return claim("DGD² needs about the same iterations at every d", "largest median over least", spread, _ALIKE)


def _exponent(summary: Sequence[records.Size], key: str) -> float | None:
    """The slope of log `key` against log d."""
    values = _column(summary, key)
    if len(values) < 2 or not all(0 < value < math.inf for value in values):
        return None
    return float(np.polyfit(np.log(_column(summary, "dim")), np.log(values), 1)[0])


_EYE_AGENTS, _EYE_ROUNDS, _TRAIN, _TEST, _DIM, _RADIUS = 10, 7, 80, 40, 200, 0.2
_ABSENT_EDGES = ((0, 1), (2, 3), (4, 5), (0, 6))
"""A fixed graph with 41 of the 45 edges stands for the paper's unknown draw with p = 0.9."""


def eyedata(data: Path, response: str | None, features: str | None, quick: bool, progress: Progress) -> records.Eyedata:
    """Appendix B.1: training loss and test error along the iterates of the paper's three methods, and of DGD-CTA."""
    problem = _eyedata_problem(data, response, features)
    assert problem.reference is not None
    step, iterations = problem.rows / float(np.linalg.norm(problem.X, 2)) ** 2, 100 if quick else 1000
    methods, runs = [as_method(name) for name in ("pgd", "dgd2", "tracking", "cta")], {}
    for done, method in enumerate(methods):
        progress("Running the methods", done, len(methods))
        runs[method.name] = _follow(problem, method, step, iterations)

    def gap(curve: str) -> float:
        central, *claimed, _ = (getattr(run, curve) for run in runs.values())
        return float(np.abs(np.divide(claimed, central) - 1).max())

    measure = "largest relative gap to projected gradient"
    claims = [
        claim("DGD² and gradient tracking keep the centralized pace", measure, gap("excess_loss"), 0.01),
        claim("They have the centralized test error", measure, gap("test_mse"), 0.01),
    ]
    papers = {
        "data": f"eyedata, {_TRAIN + _TEST} rows × {_DIM} features",
        "training and test rows": f"{_TRAIN} and {_TEST}",
        "agents m": _EYE_AGENTS,
        "gossip rounds": _EYE_ROUNDS,
        "methods": "projected gradient, DGD², NetLASSO (here gradient tracking †)",
    }
    ours = {
        "graph": "41 of the 45 edges, Metropolis weights; the paper draws one with p = 0.9",
        "split": "the first rows train, dealt in order",
        "preprocessing": "standardized on the training rows",
        "radius": _RADIUS,
        "step, 1/L": step,
        "start": 0,
        "iterations": iterations,
        "added method": "DGD-CTA",
    }
    return records.Eyedata(
        experiment="eyedata",
        section="B.1",
        settings=marked(papers, ours),
        quick=quick,
        claims=claims,
        problem=describe_problem(problem),
        methods=runs,
        centralized=Losses(train_loss=problem.reference.loss, test_mse=problem.test_error(problem.theta_star[None])),
        mean_predictor=mean_predictor(problem),
    )


def _eyedata_problem(data: Path, response: str | None, features: str | None) -> Problem:
    problem = load_problem(
        data=data, response=response, features=features, train_rows=_TRAIN, radius=_RADIUS, agents=_EYE_AGENTS
    )
    rows = _TRAIN + problem.origin["test_rows"]
    if (rows, problem.dim) != (_TRAIN + _TEST, _DIM):
        raise InputError(
            f"eyedata has {_TRAIN + _TEST} rows and {_DIM} features, but {data} has {rows} and {problem.dim}; "
            "use compare for other data"
        )
    linked = ~np.eye(_EYE_AGENTS, dtype=bool)
    for i, j in _ABSENT_EDGES:
        linked[i, j] = linked[j, i] = False
    network = Network.from_matrix(gossip_weights(linked)).with_rounds(_EYE_ROUNDS)
    graph = "complete but for the edges " + ", ".join(f"{i}–{j}" for i, j in _ABSENT_EDGES)
    return replace(problem, network=network, origin={**problem.origin, "graph": graph})


def _follow(problem: Problem, method: Method, step: float, iterations: int) -> records.Curves:
    assert problem.reference is not None
    stacks = chain([problem.theta0], iterates(problem, method, step, iterations))
    loss, test = np.array([(problem.loss(theta), problem.test_error(theta)) for theta in stacks]).T
    excess = loss - problem.reference.loss
    status = solve(problem, method, step=step, iterations=iterations).status
    return records.Curves(label=method.label, status=status, train_loss=loss, excess_loss=excess, test_mse=test)
