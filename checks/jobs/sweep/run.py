"""A sweep from its settings to its result: the points of the grid, and their runs."""

import csv
import difflib
import math
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import reports
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.core.verdict import meets
from checks.inputs.files import fingerprint
from checks.inputs.plugins import Catalog
from checks.jobs.sweep.cluster import on_cluster
from checks.jobs.sweep.job import DETAILS, RUNS, Job, failure, keep, make_job, recall, run_job
from checks.jobs.sweep.summary import exponents, summarize
from checks.jobs.sweep.workers import on_workers
from checks.options import SweepOptions
from checks.sweep import PointSettings, SweepSettings
from reports.folder import writing
from reports.records.base import InputFile
from reports.records.sweep import Row, SweepRecord, verdicts_of
from solvers import InputError

MAX_RUNS = 100_000
_VARIABLE = [name for name in PointSettings.model_fields if name != "plugin"]


def _grid(settings: SweepSettings) -> tuple[dict[str, Any], dict[str, list[Any]], list[int]]:
    """The fixed settings, the values of each varied one, and the seeds.

    A value that no run could take is refused here. One that clashes with another setting fails its runs alone.
    """
    texts = _split(settings.vary)
    if "seed" in texts and settings.seeds:
        raise InputError("--seeds does not go with --vary seed=…")
    count = math.prod(map(len, texts.values())) * (settings.seeds or 1)
    if count > MAX_RUNS:
        raise InputError(f"the sweep has {count} runs, above the limit of {MAX_RUNS}; split it")
    fixed = {name: value for name, value in settings.point.given_options().items() if name not in (*texts, "seed")}
    axes = {name: list(dict.fromkeys(_converted(name, text) for text in texts[name])) for name in texts}
    seeds = axes.pop("seed", list(range(settings.point.seed, settings.point.seed + (settings.seeds or 1))))
    return fixed, axes, seeds


def _split(options: Sequence[str]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for option in options:
        given, _, listed = option.partition("=")
        name = given.strip().lstrip("-").replace("-", "_")
        values = [value.strip() for row in csv.reader(listed.splitlines(), skipinitialspace=True) for value in row]
        if not (values and all(values)):
            raise InputError(f"--vary needs NAME=V1,V2 with no empty value, not {option!r}")
        if name not in _VARIABLE:
            close = difflib.get_close_matches(name, _VARIABLE, n=1, cutoff=0.7)
            hint = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(_VARIABLE)}"
            raise InputError(f"cannot vary {given!r}: {hint}")
        if name in texts:
            raise InputError(f"{name} is varied twice; list all its values in one --vary")
        texts[name] = values
    return texts


def _converted(name: str, text: str) -> Any:
    """The value of a setting that takes a list stays text, so that it can label a row."""
    value = SweepSettings.gather({name: text}).given_options()[name]
    return text if isinstance(value, list) else value


_EXAMPLE = {"vary": ["samples=50,100,200,400,800"], "seeds": 5}


def run_sweep(
    file: str | Path | None = None, *, progress: Progress = silent, **settings: Unpack[SweepOptions]
) -> Result:
    """Check a theorem at every point of a grid of settings and seeds.

    Parameters
    ----------
    file
        A TOML file of settings, which the keywords override.
    progress
        Called with the stage, the runs that are done, and their total.
    **settings
        The options of `dgd2 sweep`. `vary` gives the values of each varied setting. With `out`, the report is
        written there, and a later sweep computes only the runs that it does not find there.

    Examples
    --------
    >>> import checks
    >>> result = checks.run_sweep(vary={"dim": [4, 8]}, seeds=2)
    >>> len(result.runs)
    4
    """
    gathered = SweepSettings.gather(settings, None if file is None else Path(file))
    reports.require_writable(gathered.json_file, None)
    result = _sweep(gathered, progress)
    if gathered.json_file:
        reports.write_json(result.record, gathered.json_file)
    if gathered.out:
        result.save(gathered.out)
    return result


