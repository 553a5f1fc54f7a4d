"""The result of `prove`, and its report."""

from fractions import Fraction
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from reports.document import Document, Figure, Formulas, Plot, Section, Table, Verbatim, data_frame
from reports.figures import line_style
from reports.markup import counted, text
from reports.records.base import Number, Stored
from reports.records.problem import ProblemRecord, error_label, network_phrase, problem_notes
from reports.records.theorem import BoundRecord, RunRecord

Range = tuple[float, float]


class ProveRecord(Stored):
    """A rate over a class. Only a problem that the bound refuses has no class."""

    kind: Literal["prove"] = "prove"
    method: str
    label: str
    verdict: Literal["proved", "refuted", "undecided"]
    claim: Number
    step: Number
    rate: Number
    """The proved q²."""
    lower: Number
    """The q² of the `instance`, which is the slowest member that was found."""
    pooled: Range = (0, 0)
    local: Range = (0, 0)
    spectrum: list[Range] = []
    stacks: int = 1
    conserved: list[list[float]] = []
    """The combinations of the stacks whose mean over the agents never changes."""
    certificate: dict[str, Any] | None
    instance: dict[str, Any] | None = None
    curves: dict[Literal["step", "rho"], list[tuple[float, Number]]] = {}
    problem: ProblemRecord | None = None
    run: RunRecord | None = None
    bounds: dict[str, BoundRecord] = {}

    @model_validator(mode="after")
    def _has_its_bound(self) -> Self:
        if [*self.bounds] != ["worst-case"] * bool(self.problem) or (self.run and not self.problem):
            raise ValueError("a problem goes with the one bound worst-case, and a class with no bound or run")
        return self

    @property
    def ranges(self) -> list[Range]:
        """The pooled one, the local one, and the bands."""
        return [self.pooled, self.local, *self.spectrum]


_UNSTORED = "Only the certificate of this result is stored. Those of the other points were checked and dropped."
_SYMBOLS = {
    "q²": "the factor by which a squared distance falls in each iteration",
    "V": "the Lyapunov function, a squared norm of the difference between the states of two runs",
    "s": "the method's second stack",
    "P": "a matrix of V's coefficients",
}


def view(record: ProveRecord) -> Document:
    """The rate from both sides, then the bound against the run, and on a page the Lyapunov function."""
    row, notes = record.bounds.get("worst-case"), problem_notes(record.problem) if record.problem else ()
    if row and row.refused:
        return Document(f"{record.label}: undecided", tuple(f"{each}." for each in row.advice), notes=notes)
    summary, tables, plots = [_subject(record), _above(record), _below(record)], list[Table](), list[Plot]()
    if problem := record.problem:
        size = f"{counted(problem.agents, 'agent')}, {problem.rows:,} rows and {counted(problem.dim, 'feature')}"
        summary.insert(0, Verbatim(f"The problem has {size}. Network: {network_phrase(problem)}."))
    if record.curves:
        plots.append(Plot("rates", "The rate against the step and against ρ", partial(_draw_curves, record), _UNSTORED))
        points = [(name, *point) for name, curve in record.curves.items() for point in curve]
        title = "Rates to 1% of 1 − q². Their certificates are not stored, so verify does not prove them"
        frame = data_frame(points, ["varied", "value", "rate"])
        tables.append(Table("rates", title, frame, on_terminal=False))
    if row and (run := record.run):
        rows = [
            ("worst-case", row.verdict, row.rate, row.floor),
            ("observed", run.status, run.observed_rate, run.observed_floor),
        ]
        tables.insert(0, Table("bounds", "On this problem", data_frame(rows, ["bound", "verdict", "rate", "floor"])))
        plots.insert(0, Plot("envelope", "The error and its envelope", partial(_draw_run, record, run, row)))
        summary += _against_the_run(run, row)
    matrices = np.array(record.certificate["lyapunov"], object) if record.certificate else None
    if matrices is not None:
        frame = data_frame([(*place, each) for place, each in np.ndenumerate(matrices)], ["part", "row", "column", "P"])
        tables.append(Table("lyapunov", "The coefficients of V, exactly", frame, on_terminal=False))
    if record.instance:
        parts = [(name, _shown(record.instance[name])) for name in ("hessians", "eigenvalues")]
        title = "The slowest member: the agents' Hessians, and W's eigenvalues off the mean"
        tables.append(Table("instance", title, data_frame(parts, ["part", "value"]), on_terminal=False))
    sections = () if matrices is None else (_lyapunov(record, matrices),)
    return Document(_headline(record), summary, tables, plots, notes, sections=sections, symbols=_SYMBOLS)


def _headline(record: ProveRecord) -> str:
    if record.claim:
        refuted = record.problem and record.verdict == "refuted"
        apart = " for the class, though this problem may be faster" if refuted else ""
        return f"{record.label}: the claim q² ≤ {record.claim} is {record.verdict}{apart}"
    return f"{record.label}: " + (f"proved, with the rate q² = {_up(record.rate)}" if record.rate else "undecided")


def _up(rate: float) -> str:
    """A proved rate is never rounded down."""
    digits = 3 - int(np.floor(np.log10(1 - rate)))
    return f"{-(-Fraction(repr(rate)) * 10**digits // 1) / 10**digits:.{digits}f}"


def _subject(record: ProveRecord) -> str:
    def span(low: float, high: float) -> str:
        if record.problem:
            return f"about [{text(low)}, {text(high)}]"
        return f"[{low!r}, {high!r}]".replace(".0,", ",").replace(".0]", "]")

    bands, problem = record.spectrum, record.problem
    network = "one agent"
    if bands:
        hull = span(bands[0][0], bands[-1][1])
        network = f"W's spectrum off the mean in {hull if len(bands) == 1 else f'{len(bands)} bands within {hull}'}"
    source = f", certified from the data with {counted(problem.rounds, 'round')} in a mixing step" if problem else ""
    chosen = ", the best that was found" if record.curves and record.rate else ""
    return (
        f"The class{source}: least squares with pooled curvature in {span(*record.pooled)}, local curvature in "
        f"{span(*record.local)}, {network}, and any convex constraint or penalty. The step is {record.step}{chosen}."
    )


