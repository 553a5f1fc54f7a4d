"""The command `sweep`, and its settings."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, get_args, get_origin

from pydantic import Field, InstanceOf, ValidationError, ValidationInfo, field_validator, model_validator

from checks.cli import command
from checks.inputs.problem_settings import CheckSettings
from checks.inputs.settings import CommandSettings, beside


class PointSettings(CheckSettings):
    """Everything that one row depends on."""

    theorem: str = Field("theorem2", description="theorem2 runs DGD², and theorem3 DGD-CTA. Or a --plugin's bound.")

    @field_validator("*", mode="before")
    @classmethod
    def _one_of_a_list(cls, value: Any, info: ValidationInfo) -> Any:
        """--vary gives a single value even to a setting that takes several."""
        kind = cls.model_fields[str(info.field_name)].annotation
        return [value] if isinstance(value, str) and list in map(get_origin, (kind, *get_args(kind))) else value

    @classmethod
    def partial(cls, given: Mapping[str, Any]) -> Self:
        """Each value checked and converted. Whether they go together is for each run to say, as some are varied."""
        built: list[Self] = []
        try:
            cls.model_validate(given, context=built)
        except ValidationError:
            if not built:
                raise
        return built[0]

    def model_post_init(self, context: Any, /) -> None:
        """pydantic calls this once each value is valid, and before it checks them together."""
        if context is not None:
            context.append(self)


class SweepSettings(CommandSettings):
    """The settings of `sweep`. Those of `point`, which each run starts from, are given beside its own."""

    point: InstanceOf[PointSettings] = Field(exclude=True)
    vary: list[str] = Field([], description="NAME=V1,V2,… for any setting above. Repeat it for a grid.")
    seeds: int | None = Field(None, ge=1, description="Seeds at each point, counted up from --seed.  [default: 1]")
    workers: int | None = Field(None, ge=1, le=256, description="Local processes.  [default: this one alone]")
    scheduler: str | None = Field(None, description="The address of a running Dask scheduler.")
    require: str | None = Field(
        None, description="Exit with 1 unless every run verifies the theorem (verified), the bound NAME, or any (any)."
    )

    @model_validator(mode="before")
    @classmethod
    def _split(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in given.items() if name in {"json", *cls.model_fields} - {"point"}}
        return own | {"point": PointSettings.partial({name: given[name] for name in given if name not in own})}

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        """A misspelt name may be close to a setting of either class."""
        own = super()._explain(problem)
        return own if "did you mean" in own else PointSettings._explain(problem)

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        given = super()._read(file)
        if isinstance(varied := given.get("vary"), dict):
            for name, values in varied.items():
                varied[name] = [beside(file, name, value) for value in (values if _is_list(values) else [values])]
        return given

    @field_validator("vary", mode="before")
    @classmethod
    def _as_options(cls, given: Any) -> Any:
        """A table of lists becomes the options that say the same, so that a report can state its command."""
        if isinstance(given, Mapping):
            return [f"{name}={_joined(values)}" for name, values in given.items()]
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.workers and self.scheduler is not None:
            raise ValueError("--workers does not go with --scheduler, which uses the cluster's workers")
        return self

    def given_options(self) -> dict[str, Any]:
        """Those of the point, then the sweep's own."""
        return self.point.given_options() | super().given_options()


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _joined(values: Any) -> str:
    """As V1,V2. A value may be a list itself, as one of `features` is."""
    line = io.StringIO()
    csv.writer(line).writerow(_joined(v) if _is_list(v) else v for v in (values if _is_list(values) else [values]))
    return line.getvalue().removesuffix("\r\n")


_HELP = """What happens over this grid of settings and seeds?

With --out, each run is kept as it finishes, and results.csv gets a row per run. Repeat or widen
the command, and only the missing runs are computed.
"""

main = command("sweep", SweepSettings, _HELP)

if __name__ == "__main__":
    main()
