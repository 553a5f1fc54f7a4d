"""The result of `plan`, and its report."""

from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import ConfigDict, Field

from reports.document import Document, Figure, Frame, Plot, Table, data_frame, frame_of
from reports.figures import label, line_style
from reports.markup import counted, some, text
from reports.records.base import Model, Number, PremiseRecord, RunStatus, Stored
from reports.records.compare import describe_goal
from reports.records.problem import ConstantRecord, ProblemRecord, problem_notes
from reports.records.schedule import Schedules, schedule_view


class Answer(Model):
    """The gossip `rounds` that are needed, and what a run gives with `at_rounds` of them."""

    title: str
    step: Number
    rounds: int | None
    at_rounds: int
    rho: float
    iterations: int | None
    communication_rounds: int | None
    rate: Number
    floor: Number
    target: Number


class Theory(Answer):
    """The answer of a theorem, or of a corollary, which alone has `samples` and `probability`."""

    status: Literal["certified", "undecided", "refuted", "assumed", "unmet"]
    step_limit: Number
    rho_limit: Number
    omega_limit: Number
    samples: int | None = None
    probability: Number = None
    premises: list[PremiseRecord]


class RoundsTrial(Model):
    """One run with a given number of gossip rounds."""

    rounds: int
    rho: float
    error: float
    iterations: int
    status: RunStatus
    enough: bool


class Measured(Answer):
    """The answer of running."""

    status: RunStatus
    goal: float
    centralized_error: Number
    test_mse: Number
    notes: list[str]
    trials: list[RoundsTrial] = Field(min_length=1)


class SamplesTrial(Model):
    """The premise on ζ on one draw."""

    samples: int
    zeta: Number
    limit: Number
    status: Literal["certified", "undecided", "refuted"]


class Samples(Model):
    """The rows per agent that the premise on ζ needs, sought up to `most`."""

    not_refuted: int | None
    certified: int | None
    most: int
    trials: list[SamplesTrial]


class RadiusTrial(Model):
    """The held-out error at one radius."""

    radius: float
    error: float
    standard_error: Number


class CrossValidation(Model):
    """How the radius was chosen."""

    radius: float
    folds: int
    seed: int
    trials: list[RadiusTrial] = Field(min_length=1)


class Undrawn(Model):
    """A model's sizes. Any other key of the network's `origin` is kept too."""

    model_config = ConfigDict(extra="allow")

    model: str
    agents: int
    dim: int
    rows: int
    samples: int
    base_rho: float
    graph: str
    weights: str
    nodes: list[str] | None = None
    edges: int | None = None
    notes: list[str]


class Assumed(Model):
    """A constant that the user gave, or else the corollary."""

    value: Number
    basis: Literal["assumed"]
    given: bool


class PlanRecord(Stored):
    """What theory asks for, beside what runs need."""

    kind: Literal["plan"] = "plan"
    rounds: dict[str, int | None]
    samples: Samples | None
    cross_validation: CrossValidation | None
    measured: bool
    start_error: float
    answers: dict[str, Theory | Measured] = Field(min_length=1)
    problem: ProblemRecord | Undrawn
    constants: dict[str, ConstantRecord | Assumed]
    schedule: Schedules | None = None
    notes: list[str] = []


_NEEDS = {"step": "step", "step_limit": "step at most", "rho_limit": "ρ at most", "omega_limit": "ω at most"}
_GIVES = {
    "status": "status",
    "at_rounds": "at rounds",
    "rate": "rate",
    "floor": "floor",
    "target": "target",
    "iterations": "iterations",
    "communication_rounds": "rounds in all",
}
_SHOWN = ("mu", "L", "gamma_g2", "gamma_l", "tau_g", "tau_l", "psi2", "misfit", "dual_gradient")
_ON_OMEGA = (
    "The sharp form's rounds come from this graph's own ω. Its threshold on ρ is one that suffices on any graph."
)
_REMEDIES = {
    "oscillating": " Lower --step.",
    "out-of-iterations": " Raise --iterations, or take the --step that compare --tune finds.",
}


