"""The settings that commands share. A field is at once an option, a TOML key and a Python keyword."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Settings(BaseModel):
    """Validated settings. Unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, populate_by_name=True)

    @classmethod
    def gather(cls, given: Mapping[str, Any], file: Path | None = None) -> Self:
        """Settings from a TOML file, overridden by `given`."""
        from solvers import InputError

        try:
            return cls.model_validate({**(cls._read(file) if file else {}), **given})
        except ValidationError as error:
            raise InputError("; ".join(cls._explain(problem) for problem in error.errors())) from error

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        from checks.inputs.files import reading

        with reading(file, "a TOML settings file"):
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        fields = {field.alias or name: name for name, field in cls.model_fields.items()}
        return {fields.get(key, key.replace("-", "_")): value for key, value in table.items()}

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"][:1]))
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"unknown setting {name!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if problem["type"] == "missing":
            return f"{name.replace('_', '-')} is required"
        return f"{name.replace('_', '-')} cannot be {problem['input']!r}: {reason}" if name else reason

    def options(self) -> list[str]:
        """The command-line options that give these settings, without those on where output goes."""
        words = []
        given = self.model_dump(mode="json", exclude_unset=True, exclude=set(OutputSettings.model_fields))
        for name, value in given.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif value is not None:
                words += [f"--{flag}={item}" for item in (value if isinstance(value, list) else [value])]
        return words


class OutputSettings(Settings):
    """Where a result goes."""

    json_file: Path | None = Field(None, alias="json", description="Write the result as JSON; - is standard output.")
    out: Path | None = Field(None, description="Write the result, its tables and its figures to this folder.")


class RunSettings(Settings):
    """How a method is run."""

    step: float | None = Field(None, gt=0, description="The step α.  [default: the theorem's choice]")
    iterations: int | None = Field(None, ge=0, description="Run exactly this many.  [default: until converged]")