def _above(record: ProveRecord) -> str:
    if not record.rate:
        where = " at any step that was tried" if record.curves else ""
        return f"No certificate of a rate below 1 was found{where}. That alone proves nothing."
    runs = "two runs whose conserved means agree" if record.conserved else "any two runs"
    where = "" if record.problem else " So a run converges, to a point that this proof does not locate."
    if any(row[0] for row in record.conserved):
        where = " Where a run ends depends on its start."
    return (
        f"Proved in exact arithmetic: on every member, of any size, a squared distance V between {runs} shrinks to at "
        f"most {_up(record.rate)} of itself in each iteration.{where}"
    )


def _below(record: ProveRecord) -> str:
    instance, lower = record.instance or {}, record.lower or 0.0
    agents, dim = np.shape(instance.get("hessians", [[]]))[:2]
    held = f", of which the constraint holds {dim - instance['free']} at 0" if instance.get("free", dim) < dim else ""
    found = f"The slowest member found has q² = {text(lower)}, with {counted(agents, 'agent')} and "
    found += f"{counted(dim, 'feature')}{held}."
    if record.verdict == "refuted":
        found += " Exact arithmetic shows that it is slower than claimed; --json saves it."
    elif record.rate and 0 < lower < 1:
        loose = max(float(np.log(lower) / np.log(record.rate)), 1.0)
        found += f" So the proved rate asks for {loose:.3g} times the iterations that this member needs."
    elif abs(lower - 1) < 1e-7:
        found += " That is within 1e-7 of 1, where no certificate is looked for."
    if record.stacks > 1:
        found += " These rates let the method's memory start anywhere. A run starts it at 0, and may be faster."
    return found + " Without --step, the steps are searched." * (not record.rate and not record.curves)


def _against_the_run(run: RunRecord, row: BoundRecord) -> list[str]:
    if row.verdict == "violated":
        return [f"The run leaves the envelope at iteration {row.first_escape}: the proof or this code is wrong."]
    if row.verdict != "verified":
        return []
    return [
        f"On this problem the method tends to a squared error of at most {text(row.floor)}, and the run stayed under "
        f"the envelope in all its {counted(run.iterations, 'iteration')}."
    ]


def _shown(fractions: Any) -> str:
    return f"({', '.join(map(_shown, fractions))})" if isinstance(fractions, list) else text(float(Fraction(fractions)))


def _lyapunov(record: ProveRecord, matrices: Any) -> Section:
    count = matrices.shape[1]
    names = ["θ", "s", "ξ", "χ", "ψ", "φ"][:count]
    lines = []
    for part, P in enumerate(matrices):
        low = f"({part})"
        terms = [
            f"{float(Fraction(P[a, b])) * (1 + (a != b)):+.6g} "
            + (f"‖{names[a]}{low}‖²" if a == b else f"⟨{names[a]}{low}, {names[b]}{low}⟩")
            for a, b in combinations_with_replacement(range(count), 2)
        ]
        formula = " ".join(terms).removeprefix("+").replace(" +", " + ").replace(" -", " − ")
        where = "eigenvalues in [{}, {}]".format(*map(text, record.spectrum[part - 1])) if part else "the mean"
        lines.append((("V = " if not part else "+ ") + formula, where))
    kept = [
        " + ".join(f"{text(c)} {name}".removeprefix("1 ") for c, name in zip(each, names, strict=True) if c)
        for each in record.conserved
    ]
    return Section(
        "The Lyapunov function",
        (
            f"Here {', '.join(names)} stand for the differences of two runs in the method's stacks, in their order. "
            "Each is split into its mean over the agents, (0), and its part in each band of W's spectrum. Norms sum "
            "over the agents.",
            Formulas(tuple(lines)),
            f"Each iteration gives V⁺ ≤ {_up(record.rate or 0)} V. The coefficients are rounded here; the proof is for "
            "the exact ones in the table.",
            *([f"The two runs must agree in the means that the method conserves: {'; '.join(kept)}."] if kept else []),
        ),
    )


def _draw_curves(record: ProveRecord, figure: Figure) -> None:
    rho = max((abs(end) for band in record.spectrum for end in band), default=0)
    shown = {"step": (r"step $\alpha$", record.step), "rho": (r"$\rho$, with the bands scaled to it", rho)}
    curves = {name: curve for name, curve in record.curves.items() if curve}
    for axes, (name, curve) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
        places, rates = np.array(curve, float).T
        axes.plot(places, rates, marker=".", **line_style(0))
        axes.plot(places[np.isnan(rates)], np.ones(np.isnan(rates).sum()), "x", color="0.6", label="none found")
        axes.plot(shown[name][1], record.rate or np.nan, "o", color="C1", label="this result")
        axes.set(xlabel=shown[name][0], ylabel="proved rate $q^2$", xscale="log" if name == "step" else "linear")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _draw_run(record: ProveRecord, run: RunRecord, row: BoundRecord, figure: Figure) -> None:
    axes = figure.subplots()
    axes.plot(run.error, label="the run", **line_style(0))
    axes.plot(np.array(row.envelope, float), label="worst-case", **line_style(1))
    axes.set(xlabel="iteration $t$", yscale="log" if max(run.error) > 0 else "linear")
    axes.set_ylabel(error_label(record.problem) if record.problem else "")
    axes.legend()
