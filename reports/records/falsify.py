"""The result of `falsify`, and its report."""

import shlex
from typing import Any, Literal

from reports.document import Document, Table, data_frame
from reports.markup import text
from reports.records.base import Model, Number, Stored

Matrix = list[list[float]]


class CaseRecord(Model):
    """A whole instance. It has `theta1` or, for a statement about a run, `iterations`."""

    agents: int
    dim: int
    X: list[Matrix]
    y: Matrix
    W: Matrix
    theta_star: list[float]
    Sigma: Matrix
    Sigma_prime: Matrix
    theta0: Matrix
    theta1: Matrix | None = None
    regularizer: str
    norm_scale: float
    kept: int
    iterations: int | None = None
    step: float
    epsilon: float
    gamma_g1: float
    gamma_g2: float
    gamma_l: float
    tau_g: float
    tau_l: float
    copies: float = 1.0
    """How many equal features the last one stands for."""
    radius: float | None = None
    """None in a result from before it could differ from R(θ*)."""
    chebyshev: int = 0
    """The rounds of Chebyshev gossip on W that make a mixing step, or 0."""
    hessians: list[Matrix]
    gradients: Matrix


class SearchRecord(Model):
    """The counts of a search, and its limits."""

    trials: int
    admissible: int
    undefined: int
    seed: int
    min_agents: int = 1
    max_agents: int
    max_dim: int
    norms: list[str]
    from_target: Number = None
    """With `--tightness`, the largest ratio on a run that starts at θ*."""


class DroppedRecord(Model):
    """The search without one premise. No search can show that a premise is not `needed`, so that is true or null."""

    premise: str
    statement: str
    found: bool
    needed: Literal[True] | None
    ratio: Number
    admissible: int
    saved: str | None


class FalsifyRecord(Stored):
    """A statement on its counterexample, its tightest case, or a replayed one."""

    kind: Literal["falsify"] = "falsify"
    name: str
    title: str
    method: str | None
    relation: Literal["<=", "="]
    found: bool
    left: Number
    right: Number
    ratio: Number
    iteration: int
    premises: list[str]
    repair: str | None
    built_in: bool
    needs_plugins: list[str] = []
    """The files with which a command knows the statement by name."""
    follow: str | None = None
    """The theorem with which `lemmas` repeats the case's run."""
    constants: dict[str, Number]
    own_symbols: list[str] = []
    """Those of the constants that the statement measures itself."""
    case: CaseRecord
    search: SearchRecord | None
    dropped: list[str] = []
    """The premises that were left out."""
    without_each: list[DroppedRecord] | None = None
    tightness: Number = None
    """The largest ratio that a search for it found."""
    saved: str | None
    replayed: str | None = None


_SHOWN = (
    "agents dim regularizer norm_scale radius theta_star theta0 theta1 W Sigma Sigma_prime hessians gradients"
).split()


def view(record: FalsifyRecord) -> Document:
    """The counterexample or, without one, the tightest case."""
    found, case = record.found, record.case.model_dump(exclude_none=True)
    outcome = "counterexample found" if found else "no counterexample found"
    if not record.search:
        outcome = "the saved case breaks it" if found else "the saved case does not break it"
    parts = data_frame([(name, _array(case[name])) for name in _SHOWN if name in case], columns=["part", "value"])
    constants = data_frame(record.constants.items(), columns=["constant", "value"])
    title = "The counterexample" if found else "The tightest case" if record.search else "The case"
    rows = record.without_each or []
    without = f" without {', '.join(record.dropped)}" if record.dropped else ""
    return Document(
        f"{record.name} ({record.title}){without}: {outcome}",
        _summary(record),
        (
            *([_premises_table(rows)] if rows else []),
            Table("case", title, parts, on_terminal=found),
            Table("constants", "Its constants", constants, found),
        ),
        notes=(f"Met on this case: {'; '.join(['Assumptions 3 and 4', *record.premises])}.",),
        foreign=()
        if record.built_in
        else (record.title, *record.premises, *record.own_symbols, *(r.statement for r in rows)),
    )


