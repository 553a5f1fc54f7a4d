"""What every report states about its origin: the command, the seeds, the inputs' hashes and the versions."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from reports.stored import Record


def provenance(record: Record) -> list[tuple[str, str]]:
    """Labelled lines. Seeds and inputs are taken from any depth of the record, whatever its kind."""
    seeds: set[int] = set()
    inputs: dict[str, None] = {}
    for part in _mappings(record):
        if type(part.get("seed")) is int:
            seeds.add(part["seed"])
        if isinstance(part.get("seeds"), list):
            seeds.update(part["seeds"])
        if {"name", "sha256"} <= part.keys():
            inputs[f"{part['name']}, SHA-256 {part['sha256']}"] = None
    return [
        ("Command", str(record.get("command", "a Python call"))),
        ("Seeds", _ranges(seeds) or "none"),
        *(("Input", line) for line in inputs or ["no file"]),
        ("Versions", ", ".join(f"{name} {version}" for name, version in record["versions"].items())),
    ]


def _mappings(value: Any) -> Iterator[Record]:
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if not isinstance(item, float):
            yield from _mappings(item)


def _ranges(numbers: set[int]) -> str:
    """As in "0 to 4, 7"."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
