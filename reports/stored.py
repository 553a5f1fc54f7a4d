"""The stored form of a result: strict JSON with a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