def _premises_table(rows: list[DroppedRecord]) -> Table:
    def finding(row: DroppedRecord) -> str:
        return "needed" if row.needed else "false even with it" if row.found else "no counterexample"

    lines = [(row.premise, row.statement, finding(row), row.ratio, row.saved) for row in rows]
    frame = data_frame(lines, columns=["premise", "condition", "finding", "ratio", "saved"]).astype({"ratio": float})
    caption = "A premise is needed if a case that fails only it breaks the statement. To replay one, add its --drop."
    return Table("premises", "The search without each premise", frame, on_terminal=True, caption=caption)


def _summary(record: FalsifyRecord) -> list[str]:
    search = record.search
    when = f" at iteration {record.iteration} of {record.method}" if record.method else ""
    ratio = "" if record.ratio is None else f", a ratio of {record.ratio:.6g}"
    sides = f"left side is {text(record.left)} and the right side {text(record.right)}{when}{ratio}"
    lines = [f"At the tightest, the {sides}." if search and not record.found else f"The {sides}."]
    if record.tightness is not None:
        alone = search and search.from_target
        also = f" From a start at θ*, where only a floor can matter, the largest was {alone:.3g}." if alone else ""
        lines.append(f"Tightness: the largest ratio found is {record.tightness:.3g}.{also}")
    if search:
        lines.append(
            f"Tried {search.trials} cases with {search.min_agents} to {search.max_agents} agents and up to "
            f"{search.max_dim} features; {search.admissible} met the premises."
        )
        if search.undefined:
            lines.append(f"On {search.undefined} of them a side was NaN, so they tested nothing.")
        if not record.found:
            lines.append("A search that finds nothing is no proof: a larger or rarer case may still break it.")
    if (copies := record.case.copies) > 1 and (record.found or not search):
        lines.append(
            f"The last feature stands for {copies:.0f} equal ones. Its entry is √{copies:.0f} times each of theirs, "
            "and R counts it with that weight."
        )
    if record.case.chebyshev and (record.found or not search):
        lines.append(f"A mixing step is Chebyshev gossip on W, of degree {record.case.chebyshev}.")
    if record.saved:
        lines += _saved(record, record.saved)
    if record.found and record.repair:
        lines.append(f"This form is from the appendix as extracted. Its repair is {record.repair}: add --repaired.")
    elif record.repair:
        lines.append(f"This form is known to be false. For a counterexample: dgd2 errata --only {record.name}")
    return lines


def _saved(record: FalsifyRecord, file: str) -> list[str]:
    path, case = shlex.quote(file), record.case
    plugins = "".join(f" --plugin {shlex.quote(plugin)}" for plugin in record.needs_plugins)
    python = (
        f"checks.find_counterexample(statement, replay={file!r}{f', drop={record.dropped}' * bool(record.dropped)})"
    )
    command = f"dgd2 falsify --replay {path}{plugins}" + "".join(f" --drop {shlex.quote(n)}" for n in record.dropped)
    lines = [f"Saved. To replay it: {command if record.built_in or plugins else python}"]
    # `--instance` takes the problem from the file, but not the norm or the run, and it has no rescaled norm or copies.
    if record.follow and case.norm_scale == case.copies == 1:
        run = f"--regularizer {case.regularizer} --step {case.step!r} --iterations {case.iterations}{plugins}"
        run += f" --radius {case.radius!r}" if case.radius else ""
        run += f" --gossip chebyshev --rounds {case.chebyshev}" if case.chebyshev else ""
        lines.append(
            f"To follow its run through the proof: dgd2 lemmas --theorem {record.follow} --instance {path} {run}"
        )
    return lines


def _array(value: Any) -> str:
    if not isinstance(value, list):
        return text(value)
    return _array(value[0]) if len(value) == 1 else f"[{', '.join(map(_array, value))}]"