def view(record: PlanRecord) -> Document:
    """The schedule, if one was sought, and then the answers on DGD²."""
    rest = _answers(record)
    if record.schedule is None:
        return rest
    first = schedule_view(record.schedule)
    answer = (*first.summary, *_radius(record.cross_validation), f"For DGD² and the mean over agents. {rest.headline}.")
    summary = [*answer, *(line for line in rest.summary if line not in answer)]
    folded = [replace(each, on_terminal=False, prominent=each.on_terminal or each.prominent) for each in rest.tables]
    tables, plots, notes = [*first.tables, *folded], [*first.plots, *rest.plots], [*first.notes, *rest.notes]
    return Document(first.headline, summary, tables, plots, notes, answer=len(answer))


def _answers(record: PlanRecord) -> Document:
    """What each answer asks for, what it then gives, and the searches behind the measured one."""
    answers = record.answers.values()
    theories = [answer for answer in answers if isinstance(answer, Theory)]
    run = next((answer for answer in answers if isinstance(answer, Measured)), None)
    premises = [{"answer": answer.title, **dict(premise)} for answer in theories for premise in answer.premises]
    gives = frame_of(answers, {"title": "answer"} | _GIVES)
    tables = [
        Table("needs", "What is needed", frame_of(answers, {"title": "answer", **_NEEDS, "rounds": "rounds"})),
        Table("gives", "What that gives (for the squared error)", gives, brief=gives.drop(columns="target")),
        Table("constants", "Constants", _constants(record), on_terminal=False, prominent=True),
        *([Table("premises", "Premises", data_frame(premises), on_terminal=False)] if premises else []),
    ]
    plots = []
    if run:
        tables.append(Table("rounds", "The rounds that were tried", _trials(run), on_terminal=False))
        plots.append(Plot("rounds", "Where DGD² ends, against the gossip rounds", partial(_draw_rounds, record, run)))
    if record.samples:
        tables.append(Table("samples", "The rows per agent that were tried", _trials(record.samples), False))
    if chosen := record.cross_validation:
        tables.append(Table("radius", "The radii that were tried", _trials(chosen), on_terminal=False))
        plots.append(Plot("radius", "Held-out error, ± one standard error", partial(_draw_radius, chosen)))
    rounds = ", ".join(f"{text(answer.rounds)} ({answer.title})" for answer in answers)
    summary = (*_radius(chosen), *_caveats(theories, record.start_error), *_measurement(run), *_samples(record))
    on_omega = [_ON_OMEGA] if any(answer.omega_limit is not None for answer in theories) else []
    notes = (*record.notes, *on_omega, *(run.notes if run else ()), *_sizes(record))
    return Document(f"Gossip rounds per mixing step: {rounds}", summary, tables, plots, notes)


def _trials(search: Measured | Samples | CrossValidation) -> Frame:
    return data_frame(map(dict, search.trials))


def _constants(record: PlanRecord) -> Frame:
    rows = [
        (name, entry.value, entry.basis + " (given)" * given)
        for name, entry in record.constants.items()
        if (given := isinstance(entry, Assumed) and entry.given) or name in _SHOWN
    ]
    return data_frame(rows, columns=["constant", "value", "basis"])


def _caveats(theories: list[Theory], start: float) -> list[str]:
    """One sentence for each reason that a theoretical answer is no promise, with the answers that it hits."""
    reasons: dict[str, list[str]] = {}
    for answer in theories:
        failing = [p.name for p in answer.premises if p.status in ("refuted", "unmet")]
        undecided = [p.name for p in answer.premises if p.status == "undecided"]
        found = []
        if failing:
            found.append(f"nothing is promised, as the premise on {' and '.join(failing)} is {answer.status}")
        elif (answer.rate or 1) >= 1:
            found.append("the rate is not below 1")
        elif answer.floor is None or answer.floor >= start:
            found.append(f"no progress is promised, as the floor is above the first error, {text(start)}")
        elif answer.iterations is None:
            found.append("the floor is above the target")
        if undecided and not failing:
            found.append(f"the premise on {' and '.join(undecided)} is undecided, so rate and floor are estimates")
        for reason in found:
            reasons.setdefault(reason, []).append(answer.title)
    return [f"{' and '.join(titles)}: {reason}." for reason, titles in reasons.items()]


