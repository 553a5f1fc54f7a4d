"""What every verifier is given and yields, and the comparisons that they share. Each of those fails on NaN."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bounds import Prediction
from checks.core.certificates.arithmetic import FLOATS, Arithmetic
from checks.core.verdict import decide, escape_from, held_against, qualified
from reports.records.problem import ConstantRecord
from reports.records.schema import plain
from reports.records.theorem import BoundRecord, RunRecord
from solvers import Method, Problem
from solvers.problem import Array

T = TypeVar("T")

TOLERANCE = 1e-6
"""θ̂ is found again on another machine to about this accuracy, and so is whatever depends on it."""

ABSENT = "(no such key)"


class Claim(NamedTuple):
    """What is claimed, the stored value, the recomputed one, and whether the claim holds."""

    claim: str
    stored: Any
    recomputed: Any
    holds: bool
    arithmetic: str = "float"
    """`exact`, `ball` or `float`: that in which it was checked."""


@dataclass(frozen=True, eq=False)
class Row:
    """One of a result's bounds, with all that it rests on."""

    stored: BoundRecord
    problem: Problem
    method: Method
    run: RunRecord
    constants: Mapping[str, ConstantRecord]
    arithmetic: Arithmetic = FLOATS


def same(claim: str, stored: Any, again: Any) -> Claim:
    """That two values are equal."""
    return Claim(claim, stored, again, stored == again)


def fact(claim: str, holds: bool, arithmetic: str = "float") -> Claim:
    """One that has no figures."""
    return Claim(claim, True, holds, holds, arithmetic)


def near(claim: str, stored: Any, again: Any, relative: float, absolute: float = 0.0) -> Claim:
    """That two numbers are `close`."""
    return Claim(claim, stored, again, close(stored, again, relative, absolute))


def close(stored: Any, again: Any, relative: float, absolute: float = 0.0) -> bool:
    """For numbers or lists of them. A stored null stands for any number that is not finite."""
    left, right = (np.where(np.isfinite(x), x, np.nan) for x in (np.array(stored, float), np.array(again, float)))
    return left.shape == right.shape and np.allclose(left, right, relative, absolute, equal_nan=True)


def summarized(title: str, claims: Iterable[Claim], arithmetic: str = "float") -> list[Claim]:
    """The claims that fail, or else one line for all."""
    return [claim for claim in claims if not claim.holds] or [fact(title, True, arithmetic)]


def all_hold(claims: Iterable[Claim]) -> bool:
    """Whether what rests on them may be checked."""
    return all(claim.holds for claim in claims)


def about(name: str, claims: Iterable[Claim]) -> list[Claim]:
    """The claims, each saying what it is about."""
    return [each._replace(claim=f"{name}: {each.claim}") for each in claims]


def needed(value: T | None, name: str) -> T:
    """An entry that the schema lets be null, where a claim rests on it."""
    if value is None:
        raise LookupError(name)
    return value


def differences(
    stored: Any, again: Any, relative: float, allowances: Mapping[str, Any] | None = None, path: str = ""
) -> Iterator[Claim]:
    """A failing claim, named by its path, for each place where two JSON values differ.

    Numbers may differ by a `relative` share, and by the allowance of the first pattern that matches their path.
    A list of numbers counts as one place.
    """
    if isinstance(stored, dict) and isinstance(again, dict):
        for key in stored | again:
            place = f"{path}.{key}".removeprefix(".")
            yield from differences(stored.get(key, ABSENT), again.get(key, ABSENT), relative, allowances, place)
        return
    lists = isinstance(stored, list) and isinstance(again, list)
    left, right = (stored, again) if lists else ([stored], [again])
    kinds = {*map(type, left), *map(type, right)}
    if len(left) != len(right):
        yield Claim(f"{path}.length", len(left), len(right), False)
    elif float in kinds and kinds <= {int, float, type(None)}:
        absolute = next((each for pattern, each in (allowances or {}).items() if fnmatchcase(path, pattern)), 0.0)
        one, other = np.array(left, float), np.array(right, float)
        agree = (np.abs(one - other) <= relative * np.abs(other) + absolute) | (np.isnan(one) & np.isnan(other))
        if not agree.all():
            at = int(agree.argmin())
            yield Claim(f"{path}.{at}" if lists else path, left[at], right[at], False)
    elif lists:
        for at, (first, second) in enumerate(zip(left, right, strict=True)):
            yield from differences(first, second, relative, allowances, f"{path}.{at}")
    elif len(kinds) > 1 or stored != again:
        stored, again = ("…" if isinstance(each, dict | list) else each for each in (stored, again))
        yield Claim(path, stored, again, False)


def mismatches(stored: Any, again: Any, relative: float, allowances: Mapping[str, Any], lead: str = "") -> list[Claim]:
    """The `differences` under the keys that both have, worded as claims that start with `lead`."""
    return [
        each._replace(claim=f"{lead}{each.claim} follows")
        for each in differences(plain(stored), plain(again), relative, allowances)
        if ABSENT not in (each.stored, each.recomputed)
    ]


def follows(
    row: Row, found: Prediction, envelope: Array | None = None, relative: float = 1e-9, **fields: Any
) -> list[Claim]:
    """That the row states the premises, figures and verdict which its checked evidence gives. `fields` override."""
    stored, error = row.stored, np.array(row.run.error)
    if found.curve or found.measure:
        error, envelope, escape = held_against(found, error, row.problem, row.method, row.run.step)
    else:
        envelope = found.envelope(row.run.error[0], len(error) - 1) if envelope is None else envelope
        escape = escape_from(envelope, found.rate, error, row.problem, row.run.step)
    found = qualified(found, error, envelope, row.run.status == "converged", row.problem.ball.radius)
    fresh = {"rate": found.rate, "floor": found.proved_floor, "envelope": envelope, "first_escape": escape}
    fresh |= {"verdict": decide(found, escape, row.problem, row.method, row.run.step), **found.terms, **fields}
    stated = stored.model_dump(include=set(fresh), exclude_unset=True)
    if {stored.verdict, fresh["verdict"]} == {"skipped", "not-applicable"}:
        del fresh["verdict"]  # Neither promises anything, and evidence cannot tell them apart.
    if not (row.problem.network.fixed or "horizon" in stored.model_fields_set):
        del fresh["floor"]  # Before rows had a horizon, this was only a term of the envelope.
    for side, premises in (stated, stored.premises + stored.remarks), (fresh, found.premises + found.remarks):
        side["premise"] = {p.name: {"status": p.status, "left": p.left, "right": p.right} for p in premises}
    for each in found.premises:  # A later version may add a premise that holds, but none that fails may be left out.
        if each.status != "certified":
            stated["premise"].setdefault(each.name, {"status": "left out"})
    sides = {f"premise.{each.name}.*": TOLERANCE * abs(each.right or 0.0) for each in stored.premises + stored.remarks}
    failing = mismatches(stated, fresh, relative, sides | {"envelope": 1e-300}, f"{found.name}: its ")
    return summarized(f"{found.name}: its premises, rate, floor, envelope and verdict follow", failing)
