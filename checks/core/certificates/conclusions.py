"""Checks that a bound's premises, envelope and verdict follow from what it rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bounds import Bound, Prediction, Premise, Theorem
from bounds.estimation import measured
from bounds.prediction import exact
from bounds.statement import horizon, unproved, with_thresholds
from checks.core.certificates.claim import TOLERANCE, Claim, Row, close, same, summarized
from checks.core.certificates.constants import read_constants
from checks.core.verdict import decide, escape_from
from reports.records.base import PremiseRecord


def verify_theorem(theorem: Theorem, row: Row) -> Iterator[Claim]:
    """From the stored constants, which are checked apart, and its own symbols, which are measured again."""
    if silent := unproved(theorem, row.problem.network):
        return _verify(theorem.name, row, silent, TOLERANCE)
    geometry, own = measured.geometry(row.problem), theorem.measure(row.problem)
    # The premises on these are far finer than the comparison of the constants.
    fine = {name: geometry[name] for name in ("radius", "reference_norm", "start_norm")}
    constants = read_constants(row.constants) | fine | exact(step=row.run.step) | own
    again = replace(with_thresholds(theorem, constants), horizon=horizon(theorem, row.problem.network))
    return _verify(theorem.name, row, again, TOLERANCE if own else 1e-9)


def verify_prediction(bound: Bound, row: Row) -> Iterator[Claim]:
    """A bound that stores no evidence is asked again. That confirms the stored row, and not the bound's own code."""
    return _verify(bound.name, row, bound.predict(row.problem, row.method, row.run.step), TOLERANCE)


def _verify(bound: str, row: Row, again: Prediction, tolerance: float) -> Iterator[Claim]:
    stored, error = row.stored, np.array(row.run.error)
    envelope = again.envelope(error[0], len(error) - 1)
    escape = escape_from(envelope, again.rate, error, row.problem, row.run.step)

    def follows(name: str, found: float | None, value: float | None) -> Claim:
        return Claim(f"{bound}: the {name} follows from the constants", found, value, close(found, value, tolerance))

    yield from (follows("rate", stored.rate, again.rate), follows("floor", stored.floor, again.proved_floor))
    yield from summarized(
        f"{bound}: the premises, terms, thresholds and envelope follow",
        [
            *_compare_premises(bound, stored.premises + stored.remarks, (*again.premises, *again.remarks)),
            *(follows(name, stored.terms[name], value) for name, value in again.terms.items()),
            follows("first_escape", stored.first_escape, escape),
            Claim(f"{bound}: the envelope follows", None, None, close(stored.envelope, envelope, tolerance)),
        ],
    )
    yield same(f"{bound}: the verdict follows, on the stored errors", stored.verdict, decide(again, escape is not None))


def _compare_premises(bound: str, stored: Sequence[PremiseRecord], again: Sequence[Premise]) -> Iterator[Claim]:
    by_name = {premise.name: premise for premise in stored}
    for premise in again:
        found, subject = by_name[premise.name], f"{bound}: the premise {premise.name}"
        yield same(subject, found.status, premise.status)
        for side, claimed, value in (("left", found.left, premise.left), ("right", found.right, premise.right)):
            yield Claim(f"{subject}, {side} side", claimed, value, close(claimed, value, TOLERANCE))