def _measurement(run: Measured | None) -> list[str]:
    if run is None:
        return ["Nothing was drawn or run. Every constant is assumed, so no premise is certified."]
    goal = describe_goal(run.goal, run.centralized_error)
    if run.rounds is None:
        last = run.trials[-1]
        return [
            f"Measured: even on a perfect network the error does not come under {goal}. It is {text(last.error)} "
            f"after {last.iterations} iterations ({last.status}).{_REMEDIES.get(last.status, '')}"
        ]
    lines = [f"Measured: the fewest rounds at which the error ends under {goal}. That is an observation at this step."]
    if run.iterations is None:
        lines.append(f"With {run.at_rounds} rounds the run does not reach the target {text(run.target)}.")
    return lines


def _samples(record: PlanRecord) -> list[str]:
    found, corollary = record.samples, record.answers.get("corollary")
    parts = []
    if found:
        state = f"still refuted at {found.most}"
        if found.not_refuted:
            proof = f"certified at {found.certified}" if found.certified else f"undecided at {found.most}"
            state = f"no longer refuted at {found.not_refuted} and {proof}"
        parts.append(f"on this seed's draws the premise on ζ is {state}")
    if isinstance(corollary, Theory):
        parts.append(f"{corollary.title} asks for {text(corollary.samples)}, which rests on its open constants")
    if corollary and record.measured and not found:
        parts.append("--search-samples measures it")
    return [f"Rows per agent: {'; '.join(parts)}."] if parts else []


def _radius(chosen: CrossValidation | None) -> list[str]:
    if chosen is None:
        return []
    edges = {chosen.trials[0].radius: "the least that was tried", chosen.trials[-1].radius: "the last that binds"}
    edge = f", {edges[chosen.radius]}" if chosen.radius in edges else ""
    return [f"{chosen.folds}-fold cross-validation on the training rows chose --radius {chosen.radius:.6g}{edge}."]


def _sizes(record: PlanRecord) -> list[str]:
    if isinstance(problem := record.problem, ProblemRecord):
        return problem_notes(problem)
    names = f" ({some(problem.nodes)})" if problem.nodes else ""
    edges = "" if problem.edges is None else f" and {counted(problem.edges, 'edge')}"
    return [
        f"Sizes: {problem.model} model, {problem.dim} features, {problem.agents} agents with "
        f"{problem.samples} rows each, and a start at distance 1 from θ*.",
        f"Network: {problem.graph}, with {counted(problem.agents, 'node')}{names}{edges}; "
        f"{problem.weights} weights; ρ = {text(problem.base_rho)} per round.",
        *problem.notes,
    ]


def _draw_rounds(record: PlanRecord, run: Measured, figure: Figure) -> None:
    axes, trials = figure.subplots(), _trials(run)
    least = 1e-4 * run.goal  # An error near rounding would squeeze the trials that matter into a line.
    near, far = trials[trials.error >= least], trials[trials.error < least]
    axes.plot(near.rounds, near.error, "o", markersize=4, label=f"DGD², step {text(run.step)}")
    if len(far):
        axes.plot(far.rounds, [least] * len(far), "C0v", markersize=4, label="lower still")
    axes.axhline(run.goal, color="0.6", linewidth=0.8, label="goal")
    for place, answer in enumerate(record.answers.values(), 1):
        if answer.rounds:
            title = label(f"{answer.title}: {answer.rounds}")
            axes.axvline(answer.rounds, linewidth=1, label=title, **line_style(place))
    axes.set(xscale="log", yscale="log" if run.goal > 0 else "linear")
    axes.set(xlabel="gossip rounds $K$", ylabel="squared error at the end of the trial")
    figure.legend(loc="outside upper center", ncols=3, fontsize="small")


def _draw_radius(chosen: CrossValidation, figure: Figure) -> None:
    axes, trials = figure.subplots(), _trials(chosen)
    axes.errorbar(trials.radius, trials.error, trials.standard_error, fmt="o-", markersize=3, ecolor="0.7")
    axes.axvline(chosen.radius, color="black", linestyle=":", linewidth=1)
    axes.set(xscale="log", xlabel="radius", ylabel="mean squared error on the held-out folds")
