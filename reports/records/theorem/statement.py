"""Each bound of a check as it was checked: its source, premises, rate and floor, and what was changed in it."""

import re
from collections.abc import Iterator

from reports.document import Formulas, Section
from reports.markup import text
from reports.records.theorem import BoundRecord, StatementRecord, TheoremRecord
from reports.records.theorem.answer import promises

_OWN = "This project's own result. It is not in the paper, and is not peer reviewed; the manual's {} proves it."
_NOT_STORED = (
    "This result holds no formulas for the rate and the floor, as it was made by an earlier release or by a bound "
    "that is given as code. The built-in theorems are from the appendix of Maros and Scutari, “DGD²”, NeurIPS 2022, "
    "with repairs; the manual's theory/theorems.md states them, and dgd2 errata lists the repairs."
)


def statement_sections(record: TheoremRecord) -> tuple[Section, ...]:
    """The result's own bound, and apart from it each other one that has something to state."""
    own = record.bounds[record.theorem]
    others = (row for row in record.bounds.values() if row is not own)
    return (
        Section(f"{own.title}, as it was checked", tuple(_parts(own)), prominent=False),
        *(
            Section(f"{row.title}, as it was checked", tuple(_parts(row)), prominent=False)
            for row in others
            if row.statement or (_companion(row) and not row.skipped)
        ),
    )


def own_symbols(record: TheoremRecord) -> dict[str, str]:
    """The symbols of users' theorems, with their meanings."""
    return {
        name: meaning.rstrip(".") or f"a quantity that {row.title} measures with a function of its own"
        for row in record.bounds.values()
        if row.statement
        for name, meaning in row.statement.own_symbols.items()
    }


def own_phrases(record: TheoremRecord) -> tuple[str, ...]:
    """What users wrote about their theorems. Only the formulas that were evaluated are in the glossary's symbols."""
    phrases: list[str] = []
    for row in record.bounds.values():
        if row.statement and not row.statement.source:
            formulas = {each.formula for each in row.statement.premises}
            phrases += [row.measure.words] if row.measure else []
            phrases += [row.title, *(each.meaning for each in row.statement.premises)]
            phrases += [each.statement for each in (*row.premises, *row.remarks) if each.statement not in formulas]
    return tuple(phrases)


def _parts(row: BoundRecord) -> Iterator[str | Formulas]:
    stated, premises = row.statement, _premises(row)
    page, claim = _companion(row) or ("", ())
    if stated:
        source = stated.source or "This theorem was supplied by the user. Nothing here proves it: it is only tested."
    else:
        source = _OWN.format(page) if page else _NOT_STORED
    if premises.lines:
        yield from (f"{source} Its premises, with their standing on this problem:", premises)
    else:
        yield source
    if stated:
        yield from _conclusion(stated, row)
        yield from stated.changes
    elif claim:
        yield from ("If they hold, then at every iteration:", Formulas(claim))


def _companion(row: BoundRecord) -> tuple[str, tuple[tuple[str, str], ...]] | None:
    """The manual's page and the claim of a built-in bound that has no formulas, known by the evidence it stores."""
    if row.iterations is not None:
        return "theory/limit-bound.md", (
            ("r_t ≤ √floor + D_t/√m", "where the floor is the squared error of the limit itself"),
        )
    if "q_max" in row.terms:
        return "theory/changing-networks.md", (("rₜ₊₁ ≤ q_t r_t + α β_t", "with an allowance for rounding"),)
    if "witness" in row.model_fields_set:
        floor = ("floor = (α β/(1 − q))²", "with an allowance for rounding")
        return "theory/cone-bound.md", (("r_t ≤ qᵗ r₀ + (1 − qᵗ) √floor", ""), floor)
    return None


def _premises(row: BoundRecord) -> Formulas:
    stated = {each.name: each for each in row.statement.premises} if row.statement else {}
    lines = []
    for premise in (*row.premises, *row.remarks):
        standing = "not needed" if premise in row.remarks else premise.status
        each = stated.get(premise.name)
        words = each and each.meaning
        lines.append((each.formula if each else premise.statement, f"{words or premise.name}: {standing}"))
    return Formulas(tuple(lines))


def _conclusion(stated: StatementRecord, row: BoundRecord) -> Iterator[str | Formulas]:
    def here(value: float | None) -> str:
        return f"{'about' if row.verdict == 'consistent' else 'here'} {text(value)}" if promises(row) else ""

    factor = "" if stated.prefactor == "1" else "prefactor · "
    bounded, start = ("measure(t)", "measure(0)") if row.measure else ("r_t²", "r₀²")
    right = re.sub(r"\br0\b", start, stated.envelope or "") or f"{factor}rateᵗ {start} + floor"
    lines = [
        (f"{bounded} ≤ {right}", "provided that the rate is below 1" if stated.rate else ""),
        *([(f"prefactor = {stated.prefactor}", "")] if factor else []),
        *(
            [(f"rate = {stated.rate}", here(row.rate)), (f"floor = {stated.floor}", here(row.floor))]
            if stated.rate
            else []
        ),
        *((f"{name} = {formula}", "") for name, formula in stated.definitions.items()),
    ]
    subject = f"its measure, “{row.measure.words}”," if row.measure else "the squared error"
    yield f"If they hold, {subject} obeys, at every iteration:"
    yield Formulas(tuple(lines))
    if row.constants is not None:
        yield "Its constants were measured apart from those given here, and are in result.json."
