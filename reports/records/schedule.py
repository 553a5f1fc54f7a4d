"""The part of a plan that says which method, step and rounds to run."""

from functools import partial
from itertools import cycle
from typing import Any, Literal

from pydantic import Field

from reports.document import Document, Figure, Plot, Table, data_frame
from reports.figures import label
from reports.markup import counted, text
from reports.records.base import Model, Number
from reports.records.theorem import BoundRecord, LimitRecord, RunRecord


class Spread(Model):
    """Quantiles of the worst agent's relative distance over the iterations `window`, and the mean squared error."""

    window: tuple[int, int]
    seeds: int
    low: Number
    median: Number
    high: Number
    mean_square: Number


class Reliability(Model):
    """On how many fresh `seeds` the schedule was `inside` up to its horizon, and the interval for that share."""

    first_seed: int
    seeds: int
    inside: int
    share: float
    interval: tuple[float, float]
    confidence: float
    met: bool
    """Whether the whole interval is at or above the share that was asked for."""
    spread: Spread


class Choice(Model):
    """What to run. A mixing step is `rounds` rounds of that `gossip`."""

    method: str
    label: str
    step: float = Field(gt=0)
    momentum: float = Field(0.0, ge=0, lt=1)
    rounds: int = Field(ge=1)
    gossip: Literal["plain", "chebyshev"] = "plain"


class Schedule(Choice):
    """From `iterations` on, the worst agent is within the tolerance: up to `horizon`, or for ever if that is null."""

    iterations: int = Field(ge=0)
    communication_rounds: int
    bytes: int
    """Sent over one link in one direction."""
    seconds: Number
    basis: Literal["certified", "observed", "sampled"]
    horizon: int | None
    settled: bool = False
    """Whether the iterates had stopped moving at the horizon."""
    reliability: Reliability | None = None
    command: str | None = None

    def options(self, tolerance: float) -> list[str]:
        """Those with which `compare` runs it."""
        run: dict[str, object] = {"gossip": self.gossip} if self.gossip != "plain" else {}
        run |= {"momentum": self.momentum} if self.momentum else {}
        run |= {"methods": self.method, "step": self.step, "rounds": self.rounds, "iterations": self.iterations}
        return [f"--{name}={value}" for name, value in (run | {"tolerance": tolerance}).items()]


class Prescribed(Model):
    """DGD² at the step and rounds of one of the plan's answers, judged by the same criterion."""

    title: str
    step: float
    rounds: int
    gossip: Literal["plain", "chebyshev"] = "plain"
    iterations: int | None
    communication_rounds: int | None
    bytes: int | None


class Nearest(Choice):
    """Where the most promising run got to, when none was inside in time."""

    iterations: int
    distance: Number
    stopped_by: Literal["floor", "iterations", "seconds", "share"]


class LimitEvidence(Model):
    """A limit bound as `theorem2` stores it, against a run of one iteration."""

    bound: BoundRecord
    limit: LimitRecord
    run: RunRecord


class Certificate(Model):
    """A prefix of the run covers the iterations up to `handover`, and floor + stay ≤ allowed all later ones."""

    proof: Literal["limit", "face", "worst-case"]
    handover: int = Field(ge=0)
    allowed: float
    floor: float
    stay: float
    drift: float
    pooled_error: float
    run: LimitEvidence | None
    lyapunov: dict[str, Any] | None = None
    """The certificate of the worst-case bound, as `prove` stores it."""
    pooled: LimitEvidence


class Effort(Model):
    """The limits of the search, and what it did."""

    methods: list[str]
    most_rounds: int
    most_iterations: int
    seconds: float
    complete: bool
    runs: int
    ruled_out: int
    """How many times choices were dropped without a run."""


