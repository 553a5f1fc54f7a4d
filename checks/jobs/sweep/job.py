"""One run of a sweep: what identifies it, the row that it gives, and the file that keeps that row."""

import hashlib
import json
import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bounds.forecasts import forecast
from checks.core.result import code_digest
from checks.inputs.build import names_a_file
from checks.inputs.files import fingerprint
from checks.inputs.plugins import Catalog, Plugin, blaming
from checks.jobs.check.run import run_check
from checks.sweep import PointSettings
from reports.folder import write_atomically, writing
from reports.records.problem import ProblemRecord, network_phrase
from reports.records.schema import plain
from reports.records.sweep import Row
from reports.records.theorem import TheoremRecord
from reports.records.theorem.answer import floor_ratio
from solvers import InputError

RUNS = "runs"
DETAILS = "details"
"""The key in a row of what a run keeps besides its line of results.csv."""

APPLIES = ("verified", "consistent", "violated")

_one_at_a_time = threading.Lock()
"""The limit on BLAS threads belongs to the process, so runs on a Dask worker's threads must not overlap."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one run. `key` covers every setting, the inputs, the plug-ins and the code."""

    key: str
    settings: dict[str, Any]
    inputs: dict[str, dict[str, str]]
    """The fingerprint of each input file, by its absolute path."""
    plugins: tuple[Plugin, ...]
    code: str


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def make_job(given: Mapping[str, Any], identify: Callable[[Path], dict[str, str]], plugins: tuple[Plugin, ...]) -> Job:
    """An input counts by its name and content, as `identify` gives them, and not by where it lies."""
    settings = PointSettings.gather(given)
    identity, sent = settings.model_dump(mode="json"), dict(given)
    inputs: dict[str, dict[str, str]] = {}
    for name, value in settings:
        items = value if isinstance(value, list) else [value]
        if files := {item: str(Path(item).absolute()) for item in items if _is_file(name, item)}:
            inputs |= {path: identify(Path(item)) for item, path in files.items()}
            paths = [files.get(item, item) for item in items]
            identity[name] = [inputs.get(str(path), path) for path in paths]
            sent[name] = paths if isinstance(value, list) else paths[0]
    if inputs and "agents" not in settings.model_fields_set:
        identity["agents"] = None  # A file may set them, so leaving them out differs from giving the default.
    key = digest([identity, [plugin.identity for plugin in plugins], code_digest()])[:32]
    return Job(key, sent, inputs, plugins, code_digest())


def failure(reason: str) -> Row:
    """The row of a run that gave no verdict."""
    return {"verdict": "failed", "failure": reason}


def run_job(job: Job) -> Row:
    """The job's row, whatever goes wrong. Only a fault in a plug-in is raised, since its author must mend it."""
    try:
        if job.code != code_digest():
            raise InputError("the worker has another version of dgd2, NumPy, SciPy or SymPy")
        settings = PointSettings.gather(job.settings)
        with _one_at_a_time, threadpool_limits(1), blaming(job.plugins):
            result = run_check(settings.theorem, settings, catalog=Catalog.of(job.plugins))
        for path, expected in job.inputs.items():
            if fingerprint(Path(path)) != expected:
                raise InputError(f"{expected['name']} is not the file that the sweep began with")
        return dict(plain(_row(result.typed(TheoremRecord))))
    except InputError as error:
        if any(f"{plugin.path}, line " in str(error) for plugin in job.plugins):
            raise
        return failure(str(error))
    except Exception as error:  # Such as running out of memory, which must not end the other runs.
        return failure(f"{type(error).__name__}: {error}")


def _is_file(name: str, value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and names_a_file(name, value) and Path(value).is_file())


def _row(record: TheoremRecord) -> Row:
    problem, run, own = record.problem, record.run, record.bounds[record.theorem]
    row = {
        "verdict": record.verdict,
        "observed_floor": run.observed_floor,
        "observed_rate": run.observed_rate,
        "floor": own.floor,
        "rate": own.rate,
        "order": _order(problem),
        "final_error": run.error[-1],
        **{name: getattr(run, name) for name in ("status", "iterations", "step", "train_loss", "test_mse")},
        **{name: getattr(problem, name) for name in ("rows", "dim", "agents", "radius", "rounds")},
        "rho": rho.value if (rho := record.constants.get("rho")) else None,
    }
    for name, bound in record.bounds.items():
        row |= {f"{name}.{key}": getattr(bound, key) for key in ("verdict", "rate", "floor", "floor_exceeds_diameter")}
        row[f"{name}.looseness"] = floor_ratio(bound, record)
        row[f"{name}.refuted"] = "; ".join(each.name for each in bound.premises if each.status == "refuted") or None
    return row | {DETAILS: _details(record)}


def _order(problem: ProblemRecord) -> float | None:
    """The order of the model's corollary over a perfect network, with the power of σ that the paper leaves out."""
    if problem.model is None or problem.noise is None or problem.dim == 1:
        return None
    side = math.isqrt(problem.dim) if PointSettings.partial({"model": problem.model}).is_matrix else problem.dim
    side = max(getattr(problem, "shape", None) or [side])
    sizes = {name: getattr(problem, name) for name in ("rows", "agents", "lq_radius", "q", "noise")}
    return float(forecast(problem.model, dim=side, rho=0, **sizes).error_order * problem.noise ** (2 - problem.q))


def _kept_iterations(last: int) -> list[int]:
    """Each of the first ten, and then a fifth more each time. All runs keep the same ones, so none is interpolated."""
    kept = [0]
    while (following := kept[-1] + max(kept[-1] // 5, 1)) <= last:
        kept.append(following)
    return kept


def _details(record: TheoremRecord) -> dict[str, Any]:
    """Its thinned curves, and its network."""
    kept = _kept_iterations(record.run.iterations)
    return {
        "network": network_phrase(record.problem),
        "iterations": kept,
        "error": [record.run.error[t] for t in kept],
        "envelopes": {
            name: [bound.envelope[t] for t in kept]
            for name, bound in record.bounds.items()
            if bound.verdict in APPLIES and not (bound.run or bound.measure)
        },
    }


def keep(out: Path, job: Job, row: Row) -> None:
    """Store a row at once and whole."""
    stored = {"settings": job.settings, "row": row, "checksum": digest([job.key, row])}
    with writing(_file(out, job)):
        write_atomically(_file(out, job), json.dumps(stored, indent=1).encode())


def recall(out: Path, job: Job) -> Row | None:
    """The job's stored row, unless it is absent, cut short or altered."""
    try:
        stored = json.loads(_file(out, job).read_bytes())
        return stored["row"] if stored["checksum"] == digest([job.key, stored["row"]]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _file(out: Path, job: Job) -> Path:
    return out / RUNS / f"{job.key}.json"
