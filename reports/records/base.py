"""What the records of every kind share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

Number = float | None
"""JSON has no NaN or infinity, so a number that may be either is stored as null."""

Verdict = Literal["verified", "consistent", "not-applicable", "skipped", "violated"]
Basis = Literal["exact", "certified", "estimated", "assumed"]
RunStatus = Literal["converged", "stationary", "oscillating", "out-of-iterations"]


class Model(BaseModel):
    """A part of a result. A field that was never set is not written, and a dataclass may stand for a part."""

    model_config = ConfigDict(frozen=True, from_attributes=True, defer_build=True)


class InputFile(Model):
    """A file that a result was made from."""

    name: str
    sha256: str


class Stored(Model):
    """A whole result. Each kind gives `kind` its own value."""

    format: int = 1
    kind: str
    versions: dict[str, str] = {}
    command: str | None = None
    options: dict[str, JsonValue] | None = None
    """The settings that were given to the command."""
    arguments: dict[str, JsonValue] = {}
    """The keywords of the Python call that makes it from its problem, with which `verify` makes it again."""
    plugins: list[InputFile] = []


class PremiseRecord(Model):
    """One condition with both its sides."""

    name: str
    statement: str
    status: Literal["certified", "undecided", "refuted", "assumed", "unmet"]
    left: Number
    right: Number