class Schedules(Model):
    """A plan's `schedule`."""

    tolerance: float = Field(gt=0)
    round_seconds: Number
    iteration_seconds: Number
    cheapest: Schedule | None
    certified: Schedule | None
    front: list[Schedule]
    prescribed: list[Prescribed]
    nearest: Nearest | None
    uncertified: str | None
    """Why no schedule is certified."""
    certificate: Certificate | None
    search: Effort
    exchange_bytes: int | None = None
    """Those of one XᵀX and Xᵀy. Under least squares, their sums give every agent θ̂ itself."""
    share: Number = None
    mean_square_rate: Number = None


_COLUMNS = {
    "label": "method",
    "step": "step",
    "rounds": "K",
    "gossip": "gossip",
    "iterations": "iterations",
    "communication_rounds": "rounds in all",
    "bytes": "bytes per link",
    "seconds": "seconds",
    "basis": "basis",
}
_STOPS = {
    "floor": "It comes no closer. Allow more --rounds, a smaller --step or another method, or widen the tolerance. "
    "If the centralized problem has many solutions, the agents may also agree on another one.",
    "iterations": "It is still coming closer. Allow more with --iterations.",
    "seconds": "The search ran out of time. Raise --search-seconds.",
    "share": "No schedule was inside on enough seeds. Lower --share, or allow more --rounds or --iterations.",
}


def schedule_view(record: Schedules) -> Document:
    """The answer, how far it can be relied on, and the trade between iterations and communication."""
    goal = f"every agent within {_percent(record.tolerance)} of the pooled fit"
    if best := record.cheapest:
        headline = f"Cheapest schedule with {goal}: {_named(best)}"
        summary = [_basis(best, record), *_command(best), *_certified(record, best), *_exchange(record, best)]
    else:
        headline, summary = f"No schedule was found that keeps {goal}", _nearest(record.nearest)
    if best and not record.search.complete:
        summary.append("The search ran out of time, so a cheaper schedule may exist. Raise --search-seconds.")
    tables = (_table(record),) if best else ()
    title = "Iterations against communication rounds, for every agent to be within the tolerance"
    plots = (Plot("front", title, partial(_draw, record)),) if best else ()
    return Document(headline, summary, tables, plots, _notes(record))


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _chosen(choice: Choice) -> str:
    gossip = " with Chebyshev gossip" if choice.gossip == "chebyshev" else ""
    return f"{choice.label}, step {choice.step:g}, K = {choice.rounds}{gossip}"


def _named(schedule: Schedule) -> str:
    seconds = "" if schedule.seconds is None else f", {text(schedule.seconds)} s"
    rounds = counted(schedule.communication_rounds, "communication round")
    return f"{_chosen(schedule)}, {counted(schedule.iterations, 'iteration')} ({rounds}{seconds})"


def _exchange(record: Schedules, best: Schedule) -> list[str]:
    if (sent := record.exchange_bytes) is None:
        return []
    verdict = "That is less, and gives the pooled fit exactly." if sent < best.bytes else "That is no less."
    return [f"Summing XᵀX and Xᵀy once over a spanning tree takes {sent:,} bytes a link, each way. {verdict}"]


def _basis(schedule: Schedule, record: Schedules) -> str:
    sent = f"It sends {schedule.bytes:,} bytes over each link, each way."
    if schedule.reliability:
        return f"{sent} {_sampled(schedule, schedule.reliability, record.share or 0.0)}"
    if schedule.basis == "certified":
        return f"{sent} It is certified: proved to stay within the tolerance at every later iteration."
    settled = ", where the iterates had stopped moving" if schedule.settled else ""
    return f"{sent} That it stays there is not proved, only observed up to iteration {schedule.horizon}{settled}."


