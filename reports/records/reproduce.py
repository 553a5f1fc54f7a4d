"""The result of `reproduce`, and its report. A median of iterations is null where most runs never reach their goal."""

from functools import partial
from typing import Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, model_validator

from reports.document import Document, Figure, Plot, Table, data_frame, frame_of
from reports.figures import label, line_style
from reports.markup import text
from reports.records.base import Model, Number, RunStatus, Stored
from reports.records.compare import Losses
from reports.records.problem import ProblemRecord, problem_notes


class Setting(Model):
    """A setting, and whether the appendix gives it."""

    name: str
    value: int | float | str
    source: Literal["paper", "ours"]


class Claim(Model):
    """A claim and its test. `holds` is null where that is open."""

    claim: str
    measure: str
    value: Number
    interval: tuple[Number, Number] | None
    limit: int | float
    holds: bool | None


class Experiment(Stored):
    """What every experiment states. It is read as the subclass that `experiment` names."""

    kind: Literal["reproduce"] = "reproduce"
    experiment: Literal["invariance", "dimension", "eyedata"]
    section: str
    settings: list[Setting]
    quick: bool
    claims: list[Claim] = Field(min_length=1)

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_own(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        found = validate(given)
        return _EXPERIMENTS[found.experiment].model_validate(given) if cls is Experiment else found


class Draw(Model):
    """One problem, and its centralized error."""

    dim: int
    samples: int
    seed: int
    centralized: float


class Size(Model):
    """The draws at one d. `missed` counts the runs that never reach their goal."""

    dim: int
    samples: int
    seeds: int
    centralized: float
    missed: int


class InvarianceRun(Draw):
    """Where DGD² ends, and when it comes within 10% and 1% of the centralized error."""

    status: RunStatus
    error: float
    duality_gap: float
    iterations: int | None
    iterations_1pct: int | None


class InvarianceSize(Size):
    """Mean errors and median iterations."""

    error: float
    error_sd: Number
    iterations: Number
    iterations_1pct: Number
    curve: list[float]


class Invariance(Experiment):
    """Appendix B.2."""

    summary: list[InvarianceSize] = Field(min_length=1)
    runs: list[InvarianceRun] = Field(min_length=1)


class Race(Model):
    """The iterations of DGD² and of DGD-CTA, and the step of the latter; or the powers of d fitted to them."""

    dgd2: int | Number
    cta: int | Number
    cta_step: Number


class DimensionRun(Race, Draw):
    """On one draw."""


class DimensionSize(Race, Size):
    """Medians."""


class Dimension(Experiment):
    """Section H."""

    summary: list[DimensionSize] = Field(min_length=1)
    exponents: Race
    runs: list[DimensionRun] = Field(min_length=1)


class Curves(Model):
    """One method at every iteration."""

    label: str
    status: RunStatus
    train_loss: list[float] = Field(min_length=2)
    excess_loss: list[float]
    test_mse: list[float] = Field(min_length=2)


class Eyedata(Experiment):
    """Appendix B.1."""

    problem: ProblemRecord
    methods: dict[str, Curves]
    centralized: Losses
    mean_predictor: Losses


_EXPERIMENTS: dict[str, type[Experiment]] = {"invariance": Invariance, "dimension": Dimension, "eyedata": Eyedata}


_Parts = tuple[list[Table], list[Plot], list[str]]
"""The tables, plots and notes that are an experiment's own."""

_OUTCOMES = {True: "agrees", False: "disagrees", None: "open"}
_SIZES = {"dim": "d", "samples": "n", "seeds": "seeds"}
_DOTS = {"linestyle": "", "marker": ".", "markersize": 1.5}


def view(record: Experiment) -> Document:
    """The claims with their tests, the figures behind them, and whose each setting is."""
    own: dict[str, Any] = {"invariance": _invariance, "dimension": _dimension, "eyedata": _eyedata}
    tables, plots, notes = own[record.experiment](record)
    outcomes = [_OUTCOMES[claim.holds] for claim in record.claims]
    claims = data_frame(map(dict, record.claims)).drop(columns=["holds", "interval"]).assign(outcome=outcomes)
    settings = data_frame(map(dict, record.settings), dtype=object).rename(columns={"name": "setting"})
    tables += [
        Table("claims", "Claims (the tests and limits are ours)", claims),
        Table("settings", "Settings", settings, on_terminal=False, prominent=True),
    ]
    if isinstance(record, Invariance | Dimension):
        tables.append(Table("runs", "Every run", data_frame(map(dict, record.runs)), on_terminal=False))
    for claim in record.claims:
        if claim.interval:
            ends = " to ".join(map(text, claim.interval))
            advice = " The limit lies inside it: raise --seeds." if claim.holds is None else ""
            notes.insert(0, f"The 95% interval on the {claim.measure} is {ends}.{advice}")
    agreed = outcomes.count("agrees")
    others = {"disagrees": "contradicted", "open": "left open"}
    rest = "".join(f", {outcomes.count(key)} {words}" for key, words in others.items() if key in outcomes)
    headline = f"{record.experiment} (appendix {record.section}): {agreed} of {len(claims)} claims come out{rest}"
    summary = ["This is the quick form, smaller than the experiment itself."] if record.quick else []
    return Document(headline, summary, tables, plots, notes)


def _invariance(record: Invariance) -> _Parts:
    columns = {
        "error": "DGD² error",
        "error_sd": "its s.d.",
        "centralized": "centralized error",
        "iterations": "iterations to 10%",
        "iterations_1pct": "to 1%",
        "missed": "runs short of 10%",
    }
    title = "Mean squared errors, and median iterations to the centralized one"
    return (
        [Table("summary", title, frame_of(record.summary, _SIZES | columns))],
        [Plot("invariance", "DGD² (solid) and the centralized error (dashed)", partial(_draw_invariance, record))],
        ["These are observations, not bounds. The network of the paper's Figure 1(a) is not given in its appendix."],
    )


def _dimension(record: Dimension) -> _Parts:
    columns = {
        "centralized": "centralized error",
        "dgd2": "DGD² iterations",
        "cta": "DGD-CTA iterations",
        "cta_step": "DGD-CTA step",
        "missed": "runs short of the goal",
    }
    powers = record.exponents
    notes = [
        f"Fitted powers of d: {text(powers.dgd2)} for the iterations of DGD², {text(powers.cta)} for those of DGD-CTA, "
        f"and {text(powers.cta_step)} for its step, where the paper's bound asks for −1.",
        "Section H argues this from its bounds and has no experiment: the settings marked as the paper's are B.2's.",
        "An iteration of DGD² mixes twice and one of DGD-CTA once.",
    ]
    plot = Plot("dimension", "Iterations to the goal: every draw, and the medians", partial(_draw_dimension, record))
    return [Table("summary", "Medians over the seeds", frame_of(record.summary, _SIZES | columns))], [plot], notes


def _eyedata(record: Eyedata) -> _Parts:
    rows = [(run.label, run.train_loss[-1], run.test_mse[-1]) for run in record.methods.values()]
    fits = (("Centralized optimum", record.centralized), ("Mean predictor", record.mean_predictor))
    others = [(name, fit.train_loss, fit.test_mse) for name, fit in fits]
    last = data_frame([*rows, *others], columns=["method", "loss", "test error"])
    plots = [
        Plot("loss", "Training loss above the optimum", partial(_draw_eyedata, record, "excess_loss")),
        Plot("test-error", "Mean squared error on the test rows", partial(_draw_eyedata, record, "test_mse")),
    ]
    notes = [
        f"{run.label} oscillates at this step: one iteration earlier its loss is {text(run.train_loss[-2])} "
        f"and its test error {text(run.test_mse[-2])}. compare --tune gives it a step of its own."
        for run in record.methods.values()
        if run.status == "oscillating"
    ]
    return [Table("summary", "At the last iteration", last)], plots, notes + problem_notes(record.problem)


def _draw_invariance(record: Invariance, figure: Figure) -> None:
    axes = figure.subplots()
    for row in record.summary:
        (line,) = axes.plot(row.curve, label=f"$d$ = {row.dim:,}, $n$ = {row.samples}, {row.seeds} seeds")
        axes.axhline(row.centralized, color=line.get_color(), linestyle="--", linewidth=0.8)
    axes.set(yscale="log", xlabel="iteration $t$", ylabel=r"mean of $\|\theta_i^t - \theta^*\|^2$")
    axes.legend()


def _draw_dimension(record: Dimension, figure: Figure) -> None:
    axes = figure.subplots()
    runs, medians = (data_frame(map(dict, rows), dtype=float) for rows in (record.runs, record.summary))
    for place, (key, name) in enumerate((("dgd2", "DGD²"), ("cta", "DGD-CTA, tuned"))):
        axes.plot(runs["dim"], runs[key], f"C{place}.", alpha=0.3)
        axes.plot(medians["dim"], medians[key], f"C{place}o-", label=name)
    axes.set(xscale="log", yscale="log", xlabel="features $d$", ylabel="iterations to the goal")
    axes.legend()


def _draw_eyedata(record: Eyedata, key: str, figure: Figure) -> None:
    axes = figure.subplots()
    for place, run in enumerate(record.methods.values()):
        # Curves coincide, so each is thinner than the one beneath it. A line through a two-cycle would be a blot.
        style = _DOTS if run.status == "oscillating" else {"linewidth": max(5 / 2.2**place, 1)}
        axes.plot(getattr(run, key), label=label(run.label), **(line_style(place) | style))
    for fit, dash, name in ((record.centralized, "--", "Optimum"), (record.mean_predictor, ":", "Mean predictor")):
        if key == "test_mse" and fit.test_mse is not None:
            axes.axhline(fit.test_mse, color="black", linestyle=dash, linewidth=0.8, label=name)
    scale, name = ("linear", "test error") if key == "test_mse" else ("log", "loss − optimal loss")
    axes.set(yscale=scale, xlabel="iteration $t$", ylabel=name)
    figure.legend(loc="outside upper center", ncols=3, fontsize="small", markerscale=4)
