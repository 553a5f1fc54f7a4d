"""The report of `theorem2` and `theorem3`."""

import textwrap
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reports.document import Document, Figure, Frame, Plot, Table, data_frame
from reports.figures import label, line_style
from reports.markup import as_typed, text
from reports.records.coefficients import CoefficientsRecord, coefficient_plots, coefficient_summary, coefficient_tables
from reports.records.completion import completed_matrices, completion_summary, completion_tables
from reports.records.problem import (
    OWN_SYMBOL,
    ConstantRecord,
    agents_table,
    error_label,
    problem_notes,
    sites_table,
    target,
)
from reports.records.theorem import BoundRecord, RunRecord, TheoremRecord
from reports.records.theorem.answer import answer, asked, details, floor_ratio, headline, opening, promises, why_not
from reports.records.theorem.limit import limit_notes, limit_tables
from reports.records.theorem.statement import own_phrases, own_symbols, statement_sections

_MAIN_CONSTANTS = "mu L rho psi2 misfit dual_gradient gamma_g1 gamma_g2 gamma_l tau_g tau_l eta".split()
_PROMINENT_ROWS = 26

_ON_PREMISES = (
    "Left and right are the two sides of the condition on this problem. A premise that several bounds share is "
    "listed once."
)
_ON_CONSTANTS = (
    "The basis says how a value is known: exact, certified, estimated by a search, or assumed. Lower and upper "
    "bracket a constant that cannot be computed exactly."
)
_ON_TERMS = (
    "Stat and net are the floor's statistical and network parts. A name ending in _limit is the largest value that "
    "the premises allow, with all else fixed. For a bound that does not apply these are only the formulas' values."
)


def view(record: TheoremRecord) -> Document:
    """The answer, predicted against observed, and each bound as it was checked."""
    run, answered, premises = record.run, answer(record), _asked_premises(record)
    constants, fit = _constants(record), _chosen_fit(record)
    main = constants["constant"].isin(_MAIN_CONSTANTS) | (constants["meaning"] == OWN_SYMBOL)
    fitted = [*map(_of_users, coefficient_tables(fit)), *completion_tables(record.completion)]
    answered += [*coefficient_summary(fit), *completion_summary(record.completion, run.status)]
    plots = (envelopes_plot(record), *coefficient_plots(fit))
    tables = (
        _comparison(record),
        *(_captioned(table, record) for table in limit_tables(record)),
        *fitted,
        Table("premises", "Premises", _premises(record), premises is not None, _ON_PREMISES, brief=premises),
        Table("constants", "Constants", constants[main].reset_index(drop=True), False, _ON_CONSTANTS),
        Table("all-constants", "All constants", constants, on_terminal=False),
        Table("terms", "Parts of the bounds, and thresholds", _terms(record), False, _ON_TERMS),
        agents_table(record.problem),
        *sites_table(record.problem.site_features),
    )
    notes = (
        *(note for row in record.bounds.values() for note in _bracket_notes(row)),
        *limit_notes(record),
        _run_note("Run", run),
        *(_run_note(f"Run of {row.run.label}, for {name}", row.run) for name, row in record.bounds.items() if row.run),
        *_local_rate_notes(record),
        *record.notes,
        *problem_notes(record.problem, graph=False),
    )
    return Document(
        headline(record),
        (*answered, *details(record)),
        tables,
        plots,
        notes,
        problem=opening(record),
        answer=len(answered),
        sections=statement_sections(record),
        cautions=record.notes,
        files=completed_matrices(record.completion),
        symbols=own_symbols(record),
        foreign=own_phrases(record),
        values=_values(record),
    )


def _chosen_fit(record: TheoremRecord) -> CoefficientsRecord | None:
    """The fit, unless its radius is the default. That one selects nothing, and keeps features of pure noise."""
    return None if record.problem.radius_from == "default" else record.coefficients


def _of_users(table: Table) -> Table:
    """A table of the fit is what a user came for. Its text, headings included, is the user's own names."""
    return replace(
        table, on_terminal=False, prominent=len(table.frame) <= _PROMINENT_ROWS, names=tuple(table.frame.columns)
    )


def _values(record: TheoremRecord) -> dict[str, str]:
    """The constants of the result's theorem, and the symbols that any other theorem brings."""
    others = (pair for row in record.bounds.values() for pair in (row.constants or {}).items())
    listed = {name: each for name, each in others if each.meaning == OWN_SYMBOL} | record.constants
    return {name: _value(each) for name, each in listed.items()}


