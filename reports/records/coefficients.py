"""The fitted coefficients of a run on a user's data, in the data's own units."""

from functools import partial
from itertools import cycle
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from reports.document import Figure, Plot, Table, data_frame
from reports.figures import label
from reports.markup import counted, quoted, shortened, text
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


_ROWS = 25
_AGENTS = 6
_DRAWN = 15
_NAMED = 10
_LABEL = 32
_INTERCEPT = "(intercept)"


def coefficient_summary(fit: CoefficientsRecord | None) -> tuple[str, ...]:
    """How many features the fit keeps, and the largest disagreement with it."""
    if fit is None:
        return ()
    pooled, own = _values(fit)
    gaps = np.abs(np.nan_to_num((own - pooled) * fit.scales))
    kept = f"The centralized fit keeps {np.count_nonzero(pooled)} of {counted(len(pooled), 'feature')}."
    if fit.agents is None:
        needed = f": {fit.iterations_needed:,} are certified to be enough" if fit.iterations_needed else ""
        return (
            f"{kept} The run is not known to have come near its limit, so the agents' coefficients are not given. "
            f"Raise --iterations{needed}.",
        )
    if not gaps.any():
        return (f"{kept} Every agent ends the run with the same coefficients.",)
    agent, feature = np.unravel_index(gaps.argmax(), gaps.shape)
    return (
        f"{kept} At the end of the run the agent {quoted(list(fit.agents)[agent])} is farthest from it, in "
        f"{quoted(fit.names[feature])}, where it differs by {own[agent, feature] - pooled[feature]:.2g} from the "
        f"coefficient {text(float(pooled[feature]))}.",
    )


def coefficient_tables(fit: CoefficientsRecord | None) -> tuple[Table, ...]:
    """The coefficients that are not 0 everywhere, and the errors on the test rows."""
    if fit is None:
        return ()
    pooled, own = _values(fit)
    kept = np.flatnonzero((pooled != 0) | (own != 0).any(axis=0))
    columns: dict[str, Any] = {
        "feature": [_INTERCEPT, *(fit.names[feature] for feature in kept)],
        "centralized": np.array([fit.intercept, *pooled[kept]], dtype=float),
    }
    for (name, intercept), values in zip((fit.agent_intercepts or {}).items(), own[:, kept], strict=True):
        columns[f"at {name}"] = np.array([intercept, *values], dtype=float)
    left_out = len(pooled) - len(kept)
    caption = "In the data's own units: the fit on all training rows together"
    caption += ", and each agent's at the end of the run." if fit.agents else "."
    caption += f" Left out: {counted(left_out, 'feature')} with the coefficient 0 everywhere." if left_out else ""
    small = len(kept) <= _ROWS and len(own) <= _AGENTS
    tables = [Table("coefficients", "Coefficients", data_frame(columns), small, caption=caption, names=("feature",))]
    if fit.held_out:
        rows = [(name, each.rows, each.mse, each.centralized_mse) for name, each in fit.held_out.items()]
        frame = data_frame(rows, columns=["agent", "test rows", "own fit", "centralized fit"])
        frame = frame.astype({"own fit": float, "centralized fit": float})
        whose = "its own test rows" if fit.own_test_rows else "all the test rows, which belong to no agent"
        caption = f"For each agent, the mean squared error on {whose}."
        tables.append(Table("held-out", "Held-out error", frame, len(rows) <= _ROWS, caption=caption, names=("agent",)))
    return tuple(tables)


def coefficient_plots(fit: CoefficientsRecord | None) -> tuple[Plot, ...]:
    """The figure of where the agents disagree."""
    if fit is None or fit.agents is None:
        return ()
    caption = (
        "Left, the centralized coefficients. Right, on a scale of its own, how far each agent ends from them. Both are "
        "changes in the response per standard deviation of the feature, so that features in different units can be "
        f"compared. The features with the largest disagreement come first, and at most {_DRAWN} are shown."
    )
    return (Plot("coefficients", "Where the agents disagree", partial(_draw, fit), caption=caption),)


def _values(fit: CoefficientsRecord) -> tuple[Any, Any]:
    """The centralized coefficients (d,) and the agents' (m, d)."""
    own = np.array(list((fit.agents or {}).values()), dtype=float)
    return np.array(fit.centralized, dtype=float), own.reshape(-1, len(fit.names))


def _short(name: str) -> str:
    return label(shortened(name, _LABEL, 10))


def _draw(fit: CoefficientsRecord, figure: Figure) -> None:
    pooled, own = (np.nan_to_num(values * fit.scales) for values in _values(fit))
    gaps = own - pooled
    order = np.lexsort((-np.abs(pooled), -np.abs(gaps).max(axis=0)))[:_DRAWN]
    places = np.arange(len(order))
    figure.set_size_inches(6.4, 1.6 + 0.28 * max(len(order), 4))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
    left.barh(places, pooled[order], height=0.55, color="0.45")
    left.set_yticks(places, [_short(fit.names[feature]) for feature in order], fontsize="small")
    left.set(ylim=(len(order) - 0.5, -0.5), xlabel="centralized")
    right.set_xlabel("agent minus centralized")
    named = len(gaps) <= _NAMED
    # Each agent has its own height within a feature's band, so that equal values do not hide each other.
    shifts = np.linspace(-0.36, 0.36, len(gaps) + 2)[1:-1]
    for name, gap, shift, marker in zip(fit.agents or (), gaps, shifts, cycle("os^Dv"), strict=False):
        style = {"marker": marker, "label": _short(name)} if named else {"marker": ".", "color": "C0", "alpha": 0.5}
        right.plot(gap[order], places + shift, linestyle="none", markersize=4.5, **style)
    for axes in (left, right):
        axes.axvline(0, color="0.2", linewidth=0.6, zorder=1)
        # A power of ten in the corner is easily missed, and the two scales often differ by several.
        axes.xaxis.set_major_formatter("{x:.4g}")
        axes.locator_params(axis="x", nbins=4)
        axes.tick_params(axis="x", labelsize="small")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        for place in places[::2]:
            axes.axhspan(place - 0.5, place + 0.5, color="0.95", linewidth=0, zorder=0)
    figure.suptitle("Change in the response per standard deviation of the feature", fontsize="medium")
    if named:
        figure.legend(loc="outside lower center", ncols=min(len(gaps), 5), fontsize="small")
