"""Goes through a result's bounds, and hands each to the verifier of its class."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from bounds import Bound, Theorem
from bounds.catalog import forms_of
from bounds.cone import Cone
from bounds.limit import Limit
from bounds.prediction import exact, lasting, objection
from bounds.relaxed import Relaxed
from bounds.statement import horizon, unproved, with_thresholds
from bounds.worst_case.bound import WorstCase
from checks.core.certificates.arithmetic import Arithmetic
from checks.core.certificates.claim import TOLERANCE, Claim, Row, about, follows, near, same, summarized
from checks.core.certificates.cone import verify_cone
from checks.core.certificates.constants import geometry, read_constants, verify_constants
from checks.core.certificates.limit import verify_limit
from checks.core.certificates.relaxed import verify_relaxed
from checks.core.certificates.worst_case import verify_worst_case
from checks.core.check_step import leading_forms
from checks.inputs.plugins import Catalog
from reports.records.theorem import RunRecord, TheoremRecord
from solvers import Problem, solve
from solvers.problem.arrays import squared_rows


def _verifiers(record: TheoremRecord) -> dict[type, Callable[[Any, Row], Iterator[Claim]]]:
    """The first class that fits decides. A new bound with a certificate enters its verifier here."""
    return {
        Relaxed: verify_relaxed,
        Theorem: _verify_theorem,
        Cone: verify_cone,
        Limit: partial(verify_limit, record.limit),
        WorstCase: verify_worst_case,
        object: _ask_again,
    }


def verify_record(problem: Problem, record: TheoremRecord, catalog: Catalog, arithmetic: Arithmetic) -> Iterator[Claim]:
    """Every claim of a result: on its constants, on each of its bounds, and on its runs and its headline."""
    first, headline = catalog.bound(record.theorem), record.bounds[record.theorem]
    own = catalog.method(first.method if isinstance(first, Theorem) and not headline.refused else record.run.method)
    forms = leading_forms(first, own)
    problem = _as_run(problem, record.run, catalog)
    if record.constants:
        yield from verify_constants(problem, forms[0], record.constants, record.run.step, arithmetic)
    start = squared_rows(problem.theta0 - problem.theta_star)
    whole = [same("the verdict follows from that of its bound", record.verdict, headline.verdict)]
    for name, stored in record.bounds.items():
        bound = catalog.bound(name)
        method = catalog.method(bound.method) if isinstance(bound, Theorem) and bound not in forms else own
        run = stored.run or record.run
        row = Row(stored, _as_run(problem, run, catalog), method, run, stored.constants or record.constants, arithmetic)
        if stored.constants and isinstance(bound, Theorem):
            claims = verify_constants(row.problem, forms_of(bound)[0], stored.constants, run.step, arithmetic)
            yield from about(name, claims)
        yield from _verify_row(bound, row, record)
        if not stored.refused:
            whole.append(same(f"{name}: the run's method is the bound's", row.run.method, method.name))
        whole.append(near(f"{name}: the first error is that of the start", run.error[0], start, 1e-5))
    yield from summarized("the headline is its bound's, and each run has the right method and first error", whole)


def _as_run(problem: Problem, run: RunRecord, catalog: Catalog) -> Problem:
    """A network that changes is judged over the mixing steps of the run."""
    if problem.network.fixed:
        return problem
    method, count = catalog.method(run.method), len(run.error) - 1
    if method.mixes is None:
        return lasting(problem, int(solve(problem, method, step=run.step, iterations=count).mixes[-1]))
    return lasting(problem, method.mixes * count)


def _verify_row(bound: Bound, row: Row, record: TheoremRecord) -> Iterator[Claim]:
    stored = row.stored
    if stored.refused or objection(bound, row.problem, row.method):
        silent = stored.verdict == "not-applicable" and stored.rate is None and stored.floor is None
        yield Claim(f"{bound.name}: it promises nothing where it refuses", stored.verdict, "not-applicable", silent)
    else:
        verifiers = _verifiers(record)
        yield from next(verify for kind, verify in verifiers.items() if isinstance(bound, kind))(bound, row)


def _verify_theorem(theorem: Theorem, row: Row) -> Iterator[Claim]:
    """From the stored constants, which are checked apart, and its own symbols, which are measured again."""
    network, iterations, own = row.problem.network, len(row.run.error) - 1, {}
    if not (found := unproved(theorem, network)):
        own = theorem.own_constants(row.problem)
        # The premises on the radius are far finer than the comparison of the constants.
        constants = read_constants(row.constants) | geometry(row.problem) | exact(step=row.run.step) | own
        found = replace(with_thresholds(theorem, constants), horizon=horizon(theorem, network, iterations))
    yield from follows(row, found, relative=TOLERANCE if own else 1e-9)


def _ask_again(bound: Bound, row: Row) -> Iterator[Claim]:
    """For a bound that stores no evidence. That confirms the stored row, and not the bound's own code."""
    yield from follows(row, bound.predict(row.problem, row.method, row.run.step), relative=TOLERANCE)
