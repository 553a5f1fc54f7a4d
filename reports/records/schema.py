"""The stored form of a result, which is strict JSON with a format version, and the model and report of each kind."""

import json
import math
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import ValidationError

from reports.document import Document
from reports.records.base import Stored
from reports.records.problem import ProblemRecord, weights_notes

Record = Mapping[str, Any]

FORMAT = 1
RESULT_FILE = "result.json"


class OutputError(ValueError):
    """A result cannot be read or written. The message names the cause."""


def to_json(record: Record) -> str:
    """The text that is stored."""
    return json.dumps(record, allow_nan=False, indent=1) + "\n"


def read(path: Path) -> dict[str, Any]:
    """The record in a JSON file, or in the folder of a report."""
    file = path / RESULT_FILE if path.is_dir() else path
    try:
        record = json.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OutputError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        beside = file.name != RESULT_FILE and file.with_name(RESULT_FILE).is_file()
        why = f"give the report's folder, {file.parent}" if beside else error
        raise OutputError(f"{file} is not a stored result: {why}") from error
    if not (isinstance(record, dict) and {"format", "kind"} <= record.keys()):
        raise OutputError(f"{file} is not a stored result: it has no format and kind")
    if record["format"] != FORMAT:
        raise OutputError(f"{file} has format {record['format']}, but this release reads format {FORMAT}")
    return record


KINDS = {
    "agents": "agents",
    "compare": "compare",
    "concentration": "concentration",
    "corollaries": "corollaries",
    "errata": "errata",
    "falsify": "falsify",
    "fit": "fit",
    "lemmas": "lemmas",
    "plan": "plan",
    "predict": "predict",
    "prove": "prove",
    "reproduce": "reproduce",
    "sweep": "sweep.view",
    "theorem": "theorem.view",
    "verify": "verify",
}
"""Each kind of result, with its module here. That has `view(record) -> Document`, annotated with the kind's model."""


def parse(record: Record) -> Stored:
    """The typed form of a stored record. One that does not fit the schema is refused, with the place."""
    if str(record["kind"]) not in KINDS:
        raise OutputError(f"this release cannot render a result of kind {record['kind']!r}")
    model: type[Stored] = get_type_hints(_view(record["kind"]))["record"]
    try:
        return model.model_validate(_migrated(record))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = (
            f"it lacks {place!r}"
            if first["type"] == "missing"
            else f"{place or 'it'} has the wrong form ({first['msg']})"
        )
        raise OutputError(f"the result is damaged: {reason}") from error


def _migrated(record: Record) -> Record:
    """The one migration: keys that earlier results lack, worked out from those that they have."""
    new = dict(record)
    with suppress(AttributeError, LookupError, TypeError, ValueError):  # The schema then says what is damaged.
        if "options" not in record and (words := shlex.split(record.get("command") or ""))[:1] == ["dgd2"]:
            new["options"] = dict(map(_option, filter(lambda word: word.startswith("--"), words)))
        if record["kind"] == "lemmas":
            new.setdefault("recursion", f"{record['theorem']}-recursion")
        if record["kind"] == "theorem":
            new = _labelled(new) | {"bounds": {name: _labelled(row) for name, row in record["bounds"].items()}}
            run, choices = record["run"], record.get("choices") or {"step_given": True, "rounds": None}
            if "arguments" not in record and "options" not in new:
                step, rounds = run["step"] if choices["step_given"] else None, choices["rounds"] and "auto"
                new["arguments"] = {"step": step, "rounds": rounds, "iterations": len(run["error"]) - 1}
    return new


def _labelled(part: Record) -> dict[str, Any]:
    if not (run := part.get("run")):
        return dict(part)
    return {**part, "run": {"label": {"dgd2": "DGD²", "cta": "DGD-CTA"}.get(run["method"], run["method"]), **run}}


def _option(word: str) -> tuple[str, str | bool]:
    flag, valued, value = word.removeprefix("--").partition("=")
    return flag.removeprefix("no-").replace("-", "_"), value if valued else not flag.startswith("no-")


def document(record: Record) -> Document:
    """Lay a record out with the view of its kind."""
    model = parse(record)
    laid_out = _view(model.kind)(model)
    # What was done to a user's input is not left to --verbose, whichever command did it, unless it is routine.
    problem = getattr(model, "problem", None)
    routine = getattr(problem, "routine_notes", ())
    on_input = [note for at, note in enumerate(getattr(problem, "notes", ())) if at not in routine]
    changed = weights_notes(problem) if isinstance(problem, ProblemRecord) else []
    cautions = (*laid_out.cautions, *changed, *(note for note in laid_out.notes if note in on_input))
    return replace(laid_out, kind=model.kind, cautions=tuple(dict.fromkeys(cautions)))


def _view(kind: str) -> Callable[[Any], Document]:
    return import_module(f"reports.records.{KINDS[kind]}").view


def dump(model: Stored) -> dict[str, Any]:
    """The record that is written."""
    return {"format": FORMAT, "kind": model.kind, **plain(model.model_dump(exclude_unset=True))}


def plain(value: Any) -> Any:
    """`value` in JSON's types, with None for every number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
