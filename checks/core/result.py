"""A command's result: one JSON record, from which every table and figure is made."""

import hashlib
import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

import reports
from checks import __version__
from checks.inputs.files import fingerprint, tables_in
from checks.inputs.plugins import Plugin
from reports.pages import TABLES, notebook_html
from reports.records.base import Stored
from reports.records.schema import dump, parse

if TYPE_CHECKING:
    import pandas as pd

S = TypeVar("S", bound=Stored)


@dataclass(frozen=True)
class Result:
    """What every call returns. `Result.load` opens a stored one.

    Parameters
    ----------
    record
        The stored JSON. Its keys are also items and attributes of the result.
    failed
        Whether a bound was violated or a requirement not met, which is exit status 1.

    Examples
    --------
    >>> import checks
    >>> result = checks.check_errata("lemma2-penalty")
    >>> result.kind, result["confirmed"], result.failed, list(result.tables())
    ('errata', 1, False, ['errata', 'statements'])
    """

    record: dict[str, Any]
    failed: bool = False

    @classmethod
    def holding(cls, model: Stored, failed: bool = False) -> Self:
        """A new result, from the model of its kind."""
        return cls(dump(model) | {"versions": versions()}, failed)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a stored result: its JSON file, or the folder that `save` wrote."""
        record = reports.read(Path(path))
        try:
            parse(record)
        except reports.OutputError as error:
            raise reports.OutputError(f"{path}: {error}") from error
        return cls(record)

    def typed(self, model: type[S]) -> S:
        """The record as the model of its kind."""
        found = parse(self.record)
        assert isinstance(found, model)
        return found

    def made_with(self, plugins: Sequence[Plugin]) -> "Result":
        """The result, stating the plug-ins that it rests on."""
        stated = {"plugins": [plugin.identity for plugin in plugins]} if plugins else {}
        return replace(self, record=self.record | stated)

    def __getitem__(self, key: str) -> Any:
        return self.record[key]

    def __getattr__(self, key: str) -> Any:
        try:
            return self.__dict__["record"][key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        return f"<Result: {reports.document(self.record).headline}>"

    def _repr_html_(self) -> str:
        """What Jupyter shows: the problem, the answer and the main table."""
        return notebook_html(self.record)

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """The report's tables, by name."""
        laid_out = reports.document(self.record)
        return {table.name: table.data for table in (*laid_out.tables, *laid_out.files)}

    def to_json(self) -> str:
        """The record as strict JSON."""
        return reports.to_json(self.record)

    def save(self, folder: str | Path) -> None:
        """Write the record, its pages, its tables and its figures. The folder of its sites' files is refused."""
        for each in Path(folder), Path(folder, TABLES):
            if _holds_the_sites(each, self.record):
                raise reports.OutputError(f"that would write to {each}, the folder of the data; choose another one")
        reports.write(self.record, Path(folder))


def _holds_the_sites(folder: Path, record: dict[str, Any]) -> bool:
    """Whether its tables are just the sites' files. A result from Python knows their names and hashes, but no path."""
    files = (record.get("problem") or {}).get("data_files") or record.get("files", [])
    if record.get("kind") == "fit" and len(files) == 1:  # That may be a lone table, beside which a report may stand.
        return False
    tables = tables_in(folder)[0] if files and os.path.isdir(folder) else []
    return 0 < len(tables) == len(files) and all(fingerprint(table) in files for table in tables)


def versions() -> dict[str, str]:
    """Those of the libraries, and a hash of the source and the kind of machine."""
    found = {"python": platform.python_version(), "dgd2": __version__}
    found |= {name: metadata.version(name) for name in ("numpy", "scipy", "sympy")}
    # Results of one build agree to the last digit, so `verify` excuses no difference between them.
    threads = [os.cpu_count(), *(os.environ.get(f"{name}_NUM_THREADS") for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"))]
    machine = [platform.system(), platform.machine(), np.show_config(mode="dicts").get("SIMD Extensions"), threads]
    return found | {"build": hashlib.sha256(repr([code_digest(), machine]).encode()).hexdigest()[:12]}


@cache
def code_digest() -> str:
    """Identifies the code that computes a result. A version number would miss an edit to a clone."""
    root = Path(__file__).parents[2]
    files = [file for name in ("bounds", "checks", "solvers") for file in (root / name).rglob("*.py")]
    sources = [file.read_text(encoding="utf-8") for file in sorted(files, key=Path.as_posix)]
    versions = [metadata.version(name) for name in ("numpy", "scipy", "sympy")]
    return hashlib.sha256("\0".join([*versions, *sources]).encode()).hexdigest()
