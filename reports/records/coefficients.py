"""The fitted coefficients of a run on a user's data, in the data's own units."""

from typing import Self

from pydantic import model_validator

from reports.records.base import Model, Number


class HeldOut(Model):
    """The mean squared error on an agent's test rows, of its own coefficients and of the centralized ones."""

    rows: int
    mse: Number
    centralized_mse: Number


class CoefficientsRecord(Model):
    """The centralized fit, and each agent's at the end of the run if the run had come near its limit."""

    names: list[str]
    intercept: Number
    centralized: list[Number]
    agents: dict[str, list[Number]] | None
    agent_intercepts: dict[str, Number] | None
    scales: list[float]
    """Each feature's standard deviation on the training rows."""
    held_out: dict[str, HeldOut] = {}
    own_test_rows: bool = False
    """Whether the data says who holds each test row. If not, every agent is tested on all of them."""

    iterations_needed: int | None = None
    """Where the agents' are null: the iterations that are certified to bring the run near its limit, if any are."""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if {len(self.centralized), len(self.scales), *map(len, (self.agents or {}).values())} != {len(self.names)}:
            raise ValueError("its lists differ in length")
        if self.agents == {} or (self.agents or {}).keys() != (self.agent_intercepts or {}).keys():
            raise ValueError("each agent needs coefficients and an intercept")
        return self
