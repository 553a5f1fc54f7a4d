"""The result of `theorem2` and `theorem3`. Its report is in the modules beside this one."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from reports.records.base import Model, Number, PremiseRecord, RunStatus, Stored, Verdict
from reports.records.coefficients import CoefficientsRecord
from reports.records.completion import CompletionRecord
from reports.records.problem import ConstantRecord, ProblemRecord


class StageRecord(Model):
    """One certified inequality on how F grows away from the fixed point."""

    weight: float = Field(gt=0)
    q: float
    test: Literal["rows", "mean"] = "rows"
    """Which minorant of ℓ² it is about: the agents' own, or that of their mean."""


class Closing(Model):
    """The non-zero entries of the fixed point, each agent's ‖cᵢ‖_∞, and the stages with their minorant's shares."""

    index: list[int]
    entries: list[float]
    levels: list[float]
    split: float
    apart: float
    cap: float
    stages: list[StageRecord] = Field(min_length=1)


class LimitRecord(Model):
    """The squared errors of one fixed point. They are the run's own if `reached`."""

    floor: Number
    stat: Number
    net: Number
    worst_agent: Number
    residual: Number
    reached: bool
    seconds: float = Field(30.0, ge=0)
    """The time budget with which it was found."""
    observed_iterations: dict[str, int | None] = {}
    """When the run came within each share of its starting distance, if it did."""
    left_at: int | None = None
    """An iteration at which the run was farther from the fixed point than the bound allows."""


class StatedPremise(Model):
    """A condition as it was evaluated, and what it asks in words."""

    name: str
    formula: str
    meaning: str


class StatementRecord(Model):
    """Under the premises, r_t² ≤ prefactor · rateᵗ r₀² + floor. Formulas are plain text, never markup."""

    premises: list[StatedPremise]
    rate: str | None
    floor: str | None
    prefactor: str
    envelope: str | None = None
    """What takes the place of that right side, if anything does."""
    definitions: dict[str, str]
    """The formula that each abbreviation stands for."""
    own_symbols: dict[str, str]
    """The first line of the docstring of the function that measures each, if it has one."""
    source: str | None
    """Null for a theorem that the user supplied."""
    changes: list[str]
    """What was repaired or reconstructed."""


class Choices(Model):
    """The title of the theorem that chose each setting, or null if none did."""

    step: str | None
    rounds: str | None
    step_given: bool
    fastest: bool = False
    """Whether the step is the one with the best rate, since the largest admissible one has no rate below 1."""


class RunRecord(Model):
    """One run of a method, and the rate and floor that it shows."""

    method: str
    label: str = ""
    step: float
    iterations: int
    status: RunStatus
    observed_rate: Number
    rate_window: tuple[int, int] | None
    observed_floor: Number
    train_loss: float
    test_mse: Number
    error: list[float] = Field(min_length=1)


class Looseness(Model):
    """The bound over the run: in the floor, in the speed of contraction, and where the envelope comes closest."""

    floor: Number
    rate: Number
    closest: Number


class ConeCertificate(Model):
    """What proves q, or q₊, to be at most `bound`. Only the block certificate has the further parts."""

    method: Literal["blocks", "matrix", "spectra"]
    bound: Number
    central: Number = None
    thresholds: dict[str, Number] = {}
    index: list[int] = []
    weights: list[float] = []


class ConeWitness(Model):
    """The non-zero entries of two directions that show q to be at least its lower end."""

    index: list[int]
    u: list[float]
    v: list[float]


class ConePath(Model):
    """For each iteration on a network that changes: q_t, β_t, and αβ_t with the allowance for rounding."""

    q: list[float]
    beta: list[float]
    push: list[float]
    methods: list[Literal["blocks", "matrix", "spectra"]]
    """The certificates of which each q_t is the least."""
    central: ConeCertificate | None = None


class MeasureRecord(Model):
    """What a bound is about, if not the distance from θ*, with its value at each iteration."""

    name: str
    words: str
    values: list[Number]


class BoundRecord(Model):
    """One bound against the run. Its named parts and thresholds stand beside these keys."""

    model_config = ConfigDict(extra="allow")

    title: str
    verdict: Verdict
    rate: Number
    floor: Number
    horizon: int | None = None
    """The last iteration that it covers, if there is one. It then has no floor."""
    looseness: Looseness
    floor_exceeds_diameter: bool | None
    first_escape: int | None
    premises: list[PremiseRecord]
    remarks: list[PremiseRecord]
    envelope: list[Number]
    advice: list[str]
    refused: bool = False
    """Whether it does not cover the method, the norm or the network. Its advice then gives the reason."""
    constants: dict[str, ConstantRecord] | None = None
    """Those of a theorem that was assessed apart from the result's own."""
    run: RunRecord | None = None
    """The run of a theorem that is for another method or another step than the result's own."""

    statement: StatementRecord | None = None
    """What a `Theorem` says."""
    measure: MeasureRecord | None = None
    parameters: dict[str, float] | None = None
    """Those that a theorem with weak premises leaves free, as they were chosen."""

    skipped: str | None = None
    certificate: ConeCertificate | None = None
    limit_certificate: ConeCertificate | None = None
    witness: ConeWitness | None = None
    path: ConePath | None = None

    iterations: dict[str, int | None] | None = None
    closing: Closing | None = None

    @property
    def terms(self) -> dict[str, Number]:
        """Its named parts and thresholds."""
        return {key: value for key, value in (self.model_extra or {}).items() if isinstance(value, int | float | None)}

    def in_words(self, premise: PremiseRecord) -> str:
        """What one of its premises asks: its meaning if the statement has one, and else its formula."""
        stated = (each for each in self.statement.premises if each.name == premise.name) if self.statement else ()
        return next((each.meaning or each.formula for each in stated), premise.statement)


class LocalRateRecord(Model):
    """The rate that the final face predicts for the squared steps, and the one that the last steps show."""

    predicted: Number
    provisional: bool | None
    skipped: str | None
    observed: Number
    window: tuple[int, int] | None


class TheoremRecord(Stored):
    """`verdict` is that of the bound named `theorem`."""

    kind: Literal["theorem"] = "theorem"
    theorem: str
    verdict: Verdict
    asked: list[str] = []
    """The further bounds that were asked for by name."""
    notes: list[str]
    problem: ProblemRecord
    constants: dict[str, ConstantRecord]
    bounds: dict[str, BoundRecord]
    local_rate: LocalRateRecord | None = None
    limit: LimitRecord | None = None
    completion: CompletionRecord | None = None
    choices: Choices | None = None
    run: RunRecord
    coefficients: CoefficientsRecord | None = None
    """Those of a problem on a user's data."""

    @model_validator(mode="after")
    def _has_its_bound(self) -> Self:
        if self.theorem not in self.bounds:
            raise ValueError(f"its bounds lack {self.theorem!r}")
        return self