def _value(constant: ConstantRecord) -> str:
    if constant.lower is not None and constant.lower != constant.upper:
        return f"{text(constant.lower)} " + ("or more" if constant.upper is None else f"to {text(constant.upper)}")
    return text(constant.value) + ("" if constant.basis in ("exact", "certified") else f" ({constant.basis})")


def _bracket_notes(row: BoundRecord) -> list[str]:
    """Where a rate lies between a witness and a certificate."""
    if not row.certificate or row.terms["q"] is None:
        return []
    source = {"blocks": "the l1 block certificate", "matrix": "‖M‖₂", "spectra": "a bound on ‖M‖₂"}
    note = (
        f"{row.title.partition(' (')[0]}: its rate is q², and q lies between {text(row.terms['q_lower'])} "
        f"(a witness) and {text(row.terms['q'])} ({source[row.certificate.method]})."
    )
    floor, limit = row.floor, row.terms["limit_floor"]
    if limit is not None and (floor is None or limit < 0.99 * floor):
        note += f" If the run converges, it ends at an error of at most {text(limit)}."
    return [note]


def _local_rate_notes(record: TheoremRecord) -> list[str]:
    local = record.local_rate
    if not local or (local.predicted is None and local.observed is None):
        return []
    if local.predicted is None:
        predicted = f"not predicted ({str(local.skipped).rstrip('.')})"
    else:
        standing = ", which is provisional as the signs have not settled" if local.provisional else ""
        predicted = f"the final signs predict {text(local.predicted)}{standing}"
    seen = "the run's last steps show no rate"
    if window := local.window:
        seen = f"the squared steps contract by {text(local.observed)} on iterations {window[0]} to {window[1]}"
    return [f"Local rate: {predicted}; {seen}."]


def _run_note(heading: str, run: RunRecord) -> str:
    window = run.rate_window
    fitted = f" The rate is fitted on iterations {window[0]} to {window[1]}." if window else ""
    tested = "" if run.test_mse is None else f", test error {run.test_mse:.8g}"
    return (
        f"{heading}: step {run.step:.6g}, {run.iterations} iterations, {run.status}; "
        f"training loss {run.train_loss:.8g}{tested}.{fitted}"
    )


def _comparison(record: TheoremRecord) -> Table:
    rows: list[tuple[object, ...]] = [
        (name, b.verdict, b.rate, b.floor, floor_ratio(b, record), b.floor_exceeds_diameter)
        for name, b in record.bounds.items()
    ]
    runs = {"observed": record.run} | {f"observed for {name}": b.run for name, b in record.bounds.items() if b.run}
    rows += [(name, run.status, run.observed_rate, run.observed_floor, None, None) for name, run in runs.items()]
    frame = data_frame(rows, columns=["bound", "verdict", "rate", "floor", "floor/observed", "floor>diameter²"])
    caption = (
        f"The error is the agents' mean squared distance from {target(record.problem)}. Floor/observed says how loose "
        "a bound is. A floor above the squared diameter of the constraint set says nothing."
    )
    if not all(map(promises, record.bounds.values())):
        caption += " A bound that does not apply promises nothing, so its rate and floor are left out."
    if any(row.verdict == "consistent" for row in record.bounds.values()):
        caption += " The figures of a consistent bound are estimates."
    if others := [name for name, row in record.bounds.items() if row.measure]:
        caption += f" The figures of {', '.join(others)} are about another measure."
    frame = frame.astype(dict.fromkeys(frame.columns[2:5], float) | {frame.columns[5]: object})
    shown, silent = frame.copy(), [place for place, row in enumerate(record.bounds.values()) if not promises(row)]
    shown.iloc[silent, 2:] = None
    vacuous = shown["floor>diameter²"].eq(True)
    title = "Predicted against observed (for the squared error)"
    return Table(
        "bounds",
        title,
        shown,
        brief=shown.iloc[:, :5].assign(verdict=shown["verdict"].mask(vacuous, shown["verdict"] + ", vacuous")),
        full=frame,
        caption=caption,
        ratios=("floor/observed",),
    )


def _captioned(floors: Table, record: TheoremRecord) -> Table:
    caption = "A theorem that is not-applicable promises nothing. Its line shows only what its formulas come to."
    return replace(floors, on_terminal=False, caption="" if promises(record.bounds[record.theorem]) else caption)


def _asked_premises(record: TheoremRecord) -> "Frame | None":
    """Those of the first bound that the user asked for, in words where it has them."""
    bound = next((row for row in asked(record) if row.premises), None)
    if bound is None:
        return None
    rows = [(bound.in_words(p), p.left, p.right, p.status) for p in bound.premises]
    return data_frame(rows, columns=[f"{bound.title} asks that", "left", "right", "status"])


