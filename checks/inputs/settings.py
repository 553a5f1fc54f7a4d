"""The settings that commands share. A field is at once an option, a TOML key and a Python keyword."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from checks.inputs.files import read_text
from solvers import InputError
from solvers.memory import require_memory

INPUT_FILES = ("data", "instance", "graph", "covariance", "plugin")
BYTES_PER_ITERATION = 1500


class Settings(BaseModel):
    """Validated settings. Unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, frozen=True, populate_by_name=True, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """pydantic would take true for 1, and an empty path for the current folder. No shell expands ~ in TOML."""
        kind = cls.model_fields[str(info.field_name)].annotation
        kinds = (kind, *get_args(kind))
        if isinstance(value, bool) and bool not in kinds:
            raise ValueError("it takes a value, not true or false")
        if isinstance(value, str) and not value.strip():
            raise ValueError("it needs a value")
        if isinstance(value, str) and re.search(r"[\0-\x1f]", value):
            raise ValueError("it holds a control character. In TOML, put a path with backslashes in single quotes")
        return os.path.expanduser(value) if isinstance(value, str) and Path in kinds else value

    @classmethod
    def gather(cls, given: Mapping[str, Any], file: Path | None = None) -> Self:
        """Settings from a TOML file, overridden by `given`."""
        try:
            return cls.model_validate({**(cls._read(file) if file else {}), **given})
        except ValidationError as error:
            raise InputError("; ".join(cls._explain(problem) for problem in error.errors())) from error

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        hint = "" if file.suffix.lower() == ".toml" else ". The first argument is a TOML file; data goes with --data"
        try:
            text = read_text(file, "a TOML settings file")
            table = tomllib.loads(text)
            repr(table)  # A hexadecimal integer is read at any length, but no message could show it.
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file} is not valid TOML: {error}{hint or _toml_hint(text, str(error))}") from error
        except InputError as error:
            raise InputError(f"{error}{hint}") from error
        except RecursionError as error:
            raise InputError(f"{file} nests its brackets or tables too deeply") from error
        except ValueError as error:
            raise InputError(f"{file} holds an integer with too many digits") from error
        fields = {field.alias or name: name for name, field in cls.model_fields.items()}
        given = {fields.get(key, key.replace("-", "_")): value for key, value in table.items()}
        return {name: beside(file, name, value) for name, value in given.items()}

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"][:1]))
        if problem["type"] == "extra_forbidden" and isinstance(problem["input"], dict):
            return f"unknown section [{name}]: settings stand at the top of the file, under no heading"
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name.lower(), cls.model_fields, n=1, cutoff=0.7)
            return f"unknown setting {name!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        reason = reason.partition(", unable to parse")[0]
        if problem["type"] == "missing":
            return f"{name.replace('_', '-')} is required"
        if name and hasattr(problem["input"], "shape") and problem["input"].shape:
            kind = type(problem["input"]).__name__
            return f"{name} cannot be of type {kind}: pass data in memory to solvers.Problem.from_rows"
        return f"{name.replace('_', '-')} cannot be {problem['input']!r:.100}: {reason}" if name else reason

    def given_options(self) -> dict[str, Any]:
        """The settings that were given, as JSON, without those on where output goes."""
        return self.model_dump(mode="json", exclude_unset=True, exclude=set(OutputSettings.model_fields))

    def options(self, argument: str | None = None) -> list[str]:
        """The command line that gives `given_options`, with `argument` by position."""
        given = self.given_options()
        words = [given.pop(argument)] if argument and given.get(argument) else []
        return words + option_words(given)


def option_words(given: Mapping[str, Any]) -> list[str]:
    """Settings as the options of a command line."""
    words = []
    for name, value in given.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            words += [f"--{flag}={item}" for item in (value if isinstance(value, list) else [value])]
    return words


def beside(file: Path, name: str, value: Any) -> Any:
    """A setting of a TOML file. The name of an input that lies beside that file becomes its path."""
    if name in INPUT_FILES and isinstance(value, list):
        return [beside(file, name, each) for each in value]
    # Only a name with a suffix is looked up, so that a stray file called ring never replaces the ring.
    is_input = name in INPUT_FILES and isinstance(value, str) and (name == "data" or Path(value).suffix)
    exists = os.path.exists if name == "data" else os.path.isfile  # The sites' files may be given as a folder.
    return str(file.parent / value) if is_input and exists(file.parent / value) else value


def _toml_hint(text: str, error: str) -> str:
    """The line at fault, quoted so that an invisible character shows, and the usual cause."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if "\\" in line:
        return f": {line}. Put a path with backslashes in single quotes"
    return f': {line!r}. A line reads noise = 0.5 or graph = "ring", with plain quotes and spaces'


class OutputSettings(Settings):
    """Where a result goes."""

    json_file: Path | None = Field(None, alias="json", description="Write the result as JSON; - is standard output.")
    out: Path | None = Field(None, description="Write the result, its tables and its figures to this folder.")
    verbose: bool = Field(False, description="Print every table and note, and not only the answer.")


class PluginSettings(Settings):
    """A user's own methods and bounds."""

    plugin: list[Path] = Field([], description="A Python file whose METHODS and BOUNDS are added. Repeatable.")

    @field_validator("plugin", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        paths = given if isinstance(given, list | tuple) else [given]
        return [os.path.expanduser(path) if isinstance(path, str) else path for path in paths]


class CommandSettings(OutputSettings, PluginSettings):
    """What every command takes."""


class RunSettings(Settings):
    """How a method is run."""

    step: float | None = Field(None, gt=0, description="The step α.  [default: the theorem's choice]")
    iterations: int | None = Field(None, ge=0, description="Run exactly this many.  [default: until converged]")

    @field_validator("iterations")
    @classmethod
    def _fits_in_memory(cls, iterations: int | None) -> int | None:
        """A result holds the error and each envelope at every iteration."""
        require_memory(BYTES_PER_ITERATION * (iterations or 0), "its result", "run fewer")
        return iterations


class BracketSettings(Settings):
    """How much work goes into the bracket on τ."""

    certificate_dim: int | None = Field(
        None, ge=0, description="The largest d at which τ is certified.  [default: 2000]"
    )
    tighten: bool = Field(False, description="Narrow the bracket on τ to the end, even where no verdict needs it.")