def _sampled(schedule: Schedule, found: Reliability, share: float) -> str:
    (low, high), spread = found.interval, found.spread
    return (
        f"Links are lost at random, so this is an estimate and no guarantee. On {found.inside} of {found.seeds} seeds "
        f"that the search did not use, every agent was inside from iteration {schedule.iterations} to "
        f"{schedule.horizon}: a share of {low:.1%} to {high:.1%}, with {_percent(found.confidence)} confidence. "
        f"That {'shows' if found.met else 'does not show'} the {_percent(share)} that was asked for. "
        f"Over iterations {spread.window[0]} to {spread.window[1]} the worst agent's distance, as a share of ‖θ̂‖, has "
        f"the median {text(spread.median)}, and lies within {text(spread.low)} and {text(spread.high)} 90% of the time."
    )


def _command(schedule: Schedule) -> list[str]:
    return [f"Run it with: {schedule.command}"] if schedule.command else []


def _certified(record: Schedules, best: Schedule) -> list[str]:
    if record.certified is None:
        return [f"No schedule is certified: {record.uncertified}"]
    if record.certified == best:
        return []
    return [f"Cheapest that is certified to stay there for ever: {_named(record.certified)}."]


def _nearest(nearest: Nearest | None) -> list[str]:
    if nearest is None:
        return []
    return [
        f"The best is {_chosen(nearest)}. After "
        f"{counted(nearest.iterations, 'iteration')} its worst agent is {text(nearest.distance)} of ‖θ̂‖ away.",
        _STOPS[nearest.stopped_by],
    ]


def _notes(record: Schedules) -> list[str]:
    search = record.search
    notes = [
        f"The search covered {', '.join(search.methods)}, up to K = {search.most_rounds} and "
        f"{counted(search.most_iterations, 'iteration')}, in {counted(search.runs, 'run')}. "
        "It knows θ̂, so it plans for data like this, and is no stopping rule for the field."
    ]
    if record.mean_square_rate is not None:
        notes.append(f"The network's mean-square rate is ρ̄ = {text(record.mean_square_rate)} per round.")
    return notes


def _table(record: Schedules) -> Table:
    rows = []
    extra = [record.certified] if record.certified and record.certified not in record.front else []
    for each in (*record.front, *extra):
        role = "cheapest" if each == record.cheapest else "certified" if each in extra else "front"
        rows.append({"schedule": role, **{name: getattr(each, key) for key, name in _COLUMNS.items()}})
    shown = data_frame([row for row in rows if row["schedule"] != "front" or row is rows[len(record.front) - 1]])
    for other in record.prescribed:
        known = {name: getattr(other, key, None) for key, name in _COLUMNS.items()}
        basis = "observed" if other.iterations is not None else "not seen inside"
        rows.append({"schedule": other.title, **known, "method": "DGD²", "basis": basis})
    frame = data_frame(rows)
    frame = frame if frame["seconds"].notna().any() else frame.drop(columns="seconds")
    brief = shown.drop(columns=["bytes per link", "seconds"]).rename(columns={"rounds in all": "rounds"})
    return Table("front", "Schedules: fewer iterations take more communication", frame, brief=brief)


def _draw(record: Schedules, figure: Figure) -> None:
    axes, front = figure.subplots(), record.front

    def mark(points: list[Schedule], style: str, name: str, **look: Any) -> None:
        axes.plot([p.communication_rounds for p in points], [p.iterations for p in points], style, label=name, **look)

    mark(front, "-", "", color="0.7", drawstyle="steps-post")
    for name in dict.fromkeys(each.label for each in front):
        mark([each for each in front if each.label == name], "o", label(name), markersize=5)
    for name, chosen, style in (("cheapest", record.cheapest, "ko"), ("certified", record.certified, "ks")):
        if chosen:
            mark([chosen], style, name, markersize=11, fillstyle="none")
    for other, style in zip(record.prescribed, cycle("^vD<>")):
        if other.iterations is not None and other.communication_rounds is not None:
            name = label(f"{other.title}: K = {other.rounds}")
            axes.plot(other.communication_rounds, other.iterations, style, color="0.3", label=name)
    if all(each.iterations for each in front):
        axes.set(xscale="log", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="communication rounds", ylabel="iterations")
    figure.legend(loc="outside upper center", ncols=3, fontsize="small")
