"""The parts of a stored result that state a theorem, and say who chose the step and the rounds."""

import inspect
import math
from functools import cache
from typing import Literal

from bounds import Assessment, Bound, Theorem, theorem2
from bounds.catalog import source_of
from bounds.formula import written, written_condition
from bounds.statement import longest_step
from reports.records.theorem import BoundRecord, Choices, StatedPremise, StatementRecord

# A sweep states the same theorem in every run, and substituting is slow.
_written, _written_condition = cache(written), cache(written_condition)


def stated(row: BoundRecord, bound: Bound) -> BoundRecord:
    """The row with its bound's statement, if the bound is made of formulas."""
    return row.model_copy(update={"statement": describe_statement(bound)}) if isinstance(bound, Theorem) else row


def describe_statement(theorem: Theorem) -> StatementRecord:
    """Every formula is written from the expression that the verdict evaluates."""
    source = source_of(theorem)
    short = source.abbreviations + source.inner
    return StatementRecord(
        premises=[
            StatedPremise(name=each.name, formula=_written_condition(each, short), meaning=each.meaning)
            for each in (*theorem.premises, *theorem.remarks)
        ],
        **{part: _written(getattr(theorem, part), short) for part in ("rate", "floor", "prefactor")},
        definitions={each.name: _written(each.value, () if each in source.inner else source.inner) for each in short},
        own_symbols={str(symbol): _described(function) for symbol, function in theorem.symbols.items()},
        source=source.citation,
        changes=source.changes,
    )


def _described(function: object) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] if inspect.isfunction(function) else ""


def describe_choices(leading: Assessment | None, step: float | None, rounds: int | Literal["auto"] | None) -> Choices:
    """`step` and `rounds` are as the user gave them. A theorem that puts no limit on the step is lent Theorem 2's."""
    if leading is None:
        return Choices(step=None, rounds=None, step_given=step is not None)
    first = leading.forms[0]
    limit = leading.predictions[first.name].terms.get("step_limit", leading.step)
    limiting = first if first.conditions_on("step") and 0 < limit < math.inf else theorem2.PAPER
    return Choices(
        step=limiting.title if step is None else None,
        rounds=first.title if rounds == "auto" else None,
        step_given=step is not None,
        fastest=step is None and leading.step < 0.99 * longest_step(first, leading.constants),
    )