def run_command(settings: SweepSettings, progress: Progress) -> Result:
    """The result of `sweep`, which shows an example if it is given no grid and no problem."""
    if not (settings.vary or settings.seeds or settings.point.model_fields_set):
        settings = settings.model_copy(update=_EXAMPLE)
    try:
        return _sweep(settings, progress)
    except KeyboardInterrupt:
        if settings.out:
            print(f"The finished runs are kept in {settings.out}. Repeat the command to go on.", file=sys.stderr)
        raise


def _sweep(settings: SweepSettings, progress: Progress) -> Result:
    """Compute the runs that `settings.out` lacks, and summarize them all."""
    (fixed, axes, seeds), catalog = _grid(settings), Catalog.of(settings.plugin)
    named = [*axes.get("theorem", [settings.point.theorem]), *settings.point.bound]
    named += [name for value in axes.get("bound", []) for name in PointSettings.partial({"bound": value}).bound]
    for name in named if settings.require in (None, "verified", "any") else [*named, settings.require]:
        catalog.bound(name)
    reports.require_writable(
        None, settings.out, [f"tables/{name}.csv" for name in ("results", "summary", "bounds", "verdicts")]
    )
    points = [dict(zip((*axes, "seed"), values, strict=True)) for values in product(*axes.values(), seeds)]
    identify = cache(fingerprint)
    jobs: dict[int, Job] = {}
    outcomes: dict[int, Row] = {}
    for index, point in enumerate(points):
        try:
            jobs[index] = make_job(fixed | point, identify, catalog.plugins)
        except InputError as error:
            outcomes[index] = failure(str(error))
    done, reused = _finish(list({job.key: job for job in jobs.values()}.values()), settings, progress)
    outcomes |= {index: done[job.key] for index, job in jobs.items()}
    if all("failure" in row for row in outcomes.values()):
        raise InputError(f"every run failed, the first with: {outcomes[0]['failure']}")

    in_order = [outcomes[index] for index in range(len(points))]
    empty = dict.fromkeys([*(name for row in in_order if "failure" not in row for name in row), "failure"])
    runs = [point | empty | row | point for point, row in zip(points, in_order, strict=True)]
    inputs = dict.fromkeys(InputFile(**file) for job in jobs.values() for file in job.inputs.values())
    record = SweepRecord(
        settings=fixed,
        axes=axes,
        seeds=seeds,
        inputs=list(inputs),
        reused=reused,
        summary=summarize(axes, runs),
        exponents=exponents(axes, runs),
        runs=[{column: value for column, value in run.items() if column != DETAILS} for run in runs],
    )
    violated = any("violated" in verdicts_of(run).values() for run in runs)
    met = all(meets(settings.require, str(run["verdict"]), verdicts_of(run)) for run in runs)
    return Result.holding(record, violated or not met).made_with(catalog.plugins)


def _finish(jobs: Sequence[Job], settings: SweepSettings, progress: Progress) -> tuple[dict[str, Row], int]:
    """Every job's row by its key, and how many were found stored. A failure is not stored, so it is tried again."""
    out = settings.out
    done = {job.key: row for job in jobs if out and (row := recall(out, job))}
    reused = len(done)
    if missing := [job for job in jobs if job.key not in done]:
        if out:
            with writing(out / RUNS):
                (out / RUNS).mkdir(parents=True, exist_ok=True)
        progress("Sweeping", len(done), len(jobs))
        with closing(_computed(missing, settings)) as finished:
            for job, row in finished:
                if out and "failure" not in row:
                    keep(out, job, row)
                done[job.key] = row
                progress("Sweeping", len(done), len(jobs))
    return done, reused


def _computed(jobs: Sequence[Job], settings: SweepSettings) -> Generator[tuple[Job, Row], None, None]:
    if settings.scheduler is not None:
        return on_cluster(jobs, settings.scheduler)
    if settings.workers:
        return on_workers(run_job, jobs, settings.workers, failure("its worker died twice, perhaps for lack of memory"))
    return ((job, run_job(job)) for job in jobs)