def _premises(record: TheoremRecord) -> Frame:
    """A premise that several bounds share is listed once, under the first."""
    rows: dict[tuple[str, object], tuple[object, ...]] = {}
    for name, bound in record.bounds.items():
        needed = [(premise, premise.status) for premise in bound.premises]
        spare = [(r, f"not needed ({'unmet' if r.status == 'refuted' else 'met'})") for r in bound.remarks]
        # A user's label need not be a formula, or be in the symbols of the others.
        own = bound.statement.premises if bound.statement and not bound.statement.source else []
        for premise, status in [*needed, *spare]:
            condition = next((each.formula for each in own if each.name == premise.name), premise.statement)
            rows.setdefault((condition, status), (name, premise.name, condition, premise.left, premise.right, status))
    return data_frame(rows.values(), columns=["bound", "premise", "condition", "left", "right", "status"])


def _constants(record: TheoremRecord) -> Frame:
    """The result's own, then the symbols that any other theorem brings."""
    listed = dict(record.constants)
    for bound, row in record.bounds.items():
        listed |= {f"{name} ({bound})": c for name, c in (row.constants or {}).items() if c.meaning == OWN_SYMBOL}
    rows = [(name, c.value, c.basis, c.lower, c.upper, c.meaning) for name, c in listed.items()]
    return data_frame(rows, columns=["constant", "value", "basis", "lower", "upper", "meaning"])


def _terms(record: TheoremRecord) -> Frame:
    """The released columns are always there, and the terms of other bounds follow them."""
    names = "zeta stat net step_limit rho_limit omega_limit tau_g_limit q_lower q beta limit_floor".split()
    names += [name for row in record.bounds.values() for name in row.terms]
    return data_frame([{"bound": name} | {key: b.terms.get(key) for key in names} for name, b in record.bounds.items()])


def envelopes_plot(record: TheoremRecord) -> Plot:
    """Its caption says why each missing envelope is missing."""
    reasons: dict[str, list[str]] = {}
    for row in record.bounds.values():
        if not promises(row):
            reasons.setdefault(why_not(row), []).append(row.title)
    missing = [f"{' and '.join(titles)}: no envelope, because {reason}." for reason, titles in reasons.items()]
    drawn = any(map(promises, record.bounds.values()))
    caption = "The black curve is the run. " + (
        "Each bound that applies has an envelope, which is dashed if it is only an estimate."
        if drawn
        else "No bound applies, so it stands alone."
    )
    title = "The error under its envelopes" if drawn else "The error, with no envelope"
    return Plot("envelopes", title, partial(_draw_envelopes, record), " ".join([caption, *missing]))


def _draw_envelopes(record: TheoremRecord, figure: Figure) -> None:
    axes = figure.subplots()

    def plot_run(run: RunRecord, **style: Any) -> None:
        axes.plot(run.error, zorder=3, label=label(f"{run.label}, step {as_typed(run.step)}"), **style)

    plot_run(record.run, color="black")
    # Each envelope is thinner than the one before, so that it cannot hide it.
    widths = np.geomspace(4.5, 2.2, len(record.bounds))
    for place, (name, bound) in enumerate(record.bounds.items()):
        colour, stated = line_style(place)["color"], label(f"{bound.title}: {bound.verdict}")
        if bound.measure:
            values = np.array(bound.measure.values, dtype=float)
            axes.plot(values, ":", color=colour, label=label(f"{bound.title}: its own measure on the run"))
        elif bound.run:
            plot_run(bound.run, color=colour, linewidth=1.0, marker=".", markevery=0.05)
        if promises(bound):
            dash = "--" if bound.verdict == "consistent" else "-"
            axes.plot(np.array(bound.envelope, dtype=float), dash, color=colour, linewidth=widths[place], label=stated)
        elif name == record.theorem:
            # The figure's own file has no caption.
            reason = textwrap.fill(f"No envelope of {bound.title}, because {why_not(bound)}.", 90)
            axes.set_title("\n".join(map(label, reason.splitlines())), fontsize="small", loc="left")
    if window := record.run.rate_window:
        axes.axvspan(*window, facecolor="0.92", edgecolor="0.7", linewidth=0.6, label="window of the rate's fit")
    if max(record.run.error) > 0:
        axes.set_yscale("log")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="iteration", ylabel=error_label(record.problem))
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
